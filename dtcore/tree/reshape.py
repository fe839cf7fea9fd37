"""Cut subtrees off a tree, or make them change places."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import starts, take_runs
from dtcore.kernels.predict.walk import sum_down, sum_up
from dtcore.tree.arrays import NODE_LISTS, TreeArrays
from dtcore.tree.tree import Tree


def surviving(tree: Tree, make_leaf: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which nodes `collapse` keeps. They keep their order too."""
    kept: NDArray[np.bool_] = sum_down(tree.parent, make_leaf) == make_leaf
    return kept


def collapse(tree: Tree, make_leaf: NDArray[np.bool_]) -> Tree:
    """The tree with the marked nodes as leaves, and everything below them gone."""
    kept = np.flatnonzero(surviving(tree, make_leaf))
    return _of_nodes(tree, kept, copy_queries(tree.arrays, kept, make_leaf[kept]))


def preorder(tree: Tree, swapped: NDArray[np.bool_] | None = None) -> NDArray[np.float64]:
    """Each node's place in depth-first order, which takes the two branches of a `swapped` node the other way round."""
    sizes = sum_up(tree.parent, np.ones(tree.node_count))
    before = np.cumsum(sizes) - sizes
    skipped = np.append(0, before[1:] - before[tree.first_child[tree.parent[1:]]])  # The elder siblings' nodes.
    if swapped is not None:
        no = tree.first_child[swapped]
        skipped[no], skipped[no + 1] = sizes[no + 1], 0
    return sum_down(tree.parent, skipped) + tree.depths


def swap_branches(tree: Tree, swapped: NDArray[np.bool_]) -> Tree:
    """The tree in which the two subtrees of each marked node have changed places. Missing values follow theirs."""
    if not swapped.any():
        return tree
    order = np.lexsort((preorder(tree, swapped), tree.depths))  # That is breadth-first order.
    new = copy_queries(tree.arrays, order, tree.arrays.n_children[order] == 0)
    new["missing"] ^= swapped[order] & (new["missing"] >= 0)
    return _of_nodes(tree, order, new)


def _of_nodes(tree: Tree, kept: NDArray[np.intp], new: dict[str, NDArray[Any]]) -> Tree:
    """The tree of these nodes, with the queries that `new` holds."""
    old = tree.arrays
    new.update({name: getattr(old, name)[kept] for name in ("rows", "weight", "impurity", "mean")})
    new["class_start"], entries = take_runs(old.class_start, kept)
    new.update(classes=old.classes[entries], class_weight=old.class_weight[entries])
    return replace(tree, arrays=TreeArrays(**new), trust=None if tree.trust is None else tree.trust[kept])


def copy_queries(arrays: TreeArrays, nodes: NDArray[Any], is_leaf: NDArray[np.bool_]) -> dict[str, NDArray[Any]]:
    """The arrays of the queries of a new tree, whose node i is a leaf or else asks what nodes[i] does."""
    old, new = vars(arrays), {}
    for name in ("asks", "column", "threshold", "n_children", "missing", "met_missing", "unseen", "gain"):
        new[name] = old[name][nodes]
        new[name][is_leaf] = -1 if name == "column" else 0
    for start in ("level_start", "edge_start"):
        new[start] = starts(np.diff(old[start])[nodes] * ~is_leaf)
        _, entries = take_runs(old[start], nodes[~is_leaf])
        new.update({name: old[name][entries] for name in NODE_LISTS[start]})
    return new
