# What the fast paths of variance and of the Gini index share. Gini is the variance of the classes' indicators, so for
# both a cut gains deviation**2 x W / (weight below x weight above), where the deviation is that of the side below.

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int32_t, uint32_t

from dtcore.kernels.common.memory cimport reserve
from dtcore.kernels.common.rows cimport Rows, weight_of
from dtcore.kernels.common.vectors cimport USES_AVX2
from dtcore.kernels.search.bounds cimport Edge, EdgeTotals
from dtcore.kernels.search.lanes cimport LANES, SLOT, Lane, ScanTables, ScanTask, lightness_penalty

cdef extern from "dtcore/kernels/criteria/squares.h" nogil:
    ctypedef struct Deviations "dtcore_deviations":
        Py_ssize_t n_rows
        const double* rows
        const double* factors
        const double* cut_offsets
        double weight, factor, least_weight

    void scan_deviations "dtcore_scan_deviations"(
        const Deviations* node, const uint32_t** lists, bint has_ties, double* gains, double* largest
    )

cdef enum:
    UNWEIGHTED_DEVIATIONS, WEIGHTED_DEVIATIONS  # Kinds of scan.


cdef inline double deviation_gain(double squared_deviation, double below, double total) noexcept nogil:
    return squared_deviation * total / (below * (total - below)) if 0 < below < total else 0


cdef inline double squares_bound(
    double squared_deviation, double error_below, double error_above, double first, double last, double total
) noexcept nogil:
    """Bound the cuts with a weight from `first` to `last` below them, given the most that the other three can be.

    At a column's ends the deviation bounds nothing, and the small side's squared error about the mean does instead.
    """
    cdef double most = INFINITY
    if first > 0 and last < total:
        most = squared_deviation * total / min(first * (total - first), last * (total - last))
    if last < total:
        most = min(most, error_below * total / (total - last))
    if first > 0:
        most = min(most, error_above * total / first)
    return most


cdef inline double edge_deviation(const EdgeTotals* totals, const Edge* edge) noexcept nogil:
    """The sum of weight x (target - mean) below an edge."""
    return edge.sums[0] - totals.sums[0] * (edge.below.weight / totals.side.weight)


cdef inline double error_between(const EdgeTotals* totals, const double* start, const double* stop) noexcept nogil:
    """The squared error about the mean of the rows that are in the sums `stop` and not in `start`, rounded up."""
    cdef Py_ssize_t squares = totals.n_sums - 2, weight = totals.n_sums - 1
    cdef double mean = totals.sums[0] / totals.side.weight, error = 1e-12 * totals.magnitude
    error += stop[squares] - 2 * mean * stop[0] + mean * mean * stop[weight]
    if start != NULL:
        error -= start[squares] - 2 * mean * start[0] + mean * mean * start[weight]
    return error


cdef inline double deviation_reach(const EdgeTotals* totals, const Edge* first, const Edge* last) noexcept nogil:
    """How far the deviation can stray between two edges from its mean at them, by the Cauchy-Schwarz inequality."""
    return sqrt((last.below.weight - first.below.weight) * max(error_between(totals, first.sums, last.sums), 0.0)) / 2


cdef inline double variance_bound(const EdgeTotals* totals, const Edge* first, const Edge* last) noexcept nogil:
    """For edges whose first term is their deviation."""
    cdef double deviation = fabs(first.terms[0] + last.terms[0]) / 2 + deviation_reach(totals, first, last)
    return squares_bound(
        deviation * deviation, error_between(totals, NULL, last.sums), error_between(totals, first.sums, totals.sums),
        first.below.weight, last.below.weight, totals.side.weight,
    )


cdef inline int prepare_deviations(ScanTables* tables, const Rows* rows, double factor) except -1 nogil:
    """Prepare all but the rows, which `set_deviation` then fills in. Gains come out `factor` times as large."""
    cdef Py_ssize_t n = rows.n, i
    reserve(&tables.deviations, 2 * tables.n_slots)
    if rows.weights == NULL:
        tables.kind = UNWEIGHTED_DEVIATIONS
        reserve(&tables.lookup, n)
        for i in range(n - 1):  # As int32, the conversions go in vectors.
            tables.lookup[i] = factor * n / (<double><int32_t>(i + 1) * <int32_t>(n - i - 1))
    else:
        tables.kind, tables.constant = WEIGHTED_DEVIATIONS, factor * tables.weight
    return 0


cdef inline void set_deviation(ScanTables* tables, const Rows* rows, Py_ssize_t i, double deviation) noexcept nogil:
    """Given how far row i lies from the mean, write its weight x that, and beside it its weight."""
    cdef double weight = weight_of(rows, i)
    tables.deviations[2 * rows.slots[i]], tables.deviations[2 * rows.slots[i] + 1] = deviation * weight, weight
    tables.cut_offsets[i] = 0


cdef inline double advance_deviations(int kind, const ScanTables* tables, Lane* lane, Py_ssize_t i) noexcept nogil:
    cdef const double* row = tables.deviations + 2 * (lane.entries[i] & SLOT)
    lane.terms += row[0]
    if kind == UNWEIGHTED_DEVIATIONS:
        return lane.terms * lane.terms * tables.lookup[i]
    lane.weight += row[1]
    cdef double above = tables.weight - lane.weight
    cdef double gain = lane.terms * lane.terms * tables.constant / (lane.weight * above)
    return gain + lightness_penalty(tables, lane.weight, above)


cdef inline bint scan_in_vectors(const ScanTables* tables, ScanTask* task) noexcept nogil:
    """Carry out a scan of deviations with all lanes in one vector. False if that cannot be done."""
    if not USES_AVX2 or tables.kind > WEIGHTED_DEVIATIONS:
        return False
    cdef Deviations node = Deviations(
        tables.n_rows, tables.deviations, NULL, tables.cut_offsets, tables.weight, tables.constant,
        tables.leaf_minimum.weight,
    )
    if tables.kind == UNWEIGHTED_DEVIATIONS:
        node.factors = tables.lookup
    task.step = LANES
    scan_deviations(&node, task.lists, task.has_ties, task.gains, task.largest)
    return True
