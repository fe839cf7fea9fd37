"""A tree as the arrays that other tools get. Unlike the engine's own, their names and meanings are kept for ever."""

from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import starts
from dtcore.tree.arrays import SPREAD, STOP, Asks
from dtcore.tree.tree import Tree
from dtcore.tree.validate import owners

MAX_CELLS = 100_000_000
"""Of nodes x classes."""
_KINDS = {
    Asks.NOTHING: "leaf",
    Asks.GREATER: "greater",
    Asks.MISSING: "missing",
    Asks.SUBSET: "category",
    Asks.MULTIWAY: "category",
    Asks.INTERVALS: "intervals",
    Asks.CONTAINS: "contains",
}
_NO_CHILD, _EVERY_CHILD = -1, -2


def to_arrays(tree: Tree, with_value: bool) -> dict[str, NDArray[Any]]:
    """Copies, since kernels check no bounds and anyone can make an array writable again."""
    arrays, first = tree.arrays, tree.first_child
    kind = np.array([_KINDS[asks] for asks in sorted(Asks)])[arrays.asks]
    is_inner = arrays.n_children > 0

    def child(branch: NDArray[np.int32], applies: NDArray[np.bool_]) -> NDArray[np.int32]:
        return np.where(applies & (branch != STOP), np.where(branch == SPREAD, _EVERY_CHILD, first + branch), _NO_CHILD)

    found: dict[str, NDArray[Any]] = {"value": _values(tree)} if with_value else {}
    found |= {
        "children_left": np.where(is_inner, first, _NO_CHILD),
        "children_right": np.where(is_inner, first + arrays.n_children - 1, _NO_CHILD),
        "feature": arrays.column.copy(),
        "kind": kind,
        "threshold": np.where(kind == "greater", arrays.threshold, np.nan),
        "edge_start": arrays.edge_start.copy(),
        "edges": arrays.edges.copy(),
        **_levels(tree),
        "missing_child": child(arrays.missing, is_inner),
        "unseen_child": child(arrays.unseen, kind == "category"),
        "n_node_samples": arrays.rows.copy(),
        "weighted_n_node_samples": arrays.weight.copy(),
        "impurity": arrays.impurity.copy(),
    }
    for array in found.values():
        array.setflags(write=False)
    return found


def _values(tree: Tree) -> NDArray[np.float64]:
    """Nodes x 1 x outputs, which is scikit-learn's shape for one target."""
    if not tree.n_classes:
        return tree.means[:, None, None].copy()
    if tree.node_count * tree.n_classes > MAX_CELLS:
        raise ValueError(
            f"the values of {tree.node_count:,} nodes x {tree.n_classes:,} classes would pass {MAX_CELLS:,} cells; "
            "call to_arrays(value=False), and read each node's `distribution` when you need it"
        )
    values = np.zeros((tree.node_count, 1, tree.n_classes))
    tree.blend(np.arange(tree.node_count, dtype=np.int32)).add_to(values[:, 0])
    return values


def _levels(tree: Tree) -> dict[str, NDArray[Any]]:
    """The user's values in place of codes. The code of the rare levels stands for several."""
    arrays, columns = tree.arrays, tree.schema.columns
    nodes = owners(arrays.level_start)[1]
    listed = zip(arrays.column[nodes].tolist(), arrays.levels.tolist(), strict=True)
    values = [columns[column].values(code) for column, code in listed]
    counts = np.fromiter(map(len, values), np.int64)
    return {
        "level_start": starts(counts)[arrays.level_start],
        "levels": np.fromiter(chain.from_iterable(values), object),
        "level_child": np.repeat(tree.first_child[nodes] + arrays.level_branch, counts),
    }
