"""Whether a classifier's probabilities come true as often as they say."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.data import frame
from dtcore.evaluation.predictions import ClassPredictions, Doubles
from dtcore.evaluation.tables import Grid
from dtcore.export.report.axes import Axes
from dtcore.export.report.markup import paragraph, side_by_side, table
from dtcore.export.text import rate_text
from dtcore.growth.quantiles import Ranked

_N_GROUPS = 10
_Z = 1.96


class Group(NamedTuple):
    """Rows of like probability."""

    n_rows: int
    predicted: float
    observed: float
    interval: tuple[float, float]
    """Wilson's, of 95%, for the observed rate."""


def groups(chances: Doubles, happened: NDArray[np.bool_], weights: Doubles | None) -> list[Group]:
    """By rising probability, of about equal weight. Rows of equal probability stay together."""
    tops = np.unique(Ranked.of(chances, weights).quantiles([k / _N_GROUPS for k in range(1, _N_GROUPS)]))
    # The rows at the highest probability are a group too if they reach down to a top, as in a tree of pure leaves.
    places = np.searchsorted(tops, chances) + (chances == chances.max()) * (tops[-1] == chances.max())
    found = []
    for _, rows in frame.groups(places):
        shares = np.ones(len(rows)) if weights is None else weights[rows] / weights[rows].max()
        predicted, observed = (float(np.average(each[rows], weights=shares)) for each in (chances, happened))
        effective_rows = float(shares.sum() ** 2 / np.square(shares).sum())
        found.append(Group(len(rows), predicted, observed, _wilson(observed, effective_rows)))
    return found


def _wilson(rate: float, n: float) -> tuple[float, float]:
    centre, half = n * rate + _Z**2 / 2, _Z * math.sqrt(max(n * rate * (1 - rate), 0) + _Z**2 / 4)
    return max((centre - half) / (n + _Z**2), 0), min((centre + half) / (n + _Z**2), 1)


def calibration_html(rows: ClassPredictions, rated: int | None, outcome: str) -> str:
    """Of the class `rated`, which `outcome` puts in words, or else of whichever class is predicted."""
    if rated is None or rows.probabilities is None:
        outcome, found = "its own answer", groups(rows.predicted_probability, rows.true == rows.predicted, rows.weights)
    else:
        found = groups(rows.probabilities[:, rated], rows.true == rated, rows.weights)
    top = min(1.0, 1.1 * max(max(group.predicted, group.interval[1]) for group in found))
    axes = Axes((0, top), (0, top))
    axes.line([0, top], [0, top], is_guide=True)
    for group in found:
        axes.line([group.predicted] * 2, list(group.interval))
    axes.dots([group.predicted for group in found], [group.observed for group in found], 4)
    lines = [[f"{group.n_rows:,}", rate_text(group.predicted), rate_text(group.observed)] for group in reversed(found)]
    return paragraph(
        f"The rows are grouped by the probability that the model gave to {outcome}. Where a dot is on the dashed line,"
        " that came true as often as predicted; below the line, less often. Each stroke is a 95% interval."
    ) + side_by_side(
        axes.svg("predicted probability", "observed rate", shares="xy"),
        table(Grid(["rows in the group", "predicted", "observed"], lines, ())),
    )
