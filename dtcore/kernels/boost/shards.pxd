from libc.stdint cimport int32_t, uint8_t, uint16_t, uint64_t

from dtcore.kernels.boost.fixed_point cimport Magnitudes
from dtcore.kernels.boost.sums cimport FixedPoint, FixedRow, Sums
from dtcore.kernels.boost.table cimport BinnedTable
from dtcore.kernels.common.parallel cimport Task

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
    cdef uint64_t* narrow_bins      # of each part; zero between passes
    cdef Magnitudes* magnitudes     # by shard

    # The tree in hand.
    cdef FixedRow* derivatives      # floats until the root is counted
    cdef bint are_rounded
    cdef FixedPoint point
    cdef Magnitudes total

    # The pass in hand.
    cdef long n_taken               # shards
    cdef NodePass job
    cdef bint is_narrow
    cdef uint64_t seed
    cdef uint16_t last_sampled      # A row is sampled if its random number is at most this.
    cdef double* scores
    cdef const double* steps
    cdef int32_t n_nodes

    cdef int run(self, Task task, int32_t n_parts) except -1 nogil
    cdef int start_tree(self, float* derivatives, double share, uint64_t seed) except -1 nogil
    cdef int visit(self, NodePass job, int32_t n_rows, int32_t n_counted) except -1 nogil
    cdef int move_scores(self, double* scores, const double* steps, int32_t n_nodes) except -1 nogil
