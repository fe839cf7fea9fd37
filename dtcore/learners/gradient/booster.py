"""The rounds of gradient boosting on one set of rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame, take
from dtcore.data.schema import Schema
from dtcore.growth.units import scaled
from dtcore.kernels.boost.grower import Grower
from dtcore.kernels.boost.scan import HistogramSearch
from dtcore.kernels.criteria.gradients import Gradients
from dtcore.kernels.grow.journal import Journal
from dtcore.learners.gradient.bins import Bins
from dtcore.learners.gradient.derived import Statistics, derive, derive_again
from dtcore.learners.gradient.losses import Doubles, Loss
from dtcore.threads import run_all
from dtcore.tree.arrays import TreeArrays
from dtcore.tree.lookups import derived_columns, looked_up, widened_frame, widened_schema
from dtcore.tree.tree_sum import TreeSum, joined

_CELLS_WORTH_THREADS = 20_000


class Rows(NamedTuple):
    """Rows that all have weight, with the mean 1; or None, if they weigh the same."""

    frame: Frame
    y: NDArray[Any]
    weights: Doubles | None

    @classmethod
    def of(cls, frame: Frame, y: NDArray[Any], weights: Doubles | None) -> "Rows":
        if weights is not None and not weights.all():
            kept = weights > 0
            frame, y, weights = take(frame, kept), y[kept], weights[kept]
        if weights is None or weights.min() == weights.max():
            return cls(frame, y, None)
        weights = weights / weights.max()
        return cls(frame, y, np.maximum(weights / weights.mean(), 1e-30))


class Schedule(NamedTuple):
    """A number that moves evenly from its first value to its last, over the first n_rounds."""

    first: float
    last: float
    n_rounds: int

    @classmethod
    def constant(cls, value: float) -> "Schedule":
        return cls(float(value), float(value), 1)

    def at(self, n_done: int) -> float:
        return self.first + (self.last - self.first) * min(n_done / self.n_rounds, 1)


@dataclass(frozen=True)
class Boosting:
    """The estimators' options of the same names, with nothing left to "auto"."""

    learning_rate: Schedule
    max_leaf_nodes: Schedule
    max_depth: int
    min_samples_leaf: int
    l2_regularization: float
    subsample: float
    column_share: Schedule
    """Of the columns, that a node draws."""
    most_cuts: tuple[int, ...]
    """How many of a column's thresholds a node tries. The rounds take these in turn."""
    max_bins: int
    seed: int


@dataclass(frozen=True, eq=False, repr=False)
class Task:
    """What all the boosters of one fit share."""

    schema: Schema
    classes: Sequence[Any]
    directions: Mapping[int, int]
    loss: Loss
    n_threads: int
    earlier: TreeSum | None = None
    """The model that a warm start goes on from."""


