"""Give each numeric cell a byte: the bin it falls in.

Bins only narrow the search. Where one mixes several values, growth reads the values themselves, so the tree does not
depend on the edges and a sample is enough to place them. No column is ever sorted whole.
"""

cimport cython
from libc.math cimport INFINITY, NAN, nextafter
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from .memory cimport allocate, allocate_zeros
from .nodes cimport scramble
from .sorting cimport sort_pairs
from .structs cimport MAX_BINS, Pair

import numpy as np

cdef enum:
    SAMPLE = 2048
    BLOCK = 512
    GRID = 2048
    MAX_CODES = 255  # One code is left for missing.

ctypedef fused float_t:
    float
    double


cdef struct Source:
    const char* values
    Py_ssize_t stride
    bint single
    int32_t byte
    double origin
    double scale
    int32_t step            # the first of the binary search within a cell
    uint8_t cells[GRID]


cdef inline void load(const Source* source, Py_ssize_t start, Py_ssize_t n, double* out) noexcept nogil:
    cdef const char* values = source.values + start * source.stride
    cdef Py_ssize_t i, stride = source.stride
    if source.single:
        for i in range(n):
            out[i] = (<const float*>(values + i * stride))[0]
    else:
        for i in range(n):
            out[i] = (<const double*>(values + i * stride))[0]


cdef int32_t place_edges(Pair* sample, int32_t n, double* lower, uint8_t* whole) noexcept nogil:
    """Write the bins' least values and return their number. `whole` says that each value met has its own bin."""
    cdef int32_t i, run, n_codes = 0, distinct = 0
    cdef double due = 0
    sort_pairs(sample, n)
    for i in range(n):
        distinct += i == 0 or sample[i].value != sample[i - 1].value
    whole[0] = distinct <= MAX_CODES
    if not whole[0]:
        lower[0], n_codes = -INFINITY, 1
    i = 0
    while i < n and n_codes < MAX_CODES:
        run = 1
        while i + run < n and sample[i + run].value == sample[i].value:
            run += 1
        if whole[0]:
            lower[n_codes] = sample[i].value
            n_codes += 1
        elif i >= due or run > n // 32:
            if sample[i].value > lower[n_codes - 1]:
                lower[n_codes] = sample[i].value
                n_codes += 1
            if run > n // 32 and n_codes < MAX_CODES and sample[i].value < INFINITY:
                lower[n_codes] = nextafter(sample[i].value, INFINITY)  # A common value has a bin to itself.
                n_codes += 1
                due = i + run
            else:
                due = i
            due += (n - due) / (MAX_CODES - n_codes + 1) - 0.5
        i += run
    return n_codes


cdef void make_grid(Source* source, const double* lower, int32_t n_codes) noexcept nogil:
    """Lay GRID equal cells over the edges. A value's cell narrows its bin to a few, from cells[cell] on."""
    cdef int32_t code, cell, count, most = 0, first = 0, last = n_codes - 1
    while first < last and lower[first] == -INFINITY:
        first += 1
    last -= first < last and lower[last] == INFINITY
    source.origin = lower[first] if -INFINITY < lower[first] < INFINITY else 0
    source.scale = (GRID - 1) / (lower[last] - lower[first])
    if not 0 < source.scale < INFINITY:
        source.scale = 1
    memset(source.cells, 0, GRID)
    for code in range(1, n_codes):
        source.cells[cell_of(lower[code], source.origin, source.scale)] += 1
    code = 0
    for cell in range(GRID):
        count, source.cells[cell] = source.cells[cell], code
        code += count
        most = max(most, count)
    source.step = 1
    while 2 * source.step <= most:
        source.step *= 2


cdef inline int32_t cell_of(double value, double origin, double scale) noexcept nogil:
    """Never smaller for a larger value. NaN gets 0."""
    value = (value - origin) * scale
    value = value if value > 0 else 0
    return <int32_t>(value if value < GRID - 1 else GRID - 1)


cdef void find_bins(
    const Source* source, const double* lower, const double* values, Py_ssize_t n, int32_t* found
) noexcept nogil:
    """A binary search from each value's cell, a step at a time for all. `lower` is padded with NaN to 2 x MAX_BINS."""
    cdef double origin = source.origin, scale = source.scale
    cdef Py_ssize_t i, code, step = source.step
    for i in range(n):
        found[i] = cell_of(values[i], origin, scale)
    for i in range(n):
        code = source.cells[found[i]]
        found[i] = <int32_t>(code + (step & -<Py_ssize_t>(values[i] >= lower[code + step])))
    while step > 1:
        step >>= 1
        for i in range(n):
            code = found[i]
            found[i] = <int32_t>(code + (step & -<Py_ssize_t>(values[i] >= lower[code + step])))


cdef bint write_bins(
    const double* lower, const double* values, const int32_t* found, Py_ssize_t n, uint8_t* out, Py_ssize_t width
) noexcept nogil:
    """False only if no value is missing and, unless `lower` is NULL, each is its bin's least."""
    cdef uint64_t bits, expected, odd = 0
    cdef Py_ssize_t i
    for i in range(n):
        out[i * width] = <uint8_t>found[i]
        memcpy(&bits, values + i, 8)
        if lower == NULL:
            odd |= ((bits << 1 >> 53) + 1) >> 11  # All exponent bits are set.
        else:
            memcpy(&expected, lower + found[i], 8)
            odd |= bits ^ expected
    return odd != 0


cdef inline bint match_two(
    const char* values, Py_ssize_t stride, const void* pair, size_t size, Py_ssize_t n, uint8_t* out, Py_ssize_t width
) noexcept nogil:
    cdef uint64_t first = 0, second = 0, bits = 0, other = 0
    cdef Py_ssize_t i
    memcpy(&first, pair, size)
    memcpy(&second, <const char*>pair + size, size)
    for i in range(n):
        memcpy(&bits, values + i * stride, size)
        out[i * width] = bits == second
        other |= min(bits ^ first, bits ^ second)
    return other == 0


