cimport cython
from libc.stdint cimport int32_t, int64_t

from dtcore.kernels.common.rows cimport Rows
from dtcore.kernels.criteria.interface cimport Criterion
from dtcore.kernels.criteria.statistics cimport Histogram
from dtcore.kernels.grow.grow cimport Worker
from dtcore.kernels.grow.nodes cimport NodeStack
from dtcore.kernels.grow.split cimport Splitter
from dtcore.kernels.search.node cimport Branch, Node, Split
from dtcore.kernels.search.node_search cimport NodeSearch


# A query, with its levels among the rollout's.
cdef struct KeptSplit:
    Split split
    int64_t first_listed


# A node of the subtree under trial.
cdef struct Trial:
    Node* node              # NULL once it is split, or is known to stay a leaf
    KeptSplit query         # asks nothing until the node has been searched
    int32_t first_child     # 0 at a leaf
    double cost


@cython.final
cdef class NodeRows:
    cdef Node node
    cdef Histogram* histogram
    cdef readonly tuple arrays, place


cdef class Rollout:
    cdef Worker worker
    cdef NodeSearch search
    cdef Splitter splitter
    cdef Criterion criterion, guide
    cdef Rows room                      # growable arrays
    cdef KeptSplit* imposed
    cdef Trial* trials
    cdef Branch* listed
    cdef int32_t* waiting               # trials that may still be split
    cdef int32_t* path                  # trials still to visit, in a walk in preorder
    cdef double* values
    cdef int64_t n_imposed, n_trials, n_listed, n_waiting
    cdef int64_t n_cells                # moved since Ctrl-C was last looked for
    cdef NodeStack opened

    cdef void clear(self) noexcept nogil
    cdef void close(self, int64_t trial) noexcept nogil
    cdef int move_to_room(self, Rows* copy) except -1 nogil
    cdef int add_trial(self, Node* node, double cost) except -1 nogil
    cdef Node* open_root(self, NodeRows rows, bint with_counts) except NULL nogil
    cdef bint is_on_last_level(self, const Node* node) noexcept nogil
    cdef int find_query(self, int64_t i) except -1 nogil
    cdef int split_node(self, int64_t i) except -1 nogil
    cdef int add_children(self, int64_t i, bint are_made) except -1 nogil
    cdef int wait(self, int32_t trial) except -1 nogil
    cdef int fit_to_rows(self, Split* split, const Rows* rows) except -1 nogil
    cdef int impose(self, int32_t i, const KeptSplit* query, bint is_final) except -1 nogil
    cdef int impose_all(self, bint is_final) except -1 nogil
    cdef int32_t next_waiting(self, bint has_budget) noexcept nogil
    cdef int grow_waiting(self, int64_t n_splits) except -1 nogil
    cdef int start(self, NodeRows rows, bint with_counts, bint is_final) except -1 nogil
