"""Exports find the words of raw text as the model does."""

import json
import random
import sqlite3
from functools import cache

import pytest
from helpers.documents import BAD, GOOD, as_rows, reviews
from helpers.export_runners import check, run_c, run_python

import dtcore
from dtcore.data.words import folded_words, spelled

HARD = [
    *("great", "GREATER", "xgreat", "gr\u00adeat", "great\u0301", "gr eat", "great" * 50, "STRASSE", "\u017ftraẞe"),
    *("cafe\u0301", "café好", "好,人", "好 人", "好\u200d人", "好a人", "人好人", "καλός", "𐐨𐐩", "👍\ufe0f", "", " "),
    "CAFE\u0301",
    *("dull\ufffd", "\uffffdull", "dull\U0010ffff", "dull\U000e0100", "ПЛОХО", "7", "007.", "\tdull\r\n", "ดีมาก"),
]


def every_word(words):
    """A model whose answer tells just which of the words a text has: a stump for each, added up."""
    X = {"the text": [*words, ""] * 2}
    options = {"n_estimators": 3 * len(words), "max_depth": 1, "min_samples_leaf": 1, "max_features": None}
    model = dtcore.GradientBoostingRegressor(text_features=["the text"], learning_rate=1, subsample=1, **options)
    return model.fit(X, [*range(100, 100 + len(words)), 0] * 2)


@cache
def cases():
    X, scores = reviews(200)
    rows = as_rows(reviews(25, seed=1)[0]) + [{"stars": 1.0, "review": text} for text in [*HARD, None]]
    learners = {
        "tree": dtcore.TreeClassifier(max_leaf_nodes=24),
        "spread": dtcore.C45Classifier(),
        "list": dtcore.DecisionListClassifier(),
        "forest": dtcore.ForestClassifier(n_estimators=2, max_depth=3, random_state=0),
        "gradient": dtcore.GradientBoostingClassifier(n_estimators=3),
    }
    found = {
        name: (each.set_params(text_features=["review"]).fit(X, scores > 0), rows) for name, each in learners.items()
    }
    pieces = [*GOOD, *BAD, *" ,\u00ad\u0301好人ß", "GREAT", "cafe"]
    draws = random.Random(0)
    texts = HARD + ["".join(draws.choices(pieces, k=draws.randint(1, 5))) for _ in range(150)]
    found["every word"] = every_word([*GOOD, *BAD, "好", "人"]), [{"the text": text} for text in texts]
    return found


@pytest.mark.parametrize("target", ["python", "c", "java", "javascript", "sqlite", "duckdb", "postgres", "onnx"])
def test_exports_answer_from_the_raw_text(target, tmp_path):
    check(target, cases(), tmp_path)


def test_the_model_of_every_word_tells_the_hard_texts_apart():
    model, rows = cases()["every word"]
    nodes = [node for tree in json.loads(model.export("json"))["trees"] for node in tree["nodes"]]
    asked = {node["item"] for node in nodes if "item" in node}
    assert {"great", "café", "好人", "strasse", "𐐨𐐩", "👍", "плохо"} <= asked
    held = {frozenset(asked.intersection(map(spelled, folded_words(row["the text"])))) for row in rows}
    assert len(set(model.predict(rows).tolist())) > len(held) / 2 > 20


@pytest.mark.parametrize("run", [run_python, run_c])
def test_a_nul_or_a_broken_character_ends_a_word(run, tmp_path):
    model = dtcore.TreeClassifier(text_features=[0])
    model.fit({"the text": ["great", "great a", "a", ""]}, ["yes", "yes", "no", "no"])
    [found] = run([(model, [{"the text": text} for text in ("a\0great", "a\ud800great", "great\udfff")])], tmp_path)
    assert [answer for answer, _ in found] == ["yes"] * 3


def test_what_cannot_be_exact_says_so(monkeypatch):
    model = cases()["tree"][0]
    with pytest.raises(ValueError, match="choose the dialect"):
        model.export("sql")
    pytest.importorskip("onnx")
    with pytest.raises(ValueError, match="missing 'review' from an empty one"):
        model.export("onnx")
    monkeypatch.setattr("dtcore.export.onnx.inputs.MAX_WORDS", 3)
    with pytest.raises(ValueError, match="words of 'review', and ONNX can look for 3"):
        model.export("onnx", missing_text="-")


@pytest.mark.parametrize("cell", [7, b"great", "\0great", "a\0great"])
def test_sqlite_fails_on_a_cell_that_it_would_misread(cell):
    query = f"SELECT {cases()['tree'][0].export('sql', dialect='sqlite')} FROM (SELECT 1 AS stars, ? AS review)"
    base = sqlite3.connect(":memory:")
    with pytest.raises(sqlite3.OperationalError, match="cannot read the text in column review"):
        base.execute(query, [cell]).fetchall()
    base.close()


def test_python_refuses_what_is_no_text():
    scope = {}
    exec(cases()["tree"][0].export("python"), scope)
    for cell in (7, ["great"]):
        with pytest.raises(TypeError, match="'review' needs a value of the kind 'text'"):
            scope["predict"]({"review": cell})


def test_descriptions_name_the_words():
    model = dtcore.TreeClassifier(text_features=["review"]).fit({"review": ["So Dull.", "so good"]}, ["no", "yes"])
    assert "'dull' in review" in model.export("text") and "'dull' in review" in model.export("rules")
    assert all("dull" in model.export(format) for format in ("dot", "html"))
    assert json.loads(model.export("json"))["columns"] == [{"name": "review", "kind": "text"}]
