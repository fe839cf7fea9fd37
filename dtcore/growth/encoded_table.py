"""Encode a table once for growth. Every tree of an ensemble reads the same EncodedTable."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Floats, Frame, Sets, dense_column
from dtcore.data.limits import check_limit
from dtcore.data.schema import Schema
from dtcore.growth.pool import Pool
from dtcore.growth.quantiles import quantile_edges
from dtcore.growth.searched import HOLDS_OF_KIND, Holds, Searched
from dtcore.growth.sparse_items import Edges, bind_sparse
from dtcore.growth.stand_ins import LevelCodes, Recoding, tally_columns
from dtcore.growth.target_statistics import folds_of
from dtcore.kernels.encode.binning import Binner
from dtcore.kernels.encode.layout import BoundLayout
from dtcore.threads import row_chunks, run_all
from dtcore.tree.query import Query

_BYTE_CODES = 255
"""The known values that a byte holds beside the missing one."""
_CELLS_PER_JOB = 1 << 19
_COLUMNS_PER_JOB = 16
_COLUMNS_PER_BINNER = 256
"""A binner keeps 8 KB a column, which would outweigh the rows of a short, wide table."""
_BIN_NUMBERS = np.arange(256, dtype=np.float64)


@dataclass(frozen=True, eq=False, repr=False)
class EncodedTable:
    schema: Schema
    columns: BoundLayout
    codes: NDArray[np.uint8]
    """rows x width: a byte for each dense numeric column, and for each categorical one with few levels."""
    edges: Edges
    pool: Pool | None
    """With a fixed pool, growth's columns are the answers to its queries."""
    directions: Mapping[int, int] = field(default_factory=dict)
    """By column: 1 or -1, if predictions may only rise or only fall with it."""
    recodings: Sequence[Recoding] = ()
    levels: Sequence[NDArray[np.int32]] = ()
    """The cells of each recoded column. The stand-ins' bytes come last in `codes`, and each tree writes its own."""
    mixed: Mapping[int, Floats] = field(default_factory=dict)
    """The values of each column that has several in one bin."""

    @property
    def n_columns(self) -> int:
        """As growth numbers them."""
        if self.pool is not None:
            return len(self.pool.runs)
        return len(self.schema.columns) + sum(len(recoding.places) - 1 for recoding in self.recodings)

    def write_stand_ins(
        self, codes: NDArray[np.uint8], rows: Any, y: NDArray[Any], weights: NDArray[np.float64] | None, n_classes: int
    ) -> list[LevelCodes]:
        """Fit the stand-ins to the rows that `rows` picks, and write their bytes to these rows' `codes`."""
        if not self.recodings:
            return []
        columns = (cells[rows] for cells in self.levels)
        tallies = tally_columns(self.recodings, columns, folds_of(0, len(y)), y, weights, n_classes)
        first_byte = codes.shape[1] - sum(len(recoding.places) for recoding in self.recodings)
        stand_ins: list[LevelCodes] = []
        for recoding, (cells, counts) in zip(self.recodings, tallies, strict=True):
            for each in recoding.fit(counts):
                codes[:, first_byte + len(stand_ins)] = each.of_rows(cells)
                stand_ins.append(each)
        return stand_ins


