"""Rules, explanations and JSON say what the model does."""

import json

import numpy as np
import pytest
from helpers.export_models import wrap, zoo
from helpers.random_trees import NUMBERS, Spec, build, chain, greater

import dtcore
from dtcore.data.instants import to_seconds


def absent(cell):
    return cell is None or cell != cell


def meets(condition, row):
    query, cell = condition.query, row[condition.query.column]
    if absent(cell):
        return condition.missing
    if query.kind == "greater":
        return ((to_seconds(cell) if query.instants else cell) > query.values[0]) == condition.answer
    return (query.values[0] in cell if query.kind == "contains" else cell in query.values) == condition.answer


@pytest.mark.parametrize("name", ["tree", "smoothed", "sets", "hostile", "extremes", "root", "model tree"])
def test_each_row_meets_one_rule_which_gives_its_prediction(name):
    model, rows = zoo()[name]
    rules = model.rules()
    assert len(rules) == model.get_n_leaves()
    assert sum(rule.support for rule in rules) == model.tree_.root.weight
    for row, expected in zip(rows[::3], model.predict(rows[::3]).tolist(), strict=True):
        (rule,) = [rule for rule in rules if all(meets(each, row) for each in rule.conditions)]
        if name != "model tree":
            assert rule.prediction == expected
            assert rule.confidence == pytest.approx(model.predict_proba([row]).max())
        else:
            f = rule.prediction
            terms = (slope * (f.if_missing[k] if absent(row[k]) else row[k]) for k, slope in f.coefficients.items())
            assert np.clip(f.intercept + sum(terms), *f.bounds) == pytest.approx(expected)


def test_rules_merge_intervals_and_categories():
    model = dtcore.TreeClassifier().fit({"x": [1, 2, 3, 3, 4]}, list("abccd"))
    assert model.export("rules").splitlines() == [
        "IF x <= 1.5 THEN y = a (support 1, confidence 100.0%)",
        "IF 1.5 < x <= 2.5 THEN y = b (support 1, confidence 100.0%)",
        "IF 2.5 < x <= 3.5 THEN y = c (support 2, confidence 100.0%)",
        "IF x > 3.5 THEN y = d (support 1, confidence 100.0%)",
    ]
    assert model.export("rules", max_rules=1).splitlines() == [str(model.rules()[2]), "... 3 more rules"]
    model = dtcore.TreeRegressor(categorical_split="equals").fit({"c": list("abcc")}, 1e9 + np.array([0, 9, 3, 3]))
    assert "IF c not in {'a', 'b'} THEN y = 1000000003 (support 2)" in map(str, model.rules())
    model = dtcore.TreeClassifier().fit({"x": [7, 7, None, None]}, [0, 0, 1, 1])
    assert [str(rule.conditions[0]) for rule in model.rules()] == ["x is not missing", "x is missing"]
    assert max(len(rule.conditions) for rule in wrap(chain(2999)).rules()) == 2


def test_explanations():
    X = {"age": [20, 30, 40, 50, 60], "job": ["cook", "cook", "cook", "pilot", "cook"]}
    model = dtcore.TreeClassifier().fit(X, ["no", "no", "yes", "no", "yes"])
    assert model.explain([{"age": 22}, {"age": 45, "job": "baker"}, {"job": "pilot"}]) == [
        "age <= 35 (it is 22), so y = no (2 rows, 100%)",
        "age > 35 (it is 45), then job != 'pilot' (it is a new category), so y = yes (2 rows, 100%)",
        "age > 35 is assumed (it is missing), then job == 'pilot', so y = no (1 row, 100%)",
    ]
    spreading = wrap(build(greater(0, 1, Spec((1, 0)), Spec((0, 3)), missing=-2), NUMBERS))
    assert spreading.explain([{}])[0].splitlines() == [
        "75.0% of the row: x0 > 1 is assumed (it is missing), so y = 1 (3 rows, 100%)",
        "25.0% of the row: x0 <= 1 is assumed (it is missing), so y = 0 (1 row, 100%)",
        "In all, y = 1",
    ]


def test_every_explanation_ends_with_the_prediction():
    for name, (model, rows) in zoo().items():
        if hasattr(model, "classes_") and not name.startswith("hostile"):
            for text, label in zip(model.explain(rows[::9]), model.predict(rows[::9]).tolist(), strict=True):
                assert text.rpartition("y = ")[2].split()[0] == str(label), name
        assert "IF " in model.export("rules") and json.loads(model.export("json"))["model"] == type(model).__name__


@pytest.mark.parametrize("name", ["tree", "multiway", "hostile", "extremes"])
def test_json_is_enough_to_predict(name):
    model, rows = zoo()[name]
    nodes = json.loads(model.export("json"), parse_constant=pytest.fail)["trees"][0]["nodes"]
    for row, expected in zip(rows, model.predict(rows).tolist(), strict=True):
        node = nodes[0]
        while "children" in node:
            if absent(cell := row[node["column"]]):
                onward = node["missing"]
            elif node["asks"] == "greater":
                threshold = node["threshold"]
                onward = node["children"][cell > (float(threshold["float"]) if type(threshold) is dict else threshold)]
            elif node["asks"] == "missing":
                onward = node["children"][0]
            else:
                pairs = zip(node["children"], node["categories"], strict=True)
                onward = next((child for child, levels in pairs if cell in levels), node["other"])
            node = nodes[onward]
        assert node["prediction"] == expected


def test_a_rule_counts_many_rare_categories():
    X = {"word": ["a", "a", "b", "b", "c", "c", "c", *(f"w{i}" for i in range(12)), *["d"] * 40]}
    rules = dtcore.TreeClassifier(min_samples_level=2).fit(X, [0] * 4 + [1] * 15 + [0] * 40).rules()
    assert [str(rule.conditions[0]) for rule in rules] == [
        "word not in {'c', any of 12 rare categories}",
        "word in {'c', any of 12 rare categories}",
    ]
    assert len(rules[1].conditions[0].query.values) == 13
