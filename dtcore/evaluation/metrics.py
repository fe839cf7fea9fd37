"""Each score of some predictions, and of the constant answer that does best by that score on the same rows.

All rows must have weight. The scores mean what scikit-learn's do, but no probability is clipped.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.evaluation.predictions import ClassPredictions, Codes, Doubles, NumberPredictions, Predictions
from dtcore.evaluation.tables import figure, label
from dtcore.growth.quantiles import Ranked
from dtcore.tree.costs import Costs, default_cost
from dtcore.tree.predict import cross_entropy

_HIGHER_IS_BETTER = frozenset({"accuracy", "balanced_accuracy", "weighted_accuracy", "auc", "r2"})
_ROUNDING = 1e-9


class Score(NamedTuple):
    name: str
    model: float
    baseline: float
    answer: str
    """The baseline's, in words."""
    standard_error: float = 0.0
    """Of the difference between the two. It is computed only for the scores that a model can be judged by."""

    @property
    def _gain(self) -> float:
        return self.model - self.baseline if self.name in _HIGHER_IS_BETTER else self.baseline - self.model

    @property
    def beats_baseline(self) -> bool:
        return self._gain > _ROUNDING * abs(self.baseline)

    @property
    def is_clear(self) -> bool:
        """Whether the model beats the baseline by more than the choice of the rows would explain."""
        return self.beats_baseline and self._gain > 2 * self.standard_error


def _mean_score(rows: Predictions, name: str, model: NDArray[Any], baseline: NDArray[Any], answer: str) -> Score:
    """A score that is the mean of a number for each row."""
    own, other = rows.mean(model), rows.mean(baseline)
    if not math.isfinite(own):
        return Score(name, own, other, answer)
    shares = 1 / len(model) if rows.weights is None else rows.weights / rows.weights.sum()
    deviations = np.subtract(model, baseline, dtype=np.float64) - (own - other)
    return Score(name, own, other, answer, _norm(shares * deviations))


def _norm(values: Doubles) -> float:
    """The root of the sum of the squares, which may themselves be too large or small for float64."""
    scale = float(np.abs(values).max()) or 1.0
    return scale * float(np.linalg.norm(values / scale))


def class_totals(rows: ClassPredictions, codes: Codes, chosen: NDArray[np.bool_] | slice = slice(None)) -> NDArray[Any]:
    """The weight of the chosen rows, by the class that `codes` gives them. Counts if there are no weights."""
    return np.bincount(codes[chosen], None if rows.weights is None else rows.weights[chosen], len(rows.classes))


def all_scores(rows: Predictions) -> dict[str, Score]:
    scores = _class_scores(rows) if isinstance(rows, ClassPredictions) else _number_scores(rows)
    return {score.name: score for score in scores}


def _class_scores(rows: ClassPredictions) -> Iterator[Score]:
    totals = class_totals(rows, rows.true)
    shares, present = totals / totals.sum(), np.flatnonzero(totals)
    majority, is_right = int(totals.argmax()), rows.predicted == rows.true
    always = f"always {label(rows.classes[majority])}"
    yield _mean_score(rows, "accuracy", is_right, rows.true == majority, always)
    yield _balanced_accuracy(rows, is_right, totals, always)
    if rows.aim.class_weights:
        yield _weighted_accuracy(rows)
    if rows.probabilities is not None and len(present) > 1:
        yield Score("auc", _mean_auc(rows, rows.probabilities, present), 0.5, "the class shares")
    losses = (cross_entropy(each, rows.weights) * math.log(2) for each in (rows.true_probability, shares[rows.true]))
    yield Score("log_loss", next(losses), next(losses), "the class shares")
    if rows.costs:
        cheapest = int(Costs(rows.costs, len(shares)).decide(shares[None])[0])
        costs = _costs(rows, rows.predicted), _costs(rows, np.full_like(rows.true, cheapest))
        yield _mean_score(rows, "cost", *costs, f"always {label(rows.classes[cheapest])}")


def _balanced_accuracy(rows: ClassPredictions, is_right: NDArray[np.bool_], totals: Doubles, answer: str) -> Score:
    present = np.flatnonzero(totals)
    recalls = class_totals(rows, rows.true, is_right)[present] / totals[present]
    shares_of_class = (1 if rows.weights is None else rows.weights) / totals[rows.true]
    n_effective = 1 / np.bincount(rows.true, shares_of_class**2)[present]
    # One more right row and one more wrong, or a class of a few rows would seem to have a sure recall of 0 or 1.
    likely = (recalls * n_effective + 1) / (n_effective + 2)
    error = math.sqrt((likely * (1 - likely) / n_effective).sum()) / len(present)
    return Score("balanced_accuracy", float(recalls.mean()), 1 / len(present), answer, error)


