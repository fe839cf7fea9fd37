"""Columns of running text, in every learner."""

import pickle
import re
import warnings

import numpy as np
import pytest
from helpers.documents import as_rows, reviews

import dtcore
from dtcore import Query, TreeClassifier
from dtcore.data.schema import Schema
from dtcore.data.words import folded_words, spelled
from dtcore.models.saved import KINDS

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

LEARNERS = [name for name, module in KINDS.items() if module.startswith("dtcore.models.")]
X, SCORES = reviews(300)
NEW, NEW_SCORES = reviews(200, seed=1)
TINY = {"review": ["Great fun", "dull, DULL", "great", "so dull"]}, ["yes", "no", "yes", "no"]


def build(name, **options):
    model = getattr(dtcore, name)(random_state=0, n_jobs=1, **options)
    quick = {"n_estimators": 30, "effort": "low", "max_leaf_nodes": 20}
    return model.set_params(**{key: value for key, value in quick.items() if key in model.get_params()})


def targets(name, scores):
    return scores if name.endswith("Regressor") else scores > 0


def as_sets(table):
    return table | {"review": [None if t is None else set(map(spelled, folded_words(t))) for t in table["review"]]}


@pytest.mark.parametrize("name", LEARNERS)
def test_every_learner_learns_from_words_and_keeps_them(name, tmp_path):
    model = build(name, text_features=["review"]).fit(X, targets(name, SCORES))
    assert model.score(NEW, targets(name, NEW_SCORES)) > (0.4 if name.endswith("Regressor") else 0.65)
    assert any(re.search(r"'\S+' (is )?(not )?in review", line) for line in model.explain(NEW))
    model.save(tmp_path / "model")
    for twin in (dtcore.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert twin.predict(as_rows(NEW)).tolist() == model.predict(NEW).tolist()
        assert twin.text_features == ["review"]


@pytest.mark.parametrize("name", ["TreeClassifier", "C45Classifier", "DecisionListClassifier"])
def test_a_text_is_the_set_of_its_words(name):
    of_text, of_sets = build(name, text_features=[1]).fit(X, SCORES > 0), build(name).fit(as_sets(X), SCORES > 0)
    assert of_text.export("text") == of_sets.export("text")
    assert of_text.predict(NEW).tolist() == of_sets.predict(as_sets(NEW)).tolist()


def test_every_kind_of_table_gives_one_model():
    pd, pl, pa = map(pytest.importorskip, ("pandas", "polars", "pyarrow"))
    model = TreeClassifier(text_features=[False, True])
    expected = model.fit(X, SCORES > 0).predict_proba(NEW).tolist()
    forms = [pd.DataFrame, pl.DataFrame, pa.table, as_rows, lambda table: pd.DataFrame(table).to_numpy()]
    forms.append(lambda table: pd.DataFrame(table).astype({"review": "category"}))
    forms.append(
        lambda table: table | {"review": [None if text is None else text.encode() for text in table["review"]]}
    )
    for form in forms:
        assert model.fit(form(X), SCORES > 0).predict_proba(form(NEW)).tolist() == expected


def test_a_rare_key_of_wide_feature_dicts():
    rows = [{f"k{i}": 1} | ({"review": TINY[0]["review"][i % 4]} if i < 40 else {}) for i in range(200)]
    y = [i < 40 and i % 2 == 0 for i in range(200)]
    model = TreeClassifier(text_features=["review"]).fit(rows, y)
    assert model.predict([{"review": "GREAT!"}, {"review": "dull"}, {}]).tolist() == [True, False, False]


def test_words_are_matched_exactly_and_new_ones_in_silence():
    model = TreeClassifier(text_features=[0]).fit([["7"], ["8"], [""], [None]], ["seven", "eight", "empty", "missing"])
    assert model.predict([["7!"], ["007"], ["NA"], [np.nan]]).tolist() == ["seven", "empty", "empty", "missing"]
    assert model.predict({"x": [None]}).tolist() == ["missing"] and len(model.predict(np.empty((0, 1), object))) == 0


def test_rare_and_weightless_words_are_dropped():
    def words(*weights, **options):
        return TreeClassifier(text_features=[0], **options).fit(*TINY, *weights)._schema_.columns[0].levels

    assert words() == ("dull", "fun", "great", "so") and words(min_samples_level=2) == ("dull", "great")
    assert words([0, 1, 1, 1]) == ("dull", "great", "so")


@pytest.mark.parametrize("name", LEARNERS)
def test_a_text_without_any_word(name):
    table, y = {"review": ["", "...", None] * 12}, targets(name, np.tile([0.0, 1.0, 1.0], 12))
    assert len(build(name, text_features=[0]).fit(table, y).predict({"review": ["new"]})) == 1


def test_a_forest_draws_words_at_each_node():
    def forest(**options):
        model = dtcore.ForestClassifier(n_estimators=12, bootstrap=False, text_features=[0], random_state=0)
        return model.set_params(**options).fit({"review": X["review"]}, SCORES > 0)

    def first_words(model):
        return {int(tree.arrays.levels[0]) for tree in model._predictor_.trees}

    assert len(first_words(forest(max_features=None))) == 1 and len(first_words(forest())) > 3
    assert forest(n_jobs=1).export("json") == forest(n_jobs=2).export("json")
    # A node whose drawn words cannot split it goes on to the others.
    losses = [
        tree.objective
        for model in (forest(max_features=0.01), forest(max_features=None))
        for tree in model._predictor_.trees
    ]
    assert losses == pytest.approx([losses[-1]] * 24)


def test_a_boosted_account_is_by_word():
    model = dtcore.GradientBoostingRegressor(n_estimators=60, text_features=["review"]).fit(X, SCORES)
    rows = [{"stars": 1, "review": "GREAT"}, {"stars": 0, "review": None}]
    for account, predicted in zip(model.explain(rows), model.predict(rows), strict=True):
        first, *moves, _, _ = account.split("\n")
        total = float(first.split()[-1]) + sum(float(move.split()[0]) for move in moves)
        assert total == pytest.approx(predicted, abs=1e-4) and "more words" in moves[-1]
    assert re.search(r"\n\+\S+ as 'great' is in review\n", model.explain(rows)[0])
    assert re.search(r"\n\S+ as '\S+' is not in review\n", model.explain(rows)[0])


def test_a_pool_asks_about_a_word_in_any_case():
    model = TreeClassifier(text_features=["review"], queries=[Query.contains("review", "Great")]).fit(*TINY)
    assert model.score(*TINY) == 1
    with pytest.raises(ValueError, match="must ask about one word"):
        model.set_params(queries=[Query.contains("review", "so dull")]).fit(*TINY)
    with pytest.raises(ValueError, match="name it in text_features"):
        model.set_params(text_features=None).fit(*TINY)


def test_columns_are_ranked_by_their_best_word():
    assert dtcore.rank_columns(*TINY, text_features=["review"]) == {"review": 1.0}


def test_scikit_learn_clones_and_searches_it():
    selection, pd = pytest.importorskip("sklearn.model_selection"), pytest.importorskip("pandas")
    search = selection.GridSearchCV(TreeClassifier(text_features=["review"]), {"max_depth": [1, 12]}, cv=2)
    assert search.fit(pd.DataFrame(X), SCORES > 0).best_params_ == {"max_depth": 12}


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["a", 7], {}, "'review' is in text_features, but row 1 holds 7, which is not a string"),
        ([None, 2.5], {}, "row 1 holds 2.5"),
        ([True, False], {}, "row [01] holds"),
        ([["a"], ["b"]], {}, "holds sets or lists"),
        (["a", "b"], {"text_features": ["reviews"]}, "text_features: there is no column 'reviews'"),
        (["a", "b"], {"text_features": "review"}, "text_features must be None or a list"),
        (["a", "b"], {"categorical_features": [0]}, "in both categorical_features and text_features"),
    ],
)
def test_mistakes(cells, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        TreeClassifier(**{"text_features": ["review"]} | options).fit({"review": cells}, [0, 1])
    if not options:
        with pytest.raises(TypeError, match=message):
            TreeClassifier(text_features=["review"]).fit(*TINY).predict({"review": cells})


@pytest.mark.parametrize(
    ("cell", "advice"),
    [
        ("a film that I saw {} times", "text_features"),
        ("我看了{}次电影", "text_features"),
        ("order-{}-a4f2-9b", "identifier"),
    ],
)
def test_running_text_that_is_not_named_gets_advice(cell, advice):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        TreeClassifier().fit({"review": list(map(cell.format, range(30)))}, [0, 1] * 15)
    assert len(caught) == 1 and advice in str(caught[0].message)


@pytest.mark.parametrize("run", [{"levels": ["a", 7]}, {"levels": ["a"], "rare": ["b"]}, {"datetime": True}])
def test_a_damaged_text_column_is_refused(run):
    with pytest.raises(ValueError, match="text column"):
        Schema.from_json({"columns": [{"kind": "text", **run}]})


def test_texts_that_repeat_get_advice_from_a_tree():
    with pytest.warns(UserWarning, match="may only fit noise.*name it in text_features"):
        TreeClassifier().fit({"review": [f"a film that I saw {i // 2} times" for i in range(80)]}, [0, 0, 1, 1] * 20)
