"""Number the distinct (column, value) pairs of sparse columns, so that growth counts them as it counts set members."""

from collections.abc import Collection
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import SparseRows, starts
from dtcore.data.limits import check_limit
from dtcore.data.schema import Schema
from dtcore.growth.quantiles import Ranked
from dtcore.growth.searched import Holds
from dtcore.kernels.encode.layout import BoundLayout
from dtcore.kernels.encode.sparse import rank_entries

Edges: TypeAlias = dict[int, tuple[NDArray[np.float64], int]]
"""For each column that `max_bins` cuts: its thresholds, and the bin that growth sees as the number 0."""


def bind_sparse(
    columns: BoundLayout,
    sparse: SparseRows,
    schema: Schema,
    dense: Collection[int],
    weights: NDArray[np.float64] | None,
    max_bins: int | None,
) -> Edges:
    """Describe to `columns` all that are not `dense`. Each has an item for every known value, then one for missing."""
    check_limit("entries", len(sparse.values))
    edges: Edges = {}
    stored = np.ones(len(schema.columns), bool)
    stored[list(dense)] = False
    if dense and not (kept := stored[sparse.columns]).all():
        sparse = SparseRows(starts(kept)[sparse.start], sparse.columns[kept], sparse.values[kept], sparse.absent)
    if max_bins is not None:
        sparse, edges = _bin(sparse, schema, weights, max_bins)
    n_codes = np.zeros(len(schema.columns), np.int64)
    categorical = schema.categorical
    n_codes[categorical] = [schema.columns[j].n_codes for j in np.flatnonzero(categorical)]
    owners, values = sparse.columns, sparse.values
    known = ~np.isnan(values)
    numeric = known & ~categorical[owners] if categorical.any() else known
    codes = np.zeros(len(values), np.int64)
    ranks, counts = _rank(owners[numeric], values[numeric], len(n_codes))
    codes[numeric] = ranks
    n_codes += counts
    codes[~numeric] = np.where(known[~numeric], values[~numeric], n_codes[owners[~numeric]])

    sizes = (n_codes + 1) * stored
    first = np.cumsum(sizes) - sizes
    check_limit("entries", int(sizes.sum()))
    items = (first[owners] + codes).astype(np.int32)
    item_values = np.zeros(sizes.sum())
    item_values[items] = values
    columns.set_sparse(
        np.flatnonzero(stored).astype(np.int32),
        np.where(categorical[stored], Holds.CATEGORIES, Holds.NUMBERS).astype(np.uint8),
        np.append(first[stored], sizes.sum()).astype(np.int32),
        np.repeat(np.arange(len(sizes), dtype=np.int32), sizes),
        item_values,
        sparse.start,
        items,
        sparse.absent == 0,
    )
    return edges


def _rank(
    owners: NDArray[np.int32], values: NDArray[np.float64], n_columns: int
) -> tuple[NDArray[np.int64] | int, NDArray[np.int64]]:
    """Each entry's rank among the distinct values of its column, and each column's number of them."""
    if not len(values) or values.min() == values.max():
        return 0, np.minimum(np.bincount(owners, minlength=n_columns), 1)
    return rank_entries(owners, values, n_columns)


def _bin(
    sparse: SparseRows, schema: Schema, weights: NDArray[np.float64] | None, max_bins: int
) -> tuple[SparseRows, Edges]:
    """Replace the values of columns that have too many by bin numbers, counted so that zeros stay absent."""
    n_rows = len(sparse.start) - 1
    weights = np.ones(n_rows) if weights is None else weights
    rows = np.repeat(np.arange(n_rows), np.diff(sparse.start))
    order = np.argsort(sparse.columns, kind="stable")
    counts = np.bincount(sparse.columns, minlength=len(schema.columns))
    ends = np.cumsum(counts)
    values, total = sparse.values.copy(), weights.sum()
    n_weighted = np.count_nonzero(weights)
    edges: Edges = {}
    for j in np.flatnonzero((counts >= max_bins) & ~schema.categorical).tolist():
        entries = order[ends[j] - counts[j] : ends[j]]
        own, own_weights = values[entries], weights[rows[entries]]
        rest = max(total - own_weights.sum(), 5e-324) if np.count_nonzero(own_weights) < n_weighted else 0
        cuts = Ranked.of(np.append(own, sparse.absent), np.append(own_weights, rest)).edges(max_bins)
        if cuts is not None:
            edges[j] = (cuts, int(np.searchsorted(cuts, 0.0)))
            values[entries] = np.where(np.isnan(own), np.nan, np.searchsorted(cuts, own) - edges[j][1])
    kept = values != sparse.absent
    start = np.concatenate(([0], np.cumsum(kept)))[sparse.start]
    return SparseRows(start, sparse.columns[kept], values[kept], sparse.absent), edges
