import numpy as np
from numpy.typing import NDArray

def tagged_sentences(
    words: list[str],
    word_codes: NDArray[np.int32],
    tags: list[str],
    tag_codes: NDArray[np.int32],
    start: NDArray[np.int64],
) -> list[list[tuple[str, str]]]: ...
