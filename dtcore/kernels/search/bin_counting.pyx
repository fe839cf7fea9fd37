"""Count rows into a histogram's bins, a block at a time.

Adding to one bin over and over makes each row wait for the last. So four columns are counted side by side.
"""

from libc.stdint cimport uint8_t
from libc.string cimport memset

from dtcore.kernels.common.parallel cimport part_start
from dtcore.kernels.common.rows cimport slice_rows
from dtcore.kernels.common.vectors cimport USES_AVX2, avx2_void, inlined_void
from dtcore.kernels.criteria.statistics cimport CLASS_WEIGHTS, TARGET_SUMS, WHOLE_WEIGHTS, bin_size, count_t

cdef enum:
    BLOCK = 512  # rows whose codes stay in the first-level cache while all columns are counted


cdef struct Block:
    Rows rows
    int32_t sign
    int32_t places[BLOCK]                       # of each row's class in a bin
    double row_bins[MAX_TARGET_WIDTH * BLOCK]   # for a numeric target: each row as a bin, times the sign


cdef inline void add_class_counts(
    void** bins, const uint8_t** codes, int n_columns, const int32_t* places, const Rows* rows, Py_ssize_t width,
    int32_t sign,
) noexcept nogil:
    """Add `sign` for each row to up to four columns. `places` are the rows' classes within a bin."""
    cdef int32_t* a = <int32_t*>bins[0]
    cdef int32_t* b = <int32_t*>bins[1]
    cdef int32_t* c = <int32_t*>bins[2]
    cdef int32_t* d = <int32_t*>bins[3]
    cdef const uint8_t* row = codes[0]
    cdef Py_ssize_t second = codes[1] - row, third = codes[2] - row, fourth = codes[3] - row
    cdef Py_ssize_t n = rows.n, stride = rows.width, i, k, place
    if n_columns == 4:
        for i in range(n):
            place = places[i]
            a[row[0] * width + place] += sign
            b[row[second] * width + place] += sign
            c[row[third] * width + place] += sign
            d[row[fourth] * width + place] += sign
            row += stride
    else:
        for k in range(n_columns):
            for i in range(n):
                (<int32_t*>bins[k])[codes[k][i * stride] * width + places[i]] += sign


cdef inline void add_class_weights(
    void** bins, const uint8_t** codes, int n_columns, const int32_t* places, const Rows* rows, Py_ssize_t width,
    count_t sign,
) noexcept nogil:
    cdef Py_ssize_t n = rows.n, stride = rows.width, i, j, place
    cdef const double* weights = rows.weights
    cdef count_t weight
    cdef count_t* bin
    for i in range(n):
        place, weight = places[i], <count_t>weights[i] * sign
        for j in range(4):
            if j < n_columns:
                bin = <count_t*>bins[j] + codes[j][i * stride] * width
                bin[place] += weight
                bin[width - 1] += sign


cdef inline inlined_void add_target_sums(
    void** bins, const uint8_t** codes, int n_columns, const double* row_bins, const Rows* rows, Py_ssize_t width
) noexcept nogil:
    """Add each row's own bin to that of its code. All loads stand before the stores, so they go in vectors."""
    cdef double own[MAX_TARGET_WIDTH]
    cdef double sums[MAX_TARGET_WIDTH]
    cdef double* column_bins[4]
    cdef const uint8_t* column_codes[4]
    cdef double* bin
    cdef Py_ssize_t n = rows.n, stride = rows.width, i, j, k
    for j in range(4):
        column_bins[j], column_codes[j] = <double*>bins[j], codes[j]
    for i in range(n):
        for k in range(width):
            own[k] = row_bins[i * width + k]
        for j in range(4):
            if j < n_columns:
                bin = column_bins[j] + column_codes[j][i * stride] * width
                for k in range(width):
                    sums[k] = bin[k] + own[k]
                for k in range(width):
                    bin[k] = sums[k]


cdef avx2_void add_four_sums_in_avx2(
    void** bins, const uint8_t** codes, int n_columns, const double* row_bins, const Rows* rows
) noexcept nogil:
    add_target_sums(bins, codes, n_columns, row_bins, rows, 4)


cdef inline void count_four(
    const Histogram* histogram, const Block* block, void** bins, const uint8_t** codes, int n_columns
) noexcept nogil:
    """Count up to four columns. A constant width folds into the address, or unrolls the loop."""
    cdef Py_ssize_t width = histogram.width
    if histogram.form == TARGET_SUMS:
        if width == 4 and USES_AVX2:
            add_four_sums_in_avx2(bins, codes, n_columns, block.row_bins, &block.rows)
        elif width == 4:
            add_target_sums(bins, codes, n_columns, block.row_bins, &block.rows, 4)
        elif width == MAX_TARGET_WIDTH:
            add_target_sums(bins, codes, n_columns, block.row_bins, &block.rows, MAX_TARGET_WIDTH)
        else:
            add_target_sums(bins, codes, n_columns, block.row_bins, &block.rows, width)
    elif histogram.form == CLASS_WEIGHTS and width == 3 and n_columns == 4:
        add_class_weights(bins, codes, 4, block.places, &block.rows, 3, <double>block.sign)
    elif histogram.form == CLASS_WEIGHTS:
        add_class_weights(bins, codes, n_columns, block.places, &block.rows, width, <double>block.sign)
    elif histogram.form == WHOLE_WEIGHTS:
        add_class_weights(bins, codes, n_columns, block.places, &block.rows, width, block.sign)
    elif width == 2:
        add_class_counts(bins, codes, n_columns, block.places, &block.rows, 2, block.sign)
    else:
        add_class_counts(bins, codes, n_columns, block.places, &block.rows, width, block.sign)


cdef void count_part(void* context, int32_t part, int32_t n_parts) noexcept nogil:
    """The first part of the rows goes to the histogram itself, and each other one to a spare.

    A spare has the opposite sign, since it is then subtracted.
    """
    cdef const CountingJob* job = <CountingJob*>context
    cdef const Histogram* histogram = job.histogram
    cdef char* all_bins = job.spare_bins + (part - 1) * job.histogram_size if part else <char*>histogram.bins
    cdef int32_t start = part_start(job.rows.n, part, n_parts), stop = part_start(job.rows.n, part + 1, n_parts)
    cdef Py_ssize_t size = bin_size(histogram), i, j, k
    cdef void* bins[4]
    cdef const uint8_t* codes[4]
    cdef const Column* column
    cdef Block block
    block.sign = -job.sign if part else job.sign
    for j in range(job.n_columns if part or job.sign > 0 else 0):
        memset(all_bins + job.columns[j].first_bin * size, 0, (job.columns[j].n_codes + 1) * size)
    while start < stop:
        block.rows = slice_rows(job.rows, start, start + min(<int32_t>BLOCK, stop - start))
        start += block.rows.n
        if histogram.form == TARGET_SUMS:
            job.rows_as_bins(&block.rows, histogram.center, block.sign, block.row_bins)
        else:
            for i in range(block.rows.n):
                block.places[i] = job.place_in_bin[block.rows.labels[i]]
        for j in range(0, job.n_columns, 4):
            for k in range(4):
                column = job.columns[min(j + k, job.n_columns - 1)]
                bins[k], codes[k] = all_bins + column.first_bin * size, block.rows.codes + column.byte
            count_four(histogram, &block, bins, codes, min(4, job.n_columns - j))
