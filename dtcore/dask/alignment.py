"""Dask hands over arrays as views of its messages, at any address. Kernels may read only aligned ones."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from dtcore.data.schema import Schema
from dtcore.nlp.annotating.candidates import Memory
from dtcore.nlp.annotating.neighbours import Vocabulary

Value = TypeVar("Value")
_WITHOUT_ARRAYS = Schema, Memory, Vocabulary
"""They hold many small objects, which would take long to search."""


def realigned(value: Value) -> Value:
    """The value with a copy in place of each misaligned array. Its mutable parts are mended in place."""
    mended: Value = _mend(value, set())
    return mended


def _mend(value: Any, seen: set[int]) -> Any:
    if isinstance(value, np.ndarray):
        if value.flags.aligned:
            return value
        copy = value.copy("K")
        copy.setflags(write=value.flags.writeable)
        return copy
    if isinstance(value, tuple | list) and len(value) > 64 and isinstance(value[0], str | int | float):
        return value  # Levels or words.
    if isinstance(value, tuple):
        items = [_mend(item, seen) for item in value]
        if all(new is old for new, old in zip(items, value, strict=True)):
            return value
        return tuple.__new__(type(value), items)
    if id(value) in seen or isinstance(value, _WITHOUT_ARRAYS):
        return value
    holder = getattr(value, "__dict__", None) if type(value).__module__.startswith("dtcore.") else value
    if isinstance(holder, list | dict):
        seen.add(id(value))
        for key, item in list(holder.items() if isinstance(holder, dict) else enumerate(holder)):
            if not isinstance(item, str | int | float) and (new := _mend(item, seen)) is not item:
                holder[key] = new
    return value


def aligned(array: NDArray[Any]) -> NDArray[np.uint8]:
    """The array's bytes at an address that suits a double. What came over the network may lie anywhere."""
    return (array.copy() if array.ctypes.data % 8 else array).view(np.uint8)
