"""An n-gram model as an ARPA file."""

import re
from collections.abc import Iterator

import numpy as np

from dtcore.data.files.text import shown
from dtcore.kernels.lm.arpa import write_grams
from dtcore.kernels.lm.vocabulary import Vocabulary
from dtcore.nlp.corpus import Codes
from dtcore.nlp.lm.fitted import NEVER
from dtcore.nlp.lm.grams import NGramModel
from dtcore.threads import row_chunks

_CHUNK = 1 << 16
_NOT_IN_A_WORD = re.compile("[ \t\n\r\0\ud800-\udfff]|^$")


def arpa_blocks(model: NGramModel, vocabulary: Vocabulary, start_log10: float) -> Iterator[bytes]:
    """The file in parts. Each n-gram has its whole interpolated probability, so backing off gives the same model."""
    _check_words(vocabulary)
    sizes = [model.n_words + 1, *(len(grams.words.items) for grams in model.orders[1:])]
    yield "".join(["\\data\\\n", *(f"ngram {k + 1}={size}\n" for k, size in enumerate(sizes))]).encode()
    for k, size in enumerate(sizes):
        yield f"\n\\{k + 1}-grams:\n".encode()
        for chunk in row_chunks(size, _CHUNK):
            windows = _windows(model, k, chunk)
            with np.errstate(divide="ignore"):
                log10s = np.log10(model.table.terms(windows[1:])[1].sum(1)).clip(max=0)
                log10s[windows[1] == model.n_words] = start_log10
                backoffs = np.zeros(len(log10s))
                if k < model.reach:
                    histories = model.table.histories(windows, k + 1)
                    met = histories >= 0
                    backoffs[met] = np.log10(model.orders[k + 1].backoff[histories[met]])
            log10s, backoffs = (np.nan_to_num(each, neginf=NEVER) for each in (log10s, backoffs))
            yield write_grams(windows[1 : k + 2], log10s, backoffs, vocabulary)
    yield b"\n\\end\\\n"


def _windows(model: NGramModel, k: int, chunk: slice) -> Codes:
    """These n-grams of order k + 1 as histories, and from the second row on as words with their histories."""
    windows = np.full((len(model.orders) + 1, chunk.stop - chunk.start), model.n_words + 1, np.int32)
    places = np.arange(chunk.start, chunk.stop, dtype=np.uint32)
    if k == 0:
        windows[1] = places
        return windows
    lists = [model.orders[k].words, *(grams.histories for grams in model.orders[k:0:-1])]
    for row, (start, items) in zip([1, *range(k + 1, 1, -1)], lists, strict=True):
        windows[row] = items.take(places, mode="clip")
        places = (np.searchsorted(start, places, "right") - 1).astype(np.uint32)
    return windows


def _check_words(vocabulary: Vocabulary) -> None:
    for chunk in row_chunks(len(vocabulary), _CHUNK):
        for word in filter(_NOT_IN_A_WORD.search, vocabulary.words(np.arange(chunk.start, chunk.stop))):
            raise ValueError(
                f"an ARPA file parts words by spaces and is UTF-8, so it cannot hold the word {shown(word)}"
            )
