from libc.stdint cimport int32_t, uint8_t

from .structs cimport Search


cdef int scan_lists(Search* s, const int32_t* columns, int32_t n_columns, uint8_t* scanned) except -1 nogil
