# From a column's levels to its queries. Each criterion compiles these searches for itself.

from dtcore.kernels.common.query cimport ASKS_CONTAINS, ASKS_GREATER, ASKS_MISSING, ASKS_SUBSET, Asks
from dtcore.kernels.criteria.interface cimport Criterion
from dtcore.kernels.criteria.statistics cimport ColumnLevels, Level, Side
from dtcore.kernels.encode.layout cimport ANSWERS, MEMBERS, NUMBERS
from dtcore.kernels.search.node cimport Node
from dtcore.kernels.search.state cimport BY_EQUALS, BY_MULTIWAY, Search, beats, divisor_of

cdef extern from *:
    """
    /* Loops are specialised by inlining and by constant arguments, which needs more than a hint. */
    #undef CYTHON_INLINE
    #ifdef _MSC_VER
    #define CYTHON_INLINE __forceinline
    #else
    #define CYTHON_INLINE __inline__ __attribute__((always_inline, unused))
    #endif
    """

include "sides.pxi"
include "thresholds.pxi"
include "categories.pxi"
include "subsets.pxi"


cdef inline bint offer(Search search, Side left, Side right, Asks asks) noexcept nogil:
    """Offer a yes-or-no query with these sides. True if it is now the best, and the caller is to complete it."""
    if not is_admissible(search, left, right):
        return False
    cdef double gain = gain_of(search, left, right), divisor = divisor_of(search, left.weight, right.weight)
    if not beats(search, gain, divisor):
        return False
    search.take(asks, gain, divisor)
    return True


cdef bint offer_one_level(Search search, const ColumnLevels* levels, const Level* level, Asks asks) noexcept nogil:
    """Offer one level against all other rows."""
    cdef Side others = without_level(search, search.total, search.total_sums, levels, level)
    return offer(search, level_side(search, levels, level), others, asks)


cdef void offer_is_missing(Search search, const ColumnLevels* levels) noexcept nogil:
    if levels.missing != NULL and search.options.ask_missing:
        if offer_one_level(search, levels, levels.missing, ASKS_MISSING):
            search.best.missing_branch, search.best.met_missing = 1, True


cdef int offer_queries(Search search, const ColumnLevels* levels) except -1 nogil:
    cdef int holds = search.layout.columns[search.column].holds, categorical_split = search.options.categorical_split
    if holds == NUMBERS:
        offer_thresholds(search, levels)
        offer_is_missing(search, levels)
    elif holds == MEMBERS or (holds != ANSWERS and categorical_split == BY_EQUALS):
        offer_each_level(search, levels, ASKS_CONTAINS if holds == MEMBERS else ASKS_SUBSET)
        offer_is_missing(search, levels)
    elif holds == ANSWERS or categorical_split == BY_MULTIWAY:
        offer_multiway(search, levels)
        if levels.n == 1:
            offer_is_missing(search, levels)
    else:
        offer_subsets(search, levels)
    return 0


cdef int offer_levels(Search search, const ColumnLevels* levels) except -1 nogil:
    """Offer the queries of the column in hand. Where missing values go down every branch, they take no part."""
    if levels.missing == NULL or not search.options.fractional:
        return offer_queries(search, levels)
    cdef ColumnLevels known = levels[0]
    cdef Side total = set_missing_aside(search, levels)
    known.missing = NULL
    offer_queries(search, &known)
    restore_missing(search, levels, total)
    return 0


cdef void begin_node(Search search) noexcept nogil:
    """Take the totals of search.node. O(its statistics)."""
    cdef Py_ssize_t k
    search.total = node_side(search.node)
    search.cost = side_cost(search.node, search.total)
    search.tolerance = tolerance_of(search.node)
    for k in range(search.node.n_statistics):
        search.total_sums[search.node.statistics[k].index] = search.node.statistics[k].value


cdef bint admits(Search search, const Node* children) noexcept nogil:
    """Whether the search could have chosen the query in hand, which was imposed on the node and made these two."""
    cdef Side sides[2]
    cdef int b
    for b in range(2):
        sides[b] = node_side(&children[b])
        sides[b].terms[MEAN_TERM] += children[b].weight * (children[b].center - search.node.center)
    if search.best.asks == ASKS_GREATER:
        return is_admissible_cut(search, sides[0], sides[1])
    return is_admissible(search, sides[0], sides[1])


cdef void specialise_queries(Criterion criterion) noexcept:
    criterion.begin_node = begin_node
    criterion.offer_levels = offer_levels
    criterion.offer_one_level = offer_one_level
    criterion.may_win_among_zeros = may_win_among_zeros
    criterion.admits = admits
