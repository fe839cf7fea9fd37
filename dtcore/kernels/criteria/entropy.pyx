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
from dtcore.kernels.search.state cimport Search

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
    MANY_WEIGHTED   # The lane counts the weight below. Its cursors are that of each class, and its sums their terms.
    N_SCAN_KINDS
    ANY_WEIGHTS = N_SCAN_KINDS  # No lanes: see entropy_runs.pyx.


cdef int prepare_scan(Search search, ScanTables* tables) except -1 nogil:
    cdef const Rows* rows = &search.node.rows
    cdef Py_ssize_t n = rows.n, i
    cdef int64_t units
    cdef bint has_two = tables.n_classes == 2
    cdef double offset = search.cost if has_two else xlogx(tables.weight)
    reserve(&tables.class_starts, tables.n_classes)
    if rows.weights == NULL:
        tables.kind = TWO_CLASSES if has_two else MANY_CLASSES
        for i in range(n - 1):
            tables.cut_offsets[i] = offset - XLOGX[i + 1] - XLOGX[n - i - 1]
        return tabulate_classes(tables)
    reserve(&tables.units, tables.n_slots)
    if not (search.whole_weights and tables.weight < TABULATED and tables.leaf_minimum.weight <= 1):
        tables.kind = ANY_WEIGHTS
        return prepare_runs(search, tables)
    tables.kind, tables.second_lookup = TWO_WEIGHTED if has_two else MANY_WEIGHTED, XLOGX
    tables.total_units = <int64_t>tables.weight + (<int64_t>tables.class_weights[1] << 32 if has_two else 0)
    for i in range(tables.n_classes):
        tables.class_starts[i] = <int32_t>tables.class_weights[i]  # Each class's whole weight.
    for i in range(n):
        units = <int64_t>rows.weights[i]
        tables.units[rows.slots[i]] = units + (units * tables.classes[rows.slots[i]] << 32 if has_two else 0)
        tables.cut_offsets[i] = offset
    return 0


cdef int tabulate_classes(ScanTables* tables) except -1 nogil:
    """List, for each class and each number of its rows below the cut, its term or the delta to the next. O(rows)."""
    cdef Py_ssize_t start = 0, n, i, c
    reserve(&tables.lookup, tables.n_rows + tables.n_classes)
    cdef double* lookup = tables.lookup
    for c in range(tables.n_classes):
        n, tables.class_starts[c] = <Py_ssize_t>tables.class_weights[c], <int32_t>start
        if tables.kind == MANY_CLASSES:
            for i in range(n):
                lookup[start + i] = XLOGX[i + 1] - XLOGX[i] + XLOGX[n - i - 1] - XLOGX[n - i]
        else:
            for i in range(n + 1):
                lookup[start + i] = XLOGX[i] + XLOGX[n - i]
        start += n + 1
    tables.second_lookup = lookup + tables.class_starts[tables.n_classes > 1]
    return 0


cdef void scan_any_weights(const ScanTables* tables, ScanTask* task) noexcept nogil:
    if tables.kind == ANY_WEIGHTS:
        scan_runs(tables, task)
    else:
        scan_lists(tables, task)


cdef inline void start_lane(int kind, const ScanTables* tables, Lane* lane) noexcept nogil:
    cdef Py_ssize_t c
    for c in range(tables.n_classes if kind == MANY_CLASSES else 0):
        lane.cursors[c] = tables.class_starts[c]
    for c in range(tables.n_classes if kind == MANY_WEIGHTED else 0):
        lane.cursors[c], lane.sums[c] = 0, XLOGX[tables.class_starts[c]]


cdef inline double pair_terms(const double* xlogx_table, int64_t units) noexcept nogil:
    """Less the cost of a side of two classes, whose weights are packed as TWO_WEIGHTED says."""
    cdef int64_t weight = <uint32_t>units, second = units >> 32
    return xlogx_table[weight - second] + xlogx_table[second] - xlogx_table[weight]


cdef inline double advance_lane(int kind, const ScanTables* tables, Lane* lane, Py_ssize_t i) noexcept nogil:
    cdef Py_ssize_t slot = lane.entries[i] & SLOT, c = tables.classes[slot], below
    cdef const double* table = tables.second_lookup
    cdef double term
    if kind == TWO_CLASSES:
        lane.count += c
        return tables.lookup[i + 1 - lane.count] + table[lane.count]
    if kind == MANY_CLASSES:
        lane.terms += tables.lookup[lane.cursors[c]]
        lane.cursors[c] += 1
        return lane.terms
    lane.count += tables.units[slot]
    if kind == TWO_WEIGHTED:
        return pair_terms(table, lane.count) + pair_terms(table, tables.total_units - lane.count)
    below = lane.cursors[c] + tables.units[slot]
    term = table[below] + table[tables.class_starts[c] - below]
    lane.terms += term - lane.sums[c]
    lane.cursors[c], lane.sums[c] = <int32_t>below, term
    return lane.terms - table[lane.count] - table[tables.total_units - lane.count]
