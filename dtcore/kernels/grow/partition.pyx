"""Move a node's rows so that each child's lie together.

A yes-or-no split is made in place, and only misplaced rows move. With four noes, the k-th yes among the first four rows
changes places with the k-th no after them:

    rows       a b c d | e f g
    answers    0 1 0 1 | 0 1 0        b changes with e, and d with g
    after      a e c g | b f d

A part of the first four can find its partners by counting, so threads share the work, and the order is the same for
any number of them. Sums of targets, which round, then are too.
"""

cimport cython
from libc.math cimport nearbyint
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memmove, memset

from dtcore.kernels.common.memory cimport release, reserve
from dtcore.kernels.common.parallel cimport count_parts, part_start, run_parts
from dtcore.kernels.common.rows cimport new_block, weight_of
from dtcore.kernels.common.vectors cimport lowest_bit
from dtcore.kernels.search.presorted cimport leave_lists

cdef enum:
    BLOCK = 1024
    SMALL_NODE = 64  # rows whose answers fit in a word


cdef struct SwapJob:
    Rows* rows
    const uint8_t* sides
    int32_t n_no


# Eight bytes of 0 or 1, read as a word and multiplied by this, leave a bit each in the product's top byte.
cdef uint64_t GATHER_BITS = 0x0102040810204080
# By that byte: which of the eight were 1, and how many.
cdef int32_t ONES[256][8]
cdef uint8_t N_ONES[256]


cdef void tabulate_ones() noexcept:
    """Made by the product itself, so the tables hold in either byte order."""
    cdef uint8_t eight[8]
    cdef uint64_t word
    cdef int pattern, k
    for pattern in range(256):
        for k in range(8):
            eight[k] = pattern >> k & 1
        memcpy(&word, eight, 8)
        word = word * GATHER_BITS >> 56
        for k in range(8):
            if eight[k]:
                ONES[word][N_ONES[word]] = k
                N_ONES[word] += 1


tabulate_ones()


cdef inline Py_ssize_t list_eight(const uint8_t* sides, int32_t start, uint8_t flip, int32_t* out) noexcept nogil:
    """List which of sides[start:start + 8] are 1, or 0 if `flip` is 255; return how many. Overwrites out[:8]."""
    cdef uint64_t word
    cdef Py_ssize_t k
    memcpy(&word, sides + start, 8)
    cdef uint8_t bits = <uint8_t>(word * GATHER_BITS >> 56) ^ flip
    for k in range(8):
        out[k] = start + ONES[bits][k]
    return N_ONES[bits]


cdef inline Py_ssize_t count_yeses(const uint8_t* sides, Py_ssize_t n) noexcept nogil:
    cdef uint32_t total = 0
    cdef Py_ssize_t i
    for i in range(n):
        total += sides[i]
    return total


cdef inline void swap_bytes(uint8_t* a, uint8_t* b, size_t size) noexcept nogil:
    cdef uint64_t first[2]
    cdef uint64_t second[2]
    memcpy(first, a, size)
    memcpy(second, b, size)
    memcpy(a, second, size)
    memcpy(b, first, size)


