"""Regroup the entries of sparse tables."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from dtcore.kernels.common.memory cimport allocate
from dtcore.kernels.common.sorting cimport Pair, sort_pairs

import numpy as np


def rank_entries(const int32_t[::1] owners, const double[::1] values, Py_ssize_t n_columns):
    """Each entry's rank among the distinct values of its column, and each column's number of them. O(entries).

    There are fewer than 2**31 entries, and none is NaN.
    """
    sizes = np.bincount(owners, minlength=n_columns).astype(np.int64)
    result = np.empty(len(owners), np.int64), np.zeros(n_columns, np.int64)
    cdef int64_t[::1] ranks = result[0], counts = result[1], ends = np.cumsum(sizes) - sizes
    cdef Py_ssize_t n_entries = owners.shape[0], start = 0, column, n, k
    cdef Pair* by_column = <Pair*>allocate((n_entries + 2 * <Py_ssize_t>sizes.max(initial=0)) * sizeof(Pair))
    cdef Pair* pairs = by_column + n_entries
    with nogil:
        for k in range(n_entries):
            by_column[ends[owners[k]]] = Pair(values[k], <int32_t>k, 0)
            ends[owners[k]] += 1
        for column in range(n_columns):
            n = ends[column] - start
            memcpy(pairs, by_column + start, n * sizeof(Pair))
            sort_pairs(pairs, <int32_t>n)
            for k in range(n):
                counts[column] += k == 0 or pairs[k].value != pairs[k - 1].value
                ranks[pairs[k].index] = counts[column] - 1
            start += n
    free(by_column)
    return result


def transpose(const int64_t[::1] start, const int32_t[::1] items, Py_ssize_t n_items):
    """(start, owners): for each item, the rising numbers of the lists that hold it.

    List i is items[start[i]:start[i + 1]]. A counting sort, which hears Ctrl-C. O(entries + items).
    """
    cdef Py_ssize_t n_lists = start.shape[0] - 1, owner
    places, result = np.zeros(n_items + 2, np.int64), np.empty(start[n_lists] - start[0], np.int32)
    cdef int64_t[::1] ends = places
    cdef int32_t[::1] owners = result
    cdef int64_t k
    for k in range(start[0], start[n_lists]):
        ends[items[k] + 2] += 1
    np.cumsum(places, out=places)
    for owner in range(n_lists):
        for k in range(start[owner], start[owner + 1]):
            if k & 0xFFFFF == 0:
                PyErr_CheckSignals()
            owners[ends[items[k] + 1]] = <int32_t>owner
            ends[items[k] + 1] += 1
    return places[: n_items + 1], result
