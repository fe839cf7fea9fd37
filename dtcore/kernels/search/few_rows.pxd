from libc.stdint cimport int32_t

from dtcore.kernels.criteria.interface cimport Criterion
from dtcore.kernels.search.state cimport Search


cdef int32_t offer_few_rows(
    Search search, Criterion criterion, const int32_t* columns, int32_t n_columns, int32_t* others
) noexcept nogil
