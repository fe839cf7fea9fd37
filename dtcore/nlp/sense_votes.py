"""Evidence summed over a whole context. A tree asks about one word at a time; these columns let it weigh them all."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Cells, Sets
from dtcore.nlp.statistics import N_FOLDS
from dtcore.tree.arrays import Asks
from dtcore.tree.tree import Tree

MAX_SENSES = 64
"""Votes take levels x senses numbers, so with more senses than this there are none."""
ALPHA = 2.0
"""The weight of the senses' overall shares in a level's own, in examples."""
_CLUES = "collocations", "windows", "all clues"


def _items(cells: Cells) -> tuple[NDArray[Any], NDArray[Any]]:
    """(row, level) for each known level in a column."""
    if isinstance(cells, Sets):
        return np.repeat(np.arange(len(cells.missing)), np.diff(cells.start)), cells.items
    return np.flatnonzero(cells >= 0), cells[cells >= 0]


def _count(levels: NDArray[Any], senses: NDArray[Any], shape: tuple[int, int]) -> NDArray[np.int64]:
    return np.bincount(levels * np.int64(shape[1]) + senses, minlength=shape[0] * shape[1]).reshape(shape)


def _strengths(counts: NDArray[np.int64], shares: NDArray[np.float64]) -> NDArray[np.float32]:
    """levels x senses: the log of how many times likelier the level makes the sense."""
    ratios = (counts / shares + ALPHA) / (counts.sum(axis=1, keepdims=True) + ALPHA)
    found: NDArray[np.float32] = np.log(ratios).astype(np.float32)
    return found


def _sum(strengths: NDArray[np.float32], rows: NDArray[Any], levels: NDArray[Any], n_rows: int) -> NDArray[np.float64]:
    return np.column_stack([np.bincount(rows, each[levels], n_rows) for each in strengths.T]).astype(np.float64)


def learn_votes(
    cells: Cells, n_levels: int, y: NDArray[Any], n_senses: int
) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """A column's strengths, and its jackknifed votes for the training rows."""
    (rows, levels), shape = _items(cells), (n_levels, n_senses)
    counts, shares = _count(levels, y[rows], shape), np.bincount(y) / len(y)
    found = np.zeros((len(y), n_senses))
    for fold in range(N_FOLDS):
        # Interleaved, since lexical samples often come sorted by sense.
        own = rows % N_FOLDS == fold
        used, which = np.unique(levels[own], return_inverse=True)
        others = counts[used] - _count(which, y[rows[own]], (len(used), n_senses))
        found += _sum(_strengths(others, shares), rows[own], which, len(y))
    return _strengths(counts, shares), found


def votes(cells: Cells, strengths: NDArray[np.float32], n_rows: int) -> NDArray[np.float64]:
    """rows x senses."""
    return _sum(strengths, *_items(cells), n_rows)


def vote_names(senses: Sequence[Any]) -> list[str]:
    """Of `vote_columns`."""
    return [f"evidence for {sense!r} from {clues}" for clues in _CLUES for sense in senses]


def vote_columns(by_template: Sequence[NDArray[np.float64]], of_sets: Sequence[bool]) -> list[NDArray[np.float64]]:
    """Each sense's lead over the best other, to one decimal: by the collocations, by the windows and by both."""
    empty = np.zeros_like(by_template[0])
    near = sum((each for each, is_set in zip(by_template, of_sets, strict=True) if not is_set), empty)
    far = sum((each for each, is_set in zip(by_template, of_sets, strict=True) if is_set), empty)
    columns = []
    for scores in (near, far, near + far / 2):
        second, best = np.sort(scores, axis=1)[:, -2:].T
        columns += [np.round(own - np.where(own == best, second, best), 1) for own in scores.T]
    return columns


def with_short_thresholds(tree: Tree, first_vote_column: int) -> Tree:
    """The tree with each threshold on votes lowered to one decimal. Votes have no more, so no answer changes."""
    arrays = tree.arrays
    nearest = np.round(arrays.threshold, 1)
    lowered = np.where(nearest > arrays.threshold, np.round(nearest - 0.1, 1), nearest) + 0.0  # Never -0.
    on_votes = (arrays.asks == Asks.GREATER) & (arrays.column >= first_vote_column)
    return replace(tree, arrays=replace(arrays, threshold=np.where(on_votes, lowered, arrays.threshold)))
