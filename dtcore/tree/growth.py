"""Grow one tree: every model's trees come from here."""

import math
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.grow import Sapling, Worker
from dtcore.kernels.order import best_first
from dtcore.tree.arrays import STOP, Asks, TreeArrays
from dtcore.tree.frontier import Frontier, Progress
from dtcore.tree.options import Growth
from dtcore.tree.quantiles import midpoints
from dtcore.tree.reshape import collapse
from dtcore.tree.training import Training
from dtcore.tree.tree import Tree

# In the order of kernels/structs.pxd.
_CRITERIA = ("entropy", "gain_ratio", "gini", "error", "squared_error")
_CATEGORICAL_SPLITS = ("subset", "equals", "multiway")
_NO_LIMIT = 2**31 - 1


@dataclass(frozen=True)
class _Units:
    """The powers of two by which growth's weights and targets are smaller than the caller's."""

    weight: int = 0
    target: int = 0
    rounding: float = 0
    """The most by which growth's weights are rounded."""


def grow(
    training: Training,
    y: NDArray[Any],
    weights: NDArray[np.float64] | None,
    growth: Growth,
    *,
    n_classes: int = 0,
    n_threads: int = 1,
    progress: Progress | None = None,
    consume: bool = False,
) -> Tree:
    """Grow a tree on class codes, or on finite targets if `n_classes` is 0. Rows of weight 0 count as absent.

    `progress` is called on this thread with the share of the work that is done. With `consume`, growth reorders
    the training codes themselves, which saves their copy and leaves `training` of no further use.
    """
    sapling, units = _start(training, y, weights, growth, n_classes, consume)
    with Frontier(sapling, n_threads) as frontier:
        if growth.max_leaf_nodes is None:
            frontier.grow_fully(growth.seed, progress)
        else:
            frontier.grow_best_first(growth.seed, growth.max_leaf_nodes, progress)
    records = sapling.journal.arrays(units.rounding if n_classes else 0)
    del sapling, frontier
    tree = Tree(_assemble(records, training, growth, units), training.schema, n_classes, growth.criterion)
    if growth.max_leaf_nodes is None:
        return tree
    make_leaf = np.ones(tree.node_count, bool)
    make_leaf[best_first(tree.arrays.n_children, tree.arrays.gain, growth.max_leaf_nodes)] = False
    return collapse(tree, make_leaf)


def column_gains(
    training: Training, y: NDArray[Any], weights: NDArray[np.float64] | None, growth: Growth, *, n_classes: int = 0
) -> NDArray[np.float64]:
    """Each column's best score at the root: the fall in impurity, or the gain ratio."""
    sapling, units = _start(training, y, weights, growth, n_classes)
    worker = Worker(sapling)
    scores = worker.column_scores(worker.plant(growth.seed))
    if growth.criterion != "gain_ratio":
        scores /= sapling.journal.arrays()["weight"][0]
    return _scaled(scores, 2 * units.target)


def _start(
    training: Training,
    y: NDArray[Any],
    weights: NDArray[np.float64] | None,
    growth: Growth,
    n_classes: int,
    consume: bool = False,
) -> tuple[Sapling, _Units]:
    """Copy the rows that have weight, since growth reorders them, and state the options in growth's units."""
    places = None
    if weights is None or weights.all():
        codes = training.codes if consume else training.codes.copy()
        y = np.array(y, np.int32 if n_classes else np.float64)
        if training.columns.needs_places:
            places = np.arange(len(y), dtype=np.int32)
    else:
        kept = np.flatnonzero(weights)
        codes, y = training.codes.take(kept, axis=0), y[kept].astype(np.int32 if n_classes else np.float64, copy=False)
        weights, places = weights[kept], kept.astype(np.int32)
    weights, weight_unit, total, quantum = _exact_weights(weights, len(y))
    units = _Units(
        weight_unit, 0 if n_classes else _shrink_targets(y), 0 if weights is None or quantum >= 1 else quantum
    )

    least_weight = growth.min_weight_fraction_leaf * total
    if growth.missing == "fractional":
        # Fractions of rows count as fractions; otherwise ever smaller shreds of rows could be split for ever.
        least_weight = max(least_weight, growth.min_samples_leaf * (1 if weights is None else weights.min()))
    least_gain, least_impurity = _scaled(
        np.array([growth.min_impurity_decrease, growth.min_impurity]), -2 * units.target
    )
    n_columns = len(training.schema.columns if training.pool is None else training.pool.runs)
    rules = {
        "criterion": _CRITERIA.index(growth.criterion),
        "categories": _CATEGORICAL_SPLITS.index(growth.categorical_split if training.pool is None else "multiway"),
        "n_classes": n_classes,
        "max_depth": _NO_LIMIT if growth.max_depth is None else min(growth.max_depth, _NO_LIMIT),
        "max_features": growth.max_features if growth.max_features and growth.max_features < n_columns else 0,
        "min_rows_split": min(growth.min_samples_split, _NO_LIMIT),
        "min_rows_leaf": min(growth.min_samples_leaf, _NO_LIMIT),
        "min_weight_leaf": least_weight * (1 - 1e-9),
        "min_gain": float(least_gain) * total,
        "min_impurity": least_impurity,
        "quantum": quantum,
        "fractional": growth.missing == "fractional",
        "stop_unseen": growth.stop_unseen,
        "random_start": growth.random_start,
        "max_sweeps": growth.max_sweeps,
        "ask_missing": training.pool is None,
    }
    labels, targets = (y, None) if n_classes else (None, y)
    return Sapling(training.columns, rules, codes, places, labels, targets, weights), units


