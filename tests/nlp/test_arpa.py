"""ARPA files in and out, and KenLM's interface."""

import copy
import gzip
import pickle
import sys

import numpy as np
import pytest
from helpers.language import TEST, TRAIN, fitted

import dtcore
from dtcore.nlp import LanguageModel, kenlm, read_arpa

# "c a b" lacks its suffix "a b", as after pruning, and "b" has a backoff weight but begins no n-gram.
SMALL = """A comment.
\\data\\
ngram 1=6
ngram  2=  3
ngram 3=2

\\1-grams:
-99\t<s>\t-0.5
-1.0\t</s>
-0.75\tb\t-0.125
-0.5\ta\t-0.25
-1.5\tc\t0.5
-2\t<unk>

\\2-grams:
-0.25\t<s> c\t-0.0625
-0.375\tc a\t-1
-0.125\ta </s>

\\3-grams:
-0.03125\t<s> c a
-0.015625 c a b

\\end\\
"""
SENTENCES = [*TEST[:40], ["new", "1a", "1b", "new"], []]


def by_backing_off(arpa, sentence, bos=True):
    """The format's definition, on a dict of its lines."""
    grams, order = {}, 0
    for fields in map(str.split, arpa.partition("\\1-grams:")[2].splitlines()):
        if len(fields) > 1:
            grams[tuple(fields[1 : order + 2])] = float(fields[0]), float([*fields, 0][order + 2])
        order += bool(fields) and fields[0].endswith("-grams:")

    def score(gram):
        return grams[gram][0] if gram in grams else grams.get(gram[:-1], (0, 0))[1] + score(gram[1:])

    words = ("<s>",) * bos + tuple(word if (word,) in grams else "<unk>" for word in [*sentence, "</s>"])
    return [score(words[max(0, i - order) : i + 1]) for i in range(bos, len(words))]


@pytest.fixture
def path(tmp_path):
    (tmp_path / "small.arpa").write_text(SMALL)
    return tmp_path / "small.arpa"


def test_a_pruned_file_is_scored_by_backing_off(path, tmp_path):
    read = read_arpa(path)
    assert read.vocabulary == ("</s>", "<unk>", "a", "b", "c") and (read.order, read.unknown) == (3, "class")
    assert read.word_log10_probs(["c", "a", "b"]) == pytest.approx([-0.25, -0.03125, -0.015625, -1.125])
    read.save(tmp_path / "saved")
    read.save_arpa(tmp_path / "again.arpa.gz")
    assert gzip.decompress((tmp_path / "again.arpa.gz").read_bytes()).decode() == read.export("arpa")
    copies = dtcore.load(tmp_path / "saved", mmap=True), read_arpa(tmp_path / "again.arpa.gz")
    for lm in (read, *copies, pickle.loads(pickle.dumps(read))):
        for words in np.random.default_rng(0).choice(["a", "b", "c", "new"], (60, 5)).tolist():
            expected, state, found = by_backing_off(SMALL, words), lm.start(), []
            for word in [*words, "</s>"]:
                score, state = lm.advance(state, word)
                found.append(score)
            assert found == pytest.approx(expected) and lm.log10_probs([words])[0] == pytest.approx(sum(expected))
            assert lm.word_log10_probs(words, bos=False) == pytest.approx(by_backing_off(SMALL, words, False))
            assert lm.distribution(words) == pytest.approx([lm.prob(word, words) for word in lm.vocabulary])


@pytest.mark.parametrize(
    "options", [{"order": 1}, {"order": 2}, {"order": 5}, {"min_ngram_count": [2, 2, 3]}, {"min_count": 3}], ids=str
)
def test_an_export_is_the_same_model(options, tmp_path):
    lm = LanguageModel(n_trees=0, unknown="class", **options).fit(TRAIN)
    lm.save_arpa(tmp_path / "lm.arpa")
    arpa, read = (tmp_path / "lm.arpa").read_text(), read_arpa(tmp_path / "lm.arpa")
    assert arpa == lm.export("arpa") and sorted(read.vocabulary) == sorted(lm.vocabulary)
    assert read.log10_probs(SENTENCES) == pytest.approx(lm.log10_probs(SENTENCES), abs=1e-6)
    for words in SENTENCES[-6:]:
        assert lm.word_log10_probs(words) == pytest.approx(by_backing_off(arpa, words), abs=1e-6)


