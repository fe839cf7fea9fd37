"""The learners that are compared, each set up for the same work: one whole tree, leaves of one row, the same depth.

Every `fit` starts from the same array or frame, so it includes the peer's own conversion and binning.
"""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, Protocol

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import dtcore

from .datasets import Data

BINS = 256
NO_GAIN = 1e-6
"""Boosting libraries would split pure nodes on rounding noise without a least gain."""


class Contender(Protocol):
    def fit(self, X: Any, y: Any) -> Any: ...
    def predict(self, X: Any) -> Any: ...
    def get_n_leaves(self) -> int: ...


def _dtcore(data: Data, max_depth: int | None, n_threads: int = 1) -> Contender:
    learner = dtcore.TreeRegressor if data.regression else dtcore.TreeClassifier
    return learner(max_depth=max_depth, n_jobs=n_threads)


class _TwoFits:
    """Two one-thread fits side by side. They share no work, so they show what the machine's second core adds."""

    def __init__(self, data: Data, max_depth: int | None) -> None:
        self.models = [_dtcore(data, max_depth) for _ in range(2)]
        self.predict, self.get_n_leaves = self.models[0].predict, self.models[0].get_n_leaves

    def fit(self, X: Any, y: Any) -> None:
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda model: model.fit(X, y), self.models))


class _Weighted(dtcore.TreeClassifier):
    """With a fractional weight for each row. Drawing them takes a hundredth of the fit."""

    def fit(self, X: Any, y: Any) -> Any:
        return super().fit(X, y, sample_weight=np.random.default_rng(0).uniform(0.5, 2, len(y)))


def _with_option(learner: Callable[..., Contender], **options: Any) -> "Side":
    """At full depth."""
    return Side(lambda data, max_depth: learner(n_jobs=1, **options), "dtcore", "dtcore")


def _scikit_learn(data: Data, max_depth: int | None) -> Contender:
    if data.regression:
        return DecisionTreeRegressor(max_depth=max_depth, random_state=0)
    return DecisionTreeClassifier(criterion="entropy", max_depth=max_depth, random_state=0)


class _Adapter:
    """Labels are the integers from 0."""

    def __init__(self, data: Data, max_depth: int | None) -> None:
        self.max_depth = max_depth
        self.n_classes = 0 if data.regression else int(data.y.max()) + 1

    def _decide(self, scores: np.ndarray) -> np.ndarray:
        if not self.n_classes:
            return scores
        return scores.argmax(1) if scores.ndim == 2 else (scores > 0.5).astype(int)


