"""Entropy and the gain ratio: their fast paths. The entropy deltas themselves are inline, in entropy.pxd."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint32_t

from dtcore.kernels.common.memory cimport reserve
from dtcore.kernels.common.rows cimport Rows
from dtcore.kernels.criteria.entropy_bins cimport can_estimate, estimate_column
from dtcore.kernels.criteria.entropy_runs cimport prepare_runs, scan_runs
from dtcore.kernels.criteria.interface cimport Criterion
from dtcore.kernels.criteria.statistics cimport Histogram
from dtcore.kernels.encode.layout cimport Column
from dtcore.kernels.search.bounds cimport RUN, ColumnBounds, Edge, EdgeTotals
from dtcore.kernels.search.lanes cimport SLOT, Lane, ScanTables, ScanTask
from dtcore.kernels.search.state cimport Search, is_large_enough

include "classes.pxi"
include "../search/bounds.pxi"
include "../search/lanes.pxi"


cdef class Entropy(Criterion):
    def __cinit__(self):
        specialise(self)
        self.gain_per_weight = gain_per_weight
        self.bound_column, self.least_bounded_codes = bound_quickest, 4
        self.prepare_scan, self.scan_lists = prepare_scan, scan_any_weights

    def delta(self, double before, double after, bint whole):
        """The entropy delta, for tests."""
        return entropy_delta(before, after, whole)


cdef class GainRatio(Entropy):
    def __cinit__(self):
        self.by_gain_ratio = True
        self.gain_per_weight, self.least_bounded_codes = NULL, RUN + 1


cdef double gain_per_weight(const Node* node) noexcept nogil:
    """log2(e W / the rarest class's weight), rounded up."""
    cdef double rarest = node.weight
    cdef Py_ssize_t k
    for k in range(node.n_statistics):
        rarest = min(rarest, node.statistics[k].value)
    return xlogx(node.weight) / node.weight - xlogx(rarest) / rarest + 1.45


# Bounds. An edge keeps each class's term: w log2 w of its weight below the edge, plus that of its weight above.

cdef inline double two_sided_term(const EdgeTotals* totals, double below, double total) noexcept nogil:
    if totals.tabulated:
        return XLOGX[<Py_ssize_t>below] + XLOGX[<Py_ssize_t>(total - below)]
    return xlogx(below) + xlogx(total - below)


cdef inline double edge_gain(const EdgeTotals* totals, Edge* edge) noexcept nogil:
    cdef EdgeTotals own = totals[0]  # No store to the edge can change a copy.
    cdef double gain = own.cost - two_sided_term(&own, edge.below.weight, own.side.weight), term
    cdef Py_ssize_t c
    for c in range(own.n_sums):
        edge.terms[c] = term = two_sided_term(&own, edge.sums[c], own.sums[c])
        gain += term
    return gain


cdef inline double gain_bound(const EdgeTotals* totals, const Edge* first, const Edge* last) noexcept nogil:
    """At a corner, each class's rows between the edges are all above the cut, or all below it. O(classes).

    Two classes have four corners. With more, the largest class is tried both ways. The term of the sides' weights is
    then replaced by a tangent, which lies below it, and each other class can choose its side alone.
    """
    cdef const double* if_above = first.terms
    cdef const double* if_below = last.terms
    cdef double total = totals.side.weight, most = max(first.gain, last.gain)
    cdef double largest_weight, others_weight, start, touch, below, above, slope, gain
    cdef Py_ssize_t c, largest = 0
    cdef int largest_is_below
    if totals.n_sums == 2:
        return max(most, totals.cost + max(
            if_above[0] + if_below[1] - two_sided_term(totals, first.sums[0] + last.sums[1], total),
            if_below[0] + if_above[1] - two_sided_term(totals, last.sums[0] + first.sums[1], total),
        ))
    for c in range(1, totals.n_sums):
        largest = c if last.sums[c] - first.sums[c] > last.sums[largest] - first.sums[largest] else largest
    largest_weight = last.sums[largest] - first.sums[largest]
    others_weight = last.below.weight - first.below.weight - largest_weight
    if others_weight == 0:
        return most
    for largest_is_below in range(2):
        start = first.below.weight + largest_is_below * largest_weight
        touch = <double><long long>(start + others_weight / 2)  # A whole weight has its logarithm in the table.
        if touch < start or touch == 0:
            touch = start + others_weight / 2
        if not 0 < touch < total:
            return INFINITY
        below, above = xlogx(touch), xlogx(total - touch)
        slope = below / touch - above / (total - touch)
        gain = totals.cost - below - above + slope * (touch - start)
        gain += if_below[largest] if largest_is_below else if_above[largest]
        gain -= max(if_above[largest], if_below[largest] - slope * largest_weight)  # The loop adds it too.
        for c in range(totals.n_sums):
            gain += max(if_above[c], if_below[c] - slope * (last.sums[c] - first.sums[c]))
        most = max(most, gain)
    return most


cdef int bound_quickest(
    Search search, const Histogram* histogram, const Column* column, double* floor, ColumnBounds* bounds
) except -1 nogil:
    if can_estimate(search, histogram, column):
        return estimate_column(search, histogram, column, floor, bounds)
    return bound_column(search, histogram, column, floor, bounds)


# The scan of presorted lists. While weights are small whole numbers it takes no logarithm, and only looks up.

cdef enum:
    TWO_CLASSES     # Unweighted. The lane counts the second class, and each class's term is looked up.
    MANY_CLASSES    # Unweighted. Each class has a cursor into its list of deltas.
    TWO_WEIGHTED    # The lane counts all weight in its low 32 bits, and the second class's in the high ones.
    MANY_WEIGHTED   # Each class has a cursor into its list of terms, and the lane counts the weight below.
    N_SCAN_KINDS
    ANY_WEIGHTS = N_SCAN_KINDS  # No lanes: see entropy_runs.pyx.


cdef inline bint list_whole_weights(const Rows* rows, ScanTables* tables, int shift) noexcept nogil:
    """Fill in `units`, with the second class's repeated `shift` bits up. False unless all weights are whole."""
    cdef int64_t units
    cdef bint are_whole = True
    cdef Py_ssize_t i
    for i in range(rows.n):
        units = <int64_t>rows.weights[i]
        are_whole &= units >= rows.weights[i]
        tables.units[rows.slots[i]] = units + (units * tables.classes[rows.slots[i]] << shift if shift else 0)
        tables.cut_offsets[i] = tables.constant
    return are_whole


cdef int prepare_scan(Search search, ScanTables* tables) except -1 nogil:
    cdef const Rows* rows = &search.node.rows
    cdef Py_ssize_t n = rows.n, i
    cdef bint has_two = tables.n_classes == 2
    cdef double offset = search.cost if has_two else xlogx(tables.weight)
    if rows.weights == NULL:
        tables.kind = TWO_CLASSES if has_two else MANY_CLASSES
        for i in range(n - 1):
            tables.cut_offsets[i] = offset - XLOGX[i + 1] - XLOGX[n - i - 1]
        return tabulate_classes(tables)
    reserve(&tables.units, tables.n_slots)
    tables.kind, tables.constant = TWO_WEIGHTED if has_two else MANY_WEIGHTED, offset
    # Tables have an entry for each unit of weight, so heavy rows would not repay them.
    if tables.weight < min(8 * rows.n, <int32_t>TABULATED) and list_whole_weights(rows, tables, 32 * has_two):
        return tabulate_classes(tables)
    tables.kind = ANY_WEIGHTS
    return prepare_runs(search, tables)


cdef inline void tabulate_terms(double* terms, Py_ssize_t weight, double sign) noexcept nogil:
    cdef const double* table = XLOGX
    cdef Py_ssize_t i
    for i in range(weight + 1):
        terms[i] = sign * (table[i] + table[weight - i])


cdef int tabulate_classes(ScanTables* tables) except -1 nogil:
    """List, for each class and each weight of it below the cut, its term or the delta to the next. O(weight)."""
    cdef Py_ssize_t total = <Py_ssize_t>tables.weight, start = 0, weight, i, c
    reserve(&tables.lookup, 2 * total + tables.n_classes + 1)
    reserve(&tables.class_starts, tables.n_classes)
    cdef double* lookup = tables.lookup
    for c in range(tables.n_classes):
        weight, tables.class_starts[c] = <Py_ssize_t>tables.class_weights[c], <int32_t>start
        if tables.kind == MANY_CLASSES:
            for i in range(weight):
                lookup[start + i] = XLOGX[i + 1] - XLOGX[i] + XLOGX[weight - i - 1] - XLOGX[weight - i]
        else:
            tabulate_terms(lookup + start, weight, 1)
        start += weight + 1
    tables.second_lookup, tables.third_lookup = lookup + tables.class_starts[tables.n_classes > 1], lookup + start
    if tables.kind >= TWO_WEIGHTED:  # The term of the sides' weights follows, by the weight below.
        tabulate_terms(lookup + start, total, -1)
        i = 0
        while i <= total and not is_large_enough(tables.leaf_minimum, tables.leaf_minimum.rows, i):
            lookup[start + i] = lookup[start + total - i] = -INFINITY
            i += 1
    return 0


cdef void scan_any_weights(const ScanTables* tables, ScanTask* task) noexcept nogil:
    if tables.kind == ANY_WEIGHTS:
        scan_runs(tables, task)
    else:
        scan_lists(tables, task)


cdef inline void start_lane(int kind, const ScanTables* tables, Lane* lane) noexcept nogil:
    cdef Py_ssize_t c
    for c in range(tables.n_classes if kind == MANY_CLASSES or kind == MANY_WEIGHTED else 0):
        lane.cursors[c] = tables.class_starts[c]


cdef inline double advance_lane(int kind, const ScanTables* tables, Lane* lane, Py_ssize_t i) noexcept nogil:
    cdef Py_ssize_t slot = lane.entries[i] & SLOT, c = tables.classes[slot], cursor, below, second
    if kind == TWO_CLASSES:
        lane.count += c
        return tables.lookup[i + 1 - lane.count] + tables.second_lookup[lane.count]
    if kind == MANY_CLASSES:
        lane.terms += tables.lookup[lane.cursors[c]]
        lane.cursors[c] += 1
        return lane.terms
    lane.count += tables.units[slot]
    if kind == TWO_WEIGHTED:
        below, second = <uint32_t>lane.count, lane.count >> 32
        return tables.lookup[below - second] + tables.second_lookup[second] + tables.third_lookup[below]
    cursor = lane.cursors[c]
    lane.terms += tables.lookup[cursor + tables.units[slot]] - tables.lookup[cursor]
    lane.cursors[c] += <int32_t>tables.units[slot]
    return lane.terms + tables.third_lookup[lane.count]
