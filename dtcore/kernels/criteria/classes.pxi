# The template of a criterion on class labels. interface.pxd lists what the including file defines.

from libc.math cimport fabs

from dtcore.kernels.common.logarithm cimport xlogx
from dtcore.kernels.common.rows cimport weight_of
from dtcore.kernels.criteria.class_counts cimport count_level_classes, count_node_classes
from dtcore.kernels.criteria.interface cimport Criterion
from dtcore.kernels.criteria.statistics cimport Side, bare_side
from dtcore.kernels.search.node cimport Node
from dtcore.kernels.search.state cimport Search

include "class_sides.pxi"
include "../search/queries.pxi"
include "../search/few_rows.pxi"


cdef inline Side node_side(const Node* node) noexcept nogil:
    cdef Side side = bare_side(node.rows.n, 0)
    cdef Py_ssize_t k
    for k in range(node.n_statistics):
        side.weight += node.statistics[k].value
        add_to_side(&side, node.statistics[k].index, 0, node.statistics[k].value, False)
    return side


cdef inline Side with_row(Search search, Side side, Py_ssize_t i, double class_weight) noexcept nogil:
    cdef const Node* node = search.node
    side.rows += 1
    side.weight += weight_of(&node.rows, i)
    add_to_side(&side, node.rows.labels[i], class_weight, weight_of(&node.rows, i), search.whole_weights)
    return side


cdef inline double tolerance_of(const Node* node) noexcept nogil:
    """Far above the rounding of any order of summation, so that histograms, lists and tables choose the same query."""
    return 2.0 ** -42 * (2 * node.weight + fabs(xlogx(node.weight)))


cdef void evaluate_node(Node* node) noexcept nogil:
    cdef Side side = node_side(node)
    node.weight, node.is_pure = side.weight, node.n_statistics < 2
    node.cost = 0 if node.is_pure else max(side_cost(node, side), 0.0)


cdef void specialise(Criterion criterion) noexcept:
    """Fill in all but the criterion's own fast paths."""
    criterion.counts_classes = True
    criterion.count_node = count_node_classes
    criterion.count_level = count_level_classes
    criterion.evaluate_node = evaluate_node
    criterion.gains_of_subsets = gains_of_subsets
    specialise_queries(criterion)
