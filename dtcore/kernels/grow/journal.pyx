"""The records of nodes and splits in the order they were made, and their way into a tree's flat arrays."""

cimport cython

from dtcore.kernels.common.memory cimport append, prefetch, release, reserve

from functools import partial

import numpy as np

from dtcore.threads import run_all

cdef enum:
    NODES_PER_JOB = 32768


cdef void restore_ties(double* weights, Py_ssize_t n, double error) noexcept nogil:
    """Three rows of 2/3 weigh as much as one of 2, though their rounded weights do not."""
    cdef double most = 0
    cdef Py_ssize_t k
    for k in range(n):
        most = max(most, weights[k])
    for k in range(n):
        if most - weights[k] <= min(error, 1e-9 * most):
            weights[k] = most


@cython.final
cdef class Journal:
    def __cinit__(self, bint keeps_classes):
        self.keeps_classes = keeps_classes

    def __dealloc__(self):
        release(&self.nodes, &self.splits, &self.classes, &self.levels)

    cdef int expect(self, int64_t n_splits) except -1 nogil:
        """Make room for so many yes-or-no splits at once. Unwritten pages cost nothing, but moving them does."""
        reserve(&self.nodes, 2 * n_splits + 1)
        return reserve(&self.splits, n_splits)

    cdef int add_node(self, Node* node) except -1 nogil:
        """Record a node as a leaf, and give it its id in this journal."""
        cdef int32_t k, n_kept = node.n_statistics if self.keeps_classes else 0
        reserve(&self.nodes, self.n_nodes + 1)
        reserve(&self.classes, self.n_classes + n_kept)
        cdef NodeRecord* record = self.nodes + self.n_nodes
        record.weight, record.value = node.weight, node.value
        record.impurity = node.cost / node.weight if node.rows.n else 0
        record.class_start, record.n_classes, record.rows, record.split = self.n_classes, n_kept, node.rows.n, -1
        for k in range(n_kept):
            self.classes[record.class_start + k].index = node.statistics[k].index
            self.classes[record.class_start + k].value = node.statistics[k].value
        node.id = <int32_t>(-1 - self.n_nodes)
        self.n_nodes += 1
        self.n_classes += n_kept
        return 0

    cdef int add_split(self, const Node* node, const Split* split, const Branch* listed) except -1 nogil:
        """Record the split whose children are the last nodes added."""
        reserve(&self.splits, self.n_splits + 1)
        cdef SplitRecord* record = self.splits + self.n_splits
        record.node, record.asks, record.column, record.gain = node.id, split.asks, split.column, split.gain
        record.low, record.high = split.low, split.high
        record.level_start, record.n_levels = self.n_levels, split.n_listed
        record.first_child, record.n_children = <int32_t>(self.n_nodes - split.n_children), split.n_children
        record.missing_branch, record.met_missing = split.missing_branch, split.met_missing
        append(&self.levels, &self.n_levels, listed, split.n_listed)
        self.n_splits += 1
        return 0

    cdef void clear(self) noexcept nogil:
        self.n_nodes = self.n_splits = self.n_classes = self.n_levels = self.n_linked = 0

    cpdef int absorb(self, Journal other) except -1:
        """Move a worker's records here. Its node i gets the id n_nodes + i."""
        cdef int64_t i
        for i in range(other.n_nodes):
            other.nodes[i].class_start += self.n_classes
        for i in range(other.n_splits):
            other.splits[i].level_start += self.n_levels
            other.splits[i].first_child += self.n_nodes
            if other.splits[i].node < 0:
                other.splits[i].node = <int32_t>(self.n_nodes - 1 - other.splits[i].node)
        append(&self.classes, &self.n_classes, other.classes, other.n_classes)
        append(&self.levels, &self.n_levels, other.levels, other.n_levels)
        append(&self.nodes, &self.n_nodes, other.nodes, other.n_nodes)
        append(&self.splits, &self.n_splits, other.splits, other.n_splits)
        other.clear()
        return self.link_splits()

    cdef int link_splits(self) except -1:
        """Tell each node of the split that was added for it since the last call."""
        cdef SplitRecord* split
        cdef int64_t i
        if self.n_nodes >> 31:
            raise MemoryError("a tree holds fewer than 2**31 nodes; limit its depth or its leaves")
        for i in range(self.n_linked, self.n_splits):
            split = self.splits + i
            split.node = max(split.node, -1 - split.node)
            self.nodes[split.node].split = <int32_t>i
        self.n_linked = self.n_splits
        return 0

    cdef void fetch_ahead(self, const int32_t* ids, Py_ssize_t i, Py_ssize_t n) noexcept nogil:
        """Records lie in depth-first order, so a breadth-first pass would miss the cache at every one."""
        cdef const NodeRecord* nodes = self.nodes
        if i + 32 < n:
            prefetch(nodes + ids[i + 32])
            prefetch(self.splits + max(nodes[ids[i + 16]].split, 0))
            prefetch(self.classes + nodes[ids[i + 16]].class_start)

    cdef void order_nodes(self, int32_t[::1] ids, int64_t* class_start, int64_t* level_start) noexcept:
        """Write the ids breadth first and, unless NULL, where each node's classes and levels start, over zeros.

        Several trees, each recorded whole before the next, follow one another.
        """
        cdef const NodeRecord* node
        cdef const SplitRecord* split
        cdef int64_t n_classes = 0, n_levels = 0
        cdef Py_ssize_t i, b, n = 0
        for i in range(self.n_nodes):
            if i == n:  # A root.
                ids[n] = <int32_t>n
                n += 1
            self.fetch_ahead(&ids[0], i, n)
            node = self.nodes + ids[i]
            n_classes += node.n_classes
            if node.split >= 0:
                split = self.splits + node.split
                for b in range(split.n_children):
                    ids[n + b] = <int32_t>(split.first_child + b)
                n += split.n_children
                n_levels += split.n_levels
            if class_start != NULL and n_classes:  # Zeros that are never written take no memory.
                class_start[i + 1] = n_classes
            if level_start != NULL and n_levels:
                level_start[i + 1] = n_levels

    def outline(self):
        """The nodes' ids, numbers of children and gains, in breadth-first order. O(nodes)."""
        arrays = np.empty(self.n_nodes, np.int32), np.zeros(self.n_nodes, np.int32), np.zeros(self.n_nodes)
        cdef int32_t[::1] ids = arrays[0], n_children = arrays[1]
        cdef double[::1] gain = arrays[2]
        cdef Py_ssize_t i, index
        self.order_nodes(ids, NULL, NULL)
        for i in range(self.n_nodes):
            index = self.nodes[ids[i]].split
            if index >= 0:
                n_children[i] = self.splits[index].n_children
                gain[i] = self.splits[index].gain
        return arrays

    def arrays(self, double rounding=0.0, n_threads=1):
        """The records as breadth-first arrays by name: one order for a tree, however its growth was scheduled.

        `rounding` is the most by which a row's weight was rounded.
        """
        cdef Py_ssize_t n = self.n_nodes
        cdef int32_t[::1] ids = np.empty(n, np.int32)
        out = {
            name: np.zeros(size, dtype)
            for size, dtype, names in (
                (n, np.uint8, ("asks", "met_missing")),
                (n, np.int32, ("column", "n_children", "missing")),
                (n, np.int64, ("rows",)),
                (n, np.float64, ("low", "high", "gain", "weight", "impurity", "mean")),
                (n + 1, np.int64, ("level_start", "class_start")),
                (self.n_levels, np.int32, ("levels", "level_branch")),
                (self.n_classes, np.int32, ("classes",)),
                (self.n_classes, np.float64, ("class_weight",)),
            )
            for name in names
        }
        cdef int64_t[::1] level_start = out["level_start"], class_start = out["class_start"]
        self.order_nodes(ids, &class_start[0], &level_start[0])
        run_all(partial(self._fill, out, ids, rounding), range(0, n, NODES_PER_JOB), n_threads)
        return out

    def _fill(self, dict out, const int32_t[::1] ids, double rounding, Py_ssize_t start):
        cdef uint8_t[::1] asks = out["asks"], met_missing = out["met_missing"]
        cdef int32_t[::1] column = out["column"], n_children = out["n_children"], missing = out["missing"]
        cdef int32_t[::1] levels = out["levels"], level_branch = out["level_branch"], classes = out["classes"]
        cdef int64_t[::1] rows = out["rows"], level_start = out["level_start"], class_start = out["class_start"]
        cdef double[::1] low = out["low"], high = out["high"], gain = out["gain"], weight = out["weight"]
        cdef double[::1] impurity = out["impurity"], mean = out["mean"], class_weight = out["class_weight"]
        cdef const NodeRecord* node
        cdef const SplitRecord* split
        cdef const Statistic* weights
        cdef const Branch* listed
        cdef Py_ssize_t i, k, stop = min(start + NODES_PER_JOB, ids.shape[0])
        with nogil:
            for i in range(start, stop):
                self.fetch_ahead(&ids[0], i, stop)
                node = self.nodes + ids[i]
                rows[i], weight[i], impurity[i], mean[i] = node.rows, node.weight, node.impurity, node.value
                weights = self.classes + node.class_start
                for k in range(node.n_classes):
                    classes[class_start[i] + k], class_weight[class_start[i] + k] = weights[k].index, weights[k].value
                if rounding:
                    restore_ties(&class_weight[0] + class_start[i], node.n_classes, node.rows * rounding)
                column[i] = -1
                if node.split < 0:
                    continue
                split = self.splits + node.split
                asks[i], column[i], n_children[i], gain[i] = split.asks, split.column, split.n_children, split.gain
                missing[i], met_missing[i] = split.missing_branch, split.met_missing
                low[i], high[i] = split.low, split.high
                listed = self.levels + split.level_start
                for k in range(split.n_levels):
                    levels[level_start[i] + k], level_branch[level_start[i] + k] = listed[k].code, listed[k].branch
