"""Beam search for the likeliest tag sequences, and for each token's probabilities. A beam of one is greedy tagging."""

from libc.math cimport INFINITY, exp, log, log1p
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport free

from dtcore.kernels.common.memory cimport allocate
from dtcore.kernels.tagging.tag_model cimport TagPredictor

import numpy as np

cdef double MARGIN = 5  # When only the best sequence is wanted, those whose log probability lags by more are dropped.


cdef enum Goal:  # Which says what becomes of two sequences that end in the same state:
    BEST  # the worse is dropped,
    SEVERAL  # both are kept,
    MARGINALS  # or the better one stands for both.


cdef struct Hypothesis:  # A sequence of tags, as its last tag and a link to the rest.
    double score
    uint64_t state  # A hash of the tags that later tokens can see.
    int32_t tag
    int32_t previous  # In the beam of the token before.


def decode(TagPredictor predictor not None, const int64_t[::1] start not None, int32_t width, int32_t n_best):
    """(tags, scores) for the sentences start[s]:start[s + 1]: n_best x their tokens, and n_best x sentences.

    A score is a natural log probability, or -inf where there are too few sequences. O(tokens x width) predictions.
    """
    cdef Py_ssize_t s, i, length, n_sentences = start.shape[0] - 1, longest = 0
    if n_sentences < 0 or not 1 <= n_best <= width or start[0] < 0 or start[n_sentences] > predictor.n_tokens:
        raise ValueError("expected sentences of the corpus, and a beam no narrower than n_best")
    for s in range(n_sentences):
        if start[s + 1] < start[s]:
            raise ValueError("sentences must be in order")
        longest = max(longest, start[s + 1] - start[s])
    result = np.zeros((n_best, start[n_sentences] - start[0]), np.int32), np.empty((n_best, n_sentences))
    cdef int32_t[:, ::1] tags = result[0]
    cdef double[:, ::1] scores = result[1]
    cdef int32_t k, n, at
    cdef Hypothesis* beams = <Hypothesis*>allocate((longest + 1) * width * sizeof(Hypothesis))
    with nogil:
        for s in range(n_sentences):
            length = start[s + 1] - start[s]
            n = search(predictor, start[s], start[s + 1], width, SEVERAL if n_best > 1 else BEST, beams, NULL)
            for k in range(n, n_best):
                scores[k, s] = -INFINITY
            for k in range(min(n, n_best)):
                scores[k, s] = beams[length * width + k].score
                at = k
                for i in range(length, 0, -1):
                    tags[k, start[s] - start[0] + i - 1] = beams[i * width + at].tag
                    at = beams[i * width + at].previous
    free(beams)
    return result


def marginals(TagPredictor predictor not None, int32_t width):
    """tokens x tags, for a corpus of one sentence: each tag's probability, summed over the beam before its token.

    Each token's probabilities sum to 1 after any history and already heed the later words, so no backward pass is made.
    """
    if width < 1:
        raise ValueError("expected a beam")
    result = np.zeros((predictor.n_tokens, predictor.model.n_tags))
    cdef double[:, ::1] sums = result
    cdef Hypothesis* beams = <Hypothesis*>allocate((predictor.n_tokens + 1) * width * sizeof(Hypothesis))
    with nogil:
        search(predictor, 0, predictor.n_tokens, width, MARGINALS, beams, &sums[0, 0])
    free(beams)
    result /= result.sum(axis=1, keepdims=True)
    return result


cdef int32_t search(
    TagPredictor predictor, int64_t first, int64_t end, Py_ssize_t width, Goal goal, Hypothesis* beams, double* sums
) noexcept nogil:
    """Overwrite beams[i x width:] with the beam after i tokens, best first, and return the size of the last.

    For MARGINALS, add to sums[token x tags + tag] in proportion to the tag's probability.
    """
    cdef int32_t h, k, at, n_next, n = 1, edge = predictor.model.n_tags, reach = predictor.model.reach
    cdef int32_t* nearby = predictor.nearby
    cdef Py_ssize_t i
    cdef uint64_t state
    cdef Hypothesis* beam
    cdef Hypothesis* following
    cdef Hypothesis longer
    beams[0] = Hypothesis(0, 0, edge, 0)
    for i in range(end - first):
        beam, following = beams + i * width, beams + (i + 1) * width
        n_next = 0
        for h in range(n):
            at, state = h, 0
            for k in range(reach):  # Follow the links back, for the tags that the model reads.
                nearby[-1 - k] = edge
                if k < i:
                    nearby[-1 - k], at = beam[at - k * width].tag, beam[at - k * width].previous
                if k < reach - 1:
                    state = (state + nearby[-1 - k] + 1) * 0x9E3779B97F4A7C15ULL
            for k in range(predictor.predict(first + i, first + i + 1 == end, goal != BEST)):
                longer = Hypothesis(beam[h].score, state + predictor.tags[k], predictor.tags[k], h)
                if predictor.probabilities[k] != 1:
                    longer.score += log(predictor.probabilities[k])
                if goal == MARGINALS:
                    sums[i * edge + longer.tag] += exp(longer.score - beam[0].score)
                n_next = offer(following, n_next, width, longer, goal)
        n = n_next
        while goal == BEST and n > 1 and following[n - 1].score < following[0].score - MARGIN:
            n -= 1
    return n


cdef inline int32_t offer(Hypothesis* beam, int32_t n, Py_ssize_t width, Hypothesis new, Goal goal) noexcept nogil:
    """Put `new` in its place if it is good enough, and return the size."""
    cdef int32_t k, at = n
    cdef double both
    if goal != MARGINALS and n == width and not new.score > beam[n - 1].score:
        return n
    for k in range(0 if goal == SEVERAL else n):
        if beam[k].state == new.state:
            if goal == MARGINALS:
                both = max(new.score, beam[k].score) + log1p(exp(-abs(new.score - beam[k].score)))
                new = new if new.score > beam[k].score else beam[k]
                new.score = both
            elif not new.score > beam[k].score:
                return n
            at = k
    if at == n:
        if n == width and not new.score > beam[n - 1].score:
            return n
        n += n < width
        at = n - 1
    while at and beam[at - 1].score < new.score:
        beam[at] = beam[at - 1]
        at -= 1
    beam[at] = new
    return n
