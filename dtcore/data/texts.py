"""A column of running text, as the set of words in each row."""

from collections.abc import Iterator, Sequence

import numpy as np

from dtcore.data.frame import starts, take_runs
from dtcore.data.levels import Level
from dtcore.data.limits import check_limit
from dtcore.data.raw import Bags, Categories, Numbers, Raw, as_categories, factorize
from dtcore.data.words import folded_words, spelled

TEXT_ADVICE = (
    "it looks like running text, but each whole text is one category; to ask about its words, name it in "
    "text_features (--text on the command line)"
)
_SAMPLE, _SAMPLED_CHARACTERS = 64, 1000
_FEWEST_WORDS = 4
"""Of running text. Names, dates and codes have fewer."""


def word_bags(raw: Raw, where: str) -> Bags:
    """Each row's words. A text that several rows share is split once."""
    if isinstance(raw, Bags):
        raise TypeError(f"{where} is in text_features, but holds sets or lists; give each row one string")
    texts = _as_texts(raw, where)
    used, codes = np.unique(texts.codes, return_inverse=True)
    cells = [None if code < 0 else texts.levels[code] for code in used.tolist()]
    lengths = np.zeros(len(cells), np.int64)

    def all_words() -> Iterator[str]:
        for k, cell in enumerate(cells):
            if isinstance(cell, str):
                words = folded_words(cell)
                lengths[k] = len(words)
                yield from words
            elif cell is not None:
                raise _not_text(where, int(np.argmax(codes == k)), cell)

    items, words = factorize(all_words(), -1)
    check_limit("entries", int(lengths[codes].sum()), where)
    _, entries = take_runs(starts(lengths), codes)
    missing = np.array([cell is None for cell in cells], bool)[codes]
    return Bags(lengths[codes], Categories(items[entries], list(map(spelled, words))), missing, listed=False)


def _as_texts(raw: Numbers | Categories, where: str) -> Categories:
    if isinstance(raw, Categories):
        return raw.written or raw
    texts = as_categories(raw, where)  # A column of nothing but missing cells has the type of numbers.
    present = np.array([*(level is not None for level in texts.levels), False])[texts.codes]
    if present.any():
        raise _not_text(where, int(present.argmax()), texts.levels[texts.codes[present.argmax()]])
    return texts


def _not_text(where: str, row: int, cell: object) -> TypeError:
    return TypeError(f"{where} is in text_features, but row {row} holds {cell}, which is not a string")


def looks_like_text(levels: Sequence[Level]) -> bool:
    """Whether most of these categories are several words, not counting those with digits."""
    sample = [str(level)[:_SAMPLED_CHARACTERS] for level in levels[:: len(levels) // _SAMPLE + 1]]
    counts = (sum(not any(map(str.isdigit, word)) for word in folded_words(text)) for text in sample)
    return 2 * sum(count >= _FEWEST_WORDS for count in counts) > len(sample)
