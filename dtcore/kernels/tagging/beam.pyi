import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.tagging.tag_model import TagPredictor

def decode(
    predictor: TagPredictor, start: NDArray[np.int64], width: int, n_best: int
) -> tuple[NDArray[np.int32], NDArray[np.float64]]: ...
def marginals(predictor: TagPredictor, width: int) -> NDArray[np.float64]: ...
