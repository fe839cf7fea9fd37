"""What a search for a better tree may ask about a node's rows. Threads can ask about the same rows at once.

A subtree is given and returned as an outline, which lists its nodes in preorder, "no" before "yes": an Ask for each
split, and None for each leaf.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free
from libc.string cimport memset

from dtcore.kernels.common.memory cimport append, release, reserve
from dtcore.kernels.common.query cimport ASKS_NOTHING
from dtcore.kernels.common.rows cimport Rows, copy_rows, slice_rows
from dtcore.kernels.criteria.statistics cimport LevelTable
from dtcore.kernels.encode.layout cimport NUMBERS
from dtcore.kernels.grow.split cimport found_split, may_split
from dtcore.kernels.optimize.rollout cimport KeptSplit, NodeRows, Rollout, Trial
from dtcore.kernels.search.node cimport Branch, Node, Split
from dtcore.kernels.search.node_search cimport NodeSearch
from dtcore.kernels.search.presorted cimport leave_lists

from collections import namedtuple

import numpy as np

# A yes-or-no query on growth's columns. `listed` holds the structs Branch of its levels.
Ask = namedtuple("Ask", "column asks threshold missing_branch listed", module=__name__)

cdef enum:
    FEW_NODES = 7  # Below a longer outline, counting its leaves is quicker than handing counts down to them.


cdef struct Stretch:
    int32_t start
    int32_t stop


@cython.final
@cython.no_gc
cdef class Explorer(Rollout):
    """One thread's means to try out subtrees. After an error it must not be used again."""

    cdef Stretch* stretches

    def __dealloc__(self):
        release(&self.stretches)

    cdef int read_outline(self, outline) except -1:
        cdef KeptSplit kept
        cdef Split* split = &kept.split
        cdef bytes levels
        self.clear()
        for ask in outline:
            memset(&kept, 0, sizeof(KeptSplit))
            if ask is not None:
                split.column, split.asks, split.low, split.missing_branch, levels = ask
                split.high, split.n_children, split.met_missing = split.low, 2, True
                split.n_listed, kept.first_listed = <int32_t>(len(levels) // sizeof(Branch)), self.n_listed
                append(&self.listed, &self.n_listed, <const char*>levels, split.n_listed)
            append(&self.imposed, &self.n_imposed, &kept, 1)
        return 0

    cdef object as_ask(self, const Split* split, const Branch* listed):
        cdef double middle = split.low / 2 + split.high / 2
        levels = (<const char*>listed)[:split.n_listed * sizeof(Branch)] if split.n_listed else b""
        threshold = middle if split.low <= middle < split.high else split.low
        return Ask(split.column, <int>split.asks, threshold, split.missing_branch, levels)

    cdef tuple write_outline(self):
        cdef const Trial* trial
        cdef Py_ssize_t i, n_left = 1
        outline, gains, costs = [None] * self.n_trials, np.zeros(self.n_trials), np.empty(self.n_trials)
        cdef double[::1] gain_of = gains, cost_of = costs
        reserve(&self.path, self.n_trials)
        self.path[0] = 0
        for i in range(self.n_trials):
            n_left -= 1
            trial = &self.trials[self.path[n_left]]
            cost_of[i] = trial.cost
            if trial.first_child:
                outline[i] = self.as_ask(&trial.query.split, self.listed + trial.query.first_listed)
                gain_of[i] = trial.query.split.gain
                self.path[n_left], self.path[n_left + 1] = trial.first_child + 1, trial.first_child
                n_left += 2
        return outline, gains, costs

    def complete(self, NodeRows rows not None, outline, int64_t n_splits):
        """Impose an outline, and grow it greedily until it has n_splits, or with -1 any number. Runs without the GIL.

        Returns the new outline and each of its nodes' gain and cost. The cost of a leaf on the last level may be NaN.
        """
        self.read_outline(outline)
        with nogil:
            self.start(rows, n_splits != 0 and self.n_imposed <= FEW_NODES, False)
            self.grow_waiting(n_splits)
        return self.write_outline()

    def record(self, NodeRows rows not None, outline):
        """Write an outline that `complete` gave for these rows, or a pruning of one, to the tree's empty journal."""
        self.read_outline(outline)
        with nogil:
            self.start(rows, False, True)
        self.worker.tree.journal.absorb(self.worker.journal)

    def children(self, NodeRows rows not None, ask):
        """The rows that answer no and yes to an admissible query."""
        self.read_outline([ask])
        with nogil:
            self.open_root(rows, False)
            self.trials[0].query = self.imposed[0]
            self.split_node(0)
        return self.take_rows(&self.splitter.children[0], rows), self.take_rows(&self.splitter.children[1], rows)

    cdef NodeRows take_rows(self, const Node* node, NodeRows like):
        arrays = tuple([None if a is None else np.empty((node.rows.n, *a.shape[1:]), a.dtype) for a in like.arrays])
        cdef NodeRows taken = NodeRows(arrays, (node.depth, node.least_mean, node.most_mean))
        copy_rows(&node.rows, &taken.node.rows)
        return taken

    def count(self, NodeRows rows not None):
        """Give the rows the histogram that all rollouts on them start from, and return their cost and weight.

        No other thread may be using them.
        """
        cdef Node* node
        self.clear()
        with nogil:
            node = self.open_root(rows, False)
            if rows.histogram == NULL and self.search.wants_histogram(node, node.active, node.n_active):
                rows.histogram = self.search.histograms.new_histogram(node, NULL)
                self.search.histograms.count(rows.histogram, &node.rows, node.active, node.n_active, 1)
        return node.cost, node.weight

    def column_queries(self, NodeRows rows not None):
        """The guide's best query of each column that has one, as (gain, Ask)."""
        cdef NodeSearch search = self.search
        cdef const LevelTable* sparse = NULL
        cdef int32_t j, first = 0
        cdef list found = []
        self.clear()
        cdef Node* node = self.open_root(rows, True)
        if not may_split(search.options, node):
            return found
        self.search.judge_by(self.guide, node)
        search.drop_barred_columns(node)
        for j in range(node.n_active):
            with nogil:
                leave_lists(node)  # They would hold only the last column.
                search.begin(node)
                search.search_columns(node.active + j, 1)
                if rows.histogram == NULL:  # Likewise.
                    free(node.histogram)
                    node.histogram = NULL
            search.is_constant[node.active[j]] = False
            if found_split(search):
                found.append((search.best.gain, self.as_ask(&search.best, search.listed)))
        if search.layout.sparse_group >= 0:
            search.begin(node)
            sparse = search.group_table(search.layout.sparse_group)
        while sparse != NULL and first < sparse.n:
            search.begin(node)
            first = search.search_sparse_column(sparse, first)
            if found_split(search):
                found.append((search.best.gain, self.as_ask(&search.best, search.listed)))
        self.search.judge_by(self.criterion, node)
        return found

    def numbers(self, NodeRows rows not None, int32_t column):
        """Each row's value in a column, with NaN for missing; None unless it is numeric."""
        if self.search.layout.columns[column].holds != NUMBERS:
            return None
        values = np.empty(rows.node.rows.n)
        cdef double[::1] out = values
        with nogil:
            self.splitter.partitioner.finder.find_values(&rows.node.rows, column, &out[0])
        return values

    def leaves(self, NodeRows rows not None, outline):
        """For each row, the place in the outline of the leaf that it reaches. No option bars any query."""
        cdef Rows numbered = rows.node.rows
        cdef Node node = rows.node
        cdef const KeptSplit* query
        cdef Stretch stretch
        cdef int32_t i, middle
        cdef int64_t k, n_left = 1
        places = np.arange(numbered.n, dtype=np.int32)
        cdef int32_t[::1] out = places
        self.read_outline(outline)
        reserve(&self.stretches, self.n_imposed + 1)
        with nogil:
            numbered.labels, numbered.targets, numbered.weights = &out[0], NULL, NULL  # A row's label is its number.
            self.move_to_room(&numbered)
            self.stretches[0] = Stretch(0, numbered.n)
            for k in range(self.n_imposed):
                n_left -= 1
                stretch, query = self.stretches[n_left], &self.imposed[k]
                if query.split.asks == ASKS_NOTHING:
                    for i in range(stretch.start, stretch.stop):
                        out[numbered.labels[i]] = <int32_t>k
                    continue
                node.rows = slice_rows(&numbered, stretch.start, stretch.stop)
                middle = self.splitter.partitioner.partition(&node, &query.split, self.listed + query.first_listed, 1)
                self.stretches[n_left] = Stretch(stretch.start + middle, stretch.stop)
                self.stretches[n_left + 1] = Stretch(stretch.start, stretch.start + middle)
                n_left += 2
        return places
