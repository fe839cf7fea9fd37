from typing import final

import numpy as np
from numpy.typing import NDArray

@final
class BinnedTable:
    def __init__(
        self,
        is_categorical: NDArray[np.uint8],
        n_codes: NDArray[np.int32],
        directions: NDArray[np.int32],
        dense: NDArray[np.uint8],
        start: NDArray[np.int64],
        entry_rows: NDArray[np.int32],
        entry_codes: NDArray[np.uint8],
        absent: NDArray[np.int32],
        min_leaf_rows: int,
    ) -> None: ...
    @property
    def n_searched(self) -> int: ...
    @property
    def n_rows(self) -> int: ...
    @property
    def min_leaf_rows(self) -> int: ...
