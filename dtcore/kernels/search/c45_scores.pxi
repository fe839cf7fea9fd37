# One column's best query as C4.5 finds it, from the column's levels. c45.pyx chooses among the columns.

from libc.math cimport INFINITY, nextafter
from libc.stdint cimport int32_t

from dtcore.kernels.common.logarithm cimport logarithm, xlogx
from dtcore.kernels.common.query cimport ASKS_CONTAINS, ASKS_MULTIWAY, Asks
from dtcore.kernels.criteria.entropy cimport side_cost, update_side  # no-cython-lint: sides.pxi calls them
from dtcore.kernels.criteria.statistics cimport ColumnLevels, Level, Side
from dtcore.kernels.search.state cimport Search

include "../criteria/class_sides.pxi"
include "sides.pxi"

cdef double FUZZ = 1e-6  # Closer numbers are equal.


# A column's best query.
cdef struct ColumnBest:
    Asks asks
    int32_t column
    int32_t item
    double low
    double high
    double gain             # in bits a unit of the node's weight
    double branch_terms     # the sum of w log2 w over the branches
    double missing_weight


# What is known of a numeric column's best query, without its exact search.
cdef struct Estimate:
    int32_t column
    double least_gain       # Below FUZZ, it may have no query.
    double most_gain
    double most_ratio


cdef double MOST_CUT_WEIGHT = 25  # all that a large node asks of a cut's sides, even if c45_min_weight is more


cdef inline void require_weight_above(Search search, double weight) noexcept nogil:
    search.leaf_minimum.weight = nextafter(weight, INFINITY)


cdef bint require_cut_weight(Search search) noexcept nogil:
    """Set the weight that both sides of a cut must exceed. False if there are too few rows for any cut."""
    cdef double least = 0.1 * search.total.weight / search.options.c45_n_classes
    cdef double min_weight = search.options.c45_min_weight
    least = min_weight if least < min_weight + FUZZ else min(least, MOST_CUT_WEIGHT)
    require_weight_above(search, least - FUZZ)
    return search.total.rows >= 2 * least - FUZZ


cdef struct Choice:  # Among the cuts met so far. A later one must be better by a margin.
    Py_ssize_t n_cuts
    Py_ssize_t place        # of the best; -1 if none gains the margin
    double gain
    double margin


cdef inline Choice no_choice(Search search) noexcept nogil:
    return Choice(0, -1, 0, FUZZ * search.node.weight)


cdef inline void consider(Choice* choice, Py_ssize_t place, double gain) noexcept nogil:
    """A gain of -inf stands for no cut."""
    choice.n_cuts += gain > -INFINITY
    if gain > choice.gain + choice.margin:
        choice.place, choice.gain = place, gain


cdef inline bint pays_its_way(Search search, Choice choice, ColumnBest* best) noexcept nogil:
    """Charge the winner the bits that name one of the cuts, and write what is left of its gain."""
    if choice.place >= 0:
        best.gain = (choice.gain - logarithm(choice.n_cuts)) / search.node.weight
    return choice.place >= 0 and best.gain >= FUZZ


cdef bint score_categories(Search search, const ColumnLevels* levels, ColumnBest* best) noexcept nogil:
    """A branch for each level. Two of them must be heavy enough."""
    cdef double gain = search.cost
    cdef int32_t i, n_heavy = 0
    cdef Side side
    require_weight_above(search, search.options.c45_min_weight - FUZZ)
    for i in range(levels.n):
        side = level_side(search, levels, &levels.levels[i])
        gain -= side_cost(search.node, side)
        best.branch_terms += xlogx(side.weight)
        n_heavy += can_be_leaf(search, side)
    best.asks = ASKS_MULTIWAY
    best.gain = gain / search.node.weight if gain * search.total.weight >= FUZZ * search.node.weight else 0
    return n_heavy >= 2


cdef bint score_members(Search search, const ColumnLevels* levels, ColumnBest* best) noexcept nogil:
    """C4.5 has no sets. Their items are treated as the cuts of a number are."""
    cdef Choice choice = no_choice(search)
    cdef Side yes, no
    cdef Py_ssize_t i
    require_weight_above(search, search.options.c45_min_weight - FUZZ)
    for i in range(levels.n):
        yes = level_side(search, levels, &levels.levels[i])
        no = without_level(search, search.total, search.total_sums, levels, &levels.levels[i])
        if is_admissible(search, yes, no):
            consider(&choice, i, gain_of(search, yes, no))
    if not pays_its_way(search, choice, best):
        return False
    cdef const Level* chosen = levels.levels + choice.place
    best.asks, best.item = ASKS_CONTAINS, chosen.code
    best.branch_terms = xlogx(chosen.weight) + xlogx(search.total.weight - chosen.weight)
    return True


cdef inline bint is_cut(Search search, const Level* level, Side lower, Side upper) noexcept nogil:
    """Whether C4.5 may cut between this level and the next."""
    return is_admissible(search, lower, upper) and level[0].value + search.options.c45_least_gap < level[1].value


cdef bint score_numbers(Search search, const ColumnLevels* levels, ColumnBest* best) except -1 nogil:
    cdef const Level* level = levels.levels
    cdef Py_ssize_t n = levels.n, i
    cdef Choice choice = no_choice(search)
    if n < 2 or not require_cut_weight(search):
        return False
    cdef const Side* lower = sweep_cuts(search, levels)
    cdef const Side* upper = lower + n
    for i in range(n - 1):
        if is_cut(search, level + i, lower[i], upper[i]):
            consider(&choice, i, gain_of(search, lower[i], upper[i]))
    if not pays_its_way(search, choice, best):
        return False
    i = choice.place
    best.low, best.high = level[i].value, level[i + 1].value
    best.branch_terms = xlogx(lower[i].weight) + xlogx(upper[i].weight)
    return True


cdef int estimate_numbers(Search search, const ColumnLevels* levels, double floor, Estimate* estimate) except -1 nogil:
    """Narrow an estimate, given levels that have every cut which gains at least `floor`."""
    cdef const Level* level = levels.levels
    cdef double weight = search.node.weight, margin = FUZZ * weight, most = -INFINITY, terms = -INFINITY
    cdef Py_ssize_t n = levels.n, i
    if n < 2 or not require_cut_weight(search):
        return 0
    cdef const Side* lower = sweep_cuts(search, levels)
    for i in range(n - 1):
        if is_cut(search, level + i, lower[i], lower[n + i]):
            most = max(most, gain_of(search, lower[i], lower[n + i]))
    most += 2 * search.tolerance
    estimate.most_gain = min(estimate.most_gain, max(most, floor) / weight)
    if most - 2 * margin < floor:
        return 0
    for i in range(n - 1):  # The chosen cut is within the margin of the best.
        if gain_of(search, lower[i], lower[n + i]) >= most - 2 * margin:
            terms = max(terms, xlogx(lower[i].weight) + xlogx(lower[n + i].weight))
    estimate.least_gain = max(most - 2 * margin - logarithm(search.node.rows.n), 0.0) / weight
    estimate.most_ratio = most / max(xlogx(weight) - xlogx(search.weight_aside) - terms, FUZZ)
    return 0


cdef inline double ratio_of(const ColumnBest* best, double weight) noexcept nogil:
    cdef double information = xlogx(weight) - xlogx(best.missing_weight) - best.branch_terms
    return best.gain * weight / information if information >= FUZZ else 0
