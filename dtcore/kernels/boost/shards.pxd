from libc.stdint cimport int32_t, uint8_t, uint16_t, uint64_t

from dtcore.kernels.boost.sums cimport Derivatives, FixedPoint, Sums
from dtcore.kernels.boost.table cimport BinnedTable

cdef enum:
    SHARD_ROWS = 32768
    NO_NODE = -1


# A node's rows in one shard: places in that shard's order.
cdef struct Run:
    int32_t start
    int32_t stop


cdef struct NodeRuns:
    Run sampled
    Run others      # They count for nothing in this tree, but their scores move with it.


cdef struct Magnitudes:
    double gradients    # absolute
    double squares      # of the gradients
    double hessians


# One pass over a node: split its rows, unless `branch_of` is NULL, and count one node, unless that is NO_NODE.
cdef struct NodePass:
    int32_t node
    int32_t first_child
    int32_t column
    const uint8_t* branch_of
    int32_t counted
    Sums* histogram


cdef class ShardedRows:
    cdef BinnedTable table
    cdef int32_t n_shards, n_threads
    cdef uint16_t* order
    cdef NodeRuns* runs             # nodes x shards
    cdef Sums* part_histograms
    cdef Magnitudes* magnitudes     # by shard

    # The tree in hand.
    cdef const Derivatives* derivatives
    cdef FixedPoint point
    cdef Magnitudes total

    # The pass in hand.
    cdef NodePass job
    cdef uint64_t seed
    cdef uint16_t last_sampled      # A row is sampled if its random number is at most this.
    cdef double* scores
    cdef const double* steps
    cdef int32_t n_nodes

    cdef int start_tree(self, const Derivatives* derivatives, double share, uint64_t seed) except -1 nogil
    cdef int visit(self, NodePass job, int32_t n_rows) except -1 nogil
    cdef int move_scores(self, double* scores, const double* steps, int32_t n_nodes) except -1 nogil
