from libc.stdint cimport int32_t

from .structs cimport Pair


cdef void sort_pairs(Pair* pairs, int32_t n) noexcept nogil
