# Divide a categorical column's levels in two. The missing rows are one more level, and `n` counts it.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memset

from dtcore.kernels.common.memory cimport reserve
from dtcore.kernels.common.query cimport ASKS_MISSING, ASKS_SUBSET
from dtcore.kernels.common.random cimport scramble
from dtcore.kernels.common.sorting cimport Pair, sort_pairs
from dtcore.kernels.criteria.statistics cimport ColumnLevels, Level, Side, Statistic, bare_side
from dtcore.kernels.search.node cimport Branch
from dtcore.kernels.search.state cimport Search, beats, divisor_of, is_large_enough

cdef enum:
    MAX_EXHAUSTIVE = 8  # known levels


# Level i is on side side_of[i].
cdef struct Division:
    uint8_t* side_of
    Side sides[2]
    double* sums[2]


cdef int offer_subsets(Search search, const ColumnLevels* levels) except -1 nogil:
    """Offer the best subset: exactly for a numeric target, two classes or few levels, else as far as exchange finds.

    For the first two, the best subset is a cut of the levels in order of their means, unless a leaf minimum bars it.
    """
    cdef int32_t n = levels.n + (levels.missing != NULL)
    cdef bint order_suffices = not COUNTS_CLASSES or search.node.n_statistics <= 2
    cdef bint has_minimum = not is_large_enough(search.leaf_minimum, 1, 0)
    if n < 2:
        return 0
    reserve(&search.scratch.level_sides, n)
    cdef uint8_t* side_of = search.scratch.level_sides
    if n == 2 or (levels.n <= MAX_EXHAUSTIVE and (has_minimum or not order_suffices)):
        return offer_every_division(search, levels, n, side_of)
    if order_suffices:
        if not has_value(bare_side(0, 0)):
            offer_valueless_levels(search, levels, n, side_of)
        return offer_ordered_cut(search, levels, n, side_of)
    if search.options.random_start:
        deal_randomly(search, n, side_of)
    else:
        offer_ordered_cut(search, levels, n, side_of)
    return offer_exchanged(search, levels, n, side_of)


cdef int offer_valueless_levels(Search search, const ColumnLevels* levels, int32_t n, uint8_t* side_of) except -1 nogil:
    """Levels that predict nothing alone, as Poisson's zeros, lie first in the order, but need one other on their side.

    That may best be any of them, not the next in the order, so each is tried.
    """
    cdef int32_t i
    for i in range(n):
        side_of[i] = not has_value(level_side(search, levels, &levels.levels[i]))
    cdef Division division = divide(search, levels, n, side_of)
    for i in range(n if division.sides[1].rows else 0):
        if not side_of[i]:
            offer_division(search, levels, side_of, division.sides, move_level(search, levels, &division, i, -INFINITY))
            move_level(search, levels, &division, i, -INFINITY)
    return 0


cdef void deal_randomly(Search search, int32_t n, uint8_t* side_of) noexcept nogil:
    """Toss a coin for each level, by the node's seed. Neither side stays empty."""
    cdef uint64_t state = search.node.seed ^ scramble(2 + search.column)
    cdef int32_t i
    for i in range(n):
        if i % 64 == 0:
            state = scramble(state)
        side_of[i] = state >> i % 64 & 1
    side_of[n - 1] = 1 - side_of[0]


cdef inline int offer_division(
    Search search, const ColumnLevels* levels, const uint8_t* side_of, const Side* sides, double gain
) except -1 nogil:
    cdef double divisor = divisor_of(search, sides[0].weight, sides[1].weight)
    cdef double charged_gain = gain - search.options.level_cost * levels.n
    if beats(search, charged_gain, divisor) and is_admissible(search, sides[0], sides[1]):
        search.take(ASKS_SUBSET, charged_gain, divisor)
        search.best.gain = gain
        list_division(search, levels, side_of, sides)
    return 0


cdef int list_division(
    Search search, const ColumnLevels* levels, const uint8_t* side_of, const Side* sides
) except -1 nogil:
    """Complete the best query. The lighter side answers yes, so that unseen levels follow the heavier."""
    cdef uint8_t yes = side_of[0] if sides[1].weight == sides[0].weight else sides[1].weight < sides[0].weight
    cdef int32_t i, n_listed = 0
    if levels.missing != NULL:
        search.best.missing_branch, search.best.met_missing = side_of[levels.n] == yes, True
        if sides[side_of[levels.n]].rows == levels.missing.rows:
            search.best.asks, search.best.missing_branch = ASKS_MISSING, 1
            return 0
    reserve(&search.listed, levels.n)
    for i in range(levels.n):
        search.listed[n_listed] = Branch(levels.levels[i].code, side_of[i] == yes)
        n_listed += side_of[i] == yes or search.options.stop_unseen
    search.best.n_listed = n_listed
    return 0


cdef Division divide(Search search, const ColumnLevels* levels, int32_t n, uint8_t* side_of) noexcept nogil:
    """Count both sides, into the search's left and right sums. The caller clears those."""
    cdef Division division
    cdef int32_t i
    division.side_of = side_of
    division.sides[0] = division.sides[1] = bare_side(0, 0)
    division.sums[0], division.sums[1] = search.left_sums, search.right_sums
    for i in range(n):
        join(search, &division.sides[side_of[i]], division.sums[side_of[i]], levels, &levels.levels[i])
    return division


