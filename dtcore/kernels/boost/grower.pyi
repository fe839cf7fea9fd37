from typing import final

import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.boost.scan import HistogramSearch
from dtcore.kernels.grow.journal import Journal

@final
class Grower:
    def __init__(
        self, search: HistogramSearch, max_leaves: int, max_depth: int, ridge: float, subsample: float, n_threads: int
    ) -> None: ...
    def grow(
        self, derivatives: NDArray[np.float32], n_leaves: int, n_drawn: int, most_cuts: int, seed: int
    ) -> None: ...
    def fit_quantiles(self, targets: NDArray[np.float64], scores: NDArray[np.float64], quantile: float) -> None: ...
    def finish(self, scores: NDArray[np.float64], rate: float, largest_step: float, journal: Journal) -> None: ...
