"""Grow a language model's trees, fill their nodes with counts, and smooth them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import take
from dtcore.growth.encoded_table import prepare
from dtcore.growth.options import Growth
from dtcore.kernels.lm.runs import sorted_run
from dtcore.kernels.predict.walk import sum_up
from dtcore.learners.forest import Bagging, grow_forest
from dtcore.nlp.corpus import Codes
from dtcore.nlp.lm.counts import LeafCounts
from dtcore.nlp.lm.events import Events
from dtcore.nlp.lm.plan import TrainingPlan
from dtcore.nlp.lm.runs import Runs
from dtcore.nlp.lm.stages import grow_in_stages
from dtcore.nlp.lm.surgery import cut_back, with_levels_kept
from dtcore.nlp.lm.training_text import passage_size
from dtcore.nlp.lm.tree_rows import MANY_REPEATS, CountedRows, TreeRows
from dtcore.nlp.lm.trees import IndexedTree, Trees
from dtcore.nlp.lm.workspace import Workspace
from dtcore.progress import Progress, stretch_of
from dtcore.threads import row_chunks, run_all
from dtcore.tree.heldout import HeldOut
from dtcore.tree.prune import heldout_cuts
from dtcore.tree.reach import reach
from dtcore.tree.smooth import smooth
from dtcore.tree.tree import Tree

LEVEL_COST = 1.0
"""It takes a bit to say which side a word is on. Without this price, columns of rare words win by chance."""
MAX_SWEEPS = 10
FINEST = 12_000
"""Beside an n-gram model, which has the fine detail, a node with less than 1 / FINEST of the rows is not split."""


def grow_trees(
    rows: TreeRows, heldout: Events, plan: TrainingPlan, workspace: Workspace, n_threads: int, progress: Progress | None
) -> Trees:
    """Several are grown side by side, but under a budget one at a time."""
    held = HeldOut(rows.columns.frame(heldout), heldout.labels)
    batch_size = 1 if workspace.budget else 4 * n_threads
    threads_a_tree = max(1, n_threads // min(batch_size, plan.n_trees))
    n_rows = len(rows.sample.labels)

    def filled(tree: Tree, parts: Iterable[CountedRows]) -> tuple[Tree, LeafCounts]:
        counts, n_ending = _count_ends(tree, parts, workspace, threads_a_tree)
        tree = replace(tree, arrays=replace(tree.arrays, rows=sum_up(tree.parent, n_ending).astype(np.int64)))
        return _smoothed(counts.given_to(tree, workspace), held), counts

    def finish(tree: Tree) -> IndexedTree:
        tree = replace(tree, n_classes=heldout.n_words)
        if plan.prune and held.frame.n_rows:
            tree = cut_back(tree, heldout_cuts(filled(tree, [rows.sample])[0], held), workspace)
        tree, counts = filled(tree, rows.everything() if rows.everything else [rows.sample])
        return IndexedTree.of(tree, counts, rows.level_of, workspace).gathered(workspace)

    def grow_one(number: int, sample: CountedRows, least_share: float) -> Tree:
        return _grow(replace(rows, sample=sample), plan, least_share, [number], n_threads, None)[0]

    indexed: list[IndexedTree] = []
    least_share = 0 if plan.alone else 1 / FINEST
    for batch in row_chunks(plan.n_trees, batch_size):
        growing = stretch_of(progress, batch.start / plan.n_trees, batch.stop / plan.n_trees)
        if n_rows > rows.most_rows:
            trees = [
                grow_in_stages(rows.sample, rows.most_rows, least_share, partial(grow_one, batch.start), workspace)
            ]
        else:
            trees = _grow(rows, plan, least_share, range(plan.n_trees)[batch], n_threads, growing)
            trees = [with_levels_kept(tree, workspace) for tree in trees]
        indexed += run_all(finish, trees, n_threads)
        if growing:
            growing(1)
    return Trees(rows.columns, indexed, heldout.n_words, rows.level_of)


def _grow(
    rows: TreeRows,
    plan: TrainingPlan,
    least_share: float,
    numbers: Sequence[int],
    n_threads: int,
    progress: Progress | None,
) -> list[Tree]:
    """Only their queries. Growth's classes are the words of the sample, which may be far fewer than the vocabulary."""
    (frame, labels, counts), expansion = rows.sample, rows.columns.expansion
    is_met = np.zeros(labels.max() + 1, bool)
    is_met[labels] = True
    classes = (np.cumsum(is_met, dtype=np.int32) - np.int32(1))[labels]
    training = prepare(frame, expansion.schema, queries=plan.queries, n_threads=n_threads)
    width = len(expansion.templates if training.pool is None else training.pool.runs)
    growth = Growth(
        min_samples_split=max(2, int(len(counts) * least_share + 1e-6)),
        min_impurity_decrease=0.0 if plan.alone else 1e-12,  # Splits without gain peel off one word at a time.
        max_features=None if plan.n_trees == 1 else width - width // 4,
        stop_unseen=True,
        random_start=True,
        max_sweeps=MAX_SWEEPS,
        level_cost=LEVEL_COST,
        lists_classes=False,
        seed=plan.seed,
    )
    weights = counts.astype(np.float64) if rows.repeats >= MANY_REPEATS else None
    work: dict[str, Any] = {"n_classes": int(is_met.sum()), "n_threads": n_threads, "progress": progress}
    return grow_forest(training, classes, weights, growth, Bagging(bootstrap=False), numbers, **work)


def _count_ends(
    tree: Tree, parts: Iterable[CountedRows], workspace: Workspace, n_threads: int
) -> tuple[LeafCounts, NDArray[np.float64]]:
    """And how many rows end at each node."""
    runs, n_ending, size = Runs(workspace, 2), np.zeros(tree.node_count), passage_size(workspace, 3)
    waiting: list[tuple[Codes, Codes, Codes]] = []

    def sort_waiting() -> None:
        labels, ends, counts = map(np.concatenate, zip(*waiting, strict=True))
        waiting.clear()
        n_ending[:] += np.bincount(ends, minlength=tree.node_count)
        runs.add([sorted_run([labels, ends], counts)])

    for frame, labels, counts in parts:
        for chunk in row_chunks(len(labels), size // 4):
            waiting.append((labels[chunk], reach(tree, take(frame, chunk), n_threads).nodes, counts[chunk]))
            if sum(len(each[0]) for each in waiting) > size * 3 // 4:
                sort_waiting()
    if waiting:
        sort_waiting()
    counted = LeafCounts.of_run(runs.merged(), tree.n_classes, workspace)
    runs.close()
    return counted, n_ending


def _smoothed(tree: Tree, heldout: HeldOut) -> Tree:
    if heldout.frame.n_rows:
        return smooth(tree, heldout)
    weight, n_classes = tree.arrays.weight, np.diff(tree.arrays.class_start)
    return replace(tree, trust=weight / (weight + np.maximum(n_classes, 1)))  # Witten-Bell.
