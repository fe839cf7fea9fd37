"""Text as numbers, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.files.cells import Block, TextColumn

NOT_AVAILABLE = frozenset({"na", "n/a", "#n/a", "nan", "-nan", "null"})
"""In lower case. These are missing among numbers and dates, and categories elsewhere."""

_SPACES = " \u00a0\u202f'"
_TYPOGRAPHIC = str.maketrans("\u2212\uff0d\uff0e\uff0c", "--.,")
_INTEGERS = re.compile(r"[0-9+\-\0 ]*")
_PLAIN = {".": re.compile(r"[0-9+\-\0 eE.]*"), ",": re.compile(r"[0-9+\-\0 eE,]*")}
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{group}{_SPACES}]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d+)?|[+-]?(?i:inf|infinity)"
    )
    for mark, group in (".,", ",.")
}
_TO_PYTHON = {mark: str.maketrans({mark: ".", **dict.fromkeys(group + _SPACES)}) for mark, group in (".,", ",.")}
EITHER_MARK = re.compile(r"[+\-\u2212]?[1-9]\d{0,2}[.,]\d{3}")
"""A number whose value depends on which mark is the decimal one."""


def number(text: str, mark: str = ".") -> int | float | None:
    """The value of `text`: NaN if it says "not available", None if it is no number."""
    if not text.isascii():
        text = text.translate(_TYPOGRAPHIC)
    if not _NUMBER[mark].fullmatch(text):
        return math.nan if text.lower() in NOT_AVAILABLE else None
    text = text.translate(_TO_PYTHON[mark])
    return int(text) if len(text) <= 40 and text.lstrip("+-").isdecimal() else float(text)


def _block_values(column: TextColumn, block: Block, mark: str, plain: bool) -> NDArray[Any] | None:
    """The value of each text, or None if one is no number."""
    if plain and _PLAIN[mark].fullmatch(block.joined.replace("?", "")):
        texts = block.joined.replace(",", ".").split("\0")
        with suppress(ValueError, OverflowError):
            if _INTEGERS.fullmatch(block.joined):
                return np.fromiter(map(int, texts), np.int64, len(texts))
        with suppress(ValueError):
            return np.fromiter(map(float, texts), np.float64, len(texts))
        with suppress(ValueError):
            return np.array([math.nan if text in ("", "?") else float(text) for text in texts])
    values: list[int | float] = []
    for text in map(column.clean, block.texts()):
        value = math.nan if text is None else number(text, mark)
        if value is None:
            return None
        values.append(value)
    whole = all(isinstance(value, int) and -(2**63) <= value < 2**63 for value in values)
    return np.array(values, dtype=np.int64 if whole else np.float64)


def numbers(column: TextColumn, mark: str, plain: bool = True) -> NDArray[Any] | None:
    """The column as int64 or float64, or None if a cell is no number.

    `plain` says that a cell which looks like a number is one, rather than a mark for missing.
    """
    parts = []
    for block in column.blocks:
        values = _block_values(column, block, mark, plain)
        if values is None:
            return None
        parts.append(values[block.codes])
    return np.concatenate(parts) if parts else np.empty(0)


def proven_marks(columns: Iterable[TextColumn]) -> set[str]:
    """The decimal marks shown by cells that can be read one way only, in columns of numbers."""
    marks: set[str] = set()
    for column in columns:
        for mark in {".", ","} - marks:
            if not any(mark in block.joined for block in column.blocks) or numbers(column, mark) is None:
                continue
            texts = (text for texts, _ in column.cleaned() for text in texts if text)
            if any(mark in text and not EITHER_MARK.fullmatch(text) for text in texts):
                marks.add(mark)
    return marks
