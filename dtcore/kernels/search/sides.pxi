# The sides of a query, as levels join and leave them. `sums` are a side's class weights by index; a numeric target's
# statistics are in the side itself. Each step costs O(the level's statistics), however many classes there are.

from libc.stdint cimport int32_t

from dtcore.kernels.common.memory cimport reserve
from dtcore.kernels.criteria.statistics cimport ColumnLevels, Level, Side, Statistic, bare_side
from dtcore.kernels.search.node cimport Node
from dtcore.kernels.search.state cimport Search, direction_of, is_large_enough


cdef inline double side_mean(const Node* node, Side side) noexcept nogil:
    """As `mean_of` a node, less the center of the node in hand."""
    return side.terms[MEAN_TERM] / (side.weight + node.ridge)


cdef inline bint is_within_limits(Search search, Side side) noexcept nogil:
    cdef const Node* node = search.node
    cdef double mean = side_mean(node, side), margin = search.mean_margin
    return node.least_mean - node.center + margin <= mean <= node.most_mean - node.center - margin


cdef inline bint can_be_leaf(Search search, Side side) noexcept nogil:
    return (
        is_large_enough(search.leaf_minimum, side.rows, side.weight)
        and has_value(side)
        and (not search.is_monotonic or is_within_limits(search, side))
    )


cdef inline bint is_admissible(Search search, Side left, Side right) noexcept nogil:
    """The one test of whether a yes-or-no query may be asked."""
    return can_be_leaf(search, left) and can_be_leaf(search, right)


cdef inline bint is_admissible_cut(Search search, Side lower, Side upper) noexcept nogil:
    """The same for a threshold, whose sides must also lie as the direction of the column in hand says."""
    cdef int32_t direction = direction_of(search, search.column)
    return is_admissible(search, lower, upper) and (
        direction == 0
        or direction * (side_mean(search.node, upper) - side_mean(search.node, lower)) >= 2 * search.mean_margin
    )


cdef inline double gain_of(Search search, Side left, Side right) noexcept nogil:
    return search.cost - side_cost(search.node, left) - side_cost(search.node, right)


cdef inline void add_sums(double* sums, const ColumnLevels* levels, const Level* level, double sign) noexcept nogil:
    cdef const Statistic* statistics = levels.statistics + level.start
    cdef Py_ssize_t k
    for k in range(level.n_statistics if COUNTS_CLASSES else 0):
        sums[statistics[k].index] += sign * statistics[k].value


cdef inline void clear_sums(Search search, double* sums) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(search.node.n_statistics if COUNTS_CLASSES else 0):
        sums[search.node.statistics[k].index] = 0


cdef inline Side with_level(
    Search search, Side side, const double* sums, const ColumnLevels* levels, const Level* level
) noexcept nogil:
    """The side as it would be with one more level. Changes nothing."""
    cdef Statistic added
    cdef Py_ssize_t k
    side.rows += level.rows
    side.weight += level.weight
    for k in range(statistics_in(level)):
        added = statistic_of(levels, level, k)
        add_to_side(&side, added.index, sums[added.index], added.value, search.whole_weights)
    return side


cdef inline Side level_side(Search search, const ColumnLevels* levels, const Level* level) noexcept nogil:
    """A level as a side by itself."""
    cdef Side side = bare_side(level.rows, level.weight)
    cdef Statistic added
    cdef Py_ssize_t k
    for k in range(statistics_in(level)):
        added = statistic_of(levels, level, k)
        add_to_side(&side, added.index, 0, added.value, False)
    return side


cdef inline Side recount(
    Search search, Side side, double* sums, const ColumnLevels* levels, const Level* level
) noexcept nogil:
    """Find a side's terms afresh without a level, for a criterion whose term is a maximum. O(classes) at worst."""
    cdef Side recounted = bare_side(side.rows, side.weight)
    cdef int32_t k, index
    add_sums(sums, levels, level, -1)
    for k in range(search.node.n_statistics):
        index = search.node.statistics[k].index
        add_to_side(&recounted, index, 0, sums[index], False)
        if recounted.terms[0] == side.terms[0]:
            break
    add_sums(sums, levels, level, 1)
    return recounted


cdef inline Side without_level(
    Search search, Side side, double* sums, const ColumnLevels* levels, const Level* level
) noexcept nogil:
    """The side as it would be without one of its levels. Changes nothing."""
    cdef Statistic taken
    cdef bint up_to_date = True
    cdef Py_ssize_t k
    side.rows -= level.rows
    side.weight -= level.weight
    for k in range(statistics_in(level)):
        taken = statistic_of(levels, level, k)
        up_to_date &= add_to_side(&side, taken.index, sums[taken.index], -taken.value, search.whole_weights)
    return side if up_to_date else recount(search, side, sums, levels, level)


cdef inline void join(
    Search search, Side* side, double* sums, const ColumnLevels* levels, const Level* level
) noexcept nogil:
    """Add a level to a side and to its sums."""
    cdef Statistic added
    cdef Py_ssize_t k
    side.rows += level.rows
    side.weight += level.weight
    for k in range(statistics_in(level)):
        added = statistic_of(levels, level, k)
        add_to_side(side, added.index, sums[added.index], added.value, search.whole_weights)
        if COUNTS_CLASSES:
            sums[added.index] += added.value


cdef void sweep(Search search, const ColumnLevels* levels, int32_t step, const Level* extra, Side* out) noexcept nogil:
    """Write to out[i] one side of the cut after level i: the lower for step 1, the upper for step -1.

    That side also holds `extra`, unless it is NULL. It only ever grows, so no criterion has to recount.
    """
    cdef Side side = bare_side(0, 0)
    cdef int32_t i = 0 if step > 0 else levels.n - 1, _
    if extra != NULL:
        join(search, &side, search.left_sums, levels, extra)
    for _ in range(levels.n - 1):
        join(search, &side, search.left_sums, levels, &levels.levels[i])
        out[i - (step < 0)] = side
        i += step
    clear_sums(search, search.left_sums)


cdef const Side* sweep_cuts(Search search, const ColumnLevels* levels) except NULL nogil:
    """Both sides of every cut between the n known levels. The lower sides come first, and the upper ones n later.

    The missing rows are above each cut. If there are any, 2n more sides follow, which have them below it.
    """
    cdef Py_ssize_t n = levels.n
    reserve(&search.scratch.cut_sides, (2 if levels.missing == NULL else 4) * n)
    cdef Side* sides = search.scratch.cut_sides
    sweep(search, levels, 1, NULL, sides)
    sweep(search, levels, -1, levels.missing, sides + n)
    if levels.missing != NULL:
        sweep(search, levels, 1, levels.missing, sides + 2 * n)
        sweep(search, levels, -1, NULL, sides + 3 * n)
    return sides


cdef Side set_missing_aside(Search search, const ColumnLevels* levels) noexcept nogil:
    """Let the queries divide only the rows whose value is known. Returns the total that `restore_missing` takes."""
    cdef Side total = search.total
    search.total = without_level(search, total, search.total_sums, levels, levels.missing)
    search.cost, search.weight_aside = side_cost(search.node, search.total), levels.missing.weight
    add_sums(search.total_sums, levels, levels.missing, -1)
    return total


cdef void restore_missing(Search search, const ColumnLevels* levels, Side total) noexcept nogil:
    search.total, search.cost, search.weight_aside = total, side_cost(search.node, total), 0
    add_sums(search.total_sums, levels, levels.missing, 1)
