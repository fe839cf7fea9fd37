"""Find the branch that each of a node's rows takes at a split: common/query.pxd, on the codes that growth holds."""

cimport cython
from libc.math cimport NAN
from libc.stdint cimport int64_t, uint16_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memchr, memset

from dtcore.kernels.common.memory cimport allocate_zeros
from dtcore.kernels.common.parallel cimport count_parts, part_start, run_parts
from dtcore.kernels.common.query cimport ASKS_CONTAINS, ASKS_GREATER, greater_branch
from dtcore.kernels.common.rows cimport slice_rows
from dtcore.kernels.encode.layout cimport MAX_BINS, MEMBERS, ItemGroup, code_value, raw_value
from dtcore.kernels.search.lanes cimport SLOT
from dtcore.kernels.search.presorted cimport entries_of

cdef enum:
    BLOCK = 2048
    FEW_ROWS = 16
    SEARCH_COST = 16  # of finding a row's entry, in entries flagged

ctypedef fused branch_t:
    uint8_t
    int32_t


cdef struct SidesJob:
    const Question* question
    const Rows* rows
    uint8_t* sides


cdef inline Question pose(BranchFinder finder, const Split* split, const Branch* listed) noexcept nogil:
    """Spread the listed levels out by code, until `withdraw`."""
    cdef int32_t i
    for i in range(split.n_listed):
        finder.branch_by_code[listed[i].code] = listed[i].branch
    return Question(split, &finder.layout.columns[split.column], listed, finder.branch_by_code)


cdef inline void withdraw(BranchFinder finder, const Question* question) noexcept nogil:
    cdef int32_t i
    for i in range(question.split.n_listed):
        finder.branch_by_code[question.listed[i].code] = 0


cdef inline int32_t code_branch(const Question* question, int32_t code) noexcept nogil:
    """The branch of a code that is not mixed. No value lies between `low` and the threshold, so that serves for it."""
    if code == question.column.n_codes:
        return question.split.missing_branch
    if question.split.asks == ASKS_GREATER:
        return greater_branch(question.column.lower[code], question.split.low, 0)
    return question.branch_by_code[code] if question.split.n_listed else 0


cdef void find_by_bins(const Question* question, const Rows* rows, branch_t* out) noexcept nogil:
    """A threshold on a byte column. Only the rows in the bin that the cut runs through need their values."""
    cdef const Column* column = question.column
    cdef const uint8_t* codes = rows.codes + column.byte
    cdef const uint8_t* found
    cdef uint8_t block[BLOCK]
    cdef int32_t doubtful[BLOCK]
    cdef Py_ssize_t stride = rows.width, start = 0, i, n, n_doubtful
    cdef int32_t code = 0, size = column.n_codes, half, missing = question.split.missing_branch
    cdef double low = question.split.low
    while size > 1:
        half = size // 2
        code += half if column.lower[code + half] <= low else 0
        size -= half
    cdef uint8_t cut_code = <uint8_t>code, missing_code = <uint8_t>column.n_codes
    cdef bint is_mixed = column.mixed != NULL and column.mixed[code]
    while start < rows.n:
        n = min(<Py_ssize_t>BLOCK, rows.n - start)
        for i in range(n):  # Side by side, the codes are compared and searched in vectors.
            block[i] = codes[(start + i) * stride]
        for i in range(n):
            out[start + i] = block[i] > cut_code
        for i in range(n if question.split.met_missing and missing != 1 else 0):
            out[start + i] = missing if block[i] == missing_code else out[start + i]
        found = <const uint8_t*>memchr(block, cut_code, n) if is_mixed else NULL
        n_doubtful = 0
        while found != NULL:
            i = found - &block[0]
            doubtful[n_doubtful] = <int32_t>(start + i)
            n_doubtful += 1
            found = <const uint8_t*>memchr(found + 1, cut_code, n - i - 1)
        for i in range(n_doubtful):  # In a loop of their own, the values' cache misses overlap.
            out[doubtful[i]] = greater_branch(raw_value(column, rows.ids[doubtful[i]]), low, 0)
        start += n


cdef inline void find_by_values(const Question* question, const Rows* rows, uint8_t* sides) noexcept nogil:
    """A threshold on a byte column, for too few rows to repay the search for its bin."""
    cdef const Column* column = question.column
    cdef Py_ssize_t i
    cdef uint8_t code
    for i in range(rows.n):
        code = rows.codes[i * rows.width + column.byte]
        if column.mixed == NULL:
            sides[i] = code_branch(question, code)
        else:
            sides[i] = greater_branch(raw_value(column, rows.ids[i]), question.split.low, question.split.missing_branch)


