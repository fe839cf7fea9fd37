"""Dense statistics of the byte columns, a bin for each code. A child's are its parent's less its siblings'."""

cimport cython
from libc.stdint cimport int64_t
from libc.stdlib cimport free
from libc.string cimport memset

from dtcore.kernels.common.memory cimport allocate, release, reserve
from dtcore.kernels.common.parallel cimport count_parts, run_parts
from dtcore.kernels.common.rows cimport slice_rows, weight_of
from dtcore.kernels.criteria.interface cimport most_statistics
from dtcore.kernels.criteria.statistics cimport (
    CLASS_COUNTS, CLASS_WEIGHTS, TARGET_SUMS, WHOLE_WEIGHTS, Level, LevelTable, Statistic, bin_size, bin_weight,
    count_t, has_integers,
)
from dtcore.kernels.encode.layout cimport BoundLayout, code_value
from dtcore.kernels.search.bin_counting cimport MAX_TARGET_WIDTH, CountingJob, count_part
from dtcore.kernels.search.levels cimport begin_table, next_level

cdef enum:
    ROWS_PER_SPARE = 8192  # for each number in a bin: a part's spare histogram then costs next to nothing
    MAX_PARTS = 64


cdef inline void subtract_range(count_t* bins, const count_t* part, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(start, stop):
        bins[i] -= part[i]


cdef inline double sum_bins(
    const count_t* bins, Py_ssize_t n, Py_ssize_t width, const double* base, double* out
) noexcept nogil:
    """Four numbers at a time, which compilers keep in one register. Returns the sum of all that was added."""
    cdef count_t a, b, c, d, total = 0
    cdef Py_ssize_t i, k = 0
    while k + 4 <= width:
        a = b = c = d = 0
        for i in range(n):
            a += bins[i * width + k]
            b += bins[i * width + k + 1]
            c += bins[i * width + k + 2]
            d += bins[i * width + k + 3]
        out[k], out[k + 1], out[k + 2], out[k + 3] = base[k] + a, base[k + 1] + b, base[k + 2] + c, base[k + 3] + d
        total += a + b + c + d
        k += 4
    while k < width:
        a = 0
        for i in range(n):
            a += bins[i * width + k]
        out[k] = base[k] + a
        total += a
        k += 1
    return total


cdef void add_bins(const Histogram* histogram, int32_t first, int n, const double* base, double* out) noexcept nogil:
    """Write `base` plus n bins to `out`. Both are n_sums doubles and then the rows, and they may be the same."""
    cdef Py_ssize_t width = histogram.width
    if not has_integers(histogram):
        sum_bins(<const double*>histogram.bins + first * width, n, width, base, out)
    elif histogram.form == WHOLE_WEIGHTS:
        sum_bins(<const int32_t*>histogram.bins + first * width, n, width, base, out)
    elif width == 2 and n == 16:
        out[2] = base[2] + sum_bins(<const int32_t*>histogram.bins + first * width, 16, 2, base, out)
    else:
        out[width] = base[width] + sum_bins(<const int32_t*>histogram.bins + first * width, n, width, base, out)


cdef void add_bin_level(
    LevelTable* table, const Histogram* histogram, const Column* column, int32_t code, const double* sums
) noexcept nogil:
    """Add the level that has these sums, unless it has no rows."""
    if sums[histogram.n_sums] == 0:
        return
    cdef Level* level = next_level(table, code, code_value(column, code))
    cdef Statistic* out = table.statistics + level.start
    cdef int32_t k, n = 0
    level.rows, level.weight = <int32_t>sums[histogram.n_sums], bin_weight(histogram, sums)
    for k in range(histogram.n_statistics):
        out[n] = Statistic(histogram.indices[k], sums[k])
        n += sums[k] > 0 or histogram.form == TARGET_SUMS
    if histogram.form == TARGET_SUMS:
        out[0].value -= level.weight * (table.center - histogram.center)
    level.n_statistics = n
    table.n_statistics += n


cdef inline void place_classes(int32_t* place_in_bin, const Histogram* histogram) noexcept nogil:
    cdef int32_t k
    for k in range(histogram.n_statistics):
        place_in_bin[histogram.indices[k]] = k


@cython.final
cdef class HistogramCounter:
    """Of the columns that its methods are given, those that are not bytes are passed over."""

    def __cinit__(self, BoundLayout columns not None, LevelCounter levels not None):
        self.layout, self.criterion, self.levels, self.n_threads = &columns.layout, levels.criterion, levels, 1
        self.place_in_bin = <int32_t*>allocate(self.criterion.n_statistics * sizeof(int32_t))

    def __dealloc__(self):
        free(self.place_in_bin)
        release(&self.byte_columns, &self.spare_bins, &self.bin_sums)

    cdef Histogram* new_histogram(self, const Node* node, const Histogram* like) except NULL nogil:
        """One block of memory, not yet counted into, with the statistics and center of `like` or else of the node."""
        cdef Histogram head
        cdef int32_t k
        if like != NULL:
            head = like[0]
        else:
            head.form = WHOLE_WEIGHTS if self.has_whole_weights else CLASS_WEIGHTS
            head.form = CLASS_COUNTS if node.rows.weights == NULL else head.form
            head.form = head.form if self.criterion.counts_classes else TARGET_SUMS
            head.n_statistics, head.n_sums = node.n_statistics, doubles_per_bin(self.criterion, node) - 1
            head.width, head.center = head.n_sums + (head.form != CLASS_COUNTS), node.center
        head.magnitude = node.squared_error + node.weight * (node.center - head.center) * (node.center - head.center)
        cdef size_t offset = sizeof(Histogram) + head.n_statistics * sizeof(int32_t)
        cdef Histogram* histogram = <Histogram*>allocate(offset + 64 + bin_size(&head) * self.layout.n_bins)
        head.indices = <int32_t*>(histogram + 1)
        head.bins = <char*>histogram + offset + (-(<size_t>histogram + offset) & 63)  # On a cache line.
        for k in range(head.n_statistics):
            head.indices[k] = node.statistics[k].index if like == NULL else like.indices[k]
        histogram[0] = head
        return histogram

    cdef int count(
        self, Histogram* histogram, const Rows* rows, const int32_t* columns, int32_t n_columns, int sign
    ) except -1 nogil:
        """Overwrite the columns' bins with the statistics of `rows` (sign 1), or take those rows out (sign -1).

        O(rows x columns), plus the bins when overwriting.
        """
        cdef size_t size = bin_size(histogram) * self.layout.n_bins
        cdef int32_t j, n_bytes = 0
        cdef int32_t n_parts = <int32_t>min(max(rows.n // (ROWS_PER_SPARE * <int64_t>histogram.width), 1), MAX_PARTS)
        if histogram.form != TARGET_SUMS:  # Sums of targets round, so their parts must not depend on the threads.
            n_parts = min(n_parts, count_parts(self.n_threads, rows.n))
        while n_parts & (n_parts - 1):  # A power of two leaves no odd part for one thread to finish alone.
            n_parts &= n_parts - 1
        reserve(&self.spare_bins, (n_parts - 1) * size)
        reserve(&self.byte_columns, n_columns)
        for j in range(n_columns):
            self.byte_columns[n_bytes] = &self.layout.columns[columns[j]]
            n_bytes += self.layout.columns[columns[j]].byte >= 0
        place_classes(self.place_in_bin, histogram)
        cdef CountingJob job = CountingJob(
            histogram, rows, self.byte_columns, n_bytes, sign, self.place_in_bin, self.spare_bins, size,
            self.criterion.rows_as_bins,
        )
        run_parts(self.n_threads, count_part, &job, n_parts)
        for j in range(n_parts - 1):
            self.subtract(histogram, self.spare_bins + j * size, columns, n_columns)
        return 0

    cdef void count_pairs(self, Histogram* histogram, const Rows* rows, const Pair* pairs, int32_t n) noexcept nogil:
        """Add the row that each pair's index names to the bin that its bucket names."""
        cdef Py_ssize_t width = histogram.width, i, k
        cdef double row_bin[MAX_TARGET_WIDTH]
        cdef double* bin
        cdef int32_t* counts
        cdef Rows row
        place_classes(self.place_in_bin, histogram)
        for i in range(n):
            if has_integers(histogram):
                counts = <int32_t*>histogram.bins + pairs[i].bucket * width
                counts[self.place_in_bin[rows.labels[pairs[i].index]]] += <int32_t>weight_of(rows, pairs[i].index)
                if histogram.form == WHOLE_WEIGHTS:
                    counts[width - 1] += 1
                continue
            bin = <double*>histogram.bins + pairs[i].bucket * width
            if histogram.form == CLASS_WEIGHTS:
                bin[self.place_in_bin[rows.labels[pairs[i].index]]] += rows.weights[pairs[i].index]
                bin[width - 1] += 1
            else:
                row = slice_rows(rows, pairs[i].index, pairs[i].index + 1)
                self.criterion.rows_as_bins(&row, histogram.center, 1, row_bin)
                for k in range(width):
                    bin[k] += row_bin[k]

    cdef void subtract(
        self, Histogram* histogram, const void* bins, const int32_t* columns, int32_t n_columns
    ) noexcept nogil:
        """Take out the bins of a histogram that was made like this one. O(bins x statistics)."""
        cdef const Column* column
        cdef Py_ssize_t j, start, stop
        for j in range(n_columns):
            column = &self.layout.columns[columns[j]]
            if column.byte >= 0:
                start = <Py_ssize_t>column.first_bin * histogram.width
                stop = start + <Py_ssize_t>(column.n_codes + 1) * histogram.width
                if has_integers(histogram):
                    subtract_range(<int32_t*>histogram.bins, <const int32_t*>bins, start, stop)
                else:
                    subtract_range(<double*>histogram.bins, <const double*>bins, start, stop)

    cdef int to_levels(
        self, const Node* node, const Histogram* histogram, const Column* column, const uint8_t* is_open,
        const Pair* pairs, int32_t n_pairs,
    ) except -1 nogil:
        """Write one column's levels to the level counter's table.

        With `is_open` NULL, each bin is a level. Otherwise each run of closed bins is one level, and an open bin that
        mixes values is taken apart into a level for each. The rows of all such bins are in `pairs`, sorted by value.
        """
        cdef LevelTable* table = &self.levels.table
        cdef int32_t size = histogram.n_sums + 1, code = 0, n_bins
        reserve(&self.bin_sums, 2 * size)
        cdef double* zeros = self.bin_sums
        cdef double* sums = zeros + size
        memset(zeros, 0, size * sizeof(double))
        begin_table(
            table, node, <int64_t>n_pairs + column.n_codes + 1,
            most_statistics(self.criterion, node, n_pairs, n_pairs) + (column.n_codes + 1LL) * histogram.n_statistics,
        )
        while code <= column.n_codes:
            n_bins = 1
            while is_open != NULL and code + n_bins < column.n_codes and not (is_open[code] or is_open[code + n_bins]):
                n_bins += 1
            add_bins(histogram, column.first_bin + code, n_bins, zeros, sums)
            if n_pairs and code < column.n_codes and is_open[code] and column.mixed[code]:
                self.levels.add_values(node, column, pairs, <int32_t>sums[size - 1])
                pairs += <int32_t>sums[size - 1]
            else:
                add_bin_level(table, histogram, column, code, sums)
            code += n_bins
        return 0
