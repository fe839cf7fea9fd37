"""How many rounds a model gets, what it reports of them, and how a warm start adds more."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from helpers.specimens import table
from scipy.special import expit, softmax
from sklearn.metrics import log_loss

import dtcore
from dtcore import GradientBoostingClassifier, GradientBoostingRegressor

X, LABELS, NUMBERS = table(600)
TRAIN, HELD = ({name: cells[part] for name, cells in X.items()} for part in (slice(450), slice(450, None)))


def test_auto_rounds_end_fitted_on_all_the_rows():
    model = GradientBoostingRegressor(subsample=1).fit(X, NUMBERS)
    assert 30 < model.n_estimators_ < 1000 and {tree.root.rows for tree in model.trees_} == {600}
    assert len(model.train_score_) == len(model.validation_score_) == model.n_estimators_ + 1
    assert model.train_score_[-1] > model.validation_score_[-1] > model.validation_score_[0]


def test_noise_gets_few_rounds():
    model = GradientBoostingClassifier().fit(X, np.random.default_rng(0).permutation(LABELS))
    assert model.n_estimators_ < 30


def test_given_rows_stop_it_at_their_least_loss():
    weights = np.linspace(0, 2, 150)
    model = GradientBoostingClassifier().fit(
        TRAIN, LABELS[:450], X_val=HELD, y_val=LABELS[450:], sample_weight_val=weights
    )
    losses = [log_loss(LABELS[450:], each, sample_weight=weights) for each in model.staged_predict_proba(HELD)]
    assert -model.validation_score_[1:] == pytest.approx(losses, rel=1e-5)
    assert np.argmin(losses) == model.n_estimators_ - 1


def test_a_number_grows_just_that_many_and_each_stage_is_a_shorter_model():
    model = GradientBoostingClassifier(n_estimators=9, costs={("high", "mid"): 4}).fit(X, LABELS)
    assert (model.n_estimators_, len(model.trees_), len(model.validation_score_)) == (9, 27, 0)
    shorter = copy.copy(model).set_params(n_estimators=4).fit(X, LABELS)
    assert (list(model.staged_predict_proba(X))[3] == shorter.predict_proba(X)).all()
    assert (list(model.staged_predict(X))[3] == shorter.predict(X)).all()
    assert model.predict_proba(X) == pytest.approx(softmax(model.decision_function(X), axis=1))
    two = GradientBoostingClassifier(n_estimators=5).fit(X, LABELS == "low")
    assert two.predict_proba(X)[:, 1] == pytest.approx(expit(two.decision_function(X)))
    assert (list(two.staged_predict(X))[-1] == (two.decision_function(X) > 0)).all()


def test_the_bar_and_the_plot_show_the_held_out_loss(capsys):
    pytest.importorskip("matplotlib")
    model = GradientBoostingRegressor(n_estimators=20, verbose=True)
    model.fit(TRAIN, NUMBERS[:450], X_val=HELD, y_val=NUMBERS[450:])
    assert "held-out loss" in capsys.readouterr().err
    drawn = [line.get_ydata() for line in model.plot_objective().lines]
    np.testing.assert_equal(drawn[:2], [-model.train_score_, -model.validation_score_])


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "gamma"])
def test_a_warm_start_goes_on_as_one_fit_would(loss, tmp_path):
    y, plain = np.exp(NUMBERS / 2), {name: X[name] for name in ("size", "count", "tree", "words")}
    model = GradientBoostingRegressor(n_estimators=4, loss=loss, warm_start=True).fit(plain, y)
    model.save(tmp_path / "m")
    model = dtcore.load(tmp_path / "m").set_params(n_estimators=10).fit(plain, y)
    whole = GradientBoostingRegressor(n_estimators=10, loss=loss).fit(plain, y)
    assert model.predict(plain) == pytest.approx(whole.predict(plain))
    assert model.train_score_ == pytest.approx(whole.train_score_)
    assert (copy.copy(model).fit(plain, y).predict(plain) == model.predict(plain)).all()


@pytest.mark.parametrize("as_dicts", [False, True])
def test_a_warm_start_learns_from_rows_with_new_categories_and_members(as_dicts):
    def rows(X):
        return [dict(zip(X, cells, strict=True)) for cells in zip(*X.values(), strict=True)] if as_dicts else X

    new = HELD | {"words": [{"new", *each} for each in HELD["words"]], "tree": ["yew", "oak", None] * 50}
    new["plot"] = [f"q{i % 5}" for i in range(150)]
    model = GradientBoostingRegressor(n_estimators=5, warm_start=True, subsample=1).fit(rows(TRAIN), NUMBERS[:450])
    before, y = model.predict(rows(new)), NUMBERS[450:] + np.tile([3, 0, -3], 50)
    stages = list(model.set_params(n_estimators=40).fit(rows(new), y).staged_predict(rows(new)))
    assert (stages[4] == before).all()
    assert np.mean((stages[-1] - y) ** 2) / 2 == pytest.approx(-model.train_score_[-1], rel=1e-4)
    assert np.mean((stages[-1] - y) ** 2) < np.mean((before - y) ** 2) / 4


@pytest.mark.parametrize("kind", [GradientBoostingRegressor, GradientBoostingClassifier])
@pytest.mark.parametrize("rows", [slice(3000), slice(3001), slice(1000, 4000), slice(3000, 6000)], ids=str)
def test_a_warm_start_leaks_no_target_whichever_rows_it_has_seen(kind, rows, tmp_path):
    rng = np.random.default_rng(0)
    codes, x = rng.integers(1500, size=9000), rng.normal(size=9000)
    X, y = pd.DataFrame({"code": codes.astype(str), "x": x}), x + codes % 2 + rng.normal(size=9000)
    y = y > 0.5 if kind is GradientBoostingClassifier else y
    model = kind(n_estimators=20, warm_start=True).fit(X[:3000], y[:3000])
    first = model.score(X[6000:], y[6000:])
    for n_rounds in (40, 60):
        model.set_params(n_estimators=n_rounds).fit(X[rows], y[rows]).save(tmp_path / "m")
    assert dtcore.load(tmp_path / "m").score(X[6000:], y[6000:]) > first - 0.015
    assert len(model._predictor_.model.lookups) == (1 if rows == slice(3000) else 2)


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"n_estimators": 2}, LABELS == "low", "cannot lower n_estimators"),
        ({"n_estimators": "auto"}, LABELS == "low", "needs a number"),
        ({"monotonic_cst": {"size": 1}}, LABELS == "low", "cannot add to monotonic_cst"),
        ({"loss": lambda y, scores: (scores, 1)}, LABELS == "low", "cannot change the loss"),
        ({}, np.arange(600) % 3, "cannot add a class"),
    ],
)
def test_a_refused_warm_start_leaves_the_model(options, y, message):
    model = GradientBoostingClassifier(n_estimators=3, warm_start=True).fit(X, (LABELS == "low") * 1)
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(**options).fit(X, y * 1)
    assert (model.predict_proba(X) == before).all()


def squared(y, scores):
    return scores - y, 1


def logistic(y, scores):
    return expit(scores) - y, expit(scores) * expit(-scores)


def of_three_classes(y, scores):
    p = softmax(scores, axis=1)
    return p - np.eye(3)[y], 1.5 * p * (1 - p)


@pytest.mark.parametrize(("loss", "y"), [(squared, NUMBERS), (logistic, LABELS == "low"), (of_three_classes, LABELS)])
def test_a_function_with_a_built_in_losss_derivatives_gives_its_model(loss, y, tmp_path):
    kind, weights = GradientBoostingRegressor if loss is squared else GradientBoostingClassifier, np.linspace(1, 2, 600)
    own, usual = (kind(n_estimators=6, **options).fit(X, y, weights) for options in ({"loss": loss}, {}))
    assert own.decision_function(X) == pytest.approx(usual._scores(X), abs=1e-5)
    assert own.train_score_ == pytest.approx(usual.train_score_ - usual.train_score_[0], abs=1e-3)
    own.save(tmp_path / "m")
    loaded = dtcore.load(tmp_path / "m")
    assert loaded.loss == "custom" and (loaded.predict(X) == pickle.loads(pickle.dumps(own)).predict(X)).all()
    with pytest.raises(ValueError, match="set loss to it again"):
        loaded.fit(X, y)


@pytest.mark.parametrize("mean", [0.01, 3, 300])
def test_a_function_with_a_log_link_starts_from_the_mean(mean):
    y = np.random.default_rng(0).poisson(mean * np.exp(NUMBERS / 5))
    model = GradientBoostingRegressor(loss=lambda y, s: (np.exp(s) - y, np.exp(s)), n_estimators=5).fit(X, y)
    assert np.exp(model.predict(X)).mean() == pytest.approx(y.mean(), rel=0.1)


def test_a_function_stops_early_as_its_loss_would():
    own, usual = (GradientBoostingRegressor(loss=loss).fit(X, NUMBERS) for loss in (squared, "squared_error"))
    assert own.n_estimators_ == pytest.approx(usual.n_estimators_, rel=0.2)


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (lambda y, scores: scores - y, "must return"),
        (lambda y, scores: (y[:3], y[:3]), "in the shape of the scores"),
        (lambda y, scores: (scores * np.nan, 1), "gradient of the size nan"),
        (lambda y, scores: (scores - y, -1), "none may be negative"),
        (lambda y, scores: (scores - y, 0), "only hessians of 0"),
    ],
)
def test_a_faulty_function_is_named(loss, message):
    with pytest.raises((TypeError, ValueError), match=message):
        GradientBoostingRegressor(loss=loss).fit(X, NUMBERS)