def test_what_no_arpa_file_can_hold_is_refused(tmp_path):
    for name in ("default", "alone", "cache"):
        with pytest.raises(ValueError, match="a model with trees or a cache cannot be one"):
            fitted(name).export("arpa")
    with pytest.raises(ValueError, match="cannot hold the word ' '"):
        LanguageModel(n_trees=0).fit([list("a b")]).save_arpa(tmp_path / "lm.arpa")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "saved",
    [
        gzip.compress(SMALL.encode()),
        SMALL.replace("\n", "\r\n").encode("utf-8-sig"),
        SMALL.replace("\t", "  ").replace("\n", " \n").encode(),
        SMALL.replace("<unk>", "<UNK>").rstrip().encode(),
        SMALL.replace("-0.5\ta", "-5E-1\ta").replace("\n\n", "\n").encode(),
        SMALL.replace("\n", "\n\n").encode(),
        SMALL.replace("=  3", "=4")
        .replace("3=2", "3=3")
        .replace("2-grams:", "2-grams:\n-1 <s> <s> -1")
        .replace("3-grams:", "3-grams:\n-2 <s> <s> c")
        .encode(),
    ],
    ids=["gzip", "Windows", "spaces", "capitals", "no blank lines", "blank lines", "padded starts"],
)
def test_a_file_as_other_tools_write_it_reads_the_same(saved, path):
    expected = read_arpa(path).export("arpa")
    path.write_bytes(saved)
    assert read_arpa(path).export("arpa") == expected


def test_a_file_without_the_unknown_word_gives_it_next_to_nothing(path):
    path.write_text(SMALL.replace("-2\t<unk>\n", "").replace("1=6", "1=5"))
    assert read_arpa(path).word_log10_probs(["new", "a"], bos=False, eos=False) == pytest.approx([-100, -0.5])


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("\\data\\", "data", 24, "ends before .data"),
        ("ngram 1=6\n", "", 3, "expected the orders from 1"),
        ("ngram 1=6", "ngram 1=six", 3, "expected 'ngram 1='"),
        ("ngram 1=6", "ngram 1=7", 15, "the header counts more"),
        ("ngram 1=6", "ngram 1=4000000000", 15, "the header counts more"),
        ("ngram 1=6", "ngram 1=5", 13, "may count too few 1-grams"),
        ("\\2-grams:", "\\3-grams:", 15, "expected .2-grams:"),
        ("-0.75\tb", "-0,75\tb", 10, "not '-0,75'"),
        ("-0.75\tb", "0.75\tb", 10, "at most 0"),
        ("-0.75\tb", "nan\tb", 10, "at most 0"),
        ("c\t0.5", "c\tinf", 12, "backoff weight"),
        ("-0.75\tb", "-0.75\ta", 11, "listed before"),
        ("a </s>", "c a", 18, "listed before"),
        ("a </s>", "a", 18, "a 2-gram and perhaps"),
        ("a </s>", "a </s> b", 18, "backoff weight"),
        ("a </s>", "a d", 18, "'d' is not among the 1-grams"),
        ("</s>", "end", 7, "lack <s> or </s>"),
        ("\\end\\\n", "", 23, "ends before .end"),
        ("-0.015625 c a b\n\n\\end\\\n", "", 21, "cut short, with 1 of its 3-grams"),
    ],
)
def test_a_damaged_file_is_refused_with_its_line(old, new, line, cause, path):
    path.write_text(SMALL.replace(old, new))
    with pytest.raises(ValueError, match=f"small.arpa, line {line}: .*{cause}"):
        read_arpa(path)


def walk(module, model, words, bos):
    state, following, scores = module.State(), module.State(), []
    (model.BeginSentenceWrite if bos else model.NullContextWrite)(state)
    for word in words:
        scores.append(model.BaseScore(state, word, following))
        state, following = following, state
    return scores


