"""What the words of a running text are.

Each character has a role and a folded form that do not depend on its neighbours. So an export repeats the definition
from two tables, whatever version of Unicode its own language knows.
"""

import re
import unicodedata
from bisect import bisect_right
from enum import IntEnum
from functools import cache
from itertools import chain, groupby


class Role(IntEnum):
    BREAK = 0
    """Spaces, punctuation and most symbols end a word."""
    LETTER = 1
    """A run of letters, marks and digits is a word."""
    UNSPACED = 2
    """Where nothing shows the end of a word, each character is one, and so is each pair of neighbours."""
    IGNORED = 3
    """Soft hyphens, joiners, and other characters that only guide the display."""


# Each block is its first code point, and the one after its last.
_UNSPACED_BLOCKS = (
    *(0x0E00, 0x0F00),  # Thai, Lao
    *(0x1000, 0x10A0),  # Myanmar
    *(0x1780, 0x1800),  # Khmer
    *(0x1950, 0x1AB0),  # Tai Le to Tai Tham
    *(0x1B00, 0x1B80),  # Balinese
    *(0x2E80, 0x3130),  # radicals, kana, Bopomofo
    *(0x3190, 0xA4D0),  # Han, Yi
    *(0xA980, 0xAA00),  # Javanese, Myanmar
    *(0xAA60, 0xAAE0),  # Myanmar, Tai Viet
    *(0xF900, 0xFB00),  # Han
    *(0xFF66, 0xFFA0),  # half-width kana
    *(0x17000, 0x1B300),  # Tangut to Nushu
    *(0x1F000, 0x1FB00),  # emoji
    *(0x20000, 0x40000),  # Han
)
_IGNORED_BLOCKS = (0xFE00, 0xFE10, 0xE0000, 0xE1000)  # variation selectors and tags
_OTHER_BREAKS = "\u200b\ufffd\ufffe\uffff"
"""The space of no width, and what decoders leave of bytes that they cannot read."""
_END_OF_ALPHABETS = 0x20000
"""From here on, nothing is folded, and roles change only at the ends of the blocks above."""
_LONGEST_COMPOSED = 256
"""Composing a word takes time in the square of a run of marks."""

_PAIR = re.compile(r"\t(.)  (?=\t(.))")
"""In what `_Spacing` makes of a text."""


def role(character: str) -> Role:
    """A character that Unicode has yet to assign is taken for what its block will hold, or else for a letter."""
    point, category = ord(character), unicodedata.category(character)
    if category[0] in "ZP" or category in ("Cc", "Cs") or character in _OTHER_BREAKS:
        return Role.BREAK
    if category == "Cf" or bisect_right(_IGNORED_BLOCKS, point) % 2:
        return Role.IGNORED
    if category == "So" or bisect_right(_UNSPACED_BLOCKS, point) % 2:
        return Role.UNSPACED
    return Role.BREAK if category[0] == "S" else Role.LETTER


def _fold(letter: str) -> str:
    """Without case, and with accents as marks of their own. Hangul keeps its syllables, which would fill an export."""
    if letter == "\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}":
        return "i"
    if "\uac00" <= letter <= "\ud7a3":
        return letter
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", letter).casefold())


class _Spacing(dict[int, str]):
    """For `str.translate`: folds the letters, and leaves spaces between words. A tab marks an unspaced character."""

    def __missing__(self, point: int) -> str:
        character = chr(point)
        forms = {Role.BREAK: " ", Role.LETTER: _fold(character), Role.UNSPACED: f" \t{character} ", Role.IGNORED: ""}
        form = self[point] = forms[role(character)]
        return form


_SPACING = _Spacing()


def folded_words(text: str) -> set[str]:
    """The words of a text, in the form in which they are compared."""
    spaced = text.translate(_SPACING)
    return {*spaced.split(), *map("".join, _PAIR.findall(spaced))} if "\t" in spaced else set(spaced.split())


def folded(word: str) -> str:
    return "".join(word.translate(_SPACING).split())


def spelled(folded_word: str) -> str:
    """The word as a schema holds it and people type it, with its accents composed. No two share a spelling."""
    if folded_word.isascii() or len(folded_word) > _LONGEST_COMPOSED:
        return folded_word
    composed = unicodedata.normalize("NFC", folded_word)
    return composed if folded(composed) == folded_word else folded_word


def as_word(text: object) -> str | None:
    """The spelling of the one word that this is, or None if it is not just one."""
    if isinstance(text, str) and (word := folded(text)) in folded_words(text):
        return spelled(word)
    return None


@cache
def role_runs() -> list[tuple[int, Role]]:
    """The first code point of each run of characters that have one role, and that role."""
    later = sorted(point for point in _UNSPACED_BLOCKS + _IGNORED_BLOCKS if point >= _END_OF_ALPHABETS)
    runs = groupby(chain(range(_END_OF_ALPHABETS), later), lambda point: role(chr(point)))
    return [(next(points), shared) for shared, points in runs]


@cache
def foldings() -> dict[str, str]:
    """The letters that folding changes, rising, and what each becomes."""
    forms = ((character, _fold(character)) for character in map(chr, range(_END_OF_ALPHABETS)))
    return {character: form for character, form in forms if form != character and role(character) == Role.LETTER}
