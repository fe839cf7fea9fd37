"""From an encoded cell back to the value that the user gave, to show it."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.dicts import column_keys, read_key
from dtcore.data.encode import match_columns
from dtcore.data.frame import MISSING, Frame, Sets, dense_column, starts, take
from dtcore.data.instants import to_iso
from dtcore.data.raw import Bags, Categories, Raw, as_categories
from dtcore.data.schema import Schema
from dtcore.data.sources import FeatureDicts, RawTable, open_source


class Decoder:
    """For an `X` that can be read again, and its frame. A frame has lost texts, and new or rare categories."""

    def __init__(self, X: Any, frame: Frame, schema: Schema) -> None:
        self._X, self._frame, self.schema = X, frame, schema

    def values(self, column: int, rows: NDArray[np.intp]) -> list[Any]:
        """A float, a category, a text, a frozenset, or ISO 8601 text for an instant; None where it is missing."""
        described, cells = self.schema.columns[column], self._cells(column, rows)
        if described.kind == "numeric":
            assert not isinstance(cells, Sets)
            return [None if x != x else to_iso(x) if described.datetime else x for x in cells.tolist()]
        if isinstance(cells, Sets):
            values: list[Any] = [None] * len(rows)
            lost = np.flatnonzero(~cells.missing)
        else:
            is_listed = (cells >= 0) & (cells < len(described.levels))
            values = [described.levels[code] if code >= 0 else None for code in np.where(is_listed, cells, -1).tolist()]
            lost = np.flatnonzero(~is_listed & (cells != MISSING))
        if len(lost):
            for place, value in zip(lost.tolist(), self._given(column, rows[lost]), strict=True):
                values[place] = value
        return values

    def _cells(self, column: int, rows: NDArray[np.intp]) -> NDArray[Any] | Sets:
        """In a time that follows these rows, however wide the frame is."""
        frame = self._frame
        if column in frame.columns:
            narrow = Frame(frame.n_rows, {column: frame.columns[column]})
        elif frame.matrix is not None:
            return np.asarray(frame.matrix[rows, column])
        else:
            narrow = Frame(frame.n_rows, sparse=frame.sparse)
        return dense_column(take(narrow, rows), self.schema, column)

    def _given(self, column: int, rows: NDArray[np.intp]) -> list[Any]:
        source, where = self._source, f"column {self.schema.label(column)!r}"
        if isinstance(source, RawTable):
            return _raw_values(source.read(self._places[column], where), rows, where)
        raw = read_key([source[row] for row in rows.tolist()], self._places[column], where)
        return _raw_values(raw, np.arange(len(rows)), where)

    @cached_property
    def _source(self) -> RawTable | FeatureDicts:
        return open_source(self._X)

    @cached_property
    def _places(self) -> Any:
        """By column of the schema: its position in the table, or its key in the dicts."""
        if isinstance(self._source, RawTable):
            return match_columns(self._source, self.schema, "the model")
        return {column: key for key, column in column_keys(self._source, self.schema).items()}


def _raw_values(raw: Raw, rows: NDArray[np.intp], where: str) -> list[Any]:
    if not isinstance(raw, Bags):
        categories = as_categories(raw, where)
        return _levels(categories.written or categories, rows)
    start = starts(raw.lengths)
    return [frozenset(_levels(raw.items, slice(start[row], start[row + 1]))) - {None} for row in rows.tolist()]


def _levels(raw: Categories, rows: NDArray[np.intp] | slice) -> list[Any]:
    return [None if code < 0 else raw.levels[code] for code in raw.codes[rows].tolist()]
