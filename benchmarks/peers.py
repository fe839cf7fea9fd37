"""The learners that are compared, each set up for the same work: one entropy or variance tree, the same limits."""

from collections.abc import Callable
from typing import Any, Protocol

from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import dtcore

from .datasets import Data


class Contender(Protocol):
    def fit(self, X: Any, y: Any) -> Any: ...
    def predict(self, X: Any) -> Any: ...
    def get_n_leaves(self) -> int: ...


def _dtcore(data: Data, max_depth: int | None, n_threads: int) -> Contender:
    learner = dtcore.TreeRegressor if data.regression else dtcore.TreeClassifier
    return learner(max_depth=max_depth, n_jobs=n_threads)


def _scikit_learn(data: Data, max_depth: int | None, n_threads: int) -> Contender:
    if data.regression:
        return DecisionTreeRegressor(max_depth=max_depth, random_state=0)
    return DecisionTreeClassifier(criterion="entropy", max_depth=max_depth, random_state=0)


CONTENDERS: dict[str, Callable[[Data, int | None, int], Contender]] = {"dtcore": _dtcore, "scikit-learn": _scikit_learn}