@pytest.mark.parametrize("name", ["ngrams", "default", "alone", "cache"])
def test_the_interface_gives_the_scores_of_a_saved_model(name, tmp_path):
    lm = fitted(name)
    lm.save(tmp_path / "lm")
    model, words = pickle.loads(pickle.dumps(kenlm.Model(tmp_path / "lm"))), [*TEST[0], "new"]
    assert model.order == lm.order and [word in model for word in ("1a", b"1a", "new", "<unk>")] == [1, 1, 0, 0]
    assert model.perplexity(" ".join(words)) == pytest.approx(lm.perplexity([words]))
    for bos in (True, False):
        expected = lm.word_log10_probs(words, bos)
        assert walk(kenlm, model, [*words, "</s>"], bos) == pytest.approx(expected)
        assert model.score("\t".join(words), bos, eos=False) == pytest.approx(expected[:-1].sum())
        assert [each[0] for each in model.full_scores(" ".join(words), bos)] == pytest.approx(expected)


def test_states_are_compared_and_copied_by_what_they_hold(path):
    model, (start, after) = kenlm.Model(path), (kenlm.State(), kenlm.State())
    model.BeginSentenceWrite(start)
    model.BaseScore(start, "c", after)
    assert len({start, after, copy.copy(start), copy.deepcopy(after)}) == 2
    assert list(model.full_scores("c a new")) == [
        (-0.25, 2, 0),
        (pytest.approx(-0.03125), 3, 0),
        (-3.25, 1, 1),
        (-1, 1, 0),
    ]


def test_a_written_start_has_the_files_score(path):
    path.write_text(SMALL.replace("-99", "0"))
    read_arpa(path).save(saved := path.with_suffix(".dtcore"))
    assert kenlm.Model(saved).score("<s> c a </s>", bos=False, eos=False) == kenlm.Model(path).score("c a")


def test_other_files_are_named(tmp_path):
    (tmp_path / "lm.bin").write_bytes(b"mmap lm http://kheafield.com/code format version 5\n\0")
    dtcore.TreeClassifier().fit([[0], [1]], [0, 1]).save(tmp_path / "tree")
    for name, cause in {"lm.bin": "KenLM's binary format", "tree": "not a language model"}.items():
        with pytest.raises(ValueError, match=cause):
            kenlm.Model(tmp_path / name)


@pytest.mark.parametrize("options", [{"order": 2}, {"order": 5}, {"order": 4, "min_ngram_count": 2}], ids=str)
def test_kenlm_itself_reads_an_export_and_agrees(options, tmp_path):
    real = pytest.importorskip("kenlm")
    lm = LanguageModel(n_trees=0, unknown="class", **options).fit(TRAIN)
    lm.save(tmp_path / "lm")
    lm.save_arpa(tmp_path / "lm.arpa")
    theirs = real.Model(str(tmp_path / "lm.arpa"))
    for ours in (kenlm.Model(tmp_path / "lm"), kenlm.Model(tmp_path / "lm.arpa")):
        assert all((word in ours) == (word in theirs) for word in ("<s>", "</s>", "<unk>", "1a", "new", ""))
        for words, bos in zip([*SENTENCES, ["1b", "</s>", "1c"]] * 2, [True, False] * 43, strict=True):
            line = " ".join(words)
            assert ours.score(line, bos) == pytest.approx(theirs.score(line, bos), abs=1e-4)
            assert walk(kenlm, ours, words, bos) == pytest.approx(walk(real, theirs, words, bos), abs=1e-4)
            found, expected = (np.array(list(model.full_scores(line, bos))) for model in (ours, theirs))
            np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("n_trees", [0, 1])
def test_pyctcdecode_decodes_with_a_model_in_kenlms_place(n_trees, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "kenlm", kenlm)
    pyctcdecode = pytest.importorskip("pyctcdecode")
    text = [line.split() for line in ("the cat sat", "the cat ran", "a bat flew", "the dog sat")] * 20
    lm = LanguageModel(n_trees=n_trees).fit(text)
    lm.save(tmp_path / "lm")
    letters = ["", *" abcdefghlnorstw"]
    heard = np.full((11, len(letters)), 1e-6)
    heard[range(11), [letters.index(letter) for letter in "the bat sat"]] = 0.6
    heard[4, letters.index("c")] = 0.4
    logits = np.log(heard / heard.sum(1, keepdims=True))
    assert pyctcdecode.build_ctcdecoder(letters).decode(logits) == "the bat sat"
    decoder = pyctcdecode.build_ctcdecoder(letters, str(tmp_path / "lm"), unigrams=lm.vocabulary)
    assert decoder.decode(logits) == "the cat sat"
