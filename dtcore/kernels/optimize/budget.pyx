"""Exact pruning to a number of splits: a knapsack over a tree that is listed in preorder.

A subtree's profile gives, for each s from 0, the most that it gains with at most s of its splits:

    splits and their gains      a: 1, whose children are b: 9 and c: 4
    profile                     0  1  10  14
"""

from libc.stdint cimport int32_t, int64_t, uint8_t

import numpy as np


cdef void merge(
    const double* first, int64_t n_first, const double* second, int64_t n_second, double* out, int64_t n_out
) noexcept nogil:
    """out[s] is the most that two profiles gain together with s splits."""
    cdef int64_t i, j
    for i in range(n_out):
        out[i] = first[min(i, n_first - 1)] + second[0]
    for j in range(1, min(n_second, n_out)):
        for i in range(min(n_first, n_out - j)):
            out[i + j] = max(out[i + j], first[i] + second[j])


def subtree_ends(const uint8_t[::1] is_split):
    """For each node, the place after the last node of its subtree. Its children are at place + 1 and that one's end."""
    ends = np.empty(is_split.shape[0], np.int32)
    cdef int32_t[::1] end = ends
    cdef Py_ssize_t i
    for i in range(is_split.shape[0] - 1, -1, -1):
        end[i] = end[end[i + 1]] if is_split[i] else <int32_t>i + 1
    return ends


cdef class Profiles:
    """The profile of every subtree, up to `most` splits. O(nodes x most) to make."""

    cdef const int32_t[::1] end
    cdef const double[::1] gains
    cdef int64_t[::1] start
    cdef double[::1] values

    def __cinit__(self, const int32_t[::1] end, const double[::1] gains, int64_t most):
        cdef Py_ssize_t i, s, no, yes, n = end.shape[0]
        self.end, self.gains, self.start = end, gains, np.zeros(n + 1, np.int64)
        for i in range(n):
            self.start[i + 1] = self.start[i] + 1 + min((end[i] - i) // 2, most)
        self.values = np.zeros(self.start[n])
        for i in range(n - 1, -1, -1):
            if self.size(i) > 1:
                no, yes = i + 1, end[i + 1]
                merge(self.of(no), self.size(no), self.of(yes), self.size(yes), self.of(i) + 1, self.size(i) - 1)
                for s in range(1, self.size(i)):
                    self.of(i)[s] += gains[i]

    cdef inline double* of(self, Py_ssize_t node) noexcept:
        return &self.values[self.start[node]]

    cdef inline int64_t size(self, Py_ssize_t node) noexcept:
        return self.start[node + 1] - self.start[node]

    def at(self, Py_ssize_t node):
        """A subtree's profile. It ends at `most`, or where all its splits are made."""
        return np.array(self.values[self.start[node]:self.start[node + 1]])

    def best_splits(self, int64_t n_splits):
        """Mark the splits of the best tree with at most so many. None is kept that gains nothing with those below."""
        cdef Py_ssize_t i, no, yes, n = self.end.shape[0]
        cdef int64_t s, chosen, spare
        cdef int64_t[::1] allowed = np.zeros(n, np.int64)
        cdef double gain, best
        kept = np.zeros(n, bool)
        allowed[0] = n_splits
        for i in range(n):
            spare = min(allowed[i], self.size(i) - 1)
            while spare and self.of(i)[spare - 1] >= self.of(i)[spare]:
                spare -= 1
            if spare == 0:
                continue
            kept[i], no, yes, best, chosen = True, i + 1, self.end[i + 1], -1, 0
            for s in range(min(spare, self.size(no))):
                gain = self.of(no)[s] + self.of(yes)[min(spare - 1 - s, self.size(yes) - 1)]
                if gain > best:
                    best, chosen = gain, s
            allowed[no], allowed[yes] = chosen, spare - 1 - chosen
        return kept


def merge_profiles(const double[::1] first, const double[::1] second, int64_t size):
    """The first `size` entries of the profile of two parts of a tree together."""
    merged = np.empty(min(size, first.shape[0] + second.shape[0] - 1))
    cdef double[::1] out = merged
    merge(&first[0], first.shape[0], &second[0], second.shape[0], &out[0], out.shape[0])
    return merged
