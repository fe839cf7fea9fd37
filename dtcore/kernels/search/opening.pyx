"""Take apart the bins of a numeric column that its bounds left open: read their rows' values, and sort them.

In a large node with little to gain, most stay open. Their rows are then counted into finer bins and bounded again,
which costs a fraction of sorting them.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, fabs, isnan
from libc.stdint cimport uint8_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from dtcore.kernels.common.memory cimport allocate, prefetch, release, reserve
from dtcore.kernels.common.parallel cimport MAX_PARTS, ROWS_PER_PART, count_parts, part_start, run_parts
from dtcore.kernels.common.rows cimport Rows
from dtcore.kernels.common.sorting cimport sort_pairs
from dtcore.kernels.criteria.statistics cimport Histogram, bin_size
from dtcore.kernels.encode.layout cimport MAX_BINS, raw_value
from dtcore.kernels.search.bounds cimport RUN
from dtcore.kernels.search.levels cimport column_levels

cdef enum:
    AHEAD = 24  # values on their way from memory
    MAX_FINE_BINS = MAX_BINS * RUN
    ROWS_PER_NUMBER = 512  # open rows for each number in a bin, from which finer bins pay


# A column with RUN bins for each of the real one's. The histogram's bins follow it in memory.
cdef struct FineColumn:
    Column column
    Histogram histogram
    double lower[MAX_FINE_BINS]
    double bounds[MAX_FINE_BINS]
    uint8_t mixed[MAX_FINE_BINS]
    uint8_t is_open[MAX_FINE_BINS]


cdef struct ReadingJob:
    const Rows* rows
    const Column* column
    int32_t* found_rows
    Pair* row_values
    uint8_t is_wanted[MAX_BINS + 1]
    int32_t ends[MAX_PARTS + 1]  # how many rows each part found; then, where its values end


cdef void mark_open(const Column* column, const ColumnBounds* bounds, double floor, uint8_t* is_open) noexcept nogil:
    """Mark the bins that hold, or border on, a cut that can reach `floor`."""
    cdef int32_t run, code
    memset(is_open, 0, column.n_codes)
    for run in range((column.n_codes + RUN - 1) // RUN):
        if not isnan(bounds.by_bin[run * RUN]):
            for code in range(run * RUN, min((run + 1) * RUN, column.n_codes)):
                is_open[code] = bounds.by_bin[code] >= floor and bounds.by_bin[code] > -INFINITY


cdef void find_rows(void* context, int32_t part, int32_t n_parts) noexcept nogil:
    """List a part's rows in wanted bins at the start of its stretch of `found_rows`."""
    cdef ReadingJob* job = <ReadingJob*>context
    cdef const uint8_t* codes = job.rows.codes + job.column.byte
    cdef const uint8_t* wanted = job.is_wanted
    cdef Py_ssize_t stride = job.rows.width, n = 0, a, b, c, d
    cdef int32_t i = part_start(job.rows.n, part, n_parts), stop = part_start(job.rows.n, part + 1, n_parts)
    cdef int32_t* found = job.found_rows + i
    while stop - i >= 4:  # Loads that stand before the stores need not wait for their addresses.
        a, b = wanted[codes[i * stride]], wanted[codes[(i + 1) * stride]]
        c, d = wanted[codes[(i + 2) * stride]], wanted[codes[(i + 3) * stride]]
        found[n] = i
        found[n + a] = i + 1
        found[n + a + b] = i + 2
        found[n + a + b + c] = i + 3
        n += a + b + c + d
        i += 4
    while i < stop:
        found[n] = i
        n += wanted[codes[i * stride]]
        i += 1
    job.ends[part + 1] = <int32_t>n


