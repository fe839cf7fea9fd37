"""The one growth loop, and the objects through which Python steers it."""

cimport cython
from libc.math cimport INFINITY, isnan
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from dtcore.kernels.common.memory cimport release, reserve
from dtcore.kernels.encode.layout cimport Column, Layout
from dtcore.kernels.grow.nodes cimport NodeStack, detach, free_node, keep_node, push
from dtcore.kernels.grow.split cimport found_split, may_split
from dtcore.kernels.search.bounds cimport RUN, ColumnBounds
from dtcore.kernels.search.levels cimport describe
from dtcore.kernels.search.node cimport Node, bare_root

import numpy as np

from dtcore.kernels.search.c45 import C45Search
from dtcore.kernels.search.sampling import SampledSearch


cdef Rows rows_of(
    uint8_t[:, ::1] codes, int32_t[::1] ids, int32_t[::1] labels, double[::1] targets, double[::1] weights
) noexcept:
    cdef Rows rows
    rows.n, rows.width, rows.codes, rows.slots = <int32_t>codes.shape[0], <int32_t>codes.shape[1], &codes[0, 0], NULL
    rows.ids = NULL if ids is None else &ids[0]
    rows.labels = NULL if labels is None else &labels[0]
    rows.targets = NULL if targets is None else &targets[0]
    rows.weights = NULL if weights is None else &weights[0]
    return rows


@cython.final
@cython.no_gc
cdef class GrowingTree:
    """A tree while it grows: its criterion and options, its journal, and its rows, which growth reorders in place."""

    def __cinit__(
        self, BoundLayout columns not None, Criterion criterion not None, Options options, const int32_t[:, ::1] limits,
        codes, ids, labels, targets, weights,
    ):
        self.columns, self.criterion, self.options = columns, criterion, options
        if limits is not None:
            self.limits = <const ColumnLimits*>&limits[0, 0]
        self.journal = Journal(criterion.counts_classes and options.lists_classes)
        self.arrays = limits, codes, ids, labels, targets, weights
        self.rows = rows_of(codes, ids, labels, targets, weights)


@cython.final
@cython.no_gc
cdef class OpenNodes:
    """Open nodes, which this object owns. Any thread may take them up."""

    cdef GrowingTree tree
    cdef NodeStack stack

    def __cinit__(self, GrowingTree tree not None):
        self.tree = tree

    def __dealloc__(self):
        cdef Py_ssize_t i
        for i in range(self.stack.n):
            free_node(self.stack.nodes[i], &self.tree.columns.layout)
        release(&self.stack.nodes)

    def __len__(self):
        return self.stack.n

    cdef inline Node* top(self) noexcept nogil:
        return self.stack.nodes[self.stack.n - 1]

    def ids(self):
        """Each node's id in the journal."""
        return [self.stack.nodes[i].id for i in range(self.stack.n)]

    def rows(self):
        cdef int64_t total = 0
        cdef Py_ssize_t i
        for i in range(self.stack.n):
            total += self.stack.nodes[i].rows.n
        return total

    def largest_below(self, int32_t depth):
        """The rows of the largest node that is deeper than this, or 0."""
        cdef int32_t most = 0
        cdef Py_ssize_t i
        for i in range(self.stack.n):
            most = max(most, self.stack.nodes[i].rows.n if self.stack.nodes[i].depth > depth else 0)
        return most

    def extend(self, OpenNodes other not None):
        """Move all of other's nodes here."""
        while other.stack.n:
            push(&self.stack, other.top())
            other.stack.n -= 1

    def take(self, const uint8_t[::1] chosen):
        """Move the chosen nodes to a new object."""
        cdef OpenNodes taken = OpenNodes(self.tree)
        cdef Py_ssize_t i, n = self.stack.n
        reserve(&taken.stack.nodes, n)
        self.stack.n = 0
        for i in range(n):
            push(&taken.stack if chosen[i] else &self.stack, self.stack.nodes[i])
        return taken

    def batches(self, int64_t rows):
        """Move the nodes to new objects, each closed once it has that many rows."""
        cdef list batches = []
        cdef int64_t filled = rows
        cdef OpenNodes batch = None
        while self.stack.n:
            if filled >= rows:
                batch, filled = OpenNodes(self.tree), 0
                batches.append(batch)
            push(&batch.stack, self.top())
            self.stack.n -= 1
            filled += batch.top().rows.n
        return batches


