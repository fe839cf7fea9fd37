from typing import Any

import numpy as np
from numpy.typing import NDArray

N_BUCKETS: int

def count_buckets(
    values: NDArray[np.floating[Any]],
    weights: NDArray[np.float64] | None,
    center: float,
    scale: float,
    buckets: NDArray[np.float64],
) -> None: ...
def find_in_buckets(
    values: NDArray[np.floating[Any]], center: float, scale: float, wanted: NDArray[np.bool_]
) -> NDArray[np.intp]: ...
def merge_buckets(
    a: NDArray[np.intp], a_rows: NDArray[np.float64], b: NDArray[np.intp], b_rows: NDArray[np.float64]
) -> tuple[NDArray[np.intp], NDArray[np.float64]]: ...
def midpoints(low: NDArray[np.float64], high: NDArray[np.float64]) -> NDArray[np.float64]: ...
