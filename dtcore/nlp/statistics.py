"""What templates count in the training corpus, and the folds that keep a token's own label out of its statistics."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, TypeAlias
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from dtcore.nlp.corpus import Codes, Corpus

Keys: TypeAlias = NDArray[np.uint64]
UNKNOWN = "<unknown>"
N_FOLDS = 10
AMBIGUITY_SHARE = 0.05


def scatter(numbers: NDArray[Any]) -> Keys:
    """Well-spread odd 64-bit numbers (SplitMix64), the same on every machine."""
    x = (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    keys: Keys = (x ^ (x >> np.uint64(31))) | np.uint64(1)
    return keys


FACTORS = scatter(np.arange(64))
"""The key of several codes is the sum of code x factor. Two of a million keys are equal with a chance near 1e-7."""


def key_of(text: str) -> int:
    """A hash that is the same in every process."""
    return crc32(text.encode("utf-8", "surrogatepass"))


def join_keys(parts: Iterable[tuple[int, NDArray[Any]]], n_rows: int) -> Keys:
    """A key for each row, from the (place, codes) of its parts."""
    keys = np.zeros(n_rows, np.uint64)
    for place, codes in parts:
        keys += codes.astype(np.uint64) * FACTORS[place]
    return keys


def find_keys(known: Keys, keys: Keys) -> Codes:
    """The position of each key in `known`, which rises and is not empty; or -1."""
    at = np.minimum(np.searchsorted(known, keys), len(known) - 1)
    return np.where(known[at] == keys, at, -1).astype(np.int32)


def fold_tokens(corpus: Corpus) -> list[slice]:
    """Contiguous runs of sentences with about equal numbers of tokens."""
    cuts = np.searchsorted(corpus.start, np.linspace(0, corpus.n_tokens, N_FOLDS + 1)[1:-1])
    sentences = pairwise(sorted({0, *cuts.tolist(), corpus.n_sentences}))
    return [slice(corpus.start[first], corpus.start[last]) for first, last in sentences]


def commonest_tags(corpus: Corpus, tags: Codes) -> Codes:
    """For each word type, the commonest of its labelled tokens' `tags`; -1 if none is labelled."""
    n_tags = np.int64(tags.max()) + 1
    pairs, counts = np.unique(corpus.of_labelled(corpus.words.codes * n_tags + tags), return_counts=True)
    word, tag = np.divmod(pairs[np.argsort(-counts, kind="stable")], n_tags)
    met, first = np.unique(word, return_index=True)
    by_word = np.full(len(corpus.words.values), -1, np.int32)
    by_word[met] = tag[first]
    return by_word


def ambiguity_classes(corpus: Corpus) -> tuple[list[str], list[str], Codes]:
    """Each word type's class; then classes, and each token's among them as the other folds have it."""
    assert corpus.tags is not None
    names, n_types = sorted(corpus.tags.values), len(corpus.words.values)
    tags = corpus.tags.recode({name: code for code, name in enumerate(names)}, -1)
    pairs, pair_of = np.unique(corpus.words.codes * np.int64(len(names)) + tags, return_inverse=True)
    word, tag = np.divmod(pairs, len(names))
    counted = np.ones(corpus.n_tokens, bool) if corpus.labelled is None else corpus.labelled
    totals = np.bincount(pair_of[counted], minlength=len(pairs))

    def classes(counts: NDArray[Any]) -> tuple[list[str], NDArray[np.intp]]:
        kept = np.flatnonzero(counts > AMBIGUITY_SHARE * np.bincount(word, counts)[word])
        start = np.searchsorted(word[kept], np.arange(n_types + 1))
        sums = np.append(np.uint64(0), np.cumsum(scatter(tag[kept])))
        _, examples, which = np.unique(np.diff(sums[start]), return_index=True, return_inverse=True)
        members: Sequence[Any] = [tag[kept[start[each] : start[each + 1]]].tolist() for each in examples]
        return ["|".join(names[code] for code in codes) or UNKNOWN for codes in members], which

    found: list[str] = []
    codes = np.empty(corpus.n_tokens, np.int32)
    for tokens in fold_tokens(corpus):
        labels, which = classes(totals - np.bincount(pair_of[tokens][counted[tokens]], minlength=len(pairs)))
        codes[tokens] = len(found) + which[corpus.words.codes[tokens]]
        found += labels
    labels, which = classes(totals)
    return [labels[each] for each in which.tolist()], found, codes


def history_entropies(
    histories: Keys, words: Codes, folds: Sequence[slice]
) -> tuple[Keys, NDArray[np.float64], NDArray[np.float64]]:
    """The distinct histories and the entropy of each one's next word; then each token's, without its own fold."""
    keys, history_of = np.unique(histories, return_inverse=True)
    n_words = np.int64(words.max(initial=0)) + 1
    pairs, pair_of = np.unique(history_of * n_words + words, return_inverse=True)
    history, totals = pairs // n_words, np.bincount(pair_of)

    def entropies(counts: NDArray[Any]) -> NDArray[np.float64]:
        seen = np.bincount(history, counts)
        shares = counts / np.maximum(seen, 1)[history]
        bits = np.bincount(history, shares * np.log2(1 / np.where(counts > 0, shares, 1)))
        return np.where(seen > 0, bits, np.nan)

    whole = entropies(totals)
    own = whole[history_of]
    for tokens in folds:
        own[tokens] = entropies(totals - np.bincount(pair_of[tokens], minlength=len(pairs)))[history_of[tokens]]
    return keys, whole, own
