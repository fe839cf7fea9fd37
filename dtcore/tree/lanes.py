"""The queries of many small trees as comparisons of bytes, for kernels/predict/add.pyx."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import starts
from dtcore.data.schema import Schema
from dtcore.kernels.predict import add
from dtcore.tree.arrays import Asks, TreeArrays
from dtcore.tree.validate import owners

_LANE_OF_KIND = {"numeric": add.NUMBER_LANE, "categorical": add.CATEGORY_LANE, "set": add.MEMBER_LANE}


class Lanes(NamedTuple):
    """A lane is a byte of each row: one for each column that is asked about, or for each member of a set column."""

    columns: NDArray[np.int32]
    """By lane, rising."""
    members: NDArray[np.int32]
    """Rising within a column; -1 for a whole column."""
    kinds: NDArray[np.uint8]
    edge_start: NDArray[np.int64]
    edges: NDArray[np.float64]
    """Each lane's distinct thresholds, rising."""

    of_splits: NDArray[np.int32]
    """For each split, in the order of the nodes: its lane."""
    bounds: NDArray[np.uint8]
    """The largest byte that answers no."""
    levels: NDArray[np.uint64]
    """In a category's lane, a bit for each byte that answers yes."""


def plan_lanes(arrays: TreeArrays, roots: NDArray[np.int32], schema: Schema) -> Lanes | None:
    """None if a byte cannot hold some tree's leaves, or some column's thresholds or listed levels."""
    splits = np.flatnonzero(arrays.n_children)
    asks = arrays.asks[splits]
    listing = owners(arrays.level_start)[1]
    in_subset = arrays.asks[listing] == Asks.SUBSET
    levels = arrays.levels[in_subset]
    if np.diff(roots).max() >= 2 * add.MOST_LEAVES or levels.max(initial=0) >= add.MISSING_BIT - 1:
        return None

    members = np.zeros(len(splits), np.int64)
    members[asks == Asks.CONTAINS] = arrays.levels[~in_subset] + 1
    keys, of_splits = np.unique(arrays.column[splits].astype(np.int64) << 32 | members, return_inverse=True)
    columns, members = keys >> 32, (keys & 0xFFFFFFFF) - 1
    kinds = np.array([_LANE_OF_KIND[schema.columns[j].kind] for j in columns.tolist()], np.uint8)

    cuts = np.flatnonzero(asks == Asks.GREATER)
    values, ranks = np.unique(arrays.threshold[splits[cuts]], return_inverse=True)
    n_values = max(len(values), 1)
    pairs, places = np.unique(of_splits[cuts] * n_values + ranks, return_inverse=True)
    n_edges = np.bincount(pairs // n_values, minlength=len(keys))
    if n_edges.max(initial=0) >= add.MISSING_BYTE:
        return None
    edge_start = starts(n_edges)
    bounds = np.where(asks == Asks.MISSING, add.MISSING_BYTE - 1, 0).astype(np.uint8)
    bounds[cuts] = places - edge_start[of_splits[cuts]]

    bits = arrays.missing.astype(np.uint64) << np.uint64(add.MISSING_BIT)
    np.bitwise_or.at(bits, listing[in_subset], np.uint64(1) << levels.astype(np.uint64))
    lanes = columns.astype(np.int32), members.astype(np.int32), kinds, edge_start, values[pairs % n_values]
    return Lanes(*lanes, of_splits.astype(np.int32), bounds, bits[splits])
