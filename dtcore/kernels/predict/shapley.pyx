"""Exact Shapley values of trees (TreeSHAP), by one walk over the nodes for a block of rows.

The players are columns. Where a query's column is known, the row takes its branch; where it is not, the answer is the
average of the children, by their shares of the training rows. Let each column be known with the probability t, apart
from the others. A column's Shapley value is then the integral, over t from 0 to 1, of the rate at which the expected
answer rises with that column's own probability (Owen's multilinear extension). That rate is a polynomial in t, of a
degree below the number of players on a path, so a Gauss-Legendre rule of half as many points integrates it exactly.

Every query is first made into yes-or-no forks. For one row and one t, a fork has:

    share   the part of its training rows that answer yes
    yes     the part of this row that does: 1, 0, or `share` if the row is spread
    reach   the probability of arriving at the fork
    known   the probability that its column is known, given that. It is t unless the path has asked about the column
    gap     the expected answer after a yes, less that after a no

A yes has the probability share + known x (yes - share), and the fork adds to its column's rate

    reach x (yes - share) x gap x known x (1 - known) / (t x (1 - t)).

Take a stump where 3 rows say no and get 0, and 1 row says yes and gets 8. A row that says yes has share 0.25, yes 1,
reach 1, known t and gap 8. The rate is 6 for every t, and so is the column's Shapley value.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free

from dtcore.kernels.common.memory cimport allocate, append, prefetch, release, reserve
from dtcore.kernels.common.query cimport SPREAD, STOP
from dtcore.kernels.common.vectors cimport USES_AVX2, avx2_void, inlined_void
from dtcore.kernels.predict.cells cimport BoundFrame, FrameCells
from dtcore.kernels.predict.pack cimport PackedNode, PackedQueries
from dtcore.kernels.predict.route cimport Router, find_branches

import numpy as np

cdef enum:
    # A block has one row, or is padded to this many. As a constant, it lets the compiler turn each loop into vectors.
    MANY_ROWS = 32
    FEW_ROWS = 3  # So few are quicker one by one.
    MOST_POINTS = 16  # In one walk.
    NONE = -1

cdef struct Fork:  # Asks whether the row's branch at a node is `pivot` or a later one. Or it is a leaf.
    double[2] shares  # Of no and yes.
    int32_t[2] children  # NONE at a leaf.
    int32_t node
    int32_t pivot
    int32_t player
    int32_t asked_at  # The depth of the nearest fork above it that has the same player, or NONE.

cdef struct ForkRows:  # A fork's numbers at one point t, for each row of the block.
    double[MANY_ROWS] reach
    double[MANY_ROWS] known
    double[2][MANY_ROWS] answers  # Expected after a no, and after a yes.

cdef struct OpenFork:  # A fork on the path from the root to where the walk is.
    const Fork* fork
    Py_ssize_t side  # The child that the walk is in: 0 or 1, and 2 when both are done.
    double[2][MANY_ROWS] row_shares  # Of no and yes.
    ForkRows* by_point

cdef struct ShapleyBlock:  # Some rows, at some points.
    const PackedQueries* queries
    bint may_spread
    const Fork* forks
    const double* answers
    const uint8_t* varies
    const FrameCells* cells
    Py_ssize_t first_row
    Py_ssize_t n_rows
    const double* points
    const double* weights
    Py_ssize_t n_points
    double* out  # players x rows
    Py_ssize_t out_stride


cdef class ShapleyTrees:
    """The trees of a Router, ready for Shapley values. Built in about O(nodes); threads may share it.

    `roots` has each tree's first node. `cover` has each node's amount of training rows, and `players` its player's
    number, from 0; that of a leaf is not read.
    """

    cdef Router router
    cdef const double[::1] cover
    cdef Fork* forks  # Fork i is the first of node i. The others come after all those.
    cdef int64_t n_forks
    cdef Py_ssize_t n_nodes, n_players, max_depth
    cdef readonly Py_ssize_t most_players  # On one path.

    def __cinit__(self, Router router not None, const int32_t[::1] roots, const double[::1] cover,
                  const int32_t[::1] players):
        cdef const PackedNode* query
        cdef int32_t node
        cdef Fork fork
        self.router, self.cover = router, cover
        self.n_forks = self.n_nodes = router.n_children.shape[0]
        self._check(cover.shape[0])
        self._check(players.shape[0])
        reserve(&self.forks, self.n_nodes)
        for node in range(self.n_nodes):
            query, fork = &router.packed.nodes[node], _leaf(node)
            if router.n_children[node]:
                fork.player, self.n_players = players[node], max(self.n_players, players[node] + 1)
                may_stop = query.missing == STOP or query.unseen == STOP or router.n_children[node] == 1
                self._divide(&fork, STOP if may_stop else 0, router.n_children[node])
            self.forks[node] = fork
        self._find_repeats(roots)

    def __dealloc__(self):
        release(&self.forks)

    cdef int _check(self, Py_ssize_t length) except -1:
        if length != self.n_nodes:
            raise ValueError(f"expected an entry for each of {self.n_nodes} nodes, found {length}")
        return 0

    cdef double _divide(self, Fork* fork, int32_t start, int32_t stop) except -1:
        """Make `fork` halve its node's branches from `start` to before `stop`, and return their cover.

        STOP counts as the branch before the first. It has no cover, and leads to a leaf with the node's own answer.
        """
        cdef int32_t first_child = self.router.packed.nodes[fork.node].child, side, low, high
        cdef double[2] covers
        cdef Fork below
        fork.pivot = start + (stop - start) // 2
        for side in range(2):
            low, high = (fork.pivot, stop) if side else (start, fork.pivot)
            if high - low == 1 and low != STOP:
                fork.children[side], covers[side] = first_child + low, self.cover[first_child + low]
                continue
            below = _leaf(fork.node)
            below.player = fork.player
            covers[side] = self._divide(&below, low, high) if high - low > 1 else 0.0
            fork.children[side] = <int32_t>self.n_forks
            append(&self.forks, &self.n_forks, &below, 1)
        for side in range(2):
            fork.shares[side] = covers[side] / (covers[0] + covers[1]) if covers[0] + covers[1] > 0 else 0.5
        return covers[0] + covers[1]

    cdef int _find_repeats(self, const int32_t[::1] roots) except -1:
        """Set `asked_at`, `max_depth` and `most_players`, by a walk that keeps each player's last depth on the path."""
        cdef int32_t[::1] last_depth = np.full(self.n_players, NONE, np.int32)
        cdef int32_t[::1] path = np.empty(self.n_forks, np.int32)
        cdef Fork* fork
        cdef Py_ssize_t tree, at, depth, n_players = 0
        for tree in range(roots.shape[0]):
            at, depth = roots[tree], 0
            while True:
                fork = &self.forks[at]
                if fork.children[0] != NONE:
                    fork.asked_at = last_depth[fork.player]
                    last_depth[fork.player], path[depth] = depth, at
                    n_players += fork.asked_at == NONE
                    at, depth = fork.children[0], depth + 1
                    self.max_depth, self.most_players = max(self.max_depth, depth), max(self.most_players, n_players)
                    continue
                while depth and at == self.forks[path[depth - 1]].children[1]:  # Climb out of each fork that is done.
                    at, depth = path[depth - 1], depth - 1
                    last_depth[self.forks[at].player] = self.forks[at].asked_at
                    n_players -= self.forks[at].asked_at == NONE
                if not depth:
                    break
                at = self.forks[path[depth - 1]].children[1]
        return 0

    def leaf_shares(self):
        """For each leaf, the probability of ending there when no column is known; 0 for other nodes. O(nodes)."""
        result = np.ones(self.n_nodes)
        cdef double[::1] reach = result
        cdef Py_ssize_t node
        for node in range(self.n_nodes):
            if self.router.n_children[node]:
                self._hand_down(&self.forks[node], reach[node], &reach[0])
                reach[node] = 0
        return result

    cdef void _hand_down(self, const Fork* fork, double amount, double* reach) noexcept:
        """Share it among the children of the fork's node."""
        cdef int32_t side, child
        for side in range(2):
            child = fork.children[side]
            if child >= self.n_nodes:
                self._hand_down(&self.forks[child], amount * fork.shares[side], reach)
            elif child != NONE:
                reach[child] = amount * fork.shares[side]

    def varying(self, const double[::1] answers):
        """Whether some node below each has another answer than it has. If none has, it is as a leaf. O(nodes)."""
        self._check(answers.shape[0])
        result = np.zeros(self.n_nodes, np.uint8)
        cdef uint8_t[::1] varies = result
        cdef Py_ssize_t node, first_child, child
        for node in range(self.n_nodes - 1, -1, -1):
            first_child = self.router.packed.nodes[node].child
            for child in range(first_child, first_child + self.router.n_children[node]):
                varies[node] |= varies[child] | (answers[child] != answers[node])
        return result

    def add(self, BoundFrame frame not None, Py_ssize_t first, const int32_t[::1] roots, const double[::1] answers,
            const uint8_t[::1] varies, const double[::1] points, const double[::1] weights, double[:, ::1] out):
        """Add these trees' Shapley values to `out`, which is players x rows, for the rows from `first`.

        `answers` has what a row that ends at each node gets, and `varies` is their `varying`. `points` and `weights`
        are a rule of integration from 0 to 1, with each weight divided by t x (1 - t). Costs O(varying nodes x rows x
        points). A row's values do not depend on the other rows.
        """
        frame.check(first, out.shape[1], self.router.used, "the tree")
        self._check(answers.shape[0])
        self._check(varies.shape[0])
        if out.shape[0] < self.n_players or not 0 < points.shape[0] == weights.shape[0]:
            raise ValueError("expected a row of `out` for each player, and a weight for each point")
        cdef ShapleyBlock block
        block.queries, block.forks, block.cells = &self.router.packed, self.forks, &frame.cells
        block.may_spread = self.router.spreads
        block.answers, block.varies, block.out_stride = &answers[0], &varies[0], out.shape[1]
        cdef Py_ssize_t depth, point = 0, row, most_points = min(points.shape[0], <Py_ssize_t>MOST_POINTS)
        cdef OpenFork* path = <OpenFork*>allocate(self.max_depth * sizeof(OpenFork))
        cdef ForkRows* numbers = NULL
        try:
            numbers = <ForkRows*>allocate(self.max_depth * most_points * sizeof(ForkRows))
            with nogil:
                for depth in range(self.max_depth):
                    path[depth].by_point = numbers + depth * most_points
                while point < points.shape[0]:
                    block.points, block.weights = &points[point], &weights[point]
                    block.n_points, row = min(points.shape[0] - point, most_points), 0
                    while row < out.shape[1]:
                        block.first_row, block.out, block.n_rows = first + row, &out[0, row], out.shape[1] - row
                        block.n_rows = min(block.n_rows, MANY_ROWS if block.n_rows > FEW_ROWS else 1)
                        if USES_AVX2:
                            _walk_trees_in_avx2(&block, &roots[0], roots.shape[0], path)
                        else:
                            _walk_trees(&block, &roots[0], roots.shape[0], path)
                        row += block.n_rows
                    point += block.n_points
        finally:
            free(path)
            free(numbers)