cdef void find_by_bytes(const Question* question, const Rows* rows, branch_t* out) noexcept nogil:
    cdef const uint8_t* codes = rows.codes + question.column.byte
    cdef Py_ssize_t stride = rows.width, i, n = rows.n
    cdef int32_t by_code[MAX_BINS + 1]
    if question.split.asks == ASKS_GREATER:
        find_by_bins(question, rows, out)
        return
    for i in range(question.column.n_codes + 1):
        by_code[i] = code_branch(question, <int32_t>i)
    for i in range(n):
        out[i] = by_code[codes[i * stride]]


cdef void find_part_by_bytes(void* context, int32_t part, int32_t n_parts) noexcept nogil:
    cdef const SidesJob* job = <SidesJob*>context
    cdef int32_t start = part_start(job.rows.n, part, n_parts)
    cdef Rows rows = slice_rows(job.rows, start, part_start(job.rows.n, part + 1, n_parts))
    find_by_bytes(job.question, &rows, job.sides + start)


cdef void find_by_list(PresortedLists lists, const Node* node, const Split* split, uint8_t* sides) noexcept nogil:
    """The cut's place in the column's presorted list decides, so no value is read."""
    cdef const uint32_t* entries = entries_of(lists, node, split.column, node.list_half)
    cdef const uint16_t* slots = node.rows.slots
    cdef uint8_t* by_slot = sides if lists.serves_one_node else lists.branches  # The slots are then the rows.
    cdef Py_ssize_t i, n = node.rows.n, n_below = split.n_below
    for i in range(n):
        by_slot[entries[i] & SLOT] = i >= n_below
    for i in range(n if by_slot != sides else 0):
        sides[i] = by_slot[slots[i]]


cdef inline int32_t absent_branch(const Question* question, const ItemGroup* group) noexcept nogil:
    """The branch of a row with no entry in the column, which is missing, or holds 0, or lacks the member."""
    if question.column.holds != MEMBERS and not group.absent_is_zero:
        return question.split.missing_branch
    return greater_branch(0, question.split.low, 0) if question.split.asks == ASKS_GREATER else 0


cdef inline int32_t first_item_from(const ItemGroup* group, int32_t row_id, int32_t least) noexcept nogil:
    """The row's first item that is not below `least`, or one past all items."""
    cdef int64_t low = group.start[row_id], stop = group.start[row_id + 1], size = stop - low, half
    while size > 1:
        half = size // 2
        low += half if group.items[low + half - 1] < least else 0
        size -= half
    if size and group.items[low] < least:
        low += 1
    return group.items[low] if low < stop else group.n_items


cdef void find_by_row_items(Question question, const ItemGroup* group, const Rows* rows, branch_t* out) noexcept nogil:
    """Look up each row's entry in the column."""
    cdef int32_t n_codes = question.column.n_codes, first_item = question.column.first_item, i, code
    cdef int32_t least = question.listed.code if question.split.asks == ASKS_CONTAINS else first_item
    cdef int32_t absent = absent_branch(&question, group)
    for i in range(rows.n):
        if group.start == NULL:
            code = group.items[rows.ids[i]]
            code = n_codes if code < 0 else code
        else:
            code = first_item_from(group, rows.ids[i], least) - first_item
        out[i] = absent if code > n_codes else code_branch(&question, code)


cdef inline bint has_few_entries(const ItemGroup* group, const Column* column, int64_t n_rows) noexcept nogil:
    if group.column_of == NULL:
        return False
    cdef const int32_t* start = group.item_start + column.first_item
    return <int64_t>column.n_codes + start[column.n_codes + 1] - start[0] < SEARCH_COST * n_rows


cdef void find_by_column_entries(
    const Question* question, const ItemGroup* group, const Rows* rows, uint8_t* differs, uint8_t* sides
) noexcept nogil:
    """Flag a sparse column's entries in the whole table, so that a row needs no search. O(rows + those entries)."""
    cdef const int32_t* start = group.item_start + question.column.first_item
    cdef const int32_t* ids = rows.ids
    cdef uint8_t absent = absent_branch(question, group) == 1  # SPREAD here means that no row is absent.
    cdef Py_ssize_t i, n = rows.n
    cdef int32_t code
    for code in range(question.column.n_codes + 1):
        for i in range(start[code], start[code + 1] if code_branch(question, code) != absent else 0):
            differs[group.item_rows[i]] = 1
    for i in range(n):
        sides[i] = differs[ids[i]] ^ absent
    for i in range(start[0], start[question.column.n_codes + 1]):
        differs[group.item_rows[i]] = 0


