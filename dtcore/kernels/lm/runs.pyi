from collections.abc import Iterable, Iterator
from typing import final

import numpy as np
from numpy.typing import NDArray

def sorted_run(columns: list[NDArray[np.int32]], counts: NDArray[np.int32] | None = None) -> NDArray[np.int32]: ...

@final
class RunMerger:
    def __init__(self, runs: Iterable[Iterator[NDArray[np.int32]]], width: int) -> None: ...
    def take(self, most_rows: int) -> NDArray[np.int32]: ...
