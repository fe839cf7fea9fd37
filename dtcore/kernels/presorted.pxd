from libc.stdint cimport int32_t, uint8_t

from .structs cimport NUMBERS, Column, Node, Search


cdef int build_lists(Search* s, Node* node, const int32_t* columns, int32_t n_columns) except -1 nogil
cdef int split_lists(Search* s, const Node* node, int32_t n_no) except -1 nogil
cdef int list_levels(Search* s, int32_t column) except -1 nogil
cdef int search_lists(Search* s, const int32_t* columns, int32_t n_columns, uint8_t* scanned) except -1 nogil


cdef inline bint is_listed(const Column* column) noexcept nogil:
    """Whether a small node keeps the column presorted. Counting is quicker for a column of two values."""
    return column.holds == NUMBERS and column.byte >= 0 and (column.mixed != NULL or column.n_codes > 2)
