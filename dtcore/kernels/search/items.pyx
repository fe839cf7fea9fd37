"""Level tables of the columns that no byte can hold: many categories, sets, and sparse columns."""

cimport cython
from libc.stdint cimport int64_t
from libc.stdlib cimport free

from dtcore.kernels.common.memory cimport allocate_zeros, release, reserve
from dtcore.kernels.common.rows cimport Rows
from dtcore.kernels.common.sorting cimport sort_pairs
from dtcore.kernels.criteria.interface cimport most_statistics
from dtcore.kernels.criteria.statistics cimport Level, Statistic, centered, levels_about
from dtcore.kernels.encode.layout cimport BoundLayout, code_value
from dtcore.kernels.search.levels cimport add_level, begin_table, column_levels, next_level

cdef enum:
    ZERO_CODE = -1  # The level of a sparse column's zeros, which are not stored.


cdef int32_t tally_items(ItemCounter counter, const ItemGroup* group, const Rows* rows) noexcept nogil:
    """Count each item's rows into `ends`. List the items that have any, rising, in `items_met`; return how many."""
    cdef int32_t* counts = counter.ends
    cdef int32_t* item_of_row = counter.item_of_row
    cdef Pair* met = counter.items_met
    cdef int32_t i, item, n_met = 0
    cdef int64_t k
    if group.start == NULL:
        for i in range(rows.n):  # In a loop of their own, the items' cache misses overlap.
            item = group.items[rows.ids[i]]
            item_of_row[i] = item if item >= 0 else group.n_items - 1
        for i in range(rows.n):
            met[n_met].index = item = item_of_row[i]
            n_met += counts[item] == 0
            counts[item] += 1
    else:
        for i in range(rows.n):
            for k in range(group.start[rows.ids[i]], group.start[rows.ids[i] + 1]):
                met[n_met].index = item = group.items[k]
                n_met += counts[item] == 0
                counts[item] += 1
    if n_met > group.n_items // 8:  # A pass over all items is then quicker than a sort.
        n_met = 0
        for item in range(group.n_items):
            met[n_met].index = item
            n_met += counts[item] != 0
    else:
        for i in range(n_met):
            met[i].value = met[i].index
        sort_pairs(met, n_met)
    return n_met


cdef inline void take_out(Statistic* statistics, int32_t* n, const double* sums, bint drops_zeros) noexcept nogil:
    """Subtract `sums`, which are by index, from n statistics."""
    cdef int32_t k, n_kept = 0
    for k in range(n[0]):
        statistics[n_kept] = Statistic(statistics[k].index, statistics[k].value - sums[statistics[k].index])
        n_kept += statistics[n_kept].value > 0 or not drops_zeros
    n[0] = n_kept


cdef void add_rest(LevelCounter counter, const Node* node, const ColumnLevels* stored, int32_t code) noexcept nogil:
    """Add the level of the node's rows that are in none of the stored levels, if there are any."""
    cdef Level* rest = next_level(&counter.table, code, 0)
    cdef Statistic* out = counter.table.statistics + rest.start
    cdef double* sums = counter.scratch.sums
    cdef Statistic statistic
    cdef int32_t i, k, index
    rest.rows, rest.weight = node.rows.n, node.weight
    for k in range(node.n_statistics):
        sums[node.statistics[k].index] = node.statistics[k].value
    for i in range(stored.n):
        rest.rows -= stored.levels[i].rows
        rest.weight -= stored.levels[i].weight
        for k in range(stored.levels[i].n_statistics):
            statistic = centered(stored, &stored.levels[i], k)
            sums[statistic.index] -= statistic.value
    for k in range(node.n_statistics):
        index = node.statistics[k].index
        out[rest.n_statistics] = Statistic(index, sums[index])
        rest.n_statistics += sums[index] > 0 or not counter.criterion.counts_classes
        sums[index] = 0
    counter.table.n_statistics += rest.n_statistics
    counter.table.n -= rest.rows == 0


