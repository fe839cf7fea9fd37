import csv
from pathlib import Path

import pytest

from dtcore.cli import main

ROWS = "age,=job,reason_1,label\n20,cook,a,no\n30,cook,a,no\n40,cook,a,yes\n50,pilot,a,no\n60,cook,a,yes\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(ROWS)
    Path("new.csv").write_text('reason_1,=job,age\nx,cook,45\ny,"a, ""b""",45\n')


def test_reasons_are_columns_of_text():
    assert main(["train", "t.csv", "--target", "label", "-o", "m"]) == 0
    assert main(["predict", "m", "new.csv", "--reasons", "1000000000", "--keep", "reason_1", "-o", "out.csv"]) == 0
    assert list(csv.reader(Path("out.csv").read_text().splitlines())) == [
        ["reason_1", "prediction", "reason_1_", "reason_2", "reason_3"],
        ["x", "yes", "age is 45 (+0.333)", "'=job is 'cook' (+0.267)", ""],
        ["y", "yes", "age is 45 (+0.333)", """'=job is 'a, "b"' (+0.267)""", ""],
    ]


@pytest.mark.parametrize(
    ("kind", "k", "message"), [("list", 2, "is a DecisionListClassifier"), ("tree", 0, "1 or more")]
)
def test_a_refusal_writes_nothing(kind, k, message, capsys):
    assert main(f"train t.csv --target label --model {kind} -o m".split()) == 0
    capsys.readouterr()
    assert main(f"predict m new.csv --reasons {k}".split()) == 2
    out, errors = capsys.readouterr()
    assert not out and message in errors
