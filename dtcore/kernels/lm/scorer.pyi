from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.lm.gate import GateTable
from dtcore.kernels.lm.grams import GramTable
from dtcore.kernels.lm.paths import PathTable
from dtcore.kernels.lm.vocabulary import Vocabulary

def spelling_log10s(spelling: GramTable, words: Vocabulary) -> NDArray[np.float64]: ...

@final
class Scorer:
    @property
    def vocabulary(self) -> Vocabulary: ...
    @property
    def spelling(self) -> GramTable | None: ...
    def __init__(
        self,
        vocabulary: Vocabulary,
        grams: GramTable | None,
        paths: PathTable | None,
        gate: GateTable | None,
        unknown_rate: float,
        spelling: GramTable | None,
    ) -> None: ...
    def score(
        self, labels: NDArray[np.int32], first: int, out: NDArray[np.float64], alone: NDArray[np.float64] | None
    ) -> None: ...
    def sentence(self, words: list[str], bos: bool, eos: bool, summed: bool) -> Any: ...
    def start(self, bos: bool) -> bytes: ...
    def advance(self, state: Any, word: str) -> tuple[float, bytes]: ...