cdef inline void swap_rows(const Rows* rows, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    cdef Py_ssize_t width = rows.width, k = 0
    cdef uint8_t* a = rows.codes + i * width
    cdef uint8_t* b = rows.codes + j * width
    while k + 16 <= width:
        swap_bytes(a + k, b + k, 16)
        k += 16
    if width & 8:
        swap_bytes(a + k, b + k, 8)
    if width & 4:
        swap_bytes(a + width - 4, b + width - 4, 4)
    if rows.ids != NULL:
        rows.ids[i], rows.ids[j] = rows.ids[j], rows.ids[i]
    if rows.labels != NULL:
        rows.labels[i], rows.labels[j] = rows.labels[j], rows.labels[i]
    if rows.targets != NULL:
        rows.targets[i], rows.targets[j] = rows.targets[j], rows.targets[i]
    if rows.weights != NULL:
        rows.weights[i], rows.weights[j] = rows.weights[j], rows.weights[i]
    if rows.slots != NULL:
        rows.slots[i], rows.slots[j] = rows.slots[j], rows.slots[i]


cdef inline int32_t swap_small(Rows rows, const uint8_t* sides) noexcept nogil:
    """Make all the swaps of a small node, and return the number of noes."""
    cdef uint64_t yeses = 0, noes
    cdef int32_t i, n_no = rows.n
    for i in range(rows.n):
        yeses |= <uint64_t>sides[i] << i
        n_no -= sides[i]
    if n_no == rows.n:
        return n_no
    noes = ~yeses >> n_no << n_no
    yeses &= (<uint64_t>1 << n_no) - 1
    while yeses:
        swap_rows(&rows, lowest_bit(yeses), lowest_bit(noes))
        yeses &= yeses - 1
        noes &= noes - 1
    return n_no


cdef void swap_part(void* context, int32_t part, int32_t n_parts) noexcept nogil:
    """Swap the yeses in one part of the first n_no rows, a block at a time."""
    cdef const SwapJob* job = <SwapJob*>context
    cdef const uint8_t* sides = job.sides
    cdef int32_t yeses[BLOCK + 8]
    cdef int32_t noes[BLOCK + 16]
    cdef int32_t left = part_start(job.n_no, part, n_parts), end = part_start(job.n_no, part + 1, n_parts)
    cdef int32_t right = job.n_no, stop
    cdef Rows rows = job.rows[0]  # No store to a row can change a copy.
    cdef Py_ssize_t i, n, n_noes = 0, noes_to_skip = count_yeses(sides, left)  # Earlier parts take those.
    while noes_to_skip:
        n = noes_to_skip
        noes_to_skip = count_yeses(sides + right, n)
        right += n
    while left < end:
        n, stop = 0, left + min(<int32_t>BLOCK, end - left)
        while stop - left >= 8:
            n += list_eight(sides, left, 0, yeses + n)
            left += 8
        while left < stop:
            yeses[n] = left
            n += sides[left]
            left += 1
        while n_noes < n:
            n_noes += list_eight(sides, right, 255, noes + n_noes)
            right += 8
        for i in range(n):
            swap_rows(&rows, yeses[i], noes[i])
        n_noes -= n
        memmove(noes, noes + n, 8 * sizeof(int32_t))  # Up to seven were listed too many.


cdef inline void copy_row(const Rows* rows, Py_ssize_t i, Rows* out, Py_ssize_t place) noexcept nogil:
    cdef Py_ssize_t width = rows.width, k
    for k in range(0, width, 4):
        memcpy(out.codes + place * width + k, rows.codes + i * width + k, 4)
    if rows.ids != NULL:
        out.ids[place] = rows.ids[i]
    if rows.labels != NULL:
        out.labels[place] = rows.labels[i]
    if rows.targets != NULL:
        out.targets[place] = rows.targets[i]
    if out.weights != NULL:
        out.weights[place] = weight_of(rows, i)


@cython.final
cdef class Partitioner:
    def __cinit__(self, BranchFinder finder not None, double quantum):
        self.finder, self.quantum = finder, quantum

    def __dealloc__(self):
        release(&self.sides, &self.branches, &self.branch_weights)

    cdef int partition(self, Node* node, const Split* split, const Branch* listed, int32_t n_threads) except -1 nogil:
        """Put the rows that answer no first, in place, and return their number. O(rows)."""
        cdef int32_t n = node.rows.n
        reserve(&self.sides, <size_t>n + 8)
        self.finder.find_sides(node, split, listed, self.sides, n_threads)
        if self.finder.lists.serves_one_node:
            leave_lists(node)
        if n <= SMALL_NODE:
            return swap_small(node.rows, self.sides)
        memset(self.sides + n, 1, 8)  # The last word that is read for noes may run past the rows.
        cdef SwapJob job = SwapJob(&node.rows, self.sides, <int32_t>(n - count_yeses(self.sides, n)))
        run_parts(n_threads, swap_part, &job, count_parts(n_threads, n))
        return job.n_no

    cdef RowBlock* scatter(
        self, const Node* node, const Split* split, const Branch* listed, Rows* out, int32_t* starts
    ) except NULL nogil:
        """Copy the rows to a new block, where branch b has starts[b]:starts[b + 1].

        A row that spreads goes to every branch that has known rows, with that branch's share of its weight.
        """
        cdef const Rows* rows = &node.rows
        cdef int32_t n_children = split.n_children, i, b, n_spread = 0, count
        reserve(&self.branches, rows.n)
        reserve(&self.branch_weights, n_children)
        cdef int32_t* branches = self.branches
        cdef double* weights = self.branch_weights
        cdef int32_t* ends = starts + 1
        cdef double known_weight = 0, weight, quantum = self.quantum
        cdef int64_t total = 0
        self.finder.find_all(node, split, listed, branches)
        memset(starts, 0, (n_children + 1) * sizeof(int32_t))
        memset(weights, 0, n_children * sizeof(double))
        for i in range(rows.n):
            if branches[i] < 0:
                n_spread += 1
            else:
                ends[branches[i]] += 1
                weights[branches[i]] += weight_of(rows, i)
        for b in range(n_children):
            count = ends[b] + n_spread if ends[b] else 0
            ends[b] = <int32_t>total
            total += count
            known_weight += weights[b]
        if total >> 31:
            with gil:
                raise MemoryError("spreading the missing values over the branches would make more than 2**31 rows")
        cdef RowBlock* block = new_block(out, rows, total, rows.weights != NULL or n_spread > 0)
        for i in range(rows.n):
            if branches[i] >= 0:
                copy_row(rows, i, out, ends[branches[i]])
                ends[branches[i]] += 1
                continue
            for b in range(n_children):
                if weights[b] > 0:
                    copy_row(rows, i, out, ends[b])
                    weight = out.weights[ends[b]] * (weights[b] / known_weight)
                    out.weights[ends[b]] = max(nearbyint(weight / quantum), 1.0) * quantum
                    ends[b] += 1
        return block
