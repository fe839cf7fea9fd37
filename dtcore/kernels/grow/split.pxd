from libc.stdint cimport int32_t

from dtcore.kernels.criteria.statistics cimport Statistic
from dtcore.kernels.grow.journal cimport Journal
from dtcore.kernels.grow.nodes cimport NodeStack
from dtcore.kernels.grow.partition cimport Partitioner
from dtcore.kernels.search.node cimport Node
from dtcore.kernels.search.node_search cimport NodeSearch
from dtcore.kernels.search.state cimport Options


cdef class Splitter:
    cdef NodeSearch search
    cdef Partitioner partitioner
    cdef Journal journal
    cdef Node* children             # by branch, as are the next two
    cdef Node** open_children       # NULL for one that stays a leaf
    cdef int32_t* starts
    cdef Statistic* statistics      # of all the children

    cdef int split(self, NodeStack* stack) except -1 nogil


cdef bint may_split(const Options* options, const Node* node) noexcept nogil
cdef bint found_split(NodeSearch search) noexcept nogil
cdef void complete_split(NodeSearch search, Node* children) noexcept nogil
