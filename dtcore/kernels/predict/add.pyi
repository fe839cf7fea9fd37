from typing import Final, final

import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.predict.cells import BoundFrame
from dtcore.kernels.predict.route import Router
from dtcore.tree.lanes import Lanes

NUMBER_LANE: Final[int]
CATEGORY_LANE: Final[int]
MEMBER_LANE: Final[int]
MISSING_BYTE: Final[int]
MISSING_BIT: Final[int]
MOST_LEAVES: Final[int]

@final
class Adder:
    def __init__(self, router: Router, roots: NDArray[np.int32], n_scores: int, lanes: Lanes | None) -> None: ...
    def ends(self, frame: BoundFrame, first: int, out: NDArray[np.int32]) -> None: ...
    def add(
        self, frame: BoundFrame, start: int, stop: int, first_round: int, n_rounds: int, scores: NDArray[np.float64]
    ) -> None: ...
