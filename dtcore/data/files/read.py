"""`read_table`: a file's columns, each converted as the file, the caller or a model says."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from dtcore.data.files import parquet
from dtcore.data.files.categories import categories
from dtcore.data.files.cells import TextColumn
from dtcore.data.files.convert import Converter
from dtcore.data.files.dates import strptime_reader
from dtcore.data.files.formats import read_contents
from dtcore.data.files.options import ReadOptions, check_options
from dtcore.data.files.target import target_array
from dtcore.data.files.text import FileError, Source, place, shown
from dtcore.data.libraries import UNNAMED_INDEX
from dtcore.data.schema import ColumnSchema, Schema
from dtcore.data.table import Coded, Stored, Table
from dtcore.data.warn import warn


@overload
def read_table(
    path: Source,
    target: None = None,
    *,
    schema: Any = None,
    categorical: Iterable[str] = (),
    **options: Unpack[ReadOptions],
) -> Table: ...
@overload
def read_table(
    path: Source,
    target: str | int,
    *,
    schema: Any = None,
    categorical: Iterable[str] = (),
    **options: Unpack[ReadOptions],
) -> tuple[Table, NDArray[Any]]: ...
def read_table(
    path: Source,
    target: str | int | None = None,
    *,
    schema: Any = None,
    categorical: Iterable[str] = (),
    **options: Unpack[ReadOptions],
) -> Table | tuple[Table, NDArray[Any]]:
    """Read a CSV, TSV, ARFF, C4.5, Parquet or Excel file, which may be gzipped; "-" is standard input.

    Returns the table, or `(X, y)` if `target` gives a column's name or position.

    Args:
        schema: A fitted model. Its columns are read as the kinds it knows, and the target as its classes.
        categorical: Columns to read as categories even if they hold numbers.
        format: "csv", "arff", "c45", "parquet" or "excel". By default the file's name tells.
        sheet: The name of a workbook's sheet. It is needed if several hold data.
        separator: The character between cells.
        decimal: "." or ",".
        encoding: By default UTF-8, what a byte-order mark says, or Windows-1252.
        header: Whether the first row holds names. Without one the columns are x0, x1, ...
        skip_lines: How many lines lie above the header.
        quotes: False if a double quote is an ordinary character.
        missing: More texts that mean missing, beside the empty cell and "?". A number is matched by its value.
        date_format: A `strptime` pattern for dates that are not written year first.
    """
    categorical = _listed(categorical)
    file = TableFile(path, options, schema, [target] if isinstance(target, str) else [])
    if target is None:
        result: Table | tuple[Table, NDArray[Any]] = file.table(categorical)
    else:
        name = file.find(target)
        result = file.table(categorical, without=[name]), file.target(name, name in map(file.find, categorical))
    file.warn()
    return result


def _listed(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


@dataclass(frozen=True)
class Known:
    """What a model knows of its data."""

    schema: Schema
    target: ColumnSchema | None

    @classmethod
    def of(cls, model: Any) -> "Known":
        if isinstance(model, Known):
            return model
        if isinstance(model, Schema):
            return cls(model, None)
        if not isinstance(getattr(model, "_schema_", None), Schema):
            raise TypeError(f"schema must be a dtcore model that was fitted on a table, got {type(model).__name__}")
        return cls.of_classes(model._schema_, getattr(model, "classes_", ()))

    @classmethod
    def of_classes(cls, schema: Schema, classes: Any) -> "Known":
        """With no classes, the target is a number."""
        levels = tuple(np.asarray(classes).tolist())
        return cls(schema, ColumnSchema("categorical" if levels else "numeric", levels))


class TableFile:
    """A file that has been read, and whose columns are converted on demand."""

    def __init__(self, path: Source, options: ReadOptions, model: Any = None, expected: Iterable[str] = ()) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"expected a path or '-', got {type(path).__name__}")
        check_options(options)
        self.path = path
        self._known = None if model is None else Known.of(model)
        self._missing = frozenset(map(str, _listed(options.get("missing"))))
        known_names = (self._known and self._known.schema.names) or ()
        expected = {*expected, *known_names}
        contents = read_contents(path, options, expected)
        self._columns = contents.columns
        self._row_labels = [name for name in contents.row_labels if name not in expected]
        self.names = [name for name in contents.columns if name not in self._row_labels]
        self.usual_target = contents.usual_target
        texts = [column for column in contents.columns.values() if isinstance(column, TextColumn)]
        if self._missing:
            for column in texts:
                column.add_missing_marks(self._missing)
        # Spreadsheets leave empty rows in any table. They matter where each row is owed a prediction, or has one cell.
        if contents.empty_row and (self._known or len(self.names) == 1):
            where = place(path, contents.empty_row)
            contents.warnings.append(f"{where}: empty rows are left out; to keep such a row, write ? in a cell")
        self._doubts_of_layout = list(contents.warnings)
        decimal = options.get("decimal") or contents.decimal
        read_date = strptime_reader(pattern) if (pattern := options.get("date_format")) else None
        self._converter = Converter(texts, decimal, read_date, contents.semicolons, contents.warnings, contents.marks)

    def find(self, key: str | int) -> str:
        """The name of the column with this name or position."""
        if isinstance(key, bool) or not isinstance(key, str | int | np.integer):
            raise TypeError(f"a column is given by one name or position, not by {key!r}")
        if key in self._columns:
            return str(key)
        if not isinstance(key, str) and -len(self.names) <= key < len(self.names):
            return self.names[key]
        import difflib

        close = difflib.get_close_matches(str(key).lower(), lowered := {n.lower(): n for n in self.names}, n=1)
        advice = f"the columns are {self.listing()}"
        if close and not self._doubts_of_layout:
            advice = f"did you mean {shown(lowered[close[0]])}?"
        raise FileError(f"{place(self.path)}: no column {key!r}; {advice}")

    def listing(self) -> str:
        """The names, for an error. The warnings that it forestalls may tell why they are not the expected ones."""
        names = ", ".join(map(shown, self.names[:30])) + (", ..." if len(self.names) > 30 else "")
        return names + "".join(f" ({doubt})" for doubt in self._doubts_of_layout[:1])

    def table(self, categorical: Iterable[str] = (), without: Iterable[str] = (), texts: Iterable[str] = ()) -> Table:
        """The columns `texts` are running text, so they stay as they are written, whatever they look like."""
        named, left_out = set(map(self.find, categorical)), set(map(self.find, without))
        labels = [name for name in self._row_labels if name not in named and name not in left_out]
        titled = [name for name in labels if not name.startswith(UNNAMED_INDEX)]
        if titled and not self._known:
            self._converter.warnings.append(
                f"{place(self.path)}: column {shown(titled[0])} was a data frame's index, so it is left out as row "
                "labels; to learn from it, call reset_index() before saving, or name it in the categorical option; "
                "for a model that has it, set the schema option"
            )
        left_out.update(labels)
        names = [name for name in self._columns if name not in left_out]
        schemas: dict[str, ColumnSchema] = {}
        if self._known:
            schemas = dict(zip(self._known.schema.names or names, self._known.schema.columns, strict=False))
        schemas |= dict.fromkeys(map(self.find, texts), ColumnSchema("set", text=True))
        columns = {name: self._convert(name, schemas.get(name), name in named, False) for name in names}
        return Table(columns, len(next(iter(self._columns.values()), ())))

    def target(self, name: str, categorical: bool = False) -> NDArray[Any]:
        schema = self._known.target if self._known else None
        return target_array(self._convert(self.find(name), schema, categorical, True), name)

    def numbers(self, name: str, reason: str) -> NDArray[Any]:
        """A column that must be numeric. `reason` completes "but ... a number" in the error."""
        if isinstance(typed := self._typed(name := self.find(name)), np.ndarray) and typed.dtype.kind in "if":
            return typed
        return self._converter.required(self._text(name), False, reason)

    def texts(self, name: str) -> NDArray[Any]:
        """A column as the file spells it, with None where it is missing."""
        return categories(self._text(self.find(name))).values()

    @property
    def warnings(self) -> list[str]:
        """Those gathered and not yet issued."""
        return self._converter.warnings

    def warn(self) -> None:
        while self.warnings:
            warn(self.warnings.pop(0))

    def _typed(self, name: str) -> Stored | None:
        """The column, if the file gives it a type of its own."""
        column = self._columns[name]
        return None if isinstance(column, TextColumn) else parquet.stored(self.path, name, column, self._missing)

    def _text(self, name: str) -> TextColumn:
        column = self._columns[name]
        return column if isinstance(column, TextColumn) else parquet.as_text(self.path, name, column, self._missing)

    def _convert(self, name: str, schema: ColumnSchema | None, categorical: bool, is_target: bool) -> Stored:
        typed = self._typed(name)
        if isinstance(typed, Coded) and not (typed.declared or self._known or categorical or is_target):
            return self._converter.as_stored_text(typed, lambda: self._text(name))
        if schema and schema.text:
            return categories(self._text(name)) if typed is None else typed
        if typed is not None and _serves(typed, schema, categorical):
            return typed
        column = self._text(name)
        # Either reading of a duration may be the model's, which is settled when it predicts.
        if typed is not None and (ticks := parquet.ticks(self._columns[name])) is not None and not is_target:
            written = self._converter.as_categories(parquet.as_text(self.path, name, ticks, frozenset()))
            return replace(self._converter.as_categories(column), written=written)
        if schema:
            return self._converter.as_schema(column, schema)
        if categorical:
            return self._converter.as_categories(column)
        if is_target:
            return self._converter.as_target(column)
        return self._converter.as_unused(column) if self._known else self._converter.as_declared(column)


def _serves(column: Stored, schema: ColumnSchema | None, categorical: bool) -> bool:
    """Whether a column that came with a type can be used as it is."""
    if schema is None:
        return isinstance(column, Coded) or not categorical
    if schema.kind != "categorical":
        return not isinstance(column, Coded)
    levels = (*schema.levels, *schema.rare)
    return isinstance(column, Coded) and set(map(type, column.levels)) == set(map(type, levels))
