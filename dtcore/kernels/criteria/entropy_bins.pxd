from dtcore.kernels.criteria.statistics cimport Histogram
from dtcore.kernels.encode.layout cimport Column
from dtcore.kernels.search.bounds cimport ColumnBounds
from dtcore.kernels.search.state cimport Search


cdef bint can_estimate(Search search, const Histogram* histogram, const Column* column) noexcept nogil
cdef int estimate_column(
    Search search, const Histogram* histogram, const Column* column, double* floor, ColumnBounds* bounds
) except -1 nogil