cdef inline Fork _leaf(int32_t node) noexcept nogil:
    cdef Fork leaf
    leaf.shares[0] = leaf.shares[1] = 0
    leaf.children[0] = leaf.children[1] = leaf.pivot = leaf.player = leaf.asked_at = NONE
    leaf.node = node
    return leaf


cdef avx2_void _walk_trees_in_avx2(
    const ShapleyBlock* block, const int32_t* roots, Py_ssize_t n_trees, OpenFork* path
) noexcept nogil:
    _walk_trees(block, roots, n_trees, path)


cdef inline inlined_void _walk_trees(
    const ShapleyBlock* block, const int32_t* roots, Py_ssize_t n_trees, OpenFork* path
) noexcept nogil:
    cdef Py_ssize_t tree
    for tree in range(n_trees):
        if not block.varies[roots[tree]]:
            continue
        if block.n_rows > 1:
            _walk(block, MANY_ROWS, roots[tree], path)
        else:
            _walk(block, 1, roots[tree], path)


cdef inline inlined_void _walk(
    const ShapleyBlock* block, Py_ssize_t width, int32_t root, OpenFork* path
) noexcept nogil:
    """Depth first: `reach` and `known` go down, and expected answers come up. `width` is the rows, padded."""
    cdef Py_ssize_t depth = 0, point, row
    cdef OpenFork* here
    cdef const Fork* child
    cdef double answer
    _open(block, width, path, 0, &block.forks[root])
    while depth >= 0:
        here = &path[depth]
        if here.side == 2:
            _close(block, width, path, depth)
            depth -= 1
            continue
        child = &block.forks[here.fork.children[here.side]]
        if child.children[0] != NONE and block.varies[child.node]:
            depth += 1
            _open(block, width, path, depth, child)
            continue
        answer = block.answers[child.node]
        for point in range(block.n_points):
            for row in range(width):
                here.by_point[point].answers[here.side][row] = answer
        here.side += 1


