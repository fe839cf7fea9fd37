from collections.abc import Sequence
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

@final
class GramTable:
    @property
    def n_orders(self) -> int: ...
    @property
    def n_words(self) -> int: ...
    def __init__(self, grams: Sequence[Any], n_words: int) -> None: ...
    def terms(
        self, windows: NDArray[np.int32]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]: ...
    def histories(self, windows: NDArray[np.int32], k: int) -> NDArray[np.int64]: ...
    def add_distribution(
        self, window: NDArray[np.int32], factors: NDArray[np.float64], out: NDArray[np.float64]
    ) -> None: ...