class _LightGBM(_Adapter):
    """One round of squared error on 0 and 1 is a Gini tree. With more classes it can only grow a tree for each."""

    def fit(self, X: Any, y: np.ndarray) -> None:
        import lightgbm

        # Its time and memory follow the limit on leaves, so that is no higher than a whole tree needs.
        n_leaves = min(2 ** (self.max_depth or 17), len(y) // 4 if self.n_classes else len(y))
        options = {
            **({"objective": "multiclass", "num_class": self.n_classes} if self.n_classes > 2 else {"objective": "l2"}),
            "max_depth": self.max_depth or -1,
            "num_leaves": max(2, n_leaves),
            "max_bin": BINS,
            "min_data_in_leaf": 1,
            "min_data_in_bin": 1,
            "min_sum_hessian_in_leaf": 0,
            "min_gain_to_split": NO_GAIN,
            "learning_rate": 1,
            "boost_from_average": False,
            "histogram_pool_size": 1024,
            "force_row_wise": True,
            "num_threads": 1,
            "verbosity": -1,
        }
        # Without keep_training_booster, it would print the model to text and parse that again.
        self.model = lightgbm.train(options, lightgbm.Dataset(X, y, params=options), 1, keep_training_booster=True)

    def predict(self, X: Any) -> np.ndarray:
        return self._decide(self.model.predict(X, num_threads=1))

    def get_n_leaves(self) -> int:
        return count_lightgbm_leaves(self.model)


def count_lightgbm_leaves(booster: Any) -> int:
    lines = booster.model_to_string().splitlines()
    return sum(int(line.partition("=")[2]) for line in lines if line.startswith("num_leaves="))


class _XGBoost(_Adapter):
    """One round of `hist` without regularisation. With more than two classes, a tree for each."""

    def fit(self, X: Any, y: np.ndarray) -> None:
        import xgboost

        many = {"objective": "multi:softprob", "num_class": self.n_classes}
        options = {
            **(many if self.n_classes > 2 else {"objective": "reg:squarederror"}),
            "tree_method": "hist",
            "max_depth": self.max_depth or 0,
            "max_bin": BINS,
            "min_child_weight": 0,
            "reg_lambda": 0,
            "gamma": NO_GAIN,
            "eta": 1,
            "base_score": 0.5,
            "nthread": 1,
        }
        table = xgboost.QuantileDMatrix(X, y, max_bin=BINS, nthread=1, enable_categorical=True)
        # `xgboost.train` would also copy the model through its file format.
        self.model = xgboost.Booster(options, [table])
        self.model.update(table, 0)

    def predict(self, X: Any) -> np.ndarray:
        return self._decide(self.model.inplace_predict(X))

    def get_n_leaves(self) -> int:
        return count_xgboost_leaves(self.model)


def count_xgboost_leaves(booster: Any) -> int:
    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    return sum((int(tree["tree_param"]["num_nodes"]) + 1) // 2 for tree in trees)


class OneDAL(_Adapter):
    """Its forest, by the histogram method. Unless `forest_options` say otherwise, one tree on all rows and columns."""

    def __init__(self, data: Data, max_depth: int | None, **forest_options: Any) -> None:
        super().__init__(data, max_depth)
        self.forest_options = {"nTrees": 1, "featuresPerNode": data.X.shape[1], "bootstrap": False} | forest_options

    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        import daal4py

        daal4py.daalinit(1)
        options = {
            "fptype": "float",
            "method": "hist",
            **self.forest_options,
            "maxTreeDepth": self.max_depth or 0,
            "minObservationsInLeafNode": 1,
            "maxBins": BINS,
            "minBinSize": 1,
        }
        if self.n_classes:
            training = daal4py.decision_forest_classification_training(nClasses=self.n_classes, **options)
        else:
            training = daal4py.decision_forest_regression_training(**options)
        self.model = training.compute(X, y.astype(np.float32)[:, None]).model

    def predict(self, X: np.ndarray) -> np.ndarray:
        import daal4py

        if self.n_classes:
            prediction = daal4py.decision_forest_classification_prediction(nClasses=self.n_classes, fptype="float")
        else:
            prediction = daal4py.decision_forest_regression_prediction(fptype="float")
        return prediction.compute(X, self.model).prediction.ravel()

    def get_n_leaves(self) -> int:
        import daal4py

        classes = [self.n_classes] * bool(self.n_classes)
        trees = range(self.forest_options["nTrees"])
        return sum(daal4py.getTreeState(self.model, tree, *classes).leaf_count for tree in trees)


class _YDF(_Adapter):
    """CART without its pruning, on binned columns where that is the faster way."""

    def fit(self, X: Any, y: np.ndarray) -> None:
        import ydf

        options = {
            "task": ydf.Task.CLASSIFICATION if self.n_classes else ydf.Task.REGRESSION,
            "max_depth": self.max_depth + 1 if self.max_depth else -1,  # It counts the root.
            "min_examples": 1,
            "validation_ratio": 0.0,
            "num_candidate_attributes": -1,
            "discretize_numerical_columns": self.max_depth is not None or self.n_classes == 2,
            "num_discretized_numerical_bins": BINS,
            "num_threads": 1,
        }
        self.model = ydf.CartLearner(label="y", **options).train({**self._columns(X), "y": y}, verbose=0)

    def predict(self, X: Any) -> np.ndarray:
        decided = self._decide(self.model.predict(self._columns(X), use_slow_engine=True, num_threads=1))
        return np.array(self.model.label_classes(), int)[decided] if self.n_classes else decided

    def get_n_leaves(self) -> int:
        return (self.model.num_nodes() + 1) // 2

    @staticmethod
    def _columns(X: np.ndarray) -> dict[str, np.ndarray]:
        return {f"x{j}": column for j, column in enumerate(X.T)}


class Side(NamedTuple):
    make: Callable[[Data, int | None], Contender]
    module: str
    package: str


OURS, TWO_THREADS, SCIKIT_LEARN, LIGHTGBM = "dtcore", "dtcore, 2 threads", "scikit-learn", "LightGBM"
TWO_FITS, ONEDAL = "dtcore, 2 fits", "oneDAL"
OTHERS = (ONEDAL, LIGHTGBM, "XGBoost", "YDF")
OPTIONS = {
    "dtcore, weights": _with_option(_Weighted),
    "dtcore, class_weight": _with_option(dtcore.TreeClassifier, class_weight={1: 2.7}),
    "dtcore, error": _with_option(dtcore.TreeClassifier, criterion="error"),
    "dtcore, C4.5": _with_option(dtcore.C45Classifier),
    "dtcore, 256 bins": _with_option(dtcore.TreeClassifier, max_bins=BINS),
}
"""Sides that do other work than the plain tree, and show what an option costs."""
SIDES = {
    OURS: Side(_dtcore, "dtcore", "dtcore"),
    TWO_THREADS: Side(lambda data, max_depth: _dtcore(data, max_depth, 2), "dtcore", "dtcore"),
    TWO_FITS: Side(_TwoFits, "dtcore", "dtcore"),
    SCIKIT_LEARN: Side(_scikit_learn, "sklearn", "scikit-learn"),
    **OPTIONS,
    ONEDAL: Side(OneDAL, "daal4py", "scikit-learn-intelex"),
    LIGHTGBM: Side(_LightGBM, "lightgbm", "lightgbm"),
    "XGBoost": Side(_XGBoost, "xgboost", "xgboost-cpu"),
    "YDF": Side(_YDF, "ydf", "ydf"),
}


def tree(side: str, data: Data, max_depth: int | None = None) -> Contender:
    return SIDES[side].make(data, max_depth)