cdef inline inlined_void _open(
    const ShapleyBlock* block, Py_ssize_t width, OpenFork* path, Py_ssize_t depth, const Fork* fork
) noexcept nogil:
    """Put the fork on the path, with its rows' shares, `reach` and `known`."""
    cdef OpenFork* here = &path[depth]
    cdef int32_t[MANY_ROWS] branches
    cdef Py_ssize_t point, row
    here.fork, here.side = fork, 0
    _prefetch_grandchildren(block, fork)
    find_branches(block.queries, block.cells, fork.node, block.first_row, block.n_rows, &branches[0])
    for row in range(block.n_rows, width):
        branches[row] = 0
    for row in range(width):
        here.row_shares[1][row] = branches[row] >= fork.pivot
    if block.may_spread:
        for row in range(width):
            if branches[row] == SPREAD:
                here.row_shares[1][row] = fork.shares[1]
    for row in range(width):
        here.row_shares[0][row] = 1 - here.row_shares[1][row]
    for point in range(block.n_points):
        if depth:
            _follow(width, &path[depth - 1], point, &here.by_point[point])
        else:
            for row in range(width):
                here.by_point[point].reach[row] = 1
        if fork.asked_at != NONE:
            _update_known(width, &path[fork.asked_at], point, &here.by_point[point])
        else:
            for row in range(width):
                here.by_point[point].known[row] = block.points[point]


