"""The suite of real tables on which accuracy is measured, and its measure. docs/datasets.md lists the tables."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import TargetEncoder

from .datasets import Data, continuous, shared_file

NUMERIC = "concrete", "cpu-act", "electricity", "magic", "phoneme", "pol", "satimage", "shuttle"
"""The tables that have no categories."""
_LEFT_OUT = {"shuttle"}
"""Its loss is so near 0 that a ratio of losses means nothing."""
_LEAST_PROBABILITY = 1e-6


def tables(only: Iterable[str] = ()) -> Iterator[tuple[str, Data]]:
    """Each table by name, with classes as codes. Every fifth row is a test row."""
    index = shared_file("suite", "index.csv")
    if index is None:
        raise SystemExit("the suite needs its tables under DTCORE_SHARED")
    with open(index, encoding="utf-8") as file:
        tasks = {row["name"]: row["task"] for row in csv.DictReader(file)}
    for name in only or sorted(tasks.keys() - _LEFT_OUT):
        X = pd.read_csv(index.with_name(f"{name}.csv.gz"), keep_default_na=False, na_values=[""], low_memory=False)
        y, regression = X.pop(X.columns[-1]).to_numpy(), tasks[name] == "regression"
        y = y if regression else np.unique(y, return_inverse=True)[1]
        X = X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))
        test = np.arange(len(y)) % 5 == 4
        yield name, Data(X[~test], y[~test], X[test], y[test], regression)


def numeric_table(name: str) -> Data:
    """One of NUMERIC as float32 arrays, or a generated table in its place."""
    if shared_file() is None:
        return replace(continuous(10_000, 2), stand_in=True)
    [(_, data)] = tables([name])
    X, X_test = (np.ascontiguousarray(frame, np.float32) for frame in (data.X, data.X_test))
    return replace(data, X=X, X_test=X_test)


def columns_with_levels(data: Data, more_than: int) -> list[str]:
    return [name for name, cells in data.X.select_dtypes("category").items() if cells.nunique() > more_than]


def target_encoded(data: Data, names: list[str]) -> Data:
    """With these columns replaced by scikit-learn's cross-fitted target statistics."""
    if not names:
        return data
    encoder = TargetEncoder(target_type="continuous" if data.regression else "auto")
    train, test = (X[names].apply(lambda cells: cells.cat.codes) for X in (data.X, data.X_test))
    np.random.seed(0)  # For the encoder's folds.
    parts = (data.X, encoder.fit_transform(train, data.y)), (data.X_test, encoder.transform(test))
    X, X_test = (X.drop(columns=names).join(pd.DataFrame(new, X.index).add_prefix("encoded")) for X, new in parts)
    return Data(X, data.y, X_test, data.y_test, data.regression)


def loss_on_test(model: Any, data: Data, prior_rows: float = 0) -> float:
    """RMSE, or log loss in nats, of a fitted model. Each leaf of a tree can be given rows of the prior first."""
    if data.regression:
        return float(np.sqrt(np.mean((model.predict(data.X_test) - data.y_test) ** 2)))
    probability = model.predict_proba(data.X_test)[np.arange(len(data.y_test)), data.y_test]
    if prior_rows:
        tree, leaves = model.tree_, model.apply(data.X_test)
        sizes = getattr(tree, "n_node_samples", None)
        rows = np.array([tree.node(i).rows for i in range(tree.node_count)] if sizes is None else sizes)[leaves]
        prior = np.bincount(data.y)[data.y_test] / len(data.y)
        probability = (probability * rows + prior * prior_rows) / (rows + prior_rows)
    return float(-np.log(np.maximum(probability, _LEAST_PROBABILITY)).mean())


def geometric_mean(values: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(values)))))
