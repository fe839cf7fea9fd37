"""Pack a tree's queries into small nodes, and send rows down it."""

from libc.float cimport FLT_MAX
from libc.math cimport INFINITY, nextafterf
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memmove

from dtcore.kernels.common.memory cimport allocate, allocate_zeros, prefetch, release, reserve
from dtcore.kernels.common.query cimport (
    ASKS_CONTAINS, ASKS_GREATER, ASKS_INTERVALS, ASKS_MISSING, MISSING_CODE, SPREAD, STOP, contains_branch,
    greater_branch, interval_branch, listed_branch
)
from dtcore.kernels.predict.cells cimport (
    FLOAT32, FLOAT64, NO_ARRAY, BoundFrame, FrameCells, FrameColumn, cell_code, cell_contains, cell_number,
    strided_column,
)
from dtcore.kernels.predict.grid cimport BLOCK, STEPS, RouteGrid, fill_grid, route_grid
from dtcore.kernels.predict.pack cimport (
    BITSET, CODE_MISSING, COLUMN_BITS, CONTAINS, EQUALS, GREATER, INTERVALS, LEAF, LISTED, SET_MISSING, NarrowThreshold,
    PackedNode, PackedThreshold,
)

import numpy as np

cdef enum:
    # A level set becomes a bitset while that takes at most this many bits a listed level, so memory follows the list.
    BITS_PER_LEVEL = 512
    MOST_SHARES = 1 << 30

ctypedef fused source_t:
    FrameCells
    RoutedRow

cdef struct RouteShare:  # The fraction of a spread row that reaches a node.
    double share
    int32_t node
    int32_t row
    int32_t next  # The row's share to the right of this one, or -1.

cdef struct Spreading:  # Its arrays are growable.
    RouteShare* shares  # Share i is the first of row i.
    int64_t n_shares
    int32_t* descending
    Py_ssize_t n_descending


cdef inline float _round_down(double value) noexcept nogil:
    cdef float rounded = INFINITY if value == INFINITY else <float>min(max(value, -FLT_MAX), FLT_MAX)
    return nextafterf(rounded, -INFINITY) if rounded > value else rounded


