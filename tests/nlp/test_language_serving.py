"""Unknown words, states, and models that stay in their files."""

import mmap
import pickle
import runpy
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from helpers.language import HELDOUT, SETTINGS, TEST, TRAIN, fitted

import dtcore
from dtcore.nlp import LanguageModel, read_text
from dtcore.storage import read_model, write_model

STORAGE = Path(__file__).parents[1] / "storage"
TEXT = [*TEST[:8], ["new", "1a", "né\ud800", "2b"], [], TEST[0]]


@pytest.fixture(params=SETTINGS)
def lm(request):
    return fitted(request.param)


def test_the_spellings_share_out_the_unknown_word():
    lm = LanguageModel(n_trees=0).fit([list(map("".join, product("ab", repeat=3)))] * 3 + [["a", "b", "ab", "bb"]])
    spellings = ["".join(letters) for n in range(11) for letters in product("ab", repeat=n)]
    new = sum(lm.prob(word) for word in spellings if word not in lm.vocabulary)
    assert 0.05 < new / lm.prob("<unk>") < 1
    assert lm.prob("abab") > 1000 * lm.prob("xqzw") > 0


def test_a_spelling_costs_the_same_after_any_history_and_in_any_length():
    lm, whole = fitted("default"), LanguageModel(unknown="class").fit(TRAIN, HELDOUT)
    assert whole.prob("new", ["1a"]) == whole.prob("<unk>", ["1a"]) == lm.prob("<unk>", ["1a"])
    assert whole.perplexity(TEST, skip_unknown=True) == lm.perplexity(TEST, skip_unknown=True)
    costs = [lm.log10_prob([*start, "new"]) - whole.log10_prob([*start, "new"]) for start in ([], ["1a", "1b"])]
    assert costs[0] == pytest.approx(costs[1]) and costs[0] < -3
    scores = [lm.log10_prob(["x" * n]) for n in (30, 31, 32, 33, 34, 5030)]
    assert np.diff(scores) == pytest.approx((scores[1] - scores[0]) * np.array([1, 1, 1, 1, 4996]))


def test_english_is_likelier_than_junk_and_than_its_misspellings(shared):
    lm = LanguageModel().fit(read_text(shared / "data/lm/en_mix/en_mix.valid.txt.gz"))
    texts = "the president said that the world must change", "the presidemt said that the world must change"
    english, misspelled, junk = (
        lm.log10_prob(text.split()) for text in (*texts, "xq1 zz9k qqpw k3jf wwx0 p0o9 zxv7 mn4")
    )
    assert english > misspelled > junk


def test_a_model_from_before_spellings_keeps_its_answers():
    older = dtcore.load(STORAGE / "version1/language.dtcore")
    for lm in (older, pickle.loads((STORAGE / "pickles2/language.pickle").read_bytes())):
        assert lm.unknown == "class" and lm.prob("new") == lm.prob("<unk>")


def test_states_give_the_scores_of_the_whole_text(lm):
    state, found = lm.start(), []
    for sentence in TEXT:
        found.append(0)
        for word in (*sentence, "</s>"):
            score, state = lm.advance(pickle.loads(pickle.dumps(state)), word)
            found[-1] += score
            assert state in {state}
    assert found == pytest.approx(lm.log10_probs(TEXT), abs=1e-9)


def test_independent_sentences_score_as_they_do_alone(lm):
    alone = [lm.word_log10_probs(sentence) for sentence in TEXT]
    assert lm.log10_probs(TEXT, independent=True) == pytest.approx([each.sum() for each in alone])
    assert alone[0] == pytest.approx(np.log10([lm.prob(w, TEXT[0][:i]) for i, w in enumerate([*TEXT[0], "</s>"])]))
    assert lm.word_log10_probs(["<s>", *TEXT[0], "</s>"], eos=False) == pytest.approx(alone[0][:-1])
    assert lm.word_log10_probs([], eos=False).tolist() == []


def test_a_cache_favours_a_repeated_hypothesis_unless_they_are_independent():
    first, second = fitted("cache").log10_probs([TEST[0]] * 2)
    assert first != second and fitted("cache").log10_probs([TEST[0]] * 2, independent=True) == pytest.approx(
        [first] * 2
    )


