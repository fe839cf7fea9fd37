cimport cython
from libc.stdint cimport int32_t, uint8_t

from dtcore.kernels.common.rows cimport Rows
from dtcore.kernels.criteria.interface cimport Criterion
from dtcore.kernels.encode.layout cimport BoundLayout
from dtcore.kernels.grow.journal cimport Journal
from dtcore.kernels.grow.split cimport Splitter
from dtcore.kernels.search.node cimport Node
from dtcore.kernels.search.node_search cimport NodeSearch
from dtcore.kernels.search.state cimport ColumnLimits, Options


@cython.final
@cython.no_gc
cdef class GrowingTree:
    cdef BoundLayout columns
    cdef Criterion criterion
    cdef Options options
    cdef const ColumnLimits* limits
    cdef Rows rows
    cdef tuple arrays
    cdef readonly Journal journal


@cython.final
cdef class Worker:
    cdef GrowingTree tree
    cdef Journal journal
    cdef NodeSearch search
    cdef Splitter splitter

    cdef Node* new_node(self, Node node) except NULL nogil


cdef Rows rows_of(
    uint8_t[:, ::1] codes, int32_t[::1] ids, int32_t[::1] labels, double[::1] targets, double[::1] weights
) noexcept