cdef void fetch_values(void* context, int32_t part, int32_t n_parts) noexcept nogil:
    """Write the values of the rows that a part found to its stretch of `row_values`."""
    cdef const ReadingJob* job = <ReadingJob*>context
    cdef Rows rows = job.rows[0]
    cdef Column column = job.column[0]
    cdef const int32_t* found = job.found_rows + part_start(rows.n, part, n_parts)
    cdef Pair* pairs = job.row_values + job.ends[part]
    cdef Py_ssize_t i, n = job.ends[part + 1] - job.ends[part]
    cdef Py_ssize_t n_ahead = n if column.ranks == NULL else 0
    for i in range(min(n_ahead, <Py_ssize_t>AHEAD)):
        prefetch(column.raw + rows.ids[found[i]] * column.stride)
    for i in range(n):
        if i + AHEAD < n_ahead:
            prefetch(column.raw + rows.ids[found[i + AHEAD]] * column.stride)
        pairs[i].value = raw_value(&column, rows.ids[found[i]])
        pairs[i].index, pairs[i].bucket = found[i], rows.codes[<Py_ssize_t>found[i] * rows.width + column.byte]


cdef int read_values(BinOpener opener, const Rows* rows, const Column* column, const uint8_t* opened) except -1 nogil:
    """Leave in `row_values` the rows of the open, mixed bins, and return their number."""
    cdef ReadingJob job
    cdef uint8_t any_wanted = 0
    cdef int32_t i, n_threads = opener.histograms.n_threads, n_parts = count_parts(n_threads, rows.n)
    for i in range(column.n_codes):
        job.is_wanted[i] = column.mixed[i] & opened[i]
        any_wanted |= job.is_wanted[i]
    if not any_wanted:
        return 0
    job.rows, job.column, job.is_wanted[column.n_codes], job.ends[0] = rows, column, 0, 0
    reserve(&opener.found_rows, rows.n)
    job.found_rows = opener.found_rows
    run_parts(n_threads, find_rows, &job, n_parts)
    for i in range(n_parts):
        job.ends[i + 1] += job.ends[i]
    reserve(&opener.row_values, 2 * <int64_t>job.ends[n_parts])  # The sort needs as much again.
    job.row_values = opener.row_values
    run_parts(n_threads, fetch_values, &job, n_parts)
    opener.n_opened += job.ends[n_parts]
    return job.ends[n_parts]


cdef void subdivide(Pair* pairs, int32_t n, FineColumn* fine) noexcept nogil:
    """Turn each pair's bin into one of RUN equal parts of the values that the bin holds here.

    Integers that lie close enough together each get a part of their own, which is then not mixed.
    """
    cdef double low[MAX_BINS]
    cdef double high[MAX_BINS]
    cdef double scale[MAX_BINS]
    cdef double value
    cdef int32_t i, code
    cdef bint are_integers = True
    for code in range(MAX_BINS):
        low[code], high[code] = INFINITY, -INFINITY
    for i in range(n):
        code, value = pairs[i].bucket, pairs[i].value
        if not low[code] <= value <= high[code]:
            low[code], high[code] = min(value, low[code]), max(value, high[code])
        are_integers = are_integers and fabs(value) < 1 << 30 and <int32_t>value == value
    for code in range(MAX_BINS):
        scale[code] = (RUN - 0.01) / (high[code] - low[code]) if low[code] < high[code] else 0
        if are_integers and 0 <= high[code] - low[code] < RUN:
            scale[code] = 1
            for i in range(RUN):
                fine.lower[code * RUN + i], fine.mixed[code * RUN + i] = low[code] + i, False
    for i in range(n):
        code = pairs[i].bucket
        pairs[i].bucket *= RUN
        if 0 < scale[code] < INFINITY:
            pairs[i].bucket += <int32_t>((pairs[i].value - low[code]) * scale[code])


