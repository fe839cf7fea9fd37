"""The tree of C4.5, as Weka's J48 builds it: grow, collapse, lower the thresholds, prune."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame, take
from dtcore.data.schema import Schema
from dtcore.growth.encoded_table import prepare
from dtcore.growth.grow import grow
from dtcore.growth.options import C45Choice, Growth
from dtcore.kernels.predict.cells import BoundFrame
from dtcore.kernels.predict.walk import sum_up
from dtcore.kernels.refine.c45_pruning import Pruner
from dtcore.learners.c45_thresholds import SortedColumns, least_gap, lower_thresholds
from dtcore.progress import Progress
from dtcore.tree.arrays import TreeArrays
from dtcore.tree.prune import confidence_terms
from dtcore.tree.reshape import collapse, copy_queries
from dtcore.tree.tree import Tree

FUZZ = 1e-6
"""J48 takes closer numbers as equal."""

Examples = tuple[Frame, NDArray[np.int32], NDArray[np.float64] | None]


def grow_c45(
    examples: Examples,
    schema: Schema,
    min_weight: float,
    *,
    n_classes: int,
    n_declared: int,
    n_threads: int = 1,
    progress: Progress | None = None,
) -> Tree:
    """The unpruned tree. `n_declared` also counts the classes that no row has."""
    frame, y, weights = examples
    present = frame if weights is None or weights.all() else take(frame, weights > 0)
    many = 0.3 * present.n_rows
    if all(column.kind == "categorical" and column.n_codes > many - FUZZ for column in schema.columns):
        many = math.inf
    ordered: SortedColumns = {}
    choice = C45Choice(min_weight, many, n_declared, least_gap(present, schema, ordered))
    growth = Growth(criterion="gain_ratio", missing="fractional", c45=choice)
    training = prepare(frame, schema, n_threads=n_threads)
    tree = grow(training, y, weights, growth, n_classes=n_classes, n_threads=n_threads, progress=progress, consume=True)
    errors = tree.arrays.weight - tree.majority_weights
    below = sum_up(tree.parent, errors * (tree.arrays.n_children == 0))
    return lower_thresholds(collapse(tree, below >= errors - 1e-3), present, ordered)


def prune_c45(tree: Tree, examples: Examples, confidence: float, raising: bool) -> Tree:
    """Prune the tree that `grow_c45` grew on these examples."""
    frame, y, weights = examples
    weights = None if weights is None else np.ascontiguousarray(weights)
    pruner = Pruner(tree, BoundFrame(frame), np.ascontiguousarray(y), weights, confidence_terms(confidence))
    pruner.prune(raising)
    (source, rows, met_missing), (owner, classes, counts) = pruner.outcome()
    inner, n_nodes = source >= 0, len(source)
    new = copy_queries(tree.arrays, source, ~inner)
    new.update(rows=rows, met_missing=met_missing, mean=np.zeros(n_nodes))

    order = np.lexsort((classes, owner))
    owner, counts, new["classes"] = owner[order].astype(np.intp), counts[order], classes[order].astype(np.int32)
    weight = np.bincount(owner, counts, n_nodes)
    cost = np.bincount(owner, counts * (np.log2(weight[owner]) - np.log2(counts)), n_nodes)
    below = np.bincount(np.repeat(np.arange(n_nodes), new["n_children"]), cost[1:], n_nodes)
    new.update(weight=weight, class_weight=counts, gain=np.maximum(cost - below, 0) * inner)
    new["class_start"] = np.searchsorted(owner, np.arange(n_nodes + 1)).astype(np.int64)
    new["impurity"] = cost / np.where(weight > 0, weight, 1)
    return replace(tree, arrays=TreeArrays(**new))


def break_ties(tree: Tree, rank: NDArray[np.intp]) -> Tree:
    """Give each node's tied classes to the one of least `rank`.

    It is made heavier than the others by one part in 10**12, so prediction and every export need no rule of their own.
    """
    arrays = tree.arrays
    owner = np.repeat(np.arange(tree.node_count), np.diff(arrays.class_start))
    most = tree.majority_weights[owner]
    tied = np.flatnonzero(arrays.class_weight >= most - FUZZ * np.minimum(most, 1))
    tied = tied[np.lexsort((rank[arrays.classes[tied]], owner[tied]))]
    winners = tied[np.diff(owner[tied], prepend=-1) > 0]
    winners = winners[arrays.classes[winners] != tree.majorities[owner[winners]]]
    class_weight = arrays.class_weight.copy()
    class_weight[winners] = most[winners] * (1 + 1e-12)
    return replace(tree, arrays=replace(arrays, class_weight=class_weight))
