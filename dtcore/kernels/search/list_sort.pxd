from libc.stdint cimport int32_t, uint8_t, uint32_t

from dtcore.kernels.common.rows cimport Rows
from dtcore.kernels.common.sorting cimport Pair
from dtcore.kernels.encode.layout cimport Column

cdef enum:
    BATCH = 8  # columns that are sorted side by side


cdef struct SortScratch:  # Growable arrays.
    double* values
    Pair* run_values
    uint32_t* blocks


cdef int sort_lists(
    const Rows* rows, const Column** columns, int32_t n_lists, uint32_t* entries, uint8_t* has_ties,
    SortScratch* scratch,
) except -1 nogil
