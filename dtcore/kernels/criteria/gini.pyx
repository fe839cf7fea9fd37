"""The Gini index. A side of weight W with class weights w costs W - sum(w**2) / W, and its term is that sum."""

from libc.math cimport fabs
from libc.stdint cimport int32_t

from dtcore.kernels.common.rows cimport Rows
from dtcore.kernels.criteria.interface cimport Criterion
from dtcore.kernels.criteria.squares cimport (
    advance_deviations, deviation_gain, prepare_deviations, scan_in_vectors, set_deviation, squares_bound,
)
from dtcore.kernels.criteria.statistics cimport Side
from dtcore.kernels.search.bounds cimport Edge, EdgeTotals
from dtcore.kernels.search.lanes cimport SLOT, Lane, ScanTables, ScanTask, lightness_penalty
from dtcore.kernels.search.node cimport Node
from dtcore.kernels.search.state cimport Search

cdef enum:
    MANY_CLASSES = 2  # Two classes are scanned as a target of 0 and 1, in the kinds of squares.pxd.
    N_SCAN_KINDS = 3

include "classes.pxi"
include "../search/bounds.pxi"
include "../search/lanes.pxi"


cdef class Gini(Criterion):
    def __cinit__(self):
        specialise(self)
        self.gain_per_weight = gain_per_weight
        self.bound_column = bound_column
        self.prepare_scan, self.scan_lists = prepare_scan, scan_quickest


cdef inline bint update_side(Side* side, int32_t index, double before, double change, bint whole) noexcept nogil:
    side.terms[0] += change * (2 * before + change)
    return True


cdef inline double side_cost(const Node* node, Side side) noexcept nogil:
    """Clamped, since a light side that is left over from a heavy one carries all its rounding."""
    return side.weight - min(max(side.terms[0] / side.weight, 0.0), side.weight)


cdef double gain_per_weight(const Node* node) noexcept nogil:
    return 2


cdef inline double edge_gain(const EdgeTotals* totals, Edge* edge) noexcept nogil:
    """The edge keeps each class's deviation: its weight below the edge, less its share of all the weight there."""
    cdef double share_below = edge.below.weight / totals.side.weight, squared_deviation = 0, deviation
    cdef Py_ssize_t c
    for c in range(totals.n_sums):
        edge.terms[c] = deviation = edge.sums[c] - totals.sums[c] * share_below
        squared_deviation += deviation * deviation
    return deviation_gain(squared_deviation, edge.below.weight, totals.side.weight)


cdef inline double gain_bound(const EdgeTotals* totals, const Edge* first, const Edge* last) noexcept nogil:
    """A class deviates most when all its rows between the edges are below the cut and no others are, or the reverse."""
    cdef double total = totals.side.weight, between = last.below.weight - first.below.weight
    cdef double squared_deviation = 0, error_below = 0, error_above = 0, squared_shares = 0, share, own, deviation
    cdef Py_ssize_t c
    for c in range(totals.n_sums):
        squared_shares += (totals.sums[c] / total) * (totals.sums[c] / total)
    for c in range(totals.n_sums):
        share, own = totals.sums[c] / total, last.sums[c] - first.sums[c]
        deviation = max(fabs(first.terms[c] - share * (between - own)), fabs(first.terms[c] + (1 - share) * own))
        squared_deviation += deviation * deviation
        error_below += last.sums[c] * (1 + squared_shares - 2 * share)
        error_above += (totals.sums[c] - first.sums[c]) * (1 + squared_shares - 2 * share)
    return squares_bound(squared_deviation, error_below, error_above, first.below.weight, last.below.weight, total)


cdef int prepare_scan(Search search, ScanTables* tables) except -1 nogil:
    cdef const Rows* rows = &search.node.rows
    cdef double mean, offset = search.cost - tables.weight
    cdef Py_ssize_t i
    if tables.n_classes == 2:
        prepare_deviations(tables, rows, 2)
        mean = tables.class_weights[1] / tables.weight
        for i in range(rows.n):
            set_deviation(tables, rows, i, tables.classes[rows.slots[i]] - mean)
        return 0
    tables.kind, tables.constant = MANY_CLASSES, search.total.terms[0]
    for i in range(rows.n - 1):
        tables.cut_offsets[i] = offset
    for i in range(rows.n if rows.weights == NULL else 0):
        tables.weights[rows.slots[i]] = 1
    return 0


cdef void scan_quickest(const ScanTables* tables, ScanTask* task) noexcept nogil:
    if not scan_in_vectors(tables, task):
        scan_lists(tables, task)


cdef inline void start_lane(int kind, const ScanTables* tables, Lane* lane) noexcept nogil:
    """With many classes a lane has the terms of the sides below and above, and each class's weight below."""
    cdef Py_ssize_t c
    lane.other_terms = tables.constant
    for c in range(tables.n_classes if kind == MANY_CLASSES else 0):
        lane.sums[c] = 0


cdef inline double advance_lane(int kind, const ScanTables* tables, Lane* lane, Py_ssize_t i) noexcept nogil:
    if kind != MANY_CLASSES:
        return advance_deviations(kind, tables, lane, i)
    cdef Py_ssize_t slot = lane.entries[i] & SLOT, c = tables.classes[slot]
    cdef double weight = tables.weights[slot], class_below = lane.sums[c] + weight
    lane.sums[c] = class_below
    lane.weight += weight
    lane.terms += weight * (2 * class_below - weight)
    lane.other_terms -= weight * (2 * (tables.class_weights[c] - class_below) + weight)
    cdef double above = tables.weight - lane.weight
    cdef double gain = lane.terms / lane.weight + min(lane.other_terms / above, above)
    return gain + lightness_penalty(tables, lane.weight, above)
