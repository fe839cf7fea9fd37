"""Carry out the best query of a node: make its children, record them, and stack those that may be split in turn.

The largest child gets its parent's counts less its siblings', so a lopsided split costs only its small side.
"""

cimport cython
from libc.stdint cimport int64_t
from libc.stdlib cimport free

from dtcore.kernels.common.memory cimport allocate_zeros, release, reserve
from dtcore.kernels.common.query cimport ASKS_GREATER, ASKS_NOTHING, SPREAD
from dtcore.kernels.common.random cimport scramble
from dtcore.kernels.common.rows cimport RowBlock, Rows, leave_block, slice_rows
from dtcore.kernels.criteria.interface cimport most_statistics
from dtcore.kernels.criteria.statistics cimport Histogram, LevelTable
from dtcore.kernels.grow.branches cimport BranchFinder
from dtcore.kernels.grow.nodes cimport keep_node, push
from dtcore.kernels.search.histogram cimport suits
from dtcore.kernels.search.levels cimport describe, release_table
from dtcore.kernels.search.node cimport Split, in_turn, is_precise, mean_of
from dtcore.kernels.search.node_search cimport has_few_rows
from dtcore.kernels.search.state cimport direction_of

cdef enum:
    OPENING_COST = 4  # of a row in an opened bin, in rows of one presorted list


cdef bint may_split(const Options* options, const Node* node) noexcept nogil:
    """Whether the node is worth a search."""
    return (
        not node.is_pure
        and node.depth < options.max_depth
        and node.rows.n >= options.min_rows_split
        and node.rows.n // 2 >= options.leaf_minimum.rows
        and node.weight >= 2 * options.leaf_minimum.weight
        and (options.min_impurity == 0 or node.cost > options.min_impurity * node.weight * (1 + 1e-12))
    )


cdef bint found_split(NodeSearch search) noexcept nogil:
    """Whether the search found a query that gains enough."""
    cdef double gain = search.best.gain, tie = 2 * search.tolerance
    return (
        search.best.asks != ASKS_NOTHING
        and gain + tie >= search.options.min_gain
        and (gain > tie or not search.criterion.needs_gain)
    )


cdef void part_means(NodeSearch search, Node* low, Node* high) noexcept nogil:
    """Under a monotonic constraint, no node below the child with the lower mean may pass one below the other."""
    cdef bint counts_classes = search.criterion.counts_classes
    low.most_mean = high.least_mean = (mean_of(low, counts_classes) + mean_of(high, counts_classes)) / 2


cdef void complete_split(NodeSearch search, Node* children) noexcept nogil:
    """Complete the best query from its children, so that its record does not depend on how it was found."""
    cdef Split* split = &search.best
    cdef double gain = search.node.cost
    cdef int32_t b, heaviest = 0
    for b in range(split.n_children):
        heaviest = b if children[b].weight > children[heaviest].weight else heaviest
        gain -= children[b].cost
    split.gain = gain if gain > 2 * search.tolerance else 0
    if not split.met_missing and not search.options.fractional:
        split.missing_branch = heaviest
    cdef int32_t direction = direction_of(search, split.column)
    if direction and split.asks == ASKS_GREATER:
        part_means(search, &children[direction < 0], &children[direction > 0])


cdef int32_t describe_children(Splitter self, const Node* parent, int32_t n, bint spreads) except -1 nogil:
    """Return the child with most rows. Class weights are exact, so its own can come by subtraction."""
    cdef Node* children = self.children
    cdef bint subtracts = self.search.criterion.counts_classes and not spreads
    cdef int32_t b, k, largest = 0
    cdef int64_t room = 0
    for b in range(n):
        largest = b if children[b].rows.n > children[largest].rows.n else largest
        room += most_statistics(self.search.criterion, parent, children[b].rows.n, 1) + 1
    reserve(&self.statistics, room)
    cdef Statistic* statistics = self.statistics
    for b in range(n):
        if b != largest or not subtracts:
            children[b].statistics = statistics
            describe(self.search.levels, &children[b], parent)
            statistics += children[b].n_statistics
    if not subtracts:
        return largest

    cdef double* of_siblings = self.search.levels.scratch.sums
    cdef Node* heir = &children[largest]
    for k in range(<int32_t>(statistics - self.statistics)):
        of_siblings[self.statistics[k].index] += self.statistics[k].value
    heir.statistics, heir.n_statistics = statistics, 0
    for k in range(parent.n_statistics):
        b = parent.statistics[k].index
        statistics[heir.n_statistics] = Statistic(b, parent.statistics[k].value - of_siblings[b])
        heir.n_statistics += statistics[heir.n_statistics].value > 0
        of_siblings[b] = 0
    self.search.criterion.evaluate_node(heir)
    return largest


