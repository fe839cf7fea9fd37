"""Count values by the leading bits of their distance from a center: the passes behind exact quantiles."""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

import numpy as np

cdef enum:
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
    cdef double distance = (value - center) * scale
    cdef uint64_t bits
    memcpy(&bits, &distance, 8)
    cdef int64_t size = <int64_t>(bits << 1 >> (53 - FRACTION_BITS)) - LEAST
    size = min(max(size, 0), <int64_t>HALF - 1)
    if value != value:
        return 2 * HALF
    return HALF + (size ^ -<int64_t>(distance < 0))


def count(const float_t[:] values, const double[::1] weights, double center, double scale, double[:, ::1] buckets):
    """Add each value that has weight to its row of `buckets`: (weight, least value, largest value). O(values)."""
    cdef double* bucket
    cdef double value, weight = 1
    cdef bint weighted = weights is not None
    cdef Py_ssize_t i
    with nogil:
        for i in range(values.shape[0]):
            if weighted:
                weight = weights[i]
                if weight == 0:
                    continue
            value = values[i]
            bucket = &buckets[0, 0] + 3 * bucket_of(value, center, scale)
            bucket[0] += weight
            bucket[1] = value if value < bucket[1] else bucket[1]
            bucket[2] = value if value > bucket[2] else bucket[2]


def select(const float_t[:] values, double center, double scale, const uint8_t[::1] wanted):
    """The places of the values in the wanted buckets. O(values)."""
    result = np.empty(values.shape[0] + 1, np.intp)
    cdef Py_ssize_t[::1] places = result
    cdef Py_ssize_t i, n = 0
    with nogil:
        for i in range(values.shape[0]):
            places[n] = i
            n += wanted[bucket_of(values[i], center, scale)]
    return result[:n]
