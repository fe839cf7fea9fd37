from pathlib import Path

import pytest

import dtcore
from dtcore.cli import main


@pytest.fixture
def train(tmp_path, monkeypatch):
    """Trains on rows that cannot be told apart, most of which have the first label."""
    monkeypatch.chdir(tmp_path)

    def train(labels, *flags):
        Path("t.csv").write_text("x,y\n" + "".join(f"0,{label}\n" for label in [labels[0], *labels] * 2))
        return main(["train", "t.csv", "--target", "y", "-o", "m", *flags])

    return train


@pytest.mark.parametrize(
    ("labels", "flag", "pair"),
    [
        (["<=50K", ">50K"], ">50K:<=50K=5", (">50K", "<=50K")),
        (["a:b=1", "c:"], "c::a:b=1=5", ("c:", "a:b=1")),
        (["1", "-1"], "-1:1.0=5", (-1, 1)),
        (["false", "true"], "true:False=5e0", (True, False)),
    ],
)
def test_a_cost_reaches_predict_and_evaluate(train, capsys, labels, flag, pair):
    assert train(labels, f"--cost={flag}") == 0
    assert "Least expected cost" in capsys.readouterr().out and dtcore.load("m").costs == {pair: 5}
    assert main(["predict", "m", "t.csv"]) == 0 and capsys.readouterr().out.split()[1:] == [str(pair[0])] * 6
    assert main(["evaluate", "m", "t.csv"]) == 0 and "0.3333" in capsys.readouterr().out


def test_the_flag_repeats(train):
    assert train("ab", "--model", "forest", "--n-estimators", "2", "--cost", "a:b=2", "--cost", "b:a=0.5") == 0
    assert dtcore.load("m").costs == {("a", "b"): 2, ("b", "a"): 0.5}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--cost a:b", "expected TRUE:PREDICTED=COST"),
        ("--cost a=5", "expected TRUE:PREDICTED=COST"),
        ("--cost a:b=much", "expected TRUE:PREDICTED=COST"),
        ("--cost a:c=5", "names 'c', which is not among the classes"),
        ("--cost a:b:c=5", "does not name two of the classes"),
        ("--cost a:a:a=5", "could mean ('a', 'a:a') or ('a:a', 'a')"),
        ("--cost a:b=5 --cost a:b=2", "('a', 'b') twice"),
        ("--cost a:b=-1", "costs[('a', 'b')] must be a finite number"),
        ("--cost a:b=5 --model c45", "--cost does not apply to a C45Classifier"),
    ],
)
def test_a_wrong_cost_is_named(train, capsys, flags, message):
    assert train(["a", "b", "a:a"], *flags.split()) == 2 and message in capsys.readouterr().err
