"""A table as the engine reads it: numbers, level codes and sets of level codes."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

MISSING = -1
"""The code of a missing categorical cell."""
UNSEEN = -2
"""The code of a category that the schema does not hold."""

Floats: TypeAlias = NDArray[np.floating[Any]]
"""Aligned, native float32 or float64 with any strides, perhaps read-only. NaN is missing."""


@dataclass(frozen=True)
class Sets:
    """A set-valued column: row i holds the level codes items[start[i]:start[i + 1]], rising, without repeats."""

    start: NDArray[np.int64]
    items: NDArray[np.int32]
    missing: NDArray[np.bool_]


@dataclass(frozen=True)
class SparseRows:
    """Columns stored by row: row i has entries start[i]:start[i + 1], in rising column order, without repeats.

    A categorical column's value is its level code. NaN is missing in both kinds. A cell with no entry has the value
    `absent`, which no entry holds: 0 for a sparse matrix (numeric columns only), NaN for feature dicts, and either for
    pandas' sparse columns.
    """

    start: NDArray[np.int64]
    columns: NDArray[np.int32]
    values: NDArray[np.float64]
    absent: float


Cells: TypeAlias = Floats | NDArray[np.int32] | Sets
"""One column: numeric values, contiguous categorical codes, or sets."""


@dataclass(frozen=True)
class Frame:
    """Column j of the schema is `columns[j]` if that exists, else it is in `matrix` or `sparse` (never both).

    Arrays may be views of the caller's data, so nothing writes to them. At prediction, a column that the model
    never asks about may be in none of the three.
    """

    n_rows: int
    columns: dict[int, Cells] = field(default_factory=dict)
    matrix: Floats | None = None
    sparse: SparseRows | None = None
