"""Pick out the values near a column's quantiles, by counting all into cells of equal width.

It is the quick way for columns whose values spread evenly enough. quantiles.pyx serves all others.
"""

cimport cython
from cython cimport floating
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free

from dtcore.kernels.common.memory cimport allocate_zeros
from dtcore.kernels.encode.edges cimport GridScale, StridedValues, cell_of, load

import numpy as np

cdef enum:
    BLOCK = 256  # rows that all columns find in the cache
    LAST_CELL = 16383

N_CELLS = LAST_CELL + 1


@cython.final
cdef class CellCounter:
    """Columns of one length, each with a cell for every value. Missing values are counted in the first."""

    cdef StridedValues* columns
    cdef GridScale* scales
    cdef Py_ssize_t n_columns, n_rows
    cdef list bound

    def __cinit__(self, Py_ssize_t n_columns):
        self.columns = <StridedValues*>allocate_zeros(n_columns * sizeof(StridedValues))
        self.scales = <GridScale*>allocate_zeros(n_columns * sizeof(GridScale))
        self.bound = []

    def __dealloc__(self):
        free(self.columns)
        free(self.scales)

    def add(self, const floating[:] values, double origin, double cells_per_unit):
        """The next column. Its cells start at `origin`, and those at the ends take all values beyond."""
        self.bound.append(values)
        self.columns[self.n_columns] = StridedValues(<const char*>&values[0], values.strides[0], floating is float)
        self.scales[self.n_columns] = GridScale(origin, cells_per_unit, 0, LAST_CELL)
        self.n_columns, self.n_rows = self.n_columns + 1, values.shape[0]

    cdef inline Py_ssize_t read(self, Py_ssize_t j, Py_ssize_t start, double* values, int32_t* cells) noexcept nogil:
        cdef Py_ssize_t n = min(<Py_ssize_t>BLOCK, self.n_rows - start), i
        cdef GridScale scale = self.scales[j]
        load(&self.columns[j], start, n, values)
        for i in range(n):
            cells[i] = cell_of(values[i], scale)
        return n

    def count(self):
        """The rows in each cell, as columns x N_CELLS."""
        result = np.zeros((self.n_columns, N_CELLS), np.int32)
        cdef int32_t[:, ::1] counts = result
        cdef double values[BLOCK]
        cdef int32_t cells[BLOCK]
        cdef Py_ssize_t block, i, j
        with nogil:
            for block in range((self.n_rows + BLOCK - 1) // BLOCK):
                for j in range(self.n_columns):
                    for i in range(self.read(j, block * BLOCK, values, cells)):
                        counts[j, cells[i]] += 1
        return result

    def select(self, const uint8_t[:, ::1] wanted, const int64_t[::1] start):
        """The values in the wanted cells. Column j's fill [start[j]:start[j + 1] - 1], and one more place is spare."""
        result = np.empty(start[self.n_columns])
        cdef double[::1] out = result
        cdef int64_t[::1] ends = np.array(start)
        cdef double values[BLOCK]
        cdef int32_t cells[BLOCK]
        cdef Py_ssize_t block, i, j, end, spare
        with nogil:
            for block in range((self.n_rows + BLOCK - 1) // BLOCK):
                for j in range(self.n_columns):
                    end, spare = ends[j], start[j + 1] - 1
                    for i in range(self.read(j, block * BLOCK, values, cells) if end < spare else 0):
                        out[min(end, spare)] = values[i]  # Never past it, even if the table has changed meanwhile.
                        end += wanted[j, cells[i]]
                    ends[j] = end
        return result
