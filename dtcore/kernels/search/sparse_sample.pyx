"""Count a few of the sparse columns at a node, at a cost that does not follow the number of the others.

The entries are listed both by column and by row. A large node goes through the drawn columns, and keeps the entries of
its own rows. A small one goes through its rows, and keeps the entries of the drawn columns.
"""

cimport cython
from libc.stdint cimport int64_t
from libc.stdlib cimport free

from dtcore.kernels.common.bisect cimport count_below
from dtcore.kernels.common.memory cimport allocate_zeros, release, reserve
from dtcore.kernels.common.sorting cimport sort_pairs
from dtcore.kernels.criteria.interface cimport most_statistics
from dtcore.kernels.encode.layout cimport BoundLayout, Column
from dtcore.kernels.search.levels cimport add_level, begin_table, release_table


@cython.final
cdef class SparseSampler:
    def __cinit__(self, BoundLayout columns not None, LevelCounter levels not None):
        self.layout, self.levels = &columns.layout, levels
        self.group = &self.layout.groups[self.layout.sparse_group]
        self.place_of_row = <int32_t*>allocate_zeros(self.group.n_rows * sizeof(int32_t))

    def __dealloc__(self):
        free(self.place_of_row)
        release(&self.spans, &self.entries, &self.found)
        release_table(&self.table)

    cdef const LevelTable* count(
        self, const Node* node, const int32_t* columns, int32_t n_columns, const uint8_t* is_drawn
    ) except NULL nogil:
        """The levels of those of the columns that are sparse. Each column's lie together, and rise."""
        cdef const ItemGroup* group = self.group
        cdef const Rows* rows = &node.rows
        cdef const Column* column
        cdef int64_t in_columns = 0, in_rows = 0
        cdef int32_t i, n, n_spans = 0, start = 0
        reserve(&self.spans, n_columns)
        for i in range(n_columns):
            column = &self.layout.columns[columns[i]]
            if column.byte < 0 and column.group == self.layout.sparse_group:
                self.spans[n_spans] = EntrySpan(
                    column.first_item, column.n_codes + 1, group.item_start[column.first_item],
                    group.item_start[column.first_item + column.n_codes + 1],
                )
                in_columns += self.spans[n_spans].stop - self.spans[n_spans].start
                n_spans += 1
        for i in range(rows.n):
            in_rows += group.start[rows.ids[i] + 1] - group.start[rows.ids[i]]
            if in_rows > in_columns:
                break
        reserve(&self.entries, 2 * (min(in_rows, in_columns) + 1))
        reserve(&self.found, min(in_rows, in_columns) + 1)
        n = self.read_columns(rows, n_spans) if in_rows > in_columns else self.read_rows(rows, is_drawn)

        begin_table(&self.table, node, n, most_statistics(self.levels.criterion, node, n, n))
        for i in range(n):
            self.found[i] = self.entries[i].index
            if i + 1 == n or self.entries[i + 1].value != self.entries[i].value:
                add_level(
                    self.levels, &self.table, rows, self.found + start, i + 1 - start, <int32_t>self.entries[i].value, 0
                )
                start = i + 1
        return &self.table

    cdef int32_t read_columns(self, const Rows* rows, int32_t n_spans) noexcept nogil:
        """Fill in `entries`, and return their number. O(rows + the spans' entries)."""
        cdef const int32_t* item_rows = self.group.item_rows
        cdef const int32_t* item_start = self.group.item_start
        cdef int32_t* place_of_row = self.place_of_row
        cdef int32_t* found = self.found
        cdef int32_t i, j, k, item, n_found, n = 0
        cdef EntrySpan span
        for i in range(rows.n):
            place_of_row[rows.ids[i]] = i + 1
        for j in range(n_spans):
            span, n_found = self.spans[j], 0
            for k in range(span.start, span.stop):
                found[n_found] = k
                n_found += place_of_row[item_rows[k]] != 0
            item = span.first_item
            for i in range(n_found):
                k = found[i]
                if item_start[item + 1] <= k:
                    item = min(span.first_item + k - span.start, span.first_item + span.n_items - 1)
                    if not item_start[item] <= k < item_start[item + 1]:  # Unless each value occurs once.
                        item = span.first_item + count_below(item_start + span.first_item + 1, span.n_items, k + 1)
                self.entries[n] = Pair(item, place_of_row[item_rows[k]] - 1, 0)
                n += 1
        for i in range(rows.n):
            place_of_row[rows.ids[i]] = 0
        return n

    cdef int32_t read_rows(self, const Rows* rows, const uint8_t* is_drawn) noexcept nogil:
        """The same, at O(the rows' entries)."""
        cdef const ItemGroup* group = self.group
        cdef int32_t i, n = 0
        cdef int64_t k
        for i in range(rows.n):
            for k in range(group.start[rows.ids[i]], group.start[rows.ids[i] + 1]):
                if is_drawn[group.column_of[group.items[k]]]:
                    self.entries[n] = Pair(group.items[k], i, 0)
                    n += 1
        sort_pairs(self.entries, n)
        return n
