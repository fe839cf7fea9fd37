"""Count a random few of a set column's members at a node, as a forest does with the words of a text.

A draw is a random member of a random row. Most of a vocabulary is too rare to divide a node, and is seldom drawn so.
"""

cimport cython
from libc.stdint cimport uint64_t
from libc.stdlib cimport free

from dtcore.kernels.common.memory cimport allocate_zeros, release, reserve
from dtcore.kernels.common.random cimport scramble
from dtcore.kernels.encode.layout cimport BoundLayout
from dtcore.kernels.search.levels cimport release_table


@cython.final
cdef class MemberSampler:
    def __cinit__(self, BoundLayout columns not None, ItemCounter counter not None):
        self.layout, self.counter = &columns.layout, counter
        self.is_drawn = <uint8_t*>allocate_zeros(self.layout.most_items)

    def __dealloc__(self):
        free(self.is_drawn)
        release(&self.drawn, &self.row_numbers, &self.start, &self.items)
        release_table(&self.table)

    cdef const LevelTable* count(self, const Node* node, int32_t column, int32_t n_draws) except NULL nogil:
        """The levels of the drawn members, and of the missing rows. O(n_draws + the node's entries)."""
        cdef ItemGroup sample = self.layout.groups[self.layout.columns[column].group]
        cdef Node renumbered = node[0]
        cdef int32_t i, n_drawn = self.draw(node, column, n_draws)
        self.keep_drawn(node, &sample)
        for i in range(n_drawn):
            self.is_drawn[self.drawn[i]] = False
        sample.start, sample.items, renumbered.rows.ids = self.start, self.items, self.row_numbers
        self.counter.count_items(&renumbered, &sample, &self.table)
        return &self.table

    cdef int32_t draw(self, const Node* node, int32_t column, int32_t n_draws) except -1 nogil:
        """List and mark the drawn items, and return their number. The one that means missing is always among them."""
        cdef const ItemGroup* group = &self.layout.groups[self.layout.columns[column].group]
        cdef uint64_t bits, size, seed = scramble(node.seed ^ <uint64_t>column)
        cdef int32_t i, row, n = 1
        reserve(&self.drawn, <int64_t>n_draws + 1)
        self.drawn[0] = self.layout.columns[column].n_codes
        for i in range(n_draws):
            bits = scramble(seed + i)
            row = node.rows.ids[(bits >> 32) * <uint64_t>node.rows.n >> 32]
            size = group.start[row + 1] - group.start[row]
            if size:
                self.drawn[n] = group.items[group.start[row] + <int64_t>((bits & 0xFFFFFFFFU) * size >> 32)]
                n += 1
        for i in range(n):
            self.is_drawn[self.drawn[i]] = True
        return n

    cdef int keep_drawn(self, const Node* node, const ItemGroup* group) except -1 nogil:
        cdef const int32_t* ids = node.rows.ids
        cdef const int32_t* given = group.items
        cdef const uint8_t* is_drawn = self.is_drawn
        cdef int64_t k, n_entries = 0, n_kept = 0
        cdef int32_t i, item
        for i in range(node.rows.n):
            n_entries += group.start[ids[i] + 1] - group.start[ids[i]]
        reserve(&self.row_numbers, node.rows.n)
        reserve(&self.start, <int64_t>node.rows.n + 1)
        reserve(&self.items, n_entries + 1)
        cdef int32_t* kept = self.items
        for i in range(node.rows.n):
            self.row_numbers[i], self.start[i] = i, n_kept
            for k in range(group.start[ids[i]], group.start[ids[i] + 1]):
                kept[n_kept] = item = given[k]
                n_kept += is_drawn[item]
        self.start[node.rows.n] = n_kept
        return 0