def test_without_a_start_the_first_word_has_a_distribution_of_its_own(lm):
    first = [lm.word_log10_probs([word], bos=False)[0] for word in lm.vocabulary]
    assert (10 ** np.array(first)).sum() == pytest.approx(1)
    assert first != pytest.approx(np.log10(lm.distribution()).tolist()) or lm.order == 1


def test_a_state_forgets_the_words_that_no_longer_matter():
    def after(lm, words):
        state = lm.start()
        for word in words:
            state = lm.advance(state, word)[1]
        return state

    ngrams, trees = fitted("ngrams"), fitted("default")
    assert after(ngrams, ["1b", "new"]) == after(ngrams, ["2c", "3d", "other"]) != after(ngrams, ["1b"])
    assert after(trees, ["1b", "1c", "1d"]) == after(trees, ["2a", "1c", "1d"]) != after(trees, ["1d"])
    assert after(trees, ["1b", "</s>"]) == trees.start()


@pytest.mark.parametrize("name", ["ngrams", "forest"])
def test_any_bytes_are_a_harmless_state(name):
    for codes in product([-(2**31), -1, 0, 1, 10**6, 2**31 - 1], repeat=2):
        assert fitted(name).advance(np.array(codes, np.int32).tobytes(), "1b")[0] < 0


def arrays_in(state):
    if isinstance(state, dict | list):
        for item in state.values() if isinstance(state, dict) else state:
            yield from arrays_in(item)
    elif isinstance(state, np.ndarray):
        yield state


def is_mapped(array):
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(getattr(array, "obj", None), mmap.mmap)


def test_a_mapped_model_holds_no_copy_and_outlives_its_file(tmp_path):
    fitted("forest").save(path := tmp_path / "lm")
    lm = dtcore.load(path, mmap=True)
    assert all(map(is_mapped, arrays_in(lm._state(compact=False))))
    assert not any(map(is_mapped, arrays_in(dtcore.load(path)._state(compact=False))))
    lm.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == path.read_bytes()
    fitted("default").save(path, compress=True)
    assert lm.log10_probs(TEXT).tolist() == fitted("forest").log10_probs(TEXT).tolist()
    assert lm.export() == fitted("forest").export()
    with pytest.warns(UserWarning, match="compressed, so it was read and not mapped"):
        dtcore.load(path, mmap=True)


def test_a_mapped_file_with_a_changed_byte_is_refused(tmp_path):
    lm = fitted("default")
    lm.save(path := tmp_path / "lm")
    sound, n_refused = path.read_bytes(), 0
    for at in np.random.default_rng(0).integers(len(sound), size=60):
        (path := tmp_path / f"damaged-{at}").write_bytes(sound[:at] + bytes([sound[at] ^ 4]) + sound[at + 1 :])
        try:
            assert dtcore.load(path, mmap=True).log10_probs(TEST).tolist() == lm.log10_probs(TEST).tolist()
        except ValueError as error:
            n_refused += path.name in str(error)
    assert n_refused >= 57  # The zip format has a few bytes that mean nothing.


@pytest.mark.parametrize("name", ["default", "word pool", "templates"])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_wrong_entries_under_a_right_checksum_crash_nothing(name, tmp_path):
    fitted(name).save(sound := tmp_path / "sound")
    rng, n_used = np.random.default_rng(0), 0
    for number in range(len(list(arrays_in(read_model(sound)[1])))):
        kind, state = read_model(sound)
        entries = list(arrays_in(state))[number].reshape(-1).view(np.uint8)
        changed = rng.random(len(entries)) < 0.2
        entries[changed] = rng.choice([1, 127, 128, 255], changed.sum())
        write_model(path := tmp_path / str(number), kind, state, mappable=True)
        for mapped in (True, False):
            try:
                lm = dtcore.load(path, mmap=mapped)
                lm.log10_probs(TEXT), lm.distribution(["1b"]), lm.advance(lm.start(), "new")
                n_used += 1
                lm.export(max_depth=2)
            except ValueError:
                pass
    assert n_used > 20


def test_the_filtering_example_keeps_english_on_real_text():
    kept = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "filter_text.py"))["demonstrate"]()
    assert kept["new sentences"] > max(0.8, kept["their words shuffled"] + 0.2) and kept["random letters"] < 0.02
