"""A language model's tree: counts carried up from the leaves, and a path's distribution in bands of nodes."""

from libc.math cimport pow
from libc.stdint cimport int32_t, int64_t, uint8_t

from dtcore.kernels.bisect cimport find
from dtcore.kernels.distribution cimport Distributions, Mix, Paths, frequency, goes_on

import numpy as np


def carry_counts(
    arrays, const int32_t[::1] parent, const int32_t[::1] leaves, const int32_t[::1] labels, const double[::1] weights,
    const double[::1] power, double discount, Py_ssize_t n_classes,
):
    """New class weights for a tree, from the leaf, label and weight (at least 1) of each row that it was grown on.

    A node hands its parent count ** power[node] of each class, and keeps its count less `discount` times that.
    O(rows + the nodes' classes).
    """
    cdef const int64_t[::1] start = arrays.class_start
    cdef const int32_t[::1] classes = arrays.classes
    cdef int64_t[::1] place = np.zeros(n_classes, np.int64)
    result = np.zeros(classes.shape[0])
    cdef double[::1] counts = result
    cdef Py_ssize_t i, k, node, placed = -1
    cdef double handed
    with nogil:
        for i in range(leaves.shape[0]):
            node = leaves[i]
            k = find(&classes[start[node]], start[node + 1] - start[node], labels[i])
            if k >= 0:
                counts[start[node] + k] += weights[i]
        for node in range(parent.shape[0] - 1, 0, -1):
            if parent[node] != placed:
                placed = parent[node]
                for k in range(start[placed], start[placed + 1]):
                    place[classes[k]] = k
            for k in range(start[node], start[node + 1]):
                handed = pow(counts[k], power[node]) if counts[k] > 1 else 1
                counts[place[classes[k]]] += handed
                counts[k] -= discount * handed
    return result


def add_bands(
    Distributions distributions not None, const uint8_t[::1] bands, const int32_t[::1] ends, const int32_t[::1] labels,
    double[:, ::1] mass, double[:, ::1] share,
):
    """Add to rows x bands what each band of the path above ends[row] gives to all classes, and to labels[row].

    The uniform distribution belongs to the last band. O(depth x log classes) a row.
    """
    cdef const Paths* paths = &distributions.paths
    cdef int64_t[::1] order = np.argsort(ends).astype(np.int64)  # Neighbours share their ancestors' cache lines.
    cdef Py_ssize_t i, row, last = mass.shape[1] - 1
    cdef int32_t node
    cdef double left, own
    with nogil:
        for i in range(order.shape[0]):
            row = order[i]
            node, left = ends[row], 1
            while goes_on(node, left):
                own = left * paths.nodes[node].trust
                mass[row, bands[node]] += own
                share[row, bands[node]] += own * frequency(paths, node, labels[row])
                left -= own
                node = paths.nodes[node].parent
            mass[row, last] += left
            share[row, last] += left / paths.n_classes


def add_scaled_path(
    Distributions distributions not None, const uint8_t[::1] bands, int32_t node, const double[::1] factors,
    double[::1] out,
):
    """Add the node's distribution to `out`, each band times its factor. O(the classes along the path)."""
    cdef const Paths* paths = &distributions.paths
    cdef const Mix* mix
    cdef Py_ssize_t k
    cdef double left = 1, own, scale
    with nogil:
        while goes_on(node, left):
            mix = &paths.nodes[node]
            own = left * mix.trust
            scale = factors[bands[node]] * own / mix.total
            for k in range(mix.start, mix.start + mix.count):
                out[paths.classes[k]] += scale * paths.weights[k]
            left -= own
            node = mix.parent
        scale = factors[factors.shape[0] - 1] * left / paths.n_classes
        for k in range(out.shape[0]):
            out[k] += scale
