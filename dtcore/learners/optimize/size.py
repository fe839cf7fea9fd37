"""The number of leaves that an optimized tree chooses for itself."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame
from dtcore.growth.encoded_table import EncodedTable
from dtcore.growth.grow import grow
from dtcore.growth.options import Growth
from dtcore.learners.cross_validation import N_FOLDS, best_alpha, draw_folds, fold_trees
from dtcore.learners.optimize.search import EFFORTS, is_wide, optimize
from dtcore.progress import Progress, part_of
from dtcore.tree.prune import prune_cost_complexity
from dtcore.tree.smooth import shrink
from dtcore.tree.tree import Tree

MOST_CHOSEN_LEAVES = 64
_ROWS_FOR_GREEDY_FOLDS = 20_000
"""With more, the best size hardly depends on how hard a tree is searched for."""


def choose_leaves(
    training: EncodedTable,
    frame: Frame,
    y: NDArray[Any],
    weights: NDArray[np.float64] | None,
    growth: Growth,
    *,
    n_classes: int,
    n_threads: int,
    progress: Progress | None,
) -> tuple[int, float]:
    """The size of the folds' trees, once they are pruned as far as cross-validation allows; and the price of a leaf.

    That is a share of the root's cost. A harder search may do with fewer leaves, and the price then says how many.
    """
    growth = replace(growth, max_leaf_nodes=MOST_CHOSEN_LEAVES)
    folds = draw_folds(training, frame, y, weights, growth.seed, bool(n_classes))
    if not n_classes:  # The size does not depend on the target's scale, and this keeps its squares within float64.
        y = np.ldexp(y, -np.frexp(np.abs(y[folds >= 0]).max())[1], out=np.zeros(len(y)), where=folds >= 0)
    is_large = is_wide(training) or np.count_nonzero(folds >= 0) > _ROWS_FOR_GREEDY_FOLDS

    def grow_fold(fold: int, kept: NDArray[np.float64]) -> Tree:
        how: dict[str, Any] = {"n_classes": n_classes, "n_threads": n_threads}
        how["progress"] = part_of(progress, fold, N_FOLDS)
        if is_large:
            tree = grow(training, y, kept, growth, **how)
        else:
            tree = optimize(training, y, kept, growth, EFFORTS["low"], **how)
        return shrink(tree) if n_classes else tree

    judged = list(fold_trees(grow_fold, frame, y, weights, folds))
    if not judged:
        return 1, 0.0
    largest = max((tree for tree, _ in judged), key=lambda tree: tree.n_leaves)
    alpha = best_alpha(largest, judged, n_threads)
    n_leaves = sorted(prune_cost_complexity(tree, alpha).n_leaves for tree, _ in judged)[len(judged) // 2]
    return n_leaves, alpha / float(largest.arrays.impurity[0]) if n_leaves > 1 else 0.0
