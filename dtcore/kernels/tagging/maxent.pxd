from libc.stdint cimport int32_t, uint32_t, uint64_t

from dtcore.kernels.common.memory cimport prefetch
from dtcore.kernels.tagging.contexts cimport TokenPosition, Tokens, key_of

cdef enum:
    MAX_CONTEXTS = 288


cdef struct Maxent:
    const float* weights
    uint32_t mask  # Their number, a power of two, less 1.
    int32_t n_contexts  # The first so many are its features. They read no tags.
    uint32_t homes[MAX_CONTEXTS]  # Of the token in hand. A context's weights lie side by side from there, by outcome.


cdef inline void move_to(Maxent* model, Tokens tokens, const TokenPosition* at) noexcept nogil:
    cdef uint64_t key
    cdef int32_t j
    for j in range(model.n_contexts):
        key = key_of(tokens, &tokens.contexts.each[j], at, NULL)
        model.homes[j] = <uint32_t>(((key ^ (key >> 29)) + j) * 0xBF58476D1CE4E5B9ULL >> 32)
        prefetch(model.weights + (model.homes[j] & model.mask))


cdef inline uint32_t place_of(const Maxent* model, Tokens tokens, int32_t j, int32_t tag) noexcept nogil:
    return (model.homes[j] + <uint32_t>tokens.contexts.each[j].outcomes[tag]) & model.mask


cdef inline float score_of(const Maxent* model, Tokens tokens, int32_t tag) noexcept nogil:
    cdef float total = 0
    cdef int32_t j
    for j in range(model.n_contexts):
        total += model.weights[place_of(model, tokens, j, tag)]
    return total


cdef int bind_maxent(Maxent* model, Tokens tokens, int32_t n_contexts, const float[::1] weights) except -1
