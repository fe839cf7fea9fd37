"""Choose how far to prune a tree by cross-validation: grow one without each fold of the rows, and judge it on that."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame, take
from dtcore.growth.encoded_table import EncodedTable
from dtcore.growth.target_statistics import scrambled
from dtcore.tree.heldout import HeldOut
from dtcore.tree.prune import cost_complexity_path, losses_by_alpha
from dtcore.tree.tree import Tree

N_FOLDS = 5
_MOST_ALPHAS = 1000
_FEW_COPIES = 4
"""Where a row has more copies than this on average, new rows will be copies too, and held-out ones may be."""


def draw_folds(
    training: EncodedTable,
    frame: Frame,
    y: NDArray[Any],
    weights: NDArray[np.float64] | None,
    seed: int,
    by_class: bool,
) -> NDArray[np.intp]:
    """Each row's fold, or -1 if it has no weight. Each class is spread evenly, and copies of a row stay together."""
    present = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
    _, first, groups = np.unique(_row_keys(training, frame)[present], return_index=True, return_inverse=True)
    if len(first) * _FEW_COPIES < len(present) or len(first) < N_FOLDS:
        first = groups = np.arange(len(present))
    folds = np.full(len(y), -1)
    folds[present] = deal_folds(len(first), y[present[first]] if by_class else None, N_FOLDS, seed)[groups]
    return folds


def deal_folds(n_rows: int, classes: NDArray[Any] | None, n_folds: int, seed: int) -> NDArray[np.intp]:
    """Each row's fold. The rows are shuffled and then dealt like cards, a class after another."""
    order = np.random.default_rng(seed).permutation(n_rows)
    if classes is not None:
        order = order[np.argsort(classes[order], kind="stable")]
    return np.argsort(order) % n_folds


def _row_keys(training: EncodedTable, frame: Frame) -> NDArray[np.uint64]:
    """Equal for copies of a row, and seldom for others."""
    keys = np.zeros(frame.n_rows, np.uint64)
    if (sparse := frame.sparse) is not None:
        entries = scrambled(scrambled(sparse.columns) + sparse.values.view(np.uint64))
        keys = np.diff(np.append(np.uint64(0), entries.cumsum())[sparse.start])
    for cells in (*training.codes.view(np.uint32).T, *training.levels):
        keys = scrambled(keys + cells.astype(np.uint64))
    return keys


def fold_trees(
    grow: Callable[[int, NDArray[np.float64]], Tree],
    frame: Frame,
    y: NDArray[Any],
    weights: NDArray[np.float64] | None,
    folds: NDArray[np.intp],
) -> Iterator[tuple[Tree, HeldOut]]:
    """For each fold in turn, `grow(fold, the weights of the other rows)`, and its own rows. None for a single row."""
    for fold in range(folds.max() + 1 if folds.max() else 0):
        held = folds == fold
        tree = grow(fold, (1.0 if weights is None else weights) * ~held)
        yield tree, HeldOut(take(frame, held), y[held], None if weights is None else weights[held])


def best_alpha(whole: Tree, judged: Iterable[tuple[Tree, HeldOut]], n_threads: int) -> float:
    """The price of a leaf that prunes `whole` furthest while the folds' loss is within a standard error of its least.

    The error is that of the folds' differences from the least, so a real gain counts, however noisy the target is.
    """
    roots = np.sqrt(np.unique(cost_complexity_path(whole)[0]))
    between = roots[:-1] * roots[1:]
    if len(between) > _MOST_ALPHAS:  # The small prunings all stay.
        between = between[-np.unique(np.geomspace(1, len(between), _MOST_ALPHAS).astype(np.intp))[::-1]]
    alphas = np.append(between, np.inf)
    losses = np.array([losses_by_alpha(tree, heldout, alphas, n_threads) for tree, heldout in judged])
    if not losses.any():
        return np.inf
    losses /= losses.max()
    excess = losses - losses[:, [losses.mean(axis=0).argmin()]]
    error = excess.std(axis=0, ddof=1) / np.sqrt(len(excess))
    return float(alphas[excess.mean(axis=0) <= error + 1e-12][-1])
