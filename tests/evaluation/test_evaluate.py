"""`evaluate`, against scikit-learn's metrics and a search of constant answers."""

import json
import math
import pickle
import tracemalloc
from functools import partial

import numpy as np
import pytest

import dtcore
from dtcore.cli.learners import LEARNERS
from dtcore.evaluation.metrics import all_scores

metrics = pytest.importorskip("sklearn.metrics")
approx = partial(pytest.approx, rel=1e-9, abs=1e-12, nan_ok=True)


def noisy(seed, n_classes=0, n_rows=240):
    """Training rows, and others with weights for odd seeds. Few distinct cells make ties."""
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 5, (n_rows, 3)).astype(float)
    y = np.exp(X[:, 0] / 3 + rng.normal(size=n_rows) / 2)
    if n_classes:
        y = np.array(list("abcdefgh"))[np.minimum(y, n_classes - 1).astype(int)]
    weights = rng.choice([0, 0.3, 1, 7], n_rows // 2) if seed % 2 else None
    return (X[::2], y[::2]), (X[1::2], y[1::2], weights)


def learners(task):
    return [kinds[task] for kinds in LEARNERS.values() if task in kinds]


@pytest.mark.parametrize("kind", learners("classify"))
@pytest.mark.parametrize(("seed", "n_classes"), [(0, 2), (1, 2), (2, 4), (3, 4)])
def test_classifiers_agree_with_scikit_learn(kind, seed, n_classes):
    training, (X, y, w) = noisy(seed, n_classes)
    model = kind(random_state=0, **({"n_estimators": 5} if "n_estimators" in kind().get_params() else {}))
    result = model.fit(*training).evaluate(X, y, w)
    predicted, p, classes = model.predict(X), model.predict_proba(X), model.classes_
    areas = [metrics.roc_auc_score(y == c, p[:, j], sample_weight=w) for j, c in enumerate(classes)]
    is_impossible = (p[y[:, None] == classes] == 0) & (True if w is None else w > 0)
    assert result.scores == approx(
        {
            "accuracy": metrics.accuracy_score(y, predicted, sample_weight=w),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted, sample_weight=w),
            "auc": areas[1] if n_classes == 2 else np.mean(areas),
            "log_loss": math.inf if is_impossible.any() else metrics.log_loss(y, p, sample_weight=w),
        }
    )
    shares = [np.average(y == c, weights=w) for c in classes]
    entropy = metrics.log_loss(y, [shares] * len(y), sample_weight=w)
    assert list(result.baseline.values()) == approx([max(shares), 1 / n_classes, 0.5, entropy])
    precision, recall, *_ = metrics.precision_recall_fscore_support(y, predicted, sample_weight=w, zero_division=np.nan)
    assert result.recall == approx(dict(zip(classes, recall, strict=True)))
    assert result.precision == approx(dict(zip(classes, precision, strict=True)))
    assert result.confusion_matrix == approx(metrics.confusion_matrix(y, predicted, sample_weight=w))


def boosting(**options):
    return dtcore.GradientBoostingRegressor(n_estimators=20, learning_rate=0.2, **options)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("model", "judged_by"),
    [
        *((kind(random_state=0), "rmse") for kind in learners("regress")),
        (dtcore.TreeRegressor(criterion="poisson"), "poisson_deviance"),
        (dtcore.OptimizedTreeRegressor(criterion="poisson"), "poisson_deviance"),
        (boosting(loss="poisson"), "poisson_deviance"),
        (boosting(loss="gamma"), "gamma_deviance"),
        (boosting(loss="absolute_error"), "mae"),
        (boosting(loss="quantile", quantile=0.9), "pinball_loss"),
    ],
)
def test_regressors_agree_with_scikit_learn_and_no_constant_beats_the_baseline(model, judged_by, seed):
    training, (X, y, w) = noisy(seed)
    result = model.fit(*training).evaluate(X, y, w)
    oracles = {
        "r2": metrics.r2_score,
        "rmse": lambda *rows, **weights: metrics.mean_squared_error(*rows, **weights) ** 0.5,
        "mae": metrics.mean_absolute_error,
        "pinball_loss": partial(metrics.mean_pinball_loss, alpha=0.9),
        "poisson_deviance": metrics.mean_poisson_deviance,
        "gamma_deviance": metrics.mean_gamma_deviance,
    }
    names = {"r2", "rmse", "mae", judged_by}
    assert result.scores == approx({name: oracles[name](y, model.predict(X), sample_weight=w) for name in names})
    assert result.judged_by == judged_by and result.baseline["r2"] == 0
    constants = y if judged_by in ("mae", "pinball_loss") else [np.average(y, weights=w)]
    least = min(oracles[judged_by](y, np.full(len(y), constant), sample_weight=w) for constant in constants)
    assert result.baseline[judged_by] == approx(least)


