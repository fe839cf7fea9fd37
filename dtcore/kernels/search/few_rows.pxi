# The gain of every way to divide a node of up to FEW_ROWS rows, for few_rows.pyx. The including template defines:
#     with_row(search, side, i, class_weight)       the side with row i too, given its weight of that row's class

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from dtcore.kernels.criteria.interface cimport FEW_ROWS
from dtcore.kernels.criteria.statistics cimport Side, bare_side
from dtcore.kernels.search.state cimport Search


cdef inline double list_gains(Search search, int n, double* gains) noexcept nogil:
    cdef const int32_t* labels = search.node.rows.labels
    cdef Side sides[1 << FEW_ROWS]
    cdef int i, k, subset, same_class, everything = (1 << n) - 1
    cdef double most = -INFINITY
    sides[0] = bare_side(0, 0)
    for i in range(n):
        same_class = 0
        for k in range(i if COUNTS_CLASSES else 0):
            same_class |= (labels[k] == labels[i]) << k
        for subset in range((1 << i) - (i == n - 1)):
            sides[1 << i | subset] = with_row(search, sides[subset], i, sides[subset & same_class].weight)
    gains[everything] = -INFINITY
    for subset in range(1, 1 << (n - 1)):
        gains[subset] = -INFINITY
        if is_admissible(search, sides[subset], sides[everything - subset]):
            gains[subset] = gain_of(search, sides[subset], sides[everything - subset])
        gains[everything - subset] = gains[subset]
        most = max(most, gains[subset])
    return most


cdef double gains_of_subsets(Search search, double* gains) noexcept nogil:
    """Write the gain of each subset of the rows against the rest, and return the largest. Bit i stands for row i."""
    if search.node.rows.n == 2:  # A constant unrolls the loops.
        return list_gains(search, 2, gains)
    return list_gains(search, 3, gains) if search.node.rows.n == 3 else list_gains(search, FEW_ROWS, gains)
