"""The single trees."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from dtcore.models.growing import CLASS_CRITERIA, Grower
from dtcore.models.learner import Examples, Learner
from dtcore.models.options import MAPPING, NONE, one_of, option
from dtcore.models.saved import take
from dtcore.models.tasks import Classifier, Regressor
from dtcore.progress import progress_bar
from dtcore.threads import count_threads
from dtcore.tree import predict
from dtcore.tree.growth import grow
from dtcore.tree.trace import Step, importances, trace
from dtcore.tree.tree import Tree


class OneTree(Learner):
    """A learner whose model is `tree_`, however that was grown."""

    tree_: Tree

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of the fall in the objective."""
        return importances(self._trees())

    def get_depth(self) -> int:
        """The number of queries on the longest path."""
        return self._trees().max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return self._trees().n_leaves

    def trace(self) -> list[Step]:
        """The bare root, then each split in best-first order, as Step(node, query, gain, objective)."""
        return trace(self._trees())

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The number of the node where each row ends, for `tree_.node`."""
        return predict.apply(self._trees(), *self._encode(X))

    def decision_path(self, X: Any) -> Any:
        """A SciPy CSR matrix, rows x nodes, that holds 1 where the row passes through the node."""
        try:
            from scipy.sparse import csr_matrix
        except ImportError as error:
            raise ImportError("decision_path needs SciPy, which comes with dtcore's `sparse` extra") from error
        start, nodes = predict.decision_path(self._trees(), *self._encode(X))
        return csr_matrix((np.ones(len(nodes), np.intp), nodes, start), shape=(len(start) - 1, self.tree_.node_count))

    def _trees(self) -> Tree:
        self._require_fitted()
        return self.tree_

    def _used_columns(self) -> NDArray[np.int32]:
        return self.tree_.used_columns

    def _state(self) -> dict[str, Any]:
        return {**super()._state(), "tree": self.tree_}

    def _restore(self, state: Mapping[str, Any]) -> None:
        super()._restore(state)
        self.tree_ = self._check_loaded(take(state, "tree", Tree))


class GrownTree(OneTree, Grower):
    """One tree, grown as the options say."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree. If this fails or is interrupted, the estimator stays as it was."""
        with self._draft() as draft:
            draft.tree_ = draft._grow(draft._learn_examples(X, y, sample_weight))
        return self

    def _grow(self, examples: Examples) -> Tree:
        n_threads = count_threads(self.n_jobs)
        with progress_bar(self.verbose, "Growing") as progress:
            return grow(
                self._prepare(examples, n_threads),
                examples.y,
                examples.weights,
                self._growth(examples.frame.n_rows),
                n_classes=self._n_classes(),
                n_threads=n_threads,
                progress=progress,
            )


@dataclass(kw_only=True, eq=False, repr=False)
class TreeClassifier(GrownTree, Classifier):
    """An exact classification tree over numbers, categories and sets, grown best-first.

    Options
    -------
    criterion : "entropy" (in bits), "gain_ratio", "gini" or "error"
    categorical_split : "subset" (x in S), "equals" (x == v) or "multiway" (a branch for each level)
    categorical_features : names, positions or a mask of columns that are categorical whatever their type
    missing : "learn" (the best branch at each query), "fractional" (every branch, as in C4.5) or "error"
    queries : a fixed pool of Query; None is every query that the data suggests
    max_depth, max_leaf_nodes : limits on the tree's size
    min_samples_split, min_samples_leaf : the fewest rows, or a fraction of all rows, to split and to make a leaf
    min_weight_fraction_leaf : the least share of the total weight in a leaf
    min_samples_level : categories with fewer rows are pooled into one level
    min_impurity_decrease : the least fall of the whole tree's objective for which a split is made
    min_impurity : a node this pure stays a leaf
    max_bins : cut each numeric column into at most this many quantile intervals; None keeps thresholds exact
    max_features : how many random columns a node looks at: a count, a fraction, "sqrt" or "log2"
    class_weight : a dict from class to weight, or "balanced"
    n_jobs : the number of threads; -1 is every usable core. The tree is the same for any number
    random_state : the seed for `max_features`
    verbose : show a progress bar
    """

    criterion: Literal["entropy", "gain_ratio", "gini", "error"] = option("entropy", CLASS_CRITERIA)
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = option(None, NONE, MAPPING, one_of("balanced"))


@dataclass(kw_only=True, eq=False, repr=False)
class TreeRegressor(GrownTree, Regressor):
    """An exact regression tree that lowers the variance. It has TreeClassifier's options, except `class_weight`."""

    criterion: Literal["squared_error"] = option("squared_error", one_of("squared_error"))
