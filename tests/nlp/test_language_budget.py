"""Training within a memory budget."""

import errno
import os
import signal
import subprocess
import sys
import tempfile
import tracemalloc
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from helpers.language import HELDOUT, SETTINGS, TEST, TRAIN, sentences

import dtcore
from dtcore.kernels.lm.runs import sorted_run
from dtcore.kernels.lm.vocabulary import Vocabulary
from dtcore.nlp import NEW_DOCUMENT, LanguageModel, read_text
from dtcore.nlp.lm import runs, training_text, tree_rows
from dtcore.nlp.lm.workspace import open_workspace, size_in_bytes
from dtcore.tree.validate import validate

LONGER = sentences(4000, 5)


@pytest.mark.parametrize("width", [1, 2, 4, 5, 7])
@pytest.mark.parametrize("n_runs", [0, 1, 2, 3, 30])
def test_merged_runs_count_every_row(width, n_runs, monkeypatch):
    monkeypatch.setattr(runs, "MAX_FAN_IN", 5)
    rng, expected = np.random.default_rng(width), Counter()
    with open_workspace(1024) as workspace:
        spooled = runs.Runs(workspace, width)
        for n_rows in rng.choice([0, 1, 900], n_runs):
            columns, weights = rng.choice([0, 1, 2, 70_000], (width, n_rows)), rng.integers(1, 4, n_rows, np.int32)
            expected.update(map(tuple, columns.T.repeat(weights, axis=0).tolist()))
            spooled.add([sorted_run(list(columns.astype(np.int32)), weights)])
        found = [row for block in spooled.merged() for row in block.tolist()]
    assert found == sorted([*row, count] for row, count in expected.items())


