"""Grow many trees on random samples of one EncodedTable's rows, and judge them on the rows that they left out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame
from dtcore.data.warn import warn
from dtcore.growth.encoded_table import EncodedTable
from dtcore.growth.grow import grow
from dtcore.growth.options import Growth
from dtcore.growth.ranks import presort_columns
from dtcore.progress import Progress
from dtcore.threads import Team
from dtcore.tree.costs import Costs
from dtcore.tree.decide import Answers, cheapest
from dtcore.tree.predict import Ensemble
from dtcore.tree.reach import Reached, visit
from dtcore.tree.tree import Tree

MAX_PROBABILITIES = 1 << 26
"""Rows x classes is kept only up to this size, half a gigabyte."""
_TREES_WORTH_RANKS = 8
_SMALL_NODE = 64
_FEW_ROWS = 0.02
"""The share of an even sample's rows below which weights have left a tree too little to learn from."""


@dataclass(frozen=True, kw_only=True)
class Bagging:
    """How each tree's rows are drawn. Rows of weight 0 count as absent."""

    bootstrap: bool = True
    """With replacement and in proportion to the weights; otherwise evenly and without, and rows keep their weights."""
    max_samples: int | float | None = None
    """The draws: a count, a fraction of the rows, or None for as many as there are rows."""

    def draw(
        self, n_rows: int, weights: NDArray[np.float64] | None, seed: int, number: int
    ) -> NDArray[np.float64] | None:
        """The row weights of tree `number` of the forest with this seed."""
        present = None if weights is None else np.flatnonzero(weights)
        n_present = n_rows if present is None else len(present)
        n_draws = self._count_draws(n_present)
        if not self.bootstrap and n_draws == n_present:
            return weights
        rng = np.random.default_rng([seed, number, 0])
        if not self.bootstrap:
            drawn = rng.choice(n_present, n_draws, replace=False, shuffle=False)
        elif weights is None or np.ptp(chances := weights[present]) == 0:
            drawn = rng.integers(n_present, size=n_draws)
        else:
            bounds = np.cumsum(chances / chances.max())
            drawn = np.searchsorted(bounds[:-1], np.sort(rng.random(n_draws)) * bounds[-1], "right")
        counts = np.bincount(drawn if present is None else present[drawn], minlength=n_rows).astype(np.float64)
        return counts if self.bootstrap or weights is None else counts * weights

    def warn_if_narrow(self, weights: NDArray[np.float64] | None) -> None:
        """A few heavy rows can take nearly all the draws."""
        if weights is None or not self.bootstrap:
            return
        n_rows = int(np.count_nonzero(weights))
        n_draws = self._count_draws(n_rows)
        n_seen = -np.expm1(-n_draws * (weights / weights.sum())).sum()
        if n_seen < _FEW_ROWS * n_rows * -np.expm1(-n_draws / n_rows):
            warn(
                f"the weights are so uneven that each tree draws only about {n_seen:,.0f} of the {n_rows:,} rows; "
                "set bootstrap=False to use them all"
            )

    def _count_draws(self, n_rows: int) -> int:
        if self.max_samples is None:
            return n_rows
        if isinstance(self.max_samples, float | np.floating):
            return max(1, round(float(self.max_samples) * n_rows))
        if self.max_samples > n_rows:
            raise ValueError(f"max_samples is {self.max_samples}, but there are only {n_rows} rows with weight")
        return int(self.max_samples)


def reseeded(growth: Growth, number: int) -> Growth:
    """The options of tree `number`, whose random columns are independent of the other trees'."""
    return replace(growth, seed=int(np.random.SeedSequence([growth.seed, number, 1]).generate_state(1, np.uint64)[0]))


def _is_worth_presorting(training: EncodedTable, growth: Growth, n_trees: int) -> bool:
    """Only small nodes gain by it, and only in the columns that they draw."""
    n_rows, n_columns = len(training.codes), training.n_columns
    most_leaves = min(
        2 ** min(growth.max_depth or 64, 64), growth.max_leaf_nodes or n_rows, n_rows / growth.min_samples_leaf
    )
    has_small_nodes = n_rows <= _SMALL_NODE * most_leaves
    is_each_column_drawn = n_trees * (growth.max_features or n_columns) >= 2 * n_columns
    return has_small_nodes and is_each_column_drawn


