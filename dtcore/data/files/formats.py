"""Tells a table file's format and reads its columns, not yet converted."""

from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any

from dtcore.data.files import arff, c45, delimited, parquet
from dtcore.data.files.cells import batched, collect
from dtcore.data.files.options import ReadOptions
from dtcore.data.files.text import FileError, Source, place, read_lines, suffix

_BY_SUFFIX = {".csv": "csv", ".tsv": "csv", ".arff": "arff", ".names": "c45", ".parquet": "parquet", ".pq": "parquet"}
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls")


@dataclass
class Contents:
    columns: dict[str, Any]
    """A TextColumn each, or from Parquet an Arrow column."""
    usual_target: str | None = None
    """The column that the format sets apart as the target."""
    decimal: str | None = "."
    marks: set[str] = field(default_factory=set)
    """The decimal marks that some cells are known to have, though their text may not show it."""
    semicolons: bool = False
    warnings: list[str] = field(default_factory=list)
    row_labels: list[str] = field(default_factory=list)
    """The columns that only name the rows. They are no features unless they are asked for."""
    empty_row: int | None = None
    """The line of the first row that was left out because all its cells are empty."""


def read_contents(source: Source, options: ReadOptions, expected: Collection[str]) -> Contents:
    """`expected` are names that the caller is going to ask for."""
    format = options.get("format") or _BY_SUFFIX.get(suffix(source))
    if format is None and suffix(source) in (".data", ".test") and (names := c45.sibling(source, ".names")):
        try:
            return _read_c45(source, options.get("encoding"))
        except FileError as error:
            # The UCI repository's .names files are mostly prose. Only CSV has a header to speak of.
            if options.get("header") is None:
                advice = f"if {names.name} is only a description, set the format option to csv, and the header option"
                raise FileError(f"{error}; {advice}") from None
            format = "csv"
    if format == "excel" or (format is None and suffix(source) in _WORKBOOK_SUFFIXES):
        from dtcore.data.files import excel  # It brings zipfile and an XML parser.

        if format or not excel.is_plain_text(source):
            return _read_excel(source, options, expected)
    if format == "parquet":
        columns, row_labels = parquet.read(source)
        return Contents(columns, row_labels=row_labels)
    if format == "c45":
        return _read_c45(source, options.get("encoding"))
    with closing(read_lines(source, options.get("encoding"))) as file:
        is_arff, lines = arff.is_arff(file) if format is None else (format == "arff", file)
        if is_arff:
            fields, rows = arff.read(source, lines)
            return Contents(collect(source, fields, batched(rows), arff.clean), fields[-1].name)
        return _read_delimited(source, lines, options, expected)


def _read_delimited(source: Source, lines: Iterator[str], options: ReadOptions, expected: Collection[str]) -> Contents:
    file = delimited.DelimitedFile(source, lines, options, expected)
    columns = collect(source, file.fields, file.batches(), delimited.clean)
    warnings = file.warnings + delimited.totals_warnings(columns[file.fields[0].name])
    if "" in columns and "" not in expected:
        del columns[""]
        warnings.append(f"{place(source)}: the first column has no name, so it is left out as row labels")
    return Contents(
        columns, decimal=None, semicolons=file.separator == ";", warnings=warnings, empty_row=file.empty_row
    )


def _read_excel(source: Source, options: ReadOptions, expected: Collection[str]) -> Contents:
    from dtcore.data.files import excel, sheets

    sheet, warnings = excel.read(source, options.get("sheet"))
    table = sheets.SheetTable(source, sheet, options, expected)
    contents = _read_delimited(source, table.lines(), options | {"separator": ",", "quotes": True}, expected)
    return replace(contents, marks=table.marks, warnings=warnings + contents.warnings)


def _read_c45(source: Source, encoding: str | None) -> Contents:
    if source == "-":
        raise ValueError("C4.5 data comes in two files, so it cannot be read from standard input")
    given_names = suffix(source) == ".names"
    with closing(read_lines(source, encoding)) as lines:
        first = list(islice(lines, 1))  # An absent file is reported before an absent sibling.
        wanted = ".data" if given_names else ".names"
        if (other := c45.sibling(source, wanted)) is None:
            raise FileError(f"{place(source)}: there is no {wanted} file of the same name beside it")
        with closing(read_lines(other, encoding)) as other_lines:
            files = [(other, iter(other_lines)), (source, chain(first, lines))]
            names, (data, data_lines) = reversed(files) if given_names else files
            fields, target = c45.read_names(*names)
            columns = collect(data, fields, batched(c45.rows(data, data_lines, len(fields))), c45.clean)
    columns.pop(c45.IGNORED, None)
    return Contents(columns, target)