cdef int32_t refine(
    BinOpener opener, Search search, const Column* column, const uint8_t* is_open, int32_t n, double* floor,
    FineColumn* fine,
) except -1 nogil:
    """Fill in `fine` and bound it. Of the n rows read, keep those in its open, mixed bins; return how many."""
    cdef const Histogram* histogram = search.node.histogram
    cdef size_t size = bin_size(histogram)
    cdef char* bins = <char*>(fine + 1)
    cdef Pair* pairs = opener.row_values
    cdef ColumnBounds bounds
    cdef Pair pair
    cdef uint8_t is_kept[MAX_FINE_BINS]
    cdef uint8_t any_kept = False
    cdef int32_t i, code, n_kept = 0
    fine.column, fine.histogram = column[0], histogram[0]
    fine.column.n_codes, fine.column.first_bin = column.n_codes * RUN, 0
    fine.column.lower, fine.column.mixed, fine.histogram.bins = fine.lower, fine.mixed, bins
    memset(bins, 0, fine.column.n_codes * size)
    for code in range(column.n_codes + 1):  # A bin that was not read goes whole to the first of its fine bins.
        if code == column.n_codes or not (is_open[code] and column.mixed[code]):
            memcpy(bins + code * RUN * size, <char*>histogram.bins + (column.first_bin + code) * size, size)
    for code in range(column.n_codes):
        memset(fine.mixed + code * RUN, column.mixed[code], RUN)
        for i in range(RUN):
            fine.lower[code * RUN + i] = column.lower[code]
    subdivide(pairs, n, fine)
    opener.histograms.count_pairs(&fine.histogram, &search.node.rows, pairs, n)

    bounds.by_bin = fine.bounds
    opener.criterion.bound_column(search, &fine.histogram, &fine.column, floor, &bounds)
    mark_open(&fine.column, &bounds, floor[0] - opener.slack, fine.is_open)
    for code in range(column.n_codes):
        if not is_open[code]:
            memset(fine.is_open + code * RUN, False, RUN)
    for i in range(fine.column.n_codes):
        is_kept[i] = fine.is_open[i] & fine.mixed[i]
        any_kept |= is_kept[i]
    for i in range(n if any_kept else 0):
        pair = pairs[i]  # Read after the store, it would wait for that.
        pairs[n_kept] = pair
        n_kept += is_kept[pair.bucket]
    return n_kept


@cython.final
cdef class BinOpener:
    def __cinit__(self, HistogramCounter histograms not None):
        self.criterion = histograms.criterion
        self.histograms = histograms

    def __dealloc__(self):
        release(&self.found_rows, &self.row_values)

    cdef int open_column(
        self, Search search, const Column* column, const ColumnBounds* bounds, double* floor, ColumnLevels* levels
    ) except -1 nogil:
        """The column's levels, with every cut that can reach `floor`; or with every cut, if `bounds` is NULL.

        Costs a pass over the node's codes of the column, and O(1) for each row in an open, mixed bin.
        """
        cdef const Histogram* histogram = search.node.histogram
        cdef uint8_t open_bins[MAX_BINS]
        cdef const uint8_t* is_open = open_bins
        cdef FineColumn* fine = NULL
        if bounds == NULL:
            memset(open_bins, 1, MAX_BINS)
        else:
            mark_open(column, bounds, floor[0] - self.slack, open_bins)
        cdef int32_t n = 0 if column.mixed == NULL else read_values(self, &search.node.rows, column, is_open)
        if n > ROWS_PER_PART:  # Sorting every column of a large node takes long, so Ctrl-C is heard between them.
            with gil:
                PyErr_CheckSignals()
        try:
            if bounds != NULL and n // ROWS_PER_NUMBER > histogram.width:
                fine = <FineColumn*>allocate(sizeof(FineColumn) + (MAX_FINE_BINS + 1) * bin_size(histogram))
                n = refine(self, search, column, is_open, n, floor, fine)
                histogram, column, is_open = &fine.histogram, &fine.column, fine.is_open
            sort_pairs(self.row_values, n)
            self.histograms.to_levels(search.node, histogram, column, is_open, self.row_values, n)
            levels[0] = column_levels(&self.histograms.levels.table, search.node, column)
        finally:
            free(fine)
        return 0
