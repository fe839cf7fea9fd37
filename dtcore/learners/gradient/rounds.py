"""How many rounds to grow: a given number, or as many as lower the loss of held-out rows."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from dtcore.learners.gradient.booster import Booster, Boosting, Rows, Task
from dtcore.learners.gradient.losses import Doubles
from dtcore.progress import round_bar
from dtcore.tree.tree_sum import TreeSum

_BATCH = 16
"""The rounds that are grown before the held-out rows are scored."""
_LEAST_PATIENCE = 24
_LEAST_GAIN = 1e-6
"""The share of the whole fall in the loss that later rounds must add, to count as better."""
_MORE_FOR_ALL_ROWS = 1.1
"""All the rows bear more rounds than the part of them that a trial has."""


class Boosted(NamedTuple):
    """A model, and in the user's units its losses: before the new rounds, and after each."""

    model: TreeSum
    training_losses: Doubles
    heldout_losses: Doubles
    """Empty if no rows were held out."""


def boost(task: Task, rows: Rows, options: Boosting, n_rounds: int, verbose: bool | int) -> Boosted:
    booster = Booster(task, rows, options)
    with round_bar(verbose, "Boosting", n_rounds, "training loss") as report:
        for n_done in range(1, n_rounds + 1):
            booster.grow_round()
            report(n_done, task.loss.in_user_units(np.array(booster.losses[-1:]))[0])
    return Boosted(booster.model(), task.loss.in_user_units(np.array(booster.losses)), np.empty(0))


def boost_with_heldout(
    task: Task, rows: Rows, heldout: Rows, options: Boosting, n_rounds: int, stops_early: bool, verbose: bool | int
) -> Boosted:
    """With `stops_early`, n_rounds is only a limit, and the rounds after the best one are dropped."""
    booster = Booster(task, rows, options)
    losses = _run_trials([Trial(booster, heldout)], n_rounds, stops_early, "Boosting", verbose)
    n_kept = max(best_round(losses), task.earlier is None) if stops_early else n_rounds
    model = booster.model()
    model = model.first_rounds(model.n_rounds - booster.n_rounds + n_kept)
    training, held = (task.loss.in_user_units(np.array(each[: n_kept + 1])) for each in (booster.losses, losses))
    return Boosted(model, training, held)


def boost_after_trials(
    task: Task, rows: Rows, splits: Iterable[Iterable[Rows]], options: Boosting, most_rounds: int, verbose: bool | int
) -> Boosted:
    """Find the number of rounds on splits of the rows into training and held-out ones, and then use them all."""
    trials = [Trial(Booster(task, training, options), heldout) for training, heldout in splits]
    losses = _run_trials(trials, most_rounds, True, "Trying", verbose)
    del trials
    n_rounds = min(max(round(_MORE_FOR_ALL_ROWS * best_round(losses)), 1), len(losses) - 1)
    boosted = boost(task, rows, options, n_rounds, verbose)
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

    def grow_rounds(self, n_rounds: int) -> None:
        n_threads = self.booster.task.n_threads
        for _ in range(n_rounds):
            self.booster.grow_round()
        for self._scores in self.booster.latest_rounds().stages(self._frame, n_threads, self._scores):  # noqa: B020
            self.losses.append(self._gauge.measure(self._scores, n_threads))


def _run_trials(trials: Sequence[Trial], n_rounds: int, stops_early: bool, label: str, verbose: bool | int) -> Doubles:
    """The trials' mean held-out loss, at the start and after each round."""
    losses: Doubles = np.mean([each.losses for each in trials], axis=0)
    with round_bar(verbose, label, n_rounds, "held-out loss") as report:
        while (n_done := len(losses) - 1) < n_rounds:
            if stops_early and n_done - (best := best_round(losses)) >= max(_LEAST_PATIENCE, best // 5):
                break
            n_more = min(max(_BATCH, n_done // 12), n_rounds - n_done)
            for each in trials:
                each.grow_rounds(n_more)
            losses = np.append(losses, np.mean([each.losses[-n_more:] for each in trials], axis=0))
            report(n_done + n_more, trials[0].booster.task.loss.in_user_units(losses[-1:])[0])
    return losses


def best_round(losses: Doubles) -> int:
    """The first round whose loss is about the least."""
    least = np.fmin.reduce(losses)
    return int(np.argmax(losses <= least + _LEAST_GAIN * (losses[0] - least))) if least < losses[0] < np.inf else 0
