from libc.stdint cimport int32_t, uint8_t

from dtcore.kernels.common.rows cimport Rows
from dtcore.kernels.criteria.statistics cimport ColumnLevels
from dtcore.kernels.encode.layout cimport Column, Layout
from dtcore.kernels.search.node cimport Branch, Node, Split
from dtcore.kernels.search.presorted cimport PresortedLists


# A split as rows are put to it.
cdef struct Question:
    const Split* split
    const Column* column
    const Branch* listed
    const int32_t* branch_by_code


cdef class BranchFinder:
    cdef const Layout* layout
    cdef PresortedLists lists
    cdef int32_t* branch_by_code    # zero between uses, as is the next
    cdef uint8_t* differs_by_row    # of the training table; only with sparse columns

    cdef int find_sides(
        self, const Node* node, const Split* split, const Branch* listed, uint8_t* sides, int32_t n_threads
    ) except -1 nogil
    cdef void find_all(self, const Node* node, const Split* split, const Branch* listed, int32_t* out) noexcept nogil
    cdef void find_values(self, const Rows* rows, int32_t column, double* out) noexcept nogil
    cdef void count_branch_rows(
        self, const ColumnLevels* levels, const Split* split, const Branch* listed, int32_t n_rows, int32_t* out
    ) noexcept nogil
