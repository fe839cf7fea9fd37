import numpy as np
from numpy.typing import NDArray

def rank_entries(
    owners: NDArray[np.int32], values: NDArray[np.float64], n_columns: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
def transpose(
    start: NDArray[np.int64], items: NDArray[np.int32], n_items: int
) -> tuple[NDArray[np.int64], NDArray[np.int32]]: ...
