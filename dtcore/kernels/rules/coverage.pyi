from typing import final

import numpy as np
from numpy.typing import NDArray

@final
class Cover:
    def rows(self) -> NDArray[np.int32]: ...
    def net_help(
        self,
        label: int,
        place: int,
        first: NDArray[np.int32],
        answers: NDArray[np.int32],
        y: NDArray[np.int32],
        weight: NDArray[np.float64],
    ) -> float: ...

@final
class Coverage:
    def __init__(
        self,
        listed: NDArray[np.int32],
        ranges: NDArray[np.int64],
        n_rows: int,
        weight: NDArray[np.float64] | None,
        confidence: dict[str, float],
    ) -> None: ...
    def shorten(self, rule: NDArray[np.int32], of_class: int) -> tuple[int, float, Cover]: ...
    def cover(self, rule: NDArray[np.int32]) -> Cover: ...
