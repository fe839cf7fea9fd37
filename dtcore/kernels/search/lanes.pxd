# The types of the scan over presorted lists, which list_scan.pyx explains.

from libc.stdint cimport int32_t, int64_t, uint32_t

from dtcore.kernels.search.state cimport LeafMinimum, is_large_enough

cdef enum:
    LANES = 4
    # A list's entry is rank << 16 | slot. Equal values have equal ranks, and the slot names the row.
    SLOT = 0xFFFF
    MISSING_RANK = 0xFFFF


# What the scans of all columns at one node share. The arrays are growable.
cdef struct ScanTables:
    # Filled in for every criterion.
    Py_ssize_t n_rows
    Py_ssize_t n_slots
    Py_ssize_t n_classes
    double weight
    LeafMinimum leaf_minimum
    bint may_skip_runs          # whether no minimum holds, and only the best cut's gain is wanted
    int32_t* classes            # by slot, numbered among the node's classes
    double* weights             # by slot, if the rows have classes and weights
    double* class_weights
    int32_t* lane_cursors       # room for each lane and class
    double* lane_sums           # twice that room
    # Filled in by the criterion's `prepare_scan`.
    int kind                    # which of its ways to scan suits the node
    double* cut_offsets         # by cut: the part of its gain that is the same in every column
    double constant             # whatever number it needs at every cut
    double* deviations          # by slot, one or two each
    int64_t* units              # by slot: the weight, as a whole number
    int64_t total_units
    double* lookup              # whatever it can look up rather than work out
    int32_t* class_starts       # where each class's part of that starts
    const double* second_lookup  # a second table


# One list under way: the state of the rows below the cut.
cdef struct Lane:
    const uint32_t* entries
    double terms
    double other_terms
    double weight
    int64_t count
    int32_t* cursors            # by class
    double* sums                # two for each class


# Up to LANES lists to scan. The spare lanes repeat the last list, and their results are not read.
cdef struct ScanTask:
    const uint32_t* lists[LANES]
    Py_ssize_t n_lists
    bint has_ties
    double floor                # no cut that gains less matters
    double slack                # nor one that gains so much less than another of the task
    Py_ssize_t step             # from one cut's gains to the next: LANES, or 0 if only `largest` is wanted
    double* gains               # written: cuts x LANES, with -inf for a cut that is barred or cannot be the best
    double largest[LANES]       # written


cdef inline bint are_tied(uint32_t entry, uint32_t other) noexcept nogil:
    return (entry ^ other) <= SLOT


cdef inline bint is_missing(uint32_t entry) noexcept nogil:
    return entry >> 16 == MISSING_RANK


cdef extern from *:
    """
    #include <math.h>
    static const CYTHON_UNUSED double dtcore_penalties[2] = {0, -INFINITY};
    """
    # Added to a gain by whether the cut is barred: a lookup, since a branch would often be mispredicted.
    const double PENALTY "dtcore_penalties"[2]


cdef inline double lightness_penalty(const ScanTables* tables, double below, double above) noexcept nogil:
    """-inf if a side of these weights is too light. Too few rows are barred through `cut_offsets`."""
    return PENALTY[not is_large_enough(tables.leaf_minimum, tables.leaf_minimum.rows, min(below, above))]