def _exact_weights(
    weights: NDArray[np.float64] | None, n_rows: int
) -> tuple[NDArray[np.float64] | None, int, float, float]:
    """New weights whose sums are all exact (None if all are 1), their unit, their total and their quantum.

    A weight is rounded to a multiple of about 2**-52 of the total, and never to zero.
    """
    if weights is None or weights.min() == weights.max() == 1:
        return None, 0, n_rows, math.ldexp(1, n_rows.bit_length() - 52)
    unit = math.frexp(weights.max())[1]
    unit = unit if abs(unit) > 64 else 0
    weights = np.ldexp(weights, -unit)
    quantum = math.ldexp(1, math.frexp(weights.sum())[1] - 52)
    weights /= quantum
    np.maximum(np.rint(weights, out=weights), 1, out=weights)
    weights *= quantum
    return weights, unit, float(weights.sum()), quantum


def _shrink_targets(y: NDArray[np.float64]) -> int:
    """Scale targets in place by a power of two if their squares could leave the range of float64."""
    unit = math.frexp(max(y.max(), -y.min()))[1]
    if abs(unit) < 200:
        return 0
    np.ldexp(y, -unit, out=y)
    return unit


def _scaled(values: NDArray[Any], power: int) -> NDArray[Any]:
    if power == 0:
        return values
    with np.errstate(over="ignore"):
        return np.asarray(np.minimum(np.ldexp(values, power), sys.float_info.max))


def _assemble(arrays: dict[str, NDArray[Any]], training: Training, growth: Growth, units: _Units) -> TreeArrays:
    """Finish the kernels' records: thresholds, the caller's units and queries, and where unseen levels go."""
    n_nodes = len(arrays["asks"])
    low, high = arrays.pop("low"), arrays.pop("high")
    arrays["threshold"] = midpoints(low, high)
    if training.edges:
        cut = np.flatnonzero((arrays["asks"] == Asks.GREATER) & np.isin(arrays["column"], list(training.edges)))
        zero_bin, offset = np.zeros(len(training.schema.columns), np.int64), 0
        for j, (edges, zero) in training.edges.items():
            zero_bin[j], offset = offset + zero, offset + len(edges)
        all_edges = np.concatenate([edges for edges, _ in training.edges.values()])
        arrays["threshold"][cut] = all_edges[zero_bin[arrays["column"][cut]] + low[cut].astype(np.int64)]
    arrays.update(met_missing=arrays["met_missing"].view(bool), edge_start=np.zeros(n_nodes + 1, np.int64))
    arrays["edges"] = np.empty(0)
    if training.pool is not None:
        training.pool.restore(arrays)
    arrays["unseen"] = arrays["missing"] * (arrays["asks"] == Asks.MULTIWAY)
    if growth.stop_unseen:
        lists_both = np.flatnonzero(arrays["level_branch"] == 0)
        arrays["unseen"][np.searchsorted(arrays["level_start"], lists_both, "right") - 1] = STOP
    powers = {
        "weight": units.weight,
        "class_weight": units.weight,
        "mean": units.target,
        "impurity": 2 * units.target,
        "gain": units.weight + 2 * units.target,
    }
    return TreeArrays(**{name: _scaled(array, powers.get(name, 0)) for name, array in arrays.items()})
