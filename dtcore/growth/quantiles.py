"""Quantiles, and the fixed edges that `max_bins` allows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Floats, starts
from dtcore.kernels.encode.quantiles import N_BUCKETS, count_buckets, find_in_buckets, merge_buckets, midpoints
from dtcore.kernels.encode.selection import N_CELLS, CellCounter
from dtcore.threads import row_chunks

Weights: TypeAlias = NDArray[np.float64] | None

_CHUNK = 1 << 15
_MAX_SORTED = 1 << 18
"""Rows up to which sorting a column is quicker than counting it."""
_LEAST_ROWS_A_BIN, _LEAST_IN_CELLS, _MAX_IN_CELLS = 128, 1 << 14, 1 << 24
"""The rows for which cells of equal width are tried first."""


@dataclass(frozen=True, eq=False, repr=False)
class Ranked:
    """A column's known values in order, with the running weight, and whether any is missing.

    A stretch in which no edge falls may be cut down to its least and largest value.
    """

    values: NDArray[np.float64]
    running: NDArray[np.float64]
    has_missing: bool

    @classmethod
    def of(cls, values: Floats, weights: Weights) -> "Ranked":
        if weights is None:
            ordered, running = np.sort(values), np.arange(1.0, len(values) + 1)
        else:
            kept = np.flatnonzero(weights)
            order = kept[np.argsort(values[kept])]
            ordered, running = values[order], np.cumsum(weights[order])
        n_known = int(np.searchsorted(ordered, ordered.dtype.type(np.nan)))
        return cls(ordered[:n_known].astype(np.float64, copy=False), running[:n_known], n_known < len(ordered))

    def among(self, stretches: NDArray[np.float64], has_missing: bool) -> "Ranked":
        """These values with the rest of their column, given as rising stretches (weight, least, largest)."""
        ends = stretches[:, 1:].ravel()
        places = np.searchsorted(self.values, ends)
        steps = np.insert(np.diff(self.running, prepend=0), places, np.outer(stretches[:, 0], [1, 0]).ravel())
        return Ranked(np.insert(self.values, places, ends), np.cumsum(steps), has_missing)

    def median(self) -> float:
        """Where just half of the weight lies below a gap, the middle of that."""
        places = (np.searchsorted(self.running, self.running[-1] / 2, side) for side in ("left", "right"))
        low, high = (float(self.values.take(place, mode="clip")) for place in places)
        return low if low == high or np.isinf(low) else low / 2 + high / 2

    def quantiles(self, shares: Sequence[float]) -> NDArray[np.float64]:
        """For each share, the least value that has so much of the weight at or below it. Beyond 1, the largest."""
        places = np.searchsorted(self.running, np.multiply(shares, self.running[-1]))
        return np.asarray(self.values.take(places, mode="clip"))

    def edges(self, max_bins: int) -> NDArray[np.float64] | None:
        """Rising thresholds between intervals of about equal weight; None if each distinct value can have its own.

        Missing values take one of the `max_bins`. Edge k follows the least value at which the running weight reaches
        k / bins of the total, or precedes it if it is the largest.
        """
        values, n_bins = self.values, max_bins - self.has_missing
        if np.count_nonzero(values[1:] != values[:-1]) < n_bins:
            return None
        above = np.searchsorted(values, values[_quantile_places(self.running, n_bins)], "right")
        above = np.unique(np.minimum(above, np.searchsorted(values, values[-1])))
        return midpoints(values[above - 1], values[above])


def _quantile_places(running: NDArray[np.float64], n_bins: int) -> NDArray[np.intp]:
    if abs(power := math.frexp(running[-1])[1]) > 500:
        running = np.ldexp(running, -power)  # A power of two changes no comparison, and keeps the products in range.
    return np.asarray(np.searchsorted(running * n_bins, np.arange(1, n_bins) * float(running[-1])))


@dataclass(frozen=True)
class Ruler:
    """How values are dealt into buckets. Any ruler gives the same edges; one that suits the column costs less."""

    center: float
    scale: float

    @classmethod
    def of(cls, sample: Floats) -> "Ruler":
        finite = np.sort(sample[np.isfinite(sample)]).astype(np.float64)
        if not len(finite):
            return cls(0.0, 1.0)
        center = float(finite[len(finite) // 2])
        reach = max(float(finite[-1]) - center, center - float(finite[0]))
        return cls(center, 1 / reach if 1e-300 < reach < 1e300 else 1.0)


@dataclass(frozen=True, eq=False, repr=False)
class Census:
    """The first pass over a column. Those of its parts, made with one ruler, add up to that of the whole."""

    ruler: Ruler
    buckets: NDArray[np.intp]
    """The buckets that have weight, rising."""
    counts: NDArray[np.float64]
    """Each one's weight, least value and largest value."""

    @classmethod
    def from_table(cls, ruler: Ruler, table: NDArray[np.float64]) -> "Census":
        buckets = np.flatnonzero(table[:, 0] > 0)
        return cls(ruler, buckets, table.take(buckets, axis=0))

    def __add__(self, other: "Census") -> "Census":
        return Census(self.ruler, *merge_buckets(self.buckets, self.counts, other.buckets, other.counts))

    @property
    def has_missing(self) -> bool:
        return bool(N_BUCKETS - 1 in self.buckets[-1:])

    @property
    def stretches(self) -> NDArray[np.float64]:
        """The counts of the known values."""
        return self.counts[: len(self.counts) - self.has_missing]

    def wanted(self, max_bins: int) -> NDArray[np.bool_]:
        """By bucket, whether the second pass needs its values: it has several, and an edge may fall among them."""
        wanted = np.zeros(N_BUCKETS, bool)
        wanted[self.buckets[: len(self.stretches)]] = unsettled(self.stretches, max_bins - self.has_missing)
        return wanted

    def ranked(self, wanted: NDArray[np.bool_], values: Floats, weights: Weights) -> Ranked:
        """The column, given what `select` found in all its parts."""
        rest = self.counts[~wanted[self.buckets] & (self.buckets < N_BUCKETS - 1)]
        return Ranked.of(values, weights).among(rest, self.has_missing)