cdef inline double move_level(
    Search search, const ColumnLevels* levels, Division* division, int32_t i, double least_gain
) noexcept nogil:
    """What the division would gain with level i on the other side. Moves it unless that is at most `least_gain`."""
    cdef const Level* level = &levels.levels[i]
    cdef int here = division.side_of[i], there = 1 - here
    cdef Side source = division.sides[here], target = division.sides[there]
    cdef double* source_sums = division.sums[here]
    cdef double* target_sums = division.sums[there]
    cdef bint whole = search.whole_weights, up_to_date = True
    cdef Statistic moved
    cdef Py_ssize_t k
    source.rows, source.weight = source.rows - level.rows, source.weight - level.weight
    target.rows, target.weight = target.rows + level.rows, target.weight + level.weight
    for k in range(statistics_in(level)):  # One loop for both sides: a language model spends its time here.
        moved = statistic_of(levels, level, k)
        up_to_date &= add_to_side(&source, moved.index, source_sums[moved.index], -moved.value, whole)
        add_to_side(&target, moved.index, target_sums[moved.index], moved.value, whole)
    if not up_to_date:
        source = recount(search, source, source_sums, levels, level)
    cdef double gain = gain_of(search, source, target)
    if not gain <= least_gain:  # A side that is left empty may give NaN.
        division.sides[here], division.sides[there], division.side_of[i] = source, target, there
        for k in range(level.n_statistics if COUNTS_CLASSES else 0):
            moved = statistic_of(levels, level, k)
            source_sums[moved.index] -= moved.value
            target_sums[moved.index] += moved.value
    return gain


cdef int offer_every_division(Search search, const ColumnLevels* levels, int32_t n, uint8_t* side_of) except -1 nogil:
    """Visit all 2**(n - 1) divisions in Gray-code order, in which each is one move from the last."""
    memset(side_of, 0, n)
    cdef Division division = divide(search, levels, n, side_of)
    cdef int32_t step, i
    for step in range(1, 1 << (n - 1)):
        i = 0
        while not step >> i & 1:
            i += 1
        offer_division(search, levels, side_of, division.sides, move_level(search, levels, &division, i, -INFINITY))
    clear_sums(search, search.left_sums)
    clear_sums(search, search.right_sums)
    return 0


cdef int offer_exchanged(Search search, const ColumnLevels* levels, int32_t n, uint8_t* side_of) except -1 nogil:
    """Move each level that gains, until all have been tried since the last move. O(their statistics) a sweep."""
    cdef Division division = divide(search, levels, n, side_of)
    cdef double gain = gain_of(search, division.sides[0], division.sides[1]), least_gain, gain_if_moved
    cdef const Side* source
    cdef int32_t i, _, n_unmoved = 0
    for _ in range(search.options.max_sweeps):
        for i in range(n):
            if n_unmoved == n:
                break
            n_unmoved += 1
            source, least_gain = &division.sides[side_of[i]], gain + 2 * search.tolerance
            if is_large_enough(
                search.leaf_minimum, source.rows - levels.levels[i].rows, source.weight - levels.levels[i].weight
            ):
                gain_if_moved = move_level(search, levels, &division, i, least_gain)
                if gain_if_moved > least_gain:
                    gain, n_unmoved = gain_if_moved, 1
    clear_sums(search, search.left_sums)
    clear_sums(search, search.right_sums)
    return offer_division(search, levels, side_of, division.sides, gain)


cdef const Pair* order_levels(Search search, const ColumnLevels* levels, int32_t n) except NULL nogil:
    """The levels' places in order of their mean target, or of their share of the node's largest class."""
    cdef const Statistic* of_node = search.node.statistics
    cdef const Level* level
    cdef double amount
    cdef Py_ssize_t i, k, leading = 0
    reserve(&search.scratch.level_order, 2 * n)
    cdef Pair* order = search.scratch.level_order
    for k in range(search.node.n_statistics if COUNTS_CLASSES else 0):
        if k == 0 or search.total_sums[of_node[k].index] > search.total_sums[leading]:
            leading = of_node[k].index
    for i in range(n):
        level, amount = &levels.levels[i], 0
        for k in range(level.start, level.start + statistics_in(level)):
            if levels.statistics[k].index == leading:
                amount = levels.statistics[k].value
        order[i].value, order[i].index = amount / level.weight, <int32_t>i
    sort_pairs(order, n)
    return order


cdef int offer_ordered_cut(Search search, const ColumnLevels* levels, int32_t n, uint8_t* side_of) except -1 nogil:
    """Offer the best cut of the ordered levels, and leave it in `side_of`; or the middle one, if none is admissible."""
    cdef const Pair* order = order_levels(search, levels, n)
    cdef ColumnLevels ordered = levels[0]
    cdef Side best_sides[2]
    cdef double gain, divisor, best_gain = 0, best_most = -INFINITY
    cdef int32_t i, cut = -1
    reserve(&search.scratch.ordered_levels, n)
    ordered.levels, ordered.n, ordered.missing = search.scratch.ordered_levels, n, NULL
    for i in range(n):
        ordered.levels[i] = levels.levels[order[i].index]
    cdef const Side* lower = sweep_cuts(search, &ordered)
    cdef const Side* upper = lower + n
    for i in range(n - 1):
        if not is_admissible(search, lower[i], upper[i]):
            continue
        gain, divisor = gain_of(search, lower[i], upper[i]), divisor_of(search, lower[i].weight, upper[i].weight)
        # Where no cut gains, taking the first would peel many levels off one by one, in quadratic time.
        if gain - search.tolerance > best_most * divisor or (
            best_gain <= search.tolerance and MAX_EXHAUSTIVE // 2 <= i < n // 2
        ):
            cut, best_gain, best_most = i, gain, (gain + search.tolerance) / divisor
    for i in range(n):
        side_of[order[i].index] = i <= (cut if cut >= 0 else n // 2 - 1)
    if cut >= 0:
        best_sides[0], best_sides[1] = upper[cut], lower[cut]
        offer_division(search, levels, side_of, best_sides, best_gain)
    return 0
