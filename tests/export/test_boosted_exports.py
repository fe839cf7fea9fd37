"""Every export of a gradient-boosted model is run, and must agree with `predict`."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from helpers import export_runners as runners
from helpers.export_models import HOSTILE, probes, table

from dtcore import GradientBoostingClassifier, GradientBoostingRegressor


@cache
def cases():
    X, y, labels = table()
    small, found = {"n_estimators": 4, "max_leaf_nodes": 5, "learning_rate": 0.5}, {}

    def add(name, model, X, y):
        found[name] = model.fit(X, y), probes(model, X, 60)

    add("three classes", GradientBoostingClassifier(**small), X, labels)
    add("two classes with costs", GradientBoostingClassifier(costs={(True, False): 3}, **small), X, labels == "mid")
    add("one class", GradientBoostingClassifier(**small), X, ["a"] * len(y))
    add("poisson", GradientBoostingRegressor(loss="poisson", **small), X, np.exp(y / 3))
    with_sets, y, _ = table(sets=True)
    add("sets", GradientBoostingRegressor(max_features=None, **small), with_sets, y)

    rng = np.random.default_rng(0)
    many, few, grade = (rng.integers(n, size=1500) for n in (40, 3, 6))
    y = rng.normal(size=(40, 3))[many, few] + many / 20 + grade / 2
    X = {
        "it's": [f"{HOSTILE[k % 9]}{k}" if k else None for k in many.tolist()],
        "few": [[None, "a", "b"][k] for k in few],
        "grade": [[None, *"qwert"][k] for k in grade],
    }
    frame = pd.DataFrame(X).astype({"grade": pd.CategoricalDtype(list("qwert"), ordered=True)})
    for name, model, target in [
        ("derived", GradientBoostingRegressor(**small | {"n_estimators": 8}), y),
        ("derived with costs", GradientBoostingClassifier(costs={(2, 1): 4}, **small), np.digitize(y, [1.5, 3])),
    ]:
        found[name] = model.fit(frame, target), probes(model, X, 60)
        assert all(each in model.export() for each in ("rank(grade)", "it's, few)"))
    return found


@pytest.mark.parametrize("target", runners.RUNNERS)
def test_programs_predict_what_the_model_does(target, tmp_path):
    takes_sets = target not in ("sql in sqlite", "sql in duckdb", "onnx")
    runners.check(target, {name: case for name, case in cases().items() if takes_sets or name != "sets"}, tmp_path)


@pytest.mark.parametrize("target", ["python", "c", "java", "javascript", "sqlite", "duckdb", "postgres", "onnx"])
def test_the_most_rounds_that_auto_grows(target, tmp_path):
    X, _, labels = table()
    X = {"x": X["x"], "flag": X["flag"]}
    model = GradientBoostingClassifier(n_estimators=2000, max_leaf_nodes=2).fit(X, labels == "mid")
    runners.check(target, {"long": (model, probes(model, X, 10))}, tmp_path)


def test_json_holds_all_that_a_prediction_needs():
    model, _ = cases()["derived with costs"]
    found = json.loads(model.export("json"))
    assert (found["link"], len(found["baseline"]), len(found["lookups"])) == ("softmax", 3, 3)
    assert [tree["score"] for tree in found["trees"]] == [0, 1, 2] * 4


def test_text_names_the_baseline_and_each_round():
    model = GradientBoostingClassifier(n_estimators=1, learning_rate=1, l2_regularization=0)
    model.fit({"x": [0, 0, 1, 1]}, ["no", "no", "yes", "yes"])
    assert model.export().splitlines() == [
        "Before any round, the log odds of y = yes is 0",
        "",
        "Round 1 adds to the log odds of y = yes",
        "x <= 0.5: -1 (2 rows, weight 0.5)",
        "x > 0.5: 1 (2 rows, weight 0.5)",
    ]