@cython.final
cdef class Worker:
    """One thread's means to search and split. After an error it must not be used again.

    One that `works_alone` on its tree writes straight to the tree's journal.
    """

    def __cinit__(self, GrowingTree tree not None, bint works_alone=False):
        cdef const Options* options = &tree.options
        kind = C45Search if options.c45_min_weight else SampledSearch if options.max_features else NodeSearch
        self.tree, self.journal = tree, tree.journal if works_alone else Journal(tree.journal.keeps_classes)
        self.search = kind(tree.columns, tree.criterion)
        self.search.bind(&tree.columns.layout, options, tree.limits, tree.criterion.n_statistics)
        self.search.histograms.has_whole_weights = options.whole_weights
        self.splitter = Splitter(self.search, self.journal)

    cdef Node* new_node(self, Node node) except NULL nogil:
        """Count and record a node of which only the rows and the place in a tree are filled in. The caller frees it."""
        cdef const Layout* layout = self.search.layout
        cdef int32_t j
        try:
            reserve(&node.statistics, self.search.criterion.n_statistics + 1)
            reserve(&node.active, layout.n_columns)
            for j in range(layout.n_columns):
                node.active[node.n_active] = j
                node.n_active += layout.columns[j].byte >= 0 or layout.columns[j].group != layout.sparse_group
            describe(self.search.levels, &node, NULL)
            self.journal.add_node(&node)
            return keep_node(&node)
        finally:
            release(&node.statistics, &node.active)

    def open_root(self, uint64_t seed):
        """Record the root, and return it unless it must stay a leaf."""
        cdef OpenNodes opened = OpenNodes(self.tree)
        cdef Node root = bare_root(self.tree.rows)
        root.seed = seed
        if not self.tree.criterion.counts_classes:  # Such a tree has a leaf for nearly every row, unless it is limited.
            self.tree.journal.expect(min(root.rows.n, 1 << min(self.tree.options.max_depth, 18)))
        reserve(&opened.stack.nodes, 1)
        push(&opened.stack, self.new_node(root))
        if not may_split(&self.tree.options, opened.top()):
            opened = OpenNodes(self.tree)
        self.commit(opened)
        return opened

    def grow(self, OpenNodes nodes not None, int64_t budget, int32_t n_threads=1):
        """Split the nodes and their descendants, depth first, until about `budget` cells have been read.

        With a budget of 0, each of the nodes is split once. Those still open stay in `nodes`, and belong to the tree
        after `commit`. Runs without the GIL. Up to n_threads share each pass over a large node.
        """
        cdef OpenNodes children = OpenNodes(self.tree) if budget == 0 else nodes
        cdef int64_t spent = 0, cells_per_row = self.tree.rows.width + 32 * self.search.layout.n_groups
        cdef Py_ssize_t i
        cdef Node* node
        self.search.histograms.n_threads = n_threads
        with nogil:
            # A node that leaves this thread loses its presorted lists, so those that have any may overrun the budget.
            while nodes.stack.n and (budget == 0 or spent < budget or nodes.top().list_generation):
                node = nodes.top()
                nodes.stack.n -= 1
                spent += node.rows.n * cells_per_row
                try:
                    self.search.find_best(node)
                    spent += 8 * self.search.opener.n_opened
                    if found_split(self.search):
                        self.splitter.split(&children.stack)
                finally:
                    free_node(node, self.search.layout)
                if spent > 3 * budget > 0:
                    break
            for i in range(children.stack.n):
                detach(children.stack.nodes[i])
        if children is not nodes:
            nodes.extend(children)

    def commit(self, OpenNodes nodes not None):
        """Move what this worker recorded to the tree's journal; `nodes` are the ones it left open."""
        cdef int64_t base = 0
        cdef Py_ssize_t i
        if self.journal is self.tree.journal:
            self.journal.link_splits()
        else:
            base = self.tree.journal.n_nodes
            self.tree.journal.absorb(self.journal)
        for i in range(nodes.stack.n):
            if nodes.stack.nodes[i].id < 0:
                nodes.stack.nodes[i].id = <int32_t>(base - 1 - nodes.stack.nodes[i].id)

    def column_scores(self, OpenNodes nodes not None):
        """Each column's best score at the last of the nodes, or zeros if there is none."""
        scores = np.zeros(self.search.layout.n_columns)
        cdef double[::1] view = scores
        if nodes.stack.n:
            self.search.column_scores = &view[0]
            with nogil:
                self.search.find_best(nodes.top())
            self.search.column_scores = NULL
        return scores

    def bin_bounds(self, OpenNodes nodes not None, int32_t index):
        """For tests: the floor, and each bin's least value and bound, of a numeric column at the last of the nodes.

        A bin that was ruled out with its whole run has the floor as its bound.
        """
        cdef const Column* column = &self.search.layout.columns[index]
        cdef Node* node = nodes.top()
        cdef double[::1] by_bin = np.empty(column.n_codes)
        cdef ColumnBounds bounds = ColumnBounds(&by_bin[0], 0, False)
        cdef double floor = -INFINITY
        self.search.begin(node)
        if node.histogram == NULL:
            node.histogram = self.search.histograms.new_histogram(node, NULL)
        self.search.histograms.count(node.histogram, &node.rows, &index, 1, 1)
        self.tree.criterion.bound_column(self.search, node.histogram, column, &floor, &bounds)
        return floor, [
            (column.lower[code], floor if isnan(by_bin[code // RUN * RUN]) else by_bin[code])
            for code in range(column.n_codes)
        ]