def test_a_quantile_model_is_judged_by_the_loss_that_it_was_fitted_with():
    training, rows = noisy(0, n_rows=2000)
    result = boosting(loss="quantile", quantile=0.95).fit(*training).set_params(quantile=0.1).evaluate(*rows)
    assert result.scores["r2"] < 0 and result.beats_baseline and "the 0.95 quantile" in str(result)


def test_a_deviance_that_is_infinite_or_undefined():
    X, model = [[0], [1]], dtcore.TreeRegressor(criterion="poisson").fit([[0], [1]], [1, 4])
    assert model.evaluate(X, [0, 4]).scores["poisson_deviance"] == approx(1)
    result = model.evaluate(X, [-1, 4])
    assert result.judged_by == "rmse" and "no poisson_deviance: it has no meaning for the target -1" in str(result)


@pytest.mark.parametrize("seed", range(6))
def test_the_mean_cost_stands_beside_that_of_the_cheapest_class(seed):
    training, (X, y, w) = noisy(seed, 3)
    costs = {("a", "c"): 9, ("c", "a"): 0.2, ("b", "c"): seed, ("a", "a"): 0.5}
    model = dtcore.TreeClassifier(max_depth=2, costs=costs).fit(*training)
    result = model.evaluate(X, y, w)

    def cost(predicted):
        return np.average([costs.get((t, p), t != p) for t, p in zip(y, predicted, strict=True)], weights=w)

    assert result.scores["cost"] == approx(cost(model.predict(X))) and result.judged_by == "cost"
    assert result.baseline["cost"] == approx(min(cost([c] * len(y)) for c in "abc"))


def test_class_weights_change_what_a_model_is_judged_by_and_not_the_baseline():
    training, rows = noisy(0, 2, 2000)
    plain, weighted = (dtcore.TreeClassifier(max_depth=1, class_weight=each) for each in (None, "balanced"))
    plain, weighted = plain.fit(*training).evaluate(*rows), weighted.fit(*training).evaluate(*rows)
    assert weighted.baseline == plain.baseline and weighted.scores["accuracy"] < weighted.baseline["accuracy"]
    assert (plain.judged_by, plain.beats_baseline) == ("accuracy", False)
    assert (weighted.judged_by, weighted.beats_baseline) == ("balanced_accuracy", True)


def test_a_dict_of_class_weights_is_judged_by_those_weights():
    X, y = [[0], [0], [0], [1], [1]], ["a", "a", "b", "a", "b"]
    for even in ({}, {"b": 1}, {"a": 2, "b": 2}):
        assert dtcore.TreeClassifier(class_weight=even).fit(X, y).evaluate(X, y).judged_by == "accuracy"
    result = dtcore.TreeClassifier(class_weight={"b": 1.5}).fit(X, y).evaluate([*X, [0]], [*y, "c"], [1, 1, 1, 1, 2, 1])
    name = result.judged_by
    assert (name, result.scores[name], result.baseline[name]) == (
        "weighted_accuracy",
        approx(5 / 8.5),
        approx(4.5 / 8.5),
    )
    assert dtcore.TreeClassifier(class_weight={"b": 0}).fit(X, y).evaluate([[1]], ["b"]).scores[name] == 0


def test_luck_with_a_rare_class_is_no_clear_lead():
    model = dtcore.TreeClassifier(class_weight="balanced").fit([[0], [1]], ["a", "b"])
    assert "may be chance" in str(model.evaluate([[0], [1]] * 100 + [[1]], ["a"] * 200 + ["b"]))


def test_a_constant_model_does_not_beat_the_baseline_by_rounding():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, y, w = np.zeros((50, 1)), rng.normal(size=50), rng.random(50)
        assert not dtcore.TreeRegressor().fit(X, y, w).evaluate(X, y, w).beats_baseline
        assert not dtcore.TreeClassifier().fit(X, y > 0, w).evaluate(X, y > 0, w).beats_baseline


ABC = dtcore.TreeClassifier().fit([[0], [1], [2]], ["a", "b", "c"])


def test_classes_that_the_model_or_the_rows_lack():
    result = ABC.evaluate([[0], [0], [1], [1], [0]], ["a", "z", "b", "new", "z"])
    assert result.classes == ["a", "b", "c", "new", "z"]
    assert result.recall == approx({"a": 1, "b": 1, "c": math.nan, "new": 0, "z": 0})
    assert result.confusion_matrix[:, :2].tolist() == [[1, 0], [0, 1], [0, 0], [0, 1], [2, 0]]
    auc = (0.75 + 0.875 + 0.5 + 0.5) / 4
    assert result.scores == approx({"accuracy": 0.4, "balanced_accuracy": 0.5, "auc": auc, "log_loss": math.inf})
    assert "such as z, is in 3 rows" in str(result) and "in 3 rows the true class got the probability 0" in str(result)
    figures = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert figures["log_loss"] is None and figures["baseline"]["accuracy"] == 0.4
    assert figures["classes"][2] == {"class": "c", "rows": 0, "recall": None, "precision": None}
    assert figures["confusion"][-1] == {"true": "z", "predicted": "a", "rows": 2}


