"""The losses that boosting lowers. Each works in units that keep its derivatives within single precision."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.growth.quantiles import Ranked
from dtcore.growth.units import scaled
from dtcore.kernels.boost import losses as kernels
from dtcore.threads import row_chunks, run_all
from dtcore.tree.tree_sum import Link

Doubles: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
LossFunction: TypeAlias = Callable[[Any, Any], tuple[Any, Any]]

REGRESSION_LOSSES = {
    "squared_error": "half the squared error",
    "absolute_error": "absolute error",
    "quantile": "pinball loss at {}",
    "poisson": "half the Poisson deviance",
    "gamma": "half the gamma deviance",
}
"""What each one's losses are, in words."""
LARGEST_TARGET = 1e300
_SCORES_PER_JOB = 1 << 16
_LEAST_PRIOR = 1e-9
"""Of a class whose rows have no weight."""


class Loss:
    """Its scores are the user's, less `shift` and divided by 2**power."""

    link: Link = "identity"
    n_scores = 1
    power, shift = 0, 0.0
    largest_step = math.inf
    """By which one tree may move a score. Where a hessian vanishes, Newton's step would have no bound."""
    quantile: float | None = None
    """If given, a leaf's step is this quantile of its residuals."""

    def targets(self, y: NDArray[Any], name: str = "y") -> NDArray[Any]:
        """In the loss's units. Raises if it has no meaning for one of them."""
        return y

    def baseline(self, targets: NDArray[Any], weights: Doubles | None) -> Doubles:
        """The constant scores of least loss."""
        raise NotImplementedError

    def gauge(self, targets: NDArray[Any], weights: Doubles | None) -> "Gauge":
        """For rows whose weights have the mean 1."""
        return Gauge(self, targets, weights)

    def derivatives(self, *arguments: Any) -> float:
        """Takes the targets, weights, scores, out, start and stop of kernels/boost/losses.pyx."""
        raise NotImplementedError

    def constant(self, targets: NDArray[Any]) -> Any:
        """What `derivatives` leaves out of each row's loss."""
        return 0.0

    def in_user_units(self, losses: Doubles) -> Doubles:
        return losses


class Gauge:
    """The loss of one set of rows, as their scores move."""

    def __init__(self, loss: Loss, targets: NDArray[Any], weights: Doubles | None) -> None:
        self.loss, self.targets = loss, targets
        self.weights = None if weights is None else weights.astype(np.float32)
        self.derivatives: Singles = np.empty((loss.n_scores, len(targets), 2), np.float32)
        """scores x rows x (gradient, hessian), at the scores that were last measured."""
        constant = loss.constant(targets)
        self._constant = float(np.mean(constant if weights is None else constant * weights))
        self._chunks = row_chunks(len(targets), max(256, _SCORES_PER_JOB // loss.n_scores))

    def measure(self, scores: Doubles, n_threads: int) -> float:
        """The mean loss."""
        of_rows = partial(self.loss.derivatives, self.targets, self.weights, scores, self.derivatives)
        totals = run_all(lambda rows: of_rows(rows.start, rows.stop), self._chunks, n_threads)
        return math.fsum(totals) / len(self.targets) + self._constant


class LogLoss(Loss):
    largest_step = 1.0

    def __init__(self, n_classes: int) -> None:
        self.n_classes = n_classes
        self.link, self.n_scores = ("logistic", 1) if n_classes == 2 else ("softmax", n_classes)

    def baseline(self, targets: NDArray[Any], weights: Doubles | None) -> Doubles:
        logs = np.log(np.maximum(np.bincount(targets, weights, self.n_classes) / len(targets), _LEAST_PRIOR))
        return np.asarray(np.diff(logs) if self.n_classes == 2 else logs - logs.mean())

    def derivatives(self, *arguments: Any) -> float:
        if self.n_classes > 1:
            return kernels.class_derivatives(*arguments)
        arguments[3][:] = 0, 1  # One class leaves nothing to learn.
        return 0.0


class ResidualLoss(Loss):
    """Half the squared error; or with a quantile, `factor` x the pinball loss."""

    def __init__(self, y: Doubles, quantile: float | None = None, factor: float = 1.0) -> None:
        self.quantile, self._factor = quantile, factor
        power = math.frexp(max(y.max(), -y.min()))[1]
        self.power = power if abs(power) > 32 else 0

    def targets(self, y: NDArray[Any], name: str = "y") -> NDArray[Any]:
        _check_size(y, name)
        return scaled(y, -self.power)

    def baseline(self, targets: NDArray[Any], weights: Doubles | None) -> Doubles:
        if self.quantile is None:
            return np.array([targets[0] + np.average(targets - targets[0], weights=weights)])
        return Ranked.of(targets, weights).quantiles([self.quantile])

    def derivatives(self, *arguments: Any) -> float:
        kind = kernels.SQUARED_ERROR if self.quantile is None else kernels.PINBALL
        return kernels.target_derivatives(kind, self.quantile or 0, *arguments)

    def in_user_units(self, losses: Doubles) -> Doubles:
        return scaled(self._factor * losses, self.power * (1 if self.quantile else 2))


class Deviance(Loss):
    """Half the Poisson or gamma deviance. Targets are divided by their mean, so a hessian is about 1."""

    link = "exp"
    largest_step = 1.0

    def __init__(self, name: str, y: Doubles, weights: Doubles | None) -> None:
        self._name = name
        self._check(y, "y")
        if not y.any():
            raise ValueError("loss='poisson' needs a target above 0, but y is 0 in every row")
        self._mean = float(y.max() * np.average(y / y.max(), weights=weights)) or float(y.max())
        self.shift = math.log(self._mean)

    def _check(self, y: NDArray[Any], name: str) -> None:
        _check_size(y, name)
        if (least := y.min()) < 0 or (least == 0 and self._name == "gamma"):
            bound = "above 0" if self._name == "gamma" else "of at least 0"
            raise ValueError(f"loss={self._name!r} needs targets {bound}, but {name} holds {least:g}")

    def targets(self, y: NDArray[Any], name: str = "y") -> NDArray[Any]:
        self._check(y, name)
        return np.asarray(y / self._mean)

    def baseline(self, targets: NDArray[Any], weights: Doubles | None) -> Doubles:
        return np.array([math.log(max(np.average(targets, weights=weights), _LEAST_PRIOR))])

    def derivatives(self, *arguments: Any) -> float:
        return kernels.target_derivatives(kernels.GAMMA if self._name == "gamma" else kernels.POISSON, 0, *arguments)

    def constant(self, targets: NDArray[Any]) -> Any:
        logs = np.log(np.maximum(targets, 1e-300))
        return -1 - logs if self._name == "gamma" else targets * (logs - 1)

    def in_user_units(self, losses: Doubles) -> Doubles:
        return losses if self._name == "gamma" else losses * self._mean


def _check_size(y: Doubles, name: str) -> None:
    if (size := max(y.max(), -y.min())) > LARGEST_TARGET:
        raise ValueError(f"{name} holds a number of the size {size:g}; boosting takes up to {LARGEST_TARGET:g}")


def built_in_loss(name: str, quantile: float | None, y: Doubles, weights: Doubles | None) -> Loss:
    """One of REGRESSION_LOSSES, for these training targets."""
    if name in ("poisson", "gamma"):
        return Deviance(name, y, weights)
    if name == "absolute_error":
        return ResidualLoss(y, 0.5, factor=2)
    return ResidualLoss(y, quantile if name == "quantile" else None)
