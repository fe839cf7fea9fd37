"""Give each numeric cell a byte: the bin it falls in.

Bins only narrow the search. Where one mixes several values, growth reads the values themselves, so the tree does not
depend on the edges and a sample is enough to place them. No column is ever sorted whole.
"""

cimport cython
from libc.math cimport INFINITY, NAN, nextafter
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.stdlib cimport free

from .memory cimport allocate, allocate_zeros
from .nodes cimport scramble
from .sorting cimport sort_pairs
from .structs cimport MAX_BINS, Pair

import numpy as np

cdef enum:
    SAMPLE = 2048
    BLOCK = 256
    MAX_CODES = 255  # One code is left for missing.

ctypedef fused float_t:
    float
    double


cdef struct Source:
    const char* values
    Py_ssize_t stride
    bint single
    int32_t byte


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


cdef inline void find_bins(
    const double* lower, int32_t n_codes, const double* values, Py_ssize_t n, uint8_t* out
) noexcept nogil:
    """Binary searches without branches, four at a time. `lower` is padded with NaN, and `values` to a multiple of 4."""
    cdef Py_ssize_t i, a, b, c, d, step, first = 1
    while 2 * first < n_codes:
        first *= 2
    for i in range(0, n, 4):
        a = b = c = d = 0
        step = first
        while step:
            a += step & -<Py_ssize_t>(values[i] >= lower[a + step])
            b += step & -<Py_ssize_t>(values[i + 1] >= lower[b + step])
            c += step & -<Py_ssize_t>(values[i + 2] >= lower[c + step])
            d += step & -<Py_ssize_t>(values[i + 3] >= lower[d + step])
            step >>= 1
        out[i], out[i + 1], out[i + 2], out[i + 3] = a, b, c, d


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
        self.lower_view = self.lower = np.full((n_columns, MAX_BINS), NAN)
        self.n_codes_view = self.n_codes = np.zeros(n_columns, np.int32)
        self.whole_view = self.whole = np.zeros(n_columns, np.uint8)

    def __dealloc__(self):
        free(self.sources)

    def bind(self, Py_ssize_t j, const float_t[:] values, int32_t byte):
        self.bound.append(values)
        self.sources[j] = Source(<const char*>&values[0], values.strides[0], float_t is float, byte)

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
        cdef uint8_t found[BLOCK]
        cdef const double* lower
        cdef uint8_t* out
        cdef uint8_t missing
        cdef Py_ssize_t width = codes.shape[1], i, j, k, n, seen
        with nogil:
            for i in range(BLOCK):
                values[i] = 0
            while start < stop:
                n = min(<Py_ssize_t>BLOCK, stop - start)
                for k in range(columns.shape[0]):
                    j = columns[k]
                    lower, missing = &self.lower_view[j, 0], <uint8_t>self.n_codes_view[j]
                    out = &codes[start, self.sources[j].byte]
                    load(&self.sources[j], start, n, values)
                    find_bins(lower, self.n_codes_view[j], values, n, found)
                    for i in range(n):
                        out[i * width] = found[i] if values[i] == values[i] else missing
                    for i in range(n if self.whole_view[j] and n_strays[k] < MAX_BINS else 0):
                        if values[i] != lower[found[i]] and values[i] == values[i]:
                            seen = 0
                            while seen < n_strays[k] and strays[k, seen] != values[i]:
                                seen += 1
                            if seen == n_strays[k] < MAX_BINS:
                                strays[k, seen] = values[i]
                                n_strays[k] += 1
                start += n
        return result
