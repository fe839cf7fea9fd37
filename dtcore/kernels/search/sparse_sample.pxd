from libc.stdint cimport int32_t, uint8_t

from dtcore.kernels.common.rows cimport Rows
from dtcore.kernels.common.sorting cimport Pair
from dtcore.kernels.criteria.statistics cimport LevelTable
from dtcore.kernels.encode.layout cimport ItemGroup, Layout
from dtcore.kernels.search.levels cimport LevelCounter
from dtcore.kernels.search.node cimport Node


cdef class SparseSampler:
    cdef const Layout* layout
    cdef const ItemGroup* group
    cdef LevelCounter levels
    cdef LevelTable table
    cdef int32_t* place_of_row      # of the training table: 1 + its place in the node; zero between uses
    cdef Pair* entries              # an item as the value, and a place in the node as the index
    cdef int32_t* found

    cdef const LevelTable* count(
        self, const Node* node, const int32_t* columns, int32_t n_columns, const uint8_t* is_drawn
    ) except NULL nogil
    cdef int32_t read_columns(self, const Rows* rows, const int32_t* columns, int32_t n_columns) noexcept nogil
    cdef int32_t read_rows(self, const Rows* rows, const uint8_t* is_drawn) noexcept nogil
