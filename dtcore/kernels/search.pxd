from libc.stdint cimport int32_t

from .structs cimport Node, Search, Table


cdef bint wants_histogram(const Search* s, const Node* node, const int32_t* columns, int32_t n_columns) noexcept nogil
cdef int search_table(Search* s, Table table) except -1 nogil
cdef int search_node(Search* s, Node* node) except -1 nogil
