"""Count values by the leading bits of their distance from a center: the passes behind exact quantiles.

A bucket is the sign, the exponent and the first FRACTION_BITS of the scaled distance, so buckets rise with the values
and are finest near the center. A first pass counts all buckets; a second reads only those in which a quantile falls.
"""

from cython cimport floating
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from dtcore.kernels.common.memory cimport prefetch

import numpy as np

cdef enum:
    BLOCK = 128  # Short passes let many cache misses overlap.
    FRACTION_BITS = 10
    HALF = 32 << FRACTION_BITS  # 32 powers of two on either side of the center
    NEAREST = (1023 - 28) << FRACTION_BITS  # The leading bits of 2**-28. Smaller distances share its bucket.

N_BUCKETS = 2 * HALF + 1
"""The last is for missing values."""


cdef struct QuantileBucket:  # A row of an array of buckets.
    double weight
    double least
    double largest


cdef inline Py_ssize_t bucket_of(double value, double center, double scale) noexcept nogil:
    """Never smaller for a larger value."""
    cdef double distance = (value - center) * scale + 0.0  # -0 becomes +0.
    cdef uint64_t bits
    memcpy(&bits, &distance, 8)
    cdef int64_t size = <int64_t>(bits << 1 >> (53 - FRACTION_BITS)) - NEAREST
    size = min(max(size, 0), <int64_t>HALF - 1)
    if value != value:
        return 2 * HALF
    return HALF + (size ^ (<int64_t>bits >> 63))  # Below the center, HALF - 1 - size.


def count_buckets(
    const floating[:] values, const double[::1] weights, double center, double scale, double[:, ::1] buckets
):
    """Add each value that has weight to its row of `buckets`, which is N_BUCKETS x 3. O(values)."""
    cdef QuantileBucket* found[BLOCK]
    cdef double block[BLOCK]
    cdef QuantileBucket* bucket
    cdef double weight = 1
    cdef bint weighted = weights is not None
    cdef Py_ssize_t start = 0, i, n
    with nogil:
        while start < values.shape[0]:
            n = min(<Py_ssize_t>BLOCK, values.shape[0] - start)
            for i in range(n):
                block[i] = values[start + i]
            for i in range(n):
                found[i] = <QuantileBucket*>&buckets[0, 0] + bucket_of(block[i], center, scale)
                prefetch(found[i])
            for i in range(n):
                if weighted:
                    weight = weights[start + i]
                    if weight == 0:
                        continue
                bucket = found[i]
                bucket.weight += weight
                bucket.least, bucket.largest = min(bucket.least, block[i]), max(bucket.largest, block[i])
            start += n


def find_in_buckets(const floating[:] values, double center, double scale, const uint8_t[::1] wanted):
    """The positions of the values in the wanted buckets. O(values)."""
    result = np.empty(values.shape[0] + 1, np.intp)
    cdef Py_ssize_t[::1] positions = result
    cdef double block[BLOCK]
    cdef Py_ssize_t start = 0, i, size, n = 0
    with nogil:
        while start < values.shape[0]:
            size = min(<Py_ssize_t>BLOCK, values.shape[0] - start)
            for i in range(size):
                block[i] = values[start + i]
            for i in range(size):
                positions[n] = start + i
                n += wanted[bucket_of(block[i], center, scale)]
            start += size
    return result[:n]


def merge_buckets(const Py_ssize_t[:] a, const double[:, :] a_rows, const Py_ssize_t[:] b, const double[:, :] b_rows):
    """The union of two rising lists of buckets, and their combined rows, as new arrays. O(buckets)."""
    cdef Py_ssize_t n_a = a.shape[0], n_b = b.shape[0], i = 0, j = 0, n = 0
    result = np.empty(n_a + n_b, np.intp), np.empty((n_a + n_b, 3))
    cdef Py_ssize_t[::1] buckets = result[0]
    cdef double[:, ::1] rows = result[1]
    cdef QuantileBucket* out = <QuantileBucket*>&rows[0, 0]
    with nogil:
        while i < n_a or j < n_b:
            buckets[n] = a[i] if j == n_b or (i < n_a and a[i] < b[j]) else b[j]
            out[n] = QuantileBucket(0, INFINITY, -INFINITY)
            if i < n_a and a[i] == buckets[n]:
                out[n] = QuantileBucket(a_rows[i, 0], a_rows[i, 1], a_rows[i, 2])
                i += 1
            if j < n_b and b[j] == buckets[n]:
                out[n].weight += b_rows[j, 0]
                out[n].least, out[n].largest = min(out[n].least, b_rows[j, 1]), max(out[n].largest, b_rows[j, 2])
                j += 1
            n += 1
    return result[0][:n], result[1][:n]


def midpoints(const double[:] low, const double[:] high):
    """For low < high, thresholds t with low <= t < high: halfway, or `low` where float64 has nothing between."""
    if low.shape[0] != high.shape[0]:
        raise ValueError("expected as many low values as high ones")
    result = np.empty(low.shape[0])
    cdef double[::1] out = result
    cdef double middle
    cdef Py_ssize_t i
    for i in range(low.shape[0]):
        middle = (low[i] + high[i]) / 2
        if not fabs(middle) < INFINITY:
            middle = low[i] / 2 + high[i] / 2
        if (not middle < high[i]) & (middle != low[i]):  # Leaves have two zeros, which cost no jump.
            middle = low[i]
        out[i] = middle + 0.0  # -0 becomes +0.
    return result
