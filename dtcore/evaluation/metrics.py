"""Each score of some predictions, and of the constant answer that does best by that score on the same rows.

All rows must have weight. The scores mean what scikit-learn's do, but no probability is clipped.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.evaluation.predictions import ClassPredictions, Codes, Doubles, NumberPredictions
from dtcore.evaluation.tables import figure, label
from dtcore.growth.quantiles import Ranked
from dtcore.tree.costs import Costs, default_cost
from dtcore.tree.predict import cross_entropy

_HIGHER_IS_BETTER = frozenset({"accuracy", "balanced_accuracy", "auc", "r2"})
_ROUNDING = 1e-9


class Score(NamedTuple):
    name: str
    model: float
    baseline: float
    answer: str
    """The baseline's, in words."""

    @property
    def beats_baseline(self) -> bool:
        gain = self.model - self.baseline if self.name in _HIGHER_IS_BETTER else self.baseline - self.model
        return gain > _ROUNDING * (abs(self.baseline) or 1.0)


def class_totals(rows: ClassPredictions, codes: Codes, chosen: NDArray[np.bool_] | slice = slice(None)) -> NDArray[Any]:
    """The weight of the chosen rows, by the class that `codes` gives them. Counts if there are no weights."""
    return np.bincount(codes[chosen], None if rows.weights is None else rows.weights[chosen], len(rows.classes))


def class_scores(rows: ClassPredictions) -> Iterator[Score]:
    totals = class_totals(rows, rows.true)
    shares, present = totals / totals.sum(), np.flatnonzero(totals)
    majority, is_right = int(totals.argmax()), rows.predicted == rows.true
    always = f"always {label(rows.classes[majority])}"
    yield Score("accuracy", rows.mean(is_right), rows.mean(rows.true == majority), always)
    recalls = class_totals(rows, rows.true, is_right)[present] / totals[present]
    yield Score("balanced_accuracy", float(recalls.mean()), 1 / len(present), always)
    if rows.probabilities is not None and len(present) > 1:
        yield Score("auc", _mean_auc(rows, rows.probabilities, present), 0.5, "the class shares")
    losses = (cross_entropy(each, rows.weights) * math.log(2) for each in (rows.true_probability, shares[rows.true]))
    yield Score("log_loss", next(losses), next(losses), "the class shares")
    if rows.costs:
        cheapest = _cheapest_class(rows, shares)
        costs = _mean_cost(rows, rows.predicted), _mean_cost(rows, np.full_like(rows.true, cheapest))
        yield Score("cost", *costs, f"always {label(rows.classes[cheapest])}")


def _mean_auc(rows: ClassPredictions, probabilities: Doubles, present: Codes) -> float:
    """Of each class that the rows have, against the rest. One that the model never saw ties every row, at 0."""
    judged = [1] if len(rows.classes) == rows.n_known == 2 else present.tolist()
    areas = [auc(rows.true == c, probabilities[:, c], rows.weights) if c < rows.n_known else 0.5 for c in judged]
    return math.fsum(areas) / len(areas)


def auc(is_positive: NDArray[np.bool_], scores: Doubles, weights: Doubles | None) -> float:
    """The chance that a positive row has a higher score than a negative one. A tie counts half."""
    distinct, ranks = np.unique(scores, return_inverse=True)
    positive, negative = (
        np.bincount(ranks[side], None if weights is None else weights[side], len(distinct))
        for side in (is_positive, ~is_positive)
    )
    below = negative.cumsum()
    return float(np.average((below - negative / 2) / below[-1], weights=positive))


def _mean_cost(rows: ClassPredictions, predicted: Codes) -> float:
    n_classes = len(rows.classes)
    pairs, which = np.unique(rows.true * n_classes + predicted, return_inverse=True)
    costs = [rows.costs.get((t, p), default_cost(t, p)) for t, p in (divmod(k, n_classes) for k in pairs.tolist())]
    return rows.mean(np.array(costs)[which])


def _cheapest_class(rows: ClassPredictions, shares: Doubles) -> int:
    return int(Costs(rows.costs, len(shares)).decide(shares[None])[0])


def number_scores(rows: NumberPredictions) -> Iterator[Score]:
    y, aim = rows.true, rows.aim

    def beside(name: str, measure: Callable[[Doubles], float], what: str, constant: float) -> Score:
        answer = f"the {what}, {figure(constant)}"
        return Score(name, measure(rows.predicted), measure(np.full(len(y), constant)), answer)

    mean = float(y[0]) + rows.mean(y - y[0])  # Exact for a constant target.
    median, quantile = Ranked.of(y, rows.weights).quantiles([0.5, aim.quantile or 0.5]).tolist()
    r2 = r_squared(y, rows.predicted, rows.weights)
    yield Score("r2", r2, float((y == y[0]).all()), f"the mean, {figure(mean)}")
    yield beside("rmse", partial(_root_mean_square_error, rows), "mean", mean)
    yield beside("mae", lambda predicted: rows.mean(np.abs(y - predicted)), "median", median)
    if aim.quantile is not None:
        yield beside(aim.score, partial(_pinball_loss, rows, aim.quantile), f"{aim.quantile:g} quantile", quantile)
    elif aim.score == "poisson_deviance" and y.min() >= 0:
        yield beside(aim.score, partial(_poisson_deviance, rows), "mean", mean)
    elif aim.score == "gamma_deviance" and y.min() > 0:
        yield beside(aim.score, partial(_gamma_deviance, rows), "mean", mean)


def r_squared(y: Doubles, predicted: Doubles, weights: Doubles | None) -> float:
    # Shifting keeps a constant target's variance at exactly 0; scaling keeps the squares within float64.
    shifted = y - y[0 if weights is None else weights.argmax()]
    scale = np.abs(shifted).max() or 1.0
    shifted /= scale
    variance = np.average((shifted - np.average(shifted, weights=weights)) ** 2, weights=weights)
    error = np.average(((y - predicted) / scale) ** 2, weights=weights)
    return float(1 - error / variance if variance else error == 0)


def _root_mean_square_error(rows: NumberPredictions, predicted: Doubles) -> float:
    errors = np.abs(rows.true - predicted)
    scale = float(errors.max()) or 1.0
    return scale * math.sqrt(rows.mean((errors / scale) ** 2))


def _pinball_loss(rows: NumberPredictions, quantile: float, predicted: Doubles) -> float:
    errors = rows.true - predicted
    return rows.mean(np.abs(errors) * np.where(errors > 0, quantile, 1 - quantile))


def _poisson_deviance(rows: NumberPredictions, predicted: Doubles) -> float:
    """Infinite if 0 is predicted for a count above 0."""
    y = rows.true
    with np.errstate(divide="ignore"):
        ratios = np.divide(y, predicted, out=np.ones(len(y)), where=y > 0)
    return 2 * rows.mean(y * np.log(ratios) - y + predicted)


def _gamma_deviance(rows: NumberPredictions, predicted: Doubles) -> float:
    ratios = rows.true / predicted
    return 2 * rows.mean(ratios - np.log(ratios) - 1)
