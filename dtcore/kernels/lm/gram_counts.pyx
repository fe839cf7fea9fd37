"""Kneser-Ney's counts of every order, in one pass over the sorted counts of the highest.

Rows are (the word before, the one before that, ..., the word, its count), so all that share a shorter history lie
together. One history of each length is open at a time. When a row leaves one, it is written out, and each word that
followed it counts once for the next shorter history: that is the continuation count.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from dtcore.kernels.common.memory cimport allocate_zeros, release, reserve
from dtcore.kernels.common.sorting cimport Pair, sort_pairs
from dtcore.kernels.lm.windows cimport MAX_ORDERS

import numpy as np


cdef struct Follower:  # A word after an open history.
    int32_t word
    int32_t count
    int32_t occurrences


cdef struct ClosedHistory:
    uint32_t oldest
    uint32_t children_stop  # The longer histories written so far,
    uint32_t words_stop  # and the n-grams of this order.
    uint32_t total


cdef struct KeptGram:
    uint32_t word
    uint32_t count


cdef struct CountedOrder:
    Follower* followers
    Py_ssize_t n_followers
    uint32_t* place  # By word: its place among the followers, if the follower there agrees. So it needs no clearing.
    bint is_sorted
    int64_t least_occurrences
    int64_t having[5]  # How many n-grams have each count, dropped ones included.
    uint32_t n_histories
    uint32_t n_grams
    ClosedHistory* histories  # Those not yet taken.
    Py_ssize_t n_new_histories
    KeptGram* grams
    Py_ssize_t n_new_grams


@cython.final
cdef class GramCounter:
    """`least_occurrences` has an entry for each order, and must not fall. Rarer n-grams are left out."""

    cdef CountedOrder orders[MAX_ORDERS + 1]
    cdef int32_t history[MAX_ORDERS]  # The longest that is open, the nearest word first.
    cdef Py_ssize_t length, n_orders
    cdef int32_t n_words
    cdef Pair* pairs

    def __cinit__(self, least_occurrences, int32_t n_words):
        cdef Py_ssize_t k
        if not 0 < len(least_occurrences) <= MAX_ORDERS or n_words < 1:
            raise ValueError(f"expected some words, and 1 to {<int>MAX_ORDERS} orders of n-grams")
        self.n_orders, self.n_words = len(least_occurrences), n_words
        for k in range(self.n_orders):
            self.orders[k].least_occurrences, self.orders[k].is_sorted = least_occurrences[k], True
            if k + 1 < self.n_orders:
                self.orders[k].place = <uint32_t*>allocate_zeros(n_words * sizeof(uint32_t))

    def __dealloc__(self):
        cdef Py_ssize_t k
        for k in range(self.n_orders):
            free(self.orders[k].place)
            release(&self.orders[k].followers, &self.orders[k].histories, &self.orders[k].grams)
        release(&self.pairs)

    def add(self, const int32_t[:, ::1] rows not None):
        """The next rows of the run. O(rows x orders)."""
        cdef Py_ssize_t i, shared, longest = self.n_orders - 1
        cdef const int32_t* row
        cdef CountedOrder* order
        if rows.shape[1] != self.n_orders + 1:
            raise ValueError("expected a history, a word and a count in each row")
        with nogil:
            for i in range(rows.shape[0]):
                row, shared = &rows[i, 0], 0
                if not 0 <= row[longest] < self.n_words:
                    raise ValueError("a word is outside the vocabulary")
                while shared < self.length and row[shared] == self.history[shared]:
                    shared += 1
                while self.length > shared:
                    self.close_history()
                # A history that reaches the start of its sentence grows no longer.
                while self.length < longest and not (self.length and row[self.length - 1] == self.n_words):
                    self.history[self.length] = row[self.length]
                    self.length += 1
                order = &self.orders[self.length]
                reserve(&order.followers, order.n_followers + 1)
                order.followers[order.n_followers] = Follower(row[longest], row[longest + 1], row[longest + 1])
                order.n_followers += 1

    def finish(self):
        """Close all. Returns orders x 4: how many n-grams have the counts 1 to 4."""
        while self.length >= 0:
            self.close_history()
        self.length = 0
        return np.array([[self.orders[k].having[count] for count in range(1, 5)] for k in range(self.n_orders)])

    cdef int close_history(self) except -1 nogil:
        cdef CountedOrder* order = &self.orders[self.length]
        cdef Py_ssize_t i, n = order.n_followers, n_kept = 0
        cdef uint32_t total = 0
        cdef const Follower* follower
        if not order.is_sorted:
            reserve(&self.pairs, 2 * n)
            for i in range(n):
                self.pairs[i] = Pair(order.followers[i].word, <int32_t>i, 0)
            sort_pairs(self.pairs, <int32_t>n)
        reserve(&order.grams, order.n_new_grams + n)
        for i in range(n):
            follower = order.followers + (i if order.is_sorted else self.pairs[i].index)
            total += follower.count
            order.having[follower.count if 0 < follower.count < 5 else 0] += 1
            order.grams[order.n_new_grams + n_kept] = KeptGram(follower.word, follower.count)
            n_kept += follower.occurrences >= order.least_occurrences
            if self.length:
                count_continuation(order - 1, follower)
        if n_kept or not self.length:
            order.n_new_grams += n_kept
            order.n_grams += <uint32_t>n_kept
            reserve(&order.histories, order.n_new_histories + 1)
            order.histories[order.n_new_histories] = ClosedHistory(
                self.history[self.length - 1] if self.length else 0, order[1].n_histories, order.n_grams, total
            )
            order.n_new_histories += 1
            order.n_histories += 1
        order.n_followers, order.is_sorted = 0, True
        self.length -= 1
        return 0

    def take(self, Py_ssize_t k):
        """What order k + 1 has written since the last call: (histories x 4, n-grams x 2), as their structs are."""
        if not 0 <= k < self.n_orders:
            raise IndexError("no such order")
        cdef CountedOrder* order = &self.orders[k]
        result = np.empty((order.n_new_histories, 4), np.uint32), np.empty((order.n_new_grams, 2), np.uint32)
        cdef uint32_t[:, ::1] histories = result[0], grams = result[1]
        if order.n_new_histories:
            memcpy(&histories[0, 0], order.histories, order.n_new_histories * sizeof(ClosedHistory))
        if order.n_new_grams:
            memcpy(&grams[0, 0], order.grams, order.n_new_grams * sizeof(KeptGram))
        order.n_new_histories = order.n_new_grams = 0
        return result


cdef inline int count_continuation(CountedOrder* shorter, const Follower* follower) except -1 nogil:
    cdef Py_ssize_t at = shorter.place[follower.word], n = shorter.n_followers
    if at < n and shorter.followers[at].word == follower.word:
        shorter.followers[at].count += 1
        shorter.followers[at].occurrences += follower.occurrences
        return 0
    reserve(&shorter.followers, n + 1)
    shorter.followers[n], shorter.place[follower.word] = Follower(follower.word, 1, follower.occurrences), <uint32_t>n
    shorter.is_sorted &= n == 0 or shorter.followers[n - 1].word < follower.word
    shorter.n_followers += 1
    return 0


def backoff_weights(
    const uint32_t[::1] start, const int32_t[::1] counts, const uint32_t[::1] total, const double[::1] discounts
):
    """Of each history: the share of its total that its discounted counts leave."""
    result = np.empty(total.shape[0])
    cdef double[::1] backoff = result
    cdef Py_ssize_t history, at
    cdef double freed
    cdef int64_t dropped
    with nogil:
        for history in range(backoff.shape[0]):
            freed, dropped = 0, total[history]
            for at in range(start[history], start[history + 1]):
                freed += discounts[min(counts[at], 3)]
                dropped -= counts[at]
            backoff[history] = (freed + dropped) / total[history] if total[history] else 1
    return result
