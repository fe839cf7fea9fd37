"""The conditions on a tree's branches, and the training rows that meet each."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import MISSING, Frame, Sets, dense_column
from dtcore.data.schema import Schema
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


def list_rows(conditions: Conditions, frame: Frame, schema: Schema, y: NDArray[np.int32], n_classes: int) -> Meeting:
    """Sort the rows by each column that is asked about. One more condition follows for each class: to be of it."""
    ranges, bits = np.zeros((len(conditions.asks) + n_classes, 4), np.int64), np.empty(len(conditions.asks))
    parts = [np.argsort(y, kind="stable").astype(np.int32)]
    ranges[len(bits) :, :2] = _equal_ranges(y[parts[0]], np.arange(n_classes))
    n_listed = len(y)
    for column in np.unique(conditions.column).tolist():
        own = np.flatnonzero(conditions.column == column)
        cells: Any = dense_column(frame, schema, column)
        if schema.columns[column].kind == "numeric":
            rows, found, choices = _by_number(cells, conditions.value[own], conditions.answer[own])
        else:
            rows, found = _by_level(cells, conditions.value[own], conditions.answer[own])
            choices = schema.columns[column].n_codes
        ranges[own], bits[own] = found + n_listed, math.log2(len(schema.columns) * choices)
        parts.append(rows.astype(np.int32))
        n_listed += len(rows)
    return Meeting(np.concatenate(parts), ranges, bits.tolist())


def _by_number(
    cells: NDArray[Any], thresholds: NDArray[np.float64], answers: NDArray[np.bool_]
) -> tuple[NDArray[np.intp], NDArray[np.int64], float]:
    """The known rows in order, each condition's ranges, and how many conditions the column counts as offering."""
    order = np.argsort(cells)[: len(cells) - np.count_nonzero(np.isnan(cells))]
    values = cells[order].astype(np.float64)
    cuts = np.searchsorted(values, thresholds, "right")
    ranges = np.zeros((len(cuts), 4), np.int64)
    ranges[:, 0], ranges[:, 1] = np.where(answers, cuts, 0), np.where(answers, len(order), cuts)
    n_distinct = 1 + np.count_nonzero(values[1:] != values[:-1]) + (len(order) < len(cells))
    return order, ranges, 2 * math.sqrt(n_distinct)


def _by_level(
    cells: NDArray[np.int32] | Sets, levels: NDArray[np.float64], answers: NDArray[np.bool_]
) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """The rows of each level asked about and then the known rows, and each condition's ranges."""
    if isinstance(cells, Sets):
        codes, known = cells.items[: cells.start[-1]], ~cells.missing
        owners = np.repeat(np.arange(len(known)), np.diff(cells.start))
    else:
        codes, known, owners = cells, cells != MISSING, np.arange(len(cells))
    asked = np.flatnonzero(np.isin(codes, levels.astype(np.int32)))
    asked = asked[np.argsort(codes[asked], kind="stable")]
    rows = np.append(owners[asked], np.flatnonzero(known))
    ranges = np.zeros((len(levels), 4), np.int64)
    ranges[:, :2], ranges[~answers, 2:] = _equal_ranges(codes[asked], levels), (len(asked), len(rows))
    return rows, ranges


def _equal_ranges(rising: NDArray[Any], values: NDArray[Any]) -> NDArray[np.intp]:
    return np.column_stack([np.searchsorted(rising, values, side) for side in ("left", "right")])
