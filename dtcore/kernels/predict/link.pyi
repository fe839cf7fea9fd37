from typing import Final

import numpy as np
from numpy.typing import NDArray

from dtcore.tree.tree_sum import Link

LARGEST_EXPONENT: Final[int]

def linked(link: Link, scores: NDArray[np.float64]) -> NDArray[np.float64]: ...
def likeliest(link: Link, scores: NDArray[np.float64]) -> NDArray[np.intp]: ...