cdef bint encode_two(
    const Source* source, const double* lower, Py_ssize_t start, Py_ssize_t n, uint8_t* out, Py_ssize_t width
) noexcept nogil:
    """Encode a column of two values by their bits; false if a row has neither."""
    cdef const char* values = source.values + start * source.stride
    cdef float[2] singles = [<float>lower[0], <float>lower[1]]
    if source.single:
        return match_two(values, source.stride, singles, sizeof(float), n, out, width)
    return match_two(values, source.stride, lower, sizeof(double), n, out, width)


@cython.final
cdef class Binner:
    """The numeric columns of a table. Column j has n_codes[j] bins, whose least values are lower[j], then NaN."""

    cdef Source* sources
    cdef list bound
    cdef readonly object lower, n_codes, whole
    cdef double[:, ::1] lower_view
    cdef int32_t[::1] n_codes_view
    cdef uint8_t[::1] whole_view

    def __cinit__(self, Py_ssize_t n_columns):
        self.sources = <Source*>allocate_zeros(n_columns * sizeof(Source))
        self.bound = []
        self.lower_view = self.lower = np.full((n_columns, 2 * MAX_BINS), NAN)
        self.n_codes_view = self.n_codes = np.zeros(n_columns, np.int32)
        self.whole_view = self.whole = np.zeros(n_columns, np.uint8)

    def __dealloc__(self):
        free(self.sources)

    def bind(self, Py_ssize_t j, const float_t[:] values, int32_t byte):
        """Say where column j is read and written. Edges that are not to be sampled must be set before."""
        self.bound.append(values)
        cdef Source* source = &self.sources[j]
        source.values, source.stride = <const char*>&values[0], values.strides[0]
        source.single, source.byte = float_t is float, byte
        if self.n_codes_view[j]:
            make_grid(source, &self.lower_view[j, 0], self.n_codes_view[j])

    def sample(self, const int32_t[::1] columns, Py_ssize_t n_rows, const double[::1] extra=None):
        """Place the edges of the given columns by a sample of their rows, and the values in `extra`."""
        cdef Py_ssize_t n_extra = 0 if extra is None else extra.shape[0]
        cdef Pair* pairs = <Pair*>allocate(2 * (SAMPLE + n_extra) * sizeof(Pair))
        cdef Py_ssize_t size = min(n_rows, <Py_ssize_t>SAMPLE), step = n_rows // size, i, k, j
        cdef Py_ssize_t places[SAMPLE]
        cdef int32_t n
        with nogil:
            for i in range(size):
                places[i] = i * n_rows // size + <Py_ssize_t>(scramble(i) % <uint64_t>step)
            for k in range(columns.shape[0]):
                j, n = columns[k], <int32_t>n_extra
                for i in range(n_extra):
                    pairs[i].value = extra[i]
                for i in range(size):
                    load(&self.sources[j], places[i], 1, &pairs[n].value)
                    n += pairs[n].value == pairs[n].value
                if n == 0:
                    pairs[0].value, n = 0, 1
                for i in range(MAX_BINS):
                    self.lower_view[j, i] = NAN
                self.n_codes_view[j] = place_edges(pairs, n, &self.lower_view[j, 0], &self.whole_view[j])
                make_grid(&self.sources[j], &self.lower_view[j, 0], self.n_codes_view[j])
        free(pairs)

    def encode(self, const int32_t[::1] columns, uint8_t[:, ::1] codes, Py_ssize_t start, Py_ssize_t stop):
        """Write the bytes of rows start:stop, and return the strays: values that are no bin's least.

        They come as a row for each given column, padded with NaN. Only `whole` columns are watched, and only until
        their row is full. O(log bins) a cell.
        """
        result = np.full((columns.shape[0], MAX_BINS), NAN)
        cdef double[:, ::1] strays = result
        cdef int32_t[::1] n_strays = np.zeros(columns.shape[0], np.int32)
        cdef double values[BLOCK]
        cdef int32_t found[BLOCK]
        cdef bint odd
        cdef const double* lower
        cdef uint8_t* out
        cdef uint8_t missing
        cdef Py_ssize_t width = codes.shape[1], i, j, k, n, seen
        # Few enough rows that all columns find them in the first-level cache.
        cdef Py_ssize_t block = max(64, min(<Py_ssize_t>BLOCK, 4096 // width))
        with nogil:
            while start < stop:
                n = min(block, stop - start)
                for k in range(columns.shape[0]):
                    j = columns[k]
                    lower, missing = &self.lower_view[j, 0], <uint8_t>self.n_codes_view[j]
                    out = &codes[start, self.sources[j].byte]
                    if self.n_codes_view[j] == 2 and self.whole_view[j] and encode_two(
                        &self.sources[j], lower, start, n, out, width
                    ):
                        continue
                    load(&self.sources[j], start, n, values)
                    find_bins(&self.sources[j], lower, values, n, found)
                    odd = write_bins(lower if self.whole_view[j] else NULL, values, found, n, out, width)
                    for i in range(n if odd else 0):
                        if values[i] != values[i]:
                            out[i * width] = missing
                        elif self.whole_view[j] and values[i] != lower[found[i]] and n_strays[k] < MAX_BINS:
                            seen = 0
                            while seen < n_strays[k] and strays[k, seen] != values[i]:
                                seen += 1
                            if seen == n_strays[k]:
                                strays[k, seen] = values[i]
                                n_strays[k] += 1
                start += n
        return result
