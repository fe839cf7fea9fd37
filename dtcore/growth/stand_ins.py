"""Columns of one byte that growth searches in place of a categorical column, and the way back to sets of levels.

A regularized column has a stand-in for its common levels, which is searched by subsets, and one for each of its target
statistics, which is cut like a number. A column that is split in order has one, of its levels' ranks.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import starts
from dtcore.data.schema import Schema
from dtcore.growth.searched import Holds
from dtcore.growth.target_statistics import (
    N_FOLDS,
    ROWS,
    WEIGHT,
    Statistic,
    cells_of,
    count_statistics,
    fit_statistics,
    responses,
    tally,
)
from dtcore.kernels.predict.walk import min_down
from dtcore.tree.arrays import Asks
from dtcore.tree.reshape import swap_branches
from dtcore.tree.tree import Tree

FEW_LEVELS = 32
"""Up to this many, "auto" searches all subsets."""
_COMMON_SHARE, _COMMON_ROWS = 0.01, 30
"""What a level needs to be judged by its own rows."""
_NODE_ROWS = 50
"""A node may choose among the common levels only if it has this many rows for each."""
_MOST_CODES = 255
_LEVELS_A_ROW = 16
"""A node may ask about a statistic only if it has a row for this many levels, or a deep tree would be all lists."""


class StandIn(NamedTuple):
    """The place of a stand-in among growth's columns. A missing value has the code `n_codes`."""

    position: int
    holds: Holds
    n_codes: int


@dataclass(frozen=True, eq=False, repr=False)
class LevelCodes:
    """The codes of one stand-in, for one tree."""

    place: StandIn
    column: int
    """In the schema."""
    by_level: NDArray[np.uint8]
    """By which the finished tree sends a level."""
    unseen: int
    by_fold: NDArray[np.uint8]
    """folds x levels: by which a training row is sent."""
    min_rows: int = 0

    def of_rows(self, cells: NDArray[np.intp]) -> NDArray[np.uint8]:
        """The training rows' codes, from their `cells_of`."""
        return np.insert(self.by_fold, 0, self.place.n_codes, axis=1).take(cells)


class Recoding(NamedTuple):
    """A categorical column and its stand-ins, of which the first has the column's own place."""

    column: int
    n_levels: int
    places: tuple[StandIn, ...]

    def fit(self, counts: NDArray[np.float64]) -> list[LevelCodes]:
        """The stand-ins' codes, from the column's tally."""
        first, *others = self.places
        rows, weight = counts[ROWS].sum(axis=0), counts[WEIGHT].sum(axis=0)
        if first.holds == Holds.NUMBERS:
            ranks = np.arange(self.n_levels) * first.n_codes // self.n_levels
            return [self._fixed(first, ranks, ranks[np.searchsorted(weight.cumsum(), weight.sum() / 2)])]
        common = np.flatnonzero(rows >= max(_COMMON_ROWS, _COMMON_SHARE * rows.sum()))
        common = np.sort(common[np.argsort(-rows[common], kind="stable")[: first.n_codes - 1]])
        codes = np.zeros(self.n_levels, np.uint8)
        codes[common] = 1 + np.arange(len(common))
        return [
            replace(self._fixed(first, codes, 0), min_rows=_NODE_ROWS * len(common)),
            *(self._binned(place, each, weight) for place, each in zip(others, fit_statistics(counts), strict=True)),
        ]

    def _fixed(self, place: StandIn, codes: NDArray[Any], unseen: int) -> LevelCodes:
        codes = codes.astype(np.uint8)
        return LevelCodes(place, self.column, codes, int(unseen), np.broadcast_to(codes, (N_FOLDS, self.n_levels)))

    def _binned(self, place: StandIn, statistic: Statistic | None, weight: NDArray[np.float64]) -> LevelCodes:
        """Every bin holds a level of the finished tree, or the unseen ones, so every cut divides some of those."""
        if statistic is None:
            return self._fixed(place, np.zeros(self.n_levels), 0)
        values, ranks = np.unique(np.append(statistic.by_level, [0.0]), return_inverse=True)
        last = np.arange(len(values) - 1)
        if len(values) > place.n_codes:
            below = np.bincount(ranks[:-1], weight, len(values)).cumsum()
            last = np.searchsorted(below, np.arange(1, place.n_codes) / place.n_codes * below[-1])
            last = np.unique(np.minimum(last, len(values) - 2))
        edges = (values[last] + values[last + 1]) / 2
        by_level, by_fold = (np.searchsorted(edges, each).astype(np.uint8) for each in statistic)
        unseen = int(np.searchsorted(edges, 0.0))
        min_rows = int(np.count_nonzero(by_level != unseen)) // _LEVELS_A_ROW
        return LevelCodes(place, self.column, by_level, unseen, by_fold, min_rows)


