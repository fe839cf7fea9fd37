"""Count a random few of a set column's members at a node, as a forest does with the words of a text.

As for sparse columns, a large node goes through the drawn members' rows, and a small one through its own rows' members.
"""

cimport cython
from libc.stdint cimport uint64_t
from libc.stdlib cimport free

from dtcore.kernels.common.memory cimport allocate_zeros, release, reserve
from dtcore.kernels.common.random cimport draw_distinct, scramble
from dtcore.kernels.criteria.interface cimport most_statistics
from dtcore.kernels.encode.layout cimport BoundLayout
from dtcore.kernels.search.levels cimport add_level, begin_table, release_table


@cython.final
cdef class MemberSampler:
    def __cinit__(self, BoundLayout columns not None, ItemCounter counter not None):
        cdef int32_t group, n_rows = 0
        self.layout, self.counter = &columns.layout, counter
        for group in range(self.layout.n_groups):
            n_rows = max(n_rows, self.layout.groups[group].n_rows)
        self.is_drawn = <uint8_t*>allocate_zeros(self.layout.most_items)
        self.place_of_row = <int32_t*>allocate_zeros(n_rows * sizeof(int32_t))

    def __dealloc__(self):
        free(self.is_drawn)
        free(self.place_of_row)
        release(&self.drawn, &self.found, &self.row_numbers, &self.start, &self.items)
        release_table(&self.table)

    cdef const LevelTable* count(self, const Node* node, int32_t column, int32_t n_draws) except NULL nogil:
        """The levels of the drawn members in any order, and then of the missing rows. The column is listed by item.

        O(n_draws + rows + the lesser of the members' entries and the rows').
        """
        cdef const ItemGroup* group = &self.layout.groups[self.layout.columns[column].group]
        cdef int32_t i, missing = self.layout.columns[column].n_codes
        cdef int64_t in_items = 0, in_rows = 0
        reserve(&self.drawn, <int64_t>n_draws + 1)
        draw_distinct(scramble(node.seed ^ <uint64_t>column), n_draws, missing, self.drawn, self.is_drawn)
        self.drawn[n_draws], self.is_drawn[missing] = missing, True
        for i in range(n_draws + 1):
            in_items += group.item_start[self.drawn[i] + 1] - group.item_start[self.drawn[i]]
        for i in range(node.rows.n):
            in_rows += group.start[node.rows.ids[i] + 1] - group.start[node.rows.ids[i]]
            if in_rows > in_items:
                break
        if in_rows > in_items:
            self.count_by_item(node, group, n_draws + 1)
        else:
            self.count_by_row(node, group, in_rows)
        for i in range(n_draws + 1):
            self.is_drawn[self.drawn[i]] = False
        return &self.table

    cdef int count_by_item(self, const Node* node, const ItemGroup* group, int32_t n) except -1 nogil:
        """Of the first n of `drawn`."""
        cdef int32_t* place_of_row = self.place_of_row
        cdef int64_t n_statistics = 0
        cdef int32_t i, k, item, size, n_found
        for i in range(n):
            size = min(group.item_start[self.drawn[i] + 1] - group.item_start[self.drawn[i]], node.rows.n)
            n_statistics += most_statistics(self.counter.levels.criterion, node, size, 1)
        begin_table(&self.table, node, n, n_statistics)
        reserve(&self.found, <int64_t>node.rows.n + 1)
        cdef int32_t* found = self.found
        for i in range(node.rows.n):
            place_of_row[node.rows.ids[i]] = i + 1
        for i in range(n):
            item, n_found = self.drawn[i], 0
            for k in range(group.item_start[item], group.item_start[item + 1]):
                found[n_found] = place_of_row[group.item_rows[k]] - 1
                n_found += found[n_found] >= 0
            if n_found:
                add_level(self.counter.levels, &self.table, &node.rows, found, n_found, item, 0)
        for i in range(node.rows.n):
            place_of_row[node.rows.ids[i]] = 0
        return 0

    cdef int count_by_row(self, const Node* node, const ItemGroup* group, int64_t n_entries) except -1 nogil:
        """Cut the node's sets, which have n_entries, down to the drawn members, and count those as any sets."""
        cdef const int32_t* ids = node.rows.ids
        cdef const uint8_t* is_drawn = self.is_drawn
        cdef int64_t k, n_kept = 0
        cdef int32_t i, item
        reserve(&self.row_numbers, node.rows.n)
        reserve(&self.start, <int64_t>node.rows.n + 1)
        reserve(&self.items, n_entries + 1)
        cdef int32_t* kept = self.items
        for i in range(node.rows.n):
            self.row_numbers[i], self.start[i] = i, n_kept
            for k in range(group.start[ids[i]], group.start[ids[i] + 1]):
                kept[n_kept] = item = group.items[k]
                n_kept += is_drawn[item]
        self.start[node.rows.n] = n_kept

        cdef ItemGroup sample = group[0]
        cdef Node renumbered = node[0]
        sample.start, sample.items, renumbered.rows.ids = self.start, kept, self.row_numbers
        return self.counter.count_items(&renumbered, &sample, &self.table)
