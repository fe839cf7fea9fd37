import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.tagging.lexicon import Lexicon

class CandidateScorer:
    def __init__(
        self,
        lexicon: Lexicon,
        n_word_contexts: int,
        weights: NDArray[np.float32],
        roles: NDArray[np.int32],
        floor: float,
        maxent: NDArray[np.float32] | None,
    ) -> None: ...
    def rows(
        self, tags: NDArray[np.int32], first: int, last: int, stage: int
    ) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float32]]: ...
