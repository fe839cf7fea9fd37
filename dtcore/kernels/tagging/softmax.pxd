from libc.math cimport expf
from libc.stdint cimport int32_t


cdef inline void softmax(float* scores, int32_t n) noexcept nogil:
    """Scores become probabilities, none of them 0."""
    cdef float best = scores[0], total = 0
    cdef int32_t k
    for k in range(1, n):
        best = max(best, scores[k])
    for k in range(n):
        scores[k] = expf(scores[k] - best if scores[k] - best > -30 else -30)
        total += scores[k]
    for k in range(n):
        scores[k] /= total
