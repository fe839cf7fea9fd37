import numpy as np
from numpy.typing import NDArray

def softmax_loss(
    rows: NDArray[np.float32], choices: NDArray[np.int64], weights: NDArray[np.float64]
) -> tuple[float, NDArray[np.float64], NDArray[np.float64]]: ...
def softmax_derivatives(scores: NDArray[np.float64], choices: NDArray[np.int64], out: NDArray[np.float32]) -> float: ...
