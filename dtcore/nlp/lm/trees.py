"""The trees of a language model: their distributions as terms of the mixture, and their two forms in a model file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.lm.paths import PathTable, index_lists, index_start
from dtcore.kernels.lm.vocabulary import Vocabulary
from dtcore.kernels.predict.cells import BoundFrame
from dtcore.models.saved import require, take
from dtcore.nlp.corpus import Codes, Offsets
from dtcore.nlp.expansion import Expansion
from dtcore.nlp.lm.columns import PooledColumns, words_of_levels
from dtcore.nlp.lm.counts import LeafCounts, restore_tree, tree_state
from dtcore.nlp.lm.events import Events
from dtcore.nlp.lm.lists import Lists
from dtcore.nlp.lm.mixture import Matrix, Terms
from dtcore.nlp.lm.plan import check_templates, reach_of, word_distances
from dtcore.nlp.lm.workspace import Workspace
from dtcore.tree.arrays import TreeArrays
from dtcore.tree.tree import Tree
from dtcore.tree.validate import validate


@dataclass(frozen=True, eq=False)
class IndexedTree:
    """A smoothed tree, with the bitsets that kernels/lm/paths.pyx reads beside its lists."""

    arrays: TreeArrays
    trust: NDArray[np.float64]
    class_bits: NDArray[np.uint32]
    query_bits: NDArray[np.uint32] | None
    """Only where every column is a word."""
    counts: LeafCounts | None = None
    """What the class weights came from, if that is known."""

    @classmethod
    def of(cls, tree: Tree, counts: LeafCounts | None, level_of: Codes | None, workspace: Workspace) -> "IndexedTree":
        def index(start: Offsets, items: Codes, word_of: Codes | None, branches: Codes | None) -> NDArray[np.uint32]:
            bits_start = index_start(start, tree.n_classes)
            bits = workspace.zeros(2 * int(bits_start[-1]), np.uint32).reshape(-1, 2)
            index_lists(start, items, word_of, branches, bits_start, bits)
            return bits

        arrays, query_bits = tree.arrays, None
        if level_of is not None:
            word_of = words_of_levels(level_of, tree.schema.columns[0].n_codes)
            query_bits = index(arrays.level_start, arrays.levels, word_of, arrays.level_branch)
        assert tree.trust is not None
        return cls(arrays, tree.trust, index(arrays.class_start, arrays.classes, None, None), query_bits, counts)

    def gathered(self, workspace: Workspace) -> "IndexedTree":
        """The same, as `Workspace.gather` keeps it."""
        assert self.counts is not None
        bits = [self.class_bits] if self.query_bits is None else [self.class_bits, self.query_bits]
        groups = list(vars(self.arrays).values()), [*self.counts.leaves, self.counts.counts, self.trust], bits
        kept = iter(workspace.gather([array for group in groups for array in group]))
        arrays, (start, nodes, counts, trust), bits = ([next(kept) for _ in group] for group in groups)
        leaf_counts = replace(self.counts, leaves=Lists(start, nodes), counts=counts)
        return IndexedTree(TreeArrays(*arrays), trust, bits[0], bits[1] if len(bits) > 1 else None, leaf_counts)

    def state(self) -> dict[str, Any]:
        return {**vars(self), "arrays": vars(self.arrays), "counts": None}

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> "IndexedTree":
        """Only its shape is checked."""
        arrays = TreeArrays(**take(state, "arrays", dict))
        require(all(isinstance(array, np.ndarray) for array in vars(arrays).values()), "trees")
        trust, class_bits = take(state, "trust", np.ndarray), take(state, "class_bits", np.ndarray)
        return cls(arrays, trust, class_bits, take(state, "query_bits", np.ndarray | None))


@dataclass(frozen=True, eq=False)
class Trees:
    columns: PooledColumns
    indexed: Sequence[IndexedTree]
    n_words: int
    level_of: Codes | None
    """Where every column is a word, its `levels_of_words`."""
    is_checked: bool = True
    """Whether the arrays are known to be valid. The kernel does not rely on it."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Trees, (self.columns, self.indexed, self.n_words, self.level_of, self.is_checked)

    @cached_property
    def trees(self) -> tuple[Tree, ...]:
        """For all that is not scoring by the kernel."""
        parts = [
            (each.arrays, self.columns.expansion.schema, self.n_words, "entropy", each.trust) for each in self.indexed
        ]
        for each in parts if not self.is_checked else ():
            validate(*each)
        trees = tuple(Tree(*each) for each in parts)
        require(self.is_checked or all(map(_suits_a_language_model, trees)), "trees")
        return trees

    @cached_property
    def table(self) -> PathTable:
        backs = word_distances(self.columns.expansion.templates)
        return PathTable(
            self.indexed, self.n_words, None if backs is None else np.array(backs, np.int32), self.level_of
        )

    @property
    def reach(self) -> int:
        return max(map(reach_of, self.columns.expansion.templates))

    def ends(self, events: Events, rows: Offsets) -> Codes:
        """trees x rows: the node where each row ends. No node of a language model spreads a row."""
        if self.table.reach:
            return self.table.ends(events.windows(rows, self.table.reach))
        frame = BoundFrame(self.columns.frame(events, rows))
        ends = np.empty((len(self.trees), len(rows)), np.int32)
        for k, tree in enumerate(self.trees):
            tree.router.route(frame, 0, ends[k])
        return ends

    def terms(self, events: Events, rows: Offsets) -> Terms:
        return Terms(*self.table.terms(self.ends(events, rows), events.labels[rows]))

    def add_distribution(self, events: Events, row: int, factors: Matrix, out: Matrix) -> None:
        self.table.add_distribution(self.ends(events, np.array([row])), factors, out)

    def state(self, compact: bool) -> dict[str, Any]:
        state = {"expansion": self.columns.expansion.state(), "pooled_below": self.columns.min_count}
        if compact:
            return state | {"trees": list(map(tree_state, self.trees, (each.counts for each in self.indexed)))}
        return state | {"trees": [each.state() for each in self.indexed], "level_of": self.level_of}

    @classmethod
    def restore(cls, state: Mapping[str, Any], vocabulary: Vocabulary, is_mapped: bool) -> "Trees":
        """The inverse of `state`, for untrusted input. The entries of mapped arrays are left unread."""
        expansion, stored = Expansion.restore(take(state, "expansion", dict)), take(state, "trees", list)
        check_templates(expansion.templates)
        require(bool(stored) and all(isinstance(each, Tree | dict) for each in stored), "trees")
        columns, n_words = PooledColumns(expansion, take(state, "pooled_below", int)), len(vocabulary)
        are_words = word_distances(expansion.templates) is not None
        if "level_of" not in state:
            level_of, indexed = columns.levels_of_words(vocabulary) if are_words else None, []
            for tree, counts in (restore_tree(each, expansion.schema, n_words) for each in stored):
                require(tree.n_classes == n_words and tree.schema == expansion.schema, "trees")
                require(_suits_a_language_model(tree), "trees")
                indexed.append(IndexedTree.of(tree, counts, level_of, Workspace()))
            return cls(columns, indexed, n_words, level_of)
        indexed = list(map(IndexedTree.restore, stored))
        require(all((each.query_bits is not None) == are_words for each in indexed), "trees")
        trees = cls(columns, indexed, n_words, take(state, "level_of", np.ndarray | None), is_checked=False)
        require(is_mapped or bool(trees.trees), "trees")
        require(bool(trees.table.reach) == are_words, "trees")  # The table checks the arrays' types and lengths.
        return trees


def _suits_a_language_model(tree: Tree) -> bool:
    return tree.trust is not None and tree.arrays.rows[0] > 0 and not tree.router.spreads
