"""C4.5's files: STEM.names declares the classes and columns of the rows in STEM.data and STEM.test."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from dtcore.data.files.cells import FieldSpec, NumberedRows, check_names, ragged
from dtcore.data.files.text import FileError, Source, place, shown
from dtcore.data.schema import unused_name

IGNORED = ""
"""The name given to a column that is declared `ignore`."""

_ESCAPE = re.compile(r"\\(.)")
_UNCOMMENTED = re.compile(r"(?:[^|\\]|\\.?)*+")
_CELL = re.compile(r"(?:^|(?<=,))(?:[^,\\]|\\.?)*+")
_DECLARATION = re.compile(r"((?:[^:\\]|\\.)++):(.*)")
_FULL_STOP = re.compile(r"(?<!\\)\.(?:\s+|$)")


def sibling(source: Source, extension: str) -> Path | None:
    """The file with the same stem and this extension, packed or not."""
    path = Path(source)
    stem = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    candidates = (stem.with_suffix(end + packed) for end in (extension, extension.upper()) for packed in ("", ".gz"))
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def _text(cell: str) -> str:
    return _ESCAPE.sub(r"\1", " ".join(cell.split()))


def clean(cell: str) -> str | None:
    return None if cell.strip() in ("", "?") else _text(cell)


def _content(line: str) -> str:
    match = _UNCOMMENTED.match(line) if "\\" in line else None
    return (match[0] if match else line.partition("|")[0]).strip()


def _split(text: str) -> list[str]:
    return _CELL.findall(text) if "\\" in text else text.split(",")


def _entries(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each entry with its first line. It ends at a full stop, a blank line or the next declaration."""
    start, parts = 0, list[str]()
    for number, line in enumerate(lines, 1):
        content = "" if line.startswith(";") else _content(line)
        continued = bool(parts) and parts[-1].endswith((",", ":"))
        if parts and not continued and (not line.strip() or _DECLARATION.match(content)):
            yield start, " ".join(parts)
            parts = []
        pieces = _FULL_STOP.split(content)
        for position, piece in enumerate(pieces, 1):
            if piece:
                start = start if parts else number
                parts.append(piece)
            if parts and position < len(pieces):
                yield start, " ".join(parts)
                parts = []
    if parts:
        yield start, " ".join(parts)


def _field(name: str, values: str) -> FieldSpec:
    kind = values.strip().lower()
    if kind == "continuous":
        return FieldSpec(name, "numeric")
    if kind in ("ignore", "label"):
        return FieldSpec(IGNORED, "categorical")
    if re.fullmatch(r"discrete( +\d+)?", kind):
        return FieldSpec(name, "categorical")
    return FieldSpec(name, "categorical", tuple(dict.fromkeys(filter(None, map(_text, _split(values))))))


def read_names(source: Source, lines: Iterable[str]) -> tuple[list[FieldSpec], str]:
    """The fields in the order of a row, and the name of the target."""
    classes, fields = None, list[FieldSpec]()
    for number, entry in _entries(lines):
        declaration = _DECLARATION.fullmatch(entry)
        if declaration and classes is not None:
            fields.append(_field(_text(declaration[1]), declaration[2]))
        elif fields:
            raise FileError(f"{place(source, number)}: expected 'name: values.', found {shown(entry)}")
        else:
            # Published files open with free text, so the classes are the last entry before the first column.
            classes = entry
    if classes is None or not fields:
        raise FileError(f"{place(source)}: expected the classes, then 'name: values.' for each column")
    names = [field.name for field in fields if field.name != IGNORED]
    check_names(place(source), names)
    # C5.0 names one of the columns in place of listing the classes.
    if _text(classes) in names:
        return fields, _text(classes)
    target = unused_name("class", names)
    return [*fields, _field(target, classes)], target


def rows(source: Source, lines: Iterable[str], width: int) -> NumberedRows:
    for number, line in enumerate(lines, 1):
        if content := _content(line):
            cells = _split(content if content.endswith("\\.") else content.removesuffix("."))
            if len(cells) != width:
                raise ragged(source, number, width, len(cells))
            yield number, cells
