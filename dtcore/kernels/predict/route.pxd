from libc.stdint cimport int32_t

from dtcore.kernels.predict.cells cimport FrameCells
from dtcore.kernels.predict.grid cimport RouteGrid
from dtcore.kernels.predict.pack cimport PackedNode, PackedQueries


cdef struct RoutedRow:
    # One row that the caller fills in. Each array is indexed by column, and is read only for columns of its kind.
    # Assign the fields one by one: given a C array, Cython's RoutedRow(...) copies into the unset pointer.
    const double* numbers  # NaN is missing.
    const int32_t* codes  # A level's code, MISSING_CODE or UNSEEN_CODE.
    const int32_t** items  # A set's level codes, rising.
    const int32_t* n_items  # -1 for a missing set.


cdef class Router:
    cdef PackedQueries packed
    cdef object arrays
    cdef const int32_t[::1] n_children, used
    cdef const double[::1] weight
    cdef int32_t last_column
    cdef readonly bint spreads

    cdef int _pack_levels(self, PackedNode* nodes) except -1
    cdef int _pack_thresholds(self) except -1
    cdef int open_grid(self, const FrameCells* cells, Py_ssize_t n_walks, RouteGrid* grid) except -1


# The node where the row ends: a leaf, or a node that stops or spreads it. `tree` is `&router.packed`.
cdef int32_t route_row(const PackedQueries* tree, const RoutedRow* row) noexcept nogil
# The sum of steps[node] over the leaves that the row reaches from n roots. No node may stop or spread it.
cdef double sum_row(
    const PackedQueries* trees, const RoutedRow* row, Py_ssize_t n, const int32_t* roots, const double* steps
) noexcept nogil
# The branch at one node, or STOP or SPREAD, of each of n rows of a frame from `first`.
cdef void find_branches(
    const PackedQueries* tree, const FrameCells* cells, int32_t node, Py_ssize_t first, Py_ssize_t n, int32_t* branches
) noexcept nogil
# As `route_row`, for n rows of a frame from `first`; with `roots`, for that one row from each of n nodes.
cdef void route_many(
    const PackedQueries* tree, const FrameCells* cells, const RouteGrid* grid, Py_ssize_t first, Py_ssize_t n,
    const int32_t* roots, int32_t* ends,
) noexcept nogil
