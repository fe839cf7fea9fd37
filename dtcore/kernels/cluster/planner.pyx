"""The open nodes of a tree whose rows are on a cluster. Each round's counts go to the ordinary search."""

cimport cython
from libc.math cimport log2
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from dtcore.kernels.cluster.agenda cimport Agenda, RemoteNode, histogram_size
from dtcore.kernels.cluster.rounds cimport GROUP_COLUMNS, NO_COLUMNS, ChildOrder, Entry, Summary, entry_statistic
from dtcore.kernels.common.memory cimport append, release, reserve
from dtcore.kernels.common.query cimport ASKS_NOTHING
from dtcore.kernels.criteria.interface cimport most_statistics
from dtcore.kernels.criteria.statistics cimport ColumnLevels, Histogram, Level, LevelTable, Statistic
from dtcore.kernels.encode.layout cimport Column, code_value
from dtcore.kernels.grow.grow cimport Worker
from dtcore.kernels.grow.nodes cimport free_node, keep_node
from dtcore.kernels.grow.split cimport complete_split, found_split, may_split
from dtcore.kernels.search.histogram cimport suits
from dtcore.kernels.search.levels cimport begin_table, column_levels, next_level
from dtcore.kernels.search.node cimport Node, Split, bare_root, is_precise
from dtcore.kernels.search.node_search cimport NodeSearch
from dtcore.kernels.search.state cimport has_rows_for

import numpy as np


# The merged entries of one child that are still to be read, and the center of their statistics.
cdef struct ChildEntries:
    const Entry* next
    const Entry* end
    double center


cdef void describe_merged(NodeSearch search, Node* node, const Summary* summary, ChildEntries* entries) noexcept nogil:
    """Fill in the node as its rows would, reading its own statistics from the front of its entries."""
    cdef bint counts_classes = search.criterion.counts_classes
    node.n_statistics = 0
    while entries.next < entries.end and entries.next.column < 0:
        node.statistics[node.n_statistics] = entry_statistic(entries.next, node.n_statistics, counts_classes)
        node.n_statistics += 1
        entries.next += 1
    node.rows.n, node.weight, node.is_pure = summary.rows, summary.weight, summary.is_pure or summary.rows == 0
    node.cost, node.center, node.squared_error = summary.cost, summary.center, summary.squared_error
    if node.n_statistics and not counts_classes:
        node.statistics[0].value = summary.deviation
    search.criterion.evaluate_node(node)


cdef int read_column(NodeSearch search, ChildEntries* entries, ColumnLevels* levels) except -1 nogil:
    """Read the next column's entries into the level counter's table."""
    cdef LevelTable* table = &search.levels.table
    cdef const Column* column = &search.layout.columns[entries.next.column]
    cdef const Entry* stop = entries.next
    cdef Level* level = NULL
    cdef bint counts_classes = search.criterion.counts_classes
    while stop < entries.end and stop.column == entries.next.column:
        stop += 1
    begin_table(table, search.node, stop - entries.next, stop - entries.next)
    table.center = entries.center
    while entries.next < stop:
        if level == NULL or entries.next.code != level.code:
            level = next_level(table, entries.next.code, code_value(column, entries.next.code))
        level.rows += entries.next.rows
        level.weight += entries.next.weight
        table.statistics[table.n_statistics] = entry_statistic(entries.next, level.n_statistics, counts_classes)
        level.n_statistics += 1
        table.n_statistics += 1
        entries.next += 1
    levels[0] = column_levels(table, search.node, column)
    return 0


