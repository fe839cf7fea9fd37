"""Send a node's rows to the branches of its best query."""

from libc.math cimport nearbyint
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from .levels cimport raw_value
from .memory cimport reserve
from .nodes cimport new_storage
from .presorted cimport SLOT, entries_of
from .structs cimport ASKS_CONTAINS, ASKS_GREATER, MAX_BINS, MEMBERS, Branch, Column, Group, Node, Rows, Search, Split

cdef enum:
    BLOCK = 1024

ctypedef fused branch_t:
    uint8_t
    int32_t


cdef void mark_numbers(const Search* s, const Column* column, branch_t* branches) noexcept nogil:
    """Only the rows in the bin that the cut runs through need their values."""
    cdef const Rows* rows = &s.node.rows
    cdef const uint8_t* codes = rows.codes + column.byte
    cdef Py_ssize_t stride = s.layout.width, i, n = rows.n
    cdef int32_t cut = 0, size = column.n_codes, half, code, missing_code = column.n_codes, missing = s.best.missing
    cdef double low = s.best.low
    while size > 1:
        half = size // 2
        cut += half if column.lower[cut + half] <= low else 0
        size -= half
    cdef int32_t doubtful = cut if column.mixed != NULL and column.mixed[cut] else -1
    for i in range(n):
        code = codes[i * stride]
        branches[i] = code > cut
        if code == doubtful:
            branches[i] = raw_value(column, rows.row[i]) > low
    for i in range(n if s.best.met_missing and missing != 1 else 0):
        branches[i] = missing if codes[i * stride] == missing_code else branches[i]


cdef void mark_listed(const Search* s, branch_t* branches) noexcept nogil:
    cdef const Node* node = s.node
    cdef const uint32_t* entries = entries_of(&s.lists, node, s.best.column, node.list_half)
    cdef const uint16_t* slots = node.rows.slot
    cdef uint8_t* sides = <uint8_t*>s.lists.sides.data
    cdef Py_ssize_t i, n = node.rows.n, n_below = s.best.n_below
    for i in range(n):
        sides[entries[i] & SLOT] = i >= n_below
    for i in range(n):
        branches[i] = sides[slots[i]]


cdef void mark_bytes(const Search* s, const Column* column, branch_t* branches) noexcept nogil:
    cdef const uint8_t* codes = s.node.rows.codes + column.byte
    cdef const Branch* listed = <Branch*>s.branches.data
    cdef Py_ssize_t stride = s.layout.width, i, n = s.node.rows.n
    cdef int32_t by_code[MAX_BINS + 1]
    memset(by_code, 0, column.n_codes * sizeof(int32_t))
    for i in range(s.best.n_levels):
        by_code[listed[i].code] = listed[i].branch
    by_code[column.n_codes] = s.best.missing
    for i in range(n):
        branches[i] = by_code[codes[i * stride]]


cdef inline int32_t item_from(const Group* group, int32_t row, int32_t first) noexcept nogil:
    """The row's least item that is not below `first`, or one past all items."""
    cdef int64_t low = group.start[row], stop = group.start[row + 1], size = stop - low, half
    while size > 1:
        half = size // 2
        low += half if group.items[low + half - 1] < first else 0
        size -= half
    if size and group.items[low] < first:
        low += 1
    return group.items[low] if low < stop else group.n_items


cdef void mark_items(Search* s, const Column* column, branch_t* branches) noexcept nogil:
    cdef const Rows* rows = &s.node.rows
    cdef const Group* group = &s.layout.groups[column.group]
    cdef const Split* split = &s.best
    cdef const Branch* listed = <Branch*>s.branches.data
    cdef int32_t i, code, absent = 0, first = column.first_item
    if split.asks == ASKS_CONTAINS:
        first = listed[0].code
    elif column.holds != MEMBERS and not group.absent_is_zero:
        absent = split.missing
    elif split.asks == ASKS_GREATER:
        absent = split.low < 0
    for i in range(split.n_levels):
        s.by_item[listed[i].code] = listed[i].branch
    for i in range(rows.n):
        if group.start == NULL:
            code = group.items[rows.row[i]]
            code = column.n_codes if code < 0 else code
        else:
            code = item_from(group, rows.row[i], first) - column.first_item
        if code > column.n_codes:
            branches[i] = absent
        elif code == column.n_codes:
            branches[i] = split.missing
        elif split.asks == ASKS_GREATER:
            branches[i] = column.lower[code] > split.low
        else:
            branches[i] = s.by_item[code]
    for i in range(split.n_levels):
        s.by_item[listed[i].code] = 0


cdef void mark(Search* s, branch_t* branches) noexcept nogil:
    """Write each row's branch, or SPREAD. O(rows)."""
    cdef const Column* column = &s.layout.columns[s.best.column]
    if column.byte < 0:
        mark_items(s, column, branches)
    elif s.best.n_below and s.node.block:
        mark_listed(s, branches)
    elif s.best.asks == ASKS_GREATER:
        mark_numbers(s, column, branches)
    else:
        mark_bytes(s, column, branches)


