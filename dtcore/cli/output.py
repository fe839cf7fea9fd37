"""Text for the terminal, and CSV that is safe to open in a spreadsheet."""

import os
import re
import sys
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from dtcore.evaluation.tables import figure

Scores: TypeAlias = dict[str, float]
"""Figures by the names that `evaluate --json` gives them."""

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NO_FORMULA = re.compile(r"[+-]|[+-](\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
# A semicolon or a tab separates cells in some spreadsheets, and what follows it could begin a formula.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def note(kind: str, message: str) -> None:
    """One line on standard error."""
    line = _CONTROL.sub(lambda match: repr(match[0])[1:-1], re.sub(r"\s*\n\s*", " ", message))
    print(f"dtcore: {kind}: {line}", file=sys.stderr)


def scores_line(scores: Scores) -> str:
    return ", ".join(f"{name} {figure(value)}" for name, value in scores.items())


@lru_cache(maxsize=2**16)
def _text_cell(text: str) -> str:
    if _FORMULA.match(text) and not _NO_FORMULA.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if not text or _NEEDS_QUOTES.search(text) else text


def csv_line(cells: Iterable[object]) -> str:
    """A row of CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return ",".join([_text_cell(c) if isinstance(c, str) else "" if c is None else str(c) for c in cells]) + "\n"


def check_destination(path: str, inputs: Iterable[str | None]) -> None:
    """Refuse, before any long work, a path that cannot be written or that would overwrite an input."""
    destination = Path(path)
    if path == "-":
        raise ValueError("-o needs a file name, not -")
    if destination.is_dir():
        raise ValueError(f"{path} is a folder; -o needs a file name")
    if not destination.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {destination.parent}")
    if destination.exists() and any(
        given and os.path.exists(given) and destination.samefile(given) for given in inputs
    ):
        raise ValueError(f"{path} is an input, and would be overwritten")