def _weighted_accuracy(rows: ClassPredictions) -> Score:
    """Each row also weighs as its class did in training, unless that leaves no row any weight."""
    weights = np.take(rows.aim.class_weights, rows.true, mode="clip") * (1 if rows.weights is None else rows.weights)
    rows = replace(rows, weights=weights) if weights.any() else rows
    heaviest = int(class_totals(rows, rows.true).argmax())
    hits = rows.predicted == rows.true, rows.true == heaviest
    return _mean_score(rows, "weighted_accuracy", *hits, f"always {label(rows.classes[heaviest])}")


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


def _costs(rows: ClassPredictions, predicted: Codes) -> Doubles:
    n_classes = len(rows.classes)
    pairs, which = np.unique(rows.true * n_classes + predicted, return_inverse=True)
    costs = [rows.costs.get((t, p), default_cost(t, p)) for t, p in (divmod(k, n_classes) for k in pairs.tolist())]
    return np.array(costs).take(which)


def _number_scores(rows: NumberPredictions) -> Iterator[Score]:
    y, aim = rows.true, rows.aim

    def of_loss(name: str, loss: Callable[[Doubles, Any], Doubles], what: str, constant: float) -> Score:
        return _mean_score(rows, name, loss(y, rows.predicted), loss(y, constant), f"the {what}, {figure(constant)}")

    mean = float(y[0]) + rows.mean(y - y[0])  # Exact for a constant target.
    ranked = Ranked.of(y, rows.weights)
    median, quantile = ranked.median(), float(ranked.quantiles([aim.quantile or 0.5])[0])
    unit = float(max(np.abs(y - mean).max(), np.abs(y - rows.predicted).max())) or 1.0  # Keeps the squares in range.
    squares = of_loss("", lambda y, predicted: ((y - predicted) / unit) ** 2, "mean", mean)
    yield Score("r2", r_squared(y, rows.predicted, rows.weights), float((y == y[0]).all()), squares.answer)
    own, other = math.sqrt(squares.model), math.sqrt(squares.baseline)
    error = squares.standard_error / (own + other or 1.0)  # The squared errors decide: a - b = (a^2 - b^2) / (a + b).
    yield Score("rmse", unit * own, unit * other, squares.answer, unit * error)
    yield of_loss("mae", lambda y, predicted: np.abs(y - predicted), "median", median)
    if aim.quantile is not None:
        yield of_loss(aim.score, partial(_pinball_loss, aim.quantile), f"{aim.quantile:g} quantile", quantile)
    elif aim.score == "poisson_deviance" and y.min() >= 0:
        yield of_loss(aim.score, _poisson_deviance, "mean", mean)
    elif aim.score == "gamma_deviance" and y.min() > 0:
        yield of_loss(aim.score, _gamma_deviance, "mean", mean)


def r_squared(y: Doubles, predicted: Doubles, weights: Doubles | None) -> float:
    # Shifting keeps a constant target's variance at exactly 0; scaling keeps the squares within float64.
    shifted = y - y[0 if weights is None else weights.argmax()]
    scale = np.abs(shifted).max() or 1.0
    shifted /= scale
    variance = np.average((shifted - np.average(shifted, weights=weights)) ** 2, weights=weights)
    error = np.average(((y - predicted) / scale) ** 2, weights=weights)
    return float(1 - error / variance if variance else error == 0)


def _pinball_loss(quantile: float, y: Doubles, predicted: Doubles | float) -> Doubles:
    return np.abs(y - predicted) * np.where(y > predicted, quantile, 1 - quantile)


def _poisson_deviance(y: Doubles, predicted: Doubles | float) -> Doubles:
    """Infinite where 0 is predicted for a count above 0."""
    with np.errstate(divide="ignore"):
        ratios: Doubles = np.divide(y, predicted, out=np.ones(len(y)), where=y > 0)
    return 2 * (y * np.log(ratios) - y + predicted)


def _gamma_deviance(y: Doubles, predicted: Doubles | float) -> Doubles:
    ratios = y / predicted
    return 2 * (ratios - np.log(ratios) - 1)
