"""Look up n-grams.

Histories form a trie that grows backwards: "the black" is the child "the" of the history "black". The longest one that
matches gives its discounted counts, and leaves its `backoff` share to the next shorter, and so on. Each order is a
term. An ARPA file's probabilities already include the shorter orders, so there the first order with the word answers.
"""

cimport cython
from libc.math cimport log1p
from libc.stdint cimport int64_t

from dtcore.kernels.common.memory cimport prefetch
from dtcore.kernels.lm.searches cimport ListSearch, begin_search, has_found, narrow
from dtcore.kernels.lm.windows cimport below, block_of, rows_from

import numpy as np


cdef inline ListSearch aim(const RisingLists* lists, uint32_t number, int32_t wanted) noexcept nogil:
    """Items are distinct, so 5 lies among the first 6, and has at least 5 before it if the list lacks no value.

    Common words have low codes, and common histories lack few words, so this spares most steps of the longest searches.
    """
    cdef uint32_t last = below(lists.start[number + <size_t>1], lists.n_items), first = below(lists.start[number], last)
    cdef int64_t n = last - first
    cdef int64_t high = min(n, max(wanted + <int64_t>1, 0)), low = min(max(wanted - (lists.n_values - n), 0), high)
    return begin_search(lists.items + first + low, <uint32_t>(high - low), wanted)


cdef inline void prefetch_value(const GramOrder* order, const ListSearch* search) noexcept nogil:
    """Of the n-gram where a search of the order's words has got to."""
    if order.counts != NULL:
        prefetch(order.counts + (search.at - order.words.items))
    else:
        prefetch(order.probabilities + (search.at - order.words.items))


cdef inline double discounted(const GramOrder* order, Py_ssize_t at) noexcept nogil:
    return order.counts[at] - order.discounts[below(order.counts[at], 3)]


cdef RisingLists point_at_lists(lists, Py_ssize_t n_lists, int32_t n_values) except *:
    cdef const uint32_t[::1] start = lists.start
    cdef const int32_t[::1] items = lists.items
    if start is None or items is None or start.shape[0] != n_lists + 1 or items.shape[0] >= 2**32:
        raise ValueError("the lists of the n-grams do not fit together")
    return RisingLists(&start[0], &items[0], <uint32_t>items.shape[0], n_values)


cdef const void* point_at(array, dtype, Py_ssize_t length) except? NULL:
    if not (isinstance(array, np.ndarray) and array.dtype == dtype and array.shape == (length,)):
        raise ValueError("the arrays of the n-grams do not fit together")
    cdef const unsigned char[::1] view = array.view(np.uint8)
    return &view[0]


