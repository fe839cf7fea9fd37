"""The open nodes of a tree whose rows are on a cluster: what to count in each round, and what comes of the counts."""

cimport cython
from libc.math cimport log2
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from .grow cimport Worker
from .histogram cimport bin_size, new_histogram
from .impurity cimport begin_node
from .inherit cimport suits
from .memory cimport allocate, release, reserve
from .merged cimport Counts, branch_rows, describe_merged, search_merged
from .nodes cimport free_node, keep_node
from .rounds cimport ALL_COLUMNS, GROUP_COLUMNS, NO_COLUMNS, Entry, Order, Slot, Summary
from .split cimport may_split, settle, worth_splitting
from .structs cimport ASKS_NOTHING, Branch, Buffer, Cell, Histogram, Node, Search, Split

import numpy as np

# Sorting, sending and merging an entry takes about as long as clearing and adding this many bytes of histogram.
cdef double BYTES_PER_ENTRY = 128


cdef struct Open:
    Node* node
    Split split             # asks nothing until the node has been counted
    int32_t* rows           # of each child; the split's listed levels follow
    int64_t held            # the bytes of counts in node.histogram, which otherwise only gives a shape
    int32_t heir            # the child whose histogram is that less its sibling's; -1 if none


cdef struct List:
    Buffer items
    int64_t n


cdef inline void* append(List* items, size_t size, int64_t n) except NULL nogil:
    items.n += n
    return <char*>reserve(&items.items, items.n * size) + (items.n - n) * size


cdef object as_bytes(const List* items, size_t size):
    result = np.empty(items.n * size, np.uint8)
    cdef uint8_t[::1] view = result
    if items.n:
        memcpy(&view[0], items.items.data, view.shape[0])
    return result


cdef inline int64_t bytes_of(const Search* s, const Histogram* histogram) noexcept nogil:
    return <int64_t>s.layout.n_bins * bin_size(histogram)


