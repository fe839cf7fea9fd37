"""Count rows into a histogram's bins, a block at a time.

Adding to one bin over and over makes each row wait for the last. So four columns are counted side by side.
Flags, whose codes are 0 and 1, need no bins at all: adding up the rows of each class counts many at once.
"""

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy, memset

from dtcore.kernels.common.parallel cimport part_start
from dtcore.kernels.common.rows cimport slice_rows
from dtcore.kernels.common.vectors cimport USES_AVX2, apart_void, avx2_void, inlined_void
from dtcore.kernels.criteria.statistics cimport (
    CLASS_COUNTS, CLASS_WEIGHTS, TARGET_SUMS, bin_size, count_t,
)

cdef enum:
    BLOCK = 512  # rows at most
    BLOCK_BYTES = 12288  # of codes, which stay in the first-level cache while all columns are counted
    WORDS = 4
    FLAGS = 8 * WORDS  # bytes of a row that are summed at once
    LEAST_FLAGS = 4
    MOST_CLASSES = 32


cdef struct Block:
    Rows rows
    int32_t sign
    int32_t places[BLOCK]                       # of each row's class in a bin
    double row_bins[MAX_TARGET_WIDTH * BLOCK]   # for a numeric target: each row as a bin, times the sign


cdef struct FlagSums:  # Of a block's rows, in FLAGS bytes of their codes.
    int32_t rows[MOST_CLASSES]
    int32_t ones[MOST_CLASSES][FLAGS]   # the odd codes
    uint8_t met[FLAGS]                  # the bits that any code has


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


cdef apart_void count_two_classes(void** bins, const uint8_t** codes, int n_columns, const Block* block) noexcept nogil:
    add_class_counts(bins, codes, n_columns, block.places, &block.rows, 2, block.sign)


cdef apart_void count_many_classes(
    void** bins, const uint8_t** codes, int n_columns, const Block* block, Py_ssize_t width
) noexcept nogil:
    add_class_counts(bins, codes, n_columns, block.places, &block.rows, width, block.sign)


cdef inline void add_class_weights(
    void** bins, const uint8_t** codes, int n_columns, const int32_t* places, const Rows* rows, Py_ssize_t width,
    count_t sign,
) noexcept nogil:
    cdef Py_ssize_t n = rows.n, stride = rows.width, i, j, place
    cdef const double* weights = rows.weights
    cdef count_t weight
    cdef count_t* column_bins[4]
    cdef const uint8_t* column_codes[4]
    cdef count_t* bin
    for j in range(4):
        column_bins[j], column_codes[j] = <count_t*>bins[j], codes[j]
    for i in range(n):
        place, weight = places[i], <count_t>weights[i] * sign
        for j in range(4):
            if j < n_columns:
                bin = column_bins[j] + column_codes[j][i * stride] * width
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


cdef apart_void weigh_classes(
    const Histogram* histogram, const Block* block, void** bins, const uint8_t** codes, int n_columns
) noexcept nogil:
    cdef Py_ssize_t width = histogram.width
    if histogram.form == CLASS_WEIGHTS and width == 3 and n_columns == 4:
        add_class_weights(bins, codes, 4, block.places, &block.rows, 3, <double>block.sign)
    elif histogram.form == CLASS_WEIGHTS:
        add_class_weights(bins, codes, n_columns, block.places, &block.rows, width, <double>block.sign)
    elif width == 3 and n_columns == 4:
        add_class_weights(bins, codes, 4, block.places, &block.rows, 3, block.sign)
    else:
        add_class_weights(bins, codes, n_columns, block.places, &block.rows, width, block.sign)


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
    elif histogram.form != CLASS_COUNTS:
        weigh_classes(histogram, block, bins, codes, n_columns)
    elif width == 2:
        count_two_classes(bins, codes, n_columns, block)
    else:
        count_many_classes(bins, codes, n_columns, block, width)


