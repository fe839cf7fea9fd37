"""From a frame to the bytes on which boosted trees grow, and from their queries about bytes back to the frame's."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import MISSING, Floats, Frame, Sets, SparseRows, dense_column, starts
from dtcore.data.schema import Schema
from dtcore.growth.quantiles import Ranked
from dtcore.kernels.boost.table import BinnedTable
from dtcore.kernels.encode.binning import Binner
from dtcore.kernels.encode.quantiles import midpoints
from dtcore.threads import row_chunks, run_all
from dtcore.tree.arrays import Asks, TreeArrays

_MOST_CODES = 255
"""A byte has one more, for missing."""
_SAMPLE_ROWS = 200_000
"""They place the thresholds of a longer table."""
_CELLS_PER_JOB = 1 << 18
_COLUMNS_PER_BINNER = 256
_WHOLE, _IS_MISSING = -1, -2
_NO_CUTS, _ONE_CUT = np.empty(0), np.zeros(1)


class _Binned(NamedTuple):
    """One of growth's columns. A set column has one for each member, and one for whether the set is missing."""

    column: int
    n_codes: int
    cuts: NDArray[np.float64] = _NO_CUTS
    """Of a number: the threshold after each code but the last."""
    member: int = _WHOLE


class _Listed(NamedTuple):
    """A column that has one code in most rows, and these codes in these rows."""

    binned: _Binned
    absent: int
    rows: NDArray[Any]
    codes: NDArray[Any]


class Bins:
    """The columns of a schema but those `left_out`. A categorical one must have few levels."""

    def __init__(
        self,
        frame: Frame,
        schema: Schema,
        weights: NDArray[np.float64] | None,
        *,
        left_out: Collection[int],
        directions: Mapping[int, int],
        max_bins: int,
        min_leaf_rows: int,
        n_threads: int,
    ) -> None:
        held = range(len(schema.columns)) if frame.matrix is not None else sorted(frame.columns)
        cells: dict[int, Any] = {j: dense_column(frame, schema, j) for j in held if j not in left_out}
        sets = {j: cells.pop(j) for j in list(cells) if isinstance(cells[j], Sets)}
        max_bins = min(max_bins, _MOST_CODES)
        binned, dense = _bin_dense(cells, frame.n_rows, schema, weights, max_bins, n_threads)
        listed = [each for j in sets for each in _list_members(j, sets[j], min_leaf_rows)]
        if frame.sparse is not None:
            listed += _list_sparse(frame.sparse, schema, {*held, *left_out}, weights, max_bins, min_leaf_rows)
        binned += [each.binned for each in listed]

        self._columns = np.array([each.column for each in binned], np.int32)
        self._members = np.array([each.member for each in binned], np.int32)
        self._cut_start = starts(np.array([len(each.cuts) for each in binned]))
        self._cuts = np.concatenate([_NO_CUTS, *(each.cuts for each in binned)])
        self._sets_with_missing = [j for j in sets if sets[j].missing.any()]
        self.table = BinnedTable(
            schema.categorical[self._columns].astype(np.uint8),
            np.array([each.n_codes for each in binned], np.int32),
            np.array([directions.get(each.column, 0) for each in binned], np.int32),
            dense,
            starts(np.array([len(each.rows) for each in listed])),
            np.concatenate([_NO_CUTS, *(each.rows for each in listed)], dtype=np.int32, casting="unsafe"),
            np.concatenate([_NO_CUTS, *(each.codes for each in listed)], dtype=np.uint8, casting="unsafe"),
            np.array([each.absent for each in listed], np.int32),
            min_leaf_rows,
        )

    def trees_of(self, records: dict[str, NDArray[Any]]) -> TreeArrays:
        """A journal's arrays, with queries about the schema's columns."""
        asks, column, missing = records["asks"], records["column"], records["missing"]
        splits, last_codes = np.flatnonzero(asks), records.pop("low").astype(np.int64)
        cuts, threshold = np.flatnonzero(asks == Asks.GREATER), np.zeros_like(records.pop("high"))
        threshold[cuts] = self._cuts[self._cut_start[column[cuts]] + last_codes[cuts]]
        members = np.full(len(asks), _WHOLE, np.int32)
        members[splits], column[splits] = self._members[column[splits]], self._columns[column[splits]]

        met_missing = records["met_missing"] = records["met_missing"].view(bool)
        contains, is_missing = members >= 0, members == _IS_MISSING
        asks[contains], missing[contains] = Asks.CONTAINS, 0
        asks[is_missing], missing[is_missing] = Asks.MISSING, 1
        met_missing[members != _WHOLE] = np.isin(column[members != _WHOLE], self._sets_with_missing)
        records["levels"] = np.insert(records["levels"], records["level_start"][:-1][contains], members[contains])
        records["level_start"] += starts(contains)
        records["level_branch"] = np.ones_like(records["levels"])
        no_edges: dict[str, Any] = {"edge_start": np.zeros(len(asks) + 1, np.int64), "edges": np.empty(0)}
        return TreeArrays(**records, **no_edges, threshold=threshold, unseen=np.zeros_like(missing))


