from libc.stdint cimport int32_t

from dtcore.kernels.common.sorting cimport Pair
from dtcore.kernels.criteria.statistics cimport ColumnLevels, LevelTable
from dtcore.kernels.encode.layout cimport Column, ItemGroup, Layout
from dtcore.kernels.search.levels cimport LevelCounter
from dtcore.kernels.search.node cimport Node


cdef class ItemCounter:
    cdef const Layout* layout
    cdef LevelCounter levels
    cdef int32_t* ends              # by item; zero between uses
    cdef Pair* items_met
    cdef int32_t* rows_by_item
    cdef int32_t* item_of_row

    cdef int count(self, const Node* node, int32_t group, LevelTable* table) except -1 nogil
    cdef int count_items(self, const Node* node, const ItemGroup* source, LevelTable* table) except -1 nogil
    cdef void subtract(self, LevelTable* table, const LevelTable* part) noexcept nogil
    cdef int add_absent_rows(self, const Node* node, const Column* column, ColumnLevels* levels) except -1 nogil
