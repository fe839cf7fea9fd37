"""From the words that a tree's rows brought to the nodes where they ended, to the class weights of all its nodes."""

from libc.math cimport pow
from libc.stdint cimport int32_t, int64_t

import numpy as np


def list_classes(
    const int32_t[::1] parent, const int64_t[::1] start, const int32_t[::1] leaves, const int32_t[::1] counts,
    int64_t most,
):
    """(class_start, classes, counts) of all nodes. Class c was met in leaves[i], counts[i] times, for i in
    start[c]:start[c + 1].

    An inner node lists every class below it, with a count of 0. More than `most` entries are refused. O(the result).
    """
    cdef Py_ssize_t n_nodes = parent.shape[0], i, c, node
    for node in range(n_nodes):
        if not (0 <= parent[node] < node if node else parent[node] == -1):
            raise ValueError("a node has no parent before it")
    class_start = np.zeros(n_nodes + 1, np.int64)
    cdef int64_t[::1] n_listed = class_start[1:]
    cdef int32_t[::1] latest = np.full(n_nodes, -1, np.int32)  # A climb ends at a node that has the class already.
    cdef int64_t size = 0
    with nogil:
        for c in range(start.shape[0] - 1):
            for i in range(start[c], start[c + 1]):
                node = leaves[i]
                while node >= 0 and latest[node] != c:
                    n_listed[node] += 1
                    latest[node] = c
                    node = parent[node]
                    size += 1
            if size > most:
                break
    if size > most:
        raise ValueError("a tree would have far more counts than its file holds")
    np.cumsum(class_start, out=class_start)
    result = class_start, np.empty(size, np.int32), np.zeros(size)
    cdef int32_t[::1] classes = result[1]
    cdef double[::1] weights = result[2]
    cdef int64_t[::1] position = class_start[:n_nodes].copy()
    latest[:] = -1
    with nogil:
        for c in range(start.shape[0] - 1):
            for i in range(start[c], start[c + 1]):
                node = leaves[i]
                while node >= 0 and latest[node] != c:
                    classes[position[node]] = latest[node] = c
                    position[node] += 1
                    node = parent[node]
                weights[position[leaves[i]] - 1] = counts[i]
    return result


def carry_counts(
    const int32_t[::1] parent, const int64_t[::1] start, const int32_t[::1] classes, double[::1] counts,
    const double[::1] power, double discount, Py_ssize_t n_classes,
):
    """Overwrite the counts from `list_classes` with the nodes' class weights. O(their number).

    A node hands its parent count ** power[node] of each class, and keeps its count less `discount` times that. With a
    power of 1/2 and a discount of 0.9, leaves that met a word 9 times and once give their parent 3 + 1, and keep 6.3
    and 0.1. The tree is breadth-first, so a pass from its end finishes a node before its parent.
    """
    cdef int64_t[::1] position = np.zeros(n_classes, np.int64)  # Of each class in the node `indexed`.
    cdef Py_ssize_t k, node, indexed = -1
    cdef double handed
    with nogil:
        for node in range(parent.shape[0] - 1, 0, -1):
            if parent[node] != indexed:
                indexed = parent[node]
                for k in range(start[indexed], start[indexed + 1]):
                    position[classes[k]] = k
            for k in range(start[node], start[node + 1]):
                handed = pow(counts[k], power[node]) if counts[k] > 1 else 1
                counts[position[classes[k]]] += handed
                counts[k] -= discount * handed
