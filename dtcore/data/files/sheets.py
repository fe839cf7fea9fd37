"""A spreadsheet's cells as the lines of a CSV file, one for each row, so that a message's line is the sheet's row."""

import csv
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import compress, count, islice
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from dtcore.data.files.header import find_header
from dtcore.data.files.layout import SampleRow, trimmed
from dtcore.data.files.options import ReadOptions
from dtcore.data.files.text import FileError, Source, place, shown
from dtcore.data.files.xlsx import column_letters
from dtcore.data.levels import EXACT_INTEGERS

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_SAMPLE_ROWS = 1000
_SAMPLE_CELLS = 2**18


def _is_filled(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


class SheetTable:
    """The columns of a sheet that hold anything from the header down. Others are margins, or hold only titles."""

    def __init__(self, source: Source, sheet: "CalamineSheet", options: ReadOptions, expected: Collection[str]) -> None:
        if sheet.start is None:
            raise FileError(f"{place(source)}: sheet {shown(sheet.name)} is empty")
        self.source, self._sheet = source, sheet
        self._top, self._left = sheet.start
        self._decimal = options.get("decimal") or "."
        self.marks: set[str] = set()
        """The decimal mark with which numbers were spelled, once one has been. They cannot be read with the other."""
        header = self._find_header(options, expected)
        self._first_cells = self._find_first_cells(header)
        self._columns = sorted(self._first_cells)
        if options.get("header") is not False:
            self._check_names(header)

    def _stored_rows(self) -> Iterator[list[Any]]:
        rows: Iterator[Any] = self._sheet.iter_rows(preserve_errors=True)
        for line in count(1):
            try:
                cells = next(rows, None)
            except BaseException as error:
                if type(error).__name__ != "PanicException":  # Rust's, which no module exports.
                    raise
                cause = "it may be a number that is formatted as a date, and far out of range"
                raise FileError(f"{place(self.source, line)}: a cell cannot be read; {cause}") from None
            if cells is None:
                return
            yield cells

    def _rows(self) -> Iterator[list[Any]]:
        """From row 1, but from the first column in use. Cells that are merged down a column all have the value."""
        merged = defaultdict(list)
        for (top, left), (bottom, _) in self._sheet.merged_cell_ranges:
            if bottom > top and 0 <= left - self._left < self._sheet.width:
                merged[top].append((left - self._left, bottom))
        carried: list[tuple[int, int, Any]] = []
        for row, cells in enumerate(self._stored_rows()):
            carried = [each for each in carried if each[1] >= row]
            if carried and any(map(_is_filled, cells)):
                for column, _, value in carried:
                    cells[column] = value
            carried += [(column, bottom, cells[column]) for column, bottom in merged.get(row, ())]
            yield cells

    def _text(self, cell: Any) -> str:
        """The value in full, however the sheet displays it. Dates and times print themselves in ISO 8601."""
        if isinstance(cell, str):
            return cell.replace("\r\n", "\n").replace("\r", "\n")
        if isinstance(cell, float):
            if cell.is_integer() and abs(cell) < EXACT_INTEGERS:
                return str(int(cell))
            self.marks.add(self._decimal)
            return repr(cell).replace(".", self._decimal)
        if isinstance(cell, bool):
            return str(cell).upper()
        return str(getattr(cell, "value", cell))  # An error has its text, such as #N/A, as its value.

    def _find_header(self, options: ReadOptions, expected: Collection[str]) -> int:
        """Its row, from 0; or without a header, the first row."""
        start = max(options.get("skip_lines") or 0, self._top)
        n_rows = min(_SAMPLE_ROWS, max(_SAMPLE_CELLS // self._sheet.width, 20))
        sample = [list(map(self._text, cells)) for cells in islice(islice(self._rows(), start, None), n_rows)]
        if options.get("skip_lines") is not None or options.get("header") is False:
            return start + next((row for row, cells in enumerate(sample) if any(map(_is_filled, cells))), 0)
        # The fullest row shows the table's columns. A note beside them must not pass for the header of a wider table.
        fullest = max(sample, key=lambda cells: sum(map(_is_filled, cells)))
        used = list(map(_is_filled, fullest))
        texts = (trimmed(list(compress(cells, used))) for cells in sample)
        rows = [SampleRow(above, sum(used), cells, False) for above, cells in enumerate(texts)]
        return start + find_header(rows, expected)

    def _find_first_cells(self, header: int) -> dict[int, tuple[int, Any]]:
        """For each column that has any, the row and the value of its first filled cell from the header down."""
        found: dict[int, tuple[int, Any]] = {}
        left = list(range(self._sheet.width))
        for row, cells in islice(enumerate(self._rows()), header, None):
            if cells.count("") < len(cells):
                found |= {column: (row, cells[column]) for column in left if _is_filled(cells[column])}
                if not (left := [column for column in left if column not in found]):
                    break
        return found

    def _check_names(self, header: int) -> None:
        """The first column may lack a name, as row labels do."""
        advice = f"if line {header + 1} is not the header, set the skip lines or the header option"
        for column in self._columns[1:]:
            row, cell = self._first_cells[column]
            if row == header:
                continue
            at, where = self._left + column, place(self.source, header + 1)
            for (top, left), (bottom, right) in self._sheet.merged_cell_ranges:
                if top <= header <= bottom and left < at <= right:
                    span = f"{column_letters(left)}{top + 1}:{column_letters(right)}{bottom + 1}"
                    raise FileError(f"{where}: the merged cells {span} give several columns one name; {advice}")
            letters = column_letters(at)
            raise FileError(
                f"{where}: column {letters} has no name, but {letters}{row + 1} holds {shown(self._text(cell))}; "
                f"name the column or clear it; {advice}"
            )

    def lines(self) -> Iterator[str]:
        # A writer returns what its file's `write` does.
        writer = csv.writer(SimpleNamespace(write=str), lineterminator="\n")
        blank = "," * (len(self._columns) - 1) + "\n"
        for row, cells in enumerate(self._rows(), 1):
            texts = [self._text(cells[column]) for column in self._columns]
            line = writer.writerow(texts) if any(texts) else blank
            if "\0" in line:
                raise FileError(f"{place(self.source, row)}: a cell holds a NUL character")
            yield line
