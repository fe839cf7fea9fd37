"""Columns of text to numbers, instants or categories."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.files.categories import categories, known_categories, recoded
from dtcore.data.files.cells import ReadDate, TextColumn
from dtcore.data.files.dates import clock_seconds, instant, instants
from dtcore.data.files.mistyped import doubt_of_categories, doubt_of_instants
from dtcore.data.files.numbers import (
    BOOLEANS,
    EITHER_MARK,
    NOT_AVAILABLE,
    number,
    numbers,
    proven_marks,
)
from dtcore.data.files.text import FileError
from dtcore.data.schema import ColumnSchema
from dtcore.data.table import Coded, Stored

_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")
_LEADING_ZERO = re.compile(r"(?:^|\0) *0[0-9]+ *(?:\0|$)")


def _declared_categories(column: TextColumn) -> Coded:
    coded, levels = categories(column), column.field.levels
    if levels is None:
        return coded
    if undeclared := set(coded.levels).difference(levels):
        raise FileError(f"{column.cite(undeclared.__contains__)}, which is not among its declared values")
    return recoded(coded, levels, declared=True)


def _are_booleans(coded: Coded) -> bool:
    present = (text for level in coded.levels if (text := str(level).lower()) not in NOT_AVAILABLE)
    return next(present, None) in BOOLEANS and all(text in BOOLEANS for text in present)


@dataclass
class Converter:
    """Converts the columns of one file, which share a way of writing numbers and dates."""

    columns: list[TextColumn]
    decimal: str | None = None
    read_date: ReadDate | None = None
    semicolons: bool = False
    warnings: list[str] = field(default_factory=list)
    known_marks: set[str] = field(default_factory=set)

    def as_declared(self, column: TextColumn) -> Stored:
        """The column as the file declares it, or as its cells suggest."""
        kind = column.field.kind
        if kind is None:
            return self._inferred(column)
        if kind != "categorical":
            return self.required(column, kind == "datetime", "the file declares")
        return _declared_categories(column)

    def as_categories(self, column: TextColumn) -> Coded:
        """The column as categories: whole numbers or booleans where that loses nothing, else text."""
        if column.field.kind == "categorical":
            return _declared_categories(column)
        coded = categories(column)
        if _are_booleans(coded):
            return replace(categories(column, lambda text: BOOLEANS.get(text.lower())), written=coded)
        present = [text for text in map(str, coded.levels) if text.lower() not in NOT_AVAILABLE]
        if present and all(map(_WHOLE.fullmatch, present)):
            return replace(
                categories(column, lambda text: int(text) if _WHOLE.fullmatch(text) else None), written=coded
            )
        return coded

    def as_target(self, column: TextColumn) -> Stored:
        """As `as_declared`, but labels such as 007 stay text."""
        if column.field.kind is None and any(_LEADING_ZERO.search(block.joined) for block in column.blocks):
            return categories(column)
        return self.as_declared(column)

    def as_stored_text(self, coded: Coded, spelled: Callable[[], TextColumn]) -> Stored:
        """A column whose type is text. It stays so, unless it holds dates in the format that the caller gave."""
        if self.read_date and (dates := instants(spelled(), self.read_date)) is not None and not np.isnat(dates).all():
            return dates
        self._warn_of(doubt_of_categories(coded, lambda test: spelled().cite(test), self._likely_mark, self.read_date))
        return coded

    def as_unused(self, column: TextColumn) -> Stored:
        """A column that the model does not know, whose faults should stop nothing."""
        n_warnings = len(self.warnings)
        try:
            return self.as_declared(column)
        except FileError:
            return categories(column)
        finally:
            del self.warnings[n_warnings:]

    def as_schema(self, column: TextColumn, schema: ColumnSchema) -> Stored:
        """The column as a model knows it."""
        if schema.kind == "numeric":
            # A model does not record whether its numbers were times.
            if not schema.datetime and (seconds := clock_seconds(column)) is not None:
                cell = column.cite(lambda text: ":" in text)
                self.warnings.append(f"{cell}, which is read as seconds; if training had another unit, write numbers")
                return seconds
            return self.required(column, schema.datetime, "the model expects")
        if schema.kind == "set":
            raise FileError(f"{column.cite(bool)}, but the model expects sets, which only Parquet files can hold")
        return known_categories(column, (*schema.levels, *schema.rare), self.decimal, self.warnings)

    def required(self, column: TextColumn, dates: bool, authority: str) -> NDArray[Any]:
        """The column as instants or numbers, or an error that says who wanted them."""
        read_date = column.field.read_date or self.read_date
        values = instants(column, read_date) if dates else self._numbers(column)
        if values is not None:
            return values
        if dates:
            cell = column.cite(lambda text: instant(text, read_date) is None)
            raise FileError(f"{cell}, but {authority} a date; write it as 2024-01-31 or set the date format option")
        mark = self._likely_mark()
        cell = column.cite(lambda text: number(text, mark) is None)
        raise FileError(f"{cell}, but {authority} a number; correct it, or name it in the missing option")

    def _likely_mark(self) -> str:
        return self.decimal or ("," if self._marks == {","} or (self.semicolons and not self._marks) else ".")

    @cached_property
    def _marks(self) -> set[str]:
        return proven_marks(self.columns) | self.known_marks

    def _numbers(self, column: TextColumn) -> NDArray[Any] | None:
        values = numbers(column, self.decimal or ".")
        if self.decimal is None and (values is None or column.has(".") or column.has(",")):
            with_comma = numbers(column, ",")
            if values is None or (with_comma is not None and self._prefers_comma(column)):
                values = with_comma
        if values is not None and values.dtype.kind == "f" and (np.abs(values) >= 2**53).any():
            rounded = re.compile(r"[+-]?[0-9]{16,40}")
            texts = (text for texts, _ in column.cleaned() for text in texts if text and rounded.fullmatch(text))
            if first := next((text for text in texts if float(text) != int(text)), None):
                self.warnings.append(f"{column.cite(first.__eq__)}, which is rounded to the nearest float64")
        return values

    def _prefers_comma(self, column: TextColumn) -> bool:
        """Settle a column such as 1,234 or 1.234, which is numeric with either mark."""
        if len(self._marks) == 1:
            return "," in self._marks
        # Semicolons hint at decimal commas: enough to settle 1,234, and to cast doubt on 1.234.
        hinted = self.semicolons and not self._marks
        if hinted == column.has(","):
            return hinted
        raise FileError(
            f"{column.cite(EITHER_MARK.fullmatch)}, where the mark may part decimals or thousands; "
            "set the decimal option to ',' or '.'"
        )

    def _inferred(self, column: TextColumn) -> Stored:
        values = self._numbers(column)
        if self.read_date or values is None:
            dates = instants(column, self.read_date)
            if dates is not None and not np.isnat(dates).all():
                self._warn_of(doubt_of_instants(column, dates))
                return dates
        # With no number beside it, NA may well be a category.
        if values is not None and not (np.isnan(values).all() and categories(column).levels):
            return values
        coded = categories(column)
        if _are_booleans(coded):
            return self.as_categories(column)
        self._warn_of(doubt_of_categories(coded, column.cite, self._likely_mark, self.read_date))
        return coded

    def _warn_of(self, doubt: str | None) -> None:
        if doubt:
            self.warnings.append(doubt)