def prepare(
    frame: Frame,
    schema: Schema,
    *,
    weights: NDArray[np.float64] | None = None,
    max_bins: int | None = None,
    queries: Sequence[Query] | None = None,
    directions: Mapping[int, int] | None = None,
    recodings: Sequence[Recoding] = (),
    n_threads: int = 1,
) -> EncodedTable:
    """Encode the frame, which must outlive the result unchanged. `weights` only place the edges of `max_bins`."""
    pool = None if queries is None else Pool(queries, schema)
    if pool is not None:
        searched = dict(enumerate(pool.answers(frame)))
    else:
        dense = range(len(schema.columns)) if frame.matrix is not None else sorted(frame.columns)
        searched = {
            j: Searched(
                HOLDS_OF_KIND[schema.columns[j].kind], dense_column(frame, schema, j), schema.columns[j].n_codes
            )
            for j in dense
        }
    dense_columns = {*searched, *(recoding.column for recoding in recodings)}
    sparse = frame.sparse if pool is None and len(dense_columns) < len(schema.columns) else None
    levels: list[Any] = [dense_column(frame, schema, recoding.column) for recoding in recodings]
    for recoding in recodings:
        searched.pop(recoding.column, None)
    stand_ins = [place for recoding in recodings for place in recoding.places]
    in_bytes = [j for j, each in searched.items() if each.holds != Holds.MEMBERS and each.n_codes <= _BYTE_CODES]
    codes = np.zeros((frame.n_rows, max(4, (len(in_bytes) + len(stand_ins) + 3) // 4 * 4)), np.uint8)
    n_columns = len(schema.columns) + len(stand_ins) - len(recodings) if pool is None else len(searched)
    columns = BoundLayout(n_columns, len(searched) - len(in_bytes) + (sparse is not None))
    for byte, place in enumerate(stand_ins, codes.shape[1] - len(stand_ins)):
        columns.set_byte(place.position, place.holds, byte, place.n_codes, _BIN_NUMBERS)

    numbers: list[tuple[int, int, Any]] = []
    for byte, j in enumerate(in_bytes):
        each = searched.pop(j)
        if each.holds == Holds.NUMBERS:
            numbers.append((j, byte, each.cells))
        else:
            assert not isinstance(each.cells, Sets)
            codes[:, byte] = np.minimum(each.cells.astype(np.uint8), each.n_codes)  # -1, missing, wraps to 255.
            columns.set_byte(j, each.holds, byte, each.n_codes)
    for j, each in searched.items():
        start, items = group_arrays(each)
        columns.set_group(j, each.holds, each.n_codes, start, items)
        if start is not None and each.n_codes and pool is None and schema.columns[j].text:
            columns.list_by_item(j, start, items)
    edges: Edges = {}
    mixed: dict[int, Floats] = {}
    for group in row_chunks(len(numbers), _COLUMNS_PER_BINNER):
        edges |= _bind_numbers(columns, codes, numbers[group], weights, max_bins, n_threads, mixed)
    if sparse is not None:
        edges |= bind_sparse(columns, sparse, schema, dense_columns, weights, max_bins)
    return EncodedTable(schema, columns, codes, edges, pool, directions or {}, recodings, levels, mixed)


def group_arrays(column: Searched) -> tuple[NDArray[np.int64] | None, NDArray[np.int32]]:
    """The starts and items of a column that no byte holds, as `BoundLayout.set_group` takes them."""
    cells: Any = column.cells
    if not isinstance(cells, Sets):
        return None, np.ascontiguousarray(cells)
    start, items = cells.start, cells.items
    check_limit("entries", len(items) + len(start), "a set column")
    if cells.missing.any():
        items = np.insert(items, start[:-1][cells.missing], column.n_codes)
        start = start + np.concatenate(([0], np.cumsum(cells.missing)))
    return start, items


def _bind_numbers(
    columns: BoundLayout,
    codes: NDArray[np.uint8],
    numbers: list[tuple[int, int, Floats]],
    weights: NDArray[np.float64] | None,
    max_bins: int | None,
    n_threads: int,
    mixed_values: dict[int, Floats],
) -> Edges:
    """Write the byte of each (column, byte, values), and return the edges of those that `max_bins` cuts.

    The columns that have mixed bins are added to `mixed_values`.
    """
    binner = Binner(len(numbers))
    edges: Edges = {}
    fixed = np.zeros(len(numbers), bool)
    if max_bins is not None:
        groups = row_chunks(len(numbers), min(_COLUMNS_PER_JOB, len(numbers) // n_threads) or 1)
        found = run_all(
            lambda group: quantile_edges([values for _, _, values in numbers[group]], weights, max_bins),
            groups,
            n_threads,
        )
        for k, cuts in enumerate(chain.from_iterable(found)):
            j, byte, values = numbers[k]
            if cuts is None:
                continue
            edges[j] = (cuts, 0)
            if max_bins > 256:
                numbers[k] = (j, byte, np.where(np.isnan(values), np.nan, np.searchsorted(cuts, values)))
                continue
            fixed[k] = True
            binner.fix_edges(k, cuts)
    for k, (_, byte, values) in enumerate(numbers):
        binner.bind(k, values, byte)
    _encode(binner, codes, np.flatnonzero(~fixed).astype(np.int32), n_threads)

    mixed = np.ones((len(numbers), 256), np.uint8)
    if not binner.exact.all():
        with np.errstate(over="ignore"):
            mixed[:, 1:-1] = np.nextafter(binner.lower[:, 1:255], np.inf) != binner.lower[:, 2:256]
    for k, (j, byte, values) in enumerate(numbers):
        n_codes = binner.n_codes[k]
        columns.set_byte(
            j, Holds.NUMBERS, byte, n_codes, _BIN_NUMBERS if fixed[k] else binner.lower[k, :n_codes].copy()
        )
        if not (fixed[k] or binner.exact[k]):
            columns.set_mixed(j, mixed[k], values)
            mixed_values[j] = values
    return edges


def _encode(binner: Binner, codes: NDArray[np.uint8], sampled: NDArray[np.int32], n_threads: int) -> None:
    """Place the edges of the sampled columns and write every column's bytes.

    A column whose sample had few values is taken to have no others. If it has, it is done again with them.
    """
    n_rows = len(codes)

    def write(chosen: NDArray[np.int32]) -> list[NDArray[np.float64]]:
        chunks = row_chunks(n_rows, max(4096, _CELLS_PER_JOB // max(len(chosen), 1)))
        return run_all(lambda rows: binner.encode(chosen, codes, rows.start, rows.stop), chunks, n_threads)

    n_parts = min(n_threads, len(sampled)) if n_rows * len(sampled) > _CELLS_PER_JOB else 1
    run_all(lambda part: binner.sample(sampled[part::n_parts].copy(), n_rows), range(n_parts), n_parts)
    strays = write(np.arange(len(binner.exact), dtype=np.int32))
    again = np.flatnonzero(~np.isnan([part[:, 0] for part in strays]).all(axis=0)).astype(np.int32)
    for k in again:
        # The bins so far stay, since some were made for values that the sample did not have.
        values = np.concatenate([binner.lower[k, :256], *(part[k] for part in strays)])
        values = values[~np.isnan(values)]
        if len(values) > _BYTE_CODES:
            values = np.unique(values)
        n_sampled = n_rows if len(values) > _BYTE_CODES else 1  # Where each value gets a bin, none need be weighed.
        binner.sample(np.array([k]), n_sampled, np.ascontiguousarray(values[:: max(1, len(values) // 256)]))
    if len(again):
        write(again)
