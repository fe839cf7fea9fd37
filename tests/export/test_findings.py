"""What a picture says of each branch and node is what the model does."""

import numpy as np
import pandas as pd
import pytest
from helpers.export_models import zoo

import dtcore
from dtcore.export.pictures.diagram import View, diagram
from dtcore.tree.describe import category_branches

CONTRACTS = ["monthly", "one year", "two years"]


def churn(labels=("no", "yes")):
    X = {"contract": [CONTRACTS[0]] * 10 + CONTRACTS[1:] * 4}
    return X, pd.Series([labels[k] for k in [1] * 6 + [0] * 11 + [1]], name="churn")


def drawn(model, **options):
    return diagram(model._subject("png"), View(**options))


def arrows(model, **options):
    return [arrow.label.replace("\xa0", " ") for box in drawn(model, **options).boxes for arrow in box.arrows]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"categorical_split": "regularized"},
        {"categorical_split": "multiway"},
        {"min_samples_level": 8},
        {"queries": [dtcore.Query.isin("c", [f"c{k}" for k in range(1, 30, step)]) for step in (2, 3, 5)]},
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_a_branch_names_just_the_levels_that_go_down_it(options, seed):
    rng = np.random.default_rng(seed)
    codes = rng.geometric(0.15, 400)
    cells = [None if k == 3 else f"c{k}" for k in codes]
    model = dtcore.TreeRegressor(**options).fit({"c": cells}, np.sin(codes) + rng.normal(size=400) / 9)
    probes = [*sorted(set(cells) - {None}), "new"]
    passes = model.decision_path({"c": probes}).toarray()
    tree = model._subject().model
    found = category_branches(tree, range(tree.node_count), None)
    assert found
    for node, branches in found.items():
        for child, branch in enumerate(branches, tree.first_child[node]):
            expected = {probes[row] for row in np.flatnonzero(passes[:, child])}
            assert {*branch.levels, *["new"] * branch.takes_new} == expected and not branch.n_unnamed
    for node, branches in category_branches(tree, range(tree.node_count), 2).items():
        assert branches == [whole._replace(levels=whole.levels[:2]) for whole in found[node]]


def test_a_few_levels_are_named():
    queries = [dtcore.Query.isin("contract", CONTRACTS[1:]), dtcore.Query.equals("contract", "two years")]
    model = dtcore.TreeClassifier(queries=queries).fit(*churn())
    assert arrows(model) == ["monthly *", "one year, two years", "one year", "two years"]
    assert drawn(model).footnotes == ("* New categories go this way too.",)
    assert "contract: monthly" in model._repr_html_() and "contract: monthly" in model.export("html")
    assert model.export("text").startswith("contract == 'monthly' or a new category: yes")


def test_all_levels_on_request():
    levels = [f"c{i:02}" for i in range(30)]
    model = dtcore.TreeClassifier().fit({"c": levels * 30}, np.arange(900) % 30 < 12)
    assert arrows(model, max_levels=12) == ["any of 18 others *", ", ".join(levels[:12])]
    assert arrows(model, max_levels=1) == ["c12 +17 more *", "c00 +11 more"]
    for format in ("dot", "html"):
        assert all(level in model.export(format, max_levels=None) for level in levels)
    assert "c11" in model.export("text", max_levels=None) and "c11" not in model.export("text")


def test_a_note_tells_where_missing_values_spread():
    for name, spreads in (("fractional", True), ("tree", False)):
        assert ("goes down every branch" in zoo()[name][0].export("dot")) == spreads


def test_a_side_with_only_missing_values():
    model = dtcore.TreeClassifier(queries=[dtcore.Query.isin("c", ["a", "b"])])
    assert arrows(model.fit({"c": ["a", "b", None, None]}, [0, 0, 1, 1])) == ["missing *", "a, b"]


