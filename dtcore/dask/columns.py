"""What partitions tell of a column, in a form that adds up to the schema of the whole table."""

from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.columns import (
    describe_categories,
    holds_instants,
    number_cells,
    ordered_codes,
    sets_of,
    to_floats,
    warn_if_collapsed,
)
from dtcore.data.files.numbers import NOT_AVAILABLE
from dtcore.data.levels import EXACT_INTEGERS, Level, distinct_levels, level_key, sorted_levels
from dtcore.data.limits import check_limit
from dtcore.data.raw import Bags, Numbers, Raw, as_categories
from dtcore.data.schema import DATETIME, NUMERIC, ColumnSchema

GAPS = "only texts such as NA"
"""Categories, unless the column is from a file and the other files have numbers in it."""
_SAMPLE = 1024


@dataclass(frozen=True)
class Vocabulary:
    """Distinct levels, and the rows with weight that hold each."""

    levels: list[Level]
    counts: NDArray[np.int64]
    declared: bool

    def __add__(self, other: "Vocabulary") -> "Vocabulary":
        if not (self.levels and other.levels):
            return self if self.levels else other
        declared = self.declared and other.declared
        levels = distinct_levels(self.levels + other.levels)
        check_limit("levels", len(levels), "a column")
        # Partitions that were made categorical one by one each declare their own values, sorted.
        if not declared or all(part.levels == sorted_levels(part.levels) for part in (self, other)):
            levels = sorted_levels(levels)
        places = {level_key(level): place for place, level in enumerate(levels)}
        counts = np.zeros(len(levels), np.int64)
        for part in (self, other):
            counts[[places[level_key(level)] for level in part.levels]] += part.counts
        return Vocabulary(levels, counts, declared)


@dataclass(frozen=True)
class ColumnSurvey:
    kind: str
    """"numbers", "dates", "sets", "text", GAPS or "categories", as the first partition with a known value has it."""
    kinds: frozenset[str]
    """Of all partitions that have a known value."""
    vocabulary: Vocabulary = field(default_factory=lambda: Vocabulary([], np.zeros(0, np.int64), False))
    sample: NDArray[Any] = field(default_factory=lambda: np.empty(0))
    huge: NDArray[Any] = field(default_factory=lambda: np.empty(0, object))
    """The least few of the integers that float64 may not tell apart."""
    most_items: int = 1

    @classmethod
    def of(cls, raw: Raw, where: str, categorical: bool, counted: NDArray[np.bool_] | None) -> "ColumnSurvey":
        """`counted` marks the rows that have weight; None is all."""
        if isinstance(raw, Numbers) and not categorical:
            return cls._of_numbers(raw)
        if isinstance(raw, Bags):
            levels, codes = ordered_codes(raw.items, where)
            sets = sets_of(raw, codes)
            sizes = np.diff(sets.start)
            items = sets.items if counted is None else sets.items[np.repeat(counted, sizes)]
            found = Vocabulary(levels, np.bincount(items, minlength=len(levels)), raw.items.declared)
            return cls("sets", _unless(raw.missing.all(), "sets"), found, most_items=int(sizes.max(initial=1)))
        raw = as_categories(raw, where)
        levels, codes = ordered_codes(raw, where)
        counts = np.bincount((codes if counted is None else codes[counted]) + 1, minlength=len(levels) + 1)[1:]
        kind = "text" if levels and isinstance(levels[-1], str) else "categories"
        if kind == "text" and all(str(level).lower() in NOT_AVAILABLE for level in levels):
            kind = GAPS
        return cls(kind, _unless(codes.max() < 0, kind), Vocabulary(levels, counts, raw.declared))

    @classmethod
    def _of_numbers(cls, raw: Numbers) -> "ColumnSurvey":
        kind, floats = "dates" if holds_instants(raw) else "numbers", number_cells(raw)
        sample = floats[:: len(floats) // _SAMPLE + 1].copy()
        survey = cls(kind, _unless(np.isnan(sample).all() and np.isnan(floats).all(), kind), sample=sample)
        if raw.values.dtype.kind in "iuO" and floats.dtype == np.float64 and kind == "numbers":
            return replace(
                survey, huge=np.unique(raw.values[np.abs(floats) >= EXACT_INTEGERS])[:_SAMPLE].astype(object)
            )
        return survey

    def __add__(self, other: "ColumnSurvey") -> "ColumnSurvey":
        sample = np.concatenate([self.sample, other.sample])
        return ColumnSurvey(
            self.kind if self.kinds or not other.kinds else other.kind,
            self.kinds | other.kinds,
            self.vocabulary + other.vocabulary,
            sample[:: len(sample) // (2 * _SAMPLE) + 1],
            np.unique(np.concatenate([self.huge, other.huge]))[:_SAMPLE],
            max(self.most_items, other.most_items),
        )

    def describe(self, min_rows: int, where: str) -> ColumnSchema:
        if self.kind in ("numbers", "dates"):
            warn_if_collapsed(self.huge, to_floats(self.huge), where)
            return NUMERIC if self.kind == "numbers" else DATETIME
        found = self.vocabulary
        if self.kind == "sets":
            return ColumnSchema("set", tuple(compress(found.levels, found.counts >= min_rows)))
        return describe_categories(found.levels, found.counts, found.declared, min_rows, where)[0]


def _unless(all_missing: Any, kind: str) -> frozenset[str]:
    return frozenset(() if all_missing else (kind,))
