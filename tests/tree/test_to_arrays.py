"""`to_arrays` is enough to predict: a walker that knows nothing else of dtcore agrees with the model."""

import datetime as dt

import numpy as np
import pytest
from helpers.export_models import table, zoo
from sklearn.tree import DecisionTreeClassifier

import dtcore

NAMES = [
    "value",
    "children_left",
    "children_right",
    "feature",
    "kind",
    "threshold",
    "edge_start",
    "edges",
    "level_start",
    "levels",
    "level_child",
    "missing_child",
    "unseen_child",
    "n_node_samples",
    "weighted_n_node_samples",
    "impurity",
]
TREES = ["tree", "multiway", "fractional", "smoothed", "c45", "regression", "root", "extremes", "hostile", "sets"]
TREES += [f"{sets}every query {seed}" for sets in ("", "sets and ") for seed in (0, 1)]


def walk(a, row, node=0):
    """`a` has the arrays as lists."""
    kind, left, right = a["kind"][node], a["children_left"][node], a["children_right"][node]
    if kind == "leaf":
        return a["value"][node][0]
    x, listed = row[a["feature"][node]], slice(*a["level_start"][node : node + 2])
    if isinstance(x, dt.datetime):
        x = x.replace(tzinfo=dt.UTC).timestamp()
    if x is None or x != x:
        child = a["missing_child"][node]
    elif kind == "greater":
        child = right if x > a["threshold"][node] else left
    elif kind == "intervals":
        child = left + sum(x > edge for edge in a["edges"][slice(*a["edge_start"][node : node + 2])])
    elif kind == "category":
        child = dict(zip(a["levels"][listed], a["level_child"][listed], strict=True)).get(x, a["unseen_child"][node])
    elif kind == "contains":
        child = right if any(level in x for level in a["levels"][listed]) else left
    else:
        assert kind == "missing"
        child = left
    if child != -2:
        return a["value"][node][0] if child == -1 else walk(a, row, child)
    weights = a["weighted_n_node_samples"][left : right + 1]
    parts = [[w / sum(weights) * v for v in walk(a, row, child)] for child, w in enumerate(weights, left)]
    return [sum(terms) for terms in zip(*parts, strict=True)]


def walked(tree, names, rows):
    a = {name: array.tolist() for name, array in tree.to_arrays().items()}
    return np.array([walk(a, [row[name] for name in names]) for row in rows])


def predicted(model, rows):
    return model.predict_proba(rows) if hasattr(model, "classes_") else model.predict(rows)[:, None]


@pytest.mark.parametrize("name", TREES)
def test_the_arrays_alone_predict_as_the_tree_does(name):
    model, rows = zoo()[name]
    arrays = model.tree_.to_arrays()
    assert list(arrays) == NAMES
    spreads = -2 in arrays["missing_child"] or -2 in arrays["unseen_child"]
    found = walked(model.tree_, model._schema_.names, rows)
    np.testing.assert_allclose(found, predicted(model, rows), rtol=1e-13 * spreads, atol=0)


@pytest.mark.parametrize("name", ["forest", "fractional forest", "regression forest"])
def test_a_forest_is_the_mean_of_its_trees(name):
    model, rows = zoo()[name]
    found = np.mean([walked(tree, model.feature_names_in_, rows) for tree in model.trees_], axis=0)
    np.testing.assert_allclose(found, predicted(model, rows), rtol=1e-13)


def test_boosted_trees_add_up_to_the_prediction_less_a_constant():
    X, y, _ = table()
    model, rows = dtcore.GradientBoostingRegressor(n_estimators=5).fit(X, y), zoo()["tree"][1]
    steps = sum(walked(tree, list(X), rows) for tree in model.trees_)
    assert np.ptp(steps) > 0.1 and np.ptp(predicted(model, rows) - steps) < 1e-13


def test_names_from_scikit_learn_keep_their_meaning():
    X, y, weights = np.arange(6.0)[:, None], [0, 0, 0, 1, 1, 0], [1, 2, 1, 3, 1, 1]
    ours = dtcore.TreeClassifier(max_depth=1).fit(X, y, weights).tree_.to_arrays()
    theirs = DecisionTreeClassifier(max_depth=1, criterion="entropy").fit(X, y, weights).tree_
    for name in ("children_left", "children_right", "value", "n_node_samples", "weighted_n_node_samples", "impurity"):
        assert ours[name] == pytest.approx(getattr(theirs, name)), name
    assert (ours["feature"][0], ours["threshold"][0]) == (theirs.feature[0], theirs.threshold[0])


@pytest.mark.parametrize("name", ["smoothed", "every query 1"])
def test_writing_to_the_arrays_cannot_change_the_model(name):
    model, rows = zoo()[name]
    before, kept = predicted(model, rows), {name: each.copy() for name, each in model.tree_.to_arrays().items()}
    for array in model.tree_.to_arrays().values():
        assert not array.flags.writeable
        array.setflags(write=True)
        array[...] = 10**9
    np.testing.assert_equal(model.tree_.to_arrays(), kept)
    assert (predicted(model, rows) == before).all()


def test_trust_cannot_be_made_writable():
    with pytest.raises(ValueError, match="WRITEABLE"):
        zoo()["smoothed"][0].tree_.trust.setflags(write=True)


def test_too_many_values_are_refused_and_can_be_left_out(monkeypatch):
    monkeypatch.setattr("dtcore.tree.to_arrays.MAX_CELLS", 10)
    tree = zoo()["tree"][0].tree_
    with pytest.raises(ValueError, match=r"x 3 classes would pass 10 cells; call to_arrays\(value=False\)"):
        tree.to_arrays()
    assert list(tree.to_arrays(value=False)) == NAMES[1:]
