"""How far a regressor's predictions are from the truth."""

import numpy as np

from dtcore.evaluation.predictions import Doubles, NumberPredictions
from dtcore.evaluation.tables import Grid, counted
from dtcore.export.report.axes import Axes, Span
from dtcore.export.report.markup import number, paragraph, side_by_side, table
from dtcore.growth.quantiles import Ranked

_MOST_DOTS = 1500
_N_BARS = 31
_TAIL = 0.005
"""The share at each end that may be left off a chart, so that a few far values do not squeeze the others."""
_LARGEST = 1e300
"""Beyond this, differences may overflow."""


def _span(values: Doubles, weights: Doubles | None) -> Span:
    """Never empty. It holds all the values unless that would make it twice as wide."""
    low, high = Ranked.of(values, weights).quantiles([_TAIL, 1 - _TAIL]).tolist()
    if np.ptp(values) <= 2 * (high - low) or low == high:
        low, high = float(values.min()), float(values.max())
    margin = max(0.03 * (high - low), 1e-10 * max(-low, high), 1e-300) if low < high else max(abs(low) / 10, 1.0)
    return low - margin, high + margin


def _scatter(rows: NumberPredictions) -> tuple[str, str]:
    """The chart, and what to say of it."""
    n_rows = len(rows.true)
    rows = rows.take(np.random.default_rng(0).choice(n_rows, min(n_rows, _MOST_DOTS), replace=False))
    low, high = span = _span(np.concatenate([rows.true, rows.predicted]), None)
    inside = (np.minimum(rows.true, rows.predicted) >= low) & (np.maximum(rows.true, rows.predicted) <= high)
    axes = Axes(span, span)
    axes.dots(rows.predicted[inside].tolist(), rows.true[inside].tolist(), 2.2, 0.25 if n_rows > 300 else 0.6)
    axes.line([low, high], [low, high], is_guide=True)
    words = f"Each dot is one of {_MOST_DOTS:,} rows drawn at random" if n_rows > _MOST_DOTS else "Each dot is a row"
    off = f" The chart leaves off {counted(int((~inside).sum()), 'far dot')}." * (not inside.all())
    return axes.svg("predicted", "actual"), f"{words}; on the dashed line, the prediction is exact.{off}"


def _histogram(errors: Doubles, weights: Doubles | None) -> tuple[str, str]:
    low, high = span = _span(errors, weights)
    totals, edges = np.histogram(errors.clip(low, high), np.linspace(low, high, _N_BARS + 1), weights=weights)
    shares = (totals / totals.sum()).tolist()
    axes = Axes(span, (0, 1.05 * max(shares)))
    for left, right, share in zip(edges[:-1].tolist(), edges[1:].tolist(), shares, strict=True):
        axes.bar(left, right, share)
    if low < 0 < high:
        axes.line([0, 0], list(axes.y_span), is_guide=True)
    ends = " The bars at the ends also hold the errors beyond them." * bool(errors.min() < low or errors.max() > high)
    chart = axes.svg("error: predicted \u2212 actual", "share of the rows", shares="y")
    return chart, f"An error above 0 is a prediction that was too high.{ends}"


def errors_html(rows: NumberPredictions) -> str:
    if not max(np.abs(rows.true).max(), np.abs(rows.predicted).max()) < _LARGEST:
        return paragraph(f"The errors are not drawn, since some values are beyond {_LARGEST:g}.")
    errors, shares = rows.predicted - rows.true, (0.5, 0.9, 0.99)
    sizes = Ranked.of(np.abs(errors), rows.weights).quantiles(shares).tolist()
    header = [*(f"{share:.0%} are within" for share in shares), "largest", "mean, with its sign"]
    figures = [number(each, 4) for each in (*sizes, float(np.abs(errors).max()), rows.mean(errors))]
    charts, words = zip(_scatter(rows), _histogram(errors, rows.weights), strict=True)
    return table(Grid(header, [figures], ())) + side_by_side(*charts) + paragraph(" ".join(words), "aside")
