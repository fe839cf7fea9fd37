# Gradients and hessians are summed as integers, so a sum is the same in any order, on any number of threads, and a
# child's sums are exactly its parent's less its sibling's.

from libc.stdint cimport int32_t, int64_t, uint64_t

cdef extern from "dtcore/kernels/boost/machine.h" nogil:
    void add_pair "dtcore_add_pair"(void* pair, int64_t first, uint64_t second)

cdef enum:  # The fields of a narrow word, from its lowest bit. The negated gradients have the rest.
    NARROW_ROW_BITS = 12
    NARROW_HESSIAN_BITS = 24


# One row's derivatives of the loss, times its weight, in the tree's fixed point.
cdef struct FixedRow:
    int32_t descent         # the gradient, negated
    int32_t hessian


# Of some rows. Adding a row to a bin is one addition of two lanes.
cdef struct Sums:
    int64_t descent
    uint64_t packed         # the hessians, shifted above the number of rows


# What one tree multiplies the derivatives by, before it rounds them.
cdef struct FixedPoint:
    double gradient_scale
    double hessian_scale
    int32_t row_bits
    bint is_coarse          # whether rows can be counted in narrow words


cdef inline Sums sums_of(FixedRow row, int32_t row_bits) noexcept nogil:
    return Sums(row.descent, (<uint64_t>row.hessian << row_bits) + 1)


cdef inline void add_to(Sums* bin, Sums added) noexcept nogil:
    add_pair(bin, added.descent, added.packed)


cdef inline Sums plus(Sums a, Sums b) noexcept nogil:
    return Sums(a.descent + b.descent, a.packed + b.packed)


cdef inline Sums minus(Sums a, Sums b) noexcept nogil:
    return Sums(a.descent - b.descent, a.packed - b.packed)


cdef inline void subtract_bins(Sums* bins, const Sums* others, Py_ssize_t n) noexcept nogil:
    """As plain words, since the compiler would part the two fields of each bin and put them together again."""
    cdef Py_ssize_t k
    for k in range(2 * n):
        (<uint64_t*>bins)[k] -= (<const uint64_t*>others)[k]


cdef inline int32_t rows_in(Sums sums, int32_t row_bits) noexcept nogil:
    return <int32_t>(sums.packed & ((<uint64_t>1 << row_bits) - 1))


cdef inline double weight_in(Sums sums, int32_t row_bits) noexcept nogil:
    """The hessians, which are a side's weight to the criterion."""
    return <double><int64_t>(sums.packed >> row_bits)
