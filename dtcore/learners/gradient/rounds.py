"""How many rounds to grow: a given number, or as many as lower the loss of held-out rows."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from dtcore.growth.quantiles import Ranked
from dtcore.learners.gradient.booster import Booster, Boosting, Rows, Task
from dtcore.learners.gradient.losses import Doubles
from dtcore.progress import round_bar
from dtcore.tree.tree_sum import TreeSum

_PATIENCE, _LEAST_PATIENCE = 0.125, 24
"""The rounds that are tried after the best so far: as a share of those up to it, and at least."""
_LEAST_GAIN = 1e-6
"""The share of the whole fall in the loss that later rounds must add, to count as better."""
_MOST_LOSS_OVER_TYPICAL = 1e12
_MORE_FOR_ALL_ROWS = 1.1
"""All the rows bear more rounds than the part of them that a trial has."""


class Boosted(NamedTuple):
    """A model, and in the user's units its losses: before the new rounds, and after each."""

    model: TreeSum
    training_losses: Doubles
    heldout_losses: Doubles
    """Empty if no rows were held out."""


def boost(task: Task, rows: Rows, options: Boosting, n_rounds: int, verbose: bool | int, offset: float = 0) -> Boosted:
    booster = Booster(task, rows, options)
    with round_bar(verbose, "Boosting", n_rounds, "training loss") as report:
        for n_done in range(1, n_rounds + 1):
            booster.grow_round()
            report(n_done, task.loss.in_user_units(np.array(booster.losses[-1:]))[0])
    return Boosted(booster.model(n_rounds, offset), task.loss.in_user_units(np.array(booster.losses)), np.empty(0))


def boost_with_heldout(
    task: Task, rows: Rows, heldout: Rows, options: Boosting, n_rounds: int, stops_early: bool, verbose: bool | int
) -> Boosted:
    """With `stops_early`, n_rounds is only a limit, and the rounds after the best one are dropped."""
    booster = Booster(task, rows, options)
    trials = [Trial(booster, heldout)]
    losses = _run_trials(trials, n_rounds, stops_early, "Boosting", verbose)
    n_kept = max(best_round(losses), task.earlier is None) if stops_early else n_rounds
    model = booster.model(n_kept, _calibration(trials, n_kept) if stops_early and n_kept else 0)
    training, held = (task.loss.in_user_units(np.array(each[: n_kept + 1])) for each in (booster.losses, losses))
    return Boosted(model, training, held)


def boost_after_trials(
    task: Task, rows: Rows, splits: Iterable[Iterable[Rows]], options: Boosting, most_rounds: int, verbose: bool | int
) -> Boosted:
    """Find the number of rounds on splits of the rows into training and held-out ones, and then use them all."""
    trials = [Trial(Booster(task, training, options), heldout) for training, heldout in splits]
    losses = _run_trials(trials, most_rounds, True, "Trying", verbose)
    n_rounds = min(max(round(_MORE_FOR_ALL_ROWS * best_round(losses)), 1), len(losses) - 1)
    offset = _calibration(trials, n_rounds)
    del trials
    boosted = boost(task, rows, options, n_rounds, verbose, offset)
    return boosted._replace(heldout_losses=task.loss.in_user_units(losses[: n_rounds + 1]))


class Trial:
    """A booster, and rows that it does not see."""

    def __init__(self, booster: Booster, heldout: Rows) -> None:
        self.booster, task = booster, booster.task
        self._frame = booster.widen(heldout.frame)
        self._gauge = task.loss.gauge(task.loss.targets(heldout.y, "the held-out y"), heldout.weights)
        self._scores = booster.first_scores(self._frame)
        self.losses = [self._gauge.measure(self._scores, task.n_threads)]
        """As the booster's own."""

    def check_outliers(self) -> None:
        """A quantile ignores outliers, but its loss does not, and would round away all that the other rows gain."""
        if self.booster.task.loss.quantile is None:
            return
        targets, start = self._gauge.targets, self.booster.baseline[0]
        errors = np.abs(targets - start)[~np.isclose(targets, start, rtol=1e-12, atol=0)]
        if len(errors) and errors.mean() > _MOST_LOSS_OVER_TYPICAL * np.median(errors):
            raise ValueError(
                "some targets lie so far from the others that the held-out loss cannot tell the rounds apart; "
                "drop their rows if they stand for missing values, or give n_estimators a number"
            )

    def grow_rounds(self, n_rounds: int) -> None:
        n_threads = self.booster.task.n_threads
        for _ in range(n_rounds):
            self.booster.grow_round()
        for self._scores in self.booster.latest_rounds().stages(self._frame, n_threads, self._scores):  # noqa: B020
            self.losses.append(self._gauge.measure(self._scores, n_threads))

    def residuals(self, n_rounds: int) -> tuple[Doubles, Doubles]:
        """The held-out targets less their scores after so many rounds, and their weights."""
        booster, gauge = self.booster, self._gauge
        added = booster.own_rounds(n_rounds).scores(self._frame, booster.task.n_threads) - booster.baseline
        weights = np.ones(len(gauge.targets)) if gauge.weights is None else gauge.weights.astype(np.float64)
        return gauge.targets - (booster.first_scores(self._frame) + added)[0], weights


def _calibration(trials: Sequence[Trial], n_rounds: int) -> float:
    """What to add to a model of a quantile, which has learned its own rows better than it will predict new ones.

    It is the least that brings the share of held-out rows below their scores to within a standard error of it.
    """
    if (quantile := trials[0].booster.task.loss.quantile) is None:
        return 0
    residuals, weights = map(np.concatenate, zip(*(each.residuals(n_rounds) for each in trials), strict=True))
    error = np.sqrt(quantile * (1 - quantile) * (weights @ weights)) / weights.sum()
    least, most = Ranked.of(residuals, weights).quantiles([quantile - error, quantile + error])
    # Too few rows to have any beyond the quantile cannot show that it lies too far out.
    return float(np.clip(0, least if quantile > error else -np.inf, most if quantile + error < 1 else np.inf))


def _run_trials(trials: Sequence[Trial], n_rounds: int, stops_early: bool, label: str, verbose: bool | int) -> Doubles:
    """The trials' mean held-out loss, at the start and after each round."""
    for each in trials if stops_early else ():
        each.check_outliers()
    losses: Doubles = np.mean([each.losses for each in trials], axis=0)
    with round_bar(verbose, label, n_rounds, "held-out loss") as report:
        while (n_done := len(losses) - 1) < n_rounds:
            best = best_round(losses) if stops_early else n_done
            # Just the rounds that are needed even if none of them is better. They are scored together.
            n_more = min(best + max(_LEAST_PATIENCE, int(_PATIENCE * best)), n_rounds) - n_done
            if n_more <= 0:
                break
            for each in trials:
                each.grow_rounds(n_more)
            losses = np.append(losses, np.mean([each.losses[-n_more:] for each in trials], axis=0))
            report(n_done + n_more, trials[0].booster.task.loss.in_user_units(losses[-1:])[0])
    return losses


def best_round(losses: Doubles) -> int:
    """The first round whose loss is about the least."""
    least = np.fmin.reduce(losses)
    return int(np.argmax(losses <= least + _LEAST_GAIN * (losses[0] - least))) if least < losses[0] < np.inf else 0