@pytest.mark.parametrize(
    ("y", "unseen"), [(["no", "yes"], ["no", "yes"]), ([0.5, 1], [0.5]), ([0, "x"], ["x"]), ([0, math.inf], ["inf"])]
)
def test_labels_of_another_type_are_named(y, unseen):
    result = dtcore.TreeClassifier().fit([[0], [1]], [0, 1]).evaluate([[0], [1]], y)
    assert result.classes == [0, 1, *unseen] and f"never saw, such as {unseen[0]}," in str(result)


@pytest.mark.parametrize(
    ("y", "weights", "cause"),
    [
        ([1, math.nan], None, "missing in row 1"),
        (["a", None], None, "row 1"),
        (["a"], None, "y has 1"),
        (["a", "b"], [0, 0], "zero"),
    ],
)
def test_bad_rows_are_refused(y, weights, cause):
    with pytest.raises(ValueError, match=cause):
        ABC.evaluate([[0], [1]], y, weights)


def test_rows_without_weight_count_for_nothing():
    result = ABC.evaluate([[0], [1], [0]], ["a", "b", "c"], [1, 1, 0])
    assert (result.n_rows, result.scores["log_loss"], result.scores["balanced_accuracy"]) == (2, 0, 1)


def test_one_class_and_a_constant_target():
    result = ABC.evaluate([[0], [1]], ["a", "a"])
    assert "auc" not in result.scores and result.baseline["accuracy"] == 1 and "have one class" in str(result)
    result = dtcore.TreeRegressor().fit([[0]], [0.1]).evaluate([[0]] * 3, [0.1] * 3)
    assert result.scores == result.baseline == {"r2": 1, "rmse": 0, "mae": 0} and not hasattr(result, "recall")


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_scores_do_not_depend_on_the_units(scale):
    (X, y), _ = noisy(0)
    plain = dtcore.TreeRegressor(max_depth=1).fit(X, y).evaluate(X, y)
    scaled = dtcore.TreeRegressor(max_depth=1).fit(X, y * scale).evaluate(X, y * scale, np.full(len(y), 1e250))
    assert scaled.scores["rmse"] / scale == approx(plain.scores["rmse"]) and scaled.beats_baseline


def test_thousands_of_classes_take_little_memory_and_few_lines():
    y = np.arange(20_000) % 4000
    model = dtcore.TreeClassifier(max_depth=6).fit(y[:, None], y)
    tracemalloc.start()
    result = model.evaluate(y[:, None], y)
    text, peak = str(result), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6 and len(text.splitlines()) < 60 and "3,970 more" in text and "commonest errors" in text
    assert result.scores["accuracy"] == model.score(y[:, None], y) and "auc" not in result.scores
    assert result.scores["log_loss"] == approx(model.cross_entropy(y[:, None], y) * math.log(2))


def test_the_result_is_read_only_and_labels_stay_text():
    y = ["<script>$x$", "two\nlines\x1b", "long" * 99]
    result = dtcore.TreeClassifier().fit([[0], [1], [2]], y).evaluate([[0], [1], [2]], y)
    assert "<script" not in result._repr_html_() and "&lt;script&gt;" in result._repr_html_()
    assert r"'two\nlines\x1b'" in str(result) and "long" * 9 not in str(result)
    result.scores["accuracy"] = 0
    with pytest.raises(AttributeError):
        result.scores = {}
    assert result.scores["accuracy"] == 1 and repr(pickle.loads(pickle.dumps(result))) == str(result)


@pytest.mark.parametrize("aim", ["accuracy", "balanced_accuracy", "rmse", "mae"])
def test_the_standard_error_is_the_spread_of_the_gain_over_samples(aim):
    kind = dtcore.TreeClassifier if "accuracy" in aim else dtcore.TreeRegressor
    training, rows = noisy(1, 2 if "accuracy" in aim else 0, 2000)
    predictions, rng = kind().fit(*training)._predictions(*rows).present(), np.random.default_rng(0)
    samples = [
        all_scores(predictions.take(rng.integers(len(predictions.true), size=len(predictions.true))))
        for _ in range(300)
    ]
    score, power = all_scores(predictions)[aim], 2 if aim == "rmse" else 1
    spread = np.std([scores[aim].model ** power - scores[aim].baseline ** power for scores in samples])
    assert score.standard_error * (score.model + score.baseline) ** (power - 1) == pytest.approx(spread, rel=0.15)


def test_a_lead_that_may_be_chance_is_called_so():
    X, y = [[0], [0], [1], [1], [1]], ["a", "a", "b", "a", "b"]
    few, many = ABC.evaluate(X, y), ABC.evaluate(X * 100, y * 100)
    assert few.beats_baseline and "may be chance" in str(few) and "better than the baseline." in str(many)
