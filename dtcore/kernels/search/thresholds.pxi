# The plain scan of a numeric column's midpoints, which serves every criterion and every kind of node.
# The fast paths, bounds.pxi and list_scan.pyx, only find the same cut with less work.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from dtcore.kernels.common.query cimport ASKS_GREATER
from dtcore.kernels.criteria.statistics cimport ColumnLevels, Level, Side, bare_side
from dtcore.kernels.search.state cimport Search, beats, divisor_of, ties_with_best


cdef int offer_thresholds(Search search, const ColumnLevels* levels) except -1 nogil:
    """Offer the best midpoint of two neighbouring values. O(the levels' statistics).

    Of the cuts that tie with the best, the lowest is taken, with the missing rows below it if that ties too. The best
    is found first, so that the choice does not depend on which worse cuts a fast path has left out.
    """
    cdef Py_ssize_t n = levels.n, i, at
    cdef int n_ways = 1 + (levels.missing != NULL), missing_are_below
    cdef double gain, divisor, best_gain = -INFINITY, best_divisor = 1
    if n < 2:
        return 0
    cdef const Side* lower = sweep_cuts(search, levels)
    cdef const Side* upper = lower + n
    for missing_are_below in range(n_ways):
        for at in range(2 * n * missing_are_below, 2 * n * missing_are_below + n - 1):
            if is_admissible_cut(search, lower[at], upper[at]):
                gain = gain_of(search, lower[at], upper[at])
                divisor = divisor_of(search, lower[at].weight, upper[at].weight)
                if gain * best_divisor > best_gain * divisor:
                    best_gain, best_divisor = gain, divisor
    if best_gain == -INFINITY or not beats(search, best_gain, best_divisor):
        return 0

    search.take(ASKS_GREATER, best_gain, best_divisor)
    for i in range(n - 1):
        for missing_are_below in range(n_ways - 1, -1, -1):
            at = 2 * n * missing_are_below + i
            if is_admissible_cut(search, lower[at], upper[at]) and ties_with_best(
                search, gain_of(search, lower[at], upper[at]), divisor_of(search, lower[at].weight, upper[at].weight)
            ):
                search.best.low, search.best.high = levels.levels[i].value, levels.levels[i + 1].value
                search.best.missing_branch = not missing_are_below
                search.best.met_missing |= levels.missing != NULL
                return 0
    return 0


cdef inline bint may_win_from_end(
    Search search, const ColumnLevels* levels, const Level* end, Py_ssize_t n, Py_ssize_t step
) noexcept nogil:
    """Whether cutting off some of the n levels from `end` on comes near the best query."""
    cdef Side side = bare_side(0, 0), rest = search.total
    cdef double most = -INFINITY
    cdef Py_ssize_t i
    for i in range(n):
        rest = without_level(search, rest, search.total_sums, levels, end + i * step)
        add_sums(search.total_sums, levels, end + i * step, -1)
        join(search, &side, search.left_sums, levels, end + i * step)
        if rest.rows:
            most = max(most, gain_of(search, side, rest))
    for i in range(n if COUNTS_CLASSES else 0):
        add_sums(search.total_sums, levels, end + i * step, 1)
        add_sums(search.left_sums, levels, end + i * step, -1)
    return ties_with_best(search, most + 1e6 * search.tolerance, 1)  # A side found by subtraction is less precise.


cdef bint may_win_among_zeros(Search search, const ColumnLevels* levels, int32_t n_negative) noexcept nogil:
    """Whether a sparse column is worth its exact scan, given its levels other than 0."""
    cdef int32_t n_positive = levels.n - n_negative
    if n_negative and may_win_from_end(search, levels, levels.levels, n_negative, 1):
        return True
    return n_positive and may_win_from_end(search, levels, levels.levels + levels.n - 1, n_positive, -1)
