import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.lm.vocabulary import Vocabulary

class LineError(ValueError): ...

def read_grams(
    lines: list[str], order: int, vocabulary: Vocabulary
) -> tuple[NDArray[np.int32], NDArray[np.float64], NDArray[np.float64]]: ...
def write_grams(
    windows: NDArray[np.int32], log10s: NDArray[np.float64], backoffs: NDArray[np.float64], vocabulary: Vocabulary
) -> bytes: ...
