"""One more piece of evidence: a maximum entropy model, which has a weight for each value of a context and each tag.

Counts take every context by itself, so two that say the same are believed twice. These weights are trained together,
and move only where the others leave a doubt. They lie in one array by a hash, and a few share a place by chance.
"""

from libc.math cimport sqrtf
from libc.stdint cimport int64_t

from dtcore.kernels.tagging.contexts cimport position_of, reads_tags
from dtcore.kernels.tagging.softmax cimport softmax

import numpy as np

cdef enum:
    MOST_RIVALS = 8

cdef float LEAST_GRADIENT = 0.02  # A smaller one is skipped, which saves time and leaves most weights at 0.


cdef int bind_maxent(Maxent* model, Tokens tokens, int32_t n_contexts, const float[::1] weights) except -1:
    cdef Py_ssize_t j, n = weights.shape[0]
    if not 0 < n <= 1 << 30 or n & (n - 1) or not 0 <= n_contexts <= min(tokens.contexts.n, <int32_t>MAX_CONTEXTS):
        raise ValueError("the maxent weights are damaged")
    for j in range(n_contexts):
        if reads_tags(&tokens.contexts.each[j]):
            raise ValueError("a context is damaged")
    model.weights, model.mask, model.n_contexts = &weights[0], <uint32_t>(n - 1), n_contexts
    return 0


def train(
    Tokens tokens not None, int32_t n_contexts, const int32_t[::1] tags not None, const int32_t[:, ::1] rivals not None,
    const int64_t[::1] order not None, float rate, float[::1] weights not None, float[::1] squares not None
):
    """For each token of `order`, a step of AdaGrad on the softmax over its tag and its rivals.

    `rivals` is tokens x up to 8 wrong tags, each row ended early by -1. Overwrites `weights`, and `squares`, each
    weight's sum of squared gradients, which must be above 0. Costs O(order x rivals x contexts).
    """
    cdef Maxent model
    cdef TokenPosition at
    cdef float[MOST_RIVALS + 1] chances
    cdef int32_t[MOST_RIVALS + 1] choices
    cdef float gradient
    cdef Py_ssize_t i, place
    cdef int32_t j, k, n
    bind_maxent(&model, tokens, n_contexts, weights)
    tokens.check(np.min(order, initial=0), np.max(order, initial=-1) + 1, tags)
    if rivals.shape[0] != tags.shape[0] or rivals.shape[1] > MOST_RIVALS or squares.shape[0] != weights.shape[0]:
        raise ValueError("expected rivals for each token, and a sum for each weight")
    with nogil:
        for i in range(order.shape[0]):
            choices[0], n = tags[order[i]], 1
            while n <= rivals.shape[1] and rivals[order[i], n - 1] >= 0:
                choices[n] = rivals[order[i], n - 1]
                n += 1
            at = position_of(tokens, order[i])
            move_to(&model, tokens, &at)
            for k in range(n):
                chances[k] = score_of(&model, tokens, choices[k])
            softmax(chances, n)
            for k in range(n):
                gradient = chances[k] - (k == 0)
                for j in range(n_contexts if abs(gradient) >= LEAST_GRADIENT else 0):
                    place = place_of(&model, tokens, j, choices[k])
                    squares[place] += gradient * gradient
                    weights[place] -= rate * gradient / sqrtf(squares[place])
