from libc.stdint cimport int32_t

from dtcore.kernels.criteria.interface cimport FEW_ROWS, Criterion
from dtcore.kernels.criteria.statistics cimport ColumnLevels, LevelTable
from dtcore.kernels.encode.layout cimport Column
from dtcore.kernels.search.bounds cimport ColumnBounds
from dtcore.kernels.search.histogram cimport HistogramCounter
from dtcore.kernels.search.items cimport ItemCounter
from dtcore.kernels.search.levels cimport LevelCounter
from dtcore.kernels.search.list_scan cimport ListScanner
from dtcore.kernels.search.node cimport Node
from dtcore.kernels.search.opening cimport BinOpener
from dtcore.kernels.search.presorted cimport PresortedLists
from dtcore.kernels.search.state cimport Search


cdef class NodeSearch(Search):
    cdef Criterion criterion
    cdef LevelCounter levels
    cdef ItemCounter items
    cdef HistogramCounter histograms
    cdef BinOpener opener
    cdef PresortedLists lists
    cdef ListScanner scanner
    cdef bint needs_every_cut           # if so, no cut is passed over because it cannot be the best
    cdef ColumnBounds* column_bounds
    cdef double* bin_bounds
    cdef double* list_bounds
    cdef int32_t* other_columns

    cdef int find_best(self, Node* node) except -1 nogil
    cdef void judge_by(self, Criterion criterion, Node* node) noexcept nogil
    cdef void drop_barred_columns(self, Node* node) noexcept nogil
    cdef void begin(self, Node* node) noexcept nogil
    cdef bint wants_histogram(self, const Node* node, const int32_t* columns, int32_t n_columns) noexcept nogil
    cdef const LevelTable* group_table(self, int32_t group) except NULL nogil
    cdef int search_columns(self, const int32_t* columns, int32_t n_columns) except -1 nogil
    cdef int search_histogram(self, const int32_t* columns, int32_t n_columns) except -1 nogil
    cdef int32_t search_sparse_column(self, const LevelTable* table, int32_t first) except -1 nogil
    cdef int search_levels(self, ColumnLevels levels) except -1 nogil

    # What a subclass may do otherwise.
    cdef int search_node(self) except -1 nogil
    cdef int search_mixed_column(self, const Column* column) except -1 nogil
    cdef int offer_levels(self, const ColumnLevels* levels) except -1 nogil
    cdef int32_t offer_lists(self, const int32_t* columns, int32_t n_columns, double* bounds) except -1 nogil


cdef inline bint has_few_rows(NodeSearch search, const Node* node) noexcept nogil:
    """Whether few_rows.pyx searches the node, which it does only for the plain gain of all its rows."""
    return 2 <= node.rows.n <= FEW_ROWS and search.criterion.gains_of_subsets != NULL and not (
        search.by_gain_ratio or search.is_monotonic or search.options.fractional
    )
