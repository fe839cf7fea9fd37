"""Count equal rows of numbers by sorting. A run is distinct rows in rising order, each followed by its count."""

cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memset

from dtcore.kernels.common.memory cimport prefetch, release, reserve

import numpy as np

cdef enum:
    AHEAD = 16  # rows, for prefetching
    MAX_WIDTH = 64


cdef void sort_by_column(
    const int32_t* column, const uint32_t* order, Py_ssize_t n, uint32_t* place, Py_ssize_t n_values, uint32_t* out
) noexcept nogil:
    """A stable counting sort of the rows `order`, with a bucket for each value. Overwrites `place`."""
    cdef Py_ssize_t i
    cdef uint32_t total = 0, count
    cdef int32_t value
    memset(place, 0, n_values * sizeof(uint32_t))
    for i in range(n):
        place[column[i]] += 1
    for i in range(n_values):
        count, place[i] = place[i], total
        total += count
    for i in range(n):
        if i + AHEAD < n:
            prefetch(column + order[i + AHEAD])
        value = column[order[i]]
        out[place[value]] = order[i]
        place[value] += 1


def sorted_run(list columns not None, const int32_t[::1] counts=None):
    """The run of the rows whose cells are in `columns`, the first deciding. Without `counts` each row counts once.

    No cell may be negative. O(columns x (rows + the largest cell)).
    """
    cdef const int32_t[::1] view
    cdef const int32_t* cells[MAX_WIDTH]
    cdef Py_ssize_t width = len(columns), n = len(columns[0]), i, j, n_values, size = 0
    if width > MAX_WIDTH or n >= 2**32 or (counts is not None and counts.shape[0] != n):
        raise ValueError("expected a few columns, and a count for each row")
    cdef uint32_t[::1] order = np.arange(n, dtype=np.uint32), spare = np.empty(n, np.uint32), place
    for j in range(width - 1, -1, -1):
        view = columns[j]
        if view.shape[0] != n or columns[j].min(initial=0) < 0:
            raise ValueError("expected columns of one length, with no negative cell")
        cells[j], n_values = &view[0], int(columns[j].max(initial=0)) + 1
        place = np.empty(n_values, np.uint32)
        with nogil:
            sort_by_column(cells[j], &order[0], n, &place[0], n_values, &spare[0])
        order, spare = spare, order
    spare = place = None

    run = np.empty((n, width + 1), np.int32)
    cdef int32_t[:, ::1] out = run
    cdef int32_t* row = &out[0, 0]
    with nogil:
        for i in range(n):
            for j in range(width):
                prefetch(cells[j] + order[min(i + AHEAD, n - 1)])
                row[j] = cells[j][order[i]]
            row[width] = 1 if counts is None else counts[order[i]]
            if size and compare(row, row - width - 1, width) == 0:
                (row - 1)[0] += row[width]
            else:
                row += width + 1
                size += 1
    return run[:size]


