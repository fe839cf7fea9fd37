# The types of bounds.pxi, which explains them.

from dtcore.kernels.criteria.statistics cimport Side
from dtcore.kernels.search.node cimport Node

cdef enum:
    RUN = 16  # bins that are bounded together before any is looked at alone


# The cut between two bins.
cdef struct Edge:
    double* sums            # of the rows below it, laid out as a bin of doubles
    Side below
    double* terms           # what the criterion keeps of its work on the gain, for its bound; room for n_sums + 1
    double gain
    double score            # rounded up; -inf if the cut is not admissible


# What all edges of a column share.
cdef struct EdgeTotals:
    const Node* node
    Py_ssize_t n_sums
    double* sums            # of all rows that the cuts divide
    Side side
    double cost
    double magnitude        # of the histogram
    bint tabulated          # whether every weight is a whole number below TABULATED


cdef struct ColumnBounds:
    double* by_bin          # no cut in the bin or at its edges scores more; NaN at the start of a run ruled out whole
    double most             # of those
    bint may_vary
