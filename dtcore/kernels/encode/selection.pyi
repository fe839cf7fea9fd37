from typing import final

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Floats

N_CELLS: int

@final
class CellCounter:
    def __init__(self, n_columns: int) -> None: ...
    def add(self, values: Floats, origin: float, cells_per_unit: float) -> None: ...
    def count(self) -> NDArray[np.int32]: ...
    def select(self, wanted: NDArray[np.bool_], start: NDArray[np.int64]) -> NDArray[np.float64]: ...
