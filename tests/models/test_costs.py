"""Costs change decisions as the oracle says, and nothing else."""

import copy
import datetime as dt
import pickle
import tracemalloc

import numpy as np
import pytest
from helpers.costs import FOUR, TWO, cheapest, models, table, tied
from sklearn.base import clone

import dtcore
from dtcore import ForestClassifier, TreeClassifier
from dtcore.models.costs import CostSensitive
from dtcore.models.model import snapshot
from dtcore.storage import read_model, write_model

X, Y = table(["bad", "good"])


def assert_cheapest(model, X):
    assert model.predict(X).tolist() == cheapest(model, model.predict_proba(X))


def test_decisions_change_and_probabilities_do_not():
    for name, (model, X) in models().items():
        y = table(model.classes_)[1]
        plain, predicted = clone(model).set_params(costs=None).fit(X, y), model.predict(X)
        assert_cheapest(model, X)
        assert (predicted != plain.predict(X)).any(), name
        assert model.predict_proba(X).tolist() == plain.predict_proba(X).tolist()
        assert model.score(X, y) == np.mean(predicted == y)
        alone = [model.predict({column: cells[i : i + 1] for column, cells in X.items()})[0] for i in range(10)]
        assert alone == predicted[:10].tolist()
        assert model.predict({column: [] for column in X}).shape == (0,)


def test_ties_go_to_the_first_class_whatever_the_rounding():
    assert [model.predict({"x": [0.0]})[0] for model in tied()] == ["a"] * len(tied())


@pytest.mark.parametrize("unit", [1e-300, 1e-13, 1e300])
def test_the_unit_does_not_matter_when_every_error_is_listed(unit):
    model = models()["forest of 2"][0]
    scaled = copy.copy(model).set_params(costs={("bad", "good"): 5 * unit, ("good", "bad"): unit})
    assert scaled.predict(X).tolist() == model.predict(X).tolist()


@pytest.mark.parametrize("costs", [{}, {("bad", "good"): 1, ("good", "good"): 0.0}])
def test_default_costs_are_no_costs(costs):
    model, plain = (ForestClassifier(n_estimators=2, random_state=0, costs=each).fit(X, Y) for each in (costs, None))
    assert model.predict(X).tolist() == plain.predict(X).tolist()
    assert all(model.export(format) == plain.export(format) for format in ("text", "json", "python"))


