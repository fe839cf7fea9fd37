from libc.stdint cimport int32_t, uint8_t

from dtcore.kernels.common.rows cimport Rows
from dtcore.kernels.common.sorting cimport Pair
from dtcore.kernels.criteria.interface cimport Criterion
from dtcore.kernels.criteria.statistics cimport Histogram
from dtcore.kernels.encode.layout cimport Column, Layout
from dtcore.kernels.search.levels cimport LevelCounter
from dtcore.kernels.search.node cimport Node, is_precise


cdef class HistogramCounter:
    cdef const Layout* layout
    cdef Criterion criterion
    cdef LevelCounter levels
    cdef int32_t n_threads          # that may share a pass over a node
    cdef bint has_whole_weights     # as in the tree's options
    cdef int32_t* place_in_bin      # by class
    cdef const Column** byte_columns
    cdef char* spare_bins
    cdef double* bin_sums

    cdef Histogram* new_histogram(self, const Node* node, const Histogram* like) except NULL nogil
    cdef int count(
        self, Histogram* histogram, const Rows* rows, const int32_t* columns, int32_t n_columns, int sign
    ) except -1 nogil
    cdef void count_pairs(self, Histogram* histogram, const Rows* rows, const Pair* pairs, int32_t n) noexcept nogil
    cdef void subtract(
        self, Histogram* histogram, const void* bins, const int32_t* columns, int32_t n_columns
    ) noexcept nogil
    cdef int to_levels(
        self, const Node* node, const Histogram* histogram, const Column* column, const uint8_t* is_open,
        const Pair* pairs, int32_t n_pairs,
    ) except -1 nogil


cdef void add_bins(const Histogram* histogram, int32_t first, int n, const double* base, double* out) noexcept nogil


cdef inline int32_t doubles_per_bin(Criterion criterion, const Node* node) noexcept nogil:
    """See BinForm."""
    return node.n_statistics + (1 if criterion.counts_classes else 3)


cdef inline bint suits(const Histogram* histogram, const Node* node) noexcept nogil:
    """Whether one that was shaped for an ancestor is precise enough for the node, and not mostly classes it lacks."""
    return is_precise(histogram.magnitude, node) and histogram.n_statistics <= max(2 * node.n_statistics, 8)
