from libc.stdint cimport int32_t, int64_t, uint8_t

from dtcore.kernels.criteria.statistics cimport LevelTable
from dtcore.kernels.encode.layout cimport ItemGroup, Layout
from dtcore.kernels.search.items cimport ItemCounter
from dtcore.kernels.search.node cimport Node


cdef class MemberSampler:
    cdef const Layout* layout
    cdef ItemCounter counter
    cdef uint8_t* is_drawn          # by item; zero between uses
    cdef int32_t* drawn
    cdef int32_t* place_of_row      # by row id: 1 + its place in the node; zero between uses
    cdef int32_t* found             # places in the node
    # The node's sets, cut down to the drawn members. Its rows are numbered from 0 here.
    cdef int32_t* row_numbers
    cdef int64_t* start
    cdef int32_t* items
    cdef LevelTable table

    cdef const LevelTable* count(self, const Node* node, int32_t column, int32_t n_draws) except NULL nogil
    cdef int count_by_item(self, const Node* node, const ItemGroup* group, int32_t n) except -1 nogil
    cdef int count_by_row(self, const Node* node, const ItemGroup* group, int64_t n_entries) except -1 nogil
