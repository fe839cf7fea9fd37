"""Count class weights, which is the same work for every criterion on labels.

Unweighted rows are counted in integers, since an addition to a double in memory waits longer for the last.
"""

from libc.stdint cimport uint32_t
from libc.string cimport memset

from dtcore.kernels.common.memory cimport reserve
from dtcore.kernels.common.rows cimport weight_of
from dtcore.kernels.common.sorting cimport sort_pairs

cdef enum:
    FEW_CLASSES = 16


cdef inline void collect_class(Node* node, int32_t label, CountScratch* scratch) noexcept nogil:
    """Move a class's weight from the scratch arrays to the node, which keeps it unless it is zero."""
    cdef double weight = scratch.sums[label] + scratch.counts[label]
    scratch.sums[label] = scratch.counts[label] = 0
    node.statistics[node.n_statistics] = Statistic(label, weight)
    node.n_statistics += weight > 0


cdef inline void weigh_two_classes(const Rows* rows, int32_t first, int32_t second, double* sums) noexcept nogil:
    """In registers. Sums of weights are exact, so the first class's is the total less the second's."""
    cdef double total = 0, of_second = 0
    cdef Py_ssize_t i
    for i in range(rows.n):
        total += rows.weights[i]
        of_second += rows.weights[i] * <int32_t>(<uint32_t>(first - rows.labels[i]) >> 31)  # The second is larger.
    sums[first], sums[second] = total - of_second, of_second


cdef inline void weigh_few_classes(const Rows* rows, Py_ssize_t n_classes, double* sums) noexcept nogil:
    """Rows take turns among four sets of sums, so that few wait for the last of their class."""
    cdef double turns[FEW_CLASSES][4]
    cdef Py_ssize_t i
    memset(turns, 0, n_classes * 4 * sizeof(double))
    for i in range(rows.n):
        turns[rows.labels[i]][i & 3] += rows.weights[i]
    for i in range(n_classes):
        sums[i] = turns[i][0] + turns[i][1] + turns[i][2] + turns[i][3]


cdef int count_node_classes(Node* node, const Node* parent, CountScratch* scratch) except -1 nogil:
    """Write the node's class weights, and maybe one statistic past them. `parent` is NULL at the root. O(rows)."""
    cdef const int32_t* labels = node.rows.labels
    cdef int32_t i, n = node.rows.n, n_second = 0
    if node.rows.weights != NULL and parent != NULL and parent.n_statistics == 2:
        weigh_two_classes(&node.rows, parent.statistics[0].index, parent.statistics[1].index, scratch.sums)
    elif node.rows.weights != NULL and scratch.width <= FEW_CLASSES <= n // 4:
        weigh_few_classes(&node.rows, scratch.width, scratch.sums)
    elif node.rows.weights != NULL:
        for i in range(n):
            scratch.sums[labels[i]] += node.rows.weights[i]
    elif scratch.width == 2:
        for i in range(n):
            n_second += labels[i]
        scratch.counts[0], scratch.counts[1] = n - n_second, n_second
    else:
        for i in range(n):
            scratch.counts[labels[i]] += 1

    node.n_statistics = 0
    if parent == NULL:
        for i in range(scratch.width):
            collect_class(node, i, scratch)
    elif parent.n_statistics // 8 <= n:
        for i in range(parent.n_statistics):
            collect_class(node, parent.statistics[i].index, scratch)
    else:  # Few rows among very many classes.
        reserve(&scratch.sorted_labels, 2 * n)
        for i in range(n):
            scratch.sorted_labels[i].value = labels[i]
        sort_pairs(scratch.sorted_labels, n)
        for i in range(n):
            collect_class(node, <int32_t>scratch.sorted_labels[i].value, scratch)
    return 0


cdef void count_level_classes(
    Level* level, Statistic* out, const Rows* rows, const int32_t* chosen, double center, CountScratch* scratch
) noexcept nogil:
    """Write the class weights of the level.rows chosen rows in any order, and maybe one past them. O(rows)."""
    cdef double* weights = scratch.sums
    cdef int32_t* counts = scratch.counts
    cdef double total = 0
    cdef int32_t i, label, n = level.rows, n_classes = 0
    if n == 1:
        total, n_classes = weight_of(rows, chosen[0]), 1
        out[0] = Statistic(rows.labels[chosen[0]], total)
    elif rows.weights == NULL and scratch.width == 2:
        total, label = n, 0
        for i in range(n):
            label += rows.labels[chosen[i]]
        out[0], n_classes = Statistic(0, n - label), label < n
        out[n_classes] = Statistic(1, label)
        n_classes += label > 0
    elif rows.weights == NULL:
        total = n
        for i in range(n):
            label = rows.labels[chosen[i]]
            out[n_classes].index = label
            n_classes += counts[label] == 0
            counts[label] += 1
        for i in range(n_classes):
            out[i].value = counts[out[i].index]
            counts[out[i].index] = 0
    else:
        for i in range(n):
            label = rows.labels[chosen[i]]
            out[n_classes].index = label
            n_classes += weights[label] <= 0
            weights[label] += rows.weights[chosen[i]]
        for i in range(n_classes):
            out[i].value = weights[out[i].index]
            total += out[i].value
            weights[out[i].index] = 0
    level.n_statistics, level.weight = n_classes, total
