import numpy as np
from numpy.typing import NDArray

def list_classes(
    parent: NDArray[np.int32],
    start: NDArray[np.int64],
    leaves: NDArray[np.int32],
    counts: NDArray[np.int32],
    most: int,
) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64]]: ...
def carry_counts(
    parent: NDArray[np.int32],
    start: NDArray[np.int64],
    classes: NDArray[np.int32],
    counts: NDArray[np.float64],
    power: NDArray[np.float64],
    discount: float,
    n_classes: int,
) -> None: ...
