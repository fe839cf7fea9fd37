"""Join and cut trees whose lists of words are too long for memory. The lists pass through it a node at a time."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import starts
from dtcore.nlp.lm.workspace import Spool, Workspace
from dtcore.tree.arrays import NODE_LISTS, TreeArrays
from dtcore.tree.reshape import collapse, preorder, surviving
from dtcore.tree.tree import Tree

_LEVEL_LISTS = NODE_LISTS["level_start"]


def with_levels_kept(tree: Tree, workspace: Workspace) -> Tree:
    lists = {name: workspace.keep(getattr(tree.arrays, name)) for name in _LEVEL_LISTS}
    return replace(tree, arrays=replace(tree.arrays, **lists))


def grafted(top: Tree, subtrees: Mapping[int, Tree], workspace: Workspace) -> Tree:
    """The top with the subtrees in place of those leaves."""
    trees, places = [top, *subtrees.values()], preorder(top)
    depths = np.concatenate([top.depths, *(top.depths[leaf] + tree.depths for leaf, tree in subtrees.items())])
    sideways = np.concatenate([places, *(np.full(tree.node_count, places[leaf]) for leaf, tree in subtrees.items())])
    order = np.lexsort((sideways, depths))  # Breadth first. The sort is stable, which keeps each subtree's own order.
    order = order[~np.isin(order, list(subtrees))]
    owners = np.repeat(np.arange(len(trees)), [tree.node_count for tree in trees])[order]
    nodes = np.concatenate([np.arange(tree.node_count) for tree in trees])[order]

    parts = [vars(tree.arrays) for tree in trees]
    arrays: dict[str, Any] = {}
    for start in NODE_LISTS:
        arrays[start] = starts(np.concatenate([np.diff(part[start]) for part in parts])[order])
        listing = np.diff(arrays[start]) > 0
        arrays |= _copy_lists(parts, start, zip(owners[listing], nodes[listing], strict=True), workspace)
    for name in parts[0].keys() - arrays.keys():
        arrays[name] = np.concatenate([part[name] for part in parts])[order]
    return replace(top, arrays=TreeArrays(**arrays))


def cut_back(tree: Tree, make_leaf: NDArray[np.bool_], workspace: Workspace) -> Tree:
    """What `collapse` gives."""
    arrays, nodes = tree.arrays, np.flatnonzero(surviving(tree, make_leaf))
    cut = collapse(replace(tree, arrays=replace(arrays, level_start=np.zeros_like(arrays.level_start))), make_leaf)
    sizes = np.diff(arrays.level_start)[nodes] * ~make_leaf[nodes]
    lists = _copy_lists([vars(arrays)], "level_start", ((0, node) for node in nodes[sizes > 0]), workspace)
    return replace(cut, arrays=replace(cut.arrays, level_start=starts(sizes), **lists))


def _copy_lists(
    trees: list[dict[str, Any]], start: str, nodes: Iterable[tuple[int, int]], workspace: Workspace
) -> dict[str, Any]:
    """The lists that `start` divides, of each (tree, node) in turn."""
    spools = {name: Spool(workspace, trees[0][name].dtype) for name in NODE_LISTS[start]}
    for owner, node in nodes:
        first, last = trees[owner][start][node : node + 2]
        for name, spool in spools.items():
            spool.append(trees[owner][name][first:last])
    return {name: spool.finish() for name, spool in spools.items()}
