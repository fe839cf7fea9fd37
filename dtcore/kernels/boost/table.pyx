"""The training rows of a boosted model, as a byte for each cell: by row for counting, and by column for splitting.

Where most rows of a column have one code, its rest, only the others are counted. The rest follows by subtraction.

    a dense column                   has a lane: a byte in every row
    dense columns with a rest        share lanes, as a bundle. The 40 flags of a one-hot column need only one
    sparse columns                   are listed, as the entries of each row
"""

cimport cython
from libc.stdlib cimport free
from libc.string cimport memset

from dtcore.kernels.common.memory cimport allocate_zeros, release, reserve
from dtcore.kernels.encode.layout cimport CATEGORIES, MAX_BINS, NUMBERS, Column

cdef enum:
    BLOCK_ROWS = 1024
    RARE = 4  # A dense column has a rest if at most one row in so many has another code.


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
    cdef int64_t n_others = n_rows - counts[0][commonest]
    column.rest = absent if column.by_row == NULL else <int32_t>commonest if RARE * n_others <= n_rows else NO_REST
    return n_others


cdef int32_t most_in_a_row(BinnedTable self, const Bundle* bundle) noexcept nogil:
    """The most of the bundle's columns in which one row is not at the rest."""
    cdef uint8_t counts[BLOCK_ROWS]
    cdef uint8_t most = 0, rest
    cdef const uint8_t* codes
    cdef Py_ssize_t start = 0, n, i, k
    while start < self.n_rows:
        n = min(<Py_ssize_t>BLOCK_ROWS, self.n_rows - start)
        memset(counts, 0, n)
        for k in range(bundle.start, bundle.stop):
            codes, rest = self.columns[self.in_lanes[k]].by_row + start, self.columns[self.in_lanes[k]].rest
            for i in range(n):
                counts[i] += codes[i] != rest
        for i in range(n):
            most = max(most, counts[i])
        start += n
    return most


cdef int place_bins(BinnedTable self, int32_t column) except -1:
    if (<int64_t>self.layout.n_bins + MAX_BINS) >> 31:
        raise ValueError("the columns have more than 2,147,483,647 bins in all; a smaller max_bins gives fewer")
    self.layout.columns[column].first_bin = self.layout.n_bins
    self.layout.n_bins += self.columns[column].n_bins
    return 0


cdef int plan_bundles(BinnedTable self) except -1:
    """Give every searched column its bins. Those of a bundle adjoin, and a byte can tell them all apart."""
    cdef int32_t k, j, n = 0, has_rest
    cdef Bundle* last = NULL
    reserve(&self.bundles, self.n_searched)
    reserve(&self.in_lanes, self.n_searched)
    for has_rest in range(2):
        last = NULL
        for k in range(self.n_searched):
            j = self.searched[k]
            if self.columns[j].by_row == NULL or (self.columns[j].rest != NO_REST) != has_rest:
                continue
            if not has_rest or last == NULL or last.n_bins + self.columns[j].n_bins > MAX_BINS:
                last = &self.bundles[self.n_bundles]
                last[0] = Bundle(start=n, stop=n, first_bin=self.layout.n_bins, n_bins=0, n_lanes=1)
                self.n_bundles += 1
            place_bins(self, j)
            self.in_lanes[n], last.stop, last.n_bins = j, n + 1, last.n_bins + self.columns[j].n_bins
            n += 1
    for k in range(self.n_searched):
        if self.columns[self.searched[k]].by_row == NULL:
            place_bins(self, self.searched[k])
    return 0


cdef int find_flags(BinnedTable self) except -1:
    """Words, members and one-hot columns are flags. There may be so many that the search must skip most quickly."""
    cdef const Column* column
    cdef int32_t k, j
    reserve(&self.flag_bins, self.n_searched)
    for k in range(self.n_searched):
        j, self.flag_bins[k] = self.searched[k], -1
        column = &self.layout.columns[j]
        if column.holds == NUMBERS and column.n_codes == 2 == self.columns[j].n_bins and self.columns[j].rest == 0:
            self.flag_bins[k] = column.first_bin + 1
    return 0