cdef void copy_counts(Histogram* histogram, const uint8_t* counts, size_t size, bint subtract) noexcept nogil:
    cdef size_t i
    if not subtract:
        memcpy(histogram.counts, counts, size)
    elif histogram.whole:
        for i in range(size // sizeof(int32_t)):
            (<int32_t*>histogram.counts)[i] -= (<const int32_t*>counts)[i]
    else:
        for i in range(size // sizeof(double)):
            (<double*>histogram.counts)[i] -= (<const double*>counts)[i]


@cython.final
@cython.no_gc
cdef class Planner:
    """Call `plan` and `absorb` in turn until no node is open. After an error it must not be used again.

    A round's counts stay within `budget` bytes, unless one node's alone are more. Histograms that are kept for
    subtraction take as much again at most. `items_per_row` is by column: 1, or a bound for a set column.
    """

    cdef Worker worker
    cdef Search* s
    cdef const double[::1] items_per_row
    cdef int64_t budget, n_partitions, held, histogram_bytes
    cdef double used
    cdef List waiting, ordered, orders, slots, levels, classes, children, cells, counts

    def __cinit__(
        self, Worker worker not None, int32_t n_rows, int64_t n_partitions, const double[::1] items_per_row,
        int64_t budget,
    ):
        cdef Node root
        cdef int32_t c
        self.worker, self.s, self.items_per_row = worker, &worker.s, items_per_row
        self.budget, self.n_partitions = budget, n_partitions
        memset(&root, 0, sizeof(Node))
        root.rows, root.n_classes = worker.sapling.rows, self.s.rules.n_classes
        root.rows.n, root.classes = n_rows, <Cell*>append(&self.cells, sizeof(Cell), root.n_classes)
        root.active = &c  # None is active, but memcpy takes no NULL.
        for c in range(root.n_classes):
            root.classes[c] = Cell(c, 0)
        self.open(&root)

    def __dealloc__(self):
        cdef List* items = &self.waiting
        cdef int64_t i
        while items <= &self.counts:
            for i in range(items.n if items <= &self.ordered else 0):
                self.close(<Open*>items.items.data + i)
            release(&items.items)
            items += 1

    cdef Open* open(self, const Node* node) except NULL nogil:
        cdef Open* open = <Open*>append(&self.waiting, sizeof(Open), 1)
        memset(open, 0, sizeof(Open))
        open.split.n_children = 1
        open.node = keep_node(node)
        return open

    cdef void close(self, Open* open) noexcept nogil:
        free_node(open.node, self.s.layout)
        free(open.rows)
        self.held -= open.held
        memset(open, 0, sizeof(Open))

    def ids(self):
        """The ids in the journal of the open nodes."""
        result = np.empty(self.waiting.n, np.int32)
        cdef int32_t[::1] ids = result
        cdef int64_t i
        for i in range(self.waiting.n):
            ids[i] = (<Open*>self.waiting.items.data)[i].node.id
        return result

    def work_left(self):
        """The open nodes' rows, times the levels that are likely to lie below each."""
        cdef const Node* node
        cdef double work = 0
        cdef int64_t i
        for i in range(self.waiting.n):
            node = (<Open*>self.waiting.items.data)[i].node
            work += node.rows.n * min(1 + log2(node.rows.n), <double>(self.s.rules.max_depth - node.depth))
        return work

    cdef double entry_bytes(self, const Node* node, double rows, bint all_columns) noexcept nogil:
        """The most that the entries of a child of the node can take."""
        cdef double n = 0, n_cells = max(node.n_classes, 1)
        cdef int32_t j
        for j in range(self.s.layout.n_columns):
            if all_columns or self.s.layout.columns[j].byte < 0:
                n += min(rows * self.items_per_row[j], (self.s.layout.columns[j].n_codes + 1.0) * n_cells)
        return n * sizeof(Entry)

    cdef bint is_searched(self, const Open* open, int32_t b) noexcept nogil:
        """False if its size or depth already says that child b stays a leaf."""
        cdef Node child = open.node[0]
        if open.split.asks == ASKS_NOTHING:
            return True
        child.rows.n, child.depth = open.rows[b], child.depth + 1
        return may_split(self.s, &child)

    cdef bint wants_histogram(self, const Node* node, double rows) noexcept nogil:
        cdef double size = self.s.layout.n_bins * (8.0 * (node.n_classes + 1) if node.n_classes else 32)
        return (
            0 < size <= self.budget
            and rows * (self.s.layout.n_columns - self.s.layout.n_groups) * BYTES_PER_ENTRY > size * self.n_partitions
        )

    cdef int order(self, Open* open) except -1 nogil:
        """Append the node's order and slots. A child whose counts do not fit is only described; then returns 1."""
        cdef Node* node = open.node
        cdef int32_t n = open.split.n_children, b, c
        cdef Slot* slots = <Slot*>append(&self.slots, sizeof(Slot), n)
        cdef bint alone = self.used == 0 and n == 1, full = False, searched, dense
        cdef double rows, size
        open.heir = open.rows[1] > open.rows[0] if open.held else -1
        for b in range(n):
            rows = node.rows.n if n == 1 else open.rows[b]
            self.used += sizeof(Summary) + min(rows, <double>node.n_classes) * sizeof(Entry)
        for b in range(n):
            rows, searched = node.rows.n if n == 1 else open.rows[b], self.is_searched(open, b)
            dense = b != open.heir if open.held else searched and self.wants_histogram(node, rows)
            if dense and node.histogram == NULL:
                node.histogram = new_histogram(self.s, node, NULL)
            slots[b] = Slot(-1, GROUP_COLUMNS if dense or open.held else ALL_COLUMNS)
            size = self.entry_bytes(node, rows, slots[b].listed == ALL_COLUMNS) if searched else 0
            size += bytes_of(self.s, node.histogram) if dense else 0
            if not alone and size and self.used + size > self.budget:
                full, searched, dense, size = True, False, False, 0
            self.used += size
            if not searched:
                slots[b].listed = NO_COLUMNS
            if dense:
                slots[b].offset = self.histogram_bytes
                self.histogram_bytes += bytes_of(self.s, node.histogram)
        if open.held and slots[1 - open.heir].offset < 0:
            slots[open.heir].listed = NO_COLUMNS

        cdef const Histogram* like = node.histogram
        cdef int32_t n_classes = node.n_classes if like == NULL else like.n_classes
        cdef Order* order = <Order*>append(&self.orders, sizeof(Order), 1)
        order.split, order.center = open.split, node.mean if like == NULL else like.center
        order.first_level, order.first_class, order.n_classes = self.levels.n, self.classes.n, n_classes
        cdef Cell* classes = <Cell*>append(&self.classes, sizeof(Cell), n_classes)
        for c in range(n_classes):
            classes[c] = Cell(node.classes[c].label if like == NULL else like.classes[c], 0)
        if open.split.n_levels:
            memcpy(
                append(&self.levels, sizeof(Branch), open.split.n_levels), open.rows + n,
                open.split.n_levels * sizeof(Branch),
            )
        return full or self.used >= self.budget

    def plan(self, const uint8_t[::1] chosen):
        """Order as many of the chosen open nodes as the budget allows, the newest first, so that few counts wait.

        Returns the orders' node ids and numbers of children; the orders, slots, levels and classes as bytes; and the
        bytes of the round's histograms.
        """
        cdef Open* waiting = <Open*>self.waiting.items.data
        cdef int64_t i = self.waiting.n, n = 0
        cdef bint full = False
        self.orders.n = self.slots.n = self.levels.n = self.classes.n = self.histogram_bytes = 0
        self.used = 0
        reserve(&self.ordered.items, self.waiting.n * sizeof(Open))
        while i and not full:
            i -= 1
            if chosen[i]:
                full = self.order(&waiting[i])
                (<Open*>append(&self.ordered, sizeof(Open), 1))[0] = waiting[i]
                memset(&waiting[i], 0, sizeof(Open))
        for i in range(self.waiting.n):
            waiting[n] = waiting[i]
            n += waiting[n].node != NULL
        self.waiting.n = n
        nodes = np.empty((2, self.ordered.n), np.int32)
        cdef int32_t[:, ::1] view = nodes
        cdef const Open* ordered = <Open*>self.ordered.items.data
        for i in range(self.ordered.n):
            view[0, i], view[1, i] = ordered[i].node.id, ordered[i].split.n_children
        return nodes[0], nodes[1], (
            as_bytes(&self.orders, sizeof(Order)), as_bytes(&self.slots, sizeof(Slot)),
            as_bytes(&self.levels, sizeof(Branch)), as_bytes(&self.classes, sizeof(Cell)), self.histogram_bytes,
        )

    cdef int decide(self, Open* open, Counts counts, bint recounted) except -1 nogil:
        """Search the newest open node, and close it or note its split.

        Sums about a center far from the node's own mean round too much; the node then waits to be recounted.
        """
        cdef Search* s = self.s
        cdef Node* node = open.node
        cdef Histogram sums
        cdef int32_t n, b
        sums.n_classes, sums.magnitude = 0, node.cost + node.weight * (node.mean - counts.center) ** 2
        cdef bint suited = suits(&sums if node.histogram == NULL else node.histogram, node)
        if node.n_classes or suited or recounted:
            search_merged(s, node, counts)
            if not worth_splitting(s):
                self.close(open)
                self.waiting.n -= 1
                return 0
            n = s.best.n_children
            open.rows = <int32_t*>allocate(n * sizeof(int32_t) + s.best.n_levels * sizeof(Branch))
            if s.best.n_levels:
                memcpy(open.rows + n, s.branches.data, s.best.n_levels * sizeof(Branch))
            branch_rows(s, counts, open.rows)
            open.split, b = s.best, open.rows[1] > open.rows[0]
            if (
                node.histogram != NULL and suited and n == 2 and self.held + bytes_of(s, node.histogram) <= self.budget
                and self.is_searched(open, b) and self.wants_histogram(node, open.rows[b])
            ):
                open.held = bytes_of(s, node.histogram)
                self.held += open.held
                return 0
        free(node.histogram)
        node.histogram = NULL
        return 0

    cdef int record(self, Open* parent, Node* children, int64_t first_id) except -1 nogil:
        cdef int32_t b
        for b in range(parent.split.n_children):
            self.worker.journal.add_node(&children[b])
            children[b].id = <int32_t>(first_id + b)
        if parent.split.asks != ASKS_NOTHING:
            begin_node(self.s, parent.node)
            self.s.best = parent.split
            settle(self.s, children)
            self.worker.journal.add_split(parent.node, &self.s.best, <Branch*>(parent.rows + parent.split.n_children))
        return 0

    cdef int open_children(
        self, Open* parent, const Node* children, const Slot* slots, const Counts* counts, const uint8_t* histograms
    ) except -1 nogil:
        cdef Histogram* like = parent.node.histogram
        cdef Open* open
        cdef int32_t b
        for b in range(parent.split.n_children):
            if not may_split(self.s, &children[b]):
                continue
            open = self.open(&children[b])
            if slots[b].listed == NO_COLUMNS:
                continue
            if slots[b].listed == GROUP_COLUMNS:
                open.node.histogram = new_histogram(self.s, open.node, like)
                if b == parent.heir:
                    open.node.histogram.magnitude = like.magnitude
                    copy_counts(open.node.histogram, <uint8_t*>like.counts, parent.held, False)
                    copy_counts(open.node.histogram, histograms + slots[1 - b].offset, parent.held, True)
                else:
                    copy_counts(open.node.histogram, histograms + slots[b].offset, bytes_of(self.s, like), False)
            self.decide(open, counts[b], parent.split.asks == ASKS_NOTHING and self.worker.sapling.journal.n_nodes > 0)
        return 0

    def absorb(self, const uint8_t[::1] summaries, const uint8_t[::1] histograms, const uint8_t[::1] entries):
        """Record the planned splits from the round's tally, and search their children, which get the next ids."""
        cdef const Summary* summary = <const Summary*>&summaries[0]
        cdef const Entry* entry = <const Entry*>&entries[0]
        cdef const Entry* end = entry + entries.shape[0] // sizeof(Entry)
        cdef int64_t next_id = self.worker.sapling.journal.n_nodes, i
        cdef int32_t slot = 0, n, b, room
        cdef Open* parent
        cdef Node* children
        cdef Counts* counts
        cdef Cell* cells
        with nogil:
            for i in range(self.ordered.n):
                parent = <Open*>self.ordered.items.data + i
                n, room = parent.split.n_children, 0
                for b in range(n):
                    room += min(summary[slot + b].rows, parent.node.n_classes)
                children = <Node*>reserve(&self.children.items, n * sizeof(Node))
                counts = <Counts*>reserve(&self.counts.items, n * sizeof(Counts))
                cells = <Cell*>reserve(&self.cells.items, room * sizeof(Cell))
                for b in range(n):
                    counts[b] = Counts(entry, 0, (<Order*>self.orders.items.data)[i].center)
                    while entry < end and entry.slot == slot + b:
                        entry += 1
                    counts[b].n = entry - counts[b].entries
                    children[b] = parent.node[0]
                    children[b].depth += n > 1
                    describe_merged(self.s, &children[b], &summary[slot + b], &counts[b], cells)
                    cells += children[b].n_classes
                if n > 1 or next_id == 0:
                    self.record(parent, children, next_id)
                    next_id += n
                self.open_children(parent, children, <Slot*>self.slots.items.data + slot, counts, &histograms[0])
                self.close(parent)
                slot += n
        self.ordered.n = 0
        self.worker.sapling.journal.absorb(self.worker.journal)
