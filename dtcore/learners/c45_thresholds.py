"""Where C4.5 may cut a numeric column, and the threshold that it states for a cut."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame, dense_column, starts, take
from dtcore.data.schema import Schema
from dtcore.tree.arrays import Asks
from dtcore.tree.tree import Tree

J48_GAP = 1e-5
"""J48 makes no cut between values this close."""
_SAMPLE_ROWS = 2048
_MAX_KEPT_CELLS = 1 << 22
SortedColumns: TypeAlias = dict[int, NDArray[Any]]
"""The first dense columns of one frame that were sorted, which need not be sorted again."""


def least_gap(frame: Frame, schema: Schema, known: SortedColumns) -> float:
    """J48's, unless that would hide real differences, as in a column of small units or of very many values."""
    reach = max(frame.n_rows // 100, min(frame.n_rows // 4, 20), 1)  # Shorter runs of close values come by chance.
    columns = [j for j, column in enumerate(schema.columns) if column.kind == "numeric"]
    if frame.sparse is not None:
        n_stored = np.bincount(frame.sparse.columns, minlength=len(schema.columns))
        columns = [j for j in columns if j in frame.columns or n_stored[j] >= reach]
    with np.errstate(invalid="ignore", over="ignore"):
        if frame.n_rows > _SAMPLE_ROWS:
            # Neighbours in the sample are fewer than `reach` rows apart, so most columns need no sort of all rows.
            sample = take(frame, np.random.default_rng(0).integers(frame.n_rows, size=_SAMPLE_ROWS))
            gaps = (np.diff(values) for values in _sorted_columns(sample, schema, columns, {}))
            columns = [j for j, gap in zip(columns, gaps, strict=True) if ((gap > 0) & (gap <= reach * J48_GAP)).any()]
        is_blind = any(_hides_a_cut(values, reach) for values in _sorted_columns(frame, schema, columns, known))
    return 0 if is_blind else J48_GAP


def _hides_a_cut(values: NDArray[np.float64], reach: int) -> bool:
    """Whether J48 would bar a cut between sorted values, and every other one among the `reach` rows on each side."""
    if not (values[reach:] - values[:-reach] <= 2 * reach * J48_GAP).any():
        return False
    gaps = np.diff(values)
    n_allowed_below = starts((gaps > J48_GAP) | np.isnan(values[1:]))
    cuts = np.flatnonzero(gaps > 1e-9 * np.abs(values[1:]))  # Closer values differ only by rounding.
    cuts = cuts[(cuts + 1 >= reach) & (cuts + reach < len(values))]
    return bool((n_allowed_below[cuts + 1 - reach] == n_allowed_below[cuts + reach]).any())


def lower_thresholds(tree: Tree, frame: Frame, known: SortedColumns) -> Tree:
    """Move each midpoint down to a value of the training rows."""
    arrays = tree.arrays
    threshold = arrays.threshold.copy()
    columns = np.unique(arrays.column[arrays.asks == Asks.GREATER]).tolist()
    for column, values in zip(columns, _sorted_columns(frame, tree.schema, columns, known), strict=True):
        nodes = np.flatnonzero(arrays.column == column)
        threshold[nodes] = values[np.searchsorted(values, threshold[nodes], "right") - 1]
    return replace(tree, arrays=replace(arrays, threshold=threshold))


def _sorted_columns(
    frame: Frame, schema: Schema, columns: list[int], known: SortedColumns
) -> Iterator[NDArray[np.float64]]:
    """The values of each numeric column, the missing ones last. Sparse entries are grouped once, for all."""
    if (sparse := frame.sparse) is not None and columns:
        by_column = sparse.values[np.argsort(sparse.columns, kind="stable")]
        start = starts(np.bincount(sparse.columns, minlength=len(schema.columns)))
    for j in columns:
        if sparse is None or j in frame.columns:
            cells = known[j] if j in known else np.sort(np.asarray(dense_column(frame, schema, j)))
            if len(known) * frame.n_rows < _MAX_KEPT_CELLS:
                known[j] = cells
        else:
            cells = np.full(frame.n_rows, sparse.absent, np.float64)
            cells[: start[j + 1] - start[j]] = by_column[start[j] : start[j + 1]]
            cells.sort()
        yield cells.astype(np.float64, copy=False)
