"""Squared error. The one statistic is the deviation: the sum of weight x (target - center)."""

from dtcore.kernels.criteria.interface cimport Criterion
from dtcore.kernels.criteria.squares cimport (
    advance_deviations, deviation_gain, edge_deviation, prepare_deviations, scan_in_vectors, set_deviation,
    variance_bound,
)
from dtcore.kernels.criteria.statistics cimport Side
from dtcore.kernels.search.bounds cimport Edge, EdgeTotals
from dtcore.kernels.search.lanes cimport Lane, ScanTables, ScanTask
from dtcore.kernels.search.node cimport Node
from dtcore.kernels.search.state cimport Search

cdef enum:
    N_STATISTICS = 1
    N_SCAN_KINDS = 2

include "targets.pxi"
include "../search/bounds.pxi"
include "../search/lanes.pxi"


cdef class Variance(Criterion):
    def __cinit__(self):
        specialise(self)
        self.bound_column = bound_column
        self.prepare_scan, self.scan_lists = prepare_scan, scan_quickest


cdef inline void add_row(double* statistics, double target, double center, double weight) noexcept nogil:
    statistics[0] += weight * (target - center)


cdef inline double side_cost(const Node* node, Side side) noexcept nogil:
    """Short of the squared error about the node's center, which is the same in both sides together."""
    return -side.terms[0] * side.terms[0] / side.weight


cdef inline double node_cost(const Node* node) noexcept nogil:
    return node.squared_error


cdef inline double leaf_value(const Node* node) noexcept nogil:
    return node.center


cdef inline bint has_value(Side side) noexcept nogil:
    return True


cdef double pooling_cost(double mean, double weight, double other_weight, double gap) noexcept nogil:
    return gap * gap * weight * (other_weight / (weight + other_weight))


cdef inline double edge_gain(const EdgeTotals* totals, Edge* edge) noexcept nogil:
    cdef double deviation = edge_deviation(totals, edge)
    edge.terms[0] = deviation
    return deviation_gain(deviation * deviation, edge.below.weight, totals.side.weight)


cdef inline double gain_bound(const EdgeTotals* totals, const Edge* first, const Edge* last) noexcept nogil:
    return variance_bound(totals, first, last)


cdef int prepare_scan(Search search, ScanTables* tables) except -1 nogil:
    cdef const Node* node = search.node
    cdef double center = node.center, drift = node.statistics[0].value / node.weight  # The mean's rounding.
    cdef Py_ssize_t i
    prepare_deviations(tables, &node.rows, 1)
    for i in range(node.rows.n):
        set_deviation(tables, &node.rows, i, node.rows.targets[i] - center - drift)
    return 0


cdef void scan_quickest(const ScanTables* tables, ScanTask* task) noexcept nogil:
    if not scan_in_vectors(tables, task):
        scan_lists(tables, task)


cdef inline void start_lane(int kind, const ScanTables* tables, Lane* lane) noexcept nogil:
    pass


cdef inline double advance_lane(int kind, const ScanTables* tables, Lane* lane, Py_ssize_t i) noexcept nogil:
    return advance_deviations(kind, tables, lane, i)
