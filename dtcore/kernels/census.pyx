"""Count values by the leading bits of their distance from a center: the passes behind exact quantiles."""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from .memory cimport prefetch

import numpy as np

cdef enum:
    BLOCK = 128  # Short passes let many cache misses overlap.
    FRACTION_BITS = 10
    HALF = 32 << FRACTION_BITS  # 32 powers of two on either side of the center
    LEAST = (1023 - 28) << FRACTION_BITS

N_BUCKETS = 2 * HALF + 1
"""The last is for missing values."""

ctypedef fused float_t:
    float
    double


cdef inline Py_ssize_t bucket_of(double value, double center, double scale) noexcept nogil:
    """Never smaller for a larger value."""
    cdef double distance = (value - center) * scale + 0.0  # -0 becomes +0.
    cdef uint64_t bits
    memcpy(&bits, &distance, 8)
    cdef int64_t size = <int64_t>(bits << 1 >> (53 - FRACTION_BITS)) - LEAST
    size = min(max(size, 0), <int64_t>HALF - 1)
    if value != value:
        return 2 * HALF
    return HALF + (size ^ (<int64_t>bits >> 63))


def count(const float_t[:] values, const double[::1] weights, double center, double scale, double[:, ::1] buckets):
    """Add each value that has weight to its row of `buckets`: (weight, least value, largest value). O(values)."""
    cdef double* found[BLOCK]
    cdef double block[BLOCK]
    cdef double* bucket
    cdef double weight = 1
    cdef bint weighted = weights is not None
    cdef Py_ssize_t start = 0, i, n
    with nogil:
        while start < values.shape[0]:
            n = min(<Py_ssize_t>BLOCK, values.shape[0] - start)
            for i in range(n):
                block[i] = values[start + i]
            for i in range(n):
                found[i] = &buckets[0, 0] + 3 * bucket_of(block[i], center, scale)
                prefetch(found[i])
            for i in range(n):
                if weighted:
                    weight = weights[start + i]
                    if weight == 0:
                        continue
                bucket = found[i]
                bucket[0] += weight
                bucket[1], bucket[2] = min(bucket[1], block[i]), max(bucket[2], block[i])
            start += n


def select(const float_t[:] values, double center, double scale, const uint8_t[::1] wanted):
    """The places of the values in the wanted buckets. O(values)."""
    result = np.empty(values.shape[0] + 1, np.intp)
    cdef Py_ssize_t[::1] places = result
    cdef double block[BLOCK]
    cdef Py_ssize_t start = 0, i, size, n = 0
    with nogil:
        while start < values.shape[0]:
            size = min(<Py_ssize_t>BLOCK, values.shape[0] - start)
            for i in range(size):
                block[i] = values[start + i]
            for i in range(size):
                places[n] = start + i
                n += wanted[bucket_of(block[i], center, scale)]
            start += size
    return result[:n]