cdef void sum_flags(const Block* block, Py_ssize_t first_byte, Py_ssize_t n_classes, FlagSums* sums) noexcept nogil:
    """Eight bytes are added as one word, for up to 255 rows, so that none carries."""
    cdef const uint8_t* codes = block.rows.codes + first_byte
    cdef uint64_t few[MOST_CLASSES][WORDS]
    cdef uint64_t word
    cdef uint64_t met[WORDS]
    cdef Py_ssize_t start = 0, width = block.rows.width, i, k, place
    memset(sums.ones, 0, n_classes * sizeof(sums.ones[0]))
    memset(sums.rows, 0, n_classes * sizeof(int32_t))
    memset(met, 0, FLAGS)
    while start < block.rows.n:
        memset(few, 0, n_classes * FLAGS)
        for i in range(start, min(start + 255, block.rows.n)):
            place = block.places[i]
            sums.rows[place] += 1
            for k in range(WORDS):
                memcpy(&word, codes + i * width + 8 * k, 8)
                few[place][k] += word & 0x0101010101010101ULL
                met[k] |= word
        for i in range(n_classes):
            for k in range(FLAGS):
                sums.ones[i][k] += (<const uint8_t*>few[i])[k]
        start += 255
    memcpy(sums.met, met, FLAGS)


cdef inline bint opens_flags(const CountingJob* job, Py_ssize_t j) noexcept nogil:
    """Whether column j and the next few have two codes each, and lie close enough to be summed at once."""
    cdef Py_ssize_t k
    for k in range(j, j + LEAST_FLAGS):
        if k == job.n_columns or job.columns[k].n_codes != 2:
            return False
    return 0 < job.columns[j + LEAST_FLAGS - 1].byte - job.columns[j].byte < FLAGS


cdef inline void add_flag(const FlagSums* sums, int k, int n_classes, int32_t sign, int32_t* bins) noexcept nogil:
    cdef Py_ssize_t c
    for c in range(n_classes):
        bins[c] += sign * (sums.rows[c] - sums.ones[c][k])
        bins[n_classes + c] += sign * sums.ones[c][k]


cdef inline void count_block(const CountingJob* job, const Block* block, char* all_bins) noexcept nogil:
    cdef const Histogram* histogram = job.histogram
    cdef const Column* column
    cdef Py_ssize_t size = bin_size(histogram), first_flag = -FLAGS, j, k
    cdef bint sums_flags = histogram.form == CLASS_COUNTS and histogram.width <= MOST_CLASSES
    cdef FlagSums sums
    cdef void* bins[4]
    cdef const uint8_t* codes[4]
    cdef int n = 0
    sums_flags &= block.rows.width >= FLAGS
    for j in range(job.n_columns):
        column = job.columns[j]
        bins[n], codes[n] = all_bins + column.first_bin * size, block.rows.codes + column.byte
        if sums_flags and not 0 <= column.byte - first_flag < FLAGS and opens_flags(job, j):
            first_flag = min(column.byte, block.rows.width - FLAGS)
            sum_flags(block, first_flag, histogram.width, &sums)
        k = column.byte - first_flag
        if column.n_codes == 2 and 0 <= k < FLAGS and sums.met[k] <= 1:
            add_flag(&sums, k, histogram.width, block.sign, <int32_t*>bins[n])
        else:
            n += 1
        if n == 4 or (n and j + 1 == job.n_columns):
            for k in range(n, 4):
                bins[k], codes[k] = bins[0], codes[0]
            count_four(histogram, block, bins, codes, n)
            n = 0


cdef void count_part(void* context, int32_t part, int32_t n_parts) noexcept nogil:
    """The first part of the rows goes to the histogram itself, and each other one to a spare.

    A spare has the opposite sign, since it is then subtracted.
    """
    cdef const CountingJob* job = <CountingJob*>context
    cdef const Histogram* histogram = job.histogram
    cdef char* all_bins = job.spare_bins + (part - 1) * job.histogram_size if part else <char*>histogram.bins
    cdef int32_t start = part_start(job.rows.n, part, n_parts), stop = part_start(job.rows.n, part + 1, n_parts)
    cdef Py_ssize_t size = bin_size(histogram), i, j
    cdef int32_t block_rows = max(min(BLOCK_BYTES // job.rows.width, <int32_t>BLOCK), BLOCK // 4)
    cdef Block block
    block.sign = -job.sign if part else job.sign
    for j in range(job.n_columns if part or job.sign > 0 else 0):
        memset(all_bins + job.columns[j].first_bin * size, 0, (job.columns[j].n_codes + 1) * size)
    while start < stop:
        block.rows = slice_rows(job.rows, start, start + min(block_rows, stop - start))
        start += block.rows.n
        if histogram.form == TARGET_SUMS:
            job.rows_as_bins(&block.rows, histogram.center, block.sign, block.row_bins)
        else:
            for i in range(block.rows.n):
                block.places[i] = job.place_in_bin[block.rows.labels[i]]
        count_block(job, &block, all_bins)
