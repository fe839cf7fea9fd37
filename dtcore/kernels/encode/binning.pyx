"""Give each numeric cell a byte: the bin it falls in.

Bins only narrow the search. Where one mixes several values, growth reads the values themselves, so the tree does not
depend on the edges and a sample is enough to place them. No column is ever sorted whole.
"""

cimport cython
from cython cimport floating
from libc.math cimport NAN
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from dtcore.kernels.common.memory cimport allocate, allocate_zeros
from dtcore.kernels.common.random cimport scramble
from dtcore.kernels.common.sorting cimport Pair
from dtcore.kernels.encode.edges cimport (
    BinGrid, GridScale, StridedValues, cell_of, fit_grid, load, make_grid, place_edges,
)
from dtcore.kernels.encode.layout cimport MAX_BINS

import numpy as np

cdef enum:
    SAMPLE_ROWS = 2048
    BLOCK_ROWS = 512
    MAX_ADJACENT = 64  # Columns of integers that are encoded together, in vectors.
    LOWER_WIDTH = 2 * MAX_BINS  # A column's edges are padded with NaN, so that a binary search may step past them.


cdef struct BinnedColumn:
    StridedValues cells
    int32_t byte  # Its position in a row of codes.
    BinGrid grid


cdef uint8_t IDENTITY[MAX_BINS]
IDENTITY[:] = list(range(MAX_BINS))


cdef inline bint write_by_search(
    const BinnedColumn* source, const double* lower, bint exact, const double* values, Py_ssize_t n,
    uint8_t* out, Py_ssize_t width,
) noexcept nogil:
    """Write n values' bins to out[::width], by a binary search from each one's cell, a step at a time for all.

    False only if no value is missing and, in an `exact` column, each is its bin's least.
    """
    cdef GridScale scale = source.grid.scale
    cdef int32_t found[BLOCK_ROWS]  # Each value's cell; after the first step, its bin so far.
    cdef const uint8_t* bin_of = &source.grid.first_bin[0]
    cdef Py_ssize_t i, code, step = source.grid.first_step
    cdef uint64_t bits, expected, suspect = 0
    cdef double zero
    for i in range(n):
        found[i] = cell_of(values[i], scale)
        zero = values[i] - values[i]  # Unless the value is NaN or infinite. Unlike a comparison, this vectorises.
        memcpy(&bits, &zero, 8)
        suspect |= bits
    while step > 1:
        for i in range(n):
            code = bin_of[found[i]]
            found[i] = <int32_t>(code + (step & -<Py_ssize_t>(values[i] >= lower[code + step])))
        bin_of = IDENTITY
        step >>= 1
    for i in range(n):
        code = bin_of[found[i]]
        code += values[i] >= lower[code + 1]
        out[i * width] = <uint8_t>code
        if exact:
            memcpy(&bits, values + i, 8)
            memcpy(&expected, lower + code, 8)
            suspect |= bits ^ expected
    return suspect != 0


cdef inline uint32_t write_distance(floating value, floating shift, uint32_t last, uint8_t* out) noexcept nogil:
    """Write the value's distance from its column's least. Returns 0 if that is an integer from 0 to `last`.

    `shift` takes the least to 1.5 x 2**23, or 2**52 for doubles. Floats there are 1 apart, so the distance stands in
    the low bits, and no step branches. With a least of 3, the float 8 becomes 0x4B400005; 8.25 too, by rounding.
    """
    cdef floating shifted = value + shift, rounding = shifted - shift - value
    cdef uint64_t bits = 0, error = 0
    cdef uint32_t code, wrong
    if floating is float:
        memcpy(&code, &shifted, 4)
        memcpy(&wrong, &rounding, 4)
        code -= 0x4B400000u
    else:
        memcpy(&bits, &shifted, 8)
        memcpy(&error, &rounding, 8)
        code = <uint32_t>bits
        wrong = <uint32_t>(error >> 32) | <uint32_t>error | <uint32_t>(bits >> 32) ^ 0x43380000u
    out[0] = <uint8_t>code
    return wrong | (code | (last - code)) >> 8


