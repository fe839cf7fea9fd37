from collections.abc import Sequence
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

def index_start(start: NDArray[np.int64], n_words: int) -> NDArray[np.int64]: ...
def index_lists(
    start: NDArray[np.int64],
    items: NDArray[np.int32],
    word_of: NDArray[np.int32] | None,
    branches: NDArray[np.int32] | None,
    bits_start: NDArray[np.int64],
    bits: NDArray[np.uint32],
) -> None: ...

@final
class PathTable:
    @property
    def reach(self) -> int: ...
    def __init__(
        self, trees: Sequence[Any], n_words: int, backs: NDArray[np.int32] | None, level_of: NDArray[np.int32] | None
    ) -> None: ...
    def ends(self, windows: NDArray[np.int32]) -> NDArray[np.int32]: ...
    def terms(
        self, ends: NDArray[np.int32], words: NDArray[np.int32]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]: ...
    def add_distribution(
        self, ends: NDArray[np.int32], factors: NDArray[np.float64], out: NDArray[np.float64]
    ) -> None: ...
