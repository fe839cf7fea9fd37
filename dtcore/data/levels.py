"""Categories as plain Python values: when two are the same, their order, and their form in JSON."""

import math
import re
from collections.abc import Hashable, Iterable
from typing import Any, TypeAlias

import numpy as np

Level: TypeAlias = str | bool | int | float

EXACT_INTEGERS = 2**53
"""float64 holds every integer up to this size."""

_SURROGATE = re.compile("[\ud800-\udfff]")


def plain_level(value: Any) -> Level | None:
    """A string, boolean or number as a built-in value, with whole floats as integers and NaN as None."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer):
        return int(value)
    number = float(value)
    if math.isnan(number):
        return None
    # A long Decimal has more digits than its float.
    exact = abs(number) <= EXACT_INTEGERS or not isinstance(value, float | np.floating)
    return int(value) if number.is_integer() and exact else number


def level_key(level: object) -> Hashable:
    """A dict key under which 1 and 1.0 are one level and True is another."""
    return (bool(level),) if isinstance(level, bool | np.bool_) else level


def distinct_levels(levels: Iterable[Level]) -> list[Level]:
    """`levels` in their order, without repeats."""
    levels = list(levels)
    if bool not in set(map(type, levels)):
        return list(dict.fromkeys(levels))
    return list({level_key(level): level for level in levels}.values())


def sorted_levels(levels: list[Level]) -> list[Level]:
    """Booleans, then numbers, then strings, each rising."""
    if len(set(map(type, levels))) == 1:
        return sorted(levels)
    return sorted(levels, key=lambda level: (isinstance(level, str), not isinstance(level, bool), level))


def level_to_json(level: Level) -> Any:
    """The level itself where every JSON reader gives it back unchanged, else an object that spells it."""
    if isinstance(level, str):
        if not level.isascii() and _SURROGATE.search(level):
            return {"utf8": level.encode("utf-8", "surrogatepass").hex()}
    elif isinstance(level, float):
        if math.isinf(level):
            return {"float": repr(level)}
    elif abs(level) > EXACT_INTEGERS:
        return {"int": hex(level)}
    return level


def level_from_json(obj: Any) -> Level:
    """The inverse of `level_to_json`; ValueError for anything that it does not write."""
    if isinstance(obj, str | int) or (isinstance(obj, float) and not math.isnan(obj)):
        return obj
    match obj:
        case {"utf8": str(text)}:
            return bytes.fromhex(text).decode("utf-8", "surrogatepass")
        case {"float": "inf" | "-inf" as text}:
            return float(text)
        case {"int": str(text)}:
            return int(text, 16)
    raise ValueError(f"expected a string, boolean or number, found {type(obj).__name__}")