cdef inline int compare(const int32_t* a, const int32_t* b, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(width):
        if a[j] != b[j]:
            return -1 if a[j] < b[j] else 1
    return 0


cdef struct RunHead:  # A run's next row, and the end of its block. At the end of the run `row` is NULL.
    uint64_t prefix[2]  # The row's first four cells, which settle most comparisons.
    const int32_t* row
    const int32_t* stop


@cython.final
cdef class RunMerger:
    """Merges runs, each an iterator of blocks of rows. It holds one block of each.

    The runs are the leaves of a tournament, whose inner nodes keep the losers. So a new row plays one match a level.
    """

    cdef list runs, blocks
    cdef RunHead* heads
    cdef Py_ssize_t* losers  # By node. Run i is the leaf n_runs + i, and node 0 has the winner.
    cdef Py_ssize_t n_runs, width

    def __cinit__(self, runs, Py_ssize_t width):
        cdef Py_ssize_t i
        if width < 1:
            raise ValueError("a row has at least one cell")
        self.runs, self.width = list(runs) or [()], width
        self.n_runs, self.blocks = len(self.runs), [None] * len(self.runs)
        reserve(&self.heads, self.n_runs)
        reserve(&self.losers, self.n_runs)
        for i in range(self.n_runs):
            self.read_block(i)
        self.losers[0] = self.first_winner(1)

    def __dealloc__(self):
        release(&self.heads, &self.losers)

    cdef Py_ssize_t first_winner(self, Py_ssize_t node) noexcept:
        if node >= self.n_runs:
            return node - self.n_runs
        cdef Py_ssize_t a = self.first_winner(2 * node), b = self.first_winner(2 * node + 1)
        self.losers[node] = b if self.precedes(a, b) else a
        return a + b - self.losers[node]

    cdef int read_block(self, Py_ssize_t run) except -1:
        cdef const int32_t[:, ::1] view
        cdef RunHead* head = self.heads + run
        head.prefix[0] = head.prefix[1] = ~<uint64_t>0
        head.row, self.blocks[run] = NULL, None
        for block in self.runs[run]:
            view = block
            if view.shape[1] != self.width + 1:
                raise ValueError("expected runs of one width")
            if view.shape[0]:
                self.blocks[run], head.stop = block, &view[0, 0] + view.shape[0] * view.shape[1]
                self.move_to(head, &view[0, 0])
                break
        return 0

    cdef inline void move_to(self, RunHead* head, const int32_t* row) noexcept:
        cdef uint64_t cells[4]
        cdef Py_ssize_t j
        for j in range(4):
            cells[j] = row[j] & 0x7FFFFFFF if j < self.width else 0
        head.row, head.prefix[0], head.prefix[1] = row, cells[0] << 32 | cells[1], cells[2] << 32 | cells[3]
        prefetch(row + 2 * AHEAD)

    cdef inline bint precedes(self, Py_ssize_t run, Py_ssize_t other) noexcept:
        cdef const RunHead* a = self.heads + run
        cdef const RunHead* b = self.heads + other
        if self.width > 4 and not (a.prefix[0] ^ b.prefix[0]) | (a.prefix[1] ^ b.prefix[1]) and a.row != NULL:
            return compare(a.row + 4, b.row + 4, self.width - 4) < 0
        return (a.prefix[0] < b.prefix[0]) | ((a.prefix[0] == b.prefix[0]) & (a.prefix[1] < b.prefix[1]))

    cdef inline void replay(self, Py_ssize_t winner) noexcept:
        """After the winner has moved on. The outcomes are unpredictable, so they are applied without branching."""
        cdef Py_ssize_t node = (self.n_runs + winner) >> 1, swap
        while node:
            swap = (self.losers[node] ^ winner) & -<Py_ssize_t>self.precedes(self.losers[node], winner)
            self.losers[node] ^= swap
            winner ^= swap
            node >>= 1
        self.losers[0] = winner

    def take(self, Py_ssize_t most_rows):
        """The next rows of the merged run; none at its end. O(the rows read x log runs)."""
        cdef Py_ssize_t width = self.width, n = 0, j
        block = np.empty((most_rows, width + 1), np.int32)
        cdef int32_t[:, ::1] out = block
        cdef int32_t* free_row = &out[0, 0]
        cdef RunHead* least = self.heads + self.losers[0]
        while least.row != NULL:
            if n and compare(least.row, free_row - width - 1, width) == 0:
                (free_row - 1)[0] += least.row[width]
            elif n == most_rows:
                break
            else:
                for j in range(width + 1):
                    free_row[j] = least.row[j]
                free_row += width + 1
                n += 1
            if least.row + width + 1 < least.stop:
                self.move_to(least, least.row + width + 1)
            else:
                self.read_block(self.losers[0])
            self.replay(self.losers[0])
            least = self.heads + self.losers[0]
        return block[:n]
