import pickle
import random
import re

import numpy as np
import pytest

import dtcore
from dtcore.nlp import SenseClassifier, Word, WordList


def examples(n, seed):
    """The clue is far from the word, and in capitals."""
    rng = random.Random(seed)
    senses = [rng.choice(["money", "river"]) for _ in range(n)]
    clues = [{"money": "LOAN", "river": "FISH"}[sense] for sense in senses]
    return [([clue, *rng.choices("abcdefgh", k=20), "bank", "x"], 21) for clue in clues], senses


@pytest.mark.parametrize("model", ["list", "tree", "forest"])
def test_it_learns_from_the_window(model, tmp_path):
    wsd = SenseClassifier(model=model).fit(*examples(120, 0))
    instances, senses = examples(40, 1)
    wsd.save(tmp_path / "wsd")
    for twin in (wsd, dtcore.load(tmp_path / "wsd"), pickle.loads(pickle.dumps(wsd))):
        assert twin.predict(instances).tolist() == senses and twin.score(zip(instances, senses, strict=True)) == 1
    assert np.allclose(wsd.predict_proba(instances).sum(axis=1), 1) and len(wsd.predict([])) == 0
    # A window stays within its own instance.
    assert wsd.predict([(["loan"] * 3, 0), (["fish", "bank"], 1), (["loan"] * 3, 0)])[1] == "river"


def test_prediction_takes_what_the_reader_yields():
    wsd, (instances, senses) = SenseClassifier().fit(*examples(120, 0)), examples(9, 1)
    unanswered = [(instance, None) for instance in instances]
    assert wsd.predict(unanswered).tolist() == senses and wsd.explain(unanswered) == wsd.explain(instances)


def test_a_word_list_ignores_case_as_the_words_do():
    clues = WordList("clues", ["Loan"], -21)
    for template in (clues, clues & Word(0)):
        assert SenseClassifier(templates=[template]).fit(*examples(120, 0)).score(*examples(40, 1)) == 1


def test_scikit_learn_can_cross_validate_it():
    selection = pytest.importorskip("sklearn.model_selection")
    instances, senses = examples(120, 0)
    scores = selection.cross_val_score(SenseClassifier(), instances, senses, cv=selection.KFold(2))
    assert scores[1] == SenseClassifier().fit(instances[:60], senses[:60]).score(instances[60:], senses[60:])


def test_rules_are_readable():
    wsd = SenseClassifier().fit(*examples(120, 0))
    assert re.search(r"'(loan|fish)' in .?window\[-50:50\]", str(wsd.rules()[0]))
    assert "THEN sense = " in str(wsd.rules()[0]) and wsd.explain([]) == []


@pytest.mark.parametrize(
    ("instances", "senses", "message"),
    [
        ([(["a"], 1)], ["x"], "no position 1"),
        ([["a", "b"]], ["x"], r"expected \(tokens, position\)"),
        ([("a b", 0)], ["x"], "list of tokens"),
        ([1], None, "give the senses"),
        ([(["a"], 0)], None, "give the senses"),
        ([(["a"], 0)], ["x", "y"], "2"),
        ([], [], "no tokens"),
    ],
)
def test_mistakes(instances, senses, message):
    with pytest.raises((TypeError, ValueError), match=message):
        SenseClassifier().fit(instances, senses)


def varied(n, seed):
    """Weak clues among numerals, and neighbours that never repeat."""
    rng = random.Random(seed)
    senses = rng.choices(["money", "river"], k=n)
    windows = [rng.choices(range(30) if sense == "money" else range(12, 42), k=4) for sense in senses]
    return [([*map(str, window), f"w{seed}.{i // 2}", "bank", f"{i}"], 5) for i, window in enumerate(windows)], senses


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", ["list", "tree", "forest"])
def test_it_does_not_warn_of_its_own_columns(model):
    wsd = SenseClassifier(model=model).fit(*varied(80, 0))
    instances, senses = varied(30, 1)
    instances.append((["na", "?", "bank", "1.0"], 2))
    wsd.predict(instances), wsd.predict_proba(instances), wsd.explain(instances), wsd.score(instances, [*senses, "x"])
    with pytest.warns(UserWarning, match="identifier"):
        dtcore.TreeClassifier().fit({"id": [f"r{i}" for i in range(30)]}, senses)


@pytest.mark.parametrize("model", ["tree", "forest"])
def test_thresholds_on_evidence_are_short_and_change_no_answer(model, monkeypatch):
    wsd = SenseClassifier(model=model).fit(*varied(300, 0))
    thresholds = re.findall(r"evidence for '(?:money|river)' from [a-z ]+ > (\S+?):?\s", wsd.export())
    assert thresholds and all(re.fullmatch(r"-?\d+(\.\d)?", each) for each in thresholds)
    monkeypatch.setattr(SenseClassifier, "_shorten_thresholds", lambda self: None)
    plain, (instances, _) = SenseClassifier(model=model).fit(*varied(300, 0)), varied(500, 1)
    assert plain.export() != wsd.export() and np.array_equal(
        plain.predict_proba(instances), wsd.predict_proba(instances)
    )
