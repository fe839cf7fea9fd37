from typing import Final

import numpy as np
from numpy.typing import NDArray

SQUARED_ERROR: Final[int]
PINBALL: Final[int]
POISSON: Final[int]
GAMMA: Final[int]

def class_derivatives(
    labels: NDArray[np.int32],
    weights: NDArray[np.float32] | None,
    scores: NDArray[np.float64],
    out: NDArray[np.float32],
    start: int,
    stop: int,
) -> float: ...
def target_derivatives(
    loss: int,
    quantile: float,
    targets: NDArray[np.float64],
    weights: NDArray[np.float32] | None,
    scores: NDArray[np.float64],
    out: NDArray[np.float32],
    start: int,
    stop: int,
) -> float: ...
