# How search/sides.pxi reads statistics that are N_STATISTICS sums. A side's terms are simply those sums.

from libc.stdint cimport int32_t

from dtcore.kernels.criteria.statistics cimport ColumnLevels, Level, Side, Statistic, bare_side, centered
from dtcore.kernels.search.node cimport Node

cdef enum:
    COUNTS_CLASSES = 0
    MEAN_TERM = 0


cdef inline int32_t statistics_in(const Level* level) noexcept nogil:
    return N_STATISTICS


cdef inline Statistic statistic_of(const ColumnLevels* levels, const Level* level, Py_ssize_t k) noexcept nogil:
    return Statistic(<int32_t>k, centered(levels, level, k).value)


cdef inline bint add_to_side(Side* side, int32_t index, double before, double change, bint whole) noexcept nogil:
    side.terms[index] += change
    return True


cdef inline Side node_side(const Node* node) noexcept nogil:
    cdef Side side = bare_side(node.rows.n, node.weight)
    cdef Py_ssize_t k
    for k in range(N_STATISTICS):
        side.terms[k] = node.statistics[k].value
    return side


cdef inline double tolerance_of(const Node* node) noexcept nogil:
    """Far above the rounding of any order of summation, so that histograms, lists and tables choose the same query."""
    return 2.0 ** -37 * node.cost
