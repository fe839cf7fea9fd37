"""A table's column as the array y."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.schema import Level
from dtcore.data.table import Coded, Stored


class Target(np.ndarray[Any, np.dtype[Any]]):
    """An array that keeps what its file said of it, through indexing and pickling."""

    name: str | None
    declared: tuple[Level, ...]
    """The classes in the file's order; none if it gave no order."""

    def __array_finalize__(self, parent: object) -> None:
        self.name, self.declared = (parent.name, parent.declared) if isinstance(parent, Target) else (None, ())

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        # What is computed from a target, such as y == predicted, is not that target.
        plain = np.asarray(array)
        return plain[()] if plain.ndim == 0 else plain

    def __reduce__(self) -> tuple[Any, ...]:
        return _target, (np.asarray(self), self.name, self.declared)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def _target(values: NDArray[Any], name: str | None, declared: tuple[Level, ...] = ()) -> Target:
    target = values.view(Target)
    target.name, target.declared = name, declared
    return target


def target_array(column: Stored, name: str) -> Target:
    """Text, and categories with a missing cell, become an object array; numbers and booleans keep their type."""
    if not isinstance(column, Coded):
        return _target(column if isinstance(column, np.ndarray) else column.values(), name)
    types = set(map(type, column.levels))
    uniform = len(types) == 1 and str not in types and not (column.codes < 0).any()
    values = np.array(column.levels)[column.codes] if uniform else column.values()
    return _target(values, name, column.levels if column.declared else ())
