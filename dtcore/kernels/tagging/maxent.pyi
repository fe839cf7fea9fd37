import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.tagging.contexts import Tokens

def train(
    tokens: Tokens,
    n_contexts: int,
    tags: NDArray[np.int32],
    rivals: NDArray[np.int32],
    order: NDArray[np.int64],
    rate: float,
    weights: NDArray[np.float32],
    squares: NDArray[np.float32],
) -> None: ...