cdef void write_distances(
    const floating* values, const BinnedColumn* sources, const double* lower, const int32_t* n_codes,
    Py_ssize_t n_columns, Py_ssize_t n, uint8_t* out, Py_ssize_t width, uint32_t* failed,
) noexcept nogil:
    """Encode n rows of adjacent columns whose bins are consecutive integers.

    `failed` is by column, and not 0 where a value has no bin of its own.
    """
    cdef floating shifts[MAX_ADJACENT]
    cdef uint32_t lasts[MAX_ADJACENT]
    cdef uint32_t wrong[MAX_ADJACENT]
    cdef uint32_t any_wrong = 0
    cdef const floating* row
    cdef Py_ssize_t i, k, stride = sources.cells.stride
    for k in range(n_columns):
        shifts[k] = <floating>(1.5 * (2.0 ** 23 if floating is float else 2.0 ** 52) - lower[k * LOWER_WIDTH])
        lasts[k], wrong[k] = n_codes[k] - 1, 0
    if n_columns == 1:
        for i in range(n):
            row = <const floating*>(<const char*>values + i * stride)
            any_wrong |= write_distance(row[0], shifts[0], lasts[0], out)
            out += width
        failed[0] = any_wrong
        return
    for i in range(n):
        row = <const floating*>(<const char*>values + i * stride)
        for k in range(n_columns):
            wrong[k] |= write_distance(row[k], shifts[k], lasts[k], out + i * width + k)
    memcpy(failed, wrong, n_columns * sizeof(uint32_t))


cdef inline int32_t add_distinct(double* values, int32_t n, double value) noexcept nogil:
    cdef int32_t i
    for i in range(n):
        if values[i] == value:
            return n
    values[n] = value
    return n + 1


