"""C4.5's pruning, which may put a node's heaviest child in its place. It sends the training rows down again."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from .bisect cimport find
from .cells cimport CODES, FLOAT64, SETS, BoundFrame, Column, Table
from .estimate cimport Confidence, estimate_errors
from .memory cimport release, reserve
from .route cimport cell_code, cell_number
from .structs cimport ASKS_CONTAINS, ASKS_GREATER, ASKS_MULTIWAY, Buffer

import numpy as np

cdef struct Part:  # Of a row.
    int32_t row
    int32_t label
    double weight

cdef struct Visit:
    int32_t node
    int32_t heaviest  # its heaviest child, or -1 before its children are visited
    int64_t start  # of its parts
    int64_t n
    int64_t top  # the parts from here on are free


def estimates(const double[::1] n, const double[::1] errors, Confidence confidence):
    """The estimated errors of leaves with these weights and training errors."""
    result = np.empty(n.shape[0])
    cdef double[::1] out = result
    cdef Py_ssize_t i
    for i in range(n.shape[0]):
        out[i] = estimate_errors(confidence, n[i], errors[i])
    return result


cdef class Pruner:
    """Prunes a tree grown on these rows. Node i then asks as node `source[i]` did, or is a leaf if that is -1."""

    cdef BoundFrame frame
    cdef Confidence confidence
    cdef const uint8_t[::1] asks
    cdef const int32_t[::1] column, n_children, first_child, levels
    cdef const int64_t[::1] level_start
    cdef const double[::1] threshold
    cdef int32_t[::1] source, met
    cdef double[::1] counts, errors
    cdef Buffer parts, visits, branches, shares, ends
    cdef Py_ssize_t height, n_rows

    def __cinit__(self, tree, BoundFrame frame not None, const int32_t[::1] y, const double[::1] weights):
        cdef Part* parts = <Part*>reserve(&self.parts, y.shape[0] * sizeof(Part))
        cdef int32_t i
        arrays = tree.arrays
        self.frame, self.asks, self.column, self.threshold = frame, arrays.asks, arrays.column, arrays.threshold
        self.n_children, self.first_child = arrays.n_children, tree.first_child
        self.level_start, self.levels = arrays.level_start, arrays.levels
        self.source = np.where(arrays.n_children > 0, np.arange(tree.node_count), -1).astype(np.int32)
        self.counts, self.met = np.zeros(tree.n_classes), np.zeros(tree.n_classes + 1, np.int32)
        self.errors = np.zeros(tree.node_count)
        for i in range(y.shape[0]):
            if weights is None or weights[i] > 0:
                parts[self.n_rows] = Part(i, y[i], 1 if weights is None else weights[i])
                self.n_rows += 1

    def __dealloc__(self):
        release(&self.parts)
        release(&self.visits)
        release(&self.branches)
        release(&self.shares)
        release(&self.ends)

    def prune(self, Confidence confidence, bint raising):
        """Prune bottom-up. O(rows x depth), and with raising O(rows x depth squared)."""
        cdef Visit visit
        cdef double as_leaf, as_tree, raised
        cdef int32_t source, b
        self.confidence = confidence
        self.push(Visit(0, -1, 0, self.n_rows, self.n_rows))
        while self.height:
            PyErr_CheckSignals()
            self.height -= 1
            visit = (<Visit*>self.visits.data)[self.height]
            source = self.source[visit.node]
            if source < 0:
                self.errors[visit.node] = self.leaf_errors(visit)
            elif visit.heaviest < 0:
                self.height += 1
                b, source = self.height - 1, self.divide(visit)
                (<Visit*>self.visits.data)[b].heaviest = source
            else:
                as_leaf, as_tree, raised = self.leaf_errors(visit), 0, INFINITY
                for b in range(self.n_children[source]):
                    as_tree += self.errors[self.first_child[source] + b]
                # A leaf raised is this node as a leaf.
                if raising and self.source[visit.heaviest] >= 0:
                    raised = self.errors_through(visit, as_tree + 0.2)
                if as_leaf < min(as_tree, raised) + 0.100001:
                    self.source[visit.node], self.errors[visit.node] = -1, as_leaf
                elif raised < as_tree + 0.100001:
                    self.source[visit.node], visit.heaviest = self.source[visit.heaviest], -1
                    self.push(visit)
                else:
                    self.errors[visit.node] = as_tree

    def recount(self):
        """Of the nodes left, breadth-first: (source, rows, met_missing), and their (node, class, weight) triples."""
        cdef Py_ssize_t n_nodes = self.source.shape[0], i = 0, n = 1, n_cells = 0
        cdef int32_t[::1] order = np.zeros(n_nodes, np.int32), place = np.zeros(n_nodes, np.int32)
        cdef int64_t[::1] rows = np.zeros(n_nodes, np.int64)
        cdef uint8_t[::1] met_missing = np.zeros(n_nodes, np.uint8)
        cdef double[:, ::1] cells = np.empty((n_nodes, 3))
        cdef int32_t source, b, label
        cdef Visit visit
        while i < n:
            source = self.source[order[i]]
            for b in range(self.n_children[source] if source >= 0 else 0):
                order[n], place[self.first_child[source] + b] = self.first_child[source] + b, n
                n += 1
            i += 1
        self.push(Visit(0, -1, 0, self.n_rows, self.n_rows))
        while self.height:
            self.height -= 1
            visit = (<Visit*>self.visits.data)[self.height]
            i = place[visit.node]
            rows[i] = visit.n
            for b in range(self.count(visit)):
                if n_cells == cells.shape[0]:
                    cells = np.concatenate((cells, cells))
                label = self.met[b]
                cells[n_cells, 0], cells[n_cells, 1], cells[n_cells, 2] = i, label, self.counts[label]
                self.counts[label] = 0
                n_cells += 1
            if self.source[visit.node] >= 0:
                self.divide(visit)
                met_missing[i] = (<Visit*>self.visits.data)[self.height - 1].top - visit.top > visit.n
        sources = np.asarray(self.source)[np.asarray(order)[:n]]
        return (sources, np.array(rows[:n]), np.array(met_missing[:n], bool)), np.asarray(cells)[:n_cells].T

    cdef int push(self, Visit visit) except -1:
        (<Visit*>reserve(&self.visits, (self.height + 1) * sizeof(Visit)))[self.height] = visit
        self.height += 1
        return 0

    cdef int32_t count(self, Visit visit) noexcept:
        """Add the parts to `counts`, list their classes in `met`, and return how many those are."""
        cdef const Part* parts = <Part*>self.parts.data + visit.start
        cdef double* counts = &self.counts[0]
        cdef int32_t* met = &self.met[0]
        cdef int32_t n = 0
        cdef Py_ssize_t i
        for i in range(visit.n):
            met[n] = parts[i].label
            n += counts[parts[i].label] == 0
            counts[parts[i].label] += parts[i].weight
        return n

    cdef double leaf_errors(self, Visit visit) noexcept:
        cdef double total = 0, most = 0
        cdef int32_t i
        for i in range(self.count(visit)):
            total += self.counts[self.met[i]]
            most = max(most, self.counts[self.met[i]])
            self.counts[self.met[i]] = 0
        return estimate_errors(self.confidence, total, total - most)

    cdef double errors_through(self, Visit visit, double enough) except -1:
        """The estimate for all the node's rows in its heaviest child's subtree, or any number past `enough`."""
        cdef Py_ssize_t base = self.height
        cdef double total = 0
        visit.node = visit.heaviest
        self.push(visit)
        while self.height > base and total <= enough:
            self.height -= 1
            visit = (<Visit*>self.visits.data)[self.height]
            if self.source[visit.node] < 0:
                total += self.leaf_errors(visit)
            else:
                self.divide(visit)
        self.height = base
        return total

    cdef void mark(self, int32_t source, const Part* parts, Py_ssize_t n, int32_t* branches) noexcept:
        """Write each part's branch, or -1 where its value is missing."""
        cdef const Table* table = &self.frame.table
        cdef int32_t column = self.column[source], row
        cdef const Column* own = &table.columns[column] if column < table.n_columns else NULL
        cdef int storage = own.storage if own != NULL else 0
        cdef double x = NAN, threshold = self.threshold[source]
        cdef Py_ssize_t i
        if self.asks[source] == ASKS_GREATER:
            for i in range(n):
                row = parts[i].row
                if storage == FLOAT64:
                    x = (<double*>(own.data + row * own.stride))[0]
                else:
                    x = cell_number(table, row, column)
                branches[i] = (x > threshold) - (x != x)
        elif self.asks[source] == ASKS_MULTIWAY:
            for i in range(n):
                row = parts[i].row
                branches[i] = (<int32_t*>own.data)[row] if storage == CODES else cell_code(table, row, column)
        elif self.asks[source] == ASKS_CONTAINS and storage == SETS:
            for i in range(n):
                row = parts[i].row
                branches[i] = -1 if own.set_missing[row] else 0 <= find(
                    <int32_t*>own.data + own.set_start[row], own.set_start[row + 1] - own.set_start[row],
                    self.levels[self.level_start[source]],
                )

    cdef int32_t divide(self, Visit visit) except -1:
        """Copy the parts to the node's children and push those. Returns the heaviest, the last on ties."""
        cdef int32_t source = self.source[visit.node], n = self.n_children[source], b, heaviest = 0
        cdef int32_t* branches = <int32_t*>reserve(&self.branches, visit.n * sizeof(int32_t))
        cdef double* shares = <double*>reserve(&self.shares, (n + 1) * sizeof(double)) + 1
        cdef int64_t* ends = <int64_t*>reserve(&self.ends, (n + 1) * sizeof(int64_t)) + 1
        cdef Part* parts = <Part*>self.parts.data + visit.start
        cdef Part* out
        cdef int64_t i, top = visit.top, unknown = -1  # Both tables have a place before branch 0.
        cdef double known = 0, most = 0
        self.mark(source, parts, visit.n, branches)
        memset(shares - 1, 0, (n + 1) * sizeof(double))
        memset(ends - 1, 0, (n + 1) * sizeof(int64_t))
        for i in range(visit.n):
            ends[branches[i]] += 1
            shares[branches[i]] += parts[i].weight
        for b in range(n):
            known += shares[b]
            ends[b] += ends[unknown] if ends[b] else 0
            top += ends[b]
        i = visit.top
        for b in range(n):
            self.push(Visit(self.first_child[source] + b, -1, i, ends[b], top))
            i, ends[b] = i + ends[b], i
            shares[b] = shares[b] / known if known > 0 else 0
            if shares[b] * (known + shares[unknown]) > most - 1e-6:
                heaviest, most = b, shares[b] * (known + shares[unknown])
        out = <Part*>reserve(&self.parts, top * sizeof(Part))
        parts = out + visit.start
        for i in range(visit.n):
            if branches[i] >= 0:
                out[ends[branches[i]]] = parts[i]
                ends[branches[i]] += 1
                continue
            for b in range(n):
                if shares[b] > 0:
                    # `count` needs positive weights, so a share must not underflow.
                    out[ends[b]] = Part(parts[i].row, parts[i].label, max(parts[i].weight * shares[b], 1e-300))
                    ends[b] += 1
        return self.first_child[source] + heaviest
