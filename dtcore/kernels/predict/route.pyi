import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame
from dtcore.data.schema import Schema
from dtcore.kernels.predict.cells import BoundFrame
from dtcore.tree.arrays import TreeArrays

class Router:
    def __init__(self, arrays: TreeArrays, schema: Schema, used: NDArray[np.int32]) -> None: ...
    @property
    def spreads(self) -> bool: ...
    def route(self, frame: BoundFrame, first: int, ends: NDArray[np.int32]) -> None: ...
    def route_first(self, frame: Frame) -> int: ...
    def spread(
        self, frame: BoundFrame, first: int, ends: NDArray[np.int32], most: int
    ) -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.float64]] | None: ...
