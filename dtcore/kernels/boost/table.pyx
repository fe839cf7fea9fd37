"""The training rows of a boosted model, as a byte for each cell: by row for counting, and by column for splitting.

A column is counted in one of two ways. As a lane it has a byte in every row. If most rows have one code, its rest,
only the others are listed, as entries of their rows, and the rest's sums follow by subtraction.
"""

cimport cython
from libc.stdlib cimport free
from libc.string cimport memset

from dtcore.kernels.common.memory cimport allocate_zeros, release, reserve
from dtcore.kernels.encode.layout cimport CATEGORIES, MAX_BINS, NUMBERS, Column, Holds

cdef enum:
    BLOCK_ROWS = 1024
    # The time of counting, in tenths of a lane's.
    ENTRY_COST = 25
    LIST_COST = 60  # of looking at a row's entries at all


cdef int64_t survey(ColumnCodes* column, int32_t n_codes, int32_t n_rows, int32_t absent) noexcept nogil:
    """Find a column's bins and its rest. Returns how many of its rows do not have its commonest code."""
    cdef int32_t counts[4][MAX_BINS]  # Four, so that a run of one code need not wait for its own counter.
    cdef Py_ssize_t i, commonest = 0
    memset(counts, 0, sizeof(counts))
    if column.by_row != NULL:
        for i in range(n_rows):
            counts[i & 3][column.by_row[i]] += 1
    else:
        counts[0][absent] = n_rows - column.n_entries
        for i in range(column.n_entries):
            counts[i & 3][column.entry_codes[i]] += 1
    for i in range(n_codes + 1):
        counts[0][i] += counts[1][i] + counts[2][i] + counts[3][i]
        commonest = i if counts[0][i] > counts[0][commonest] else commonest
    column.n_bins = n_codes + (counts[0][n_codes] > 0 or absent == n_codes)
    column.rest = absent if column.by_row == NULL else <int32_t>commonest
    return n_rows - counts[0][commonest]


cdef int choose_lanes(BinnedTable self, const int64_t* n_others) except -1:
    """A dense column stays listed only if that is quicker, and if enough is gained to pay for the lists."""
    cdef int64_t n_rows = self.n_rows, saved = 0
    cdef bint has_lists = False
    cdef int32_t j, k
    for k in range(self.n_searched):
        j = self.searched[k]
        has_lists |= self.columns[j].by_row == NULL
        saved += max(10 * n_rows - ENTRY_COST * n_others[j], <int64_t>0)
    has_lists |= saved > LIST_COST * n_rows
    for k in range(self.n_searched):
        j = self.searched[k]
        if self.columns[j].by_row != NULL and not (has_lists and ENTRY_COST * n_others[j] < 10 * n_rows):
            self.columns[j].rest = NO_REST
            self.rows.n_lanes += 1
            self.rows.n_lane_bins += self.columns[j].n_bins
    return 0


cdef int fill_lanes(BinnedTable self) except -1 nogil:
    cdef Py_ssize_t n_lanes = self.rows.n_lanes, start = 0, stop, lane, i, k
    cdef const uint8_t* codes
    reserve(&self.rows.lanes, n_lanes * self.n_rows)
    reserve(&self.rows.lane_bins, n_lanes)
    reserve(&self.rows.lane_sizes, n_lanes)
    cdef uint8_t* lanes = self.rows.lanes
    while start < self.n_rows:
        stop, lane = min(start + BLOCK_ROWS, <Py_ssize_t>self.n_rows), 0
        for k in range(self.n_searched):
            if self.columns[self.searched[k]].rest == NO_REST:
                codes = self.columns[self.searched[k]].by_row
                self.rows.lane_bins[lane] = self.layout.columns[self.searched[k]].first_bin
                self.rows.lane_sizes[lane] = self.columns[self.searched[k]].n_bins
                for i in range(start, stop):
                    lanes[i * n_lanes + lane] = codes[i]
                lane += 1
        start = stop
    return 0


