from libc.stdint cimport int32_t, int64_t, uint8_t

from dtcore.kernels.encode.layout cimport Layout
from dtcore.kernels.search.state cimport ColumnLimits

cdef enum:
    NO_REST = -1


# One column's codes, as a split reads them.
cdef struct ColumnCodes:
    const uint8_t* by_row       # NULL in a sparse column
    const int32_t* entry_rows   # of a sparse column, rising
    const uint8_t* entry_codes
    int32_t n_entries
    int32_t n_bins              # its codes, and one more if some row is missing
    int32_t rest                # the code whose rows are not counted, or NO_REST


# All the codes of each row, as counting reads them.
cdef struct RowCodes:
    uint8_t* lanes              # rows x n_lanes
    int32_t* lane_bins          # each lane's first bin in a histogram
    int32_t* lane_sizes         # and its number of bins
    int32_t n_lanes
    int32_t n_lane_bins         # of all lanes
    int64_t* entry_start        # by row; NULL if no column is sparse
    int32_t* entry_bins


# The columns in_lanes[start:stop], which share lanes; or one column, which has its own.
cdef struct Bundle:
    int32_t start
    int32_t stop
    int32_t first_bin
    int32_t n_bins
    int32_t n_lanes


cdef class BinnedTable:
    cdef Layout layout          # of each column only `holds`, `n_codes` and `first_bin`
    cdef ColumnCodes* columns
    cdef ColumnLimits* limits
    cdef int32_t* flag_bins         # as `searched`: the upper bin of a number that has only that and its rest; else -1
    cdef RowCodes rows
    cdef Bundle* bundles
    cdef int32_t n_bundles
    cdef int32_t* in_lanes
    cdef int32_t* searched      # the columns that some query can divide, numeric ones first
    cdef readonly int32_t n_searched, n_rows, min_leaf_rows
    cdef bint is_monotonic
    cdef tuple arrays
