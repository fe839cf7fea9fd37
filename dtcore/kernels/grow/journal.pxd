from libc.stdint cimport int32_t, int64_t, uint8_t

from dtcore.kernels.criteria.statistics cimport Statistic
from dtcore.kernels.search.node cimport Branch, Node, Split


cdef struct NodeRecord:
    double weight
    double impurity
    double value
    int64_t class_start
    int32_t n_classes
    int32_t rows
    int32_t split           # -1 at a leaf


cdef struct SplitRecord:
    double low
    double high
    double gain
    int64_t level_start
    int32_t n_levels
    int32_t node
    int32_t column
    int32_t first_child
    int32_t n_children
    int32_t missing_branch
    uint8_t asks
    uint8_t met_missing


cdef class Journal:
    cdef bint keeps_classes
    cdef NodeRecord* nodes
    cdef SplitRecord* splits
    cdef Statistic* classes
    cdef Branch* levels
    cdef readonly int64_t n_nodes
    cdef int64_t n_splits, n_classes, n_levels
    cdef int64_t n_linked   # the splits that their nodes know of

    cdef int expect(self, int64_t n_splits) except -1 nogil
    cdef int add_node(self, Node* node) except -1 nogil
    cdef int add_split(self, const Node* node, const Split* split, const Branch* listed) except -1 nogil
    cdef void clear(self) noexcept nogil
    cpdef int absorb(self, Journal other) except -1
    cdef int link_splits(self) except -1
    cdef void fetch_ahead(self, const int32_t* ids, Py_ssize_t i, Py_ssize_t n) noexcept nogil
    cdef void order_nodes(self, int32_t[::1] ids, int64_t* class_start, int64_t* level_start) noexcept