cdef class Router:
    """Built from valid TreeArrays in O(nodes + levels), and never written to again, so threads may share it.

    `used` lists the columns that the tree asks about, rising. The arrays may hold several trees, for `route_many`.
    """

    def __cinit__(self, arrays, schema, used):
        cdef const uint8_t[::1] asks = arrays.asks
        cdef const int32_t[::1] column = arrays.column, missing = arrays.missing, unseen = arrays.unseen
        cdef const int32_t[::1] levels = arrays.levels, level_branch = arrays.level_branch
        cdef const int64_t[::1] level_start = arrays.level_start, edge_start = arrays.edge_start
        cdef const double[::1] threshold = arrays.threshold, edges = arrays.edges
        cdef Py_ssize_t i
        cdef int32_t child = 0
        cdef bint only_thresholds = True
        cdef PackedNode* node
        cdef PackedNode* nodes = <PackedNode*>allocate_zeros(asks.shape[0] * sizeof(PackedNode))
        self.packed.nodes = nodes
        self.packed.levels, self.packed.level_branch, self.packed.edges = &levels[0], &level_branch[0], &edges[0]
        self.arrays, self.n_children, self.weight = arrays, arrays.n_children, arrays.weight
        self.used, self.last_column = used, used.max(initial=-1)
        for i in range(asks.shape[0]):
            node = &nodes[i]
            child += child == i  # A root is no node's child.
            if self.n_children[i] == 0:
                node.missing = STOP
                continue
            node.column, node.child = column[i], child
            node.missing, node.unseen = missing[i], unseen[i]
            child += self.n_children[i]
            if asks[i] == ASKS_GREATER:
                node.test, node.operand.threshold = GREATER, threshold[i]
            elif asks[i] == ASKS_MISSING:
                kind = schema.columns[column[i]].kind
                node.test = INTERVALS if kind == "numeric" else SET_MISSING if kind == "set" else CODE_MISSING
            elif asks[i] == ASKS_INTERVALS:
                node.test, node.operand.start, node.count = INTERVALS, edge_start[i], edge_start[i + 1] - edge_start[i]
            elif asks[i] == ASKS_CONTAINS:
                node.test, node.count = CONTAINS, levels[level_start[i]]
            else:
                node.test, node.operand.start, node.count = LISTED, level_start[i], level_start[i + 1] - level_start[i]
            only_thresholds &= node.test == GREATER or (node.test == INTERVALS and node.count == 0)
            self.spreads |= missing[i] == SPREAD or unseen[i] == SPREAD
        if only_thresholds:
            self._pack_thresholds()
        else:
            self._pack_levels(nodes)

    def __dealloc__(self):
        free(<void*>self.packed.nodes)
        free(<void*>self.packed.thresholds)
        free(<void*>self.packed.narrow)
        free(<void*>self.packed.bits)

    cdef int _pack_levels(self, PackedNode* nodes) except -1:
        """Replace the search by a comparison or a bitset at two-way nodes whose unlisted levels answer no."""
        cdef Py_ssize_t i, k, n_words = 0
        cdef const int32_t* levels
        cdef const int32_t* branch
        cdef PackedNode* node
        for i in range(self.n_children.shape[0]):
            node = &nodes[i]
            if node.test != LISTED or self.n_children[i] != 2 or node.unseen != 0 or node.count == 0:
                continue
            levels = self.packed.levels + node.operand.start
            if node.count == 1 and self.packed.level_branch[node.operand.start] == 1:
                node.test, node.count = EQUALS, levels[0]
            elif levels[node.count - 1] < <int64_t>node.count * BITS_PER_LEVEL:
                node.test = BITSET
                n_words += levels[node.count - 1] // 64 + 1
        cdef uint64_t* bits = <uint64_t*>allocate_zeros(n_words * sizeof(uint64_t))
        self.packed.bits = bits
        n_words = 0
        for i in range(self.n_children.shape[0]):
            node = &nodes[i]
            if node.test == BITSET:
                levels, branch = self.packed.levels + node.operand.start, self.packed.level_branch + node.operand.start
                for k in range(node.count):
                    bits[n_words + (levels[k] >> 6)] |= <uint64_t>branch[k] << (levels[k] & 63)
                node.operand.start, node.count = n_words, levels[node.count - 1] + 1
                n_words += (node.count - 1) // 64 + 1
        return 0

    cdef int _pack_thresholds(self) except -1:
        cdef Py_ssize_t i, n_nodes = self.n_children.shape[0]
        cdef const PackedNode* node
        cdef PackedThreshold* thresholds = <PackedThreshold*>allocate_zeros(n_nodes * sizeof(PackedThreshold))
        self.packed.thresholds = thresholds
        for i in range(n_nodes):
            node = &self.packed.nodes[i]
            thresholds[i].threshold = node.operand.threshold if node.test == GREATER else INFINITY
            thresholds[i].column = self.last_column if node.test == LEAF else node.column  # Any column that is there.
            thresholds[i].child = i if node.test == LEAF else node.child
        if self.last_column >> COLUMN_BITS or n_nodes >> (32 - COLUMN_BITS):
            return 0
        cdef NarrowThreshold* narrow = <NarrowThreshold*>allocate(n_nodes * sizeof(NarrowThreshold))
        self.packed.narrow = narrow
        for i in range(n_nodes):
            narrow[i].threshold = _round_down(thresholds[i].threshold)
            narrow[i].child_and_column = <uint32_t>thresholds[i].child << COLUMN_BITS | thresholds[i].column
        return 0

    cdef int open_grid(self, const FrameCells* cells, Py_ssize_t n_walks, RouteGrid* grid) except -1:
        """For so many walks down a tree with `route_many`. The caller frees `grid.columns`."""
        grid[0] = RouteGrid(NULL, 0, NO_ARRAY, NULL)
        # The grid costs O(used columns), which a few walks would not repay.
        if self.packed.thresholds != NULL and 0 < self.used.shape[0] <= 16 * n_walks:
            grid.columns = <const char**>allocate((self.last_column + 1) * sizeof(char*))
            fill_grid(cells, &self.used[0], self.used.shape[0], grid)
        return 0

    def route(self, BoundFrame frame not None, Py_ssize_t first, int32_t[::1] ends):
        """Overwrite ends[i] with the node where row first + i ends: a leaf, or a node that stops or spreads it.

        Costs O(the rows' path lengths).
        """
        cdef RouteGrid grid
        frame.check(first, ends.shape[0], self.used, "the tree")
        if ends.shape[0] == 0:
            return
        self.open_grid(&frame.cells, ends.shape[0], &grid)
        with nogil:
            route_many(&self.packed, &frame.cells, &grid, first, ends.shape[0], NULL, &ends[0])
        free(grid.columns)

    def route_first(self, frame):
        """The node where the first row of a Frame ends. It makes no array, so one row costs under a microsecond."""
        cdef BoundFrame bound = BoundFrame(frame)
        cdef int32_t node = 0
        bound.check(0, 1, self.used, "the tree")
        _descend(&self.packed, &bound.cells, 0, &node)
        return node

    def spread(self, BoundFrame frame not None, Py_ssize_t first, const int32_t[::1] ends, int64_t most):
        """(nodes, start, shares) that answer for the rows, given their ends from `route`. Each row's go left to right.

        None if there are several rows, and more than `most` nodes in all. O(the nodes that the rows' shares pass).
        """
        frame.check(first, ends.shape[0], self.used, "the tree")
        start = np.zeros(ends.shape[0] + 1, np.int64)
        cdef int64_t[::1] row_start = start
        cdef Spreading work = Spreading(NULL, 0, NULL, 0)
        cdef Py_ssize_t n_rows = ends.shape[0], done = 0, size, i
        cdef int32_t[::1] nodes
        cdef double[::1] shares
        cdef int64_t k, at
        most = max(min(most, MOST_SHARES), 0) if n_rows > 1 else self.weight.shape[0]
        try:
            with nogil:
                reserve(&work.shares, n_rows)
                for i in range(n_rows):
                    work.shares[i] = RouteShare(1.0, ends[i], <int32_t>i, -1)
                work.n_shares = n_rows
                while done < n_rows and work.n_shares <= most:
                    size = min(n_rows - done, <Py_ssize_t>BLOCK)
                    _spread_block(self, &frame.cells, first, done, size, most, &work)
                    done += size
            if work.n_shares > most:
                return None
            result = np.empty(work.n_shares, np.int32), start, np.empty(work.n_shares)
            nodes, shares, at = result[0], result[2], 0
            for i in range(n_rows):
                k = i
                while k >= 0:
                    nodes[at], shares[at], k = work.shares[k].node, work.shares[k].share, work.shares[k].next
                    at += 1
                row_start[i + 1] = at
            return result
        finally:
            release(&work.shares, &work.descending)