@cython.final
cdef class GramTable:
    """The Grams of each order, from unigrams up. Their entries need not be sound. Any number of threads may read it."""

    def __cinit__(self, grams, int32_t n_words):
        cdef GramOrder* order
        cdef Py_ssize_t k, n_histories = 1
        self.grams, self.n_words = tuple(grams), n_words
        if not 0 < len(self.grams) <= MAX_ORDERS or len(self.grams[0].histories.items) != 1:
            raise ValueError(f"expected 1 to {<int>MAX_ORDERS} orders of n-grams, the first with one history")
        self.n_orders = len(self.grams)
        for k, each in enumerate(self.grams):
            order = &self.orders[k]
            order.histories = point_at_lists(each.histories, n_histories, n_words + 1)
            n_histories = order.histories.n_items
            order.words = point_at_lists(each.words, n_histories, n_words)
            order.backoff = <const double*>point_at(each.backoff, np.float64, n_histories)
            if self.grams[0].counts is None:
                order.probabilities = <const double*>point_at(each.probabilities, np.float64, order.words.n_items)
            else:
                order.counts = <const int32_t*>point_at(each.counts, np.int32, order.words.n_items)
                order.total = <const uint32_t*>point_at(each.total, np.uint32, n_histories)
                order.discounts = <const double*>point_at(each.discounts, np.float64, 4)

    cdef void match(self, Windows windows, Matches* matches) noexcept nogil:
        cdef ListSearch searches[BLOCK]
        cdef int32_t rows[BLOCK]  # Those whose history matches so far.
        cdef const GramOrder* order
        cdef Py_ssize_t k, i, n = windows.n_rows, n_left
        cdef int32_t row
        cdef uint32_t history
        for i in range(n):
            rows[i], matches.n_orders[i], matches.history[0][i] = <int32_t>i, 1, 0
        for k in range(1, self.n_orders):
            order, n_left = &self.orders[k], 0
            for i in range(n):
                row, history = rows[i], matches.history[k - 1][rows[i]]
                searches[i] = aim(&order.histories, history, windows.words[k * windows.stride + row])
            narrow(searches, n)
            for i in range(n):
                if has_found(searches + i):
                    row, history = rows[i], <uint32_t>(searches[i].at - order.histories.items)
                    rows[n_left], matches.n_orders[row], matches.history[k][row] = row, <int32_t>k + 1, history
                    n_left += 1
                    prefetch(order.words.start + history)
                    prefetch(order.backoff + history)
                    if order.total != NULL:
                        prefetch(order.total + history)
            n = n_left

    cdef void write_terms(self, Windows windows, TermRows out) noexcept nogil:
        """A term for each order, and as clues how often each but the first met the history.

        The unigrams include the uniform distribution. O(orders x log words) a row.
        """
        cdef ListSearch searches[MAX_ORDERS * BLOCK]
        cdef Matches matches
        cdef const GramOrder* order
        cdef Py_ssize_t row, k, at, n = 0
        cdef uint32_t history
        cdef double left, sought
        cdef double* mass
        cdef double* share
        self.match(windows, &matches)
        for row in range(windows.n_rows):
            for k in range(matches.n_orders[row] - 1, -1, -1):
                searches[n] = aim(&self.orders[k].words, matches.history[k][row], windows.words[row])
                if searches[n].n < 8:
                    prefetch_value(&self.orders[k], searches + n)
                n += 1
        narrow(searches, n)
        n = 0
        for row in range(windows.n_rows):
            for k in range(matches.n_orders[row] - 1, -1, -1):
                prefetch_value(&self.orders[k], searches + n)
                n += 1
        n = 0
        for row in range(windows.n_rows):
            mass, share, left, sought = out.mass + row * out.n_terms, out.share + row * out.n_terms, 1, 1
            for k in range(matches.n_orders[row], self.n_orders):
                mass[k] = share[k] = 0
            for k in range(matches.n_orders[row] - 1, -1, -1):
                order, history, share[k] = &self.orders[k], matches.history[k][row], 0
                if has_found(searches + n):
                    at = searches[n].at - order.words.items
                    if order.counts != NULL:
                        share[k] = discounted(order, at) * (left / order.total[history])
                    else:
                        share[k], sought = order.probabilities[at] * left * sought, 0
                mass[k] = left * (1 - order.backoff[history])
                left *= order.backoff[history]
                n += 1
            mass[0] += left
            share[0] += sought * left / self.n_words
            for k in range(1, self.n_orders if out.clues != NULL else 0):
                out.clues[row * out.n_clues + k - 1] = (
                    log1p(self.orders[k].total[matches.history[k][row]])
                    if k < matches.n_orders[row] and self.orders[k].total != NULL else 0
                )

    cdef void write_probabilities(self, Windows windows, double* out) noexcept nogil:
        cdef double mass[BLOCK * MAX_ORDERS]
        cdef double share[BLOCK * MAX_ORDERS]
        cdef double total
        cdef Py_ssize_t row, k
        self.write_terms(windows, TermRows(&mass[0], &share[0], self.n_orders, NULL, 0))
        for row in range(windows.n_rows):
            total = 0
            for k in range(self.n_orders):
                total += share[row * self.n_orders + k]
            out[row] = total

    def terms(self, const int32_t[:, ::1] windows not None):
        """(mass, share, clues), each with a row for each window."""
        cdef Py_ssize_t n = n_windows(self, windows), first = 0
        result = np.empty((n, self.n_orders)), np.empty((n, self.n_orders)), np.empty((n, self.n_orders - 1))
        cdef double[:, ::1] mass = result[0], share = result[1], clues = result[2]
        cdef TermRows out = TermRows(&mass[0, 0], &share[0, 0], self.n_orders, &clues[0, 0], self.n_orders - 1)
        with nogil:
            while first < n:
                self.write_terms(block_of(&windows[0, 0], n, first), rows_from(out, first))
                first += BLOCK
        return result

    def histories(self, const int32_t[:, ::1] windows not None, Py_ssize_t k):
        """The number of each window's history of k words, or -1."""
        cdef Py_ssize_t n = n_windows(self, windows), first, row
        cdef Matches matches
        cdef Windows block
        result = np.full(n, -1, np.int64)
        cdef int64_t[::1] out = result
        for first in range(0, n, BLOCK):
            block = block_of(&windows[0, 0], n, first)
            self.match(block, &matches)
            for row in range(block.n_rows):
                if 0 <= k < matches.n_orders[row]:
                    out[first + row] = matches.history[k][row]
        return result

    def add_distribution(
        self, const int32_t[:, ::1] window not None, const double[::1] factors not None, double[::1] out not None
    ):
        """Add each order's term for one window's history, times its factor, to `out`. O(words).

        The orders of an ARPA file cannot be told apart, and all take the first factor.
        """
        if n_windows(self, window) != 1 or factors.shape[0] != self.n_orders or out.shape[0] != self.n_words:
            raise ValueError("expected one window, a factor for each order and room for each word")
        cdef Matches matches
        cdef const GramOrder* order
        cdef Py_ssize_t k, at, stop
        cdef uint32_t history, word
        cdef double left = 1, scale
        cdef bint has_counts = self.orders[0].counts != NULL
        cdef unsigned char[::1] is_answered = np.zeros(0 if has_counts else self.n_words, np.uint8)
        self.match(Windows(&window[0, 0], 1, 1), &matches)
        for k in range(matches.n_orders[0] - 1, -1, -1):
            order, history = &self.orders[k], matches.history[k][0]
            scale = factors[k] * left / max(order.total[history], 1u) if has_counts else factors[0] * left
            stop = below(order.words.start[history + <size_t>1], order.words.n_items)
            for at in range(order.words.start[history], stop):
                word = below(order.words.items[at], self.n_words - 1)
                if has_counts:
                    out[word] += discounted(order, at) * scale
                elif not is_answered[word]:
                    out[word] += order.probabilities[at] * scale
                    is_answered[word] = True
            left *= order.backoff[history]
        scale = factors[0] * left / self.n_words
        for at in range(self.n_words if has_counts else 0):
            out[at] += scale


cdef Py_ssize_t n_windows(GramTable table, const int32_t[:, ::1] windows) except -1:
    if windows.shape[0] < table.n_orders:
        raise ValueError("expected windows of as many words as there are orders")
    return windows.shape[1]
