"""A rollout: impose some queries on a copy of a node's rows, and let greedy growth complete them.

The engine's own search and splitter do the work. Unlike grow.pyx, this searches a node before it decides whether to
split it, so that a limit on the leaves costs no split that is thrown away.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, NAN, isnan
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from dtcore.kernels.common.memory cimport append, release, reserve
from dtcore.kernels.common.query cimport ASKS_GREATER, ASKS_NOTHING
from dtcore.kernels.common.rows cimport copy_rows
from dtcore.kernels.criteria.statistics cimport bin_size
from dtcore.kernels.grow.grow cimport GrowingTree, rows_of
from dtcore.kernels.grow.nodes cimport free_node
from dtcore.kernels.grow.split cimport found_split, may_split
from dtcore.kernels.search.node cimport bare_root
from dtcore.kernels.search.state cimport has_rows_for

cdef enum:
    CELLS_BETWEEN_SIGNALS = 12_000_000  # Some milliseconds.


@cython.final
cdef class NodeRows:
    """A node's rows, as a GrowingTree takes them, which nothing writes to; and its depth and limits on the mean."""

    def __cinit__(self, tuple arrays not None, tuple place=(0, -INFINITY, INFINITY)):
        codes, ids, labels, targets, weights = self.arrays = arrays
        self.node = bare_root(rows_of(codes, ids, labels, targets, weights))
        self.node.depth, self.node.least_mean, self.node.most_mean = self.place = place

    def __dealloc__(self):
        free(self.histogram)

    def __len__(self):
        return self.node.rows.n


