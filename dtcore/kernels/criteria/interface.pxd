# A criterion is one .pyx file. It defines the inline functions below and includes a template, which compiles the
# engine's loops around them, so that they cost no call. statistics.pxd says what statistics and sides are.
#
#   Every criterion:
#     side_cost(node, side)                     weight x impurity of a side, less any part that no split changes
#   For class labels, with `include "classes.pxi"`:
#     update_side(side, index, before, change, whole)   keep a side's terms[0] up to date as a class's weight changes
#   For a numeric target, with `include "targets.pxi"`:
#     N_STATISTICS                              the width of its statistics
#     add_row(statistics, target, center, weight)
#     node_cost(node)                           weight x impurity of a node, in full
#     leaf_value(node)                          what the node predicts
#     has_value(side)                           whether a leaf of these rows could predict anything
#     pooling_cost(mean, weight, other, gap)    what two parts of a node, whose means are `gap` apart, cost more as one
#   For sums that are counted elsewhere, as boosting's are, with `include "sum_sides.pxi"` and search/queries.pxi:
#     N_STATISTICS, has_value                   as above. It has only the calls "from statistics to the best query"
#
#   Fast paths, if it wants them. Without either, every threshold is still searched, by thresholds.pxi.
#     edge_gain, gain_bound                     with search/bounds.pxi: rule out bins of a histogram unopened
#     prepare_scan, start_lane, advance_lane    with search/lanes.pxi: scan presorted lists at O(1) a row
#
# The rest of the engine sees only the class below, and calls it once for a node, a column or a level.

from libc.stdint cimport int32_t, int64_t

from dtcore.kernels.common.query cimport Asks
from dtcore.kernels.common.rows cimport Rows
from dtcore.kernels.common.sorting cimport Pair
from dtcore.kernels.criteria.statistics cimport ColumnLevels, Histogram, Level, Statistic
from dtcore.kernels.encode.layout cimport Column
from dtcore.kernels.search.bounds cimport ColumnBounds
from dtcore.kernels.search.lanes cimport ScanTables, ScanTask
from dtcore.kernels.search.node cimport Node
from dtcore.kernels.search.state cimport Search

cdef enum:
    FEW_ROWS = 4  # up to which a node is searched by search/few_rows.pyx


# What a thread lends a criterion to count with. Both arrays are by index, and are zero between uses.
cdef struct CountScratch:
    int32_t width
    double* sums
    int32_t* counts
    Pair* sorted_labels     # growable


cdef class Criterion:
    cdef bint counts_classes        # which of the two meanings its statistics have
    cdef int32_t n_statistics
    cdef bint by_gain_ratio         # whether a query's score is its gain over its split information
    cdef bint needs_gain            # whether a query that gains nothing is left unasked

    # From rows to statistics. `count_node` writes to node.statistics, and `evaluate_node` then completes the node.
    cdef int (*count_node)(Node* node, const Node* parent, CountScratch* scratch) except -1 nogil
    cdef void (*evaluate_node)(Node* node) noexcept nogil
    cdef void (*count_level)(
        Level* level, Statistic* out, const Rows* rows, const int32_t* chosen, double center, CountScratch* scratch
    ) noexcept nogil
    # For numeric targets: each row as a bin, times `sign`; and `pooling_cost`, for a cluster's partitions.
    cdef void (*rows_as_bins)(const Rows* rows, double center, double sign, double* bins) noexcept nogil
    cdef double (*pooling_cost)(double mean, double weight, double other_weight, double gap) noexcept nogil

    # From statistics to the best query.
    cdef void (*begin_node)(Search search) noexcept nogil
    cdef int (*offer_levels)(Search search, const ColumnLevels* levels) except -1 nogil
    cdef bint (*offer_one_level)(Search search, const ColumnLevels* levels, const Level* one, Asks asks) noexcept nogil
    cdef bint (*may_win_among_zeros)(Search search, const ColumnLevels* levels, int32_t n_negative) noexcept nogil
    cdef bint (*admits)(Search search, const Node* children) noexcept nogil

    # Fast paths: NULL unless the criterion or its template opts in.
    cdef double (*gains_of_subsets)(Search search, double* gains) noexcept nogil
    cdef double (*gain_per_weight)(const Node* node) noexcept nogil
    cdef int (*bound_column)(
        Search search, const Histogram* histogram, const Column* column, double* floor, ColumnBounds* bounds
    ) except -1 nogil
    cdef int32_t least_bounded_codes  # from which bounds pay on a column with no mixed bin; 0 for the usual
    cdef int (*prepare_scan)(Search search, ScanTables* tables) except -1 nogil
    cdef void (*scan_lists)(const ScanTables* tables, ScanTask* task) noexcept nogil


cdef inline int64_t most_statistics(Criterion criterion, const Node* node, int64_t rows, int64_t parts) noexcept nogil:
    """How many statistics it can take to hold so many of a node's rows, in so many parts. A row has one class."""
    return min(rows, parts * node.n_statistics) if criterion.counts_classes else parts * criterion.n_statistics
