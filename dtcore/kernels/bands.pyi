import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.distribution import Distributions
from dtcore.tree.arrays import TreeArrays

def carry_counts(
    arrays: TreeArrays,
    parent: NDArray[np.int32],
    leaves: NDArray[np.int32],
    labels: NDArray[np.int32],
    weights: NDArray[np.float64],
    power: NDArray[np.float64],
    discount: float,
    n_classes: int,
) -> NDArray[np.float64]: ...
def add_bands(
    distributions: Distributions,
    bands: NDArray[np.uint8],
    ends: NDArray[np.int32],
    labels: NDArray[np.int32],
    mass: NDArray[np.float64],
    share: NDArray[np.float64],
) -> None: ...
def add_scaled_path(
    distributions: Distributions,
    bands: NDArray[np.uint8],
    node: int,
    factors: NDArray[np.float64],
    out: NDArray[np.float64],
) -> None: ...
