"""Cut back a grown tree: on held-out rows, by a pessimistic estimate, or at a price for each leaf."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.predict.walk import min_down
from dtcore.kernels.refine.pruning import (
    POINT_LOSSES,
    add_distribution_losses,
    add_point_losses,
    cheapest_cuts,
    estimated_errors,
    sum_squares,
    weakest_links,
)
from dtcore.threads import row_chunks
from dtcore.tree.criteria import CRITERIA
from dtcore.tree.heldout import Arrivals, Judges, arrivals, node_counts
from dtcore.tree.reshape import collapse, surviving
from dtcore.tree.tree import Tree

PARENT_ROWS = 16.0
"""To judge an unsmoothed tree by entropy, each node gets this many rows' worth of its parent's distribution."""
_STEPS_PER_CALL = 1 << 24  # Keeps Ctrl-C working.


def prune_heldout(tree: Tree, heldout: Judges, n_threads: int = 1) -> Tree:
    return collapse(tree, heldout_cuts(tree, heldout, n_threads))


def heldout_cuts(tree: Tree, heldout: Judges, n_threads: int = 1) -> NDArray[np.bool_]:
    """Mark, from the leaves up, each subtree that does not lower the held-out loss. A row that spreads counts in parts.

    That leaves the smallest subtree with the least loss. Under a likelihood it would also keep every noisy subtree
    that a few held-out rows happen to favour, so it is first cut back to the best of its cost-complexity sequence.
    """
    passing, ending = _losses(tree, arrivals(tree, heldout, n_threads))
    if CRITERIA[tree.criterion].heldout_loss in ("log", "deviance"):
        gone = _best_of_sequence(tree, passing, ending)
        kept = surviving(tree, gone)
        passing, ending = passing * kept, np.where(gone, passing, ending) * kept
    return cheapest_cuts(tree.parent, passing, ending, 0.0)


def _best_of_sequence(tree: Tree, passing: NDArray[np.float64], ending: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The nodes that are leaves or gone at the cost-complexity alpha with the least loss, the largest on ties."""
    _, step, losses = _sequence(tree, passing, ending)
    gone: NDArray[np.bool_] = step < len(losses) - 1 - losses[::-1].argmin()
    return gone


def _sequence(tree: Tree, passing: NDArray[np.float64], ending: NDArray[np.float64]) -> tuple[NDArray[Any], ...]:
    """The rising alphas at which splits go, each node's step among them, and the loss added by 0, 1, 2... steps."""
    rise = passing - ending - np.bincount(tree.parent[1:], passing[1:], tree.node_count)
    alphas, step = np.unique(min_down(tree.parent, _weakest_links(tree)[0]), return_inverse=True)
    return alphas, step, np.append(0.0, np.cumsum(np.bincount(step, rise)))


def losses_by_alpha(tree: Tree, heldout: Judges, alphas: NDArray[np.float64], n_threads: int) -> NDArray[np.float64]:
    """The mean held-out loss after cost-complexity pruning at each alpha.

    Errors are counted as a Brier score, since splits that fit noise leave the errors as they are.
    """
    rows = arrivals(tree, heldout, n_threads)
    passing, ending = _losses(replace(tree, criterion="gini") if tree.criterion == "error" else tree, rows)
    steps, _, rises = _sequence(tree, passing, ending)
    return _mean_losses(tree, rows, ending.sum() + rises[np.searchsorted(steps, alphas, "right")])


def heldout_objectives(tree: Tree, heldout: Judges, splits: NDArray[np.intp]) -> NDArray[np.float64]:
    """The mean loss that pruning goes by: at the bare root, then after each of the nodes `splits` is split in turn."""
    rows = arrivals(tree, heldout)
    passing, ending = _losses(tree, rows)
    changes = ending + np.bincount(tree.parent[1:], passing[1:], tree.node_count) - passing
    return _mean_losses(tree, rows, np.cumsum(np.append(passing[0], changes[splits])))


def _mean_losses(tree: Tree, rows: Arrivals, sums: NDArray[np.float64]) -> NDArray[np.float64]:
    """From sums of `_losses` to means in the caller's units."""
    losses = np.maximum(sums, 0)
    exponent = 0 if tree.n_classes else _exponent(tree.means, rows.targets)
    with np.errstate(over="ignore"):
        return np.asarray(np.ldexp(losses / rows.weights.sum(), CRITERIA[tree.criterion].target_power * exponent))


def _exponent(answers: NDArray[Any], targets: NDArray[Any]) -> int:
    """Losses are taken on numbers 2**this times smaller, which changes no comparison and keeps squares in range."""
    return int(np.frexp(max(np.abs(answers).max(), np.abs(targets).max()))[1])


