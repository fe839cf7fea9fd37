"""Scan a presorted list under entropy when the rows have any weights, so that each cut costs four logarithms.

The gain is strictly convex along a run of one class, so only the runs' ends are scored:

    class      a  a  a  b  a  a  b  b
    scored             ^  ^     ^

A run's end may lie among equal values, or be barred by a leaf minimum. The cuts that are then next to it are scored too.
The work goes in short passes with no branch on the rows, and the pass of the logarithms in vectors.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint32_t

from dtcore.kernels.common.logarithm cimport xlogx, xlogx_of_all
from dtcore.kernels.common.memory cimport reserve
from dtcore.kernels.common.rows cimport Rows
from dtcore.kernels.search.lanes cimport LANES, PENALTY, SLOT, are_tied, lightness_penalty

cdef enum:
    BLOCK = 256
    # Bit t says whether a cut inside a run is scored. Bits 2, 1 and 0 of t say whether the cut before it, the cut itself
    # and the cut after it lie between equal values.
    NEXT_TO_TIES = 0b00110010
    EVERY_CUT = 0b00110011


cdef struct Runs:  # Those that end within a block of the list.
    int32_t last[BLOCK + 1]
    int64_t units_below[BLOCK + 1]
    double weights[4 * BLOCK]   # for each: its class below its end and above it, and all classes below and above
    double terms[4 * BLOCK]


cdef int prepare_runs(Search search, ScanTables* tables) except -1 nogil:
    """Rows' weights become whole numbers of the quantum, which add up sooner. The lookup has each class's term."""
    cdef const Rows* rows = &search.node.rows
    cdef double offset = xlogx(tables.weight), units_per_weight = 1 / search.options.quantum
    cdef Py_ssize_t i
    tables.constant = search.options.quantum
    for i in range(rows.n):
        tables.units[rows.slots[i]] = <int64_t>(rows.weights[i] * units_per_weight)
        tables.cut_offsets[i] = offset
    reserve(&tables.lookup, tables.n_classes)
    for i in range(tables.n_classes):
        tables.lookup[i] = xlogx(tables.class_weights[i])
    return 0


cdef inline Py_ssize_t find_runs(
    const ScanTables* tables, const uint32_t* entries, Py_ssize_t start, Py_ssize_t stop, bint are_plain, int64_t* below,
    Runs* runs, double* gains,
) noexcept nogil:
    """List the cuts to score from start to stop, and bar them all meanwhile. Plain runs have no ties and no minimum."""
    cdef const int32_t* classes = tables.classes
    cdef const int64_t* units = tables.units
    cdef Py_ssize_t i, n = 0, last = tables.n_rows - 1, slot = entries[start] & SLOT
    cdef int32_t own_class = classes[slot], next_class
    cdef int64_t total = below[0]
    cdef uint32_t scored = NEXT_TO_TIES if tables.may_skip_runs else EVERY_CUT
    cdef uint32_t ties = 2 * (start > 0 and are_tied(entries[start - 1], entries[start]))
    ties += are_tied(entries[start], entries[start + 1])
    for i in range(start, stop):
        total += units[slot]
        slot = entries[i + 1] & SLOT
        next_class = classes[slot]
        runs.last[n], runs.units_below[n], gains[i * LANES] = <int32_t>i, total, -INFINITY
        if are_plain:
            n += next_class != own_class
        else:
            ties = (2 * ties + are_tied(entries[i + 1], entries[min(i + 2, last)])) & 7
            n += (next_class != own_class) | (scored >> ties & 1)
        own_class = next_class
    below[0] = total
    return n


cdef inline double scan_list(ScanTables tables, const uint32_t* entries, bint are_plain, double* gains) noexcept nogil:
    """Write the gains, LANES apart, and return the largest."""
    cdef double* class_below = tables.lane_sums
    cdef double* class_terms = tables.lane_sums + tables.n_classes
    cdef double most = -INFINITY, terms = 0, last_below = 0, below, term, gain
    cdef Py_ssize_t start = 0, stop, n, i, k, c
    cdef int64_t units_below = 0
    cdef Runs runs
    for c in range(tables.n_classes):
        class_below[c], class_terms[c] = 0, tables.lookup[c]
    while start < tables.n_rows - 1:
        stop = min(start + BLOCK, tables.n_rows - 1)
        if are_plain:
            n = find_runs(&tables, entries, start, stop, True, &units_below, &runs, gains)
        else:
            n = find_runs(&tables, entries, start, stop, False, &units_below, &runs, gains)
        for k in range(n):
            c, below = tables.classes[entries[runs.last[k]] & SLOT], runs.units_below[k] * tables.constant
            runs.weights[4 * k] = class_below[c] = class_below[c] + (below - last_below)
            runs.weights[4 * k + 1] = tables.class_weights[c] - runs.weights[4 * k]
            runs.weights[4 * k + 2], runs.weights[4 * k + 3], last_below = below, tables.weight - below, below
        xlogx_of_all(runs.weights, 4 * n, runs.terms)
        for k in range(n):
            i = runs.last[k]
            c, term = tables.classes[entries[i] & SLOT], runs.terms[4 * k] + runs.terms[4 * k + 1]
            terms += term - class_terms[c]
            class_terms[c] = term
            gain = terms - runs.terms[4 * k + 2] - runs.terms[4 * k + 3] + tables.cut_offsets[i]
            if not are_plain:
                gain += PENALTY[are_tied(entries[i], entries[i + 1])]
                gain += lightness_penalty(&tables, runs.weights[4 * k + 2], runs.weights[4 * k + 3])
            gains[i * LANES], most = gain, max(gain, most)
        start = stop
    return most


cdef void scan_runs(const ScanTables* tables, ScanTask* task) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(task.n_lists):
        task.largest[k] = scan_list(
            tables[0], task.lists[k], tables.may_skip_runs and not task.has_ties, task.gains + k
        )
