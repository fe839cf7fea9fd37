import pickle
import random
import re

import numpy as np
import pytest

import dtcore
from dtcore.nlp import SenseClassifier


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


def test_rules_are_readable():
    wsd = SenseClassifier().fit(*examples(120, 0))
    assert re.search(r"'(loan|fish)' in .?window\[-50:50\]", str(wsd.rules()[0]))


@pytest.mark.parametrize(
    ("instances", "senses", "message"),
    [
        ([(["a"], 1)], ["x"], "no position 1"),
        ([["a", "b"]], ["x"], r"expected \(tokens, position\)"),
        ([("a b", 0)], ["x"], "list of tokens"),
        ([(["a"], 0)], None, "give the senses"),
        ([(["a"], 0)], ["x", "y"], "2"),
        ([], [], "no tokens"),
    ],
)
def test_mistakes(instances, senses, message):
    with pytest.raises((TypeError, ValueError), match=message):
        SenseClassifier().fit(instances, senses)
