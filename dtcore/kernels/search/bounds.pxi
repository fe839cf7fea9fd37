# Rule out the bins of a numeric column in which no cut can win, so that exact search costs about a histogram.
#
# The edges between bins are real cuts, so the best of them is a floor under the winner. The gain is convex in the
# statistics below a cut, and between two edges those lie in a box, so the box's corners bound every cut in between.
# Take three bins of two classes under entropy:
#
#     bin    rows     below its upper edge    that edge gains    the other corners, and their gains
#     0      (5, 0)   (5, 0)                  6.23               none: the bin has one class
#     1      (4, 2)   (9, 2)                  7.95               (9, 0): 15.17    (5, 2): 1.46
#     2      (1, 8)   (10, 10)                0                  (10, 2): 12.20   (9, 10): 1.04
#
# The floor is 7.95 bits, or more if another column has done better. Bin 0 cannot reach it. With a floor of 13, bin 2
# could not either, and only the six rows of bin 1 would have their values read. Runs of bins are bounded first.
#
# The including criterion defines:
#     edge_gain(totals, edge)               the gain of an edge, whose `sums` and `below` are filled in
#     gain_bound(totals, first, last)       no less than the gain of any cut from one edge to a later one

from libc.math cimport INFINITY, NAN, isnan
from libc.stdint cimport int32_t
from libc.string cimport memset

from dtcore.kernels.common.logarithm cimport TABULATED
from dtcore.kernels.common.memory cimport reserve
from dtcore.kernels.criteria.statistics cimport MAX_TERMS, Histogram, Side, bare_side, bin_weight, has_integers
from dtcore.kernels.encode.layout cimport Column
from dtcore.kernels.search.bounds cimport RUN, ColumnBounds, Edge, EdgeTotals
from dtcore.kernels.search.histogram cimport add_bins
from dtcore.kernels.search.state cimport Search, divisor_of, is_large_enough


cdef inline double slack_of(Search search) noexcept nogil:
    """Bounds are raised and floors lowered by this, so that no cut that could tie with the winner is lost."""
    return 4 * search.tolerance


cdef inline Side side_of_sums(Search search, const Histogram* histogram, const double* sums) noexcept nogil:
    """The criterion's term of class weights is left out, since only the total needs it."""
    cdef Side side = bare_side(<int32_t>sums[histogram.n_sums], bin_weight(histogram, sums))
    cdef Py_ssize_t k
    if not COUNTS_CLASSES:
        side.terms[0] = -side.weight * (search.node.center - histogram.center)
        for k in range(statistics_in(NULL)):
            side.terms[k] += sums[k]
    elif search.is_monotonic:
        for k in range(histogram.n_sums):
            side.terms[MEAN_TERM] += histogram.indices[k] * sums[k]
    return side


cdef inline Side side_above(const EdgeTotals* totals, const Edge* edge) noexcept nogil:
    cdef Side above = bare_side(totals.side.rows - edge.below.rows, totals.side.weight - edge.below.weight)
    cdef Py_ssize_t k
    for k in range(MAX_TERMS):
        above.terms[k] = totals.side.terms[k] - edge.below.terms[k]
    return above


cdef inline double edge_divisor(Search search, const EdgeTotals* totals, const Edge* edge) noexcept nogil:
    return divisor_of(search, edge.below.weight, totals.side.weight - edge.below.weight)


cdef inline void score_edge(
    Search search, const Histogram* histogram, const EdgeTotals* totals, Edge* edge, double* floor
) noexcept nogil:
    """Fill in an edge from its sums, and raise the floor if it is an admissible cut."""
    cdef double least, divisor
    edge.below = side_of_sums(search, histogram, edge.sums)
    edge.gain, edge.score = edge_gain(totals, edge), -INFINITY
    if is_admissible_cut(search, edge.below, side_above(totals, edge)):
        least, edge.score = edge.gain - slack_of(search), edge.gain + slack_of(search)
        if search.by_gain_ratio:
            divisor = edge_divisor(search, totals, edge)
            least, edge.score = least / divisor, edge.score / divisor
        floor[0] = max(floor[0], least)


cdef inline double score_bound(
    Search search, const EdgeTotals* totals, const Edge* first, const Edge* last
) noexcept nogil:
    """No admissible cut from the first edge to the last scores more than this."""
    cdef Side largest_above = side_above(totals, first)
    if first.below.rows == last.below.rows or not (
        is_large_enough(search.leaf_minimum, last.below.rows, last.below.weight)
        and is_large_enough(search.leaf_minimum, largest_above.rows, largest_above.weight)
    ):
        return -INFINITY
    cdef double gain = gain_bound(totals, first, last) + slack_of(search)
    if search.by_gain_ratio:  # Split information is concave, so it is least at an end.
        return gain / min(edge_divisor(search, totals, first), edge_divisor(search, totals, last))
    return gain


