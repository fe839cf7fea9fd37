"""Improve a greedy tree from the root down. At each node, other subtrees are tried on its rows, and the best one stays.

    a rollout   asks another query first, and lets greedy growth complete it
    a graft     asks one of the subtree's later queries first, with the subtree on both sides; or keeps only one branch
    a refit     finds the first query that best serves the subtrees below it as they are (refit.py)

Each costs about one greedy subtree. A large node tries them on a sample, and only checks the winner on all its rows.
The whole search may then restart from a tree for half of the rows, which leads out of a local optimum.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.growth.encoded_table import EncodedTable
from dtcore.growth.grow import finish, grow, start
from dtcore.growth.options import Growth
from dtcore.kernels.optimize.explorer import Ask
from dtcore.kernels.optimize.rollout import NodeRows
from dtcore.learners.optimize.candidates import candidate_queries, strongest_queries
from dtcore.learners.optimize.explorers import Explorers
from dtcore.learners.optimize.refit import refit_root
from dtcore.learners.optimize.subtrees import Budget, Outline, Subtree
from dtcore.learners.optimize.two_levels import best_two_levels
from dtcore.progress import Progress, part_of, stretch_of
from dtcore.tree.tree import Tree

MOST_LEAVES = 4096
"""Exact pruning costs the square of a limit on the leaves."""
_DEEPEST = 16
"""Nodes below this stay greedy, which also bounds the recursion."""
_FEW_LEAVES = 32
_MANY_ITEMS = 20_000
_CROSSING_QUERIES = 3
_TIE = 1e-9
"""The share of a node's cost by which a subtree must be better to count as such."""

Path: TypeAlias = frozenset[tuple[Ask, int]]
"""The queries above a node, with their answers. In any order they leave it the same rows."""


class Effort(NamedTuple):
    """How much is tried. The values were chosen on training rows of the benchmarks' suite."""

    n_columns: int
    """With the next, it sets the rollouts at a node; see `candidate_queries`."""
    n_quantiles: int
    n_grafts: int
    n_refitted: int
    """The best subtrees at a node that are refitted, each of which starts with another column."""
    n_turns: int
    """How often a node is tried, as long as the nodes below it improve in between."""
    n_restarts: int
    """At most. Two in a row that find nothing are the last."""
    sample_rows: int
    guard_bits: float
    """The evidence that a subtree needs to replace another, so that the search does not chase noise."""
    solves_two_levels: bool


# fmt: off
EFFORTS = {
    #                columns, quantiles, grafts, refitted, turns, restarts, sample, guard, two levels
    "low":    Effort(2,       1,         2,      1,        1,     0,        10_000,  4,    False),
    "normal": Effort(4,       5,         12,     1,        3,     4,        30_000,  3,    False),
    "high":   Effort(6,       5,         16,     3,        4,     6,        100_000, 0,    True),
}
# fmt: on


def is_wide(training: EncodedTable) -> bool:
    """As a table of words is. Each split then costs a pass over all its items, and its trees are long chains."""
    return training.columns.most_items > _MANY_ITEMS


def optimize(
    training: EncodedTable,
    y: NDArray[Any],
    weights: NDArray[np.float64] | None,
    growth: Growth,
    effort: Effort,
    *,
    n_classes: int = 0,
    n_threads: int = 1,
    progress: Progress | None = None,
    leaf_price: float = 0.0,
) -> Tree:
    """The best tree found, whose objective is at most that of `grow`'s. It takes the same arguments.

    With a `leaf_price`, the tree then loses the leaves that do not save that share of the root's cost each, and is
    compared with the greedy tree of its new size.
    """
    arrays, settings, units, stand_ins = start(training, y, weights, growth, n_classes, n_threads=n_threads)
    explorers, rows = Explorers(training.columns, settings, arrays, n_threads), NodeRows(arrays)
    limit = growth.max_leaf_nodes
    budget = Budget(None if limit is None or limit >= most_leaves(growth, len(rows)) else limit - 1)
    best = Search(explorers, effort, growth.seed).best_tree(rows, budget, progress)
    with explorers.one() as explorer:
        if leaf_price:
            gains = best.profiles(best.n_splits).at(0)
            best = best.pruned(int(np.argmax(gains - leaf_price * explorer.count(rows)[0] * np.arange(len(gains)))))
            growth = replace(growth, max_leaf_nodes=best.n_splits + 1)
        explorer.record(rows, best.outline)
    records = explorers.growing.journal.arrays(units.rounding if n_classes else 0)
    found = finish(records, training, replace(growth, max_leaf_nodes=None), units, n_classes, stand_ins)
    del arrays, explorers, rows
    # The search starts from a greedy tree too, but ties, or the guide of the error rate, can make that another one.
    greedy = grow(training, y, weights, growth, n_classes=n_classes, n_threads=n_threads)
    return found if found.objective <= greedy.objective else greedy


