from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from dtcore.kernels.common.query cimport Asks
from dtcore.kernels.common.rows cimport RowBlock, Rows
from dtcore.kernels.criteria.statistics cimport Histogram, LevelTable, Statistic


# All that a search needs to know of a node. It refers to no tree, so any rows can be searched, at any time.
cdef struct Node:
    Rows rows
    RowBlock* block         # that holds the rows; NULL if the root's arrays do
    int32_t id              # in the tree's journal; -1 - i for record i of the worker's own
    int32_t depth
    uint64_t seed
    double least_mean       # Monotonic constraints keep the mean of every node below it between these two.
    double most_mean
    double ridge            # In boosting, added to the weight by which a mean is divided; else 0.

    # What the criterion makes of the rows.
    double weight
    double cost             # weight x impurity
    double value            # what a leaf predicts of a numeric target; else 0, as are the next two
    double center           # the mean target
    double squared_error    # about the center
    Statistic* statistics   # by rising index
    int32_t n_statistics
    bint is_pure

    # What its ancestors leave it to save work.
    int32_t* active         # the columns that may still vary, sparse ones aside
    int32_t n_active
    bint bounds_failed      # whether bounds ruled out few bins in its parent
    Histogram* histogram
    LevelTable* tables      # by group; one without levels is not yet counted
    int64_t list_generation  # which presorted lists hold the rows; 0 if none do
    int32_t list_start
    int32_t list_half


# A level that a query lists, and the branch that it takes.
cdef struct Branch:
    int32_t code
    int32_t branch


cdef struct Split:
    Asks asks
    int32_t column
    int32_t n_children
    int32_t missing_branch
    bint met_missing
    int32_t n_listed        # levels, which are kept beside it
    int32_t n_below         # the cut's place in the column's presorted list; 0 if it was found elsewhere
    double low              # The values on either side of a cut. The threshold is their midpoint.
    double high
    double gain


cdef inline Node bare_root(Rows rows) noexcept nogil:
    """A node of these rows, not yet counted."""
    cdef Node root
    memset(&root, 0, sizeof(Node))
    root.rows, root.least_mean, root.most_mean = rows, -INFINITY, INFINITY
    return root


cdef inline double mean_of(const Node* node, bint counts_classes) noexcept nogil:
    """The mean target, or the mean class code: of two classes, the share of the second."""
    cdef double total = 0
    cdef int32_t k
    if not counts_classes:
        return node.value
    for k in range(node.n_statistics):
        total += node.statistics[k].index * node.statistics[k].value
    return total / node.weight


cdef inline bint is_precise(double magnitude, const Node* node) noexcept nogil:
    """Whether sums that were counted for an ancestor, and so carry its rounding, are good enough for the node."""
    return node.squared_error >= 1e-4 * magnitude


cdef inline int32_t in_turn(int32_t turn, int32_t first) noexcept nogil:
    """The order 0, 1, 2... with `first` moved to the front, and 0 in its place."""
    return first if turn == 0 else 0 if turn == first else turn
