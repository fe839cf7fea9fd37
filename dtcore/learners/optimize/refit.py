"""Refit a node's query while the subtrees below it stay as they are.

Each row is then better off on one side, by a known amount. The best query sends most of that amount the right way,
which is a split of two weighted classes by their errors, and the engine finds it exactly.
"""

import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.optimize.rollout import NodeRows
from dtcore.learners.optimize.explorers import Explorers
from dtcore.learners.optimize.subtrees import Outline, Subtree

_MOST_CELLS = 1 << 22
"""Of a table of nodes x classes."""
_WEIGHT_STEPS = 1 << 20
"""A row's stake is rounded to a whole number up to this, so that sums are exact."""


def refit_root(explorers: Explorers, by_errors: Explorers, rows: NodeRows, subtree: Subtree) -> Outline | None:
    """The outline with another first query, or None if none serves the leaves' present answers better."""
    codes, ids, labels, targets, weights = rows.arrays
    n_classes = explorers.settings.n_classes
    if subtree.n_splits < 2 or len(subtree.outline) * n_classes > _MOST_CELLS:
        return None
    no, yes = (branch.outline for branch in subtree.branches())
    with explorers.one() as explorer:
        answers_yes = explorer.leaves(rows, [subtree.outline[0], None, None]) == 2
        leaves = np.stack((explorer.leaves(rows, no), explorer.leaves(rows, yes) + len(no)))
    own = np.where(answers_yes, leaves[1], leaves[0])
    criterion, n_nodes = explorers.settings.criterion_name, len(no) + len(yes)
    if n_classes:
        cells = np.bincount(own * n_classes + labels, weights, n_nodes * n_classes)
        counts = cells.astype(np.float64).reshape(n_nodes, n_classes)
        losses = _class_losses(criterion, counts, counts.sum() / len(rows)).take(leaves * n_classes + labels)
    else:
        sums = np.bincount(own, targets if weights is None else weights * targets, n_nodes)
        totals = np.bincount(own, weights, n_nodes)
        losses = _target_losses(criterion, (sums / np.where(totals > 0, totals, 1))[leaves], targets)
    stakes = (losses[0] - losses[1]) * (1 if weights is None else weights)
    if not 0 < (largest := np.abs(stakes).max()) < np.inf:
        return None
    stakes = np.rint(stakes / largest * _WEIGHT_STEPS)
    kept = np.flatnonzero(stakes)
    amounts, prefers_yes = np.abs(stakes[kept]), (stakes[kept] > 0).astype(np.int32)
    arrays = codes.take(kept, axis=0), None if ids is None else ids[kept], prefers_yes, None
    last_level = by_errors.settings.options["max_depth"] - 1, -np.inf, np.inf
    staked = NodeRows((*arrays, None if amounts.min() == _WEIGHT_STEPS else amounts), last_level)
    ask = by_errors.complete(staked, [None], 1).outline[0]
    if ask is None:
        return None
    with explorers.one() as explorer:
        won = stakes[kept][explorer.leaves(staked, [ask, None, None]) == 2].sum()
    # The query may serve best with the subtrees the other way round.
    won_if_swapped = stakes.sum() - won
    if max(won, won_if_swapped) <= stakes[answers_yes].sum():
        return None
    return [ask, *no, *yes] if won >= won_if_swapped else [ask, *yes, *no]


def _class_losses(criterion: str, counts: NDArray[np.float64], row_weight: float) -> NDArray[np.float64]:
    """nodes x classes: the loss of a row of each class. Half a row of the node's classes keeps it finite."""
    if criterion == "error":
        return np.asarray(np.arange(counts.shape[1]) != counts.argmax(axis=1)[:, None], np.float64)
    shares = counts + counts.sum(axis=0) / counts.sum() * (row_weight / 2)
    shares /= shares.sum(axis=1, keepdims=True)
    if criterion == "gini":
        return np.asarray((shares**2).sum(axis=1, keepdims=True) - 2 * shares)
    return np.asarray(-np.log2(np.maximum(shares, 1e-300)))


def _target_losses(criterion: str, means: NDArray[np.float64], targets: NDArray[np.float64]) -> NDArray[np.float64]:
    """Less any part that depends on the target alone."""
    if criterion == "poisson":
        return np.asarray(means - targets * np.log(np.maximum(means, 1e-300)))
    return (means - targets) ** 2