def place_cuts(values: Floats, weights: NDArray[np.float64] | None, max_bins: int) -> NDArray[np.float64]:
    """Thresholds between all the distinct values, or else between bins of about equal weight."""
    ranked = Ranked.of(values, weights)
    ends = np.flatnonzero(np.append(ranked.values[1:] != ranked.values[:-1], len(ranked.values) > 0))
    distinct = ranked.values[ends]
    if len(distinct) <= max_bins:
        return midpoints(distinct[:-1], distinct[1:])
    # A common value can fill only one bin, so it counts for no more, and leaves the other bins to the other values.
    shares = np.diff(ranked.running[ends], prepend=0)
    while shares.max() > 1.25 * (one_bin := shares.sum() / max_bins) > 0:
        shares = np.minimum(shares, one_bin)
    cuts = Ranked(distinct, np.cumsum(shares), False).edges(max_bins)
    assert cuts is not None
    return cuts


def _category(schema: Schema, column: int) -> _Binned:
    """Its last code is for the levels that the schema lacks, which a warm start may meet. They always answer no."""
    return _Binned(column, schema.columns[column].n_codes + 1)


def _level_bytes(levels: NDArray[Any], binned: _Binned) -> NDArray[np.uint8]:
    """UNSEEN and MISSING are -2 and -1, so they count back from the end."""
    return np.arange(binned.n_codes + 1, dtype=np.uint8)[levels.astype(np.int8)]


def _bin_dense(
    cells: dict[int, Any],
    n_rows: int,
    schema: Schema,
    weights: NDArray[np.float64] | None,
    max_bins: int,
    n_threads: int,
) -> tuple[list[_Binned], NDArray[np.uint8]]:
    """The columns, and their codes as columns x rows."""
    sampled: Any = slice(None)
    if n_rows > _SAMPLE_ROWS:
        sampled = np.sort(np.random.default_rng(0).choice(n_rows, _SAMPLE_ROWS, replace=False, shuffle=False))
    sampled_weights = None if weights is None else weights[sampled]

    def describe(j: int) -> _Binned:
        if schema.categorical[j]:
            return _category(schema, j)
        cuts = place_cuts(cells[j][sampled], sampled_weights, max_bins)
        return _Binned(j, len(cuts) + 1, cuts)

    binned = run_all(describe, list(cells), n_threads if n_rows * len(cells) > _CELLS_PER_JOB else 1)
    codes = np.empty((len(binned), n_rows), np.uint8)
    numeric = []
    for k, each in enumerate(binned):
        if schema.categorical[each.column]:
            codes[k] = _level_bytes(cells[each.column], each)
        else:
            numeric.append(k)
    for group in row_chunks(len(numeric), _COLUMNS_PER_BINNER):
        columns = [(cells[binned[k].column], binned[k].cuts) for k in numeric[group]]
        _write_codes(columns, codes, numeric[group], n_threads)
    return binned, codes