cdef inline inlined_void _prefetch_grandchildren(const ShapleyBlock* block, const Fork* fork) noexcept nogil:
    """Nodes lie breadth-first, so each step down would otherwise wait for memory.

    Siblings are neighbours, and two forks can span three cache lines. A wrong guess, as below a multiway query, or
    past an array's end, does no harm: a prefetch reads nothing.
    """
    cdef Py_ssize_t side, first
    for side in range(2):
        first = max(block.forks[fork.children[side]].children[0], 0)
        prefetch(block.forks + first)
        prefetch(block.forks + first + 1)
        prefetch(block.forks + first + 2)
        prefetch(block.queries.nodes + first)
        prefetch(block.queries.nodes + first + 1)
        prefetch(block.answers + first)


cdef inline inlined_void _follow(
    Py_ssize_t width, const OpenFork* parent, Py_ssize_t point, ForkRows* out
) noexcept nogil:
    cdef const ForkRows* above = &parent.by_point[point]
    cdef const double* row_shares = &parent.row_shares[parent.side][0]
    cdef double share = parent.fork.shares[parent.side]
    cdef Py_ssize_t row
    for row in range(width):
        out.reach[row] = above.reach[row] * (share + above.known[row] * (row_shares[row] - share))


cdef inline inlined_void _update_known(
    Py_ssize_t width, const OpenFork* earlier, Py_ssize_t point, ForkRows* out
) noexcept nogil:
    """Bayes' rule, given the side that the path took when it last asked about the column."""
    cdef const ForkRows* above = &earlier.by_point[point]
    cdef const double* row_shares = &earlier.row_shares[earlier.side][0]
    cdef double share = earlier.fork.shares[earlier.side], if_known, if_unknown
    cdef Py_ssize_t row
    for row in range(width):
        if_known, if_unknown = above.known[row] * row_shares[row], (1 - above.known[row]) * share
        out.known[row] = if_known / (if_known + if_unknown + 1e-300)  # Both are 0 where nothing arrives.


cdef inline inlined_void _close(
    const ShapleyBlock* block, Py_ssize_t width, OpenFork* path, Py_ssize_t depth
) noexcept nogil:
    """Credit the fork's player, and hand the fork's expected answer to its parent."""
    cdef OpenFork* here = &path[depth]
    cdef double share = here.fork.shares[1], weight, known, gap
    cdef double[MANY_ROWS] tilts, credits, unused
    cdef const ForkRows* numbers
    cdef double* expected = &unused[0]
    cdef Py_ssize_t point, row
    for row in range(width):
        tilts[row], credits[row] = here.row_shares[1][row] - share, 0
    for point in range(block.n_points):
        numbers, weight = &here.by_point[point], block.weights[point]
        if depth:
            expected = &path[depth - 1].by_point[point].answers[path[depth - 1].side][0]
        for row in range(width):
            known, gap = numbers.known[row], numbers.answers[1][row] - numbers.answers[0][row]
            credits[row] += weight * known * (1 - known) * numbers.reach[row] * gap
            expected[row] = numbers.answers[0][row] + (share + known * tilts[row]) * gap
    cdef double* out = block.out + here.fork.player * block.out_stride
    for row in range(block.n_rows):
        out[row] += credits[row] * tilts[row]
    if depth:
        path[depth - 1].side += 1
