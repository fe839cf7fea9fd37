"""Newton's step on any loss, for gradient boosting. A side's weight is H, the sum of its hessians, and its one
statistic is G, the sum of its negated gradients. As a leaf it answers G / (H + ridge), which lowers the loss by about
half of G**2 / (H + ridge). kernels/boost/ counts these sums.
"""

from dtcore.kernels.criteria.interface cimport Criterion
from dtcore.kernels.criteria.statistics cimport Side
from dtcore.kernels.search.node cimport Node

cdef enum:
    N_STATISTICS = 1

include "sum_sides.pxi"
include "../search/queries.pxi"


cdef class Gradients(Criterion):
    def __cinit__(self):
        self.n_statistics, self.needs_gain = N_STATISTICS, True
        specialise_queries(self)


cdef inline double side_cost(const Node* node, Side side) noexcept nogil:
    return -side.terms[0] * side.terms[0] / (side.weight + node.ridge)


cdef inline bint has_value(Side side) noexcept nogil:
    return True
