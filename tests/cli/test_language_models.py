import json

import pytest

import dtcore
from dtcore.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.txt").write_text("the cat sat\nthe dog ran\na dog sat\n" * 9)
    (tmp_path / "new.txt").write_text("\nthe cat ran\n\n\nthe yak sat\nthe yak sat\n\n")
    (tmp_path / "empty.txt").write_text("\n")
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_train_predict_evaluate_export(run):
    status, out, err = run("train-lm train.txt --heldout new.txt --test new.txt --order 2 --cache 9 -v -o lm")
    assert status == 0 and "order 2: 8 words, 1 tree" in out and out.count("n-gram alone") == 2 and "100%" in err
    lm = dtcore.load("lm")
    first = lm.log10_prob(["the", "cat", "ran"])
    second, third = lm.log10_probs([["the", "yak", "sat"]] * 2)
    assert run("predict lm new.txt") == (0, f"\n{first:.6f}\n\n\n{second:.6f}\n{third:.6f}\n\n", "")
    assert run("predict lm empty.txt") == (0, "\n", "")
    scores = json.loads(run("evaluate lm new.txt --json")[1])
    assert scores["perplexity"] == pytest.approx(10 ** -((first + second + third) / 12))
    assert list(scores) == ["perplexity", "trees_perplexity", "ngram_perplexity", "events", "unknown"]
    skipped = json.loads(run("evaluate lm new.txt --json --skip-unknown")[1])
    assert (skipped["events"], skipped["unknown"]) == (10, 2)
    assert "word[-1]" in run("export lm")[1]


def test_independent_lines_do_not_see_each_other(run):
    run("train-lm train.txt --cache 9 --compress -o lm")
    together, apart = (run(f"predict lm new.txt {flag}") for flag in ("", "--independent"))
    assert len(set(together[1].split())) == 3 and len(set(apart[1].split())) == 2 and apart[2] == ""


def test_an_arpa_file_is_written_and_used(run):
    run("train-lm train.txt --n-trees 0 --memory 1M --min-ngram-count 1,1,10 --unknown class -o lm")
    assert run("export lm -o lm.arpa")[0] == 0 and run("predict lm.arpa new.txt") == run("predict lm new.txt")
    assert "ngram 2=10\nngram 3=0\n" in run("export lm --format arpa")[1]


def test_a_part_that_is_absent_has_no_figure(run):
    run("train-lm train.txt --backoff none -o lm")
    out = run("evaluate lm new.txt")[1]
    assert "trees_perplexity" in out and "ngram_perplexity" not in out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("empty.txt -o lm", "no words"),
        ("train.txt --test absent.txt -o lm", "absent.txt"),
        ("train.txt --order 0 -o lm", "order"),
        ("train.txt --memory 4 -o lm", "memory"),
        ("train.txt -o train.txt", "overwritten"),
        ("- --heldout - -o lm", "standard input"),
    ],
)
def test_mistakes(run, arguments, cause):
    status, out, err = run(f"train-lm {arguments}")
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err
