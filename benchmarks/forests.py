"""The random forests that are compared, each set up for the same work.

That is whole trees on bootstrap samples, with the square root of the columns drawn at each node.
"""

from collections.abc import Callable
from math import isqrt
from typing import Any

from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import dtcore

from .datasets import Data
from .peers import ONEDAL, OURS, SCIKIT_LEARN, Contender, OneDAL


class _Forest:
    """A forest with scikit-learn's interface."""

    def __init__(self, model: Any) -> None:
        self.model, self.fit, self.predict = model, model.fit, model.predict

    def predict_proba(self, X: Any) -> Any:
        return self.model.predict_proba(X)

    def get_n_leaves(self) -> int:
        return sum(tree.get_n_leaves() for tree in self.model.estimators_)


def _ours(data: Data, n_trees: int) -> Contender:
    kind = dtcore.ForestRegressor if data.regression else dtcore.ForestClassifier
    return _Forest(kind(n_estimators=n_trees, max_features="sqrt", n_jobs=1, random_state=0))


def _scikit_learn(data: Data, n_trees: int) -> Contender:
    if data.regression:
        return _Forest(RandomForestRegressor(n_trees, max_features="sqrt", random_state=0))
    return _Forest(RandomForestClassifier(n_trees, criterion="entropy", max_features="sqrt", random_state=0))


def _onedal(data: Data, n_trees: int) -> Contender:
    return OneDAL(data, None, nTrees=n_trees, featuresPerNode=isqrt(data.X.shape[1]), bootstrap=True)


_FORESTS: dict[str, Callable[[Data, int], Contender]] = {OURS: _ours, SCIKIT_LEARN: _scikit_learn, ONEDAL: _onedal}


def forest(side: str, data: Data, n_trees: int) -> Contender:
    return _FORESTS[side](data, n_trees)
