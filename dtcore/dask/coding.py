"""The codes of every column, fixed before any row is encoded so that all partitions' counts line up."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import MISSING
from dtcore.growth.encoded_table import group_arrays
from dtcore.growth.quantiles import Ranked
from dtcore.growth.searched import Holds, Searched
from dtcore.kernels.encode.binning import Binner
from dtcore.kernels.encode.layout import BoundLayout

Groups: TypeAlias = dict[int, tuple[NDArray[np.int64] | None, NDArray[np.int32]]]
"""By column, the starts and items of those that no byte holds."""

BYTE_CODES = 256


@dataclass(frozen=True)
class ColumnCodes:
    holds: Holds
    n_codes: int
    in_byte: bool
    lower: NDArray[np.float64] | None = None
    """Of a numeric column, the least value of each code. A stand-in has none, since its cells are codes already."""
    edges: NDArray[np.float64] | None = None
    """Of a numeric column that has more values than bins. Growth then sees the bins' numbers as its values."""
    byte: int = -1

    @classmethod
    def of_levels(cls, column: Searched) -> "ColumnCodes":
        return cls(column.holds, column.n_codes, column.holds != Holds.MEMBERS and column.n_codes < BYTE_CODES)

    @classmethod
    def of_numbers(cls, ranked: Ranked, max_bins: int) -> "ColumnCodes":
        edges = ranked.edges(max_bins)
        if edges is not None:
            lower = np.append(-np.inf, np.nextafter(edges, np.inf))
        else:
            lower = np.unique(ranked.values) if len(ranked.values) else np.zeros(1)
        return cls(Holds.NUMBERS, len(lower), len(lower) + ranked.has_missing <= BYTE_CODES, lower, edges)


class Coding:
    def __init__(self, columns: Iterable[ColumnCodes]) -> None:
        self.columns: list[ColumnCodes] = []
        n_bytes = 0
        for column in columns:
            self.columns.append(replace(column, byte=n_bytes) if column.in_byte else column)
            n_bytes += column.in_byte
        self.n_groups, self.width = len(self.columns) - n_bytes, max(4, (n_bytes + 3) // 4 * 4)

    def encode(self, searched: Sequence[Searched], n_rows: int) -> tuple[NDArray[np.uint8], Groups]:
        codes, groups = np.zeros((n_rows, self.width), np.uint8), Groups()
        binner, n_bound = Binner(len(self.columns)), 0
        for j, (column, each) in enumerate(zip(self.columns, searched, strict=True)):
            cells: Any = each.cells
            if column.lower is None and column.in_byte:
                codes[:, column.byte] = np.minimum(cells.astype(np.uint8), column.n_codes)  # -1 wraps to 255.
            elif column.lower is None:
                groups[j] = group_arrays(each)
            elif column.in_byte:
                binner.n_codes[n_bound], binner.lower[n_bound, : column.n_codes] = column.n_codes, column.lower
                binner.bind(n_bound, cells, column.byte)
                n_bound += 1
            else:
                bins = np.searchsorted(column.lower[1:], cells, "right")
                groups[j] = None, np.where(np.isnan(cells), MISSING, bins).astype(np.int32)
        binner.encode(np.arange(n_bound, dtype=np.int32), codes, 0, n_rows)
        return codes, groups

    def bind(self, groups: Groups | None = None) -> BoundLayout:
        """The columns as the kernels take them. Without `groups`, they serve to search counts but not to count."""
        columns = BoundLayout(len(self.columns), self.n_groups)
        for j, column in enumerate(self.columns):
            values = column.lower
            if column.holds == Holds.NUMBERS and (values is None or column.edges is not None):
                values = np.arange(column.n_codes, dtype=np.float64)
            if column.in_byte:
                columns.set_byte(j, column.holds, column.byte, column.n_codes, values)
            else:
                start, items = (None, np.empty(0, np.int32)) if groups is None else groups[j]
                columns.set_group(j, column.holds, column.n_codes, start, items, values)
        return columns
