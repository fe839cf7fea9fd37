"""Cross-fitted target statistics: what each level of a categorical column says of the target, judged on other rows.

The rows fall into folds, and a training row gets its level's statistic as counted on the other folds. A level that
merely has lucky rows then gains nothing. All of it follows from one tally, which partitions of the rows can add up.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

N_FOLDS = 5
MOST_STATISTICS = 16
_PRIOR_ROWS = 4
"""A level's mean is shrunk as by so many rows of the column's mean."""
ROWS, WEIGHT, FIRST_SUM = range(3)
"""The tables of a tally, each folds x levels. Each statistic has a table of sums."""


class Statistic(NamedTuple):
    """Each level's shrunk mean less the column's, on some scale. An unseen level has 0."""

    by_level: NDArray[np.float32]
    by_fold: NDArray[np.float32]
    """folds x levels: without the rows of that fold."""


def count_statistics(n_classes: int) -> int:
    """One for a numeric target or two classes; else one for each class, up to a limit."""
    return 1 if n_classes <= 2 else min(n_classes, MOST_STATISTICS)


def folds_of(first_row: int, n_rows: int) -> NDArray[np.intp]:
    """The folds of consecutive rows. They follow from the rows' places, scrambled so that no period lines up."""
    return ((scrambled(np.arange(first_row, first_row + n_rows)) >> 32) * N_FOLDS >> 32).astype(np.intp)


def scrambled(numbers: NDArray[Any]) -> NDArray[np.uint64]:
    """A hash of each whole number, the same on every machine."""
    bits = (numbers.astype(np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    for _ in range(2):
        bits ^= bits >> 29
        bits *= np.uint64(0xBF58476D1CE4E5B9)
    return bits


def responses(y: NDArray[Any], weights: NDArray[np.float64] | None, n_classes: int) -> list[NDArray[Any]]:
    """For each statistic, what each row adds to its sums. Too many classes are taken by random halves, not singly."""
    if n_classes > MOST_STATISTICS:
        bits = scrambled(np.arange(n_classes)) >> 32
        values = [(bits >> k & 1).astype(bool)[y] for k in range(MOST_STATISTICS)]
    else:
        values = [y == k for k in range(n_classes)] if n_classes > 2 else [y]
    return values if weights is None else [weights * each for each in values]


def cells_of(codes: NDArray[Any], n_levels: int, folds: NDArray[np.intp]) -> NDArray[np.intp]:
    """The rows' places in a table of folds x (levels + 1), in which missing comes first."""
    return np.asarray(folds * (n_levels + 1) + codes + 1)


def tally(
    cells: NDArray[np.intp], n_levels: int, weights: NDArray[np.float64] | None, added: list[NDArray[Any]]
) -> NDArray[np.float64]:
    """Count the rows by their cells. Those whose level is missing are left out."""
    size = N_FOLDS * (n_levels + 1)
    rows = np.bincount(cells, minlength=size)
    sums = [rows, rows if weights is None else np.bincount(cells, weights, size)]
    sums += [np.bincount(cells, each, size) for each in added]
    return np.array(sums, np.float64).reshape(-1, N_FOLDS, n_levels + 1)[:, :, 1:]


def fit_statistics(counts: NDArray[np.float64]) -> list[Statistic | None]:
    """The statistics of a tally. None stands for one that shows no sign of predicting the other folds."""
    weight, total = counts[WEIGHT], counts.sum(axis=(1, 2))
    found: list[Statistic | None] = [None] * (len(counts) - FIRST_SUM)
    if not total[ROWS]:
        return found
    divisors = _divisors(counts)
    for k in range(len(found)):
        excess = counts[FIRST_SUM + k] - weight * (total[FIRST_SUM + k] / total[WEIGHT])
        excess = np.ldexp(excess, -np.frexp(np.abs(excess).max())[1])
        means = _without_each_fold(excess) / divisors
        means = np.ldexp(means, -np.frexp(np.abs(means).max())[1])
        agreement = means[:-1] * excess
        if agreement.sum() > np.sqrt((agreement**2).sum()):
            # In single precision, means that differ only by the order of their sums are nearly always equal.
            found[k] = Statistic(means[-1].astype(np.float32), means[:-1].astype(np.float32))
    return found


def shrunk_means(counts: NDArray[np.float64], k: int) -> tuple[float, NDArray[np.float64]]:
    """Statistic k of a tally in its own units: the column's mean, and by how much each level's shrunk mean is above it.

    The second is (folds + 1) x levels: without each fold in turn, and last on all the rows.
    """
    mean = counts[FIRST_SUM + k].sum() / counts[WEIGHT].sum()
    return mean, _without_each_fold(counts[FIRST_SUM + k] - counts[WEIGHT] * mean) / _divisors(counts)


def _divisors(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    total = counts[:FIRST_SUM].sum(axis=(1, 2))
    return np.asarray(_without_each_fold(counts[WEIGHT]) + _PRIOR_ROWS * total[WEIGHT] / total[ROWS])


def _without_each_fold(sums: NDArray[np.float64]) -> NDArray[np.float64]:
    """The levels' totals less each fold in turn, and last the totals themselves."""
    total = sums.sum(axis=0)
    return np.vstack((total - sums, total))
