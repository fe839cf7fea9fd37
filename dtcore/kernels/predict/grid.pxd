# The fast path of route.pyx, for a tree of thresholds on columns of one type and stride.

from libc.stdint cimport int32_t, uint32_t

from dtcore.kernels.common.query cimport greater_branch
from dtcore.kernels.predict.cells cimport NO_ARRAY, FrameCells, FrameColumn, FrameStorage, cell_t, strided_column
from dtcore.kernels.predict.pack cimport PackedNode, PackedQueries, PackedThreshold

cdef extern from *:
    bint unlikely(bint) nogil  # Cython defines it for every compiler.

cdef enum:
    BLOCK = 256  # Rows that descend together. Their cells stay in the first-level cache meanwhile.
    LANES = 8
    STEPS = 6  # Between two sweeps that drop the rows that have arrived.

cdef struct RouteGrid:  # Columns of one type and stride, whether they come from a matrix or from separate arrays.
    const char** columns  # Set only for those that the tree asks about.
    Py_ssize_t stride
    FrameStorage storage


cdef inline void fill_grid(const FrameCells* cells, const int32_t* used, Py_ssize_t n, RouteGrid* grid) noexcept nogil:
    """Its storage is left as NO_ARRAY unless the columns are all alike."""
    cdef FrameColumn column
    cdef Py_ssize_t i
    for i in range(n):
        column = strided_column(cells, used[i])
        if i and (column.storage != grid.storage or column.stride != grid.stride):
            grid.storage = NO_ARRAY
            return
        grid.columns[used[i]] = column.data
        grid.storage, grid.stride = column.storage, column.stride


cdef inline void route_grid(
    const PackedQueries* tree, const RouteGrid* grid, const cell_t* _type, Py_ssize_t first, Py_ssize_t n,
    const int32_t* roots, int32_t* ends,
) noexcept nogil:
    """Route a block, with no jump that depends on a value unless it is missing. `_type` only names the cells' type.

    With `roots`, the row `first` goes down n trees, and not n rows down one.

    A row's next step must wait for its last, so LANES rows, few enough for registers, take their steps in turn.
    Nothing tests for a leaf meanwhile: a row that has arrived steps on the spot until the next sweep drops it.
    """
    cdef uint32_t[BLOCK] rows, before, after
    cdef uint32_t[LANES] lanes
    cdef Py_ssize_t[BLOCK] offsets
    cdef const PackedThreshold* thresholds = tree.thresholds
    cdef const PackedNode* nodes = tree.nodes
    cdef const char** columns = grid.columns
    cdef Py_ssize_t i, lane, kept
    cdef uint32_t node
    cdef bint goes_on
    for i in range((n + LANES - 1) // LANES * LANES):  # Spare lanes repeat the last.
        if roots == NULL:
            rows[i], before[i], offsets[i] = i, 0, (first + min(i, n - 1)) * grid.stride
        else:
            rows[i], before[i], offsets[i] = i, roots[min(i, n - 1)], first * grid.stride
    while n:
        i = 0
        while i < n:
            for lane in range(LANES):
                lanes[lane] = before[i + lane]
            for _ in range(STEPS):
                for lane in range(LANES):
                    lanes[lane] = _grid_step(thresholds, nodes, lanes[lane], columns, offsets[i + lane], _type)
            for lane in range(LANES):
                after[i + lane] = lanes[lane]
            i += LANES
        kept = 0
        for i in range(n):
            node = after[i]
            ends[rows[i]] = node
            goes_on = (node != before[i]) & (node != <uint32_t>thresholds[node].child)
            rows[kept], before[kept], offsets[kept] = rows[i], node, offsets[i]
            kept += goes_on
        n = kept


cdef inline uint32_t _grid_step(
    const PackedThreshold* thresholds, const PackedNode* nodes, uint32_t node, const char** columns, Py_ssize_t offset,
    const cell_t* _type,
) noexcept nogil:
    """The next node, or the same one if the row ends there. Only a missing value reads the larger PackedNode."""
    cdef const PackedThreshold* at = thresholds + node
    cdef double x = (<const cell_t*>(columns[at.column] + offset))[0]
    if unlikely(x != x):
        return <uint32_t>(at.child + nodes[node].missing) if nodes[node].missing >= 0 else node
    return at.child + greater_branch(x, at.threshold, 0)
