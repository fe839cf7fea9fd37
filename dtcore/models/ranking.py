"""Columns in the order of what their best query gains."""

from collections.abc import Collection
from typing import Any, Literal

import numpy as np

from dtcore.growth.grow import column_gains
from dtcore.growth.options import CategoricalSplit
from dtcore.models.dataset import Given, read_dataset
from dtcore.models.growing import CLASS_CRITERIA
from dtcore.models.options import check_options, check_value, one_of
from dtcore.models.trees import TreeClassifier, TreeRegressor
from dtcore.tree.criteria import FOR_NUMBERS


def rank_columns(
    X: Any,
    y: Any,
    criterion: Literal["entropy", "gain_ratio", "gini", "error", "squared_error", "poisson"] = "entropy",
    categorical_split: CategoricalSplit = "multiway",
    *,
    sample_weight: Any = None,
    categorical_features: Collection[str | int] | None = None,
    text_features: Collection[str | int] | None = None,
) -> dict[str | int, float]:
    """What the best query on each column gains at the root, best first; ties keep the order of the columns.

    The keys are the columns' names, or their positions in unnamed data. The last two criteria are for a numeric target.
    """
    check_value("criterion", criterion, CLASS_CRITERIA, one_of(*FOR_NUMBERS))
    model = (TreeRegressor() if criterion in FOR_NUMBERS else TreeClassifier()).set_params(criterion=criterion)
    model.set_params(categorical_features=categorical_features, text_features=text_features)
    check_options(model.set_params(categorical_split=categorical_split))
    dataset = read_dataset(Given(X, y, sample_weight), model._data_options())
    _, targets, weights = dataset.examples
    gains = column_gains(dataset.prepare(), targets, weights, model._growth(dataset), n_classes=dataset.spec.n_classes)
    # Rounding keeps equal gains tied when their sums were taken in different orders.
    order = np.argsort(-np.round(gains / (gains.max() or 1.0), 12), kind="stable")
    return {dataset.spec.schema.key(column): float(gains[column]) for column in order.tolist()}
