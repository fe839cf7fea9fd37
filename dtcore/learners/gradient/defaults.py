"""What "auto" stands for. docs/gradient-boosting.md states these rules; they are tuned on splits of training rows."""

from dataclasses import replace

from dtcore.learners.gradient.booster import Boosting, Schedule

MOST_ROUNDS = 2000
FEWEST_TRIAL_ROWS = 30
"""A smaller table has too few rows to hold any out, and gets UNTRIED_ROUNDS."""
UNTRIED_ROUNDS = 100
ALL_CUTS = (256,)
_SMALL_TABLE, _LARGE_TABLE = 10_000, 50_000
_TRIAL_ROWS, _MOST_TRIALS = 5_000, 3


def count_trials(n_rows: int) -> int:
    """One split of a small table would stop at a round that is mostly chance."""
    return min(max(_TRIAL_ROWS // n_rows, 1), _MOST_TRIALS)


def default_options(n_rows: int, quantile: float | None, stops_early: bool) -> Boosting:
    """Where rounds stop early they start gently and grow bolder, so a noisy table ends before the bold ones begin."""
    is_small = n_rows < _SMALL_TABLE
    leaf_rows = 3 if quantile is None else 3 / min(quantile, 1 - quantile)  # A few rows beyond a leaf's quantile.
    steady = Boosting(
        learning_rate=Schedule.constant(0.1),
        max_leaf_nodes=Schedule.constant(12 if is_small else 31),
        max_depth=2**31 - 1,
        min_samples_leaf=max(1, round(min(leaf_rows, n_rows // 10))),
        l2_regularization=3.0,
        subsample=0.8 if n_rows >= FEWEST_TRIAL_ROWS else 1.0,
        column_share=Schedule.constant(0.6),
        most_cuts=(64, 4),
        max_bins=256,
        seed=0,
    )
    if not stops_early:
        return steady
    boldness = min(max(n_rows / _LARGE_TABLE, 1) ** 0.4, 3)
    return replace(
        steady,
        learning_rate=Schedule(0.025 * boldness, 0.08 * boldness, 800),
        max_leaf_nodes=Schedule(6, 48, 800) if is_small else Schedule(16, 90, 800),
        column_share=Schedule(0.35, 0.7, 400),
    )
