from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Cells
from dtcore.kernels.predict.distribution import Distributions
from dtcore.kernels.predict.route import Router
from dtcore.kernels.tagging.candidates import CandidateScorer
from dtcore.kernels.tagging.lexicon import AllowedTags

class TagModel:
    def __init__(
        self,
        trees: Sequence[tuple[Router, Distributions | NDArray[np.float64]]],
        n_templates: int,
        n_columns: int,
        roles: NDArray[np.int32],
        tag_levels: NDArray[np.int32],
        histories: list[Any],
        scorer_share: float,
        roots: NDArray[np.int32],
    ) -> None: ...

class TagPredictor:
    def __init__(
        self,
        model: TagModel,
        scorer: CandidateScorer | None,
        n_tokens: int,
        cells: dict[int, Cells],
        word_keys: list[Any],
        judged_floor: float,
        allowed: AllowedTags | None,
    ) -> None: ...
    def forget(self, n_types: int) -> None: ...
    def next_tags(self, earlier: NDArray[np.int32], at_end: bool) -> list[tuple[int, float]]: ...
