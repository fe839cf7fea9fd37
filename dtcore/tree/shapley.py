"""A model's answer for a row, as its expected value plus a Shapley value for each of the user's columns.

`kernels/predict/shapley.pyx` has the method. An output is one number that a model answers with: a tree's mean or its
probability of one class, or one score of a boosted model.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame, groups, take
from dtcore.kernels.predict.cells import BoundFrame
from dtcore.kernels.predict.distribution import Blend
from dtcore.kernels.predict.shapley import ShapleyTrees
from dtcore.threads import Team, row_chunks, thread_pool
from dtcore.tree.arrays import Asks
from dtcore.tree.lookups import derived_columns
from dtcore.tree.predict import Ensemble, Trees
from dtcore.tree.tree_sum import TreeSum

Use: TypeAlias = Callable[[NDArray[np.intp], NDArray[np.float64]], None]
"""Is given the numbers of some rows, and their values as rows x columns."""

_LEAST_WORK, _USUAL_WORK = 1 << 18, 1 << 25
"""Of a job, in nodes x rows x points; each takes about a nanosecond."""
_FEWEST_ROWS = 64
"""Of a job, while every thread has one. Fewer would leave the kernel's vectors part empty."""
_MOST_CELLS = 1 << 20
"""The players x rows that a job holds."""
_MOST_KEPT = 1 << 24
"""The nodes x classes whose probabilities are kept from call to call."""


class _Part(NamedTuple):
    """Some trees that add to one output, and what a row that ends at each of their nodes adds."""

    trees: ShapleyTrees
    roots: NDArray[np.int32]
    answers: NDArray[np.float64]
    varies: NDArray[np.uint8]


