"""CSV and its relatives."""

import csv
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from dtcore.data.files import layout
from dtcore.data.files.cells import Field, Rows, check_names, ragged
from dtcore.data.files.text import MAX_LINE, FileError, Source, place, shown

_SAMPLE_LINES = 1000
_SAMPLE_CHARACTERS = 2**18
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*')
_TOTALS = {"total", "totals", "grand total", "sum"}


@dataclass(frozen=True)
class Dialect:
    """How a file is laid out. What is None is found from its first lines."""

    separator: str | None = None
    header: bool | None = None
    skip_lines: int | None = None
    quotes: bool | None = None


def clean(cell: str) -> str | None:
    text = cell.strip()
    return None if text in ("", "?") else text


def _sample(lines: Iterator[str]) -> list[str]:
    sample, size = [], 0
    for line in islice(lines, _SAMPLE_LINES):
        sample.append(line)
        size += len(line)
        if size > _SAMPLE_CHARACTERS and len(sample) >= 10:
            break
    return sample


class DelimitedFile:
    """Reads as far as the header when made; `rows` reads the rest."""

    def __init__(self, source: Source, lines: Iterator[str], dialect: Dialect, expected: Collection[str]) -> None:
        """A first row that holds one of the `expected` names is a header, however it looks."""
        # The limit is the whole process's, so it is raised and never put back under another thread's feet.
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
        self.source = source
        self.warnings: list[str] = []
        skipped = sum(1 for _ in islice(lines, dialect.skip_lines or 0))
        sample = _sample(lines)
        separator = dialect.separator
        if sample and (stated := _SEPARATOR_LINE.fullmatch(sample[0])):
            separator, sample, skipped = separator or stated[1], sample[1:], skipped + 1
        self.separator = separator or layout.find_separator(source, sample)
        quotes = layout.uses_quotes(sample, self.separator) if dialect.quotes is None else dialect.quotes
        if dialect.skip_lines is None and dialect.header is not False:
            rows = layout.sample_rows(sample, self.separator, quotes)
            titles = layout.lines_above_header(rows)
            # A short row that names a wanted column is the header of ragged rows, not a title.
            titles = next((at for at, cells in rows if at < titles and set(expected) & set(cells[1:])), titles)
            sample, skipped = sample[titles:], skipped + titles
        # Quotes in tab-separated text may turn out to be ordinary characters: better an error than losing them.
        strict = self.separator == "\t" and layout.quotes_are_strict(sample, "\t")
        self._records = self._read(chain(sample, lines), skipped, quotes, strict)
        self.fields = self._read_header(dialect.header, expected)

    def _read(self, lines: Iterator[str], skipped: int, quotes: bool, strict: bool) -> Iterator[tuple[int, list[str]]]:
        """The rows that are not blank, each with its first line."""
        ended: list[bool] = []

        def note_end() -> Iterator[str]:
            ended.append(True)
            yield from ()

        reader = csv.reader(
            chain(lines, note_end()),
            delimiter=self.separator,
            skipinitialspace=True,
            quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
            strict=strict,
        )
        line = skipped + 1
        try:
            for cells in reader:
                if ended:
                    raise csv.Error("it is never closed")
                if cells and (cells[0].strip() or "".join(cells).strip()):
                    yield line, cells
                line = skipped + reader.line_num + 1
        except csv.Error as error:
            raise FileError(
                f"{place(self.source, line)}: bad quote ({error}); if quotes are plain text, turn the quotes option off"
            ) from None

    def _read_header(self, header: bool | None, expected: Collection[str]) -> list[Field]:
        first = next(self._records, None)
        if first is None:
            raise FileError(f"{place(self.source)}: the file is empty")
        line, cells = first
        where = place(self.source, line)
        if header is False:
            self._records = chain([first], self._records)
            names = [f"x{position}" for position in range(len(cells))]
        else:
            names = layout.trimmed(cells)
            if header is None and not set(expected) & set(names) and layout.looks_like_data(names):
                raise FileError(
                    f"{where}: {shown(self.separator.join(names))} looks like data, not column names; "
                    "set the header option to say which"
                )
            if "" in names[1:]:
                raise FileError(
                    f"{where}: column {names.index('', 1) + 1} has no name; "
                    "if the header is further down, set the skip lines option"
                )
        check_names(where, names)
        return [Field(name) for name in names]

    def rows(self) -> Rows:
        width = len(self.fields)
        line, cells = 0, [""]
        labelled_total = 0
        for line, cells in self._records:
            if len(cells) != width:
                if len(cells) < width or "".join(cells[width:]).strip():
                    hint = f" (the separator is {self.separator!r}; a cell that holds it needs quotes)"
                    raise ragged(self.source, line, width, len(cells), hint if len(cells) > width else "")
                del cells[width:]
            labelled_total += cells[0].lower() in _TOTALS
            yield line, cells
        if labelled_total == 1 and cells[0].lower() in _TOTALS:
            self.warnings.append(f"{place(self.source, line)}: the last row looks like totals, but is read as data")
