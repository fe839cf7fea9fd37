"""The flat arrays that hold a tree."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.common import query
from dtcore.tree.codes import Code

STOP = query.STOP
"""In place of a branch: the row stays at this node and takes its answer."""
SPREAD = query.SPREAD
"""In place of a branch: the row goes down every branch, in proportion to the children's weights."""


class Asks(Code):
    """The kind of a node's query. A yes-or-no query sends "no" down branch 0 and "yes" down branch 1."""

    NOTHING = query.NOTHING
    """A leaf."""
    GREATER = query.GREATER
    """x > threshold, compared in float64."""
    MISSING = query.MISSING
    """x is missing, of any kind of column. `missing` is 1."""
    SUBSET = query.SUBSET
    """x is one of the listed levels of branch 1. Those of branch 0 are listed too where `unseen` is not 0."""
    MULTIWAY = query.MULTIWAY
    """A branch for each listed level."""
    INTERVALS = query.INTERVALS
    """The branch is the number of the node's edges below x."""
    CONTAINS = query.CONTAINS
    """The set x holds the one listed level."""


KIND_ASKED = {
    Asks.GREATER: "numeric",
    Asks.INTERVALS: "numeric",
    Asks.SUBSET: "categorical",
    Asks.MULTIWAY: "categorical",
    Asks.CONTAINS: "set",
}
"""The kind of column that each query needs."""


@dataclass(frozen=True, eq=False)
class TreeArrays:
    """One entry a node, in breadth-first order: the children of node i start at 1 + sum(n_children[:i]).

    An array called `*_start` has one more entry, and node i owns [start[i]:start[i + 1]] of the arrays that follow
    it. A leaf may have no rows (an empty interval, a declared category); it then answers as its parent does.
    """

    asks: NDArray[np.uint8]
    column: NDArray[np.int32]
    """-1 at a leaf."""
    threshold: NDArray[np.float64]
    """0 unless the node asks GREATER. Never NaN or +inf; -inf only where -inf was a training value."""
    n_children: NDArray[np.int32]
    missing: NDArray[np.int32]
    """Where a missing value goes: a branch, STOP or SPREAD. 0 at a leaf."""
    met_missing: NDArray[np.bool_]
    """Whether a training row at this node lacked the value asked for."""
    unseen: NDArray[np.int32]
    """Where a level that SUBSET or MULTIWAY does not list goes: a branch, STOP or SPREAD. 0 elsewhere."""
    gain: NDArray[np.float64]
    """The fall in weight x impurity from the node to its children; never negative, 0 at a leaf."""

    rows: NDArray[np.int64]
    weight: NDArray[np.float64]
    impurity: NDArray[np.float64]
    """Per unit of weight: bits (under gain ratio too), Gini index, error rate or variance."""
    mean: NDArray[np.float64]
    """The weighted mean target; 0 in a classification tree."""

    level_start: NDArray[np.int64]
    levels: NDArray[np.int32]
    """Level codes, rising within a node."""
    level_branch: NDArray[np.int32]

    edge_start: NDArray[np.int64]
    edges: NDArray[np.float64]

    class_start: NDArray[np.int64]
    classes: NDArray[np.int32]
    """The classes with weight at the node, rising; none in a regression tree."""
    class_weight: NDArray[np.float64]


NODE_LISTS = {
    "level_start": ("levels", "level_branch"),
    "edge_start": ("edges",),
    "class_start": ("classes", "class_weight"),
}
"""The arrays that each `*_start` divides among the nodes."""


def root_places(n_children: NDArray[np.int32]) -> NDArray[np.int32]:
    """Where each of several consecutive trees starts, and then where the last whole one ends."""
    # A tree has one node more than it has children, and no first part of it has.
    n_whole = np.maximum.accumulate(np.append(0, np.cumsum(1 - n_children, dtype=np.int64)))
    return np.flatnonzero(np.diff(n_whole, prepend=-1)).astype(np.int32)
