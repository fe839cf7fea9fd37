"""Learn a decision list, and prune one on held-out rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame, dense_column, starts, take, take_runs
from dtcore.data.schema import Schema
from dtcore.kernels.encode.quantiles import midpoints
from dtcore.kernels.rules.evidence import NEGLIGIBLE, RuleCounter
from dtcore.progress import Progress
from dtcore.rules.items import Items, Run, list_items
from dtcore.rules.rank_evidence import batches, rank_evidence
from dtcore.rules.rule_list import RULE_LISTS, RuleArrays, RuleList
from dtcore.tree.arrays import Asks
from dtcore.tree.heldout import HeldOut


def learn_list(
    frame: Frame,
    schema: Schema,
    y: NDArray[np.int32],
    weights: NDArray[np.float64] | None,
    *,
    n_classes: int,
    alphas: NDArray[np.float64],
    max_conditions: int = 1,
    progress: Progress | None = None,
) -> RuleList:
    """The ranked evidence, less the rules that are beaten by another class on the training rows left for them.

    `alphas` has an entry for each column. The default is the majority of the rows that no rule covers, or of all.
    """
    frame, y, counts = _with_weight(frame, y, weights)
    items = list_items(frame, schema)
    counter = RuleCounter(items, y, counts, n_classes)
    ranges, labels, *_ = rank_evidence(items, counter, alphas, max_conditions, progress)
    taken = np.zeros(len(y), bool)
    keep = np.ones(len(ranges), bool)
    for batch in batches(ranges, items):
        if taken.all():  # No row is left to outweigh a rule.
            break
        keep[batch] = counter.screen(ranges[batch], labels[batch], taken)
    ranges = ranges[keep]
    sizes, classes, class_weight = _class_weights(ranges, items, counter)
    default = np.bincount(y, counts if counts[~taken].sum() < NEGLIGIBLE else counts * ~taken)
    met = np.flatnonzero(default)
    real = ranges[..., 0] >= 0
    arrays = RuleArrays(
        condition_start=starts(np.append(real.sum(axis=1), 0)),
        **_conditions(ranges[real], items, schema),
        class_start=starts(np.append(sizes, len(met))),
        classes=np.append(classes, met).astype(np.int32),
        class_weight=np.append(class_weight, default[met]),
    )
    # The odds give one alpha to all the other classes together.
    return RuleList(arrays, schema, n_classes, float(alphas.min()) / max(n_classes - 1, 1))


def _class_weights(
    ranges: NDArray[np.int32], items: Items, counter: RuleCounter
) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64]]:
    """Each rule's number of classes, then those and their weights. A column's thresholds are counted as they nest."""
    first, stop = ranges[:, 0].T
    shared_end = np.where(first == items.run_start[items.run_of[first]], first, -1 - stop)
    order = np.lexsort((stop - first, shared_end, (ranges[..., 0] >= 0).sum(axis=1)))
    nested = ranges[order]
    _, bounds, classes, weights = zip(*(counter.count(nested[b]) for b in batches(nested, items)), strict=True)
    start, entries = take_runs(starts(np.concatenate([*map(np.diff, bounds)])), np.argsort(order))
    return np.diff(start), np.concatenate(classes)[entries], np.concatenate(weights)[entries]


def prune_list(model: RuleList, heldout: HeldOut) -> RuleList:
    """Drop rules by `RuleCounter.prune` until none goes. The held-out accuracy never falls."""
    if heldout.weights is not None and not heldout.weights.any():
        raise ValueError("there are no held-out rows with any weight")
    frame, y, counts = _with_weight(*heldout)
    if (y < 0).all():
        raise ValueError("no held-out row has a class that was seen in training")
    items = list_items(_fill_in(frame, model), model.schema)
    counter, ranges = RuleCounter(items, y, counts, model.n_classes), _ranges(model.arrays, items)
    answers, kept = model.majorities.astype(np.int32), np.arange(len(model) - 1)
    while not (keep := counter.prune(ranges[kept], answers[kept], int(answers[-1]))).all():
        kept = kept[keep]
    chosen = np.zeros(len(model), bool)
    chosen[kept] = chosen[-1] = True
    return replace(model, arrays=_select(model.arrays, chosen))


def _with_weight(
    frame: Frame, y: NDArray[Any], weights: NDArray[np.float64] | None
) -> tuple[Frame, NDArray[np.int32], NDArray[np.float64]]:
    if weights is None:
        return frame, np.ascontiguousarray(y, np.int32), np.ones(len(y))
    if not weights.all():
        frame, y, weights = take(frame, weights > 0), y[weights > 0], weights[weights > 0]
    if weights.mean() < 1:
        weights = weights / float(weights.max())
        weights /= float(weights.mean())
    return frame, np.ascontiguousarray(y, np.int32), weights


def _conditions(ranges: NDArray[np.int32], items: Items, schema: Schema) -> dict[str, NDArray[Any]]:
    """Ranges of items as the fields of RuleArrays."""
    first, stop = ranges.T
    run = items.run_of[first]
    kind, column = items.run_kind[run], items.run_column[run]
    from_start, to_end = first == items.run_start[run], stop == items.run_start[run + 1]
    is_level, is_missing = kind == Run.LEVELS, kind == Run.MISSING
    is_known = (kind == Run.NUMBERS) & from_start & to_end
    below = (kind == Run.NEGATIVE) | ((kind == Run.NUMBERS) & from_start)
    # Beyond the last of a sparse matrix's negative values, and before its first positive one, lies 0.
    low = np.where(below, items.values[stop - 1], np.where(from_start, 0, items.values[first - 1]))
    high = np.where(below, np.where(to_end, 0, items.values.take(stop, mode="wrap")), items.values[first])
    asks = np.select(
        [is_missing | is_known, is_level & schema.categorical[column], is_level],
        [Asks.MISSING, Asks.SUBSET, Asks.CONTAINS],
        Asks.GREATER,
    )
    return {
        "asks": asks.astype(np.uint8),
        "column": column.astype(np.int32),
        "threshold": np.where(asks == Asks.GREATER, midpoints(low, high), 0.0),
        "answer": ~below,
        "missing": is_missing,
        "level_start": starts(is_level),
        "levels": items.values[first[is_level]].astype(np.int32),
    }


def _fill_in(frame: Frame, model: RuleList) -> Frame:
    """Make dense the sparse columns in which a cell that is not stored meets some condition."""
    if frame.sparse is None:
        return frame
    arrays = model.arrays
    by_zero = (arrays.asks != Asks.GREATER) | ((arrays.threshold < 0) == arrays.answer)
    columns = np.unique(arrays.column[by_zero if frame.sparse.absent == 0 else arrays.missing]).tolist()
    return replace(frame, columns=frame.columns | {j: dense_column(frame, model.schema, j) for j in columns})


def _ranges(arrays: RuleArrays, items: Items) -> NDArray[np.int32]:
    """The inverse of `_conditions`, for the items of other rows: rules x conditions x (first, stop)."""
    # With one key for all of a column's known values, and complex numbers sorting as pairs, one search finds them all.
    keys = _pairs((2 * items.run_column + (items.run_kind == Run.MISSING))[items.run_of], items.values)
    order = np.argsort(keys, kind="stable")
    low, high = np.full((2, len(arrays.asks)), [[-np.inf], [np.inf]])
    greater, listed = arrays.asks == Asks.GREATER, np.diff(arrays.level_start) > 0
    with np.errstate(over="ignore"):
        low[greater & arrays.answer] = np.nextafter(arrays.threshold[greater & arrays.answer], np.inf)
    high[greater & ~arrays.answer] = arrays.threshold[greater & ~arrays.answer]
    low[listed] = high[listed] = arrays.levels[arrays.level_start[:-1][listed]]
    key = 2 * arrays.column.astype(np.int64) + arrays.missing
    first = np.searchsorted(keys[order], _pairs(key, low))
    size = np.searchsorted(keys[order], _pairs(key, high), "right") - first
    first = np.append(order, 0)[first] * (size > 0)
    lengths = np.diff(arrays.condition_start)
    ranges = np.full((len(lengths), lengths.max(), 2), -1, np.int32)
    ranges[np.arange(lengths.max()) < lengths[:, None]] = np.stack((first, first + size), axis=1)
    return ranges


def _pairs(major: NDArray[Any], minor: NDArray[np.float64]) -> NDArray[np.complex128]:
    return np.stack((major, minor), axis=1).view(np.complex128).ravel()


def _select(arrays: RuleArrays, rules: NDArray[np.bool_]) -> RuleArrays:
    old = vars(arrays)
    new: dict[str, NDArray[Any]] = {}
    conditions = np.repeat(rules, np.diff(arrays.condition_start))
    for start, lists in RULE_LISTS.items():
        owners = conditions if start == "level_start" else rules
        sizes = np.diff(old[start])
        new[start] = starts(sizes[owners])
        new.update({name: old[name][np.repeat(owners, sizes)] for name in lists})
    return RuleArrays(**new)