def plan_recodings(schema: Schema, categorical_split: str, in_order: Collection[int], n_classes: int) -> list[Recoding]:
    """For the columns `in_order`, and those that the option regularizes. Statistics come after the schema's columns."""
    most_plain = {"auto": FEW_LEVELS, "regularized": 2}.get(categorical_split, np.inf)
    recodings, index = [], len(schema.columns)
    for j in np.flatnonzero(schema.categorical).tolist():
        n_levels = schema.columns[j].n_codes
        if j in in_order and n_levels:
            recodings.append(Recoding(j, n_levels, (StandIn(j, Holds.NUMBERS, min(n_levels, _MOST_CODES)),)))
        elif n_levels > most_plain:
            common = StandIn(j, Holds.CATEGORIES, min(n_levels, FEW_LEVELS) + 1)
            indices = range(index, index + count_statistics(n_classes))
            statistics = (StandIn(each, Holds.NUMBERS, min(n_levels + 1, _MOST_CODES)) for each in indices)
            recodings.append(Recoding(j, n_levels, (common, *statistics)))
            index = indices.stop
    return recodings


def tally_columns(
    recodings: Sequence[Recoding],
    columns: Iterable[NDArray[np.int32]],
    folds: NDArray[np.intp],
    y: NDArray[Any],
    weights: NDArray[np.float64] | None,
    n_classes: int,
) -> Iterator[tuple[NDArray[np.intp], NDArray[np.float64]]]:
    """For each recoding in turn, the rows' cells and their tally."""
    added = responses(y, weights, n_classes)
    for recoding, codes in zip(recodings, columns, strict=True):
        cells = cells_of(codes, recoding.n_levels, folds)
        yield cells, tally(cells, recoding.n_levels, weights, added[: len(recoding.places) - 1])


def restore_levels(tree: Tree, stand_ins: Sequence[LevelCodes]) -> Tree:
    """Turn the queries about stand-ins into sets of levels. Unseen levels answer no, so some branches change places."""
    old = tree.arrays
    asks, column, threshold = old.asks.copy(), old.column.copy(), old.threshold.copy()
    owners = np.repeat(np.arange(tree.node_count), np.diff(old.level_start))
    is_plain = ~np.isin(old.column[owners], [each.place.position for each in stand_ins])
    listed = [(owners[is_plain], old.levels[is_plain], old.level_branch[is_plain])]
    swapped = np.zeros(tree.node_count, bool)
    for each in stand_ins:
        nodes = np.flatnonzero(old.column == each.place.position)
        column[nodes] = each.column
        nodes = nodes[old.asks[nodes] != Asks.MISSING]
        if not len(nodes):
            continue
        if each.place.holds == Holds.NUMBERS:
            no, yes = _codes_around_cuts(tree, nodes, each.place.n_codes)
        else:
            yes = np.zeros((len(nodes), each.place.n_codes), bool)
            own = old.column[owners] == each.place.position
            yes[np.searchsorted(nodes, owners[own]), old.levels[own]] = True
            no = ~yes
        # Where no unseen level can arrive, the shorter list is kept.
        sizes = np.bincount(each.by_level, minlength=each.place.n_codes)
        swapped[nodes] = yes[:, each.unseen] | (~no[:, each.unseen] & (no @ sizes < yes @ sizes))
        levels = np.flatnonzero(each.by_level != each.unseen)
        at, found = np.nonzero(np.where(swapped[nodes, None], no, yes)[:, each.by_level[levels]])
        listed.append((nodes[at], levels[found].astype(np.int32), np.ones(len(at), np.int32)))
        asks[nodes], threshold[nodes] = Asks.SUBSET, 0
    owners, all_levels, branches = map(np.concatenate, zip(*listed, strict=True))
    order = np.argsort(owners, kind="stable")
    arrays = replace(
        old,
        asks=asks,
        column=column,
        threshold=threshold,
        level_start=starts(np.bincount(owners, minlength=tree.node_count)),
        levels=all_levels[order],
        level_branch=branches[order],
    )
    return swap_branches(replace(tree, arrays=arrays), swapped)


def _codes_around_cuts(tree: Tree, nodes: NDArray[np.intp], n_codes: int) -> tuple[NDArray[np.bool_], ...]:
    """nodes x codes: those below each node's threshold and those above, of the ones that its ancestors let through."""
    cuts, no_child = tree.arrays.threshold[nodes], tree.first_child[nodes]
    most, negated_least = np.full((2, tree.node_count), np.inf)
    most[no_child], negated_least[no_child + 1] = cuts, -cuts
    codes = np.arange(n_codes)
    above = codes > cuts[:, None]
    return (
        ~above & (codes > -min_down(tree.parent, negated_least)[nodes, None]),
        above & (codes <= min_down(tree.parent, most)[nodes, None]),
    )
