import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.predict.cells import BoundFrame
from dtcore.kernels.predict.route import Router

class ShapleyTrees:
    def __init__(
        self, router: Router, roots: NDArray[np.int32], cover: NDArray[np.float64], players: NDArray[np.int32]
    ) -> None: ...
    @property
    def most_players(self) -> int: ...
    def leaf_shares(self) -> NDArray[np.float64]: ...
    def varying(self, answers: NDArray[np.float64]) -> NDArray[np.uint8]: ...
    def add(
        self,
        frame: BoundFrame,
        first: int,
        roots: NDArray[np.int32],
        answers: NDArray[np.float64],
        varies: NDArray[np.uint8],
        points: NDArray[np.float64],
        weights: NDArray[np.float64],
        out: NDArray[np.float64],
    ) -> None: ...
