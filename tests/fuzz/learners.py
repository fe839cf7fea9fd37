"""Any learner, with any options, on extreme values: a clear refusal, or a model that predicts and can be saved."""

import traceback
from pathlib import Path

import numpy as np

import dtcore
from fuzz.choices import Choices

LEARNERS = [getattr(dtcore, name) for name in dtcore.__all__ if name.endswith(("Classifier", "Regressor"))]
LEARNERS += [dtcore.TreeClassifier, dtcore.TreeClassifier, dtcore.TreeRegressor]
OPTIONS = {
    "criterion": ["gini", "gain_ratio", "error"],
    "categorical_split": ["equals", "multiway", "regularized", "auto"],
    "missing": ["fractional"],
    "max_leaf_nodes": [2, 30],
    "min_samples_leaf": [2, 40],
    "min_weight_fraction_leaf": [0.1],
    "min_samples_level": [3],
    "max_bins": [2, 3, 256, 300],
    "max_features": [1, 2],
    "class_weight": ["balanced"],
    "pruning": ["cv", "heldout", "pessimistic"],
    "ccp_alpha": [0.01],
    "smoothing": ["em"],
    "monotonic_cst": [{0: 1}, {0: -1}],
    "max_conditions": [3],
    "learning_rate": [1],
    "l2_regularization": [0, 1e300],
    "subsample": [0.01, 1],
}
EXTREMES = [0, -0.0, 5e-324, 1e-300, 1, 1 + 2**-52, 2.0**63, 1.7e308, -1.7e308]


def column(choose, random, n):
    whole = random.integers(0, choose.among([1, 2, 3, 9, 254, 255, 256, 257, 70_000]), n)
    absent = random.random(n) < choose.among([0, 0, 0.1, 0.9, 1])
    match choose.among(["whole", "normal", "narrow", "tail", "sorted", "extreme", "category", "category", "set"]):
        case "category":
            return np.where(absent, None, whole.astype(str)).tolist()
        case "set":
            bags = [set(whole[row : row + row % 4].tolist()) for row in range(n)]
            return [None if gone else bag for gone, bag in zip(absent, bags, strict=True)]
        case "normal":
            values = random.normal(size=n) * choose.among([1, 1e-320, 1e307])
        case "narrow":
            values = random.normal(size=n).astype(np.float32)
        case "tail":
            values = np.exp(random.normal(size=n) * 100)
        case "sorted":
            values = np.sort(whole)
        case "extreme":
            values = random.choice([*EXTREMES, np.inf, -np.inf], n)
        case _:
            values = whole
    return np.where(absent, np.nan, values)


def fit(data):
    choose = Choices(data)
    model = choose.among(LEARNERS)(n_jobs=choose.among([1, 1, 3]), random_state=0)
    random = np.random.default_rng(choose.among(range(256)))
    n = choose.among([1, 2, 3, 5, 9, 17, 33, 65, 130, 300, 300, 700, 1500, 5000])
    X = {f"c{number}": column(choose, random, n) for number in range(choose.among([1, 1, 2, 3, 6]))}
    if choose.among([False] * 5 + [True]):
        X = [{f"k{key}": 1.0 + key % 3 for key in keys} for keys in random.integers(0, 90, (n, 3)).tolist()]
    classifies = hasattr(model, "predict_proba")
    y = random.integers(0, choose.among([1, 2, 2, 3, 9, 300]), n)
    if not classifies:
        y = choose.among([y, random.normal(size=n), y * 1e300, y * 1e-320, random.choice(EXTREMES, n)])
    whole, fractions = random.integers(0, 4, n), random.random(n)
    weights = choose.among([None, None, whole, fractions, fractions * 1e300, fractions * 1e-289, fractions**200])
    options = {name: choose.among(values) for name, values in OPTIONS.items() if choose.among([0, 0, 0, 1])}
    options |= {"n_estimators": 2, "max_depth": 12}  # Fractional rows multiply with depth.
    if hasattr(model, "effort"):
        options |= {"effort": "low", "max_depth": 3}
    if not classifies and options.pop("criterion", None) and isinstance(model, dtcore.TreeRegressor):
        options["criterion"], y = "poisson", np.abs(y)
    if isinstance(model, dtcore.GradientBoostingRegressor):
        options["loss"] = choose.among(["squared_error", "absolute_error", "poisson", "gamma"])
        y = y if options["loss"].endswith("error") else np.abs(y)
    model.set_params(**{name: value for name, value in options.items() if name in model.get_params()})
    try:
        model.fit(X, y, weights)
    except ValueError as error:
        assert "dtcore" in last_file(error), error
        return
    predict = "predict_proba" if classifies else "predict"
    answers = getattr(model, predict)(X)
    assert np.isfinite(answers).all() and (not classifies or np.allclose(answers.sum(axis=1), 1))
    if hasattr(model, "expected_value_") and np.abs(y).max() < 1e305:
        check_shapley_values(model, X[:40] if isinstance(X, list) else {name: X[name][:40] for name in X})
    model.save("fitted.dtcore")
    assert (getattr(dtcore.load("fitted.dtcore"), predict)(X) == answers).all()


def check_shapley_values(model, X):
    method = next(name for name in ("decision_function", "predict_proba", "predict") if hasattr(model, name))
    answers, values, expected = getattr(model, method)(X), model.shap_values(X), model.expected_value_
    scale = max(np.abs(each).max() for each in (answers, values, expected, 1e-300))
    assert np.abs((values / scale).sum(axis=1) + expected / scale - answers / scale).max() < 1e-9
    assert len(model.reasons(X)) == len(answers)


def last_file(error):
    return Path(traceback.extract_tb(error.__traceback__)[-1].filename).parts


def seeds():
    random = np.random.default_rng(0)
    return {fit: [random.bytes(64) for _ in range(150)]}
