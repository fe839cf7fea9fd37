"""The error rate. A side costs its weight less that of its largest class, which is its term."""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t

from dtcore.kernels.common.memory cimport reserve
from dtcore.kernels.common.rows cimport Rows, weight_of
from dtcore.kernels.criteria.interface cimport Criterion
from dtcore.kernels.criteria.statistics cimport Side
from dtcore.kernels.search.bounds cimport Edge, EdgeTotals
from dtcore.kernels.search.lanes cimport LANES, SLOT, Lane, ScanTables, lightness_penalty
from dtcore.kernels.search.node cimport Node
from dtcore.kernels.search.state cimport Search

include "classes.pxi"
include "../search/bounds.pxi"
include "../search/lanes.pxi"


cdef class ErrorRate(Criterion):
    def __cinit__(self):
        specialise(self)
        self.needs_gain = True  # Most queries gain exactly nothing, and the first of them is no better than any.
        self.gain_per_weight = gain_per_weight
        self.bound_column = bound_column
        self.prepare_scan, self.scan_lists = prepare_scan, scan_lists


cdef inline bint update_side(Side* side, int32_t index, double before, double change, bint whole) noexcept nogil:
    """False if the largest class has shrunk, so that the side must be recounted to find the next."""
    side.terms[0] = max(side.terms[0], before + change)
    return change >= 0 or before < side.terms[0]


cdef inline double side_cost(const Node* node, Side side) noexcept nogil:
    return side.weight - side.terms[0]


cdef double gain_per_weight(const Node* node) noexcept nogil:
    return 2


cdef inline double edge_gain(const EdgeTotals* totals, Edge* edge) noexcept nogil:
    cdef double below = 0, above = 0
    cdef Py_ssize_t c
    for c in range(totals.n_sums):
        below, above = max(below, edge.sums[c]), max(above, totals.sums[c] - edge.sums[c])
    return below + above - totals.side.terms[0]


cdef inline double gain_bound(const EdgeTotals* totals, const Edge* first, const Edge* last) noexcept nogil:
    """A cut gains only if its sides' largest classes differ. Each does best with all its rows between the edges."""
    cdef double below = -INFINITY, above = -INFINITY, most = totals.side.terms[0], own_below, own_above
    cdef Py_ssize_t c
    for c in range(totals.n_sums):  # Pair each class with the best of those before it.
        own_below, own_above = last.sums[c], totals.sums[c] - first.sums[c]
        most = max(most, own_below + above, below + own_above)
        below, above = max(below, own_below), max(above, own_above)
    return most - totals.side.terms[0]


# The scan of presorted lists. The largest class of a side that only grows costs O(1) a row, so each lane first goes
# backwards, and lists that of the upper side at every cut. Its count says where that list starts.

cdef enum:
    UNWEIGHTED, WEIGHTED
    TWO_CLASSES  # No list: the larger of two classes has half of their sum plus half of their difference.
    N_SCAN_KINDS


cdef int prepare_scan(Search search, ScanTables* tables) except -1 nogil:
    cdef const Rows* rows = &search.node.rows
    cdef Py_ssize_t i
    if tables.n_classes == 2 and tables.leaf_minimum.weight == 0:
        reserve(&tables.deviations, tables.n_slots)
        tables.kind, tables.constant = TWO_CLASSES, (tables.class_weights[1] - tables.class_weights[0]) / 2
        for i in range(tables.n_rows):
            tables.deviations[rows.slots[i]] = (tables.classes[rows.slots[i]] - 0.5) * weight_of(rows, i)
            tables.cut_offsets[i] = -fabs(tables.constant)
        return 0
    tables.kind = UNWEIGHTED if search.node.rows.weights == NULL else WEIGHTED
    reserve(&tables.lookup, LANES * tables.n_rows)
    for i in range(tables.n_rows - 1):
        tables.cut_offsets[i] = -search.total.terms[0]
    return 0


cdef inline void empty_lane(const ScanTables* tables, Lane* lane) noexcept nogil:
    cdef Py_ssize_t c
    lane.terms = 0
    for c in range(tables.n_classes):
        lane.sums[c] = lane.cursors[c] = 0


cdef inline double largest_with(int kind, const ScanTables* tables, Lane* lane, Py_ssize_t i) noexcept nogil:
    """Add entry i to the lane's side, and return the weight of its largest class."""
    cdef Py_ssize_t slot = lane.entries[i] & SLOT, c = tables.classes[slot]
    if kind == UNWEIGHTED:
        lane.cursors[c] += 1
        lane.terms = max(<double>lane.cursors[c], lane.terms)
    else:
        lane.sums[c] += tables.weights[slot]
        lane.terms = max(lane.sums[c], lane.terms)
    return lane.terms


cdef inline void start_lane(int kind, const ScanTables* tables, Lane* lane) noexcept nogil:
    cdef Py_ssize_t i
    if kind == TWO_CLASSES:
        return
    lane.count = (lane.cursors - tables.lane_cursors) // tables.n_classes * tables.n_rows
    empty_lane(tables, lane)
    for i in range(tables.n_rows - 1, 0, -1):
        tables.lookup[lane.count + i - 1] = largest_with(kind, tables, lane, i)
    empty_lane(tables, lane)


cdef inline double advance_lane(int kind, const ScanTables* tables, Lane* lane, Py_ssize_t i) noexcept nogil:
    if kind == TWO_CLASSES:
        lane.terms += tables.deviations[lane.entries[i] & SLOT]
        return fabs(lane.terms) + fabs(tables.constant - lane.terms)
    cdef double right = largest_with(kind, tables, lane, i) + tables.lookup[lane.count + i]
    if kind == UNWEIGHTED:
        return right
    lane.weight += tables.weights[lane.entries[i] & SLOT]
    return right + lightness_penalty(tables, lane.weight, tables.weight - lane.weight)