def test_a_vocabulary_numbers_words_as_a_dict_does():
    rng, vocabulary, expected = np.random.default_rng(0), Vocabulary(), {}
    letters = ["a", "\0", "é", "\ud83d", "\ude00", "😀"]
    words = ["".join(letters[k] for k in rng.integers(6, size=rng.integers(10))) for _ in range(5000)]
    assert vocabulary.codes(words, add=True).tolist() == [expected.setdefault(word, len(expected)) for word in words]
    assert vocabulary.words(np.arange(len(vocabulary))) == list(expected)
    fixed = Vocabulary(*vocabulary.take(np.arange(0, len(vocabulary), 2)).arrays())
    assert fixed.codes(words).tolist() == [-1 if expected[word] % 2 else expected[word] // 2 for word in words]


def test_sizes():
    sizes = ["4G", "1.5 GiB", "500mb", "64k", 4096, "4", "G", True, 2.5]
    assert list(map(size_in_bytes, sizes)) == [4 << 30, 3 << 29, 500 << 20, 64 << 10, 4096, 0, 0, 0, 0]


@pytest.mark.parametrize("options", [{"order": 1}, {"order": 5}, {"min_ngram_count": 2, "min_count": 3}], ids=str)
def test_the_n_grams_are_the_same_under_any_budget(options):
    models = (LanguageModel(n_trees=0, memory=memory, **options).fit(iter(LONGER)) for memory in (None, "1K", "1M"))
    assert len({lm.export("arpa") for lm in models}) == 1


@pytest.mark.parametrize("name", SETTINGS)
def test_a_budget_that_holds_the_trees_rows_changes_nothing(name, monkeypatch):
    monkeypatch.setattr("dtcore.nlp.lm.counts._LEAST_COUNTS", 300)
    text = [*TRAIN[:500], NEW_DOCUMENT, *TRAIN[500:]]
    free, bound = (LanguageModel(**SETTINGS[name], memory=memory).fit(text) for memory in (None, "1K"))
    assert bound.log10_probs(TEST).tolist() == free.log10_probs(TEST).tolist()


@pytest.mark.parametrize("name", [name for name, options in SETTINGS.items() if options.get("n_trees") != 0])
@pytest.mark.parametrize("most_rows", [1000, 4000])
def test_trees_that_grow_on_some_rows_are_filled_from_all(name, most_rows, monkeypatch, tmp_path):
    monkeypatch.setattr(tree_rows, "LEAST_ROWS", most_rows)
    lm, threaded = (LanguageModel(**SETTINGS[name], memory="1K", n_jobs=n).fit(LONGER, HELDOUT) for n in (1, 3))
    assert lm.log10_probs(TEST).tolist() == threaded.log10_probs(TEST).tolist()
    assert lm.distribution(["1b"]).sum() == pytest.approx(1)
    for tree, indexed in zip(lm._trees(), lm._learned.trees.indexed, strict=True):
        validate(tree.arrays, tree.schema, tree.n_classes, "entropy", tree.trust)
        assert indexed.counts.leaves.sums(indexed.counts.counts).tolist() == lm._learned.counts.tolist()
    lm.save(tmp_path / "lm", compress=True)
    assert dtcore.load(tmp_path / "lm").log10_probs(TEST).tolist() == lm.log10_probs(TEST).tolist()


def test_a_tree_grown_in_stages_beats_one_grown_on_a_sample(monkeypatch):
    monkeypatch.setattr(tree_rows, "LEAST_ROWS", 5000)
    free, staged = (LanguageModel(memory=memory).fit(LONGER, HELDOUT) for memory in (None, "1K"))
    monkeypatch.setattr(tree_rows, "_MOST_BUDGETS", 1)
    sampled = LanguageModel(memory="1K").fit(LONGER, HELDOUT)
    assert free.trees_[0].root.rows == staged.trees_[0].root.rows > 3 * 5000
    assert staged.export() != free.export() and staged.perplexity(TEST, True) < sampled.perplexity(TEST, True)


def test_a_quarter_of_the_memory_costs_little_on_real_text(shared):
    train, valid = (read_text(shared / f"data/lm/ptb/ptb.{part}.txt.gz") for part in ("train", "valid"))
    free, bound = (LanguageModel(memory=memory).fit(train, valid).perplexity(valid) for memory in (None, "40M"))
    assert free != bound < 1.015 * free


def test_the_arrays_of_a_fit_stay_within_the_budget():
    def peak(memory):
        rng = np.random.default_rng(0)
        text = (list(map(str, row)) for _ in range(50) for row in rng.integers(500, size=(200, 30)).tolist())
        tracemalloc.start()
        try:
            LanguageModel(order=5, n_trees=0, memory=memory).fit(text)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak("5M") < 5 << 20 < peak(None) / 4


def test_a_text_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(training_text, "MAX_TOKENS", 1000)
    with pytest.raises(ValueError, match="past the limit of 1,000 words"):
        LanguageModel().fit(TRAIN)


def open_files_in(folder):
    if not (descriptors := Path("/proc/self/fd")).exists():
        pytest.skip("lists open files as Linux does")
    return [path for path in map(os.path.realpath, list(descriptors.iterdir())) if path.startswith(str(folder))]


def test_a_forest_keeps_one_file_open_for_each_tree(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    n_open = []
    for n_trees in (1, 6):
        lm = LanguageModel(n_trees=n_trees, memory="1K").fit(LONGER)
        n_open.append(len(open_files_in(tmp_path)))
        del lm
        assert open_files_in(tmp_path) == []
    assert n_open[1] - n_open[0] == 5


def test_the_text_is_read_before_the_held_out_text():
    stream = iter(TRAIN)
    assert (
        LanguageModel().fit(islice(stream, 700), stream).export()
        == LanguageModel().fit(TRAIN[:700], TRAIN[700:]).export()
    )


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")], ids=repr)
def test_a_fault_at_any_write_leaves_no_file_and_the_old_model(fault, tmp_path, monkeypatch):
    class Failing:
        def __init__(self, **options):
            self.file = temporary_file(**options)

        def __getattr__(self, name):
            return getattr(self.file, name)

        def write(self, data):
            if not next(writes, False):
                raise fault
            return self.file.write(data)

    temporary_file = tempfile.TemporaryFile
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(tempfile, "TemporaryFile", Failing)
    lm = LanguageModel().fit([["a"]]).set_params(memory="1K")
    for n_writes in (0, 5, 30, 60):
        writes = iter([True] * n_writes)
        with pytest.raises(type(fault)) as caught:
            lm.fit(LONGER)
        assert isinstance(fault, KeyboardInterrupt) or f"{tmp_path}: there is no more room" in str(caught.value)
        assert lm.vocabulary[2:] == ("a",) and list(tmp_path.iterdir()) == [] == open_files_in(tmp_path)


def test_a_killed_fit_leaves_no_file(tmp_path):
    program = """if True:
        import os, signal
        from dtcore.nlp import LanguageModel

        def text():
            yield from [list("abcdefgh")] * 20_000
            os.kill(os.getpid(), signal.SIGTERM)

        LanguageModel(memory="1K").fit(text())
    """
    ended = subprocess.run([sys.executable, "-c", program], env=os.environ | {"TMPDIR": str(tmp_path)})
    assert abs(ended.returncode) == signal.SIGTERM and list(tmp_path.iterdir()) == []
