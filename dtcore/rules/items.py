"""A frame as items, each one value of one column, with the rows that hold it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import MISSING, Frame, Sets, SparseRows, dense_column, starts
from dtcore.data.schema import Schema
from dtcore.kernels.encode.sparse import transpose
from dtcore.threads import cost_chunks
from dtcore.tree.codes import Code


class Run(Code):
    """What a stretch of one column's items holds. Up to NUMBERS, these are `RuleExtender`'s `sides`."""

    LEVELS = 0
    NEGATIVE = 1
    """Of a sparse matrix, whose zeros are no evidence."""
    POSITIVE = 2
    NUMBERS = 3
    MISSING = 4


_ENTRIES_PER_SORT = 1 << 19
_Entries = tuple[Any, Any, NDArray[Any]]
"""Each entry's column x len(Run) + run, its value and its row, sorted in that order."""


@dataclass(frozen=True)
class Items:
    run_column: NDArray[np.int64]
    run_kind: NDArray[np.int64]
    run_start: NDArray[np.int32]
    """Run r has the items run_start[r]:run_start[r + 1], by rising value."""
    run_of: NDArray[np.int32]
    values: NDArray[np.float64]
    """Each item's number or level code."""
    item_start: NDArray[np.int64]
    rows: NDArray[np.int32]
    """Item i is held by rows[item_start[i]:item_start[i + 1]]."""
    row_start: NDArray[np.int64]
    items: NDArray[np.int32]
    """Row r holds items[row_start[r]:row_start[r + 1]], rising."""


def list_items(frame: Frame, schema: Schema) -> Items:
    """Costs a sort of the stored cells. What a sparse matrix or a feature dict leaves out is not an item."""
    keys, values, sizes, rows = [np.empty(0, np.int64)], [np.empty(0)], [np.empty(0, np.int64)], [np.empty(0, np.int32)]
    for key, value, row in _entries(frame, schema):
        if len(row):
            key, value = np.broadcast_to(key, len(row)), np.broadcast_to(value, len(row))
            first = np.flatnonzero(np.append(True, (key[1:] != key[:-1]) | (value[1:] != value[:-1])))
            keys.append(key[first])
            values.append(value[first])
            sizes.append(np.diff(first, append=len(row)))
            rows.append(row.astype(np.int32))
    key, size, row = np.concatenate(keys), np.concatenate(sizes), np.concatenate(rows)
    if len(key) >= 2**31 - 1:
        raise ValueError(f"a decision list takes fewer than 2**31 distinct values, and X has {len(key):,}")
    opens, item_start = np.diff(key, prepend=-1) != 0, starts(size)
    run_column, run_kind = np.divmod(key[opens], len(Run))
    return Items(
        run_column,
        run_kind,
        np.append(np.flatnonzero(opens), len(key)).astype(np.int32),
        (np.cumsum(opens) - 1).astype(np.int32),
        np.concatenate(values),
        item_start,
        row,
        *transpose(item_start, row, frame.n_rows),
    )


def _entries(frame: Frame, schema: Schema) -> Iterator[_Entries]:
    for j in range(len(schema.columns)) if frame.matrix is not None else sorted(frame.columns):
        cells, kind = dense_column(frame, schema, j), Run.LEVELS
        value: NDArray[Any]
        if isinstance(cells, Sets):
            value, row, missing = cells.items, np.repeat(np.arange(frame.n_rows), np.diff(cells.start)), cells.missing
        else:
            if cells.dtype.kind == "f":
                kind, missing = Run.NUMBERS, np.isnan(cells)
            else:
                missing = cells == MISSING
            row = np.flatnonzero(~missing)
            value = cells[row]
        order = np.argsort(value, kind="stable")
        yield j * len(Run) + kind, value[order], row[order]
        yield j * len(Run) + Run.MISSING, 0.0, np.flatnonzero(missing)
    if frame.sparse is not None:
        yield from _sparse_entries(frame.sparse, schema, list(frame.columns))


def _sparse_entries(sparse: SparseRows, schema: Schema, elsewhere: list[int]) -> Iterator[_Entries]:
    """Some columns at a time, since a sort cannot be interrupted."""
    row, value = np.repeat(np.arange(len(sparse.start) - 1), np.diff(sparse.start)), sparse.values
    kind = np.where(value < 0, Run.NEGATIVE, Run.POSITIVE) if sparse.absent == 0 else Run.NUMBERS
    kind = np.where(np.isnan(value), Run.MISSING, np.where(schema.categorical[sparse.columns], Run.LEVELS, kind))
    key, value = sparse.columns.astype(np.int64) * len(Run) + kind, np.where(np.isnan(value), 0, value)
    start, by_column = transpose(np.arange(len(key) + 1, dtype=np.int64), sparse.columns, len(schema.columns))
    for columns in cost_chunks(start[1:], _ENTRIES_PER_SORT):
        order = by_column[start[columns.start] : start[columns.stop]]
        order = order[~np.isin(sparse.columns[order], elsewhere)]
        order = order[np.lexsort((value[order], key[order]))]
        yield key[order], value[order], row[order]