cdef int hand_down_histogram(Splitter self, NodeSearch search, Node* parent, int32_t largest) except -1 nogil:
    cdef Histogram* histogram = parent.histogram
    cdef Node* child
    cdef int32_t b
    for b in range(search.best.n_children):
        child = self.open_children[b]
        if b == largest:
            continue
        if child == NULL or not search.wants_histogram(child, child.active, child.n_active):
            search.histograms.count(histogram, &self.children[b].rows, parent.active, parent.n_active, -1)
            continue
        child.histogram = search.histograms.new_histogram(child, histogram)
        search.histograms.count(child.histogram, &child.rows, child.active, child.n_active, 1)
        search.histograms.subtract(histogram, child.histogram.bins, child.active, child.n_active)
        if not suits(child.histogram, child):
            free(child.histogram)
            child.histogram = NULL
    self.open_children[largest].histogram, parent.histogram = histogram, NULL
    return 0


cdef int hand_down_tables(Splitter self, NodeSearch search, Node* parent, int32_t largest) except -1 nogil:
    """For a yes-or-no split. Of a sample of the columns only the sparse ones are searched at every node."""
    cdef Node* heir = self.open_children[largest]
    cdef Node* sibling = self.open_children[1 - largest]
    cdef LevelTable* table
    cdef LevelTable* part
    cdef int32_t group
    heir.tables, parent.tables = parent.tables, NULL
    if sibling != NULL:
        sibling.tables = <LevelTable*>allocate_zeros(search.layout.n_groups * sizeof(LevelTable))
    for group in range(search.layout.n_groups):
        table = &heir.tables[group]
        if (
            table.levels == NULL
            or (search.options.max_features and group != search.layout.sparse_group)
            or not is_precise(table.magnitude, heir)
        ):
            release_table(table)
        else:
            part = &search.levels.table if sibling == NULL else &sibling.tables[group]
            search.items.count(&self.children[1 - largest], group, part)
            search.items.subtract(table, part)
    return 0


cdef int hand_down_counts(Splitter self, NodeSearch search, Node* parent, int32_t largest) except -1 nogil:
    cdef const Node* heir = self.open_children[largest]
    if heir == NULL or heir.rows.n < parent.rows.n // 2:
        return 0
    if (
        parent.histogram != NULL
        and suits(parent.histogram, heir)
        and search.wants_histogram(heir, heir.active, heir.n_active)
    ):
        hand_down_histogram(self, search, parent, largest)
    if parent.tables != NULL and search.best.n_children == 2:
        hand_down_tables(self, search, parent, largest)
    return 0


@cython.final
cdef class Splitter:
    def __cinit__(self, NodeSearch search not None, Journal journal not None):
        self.search, self.journal = search, journal
        self.partitioner = Partitioner(BranchFinder(search.lists), search.options.quantum)

    def __dealloc__(self):
        release(&self.children, &self.open_children, &self.starts, &self.statistics)

    cdef int split(self, NodeStack* stack) except -1 nogil:
        """Split the node that was just searched. The largest child is stacked first, so few counts wait at any time."""
        cdef Node* parent = self.search.node
        cdef Split* split = &self.search.best
        cdef const Options* options = self.search.options
        cdef int32_t n = split.n_children, b, turn, largest
        cdef bint spreads = options.fractional and split.met_missing, any_listed = False
        cdef Rows rows = parent.rows
        cdef RowBlock* block
        cdef Node* child
        reserve(&self.children, n)
        reserve(&self.open_children, n)
        reserve(&self.starts, n + 1)
        cdef int32_t* starts = self.starts
        if options.fractional:
            split.missing_branch = SPREAD
        if n == 2 and not spreads:
            starts[1] = self.partitioner.partition(
                parent, split, self.search.listed, self.search.histograms.n_threads
            )
            starts[0], starts[2], rows.slots = 0, rows.n, parent.rows.slots
        else:
            block = self.partitioner.scatter(parent, split, self.search.listed, &rows, starts)
            leave_block(parent.block)
            parent.block, parent.list_generation = block, 0

        for b in range(n):
            child = &self.children[b]
            child[0] = parent[0]
            child.rows = slice_rows(&rows, starts[b], starts[b + 1])
            child.depth, child.seed = parent.depth + 1, scramble(parent.seed ^ scramble(b))
            child.list_start, child.list_half = parent.list_start + starts[b], parent.list_half ^ b
            if child.rows.n <= 2 or has_few_rows(self.search, child):  # Lists would not repay their splitting.
                child.list_generation = 0
            child.bounds_failed = self.search.opener.n_opened * OPENING_COST > <int64_t>parent.rows.n * parent.n_active
        largest = describe_children(self, parent, n, spreads)
        for b in range(n):
            self.journal.add_node(&self.children[b])
        complete_split(self.search, self.children)
        self.journal.add_split(parent, split, self.search.listed)

        reserve(&stack.nodes, stack.n + n)  # No node is kept that the stack could fail to take.
        for turn in range(n):
            b = in_turn(turn, largest)
            self.open_children[b] = NULL
            if may_split(options, &self.children[b]):
                self.open_children[b] = child = keep_node(&self.children[b])
                push(stack, child)
                any_listed |= child.list_generation != 0
        if any_listed:
            self.search.lists.split(parent, starts[1])
        if not spreads and (parent.histogram != NULL or parent.tables != NULL):
            hand_down_counts(self, self.search, parent, largest)
        return 0
