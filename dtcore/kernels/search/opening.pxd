from libc.stdint cimport int32_t, int64_t

from dtcore.kernels.common.sorting cimport Pair
from dtcore.kernels.criteria.interface cimport Criterion
from dtcore.kernels.criteria.statistics cimport ColumnLevels
from dtcore.kernels.encode.layout cimport Column
from dtcore.kernels.search.bounds cimport ColumnBounds
from dtcore.kernels.search.histogram cimport HistogramCounter
from dtcore.kernels.search.state cimport Search


cdef class BinOpener:
    cdef HistogramCounter histograms
    cdef Criterion criterion
    cdef int64_t n_opened           # rows whose values have been read, since its owner last set this to 0
    cdef double slack               # bins stay open that fall short of the floor by no more than this
    cdef int32_t* found_rows
    cdef Pair* row_values           # with each row's bin as its bucket

    cdef int open_column(
        self, Search search, const Column* column, const ColumnBounds* bounds, double* floor, ColumnLevels* levels
    ) except -1 nogil
