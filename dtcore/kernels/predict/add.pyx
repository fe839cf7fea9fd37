"""Add up the answers of many small yes-or-no trees. Tree t adds to the score t % n_scores.

Few rows each walk down every tree. Many are taken a block at a time, and no row walks: each cell becomes a byte, by
the thresholds that the trees have, and each split then compares the whole block's bytes, sixteen at a step.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from dtcore.kernels.common.bisect cimport count_below, find
from dtcore.kernels.common.memory cimport allocate, release, reserve
from dtcore.kernels.common.query cimport MISSING_CODE
from dtcore.kernels.predict.cells cimport (
    FLOAT32, FLOAT64, NO_ARRAY, SETS, BoundFrame, FrameCells, FrameColumn, cell_code, own_column, strided_column
)
from dtcore.kernels.predict.grid cimport RouteGrid
from dtcore.kernels.predict.link cimport likeliest_rows, linked_rows
from dtcore.kernels.predict.route cimport Router, route_many

cpdef enum:  # What a lane, which is one byte of each row, holds.
    NUMBER_LANE = 0     # how many of its edges lie below the value
    CATEGORY_LANE = 1   # the level
    MEMBER_LANE = 2     # 1 if the set has its level, else 0

cpdef enum:
    MISSING_BYTE = 255
    MISSING_BIT = 63    # in a category's lane, in place of MISSING_BYTE. The bit before it is any unlisted level.
    MOST_LEAVES = 256

cdef enum:
    BLOCK = 256


cdef struct Scores:
    double* cells           # stages x n_scores x rows
    Py_ssize_t n_rows
    Py_ssize_t stage_size   # 0 if every round adds to the one stage


cdef struct ByteSplit:
    uint64_t levels     # in a category's lane, the bytes that answer yes
    int32_t lane
    uint8_t shift       # 1 takes MISSING_BYTE round to 0, so that it answers no
    uint8_t bound       # above which a shifted byte answers yes
    uint8_t leaf        # that is split. It keeps its number for "no", and "yes" gets the tree's next one.
    uint8_t by_levels


@cython.final
cdef class Adder:
    """Never written to once made, so threads may share it. `roots` has one more entry, the number of nodes.

    `lanes` is a Lanes of dtcore/tree/lanes.py, or None if the rows must walk.
    """

    cdef Router router
    cdef const int32_t[::1] roots
    cdef const double[::1] steps, baseline
    cdef Py_ssize_t n_scores

    cdef bint has_lanes
    cdef const uint8_t[::1] kinds
    cdef const int32_t[::1] columns, members
    cdef const int64_t[::1] edge_start
    cdef const double[::1] edges
    cdef ByteSplit* splits      # Tree t has (roots[t] - t) / 2 before it,
    cdef double* leaf_steps     # and (roots[t] + t) / 2 leaves.

    def __cinit__(self, Router router not None, roots, baseline, lanes):
        self.router, self.roots, self.steps = router, roots, router.arrays.mean
        self.baseline, self.n_scores = baseline, len(baseline)
        self.has_lanes = lanes is not None
        if self.has_lanes:
            self.kinds, self.columns, self.members = lanes.kinds, lanes.columns, lanes.members
            self.edge_start, self.edges = lanes.edge_start, lanes.edges
            self.pack(lanes.of_splits, lanes.bounds, lanes.levels)

    def __dealloc__(self):
        release(&self.splits, &self.leaf_steps)

    cdef int pack(self, const int32_t[::1] lanes, const uint8_t[::1] bounds, const uint64_t[::1] levels) except -1:
        cdef uint8_t leaf_of[2 * MOST_LEAVES]  # by node of the tree in hand
        cdef Py_ssize_t tree, node, root, k = 0, n_leaves
        cdef uint8_t shift
        reserve(&self.splits, lanes.shape[0])
        reserve(&self.leaf_steps, self.steps.shape[0] - lanes.shape[0])
        for tree in range(self.roots.shape[0] - 1):
            root, leaf_of[0], n_leaves = self.roots[tree], 0, 1
            for node in range(root, self.roots[tree + 1]):
                if self.router.n_children[node] == 0:
                    self.leaf_steps[(root + tree) // 2 + leaf_of[node - root]] = self.steps[node]
                    continue
                shift = self.router.packed.nodes[node].missing == 0
                self.splits[k] = ByteSplit(
                    levels[k], lanes[k], shift, bounds[k] + shift, leaf_of[node - root],
                    self.kinds[lanes[k]] == CATEGORY_LANE,
                )
                leaf_of[2 * n_leaves - 1], leaf_of[2 * n_leaves] = leaf_of[node - root], <uint8_t>n_leaves
                k, n_leaves = k + 1, n_leaves + 1
        return 0

    def ends(self, BoundFrame frame not None, Py_ssize_t first, int32_t[:, ::1] out):
        """Write to out[i, t] the leaf of tree t that row first + i reaches."""
        cdef RouteGrid grid
        cdef Py_ssize_t i
        frame.check(first, out.shape[0], self.router.used, "the model")
        self.router.open_grid(&frame.cells, out.shape[0] * out.shape[1], &grid)
        with nogil:
            for i in range(out.shape[0] if out.shape[1] else 0):
                route_many(
                    &self.router.packed, &frame.cells, &grid, first + i, out.shape[1], &self.roots[0], &out[i, 0]
                )
        free(grid.columns)

    def predict(self, frame, str link, bint decides):
        """`linked`, or with `decides` `likeliest`, of a Frame's scores, in the one call that one row can afford."""
        cdef BoundFrame bound = BoundFrame(frame)
        cdef Py_ssize_t n_rows = bound.cells.n_rows, i
        bound.check(0, n_rows, self.router.used, "the model")
        cdef Scores scores = Scores(<double*>allocate(self.n_scores * n_rows * sizeof(double)), n_rows, 0)
        try:
            for i in range(self.n_scores * n_rows):
                scores.cells[i] = self.baseline[i // n_rows]
            self.walk(&bound.cells, 0, n_rows, 0, self.roots.shape[0] - 1, scores)
            if decides:
                return likeliest_rows(link, scores.cells, self.n_scores, n_rows)
            return linked_rows(link, scores.cells, self.n_scores, n_rows)
        finally:
            free(scores.cells)

    def add(
        self, BoundFrame frame not None, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t first_round,
        Py_ssize_t n_rounds, double[:, :, ::1] scores,
    ):
        """Add so many rounds of trees, in order, to scores[0, :, start:stop].

        `scores` is stages x n_scores x rows. With several stages, one for each round, stage s gets the scores after
        round s.
        """
        cdef Py_ssize_t stage_size = scores.shape[1] * scores.shape[2] if scores.shape[0] > 1 else 0
        cdef Py_ssize_t first_tree = first_round * self.n_scores, n_trees = n_rounds * self.n_scores
        frame.check(start, stop - start, self.router.used, "the model")
        if start == stop:
            return
        cdef Scores out = Scores(&scores[0, 0, 0], scores.shape[2], stage_size)
        if self.has_lanes:
            self.compare(&frame.cells, start, stop, first_tree, n_trees, out)
        else:
            self.walk(&frame.cells, start, stop, first_tree, n_trees, out)

    cdef int walk(
        self, const FrameCells* cells, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t first_tree, Py_ssize_t n_trees,
        Scores scores,
    ) except -1:
        """Each row goes down a block of trees at once, so that no step waits for the one before."""
        cdef int32_t ends[BLOCK]
        cdef RouteGrid grid
        cdef Py_ssize_t done = 0, n, row, k, tree
        self.router.open_grid(cells, (stop - start) * n_trees, &grid)
        with nogil:
            while done < n_trees:
                n = min(<Py_ssize_t>BLOCK, n_trees - done)
                for row in range(start, stop):
                    route_many(&self.router.packed, cells, &grid, row, n, &self.roots[first_tree + done], ends)
                    k = done % self.n_scores
                    for tree in range(n):
                        scores_for(self, scores, done + tree, k, row, 1)[0] += self.steps[ends[tree]]
                        k = k + 1 if k + 1 < self.n_scores else 0
                done += n
        free(grid.columns)
        return 0

    cdef int compare(
        self, const FrameCells* cells, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t first_tree, Py_ssize_t n_trees,
        Scores scores,
    ) except -1:
        cdef uint8_t* block = <uint8_t*>allocate(self.kinds.shape[0] * BLOCK)
        cdef Py_ssize_t n, tree
        cdef double* own
        with nogil:
            while start < stop:
                n = min(<Py_ssize_t>BLOCK, stop - start)
                fill_block(self, cells, start, n, block)
                for tree in range(n_trees):
                    own = scores_for(self, scores, tree, tree % self.n_scores, start, n)
                    add_tree(self, first_tree + tree, block, n, own)
                start += n
        free(block)
        return 0


cdef inline double* scores_for(
    Adder self, Scores scores, Py_ssize_t n_added, Py_ssize_t k, Py_ssize_t row, Py_ssize_t n
) noexcept nogil:
    """Score k of n rows, for the tree that follows n_added others. A new stage starts as a copy of the last."""
    cdef double* own = scores.cells + k * scores.n_rows + row
    if scores.stage_size and n_added >= self.n_scores:
        own += n_added // self.n_scores * scores.stage_size
        memcpy(own, own - scores.stage_size, n * sizeof(double))
    return own


cdef inline void add_tree(
    Adder self, Py_ssize_t tree, const uint8_t* block, Py_ssize_t n, double* scores
) noexcept nogil:
    """A split's new leaf has the highest number so far, so taking the larger number moves a row there."""
    cdef uint8_t leaves[BLOCK]
    cdef uint8_t answers[BLOCK]
    cdef Py_ssize_t root = self.roots[tree], width = (n + 15) & ~15, i, k
    cdef const ByteSplit* splits = self.splits + (root - tree) // 2
    cdef const double* steps = self.leaf_steps + (root + tree) // 2
    cdef const uint8_t* lane
    cdef ByteSplit split
    cdef uint8_t new, moved, shift
    cdef signed char bound
    memset(leaves, 0, BLOCK)
    for k in range((self.roots[tree + 1] - root) // 2):
        split, new = splits[k], <uint8_t>(k + 1)
        lane = block + <Py_ssize_t>split.lane * BLOCK
        shift, bound = split.shift + 128, <signed char>(split.bound - 128)  # Vectors compare only signed bytes.
        if split.by_levels:
            for i in range(width):
                answers[i] = split.levels >> lane[i] & 1
            lane, shift, bound = answers, 0, 0
        for i in range(width):
            moved = new if <signed char><uint8_t>(lane[i] + shift) > bound else 0
            moved = moved if leaves[i] == split.leaf else 0
            leaves[i] = max(leaves[i], moved)
    for i in range(n):
        scores[i] += steps[leaves[i]]


# From cells to bytes.

cdef inline uint8_t category_byte(int32_t code) noexcept nogil:
    return MISSING_BIT if code == MISSING_CODE else code if 0 <= code < MISSING_BIT - 1 else MISSING_BIT - 1


cdef inline uint8_t stored_byte(Adder self, Py_ssize_t lane, double value) noexcept nogil:
    """Of a sparse cell, which holds a level as a number."""
    if self.kinds[lane] == CATEGORY_LANE:
        return category_byte(<int32_t>min(value, 1e9) if value >= -2 else MISSING_CODE)
    if value != value or self.kinds[lane] == MEMBER_LANE:
        return MISSING_BYTE
    cdef int64_t start = self.edge_start[lane]
    return <uint8_t>count_below[double](&self.edges[start], self.edge_start[lane + 1] - start, value)


cdef void fill_numbers(
    FrameColumn column, Py_ssize_t first, Py_ssize_t n, const double* edges, Py_ssize_t n_edges, uint8_t* out
) noexcept nogil:
    """A binary search that takes each step for all the rows, so that none waits for its last."""
    cdef double values[BLOCK]
    cdef uint8_t below[BLOCK]
    cdef const char* cells = column.data + first * column.stride
    cdef Py_ssize_t i, half
    for i in range(n):
        if column.storage == FLOAT32:
            values[i] = (<const float*>(cells + i * column.stride))[0]
        else:
            values[i] = (<const double*>(cells + i * column.stride))[0]
    memset(below, 0, BLOCK)
    while n_edges:
        half = max(n_edges >> 1, <Py_ssize_t>1)
        for i in range(n):
            below[i] += <uint8_t>(half & -<Py_ssize_t>(edges[below[i] + half - 1] < values[i]))
        n_edges -= half
    for i in range(n):
        out[i] = below[i] if values[i] == values[i] else MISSING_BYTE


cdef Py_ssize_t fill_members(
    Adder self, const FrameColumn* column, Py_ssize_t first, Py_ssize_t n, Py_ssize_t lane, uint8_t* block
) noexcept nogil:
    """Fill all the lanes of a set column, which start at `lane`, and return their number."""
    cdef Py_ssize_t n_lanes = 1, i, k, at
    cdef uint8_t* out = block + lane * BLOCK
    while lane + n_lanes < self.columns.shape[0] and self.columns[lane + n_lanes] == self.columns[lane]:
        n_lanes += 1
    for i in range(BLOCK):
        out[i] = MISSING_BYTE if i >= n or column.set_missing[first + i] else 0
    for k in range(1, n_lanes):
        memcpy(out + k * BLOCK, out, BLOCK)
    for i in range(n):
        for k in range(column.set_start[first + i], column.set_start[first + i + 1]):
            at = find(&self.members[lane], n_lanes, (<const int32_t*>column.data)[k])
            if at >= 0:
                out[at * BLOCK + i] |= 1
    return n_lanes


cdef void fill_block(
    Adder self, const FrameCells* cells, Py_ssize_t first, Py_ssize_t n, uint8_t* block
) noexcept nogil:
    """Write lanes x BLOCK bytes for n rows. O(lanes x rows + their entries)."""
    cdef Py_ssize_t n_lanes = self.kinds.shape[0], lane = 0, i, k
    cdef FrameColumn column
    cdef uint8_t* out
    while lane < n_lanes:
        column, out = strided_column(cells, self.columns[lane]), block + lane * BLOCK
        if column.storage == SETS and self.kinds[lane] == MEMBER_LANE:
            lane += fill_members(self, &column, first, n, lane, block)
            continue
        memset(out, stored_byte(self, lane, cells.absent), BLOCK)
        if column.storage != NO_ARRAY and self.kinds[lane] == CATEGORY_LANE:
            for i in range(n):
                out[i] = category_byte(cell_code(cells, first + i, self.columns[lane]))
        elif self.kinds[lane] == NUMBER_LANE and (column.storage == FLOAT32 or column.storage == FLOAT64):
            k = self.edge_start[lane]
            fill_numbers(column, first, n, &self.edges[k], self.edge_start[lane + 1] - k, out)
        lane += 1
    for i in range(n if cells.sparse_start != NULL else 0):
        for k in range(cells.sparse_start[first + i], cells.sparse_start[first + i + 1]):
            lane = find(&self.columns[0], n_lanes, cells.sparse_columns[k])
            if lane >= 0 and own_column(cells, self.columns[lane]) == NULL:
                block[lane * BLOCK + i] = stored_byte(self, lane, cells.sparse_values[k])
