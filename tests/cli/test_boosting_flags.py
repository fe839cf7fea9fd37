from pathlib import Path

import numpy as np
import pytest

import dtcore
from dtcore.cli import main


@pytest.fixture
def train(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = (f"{i % 17},{'abc'[i % 3]},{i % 17 + 5 * (i % 3) + i % 2}\n" for i in range(200))
    Path("t.csv").write_text("x,kind,y\n" + "".join(rows))
    return lambda flags: main(["train", "t.csv", "-o", "m", "--model", "gradient-boosting", *flags.split()])


def test_the_flags_give_the_librarys_model(train, capsys):
    flags = "--loss quantile --quantile 0.9 --n-estimators 7 --learning-rate 0.5 --subsample 1 --l2-regularization auto"
    assert train(f"--target y --task regress {flags}") == 0
    X, y = dtcore.read_table("t.csv", target="y")
    options = {"loss": "quantile", "quantile": 0.9, "n_estimators": 7, "learning_rate": 0.5, "subsample": 1}
    expected = dtcore.GradientBoostingRegressor(**options).fit(X, y).predict(X)
    capsys.readouterr()
    assert main(["predict", "m", "t.csv"]) == 0
    assert np.array(capsys.readouterr().out.split()[1:], float) == pytest.approx(expected)


def test_training_prints_a_summary_and_not_every_tree(train, capsys):
    assert train("--target kind") == 0
    assert len(capsys.readouterr().out.splitlines()) < 20 and dtcore.load("m").n_estimators_ > 20
    assert main(["evaluate", "m", "t.csv"]) == 0


def test_a_flag_of_another_learner_is_refused(train, capsys):
    assert train("--target kind --criterion gini") == 2
    assert "--criterion does not apply to a GradientBoostingClassifier" in capsys.readouterr().err
