"""Grow one tree: every model's trees come from here."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import call
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.growth.encoded_table import EncodedTable
from dtcore.growth.frontier import Frontier
from dtcore.growth.options import Growth
from dtcore.growth.settings import Settings
from dtcore.growth.stand_ins import LevelCodes, restore_levels
from dtcore.growth.units import Units, WeightRange, scaled
from dtcore.kernels.encode.quantiles import midpoints
from dtcore.kernels.grow.best_first import best_first
from dtcore.kernels.grow.grow import Worker
from dtcore.progress import Progress
from dtcore.threads import run_all
from dtcore.tree.arrays import STOP, Asks, TreeArrays
from dtcore.tree.criteria import CRITERIA, check_targets
from dtcore.tree.reshape import collapse
from dtcore.tree.tree import Tree

_ROWS_WORTH_THREADS = 500_000


class Start(NamedTuple):
    """What one tree's growth starts from."""

    rows: tuple[Any, ...]
    """The codes, ids, labels, targets and weights of the rows that have weight, for growth to reorder."""
    settings: Settings
    units: Units
    stand_ins: Sequence[LevelCodes]


def grow(
    training: EncodedTable,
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
    rows, settings, units, stand_ins = start(training, y, weights, growth, n_classes, consume, n_threads)
    growing = settings.growing_tree(training.columns, *rows)
    is_unlimited = growth.max_depth is None and growth.c45 is None
    frontier = Frontier(growing, n_threads, warns_of_chains=growth.criterion == "gain_ratio" and is_unlimited)
    if growth.max_leaf_nodes is None:
        frontier.grow_fully(growth.seed, progress)
    else:
        frontier.grow_best_first(growth.seed, growth.max_leaf_nodes, progress)
    was_rounded = n_classes and not settings.options["whole_weights"]
    records = growing.journal.arrays(units.rounding if was_rounded else 0, n_threads)
    del rows, growing, frontier
    return finish(records, training, growth, units, n_classes, stand_ins)


def finish(
    records: dict[str, NDArray[Any]],
    training: EncodedTable,
    growth: Growth,
    units: Units,
    n_classes: int,
    stand_ins: Sequence[LevelCodes],
) -> Tree:
    """The tree of a journal's arrays, without the splits past its leaf budget."""
    tree = Tree(_assemble(records, training, growth, units), training.schema, n_classes, growth.criterion)
    if growth.max_leaf_nodes is not None:
        make_leaf = np.ones(tree.node_count, bool)
        make_leaf[best_first(tree.arrays.n_children, tree.arrays.gain, growth.max_leaf_nodes)] = False
        tree = collapse(tree, make_leaf)
    return restore_levels(tree, stand_ins) if stand_ins else tree


def column_gains(
    training: EncodedTable, y: NDArray[Any], weights: NDArray[np.float64] | None, growth: Growth, *, n_classes: int = 0
) -> NDArray[np.float64]:
    """Each column's best score at the root: the fall in impurity, or the gain ratio."""
    rows, settings, units, stand_ins = start(training, y, weights, growth, n_classes)
    growing = settings.growing_tree(training.columns, *rows)
    worker = Worker(growing)
    scores = worker.column_scores(worker.open_root(growth.seed))
    if growth.criterion != "gain_ratio":
        scores /= growing.journal.arrays()["weight"][0]
    for each in stand_ins:
        scores[each.column] = max(scores[each.column], scores[each.place.position])
    return scaled(scores[: len(training.schema.columns)], CRITERIA[growth.criterion].target_power * units.target)


def start(
    training: EncodedTable,
    y: NDArray[Any],
    weights: NDArray[np.float64] | None,
    growth: Growth,
    n_classes: int,
    consume: bool = False,
    n_threads: int = 1,
) -> Start:
    """Copy the rows that have weight, since growth reorders them, and state the options in growth's units."""
    kept: Any = slice(None)
    if weights is None or weights.min() > 0:
        jobs: list[Callable[[], Any]] = [
            lambda: training.codes if consume else training.codes.copy(),
            partial(np.array, y, np.int32 if n_classes else np.float64),
            lambda: np.arange(len(training.codes), dtype=np.int32) if training.columns.needs_row_ids else None,
        ]
        codes, y, row_ids = run_all(call, jobs, n_threads if len(y) > _ROWS_WORTH_THREADS else 1)
    else:
        kept = np.flatnonzero(weights > 0)
        codes, y = training.codes.take(kept, axis=0), y[kept].astype(np.int32 if n_classes else np.float64, copy=False)
        weights, row_ids = weights[kept], kept.astype(np.int32)
    check_targets(growth.criterion, y)
    largest_target = 0 if n_classes else max(y.max(), -y.min())
    extent = WeightRange.of(weights, len(y))
    units = Units.choose(extent, largest_target, as_rows=growth.c45 is not None)
    are_whole = units.weighted and units.quantum <= 1 and units.weight == 0 and _are_whole(weights)
    if are_whole:  # As a forest's are. They are exact already.
        weights = np.array(weights)
    else:
        weights = units.exact_weights(weights)
        extent = WeightRange.of(weights, len(y))
    y = scaled(y, -units.target)
    stand_ins = training.write_stand_ins(codes, kept, y, weights, n_classes)
    settings = Settings.of(training, growth, units, extent, n_classes, stand_ins, are_whole)
    labels, targets = (y, None) if n_classes else (None, y)
    return Start((codes, row_ids, labels, targets, weights), settings, units, stand_ins)


def _are_whole(weights: NDArray[np.float64] | None) -> bool:
    return weights is not None and bool((np.rint(weights) == weights).all())


def _assemble(arrays: dict[str, NDArray[Any]], training: EncodedTable, growth: Growth, units: Units) -> TreeArrays:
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
    impurity_power = CRITERIA[growth.criterion].target_power * units.target
    powers = {
        "weight": units.weight,
        "class_weight": units.weight,
        "mean": units.target,
        "impurity": impurity_power,
        "gain": units.weight + impurity_power,
    }
    return TreeArrays(**{name: scaled(array, powers.get(name, 0)) for name, array in arrays.items()})
