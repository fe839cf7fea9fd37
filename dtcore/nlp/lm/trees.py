"""The trees of a language model: their growth, their counts, and their distributions as terms of the mixture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame
from dtcore.kernels.bands import add_bands, add_scaled_path, carry_counts
from dtcore.nlp import templates as t
from dtcore.nlp.columns import Reading
from dtcore.nlp.corpus import Codes, Offsets
from dtcore.nlp.expansion import learn_expansion
from dtcore.nlp.lm.columns import Columns, merge_rows
from dtcore.nlp.lm.events import Events
from dtcore.nlp.lm.source import Matrix, Terms
from dtcore.progress import Progress
from dtcore.threads import run_all
from dtcore.tree.forest import Bagging, grow_forest, part_of
from dtcore.tree.heldout import HeldOut
from dtcore.tree.options import Growth
from dtcore.tree.prune import prune_heldout
from dtcore.tree.query import Query
from dtcore.tree.reach import reach
from dtcore.tree.smooth import smooth
from dtcore.tree.training import prepare
from dtcore.tree.tree import Tree

N_BANDS = 16
"""The terms of the trees: the nodes of each path, grouped by the logarithm of their rows."""
CARRY = 0.1
"""A node hands its parent count ** (its share of the parent's rows ** CARRY) of each word."""
DISCOUNT = 0.9
"""The part of what a node hands up that it takes off its own count."""
RARE = 3
"""History words with fewer occurrences are pooled."""
LEVEL_COST = 1.0
"""It takes a bit to say which side a word is on. Without this price, columns of rare words win by chance."""
MAX_SWEEPS = 10
FINEST = 12_000
"""Beside an n-gram model, which has the fine detail, a node with less than 1 / FINEST of the rows is not split."""
MANY_REPEATS = 4
"""Trees grow on distinct rows, as Kneser-Ney counts them, unless each occurs this often on average.

Then, as with a small alphabet, every history may have met every word, and only the weights tell them apart.
"""


class Plan(NamedTuple):
    templates: Sequence[t.Template]
    queries: Sequence[Query] | None
    n_trees: int
    min_count: int
    alone: bool
    prune: bool
    seed: int


@dataclass(frozen=True, eq=False)
class Trees:
    columns: Columns
    trees: Sequence[Tree]

    @cached_property
    def _bands(self) -> list[NDArray[np.uint8]]:
        sizes = (np.log(np.maximum(tree.arrays.rows, 1)) / np.log(tree.arrays.rows[0] + 1.0) for tree in self.trees)
        return [np.clip(np.nan_to_num(size) * N_BANDS, 0, N_BANDS - 1).astype(np.uint8) for size in sizes]

    def ends(self, events: Events, rows: Offsets) -> list[Codes]:
        """The node of each tree where each row ends."""
        frame = self.columns.frame(Reading(self.columns.expansion.learned, events.corpus, rows))
        return [reach(tree, frame).nodes for tree in self.trees]

    def terms(self, events: Events, rows: Offsets) -> Terms:
        mass, share = np.zeros((2, len(rows), N_BANDS))
        clues, labels = np.zeros((3, len(rows))), events.labels[rows]
        for tree, bands, ends in zip(self.trees, self._bands, self.ends(events, rows), strict=True):
            add_bands(tree.distributions, bands, ends, labels, mass, share)
            arrays = tree.arrays
            clues[0] += np.log1p(arrays.weight[ends])
            clues[1] += np.log1p(arrays.class_start[ends + 1] - arrays.class_start[ends])
            clues[2] += arrays.n_children[ends] > 0
        return Terms(*(sums / len(self.trees) for sums in (mass, share, clues.T)))

    def add_distribution(self, events: Events, row: int, factors: Matrix, out: Matrix) -> None:
        for tree, bands, (end,) in zip(self.trees, self._bands, self.ends(events, np.array([row])), strict=True):
            add_scaled_path(tree.distributions, bands, end, factors / len(self.trees), out)


def grow_trees(train: Events, heldout: Events, plan: Plan, n_threads: int, progress: Progress | None) -> Trees:
    """Grow and smooth the trees, each on a thread of its own if there are several."""
    expansion, reading = learn_expansion(plan.templates, train.corpus, words_are_labels=True)
    columns = Columns(expansion, max(plan.min_count, RARE if plan.queries is None else 1))
    frame, labels, counts = merge_rows(columns.frame(reading), train.labels)
    del reading
    training = prepare(frame, expansion.schema, queries=plan.queries, n_threads=n_threads)
    weights = counts if len(train) >= MANY_REPEATS * len(counts) else None
    held = HeldOut(columns.frame(Reading(expansion.learned, heldout.corpus)), heldout.labels)
    width = len(expansion.templates if training.pool is None else training.pool.runs)
    growth = Growth(
        min_samples_split=2 if plan.alone else max(2, len(counts) // FINEST),
        min_impurity_decrease=0.0 if plan.alone else 1e-12,  # Splits without gain peel off one word at a time.
        max_features=None if plan.n_trees == 1 else width - width // 4,
        stop_unseen=True,
        random_start=True,
        max_sweeps=MAX_SWEEPS,
        level_cost=LEVEL_COST,
        seed=plan.seed,
    )
    numbers, every_row = range(plan.n_trees), Bagging(bootstrap=False)
    work: dict[str, Any] = {"n_classes": train.n_words, "n_threads": n_threads, "progress": part_of(progress, 0, 2)}
    trees = grow_forest(training, labels, weights, growth, every_row, numbers, **work)

    def finish(number: int) -> None:
        counted = _recount(trees[number], frame, labels, counts, max(1, n_threads // plan.n_trees))
        trees[number] = _fit_heldout(counted, held, plan.prune)

    for first in numbers[::n_threads]:
        if progress:
            progress((1 + first / plan.n_trees) / 2)
        run_all(finish, numbers[first : first + n_threads], n_threads)
    return Trees(columns, trees)


def _recount(tree: Tree, frame: Frame, labels: Codes, counts: Matrix, n_threads: int) -> Tree:
    """Give the nodes discounted counts, and the inner ones something like Kneser-Ney's continuation counts.

    An ancestor matters only for words that the nodes below it lack, so it should count in how many places a word
    occurs more than how often. This is the approximate Pitman-Yor rule that n occurrences fill n ** d tables.
    """
    arrays = tree.arrays
    power = (arrays.rows / np.maximum(arrays.rows[np.maximum(tree.parent, 0)], 1)) ** CARRY
    leaves = reach(tree, frame, n_threads).nodes
    kept = carry_counts(arrays, tree.parent, leaves, labels, counts, power, DISCOUNT, tree.n_classes)
    filled, weight = np.flatnonzero(arrays.rows), np.zeros(tree.node_count)
    weight[filled] = np.add.reduceat(kept, arrays.class_start[filled])
    return replace(tree, arrays=replace(arrays, class_weight=kept, weight=weight))


def _fit_heldout(tree: Tree, heldout: HeldOut, prune: bool) -> Tree:
    if not heldout.frame.n_rows:
        weight, n_classes = tree.arrays.weight, np.diff(tree.arrays.class_start)
        return replace(tree, trust=weight / (weight + np.maximum(n_classes, 1)))  # Witten-Bell.
    tree = smooth(tree, heldout)
    return smooth(prune_heldout(tree, heldout), heldout) if prune else tree
