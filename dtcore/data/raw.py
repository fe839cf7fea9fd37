"""One column of a user's data, freed of its library but not yet matched to a schema; and NumPy and Python cells."""

import datetime as dt
import numbers
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, compress, count
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import MISSING
from dtcore.data.instants import to_iso, to_seconds
from dtcore.data.levels import Level, plain_level
from dtcore.data.limits import check_limit


@dataclass(slots=True)
class Numbers:
    """Floats, integers, datetime64, timedelta64 or Python numbers. `missing` marks cells beside NaN, NaT and None."""

    values: NDArray[Any]
    missing: NDArray[np.bool_] | None = None


@dataclass(slots=True)
class Categories:
    """Row i is levels[codes[i]]; the code -1 and the level None are missing. Levels may repeat or have no rows."""

    codes: NDArray[np.integer[Any]]
    levels: list[Level | None]
    declared: bool = False


@dataclass(slots=True)
class Bags:
    """Row i holds the next lengths[i] of `items`, in any order, perhaps with repeats. A missing row has length 0."""

    lengths: NDArray[np.integer[Any]]
    items: Categories
    missing: NDArray[np.bool_]


Raw: TypeAlias = Numbers | Categories | Bags
CellType: TypeAlias = Literal["missing", "text", "boolean", "number", "instant", "duration", "set", "other"]

_CELL_TYPES: tuple[tuple[Any, CellType], ...] = (
    (str, "text"),
    (bool | np.bool_, "boolean"),
    (dt.date | np.datetime64, "instant"),
    (dt.timedelta | np.timedelta64, "duration"),
    (numbers.Real, "number"),
    (set | frozenset | list | tuple | np.ndarray, "set"),
)


@lru_cache(maxsize=256)
def cell_type(cls: type) -> CellType:
    """What a cell of this Python type means."""
    # By name, so that neither pandas nor decimal is imported.
    if cls.__name__ in ("NoneType", "NAType", "NaTType", "MaskedConstant"):
        return "missing"
    if cls.__name__ == "Decimal":
        return "number"
    return next((meaning for base, meaning in _CELL_TYPES if issubclass(cls, base)), "other")


def cell_level(cell: Any) -> Level | None:
    """A cell as a category. Instants become ISO text; what else a library allows as a category, its own text."""
    if type(cell) is str:
        return cell
    meaning = cell_type(type(cell))  # type: ignore[arg-type]
    if meaning == "missing":
        return None
    if meaning in ("instant", "duration"):
        seconds = to_seconds(cell)
        return to_iso(seconds) if meaning == "instant" and seconds == seconds else plain_level(seconds)
    return str(cell) if meaning in ("set", "other") else plain_level(cell)


def factorize(cells: Iterable[Any], size: int) -> tuple[NDArray[np.int32], list[Any]]:
    """Codes and distinct values in order of appearance, in one pass that never leaves C."""
    seen: defaultdict[Any, int] = defaultdict(count().__next__)
    return np.fromiter(map(seen.__getitem__, cells), np.int32, size), list(seen)


def from_array(values: NDArray[Any], where: str) -> Raw:
    """A 1-D array as a column. `where` names it in errors."""
    if type(values) is not np.ndarray and isinstance(values, np.ma.MaskedArray):
        mask = np.ma.getmaskarray(values)
        if values.dtype.kind in "fiumM":
            return Numbers(np.asarray(values.data), mask)
        return from_objects(values.tolist(), where)
    kind = values.dtype.kind
    if kind in "fiumM":
        return Numbers(np.asarray(values))
    if kind == "b":
        return Categories(values.astype(np.int8), [False, True])
    if kind == "c":
        raise ValueError(f"Complex data not supported: {where} has dtype {values.dtype}")
    if kind in "US":
        codes, texts = factorize(values.tolist(), len(values))
        return Categories(codes, texts if kind == "U" else [text.decode(errors="surrogateescape") for text in texts])
    return from_objects(values.tolist(), where)


def from_objects(cells: Collection[Any], where: str) -> Raw:
    """Python objects as a column, whose kind their types decide."""
    types = set(map(type, cells))
    meanings = set(map(cell_type, types))
    if meanings <= {"number", "missing"}:
        return _numbers(cells, types)
    if meanings <= {"text", "boolean", "number", "missing"}:
        if {"boolean", "number"} <= meanings:
            # A dict alone would take True for 1.
            codes, pairs = factorize(zip(map(type, cells), cells, strict=True), len(cells))
            return Categories(codes, [cell_level(cell) for _, cell in pairs])
        codes, distinct = factorize(cells, len(cells))
        return Categories(codes, distinct if types == {str} else list(map(cell_level, distinct)))
    for meaning in ("set", "instant", "duration"):
        if meaning in meanings and "other" not in meanings:
            wanted = {cls for cls in types if cell_type(cls) == meaning}
            present = np.fromiter(map(wanted.__contains__, map(type, cells)), bool, len(cells))
            for row, cell in compress(enumerate(cells), (~present).tolist()):
                if cell_level(cell) is not None:
                    raise TypeError(f"{where} mixes {meaning}s with other values: row {row} holds {cell!r}")
            kept = list(compress(cells, present.tolist()))
            return _bags(kept, present, where) if meaning == "set" else _times(kept, present, meaning == "instant")
    row, cell = next((row, cell) for row, cell in enumerate(cells) if cell_type(cell.__class__) == "other")
    if isinstance(cell, numbers.Complex):
        raise ValueError(f"Complex data not supported: {where} holds {cell!r} in row {row}")
    raise TypeError(
        f"{where} holds a {type(cell).__name__} in row {row}: every cell of the argument must be a string, a number, "
        "a boolean, a date, or a set of strings or numbers"
    )


def _numbers(cells: Collection[Any], types: set[type]) -> Numbers:
    if types <= {float, np.float64, np.float32, type(None)}:
        return Numbers(np.array(cells, dtype=np.float64))
    if all(issubclass(cls, int | np.signedinteger) for cls in types):
        try:
            return Numbers(np.fromiter(cells, np.int64, len(cells)))
        except OverflowError:
            pass
    # Objects keep large integers exact, in case they are categories.
    values = np.fromiter(cells, object, len(cells))
    if absent := {cls for cls in types if cell_type(cls) == "missing"} - {type(None)}:
        values[np.fromiter(map(absent.__contains__, map(type, cells)), bool, len(cells))] = None
    return Numbers(values)


def _times(cells: list[Any], present: NDArray[np.bool_], instants: bool) -> Numbers:
    values = np.full(len(present), None, dtype=object)
    if instants:
        values[present] = np.fromiter(cells, object, len(cells))
        return Instants(values)
    values[present] = list(map(to_seconds, cells))
    return Numbers(values)


class Instants(Numbers):
    """Python dates and datetimes, which no one datetime64 unit holds in all their range and precision."""

    __slots__ = ()


def _bags(cells: list[Any], present: NDArray[np.bool_], where: str) -> Bags:
    lengths = np.zeros(len(present), np.int64)
    lengths[present] = np.fromiter(map(len, cells), np.int64, len(cells))
    items = list(chain.from_iterable(cells))
    for cls in set(map(type, items)):
        if cell_type(cls) in ("set", "other"):
            raise TypeError(f"{where} has a set that holds a {cls.__name__}; items must be strings or numbers")
    return Bags(lengths, as_categories(from_objects(items, where), where), ~present)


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
