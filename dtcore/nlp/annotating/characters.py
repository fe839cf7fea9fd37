"""A text as arrays over its visible characters: those that are not white space."""

import re
import unicodedata
from collections import Counter
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.text.words import Transform, spell
from dtcore.models.saved import require
from dtcore.nlp.annotating.document import PARAGRAPH_BREAK
from dtcore.nlp.corpus import Offsets
from dtcore.nlp.statistics import Keys, scatter

APOSTROPHES = "'\u2019\u2018\u02bc"
_LOOK_ALIKES = (APOSTROPHES, '"\u201c\u201d\u201e\xab\xbb', "-\u2010\u2011\u2013\u2014")
"""Apostrophes, quotation marks and dashes. A treebank often has one style of each, and new text another."""
_RARE_SHARE = 0.05
WORD_SPACES = " \xa0\u2007\u2009\u202f"
"""The spaces that a token may hold, one at a time."""
_INVISIBLE = "\xad\u200b\u200e\u200f\u2060\ufeff"
"""The soft hyphen, marks of direction and the like. They say how text is laid out, and nothing of a word."""
_LONGEST_NORMALIZED = 200
"""Putting a row of accents in order takes quadratic time."""
_MOST_JOINED = 4
_TERMINAL_NAMES = "FULL STOP", "QUESTION MARK", "EXCLAMATION MARK", "DANDA"
_JOINER = "\u200d"
_BASE = 0x9E3779B97F4A7C15


class Kind(IntEnum):
    """Of a character, in any script."""

    SMALL, CAPITAL, CASELESS, DIGIT, MARK, PUNCTUATION, DASH, OPENING, CLOSING, SYMBOL, PICTURE, FLAG, SPACE = range(13)


class Spacing(IntEnum):
    """What stands before a visible character."""

    NONE, ONE_SPACE, MORE, PARAGRAPH = range(4)


_KINDS = {
    Kind.SMALL: "Ll",
    Kind.CAPITAL: "Lu Lt",
    Kind.CASELESS: "Lo Lm",
    Kind.DIGIT: "Nd Nl No",
    Kind.MARK: "Mn Mc Me Cf",
    Kind.PUNCTUATION: "Po Pc",
    Kind.DASH: "Pd",
    Kind.OPENING: "Ps Pi",
    Kind.CLOSING: "Pe Pf",
    Kind.SYMBOL: "Sc Sm Sk",
}
_KIND_OF_CATEGORY = {category: kind for kind, categories in _KINDS.items() for category in categories.split()}


def kind_of(character: str) -> Kind:
    if character.isspace():
        return Kind.SPACE
    if "\U0001f3fb" <= character <= "\U0001f3ff":  # An emoji's skin tone.
        return Kind.MARK
    if "\U0001f1e6" <= character <= "\U0001f1ff":  # Two of these make a flag.
        return Kind.FLAG
    return _KIND_OF_CATEGORY.get(unicodedata.category(character), Kind.PICTURE)


def is_terminal(character: str) -> bool:
    """Whether Unicode names it as a mark that ends sentences, in whatever script."""
    return any(name in unicodedata.name(character, "") for name in _TERMINAL_NAMES)


def lower(text: str) -> str:
    """In lower case, and just as long: only the dotted capital I would become two characters."""
    return text.replace("\u0130", "i").lower()


def compose(text: str) -> tuple[str, Offsets | None]:
    """The text with accents and Hangul's letters joined as in NFC; and where its gaps were, unless none moved."""
    if text.isascii():
        return text, None
    joining = [each for each in set(text) if unicodedata.category(each)[0] == "M" or "\u1160" <= each <= "\u11ff"]
    dropped: list[int] = []
    pieces, done = [], 0
    for match in re.finditer(f"\\S[{''.join(sorted(joining))}]{{1,{_MOST_JOINED}}}", text) if joining else ():
        if len(joined := unicodedata.normalize("NFC", match[0])) < len(match[0]):
            pieces += [text[done : match.start()], joined]
            dropped += range(match.start() + len(joined), done := match.end())
    return ("".join(pieces) + text[done:], np.delete(np.arange(len(text) + 1), dropped)) if dropped else (text, None)


class Folding:
    """Spells text as the treebank would: its usual punctuation for a rare look-alike, plain spaces, and NFC."""

    def __init__(self, replacements: dict[str, str]) -> None:
        self.replacements = replacements
        self._table = str.maketrans(dict.fromkeys(WORD_SPACES, " ") | dict.fromkeys(_INVISIBLE) | replacements)

    @classmethod
    def learn(cls, text: str) -> "Folding":
        replacements: dict[str, str] = {}
        for group in _LOOK_ALIKES:
            counts = Counter({each: text.count(each) for each in group})
            usual, most = counts.most_common(1)[0]
            replacements |= {each: usual for each in group if counts[each] < _RARE_SHARE * most}
        return cls(replacements)

    def __call__(self, text: str) -> str:
        if text.isascii() and text.isalnum():
            return text
        text = " ".join(text.translate(self._table).split()) or text
        return unicodedata.normalize("NFC", text) if len(text) <= _LONGEST_NORMALIZED else text

    @classmethod
    def restore(cls, replacements: dict[Any, Any]) -> "Folding":
        allowed = [(each, usual) for group in _LOOK_ALIKES for each in group for usual in group]
        require(all(pair in allowed for pair in replacements.items()), "punctuation")
        return cls(replacements)