@pytest.mark.parametrize("options", [{}, {"smoothing": "em", "random_state": 0}, {"class_weight": {"yes": 3}}])
def test_rates_are_the_models_probabilities(options):
    model = dtcore.TreeClassifier(max_depth=1, **options).fit(*churn())
    for code, label in enumerate(model.classes_):
        shown = drawn(model, pos_label=label)
        assert shown.outcome == f"churn = {label}"
        expected = model.predict_proba({"contract": CONTRACTS[:2]})[:, code]
        assert sorted(box.rate for box in shown.boxes[1:]) == pytest.approx(sorted(expected))
        assert len(shown.footnotes) == 1 + bool(options)


def test_every_picture_has_the_rate_and_the_names():
    model = dtcore.TreeClassifier().fit(*churn((0, 1)))
    assert "churn = 1: 38.9%" in model._repr_html_()
    for format in ("dot", "html"):
        assert "churn = left: 38.9%" in model.export(format, class_names=["stayed", "left"])
        assert "churn = stayed: 61.1%" in model.export(format, class_names={0: "stayed"}, pos_label=0)
    assert ": left (10 rows" in model.export("text", class_names=["stayed", "left"])
    listed = dtcore.DecisionListClassifier().fit(*churn())
    assert {box.rate for box in drawn(listed).boxes} >= set(listed.predict_proba(churn()[0])[:, 1])


@pytest.mark.parametrize(
    ("labels", "expected"), [(("good", "bad"), "bad"), (("a", "b"), "b"), ((True, False), True), (("Yes", "No"), "Yes")]
)
def test_the_default_class_says_yes_or_is_the_rarer(labels, expected):
    assert drawn(dtcore.TreeClassifier().fit(*churn(labels))).outcome == f"churn = {expected}"


def test_one_of_many_classes_can_be_followed():
    model = zoo()["tree"][0]
    assert drawn(model).boxes[0].rate is None
    assert drawn(model, pos_label="mid").boxes[0].rate == pytest.approx(0.4)


def test_a_voting_tree_shows_its_rows_and_not_its_votes():
    assert "churn = yes: 38.9%" in dtcore.BoostedClassifier(n_estimators=2).fit(*churn()).export("dot")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("tree", {"pos_label": "hi"}, "the classes are 'high', 'low', 'mid'"),
        ("tree", {"class_names": {"hi": "x"}}, "names 'hi', which is not a class"),
        ("tree", {"class_names": ["a", "b"]}, "has 2 names, but the model has 3"),
        ("tree", {"class_names": "abc"}, "is a list"),
        ("tree", {"max_levels": 0}, "at least 1"),
        ("regression", {"class_names": ["a"]}, "is for classifiers"),
        ("regression", {"pos_label": 1}, "hold numbers"),
    ],
)
def test_bad_options(name, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        zoo()[name][0].export("dot", **options)


def test_weights_and_bootstraps_do_not_change_which_class_is_rated(tmp_path):
    X, y = {"x": range(10)}, ["churn", "stay", "churn", "churn"] + ["stay"] * 6
    for model in (
        dtcore.TreeClassifier(max_depth=1, class_weight="balanced"),
        dtcore.TreeClassifier(class_weight={"churn": 9}),
        dtcore.ForestClassifier(random_state=0),
    ):
        assert diagram(model.fit(X, y)._subject(), View()).outcome == "churn"
        model.report({"x": [0, 2, 5]}, ["churn", "churn", "stay"], tmp_path / "page")
        assert "the target being churn" in (tmp_path / "page").read_text("utf-8")


def test_the_box_of_the_rest_counts_a_spread_row_once():
    X, y = {"c": list("aabbccddee") * 3 + [None] * 30}, list("ppqqrrsstt") * 6
    model = dtcore.TreeClassifier(categorical_split="multiway", missing="fractional").fit(X, y)
    assert diagram(model._subject(), View(max_leaves=2)).boxes[-1].size == "weight 48"


def test_a_long_function_is_cut_between_its_terms():
    X = np.random.default_rng(0).normal(size=(500, 20))
    model = dtcore.ModelTreeRegressor(max_depth=1).fit(X, X.sum(axis=1))
    drawn = " ".join(model.export("dot").replace("\\n", " ").replace("<br/>", " ").split())
    assert "+ 17 more terms" in drawn and "\u2026" not in drawn and "more terms" not in model.export("text")
