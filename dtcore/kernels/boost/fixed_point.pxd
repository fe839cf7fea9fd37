# Choose the fixed point of one tree from the sizes of its rows' derivatives, and round them to it.

from libc.math cimport copysignf, fabsf
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from dtcore.kernels.boost.sums cimport NARROW_HESSIAN_BITS, NARROW_ROW_BITS, FixedPoint

cdef enum:
    STRETCH = 256  # numbers that are measured side by side: gradients at the even places, and hessians at the odd
    COARSE_ROWS = 4096  # A smaller table gains little from narrow counts.
    COARSE_MEAN = 128  # A coarse point must leave the mean derivative at least so many units.


# Of the absolute values of the gradients, and of the hessians.
cdef struct Magnitudes:
    double largest[2]
    double sums[2]
    double squares      # of the gradients


cdef inline Magnitudes no_magnitudes() noexcept nogil:
    cdef Magnitudes none
    none.largest[0] = none.largest[1] = none.sums[0] = none.sums[1] = none.squares = 0
    return none


cdef inline void add_magnitudes(Magnitudes* total, const Magnitudes* part) noexcept nogil:
    cdef int k
    for k in range(2):
        total.largest[k] = max(total.largest[k], part.largest[k])
        total.sums[k] += part.sums[k]
    total.squares += part.squares


cdef inline Magnitudes measure(const float* pairs, Py_ssize_t n_rows) noexcept nogil:
    """A sum is NaN or infinite if a derivative is. Single precision is enough, since the sums only set scales."""
    cdef Magnitudes total = no_magnitudes()
    cdef float largest[STRETCH]
    cdef float sums[STRETCH]
    cdef float squares[STRETCH]
    cdef float size
    cdef Py_ssize_t start = 0, k
    for k in range(STRETCH):
        largest[k] = sums[k] = squares[k] = 0
    while start < 2 * n_rows:
        for k in range(min(<Py_ssize_t>STRETCH, 2 * n_rows - start)):
            size = fabsf(pairs[start + k])
            largest[k], sums[k], squares[k] = max(largest[k], size), sums[k] + size, squares[k] + size * size
        start += STRETCH
    for k in range(STRETCH):
        total.largest[k & 1] = max(total.largest[k & 1], <double>largest[k])
        total.sums[k & 1] += sums[k]
        total.squares += 0 if k & 1 else squares[k]
    return total


cdef inline double scale_for(double size, int bits) noexcept nogil:
    """What takes a size to 2**bits. It is a single-precision number, as the rounding needs."""
    return <float>min(<double>(<int64_t>1 << bits) / max(size, 1e-100), 1e36)


cdef inline FixedPoint choose_point(const Magnitudes* total, int64_t n_rows) noexcept nogil:
    """A coarse one, if no derivative is far above the mean; else as fine as rows of 32 bits and their sums allow."""
    cdef FixedPoint point
    point.row_bits = 0
    while n_rows >> point.row_bits:
        point.row_bits += 1
    point.gradient_scale = scale_for(total.largest[0], 63 - 2 * NARROW_ROW_BITS - NARROW_HESSIAN_BITS)
    point.hessian_scale = scale_for(total.largest[1], NARROW_HESSIAN_BITS - NARROW_ROW_BITS)
    point.is_coarse = (
        COARSE_ROWS <= n_rows < 1 << 25  # With more, the hessians and the rows would not share a word.
        and total.sums[0] * point.gradient_scale >= 2 * COARSE_MEAN * n_rows
        and total.sums[1] * point.hessian_scale >= COARSE_MEAN * n_rows
    )
    if not point.is_coarse:  # Doubles hold the sums exactly, and the hessians have room to be rounded up.
        point.gradient_scale = min(scale_for(total.largest[0], 30), scale_for(total.sums[0], 52))
        point.hessian_scale = min(scale_for(total.largest[1], 30), scale_for(total.sums[1], 63 - point.row_bits))
    return point


cdef inline void round_rows(float* pairs, Py_ssize_t n_rows, FixedPoint point) noexcept nogil:
    """Overwrite each pair with its FixedRow. Every row gets some hessian, so no mean divides by 0."""
    cdef float gradient_scale = <float>-point.gradient_scale, hessian_scale = <float>point.hessian_scale, descent
    cdef int32_t whole
    cdef Py_ssize_t i
    for i in range(n_rows):
        descent = pairs[2 * i] * gradient_scale
        whole = <int32_t>(descent + copysignf(<float>0.5, descent))
        memcpy(pairs + 2 * i, &whole, 4)
        whole = max(<int32_t>(pairs[2 * i + 1] * hessian_scale + <float>0.5), <int32_t>1)
        memcpy(pairs + 2 * i + 1, &whole, 4)
