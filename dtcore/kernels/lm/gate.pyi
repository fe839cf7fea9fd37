from typing import final

import numpy as np
from numpy.typing import NDArray

def all_clues(mass: NDArray[np.float64], clues: NDArray[np.float64]) -> NDArray[np.float64]: ...

@final
class GateTable:
    @property
    def n_terms(self) -> int: ...
    @property
    def n_clues(self) -> int: ...
    def __init__(
        self,
        center: NDArray[np.float64],
        scale: NDArray[np.float64],
        hidden: NDArray[np.float64],
        output: NDArray[np.float64],
    ) -> None: ...
    def factors(self, mass: NDArray[np.float64], clues: NDArray[np.float64]) -> NDArray[np.float64]: ...

def gate_gradient(
    inputs: NDArray[np.float32],
    mass: NDArray[np.float32],
    share: NDArray[np.float32],
    hidden: NDArray[np.float32],
    output: NDArray[np.float32],
) -> NDArray[np.float32]: ...
