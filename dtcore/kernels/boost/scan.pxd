from libc.stdint cimport int32_t, uint8_t, uint64_t

from dtcore.kernels.boost.sums cimport Sums
from dtcore.kernels.boost.table cimport BinnedTable
from dtcore.kernels.criteria.interface cimport Criterion
from dtcore.kernels.criteria.statistics cimport Level, Statistic
from dtcore.kernels.encode.layout cimport MAX_BINS
from dtcore.kernels.search.node cimport Node, Split
from dtcore.kernels.search.state cimport Options, Search


# A node of a boosted tree. Its numbers are in the tree's fixed point.
cdef struct BoostedNode:
    Sums sums
    Sums* histogram             # NULL unless it is a leaf that keeps one
    uint64_t seed
    int32_t depth
    int32_t first_child         # 0 at a leaf
    double least_mean           # as in a Node
    double most_mean

    # Its best query, which asks nothing if none gains. Under a threshold, `low` is the last code that answers no.
    Split split
    Sums yes
    uint8_t branch_of[MAX_BINS]  # by code


cdef class HistogramSearch(Search):
    cdef BinnedTable table
    cdef Criterion criterion
    cdef Options own_options
    cdef bint is_plain              # whether the criterion sees every bin

    # Of the tree in hand.
    cdef int32_t n_drawn            # columns, at each node
    cdef int32_t most_cuts          # of a column, at each node
    cdef int32_t row_bits
    cdef double ridge
    cdef double chance_gain         # about what a random query gains

    cdef Node described
    cdef Statistic descent
    cdef Level levels[MAX_BINS]
    cdef Statistic statistics[MAX_BINS]

    cdef int find_query(self, BoostedNode* node) except -1 nogil
