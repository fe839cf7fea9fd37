"""A partition's encoded rows while a tree grows. A round makes a new Shard, and never changes the old one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.dask.alignment import aligned
from dtcore.dask.coding import Coding, Groups
from dtcore.dask.partitions import RawRows
from dtcore.dask.survey import Encoder
from dtcore.data.frame import Frame, dense_column, starts
from dtcore.data.schema import Schema
from dtcore.growth.pool import Pool
from dtcore.growth.searched import HOLDS_OF_KIND, Searched
from dtcore.growth.settings import Settings
from dtcore.growth.stand_ins import LevelCodes
from dtcore.growth.target_statistics import cells_of, folds_of
from dtcore.growth.units import Units, scaled
from dtcore.kernels.cluster import shards, tallies
from dtcore.kernels.encode.layout import BoundLayout
from dtcore.kernels.grow.grow import Worker
from dtcore.tree.criteria import check_targets


class RoundPlan(NamedTuple):
    """One round's orders. The byte arrays hold the structs of kernels/cluster/rounds.pxd."""

    nodes: NDArray[np.int32]
    children: NDArray[np.int32]
    """The id of each child that the orders make."""
    closed: NDArray[np.int32]
    """The nodes that have become leaves since the last round."""
    orders: NDArray[np.uint8]
    child_orders: NDArray[np.uint8]
    listed: NDArray[np.uint8]
    statistics: NDArray[np.uint8]
    histogram_bytes: int


class Tally(NamedTuple):
    summaries: NDArray[np.uint8]
    histograms: NDArray[Any]
    entries: NDArray[np.uint8]


@dataclass(frozen=True)
class RowBlock:
    """Rows as a GrowingTree takes them, in which open node ids[i] has those in range(*ranges[i])."""

    arrays: tuple[Any, ...]
    ids: NDArray[np.int32]
    ranges: NDArray[np.int64]

    def only(self, chosen: NDArray[np.bool_]) -> "RowBlock":
        return RowBlock(self.arrays, self.ids[chosen], self.ranges[chosen])

    @property
    def is_sparse(self) -> bool:
        """Whether the open nodes have no more than half of the rows."""
        return bool(2 * np.diff(self.ranges).sum() <= len(self.arrays[0]))


@dataclass(frozen=True)
class Shard:
    """Blocks that a round leaves alone are shared with the next Shard, so a round costs the rows that it splits."""

    coding: Coding
    settings: Settings
    groups: Groups
    blocks: list[RowBlock]
    fingerprint: tuple[int, ...]
    """The number of rows, then sums over them, which tell if the partition came out differently when read again."""

    def __sizeof__(self) -> int:
        """Dask spills to disk by this."""
        owners = [*self.groups.values(), *(block.arrays for block in self.blocks)]
        return sum(array.nbytes for arrays in owners for array in arrays if array is not None)

    def worker(self, columns: BoundLayout, arrays: tuple[Any, ...]) -> Worker:
        # Arrays that came from another worker or from disk may be read-only.
        usable: Any = [None if array is None else np.require(array, requirements=["C", "A", "W"]) for array in arrays]
        return Worker(self.settings.growing_tree(columns, *usable))


def searched_columns(
    frame: Frame, schema: Schema, pool: Pool | None, stand_ins: Sequence[LevelCodes], first_row: int
) -> list[Searched]:
    """Growth's columns, for rows that have `first_row` others with weight before them."""
    if pool is not None:
        return list(pool.answers(frame))
    searched = {
        j: Searched(HOLDS_OF_KIND[column.kind], dense_column(frame, schema, j), column.n_codes)
        for j, column in enumerate(schema.columns)
    }
    folds = folds_of(first_row, frame.n_rows if stand_ins else 0)
    for each in stand_ins:
        levels: Any = dense_column(frame, schema, each.column)
        codes = each.of_rows(cells_of(levels, len(each.by_level), folds)).astype(np.int32)
        searched[each.place.position] = Searched(each.place.holds, codes, each.place.n_codes)
    return list(searched.values())


