"""A table's column as the array y."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.schema import Level
from dtcore.data.table import Coded, Stored


class DeclaredLabels(np.ndarray[Any, np.dtype[Any]]):
    """Labels that remember the order in which their file declared the classes, through indexing and pickling."""

    declared: tuple[Level, ...]

    def __array_finalize__(self, parent: object) -> None:
        self.declared = getattr(parent, "declared", ())

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        # What is computed from labels, such as y == predicted, is not labels.
        plain = np.asarray(array)
        return plain[()] if plain.ndim == 0 else plain

    def __reduce__(self) -> tuple[Any, ...]:
        return _declare, (np.asarray(self), self.declared)


def _declare(values: NDArray[Any], declared: tuple[Level, ...]) -> DeclaredLabels:
    labels = values.view(DeclaredLabels)
    labels.declared = declared
    return labels


def target_array(column: Stored) -> NDArray[Any]:
    """Text, and categories with a missing cell, become an object array; numbers and booleans keep their type."""
    if not isinstance(column, Coded):
        return column if isinstance(column, np.ndarray) else column.values()
    types = set(map(type, column.levels))
    uniform = len(types) == 1 and str not in types and not (column.codes < 0).any()
    values = np.array(column.levels)[column.codes] if uniform else column.values()
    return _declare(values, column.levels) if column.declared else values
