"""Categories of any size, odd tables and extreme targets give a sound boosted model or a clear error."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers.specimens import table
from sklearn.datasets import make_friedman1

import dtcore
from dtcore import GradientBoostingClassifier, GradientBoostingRegressor

X, LABELS, NUMBERS = table(400)


@pytest.mark.filterwarnings("ignore:column 'id'")
def test_codes_that_tell_nothing_leak_nothing():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=6000), "code": rng.integers(1500, size=6000).astype(str)})
    X["id"], y = X.index.astype(str), X["x"] + rng.normal(size=6000) > 0
    model = GradientBoostingClassifier(categorical_features=["code", "id"]).fit(X[:4000], y[:4000])
    without = GradientBoostingClassifier().fit(X[["x"]][:4000], y[:4000])
    assert model.cross_entropy(X[4000:], y[4000:]) < 1.015 * without.cross_entropy(X[["x"]][4000:], y[4000:])
    assert model.feature_importances_[0] > 0.9 and model.feature_importances_.sum() == pytest.approx(1)


@pytest.mark.parametrize("of_pairs", [False, True])
def test_many_levels_are_learned_and_saved(of_pairs, tmp_path):
    rng = np.random.default_rng(0)
    a, b = rng.integers(60 if of_pairs else 600, size=9000), rng.integers(8, size=9000)
    X = pd.DataFrame({"a": a, "b": b, "x": rng.random(9000)}).astype({"a": "category", "b": "category"})
    y = rng.normal(size=(600, 8))[a, b * of_pairs] + rng.normal(size=9000) / 3
    GradientBoostingRegressor(n_estimators=60).fit(X[:7000], y[:7000]).save(tmp_path / "m")
    model = dtcore.load(tmp_path / "m")
    assert model.score(X[7000:], y[7000:]) > 0.8
    assert model.feature_importances_ == pytest.approx([0.5, 0.5, 0] if of_pairs else [1, 0, 0], abs=0.1)
    assert abs(model.predict([{"a": -1, "b": 0, "x": 0.5}])[0] - y.mean()) < 0.5


def test_common_levels_get_their_own_means():
    rng = np.random.default_rng(0)
    levels, effects = rng.integers(50, size=10_000), 3 * rng.normal(size=50)
    model = GradientBoostingRegressor().fit({"level": levels.astype(str)}, effects[levels] + rng.normal(size=10_000))
    assert model.predict({"level": np.arange(50).astype(str)}) == pytest.approx(effects, abs=0.3)


def test_a_quantile_learns_many_levels_despite_outliers_and_from_their_spread():
    rng = np.random.default_rng(0)
    levels, effects = rng.integers(50, size=4000), rng.uniform(0, 10, 50)
    X, y = {"level": levels.astype(str)}, effects[levels] + rng.standard_cauchy(4000)
    y[0] = 1e9
    assert np.abs(GradientBoostingRegressor(loss="absolute_error").fit(X, y).predict(X) - effects[levels]).mean() < 0.5
    high = GradientBoostingRegressor(loss="quantile", quantile=0.9).fit(X, effects[levels] * rng.normal(size=4000))
    assert np.corrcoef(high.predict(X), effects[levels])[0, 1] > 0.85


def test_an_ordered_category_keeps_its_order_and_its_limit():
    rng = np.random.default_rng(0)
    grades, codes = list("qwertyuiop"), rng.integers(10, size=500)
    X = pd.DataFrame({"grade": pd.Categorical.from_codes(codes, grades, ordered=True)})
    model = GradientBoostingRegressor(n_estimators=40, monotonic_cst={"grade": 1}).fit(X, codes + 3 * (codes % 2))
    predicted = model.predict({"grade": grades})
    assert (np.diff(predicted) >= 0).all() and predicted[-1] - predicted[0] > 9


def test_an_explanation_adds_up_to_the_score():
    model = GradientBoostingClassifier(n_estimators=20).fit(X, LABELS)
    for text, scores, label in zip(model.explain(X), model.decision_function(X), model.predict(X), strict=True):
        first, *moves, last, verdict = text.splitlines()
        assert verdict == f"In all, y = {label}" and float(last.split()[-1]) == pytest.approx(scores.max(), rel=1e-5)
        total = float(first.split()[-1]) + sum(float(line.split()[0]) for line in moves)
        assert total == pytest.approx(scores.max(), abs=1e-4)
        assert all(re.match(rf"\S+ (as|from) ({'|'.join(X)})\b", line) for line in moves)


@pytest.mark.parametrize("n_rows", [1, 2, 3, 10, 29, 30, 31])
def test_tiny_tables(n_rows):
    x = np.arange(n_rows)[:, None] * 1.0
    for y in (x[:, 0] >= n_rows / 2, np.arange(n_rows)):
        model = GradientBoostingClassifier().fit(x, y)
        assert model.predict_proba(x).sum(axis=1) == pytest.approx(1) and model.score(x, y) > 0.8
    assert GradientBoostingRegressor().fit(x, x[:, 0]).predict(x) == pytest.approx(x[:, 0], abs=1 + n_rows / 10)


def test_one_class_a_constant_target_and_constant_columns():
    one = GradientBoostingClassifier().fit(X, ["a"] * 400)
    assert (one.predict_proba(X) == 1).all() and set(one.predict(X)) == {"a"}
    for loss in ("squared_error", "absolute_error", "poisson", "gamma"):
        assert GradientBoostingRegressor(loss=loss).fit(X, [0.1] * 400).predict(X) == pytest.approx(0.1)
    flat = {"a": np.ones(400), "b": np.full(400, np.nan), "c": ["c"] * 400}
    model = GradientBoostingRegressor().fit(flat, NUMBERS)
    assert model.predict(flat) == pytest.approx(NUMBERS.mean(), abs=0.03) and not model.feature_importances_.any()


def test_a_class_of_one_row_does_not_spoil_the_others():
    y = np.where(np.arange(400) == 7, "rare", LABELS)
    losses = [GradientBoostingClassifier().fit(X, each).validation_score_[-1] for each in (y, LABELS)]
    assert losses[0] == pytest.approx(losses[1], rel=0.2)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "poisson", "gamma"])
@pytest.mark.parametrize("factor", [2.0**-900, 2.0**40, 2.0**900])
def test_the_targets_unit_does_not_matter(loss, factor):
    model, y = GradientBoostingRegressor(n_estimators=10, loss=loss), np.exp(NUMBERS / 2)
    expected = model.fit(X, y).predict(X)
    assert model.fit(X, y * factor).predict(X) / factor == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("n_rows", [2000, 20_000])
def test_an_offset_or_an_outlier_does_not_drown_the_signal(n_rows):
    X, y = make_friedman1(n_rows, 5, noise=1, random_state=0)
    model = GradientBoostingRegressor(n_estimators=60)
    assert model.fit(X, y + 1e12).score(X, y + 1e12) > 0.9
    assert model.set_params(loss="absolute_error").fit(X, np.r_[1e200, y[1:]]).score(X[1:], y[1:]) > 0.9
    with_sentinels = np.where(np.arange(n_rows) % 50, y, 999_999_999_999)
    assert model.set_params(n_estimators="auto").fit(X[:2000], with_sentinels[:2000]).score(X, y) > 0.85


def test_weights_count_by_their_ratios_and_zero_drops_a_row():
    model, weights = GradientBoostingRegressor(n_estimators=10), np.linspace(1, 3, 400)
    expected = model.fit(X, NUMBERS, weights).predict(X)
    assert model.fit(X, NUMBERS, weights * 2.0**600).predict(X) == pytest.approx(expected)
    weights[:100] = 0
    expected = model.fit(X, NUMBERS, weights).predict(X)
    assert (model.fit(X, np.where(weights, NUMBERS, 1e9), weights).predict(X) == expected).all()
    balanced = GradientBoostingClassifier(class_weight="balanced", n_estimators=1, learning_rate=1e-9).fit(X, LABELS)
    assert balanced.predict_proba(X) == pytest.approx(1 / 3)


def test_a_whole_weight_is_so_many_copies_of_the_row():
    X, y = make_friedman1(200, 5, noise=1, random_state=0)
    copies = np.arange(200) % 3 + 1
    model = GradientBoostingRegressor(n_estimators=5, subsample=1, min_samples_leaf=1, l2_regularization=0)
    expected = model.fit(X.repeat(copies, axis=0), y.repeat(copies)).predict(X)
    assert model.fit(X, y, copies).predict(X) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("quantile", [0.05, 0.5, 0.9])
@pytest.mark.parametrize("gives_rows", [False, True])
def test_a_quantile_has_its_share_of_new_rows_below_it(quantile, gives_rows):
    """There is so little noise that the trees' own errors, which are smaller on their training rows, set the width."""
    rng = np.random.default_rng(0)
    X = rng.random((12_000, 3))
    y = 20 * X[:, 0] * X[:, 2] + X[:, 1] * rng.normal(size=12_000) / 10
    model = GradientBoostingRegressor(loss="quantile", quantile=quantile)
    if gives_rows:
        model.fit(X[:3000], y[:3000], X_val=X[3000:6000], y_val=y[3000:6000])
    else:
        model.fit(X[:6000], y[:6000])
    assert np.mean(y[6000:] < model.predict(X[6000:])) == pytest.approx(quantile, abs=0.03)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (GradientBoostingRegressor(loss="poisson"), NUMBERS, "needs targets of at least 0"),
        (GradientBoostingRegressor(loss="poisson"), NUMBERS * 0, "needs a target above 0"),
        (GradientBoostingRegressor(loss="gamma"), np.arange(400), "needs targets above 0"),
        (GradientBoostingRegressor(), NUMBERS * 1e305, "boosting takes up to"),
        (GradientBoostingRegressor(loss="absolute_error"), np.where(np.arange(400) % 9, NUMBERS, 1e20), "so far from"),
        (GradientBoostingRegressor(loss="quantile"), NUMBERS, "give both or neither"),
        (GradientBoostingRegressor(max_bins=257), NUMBERS, "above the limit of 256"),
        (GradientBoostingRegressor(max_leaf_nodes=5000), NUMBERS, "above the limit of 4,096"),
        (GradientBoostingRegressor(learning_rate=2), NUMBERS, "learning_rate must be"),
        (GradientBoostingClassifier(monotonic_cst={"size": 1}), LABELS, "two classes"),
    ],
)
def test_refusals_name_the_cause(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


@pytest.mark.parametrize("options", [{}, {"learning_rate": 0.3, "l2_regularization": 0}], ids=str)
def test_shuttles_rare_classes_do_not_make_it_diverge(options, shared):
    X = pd.read_csv(shared / "data/suite/shuttle.csv.gz")
    y, test = X.pop(X.columns[-1]), np.arange(len(X)) % 5 == 4
    model = GradientBoostingClassifier(n_estimators=100, **options).fit(X[~test], y[~test])
    assert model.score(X[test], y[test]) > 0.999 and model.cross_entropy(X[test], y[test]) < 0.01
