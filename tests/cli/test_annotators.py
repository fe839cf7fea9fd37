import json
import re
from dataclasses import asdict
from pathlib import Path

import pytest
from helpers.treebanks import text_of, trained_annotator, treebank

import dtcore
from dtcore.cli import main
from dtcore.nlp.annotating import files

PARAGRAPH = "La babato kajbabatoj\nbabatas. La bato,\nDr. Babat\nbabatismin.\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("train.conllu").write_text(treebank(40))
    Path("dev").write_text(treebank(10, 1))
    Path("raw").write_text(PARAGRAPH)
    trained_annotator().save("model")
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_train_predict_evaluate(run):
    status, out, err = run("train-annotator train.conllu --heldout dev -v -o new")
    model = dtcore.load("new")
    assert status == 0 and str(model.evaluate("dev")) in out and "100%" in err
    assert json.loads(run("evaluate new dev --json")[1]) == asdict(model.evaluate("dev"))
    Path("raw").write_bytes(PARAGRAPH.replace("\n", "\r\n").encode("utf-8-sig"))
    assert run("predict new raw") == (0, model.annotate(PARAGRAPH).to_conllu(), "")
    Path("raw").write_text(" \n")
    assert run("predict new raw") == (0, "", "")


@pytest.mark.parametrize("between", ["\n \n", ""])
def test_a_long_file_goes_in_pieces(run, monkeypatch, between):
    text = "\n" + between.join([PARAGRAPH] * 12)
    Path("raw").write_text(text)
    monkeypatch.setattr(files, "BATCH_CHARACTERS", 70)
    monkeypatch.setattr(files, "LONGEST_PIECE", 150)
    out = run("predict model raw")[1]
    assert out == trained_annotator().annotate(text).to_conllu() and text_of(out) == text


def test_tokenized_text_keeps_its_words_and_sentences(run):
    Path("words").write_text("La bato del\nbatas.\n\nkajbato\n\n")
    out = run("predict model words --tokenized")[1]
    assert re.findall(r"(?m)^\d+\t(\S+)", out) == ["La", "bato", "del", "batas.", "kajbato"]
    assert text_of(out) == "La bato del\nbatas.\nkajbato\n" and out.count("# newpar") == 2


def test_conllu_is_filled_in(run):
    Path("bare").write_text(re.sub(r"(?m)^(\d+\t[^\t]+)(\t[^\t]+){4}", r"\1\t_\t_\t_\t_", treebank(10)))
    assert run("predict model bare") == (0, treebank(10), "")
    assert text_of(run("predict model bare --layout text")[1]) == Path("bare").read_text()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train-annotator raw -o new", "raw, line 1: expected the 10 tab-separated columns"),
        ("train-annotator dev -o dev", "overwritten"),
        ("train-annotator dev --heldout - -o new", "standard input"),
        ("evaluate model raw", "columns of CoNLL-U"),
        ("predict model raw --layout slash", "an annotator reads"),
        ("export model", "Annotator"),
    ],
)
def test_mistakes(run, line, cause):
    status, out, err = run(line)
    assert (status, out) == (2, "") and cause in err


def test_a_tagger_says_that_text_is_raw(run):
    run("train-tagger train.conllu -o tagger")
    assert re.search("looks like raw text.*'babatas.'.*train-annotator", run("predict tagger raw")[2])
    Path("words").write_text("La bato , Dr. Babat etc. babatas .\nLa bato batas !\n")
    assert run("predict tagger words")[::2] == (0, "")
