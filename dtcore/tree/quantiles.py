"""Thresholds: the midpoint of two values, and the fixed edges that `max_bins` allows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def midpoints(low: NDArray[np.float64], high: NDArray[np.float64]) -> NDArray[np.float64]:
    """For low < high, thresholds t with low <= t < high: halfway, or `low` where float64 has nothing between."""
    with np.errstate(over="ignore", invalid="ignore"):
        middle = (low + high) / 2
        odd = np.flatnonzero(~np.isfinite(middle))
        middle[odd] = low[odd] / 2 + high[odd] / 2
        return np.where(middle < high, middle, low) + 0.0


def quantile_edges(values: NDArray[Any], weights: NDArray[np.float64] | None, max_bins: int) -> NDArray[Any] | None:
    """Rising thresholds that cut the values into intervals of about equal weight; None if each can have its own.

    Missing values take one of the `max_bins`. Edge k follows the least value at which the running weight reaches
    k / bins of the total, or precedes it if it is the largest.
    """
    if weights is None:
        ordered, running = np.sort(values), None
    else:
        kept = np.flatnonzero(weights)
        order = kept[np.argsort(values[kept])]
        ordered, running = values[order], np.cumsum(weights[order])
    n_known = int(np.searchsorted(ordered, ordered.dtype.type(np.nan)))
    n_bins = max_bins - (n_known < len(ordered))
    ordered = ordered[:n_known]
    if np.count_nonzero(ordered[1:] != ordered[:-1]) < n_bins:
        return None
    steps = np.arange(1, n_bins)
    if running is None:
        places = (steps * n_known - 1) // n_bins
    else:
        places = np.searchsorted(running[:n_known] * n_bins, steps * running[n_known - 1])
    above = np.searchsorted(ordered, ordered[places], "right")
    above = np.unique(np.minimum(above, np.searchsorted(ordered, ordered[-1])))
    return midpoints(ordered[above - 1].astype(np.float64), ordered[above].astype(np.float64))