def near_edges(stretches: NDArray[np.float64], n_bins: int) -> NDArray[np.bool_]:
    """Which of a column's rising stretches (weight, least, largest) may hold an edge, or lie just below one."""
    chosen = np.full(len(stretches), len(stretches) <= n_bins)
    if len(stretches) > n_bins:
        chosen[_quantile_places(np.cumsum(stretches[:, 0]), n_bins)] = chosen[-1] = True
    return chosen


def unsettled(stretches: NDArray[np.float64], n_bins: int) -> NDArray[np.bool_]:
    """Those `near_edges` that have several values."""
    chosen = near_edges(stretches, n_bins)
    chosen &= stretches[:, 1] < stretches[:, 2]
    return chosen


def select(values: Floats, weights: Weights, ruler: Ruler, wanted: NDArray[np.bool_]) -> tuple[Floats, Weights]:
    """The second pass: the values in the wanted buckets, a few percent of most columns, and their weights."""
    places = find_in_buckets(values, ruler.center, ruler.scale, wanted)
    return values[places], None if weights is None else weights[places]


def _chunks(columns: Sequence[Floats], weights: Weights) -> list[tuple[slice, Weights]]:
    return [(rows, None if weights is None else weights[rows]) for rows in row_chunks(len(columns[0]), _CHUNK)]


def count_columns(columns: Sequence[Floats], weights: Weights, rulers: Sequence[Ruler]) -> list[Census]:
    """The first pass over several columns, in chunks of rows so that a matrix is read from memory once."""
    tables = [np.tile([0, np.inf, -np.inf], (N_BUCKETS, 1)) for _ in columns]
    for rows, part in _chunks(columns, weights):
        for values, ruler, table in zip(columns, rulers, tables, strict=True):
            count_buckets(values[rows], part, ruler.center, ruler.scale, table)
    return list(map(Census.from_table, rulers, tables))


