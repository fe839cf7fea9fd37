"""Evidence by analogy: known words that are spelled almost as a word is, and their tags.

Czech "hradem" may be new, but "hradu" is known as a masculine noun. Where a word ends in "em" and a relative with that
tag ends in "u", it has been a masculine noun in the instrumental. Likewise "well-paid" is tagged much as "paid" is.
"""

from collections.abc import Sequence

import numpy as np

from dtcore.nlp.corpus import Codes, Offsets
from dtcore.nlp.statistics import key_of

RELATIVE_FORMS = (*(f"relative{k}{part}" for k in (1, 2) for part in ("", ".endings", ".tag")), "tail", "tail.head")
"""A word's two nearest relatives share its stem. Each gives both endings and its tag; the endings alone; and its tag
with the word's last letters. The tail is the longest known word that it ends in: its tag, with its length or with the
letters before it.
"""
LEAST_STEM, MOST_ENDING, MOST_TAIL = 3, 4, 16
MOST_WORDS = 100_000
"""The commonest are kept as relatives."""


class Relatives:
    """A saved tagger counted by these codes, so they may never change."""

    def __init__(self, vocabulary: Sequence[str], counts: Offsets, word_tags: Codes) -> None:
        """`word_tags` holds each word's commonest tag, or -1. Of a word's casings, the commonest stands for all."""
        self._tags: dict[str, int] = {}
        order = np.argsort(-counts, kind="stable")
        for word in order[word_tags[order] >= 0][:MOST_WORDS].tolist():
            self._tags.setdefault(vocabulary[word].lower(), int(word_tags[word]))
        self._by_stem: dict[str, list[str]] = {}
        """A few words, the shortest and then the commonest first."""
        for word in sorted(self._tags, key=len):
            for stem in _stems(word):
                if len(words := self._by_stem.setdefault(stem, [])) < 4:
                    words.append(word)
        self._known: dict[str, list[int]] = {}

    def read(self, words: Sequence[str]) -> Codes:
        """words x RELATIVE_FORMS."""
        return np.array(list(map(self._codes, map(str.lower, words))), np.int32).reshape(-1, len(RELATIVE_FORMS))

    def _codes(self, word: str) -> list[int]:
        if (codes := self._known.get(word)) is None:
            codes = [key_of(text) >> 1 for text in self.describe(word)]
            if word in self._tags:
                self._known[word] = codes
        return codes

    def describe(self, word: str) -> list[str]:
        """The forms of a word in lower case; empty where it has no such relative."""
        shared: dict[str, int] = {}
        for stem in _stems(word):
            for other in self._by_stem.get(stem, ()):
                shared.setdefault(other, len(stem))
        shared.pop(word, None)
        forms = [""] * len(RELATIVE_FORMS)
        for k, other in enumerate(sorted(shared, key=lambda other: len(other) - 2 * shared[other])[:2]):
            endings, tag = f"{word[shared[other] :]} {other[shared[other] :]}", self._tags[other]
            forms[3 * k : 3 * k + 3] = f"{endings} {tag}", endings, f"{word[-2:]} {tag}"
        for cut in range(max(1, len(word) - MOST_TAIL), len(word) - LEAST_STEM + 1):
            if (tag := self._tags.get(word[cut:], -1)) >= 0:
                forms[-2:] = f"{min(len(word) - cut, 5)} {tag}", f"{word[:cut] if cut <= 3 else word[cut - 1]} {tag}"
                break
        return forms


def _stems(word: str) -> list[str]:
    """The longest first."""
    return [word[:length] for length in range(len(word), max(len(word) - MOST_ENDING, LEAST_STEM) - 1, -1)]
