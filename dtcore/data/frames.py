"""Rows and columns of a Frame, wherever it stores them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.columns import starts
from dtcore.data.frame import MISSING, Cells, Frame, Sets, SparseRows
from dtcore.data.schema import Schema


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


def dense_column(frame: Frame, schema: Schema, j: int) -> Cells:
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
