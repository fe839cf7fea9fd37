from libc.stdint cimport int32_t

from dtcore.kernels.common.rows cimport Rows
from dtcore.kernels.criteria.statistics cimport MAX_TERMS, Histogram
from dtcore.kernels.encode.layout cimport Column

cdef enum:
    MAX_TARGET_WIDTH = MAX_TERMS + 3


cdef struct CountingJob:
    const Histogram* histogram
    const Rows* rows
    const Column** columns
    int32_t n_columns
    int32_t sign
    const int32_t* place_in_bin
    char* spare_bins
    size_t histogram_size
    void (*rows_as_bins)(const Rows* rows, double center, double sign, double* bins) noexcept nogil


cdef void count_part(void* context, int32_t part, int32_t n_parts) noexcept nogil