def encode_shard(
    encoder: Encoder,
    pool: Pool | None,
    stand_ins: Sequence[LevelCodes],
    coding: Coding,
    units: Units,
    settings: Settings,
    first_row: int,
    rows: RawRows,
) -> Shard:
    frame, y, weights = encoder.present(rows)
    check_targets(settings.criterion_name, y)
    codes, groups = coding.encode(
        searched_columns(frame, encoder.spec.schema, pool, stand_ins, first_row), frame.n_rows
    )
    row_ids = np.arange(frame.n_rows, dtype=np.int32) if groups else None
    labels, targets = (
        (np.array(y, np.int32), None) if settings.n_classes else (None, np.array(scaled(y, -units.target)))
    )
    arrays = codes, row_ids, labels, targets, units.exact_weights(weights)
    summed = [array for array in (*arrays, *(items for _, items in groups.values())) if array is not None]
    fingerprint = frame.n_rows, *(int(array.ravel().view(np.uint32).sum(dtype=np.uint32)) for array in summed)
    root = RowBlock(arrays, np.zeros(1, np.int32), np.array([[0, frame.n_rows]], np.int64))
    return Shard(coding, settings, groups, [root], fingerprint)


def fingerprints(shard: Shard) -> list[tuple[int, ...]]:
    return [shard.fingerprint]


def split_shard(plan: RoundPlan, fingerprint: tuple[int, ...], shard: Shard) -> Shard:
    """Copy the ordered nodes' rows to a new last block, where they lie by child, and then those of sparse blocks."""
    if shard.fingerprint != fingerprint:
        raise ValueError("a lost partition came out differently when read again; the source must be repeatable")
    kept, moved, ids = [], [], [plan.nodes]
    for block in shard.blocks:
        block = block.only(~np.isin(block.ids, plan.closed))
        ordered = np.isin(block.ids, plan.nodes)
        if (rest := block.only(~ordered)).is_sparse:
            ids.append(rest.ids)
            moved.append(block)
        else:
            kept.append(rest)
            moved.append(block.only(ordered))
    order = np.concatenate(ids)
    by_id = np.argsort(order)
    places = [by_id[np.searchsorted(order, block.ids, sorter=by_id)] for block in moved]
    sizes = np.zeros(len(order), np.int64)
    for block, at in zip(moved, places, strict=True):
        sizes[at] = block.ranges[:, 1] - block.ranges[:, 0]
    ends = starts(sizes)

    like = shard.blocks[0].arrays
    arrays = tuple(None if array is None else np.empty((ends[-1], *array.shape[1:]), array.dtype) for array in like)
    columns = shard.coding.bind(shard.groups)
    worker = shard.worker(columns, arrays)
    for block, at in zip(moved, places, strict=True):
        if len(at):
            shards.copy_ranges(shard.worker(columns, block.arrays), worker, np.column_stack([block.ranges, ends[at]]))
    ends = np.append(shards.follow(worker, plan, ends[: len(plan.nodes) + 1]), ends[len(plan.nodes) + 1 :])
    last = RowBlock(arrays, np.concatenate([plan.children, *ids[1:]]), np.column_stack([ends[:-1], ends[1:]]))
    return replace(shard, blocks=[*kept, last])


def count_shard(plan: RoundPlan, shard: Shard) -> Tally:
    """Count the children of the plan that the shard has just followed."""
    block = shard.blocks[-1]
    ends = np.append(0, block.ranges[: len(plan.children), 1])
    summaries, histograms, entries = shards.count(
        shard.worker(shard.coding.bind(shard.groups), block.arrays), plan, ends
    )
    are_counts = shard.settings.n_classes and block.arrays[-1] is None
    return Tally(summaries, histograms.view(np.int32 if are_counts else np.float64), entries)


def add_tallies(settings: Settings, a: Tally, b: Tally) -> Tally:
    return Tally(
        tallies.add_summaries(settings.criterion(), aligned(a.summaries), aligned(b.summaries)),
        a.histograms + b.histograms,
        tallies.add_entries(settings.criterion(), aligned(a.entries), aligned(b.entries)),
    )