def most_leaves(growth: Growth, n_rows: int) -> int:
    """The most that the limits on depth and on a leaf's rows allow."""
    return max(1, min(n_rows // growth.min_samples_leaf, 1 << min(growth.max_depth or 32, 32)))


def _with_spare(n_splits: int | None) -> int | None:
    """Subtrees are grown larger than they may stay, since a weak split can lead to a strong one."""
    return None if n_splits is None else n_splits + 2


class Place(NamedTuple):
    """A node of the tree."""

    rows: NodeRows
    budget: Budget
    path: Path


class Search:
    """The search of one tree."""

    def __init__(self, explorers: Explorers, effort: Effort, seed: int) -> None:
        self._explorers, self._effort, self._seed = explorers, effort, seed
        self._by_errors = explorers.without_limits("error", 2)
        self._max_depth = explorers.settings.options["max_depth"]
        self._rolled_out: set[Path] = set()
        self._settled: set[tuple[Path, tuple[Ask | None, ...]]] = set()
        """Each node that has been left, with the subtree that it then had."""

    def best_tree(self, rows: NodeRows, budget: Budget, progress: Progress | None) -> Subtree:
        effort, root = self._effort, Place(rows, budget, frozenset())
        best = self._explorers.complete(rows, [None], _with_spare(budget.n_splits))
        # A large table or tree would take long to restart, and its many rows or leaves leave less to luck.
        n_restarts = min(effort.n_restarts, 1) if budget.pruned(best).n_splits >= _FEW_LEAVES else effort.n_restarts
        if self._is_sampled(rows) or len(rows) < 4 or not self._has_choices(0) or budget.n_splits == 0:
            n_restarts = 0
        best = self._improve(root, best, part_of(progress, 0, 1 + n_restarts))
        n_failed = 0
        for number in range(1, 1 + n_restarts):
            found = self._restart(root, best, number, part_of(progress, number, 1 + n_restarts))
            best, n_failed = found, n_failed + 1 if found is best else 0
            if n_failed == 2:
                break
        if effort.solves_two_levels and self._max_depth == 2 and budget.n_splits is None:
            best = best_two_levels(self._explorers, rows, best)
        return budget.pruned(best)

    def _restart(self, root: Place, best: Subtree, number: int, progress: Progress | None) -> Subtree:
        """Half of the rows lead to another tree, which is fitted to all of them and crossed with the best so far."""
        rows, budget, _ = root
        explorers, size = self._explorers, _with_spare(budget.n_splits)
        half = self._sample(rows, len(rows) // 2, number)
        other = Search(explorers, EFFORTS["low"], self._seed).best_tree(half, budget, stretch_of(progress, 0, 0.1))
        other = self._refit(root, size, explorers.complete(rows, other.outline, size))
        other = self._improve_branches(root, other, stretch_of(progress, 0.1, 0.7))
        pair = budget.pruned(best), budget.pruned(other)
        asks = dict.fromkeys(ask for each in pair for ask in strongest_queries(each, _CROSSING_QUERIES))
        crosses: list[Outline] = [[ask, *no.outline, *yes.outline] for ask in asks for no, yes in (pair, pair[::-1])]
        other = max(other, *explorers.map(partial(self._graft, root, size), crosses, rows), best, key=budget.worth)
        if budget.worth(other) <= budget.worth(best) * (1 + _TIE):
            return best
        return self._improve(root, other, stretch_of(progress, 0.7, 1))

    def _improve(self, place: Place, subtree: Subtree, progress: Progress | None) -> Subtree:
        """A subtree that is worth at least as much."""
        rows, budget, path = place
        kept = budget.pruned(subtree)
        if not self._has_choices(len(path)) or (path, tuple(kept.outline)) in self._settled:
            return subtree
        with self._explorers.one() as explorer:
            cost, weight = explorer.count(rows)
        cost_left = cost - kept.gains.sum()
        if cost_left <= _TIE * cost:
            return subtree
        margin = _TIE * cost + self._effort.guard_bits * self._cost_of_a_bit(cost_left, weight) / len(rows)
        for turn in range(self._effort.n_turns):
            other = self._best_other(place, subtree)
            if budget.worth(other) > budget.worth(subtree) + margin:
                subtree = other
            elif turn:
                break
            # The first turn takes about half of the time, and each later one half of what is left.
            subtree = self._improve_branches(place, subtree, stretch_of(progress, 1 - 0.5**turn, 1 - 0.5 ** (turn + 1)))
        self._settled.add((path, tuple(budget.pruned(subtree).outline)))
        return subtree

    def _has_choices(self, depth: int) -> bool:
        """On the last level the greedy query is the best."""
        return depth + 1 < self._max_depth and depth <= _DEEPEST

    def _is_sampled(self, rows: NodeRows) -> bool:
        return len(rows) > 1.5 * self._effort.sample_rows

    def _cost_of_a_bit(self, cost_left: float, weight: float) -> float:
        """The fall in cost that is one bit of evidence, times the rows. Errors have no such scale, and no guard."""
        criterion = self._explorers.settings.criterion_name
        return weight if criterion == "entropy" else 0 if criterion == "error" else 2 * np.log(2) * cost_left

    def _improve_branches(self, place: Place, subtree: Subtree, progress: Progress | None) -> Subtree:
        rows, budget, path = place
        ask = subtree.outline[0]
        if ask is None or budget.share(subtree) == 0 or not self._has_choices(len(path) + 1):
            return subtree
        with self._explorers.one() as explorer:
            children = explorer.children(rows, ask)
        branches, shares = list(subtree.branches()), (0, len(children[0]) / len(rows), 1)
        for b in range(2):
            below = Place(children[b], budget.below(branches[1 - b]), path | {(ask, b)})
            if below.budget.share(branches[b]) != 0:
                branches[b] = self._improve(below, branches[b], stretch_of(progress, shares[b], shares[b + 1]))
            if progress is not None:
                progress(shares[b + 1])
        return subtree.with_branches(*branches)

    def _sample(self, rows: NodeRows, n_sampled: int, salt: int) -> NodeRows:
        rng = np.random.default_rng([self._seed, len(rows), salt])
        chosen = np.sort(rng.choice(len(rows), n_sampled, replace=False, shuffle=False))
        sample = NodeRows(
            tuple(None if each is None else each.take(chosen, axis=0) for each in rows.arrays), rows.place
        )
        with self._explorers.one() as explorer:
            explorer.count(sample)
        return sample

    def _best_other(self, place: Place, subtree: Subtree) -> Subtree:
        """The best subtree that the moves give for the node. It may be the present one."""
        rows, budget, path = place
        if not self._is_sampled(rows):
            return self._try_moves(place, subtree)
        sample = self._sample(rows, self._effort.sample_rows, 0)
        own, smaller = self._explorers.complete(sample, subtree.outline, 0), budget.scaled(len(sample) / len(rows))
        best = self._try_moves(Place(sample, smaller, path), own)
        if best is own:
            return subtree
        top = smaller.pruned(best).without_twigs().outline
        return self._explorers.complete(rows, top, _with_spare(budget.share(subtree)))

    def _try_moves(self, place: Place, subtree: Subtree) -> Subtree:
        rows, budget, path = place
        explorers, effort = self._explorers, self._effort
        size, kept = _with_spare(budget.share(subtree)), budget.pruned(subtree)
        found = [subtree]
        if path not in self._rolled_out:
            self._rolled_out.add(path)
            asks = candidate_queries(explorers, rows, subtree, effort.n_columns, effort.n_quantiles)
            found += explorers.map(lambda ask: explorers.complete(rows, [ask, None, None], size), asks, rows)
        if kept.n_splits > 1:
            later = [ask for ask in strongest_queries(kept, effort.n_grafts + 1) if ask != kept.outline[0]]
            grafts: list[Outline] = [[ask, *kept.outline, *kept.outline] for ask in later]
            grafts += [branch.outline for branch in kept.branches() if branch.n_splits]
            found += explorers.map(partial(self._graft, place, size), grafts, rows)
        best = _one_for_each_column(sorted(found, key=budget.worth, reverse=True))[: effort.n_refitted]
        return max(explorers.map(partial(self._refit, place, size), best, rows), key=budget.worth)

    def _graft(self, place: Place, size: int | None, outline: Outline) -> Subtree:
        kept = place.budget.pruned(self._explorers.complete(place.rows, outline, 0))
        # Without a budget nothing was pruned, and the last queries were chosen for other rows.
        return self._explorers.complete(place.rows, (kept.without_twigs() if size is None else kept).outline, size)

    def _refit(self, place: Place, size: int | None, subtree: Subtree) -> Subtree:
        """Refit the first query and grow the last ones anew, in turn, while that gains."""
        rows, budget, _ = place
        for _ in range(3):
            outline = refit_root(self._explorers, self._by_errors, rows, budget.pruned(subtree))
            if outline is None:
                break
            top = Subtree(outline, np.zeros(len(outline))).without_twigs().outline
            regrown = self._explorers.complete(rows, top, size)
            if budget.worth(regrown) <= budget.worth(subtree) * (1 + _TIE):
                break
            subtree = regrown
        return subtree


def _one_for_each_column(ranked: Sequence[Subtree]) -> list[Subtree]:
    """The first that starts with each column. Others would mostly lead to the same tree."""
    first: dict[int, Subtree] = {}
    for each in ranked:
        first.setdefault(-1 if each.outline[0] is None else each.outline[0].column, each)
    return list(first.values())