def grow_forest(
    training: EncodedTable,
    y: NDArray[Any],
    weights: NDArray[np.float64] | None,
    growth: Growth,
    bagging: Bagging,
    numbers: Sequence[int],
    *,
    n_classes: int = 0,
    n_threads: int = 1,
    progress: Progress | None = None,
) -> list[Tree]:
    """Grow the trees with these numbers: `range(n)` for a whole forest, or any part of it.

    A tree depends only on `growth.seed` and its number, so parts grown apart make up the same forest. The other
    arguments are those of `grow`.
    """
    if 0 in numbers:  # Once for a forest, though it be grown in parts.
        bagging.warn_if_narrow(weights)
    if len(numbers) >= _TREES_WORTH_RANKS and _is_worth_presorting(training, growth, len(numbers)):
        presort_columns(training, n_threads)
    threads_a_tree = max(1, n_threads // max(1, len(numbers)))
    done = np.zeros(len(numbers))
    team = Team(n_threads, None if progress is None else lambda: progress(float(done.mean())))

    def grow_one(position: int) -> Tree:
        def report(share: float) -> None:
            done[position] = share
            team.check_in()

        number = numbers[position]
        drawn, options = bagging.draw(len(y), weights, growth.seed, number), reseeded(growth, number)
        tree = grow(training, y, drawn, options, n_classes=n_classes, n_threads=threads_a_tree, progress=report)
        done[position] = 1
        return tree

    return team.map(grow_one, range(len(numbers)))


class OutOfBag(NamedTuple):
    judged: NDArray[np.bool_]
    """The rows that some tree left out. The others have NaN below, or class 0."""
    predicted: NDArray[np.intp] | NDArray[np.float64]
    """Class codes or targets."""
    probabilities: NDArray[np.float64] | None


def out_of_bag(
    trees: Sequence[Tree],
    weights_of: Callable[[int], NDArray[np.float64] | None],
    frame: Frame,
    n_threads: int,
    costs: Costs | None,
) -> OutOfBag:
    """Predict each training row by the trees that did not draw it. Holds a bit for each tree and row.

    `weights_of(i)` gives the row weights that tree i was grown with.
    """
    n_rows, n_classes = frame.n_rows, trees[0].n_classes
    left_out = np.zeros((len(trees), (n_rows + 7) // 8), np.uint8)
    n_judges = np.zeros(n_rows)
    for i, bits in enumerate(left_out):
        if (weights := weights_of(i)) is not None:
            bits[:] = np.packbits(weights == 0)
            n_judges += weights == 0
    judged = n_judges > 0
    codes, means = np.zeros(n_rows, np.intp), np.zeros(n_rows)
    probabilities = np.zeros((n_rows, n_classes)) if 0 < n_rows * n_classes <= MAX_PROBABILITIES else None

    def use(rows: slice, reached: list[Reached]) -> None:
        size = rows.stop - rows.start
        masks = np.unpackbits(left_out[:, rows.start // 8 : (rows.stop + 7) // 8], axis=1).view(bool)
        parts = list(zip(trees, reached, masks[:, rows.start % 8 :][:, :size], strict=True))
        if not n_classes:
            for tree, part, mask in parts:
                means[rows] += mask * part.average(tree.means.take(part.nodes)) / np.maximum(n_judges[rows], 1)
            return
        judges = [_only(part, mask) for _, part, mask in parts]
        answers = Answers(Ensemble(trees, [1.0] * len(trees)), judges, np.maximum(n_judges[rows], 1))
        blend = answers.blend()
        codes[rows] = blend.top_k(1)[0].ravel() if costs is None else cheapest(answers, costs)
        if probabilities is not None:
            blend.add_to(probabilities[rows])

    visit(trees, frame, n_threads, use)
    if probabilities is not None:
        probabilities /= np.where(judged, n_judges, np.nan)[:, None]
    return OutOfBag(judged, codes if n_classes else np.where(judged, means, np.nan), probabilities)


def _only(part: Reached, rows: NDArray[np.bool_]) -> Reached:
    """The same answers, with none for the rows not marked."""
    owner = part.rows()
    kept = rows[owner]
    start = np.concatenate(([0], np.cumsum(np.bincount(owner[kept], minlength=len(rows)))), dtype=np.int64)
    return Reached(part.nodes[kept], start, np.ones(start[-1]) if part.shares is None else part.shares[kept])