@pytest.mark.parametrize("n_classes", [3, 150])
@pytest.mark.parametrize("seed", range(3))
def test_random_costs(n_classes, seed, monkeypatch):
    """Many classes take another path, and leaves with a row of each of them make long ties."""
    monkeypatch.setattr("dtcore.tree.decide.MAX_CELLS", 2000)
    rng, (X, y) = np.random.default_rng(seed), table(range(n_classes), 300)
    pairs = rng.choice([0, 1, n_classes - 1, n_classes // 2], (6, 2)).tolist()
    costs = {(a, b): 0.25 if a == b else rng.choice([0.25, 0.5, 3, 40]) for a, b in pairs}
    options = {"costs": costs, "random_state": seed, "max_depth": [1, 4, None][seed]}
    assert_cheapest(TreeClassifier(**options).fit(X, y), X)
    assert_cheapest(TreeClassifier(missing="fractional", smoothing="em", **options).fit(X, y), X)
    forest = ForestClassifier(n_estimators=25, missing="fractional", oob_score=True, **options).fit(X, y)
    assert_cheapest(forest, X)
    assert forest.oob_score_ == np.mean(cheapest(forest, forest.oob_decision_function_) == y)


@pytest.mark.parametrize("model", [TreeClassifier(), ForestClassifier(n_estimators=2)], ids=repr)
def test_very_many_classes_need_little_memory(model):
    x = np.arange(5000.0)[:, None]
    model.set_params(costs={(1, 0): 9}, max_leaf_nodes=1000, n_jobs=1, random_state=0).fit(x, np.arange(5000))
    tracemalloc.start()
    model.predict(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000 * 5000  # An eighth of rows x classes.


def test_copies_and_members_follow_the_costs():
    tree = TreeClassifier(costs=TWO, min_samples_leaf=8).fit(X, Y)
    held = table(["bad", "good"], 100)
    for model in (tree, tree.prune(*held), tree.smooth(*held), tree, *models()["forest of 2"][0].estimators_):
        assert model.costs == TWO
        assert_cheapest(model, X)


def test_a_predictor_of_another_kind_is_decided_by_its_probabilities():
    class Listed(dtcore.DecisionListClassifier, CostSensitive):
        pass

    model = Listed().fit(X, Y)
    model.costs = TWO
    assert_cheapest(model, X)


def test_files_pickles_and_copies_keep_the_costs(tmp_path):
    for model, X in (models()["smoothed of 2"], models()["forest of 4"]):
        expected = model.predict(X).tolist()
        model.save(tmp_path / "model")
        twins = [pickle.loads(pickle.dumps(each)) for each in (model, snapshot(model))]
        for twin in (dtcore.load(tmp_path / "model"), copy.deepcopy(model), *twins):
            assert twin.costs == model.costs and twin.predict(X).tolist() == expected
        assert b"dtcore.tree" not in pickle.dumps(model) and b"dtcore.models.costs" not in pickle.dumps(model)


def test_a_file_whose_costs_do_not_fit_its_classes_is_refused(tmp_path):
    models()["tree of 2"][0].save(path := tmp_path / "model")
    kind, state = read_model(path)
    write_model(path, kind, {**state, "options": {"costs": FOUR}})
    with pytest.raises(ValueError, match="not a sound TreeClassifier: costs names 'a'"):
        dtcore.load(path)


def test_new_costs_apply_at_once_and_everywhere(tmp_path):
    model = TreeClassifier(max_depth=3).fit(X, Y)
    for costs in (TWO, {("good", "bad"): 4}, None):
        fresh = TreeClassifier(max_depth=3, costs=costs).fit(X, Y)
        model.set_params(costs=costs).save(tmp_path / "model")
        for each in (model, dtcore.load(tmp_path / "model")):
            assert each.predict(X).tolist() == fresh.predict(X).tolist() and each.export("c") == fresh.export("c")
    model.set_params(costs=dict(TWO)).predict(X)
    model.costs["bad", "good"] = 0.1
    assert_cheapest(model, X)
    for costs in (FOUR, {("bad", "good"): -1}):
        model.set_params(costs=costs)
        for use in (lambda: model.predict(X), model.export, lambda: model.save(tmp_path / "model")):
            with pytest.raises(ValueError, match=r"^costs"):
                use()


@pytest.mark.parametrize(
    ("labels", "pair"),
    [
        ([0, 1], (np.int8(1), 0.0)),
        ([False, True], (1, 0)),
        ([b"a", b"b"], (b"b", "a")),
        ([dt.date(2020, 1, 1), dt.date(2021, 1, 1)], (dt.date(2021, 1, 1), np.datetime64("2020-01-01"))),
    ],
)
def test_labels_match_as_in_class_weight(labels, pair, tmp_path):
    model = TreeClassifier(costs={pair: np.float32(3)}).fit([[0]] * 3, [labels[0], *labels])
    model.save(tmp_path / "model")
    assert model.predict([[0]])[0] == dtcore.load(tmp_path / "model").predict([[0]])[0] == model.classes_[1]


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ([[0, 5], [1, 0]], "costs must be None or a dict"),
        ({"bad": 5}, "must be a pair .*, not 'bad'"),
        ({("bad", "good", "bad"): 5}, "must be a pair"),
        *[({("bad", "good"): cost}, r"costs\[\('bad', 'good'\)\] must be") for cost in (-1, np.nan, np.inf, "5", True)],
        ({("bad", "god"): 5, ("good", "bad"): 1}, "names 'god' in .* not among the classes"),
        ({("bad", "good"): 5, (b"bad", "good"): 2}, "twice"),
        ({("bad", "good"): 0, ("good", "bad"): 0}, "every cost zero"),
        ({("bad", "bad"): 1, ("good", "good"): 1}, "no error dearer"),
        ({("bad", "bad"): 2}, r"right answer \('bad', 'bad'\) cost 2, more than the error .* costs 1"),
        ({("bad", "bad"): 0.5, ("bad", "good"): 0.25}, "which costs 0.25"),
    ],
)
def test_an_impossible_cost_is_named_before_growth(costs, message, monkeypatch):
    for kind in (TreeClassifier, ForestClassifier):
        monkeypatch.setattr(kind, "_learn", None)
        with pytest.raises(ValueError, match=message):
            kind(costs=costs).fit(X, Y)
