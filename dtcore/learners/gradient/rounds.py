"""Early stopping: boost while the loss of held-out rows still falls."""

from collections.abc import Callable, Sequence

import numpy as np

from dtcore.learners.gradient.booster import Booster, Rows
from dtcore.learners.gradient.losses import Doubles

_BATCH = 16
"""The rounds that are grown before the held-out rows are scored."""
_LEAST_PATIENCE = 24
_LEAST_GAIN = 1e-6
"""The share of the whole fall in the loss that later rounds must add, to count as better."""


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


def run_trials(
    trials: Sequence[Trial], n_rounds: int, stops_early: bool, report: Callable[[int, float], None]
) -> Doubles:
    """The trials' mean held-out loss, at the start and after each round. `report` gets the rounds so far, and it."""
    losses = np.mean([each.losses for each in trials], axis=0)
    while (n_done := len(losses) - 1) < n_rounds:
        if stops_early and n_done - (best := best_round(losses)) >= max(_LEAST_PATIENCE, best // 5):
            break
        n_more = min(max(_BATCH, n_done // 12), n_rounds - n_done)
        for each in trials:
            each.grow_rounds(n_more)
        losses = np.append(losses, np.mean([each.losses[-n_more:] for each in trials], axis=0))
        report(len(losses) - 1, losses[-1])
    return np.asarray(losses)


def best_round(losses: Doubles) -> int:
    """The first round whose loss is about the least."""
    least = np.fmin.reduce(losses)
    return int(np.argmax(losses <= least + _LEAST_GAIN * (losses[0] - least))) if least < losses[0] < np.inf else 0
