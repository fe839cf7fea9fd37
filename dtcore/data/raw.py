"""One column of a user's data, freed of its library but not yet matched to a schema."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import MISSING
from dtcore.data.levels import Level
from dtcore.data.limits import check_limit
from dtcore.data.scalars import cell_level


@dataclass(slots=True, eq=False, repr=False)
class Numbers:
    """Floats, integers, datetime64, timedelta64 or Python numbers. `missing` marks cells beside NaN, NaT and None."""

    values: NDArray[Any]
    missing: NDArray[np.bool_] | None = None


class Times(Numbers):
    """Python times of day. They are seconds as numbers, and text as categories."""

    __slots__ = ()


class Instants(Times):
    """Python dates and datetimes, which no one datetime64 unit holds in all their range and precision."""

    __slots__ = ()


@dataclass(slots=True, eq=False, repr=False)
class Categories:
    """Row i is levels[codes[i]]; the code -1 and the level None are missing. Levels may repeat or have no rows."""

    codes: NDArray[np.integer[Any]]
    levels: list[Level | None]
    declared: bool = False
    chosen: bool = False
    """The column's type, or a file's reader, says that these are categories, whatever they look like."""
    written: "Categories | None" = None
    """The same rows before a file's reader converted them."""
    ordered: bool = False
    """The declared order is one of magnitude."""


@dataclass(slots=True, eq=False, repr=False)
class Bags:
    """Row i holds the next lengths[i] of `items`, in any order, perhaps with repeats. A missing row has length 0."""

    lengths: NDArray[np.integer[Any]]
    items: Categories
    missing: NDArray[np.bool_]
    listed: bool = True
    """The cells were lists or arrays, which need not be meant as sets."""


Raw: TypeAlias = Numbers | Categories | Bags


def factorize(cells: Iterable[Any], size: int) -> tuple[NDArray[np.int32], list[Any]]:
    """Codes and distinct values in order of appearance, in one pass that never leaves C."""
    seen: defaultdict[Any, int] = defaultdict(count().__next__)
    return np.fromiter(map(seen.__getitem__, cells), np.int32, size), list(seen)


def as_categories(raw: Raw, where: str) -> Categories:
    """Any column of single values as categories."""
    if isinstance(raw, Categories):
        return raw
    if isinstance(raw, Bags):
        raise TypeError(f"{where} holds sets, where single values are expected")
    values = raw.values
    codes: NDArray[Any]
    distinct: Any
    if values.dtype.kind == "O":
        codes, distinct = factorize(values.tolist(), len(values))
    else:
        codes, distinct = factorize_numbers(values, "levels", where)
    if raw.missing is not None:
        codes = np.where(raw.missing, MISSING, codes)
    return Categories(codes, distinct.tolist() if values.dtype.kind in "iu" else list(map(cell_level, distinct)))


def factorize_numbers(
    values: NDArray[Any],
    what: str,
    where: str,
) -> tuple[NDArray[np.integer[Any]], NDArray[Any]]:
    """Codes and rising distinct values, within the limit on `what`. Whole numbers in a narrow range need no sort."""
    if len(values) > 256 and values.dtype.kind in "iuf":
        low, high = values.min().item(), values.max().item()
        if high - low < len(values) and -(2**53) < low <= high < 2**53:
            offsets: NDArray[Any] = values.astype(np.int32 if -(2**30) < low <= high < 2**30 else np.int64)
            if values.dtype.kind != "f" or (offsets == values).all():
                if low:
                    offsets -= int(low)
                present = np.zeros(int(high - low) + 1, bool)
                present[offsets[:: len(offsets) // 4096 + 1]] = True
                if not present.all():  # A sample shows all of a few classes.
                    present[offsets] = True
                check_limit(what, int(np.count_nonzero(present)), where)
                distinct = (np.flatnonzero(present) + int(low)).astype(values.dtype)
                if present.all():
                    return offsets.astype(np.int32, copy=False), distinct
                return (np.cumsum(present, dtype=np.int32) - 1)[offsets], distinct
    distinct, codes = np.unique(values, return_inverse=True)
    check_limit(what, len(distinct), where)
    return codes, distinct
