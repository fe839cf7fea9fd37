"""Text for the terminal, and CSV that is safe to open in a spreadsheet."""

import io
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from dtcore.data.files.c45 import sibling
from dtcore.data.files.text import suffix
from dtcore.evaluation.tables import figure, finite
from dtcore.storage.atomic import replacing

Scores: TypeAlias = dict[str, float]
"""Figures by the names that `evaluate --json` gives them."""

_C45_HALVES = {".data": ".names", ".test": ".names", ".names": ".data"}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NO_FORMULA = re.compile(r"[+-]|[+-](\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
# A semicolon or a tab separates cells in some spreadsheets, and what follows it could begin a formula.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def note(kind: str, message: str) -> None:
    """One line on standard error."""
    line = _CONTROL.sub(lambda match: repr(match[0])[1:-1], re.sub(r"\s*\n\s*", " ", message))
    print(f"dtcore: {kind}: {line}", file=sys.stderr)


def print_scores(scores: Scores, as_json: bool) -> None:
    if as_json:
        print(json.dumps(finite(scores)))
    else:
        width = max(map(len, scores))
        print("\n".join(f"{name:<{width}}  {figure(value)}" for name, value in scores.items()))


@lru_cache(maxsize=2**16)
def _text_cell(text: str) -> str:
    if _FORMULA.match(text) and not _NO_FORMULA.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if not text or _NEEDS_QUOTES.search(text) else text


def csv_line(cells: Iterable[object]) -> str:
    """A row of CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return ",".join([_text_cell(c) if isinstance(c, str) else "" if c is None else str(c) for c in cells]) + "\n"


def check_destination(path: str, inputs: Iterable[str | None], flag: str = "-o") -> None:
    """Refuse, before any long work, a path that cannot be written or that would overwrite an input."""
    destination = Path(path)
    if path == "-":
        raise ValueError(f"{flag} needs a file name, not -")
    if destination.is_dir():
        raise ValueError(f"{path} is a folder; {flag} needs a file name")
    if not destination.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {destination.parent}")
    if destination.exists() and any(_is_read(destination, given) for given in inputs if given):
        raise ValueError(f"{path} is an input, and would be overwritten")


def _is_read(file: Path, given: str) -> bool:
    """Whether reading the input `given` reads this file."""
    if given == "-":
        with suppress(OSError):
            return file.is_file() and os.path.samestat(file.stat(), os.fstat(sys.stdin.fileno()))
        return False
    other_half = _C45_HALVES.get(suffix(given))
    sources = given, other_half and sibling(given, other_half)
    return any(source and os.path.exists(source) and file.samefile(source) for source in sources)


@contextmanager
def printing_to(path: str) -> Iterator[None]:
    """What the block prints becomes this file if the block ends well, in the bytes that standard output would get."""
    with replacing(path) as file:
        text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="\n", write_through=True)
        try:
            with redirect_stdout(text):
                yield
        finally:
            text.detach()