@cython.final
cdef class BranchFinder:
    def __cinit__(self, PresortedLists lists not None):
        self.layout, self.lists = lists.layout, lists
        self.branch_by_code = <int32_t*>allocate_zeros(max(self.layout.most_levels, MAX_BINS) * sizeof(int32_t))
        if self.layout.sparse_group >= 0:
            self.differs_by_row = <uint8_t*>allocate_zeros(self.layout.groups[self.layout.sparse_group].n_rows)

    def __dealloc__(self):
        free(self.branch_by_code)
        free(self.differs_by_row)

    cdef int find_sides(
        self, const Node* node, const Split* split, const Branch* listed, uint8_t* sides, int32_t n_threads
    ) except -1 nogil:
        """Write 0 or 1 for each row, at a yes-or-no split that spreads none. O(rows)."""
        cdef Question question = pose(self, split, listed)
        cdef SidesJob job = SidesJob(&question, &node.rows, sides)
        cdef const ItemGroup* group
        if question.column.byte < 0:
            group = &self.layout.groups[question.column.group]
            if has_few_entries(group, question.column, node.rows.n):
                find_by_column_entries(&question, group, &node.rows, self.differs_by_row, sides)
            else:
                find_by_row_items(question, group, &node.rows, sides)
        elif split.n_below and node.list_generation:
            find_by_list(self.lists, node, split, sides)
        elif node.rows.n <= FEW_ROWS and split.asks == ASKS_GREATER:
            find_by_values(&question, &node.rows, sides)
        else:
            run_parts(n_threads, find_part_by_bytes, &job, count_parts(n_threads, node.rows.n))
        withdraw(self, &question)
        return 0

    cdef void find_all(self, const Node* node, const Split* split, const Branch* listed, int32_t* out) noexcept nogil:
        """Write each row's branch, or SPREAD. O(rows)."""
        cdef Question question = pose(self, split, listed)
        if question.column.byte < 0:
            find_by_row_items(question, &self.layout.groups[question.column.group], &node.rows, out)
        else:
            find_by_bytes(&question, &node.rows, out)
        withdraw(self, &question)

    cdef void find_values(self, const Rows* rows, int32_t index, double* out) noexcept nogil:
        """Write each row's number in a column: NaN if it is missing, and 0 for any category or set. O(rows)."""
        cdef const Column* column = &self.layout.columns[index]
        cdef const ItemGroup* group = NULL if column.byte >= 0 else &self.layout.groups[column.group]
        cdef int32_t i, code
        for i in range(rows.n):
            if group == NULL:
                code = rows.codes[<Py_ssize_t>i * rows.width + column.byte]
            elif group.start == NULL:
                code = group.items[rows.ids[i]]
            elif column.holds == MEMBERS:
                code = first_item_from(group, rows.ids[i], column.first_item + column.n_codes) - column.first_item
            else:
                code = first_item_from(group, rows.ids[i], column.first_item) - column.first_item
            if code > column.n_codes:
                out[i] = 0 if column.holds == MEMBERS or group.absent_is_zero else NAN
            elif code == column.n_codes or code < 0:
                out[i] = NAN
            else:
                out[i] = code_value(column, code) if column.mixed == NULL else raw_value(column, rows.ids[i])

    cdef void count_branch_rows(
        self, const ColumnLevels* levels, const Split* split, const Branch* listed, int32_t n_rows, int32_t* out
    ) noexcept nogil:
        """Write how many of a node's rows take each branch, from the column's levels alone. O(levels)."""
        cdef Question question = pose(self, split, listed)
        cdef int32_t i, branch
        memset(out, 0, split.n_children * sizeof(int32_t))
        for i in range(levels.n + (levels.missing != NULL)):
            branch = code_branch(&question, levels.levels[i].code)
            out[branch] += levels.levels[i].rows if branch else 0
        out[0] = n_rows  # By difference, since a row may be in any number of a set column's levels.
        for i in range(1, split.n_children):
            out[0] -= out[i]
        withdraw(self, &question)