cdef int32_t route_row(const PackedQueries* tree, const RoutedRow* row) noexcept nogil:
    cdef int32_t node = 0
    _descend(tree, row, 0, &node)
    return node


cdef void find_branches(
    const PackedQueries* tree, const FrameCells* cells, int32_t node, Py_ssize_t first, Py_ssize_t n, int32_t* branches
) noexcept nogil:
    cdef PackedNode query = tree.nodes[node]
    cdef FrameColumn column = strided_column(cells, query.column)
    cdef Py_ssize_t i
    cdef const char* cell
    cdef double x
    if query.test == GREATER and (column.storage == FLOAT64 or column.storage == FLOAT32):  # The usual case.
        for i in range(n):
            cell = column.data + (first + i) * column.stride
            x = (<const double*>cell)[0] if column.storage == FLOAT64 else (<const float*>cell)[0]
            branches[i] = greater_branch(x, query.operand.threshold, query.missing)
    else:
        for i in range(n):
            branches[i] = _branch(tree, &query, cells, first + i)


cdef Py_ssize_t _route_grid_block(
    const PackedQueries* tree, const RouteGrid* grid, Py_ssize_t first, Py_ssize_t n, const int32_t* roots,
    Py_ssize_t steps, int32_t* ends,
) noexcept nogil:
    """Each call is compiled for its own types and constants."""
    cdef const float* floats = NULL
    cdef const double* doubles = NULL
    if grid.storage == FLOAT64 and grid.matrix != NULL:
        return route_grid(tree.thresholds, tree.nodes, grid, True, doubles, first, n, roots, steps, ends)
    if grid.storage == FLOAT64:
        return route_grid(tree.thresholds, tree.nodes, grid, False, doubles, first, n, roots, steps, ends)
    if tree.narrow == NULL:
        return route_grid(tree.thresholds, tree.nodes, grid, False, floats, first, n, roots, steps, ends)
    if grid.matrix != NULL:
        return route_grid(tree.narrow, tree.nodes, grid, True, floats, first, n, roots, steps, ends)
    return route_grid(tree.narrow, tree.nodes, grid, False, floats, first, n, roots, steps, ends)