@lru_cache(maxsize=1 << 16)
def _describe(character: str) -> tuple[int, int, int]:
    """The code points of its lower case and of its shape, and its Kind."""
    shape = spell(Transform.SHAPE, 0, [character])[0] or "m"
    return ord(lower(character)[0]), ord(shape), kind_of(character)


class SpanKeys:
    """A key for any stretch of some codes, in O(1). Equal stretches have equal keys, in any text."""

    def __init__(self, codes: NDArray[Any]) -> None:
        # The sum of code x BASE^place over a stretch, divided by BASE^start, all modulo 2^64.
        self._sums = np.append(np.uint64(0), np.cumsum(scatter(codes) * _powers(_BASE, len(codes))))
        self._inverses = _powers(pow(_BASE, -1, 2**64), len(codes) + 1)

    def __call__(self, start: Offsets, stop: Offsets) -> Keys:
        keys: Keys = (self._sums[stop] - self._sums[start]) * self._inverses[start]
        return keys


def _powers(base: int, n: int) -> Keys:
    return np.cumprod(np.full(n, base, np.uint64), dtype=np.uint64)


class Runs:
    """A division of a sequence into stretches, given the items that open one. The first must."""

    def __init__(self, opens: NDArray[np.bool_]) -> None:
        self.start: Offsets = np.append(np.flatnonzero(opens), len(opens))
        """Of each run, and then the end of the last."""
        self.of_item: Offsets = np.cumsum(opens) - 1

    def around(self, items: Offsets) -> tuple[Offsets, Offsets]:
        """The start and the stop of each item's run."""
        run = self.of_item[items]
        return self.start[run], self.start[run + 1]


class Characters:
    """Gap i lies before visible character i. The text has at least one."""

    def __init__(self, text: str, folding: Folding) -> None:
        points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
        distinct = np.flatnonzero(np.bincount(points))
        described = np.zeros((3, distinct[-1] + 1), np.int32)
        replace = folding.replacements.get
        described[:, distinct] = np.transpose([_describe(replace(each, each)) for each in map(chr, distinct.tolist())])

        self.offsets: Offsets = np.flatnonzero(described[2][points] != Kind.SPACE)
        """Of each visible character, in the text."""
        visible = points[self.offsets]
        self.letters, self.shapes, self.kinds = described.take(visible, axis=1)
        """The code points of its lower case and of its shape, and its Kind. A mark has its base's shape and Kind."""
        self.spacing = np.minimum(np.diff(self.offsets, prepend=-1) - 1, Spacing.MORE).astype(np.int8)
        single = np.flatnonzero(self.spacing == Spacing.ONE_SPACE)
        self.spacing[single[~np.isin(points[self.offsets[single] - 1], list(map(ord, WORD_SPACES)))]] = Spacing.MORE
        after_break = np.searchsorted(self.offsets, [0, *(each.start() for each in PARAGRAPH_BREAK.finditer(text))])
        self.spacing[after_break[after_break < len(self)]] = Spacing.PARAGRAPH
        self.is_spaced = self.spacing != Spacing.NONE
        self.inside_grapheme = _inside_grapheme(visible, self.kinds, self.is_spaced)
        """The gaps within what a reader takes for one character: a letter with its accents, or an emoji."""
        if self.inside_grapheme.any():
            bases = Runs(~self.inside_grapheme).around(np.arange(len(self)))[0]
            self.shapes, self.kinds = self.shapes[bases], self.kinds[bases]

    def __len__(self) -> int:
        return len(self.offsets)

    @cached_property
    def spelling_keys(self) -> SpanKeys:
        """Of stretches in lower case, whatever spaces they hold."""
        return SpanKeys(self.letters)


def _inside_grapheme(points: NDArray[Any], kinds: NDArray[Any], is_spaced: NDArray[np.bool_]) -> NDArray[np.bool_]:
    inside = kinds == Kind.MARK
    inside[1:] |= (points[:-1] == ord(_JOINER)) & (kinds[1:] == Kind.PICTURE)
    if len(halves := np.flatnonzero(kinds == Kind.FLAG)):
        rows, places = Runs((np.diff(halves, prepend=-2) != 1) | is_spaced[halves]), np.arange(len(halves))
        inside[halves[(places - rows.around(places)[0]) % 2 == 1]] = True
    return np.asarray(inside & ~is_spaced)
