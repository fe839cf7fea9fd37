"""The words that each leaf met, from which the counts of every node follow. A compact file holds only these."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import starts, take_runs
from dtcore.data.schema import Schema
from dtcore.kernels.lm.node_counts import carry_counts, list_classes
from dtcore.models.saved import require, take
from dtcore.nlp.corpus import Codes, Offsets
from dtcore.nlp.lm.lists import Lists, unpack
from dtcore.nlp.lm.workspace import Spool, Workspace
from dtcore.storage.packing import pack
from dtcore.threads import cost_chunks
from dtcore.tree.arrays import TreeArrays
from dtcore.tree.tree import Tree
from dtcore.tree.validate import validate

CARRY = 0.1
"""A node hands its parent count ** (its share of the parent's rows ** CARRY) of each word."""
DISCOUNT = 0.9
"""The part of what a node hands up that it takes off its own count."""
MAX_GROWTH = 16
"""A file's counts may give the nodes this many times as many, which bounds what loading allocates. About 4 is usual."""
_BYTES_A_COUNT, _LEAST_COUNTS = 200, 1 << 16
"""A leaf's count of a rare word gives an entry of 12 bytes to every node above it."""
NodeLists: TypeAlias = tuple[Offsets, Codes, NDArray[np.float64]]
"""class_start, classes and class_weight."""
_DERIVED = ("class_start", "classes", "class_weight", "weight")
_PACKED = ("rows", "level_branch")


@dataclass(frozen=True, eq=False)
class LeafCounts:
    leaves: Lists
    """For each word, the leaves that met it, and any inner nodes that stopped a row which growth had not seen."""
    counts: Codes
    carry: float
    discount: float

    @classmethod
    def of_run(cls, run: Iterable[Codes], n_words: int, workspace: Workspace) -> "LeafCounts":
        """From the sorted counts of (word, node)."""
        sizes, nodes, counts = np.zeros(n_words, np.int32), Spool(workspace, np.int32), Spool(workspace, np.int32)
        for block in run:
            found = np.bincount(block[:, 0] - block[0, 0])
            sizes[block[0, 0] :][: len(found)] += found
            nodes.append(block[:, 1])
            counts.append(block[:, 2])
        return cls(Lists(workspace.keep(starts(sizes)), nodes.finish()), counts.finish(), CARRY, DISCOUNT)

    def of_nodes(
        self, parent: Codes, rows: NDArray[np.int64], workspace: Workspace, most: int = 2**62
    ) -> dict[str, Any]:
        """The _DERIVED arrays: discounted counts, and in inner nodes something like Kneser-Ney's continuation counts.

        An ancestor matters only for words that the nodes below it lack, so it should count in how many places a word
        occurs more than how often. This is the approximate Pitman-Yor rule that n occurrences fill n ** d tables.
        """
        power = (rows / np.maximum(rows[np.maximum(parent, 0)], 1)) ** self.carry

        def lists_of(words: slice) -> NodeLists:
            first = self.leaves.start[words.start : words.stop + 1]
            start, classes, weights = list_classes(parent, first, self.leaves.items, self.counts, most)
            carry_counts(parent, start, classes, weights, power, self.discount, len(first) - 1)
            classes += words.start
            return start, classes, weights

        size = workspace.rows_that_fit(0.3, _BYTES_A_COUNT, _LEAST_COUNTS, 2**62)
        chunks = cost_chunks(self.leaves.start[1:], size)
        start, classes, weights = (
            lists_of(chunks[0]) if len(chunks) == 1 else _joined(map(lists_of, chunks), size, workspace)
        )
        filled, weight = np.flatnonzero(np.diff(start)), np.zeros(len(parent))
        weight[filled] = np.add.reduceat(weights, start[filled])
        return dict(zip(_DERIVED, (start, classes, weights, weight), strict=True))

    def given_to(self, tree: Tree, workspace: Workspace) -> Tree:
        return replace(tree, arrays=replace(tree.arrays, **self.of_nodes(tree.parent, tree.arrays.rows, workspace)))


def _joined(parts: Iterable[NodeLists], size: int, workspace: Workspace) -> NodeLists:
    """Each node's lists of all the parts, end to end. About `size` entries are joined at once.

    Files are only appended to: the system writes a mapped one out over and over while it is filled in here and there.
    """
    waiting, joined = ([Spool(workspace, dtype) for dtype in (np.int32, np.float64)] for _ in range(2))
    part_starts = []
    for start, classes, weights in parts:
        part_starts.append(waiting[0].size + start)
        waiting[0].append(classes)
        waiting[1].append(weights)
        del classes, weights  # Or two parts would be held at once.
    start = starts(sum(map(np.diff, part_starts[1:]), np.diff(part_starts[0])))
    for nodes in cost_chunks(start[1:], size):
        bounds = np.array([each[nodes.start : nodes.stop + 1] for each in part_starts])
        read_start = starts(np.diff(bounds).ravel())  # By part, then by node.
        _, order = take_runs(read_start, np.arange(len(read_start) - 1).reshape(len(bounds), -1).T.ravel())
        for source, spool in zip(waiting, joined, strict=True):
            spool.append(np.concatenate([source.read(each[0], each[-1]) for each in bounds])[order])
    for spool in waiting:
        spool.close()
    return start, joined[0].finish(), joined[1].finish()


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
    parent = np.repeat(np.arange(-1, n_nodes, dtype=np.int32), np.append([1], n_children))

    leaves, met = Lists.restore(state["leaves"], n_words, n_nodes, "trees"), unpack(state["counts"], "trees")
    counts = LeafCounts(leaves, met, take(state, "carry", float), take(state, "discount", float))
    require(len(met) == len(leaves.items) > 0 and met.min() > 0, "trees")
    require(bool((rows <= rows[parent])[1:].all()), "trees")
    require(0 <= counts.carry <= 1 and 0 <= counts.discount < 1, "trees")
    derived = counts.of_nodes(parent, rows.astype(np.int64), Workspace(), MAX_GROWTH * len(met))

    levels = Lists.restore(state["levels"], n_nodes, 2**31, "trees")
    unpacked = {"rows": rows.astype(np.int64), "level_branch": branches, "level_start": levels.start}
    arrays = TreeArrays(**stored | derived | unpacked | {"levels": levels.items})
    parts = arrays, schema, n_words, "entropy", take(state, "trust", np.ndarray)
    validate(*parts)
    return Tree(*parts), counts
