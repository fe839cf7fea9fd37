"""One raw column of training: its description, and its cells as the engine holds them."""

import datetime as dt
import math
from dataclasses import replace
from functools import cache
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.doubts import settled
from dtcore.data.frame import MISSING, Cells, Floats, Sets, starts
from dtcore.data.instants import array_seconds, to_seconds
from dtcore.data.levels import EXACT_INTEGERS, Level, distinct_levels, sorted_levels
from dtcore.data.limits import check_limit
from dtcore.data.matching import Matcher
from dtcore.data.raw import Bags, Categories, Instants, Numbers, Raw, Times, as_categories
from dtcore.data.schema import DATETIME, NUMERIC, ColumnSchema
from dtcore.data.texts import TEXT_ADVICE, looks_like_text, word_bags
from dtcore.data.warn import warn

FLOAT_TYPES = (np.dtype(np.float64), np.dtype(np.float32))

# Under this many rows, a level for each row is no sign of an identifier.
_IDENTIFIER_ROWS = 20
_IDENTIFIER_SHARE = 0.9


def to_floats(values: NDArray[Any]) -> Floats:
    """Numbers of any shape as aligned, native floats: the array itself if it can be, and float32 if that is exact."""
    dtype = values.dtype
    if dtype in FLOAT_TYPES and values.flags.aligned:
        return values
    if dtype.kind in "mM":
        return array_seconds(values)
    if dtype.kind == "O":
        try:
            return values.astype(np.float64)
        except OverflowError:
            raise ValueError("the data holds an integer too large for a float64") from None
    narrow = dtype.itemsize <= (4 if dtype.kind == "f" else 2)
    if not narrow and dtype.kind != "f" and values.size:
        narrow = int(values.min()) >= -(2**24) and int(values.max()) <= 2**24
    return values.astype(np.float32 if narrow else np.float64)


def number_cells(raw: Numbers) -> Floats:
    """The column as floats, NaN where it is missing."""
    if isinstance(raw, Times):
        cells = raw.values.tolist()
        # Dates and times repeat. Datetimes seldom do, and two equal ones are an hour apart when the clocks go back.
        convert = cache(to_seconds) if set(map(type, cells)) <= {dt.date, dt.time, type(None)} else to_seconds
        return np.array([math.nan if cell is None else convert(cell) for cell in cells])
    floats = to_floats(raw.values)
    return floats if raw.missing is None else np.where(raw.missing, floats.dtype.type(np.nan), floats)


def warn_if_collapsed(values: NDArray[Any], floats: Floats, where: str) -> None:
    """Warn if values that differ are equal as `floats`."""
    kind = values.dtype.kind
    if floats.dtype != np.float64 or (kind == "f" and values.dtype.itemsize <= 8):
        return
    doubtful = values[~np.isnan(floats) if kind in "fmM" else np.abs(floats) >= EXACT_INTEGERS]
    exact = np.sort(doubtful.view(np.int64)).view(values.dtype) if kind in "mM" else np.sort(doubtful)
    rounded = to_floats(exact)
    if ((rounded[1:] == rounded[:-1]) & (exact[1:] != exact[:-1])).any():
        warn(
            f"{where} has values that differ but are equal in float64, so no threshold can part them; "
            "subtract an offset, or name the column in categorical_features"
        )


def learn_column(
    raw: Raw, where: str, categorical: bool, min_rows: int, counted: NDArray[np.bool_] | None, *, text: bool
) -> tuple[ColumnSchema, Cells]:
    """Describe and encode a training column. `counted` marks the rows of positive weight; None is all."""
    if text:
        column, sets = _learn_sets(word_bags(raw, where), where, min_rows, counted)
        return replace(column, text=True), sets
    if not categorical:
        raw = settled(raw, where)
    if isinstance(raw, Bags):
        return _learn_sets(raw, where, min_rows, counted)
    if isinstance(raw, Numbers) and not categorical:
        floats = number_cells(raw)
        warn_if_collapsed(raw.values, floats, where)
        return DATETIME if holds_instants(raw) else NUMERIC, floats
    raw = as_categories(raw, where)
    levels, codes = ordered_codes(raw, where)
    counts = np.bincount((codes if counted is None else codes[counted]) + 1, minlength=len(levels) + 1)[1:]
    column, common = describe_categories(levels, counts, raw.declared, min_rows, where)
    if not common.all():
        # A level met only in rows of zero weight gets some valid code, which then counts for nothing.
        recode = np.where(common, np.cumsum(common) - 1, column.n_codes - 1)
        codes = np.append(recode, MISSING).astype(np.int32)[codes]
    return replace(column, ordered=raw.ordered), codes


def describe_categories(
    levels: list[Level], counts: NDArray[Any], declared: bool, min_rows: int, where: str
) -> tuple[ColumnSchema, NDArray[np.bool_]]:
    """The column whose levels have this many rows, and which of them get a code of their own."""
    known = (counts > 0) | declared
    common = known if min_rows <= 1 else counts >= min_rows
    column = ColumnSchema("categorical", tuple(compress(levels, common)), tuple(compress(levels, known & ~common)))
    n_rows, n_levels = int(counts.sum()), np.count_nonzero(counts[common])
    if n_rows >= _IDENTIFIER_ROWS and n_levels >= _IDENTIFIER_SHARE * n_rows:
        advice = (
            "it looks like an identifier, which a tree can only memorise; drop it, or raise min_samples_level if the "
            "learner has that option"
        )
        advice = TEXT_ADVICE if looks_like_text(levels) else advice
        warn(f"{where} has {n_levels:,} levels in {n_rows:,} rows: {advice}")
    return column, common


def ordered_codes(raw: Categories, where: str) -> tuple[list[Level], NDArray[np.int32]]:
    """The distinct levels in declared or sorted order, and each row's position among them."""
    check_limit("levels", len(raw.levels), where)
    levels = distinct_levels(level for level in raw.levels if level is not None)
    if not raw.declared:
        levels = sorted_levels(levels)
    return levels, np.array([*Matcher(levels).exact_codes(raw.levels), MISSING], np.int32).take(raw.codes)


def _learn_sets(raw: Bags, where: str, min_rows: int, counted: NDArray[np.bool_] | None) -> tuple[ColumnSchema, Sets]:
    levels, codes = ordered_codes(raw.items, where)
    sets = sets_of(raw, codes)
    items = sets.items if counted is None else sets.items[np.repeat(counted, np.diff(sets.start))]
    common = np.bincount(items, minlength=len(levels)) >= max(min_rows, 1)
    if not common.all():
        kept = common[sets.items]
        recode = np.cumsum(common, dtype=np.int32) - 1
        sets = Sets(starts(kept)[sets.start], recode[sets.items[kept]], sets.missing)
    return ColumnSchema("set", tuple(compress(levels, common))), sets


def sets_of(raw: Bags, codes: NDArray[np.int32]) -> Sets:
    """Each row's codes sorted, without repeats and without those below zero."""
    n_rows = len(raw.lengths)
    pairs = (np.repeat(np.arange(n_rows, dtype=np.int64) << 32, raw.lengths) | codes)[codes >= 0]
    pairs.sort()
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    return Sets(starts(np.bincount(pairs >> 32, minlength=n_rows)), pairs.astype(np.int32), raw.missing)


def holds_instants(raw: Numbers) -> bool:
    return raw.values.dtype.kind == "M" or isinstance(raw, Instants)
