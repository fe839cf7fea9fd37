"""Scores together with how they were obtained."""

from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from dtcore.evaluation.predictions import Predictions
from dtcore.evaluation.result import Evaluation
from dtcore.evaluation.tables import figure


class Trial(NamedTuple):
    """A model's predictions for some rows, and their scores."""

    rows: str
    """What to call them, as in "the training rows"."""
    method: str
    """A sentence on how the scores were obtained."""
    predictions: Predictions
    evaluation: Evaluation
    is_held_out: bool
    """Whether the model that predicted each row is known not to have been fitted on it."""

    def summary(self) -> str:
        """One line, with the main scores and the baseline's."""
        result = self.evaluation
        main = ("accuracy", "r2", "rmse", "mae", result.judged_by)
        scores = [score for score in result._scores.values() if score.name in main]
        own = ", ".join(f"{score.name} {figure(score.model)}" for score in scores)
        baseline = ", ".join(
            ", ".join(f"{score.name} {figure(score.baseline)}" for score in alike) + f" ({answer})"
            for answer, alike in groupby(scores, attrgetter("answer"))
        )
        return f"Score on {self.rows}: {own}; baseline: {baseline}"
