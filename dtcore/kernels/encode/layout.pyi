from typing import Any, final

import numpy as np
from numpy.typing import NDArray

@final
class BoundLayout:
    def __init__(self, n_columns: int, n_groups: int) -> None: ...
    @property
    def needs_row_ids(self) -> bool: ...
    @property
    def most_items(self) -> int: ...
    def set_byte(
        self, index: int, holds: int, byte: int, n_codes: int, lower: NDArray[np.float64] | None = None
    ) -> None: ...
    def set_mixed(self, index: int, mixed: NDArray[np.uint8], raw: NDArray[np.floating[Any]]) -> None: ...
    def set_ranks(self, index: int, ranks: NDArray[np.uint16], by_rank: NDArray[np.float64]) -> None: ...
    def set_group(
        self,
        index: int,
        holds: int,
        n_codes: int,
        start: NDArray[np.int64] | None,
        items: NDArray[np.int32],
        lower: NDArray[np.float64] | None = None,
    ) -> None: ...
    def list_by_item(self, index: int, start: NDArray[np.int64], items: NDArray[np.int32]) -> None: ...
    def set_sparse(
        self,
        indices: NDArray[np.int32],
        holds: NDArray[np.uint8],
        first_item: NDArray[np.int32],
        column_of: NDArray[np.int32],
        values: NDArray[np.float64],
        start: NDArray[np.int64],
        items: NDArray[np.int32],
        absent_is_zero: bool,
    ) -> None: ...
