from pathlib import Path

import pytest

import dtcore
from dtcore.cli import main

ROWS = 'review,year,label\n"Great, great\nfun",1,yes\nso dull,1,no\n10/10 GREAT,2,yes\n"dull.",2,no\n'


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(ROWS)


def test_raw_text_goes_through_train_predict_and_evaluate(capsys):
    assert main(["train", "t.csv", "--target", "label", "--text", "review", "--test", "t.csv", "-o", "m"]) == 0
    out, errors = capsys.readouterr()
    assert "'dull' in review" in out and not errors and dtcore.load("m").text_features == ["review"]
    Path("new.csv").write_text("year,review\n1,DULL!\n1,10\n")
    assert main(["predict", "m", "new.csv"]) == 0 and capsys.readouterr().out.split()[1:] == ["no", "yes"]
    assert main(["evaluate", "m", "t.csv"]) == 0 and "accuracy           1.0000" in capsys.readouterr().out


def test_a_text_that_looks_like_numbers_stays_text(capsys):
    assert main(["train", "t.csv", "--target", "label", "--text", "year,review", "-o", "m"]) == 0
    assert dtcore.load("m")._schema_.columns[1].levels == ("1", "2")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--text reveiw", "did you mean 'review'"),
        ("--text label", "names too"),
        ("--text review --drop review", "names too"),
    ],
)
def test_mistakes(capsys, flags, message):
    assert main(["train", "t.csv", "--target", "label", *flags.split()]) != 0
    assert message in capsys.readouterr().err