cdef void route_many(
    const PackedQueries* tree, const FrameCells* cells, const RouteGrid* grid, Py_ssize_t first, Py_ssize_t n,
    const int32_t* roots, int32_t* ends,
) noexcept nogil:
    cdef Py_ssize_t size, n_late, first_steps = STEPS + 2
    while n:
        size = min(n, <Py_ssize_t>BLOCK)
        if grid.storage == FLOAT32 or grid.storage == FLOAT64:
            n_late = _route_grid_block(tree, grid, first, size, roots, first_steps, ends)
            # The next block's first sweep comes when about a fifth of the rows have arrived.
            first_steps = first_steps + 1 if 5 * n_late > 4 * size else max(first_steps - 1, 1)
        else:
            _route_block(tree, cells, first, size, roots, ends)
        n, ends = n - size, ends + size
        if roots == NULL:
            first += size
        else:
            roots += size


cdef inline int32_t _branch(
    const PackedQueries* tree, const PackedNode* node, const source_t* source, Py_ssize_t row
) noexcept nogil:
    """The row's branch at the node, or STOP (at a leaf too), or SPREAD."""
    cdef double x
    cdef int32_t code, branch
    cdef int64_t start
    if node.test == LEAF:
        return STOP
    if node.test == GREATER:
        return greater_branch(_number(source, row, node.column), node.operand.threshold, node.missing)
    if node.test == LISTED or node.test == EQUALS or node.test == BITSET or node.test == CODE_MISSING:
        if source_t is RoutedRow:
            code = source.codes[node.column]
        else:
            code = cell_code(source, row, node.column)
        if code == MISSING_CODE:
            return node.missing
        if node.test == EQUALS:
            return code == node.count
        start = node.operand.start
        if node.test == BITSET:
            return _has_bit(tree.bits + start, node.count, code)
        if node.test == CODE_MISSING:
            return 0
        return listed_branch(
            code, tree.levels + start, tree.level_branch + start, node.count, node.unseen, node.missing
        )
    if node.test == INTERVALS:
        x = _number(source, row, node.column)
        return interval_branch(x, tree.edges + node.operand.start, node.count, node.missing)
    if source_t is RoutedRow:
        branch = contains_branch(source.items[node.column], source.n_items[node.column], node.count, STOP)
    else:
        branch = cell_contains(source, row, node.column, node.count, STOP)
    return node.missing if branch == STOP else branch if node.test == CONTAINS else 0


cdef inline double _number(const source_t* source, Py_ssize_t row, int32_t column) noexcept nogil:
    if source_t is RoutedRow:
        return source.numbers[column]
    else:
        return cell_number(source, row, column)


cdef inline int32_t _has_bit(const uint64_t* bits, int32_t n_bits, int32_t code) noexcept nogil:
    """A code out of range reads bit 0 and discards it, which spares a jump that is hard to predict."""
    cdef int32_t in_range = <uint32_t>code < <uint32_t>n_bits
    code &= -in_range
    return in_range & <int32_t>(bits[code >> 6] >> (code & 63))


cdef inline int32_t _descend(
    const PackedQueries* tree, const source_t* source, Py_ssize_t row, int32_t* node
) noexcept nogil:
    """Move node[0] down to where the row ends, and return why it does: STOP or SPREAD."""
    cdef int32_t branch
    while True:
        branch = _branch(tree, &tree.nodes[node[0]], source, row)
        if branch < 0:
            return branch
        node[0] = tree.nodes[node[0]].child + branch


cdef void _route_block(
    const PackedQueries* tree, const FrameCells* cells, Py_ssize_t first, Py_ssize_t n, const int32_t* roots,
    int32_t* ends,
) noexcept nogil:
    """All rows take a step before any takes the next, so their cache misses overlap."""
    cdef int32_t[BLOCK] descending
    cdef const PackedNode* node
    cdef Py_ssize_t i, kept, row_step = roots == NULL
    cdef int32_t row, branch
    for i in range(n):
        descending[i], ends[i] = i, 0 if roots == NULL else roots[i]
    while n:
        kept = 0
        for i in range(n):
            row = descending[i]
            node = &tree.nodes[ends[row]]
            branch = _branch(tree, node, cells, first + row * row_step)
            if branch >= 0:
                ends[row] = node.child + branch
                descending[kept] = row
                kept += 1
        n = kept


