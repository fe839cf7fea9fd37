from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

def build_tables(counted: list[tuple[NDArray[np.uint64], NDArray[np.int32]]], n_outcomes: int) -> list[CountTable]: ...

class CountTable:
    def __init__(self, n_outcomes: int) -> None: ...
    def add(self, entries: NDArray[np.uint64], change: int) -> None: ...
    def get(self, entry: int) -> tuple[int, int]: ...

class Contexts:
    def __init__(
        self,
        contexts: Sequence[tuple[Sequence[tuple[int, int]], int, int, float]],
        n_forms: int,
        views: NDArray[np.int32],
        priors: NDArray[np.float32],
    ) -> None: ...
    def bind(self, k: int, table: CountTable) -> None: ...

class Tokens:
    def __init__(
        self,
        contexts: Contexts,
        forms: NDArray[np.int32],
        types: NDArray[np.int32],
        n_types: int,
        sentence: NDArray[np.int32],
        start: NDArray[np.int64],
    ) -> None: ...
    def entries(self, k: int, tags: NDArray[np.int32], first: int, last: int) -> NDArray[np.uint64]: ...
