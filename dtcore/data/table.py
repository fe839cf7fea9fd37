"""The table that `read_table` returns: named columns, with categories held as codes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from dtcore.data.frame import take_runs
from dtcore.data.schema import Level


@dataclass(frozen=True, eq=False)
class Coded:
    """A categorical column. A code is a position in `levels`, or -1 for a missing cell; a level may be unused."""

    codes: NDArray[np.int32]
    levels: tuple[Level, ...]
    declared: bool = False
    """The file gave the order of the levels. Otherwise they are sorted."""
    written: "Coded | None" = None
    """The cells as the file has them, if these were converted. A model may know them that way: NA beside true."""
    ordered: bool = False
    """The declared order is one of magnitude."""

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Coded":
        written = None if self.written is None else self.written[rows]
        return replace(self, codes=self.codes[rows], written=written)

    def values(self) -> NDArray[Any]:
        """The cells as an object array, with None where one is missing."""
        return np.array([*self.levels, None], dtype=object)[self.codes]


@dataclass(frozen=True, eq=False)
class CodedSets:
    """A column of sets. Row i holds the levels whose codes are items[start[i]:start[i + 1]]."""

    start: NDArray[np.int64]
    items: NDArray[np.int32]
    levels: tuple[Level, ...]

    def __len__(self) -> int:
        return len(self.start) - 1

    def __getitem__(self, rows: Any) -> "CodedSets":
        start, entries = take_runs(self.start, rows)
        return CodedSets(start, self.items[entries], self.levels)

    def values(self) -> NDArray[Any]:
        """The cells as an object array of frozensets."""
        members = np.array(self.levels, dtype=object)[self.items].tolist()
        cells = (frozenset(members[first:last]) for first, last in pairwise(self.start.tolist()))
        return np.fromiter(cells, object, len(self))


Stored: TypeAlias = NDArray[Any] | Coded | CodedSets
"""A 1-D array (float64, int64, datetime64 or object), categories, or sets of them."""


class Table:
    """Named columns of equal length.

    `table["age"]` is a column as a NumPy array. A list of names gives a table of those columns; a mask, a slice or
    row numbers give a table of those rows.
    """

    ndim = 2

    def __init__(self, columns: Mapping[str, Stored], n_rows: int | None = None) -> None:
        self._columns = dict(columns)
        self._n_rows = len(next(iter(columns.values()), ())) if n_rows is None else n_rows
        for name, column in columns.items():
            if len(column) != self._n_rows:
                raise ValueError(f"column {name!r} has {len(column)} rows, expected {self._n_rows}")

    @property
    def columns(self) -> list[str]:
        return list(self._columns)

    @property
    def shape(self) -> tuple[int, int]:
        return self._n_rows, len(self._columns)

    def __len__(self) -> int:
        return self._n_rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def _stored(self, name: str) -> Stored:
        """A column as it is held, without a copy."""
        if name not in self._columns:
            raise KeyError(f"the table has no column {name!r}")
        return self._columns[name]

    def drop(self, names: str | Iterable[str]) -> "Table":
        """A table without the named columns."""
        dropped = {name: self._stored(name) for name in ([names] if isinstance(names, str) else names)}
        return Table({name: column for name, column in self._columns.items() if name not in dropped}, self._n_rows)

    @overload
    def __getitem__(self, key: str) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, key: slice | list[Any] | tuple[Any, ...] | NDArray[Any]) -> "Table": ...
    def __getitem__(self, key: Any) -> "NDArray[Any] | Table":
        if isinstance(key, str):
            column = self._stored(key)
            return column if isinstance(column, np.ndarray) else column.values()
        # scikit-learn selects rows as X[rows, ...].
        if isinstance(key, tuple):
            if len(key) != 2 or not (key[1] is Ellipsis or (isinstance(key[1], slice) and key[1] == slice(None))):
                raise TypeError("select rows and columns one after the other: table[rows][names]")
            key = key[0]
        if isinstance(key, slice):
            n_rows = len(range(self._n_rows)[key])
        else:
            key = np.asarray(key)
            if key.ndim == 1 and key.size and key.dtype.kind in "UO" and all(isinstance(name, str) for name in key):
                return Table({name: self._stored(name) for name in key.tolist()}, self._n_rows)
            if key.ndim != 1 or (key.size and key.dtype.kind not in "biu"):
                raise TypeError("index a table by a column name, a list of names, a mask, a slice or a list of rows")
            key = np.arange(self._n_rows)[key if key.size else slice(0)]
            n_rows = len(key)
        return Table({name: column[key] for name, column in self._columns.items()}, n_rows)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a table cannot become an array without a copy")
        numeric = all(isinstance(c, np.ndarray) and c.dtype.kind in "iuf" for c in self._columns.values())
        cells = np.empty(self.shape, dtype=dtype or (np.float64 if numeric else object))
        for position, name in enumerate(self._columns):
            column = self[name]
            cells[:, position] = column
            if column.dtype.kind in "mM" and cells.dtype == object and int in map(type, cells[:, position]):
                # NumPy makes a bare count of what Python's datetime cannot hold, such as nanoseconds.
                cells[:, position] = np.fromiter(column, object, len(column))
        return cells

    def __repr__(self) -> str:
        lines = [f"Table: {self._n_rows:,} rows, {len(self._columns):,} columns"]
        shown = self.columns[:40]
        width = max(map(len, shown), default=0)
        for name in shown:
            column = self._columns[name]
            kind = str(column.dtype) if isinstance(column, np.ndarray) else f"{len(column.levels):,} levels"
            head = column[:4] if isinstance(column, np.ndarray) else column[:4].values()
            texts = [text if len(text) <= 24 else text[:21] + "..." for text in map(str, head)]
            cells = ", ".join(texts + ["..."] * (self._n_rows > 4))
            lines.append(f"  {name:<{width}}  {kind:<14}  {cells}")
        if len(shown) < len(self._columns):
            lines.append(f"  ... and {len(self._columns) - len(shown):,} more")
        return "\n".join(lines)
