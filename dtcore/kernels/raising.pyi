from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.cells import BoundFrame

def estimates(
    n: NDArray[np.float64], errors: NDArray[np.float64], confidence: dict[str, float]
) -> NDArray[np.float64]: ...

class Pruner:
    def __init__(
        self, tree: Any, frame: BoundFrame, y: NDArray[np.int32], weights: NDArray[np.float64] | None
    ) -> None: ...
    def prune(self, confidence: dict[str, float], raising: bool) -> None: ...
    def recount(self) -> tuple[tuple[NDArray[Any], NDArray[Any], NDArray[Any]], NDArray[np.float64]]: ...
