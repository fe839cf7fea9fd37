"""The columns that weigh most in each row's answer."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.data.levels import sorted_levels
from dtcore.tree.query import show_name, show_number

_MOST_CHARACTERS = 60
"""Of a value, in words."""
_ROUNDING = 1e-14
"""A contribution below this share of the numbers that it was made from is only rounding."""


class Reason(NamedTuple):
    """What one column does for one row's prediction. `str` gives it in words."""

    name: str
    value: Any
    """The row's cell: a number, a category, a text, a frozenset, a date as ISO 8601 text, or None if it is missing."""
    contribution: float
    """Its Shapley value. It is positive if it speaks for the predicted class, or raises the predicted number."""

    def __str__(self) -> str:
        return f"{show_name(self.name)} is {_show_value(self.value)} ({show_number(self.contribution, 3, '+')})"


def _show_value(value: Any) -> str:
    if value is None:
        return "missing"
    if isinstance(value, float):
        return show_number(value, 7)
    if isinstance(value, frozenset):
        return "{" + _shortened(", ".join(map(repr, sorted_levels(list(value))))) + "}"
    return repr(_shortened(value) if isinstance(value, str) else value)


def _shortened(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else f"{text[: _MOST_CHARACTERS - 3]}..."


def weightiest(values: NDArray[np.float64], k: int, expected: float) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Of rows x columns, the places of each row's k values furthest from 0, the first on ties, and those values.

    `expected` is what the values add to. Those that are only rounding become 0.
    """
    places = np.argsort(-np.abs(values), axis=1, kind="stable")[:, :k]
    found = np.take_along_axis(values, places, axis=1)
    found[np.abs(found) <= _ROUNDING * np.maximum(np.abs(found[:, :1]), abs(expected))] = 0
    return places, found