class Booster:
    def __init__(self, task: Task, rows: Rows, options: Boosting) -> None:
        self.task, self.options, loss = task, options, task.loss
        statistics = Statistics(rows.y, rows.weights, task.classes, loss.quantile)
        if task.earlier is None:
            derived = derive(task.schema, rows.frame, statistics)
        else:
            derived = derive_again(task.earlier.lookups, task.schema, rows.frame, statistics)
        self.lookups, frame = derived.lookups, widened_frame(rows.frame, task.schema, derived.of_rows)
        self._derived_columns = derived_columns(task.schema, self.lookups)
        self._bins = Bins(
            frame,
            widened_schema(task.schema, self.lookups),
            rows.weights,
            left_out=self._left_out(derived.retired),
            directions=self._directions(),
            max_bins=options.max_bins,
            min_leaf_rows=options.min_samples_leaf,
            n_threads=task.n_threads,
        )
        self._gauge = loss.gauge(loss.targets(rows.y), rows.weights)
        self.baseline = loss.baseline(self._gauge.targets, rows.weights)
        self._scores = self.first_scores(frame)
        self.losses = [self._gauge.measure(self._scores, task.n_threads)]
        """On the training rows, in the loss's units: at the start, and after each round."""

        self._first_round = 0 if task.earlier is None else task.earlier.n_rounds
        self._journal, self._journals = Journal(False), [Journal(False) for _ in range(loss.n_scores)]
        self._parts: list[TreeArrays] = []
        self._idle_growers: list[Grower] = []
        is_large = frame.n_rows * self._bins.table.n_searched > _CELLS_WORTH_THREADS
        self._trees_at_once = min(loss.n_scores, task.n_threads) if is_large else 1

    def _left_out(self, retired: Collection[int]) -> set[int]:
        """The columns that lookups replace, and those of the retired lookups."""
        replaced = {each.columns[0] for each in self.lookups if len(each.columns) == 1}
        return replaced.union(*(self._derived_columns[k] for k in retired))

    def _directions(self) -> dict[int, int]:
        """The direction of an ordered categorical column passes to its ranks."""
        directions = dict(self.task.directions)
        for each, derived in zip(self.lookups, self._derived_columns, strict=True):
            if each.columns[0] in directions:
                directions[derived[0]] = directions.pop(each.columns[0])
        return directions

    def widen(self, frame: Frame) -> Frame:
        """Other rows, as the trees read them."""
        return looked_up(frame, self.task.schema, self.lookups)

    def first_scores(self, frame: Frame) -> Doubles:
        """The scores of widened rows before the first round."""
        earlier, loss = self.task.earlier, self.task.loss
        if earlier is None:
            return self.baseline[:, None].repeat(frame.n_rows, 1)
        return scaled(earlier.scores(frame, self.task.n_threads) - loss.shift, -loss.power)

    @property
    def n_rounds(self) -> int:
        """Those grown here."""
        return len(self.losses) - 1

    def grow_round(self) -> None:
        run_all(self._grow_tree, range(len(self._journals)), self._trees_at_once)
        for journal in self._journals:
            self._journal.absorb(journal)
        self.losses.append(self._gauge.measure(self._scores, self.task.n_threads))

    def _grow_tree(self, score: int) -> None:
        try:
            grower = self._idle_growers.pop()
        except IndexError:
            grower = self._new_grower()
        loss, scores = self.task.loss, self._scores[score]
        options, n_done = self.options, self._first_round + self.n_rounds
        seed = (options.seed * 0x9E3779B97F4A7C15 + n_done * loss.n_scores + score) % 2**64
        n_drawn = max(1, round(options.column_share.at(n_done) * self._bins.table.n_searched))
        n_leaves, most_cuts = int(options.max_leaf_nodes.at(n_done)), options.most_cuts[n_done % len(options.most_cuts)]
        grower.grow(self._gauge.derivatives[score], n_leaves, n_drawn, most_cuts, seed)
        if loss.quantile is not None:
            grower.fit_quantiles(self._gauge.targets, scores, loss.quantile)
        grower.finish(scores, options.learning_rate.at(n_done), loss.largest_step, self._journals[score])
        self._idle_growers.append(grower)

    def _new_grower(self) -> Grower:
        options, table = self.options, self._bins.table
        search = HistogramSearch(table, Gradients())
        n_leaves = max(1, min(int(options.max_leaf_nodes.last), table.n_rows // options.min_samples_leaf))
        n_threads = self.task.n_threads // self._trees_at_once
        return Grower(search, n_leaves, options.max_depth, options.l2_regularization, options.subsample, n_threads)

    def latest_rounds(self) -> TreeSum:
        """Those since the last call, in the loss's units."""
        self._parts.append(self._bins.trees_of(self._journal.arrays()))
        self._journal = Journal(False)
        return TreeSum(self._parts[-1], self.baseline, self.task.loss.link, self.task.schema, self.lookups)

    def own_rounds(self, n_rounds: int) -> TreeSum:
        """The first of those grown here, in the loss's units."""
        return replace(self.latest_rounds(), arrays=joined(self._parts)).first_rounds(n_rounds)

    def model(self, n_rounds: int, offset: float = 0) -> TreeSum:
        """Any earlier rounds and so many of its own, in the user's units. The last tree also adds the offset."""
        earlier, loss, own = self.task.earlier, self.task.loss, self.own_rounds(n_rounds)
        steps = own.arrays.mean.copy()
        if offset:
            steps[own.roots[-2] :] += offset
        arrays = replace(own.arrays, mean=np.ldexp(steps, loss.power))
        if earlier is not None:
            return replace(earlier, arrays=joined([earlier.arrays, arrays]), lookups=self.lookups)
        return replace(own, arrays=arrays, baseline=np.ldexp(self.baseline, loss.power) + loss.shift)