cdef void fill_bundle(
    BinnedTable self, const Bundle* bundle, Py_ssize_t start, Py_ssize_t n, uint8_t* out
) noexcept nogil:
    """Write the bundle's lanes for n rows. A lane that a row does not need points at a rest, whose count is ignored."""
    cdef const ColumnCodes* column = &self.columns[self.in_lanes[bundle.start]]
    cdef const uint8_t* codes = column.by_row + start
    cdef Py_ssize_t width = self.rows.n_lanes, i, k, lane
    cdef uint8_t n_used[BLOCK_ROWS]
    cdef int32_t offset = 0
    if bundle.stop - bundle.start == 1:
        for i in range(n):
            out[i * width] = codes[i]
        return
    memset(n_used, 0, n)
    for lane in range(bundle.n_lanes):
        for i in range(n):
            out[i * width + lane] = column.rest
    for k in range(bundle.start, bundle.stop):
        column = &self.columns[self.in_lanes[k]]
        for i in range(n):
            if column.by_row[start + i] != column.rest:
                out[i * width + n_used[i]] = offset + column.by_row[start + i]
                n_used[i] += 1
        offset += column.n_bins


cdef int fill_lanes(BinnedTable self) except -1 nogil:
    cdef Py_ssize_t start = 0, n, lane, k
    cdef Bundle* bundle
    for k in range(self.n_bundles):
        bundle = &self.bundles[k]
        if bundle.stop - bundle.start > 1:
            bundle.n_lanes = most_in_a_row(self, bundle)
        reserve(&self.rows.lane_bins, self.rows.n_lanes + bundle.n_lanes)
        reserve(&self.rows.lane_sizes, self.rows.n_lanes + bundle.n_lanes)
        for lane in range(self.rows.n_lanes, self.rows.n_lanes + bundle.n_lanes):
            self.rows.lane_bins[lane], self.rows.lane_sizes[lane] = bundle.first_bin, bundle.n_bins
            self.rows.n_lane_bins += bundle.n_bins
        self.rows.n_lanes += bundle.n_lanes
    reserve(&self.rows.lanes, <int64_t>self.rows.n_lanes * self.n_rows)
    while start < self.n_rows:
        n, lane = min(<Py_ssize_t>BLOCK_ROWS, self.n_rows - start), 0
        for k in range(self.n_bundles):
            fill_bundle(self, &self.bundles[k], start, n, self.rows.lanes + start * self.rows.n_lanes + lane)
            lane += self.bundles[k].n_lanes
        start += n
    return 0


cdef void visit_entries(BinnedTable self, int64_t* places, int32_t* bins) noexcept nogil:
    """Advance places[row] for each entry, and unless `bins` is NULL, first write the entry's bin there."""
    cdef const ColumnCodes* column
    cdef int32_t k, i, row, code, first_bin
    for k in range(self.n_searched):
        column, first_bin = &self.columns[self.searched[k]], self.layout.columns[self.searched[k]].first_bin
        for i in range(column.n_entries):
            row, code = column.entry_rows[i], column.entry_codes[i]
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
        self.arrays = dense, entry_rows, entry_codes
        self.n_rows, self.layout.n_columns, self.min_leaf_rows = dense.shape[1], n_columns, min_leaf_rows
        self.layout.columns = <Column*>allocate_zeros(n_columns * sizeof(Column))
        self.columns = <ColumnCodes*>allocate_zeros(n_columns * sizeof(ColumnCodes))
        self.limits = <ColumnLimits*>allocate_zeros(n_columns * sizeof(ColumnLimits))
        self.searched = <int32_t*>allocate_zeros(n_columns * sizeof(int32_t))
        cdef uint8_t[::1] is_divisible = bytearray(n_columns)
        for j in range(n_columns):
            column, k = &self.columns[j], j - n_dense
            if k < 0:
                column.by_row = &dense[j, 0]
            else:
                column.entry_rows, column.entry_codes = &entry_rows[start[k]], &entry_codes[start[k]]
                column.n_entries = start[k + 1] - start[k]
            is_divisible[j] = survey(column, n_codes[j], self.n_rows, -1 if k < 0 else absent[k]) >= min_leaf_rows
            self.layout.columns[j].holds = CATEGORIES if is_categorical[j] else NUMBERS
            self.layout.columns[j].n_codes, self.limits[j].direction = n_codes[j], directions[j]
            self.is_monotonic |= directions[j] != 0
        for k in range(2):
            for j in range(n_columns):
                if is_divisible[j] and is_categorical[j] == k:
                    self.searched[self.n_searched] = j
                    self.n_searched += 1
        plan_bundles(self)
        find_flags(self)
        with nogil:
            fill_lanes(self)
            if n_dense < n_columns:
                fill_entries(self)

    def __dealloc__(self):
        free(self.layout.columns)
        free(self.columns)
        free(self.limits)
        free(self.searched)
        free(self.rows.entry_start)
        release(&self.rows.lanes, &self.rows.lane_bins, &self.rows.lane_sizes, &self.rows.entry_bins)
        release(&self.bundles, &self.in_lanes, &self.flag_bins)
