"""Each shortcut of the engine gives what the plainer way gives, on tables that are large enough to take it."""

import warnings

import numpy as np
import pytest
from helpers.clusters import assert_same_tree
from helpers.oracle import check_tree
from helpers.oracle_numpy import Search
from helpers.oracle_tables import as_matrix, fit, problem
from numpy.testing import assert_array_equal
from scipy import sparse

import dtcore
from dtcore.kernels.common.vectors import allow_avx2


def table(n_rows, n_classes, seed=0):
    """Numbers with many values, with few, and with gaps; and flags. With no classes, a numeric target."""
    rng = np.random.default_rng(seed)
    X = np.hstack([rng.normal(size=(n_rows, 4)), rng.integers(700, size=(n_rows, 1)), rng.random((n_rows, 3)) < 0.2])
    y = X[:, 0] + X[:, 1] * X[:, 2] + X[:, 4] / 300 + X[:, 5] + rng.normal(size=n_rows)
    X[rng.random(n_rows) < 0.1, 1] = np.nan
    return X.astype(np.float32), y.argsort().argsort() * n_classes // n_rows if n_classes else y


def trees_of(model):
    return getattr(model._predictor_, "trees", None) or [model._predictor_.tree]


def assert_same_trees(found, expected):
    for pair in zip(trees_of(found), trees_of(expected), strict=True):
        assert_same_tree(*pair)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (dtcore.TreeClassifier(), 2),
        (dtcore.TreeClassifier(), 19),
        (dtcore.TreeClassifier(criterion="gain_ratio", max_depth=30), 5),
        (dtcore.TreeClassifier(criterion="error"), 2),
        (dtcore.C45Classifier(), 3),
        (dtcore.TreeRegressor(), 0),
        (dtcore.ForestClassifier(n_estimators=8, random_state=0), 3),
        (dtcore.ForestRegressor(n_estimators=8, random_state=0), 0),
    ],
    ids=str,
)
def test_a_processor_without_avx2_grows_the_same_trees(model, n_classes, weighted):
    if not allow_avx2(True):
        pytest.skip("this processor or compiler has no AVX2")
    X, y = table(6000, n_classes)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y)) if weighted else None
    with_vectors = trees_of(model.fit(X, y, weights))
    try:
        assert not allow_avx2(False)
        without = trees_of(model.fit(X, y, weights))
    finally:
        allow_avx2(True)
    for pair in zip(with_vectors, without, strict=True):
        assert_same_tree(*pair)


@pytest.mark.parametrize("n_classes", [0, 2, 6])
def test_presorted_columns_change_no_tree_of_a_forest(n_classes, monkeypatch):
    X, y = table(4000, n_classes)
    forest = dtcore.ForestClassifier if n_classes else dtcore.ForestRegressor
    presorted = forest(n_estimators=8, random_state=0).fit(X, y)
    monkeypatch.setattr("dtcore.learners.forest._TREES_WORTH_RANKS", 9)
    assert_same_trees(presorted, forest(n_estimators=8, random_state=0).fit(X, y))


@pytest.mark.parametrize("n_classes", [0, 2, 6])
def test_a_sparse_forest_that_draws_nearly_every_column_asks_the_best_or_the_second_best(n_classes):
    """With one column left out of each draw, the root's gain is one of the two highest."""
    rng = np.random.default_rng(1)
    X = rng.normal(size=(400, 60)) * (rng.random((400, 60)) < 0.05)
    y = X @ rng.normal(size=60)
    y = y.argsort().argsort() * n_classes // len(y) if n_classes else y
    stump = dtcore.TreeClassifier(max_depth=1) if n_classes else dtcore.TreeRegressor(max_depth=1)
    second, best = sorted(trees_of(stump.fit(X[:, [j]], y))[0].arrays.gain[0] for j in range(60))[-2:]
    forest = dtcore.ForestClassifier if n_classes else dtcore.ForestRegressor
    model = forest(n_estimators=200, max_features=59, max_depth=1, bootstrap=False, random_state=0)
    gains = np.array([tree.arrays.gain[0] for tree in trees_of(model.fit(sparse.csr_array(X), y))])
    assert np.isclose(gains, best).sum() + np.isclose(gains, second).sum() == 200
    assert 185 < np.isclose(gains, best).sum() < 200


@pytest.mark.parametrize("weights", ["none", "whole", "fractional"])
@pytest.mark.parametrize("n_classes", [2, 7])
def test_many_flags_with_gaps_give_the_oracles_tree(n_classes, weights):
    columns = [("numeric", 2, 0.1 * (j % 9 == 4)) for j in range(40)] + [("numeric", 0)]
    options = {"criterion": "entropy", "max_depth": 4}
    made = problem(np.random.default_rng(0), 3000, columns, n_classes=n_classes, weights=weights, **options)
    X = as_matrix(made)
    check_tree(fit(made, X), X, made, Search(made))


@pytest.mark.parametrize("weighted", [False, True])
def test_c45_estimates_its_large_nodes_without_changing_its_tree(weighted):
    """Sparse columns are always scanned exactly."""
    X, y = table(70_000, 3)
    X = np.nan_to_num(X)
    weights = np.random.default_rng(0).integers(1, 4, len(y)) if weighted else None
    dense, exact = (
        dtcore.C45Classifier(min_weight_leaf=500).fit(each, y, weights) for each in (X, sparse.csr_array(X))
    )
    assert dense.get_n_leaves() > 10
    assert_same_tree(trees_of(dense)[0], trees_of(exact)[0], exact=False)


@pytest.mark.parametrize("n_columns", [3, 1030])
@pytest.mark.parametrize("scale", [1e-46, 1, 1e38, 1e300])
def test_float32_rows_go_where_their_float64_values_go(scale, n_columns):
    """The thresholds are no float32 numbers, and some lie beyond their range."""
    rng = np.random.default_rng(0)
    X = np.zeros((600, n_columns))
    X[:, -3:] = rng.normal(size=(600, 3)) * scale
    X[::11, -1] = np.nan
    model = dtcore.TreeRegressor().fit(X, rng.random(600))
    with np.errstate(over="ignore"):
        near = trees_of(model)[0].arrays.threshold.astype(np.float32)
    values = [near, np.nextafter(near, np.float32(np.inf)), np.nextafter(near, np.float32(-np.inf)), [np.nan] * 99]
    rows = np.zeros((4000, n_columns), np.float32)
    rows[:, -3:] = rng.choice(np.concatenate(values), (4000, 3))
    assert_array_equal(model.apply(rows), model.apply(rows.astype(np.float64)))


def test_the_gain_ratio_warns_of_a_long_chain_unless_its_depth_is_limited():
    X, y = np.arange(6000.0)[:, None], np.arange(6000) % 2
    with pytest.warns(UserWarning, match="square of the rows; set max_depth") as caught:
        dtcore.TreeClassifier(criterion="gain_ratio").fit(X, y)
    assert len(caught) == 1
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        dtcore.TreeClassifier(criterion="gain_ratio", max_depth=1000).fit(X, y)
        dtcore.TreeClassifier(criterion="gain_ratio").fit(X[:2000], y[:2000])


def test_c45_cuts_25_rows_off_a_large_node_whatever_the_least_weight_of_a_leaf():
    """So does J48."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100_000, 2)), np.zeros(100_000, int)
    y[np.argsort(X[:, 0])[-26:]] = 1
    y[np.argsort(X[:, 1])[:3]] = 1
    model = dtcore.C45Classifier(min_weight_leaf=3000).fit(X, y)
    assert trees_of(model)[0].arrays.rows.tolist() == [100_000, 99_974, 26]
