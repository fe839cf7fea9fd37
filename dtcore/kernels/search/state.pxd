from libc.stdint cimport int32_t, int64_t, uint8_t

from dtcore.kernels.common.logarithm cimport xlogx
from dtcore.kernels.common.query cimport Asks
from dtcore.kernels.common.sorting cimport Pair
from dtcore.kernels.criteria.statistics cimport Level, Side
from dtcore.kernels.encode.layout cimport Layout
from dtcore.kernels.search.bounds cimport Edge
from dtcore.kernels.search.node cimport Branch, Node, Split


cdef enum CategoricalSplit:
    BY_SUBSET, BY_EQUALS, BY_MULTIWAY


cdef struct LeafMinimum:
    int32_t rows
    double weight


# What a tree's options say of one column.
cdef struct ColumnLimits:
    int32_t direction           # 1 or -1 if predictions may only rise or only fall with the column; else 0
    int32_t min_rows            # of a node that asks about it
    int32_t member_draws        # of a set column, how many a node of a sampled search makes; 0 to search all members


# dtcore/growth/options.py says what these mean.
cdef struct Options:
    CategoricalSplit categorical_split
    LeafMinimum leaf_minimum
    int32_t max_depth
    int32_t max_features        # 0 for all
    int32_t max_sweeps
    int32_t min_rows_split
    double min_gain
    double min_impurity
    double level_cost
    double quantum              # every weight is a multiple of this
    bint whole_weights          # whether all are whole numbers at every node, and total less than 2**31
    bint fractional             # whether a missing value goes down every branch
    bint stop_unseen
    bint random_start
    bint lists_classes
    bint ask_missing            # whether "is missing" is a query
    bint is_monotonic           # whether some column has a direction
    double c45_min_weight       # 0 unless queries are chosen as C4.5 does
    double c45_many_levels
    int32_t c45_n_classes
    double c45_least_gap


# The growable arrays of the searches that each criterion compiles for itself, by the file that uses them.
cdef struct SearchScratch:
    Side* cut_sides             # sides.pxi
    double* level_costs         # categories.pxi
    uint8_t* level_sides        # subsets.pxi, as are the next two
    Pair* level_order
    Level* ordered_levels
    Edge* edges                 # bounds.pxi, as is the next
    double* edge_sums
    float* edge_shares          # criteria/entropy_bins.pyx


cdef class Search:
    cdef const Layout* layout
    cdef const Options* options
    cdef const ColumnLimits* limits  # by column; NULL if none has any
    cdef LeafMinimum leaf_minimum
    cdef bint by_gain_ratio, is_monotonic

    # The node and the column in hand.
    cdef Node* node
    cdef int32_t column
    cdef Side total                 # the rows that the column's queries divide
    cdef double cost                # of those rows
    cdef double weight_aside        # of the missing rows, where they are not among them
    cdef bint whole_weights         # whether the node's are all whole numbers
    cdef double tolerance           # gains closer than twice this are tied
    cdef double gain_per_weight     # the most that splitting off a unit of weight can gain
    cdef double mean_margin         # kept from a monotonic limit, so that no rounding can cross it

    # The best query so far, the levels that it lists, and its score less and plus the tolerance.
    cdef Split best
    cdef Branch* listed
    cdef double best_least, best_most
    cdef double* column_scores      # if not NULL, each column's best score goes here, and no query is chosen
    cdef uint8_t* is_constant       # by column: found not to vary at this node
    cdef bint found_constant        # whether any was

    # Statistics by index: of `total`, and of two sides. Whoever uses the last two leaves them zero.
    cdef double* total_sums
    cdef double* left_sums
    cdef double* right_sums
    cdef SearchScratch scratch

    cdef int bind(
        self, const Layout* layout, const Options* options, const ColumnLimits* limits, size_t n_statistics
    ) except -1
    cdef void take(self, Asks asks, double gain, double divisor) noexcept nogil


cdef inline bint is_large_enough(LeafMinimum minimum, int64_t rows, double weight) noexcept nogil:
    """The part of `is_admissible` in sides.pxi that follows from a side's size, for paths that test it ahead."""
    return rows >= minimum.rows and weight >= minimum.weight


cdef inline int32_t direction_of(Search search, int32_t column) noexcept nogil:
    return search.limits[column].direction if search.is_monotonic else 0


cdef inline bint has_rows_for(Search search, const Node* node, int32_t column) noexcept nogil:
    """Whether the node is large enough to ask about the column."""
    return search.limits == NULL or node.rows.n >= search.limits[column].min_rows


cdef inline void mark_constant(Search search, int32_t column) noexcept nogil:
    search.is_constant[column] = search.found_constant = True


cdef inline double split_information(Search search, double branch_terms) noexcept nogil:
    """The node's weight x the entropy of a query's answers, from the sum of w log2 w over its branches."""
    return max(xlogx(search.node.weight) - xlogx(search.weight_aside) - branch_terms, search.tolerance)


cdef inline double divisor_of(Search search, double left_weight, double right_weight) noexcept nogil:
    """What the gain of a yes-or-no query is divided by to give its score."""
    return split_information(search, xlogx(left_weight) + xlogx(right_weight)) if search.by_gain_ratio else 1


cdef inline bint ties_with_best(Search search, double gain, double divisor) noexcept nogil:
    """Whether a query scores at least as much as the best, give or take the tolerance."""
    return gain + search.tolerance >= search.best_least * divisor


cdef inline bint beats(Search search, double gain, double divisor) noexcept nogil:
    """Whether a query of the column in hand is the best so far. Ties go to the first column, in any order of search."""
    if search.column < search.best.column:
        return ties_with_best(search, gain, divisor)
    return gain - search.tolerance > search.best_most * divisor


cdef inline bint is_too_light(Search search, double weight) noexcept nogil:
    """Whether splitting off so little weight cannot reach the best query, whatever its rows are."""
    return weight * search.gain_per_weight + search.tolerance < search.best_least and search.weight_aside == 0


cdef inline bint is_settled(Search search, int32_t column) noexcept nogil:
    """Whether the best query leaves no impurity, so that this later column could only tie with it."""
    return search.best_most >= search.node.cost and column > search.best.column and not search.by_gain_ratio
