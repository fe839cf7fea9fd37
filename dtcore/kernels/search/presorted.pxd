from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

from dtcore.kernels.encode.layout cimport Column, Layout, raw_value
from dtcore.kernels.search.lanes cimport SLOT
from dtcore.kernels.search.levels cimport LevelCounter
from dtcore.kernels.search.list_sort cimport SortScratch
from dtcore.kernels.search.node cimport Node

cdef enum:
    MAX_LISTED_ROWS = 65535


cdef class PresortedLists:
    cdef const Layout* layout
    cdef LevelCounter levels
    cdef bint feeds_scans
    cdef bint serves_one_node       # whether the lists lack columns that the children may need
    cdef int64_t generation         # counts the builds, so that a node can tell if these are still its lists
    cdef int32_t n_slots
    cdef int32_t* list_of           # by column; -1 if it has no list
    cdef uint32_t* entries
    cdef uint8_t* has_ties          # by list
    cdef uint16_t* slots            # what the rows' `slots` point into
    cdef int32_t* row_ids           # by slot, as are the next two
    cdef uint8_t* branches
    cdef int32_t* places
    cdef int32_t* ordered_rows
    cdef const Column** listed      # by list
    cdef SortScratch scratch

    cdef int build(self, Node* node, const int32_t* columns, int32_t n_columns) except -1 nogil
    cdef void split(self, const Node* node, int32_t n_no) noexcept nogil
    cdef int to_levels(self, const Node* node, int32_t column) except -1 nogil


cdef inline uint32_t* entries_of(PresortedLists lists, const Node* node, int32_t column, int half) noexcept nogil:
    """The node's stretch of a list. Each half of a list has one spare entry at its end."""
    return lists.entries + (2 * <Py_ssize_t>lists.list_of[column] + half) * (lists.n_slots + 1) + node.list_start


cdef inline double entry_value(PresortedLists lists, int32_t column, uint32_t entry) noexcept nogil:
    """Where no code is mixed, the ranks are the codes."""
    cdef const Column* source = &lists.layout.columns[column]
    if source.ranks != NULL:
        return source.by_rank[entry >> 16]
    return source.lower[entry >> 16] if source.mixed == NULL else raw_value(source, lists.row_ids[entry & SLOT])


cdef inline void leave_lists(Node* node) noexcept nogil:
    node.list_generation, node.rows.slots = 0, NULL
