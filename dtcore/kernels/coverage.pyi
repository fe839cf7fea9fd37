import numpy as np
from numpy.typing import NDArray

def shorten(
    meets: NDArray[np.uint64],
    rule: NDArray[np.int32],
    wrong: NDArray[np.uint64],
    weight: NDArray[np.float64] | None,
    confidence: dict[str, float],
) -> tuple[int, float]: ...
def select(
    covers: NDArray[np.uint64],
    costs: NDArray[np.float64],
    wrong: NDArray[np.uint64],
    weight: NDArray[np.float64] | None,
    total: float,
    wanted: float,
) -> NDArray[np.bool_]: ...