@cython.final
cdef class Binner:
    """The numeric columns of a table. Column j has n_codes[j] bins, whose least values are lower[j], then NaN.

    exact[j] says that each of its bins holds one value, as far as its sample shows.
    """

    cdef BinnedColumn* sources
    cdef list bound
    cdef readonly object lower, n_codes, exact
    cdef double[:, ::1] lower_view
    cdef int32_t[::1] n_codes_view
    cdef uint8_t[::1] exact_view

    def __cinit__(self, Py_ssize_t n_columns):
        self.sources = <BinnedColumn*>allocate_zeros(n_columns * sizeof(BinnedColumn))
        self.bound = []
        self.lower_view = self.lower = np.full((n_columns, LOWER_WIDTH), NAN)
        self.n_codes_view = self.n_codes = np.zeros(n_columns, np.int32)
        self.exact_view = self.exact = np.zeros(n_columns, np.uint8)

    def __dealloc__(self):
        free(self.sources)

    def fix_edges(self, Py_ssize_t j, cuts):
        """Give column j a bin between each two of these rising thresholds. Each belongs to the bin below it."""
        self.n_codes[j] = len(cuts) + 1
        with np.errstate(over="ignore"):
            self.lower[j, 0], self.lower[j, 1 : len(cuts) + 1] = -np.inf, np.nextafter(cuts, np.inf)

    def bind(self, Py_ssize_t j, const floating[:] values, int32_t byte):
        """Say where column j is read and written. Edges that are not to be sampled must be fixed before."""
        self.bound.append(values)
        cdef BinnedColumn* source = &self.sources[j]
        source.cells, source.byte = StridedValues(<const char*>&values[0], values.strides[0], floating is float), byte
        if self.n_codes_view[j]:
            make_grid(&source.grid, &self.lower_view[j, 0], self.n_codes_view[j])

    def sample(self, const int32_t[::1] columns, Py_ssize_t n_rows, const double[::1] extra=None):
        """Place the edges of the given columns by a sample of their rows, and the values in `extra`."""
        cdef Py_ssize_t n_extra = 0 if extra is None else extra.shape[0]
        cdef Pair* pairs = <Pair*>allocate(2 * (SAMPLE_ROWS + n_extra) * sizeof(Pair))
        cdef Py_ssize_t size = min(n_rows, <Py_ssize_t>SAMPLE_ROWS), step = n_rows // size, i, k, j
        cdef Py_ssize_t rows[SAMPLE_ROWS]
        cdef int32_t n
        cdef bint has_missing
        with nogil:
            for i in range(size):  # A random row of each stretch, since a table may repeat with any period.
                rows[i] = i * n_rows // size + <Py_ssize_t>(scramble(i) % <uint64_t>step)
            for k in range(columns.shape[0]):
                j, n = columns[k], <int32_t>n_extra
                for i in range(n_extra):
                    pairs[i].value = extra[i]
                for i in range(size):
                    load(&self.sources[j].cells, rows[i], 1, &pairs[n].value)
                    n += pairs[n].value == pairs[n].value  # NaN is left out.
                if n == 0:
                    pairs[0].value, n = 0, 1
                for i in range(MAX_BINS):
                    self.lower_view[j, i] = NAN
                has_missing = n < n_extra + size
                n = place_edges(pairs, n, &self.lower_view[j, 0], &self.exact_view[j])
                self.n_codes_view[j] = fit_grid(&self.sources[j].grid, &self.lower_view[j, 0], n, self.exact_view[j])
                self.sources[j].grid.consecutive &= not has_missing
        free(pairs)

    cdef Py_ssize_t n_adjacent(self, const int32_t* columns, Py_ssize_t n) noexcept nogil:
        """How many of the columns, from the first on, have consecutive bins and adjoin in the table and the codes."""
        cdef const BinnedColumn* first = &self.sources[columns[0]]
        cdef Py_ssize_t k = 1, size = sizeof(float) if first.cells.is_float32 else sizeof(double)
        while (
            k < min(n, <Py_ssize_t>MAX_ADJACENT)
            and columns[k] == columns[0] + k
            and first[k].grid.consecutive
            and first[k].cells.is_float32 == first.cells.is_float32
            and first[k].cells.stride == first.cells.stride
            and first[k].byte == first.byte + k
            and first[k].cells.values == first.cells.values + k * size
        ):
            k += 1
        return k if k >= 8 else 1  # Fewer would not fill a vector.

    cdef void write_adjacent(
        self, Py_ssize_t j, Py_ssize_t n_columns, Py_ssize_t start, Py_ssize_t n, uint8_t* out, Py_ssize_t width,
        uint32_t* failed,
    ) noexcept nogil:
        cdef const BinnedColumn* first = &self.sources[j]
        cdef const char* values = first.cells.values + start * first.cells.stride
        cdef const double* lower = &self.lower_view[j, 0]
        cdef const int32_t* n_codes = &self.n_codes_view[j]
        if first.cells.is_float32:
            write_distances(<const float*>values, first, lower, n_codes, n_columns, n, out, width, failed)
        else:
            write_distances(<const double*>values, first, lower, n_codes, n_columns, n, out, width, failed)

    def encode(self, const int32_t[::1] columns, uint8_t[:, ::1] codes, Py_ssize_t start, Py_ssize_t stop):
        """Write the bytes of rows start:stop, and return the strays: values that are no bin's least.

        Strays show that the sample missed a value of an `exact` column. They come as columns x MAX_BINS, padded with
        NaN; further ones are dropped. O(log bins) a cell.
        """
        result = np.full((columns.shape[0], MAX_BINS), NAN)
        cdef double[:, ::1] strays = result
        cdef int32_t[::1] n_strays = np.zeros(columns.shape[0], np.int32)
        cdef double values[BLOCK_ROWS]
        cdef bint exact, suspect
        cdef const double* lower
        cdef uint8_t* out
        cdef uint8_t missing
        cdef Py_ssize_t width = codes.shape[1], i, j, k, n, first_tried, n_tried
        cdef uint32_t failed[MAX_ADJACENT]
        # Few enough rows that all columns find them in the first-level cache.
        cdef Py_ssize_t block = max(64, min(<Py_ssize_t>BLOCK_ROWS, 4096 // width))
        with nogil:
            while start < stop:
                n = min(block, stop - start)
                first_tried = n_tried = 0  # The columns from the one to the other were last tried without a search.
                for k in range(columns.shape[0]):
                    j = columns[k]
                    lower, missing = &self.lower_view[j, 0], <uint8_t>self.n_codes_view[j]
                    out = &codes[start, self.sources[j].byte]
                    if k >= n_tried and self.sources[j].grid.consecutive:
                        first_tried, n_tried = k, k + self.n_adjacent(&columns[k], columns.shape[0] - k)
                        self.write_adjacent(j, n_tried - k, start, n, out, width, failed)
                    if k < n_tried and not failed[k - first_tried]:
                        continue
                    load(&self.sources[j].cells, start, n, values)
                    exact = self.exact_view[j]
                    if exact:  # Two calls, so that each is compiled for its constant.
                        suspect = write_by_search(&self.sources[j], lower, True, values, n, out, width)
                    else:
                        suspect = write_by_search(&self.sources[j], lower, False, values, n, out, width)
                    for i in range(n if suspect else 0):
                        if values[i] != values[i]:
                            out[i * width] = missing
                        elif exact and values[i] != lower[out[i * width]] and n_strays[k] < MAX_BINS:
                            n_strays[k] = add_distinct(&strays[k, 0], n_strays[k], values[i])
                start += n
        return result
