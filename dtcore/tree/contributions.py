"""A boosted model's score, as a sum over the user's columns.

Each query on a row's path credits its column with the change from its node's mean step to the next node's (Saabas).
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame
from dtcore.tree.tree_sum import TreeSum


def contributions(model: TreeSum, frame: Frame, scores: Sequence[int]) -> Iterator[tuple[float, NDArray[np.float64]]]:
    """For each row and its chosen score: where that starts, and what each column adds. They sum to the score."""
    arrays, roots, n_scores = model.arrays, model.roots[:-1], len(model.baseline)
    parents, is_child = np.full(len(arrays.mean), -1), np.ones(len(arrays.mean), bool)
    is_child[roots] = False
    parents[is_child] = np.repeat(np.arange(len(parents)), arrays.n_children)
    starts = model.baseline + arrays.mean[roots].reshape(-1, n_scores).sum(axis=0)
    for leaves, score in zip(model.leaves(model.widen(frame)), scores, strict=True):
        nodes, moves = leaves[score::n_scores], np.zeros(len(model.wide_schema.columns))
        while len(nodes := nodes[is_child[nodes]]):
            above = parents[nodes]
            np.add.at(moves, arrays.column[above], arrays.mean[nodes] - arrays.mean[above])
            nodes = above
        yield float(starts[score]), model.by_user_column(moves)
