"""A boosted model's score, as a sum over the user's columns.

Each query on a row's path credits its column with the change from its node's mean step to the next node's (Saabas).
A query about a text credits its word.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame
from dtcore.tree.arrays import Asks
from dtcore.tree.tree_sum import TreeSum


class Account(NamedTuple):
    """A row's score is the sum of these."""

    start: float
    by_column: NDArray[np.float64]
    by_word: dict[tuple[int, int], float]
    """By a text column and the code of a word."""


def contributions(model: TreeSum, frame: Frame, scores: Sequence[int]) -> Iterator[Account]:
    """For each row, of its chosen score."""
    arrays, roots, n_scores = model.arrays, model.roots[:-1], len(model.baseline)
    parents, is_child = np.full(len(arrays.mean), -1), np.ones(len(arrays.mean), bool)
    is_child[roots] = False
    parents[is_child] = np.repeat(np.arange(len(parents)), arrays.n_children)
    starts = model.baseline + arrays.mean[roots].reshape(-1, n_scores).sum(axis=0)
    texts = [j for j, column in enumerate(model.schema.columns) if column.text]
    about_word = (arrays.asks == Asks.CONTAINS) & np.isin(arrays.column, texts)
    asked = np.column_stack([arrays.column[about_word], arrays.levels[arrays.level_start[:-1][about_word]]])
    words, word_numbers = np.unique(asked, axis=0, return_inverse=True)
    n_columns, keys = len(model.wide_schema.columns), list(map(tuple, words.tolist()))
    credited = arrays.column.copy()  # The words follow the columns.
    credited[about_word] = n_columns + word_numbers.ravel()
    for leaves, score in zip(model.leaves(model.widen(frame)), scores, strict=True):
        nodes, moves = leaves[score::n_scores], np.zeros(n_columns + len(keys))
        while len(nodes := nodes[is_child[nodes]]):
            above = parents[nodes]
            np.add.at(moves, credited[above], arrays.mean[nodes] - arrays.mean[above])
            nodes = above
        by_word = dict(zip(keys, moves[n_columns:].tolist(), strict=True))
        yield Account(float(starts[score]), model.by_user_column(moves[:n_columns]), by_word)
