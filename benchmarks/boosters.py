"""The gradient boosters that are compared, each set up for the same work. Labels are the integers from 0.

That is 100 rounds of 31 leaves, best split first, at the rate 0.1, on 256 bins, with no sampling and no penalty.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

import dtcore

from .datasets import Data
from .peers import BINS, LIGHTGBM, OURS, TWO_THREADS, Contender, count_lightgbm_leaves, count_xgboost_leaves

ROUNDS, LEAVES, RATE, LEAF_ROWS = 100, 31, 0.1, 20


class _Booster:
    """`predict` gives a number or the probabilities, as the library's quickest call does."""

    model: Any

    def __init__(self, data: Data, n_threads: int = 1) -> None:
        self.n_classes, self.n_threads = 0 if data.regression else int(data.y.max()) + 1, n_threads

    def predict(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def predict_proba(self, X: Any) -> np.ndarray:
        found = self.predict(X)
        return found if found.ndim == 2 else np.column_stack([1 - found, found])


class _Ours(_Booster):
    def fit(self, X: Any, y: np.ndarray) -> None:
        kind = dtcore.GradientBoostingClassifier if self.n_classes else dtcore.GradientBoostingRegressor
        self.model = kind(
            n_estimators=ROUNDS,
            learning_rate=RATE,
            max_leaf_nodes=LEAVES,
            min_samples_leaf=LEAF_ROWS,
            l2_regularization=0,
            subsample=1.0,
            max_features=None,
            max_bins=BINS,
            n_jobs=self.n_threads,
        ).fit(X, y)

    def predict(self, X: Any) -> np.ndarray:
        return self.model.predict_proba(X) if self.n_classes else self.model.predict(X)

    def get_n_leaves(self) -> int:
        return sum(tree.n_leaves for tree in self.model.trees_)


class _LightGBM(_Booster):
    def fit(self, X: Any, y: np.ndarray) -> None:
        import lightgbm

        many = {"objective": "multiclass", "num_class": self.n_classes}
        options = {
            **{0: {"objective": "l2"}, 2: {"objective": "binary"}}.get(self.n_classes, many),
            "num_leaves": LEAVES,
            "learning_rate": RATE,
            "min_data_in_leaf": LEAF_ROWS,
            "max_bin": BINS - 1,  # With 256, missing values would take it past one byte.
            "num_threads": 1,
            "verbosity": -1,
        }
        table = lightgbm.Dataset(X, y, params=options)
        self.model = lightgbm.train(options, table, ROUNDS, keep_training_booster=True)

    def predict(self, X: Any) -> np.ndarray:
        return self.model.predict(X, num_threads=1)

    def get_n_leaves(self) -> int:
        return count_lightgbm_leaves(self.model)


class _XGBoost(_Booster):
    """It has no least number of rows in a leaf, so it keeps its default least hessian of 1."""

    def fit(self, X: Any, y: np.ndarray) -> None:
        import xgboost

        many = {"objective": "multi:softprob", "num_class": self.n_classes}
        options = {
            **{0: {"objective": "reg:squarederror"}, 2: {"objective": "binary:logistic"}}.get(self.n_classes, many),
            "tree_method": "hist",
            "grow_policy": "lossguide",
            "max_leaves": LEAVES,
            "max_depth": 0,
            "max_bin": BINS,
            "eta": RATE,
            "reg_lambda": 0,
            "nthread": 1,
        }
        table = xgboost.QuantileDMatrix(X, y, max_bin=BINS, nthread=1, enable_categorical=True)
        self.model = xgboost.train(options, table, ROUNDS)

    def predict(self, X: Any) -> np.ndarray:
        return self.model.inplace_predict(X)

    def get_n_leaves(self) -> int:
        return count_xgboost_leaves(self.model)


BOOSTERS: dict[str, Callable[[Data], Contender]] = {
    OURS: _Ours,
    TWO_THREADS: lambda data: _Ours(data, 2),
    LIGHTGBM: _LightGBM,
    "XGBoost": _XGBoost,
}


def booster(side: str, data: Data) -> Contender:
    return BOOSTERS[side](data)
