"""A loss that the user gives, as a function from targets and scores to gradients and hessians."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.learners.gradient.losses import Doubles, Gauge, LogLoss, Loss, LossFunction

_LARGEST_DERIVATIVE = 1e15
"""Its square must fit single precision."""
_LARGEST_LOGARITHM = 64.0
_BISECTIONS = 64


class OwnLoss(Loss):
    """A classifier's scores start, step and give probabilities as under the log loss."""

    def __init__(self, function: LossFunction, n_classes: int) -> None:
        self._function, self._of_classes = function, LogLoss(n_classes) if n_classes else None
        if (usual := self._of_classes) is not None:
            self.link, self.n_scores, self.largest_step = usual.link, usual.n_scores, usual.largest_step

    def baseline(self, targets: NDArray[Any], weights: Doubles | None) -> Doubles:
        """The score at which the gradients cancel, if it is like a target or the logarithm of one; else 0."""
        if self._of_classes is not None:
            return self._of_classes.baseline(targets, weights)

        def slope(score: float) -> float:
            with np.errstate(all="ignore"):  # Under a log link, the largest target may overflow.
                return float(np.average(self._call(targets, np.full((1, len(targets)), score))[0][0], weights=weights))

        for low, high in (float(targets.min()), float(targets.max())), (-_LARGEST_LOGARITHM, _LARGEST_LOGARITHM):
            if slope(low) <= 0 <= slope(high):
                break
        else:
            return np.zeros(1)
        for _ in range(_BISECTIONS):
            middle = low / 2 + high / 2
            low, high = (middle, high) if slope(middle) < 0 else (low, middle)
        return np.array([high])

    def gauge(self, targets: NDArray[Any], weights: Doubles | None) -> Gauge:
        return _PathGauge(self, targets, weights)

    def checked_derivatives(self, targets: NDArray[Any], scores: Doubles) -> tuple[Doubles, Doubles]:
        gradients, hessians = self._call(targets, scores)
        for name, values in (("gradient", gradients), ("hessian", hessians)):
            if not (size := np.abs(values).max()) <= _LARGEST_DERIVATIVE:
                raise ValueError(f"the loss gave a {name} of the size {size:g}; the limit is {_LARGEST_DERIVATIVE:g}")
        if hessians.min() < 0:
            raise ValueError(f"the loss gave the hessian {hessians.min():g}; none may be negative")
        if gradients.any() and not hessians.any():
            raise ValueError("the loss gave only hessians of 0; where it has no curvature, give 1")
        return gradients, hessians

    def _call(self, targets: NDArray[Any], scores: Doubles) -> tuple[Doubles, Doubles]:
        """The function gets copies, as rows or rows x classes. The results are scores x rows."""
        given = (scores[0] if len(scores) == 1 else scores.T).copy()
        result = self._function(targets.copy(), given)
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise TypeError(f"the loss must return (gradients, hessians), not {type(result).__name__}")
        gradients, hessians = (np.asarray(each, np.float64) for each in result)
        if gradients.shape != given.shape or hessians.shape not in (given.shape, ()):
            raise ValueError(
                f"the loss must return gradients and hessians in the shape of the scores, {given.shape}, "
                f"not {gradients.shape} and {hessians.shape}"
            )
        return gradients.T.reshape(scores.shape), np.broadcast_to(hessians, given.shape).T.reshape(scores.shape)


class _PathGauge(Gauge):
    """The function gives no loss. So this adds up its slope along the scores' path, by trapezoids, from 0."""

    loss: OwnLoss
    _last: tuple[Doubles, Doubles] | None = None
    _change = 0.0

    def measure(self, scores: Doubles, n_threads: int) -> float:
        gradients, hessians = self.loss.checked_derivatives(self.targets, scores)
        weights = np.float32(1) if self.weights is None else self.weights
        gradients = gradients * weights
        self.derivatives[..., 0], self.derivatives[..., 1] = gradients, hessians * weights
        if self._last is not None:
            self._change += float(((gradients + self._last[0]) * (scores - self._last[1])).sum()) / 2
        self._last = gradients, scores.copy()
        return self._change / len(self.targets)
