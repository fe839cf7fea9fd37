"""Count a few of the sparse columns at a node, at a cost that does not follow the number of the others.

The entries are listed both by column and by row. A large node goes through the drawn columns, and keeps the entries of
its own rows. A small one goes through its rows, and keeps the entries of the drawn columns.
"""

cimport cython
from libc.stdint cimport int64_t
from libc.stdlib cimport free

from dtcore.kernels.common.bisect cimport count_below
from dtcore.kernels.common.memory cimport allocate_zeros, prefetch, release, reserve
from dtcore.kernels.common.sorting cimport sort_pairs
from dtcore.kernels.criteria.interface cimport most_statistics
from dtcore.kernels.encode.layout cimport BoundLayout, Column
from dtcore.kernels.search.levels cimport add_level, begin_table, release_table

cdef enum:
    COLUMN_COST = 16  # of turning to a column, in entries read


cdef inline int32_t likely_item(const Column* column, int32_t place) noexcept nogil:
    """Of the column's entry at that place. It is right where each value occurs once, or the column has one value."""
    return column.first_item + min(place, max(column.n_codes - 1, 0))


cdef inline int32_t item_of(const ItemGroup* group, const Column* column, int32_t entry, int32_t likely) noexcept nogil:
    if group.item_start[likely] <= entry < group.item_start[likely + 1]:
        return likely
    return column.first_item + count_below(group.item_start + column.first_item + 1, column.n_codes + 1, entry + 1)


@cython.final
cdef class SparseSampler:
    def __cinit__(self, BoundLayout columns not None, LevelCounter levels not None):
        self.layout, self.levels = &columns.layout, levels
        self.group = &self.layout.groups[self.layout.sparse_group]
        self.place_of_row = <int32_t*>allocate_zeros(self.group.n_rows * sizeof(int32_t))

    def __dealloc__(self):
        free(self.place_of_row)
        release(&self.entries, &self.found)
        release_table(&self.table)

    cdef const LevelTable* count(
        self, const Node* node, const int32_t* columns, int32_t n_columns, const uint8_t* is_drawn
    ) except NULL nogil:
        """The levels of those of the columns that are sparse. Each column's lie together, and rise."""
        cdef const ItemGroup* group = self.group
        cdef const Rows* rows = &node.rows
        cdef int64_t in_columns = 0, in_rows = 0
        cdef int32_t i, n, start = 0
        for i in range(n_columns):
            in_columns += group.column_start[columns[i] + 1] - group.column_start[columns[i]]
        cdef int64_t column_cost = in_columns + COLUMN_COST * <int64_t>n_columns
        for i in range(rows.n):
            in_rows += group.start[rows.ids[i] + 1] - group.start[rows.ids[i]]
            if in_rows > column_cost:
                break
        reserve(&self.entries, 2 * (min(in_rows, in_columns) + 1))
        reserve(&self.found, min(in_rows, in_columns) + 1)
        if in_rows > column_cost:
            n = self.read_columns(rows, columns, n_columns)
        else:
            n = self.read_rows(rows, is_drawn)

        begin_table(&self.table, node, n, most_statistics(self.levels.criterion, node, n, n))
        for i in range(n):
            prefetch(group.column_of + <int32_t>self.entries[i].value)
            self.found[i] = self.entries[i].index
            if i + 1 == n or self.entries[i + 1].value != self.entries[i].value:
                add_level(
                    self.levels, &self.table, rows, self.found + start, i + 1 - start, <int32_t>self.entries[i].value, 0
                )
                start = i + 1
        return &self.table

    cdef int32_t read_columns(self, const Rows* rows, const int32_t* columns, int32_t n_columns) noexcept nogil:
        """Fill in `entries`, and return their number. O(rows + the columns' entries).

        The columns lie far apart in memory, so each pass asks for what the next will read.
        """
        cdef const int32_t* item_rows = self.group.item_rows
        cdef const int32_t* column_start = self.group.column_start
        cdef int32_t* place_of_row = self.place_of_row
        cdef Pair* entries = self.entries
        cdef int32_t i, j, k, column, n = 0
        for j in range(n_columns):
            prefetch(item_rows + column_start[columns[j]])
        for i in range(rows.n):
            place_of_row[rows.ids[i]] = i + 1
        for j in range(n_columns):
            column = columns[j]
            for k in range(column_start[column], column_start[column + 1]):
                entries[n].index, entries[n].bucket = k, column
                n += place_of_row[item_rows[k]] != 0
        for i in range(n):
            prefetch(self.layout.columns + entries[i].bucket)
        for i in range(n):
            column, k = entries[i].bucket, entries[i].index
            entries[i].value = likely_item(&self.layout.columns[column], k - column_start[column])
            prefetch(self.group.item_start + <int32_t>entries[i].value)
        for i in range(n):
            column, k = entries[i].bucket, entries[i].index
            entries[i].value = item_of(self.group, &self.layout.columns[column], k, <int32_t>entries[i].value)
            entries[i].index = place_of_row[item_rows[k]] - 1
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