ctypedef fused word_t:
    uint16_t
    int32_t
    double


cdef inline void swap_words(word_t* words, const int32_t* these, const int32_t* those, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    if words != NULL:
        for i in range(n):
            words[these[i]], words[those[i]] = words[those[i]], words[these[i]]


cdef inline void swap_bytes(uint8_t* a, uint8_t* b, size_t size) noexcept nogil:
    cdef uint64_t first[2]
    cdef uint64_t second[2]
    memcpy(first, a, size)
    memcpy(second, b, size)
    memcpy(a, second, size)
    memcpy(b, first, size)


cdef void swap_rows(
    Rows* rows, Py_ssize_t width, const int32_t* these, const int32_t* those, Py_ssize_t n
) noexcept nogil:
    cdef uint8_t* a
    cdef uint8_t* b
    cdef Py_ssize_t i, k
    for i in range(n):
        a, b, k = rows.codes + these[i] * width, rows.codes + those[i] * width, 0
        while k + 16 <= width:
            swap_bytes(a + k, b + k, 16)
            k += 16
        if width & 8:
            swap_bytes(a + k, b + k, 8)
        if width & 4:
            swap_bytes(a + width - 4, b + width - 4, 4)
    swap_words(rows.row, these, those, n)
    swap_words(rows.label, these, those, n)
    swap_words(rows.target, these, those, n)
    swap_words(rows.weight, these, those, n)
    swap_words(rows.slot, these, those, n)


cdef int32_t partition_two(Search* s) except -1 nogil:
    """Put the rows that answer no first, in place, and return their number. Only misplaced rows move."""
    cdef Rows* rows = &s.node.rows
    cdef uint8_t* sides = <uint8_t*>reserve(&s.sides, rows.n)
    cdef int32_t these[BLOCK + 1]
    cdef int32_t those[BLOCK + 1]
    cdef uint32_t n_yes = 0
    cdef int32_t i, n, found, n_no, left = 0, right, n_rows = rows.n
    mark(s, sides)
    for i in range(n_rows):
        n_yes += sides[i]
    right = n_no = n_rows - n_yes
    while left < n_no:
        n = found = 0
        for i in range(left, left + min(<int32_t>BLOCK, n_no - left)):
            these[n] = i
            n += sides[i]
        left += min(<int32_t>BLOCK, n_no - left)
        while found < n:
            those[found] = right
            found += 1 - sides[right]
            right += 1
        swap_rows(rows, s.layout.width, these, those, n)
    return n_no


cdef inline void copy_row(const Rows* rows, Py_ssize_t i, Rows* out, Py_ssize_t place, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(0, width, 4):
        memcpy(out.codes + place * width + k, rows.codes + i * width + k, 4)
    if rows.row != NULL:
        out.row[place] = rows.row[i]
    if rows.label != NULL:
        out.label[place] = rows.label[i]
    else:
        out.target[place] = rows.target[i]
    if out.weight != NULL:
        out.weight[place] = 1 if rows.weight == NULL else rows.weight[i]


cdef int64_t* scatter(Search* s, Rows* out, int32_t* starts) except NULL nogil:
    """Copy the rows to new storage, where branch b has starts[b]:starts[b + 1].

    A row that spreads goes to every branch that has known rows, with that branch's share of its weight.
    """
    cdef const Rows* rows = &s.node.rows
    cdef int32_t n_children = s.best.n_children, i, b, n_spread = 0, count
    cdef int32_t* branches = <int32_t*>reserve(&s.sides, rows.n * sizeof(int32_t))
    cdef double* shares = <double*>reserve(&s.costs, n_children * sizeof(double))
    cdef int32_t* ends = starts + 1
    cdef double known = 0, weight, quantum = s.rules.quantum
    cdef int64_t total = 0
    mark(s, branches)
    memset(starts, 0, (n_children + 1) * sizeof(int32_t))
    memset(shares, 0, n_children * sizeof(double))
    for i in range(rows.n):
        if branches[i] < 0:
            n_spread += 1
        else:
            ends[branches[i]] += 1
            shares[branches[i]] += 1 if rows.weight == NULL else rows.weight[i]
    for b in range(n_children):
        count = ends[b] + n_spread if ends[b] else 0
        ends[b] = <int32_t>total
        total += count
        known += shares[b]
    if total >> 31:
        with gil:
            raise MemoryError("spreading the missing values over the branches would make more than 2**31 rows")
    cdef int64_t* storage = new_storage(out, rows, total, s.layout.width, rows.weight != NULL or n_spread > 0)
    for i in range(rows.n):
        if branches[i] >= 0:
            copy_row(rows, i, out, ends[branches[i]], s.layout.width)
            ends[branches[i]] += 1
            continue
        for b in range(n_children):
            if shares[b] > 0:
                copy_row(rows, i, out, ends[b], s.layout.width)
                weight = out.weight[ends[b]] * (shares[b] / known)
                out.weight[ends[b]] = max(nearbyint(weight / quantum), 1.0) * quantum
                ends[b] += 1
    return storage
