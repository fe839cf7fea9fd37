"""`shap_values`, `expected_value_` and `reasons`, laid out for users from `tree/shapley.py`."""

from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from dtcore.data.decode import Decoder
from dtcore.data.frame import Frame, groups
from dtcore.models.predictors import Predictor
from dtcore.threads import thread_pool
from dtcore.tree.predict import Ensemble
from dtcore.tree.reasons import Reason, weightiest
from dtcore.tree.shapley import AverageShapley, Shapley, SumShapley
from dtcore.tree.tree import Tree
from dtcore.tree.tree_sum import TreeSum

_PREPARED: WeakKeyDictionary[Predictor, Shapley] = WeakKeyDictionary()
"""Preparing costs several times as much as one row's values. It is kept here, where no copy or pickle meets it."""


class NoShapleyValues(ValueError, AttributeError):
    """It is an AttributeError too, so that `hasattr(model, "expected_value_")` tells."""


def shapley_of(predictor: Predictor, owner: str) -> Shapley:
    if (shapley := _PREPARED.get(predictor)) is None:
        shapley = _PREPARED[predictor] = _prepare(predictor.model, owner)
    return shapley


def _prepare(model: object, owner: str) -> Shapley:
    if isinstance(model, TreeSum):
        return SumShapley(model)
    if isinstance(model, Tree | Ensemble):
        return AverageShapley(model)
    raise NoShapleyValues(
        f"{owner} has no Shapley values or reasons, which need trees with constant leaves; `explain` gives the rule "
        "or the function that answers a row"
    )


def expected_value(shapley: Shapley) -> float | NDArray[np.float64]:
    return shapley.expected.copy() if shapley.by_class else float(shapley.expected[0])


def shap_values(shapley: Shapley, frame: Frame, n_columns: int, n_threads: int) -> NDArray[np.float64]:
    """rows x columns, and x classes where each class has an output."""
    out = np.zeros((frame.n_rows, n_columns, shapley.n_outputs))

    def fill(output: int, rows: NDArray[np.intp], values: NDArray[np.float64]) -> None:
        out[rows[:, None], shapley.columns, output] = values
        if are_two:
            out[rows[:, None], shapley.columns, 0] = 0 - values

    are_two = shapley.n_outputs == 2  # They are probabilities, so what one class gains the other loses.
    with thread_pool():
        for output in range(are_two, shapley.n_outputs):
            shapley.visit(frame, output, n_threads, partial(fill, output))
    return out if shapley.by_class else out.reshape(frame.n_rows, n_columns)


def rank_reasons(
    shapley: Shapley, frame: Frame, decided: NDArray[np.intp] | None, k: int, n_threads: int
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Each row's k weightiest columns and their values, without ever holding those of all rows and columns.

    `decided` has each row's class, and is None in regression.
    """
    shape = frame.n_rows, min(k, len(shapley.columns))
    columns, contributions = np.zeros(shape, np.intp), np.zeros(shape)
    expected = float(np.abs(shapley.expected).max())

    def use(rows: NDArray[np.intp], values: NDArray[np.float64]) -> None:
        places, contributions[rows] = weightiest(values, k, expected)
        columns[rows] = shapley.columns[places]

    shapley.visit(frame, _predicted_outputs(shapley, decided), n_threads, use)
    if decided is not None and not shapley.by_class:
        contributions[decided == 0] *= -1  # The log odds of the first class.
    return columns, contributions


def mean_sizes(
    shapley: Shapley, frame: Frame, decided: NDArray[np.intp] | None, weights: NDArray[np.float64], n_threads: int
) -> NDArray[np.float64]:
    """For each of `shapley.columns`, how far it moves a row's prediction, either way. The weights add up to 1."""
    sums = {}

    def use(rows: NDArray[np.intp], values: NDArray[np.float64]) -> None:
        sums[rows[0]] = weights[rows] @ np.abs(values)

    shapley.visit(frame, _predicted_outputs(shapley, decided), n_threads, use)
    return np.asarray(sum(sums[first] for first in sorted(sums)))


def _predicted_outputs(shapley: Shapley, decided: NDArray[np.intp] | None) -> int | NDArray[np.intp]:
    return decided if decided is not None and shapley.by_class else 0


def as_reasons(columns: NDArray[np.intp], contributions: NDArray[np.float64], decoder: Decoder) -> list[list[Reason]]:
    """What `rank_reasons` found, with the rows' cells. A column that does nothing is no reason."""
    counts = np.count_nonzero(contributions, axis=1)
    found: list[list[Any]] = [[None] * count for count in counts.tolist()]
    rows, ranks = np.nonzero(contributions)
    for column, entries in groups(columns[rows, ranks]):
        name, places = decoder.schema.label(column), (rows[entries], ranks[entries])
        reasons = map(partial(Reason, name), decoder.values(column, places[0]), contributions[places].tolist())
        for row, rank, reason in zip(places[0].tolist(), places[1].tolist(), reasons, strict=True):
            found[row][rank] = reason
    return found
