"""The conditions on a tree's branches, and the training rows that meet each."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import MISSING, Sets, dense_column
from dtcore.data.schema import Schema
from dtcore.learners.c45 import Examples
from dtcore.tree.arrays import Asks
from dtcore.tree.tree import Tree


class Conditions(NamedTuple):
    """The distinct conditions of a tree's branches."""

    column: NDArray[np.int32]
    asks: NDArray[np.uint8]
    value: NDArray[np.float64]
    """A threshold or a level's code."""
    answer: NDArray[np.bool_]


class Meeting(NamedTuple):
    """Which rows meet some conditions, as kernels/rules/coverage.pyx takes it. A missing value meets none."""

    listed: NDArray[np.int32]
    ranges: NDArray[np.int64]
    bits: list[float]
    """What it takes to state each condition."""


def list_conditions(tree: Tree) -> tuple[Conditions, dict[int, int]]:
    """The conditions, and the one that leads to each node that has rows."""
    arrays, nodes = tree.arrays, np.flatnonzero(tree.arrays.weight > 0)[1:]
    parent = tree.parent[nodes]
    asks, branch = arrays.asks[parent], nodes - tree.first_child[parent]
    multiway, contains = asks == Asks.MULTIWAY, asks == Asks.CONTAINS
    value = np.where(multiway, branch, arrays.threshold[parent])
    value[contains] = arrays.levels[arrays.level_start[parent[contains]]]
    table = np.stack((arrays.column[parent], np.where(multiway, Asks.SUBSET, asks), value, multiway | (branch == 1)), 1)
    # Not np.unique, which on whole rows turns a Ctrl-C into a TypeError.
    order = np.lexsort(table.T[::-1])
    is_first = np.ones(len(table), bool)
    is_first[1:] = (table[order[1:]] != table[order[:-1]]).any(axis=1)
    column, kind, value, answer = table[order[is_first]].T
    conditions = Conditions(column.astype(np.int32), kind.astype(np.uint8), value, answer.astype(bool))
    return conditions, dict(zip(nodes[order].tolist(), (np.cumsum(is_first) - 1).tolist(), strict=True))


def list_rows(
    conditions: Conditions, examples: Examples, schema: Schema, n_classes: int, position: NDArray[np.int32]
) -> Meeting:
    """Sort the rows by each column that is asked about. One more condition follows for each class: to be of it.

    Row i is listed as `position[i]`.
    """
    frame, y, _ = examples
    ranges, bits = np.zeros((len(conditions.asks) + n_classes, 4), np.int64), np.empty(len(conditions.asks))
    by_class = np.argsort(y, kind="stable")
    ranges[len(bits) :, :2] = _equal_ranges(y[by_class], np.arange(n_classes))
    parts, n_listed = [position[by_class]], len(y)
    for column in np.unique(conditions.column).tolist():
        own = np.flatnonzero(conditions.column == column)
        cells: Any = dense_column(frame, schema, column)
        if schema.columns[column].kind == "numeric":
            rows, found, are_inverted, choices = _by_number(cells, conditions.value[own], conditions.answer[own])
            ranges[own, :2], ranges[own[are_inverted], 3] = found + n_listed, len(y)  # The list begins with all rows.
        else:
            rows, found = _by_level(cells, conditions.value[own], conditions.answer[own])
            ranges[own], choices = found + n_listed, schema.columns[column].n_codes
        bits[own] = math.log2(len(schema.columns) * choices)
        parts.append(position[rows])
        n_listed += len(rows)
    return Meeting(np.concatenate(parts), ranges, bits.tolist())


def _by_number(
    cells: NDArray[Any], thresholds: NDArray[np.float64], answers: NDArray[np.bool_]
) -> tuple[NDArray[np.intp], NDArray[np.int64], NDArray[np.bool_], float]:
    """The rows, each condition's range, whether the rows outside it meet the condition, and how many are on offer.

    The rows above the median come first, in order, then the missing ones, then those below. Those at the median are
    left out, which in a flag or a sparse column is most.
    """
    order, n_known = np.argsort(cells), len(cells) - np.count_nonzero(np.isnan(cells))
    values = cells[order[:n_known]].astype(np.float64)
    low, high = _equal_ranges(values, values[[n_known // 2]])[0]
    first_missing, first_below = n_known - high, len(cells) - high
    cuts = np.searchsorted(values, thresholds, "right")
    is_above = cuts >= high
    are_inverted = answers != is_above  # The median meets the condition. Its range then has the missing rows too.
    start = np.where(is_above, cuts - high, np.where(are_inverted, first_missing, first_below))
    stop = np.where(is_above, np.where(are_inverted, first_below, first_missing), first_below + cuts)
    n_distinct = 1 + np.count_nonzero(values[1:] != values[:-1]) + (n_known < len(cells))
    return np.append(order[high:], order[:low]), np.column_stack([start, stop]), are_inverted, 2 * math.sqrt(n_distinct)


def _by_level(
    cells: NDArray[np.int32] | Sets, levels: NDArray[np.float64], answers: NDArray[np.bool_]
) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """The rows of each level asked about and then, for any "no", the known rows; and each condition's ranges."""
    if isinstance(cells, Sets):
        codes, known = cells.items[: cells.start[-1]], ~cells.missing
        owners = np.repeat(np.arange(len(known)), np.diff(cells.start))
    else:
        codes, known, owners = cells, cells != MISSING, np.arange(len(cells))
    asked = np.flatnonzero(np.isin(codes, levels.astype(np.int32)))
    asked = asked[np.argsort(codes[asked], kind="stable")]
    rows = np.append(owners[asked], np.flatnonzero(known & ~answers.all()))
    ranges = np.zeros((len(levels), 4), np.int64)
    ranges[:, :2], ranges[~answers, 2:] = _equal_ranges(codes[asked], levels), (len(asked), len(rows))
    return rows, ranges


def _equal_ranges(rising: NDArray[Any], values: NDArray[Any]) -> NDArray[np.intp]:
    return np.column_stack([np.searchsorted(rising, values, side) for side in ("left", "right")])
