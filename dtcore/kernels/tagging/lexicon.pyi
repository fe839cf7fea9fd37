import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.tagging.contexts import Tokens

class AllowedTags:
    def __init__(self, start: NDArray[np.int64], tags: NDArray[np.int32], n_tags: int) -> None: ...

class Lexicon:
    def __init__(
        self,
        tokens: Tokens,
        n_guessing: int,
        n_levels: int,
        floor: float,
        proposers: NDArray[np.int32],
        allowed: AllowedTags | None,
    ) -> None: ...
    def rivals(
        self, tags: NDArray[np.int32], first: int, last: int, width: int
    ) -> tuple[NDArray[np.bool_], NDArray[np.int32]]: ...
