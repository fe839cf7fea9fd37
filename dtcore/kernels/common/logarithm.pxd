# The engine's own logarithm: inline, and the same on every processor, which the C library's is not.

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

cdef enum:
    TABULATED = 65536


# A point of 1 + k / 256, around which the logarithm is a short series.
cdef struct Knot:
    double point
    double inverse
    double log2


cdef const Knot* KNOTS
cdef const double* XLOGX  # n log2 n, for whole numbers below TABULATED

# Write xlogx of n weights, in vectors. It may differ from `xlogx` by 1e-15 of the weight, so it serves only searches.
cdef void xlogx_of_all(const double* weights, Py_ssize_t n, double* terms) noexcept nogil


cdef inline double logarithm(double x) noexcept nogil:
    """log2 of a positive, normal number, to 3e-16 or the last bit."""
    cdef int64_t bits
    memcpy(&bits, &x, 8)
    cdef int64_t power = (bits >> 52) - 1023
    cdef const Knot* knot = KNOTS + (((bits >> 43 & 511) + 1) >> 1)
    bits -= power * (<int64_t>1 << 52)
    memcpy(&x, &bits, 8)
    cdef double r = (x - knot.point) * knot.inverse, square = r * r
    return (knot.log2 + power) + 1.4426950408889634 * (r + square * (r * (1 / 3.0) - 0.5 + square * (r * 0.2 - 0.25)))


cdef inline double xlogx(double weight) noexcept nogil:
    """weight x log2(weight), and 0 at 0."""
    cdef int32_t rounded
    if weight < TABULATED:
        rounded = <int32_t>weight
        if rounded >= weight:
            return XLOGX[rounded]
    return weight * logarithm(weight)