cdef void bound_run(
    Search search, const Histogram* histogram, const Column* column, const EdgeTotals* totals, int32_t run,
    const Edge* lower, Edge* spares, double* floor, ColumnBounds* bounds,
) noexcept nogil:
    """Bound each bin of a run that starts at the edge `lower`, overwriting two spare edges."""
    cdef int32_t code, start = run * RUN, stop = min(start + RUN, column.n_codes)
    cdef Edge* upper = spares
    cdef double most
    if isnan(bounds.by_bin[start]):
        for code in range(start, stop):
            bounds.by_bin[code] = -INFINITY
    for code in range(start, stop):
        add_bins(histogram, column.first_bin + code, 1, lower.sums, upper.sums)
        if upper.sums[totals.n_sums] == lower.sums[totals.n_sums]:
            continue
        score_edge(search, histogram, totals, upper, floor)
        if column.mixed != NULL and column.mixed[code] and upper.below.rows - lower.below.rows > 1:
            most = score_bound(search, totals, lower, upper)
        else:  # There is no cut inside the bin.
            most = max(lower.score, upper.score)
        bounds.by_bin[code] = max(bounds.by_bin[code], most)
        bounds.most = max(bounds.most, most)
        lower, upper = upper, spares + (upper == spares)


cdef int bound_column(
    Search search, const Histogram* histogram, const Column* column, double* floor, ColumnBounds* bounds
) except -1 nogil:
    """Raise `floor` by the column's edges, and bound the bins that may reach it. O(bins x statistics)."""
    cdef Py_ssize_t n_sums = histogram.n_sums, size = n_sums + 1, k
    cdef int32_t n_runs = (column.n_codes + RUN - 1) // RUN, n_edges = n_runs + 3, run
    cdef int missing_are_below
    reserve(&search.scratch.edges, n_edges)
    reserve(&search.scratch.edge_sums, (2 * n_edges + 2) * size)
    cdef Edge* edges = search.scratch.edges  # Those around the runs, and two spares.
    cdef double* missing = search.scratch.edge_sums
    cdef EdgeTotals totals
    totals.sums, totals.n_sums, totals.magnitude = missing + size, n_sums, histogram.magnitude
    totals.node = search.node
    totals.tabulated = has_integers(histogram) and search.node.weight < TABULATED
    for k in range(n_edges):
        edges[k].sums = missing + 2 * (k + 1) * size
        edges[k].terms = edges[k].sums + size

    memset(edges[0].sums, 0, size * sizeof(double))
    add_bins(histogram, column.first_bin + column.n_codes, 1, edges[0].sums, missing)
    for run in range(n_runs):
        bounds.by_bin[run * RUN] = NAN
        add_bins(
            histogram, column.first_bin + run * RUN, min(<int32_t>RUN, column.n_codes - run * RUN),
            edges[run].sums, edges[run + 1].sums,
        )
    bounds.most, bounds.may_vary = -INFINITY, missing[n_sums] < search.node.rows.n
    if not bounds.may_vary:
        return 0

    cdef bint divides_missing = missing[n_sums] > 0 and not search.options.fractional
    for k in range(size):
        totals.sums[k] = edges[n_runs].sums[k] + (missing[k] if divides_missing else 0)
    totals.side = side_of_sums(search, histogram, totals.sums)
    if COUNTS_CLASSES:
        totals.side.terms[MEAN_TERM] = 0
        for k in range(n_sums):
            add_to_side(&totals.side, histogram.indices[k], 0, totals.sums[k], False)
    totals.cost = side_cost(search.node, totals.side)
    search.weight_aside = search.node.weight - totals.side.weight

    for missing_are_below in range(1 + divides_missing):
        for run in range(n_runs + 1):
            for k in range(size if missing_are_below else 0):
                edges[run].sums[k] += missing[k]
            score_edge(search, histogram, &totals, &edges[run], floor)
        for run in range(n_runs):
            if score_bound(search, &totals, &edges[run], &edges[run + 1]) >= max(floor[0], -slack_of(search)):
                bound_run(search, histogram, column, &totals, run, &edges[run], edges + n_runs + 1, floor, bounds)
    search.weight_aside = 0
    return 0
