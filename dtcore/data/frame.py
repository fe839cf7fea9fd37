"""A table as the engine reads it: numbers, level codes and sets of level codes; and its rows and columns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from dtcore.data.schema import Schema

MISSING = -1
"""The code of a missing categorical cell."""
UNSEEN = -2
"""The code of a category that the schema does not hold."""

Floats: TypeAlias = NDArray[np.floating[Any]]
"""Aligned, native float32 or float64 with any strides, perhaps read-only. NaN is missing."""


@dataclass(frozen=True, eq=False, repr=False)
class Sets:
    """A set-valued column: row i holds the level codes items[start[i]:start[i + 1]], rising, without repeats."""

    start: NDArray[np.int64]
    items: NDArray[np.int32]
    missing: NDArray[np.bool_]


@dataclass(frozen=True, eq=False, repr=False)
class SparseRows:
    """Columns stored by row: row i has entries start[i]:start[i + 1], in rising column order, without repeats.

    A categorical column's value is its level code. NaN is missing in both kinds. A cell with no entry has the value
    `absent`, which no entry holds: 0 for a sparse matrix (numeric columns only), NaN for feature dicts, and either for
    pandas' sparse columns.
    """

    start: NDArray[np.int64]
    columns: NDArray[np.int32]
    values: NDArray[np.float64]
    absent: float


Cells: TypeAlias = Floats | NDArray[np.int32] | Sets
"""One column: numeric values, contiguous categorical codes, or sets."""


@dataclass(frozen=True, eq=False, repr=False)
class Frame:
    """Column j of the schema is `columns[j]` if that exists, else it is in `matrix` or `sparse` (never both).

    Arrays may be views of the caller's data, so nothing writes to them. At prediction, a column that the model
    never asks about may be in none of the three.
    """

    n_rows: int
    columns: dict[int, Cells] = field(default_factory=dict)
    matrix: Floats | None = None
    sparse: SparseRows | None = None


def starts(lengths: NDArray[Any]) -> NDArray[np.int64]:
    """Where each of consecutive runs starts, and then where the last one ends."""
    start = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, dtype=np.int64, out=start[1:])
    return start


def groups(keys: NDArray[np.intp]) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Each distinct key, rising, and the places that hold it."""
    order = np.argsort(keys, kind="stable")
    distinct, first = np.unique(keys[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, first)[1:], strict=True)


def take(frame: Frame, rows: NDArray[Any] | slice) -> Frame:
    """The rows that an index array, a boolean mask or a slice picks. A slice gives views of the dense columns."""
    if isinstance(rows, slice) and rows.step in (None, 1):
        n_rows = len(range(frame.n_rows)[rows])
    else:
        rows = np.arange(frame.n_rows)[rows] if isinstance(rows, slice) else np.asarray(rows)
        n_rows = int(np.count_nonzero(rows)) if rows.dtype == bool else len(rows)
        rows = rows if len(rows) else np.empty(0, np.intp)
    columns: dict[int, Cells] = {}
    for j, cells in frame.columns.items():
        if isinstance(cells, Sets):
            start, entries = take_runs(cells.start, rows)
            columns[j] = Sets(start, cells.items[entries], cells.missing[rows])
        else:
            columns[j] = cells[rows]
    sparse = frame.sparse
    if sparse is not None:
        start, entries = take_runs(sparse.start, rows)
        sparse = SparseRows(start, sparse.columns[entries], sparse.values[entries], sparse.absent)
    return Frame(n_rows, columns, None if frame.matrix is None else frame.matrix[rows], sparse)


def take_runs(start: NDArray[np.int64], rows: NDArray[Any] | slice) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The picked rows' new starts, and the old positions of their entries."""
    begin = start[:-1][rows]
    lengths = start[1:][rows] - begin
    new_start = starts(lengths)
    return new_start, np.repeat(begin - new_start[:-1], lengths) + np.arange(new_start[-1])


def dense_column(frame: Frame, schema: "Schema", j: int) -> Cells:
    """Column `j` with a cell for every row. From sparse storage this costs a pass over all the entries."""
    if j in frame.columns:
        return frame.columns[j]
    if frame.matrix is not None:
        return frame.matrix[:, j]
    if frame.sparse is None:
        raise KeyError(f"column {schema.label(j)!r} was not encoded")
    entries = np.flatnonzero(frame.sparse.columns == j)
    values = np.full(frame.n_rows, frame.sparse.absent, np.float64)
    values[np.searchsorted(frame.sparse.start, entries, "right") - 1] = frame.sparse.values[entries]
    if schema.columns[j].kind == "categorical":
        return np.where(np.isnan(values), MISSING, values).astype(np.int32)
    return values


def first_not_finite(frame: Frame, n_columns: int) -> tuple[int, int] | None:
    """The row and column of the first missing or infinite cell, or None. Every column must have been encoded."""
    found = []
    for j, cells in frame.columns.items():
        if isinstance(cells, Sets):
            missing = cells.missing
        else:
            missing = ~np.isfinite(cells) if cells.dtype.kind == "f" else cells == MISSING
        if missing.any():
            found.append((int(missing.argmax()), j))
    # The extremes are finite only if every cell is, and finding them allocates nothing.
    if (matrix := frame.matrix) is not None and matrix.size and not np.isfinite([matrix.min(), matrix.max()]).all():
        row = int((np.isfinite(matrix.min(axis=1)) & np.isfinite(matrix.max(axis=1))).argmin())
        found.append((row, int(np.isfinite(matrix[row]).argmin())))
    if (sparse := frame.sparse) is not None:
        for entry in np.flatnonzero(~np.isfinite(sparse.values))[:1]:
            found.append((int(np.searchsorted(sparse.start, entry, "right")) - 1, int(sparse.columns[entry])))
        if np.isnan(sparse.absent):
            stored = np.setdiff1d(np.arange(n_columns), list(frame.columns))
            for row in np.flatnonzero(np.diff(sparse.start) < len(stored))[:1].tolist():
                held = sparse.columns[sparse.start[row] : sparse.start[row + 1]]
                found.append((row, int(np.setdiff1d(stored, held)[0])))
    return min(found, default=None)
