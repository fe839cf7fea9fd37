"""Scan a presorted list under entropy when the rows have any weights, so that gains cannot be looked up.

The gain is strictly convex along a run of one class, so only the runs' ends are scored:

    class      a  a  a  b  a  a  b  b
    scored             ^  ^     ^

A run's end may lie among equal values, or be barred by a leaf minimum. The cuts next to it are then scored too.
The work goes in short passes with no branch on the rows, and the pass of the logarithms in vectors.
"""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport llabs

from dtcore.kernels.common.logarithm cimport xlogx, xlogx_of_all
from dtcore.kernels.common.memory cimport reserve
from dtcore.kernels.common.rows cimport Rows
from dtcore.kernels.search.lanes cimport LANES, PENALTY, SLOT, are_tied, lightness_penalty

cdef enum:
    BLOCK = 256
    # Bit t says whether a cut inside a run is scored. Bits 2, 1 and 0 of t say whether the cut before it, the cut
    # itself and the cut after it lie between equal values.
    NEXT_TO_TIES = 0b00110010
    EVERY_CUT = 0b00110011


cdef struct Runs:  # Those that end within a block of the list.
    int32_t last[BLOCK + 1]
    int64_t units_below[BLOCK + 1]
    int64_t units                   # below the block, and then below the next
    double weights[6 * BLOCK]       # whose logarithms they need
    double terms[6 * BLOCK]


cdef struct Passed:  # The rows up to the end of the last run that was scored.
    int64_t running_sum     # of two classes, as is the next
    int64_t units
    double weight           # of more classes, as is the next
    double terms
    bint has_gains          # whether any gain has been written


cdef int prepare_runs(Search search, ScanTables* tables) except -1 nogil:
    """Rows' weights become whole numbers of the quantum, which add up sooner. The lookup has each class's term.

    Of two classes, the first has negative units. One running sum then gives both, since a run has only one of them.
    """
    cdef const Rows* rows = &search.node.rows
    cdef double offset = search.cost if tables.n_classes == 2 else xlogx(tables.weight)
    cdef double units_per_weight = 1 / search.options.quantum
    cdef Py_ssize_t i, sign
    tables.constant = search.options.quantum
    for i in range(rows.n):
        sign = 2 * tables.classes[rows.slots[i]] - 1 if tables.n_classes == 2 else 1
        tables.units[rows.slots[i]] = <int64_t>(rows.weights[i] * units_per_weight) * sign
        tables.cut_offsets[i] = offset
    reserve(&tables.lookup, tables.n_classes)
    for i in range(tables.n_classes):
        tables.lookup[i] = xlogx(tables.class_weights[i])
    return 0


cdef inline Py_ssize_t find_runs(
    const ScanTables* tables, const uint32_t* entries, Py_ssize_t start, bint are_plain, bint has_two, Runs* runs
) noexcept nogil:
    """List the cuts to score in a block. Plain runs have no ties and no minimum."""
    cdef const int32_t* classes = tables.classes
    cdef const int64_t* units = tables.units
    cdef Py_ssize_t i, n = 0, last = tables.n_rows - 1, slot = entries[start] & SLOT
    cdef int64_t own_class = units[slot] if has_two else classes[slot], next_class, below = runs.units, changes
    cdef uint32_t scored = NEXT_TO_TIES if tables.may_skip_runs else EVERY_CUT
    cdef uint32_t ties = 2 * (start > 0 and are_tied(entries[start - 1], entries[start]))
    ties += are_tied(entries[start], entries[start + 1])
    for i in range(start, min(start + BLOCK, last)):
        below += units[slot]
        slot = entries[i + 1] & SLOT
        next_class = units[slot] if has_two else classes[slot]
        changes = (next_class ^ own_class) < 0 if has_two else next_class != own_class
        runs.last[n], runs.units_below[n] = <int32_t>i, below
        if are_plain:
            n += changes
        else:
            ties = (2 * ties + are_tied(entries[i + 1], entries[min(i + 2, last)])) & 7
            n += changes | (scored >> ties & 1)
        own_class = next_class
    runs.units = below
    return n


cdef inline void bar_all(const ScanTables* tables, Passed* passed, double* gains) noexcept nogil:
    """Bar every cut of a lane, before the first is scored."""
    cdef Py_ssize_t i
    for i in range(0 if passed.has_gains else tables.n_rows - 1):
        gains[i * LANES] = -INFINITY
    passed.has_gains = True


cdef inline double complete_gain(
    const ScanTables* tables, const uint32_t* entries, Py_ssize_t i, const double* sides, double gain
) noexcept nogil:
    """Add the cut's offset, and bar it unless it is admissible. `sides` are the weights below and above it."""
    gain += tables.cut_offsets[i] + PENALTY[are_tied(entries[i], entries[i + 1])]
    return gain + lightness_penalty(tables, sides[0], sides[1])


