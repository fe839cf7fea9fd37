# The fast path of route.pyx, for a tree of thresholds on columns of one type and stride.

from libc.stdint cimport int32_t, uint32_t

from dtcore.kernels.predict.cells cimport (
    FLOAT32, NO_ARRAY, FrameCells, FrameColumn, FrameStorage, cell_t, strided_column
)
from dtcore.kernels.predict.pack cimport COLUMN_BITS, NarrowThreshold, PackedNode, PackedQueries, PackedThreshold

cdef extern from *:
    bint unlikely(bint) nogil  # Cython defines it for every compiler.

cdef enum:
    BLOCK = 256  # Rows that descend together. Their cells stay in the first-level cache meanwhile.
    LANES = 8
    STEPS = 4  # Between two sweeps that drop the rows that have arrived.

ctypedef fused threshold_t:
    PackedThreshold
    NarrowThreshold

cdef struct RouteGrid:  # Columns of one type and stride, whether they come from a matrix or from separate arrays.
    const char** columns  # Set only for those that the tree asks about.
    Py_ssize_t stride
    FrameStorage storage
    const char* matrix  # Column 0, if each row's cells lie side by side; else NULL.


cdef inline void fill_grid(const FrameCells* cells, const int32_t* used, Py_ssize_t n, RouteGrid* grid) noexcept nogil:
    """Its storage is left as NO_ARRAY unless the columns are all alike."""
    cdef FrameColumn column
    cdef Py_ssize_t i, size
    for i in range(n):
        column = strided_column(cells, used[i])
        if i and (column.storage != grid.storage or column.stride != grid.stride):
            grid.storage = NO_ARRAY
            return
        grid.columns[used[i]] = column.data
        grid.storage, grid.stride = column.storage, column.stride
    size = sizeof(float) if grid.storage == FLOAT32 else sizeof(double)
    if cells.n_columns == 0 and cells.matrix_column_stride == size:
        grid.matrix = cells.matrix.data


cdef inline Py_ssize_t route_grid(
    const threshold_t* thresholds, const PackedNode* nodes, const RouteGrid* grid, bint is_matrix, const cell_t* _type,
    Py_ssize_t first, Py_ssize_t n, const int32_t* roots, Py_ssize_t first_steps, int32_t* ends,
) noexcept nogil:
    """Route a block, with no jump that depends on a value unless it is missing. `_type` only names the cells' type.

    With `roots`, the row `first` goes down n trees, and not n rows down one.

    A row's next step must wait for its last, so LANES rows, few enough for registers, take their steps in turn.
    Nothing tests for a leaf meanwhile: a row that has arrived steps on the spot until the next sweep drops it. Returns
    how many are still under way at the first sweep, which follows `first_steps`.
    """
    cdef uint32_t[BLOCK] rows, before, after
    cdef uint32_t[LANES] lanes
    cdef Py_ssize_t[BLOCK] offsets
    cdef const char** columns = grid.columns
    cdef Py_ssize_t i, lane, kept, offset, steps = first_steps, first_kept = -1
    cdef Py_ssize_t start = first * grid.stride + (<Py_ssize_t>grid.matrix if is_matrix else 0)
    cdef uint32_t node, row
    cdef bint goes_on
    for i in range((n + LANES - 1) // LANES * LANES):  # Spare lanes repeat the last.
        if roots == NULL:
            rows[i], before[i], offsets[i] = i, 0, start + min(i, n - 1) * grid.stride
        else:
            rows[i], before[i], offsets[i] = i, roots[min(i, n - 1)], start
    while n:
        i = 0
        while i < n:
            for lane in range(LANES):
                lanes[lane] = before[i + lane]
            for _ in range(steps):
                for lane in range(LANES):
                    offset = offsets[i + lane]
                    lanes[lane] = _grid_step(thresholds, nodes, lanes[lane], columns, is_matrix, offset, _type)
            for lane in range(LANES):
                after[i + lane] = lanes[lane]
            i += LANES
        kept = 0
        for i in range(n):
            node, row, offset = after[i], rows[i], offsets[i]
            goes_on = (node != before[i]) & (node != _child_of(thresholds + node))
            ends[row], rows[kept], before[kept], offsets[kept] = node, row, node, offset
            kept += goes_on
        n, steps, first_kept = kept, STEPS, kept if first_kept < 0 else first_kept
    return first_kept


cdef inline uint32_t _child_of(const threshold_t* at) noexcept nogil:
    if threshold_t is NarrowThreshold:
        return at.child_and_column >> COLUMN_BITS
    else:
        return at.child


cdef inline uint32_t _grid_step(
    const threshold_t* thresholds, const PackedNode* nodes, uint32_t node, const char** columns, bint is_matrix,
    Py_ssize_t offset, const cell_t* _type,
) noexcept nogil:
    """The next node, or the same one if the row ends there. Only a missing value reads the larger PackedNode.

    In a matrix, `offset` is the row's address.
    """
    cdef const threshold_t* at = thresholds + node
    cdef size_t column
    if threshold_t is NarrowThreshold:
        column = at.child_and_column & ((1 << COLUMN_BITS) - 1)
    else:
        column = <uint32_t>at.column
    cdef cell_t x = (<const cell_t*>offset)[column] if is_matrix else (<const cell_t*>(columns[column] + offset))[0]
    if unlikely(x != x):
        return <uint32_t>(_child_of(at) + nodes[node].missing) if nodes[node].missing >= 0 else node
    return _child_of(at) + (not at.threshold >= x)  # As `greater_branch`, but this compiles to an add with carry.
