"""What a model said of some rows, beside the truth. Every score is computed from these."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

Doubles: TypeAlias = NDArray[np.float64]
Codes: TypeAlias = NDArray[np.intp]

MOST_DENSE_CLASSES = 100
"""Of a model with more, rows x classes is never held, so there is no AUC."""


class Aim(NamedTuple):
    """The score that a model was made to do well on, and is therefore judged by."""

    score: str
    quantile: float | None = None
    """Of "pinball_loss"."""
    class_weights: tuple[float, ...] = ()
    """Of "weighted_accuracy": one for each of the model's classes, and then that of any other."""


@dataclass(frozen=True, eq=False, repr=False)
class _Rows:
    """Every array of a subclass has an entry for each row."""

    aim: Aim
    true: NDArray[Any]
    predicted: NDArray[Any]
    weights: Doubles | None

    def take(self, rows: NDArray[Any]) -> Self:
        """The rows that a mask or their numbers pick."""
        picked: dict[str, Any] = {name: each[rows] for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        return replace(self, **picked)

    def present(self) -> Self:
        """Only the rows that have weight."""
        return self if self.weights is None or self.weights.all() else self.take(self.weights > 0)

    def mean(self, values: NDArray[Any]) -> float:
        """Of a number for each row, by the weights."""
        return float(np.average(values, weights=None if self.weights is None else self.weights / self.weights.max()))


@dataclass(frozen=True, eq=False, repr=False)
class NumberPredictions(_Rows):
    """`true` and `predicted` are targets."""


@dataclass(frozen=True, eq=False, repr=False)
class ClassPredictions(_Rows):
    """`true` and `predicted` are positions in `classes`."""

    classes: list[Any]
    """The model's, and then those that only the rows have."""
    n_known: int
    """How many of them are the model's."""
    true_probability: Doubles
    """0 for a class that the model never saw."""
    predicted_probability: Doubles
    probabilities: Doubles | None
    """rows x `n_known`, or None above MOST_DENSE_CLASSES."""
    costs: dict[tuple[int, int], float]
    """By (true, predicted), those that differ from the default."""


Predictions: TypeAlias = ClassPredictions | NumberPredictions


def join(parts: Sequence[Predictions]) -> Predictions:
    """The rows of all the parts, which must be alike in all else."""
    names = [name for name, each in vars(parts[0]).items() if isinstance(each, np.ndarray)]
    joined: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    return replace(parts[0], **joined)
