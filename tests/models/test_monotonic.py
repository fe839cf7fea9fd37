"""`monotonic_cst` holds over the whole range of the inputs, and growth takes the best split that keeps it."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import dtcore
from dtcore import Query, TreeClassifier, TreeRegressor

MODELS = {
    "entropy": TreeClassifier(),
    "gain ratio": TreeClassifier(criterion="gain_ratio", categorical_split="multiway", min_samples_leaf=3),
    "gini": TreeClassifier(criterion="gini", pruning="heldout", categorical_split="equals"),
    "error": TreeClassifier(criterion="error", class_weight="balanced"),
    "regression": TreeRegressor(),
    "binned": TreeRegressor(max_bins=8, max_leaf_nodes=30, categorical_split="regularized"),
    "poisson": TreeRegressor(criterion="poisson", pruning="cv"),
    "forest": dtcore.ForestClassifier(n_estimators=3, max_leaf_nodes=40),
    "regression forest": dtcore.ForestRegressor(n_estimators=3, max_leaf_nodes=40),
    "optimized": dtcore.OptimizedTreeClassifier(max_leaf_nodes=12, min_samples_leaf=1, effort="low"),
    "optimized regression": dtcore.OptimizedTreeRegressor(max_depth=3, max_leaf_nodes=None, effort="high"),
    "gradient": dtcore.GradientBoostingClassifier(n_estimators=8, learning_rate=0.5),
    "gradient quantile": dtcore.GradientBoostingRegressor(n_estimators=8, loss="quantile", quantile=0.8),
    "gradient poisson": dtcore.GradientBoostingRegressor(n_estimators=8, loss="poisson", learning_rate=1),
}


def answers(model, X):
    return model.predict_proba(X)[:, 1] if hasattr(model, "classes_") else model.predict(X)


def values_around_thresholds(model, column):
    """One value of every interval that the model tells apart."""
    trees = getattr(model, "trees_", None) or [model.tree_]
    queries = [tree.node(i).query for tree in trees for i in range(tree.node_count)]
    cuts = {query.values[0] for query in queries if query and query.column == column and query.kind == "greater"}
    return [*sorted(cuts), np.inf]


@pytest.mark.parametrize("n_rows", [150, 3000])
@pytest.mark.parametrize("name", MODELS)
def test_predictions_are_monotonic_in_every_cell_of_the_input_space(name, n_rows):
    rng = np.random.default_rng([n_rows, len(name)])
    up, down = rng.normal(size=n_rows), rng.integers(12, size=n_rows).astype(float)
    free, level = rng.integers(4, size=n_rows).astype(float), rng.integers(3, size=n_rows)
    y = np.exp((up + np.sin(4 * up) - down / 6 + np.cos(down) + free % 2 + level + rng.normal(size=n_rows)) / 3)
    up[rng.random(n_rows) < 0.05] = np.nan
    model = MODELS[name].set_params(monotonic_cst={"up": 1, "down": -1}, random_state=0)
    X = {"up": up, "down": down, "free": free, "level": np.array(list("abc"))[level]}
    model.fit(X, y > np.median(y) if hasattr(model, "predict_proba") else y)

    axes = [[*values_around_thresholds(model, column), np.nan] for column in ("up", "down", "free")]
    grid = np.meshgrid(*axes, np.array(["a", "b", "c", "unseen"]), indexing="ij")
    found = answers(model, {column: cells.ravel() for column, cells in zip(X, grid, strict=True)})
    rises, falls = (
        np.diff(found.reshape(grid[0].shape)[:-1], axis=0),
        np.diff(found.reshape(grid[0].shape)[:, :-1], axis=1),
    )
    assert rises.min() >= 0 and falls.max(initial=0) <= 0 and rises.max() > 0


@pytest.mark.parametrize(
    ("n_rows", "classifies", "direction"), list(itertools.product([60, 4000], [True, False], [1, -1]))
)
def test_the_split_is_the_best_that_keeps_the_direction(n_rows, classifies, direction):
    rng = np.random.default_rng(n_rows)
    x = np.sort(rng.random(n_rows))
    y = np.sin(9 * x) + rng.normal(size=n_rows) / 2
    y = (y > 0) * 1.0 if classifies else y
    n_below = np.arange(1, n_rows)
    step = (y.sum() - y.cumsum()[:-1]) / (n_rows - n_below) - y.cumsum()[:-1] / n_below
    best = np.argmax(np.where(direction * step > 0, step**2 * n_below * (n_rows - n_below), 0))
    model = TreeClassifier(criterion="gini") if classifies else TreeRegressor()
    model.set_params(max_depth=1, monotonic_cst=[direction]).fit(x[:, None], y)
    assert x[best] < model.tree_.root.query.values[0] < x[best + 1]


@pytest.mark.parametrize("value", [1, -1])
def test_a_sparse_column_of_one_value(value):
    X = sparse.csr_matrix(np.array([[0.0], [value]] * 5))
    for direction in 1, -1:
        model = TreeRegressor(monotonic_cst=[direction]).fit(X, [0, 1] * 5)
        assert model.get_n_leaves() == 1 + (direction == value)


def test_an_ordered_categorical_has_a_direction(tmp_path):
    grades = ["C", "B", "A", "AA"]
    X = pd.DataFrame({"grade": pd.Categorical(grades * 5, grades, ordered=True)})
    TreeRegressor(monotonic_cst={"grade": -1}).fit(X, [9, 2, 4, 0] * 5).save(tmp_path / "model")
    assert dtcore.load(tmp_path / "model").predict({"grade": grades}).tolist() == [9, 3, 3, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotonic_cst": {"dept": 1}}, "monotonic_cst: there is no column 'dept'"),
        ({"monotonic_cst": {"job": 1}}, "categorical column 'job', which has no order"),
        ({"monotonic_cst": {"debt": 2}}, "column 'debt' must be 1, 0 or -1, not 2"),
        ({"monotonic_cst": {"debt": "up"}}, "column 'debt' must be 1, 0 or -1, not 'up'"),
        ({"monotonic_cst": {"debt": 1, 0: -1}}, "column 'debt' two directions"),
        ({"monotonic_cst": [1]}, "1 entries, but X has 2 columns"),
        ({"monotonic_cst": "debt"}, "monotonic_cst must be None or a dict"),
        ({"monotonic_cst": [1, 0]}, "two classes, but y has 3"),
        ({"monotonic_cst": [1, 0], "missing": "fractional"}, "missing='fractional'"),
        ({"monotonic_cst": [1, 0], "queries": [Query.greater("debt", 1)]}, "a fixed pool"),
        ({"monotonic_cst": [1, 0], "smoothing": "em"}, "smoothing would break monotonic_cst"),
    ],
)
def test_an_impossible_constraint_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        TreeClassifier(**options).fit({"debt": [1, 2, 3], "job": ["a", "b", "a"]}, [0, 1, 2])