cdef void visit_entries(BinnedTable self, int64_t* places, int32_t* bins) noexcept nogil:
    """Advance places[row] for each entry, and unless `bins` is NULL, first write the entry's bin there."""
    cdef const ColumnCodes* column
    cdef int32_t k, i, row, code, first_bin
    for k in range(self.n_searched):
        column, first_bin = &self.columns[self.searched[k]], self.layout.columns[self.searched[k]].first_bin
        if column.rest == NO_REST:
            continue
        for i in range(column.n_entries if column.by_row == NULL else self.n_rows):
            row = column.entry_rows[i] if column.by_row == NULL else i
            code = column.entry_codes[i] if column.by_row == NULL else column.by_row[i]
            if code != column.rest:
                if bins != NULL:
                    bins[places[row]] = first_bin + code
                places[row] += 1


cdef int fill_entries(BinnedTable self) except -1 nogil:
    cdef Py_ssize_t row, n_rows = self.n_rows
    cdef int64_t* start = <int64_t*>allocate_zeros((n_rows + 2) * sizeof(int64_t))
    self.rows.entry_start = start
    visit_entries(self, start + 2, NULL)
    for row in range(n_rows):
        start[row + 2] += start[row + 1]
    reserve(&self.rows.entry_bins, start[n_rows + 1])
    visit_entries(self, start + 1, self.rows.entry_bins)
    return 0


@cython.final
cdef class BinnedTable:
    """Never written to once made, so threads share it. Column j has the codes below n_codes[j], and that for missing.

    The first columns are the rows of `dense`. Sparse column k follows them: it has the entries start[k]:start[k + 1]
    of `entry_rows` and `entry_codes`, and the code absent[k] elsewhere. O(cells + entries).
    """

    def __cinit__(
        self, const uint8_t[::1] is_categorical, const int32_t[::1] n_codes, const int32_t[::1] directions,
        const uint8_t[:, ::1] dense, const int64_t[::1] start, const int32_t[::1] entry_rows,
        const uint8_t[::1] entry_codes, const int32_t[::1] absent, int32_t min_leaf_rows,
    ):
        cdef Py_ssize_t j, k, n_columns = n_codes.shape[0], n_dense = dense.shape[0]
        cdef ColumnCodes* column
        cdef Holds holds
        self.arrays = dense, entry_rows, entry_codes
        self.n_rows, self.layout.n_columns, self.min_leaf_rows = dense.shape[1], n_columns, min_leaf_rows
        self.layout.columns = <Column*>allocate_zeros(n_columns * sizeof(Column))
        self.columns = <ColumnCodes*>allocate_zeros(n_columns * sizeof(ColumnCodes))
        self.limits = <ColumnLimits*>allocate_zeros(n_columns * sizeof(ColumnLimits))
        self.searched = <int32_t*>allocate_zeros(n_columns * sizeof(int32_t))
        cdef int64_t* n_others = <int64_t*>allocate_zeros(n_columns * sizeof(int64_t))
        try:
            for j in range(n_columns):
                column, k = &self.columns[j], j - n_dense
                if k < 0:
                    column.by_row = &dense[j, 0]
                else:
                    column.entry_rows, column.entry_codes = &entry_rows[start[k]], &entry_codes[start[k]]
                    column.n_entries = start[k + 1] - start[k]
                n_others[j] = survey(column, n_codes[j], self.n_rows, -1 if k < 0 else absent[k])
                self.layout.columns[j].holds = CATEGORIES if is_categorical[j] else NUMBERS
                self.layout.columns[j].n_codes, self.limits[j].direction = n_codes[j], directions[j]
                self.is_monotonic |= directions[j] != 0
            for k in range(2):
                holds = CATEGORIES if k else NUMBERS
                for j in range(n_columns):
                    if self.layout.columns[j].holds == holds and n_others[j] >= min_leaf_rows:
                        if (<int64_t>self.layout.n_bins + MAX_BINS) >> 31:
                            raise ValueError("the columns have too many bins in all; a smaller max_bins gives fewer")
                        self.searched[self.n_searched], self.layout.columns[j].first_bin = j, self.layout.n_bins
                        self.n_searched += 1
                        self.layout.n_bins += self.columns[j].n_bins
            choose_lanes(self, n_others)
        finally:
            free(n_others)
        with nogil:
            fill_lanes(self)
            if self.rows.n_lanes < self.n_searched:
                fill_entries(self)

    def __dealloc__(self):
        free(self.layout.columns)
        free(self.columns)
        free(self.limits)
        free(self.searched)
        free(self.rows.entry_start)
        release(&self.rows.lanes, &self.rows.lane_bins, &self.rows.lane_sizes, &self.rows.entry_bins)