@cython.final
@cython.no_gc
cdef class Planner:
    """Call `plan` and `absorb` in turn until no node is open. After an error it must not be used again.

    A round's counts stay within `budget` bytes, unless one node's alone are more. Histograms that are kept for
    subtraction take as much again at most.
    """

    cdef Worker worker
    cdef NodeSearch search
    cdef Agenda agenda
    cdef const int32_t[::1] all_columns
    cdef int32_t[::1] askable_columns   # of one node
    cdef int64_t held_bytes, n_waiting, n_ordered
    cdef RemoteNode* waiting
    cdef RemoteNode* ordered
    cdef Node* children                 # of one order, as are the next two
    cdef ChildEntries* child_entries
    cdef Statistic* statistics

    def __cinit__(
        self, Worker worker not None, int32_t n_rows, int64_t n_partitions, const double[::1] items_per_row,
        int64_t budget,
    ):
        cdef Node root = bare_root(worker.tree.rows)
        cdef int32_t k
        self.worker, self.search = worker, worker.search
        self.agenda = Agenda(worker.search, n_partitions, items_per_row, budget)
        self.all_columns = np.arange(self.search.layout.n_columns, dtype=np.int32)
        self.askable_columns = np.empty_like(self.all_columns)
        root.n_statistics = self.search.criterion.n_statistics
        reserve(&self.statistics, root.n_statistics)
        root.rows.n, root.statistics = n_rows, self.statistics
        for k in range(root.n_statistics):
            root.statistics[k] = Statistic(k, 0)
        self.open(&root)

    def __dealloc__(self):
        cdef int64_t i
        for i in range(self.n_waiting):
            self.close(&self.waiting[i])
        for i in range(self.n_ordered):
            self.close(&self.ordered[i])
        release(&self.waiting, &self.ordered, &self.children, &self.child_entries, &self.statistics)

    cdef RemoteNode* open(self, const Node* node) except NULL nogil:
        cdef RemoteNode remote
        memset(&remote, 0, sizeof(RemoteNode))
        remote.split.n_children = 1
        append(&self.waiting, &self.n_waiting, &remote, 1)
        self.waiting[self.n_waiting - 1].node = keep_node(node)
        return &self.waiting[self.n_waiting - 1]

    cdef void close(self, RemoteNode* remote) noexcept nogil:
        free_node(remote.node, self.search.layout)
        release(&remote.listed, &remote.child_rows)
        self.held_bytes -= remote.held_bytes
        memset(remote, 0, sizeof(RemoteNode))

    def ids(self):
        """The ids in the journal of the open nodes."""
        return np.array([self.waiting[i].node.id for i in range(self.n_waiting)], np.int32)

    def work_left(self):
        """The open nodes' rows, times the levels that are likely to lie below each."""
        cdef const Node* node
        cdef double work = 0
        cdef int64_t i
        for i in range(self.n_waiting):
            node = self.waiting[i].node
            work += node.rows.n * min(1 + log2(node.rows.n), <double>(self.search.options.max_depth - node.depth))
        return work

    def plan(self, const uint8_t[::1] chosen):
        """Order as many of the chosen open nodes as the budget allows, the newest first, so that few counts wait.

        Returns the orders' node ids, their numbers of children, and the Agenda's message.
        """
        cdef int64_t i = self.n_waiting, n_left = 0
        cdef bint is_full = False
        self.agenda.clear()
        while i and not is_full:
            i -= 1
            if chosen[i]:
                is_full = self.agenda.add_order(&self.waiting[i])
                append(&self.ordered, &self.n_ordered, &self.waiting[i], 1)
                memset(&self.waiting[i], 0, sizeof(RemoteNode))
        for i in range(self.n_waiting):
            self.waiting[n_left] = self.waiting[i]
            n_left += self.waiting[n_left].node != NULL
        self.n_waiting = n_left
        return (
            np.array([self.ordered[i].node.id for i in range(self.n_ordered)], np.int32),
            np.array([self.ordered[i].split.n_children for i in range(self.n_ordered)], np.int32),
            self.agenda.message(),
        )

    cdef int search_counts(self, Node* node, ChildEntries entries) except -1 nogil:
        """Find the best query of the node's histogram, if it has one, and of its entries. Reads no row."""
        cdef ColumnLevels levels
        cdef int32_t j, n_askable = 0
        self.search.begin(node)
        for j in range(self.search.layout.n_columns if node.histogram != NULL else 0):
            self.askable_columns[n_askable] = j
            n_askable += has_rows_for(self.search, node, j)
        if n_askable:
            self.search.search_histogram(&self.askable_columns[0], n_askable)
        while entries.next < entries.end:
            self.search.column = entries.next.column
            read_column(self.search, &entries, &levels)
            if has_rows_for(self.search, node, self.search.column):
                self.search.search_levels(levels)
        return 0

    cdef int keep_split(self, RemoteNode* remote, ChildEntries entries) except -1 nogil:
        """Note the best query as the node's split, with the number of rows that each branch will get."""
        cdef const Split* split = &self.search.best
        cdef const Column* column = &self.search.layout.columns[split.column]
        cdef const Node* node = remote.node
        cdef ColumnLevels levels
        cdef int64_t n_listed = 0
        remote.split = split[0]
        append(&remote.listed, &n_listed, self.search.listed, split.n_listed)
        if node.histogram != NULL and column.byte >= 0:
            self.search.histograms.to_levels(node, node.histogram, column, NULL, NULL, 0)
            levels = column_levels(&self.search.levels.table, node, column)
        else:
            while entries.next.column != split.column:
                entries.next += 1
            read_column(self.search, &entries, &levels)
        reserve(&remote.child_rows, split.n_children)
        self.worker.splitter.partitioner.finder.count_branch_rows(
            &levels, split, remote.listed, node.rows.n, remote.child_rows
        )
        return 0

    cdef int decide(self, RemoteNode* remote, ChildEntries entries, bint was_recounted) except -1 nogil:
        """Search the newest open node, and close it or note its split.

        Statistics about a center far from the node's own round too much; the node then waits to be recounted.
        """
        cdef Node* node = remote.node
        cdef double magnitude = node.squared_error + node.weight * (node.center - entries.center) ** 2
        cdef int64_t size
        cdef int32_t heir
        if was_recounted or is_precise(magnitude if node.histogram == NULL else node.histogram.magnitude, node):
            self.search_counts(node, entries)
            if not found_split(self.search):
                self.close(remote)
                self.n_waiting -= 1
                return 0
            self.keep_split(remote, entries)
            if node.histogram != NULL and suits(node.histogram, node) and remote.split.n_children == 2:
                size = histogram_size(self.search.layout, node.histogram)
                heir = remote.child_rows[1] > remote.child_rows[0]
                if (
                    self.held_bytes + size <= self.agenda.budget
                    and self.agenda.is_searched(remote, heir)
                    and self.agenda.wants_histogram(node, remote.child_rows[heir])
                ):
                    remote.held_bytes = size
                    self.held_bytes += size
                    return 0
        free(node.histogram)
        node.histogram = NULL
        return 0

    cdef int record(self, const RemoteNode* parent, int64_t first_id) except -1 nogil:
        cdef int32_t b
        for b in range(parent.split.n_children):
            self.worker.journal.add_node(&self.children[b])
            self.children[b].id = <int32_t>(first_id + b)
        if parent.split.asks != ASKS_NOTHING:
            self.search.begin(parent.node)
            self.search.best = parent.split
            complete_split(self.search, self.children)
            self.worker.journal.add_split(parent.node, &self.search.best, parent.listed)
        return 0

    cdef int open_children(self, RemoteNode* parent, const ChildOrder* orders, const uint8_t* bins) except -1 nogil:
        cdef const Histogram* like = parent.node.histogram
        cdef bint was_recounted = parent.split.asks == ASKS_NOTHING and self.worker.tree.journal.n_nodes > 0
        cdef Histogram* histogram
        cdef RemoteNode* remote
        cdef int32_t b
        for b in range(parent.split.n_children):
            if not may_split(self.search.options, &self.children[b]):
                continue
            remote = self.open(&self.children[b])
            if orders[b].entry_columns == NO_COLUMNS:
                continue
            if orders[b].entry_columns == GROUP_COLUMNS:
                remote.node.histogram = histogram = self.search.histograms.new_histogram(remote.node, like)
                if b == parent.heir:
                    histogram.magnitude = like.magnitude
                    memcpy(histogram.bins, like.bins, parent.held_bytes)
                    self.search.histograms.subtract(
                        histogram, bins + orders[1 - b].histogram_offset, &self.all_columns[0],
                        self.search.layout.n_columns,
                    )
                else:
                    memcpy(histogram.bins, bins + orders[b].histogram_offset, histogram_size(self.search.layout, like))
            self.decide(remote, self.child_entries[b], was_recounted)
        return 0

    def absorb(self, const uint8_t[::1] summaries, const uint8_t[::1] histograms, const uint8_t[::1] entries):
        """Record the planned splits from the round's tally, and search their children, which get the next ids."""
        cdef const Summary* summary = <const Summary*>&summaries[0]
        cdef const Entry* entry = <const Entry*>&entries[0]
        cdef const Entry* end = entry + entries.shape[0] // sizeof(Entry)
        cdef int64_t next_id = self.worker.tree.journal.n_nodes, i, room
        cdef int32_t first_child = 0, n, b
        cdef RemoteNode* parent
        cdef Statistic* statistics
        with nogil:
            for i in range(self.n_ordered):
                parent = &self.ordered[i]
                n, room = parent.split.n_children, 0
                for b in range(n):
                    room += most_statistics(self.search.criterion, parent.node, summary[first_child + b].rows, 1)
                reserve(&self.children, n)
                reserve(&self.child_entries, n)
                reserve(&self.statistics, room)
                statistics = self.statistics
                for b in range(n):
                    self.child_entries[b] = ChildEntries(entry, entry, self.agenda.orders[i].center)
                    while entry < end and entry.child == first_child + b:
                        entry += 1
                    self.child_entries[b].end = entry
                    self.children[b] = parent.node[0]
                    self.children[b].depth += n > 1
                    self.children[b].statistics = statistics
                    describe_merged(self.search, &self.children[b], &summary[first_child + b], &self.child_entries[b])
                    statistics += self.children[b].n_statistics
                if n > 1 or next_id == 0:
                    self.record(parent, next_id)
                    next_id += n
                self.open_children(parent, self.agenda.children + first_child, &histograms[0])
                self.close(parent)
                first_child += n
        self.n_ordered = 0
        self.worker.tree.journal.absorb(self.worker.journal)