def _write_codes(
    columns: list[tuple[Floats, NDArray[np.float64]]], out: NDArray[np.uint8], places: list[int], n_threads: int
) -> None:
    """Write to out[places] the codes of each column's values by its cuts."""

    def write(rows: slice) -> None:
        binner = Binner(len(columns))
        for k, (values, cuts) in enumerate(columns):
            binner.fix_edges(k, cuts)
            binner.bind(k, values[rows], k)
        by_row = np.empty((rows.stop - rows.start, len(columns)), np.uint8)
        binner.encode(np.arange(len(columns), dtype=np.int32), by_row, 0, len(by_row))
        out[places, rows] = by_row.T

    run_all(write, row_chunks(out.shape[1], max(1 << 14, _CELLS_PER_JOB // len(columns))), n_threads)


def _by_owner(
    owners: NDArray[np.int32], row_start: NDArray[np.int64], min_rows: int
) -> Iterator[tuple[int, NDArray[np.intp], NDArray[np.int32]]]:
    """Each column or member that has enough entries for a leaf, with their places and their rows."""
    counts = np.bincount(owners)
    entries = np.flatnonzero((counts >= min_rows)[owners])
    # Sorting whole keys is several times quicker than a stable argsort.
    entries = np.sort(owners[entries].astype(np.int64) << 32 | entries) & 0xFFFFFFFF
    rows = np.repeat(np.arange(len(row_start) - 1, dtype=np.int32), np.diff(row_start))[entries]
    kept = np.flatnonzero(counts >= min_rows)
    for owner, count, stop in zip(kept.tolist(), counts[kept].tolist(), np.cumsum(counts[kept]).tolist(), strict=True):
        yield owner, entries[stop - count : stop], rows[stop - count : stop]


def _list_members(column: int, sets: Sets, min_rows: int) -> Iterator[_Listed]:
    flags = {member: rows for member, _, rows in _by_owner(sets.items[: sets.start[-1]], sets.start, min_rows)}
    for member, rows in (flags | {_IS_MISSING: np.flatnonzero(sets.missing)}).items():
        yield _Listed(_Binned(column, 2, _ONE_CUT, member), 0, rows, np.ones(len(rows), np.uint8))


def _list_sparse(
    sparse: SparseRows,
    schema: Schema,
    left_out: Collection[int],
    weights: NDArray[np.float64] | None,
    max_bins: int,
    min_rows: int,
) -> Iterator[_Listed]:
    n_rows, absent = len(sparse.start) - 1, sparse.absent
    cuts_of_flags: dict[float, NDArray[np.float64]] = {}
    total = n_rows if weights is None else weights.sum()
    for j, entries, rows in _by_owner(sparse.columns, sparse.start, min_rows):
        if j in left_out:
            continue
        values = sparse.values[entries]
        if schema.categorical[j]:
            binned = _category(schema, j)
            yield _Listed(binned, binned.n_codes, rows, _level_bytes(np.nan_to_num(values, nan=MISSING), binned))
            continue
        # Most columns of a wide table have one value, and the same one.
        is_flag = len(rows) < n_rows and values.min() == values.max()
        cuts = cuts_of_flags.get(values[0]) if is_flag else None
        values = np.append(values, absent)
        if cuts is None:
            own = np.ones(len(rows)) if weights is None else weights[rows]
            rest = max(total - own.sum(), 5e-324) if len(rows) < n_rows else 0
            cuts = place_cuts(values, np.append(own, rest), max_bins)
            if is_flag:
                cuts_of_flags[values[0]] = cuts
        codes = np.where(np.isnan(values), len(cuts) + 1, cuts.searchsorted(values)).astype(np.uint8)
        yield _Listed(_Binned(j, len(cuts) + 1, cuts), int(codes[-1]), rows, codes[:-1])
