# Gradients and hessians are summed as integers, so a sum is the same in any order, on any number of threads, and a
# child's sums are exactly its parent's less its sibling's.

from libc.stdint cimport int32_t, int64_t, uint64_t


# One row's derivatives of the loss, times its weight.
cdef struct Derivatives:
    float gradient
    float hessian


# Of some rows. Adding a row to a bin is one addition of two lanes.
cdef struct Sums:
    int64_t descent         # the gradients, negated
    uint64_t packed         # the hessians, shifted above the number of rows


# The fixed point of one tree. The scales are powers of two, as large as the sums over all rows allow.
cdef struct FixedPoint:
    double gradient_scale
    double hessian_scale
    int32_t row_bits


cdef inline Sums sums_of(Derivatives row, FixedPoint point) noexcept nogil:
    """Every row has some hessian, so no mean divides by 0."""
    cdef int64_t hessian = max(<int64_t>(row.hessian * point.hessian_scale + 0.5), <int64_t>1)
    return Sums(<int64_t>(row.gradient * -point.gradient_scale), (<uint64_t>hessian << point.row_bits) + 1)


cdef inline Sums plus(Sums a, Sums b) noexcept nogil:
    return Sums(a.descent + b.descent, a.packed + b.packed)


cdef inline Sums minus(Sums a, Sums b) noexcept nogil:
    return Sums(a.descent - b.descent, a.packed - b.packed)


cdef inline int32_t rows_in(Sums sums, int32_t row_bits) noexcept nogil:
    return <int32_t>(sums.packed & ((<uint64_t>1 << row_bits) - 1))


cdef inline double weight_in(Sums sums, int32_t row_bits) noexcept nogil:
    """The hessians, which are a side's weight to the criterion."""
    return <double><int64_t>(sums.packed >> row_bits)
