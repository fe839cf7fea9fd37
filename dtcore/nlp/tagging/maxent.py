"""Train the maximum entropy evidence of kernels/tagging/maxent.pyx, on all the corpus and without each part of it."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.tagging.contexts import Tokens
from dtcore.kernels.tagging.maxent import train
from dtcore.nlp.corpus import Codes
from dtcore.nlp.statistics import scatter
from dtcore.threads import row_chunks

Weights: TypeAlias = NDArray[np.float32]
N_RIVALS = 8
"""A token's tag is trained against the lexicon's likeliest wrong ones."""
N_EPOCHS, RATE, FIRST_SQUARES = 2, 0.15, 0.5
FOLDS_PER_PART = 2
WEIGHTS_PER_TOKEN, MOST_BITS = 8, 22
STEPS = 128
"""Weights are rounded to so many to the unit, so that a model file compresses them."""
_TOKENS_PER_CALL = 1 << 16


def learn_maxent(
    tokens: Tokens, n_contexts: int, tags: Codes, rivals: Codes, folds: Sequence[slice]
) -> tuple[Weights, dict[int, Weights]]:
    """The weights from all tokens that have rivals; and by each fold's first token, weights that did not see it."""
    order = np.flatnonzero(rivals[:, 0] >= 0)
    order = order[np.argsort(scatter(order))]
    size = 1 << min((WEIGHTS_PER_TOKEN * len(tags)).bit_length(), MOST_BITS)

    def without(first: int, end: int) -> Weights:
        weights, squares = np.zeros(size, np.float32), np.full(size, FIRST_SQUARES, np.float32)
        chosen = order[(order < first) | (order >= end)]
        for chunk in row_chunks(len(chosen), _TOKENS_PER_CALL) * N_EPOCHS:
            train(tokens, n_contexts, tags, rivals, chosen[chunk], RATE, weights, squares)
        return np.asarray(np.rint(weights * STEPS) / STEPS)

    jackknifed: dict[int, Weights] = {}
    for chunk in row_chunks(len(folds), FOLDS_PER_PART):
        part = folds[chunk]
        jackknifed |= dict.fromkeys((int(fold.start) for fold in part), without(part[0].start, part[-1].stop))
    return without(0, 0), jackknifed
