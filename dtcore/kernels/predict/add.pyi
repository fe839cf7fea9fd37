from typing import Any, Final, final

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame
from dtcore.kernels.predict.cells import BoundFrame
from dtcore.kernels.predict.route import Router
from dtcore.tree.lanes import Lanes
from dtcore.tree.tree_sum import Link

NUMBER_LANE: Final[int]
CATEGORY_LANE: Final[int]
MEMBER_LANE: Final[int]
MISSING_BYTE: Final[int]
MISSING_BIT: Final[int]
MOST_LEAVES: Final[int]

@final
class Adder:
    def __init__(
        self, router: Router, roots: NDArray[np.int32], baseline: NDArray[np.float64], lanes: Lanes | None
    ) -> None: ...
    def predict(self, frame: Frame, link: Link, decides: bool) -> NDArray[Any]: ...
    def ends(self, frame: BoundFrame, first: int, out: NDArray[np.int32]) -> None: ...
    def add(
        self, frame: BoundFrame, start: int, stop: int, first_round: int, n_rounds: int, scores: NDArray[np.float64]
    ) -> None: ...