@cython.final
cdef class ItemCounter:
    def __cinit__(self, BoundLayout columns not None, LevelCounter levels not None):
        self.layout, self.levels = &columns.layout, levels
        self.ends = <int32_t*>allocate_zeros(self.layout.most_items * sizeof(int32_t))

    def __dealloc__(self):
        free(self.ends)
        release(&self.items_met, &self.rows_by_item, &self.item_of_row)

    cdef int count(self, const Node* node, int32_t group, LevelTable* table) except -1 nogil:
        return self.count_items(node, &self.layout.groups[group], table)

    cdef int count_items(self, const Node* node, const ItemGroup* source, LevelTable* table) except -1 nogil:
        """Overwrite the table with a level for each of the group's items at the node: a counting sort. O(entries)."""
        cdef const Rows* rows = &node.rows
        cdef int32_t* ends = self.ends
        cdef int64_t k, n_entries = 0, n_statistics = 0
        cdef int32_t i, item, n_rows, start = 0
        if source.start == NULL:
            n_entries = rows.n
            reserve(&self.item_of_row, rows.n)
        else:
            for i in range(rows.n):
                n_entries += source.start[rows.ids[i] + 1] - source.start[rows.ids[i]]
        reserve(&self.items_met, 2 * (min(n_entries, source.n_items) + 1))
        reserve(&self.rows_by_item, n_entries)
        cdef int32_t* rows_by_item = self.rows_by_item
        cdef int32_t n_met = tally_items(self, source, rows)

        for i in range(n_met):
            item = self.items_met[i].index
            n_rows, ends[item] = ends[item], start
            start += n_rows
            n_statistics += most_statistics(self.levels.criterion, node, n_rows, 1)
        for i in range(rows.n):
            if source.start == NULL:
                item = self.item_of_row[i]
                rows_by_item[ends[item]] = i
                ends[item] += 1
            else:
                for k in range(source.start[rows.ids[i]], source.start[rows.ids[i] + 1]):
                    item = source.items[k]
                    rows_by_item[ends[item]] = i
                    ends[item] += 1

        begin_table(table, node, n_met, n_statistics)
        start = 0
        for i in range(n_met):
            item = self.items_met[i].index
            add_level(self.levels, table, rows, rows_by_item + start, ends[item] - start, item, 0)
            start, ends[item] = ends[item], 0
        return 0

    cdef void subtract(self, LevelTable* table, const LevelTable* part) noexcept nogil:
        """Take a part's rows out of a table. Costs the table's levels, and the statistics of those that change."""
        cdef ColumnLevels taken = levels_about(part, table.center)
        cdef const Level* other = part.levels
        cdef const Level* end = part.levels + part.n
        cdef double* sums = self.levels.scratch.sums
        cdef bint drops_zeros = self.levels.criterion.counts_classes
        cdef Level* levels = table.levels
        cdef Statistic statistic
        cdef int32_t i, k, n_kept = 0
        for i in range(table.n):
            if other < end and other.code == levels[i].code:
                levels[i].rows -= other.rows
                levels[i].weight -= other.weight
                for k in range(other.n_statistics):
                    statistic = centered(&taken, other, k)
                    sums[statistic.index] = statistic.value
                take_out(table.statistics + levels[i].start, &levels[i].n_statistics, sums, drops_zeros)
                for k in range(other.n_statistics):
                    sums[part.statistics[other.start + k].index] = 0
                other += 1
            if n_kept < i:
                levels[n_kept] = levels[i]
            n_kept += levels[i].rows > 0
        table.n = n_kept

    cdef int add_absent_rows(self, const Node* node, const Column* column, ColumnLevels* levels) except -1 nogil:
        """Replace a sparse column's stored levels by a copy in the level counter that also has the rows with no entry.

        Those are zeros, which go in their place among the values, or else missing.
        """
        cdef LevelTable* table = &self.levels.table
        cdef bint absent_is_zero = self.layout.groups[column.group].absent_is_zero, rest_is_due = True
        cdef const Level* stored
        cdef Level* copy
        cdef int64_t n_statistics = node.n_statistics
        cdef int32_t i, k, code
        for i in range(levels.n):
            n_statistics += levels.levels[i].n_statistics
        begin_table(table, node, levels.n + 1, n_statistics)
        for i in range(levels.n):
            stored = &levels.levels[i]
            code = stored.code - column.first_item
            if rest_is_due and absent_is_zero and (code == column.n_codes or column.lower[code] > 0):
                add_rest(self.levels, node, levels, ZERO_CODE)
                rest_is_due = False
            copy = next_level(table, code, code_value(column, code))
            copy.rows, copy.weight, copy.n_statistics = stored.rows, stored.weight, stored.n_statistics
            for k in range(stored.n_statistics):
                table.statistics[copy.start + k] = centered(levels, stored, k)
            table.n_statistics += stored.n_statistics
        if rest_is_due:
            add_rest(self.levels, node, levels, ZERO_CODE if absent_is_zero else column.n_codes)
        levels[0] = column_levels(table, node, column)
        return 0
