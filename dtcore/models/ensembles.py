"""What forests and boosted trees share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.models.growing import Grower
from dtcore.models.saved import take
from dtcore.models.trees import TreeClassifier, TreeRegressor
from dtcore.tree import predict, view
from dtcore.tree.trace import importances
from dtcore.tree.tree import Tree

MAX_TREES = 1_000_000


class ManyTrees(Grower):
    """A learner whose model is a weighted average of the trees in `_members_`."""

    _members_: tuple[Tree, ...]

    @property
    def trees_(self) -> tuple[view.Tree, ...]:
        """The fitted trees, to read."""
        self._require_fitted()
        return tuple(map(view.Tree, self._members_))

    @property
    def estimators_(self) -> list[Any]:
        """Each of `trees_` as a fitted TreeClassifier or TreeRegressor, to inspect or export alone."""
        self._require_fitted()
        kind = TreeClassifier if self._n_classes() else TreeRegressor
        options = {name: getattr(self, name) for name in kind().get_params().keys() & self.get_params().keys()}
        learned = {name: part for name, part in vars(self).items() if name in ("_schema_", "target_name_", "classes_")}
        members = [kind(**options) for _ in self._members_]
        for member, tree in zip(members, self._members_, strict=True):
            vars(member).update(learned, _tree_=tree, _fitted=True)
        return members

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of a tree's fall in the objective, averaged over the trees by their weights."""
        total = np.zeros(self.n_features_in_)
        for tree, weight in zip(*self._trees(), strict=True):
            total += weight * importances(tree)
        return total / (float(total.sum()) or 1.0)

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The node where each row ends in each tree, rows x trees."""
        frame, n_threads = self._encode(X)
        return np.column_stack([predict.apply(tree, frame, n_threads) for tree in self._members_])

    def _trees(self) -> predict.Ensemble:
        self._require_fitted()
        return predict.Ensemble.even(self._members_)

    def _used_columns(self) -> NDArray[np.int32]:
        return self._used_columns_

    def _keep(self, trees: list[Tree]) -> None:
        self._members_ = tuple(trees)
        self._used_columns_: NDArray[np.int32] = np.unique(np.concatenate([tree.used_columns for tree in trees]))

    def _check_size(self, n_estimators: int) -> None:
        if n_estimators > MAX_TREES:
            raise ValueError(f"n_estimators is {n_estimators:,}, above the limit of {MAX_TREES:,}")

    def _state(self) -> dict[str, Any]:
        return {**super()._state(), "trees": list(self._members_)}

    def _restore(self, state: Mapping[str, Any]) -> None:
        super()._restore(state)
        trees = take(state, "trees", list)
        if not trees or not all(isinstance(tree, Tree) for tree in trees):
            raise ValueError("its trees are not a list of one tree or more")
        self._keep([self._check_loaded(tree) for tree in trees])
