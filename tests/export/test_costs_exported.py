"""Every export of a model with costs decides as `predict` does, and shows the true probabilities."""

import copy
import json
from html import unescape

import pytest
from helpers import export_runners as runners
from helpers.costs import TWO, cheapest, models, tied
from helpers.export_models import probes

from dtcore import TreeClassifier

NOTE = "Least expected cost decides: bad taken for good costs 5, other errors 1"


@pytest.mark.parametrize("target", runners.RUNNERS)
def test_programs_decide_as_the_model_does(target, tmp_path):
    cases = {name: (model, probes(model, X, 25)) for name, (model, X) in models().items()}
    cases |= {f"tie {i}": (model, [{"x": 0.0}]) for i, model in enumerate(tied())}
    if target in ("c", "java", "duckdb", "sql in duckdb"):  # These take long for each model.
        cases = {name: cases[name] for name in ("fractional of 2", "forest of 4", "tie 1", "tie 5")}
    runners.check(target, cases, tmp_path)


def test_a_leaf_shows_its_decision_its_true_probability_and_the_reason():
    model = TreeClassifier(costs=TWO).fit({"x": [0] * 11 + [1] * 9}, ["bad"] * 3 + ["good"] * 17)
    assert model.export().splitlines() == [NOTE, "x <= 0.5: bad (11 rows, 27.3%)", "x > 0.5: good (9 rows, 100%)"]
    assert model.explain({"x": [0]}) == [f"{NOTE}\nx <= 0.5 (it is 0), so y = bad (11 rows, 27.3%)"]
    assert [(rule.prediction, rule.confidence) for rule in model.rules()] == [("bad", 3 / 11), ("good", 1)]
    assert model.export("rules").splitlines() == [NOTE, *map(str, model.rules())]
    assert json.loads(model.export("json"))["costs"] == [{"true": "bad", "predicted": "good", "cost": 5}]
    for text in (model.export("dot"), model.export("html"), model._repr_html_()):
        assert NOTE in text and "bad: 27.3%" in text
    pytest.importorskip("matplotlib")
    assert NOTE in (svg := model.export("svg")) and "bad: 27.3%" in svg


def test_every_node_and_explanation_follows_the_costs():
    for name in ("tree of 4", "smoothed of 4", "fractional of 4"):
        model, X = models()[name]
        nodes = json.loads(model.export("json"))["trees"][0]["nodes"]
        distributions = [model.tree_.node(node["id"]).distribution for node in nodes]
        assert [node["prediction"] for node in nodes] == cheapest(model, distributions)
        for node, distribution in zip(nodes, distributions, strict=True):
            assert node["probability"] == pytest.approx(distribution["abcd".index(node["prediction"])])
        assert [text.rpartition("y = ")[2][0] for text in model.explain(X)] == model.predict(X).tolist()


def test_the_note_is_short_and_escaped(tmp_path):
    assert models()["tree of 4"][0].export().splitlines()[0].endswith(", ... 1 more, other errors 1")
    whole = copy.copy(models()["tree of 2"][0]).set_params(costs={**TWO, ("good", "bad"): 2})
    assert whole.export().splitlines()[0].endswith("good taken for bad costs 2")
    model = TreeClassifier(costs={("<b>", "&]"): 2}).fit([[0], [1]], ["<b>", "&]"])
    for text in (model.export("html"), model._repr_html_(), model.export("dot")):
        assert "<b> taken" not in text and "<b> taken for &] costs 2" in unescape(text)
    runners.call(tmp_path, runners.tool("dot"), "-Tplain", text=model.export("dot"))
