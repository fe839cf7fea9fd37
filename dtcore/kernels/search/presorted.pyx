"""Small nodes: sort each numeric column once, then keep the lists sorted through every split below.

Each row gets a slot, which names it however the rows move. A list has two halves. At a split, the entries that answer
no close up in place, and the others go to the same stretch of the other half, so one pass keeps both in order:

    slots in order of value      3 0 4 1 2        rows 0 and 1 answer yes
    this half                    3 4 2 . .        the first child: list_start 0
    the other half               . . . 0 1        the second child: list_start 3
"""

cimport cython
from libc.stdlib cimport free
from libc.string cimport memcpy

from dtcore.kernels.common.memory cimport allocate_zeros, prefetch, release, reserve
from dtcore.kernels.common.rows cimport Rows
from dtcore.kernels.criteria.interface cimport most_statistics
from dtcore.kernels.criteria.statistics cimport LevelTable
from dtcore.kernels.encode.layout cimport NUMBERS, BoundLayout
from dtcore.kernels.search.lanes cimport are_tied, is_missing
from dtcore.kernels.search.levels cimport add_level, begin_table, has_few_counts
from dtcore.kernels.search.list_sort cimport BATCH, sort_lists

cdef enum:
    LISTS_AT_ONCE = 3


cdef inline void fetch_values(const Rows* rows, const Column** columns, Py_ssize_t n_columns) noexcept nogil:
    """Ask once for each cache line of values that the sort will read, while they all fit in the cache."""
    cdef const char* fetched = NULL
    cdef Py_ssize_t i, j
    for j in range(min(n_columns, 65536 // rows.n)):
        if columns[j].mixed != NULL and columns[j].ranks == NULL and <size_t>columns[j].raw - <size_t>fetched >= 64:
            fetched = columns[j].raw
            for i in range(rows.n):
                prefetch(fetched + rows.ids[i] * columns[j].stride)


cdef inline void split_some(
    uint32_t** lists, int n_lists, Py_ssize_t n, Py_ssize_t n_no, Py_ssize_t to_other_half, const uint8_t* branches
) noexcept nogil:
    """Every entry is written to both halves and one cursor advances, so there is no branch to mispredict.

    The lists go side by side, their loads before their stores, since each cursor waits for two loads in turn.
    """
    cdef uint32_t entries[LISTS_AT_ONCE]
    cdef uint32_t neighbours[LISTS_AT_ONCE]  # The entries just past the stretch, which the last write may hit.
    cdef Py_ssize_t n_yes[LISTS_AT_ONCE]
    cdef Py_ssize_t is_yes[LISTS_AT_ONCE]
    cdef uint32_t* own[LISTS_AT_ONCE]
    cdef Py_ssize_t i, k
    for k in range(n_lists):
        own[k], neighbours[k], n_yes[k] = lists[k], lists[k][to_other_half + n], 0
    for i in range(n):
        for k in range(n_lists):
            entries[k] = own[k][i]
            is_yes[k] = branches[entries[k] & SLOT]
        for k in range(n_lists):
            own[k][i - n_yes[k]] = own[k][to_other_half + n_no + n_yes[k]] = entries[k]
            n_yes[k] += is_yes[k]
    for k in range(n_lists):
        own[k][to_other_half + n] = neighbours[k]


@cython.final
cdef class PresortedLists:
    """A list saves counting, and feeds the scans. Without scans, a column of few values is better counted."""

    def __cinit__(self, BoundLayout columns not None, LevelCounter levels not None, bint feeds_scans):
        self.layout, self.levels, self.feeds_scans = &columns.layout, levels, feeds_scans
        self.list_of = <int32_t*>allocate_zeros(self.layout.n_columns * sizeof(int32_t))

    def __dealloc__(self):
        free(self.list_of)
        release(&self.entries, &self.has_ties, &self.slots, &self.row_ids, &self.branches)
        release(&self.places, &self.ordered_rows, &self.listed)
        release(&self.scratch.values, &self.scratch.run_values, &self.scratch.blocks)

    cdef int build(self, Node* node, const int32_t* columns, int32_t n_columns) except -1 nogil:
        """Sort the node's rows by each of the columns that gains by it, overwriting all lists. O(rows x columns)."""
        cdef Rows* rows = &node.rows
        cdef size_t n = rows.n
        cdef const Column* column
        cdef int32_t i, j, n_lists = 0
        cdef bint is_listed
        reserve(&self.listed, n_columns)
        for j in range(n_columns):
            column = &self.layout.columns[columns[j]]
            is_listed = column.holds == NUMBERS and column.byte >= 0
            is_listed &= self.feeds_scans or not has_few_counts(self.levels.criterion, column)
            self.list_of[columns[j]] = n_lists if is_listed else -1
            self.listed[n_lists] = column
            n_lists += is_listed
        if n_lists == 0:
            return 0
        if n_lists > BATCH:
            fetch_values(rows, self.listed, n_lists)
        reserve(&self.entries, 2 * (n + 1) * n_lists)
        reserve(&self.has_ties, n_lists)
        reserve(&self.slots, n)
        reserve(&self.row_ids, n)
        reserve(&self.branches, n)
        self.generation += 1
        self.n_slots, rows.slots = rows.n, self.slots
        node.list_generation, node.list_start, node.list_half = self.generation, 0, 0
        for i in range(rows.n):
            rows.slots[i] = i
        if rows.ids != NULL:
            memcpy(self.row_ids, rows.ids, n * sizeof(int32_t))
        j = 0
        while j < n_lists:
            i = min(n_lists - j, <int32_t>BATCH)
            sort_lists(rows, self.listed + j, i, self.entries + 2 * (n + 1) * j, self.has_ties + j, &self.scratch)
            j += i
        return 0

    cdef void split(self, const Node* node, int32_t n_no) noexcept nogil:
        """Follow a split after which the node's first n_no rows answer no. O(rows x columns)."""
        cdef uint8_t* branches = self.branches
        cdef const uint16_t* slots = node.rows.slots
        cdef uint32_t* waiting[LISTS_AT_ONCE]
        cdef Py_ssize_t i, j, n_waiting = 0, n = node.rows.n
        cdef Py_ssize_t to_other_half = (1 - 2 * node.list_half) * (self.n_slots + 1)
        for i in range(n):
            branches[slots[i]] = i >= n_no
        for j in range(node.n_active):
            if self.list_of[node.active[j]] >= 0:
                waiting[n_waiting] = entries_of(self, node, node.active[j], node.list_half)
                n_waiting += 1
                if n_waiting == LISTS_AT_ONCE:
                    split_some(waiting, LISTS_AT_ONCE, n, n_no, to_other_half, branches)
                    n_waiting = 0
        for j in range(n_waiting):
            split_some(&waiting[j], 1, n, n_no, to_other_half, branches)

    cdef int to_levels(self, const Node* node, int32_t column) except -1 nogil:
        """Write a listed column's levels to the level counter's table, for the plain threshold scan. O(rows)."""
        cdef const uint32_t* entries = entries_of(self, node, column, node.list_half)
        cdef LevelTable* table = &self.levels.table
        cdef int32_t i, code, start = 0, n = node.rows.n
        cdef double value
        reserve(&self.places, self.n_slots)
        reserve(&self.ordered_rows, n)
        for i in range(n):
            self.places[node.rows.slots[i]] = i
        begin_table(table, node, n, most_statistics(self.levels.criterion, node, n, n))
        for i in range(n):
            self.ordered_rows[i] = self.places[entries[i] & SLOT]
            if i + 1 == n or not are_tied(entries[i], entries[i + 1]):
                code = self.layout.columns[column].n_codes if is_missing(entries[i]) else 0
                value = 0 if is_missing(entries[i]) else entry_value(self, column, entries[i])
                add_level(self.levels, table, &node.rows, self.ordered_rows + start, i + 1 - start, code, value)
                start = i + 1
        return 0