class Shapley:
    """What the two kinds of model share. Making one costs O(nodes), and so does the first use of each output."""

    columns: NDArray[np.int32]
    """The user's columns that may get a value other than 0, rising."""
    n_nodes: int
    n_outputs: int
    by_class: bool
    """Whether each class has an output. Two boosted classes share one, the log odds of the second."""
    _n_players: int

    @cached_property
    def expected(self) -> NDArray[np.float64]:
        """Each output when no column is known."""
        return self._expected()

    def _expected(self) -> NDArray[np.float64]:
        raise NotImplementedError

    def _parts(self, output: int) -> Iterable[_Part]:
        raise NotImplementedError

    def _widen(self, frame: Frame) -> Frame:
        return frame

    def _by_column(self, by_player: NDArray[np.float64]) -> NDArray[np.float64]:
        return by_player

    def visit(self, frame: Frame, outputs: int | NDArray[np.intp], n_threads: int, use: Use) -> None:
        """Call `use`, from several threads, until it has had every row's values: of one output, or of its own."""
        frame = self._widen(frame)
        if isinstance(outputs, int):
            self._visit(frame, np.arange(frame.n_rows), outputs, n_threads, use)
            return
        with thread_pool():
            for output, rows in groups(outputs):
                self._visit(take(frame, rows), rows, output, n_threads, use)

    def _visit(self, frame: Frame, numbers: NDArray[np.intp], output: int, n_threads: int, use: Use) -> None:
        bound, team = BoundFrame(frame), Team(n_threads)
        parts = [(part, _integration_rule(part.trees.most_players)) for part in self._parts(output)]

        def work(rows: slice) -> None:
            by_player = np.zeros((self._n_players, rows.stop - rows.start))
            for part, (points, weights) in parts:
                part.trees.add(bound, rows.start, part.roots, part.answers, part.varies, points, weights, by_player)
                team.check_in()
            if not np.isfinite(by_player).all():
                raise ValueError("the model's answers differ by more than float64 can hold; scale the target down")
            use(numbers[rows], self._by_column(by_player).T)

        row_work = 1 + sum(int(np.count_nonzero(part.varies)) * len(points) for part, (points, _) in parts)
        size = min(max(_USUAL_WORK // row_work, _FEWEST_ROWS), math.ceil(frame.n_rows / n_threads))
        size = min(max(size, _LEAST_WORK // row_work), _MOST_CELLS // (self._n_players + 1))
        team.map(work, row_chunks(frame.n_rows, max(size, 1)))


class AverageShapley(Shapley):
    """For a tree, or a weighted average of trees. Branches count by their training weight."""

    def __init__(self, model: Trees) -> None:
        self._model = ensemble = Ensemble.of(model)
        self.columns = np.unique(np.concatenate([tree.used_columns for tree in ensemble.trees]))
        self.n_outputs, self._n_players = ensemble.trees[0].n_classes or 1, len(self.columns)
        self.n_nodes = sum(tree.node_count for tree in ensemble.trees)
        self.by_class = ensemble.trees[0].n_classes > 0
        self._kept: dict[int, list[_Part]] = {}
        self._root = np.zeros(1, np.int32)
        players = np.zeros(len(ensemble.trees[0].schema.columns), np.int32)
        players[self.columns] = np.arange(len(self.columns))
        self._trees = [
            ShapleyTrees(tree.router, self._root, tree.arrays.weight, players[tree.arrays.column])
            for tree in ensemble.trees
        ]

    def _expected(self) -> NDArray[np.float64]:
        sums = np.zeros((1, self.n_outputs))
        for tree, share, prepared in zip(*self._model, self._trees, strict=True):
            leaves = tree.leaves.astype(np.int32)
            shares = prepared.leaf_shares()[leaves]
            if tree.n_classes:
                spread_over_leaves = leaves, np.array([0, len(leaves)], np.int64), shares
                Blend([(tree.distributions, spread_over_leaves, share)], 1).add_to(sums)
            else:
                sums += share * (shares * tree.means[leaves]).sum()
        expected: NDArray[np.float64] = sums[0] / self._model.total
        return expected

    def _parts(self, output: int) -> Iterable[_Part]:
        if (parts := self._kept.get(output)) is None:
            parts = list(self._new_parts(output))
            if len(self._kept) < max(2, _MOST_KEPT // self.n_nodes):
                self._kept[output] = parts
        return parts

    def _new_parts(self, output: int) -> Iterator[_Part]:
        total = self._model.total
        for tree, share, prepared in zip(*self._model, self._trees, strict=True):
            if tree.n_classes:
                nodes = np.arange(tree.node_count, dtype=np.int32)
                answers = tree.blend(nodes).probability_of(np.full_like(nodes, output))
            else:
                answers = tree.means
            answers = answers * (share / total)
            yield _Part(prepared, self._root, answers, prepared.varying(answers))


class SumShapley(Shapley):
    """For a boosted model. Branches count by their training rows.

    What is derived from one column is that column. What is derived from two is a player of its own, whose value they
    share equally. With `by_word`, each word of a text is a player, and `visit` gives their values after the columns'.
    """

    words: list[tuple[int, int]]
    """Each is a text column and the code of a word."""

    def __init__(self, model: TreeSum, by_word: bool = False) -> None:
        self._model, self.columns, self.n_outputs = model, model.used_columns, len(model.baseline)
        self.by_class, arrays, schema = self.n_outputs > 1, model.arrays, model.schema
        self.n_nodes = len(arrays.mean)
        texts = [j for j, column in enumerate(schema.columns) if column.text and by_word]
        about_word = (arrays.asks == Asks.CONTAINS) & np.isin(arrays.column, texts)
        asked = np.column_stack([arrays.column[about_word], arrays.levels[arrays.level_start[:-1][about_word]]])
        words, word_numbers = np.unique(asked, axis=0, return_inverse=True)
        self.words = list(map(tuple, words.tolist()))

        # The players are the columns, then the words, then the pairs.
        n_columns = len(self.columns)
        of_column = np.zeros(len(model.wide_schema.columns), np.int32)
        of_column[self.columns] = np.arange(n_columns)
        pairs = dict.fromkeys(each.columns for each in model.lookups if len(each.columns) > 1)
        of_pair = {pair: player for player, pair in enumerate(pairs, n_columns + len(words))}
        for each, derived in zip(model.lookups, derived_columns(schema, model.lookups), strict=True):
            of_column[derived.start : derived.stop] = of_pair.get(each.columns, of_column[each.columns[0]])
        self._pairs = {player: of_column[list(pair)] for pair, player in of_pair.items()}
        self._n_players = n_columns + len(words) + len(pairs)
        players = of_column[arrays.column]
        players[about_word] = n_columns + word_numbers.ravel()
        self._trees = ShapleyTrees(model.router, model.roots[:-1], arrays.rows.astype(np.float64), players)
        self._varies = self._trees.varying(arrays.mean)

    def _expected(self) -> NDArray[np.float64]:
        by_tree = np.add.reduceat(self._trees.leaf_shares() * self._model.arrays.mean, self._model.roots[:-1])
        expected: NDArray[np.float64] = self._model.baseline + by_tree.reshape(-1, self.n_outputs).sum(axis=0)
        return expected

    def _parts(self, output: int) -> Iterable[_Part]:
        roots = self._model.roots[output : -1 : self.n_outputs].copy()
        yield _Part(self._trees, roots, self._model.arrays.mean, self._varies)

    def _widen(self, frame: Frame) -> Frame:
        return self._model.widen(frame)

    def _by_column(self, by_player: NDArray[np.float64]) -> NDArray[np.float64]:
        for player, columns in self._pairs.items():
            by_player[columns] += by_player[player] / 2
        return by_player[: self._n_players - len(self._pairs)]


@cache
def _integration_rule(n_players: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Gauss-Legendre points t between 0 and 1, and their weights over t x (1 - t), for paths of this many players.

    Half as many points are exact. Past 64 players fewer do: the error of n points on a product of p factors that are
    linear and not negative falls as exp(-4 n^2 / p), which is far below rounding at n = 4 sqrt(p).
    """
    n_points = max(1, math.ceil(min(n_players / 2, 4 * math.sqrt(n_players))))
    about_zero, weights = np.polynomial.legendre.leggauss(n_points)
    points = (about_zero + 1) / 2
    return points, weights / 2 / (points * (1 - points))
