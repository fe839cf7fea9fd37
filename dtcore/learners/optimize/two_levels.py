"""The best subtree of two levels whose first query is a threshold, by branch and bound.

Given the first query, greedy growth is exact. As its threshold rises, the lower side only gains rows, so the least cost
of that side never falls, and that of the upper side never rises. No threshold between a and b can therefore cost less
than the lower side at a plus the upper side at b. A leaf minimum or a monotonic limit would spoil that, so the bounds
are found without them.
"""

import heapq
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.optimize.explorer import Ask
from dtcore.kernels.optimize.rollout import NodeRows
from dtcore.learners.optimize.explorers import Explorers
from dtcore.learners.optimize.subtrees import Subtree
from dtcore.tree.arrays import Asks

_STRETCHES_A_ROUND = 8
_MOST_CELLS = 10**10
"""Rows x columns x thresholds tried. On pure noise the bounds rule out little, and the cost would be quadratic."""


class Stretch(NamedTuple):
    """Thresholds of one column that are yet to be tried, and the least that each side of any of them costs."""

    first: Ask
    thresholds: NDArray[np.float64]
    lower_cost: float
    upper_cost: float

    def middle(self) -> Ask:
        return self.first._replace(threshold=float(self.thresholds[len(self.thresholds) // 2]))

    def halves(self, lower_cost: float, upper_cost: float) -> Iterator["Stretch"]:
        """What is left once the middle one is known to give these costs."""
        at = len(self.thresholds) // 2
        yield self._replace(thresholds=self.thresholds[:at], upper_cost=upper_cost)
        yield self._replace(thresholds=self.thresholds[at + 1 :], lower_cost=lower_cost)


def best_two_levels(explorers: Explorers, rows: NodeRows, best: Subtree) -> Subtree:
    """Improve on `best`. The result is exact unless that takes too long."""
    with explorers.one() as explorer:
        cost, _ = explorer.count(rows)
    heap: list[tuple[float, int, Stretch]] = []
    relaxed, ticket, tie = explorers.without_limits(), count(), 1e-12 * cost

    def keep(stretch: Stretch) -> None:
        if len(stretch.thresholds):
            heapq.heappush(heap, (stretch.lower_cost + stretch.upper_cost, next(ticket), stretch))

    def side_costs(stretch: Stretch) -> tuple[float, float]:
        with relaxed.one() as explorer:
            outline, gains, costs = explorer.complete(rows, [stretch.middle(), None, None], -1)
        yes = 2 if outline[1] is None else 4
        return costs[1] - gains[1], costs[yes] - gains[yes]

    for stretch in _whole_columns(relaxed, rows):
        keep(stretch)
    least = cost - best.gains.sum() - tie
    for _ in range(_MOST_CELLS // (_STRETCHES_A_ROUND * rows.arrays[0].size)):
        stretches = [heapq.heappop(heap)[-1] for _ in range(_STRETCHES_A_ROUND) if heap and heap[0][0] < least]
        if not stretches:
            break
        for stretch, costs in zip(stretches, relaxed.map(side_costs, stretches, rows), strict=True):
            if sum(costs) < least:
                found = explorers.complete(rows, [stretch.middle(), None, None], None)
                if cost - found.gains.sum() < least:
                    best, least = found, cost - found.gains.sum() - tie
            for half in stretch.halves(*costs):
                keep(half)
    return best


def _whole_columns(explorers: Explorers, rows: NodeRows) -> Iterator[Stretch]:
    with explorers.one() as explorer:
        columns = [ask.column for _, ask in explorer.column_queries(rows)]
    for column in columns:
        with explorers.one() as explorer:
            values = explorer.numbers(rows, column)
        if values is not None:
            is_known = ~np.isnan(values)
            thresholds = np.unique(values[is_known])[:-1]
            for missing_branch in range(1 if is_known.all() else 2):
                yield Stretch(Ask(column, int(Asks.GREATER), 0.0, missing_branch, b""), thresholds, 0.0, 0.0)