@cython.no_gc
cdef class Rollout:
    """One subtree under trial, under a tree's options. Its nodes are `trials`, and the outline to follow is `imposed`.

    `guide` chooses the queries above the last level in place of the tree's own criterion, whose statistics it shares.
    Gains are always the tree's own.
    """

    def __cinit__(self, GrowingTree tree not None, Criterion guide=None):
        self.worker = Worker(tree)
        self.search, self.splitter = self.worker.search, self.worker.splitter
        self.criterion, self.guide = tree.criterion, tree.criterion if guide is None else guide

    def __dealloc__(self):
        self.clear()
        release(&self.room.codes, &self.room.ids, &self.room.labels, &self.room.targets, &self.room.weights)
        release(&self.imposed, &self.trials, &self.listed, &self.waiting, &self.path, &self.values)
        release(&self.opened.nodes)

    cdef void clear(self) noexcept nogil:
        cdef int64_t i
        for i in range(self.n_trials):
            self.close(i)
        for i in range(self.opened.n):
            free_node(self.opened.nodes[i], self.search.layout)
        self.n_imposed = self.n_trials = self.n_listed = self.n_waiting = self.opened.n = 0

    cdef void close(self, int64_t trial) noexcept nogil:
        free_node(self.trials[trial].node, self.search.layout)
        self.trials[trial].node = NULL

    cdef int move_to_room(self, Rows* copy) except -1 nogil:
        """Point the rows at a copy of themselves."""
        cdef Rows rows = copy[0]
        reserve(&self.room.codes, <size_t>rows.n * rows.width)
        copy.codes = self.room.codes
        if rows.ids != NULL:
            reserve(&self.room.ids, rows.n)
            copy.ids = self.room.ids
        if rows.labels != NULL:
            reserve(&self.room.labels, rows.n)
            copy.labels = self.room.labels
        if rows.targets != NULL:
            reserve(&self.room.targets, rows.n)
            copy.targets = self.room.targets
        if rows.weights != NULL:
            reserve(&self.room.weights, rows.n)
            copy.weights = self.room.weights
        copy_rows(&rows, copy)
        return 0

    cdef int add_trial(self, Node* node, double cost) except -1 nogil:
        cdef Trial trial
        memset(&trial, 0, sizeof(Trial))
        trial.node, trial.cost = node, cost
        return append(&self.trials, &self.n_trials, &trial, 1)

    cdef Node* open_root(self, NodeRows rows, bint with_counts) except NULL nogil:
        """Start trial 0, on a copy of the rows."""
        cdef Node root = rows.node
        self.worker.journal.clear()
        self.move_to_room(&root.rows)
        self.add_trial(NULL, 0)
        cdef Node* node = self.worker.new_node(root)
        self.trials[0].node, self.trials[0].cost = node, node.cost
        if with_counts and rows.histogram != NULL:
            node.histogram = self.search.histograms.new_histogram(node, rows.histogram)
            memcpy(node.histogram.bins, rows.histogram.bins, self.search.layout.n_bins * bin_size(rows.histogram))
        return node

    cdef bint is_on_last_level(self, const Node* node) noexcept nogil:
        return node.depth + 1 == self.search.options.max_depth

    cdef int find_query(self, int64_t i) except -1 nogil:
        """Search a trial's node, and keep its best query or close it."""
        cdef Node* node = self.trials[i].node
        if not self.is_on_last_level(node):
            self.search.judge_by(self.guide, node)
        self.search.find_best(node)
        cdef bint is_found = found_split(self.search)
        self.search.judge_by(self.criterion, node)
        if not is_found:
            self.close(i)
            return 0
        self.trials[i].query.split = self.search.best
        self.trials[i].query.first_listed = self.n_listed
        return append(&self.listed, &self.n_listed, self.search.listed, self.search.best.n_listed)

    cdef int split_node(self, int64_t i) except -1 nogil:
        """Carry out a trial's query. The children that may be split in turn are left in `opened`."""
        cdef const KeptSplit* query = &self.trials[i].query
        self.search.begin(self.trials[i].node)
        self.search.best = query.split
        self.search.column = query.split.column
        if query.split.n_listed:
            reserve(&self.search.listed, query.split.n_listed)
            memcpy(self.search.listed, self.listed + query.first_listed, query.split.n_listed * sizeof(Branch))
        self.splitter.split(&self.opened)
        self.trials[i].query.split = self.search.best
        self.n_cells += <int64_t>self.search.node.rows.n * self.search.node.rows.width
        if self.n_cells > CELLS_BETWEEN_SIGNALS:
            self.n_cells = 0
            with gil:
                PyErr_CheckSignals()
        return 0

    cdef int add_children(self, int64_t i, bint are_made) except -1 nogil:
        """Those that the splitter has just made, or else two leaves of unknown cost."""
        cdef int b
        reserve(&self.trials, self.n_trials + 2)  # So that no child is lost to a failed allocation.
        self.close(i)
        self.trials[i].first_child, self.opened.n = <int32_t>self.n_trials, 0
        for b in range(2):
            if are_made:
                self.add_trial(self.splitter.open_children[b], self.splitter.children[b].cost)
            else:
                self.add_trial(NULL, NAN)
        return 0

    cdef int wait(self, int32_t trial) except -1 nogil:
        return 0 if self.trials[trial].node == NULL else append(&self.waiting, &self.n_waiting, &trial, 1)

    cdef int fit_to_rows(self, Split* split, const Rows* rows) except -1 nogil:
        """State a query that was found on other rows as a search of these would: by the values next to its cut."""
        cdef double low = -INFINITY, high = INFINITY, value
        cdef int32_t i
        reserve(&self.values, rows.n)
        self.splitter.partitioner.finder.find_values(rows, split.column, self.values)
        split.met_missing = False
        for i in range(rows.n):
            value = self.values[i]
            split.met_missing |= isnan(value)
            low = max(low, value if value <= split.low else -INFINITY)
            high = min(high, value if value > split.low else INFINITY)
        if split.asks == ASKS_GREATER and low > -INFINITY and high < INFINITY:
            split.low, split.high = low, high
        return 0

    cdef int impose(self, int32_t i, const KeptSplit* query, bint is_final) except -1 nogil:
        """Split a trial's node by a query, unless the options bar that. A final one is known to be admissible.

        Returns whether more of the rows answer yes.
        """
        cdef Node* node = self.trials[i].node
        cdef Py_ssize_t k
        if node == NULL or not has_rows_for(self.search, node, query.split.column):
            return 0
        self.trials[i].query = query[0]
        if is_final:
            self.fit_to_rows(&self.trials[i].query.split, &node.rows)
        self.split_node(i)
        if is_final or self.criterion.admits(self.search, self.splitter.children):
            self.add_children(i, True)
        else:
            for k in range(self.opened.n):
                free_node(self.opened.nodes[k], self.search.layout)
            self.trials[i].query.split.asks, self.opened.n = ASKS_NOTHING, 0
        return self.splitter.children[1].rows.n > self.splitter.children[0].rows.n

    cdef int impose_all(self, bint is_final) except -1 nogil:
        """Follow the outline from the root, and let its leaves wait to be grown.

        A query that is barred gives way to the branch that most of its rows would take.
        """
        cdef int64_t k, n_left = 1
        cdef int32_t i, no, yes
        reserve(&self.path, self.n_imposed + 1)
        self.path[0] = 0
        for k in range(self.n_imposed):
            n_left -= 1
            i = self.path[n_left]  # -1 in a branch that was dropped
            if self.imposed[k].split.asks == ASKS_NOTHING:
                if i >= 0:
                    self.wait(i)
                continue
            no, yes = i, -1
            if i >= 0 and self.impose(i, &self.imposed[k], is_final):
                no, yes = -1, i
            if i >= 0 and self.trials[i].first_child:
                no, yes = self.trials[i].first_child, self.trials[i].first_child + 1
            self.path[n_left], self.path[n_left + 1] = yes, no
            n_left += 2
        return 0

    cdef int32_t next_waiting(self, bint has_budget) noexcept nogil:
        """The newest node that is yet to be searched, or else the one that gains most. O(waiting nodes)."""
        cdef int64_t k, chosen = self.n_waiting - 1
        cdef int32_t* waiting = self.waiting
        for k in range(self.n_waiting - 1 if has_budget else -1, -1, -1):
            if self.trials[waiting[k]].query.split.asks == ASKS_NOTHING:
                chosen = k
                break
            if self.trials[waiting[k]].query.split.gain > self.trials[waiting[chosen]].query.split.gain:
                chosen = k
        self.n_waiting -= 1
        waiting[chosen], waiting[self.n_waiting] = waiting[self.n_waiting], waiting[chosen]
        return waiting[self.n_waiting]

    cdef int grow_waiting(self, int64_t n_splits) except -1 nogil:
        """Grow best first until there are so many splits; or with -1, depth first as far as the options allow."""
        cdef int32_t i
        while self.n_waiting and (n_splits < 0 or self.n_trials // 2 < n_splits):
            i = self.next_waiting(n_splits >= 0)
            if self.trials[i].query.split.asks == ASKS_NOTHING:
                self.find_query(i)
                self.wait(i)
                continue
            if self.is_on_last_level(self.trials[i].node):  # The gain is known, and nothing needs the rows.
                self.add_children(i, False)
                continue
            self.split_node(i)
            self.add_children(i, True)
            self.wait(self.trials[i].first_child + 1)
            self.wait(self.trials[i].first_child)
        return 0

    cdef int start(self, NodeRows rows, bint with_counts, bint is_final) except -1 nogil:
        if not may_split(self.search.options, self.open_root(rows, with_counts)):
            self.close(0)
        return self.impose_all(is_final)
