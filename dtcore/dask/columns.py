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
from dtcore.data.doubts import settled, warn_if_mistyped
from dtcore.data.files.numbers import NOT_AVAILABLE
from dtcore.data.levels import EXACT_INTEGERS, Level, distinct_levels, level_key, sorted_levels
from dtcore.data.limits import check_limit
from dtcore.data.matching import is_marker
from dtcore.data.raw import Bags, Categories, Numbers, Raw, as_categories
from dtcore.data.schema import DATETIME, NUMERIC, ColumnSchema

GAPS = "only texts such as NA"
"""Categories, unless the other partitions hold no text."""
_SAMPLE, _SETS = 1024, 100


@dataclass(frozen=True)
class Vocabulary:
    """Distinct levels, and the rows with weight that hold each."""

    levels: list[Level]
    counts: NDArray[np.int64]
    declared: bool
    ordered: bool = False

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
        return Vocabulary(levels, counts, declared, self.ordered and other.ordered and self.levels == other.levels)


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
    chosen: bool = False
    """Whether the caller, its type or a file's reader has settled what it holds."""
    first_sets: Bags | None = None
    """For the client to judge, since a worker's warning may not be seen."""
    is_text: bool = False
    """The sets are the words of running text."""

    @classmethod
    def of(cls, raw: Raw, where: str, categorical: bool, counted: NDArray[np.bool_] | None) -> "ColumnSurvey":
        """`counted` marks the rows that have weight; None is all."""
        chosen = isinstance(raw, Categories) and (raw.declared or raw.chosen)
        if not categorical and isinstance(raw, Categories) and _is_only_markers(raw.levels):
            raw = settled(raw, where)
        if isinstance(raw, Numbers) and not categorical:
            return cls._of_numbers(raw)
        if isinstance(raw, Bags):
            levels, codes = ordered_codes(raw.items, where)
            sets = sets_of(raw, codes)
            sizes = np.diff(sets.start)
            items = sets.items if counted is None else sets.items[np.repeat(counted, sizes)]
            found = Vocabulary(levels, np.bincount(items, minlength=len(levels)), raw.items.declared)
            survey = cls("sets", _unless(raw.missing.all(), "sets"), found, most_items=int(sizes.max(initial=1)))
            return replace(survey, first_sets=_first_sets(raw) if len(sets.items) else None)
        raw = as_categories(raw, where)
        levels, codes = ordered_codes(raw, where)
        counts = np.bincount((codes if counted is None else codes[counted]) + 1, minlength=len(levels) + 1)[1:]
        kind = "text" if levels and isinstance(levels[-1], str) else "categories"
        # A file's text counts as chosen, and has its own markers.
        is_gap = (lambda level: str(level).lower() in NOT_AVAILABLE) if chosen else is_marker
        if kind == "text" and all(map(is_gap, levels)):
            kind = GAPS
        found = Vocabulary(levels, counts, raw.declared, raw.ordered)
        return cls(kind, _unless(codes.max() < 0, kind), found, chosen=chosen)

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
            self.chosen or other.chosen,
            self.first_sets or other.first_sets,
            self.is_text,
        )

    def without_gaps(self) -> "ColumnSurvey":
        """As in one table, markers among numbers, dates or booleans are missing."""
        found, kinds = self.vocabulary, self.kinds - {GAPS}
        if GAPS not in self.kinds or self.chosen or len(kinds) != 1 or kinds & {"text", "sets"}:
            return self
        if not _is_only_markers(found.levels):
            return self
        kept = [not isinstance(level, str) for level in found.levels]
        vocabulary = replace(found, levels=list(compress(found.levels, kept)), counts=found.counts[kept])
        return replace(self, kind=min(kinds), kinds=kinds, vocabulary=vocabulary)

    def warn_if_belied(self, where: str) -> None:
        """The warnings of a local fit about numbers held as text, and vectors taken for sets."""
        if self.chosen:
            return
        if self.first_sets is not None:
            settled(self.first_sets, where)
        elif "text" in self.kinds:
            warn_if_mistyped(self.vocabulary.levels, where)

    def describe(self, min_rows: int, where: str) -> ColumnSchema:
        if self.kind in ("numbers", "dates"):
            warn_if_collapsed(self.huge, to_floats(self.huge), where)
            return NUMERIC if self.kind == "numbers" else DATETIME
        found = self.vocabulary
        if self.kind == "sets":
            return ColumnSchema("set", tuple(compress(found.levels, found.counts >= min_rows)), text=self.is_text)
        column, _ = describe_categories(found.levels, found.counts, found.declared, min_rows, where)
        return replace(column, ordered=found.ordered)


def _is_only_markers(levels: list[Any]) -> bool:
    """Whether all the text among these levels is such as "NA"."""
    return all(is_marker(level) for level in levels if isinstance(level, str))


def _first_sets(raw: Bags) -> Bags:
    lengths, missing = raw.lengths[:_SETS].copy(), raw.missing[:_SETS].copy()
    items = [raw.items.levels[code] for code in raw.items.codes[: min(lengths.sum(), _SAMPLE)].tolist() if code >= 0]
    return replace(raw, lengths=lengths, items=Categories(np.arange(len(items)), items), missing=missing)


def _unless(all_missing: Any, kind: str) -> frozenset[str]:
    return frozenset(() if all_missing else (kind,))
