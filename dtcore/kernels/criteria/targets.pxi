# The template of a criterion on a numeric target. interface.pxd lists what the including file defines.

from libc.math cimport fabs
from libc.stdint cimport int32_t

from dtcore.kernels.common.rows cimport Rows, weight_of
from dtcore.kernels.criteria.interface cimport CountScratch, Criterion
from dtcore.kernels.criteria.statistics cimport MAX_TERMS, Level, Side, Statistic
from dtcore.kernels.search.node cimport Node
from dtcore.kernels.search.state cimport Search

include "sum_sides.pxi"
include "../search/queries.pxi"
include "../search/few_rows.pxi"


cdef struct TargetSums:
    double statistics[MAX_TERMS]
    double squared_error
    double weight
    double farthest         # the largest distance of a target from the center


cdef inline TargetSums no_sums() noexcept nogil:
    cdef TargetSums sums
    cdef int k
    for k in range(MAX_TERMS):
        sums.statistics[k] = 0
    sums.squared_error = sums.weight = sums.farthest = 0
    return sums


cdef inline void add_target(TargetSums* sums, double target, double center, double weight) noexcept nogil:
    """The compiler drops the sums that a caller does not read."""
    add_row(sums.statistics, target, center, weight)
    sums.squared_error += weight * (target - center) * (target - center)
    sums.weight += weight
    sums.farthest = max(fabs(target - center), sums.farthest)


cdef inline Side with_row(Search search, Side side, Py_ssize_t i, double class_weight) noexcept nogil:
    cdef const Node* node = search.node
    side.rows += 1
    side.weight += weight_of(&node.rows, i)
    add_row(side.terms, node.rows.targets[i], node.center, weight_of(&node.rows, i))
    return side


cdef inline TargetSums sum_targets(const Rows* rows, bint weighted, double center) noexcept nogil:
    """Even and odd rows are summed apart, so that an addition need not wait for the last."""
    cdef TargetSums even = no_sums(), odd = no_sums()
    cdef Py_ssize_t i, n = rows.n
    for i in range(0, n - 1, 2):
        add_target(&even, rows.targets[i], center, rows.weights[i] if weighted else 1)
        add_target(&odd, rows.targets[i + 1], center, rows.weights[i + 1] if weighted else 1)
    if n & 1:
        add_target(&even, rows.targets[n - 1], center, rows.weights[n - 1] if weighted else 1)
    for i in range(N_STATISTICS):
        even.statistics[i] += odd.statistics[i]
    even.squared_error += odd.squared_error
    even.weight = even.weight + odd.weight if weighted else n
    even.farthest = max(even.farthest, odd.farthest)
    return even


cdef inline void sum_node(Node* node, bint weighted) noexcept nogil:
    """Two passes, the first about a target of the node's own, so that equal targets give their value exactly."""
    cdef double first = node.rows.targets[0] if node.rows.n else 0
    cdef TargetSums rough = sum_targets(&node.rows, weighted, first), sums = no_sums()
    cdef int32_t k
    node.weight, node.is_pure = rough.weight, rough.farthest == 0
    node.center = first + (0 if node.is_pure else rough.statistics[0] / rough.weight)
    node.squared_error = 0
    if node.is_pure:
        add_row(sums.statistics, first, first, node.weight)
    else:
        sums = sum_targets(&node.rows, weighted, node.center)
        node.squared_error = max(sums.squared_error - sums.statistics[0] * sums.statistics[0] / node.weight, 0.0)
    node.n_statistics = N_STATISTICS
    for k in range(N_STATISTICS):
        node.statistics[k] = Statistic(k, sums.statistics[k])


cdef int count_node(Node* node, const Node* parent, CountScratch* scratch) except -1 nogil:
    if node.rows.weights == NULL:
        sum_node(node, False)
    else:
        sum_node(node, True)
    node.cost = 0 if node.is_pure else node_cost(node)
    return 0


cdef void evaluate_node(Node* node) noexcept nogil:
    node.value = leaf_value(node)


cdef void count_level(
    Level* level, Statistic* out, const Rows* rows, const int32_t* chosen, double center, CountScratch* scratch
) noexcept nogil:
    cdef TargetSums sums = no_sums()
    cdef int32_t i
    for i in range(level.rows):
        add_target(&sums, rows.targets[chosen[i]], center, weight_of(rows, chosen[i]))
    level.n_statistics, level.weight = N_STATISTICS, sums.weight
    for i in range(N_STATISTICS):
        out[i] = Statistic(i, sums.statistics[i])


cdef void rows_as_bins(const Rows* rows, double center, double sign, double* bins) noexcept nogil:
    cdef TargetSums sums
    cdef Py_ssize_t i, k
    for i in range(rows.n):
        sums = no_sums()
        add_target(&sums, rows.targets[i], center, sign * weight_of(rows, i))
        for k in range(N_STATISTICS):
            bins[k] = sums.statistics[k]
        bins[N_STATISTICS], bins[N_STATISTICS + 1], bins[N_STATISTICS + 2] = sums.squared_error, sums.weight, sign
        bins += N_STATISTICS + 3


cdef void specialise(Criterion criterion) noexcept:
    """Fill in all but the criterion's own fast paths."""
    criterion.n_statistics = N_STATISTICS
    criterion.count_node = count_node
    criterion.count_level = count_level
    criterion.evaluate_node = evaluate_node
    criterion.rows_as_bins = rows_as_bins
    criterion.pooling_cost = pooling_cost
    criterion.gains_of_subsets = gains_of_subsets
    specialise_queries(criterion)