cdef inline double score_two_classes(
    const ScanTables* tables, const uint32_t* entries, Runs* runs, Py_ssize_t n, double floor, Passed* passed,
    double* gains,
) noexcept nogil:
    """Write the gains of the runs that reach `floor`, and return the largest.

    In nats, no gain exceeds the cut's chi-squared statistic, which takes no logarithm and rules out most.
    """
    cdef double total = tables.weight, unit = tables.constant, most = -INFINITY, below, second, deviation, gain
    cdef double first_total = tables.class_weights[0], second_total = tables.class_weights[1]
    cdef double limit = 0.693 * max(floor, 0.0) * (first_total / total) * second_total  # ln 2, rounded down
    cdef double* weights = runs.weights
    cdef const double* terms = runs.terms
    cdef Py_ssize_t k, i, n_kept = 0
    cdef int64_t units = passed.units, last_sum = passed.running_sum
    for k in range(n):
        units += llabs(runs.units_below[k] - last_sum)
        last_sum = runs.units_below[k]
        below, second = units * unit, ((units + last_sum) >> 1) * unit
        deviation = fabs(second * total - below * second_total) + 1e-15 * total * total  # Up by its rounding.
        if deviation * deviation >= limit * below * (total - below):
            weights[6 * n_kept], weights[6 * n_kept + 1] = below, total - below
            weights[6 * n_kept + 2], weights[6 * n_kept + 3] = second, second_total - second
            weights[6 * n_kept + 4], weights[6 * n_kept + 5] = below - second, first_total - (below - second)
            runs.last[n_kept] = runs.last[k]
            n_kept += 1
    passed.running_sum, passed.units = last_sum, units
    xlogx_of_all(weights, 6 * n_kept, runs.terms)
    for k in range(n_kept):
        i, gain = runs.last[k], terms[2] + terms[3] + terms[4] + terms[5] - terms[0] - terms[1]
        if gain + tables.cut_offsets[i] >= floor:
            bar_all(tables, passed, gains)
            gains[i * LANES] = complete_gain(tables, entries, i, weights + 6 * k, gain)
            most = max(gains[i * LANES], most)
        terms += 6
    return most


cdef inline double score_many_classes(
    const ScanTables* tables, const uint32_t* entries, Runs* runs, Py_ssize_t n, Passed* passed, double* gains
) noexcept nogil:
    """Write the runs' gains, and return the largest. Only the term of a run's own class changes.

    The tables' `lane_sums` are each class's weight below the last run's end, and its term.
    """
    cdef double most = -INFINITY, below, term, gain
    cdef double* weights = runs.weights
    cdef Py_ssize_t k, i, c
    for k in range(n):
        c, below = tables.classes[entries[runs.last[k]] & SLOT], runs.units_below[k] * tables.constant
        weights[4 * k + 2] = tables.lane_sums[2 * c] = tables.lane_sums[2 * c] + (below - passed.weight)
        weights[4 * k + 3] = tables.class_weights[c] - weights[4 * k + 2]
        weights[4 * k], weights[4 * k + 1], passed.weight = below, tables.weight - below, below
    bar_all(tables, passed, gains)
    xlogx_of_all(weights, 4 * n, runs.terms)
    for k in range(n):
        i = runs.last[k]
        c, term = tables.classes[entries[i] & SLOT], runs.terms[4 * k + 2] + runs.terms[4 * k + 3]
        passed.terms += term - tables.lane_sums[2 * c + 1]
        tables.lane_sums[2 * c + 1] = term
        gain = passed.terms - runs.terms[4 * k] - runs.terms[4 * k + 1]
        gains[i * LANES] = gain = complete_gain(tables, entries, i, weights + 4 * k, gain)
        most = max(gain, most)
    return most


cdef inline double scan_list(
    ScanTables tables, const ScanTask* task, Py_ssize_t which, double floor, bint has_two
) noexcept nogil:
    """Return a lane's largest gain. Unless that is -inf, write its gains."""
    cdef const uint32_t* entries = task.lists[which]
    cdef double* gains = task.gains + which
    cdef double most = -INFINITY
    cdef Py_ssize_t start = 0, n, c
    cdef Runs runs
    cdef Passed passed
    runs.units, passed = 0, Passed(0, 0, 0, 0, False)
    for c in range(0 if has_two else tables.n_classes):
        tables.lane_sums[2 * c], tables.lane_sums[2 * c + 1] = 0, tables.lookup[c]
    while start < tables.n_rows - 1:
        if tables.may_skip_runs and not task.has_ties:
            n = find_runs(&tables, entries, start, True, has_two, &runs)
        else:
            n = find_runs(&tables, entries, start, False, has_two, &runs)
        if has_two:
            floor = max(floor, most - task.slack)
            most = max(most, score_two_classes(&tables, entries, &runs, n, floor, &passed, gains))
        else:
            most = max(most, score_many_classes(&tables, entries, &runs, n, &passed, gains))
        start += BLOCK
    return most


cdef void scan_runs(const ScanTables* tables, ScanTask* task) noexcept nogil:
    cdef double floor = task.floor
    cdef Py_ssize_t k
    task.step = LANES
    for k in range(task.n_lists):
        if tables.n_classes == 2:
            task.largest[k] = scan_list(tables[0], task, k, floor, True)
        else:
            task.largest[k] = scan_list(tables[0], task, k, floor, False)
        floor = max(floor, task.largest[k] - task.slack)
