"""The words that each leaf met, from which the counts of every node follow. A model file holds only these."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.schema import Schema
from dtcore.kernels.lm.terms import carry_counts, list_classes
from dtcore.models.saved import require, take
from dtcore.nlp.corpus import Codes
from dtcore.nlp.lm.lists import Lists, unpack
from dtcore.storage.packing import pack
from dtcore.tree.arrays import TreeArrays
from dtcore.tree.tree import Tree
from dtcore.tree.validate import validate

CARRY = 0.1
"""A node hands its parent count ** (its share of the parent's rows ** CARRY) of each word."""
DISCOUNT = 0.9
"""The part of what a node hands up that it takes off its own count."""
MAX_GROWTH = 16
"""A file's counts may give the nodes this many times as many, which bounds what loading allocates. About 4 is usual."""
_DERIVED = ("class_start", "classes", "class_weight", "weight")
_PACKED = ("rows", "level_branch")


@dataclass(frozen=True, eq=False)
class LeafCounts:
    leaves: Lists
    """For each word, the leaves that met it."""
    counts: Codes
    carry: float
    discount: float

    @classmethod
    def of_rows(cls, tree: Tree, leaves: Codes, labels: Codes, weights: NDArray[np.float64]) -> "LeafCounts":
        keys, which = np.unique(labels.astype(np.int64) * tree.node_count + leaves, return_inverse=True)
        counts = np.bincount(which, weights).astype(np.int32)
        return cls(Lists.of_keys(keys, tree.n_classes, tree.node_count), counts, CARRY, DISCOUNT)

    def of_nodes(self, parent: Codes, rows: NDArray[np.int64], most: int = 2**62) -> dict[str, Any]:
        """The _DERIVED arrays: discounted counts, and in inner nodes something like Kneser-Ney's continuation counts.

        An ancestor matters only for words that the nodes below it lack, so it should count in how many places a word
        occurs more than how often. This is the approximate Pitman-Yor rule that n occurrences fill n ** d tables.
        """
        start, classes, weights = list_classes(parent, self.leaves.start, self.leaves.items, self.counts, most)
        power = (rows / np.maximum(rows[np.maximum(parent, 0)], 1)) ** self.carry
        carry_counts(parent, start, classes, weights, power, self.discount, len(self.leaves.start) - 1)
        filled, weight = np.flatnonzero(np.diff(start)), np.zeros(len(parent))
        weight[filled] = np.add.reduceat(weights, start[filled])
        return dict(zip(_DERIVED, (start, classes, weights, weight), strict=True))

    def given_to(self, tree: Tree) -> Tree:
        return replace(tree, arrays=replace(tree.arrays, **self.of_nodes(tree.parent, tree.arrays.rows)))


def tree_state(tree: Tree, counts: LeafCounts | None) -> Any:
    """A tree that is too deep for MAX_GROWTH is stored whole, as any other model's is."""
    if counts is None or len(tree.arrays.classes) > MAX_GROWTH * len(counts.counts):
        return tree
    arrays = {name: array for name, array in vars(tree.arrays).items() if name not in _DERIVED}
    levels = Lists(arrays.pop("level_start"), arrays.pop("levels"))
    return {
        "arrays": arrays | {name: pack(arrays[name]) for name in _PACKED},
        "levels": levels.state(),
        "trust": tree.trust,
        "leaves": counts.leaves.state(),
        "counts": pack(counts.counts),
        "carry": counts.carry,
        "discount": counts.discount,
    }


def restore_tree(state: Tree | Mapping[str, Any], schema: Schema, n_words: int) -> tuple[Tree, LeafCounts | None]:
    """The inverse of `tree_state`, for untrusted input."""
    if isinstance(state, Tree):
        return state, None
    stored = take(state, "arrays", dict)
    rows, branches = (unpack(stored[name], "trees") for name in _PACKED)
    n_nodes, n_children = len(rows), take(stored, "n_children", np.ndarray)
    require(n_children.dtype == np.int32 and n_children.shape == (n_nodes,), "trees")
    require(n_children.sum(dtype=np.int64) == n_nodes - 1 and n_children.min() >= 0, "trees")
    parent = np.repeat(np.arange(-1, n_nodes, dtype=np.int32), np.append(1, n_children))

    leaves, met = Lists.restore(state["leaves"], n_words, n_nodes, "trees"), unpack(state["counts"], "trees")
    counts = LeafCounts(leaves, met, take(state, "carry", float), take(state, "discount", float))
    require(len(met) == len(leaves.items) > 0 and met.min() > 0, "trees")
    require(bool((rows <= rows[parent])[1:].all()), "trees")
    require(0 <= counts.carry <= 1 and 0 <= counts.discount < 1, "trees")
    derived = counts.of_nodes(parent, rows.astype(np.int64), MAX_GROWTH * len(met))

    levels = Lists.restore(state["levels"], n_nodes, 2**31, "trees")
    unpacked = {"rows": rows.astype(np.int64), "level_branch": branches, "level_start": levels.start}
    arrays = TreeArrays(**stored | derived | unpacked | {"levels": levels.items})
    parts = arrays, schema, n_words, "entropy", take(state, "trust", np.ndarray)
    validate(*parts)
    return Tree(*parts), counts
