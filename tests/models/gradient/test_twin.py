"""Boosted models against a slow twin, and each quick path against a plain one."""

from functools import partial

import numpy as np
import pytest
from helpers import slow_boosting
from helpers.specimens import table
from scipy import sparse

from dtcore import GradientBoostingClassifier, GradientBoostingRegressor
from dtcore.learners.gradient import booster

PLAIN = {"subsample": 1, "max_features": None, "learning_rate": 0.3}
LOSSES = ["two classes", "four classes", "squared_error", "absolute_error", "quantile", "poisson", "gamma"]


def problem(rng, n_rows, loss, **options):
    """Random weights leave no two splits tied."""
    columns = [rng.integers(n, size=n_rows).astype(float) for n in (2, 7, 40)] + [rng.integers(5, size=n_rows)]
    signal = columns[0] + np.sin(columns[1]) + columns[2] / 20 + columns[3] % 2 + rng.normal(size=n_rows) / 2
    columns[2][rng.random(n_rows) < 0.15] = np.nan
    if loss.endswith("classes"):
        edges = np.quantile(signal, [0.6] if loss == "two classes" else [0.2, 0.5, 0.7])
        model, y = GradientBoostingClassifier(**PLAIN, **options), np.digitize(signal, edges)
    else:
        model = GradientBoostingRegressor(loss=loss, quantile=0.8 if loss == "quantile" else None, **PLAIN, **options)
        y = rng.poisson(np.exp(signal / 2)) if loss == "poisson" else np.exp(signal / 2)
    return model, columns, y, rng.uniform(0.5, 2, n_rows)


def assert_twins(model, columns, y, weights, tolerance):
    X = np.column_stack(columns)
    model.set_params(categorical_features=[3] if len(columns) > 3 else None).fit(X, y, weights)
    stages = list(slow_boosting.boost(model, columns, y, weights))
    np.testing.assert_allclose(np.atleast_2d(model._scores(X).T), stages[-1], atol=tolerance)
    losses = [slow_boosting.row_losses(model.loss, y, scores, getattr(model, "quantile", None)) for scores in stages]
    assert -model.train_score_ == pytest.approx(np.average(losses, axis=1, weights=weights), rel=tolerance)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("loss", LOSSES)
def test_a_small_model_is_its_slow_twin(loss, seed):
    rng = np.random.default_rng([seed, len(loss)])
    ridge, depth = [(0, None), (0, 2), (2, None), (30, 3)][seed]
    options = {"max_leaf_nodes": 6, "min_samples_leaf": int(rng.integers(4, 20)), "max_depth": depth}
    model, columns, y, weights = problem(rng, 300, loss, n_estimators=4, l2_regularization=ridge, **options)
    # Under a ridge the best subset of levels need not be among those in the order of their means.
    assert_twins(model, columns[:3] if ridge else columns, y, weights, 1e-5)


@pytest.mark.parametrize("loss", ["two classes", "squared_error"])
def test_a_table_of_several_shards_counted_in_narrow_words_is_its_twin(loss):
    options = {"n_estimators": 2, "max_leaf_nodes": 4, "min_samples_leaf": 20, "l2_regularization": 0}
    assert_twins(*problem(np.random.default_rng(0), 70_000, loss, **options), 1e-3)


@pytest.mark.parametrize("limits", [None, {"size": 1, "count": -1}])
def test_the_quick_scan_finds_what_the_criterion_finds_in_every_bin(limits, monkeypatch):
    X, _, y = table(1500)
    model = GradientBoostingRegressor(n_estimators=15, max_features=None, monotonic_cst=limits)
    quick = model.fit(X, y).export()
    monkeypatch.setattr(booster, "HistogramSearch", partial(booster.HistogramSearch, is_plain=True))
    assert model.fit(X, y).export() == quick


@pytest.mark.parametrize(("n_rows", "subsample"), [(2000, 1), (70_000, 0.8)])
def test_sparse_and_dense_storage_give_one_model(n_rows, subsample):
    rng = np.random.default_rng(0)
    X = rng.integers(-3, 6, (n_rows, 12)) * (rng.random((n_rows, 12)) < np.geomspace(0.01, 0.9, 12)) * 1.0
    y, weights = X @ np.geomspace(9, 1, 12) + rng.normal(size=n_rows), rng.uniform(0.5, 2, n_rows)
    X[rng.random(X.shape) < 0.004] = np.nan
    model = GradientBoostingRegressor(n_estimators=5, max_features=None, min_samples_leaf=10, subsample=subsample)
    expected = model.fit(X, y, weights).predict(X)
    assert (model.predict(sparse.csr_array(X)) == expected).all()
    assert (model.fit(sparse.csc_array(X), y, weights).predict(X) == expected).all()


def test_a_set_is_a_flag_for_each_member():
    rng = np.random.default_rng(0)
    flags = rng.random((500, 9)) < 0.3
    y, sets = flags @ rng.normal(size=9) + rng.normal(size=500), {"s": [set(np.flatnonzero(row)) for row in flags]}
    model = GradientBoostingRegressor(n_estimators=8, max_features=None, min_samples_leaf=10)
    assert model.fit(sets, y).predict(sets) == pytest.approx(model.fit(flags * 1.0, y).predict(flags * 1.0))


@pytest.mark.parametrize("loss", ["two classes", "four classes", "quantile"])
def test_the_model_is_the_same_for_any_number_of_threads(loss, tmp_path):
    model, columns, y, weights = problem(np.random.default_rng(0), 140_000, loss, n_estimators=3)
    X = np.column_stack(columns)
    model.set_params(subsample="auto", max_features="auto", categorical_features=[2, 3])
    found = [(model.set_params(n_jobs=n).fit(X, y, weights)._scores(X), model.train_score_) for n in (1, 2, 5)]
    for other in found[1:]:
        np.testing.assert_equal(other, found[0])


@pytest.mark.parametrize("n_leaves", [12, 400])  # A byte cannot number the leaves of the larger trees.
def test_every_way_to_predict_adds_up_the_same_leaves(n_leaves):
    X, labels, _ = table(1500)
    options = {"max_leaf_nodes": n_leaves, "min_samples_leaf": 1, "l2_regularization": 0}
    model = GradientBoostingClassifier(n_estimators=90 if n_leaves < 256 else 3, **options).fit(X, labels)
    rows = [{name: cells[i] for name, cells in X.items()} for i in range(300)]
    rows += [{}, {"tree": "yew", "plot": "new", "words": {"new"}, "size": np.inf}]
    steps = [tree.arrays.mean[at] for tree, at in zip(model._predictor_.model.trees, model.apply(rows).T, strict=True)]
    scores = model._predictor_.model.baseline + np.reshape(steps, (-1, 3, len(rows))).sum(axis=0).T
    assert model.decision_function(rows) == pytest.approx(scores, abs=1e-12)
    for name in ("decision_function", "predict_proba", "predict"):
        method = getattr(model, name)
        assert (np.concatenate([method(rows[i : i + 2]) for i in range(0, len(rows), 2)]) == method(rows)).all()
    for some in (rows, rows[:3]):
        stages = list(model.staged_predict_proba(some))
        assert len(stages) == model.n_estimators_ and (stages[-1] == model.predict_proba(some)).all()


def test_rows_of_numbers_alone_walk_to_the_same_leaves():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((600, 4)) < 0.1, np.nan, rng.normal(size=(600, 4)))
    model = GradientBoostingRegressor(n_estimators=300).fit(X, np.nansum(X, axis=1))
    for rows in (X[:50], X[:50].astype(np.float32)):
        assert [model.predict(row[None])[0] for row in rows] == model.predict(rows).tolist()
