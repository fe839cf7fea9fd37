"""A question about one column."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from dtcore.data.instants import to_iso, to_seconds
from dtcore.data.levels import Level, distinct_levels, plain_level, sorted_levels

QueryKind: TypeAlias = Literal["greater", "equals", "isin", "contains", "missing", "each", "intervals"]
Threshold: TypeAlias = float | date | np.datetime64 | timedelta | np.timedelta64

_N_VALUES = {"greater": 1, "equals": 1, "contains": 1, "missing": 0, "each": 0}


@dataclass(frozen=True, repr=False)
class Query:
    """What a node asks of a row. Build one with the class methods, as in `Query.greater("age", 38.5)`.

    A yes-or-no query sends "no" to a node's first child and "yes" to its second.
    """

    column: str | int
    """The column's name, or its position."""
    kind: QueryKind
    values: tuple[Any, ...] = ()
    """The threshold, the level, the sorted levels or the rising edges. Thresholds and edges are floats."""
    instants: bool = field(default=False, compare=False)
    """Whether the threshold or edges are instants, held as seconds since 1970-01-01 UTC."""

    def __post_init__(self) -> None:
        if isinstance(self.column, bool) or not isinstance(self.column, str | Integral):
            raise TypeError(f"a query's column is a name or a position, not {self.column!r}")
        if not isinstance(self.column, str) and self.column < 0:
            raise ValueError(f"a query's column position cannot be negative, got {self.column}")
        if self.kind not in get_args(QueryKind):
            raise ValueError(f"a query's kind is one of {', '.join(get_args(QueryKind))}, not {self.kind!r}")
        if isinstance(self.values, str | bytes) or not isinstance(self.values, Iterable):
            raise TypeError(f"Query.{self.kind} needs a collection of values, not {self.values!r}")
        values = tuple(self.values)
        if len(values) != _N_VALUES.get(self.kind, max(len(values), 1)):
            wanted = _N_VALUES.get(self.kind, "at least one")
            raise ValueError(f"Query.{self.kind} takes {wanted} value(s), got {len(values)}")
        instants = bool(self.instants)
        if self.kind in ("greater", "intervals"):
            instants = instants or any(isinstance(value, date | np.datetime64) for value in values)
            values = tuple(map(_threshold, values))
            if any(low >= high for low, high in pairwise(values)):
                raise ValueError(f"the edges of intervals must rise, got {list(values)}")
        else:
            values = tuple(sorted_levels(distinct_levels(map(_level, values))))
        object.__setattr__(self, "column", str(self.column) if isinstance(self.column, str) else int(self.column))
        object.__setattr__(self, "values", values)
        object.__setattr__(self, "instants", instants)

    @classmethod
    def greater(cls, column: str | int, threshold: Threshold) -> "Query":
        """Is the number or instant above `threshold`? An instant without a zone is taken as UTC."""
        return cls(column, "greater", (threshold,))

    @classmethod
    def equals(cls, column: str | int, level: Level) -> "Query":
        """Is the category `level`?"""
        return cls(column, "equals", (level,))

    @classmethod
    def isin(cls, column: str | int, levels: Iterable[Level]) -> "Query":
        """Is the category one of `levels`?"""
        return cls(column, "isin", levels)  # type: ignore[arg-type]

    @classmethod
    def contains(cls, column: str | int, level: Level) -> "Query":
        """Does the set hold `level`?"""
        return cls(column, "contains", (level,))

    @classmethod
    def missing(cls, column: str | int) -> "Query":
        """Is the value missing?"""
        return cls(column, "missing")

    @classmethod
    def each(cls, column: str | int) -> "Query":
        """Which category is it? One branch for each."""
        return cls(column, "each")

    @classmethod
    def intervals(cls, column: str | int, edges: Iterable[Threshold]) -> "Query":
        """Which interval is the number in? An edge belongs to the interval below it."""
        return cls(column, "intervals", edges)  # type: ignore[arg-type]

    def __str__(self) -> str:
        name = show_column(self.column)
        if self.kind in ("greater", "intervals"):
            shown = ", ".join(show_threshold(value, self.instants) for value in self.values)
        else:
            shown = ", ".join(map(repr, self.values))
        return {
            "greater": f"{name} > {shown}",
            "equals": f"{name} == {shown}",
            "isin": f"{name} in {{{shown}}}",
            "contains": f"{shown} in {name}",
            "missing": f"{name} is missing",
            "each": f"each value of {name}",
            "intervals": f"{name} cut at {shown}",
        }[self.kind]

    def __repr__(self) -> str:
        shown = ", ".join(_instant_repr(value) if self.instants else repr(value) for value in self.values)
        shown = f"[{shown}]" if self.kind in ("isin", "intervals") else shown
        return f"Query.{self.kind}({self.column!r}{', ' * bool(shown)}{shown})"


def _instant_repr(seconds: float) -> str:
    text = show_threshold(seconds, instant=True)
    return repr(seconds) if text == show_threshold(seconds) else f"np.datetime64({text!r})"


def show_name(text: str) -> str:
    """A user's text on one line: as it is, or quoted and escaped if any of it would not be seen."""
    return text if text and text.isprintable() and text == text.strip() else repr(text)


def show_column(column: str | int) -> str:
    return show_name(column) if isinstance(column, str) else f"x{column}"


def show_number(value: float, digits: int, flags: str = "") -> str:
    """To so many digits, but with all those before the point. `flags` are a format's, such as a sign or a comma."""
    return f"{value:{flags}.0f}" if 10 ** (digits - 1) <= abs(value) < 1e16 else f"{value:{flags}.{digits}g}"


def show_threshold(value: float, instant: bool = False) -> str:
    """The shortest text that reads back as `value`. An instant is shown in UTC, where a datetime can hold it."""
    if instant and (text := to_iso(value)) != repr(value) and to_seconds(text) == value:
        return text
    return repr(value).removesuffix(".0")


def _threshold(value: Any) -> float:
    if isinstance(value, date | np.datetime64 | timedelta | np.timedelta64):
        value = to_seconds(value) if value == value else math.nan  # NaT differs from itself.
    elif not isinstance(value, Real):
        raise TypeError(f"a threshold is a number or an instant, not {value!r}")
    number = float(value)
    if not number < math.inf:
        raise ValueError(f"a threshold cannot be {number}: no value is greater")
    return number + 0.0  # -0.0 and 0.0 ask the same.


def _level(value: Any) -> Level:
    if value is not None and not isinstance(value, str | Real | np.bool_):
        raise TypeError(f"a category is a string, a boolean or a number, not {value!r}")
    level = None if value is None else plain_level(value)
    if level is None:
        raise ValueError(f"{value} is not a category; ask with Query.missing")
    return level