def select_columns(
    columns: Sequence[Floats], weights: Weights, rulers: Sequence[Ruler], wanted: Sequence[NDArray[np.bool_]]
) -> Iterator[tuple[Floats, Weights]]:
    """The second pass over several columns."""
    found: list[list[tuple[Any, Any]]] = [[(values[:0], np.empty(0))] for values in columns]
    needed = [j for j in range(len(columns)) if wanted[j].any()]
    for rows, part in _chunks(columns, weights):
        for j in needed:
            found[j].append(select(columns[j][rows], part, rulers[j], wanted[j]))
    while found:
        pieces, parts = zip(*found.pop(0), strict=True)
        yield np.concatenate(pieces), None if weights is None else np.concatenate(parts)


def quantile_edges(columns: Sequence[Floats], weights: Weights, max_bins: int) -> list[NDArray[np.float64] | None]:
    """Each column's `Ranked.edges`. A long table is read a few times, and no column is copied."""
    n_rows = len(columns[0])
    edges: list[NDArray[np.float64] | None] = [None] * len(columns)
    if weights is None and max(_LEAST_ROWS_A_BIN * max_bins, _LEAST_IN_CELLS) <= n_rows <= _MAX_IN_CELLS:
        varied = [j for j, values in enumerate(columns) if len(np.unique(values[:: n_rows // 128])) > 64]
        for j, found in zip(varied, _edges_by_cells([columns[j] for j in varied], max_bins), strict=True):
            edges[j] = found
    others = [j for j, found in enumerate(edges) if found is None]
    for j, ranked in zip(others, _rank([columns[j] for j in others], weights, max_bins), strict=True):
        edges[j] = ranked.edges(max_bins)
    return edges


def _rank(columns: Sequence[Floats], weights: Weights, max_bins: int) -> Iterator[Ranked]:
    if not columns or (n_rows := len(columns[0])) <= _MAX_SORTED:
        yield from (Ranked.of(values, weights) for values in columns)
        return
    rulers = [Ruler.of(values[:: n_rows // 1024]) for values in columns]
    censuses = count_columns(columns, weights, rulers)
    wanted = [each.wanted(max_bins) for each in censuses]
    for each, chosen, found in zip(censuses, wanted, select_columns(columns, weights, rulers, wanted), strict=True):
        yield each.ranked(chosen, *found)


def _edges_by_cells(columns: Sequence[Floats], max_bins: int) -> list[NDArray[np.float64] | None]:
    """None for a column that has missing values or few others, or whose values crowd into few cells."""
    if not columns:
        return []
    counter, n_rows = CellCounter(len(columns)), len(columns[0])
    for values in columns:
        sample = np.sort(values[:: max(1, n_rows // 512)])
        low, high = float(sample[1]), float(sample[-2])
        counter.add(values, *((low, N_CELLS / (high - low)) if 1e-300 < high - low < 1e300 else (0, 0)))
    counts = counter.count()
    running = np.cumsum(counts, axis=1)
    wanted, ranks = np.zeros(counts.shape, bool), -(-np.arange(1, max_bins) * n_rows // max_bins)
    for chosen, below in zip(wanted, running, strict=True):
        # The cells of the values on either side of each edge, the first with any missing ones, and the last two.
        cells, last = np.searchsorted(below, ranks), np.searchsorted(below, n_rows)
        chosen[cells] = chosen[np.searchsorted(below, np.minimum(below[cells] + 1, n_rows))] = True
        chosen[[0, last, np.searchsorted(below, below[max(last - 1, 0)])]] = True
    wanted[(counts * wanted).sum(axis=1) > n_rows // 4] = False
    start = starts((counts * wanted).sum(axis=1) + 1)
    selected, edges = counter.select(wanted, start), []
    for j, chosen in enumerate(wanted):
        values, sizes = np.sort(selected[start[j] : start[j + 1] - 1]), counts[j, chosen]
        places = np.repeat(running[j, chosen] - np.cumsum(sizes), sizes) + np.arange(1.0, len(values) + 1)
        edges.append(
            Ranked(values, places, False).edges(max_bins) if len(values) and not np.isnan(values[-1]) else None
        )
    return edges
