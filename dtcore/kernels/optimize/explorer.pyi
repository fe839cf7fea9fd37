from collections.abc import Sequence
from typing import NamedTuple, final

import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.optimize.rollout import NodeRows, Rollout

class Ask(NamedTuple):
    column: int
    asks: int
    threshold: float
    missing_branch: int
    listed: bytes

@final
class Explorer(Rollout):
    def complete(
        self, rows: NodeRows, outline: Sequence[Ask | None], n_splits: int
    ) -> tuple[list[Ask | None], NDArray[np.float64], NDArray[np.float64]]: ...
    def record(self, rows: NodeRows, outline: Sequence[Ask | None]) -> None: ...
    def children(self, rows: NodeRows, ask: Ask) -> tuple[NodeRows, NodeRows]: ...
    def count(self, rows: NodeRows) -> tuple[float, float]: ...
    def column_queries(self, rows: NodeRows) -> list[tuple[float, Ask]]: ...
    def numbers(self, rows: NodeRows, column: int) -> NDArray[np.float64] | None: ...
    def leaves(self, rows: NodeRows, outline: Sequence[Ask | None]) -> NDArray[np.int32]: ...