cdef double sum_row(
    const PackedQueries* trees, const RoutedRow* row, Py_ssize_t n, const int32_t* roots, const double* steps
) noexcept nogil:
    """A block of trees steps together. Nodes wait in a list by their kind, so that no jump is hard to predict."""
    cdef int32_t[BLOCK + 1] thresholds, others, leaves  # Each is written one past its end.
    cdef int32_t[BLOCK] reached
    cdef const PackedNode* node
    cdef Py_ssize_t i, n_reached, n_thresholds, n_others, n_leaves
    cdef int32_t test
    cdef double x, total = 0
    while n:
        n_reached, n_leaves = min(n, <Py_ssize_t>BLOCK), 0
        memcpy(&reached[0], roots, n_reached * sizeof(int32_t))
        n, roots = n - n_reached, roots + n_reached
        while n_reached:
            n_thresholds = n_others = 0
            for i in range(n_reached):
                thresholds[n_thresholds] = others[n_others] = leaves[n_leaves] = reached[i]
                test = trees.nodes[reached[i]].test
                n_thresholds += test == GREATER
                n_others += test > GREATER
                n_leaves += test == LEAF
            for i in range(n_thresholds):
                node = &trees.nodes[thresholds[i]]
                x = row.numbers[node.column]
                reached[i] = node.child + greater_branch(x, node.operand.threshold, node.missing)
            for i in range(n_others):
                node = &trees.nodes[others[i]]
                reached[n_thresholds + i] = node.child + _branch(trees, node, row, 0)
            n_reached = n_thresholds + n_others
        for i in range(n_leaves):
            total += steps[leaves[i]]
    return total


cdef int _divide_share(Router router, int32_t which, Spreading* work) except -1 nogil:
    """Hand a share that has reached a spreading node on to the children that have weight, which descend in turn."""
    cdef RouteShare parent = work.shares[which]
    cdef int32_t child, first = router.packed.nodes[parent.node].child, n_children = router.n_children[parent.node]
    cdef double total = 0
    cdef int32_t at = -1
    reserve(&work.shares, work.n_shares + n_children)
    reserve(&work.descending, work.n_descending + n_children)
    for child in range(first, first + n_children):
        total += router.weight[child]
    for child in range(first, first + n_children):
        if not router.weight[child] > 0:
            continue
        if at < 0:  # The first takes its parent's place in the row's list.
            at = which
        else:
            work.shares[at].next = <int32_t>work.n_shares
            at = <int32_t>work.n_shares
            work.n_shares += 1
        work.shares[at] = RouteShare(parent.share * (router.weight[child] / total), child, parent.row, parent.next)
        work.descending[work.n_descending] = at
        work.n_descending += 1
    return 0


cdef int _spread_block(
    Router router, const FrameCells* cells, Py_ssize_t first, Py_ssize_t start, Py_ssize_t n, int64_t most,
    Spreading* work,
) except -1 nogil:
    """Send the shares from `start` on to their ends, unless they come to more than `most`.

    All take a step before any takes the next, so their cache misses overlap. Those that go on are listed after those
    of this step.
    """
    cdef const PackedQueries* tree = &router.packed
    cdef const PackedNode* node
    cdef RouteShare* share
    cdef int32_t which, branch
    cdef Py_ssize_t i
    reserve(&work.descending, n)
    for i in range(n):
        work.descending[i] = <int32_t>(start + i)
    while n:
        work.n_descending = n
        for i in range(n):
            which = work.descending[i]
            share = work.shares + which
            node = tree.nodes + share.node
            branch = _branch(tree, node, cells, first + share.row)
            if branch >= 0:
                share.node = node.child + branch
                prefetch(tree.nodes + share.node)
                reserve(&work.descending, work.n_descending + 1)
                work.descending[work.n_descending] = which
                work.n_descending += 1
            elif branch == SPREAD:
                _divide_share(router, which, work)
                if work.n_shares > most:
                    return 0
        memmove(work.descending, work.descending + n, (work.n_descending - n) * sizeof(int32_t))
        n = work.n_descending - n
    return 0