def _losses(tree: Tree, rows: Arrivals) -> NDArray[np.float64]:
    """For each node, the loss under its own answer of all the rows that reach it, and of those that end there."""
    sums = np.zeros((2, tree.node_count))
    targets, weights = rows.per_end()
    chunks = row_chunks(len(rows.nodes), max(1, _STEPS_PER_CALL // (tree.max_depth + 1)))
    loss = CRITERIA[tree.criterion].heldout_loss
    if loss in POINT_LOSSES:
        answers, targets = (_likeliest(tree) if tree.n_classes else tree.means), targets.astype(np.float64)
        exponent = _exponent(answers, targets)
        answers, targets = np.ldexp(answers, -exponent), np.ldexp(targets, -exponent)
        for at in chunks:
            add_point_losses(tree.parent, answers, POINT_LOSSES[loss], rows.nodes[at], targets[at], weights[at], sums)
        return sums
    if loss == "log" and tree.trust is None:
        counts = node_counts(tree)
        tree = replace(tree, trust=counts / (counts + PARENT_ROWS))
    squares = sum_squares(tree.distributions, tree.node_count) if loss == "brier" else None
    for at in chunks:
        add_distribution_losses(tree.distributions, squares, rows.nodes[at], targets[at], weights[at], sums)
    return sums


def _likeliest(tree: Tree) -> NDArray[np.float64]:
    best = tree.majorities
    if tree.trust is not None:
        best, _ = tree.blend(np.arange(tree.node_count, dtype=np.int32)).top_k(1)
    return best.ravel().astype(np.float64)


def prune_pessimistic(tree: Tree, confidence: float = 0.25) -> Tree:
    """Cut where a leaf's estimated error on new rows is no more than its subtree's. Needs no held-out rows.

    Classification takes C4.5's estimate at `confidence`. Regression charges each query what the best of its node's
    rows x columns cuts would gain from noise alone, about 2 ln(cuts) variances, and 2 more for each further branch.
    """
    arrays, counts = tree.arrays, node_counts(tree)
    is_leaf = arrays.n_children == 0
    if tree.n_classes:
        right = tree.majority_weights / np.where(arrays.weight > 0, arrays.weight, 1)
        errors = pessimistic_errors(counts, counts * np.maximum(1 - right, 0), confidence)
        return collapse(tree, cheapest_cuts(tree.parent, errors, errors * is_leaf, 0.1))
    squares = counts * (arrays.impurity / (arrays.impurity.max() or 1.0))
    n_cuts = np.maximum(counts * len(tree.schema.columns), 1)
    n_branches = np.bincount(tree.parent[1:], counts[1:] > 0, tree.node_count)
    luck = squares / np.maximum(counts - 1, 1) * (2 * np.log(n_cuts) + 2 * np.maximum(n_branches - 2, 0))
    return collapse(tree, cheapest_cuts(tree.parent, squares, np.where(is_leaf, squares, luck), 0.0))


def pessimistic_errors(n: NDArray[np.float64], errors: NDArray[np.float64], confidence: float) -> NDArray[np.float64]:
    """C4.5's upper confidence limit for the errors of leaves with weight n and this many training errors."""
    n, errors = np.ascontiguousarray(n, float), np.ascontiguousarray(errors, float)
    return estimated_errors(n, errors, confidence_terms(confidence))


def confidence_terms(confidence: float) -> dict[str, float]:
    """A confidence level as the kernels take it."""
    from statistics import NormalDist  # Slow to import.

    return {"log_level": float(np.log(confidence)), "z": -NormalDist().inv_cdf(confidence)}


def prune_cost_complexity(tree: Tree, alpha: float) -> Tree:
    """The smallest subtree that minimises mean impurity + alpha x leaves. An alpha of 0 leaves the tree as it is."""
    return collapse(tree, _weakest_links(tree)[0] <= alpha * (1 + 1e-11)) if alpha else tree


def cost_complexity_path(tree: Tree) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The alpha at which each cut is made, rising from 0 for the whole tree, and the mean impurity after it."""
    alphas, gains = _weakest_links(tree)
    cuts = np.argsort(alphas, kind="stable")[: np.isfinite(alphas).sum()]
    return np.append(0.0, alphas[cuts]), np.cumsum(np.append(tree.objective, gains[cuts]))


@np.errstate(over="ignore")  # The squares of targets past 1e154 are infinite.
def _weakest_links(tree: Tree) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    return weakest_links(tree.parent, tree.arrays.n_children, tree.arrays.gain / tree.arrays.weight[0])
