"""Grow one tree in rounds: the workers split and count, and the client searches the merged counts."""

import operator
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from dtcore.dask.alignment import aligned
from dtcore.dask.coding import BYTE_CODES, Coding, ColumnCodes
from dtcore.dask.graph import Lazy, start, task, total
from dtcore.dask.quantiles import order_columns
from dtcore.dask.shards import (
    RoundPlan,
    add_tallies,
    count_shard,
    encode_shard,
    fingerprints,
    searched_columns,
    split_shard,
)
from dtcore.dask.stand_ins import fit_stand_ins
from dtcore.dask.survey import Surveyed
from dtcore.data.encode import encode
from dtcore.growth.encoded_table import EncodedTable
from dtcore.growth.frontier import best_first_nodes
from dtcore.growth.grow import finish
from dtcore.growth.options import Growth
from dtcore.growth.pool import Pool
from dtcore.growth.searched import Holds
from dtcore.growth.settings import Settings
from dtcore.growth.stand_ins import LevelCodes
from dtcore.growth.units import Units, WeightRange
from dtcore.kernels.cluster.planner import Planner
from dtcore.kernels.grow.grow import Worker
from dtcore.kernels.grow.journal import Journal
from dtcore.progress import Progress
from dtcore.tree.tree import Tree


def choose_coding(
    client: Any, table: Surveyed, pool: Pool | None, stand_ins: Sequence[LevelCodes], budget: int
) -> Coding:
    spec = table.encoder.spec
    no_rows = encode(np.empty((0, len(spec.schema.columns)), object), spec.schema)
    columns = list(map(ColumnCodes.of_levels, searched_columns(no_rows, spec.schema, pool, stand_ins, 0)))
    max_bins = int(spec.options.max_bins or BYTE_CODES)
    for j, ranked in order_columns(client, table, max_bins, budget) if pool is None else ():
        columns[j] = ColumnCodes.of_numbers(ranked, max_bins)
        if spec.options.max_bins is None and columns[j].edges is not None:
            raise ValueError(
                f"max_bins=None is not available on a cluster for column {spec.schema.label(j)!r}, which has more "
                f"than {BYTE_CODES} values; set max_bins, for example to 256"
            )
    return Coding(columns)


def grow_tree(client: Any, table: Surveyed, growth: Growth, budget: int, progress: Progress | None) -> Tree:
    spec = table.encoder.spec
    n_classes = spec.n_classes
    pool = None if spec.options.queries is None else Pool(spec.options.queries, spec.schema)
    units, recodings = Units.choose(table.weights, table.survey.targets.largest_target), spec.recodings()
    stand_ins, first_rows = fit_stand_ins(client, table, recodings, units)
    coding = choose_coding(client, table, pool, stand_ins, budget)
    edges = {j: (column.edges, 0) for j, column in enumerate(coding.columns) if column.edges is not None}
    codes = np.zeros((1, coding.width), np.uint8)
    training = EncodedTable(spec.schema, coding.bind(), codes, edges, pool, spec.directions(), recodings)
    weights = WeightRange(*np.ldexp(table.weights, -units.weight))
    settings = Settings.of(training, growth, units, weights, n_classes, stand_ins)

    # The client's rows are a dummy, from which the kernels only learn whether there are weights.
    growing = settings.growing_tree(training.columns, training.codes, None, None, None, units.exact_weights(np.ones(1)))
    shards = table.partitions.map(
        encode_shard, table.encoder, pool, stand_ins, coding, units, settings, each=first_rows
    )
    rounds = Rounds(client, shards, table.n_present, settings)
    planner = Planner(Worker(growing), table.n_present, len(shards), _items_per_row(table, coding, pool), budget)
    rounds.grow(planner, growing.journal, growth, progress)
    records = growing.journal.arrays(units.rounding if n_classes else 0)
    return finish(records, training, growth, units, n_classes, stand_ins)


def _items_per_row(table: Surveyed, coding: Coding, pool: Pool | None) -> Any:
    if pool is None:
        n_statistics = len(coding.columns) - len(table.survey.columns)
        return np.array([column.most_items for column in table.survey.columns] + [1] * n_statistics, np.float64)
    return np.array([column.n_codes if column.holds == Holds.MEMBERS else 1 for column in coding.columns], np.float64)


class Rounds:
    """Holds the futures of the newest shards alone. Their history stays in Dask's graph, to be replayed on a loss."""

    def __init__(self, client: Any, shards: list[Lazy], n_rows: int, settings: Settings) -> None:
        self._client, self._add = client, partial(add_tallies, settings)
        found, self._shards = start(client, total(operator.add, list(map(task(fingerprints), shards))), shards)
        self._fingerprints = found.result()
        if sum(each[0] for each in self._fingerprints) != n_rows:
            raise ValueError(
                "the rows have changed since they were first read; persist a source that is not repeatable"
            )

    def grow(self, planner: Planner, journal: Journal, growth: Growth, progress: Progress | None) -> None:
        children, n_rounds, work = np.empty(0, np.int32), 0, planner.work_left()
        while len(waiting := planner.ids()):
            chosen = np.ones(len(waiting), bool)
            if n_rounds and growth.max_leaf_nodes is not None:
                chosen = best_first_nodes(journal, growth.max_leaf_nodes, progress)[waiting]
            elif progress is not None:
                progress(1 - planner.work_left() / work)
            if not chosen.any():
                return
            nodes, n_children, orders = planner.plan(chosen)
            closed, children = np.setdiff1d(children, waiting), np.repeat(nodes, n_children)
            are_new = np.repeat(n_children > 1, n_children)
            children[are_new] = journal.n_nodes + np.arange(are_new.sum())
            planner.absorb(*map(aligned, self._count(RoundPlan(nodes, children, closed, *orders), n_rounds > 0)))
            n_rounds += 1

    def _count(self, plan: RoundPlan, splits: bool) -> Any:
        shards = self._shards
        if splits:
            shards = list(map(task(split_shard, plan), self._fingerprints, shards))
        tallies = list(map(task(count_shard, plan), shards))
        tally, kept = start(self._client, total(self._add, tallies), shards if splits else ())
        self._shards = kept or self._shards
        del shards, tallies  # They refer to the old shards, each of which should go as soon as it has been split.
        return tally.result()
