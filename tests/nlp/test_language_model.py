import pickle
import runpy
from collections import Counter
from copy import deepcopy
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from helpers.language import HELDOUT, HISTORIES, SETTINGS, TEST, TRAIN, fitted
from hypothesis import given
from hypothesis import strategies as st

import dtcore
from dtcore import Query
from dtcore.nlp import (
    NEW_DOCUMENT,
    Entropy,
    LanguageModel,
    Lexicon,
    Sentence,
    Suffix,
    Tag,
    Window,
    Word,
    WordList,
    read_text,
)
from dtcore.nlp.lm import counts as lm_counts
from dtcore.nlp.lm import mixture, scoring
from dtcore.nlp.lm.lists import Lists
from dtcore.storage import read_model, write_model


@pytest.fixture(params=SETTINGS)
def lm(request):
    return fitted(request.param)


def share_of_unknown(lm, word):
    return 1 if word in lm.vocabulary else lm.prob(word) / lm.prob("<unk>")


def test_every_way_of_asking_agrees(lm):
    for history in HISTORIES:
        found = lm.distribution(history)
        assert found.sum() == pytest.approx(1, abs=1e-12) and found.min() > 0
        for code in (0, 1, 2, 9, found.argmax(), len(found) - 1):
            assert lm.prob(lm.vocabulary[code], history) == pytest.approx(found[code], rel=1e-9)
        assert lm.prob("never met", history) == pytest.approx(found[1] * share_of_unknown(lm, "never met"), rel=1e-9)
        assert lm.explain("new", history).probability == pytest.approx(lm.prob("new", history))
        best = np.argsort(-found, kind="stable")[:5]
        assert lm.top_k(history, 5) == [(lm.vocabulary[code], found[code]) for code in best]
        explained = lm.explain(lm.vocabulary[2], history)
        assert explained.probability == pytest.approx(found[2])
        assert sum(part.weight for part in explained.parts.values()) == pytest.approx(1)


def test_scores_of_a_text_use_only_the_words_before(lm, monkeypatch):
    """Scoring has the whole text at hand, but `distribution` is given nothing after the history."""
    monkeypatch.setattr(mixture, "CHUNK_ROWS", 7)
    monkeypatch.setattr(scoring, "CHUNK_ROWS", 5)
    monkeypatch.setattr(scoring, "PASSAGE_SIZE", 9)
    text = [*TEST[:3], TEST[1], ["new", "1a", "new"], []]
    stream = [word for sentence in text for word in (*sentence, "</s>")]
    codes = [lm.vocabulary.index(word) if word in lm.vocabulary else 1 for word in stream]
    logs = np.log10([lm.distribution(stream[:i])[code] for i, code in enumerate(codes)])
    logs += np.log10([share_of_unknown(lm, word) for word in stream])
    assert lm.perplexity(text) == pytest.approx(10 ** -logs.mean())
    assert lm.perplexity(text, skip_unknown=True) == pytest.approx(10 ** -logs[np.array(codes) != 1].mean())
    assert lm.log10_prob(text[0]) == pytest.approx(logs[: len(text[0]) + 1].sum())
    assert lm.log10_probs(text).sum() == pytest.approx(logs.sum())
    assert (lm.evaluate(text).n_events, lm.evaluate(text).n_unknown) == (len(stream), codes.count(1))
    assert lm.log10_probs([text[0], NEW_DOCUMENT, text[0]]) == pytest.approx([lm.log10_prob(text[0])] * 2)


@pytest.mark.parametrize(
    "template", [Word(0), Suffix(2), Window(-5, 0), Sentence(), Word(-1) & Word(1), WordList("x", ["a b"], -1), Tag(-1)]
)
def test_no_template_may_see_the_predicted_word(template):
    with pytest.raises(ValueError, match="a language model"):
        LanguageModel(templates=[Word(-1), template]).fit(TRAIN)


def test_nothing_predicts_random_words():
    rng = np.random.default_rng(0)
    train, test = ([list(map(str, rng.integers(20, size=2000)))] for _ in range(2))
    lm = LanguageModel(templates=[Word(-1), Window(-3, -1), Entropy(3)], cache=50).fit(train, [train[0][::-1]])
    assert lm.perplexity(test) > 19.5


def slow_kneser_ney(text, least, n_words):
    order, occurrences = len(least), Counter()
    counts = [Counter() for _ in range(order + 1)]
    for sentence in text:
        words = ("<s>", *sentence, "</s>")
        for i in range(1, len(words)):
            gram = words[max(0, i + 1 - order) : i + 1]
            counts[len(gram)][gram] += 1
            occurrences.update(gram[first:] for first in range(len(gram)))
    for n in range(order, 1, -1):
        counts[n - 1].update(gram[1:] for gram in counts[n])

    def prob(word, history):
        p, history = 1 / n_words, ("<s>", *history)
        for n in range(1, min(order, len(history) + 1) + 1):
            having = Counter(counts[n].values())
            y = having[1] / (having[1] + 2 * having[2])
            discounts = [0, *(k - (k + 1) * y * having[k + 1] / having[k] for k in (1, 2, 3))]
            discounts = discounts if min(discounts[1:]) > 0 else [0, 0.5, 1, 1.5]
            after = {g: count for g, count in counts[n].items() if g[:-1] == history[len(history) + 1 - n :]}
            if total := sum(after.values()):
                kept = {g[-1]: c - discounts[min(c, 3)] for g, c in after.items() if occurrences[g] >= least[n - 1]}
                p = (kept.get(word, 0) + (total - sum(kept.values())) * p) / total
        return p

    return prob


@pytest.mark.parametrize("least", [[1, 1], [1, 1, 1], [1, 1, 1, 1], [1, 2, 2], [1, 1, 2, 4], [3, 3, 10**6]], ids=str)
def test_kneser_ney_is_the_textbook_one(least):
    order = len(least)
    lm = LanguageModel(order=order, n_trees=0, unknown="class", min_ngram_count=least).fit(TRAIN)
    expected = slow_kneser_ney(TRAIN, least, len(lm.vocabulary))
    for sentence in (*TRAIN[:2], *TEST[:2], ["1b", "new", "1c"]):
        for i, word in enumerate([*sentence, "</s>"]):
            assert lm.prob(word, sentence[:i]) == pytest.approx(expected(word, sentence[:i]))


def test_the_report_gives_each_part_its_own_figure():
    lm = fitted("default")
    report = lm.evaluate(TEST, skip_unknown=True)
    assert report.ngram_perplexity == pytest.approx(LanguageModel(n_trees=0).fit(TRAIN).perplexity(TEST, True))
    assert report.perplexity < 0.95 * report.ngram_perplexity
    paths = [lm.explain(word, TRAIN[1][:i]).paths[0] for i, word in enumerate([*TRAIN[1], "</s>"])]
    by_paths = np.exp(-np.log([path[-1].probability for path in paths]).mean())
    assert lm.evaluate(TRAIN[1:2]).trees_perplexity == pytest.approx(by_paths)
    assert f"trees alone {report.trees_perplexity:.2f}, n-gram alone" in str(report)
    assert fitted("alone").evaluate(TEST).ngram_perplexity is None
    assert "word[-1] in {" in str(lm.explain("1b", ["1a"])) and "] in {" in lm.export(max_depth=1)


def test_pruning_shrinks_and_a_forest_varies():
    assert fitted("pruned").trees_[0].n_leaves < fitted("default").trees_[0].n_leaves / 2
    assert len({tree.arrays.level_branch.tobytes() for tree in fitted("forest")._trees()}) == 3


def test_long_range_queries_and_the_cache_find_the_topic():
    rng = np.random.default_rng(0)
    train, heldout, test = (
        [[topic, *map(str, rng.integers(3, size=4)), topic] for topic in rng.choice(list("abcdefgh"), n)]
        for n in (1000, 2000, 100)
    )
    plain = LanguageModel().fit(train, heldout).perplexity(test)
    assert LanguageModel(templates=[Word(-1), Window(-5, -5)]).fit(train, heldout).perplexity(test) < 0.8 * plain
    assert LanguageModel(cache=5).fit(train, heldout).perplexity(test) < 0.97 * plain


@pytest.mark.parametrize("pruning", [None, "heldout"])
def test_leaves_count_every_event_and_ancestors_count_less(monkeypatch, pruning):
    monkeypatch.setattr(lm_counts, "DISCOUNT", 0.0)
    lm = LanguageModel(pruning=pruning).fit(TRAIN, HELDOUT)
    tree, counts = lm._trees()[0], Counter(word for sentence in TRAIN for word in (*sentence, "</s>"))
    dense = np.zeros((tree.node_count, tree.n_classes))
    arrays = tree.arrays
    dense[np.repeat(np.arange(tree.node_count), np.diff(arrays.class_start)), arrays.classes] = arrays.class_weight
    assert dense[tree.leaves].sum(0).tolist() == [counts[word] for word in lm.vocabulary]
    for node in map(lm.trees_[0].node, np.flatnonzero(arrays.n_children)[:50]):
        handed = [dense[child.id] ** (child.rows / node.rows) ** lm_counts.CARRY for child in node.children]
        assert dense[node.id] == pytest.approx(sum(handed))


@pytest.mark.parametrize("name", ["default", "alone", "ngrams", "forest", "templates", "pruned"])
@pytest.mark.parametrize(
    "text",
    [[["a", "b"]] * 10, [["a"]], [[], ["a"]], [["a"], []], [["<unk>"]] * 2, [list("the cat sat on the mat")] * 40],
)
def test_tiny_and_character_corpora(text, name):
    lm = LanguageModel(**SETTINGS[name]).fit(iter(text))
    assert lm.distribution(["a"]).sum() == pytest.approx(1) == lm.distribution(["new", "new"]).sum()
    assert 1 <= lm.perplexity(text) < lm.perplexity([["new", "words"]]) * 2 < np.inf


def test_a_b_ten_times():
    lm = LanguageModel().fit([["a", "b"]] * 10)
    assert lm.vocabulary == ("</s>", "<unk>", "a", "b") and lm.top_k(["a"], 1)[0][0] == "b"
    for history in ([], ["a"], ["a", "b"], ["b", "a"], ["new"], ["a", "new"]):
        assert lm.distribution(history).sum() == pytest.approx(1, abs=1e-12)
    assert np.isfinite(lm.perplexity([["a", "new"]]))


def test_a_small_alphabet_is_learned_from_the_weights():
    rng = np.random.default_rng(0)
    steps = rng.choice(3, (60, 200), p=[0.1, 0.8, 0.1])
    text = [["abc"[code % 3] for code in np.cumsum(row)] for row in steps]
    assert LanguageModel(order=2).fit(text[:50]).evaluate(text[50:]).trees_perplexity < 2.1


def test_sampling_follows_the_distribution():
    lm = LanguageModel().fit([["a", "b"]] * 150 + [["c"]] * 50, [["a", "b"]] * 3 + [["c"], ["new"]])
    rng = np.random.default_rng(0)
    first = Counter(tuple(lm.generate(1, rng)) for _ in range(200))
    assert first["a",] / 200 == pytest.approx(lm.prob("a") / (1 - lm.prob("new")), abs=0.1)
    assert ("<unk>",) not in first
    assert lm.generate(9, history=["a"]) == ["b"] and lm.generate(0) == []
    assert fitted("cache").generate(9, 1) == fitted("cache").generate(9, 1) != fitted("cache").generate(9, 2)


def test_vocabulary_and_sentence_marks():
    text = [["b", "a", "a"], ["a", "b", "c"]]
    lm = LanguageModel(min_count=2).fit(text)
    assert lm.vocabulary == ("</s>", "<unk>", "a", "b")
    padded = LanguageModel(min_count=2).fit([["<s>", "<s>", *words, "</s>"] for words in text])
    assert padded.prob("a", ["<s>", "b"]) == lm.prob("a", ["b"])
    assert lm.evaluate([["<unk>", "c", "d"]]).n_unknown == 2
    assert len(lm.top_k([], 99)) == 4


@pytest.mark.parametrize("name", ["default", "forest"])
def test_threads_change_nothing(name):
    one, three = (LanguageModel(**SETTINGS[name], n_jobs=n).fit(TRAIN).log10_probs(TEST) for n in (1, 3))
    assert one.tolist() == three.tolist()


def test_save_and_pickle(lm, tmp_path):
    lm.save(tmp_path / "lm")
    lm.save(tmp_path / "small", compress=True)
    mapped = dtcore.load(tmp_path / "lm", mmap=True)
    files = dtcore.load(tmp_path / "lm"), dtcore.load(tmp_path / "small"), mapped
    for copy in (*files, pickle.loads(pickle.dumps(lm)), pickle.loads(pickle.dumps(mapped)), deepcopy(lm)):
        assert copy.distribution(["1a"]).tolist() == lm.distribution(["1a"]).tolist()
        assert copy.get_params() == lm.get_params()
        assert copy.log10_probs(TEST).tolist() == lm.log10_probs(TEST).tolist()


def test_a_file_holds_the_leaves_counts_unless_the_tree_is_too_deep(monkeypatch, tmp_path):
    lm = fitted("default")
    lm.save(tmp_path / "leaves", compress=True)
    monkeypatch.setattr(lm_counts, "MAX_GROWTH", 2)
    with pytest.raises(ValueError, match="far more counts"):
        dtcore.load(tmp_path / "leaves")
    lm.save(tmp_path / "whole", compress=True)
    dtcore.load(tmp_path / "whole").save(tmp_path / "whole", compress=True)
    assert dtcore.load(tmp_path / "whole").log10_probs(TEST).tolist() == lm.log10_probs(TEST).tolist()
    assert (tmp_path / "leaves").stat().st_size < 0.7 * (tmp_path / "whole").stat().st_size


@given(st.lists(st.sets(st.integers(0, 2**31 - 1) | st.integers(0, 300), max_size=5), max_size=5))
def test_lists_come_back_from_their_gaps(sets):
    keys = np.array([k * 2**31 + item for k, each in enumerate(sets) for item in sorted(each)], np.int64)
    start, items = Lists.restore(Lists.of_keys(keys, len(sets), 2**31).state(), len(sets), 2**31, "lists")
    assert [items[first:last].tolist() for first, last in pairwise(start)] == list(map(sorted, sets))


def test_queries_name_their_own_templates():
    lm = LanguageModel(queries=[Query.each("suffix1[-1]")]).fit(TRAIN, HELDOUT)
    assert lm.trees_[0].root.query.column == "suffix1[-1]"
    with pytest.raises(ValueError, match="sees only offsets below 0"):
        LanguageModel(queries=[Query.each("suffix1[0]")]).fit(TRAIN)


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: state["vocabulary"].pop(),
        lambda state: state.update(vocabulary=state["vocabulary"][:-1], counts=state["counts"][:-1]),
        lambda state: state["ngram"][1]["words"]["gaps"].fill(255),
        lambda state: state["ngram"][1]["counts"].fill(0),
        lambda state: state["ngram"].reverse(),
        lambda state: state["trees"][0]["leaves"]["gaps"].fill(255),
        lambda state: state["trees"][0]["leaves"]["sizes"].fill(1),
        lambda state: state["trees"][0]["levels"]["gaps"].fill(255),
        lambda state: state["trees"][0]["arrays"]["n_children"][::-1].sort(),
        lambda state: state["trees"][0]["arrays"]["n_children"].sort(),
        lambda state: state["trees"][0].update(counts=np.zeros((5, 1), np.uint8)),
        lambda state: state["trees"][0].update(discount=1.5),
        lambda state: state["ngram"].pop(),
        lambda state: state["gate"].update(output=state["gate"]["output"] * np.nan),
        lambda state: state["gate"].update(hidden=np.array(1.0)),
        lambda state: state["expansion"]["templates"].pop(),
        lambda state: state.update(trees=[]),
        lambda state: state.update(gate=None),
        lambda state: state.update(cache=-1),
    ],
)
def test_a_damaged_file_is_refused(damage, tmp_path):
    fitted("default").save(tmp_path / "lm", compress=True)
    kind, state = read_model(tmp_path / "lm")
    damage(state)
    write_model(tmp_path / "lm", kind, state)
    with pytest.raises(ValueError, match="not a sound LanguageModel"):
        dtcore.load(tmp_path / "lm")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: LanguageModel().prob("a"), "not fitted"),
        (lambda: LanguageModel().fit([[]]), "training text has no words"),
        (lambda: LanguageModel().fit(TRAIN, []), "held-out text has no words"),
        (lambda: LanguageModel().fit(["a b"]), "split it first"),
        (lambda: LanguageModel(order=0).fit(TRAIN), "order must be"),
        (lambda: LanguageModel(n_trees=10_001).fit(TRAIN), "n_trees must be a whole number from 0 to 10,000"),
        (lambda: LanguageModel(memory="4").fit(TRAIN), 'memory must be a size such as "500M"'),
        (lambda: LanguageModel(min_ngram_count=[1, 2]).fit(TRAIN), "must have 3 numbers"),
        (lambda: LanguageModel(min_ngram_count=[1, 3, 2]).fit(TRAIN), "never fall"),
        (lambda: LanguageModel().fit([["a"], ["b", 3]]), "sentence 2: a word must be a string"),
        (lambda: LanguageModel().advance(b"", "a"), "not fitted"),
        (lambda: fitted("default").advance(["a"], "a"), "a state comes from"),
        (lambda: fitted("cache").advance(b"", "a"), "a state comes from"),
        (lambda: fitted("default").advance(b"", "<s>"), "never predicted"),
        (lambda: fitted("default").word_log10_probs("a b"), "split it first"),
        (lambda: LanguageModel(order=1).fit(TRAIN), "nothing to ask"),
        (lambda: LanguageModel(n_trees=0, backoff=None).fit(TRAIN), "leaves no model"),
        (lambda: fitted("default").prob("a", "b c"), "split it first"),
        (lambda: fitted("default").prob(["a"], []), "a word is a string"),
        (lambda: fitted("default").prob("a", [("b", "X")]), "a list of strings"),
        (lambda: LanguageModel(templates=[Lexicon()]).fit(TRAIN), "words alone"),
        (lambda: fitted("default").prob("<s>"), "never predicted"),
        (lambda: fitted("default").top_k([], 0), "k must be"),
        (lambda: fitted("default").perplexity([]), "no sentences"),
        (lambda: fitted("default").export("sql"), "format must be 'text'"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize(
    ("options", "least", "most"),
    [({"n_trees": 0}, 147.98, 148.58), ({"n_trees": 0, "order": 5}, 140.89, 141.49), ({}, 0, 135)],
)
def test_penn_treebank(shared, options, least, most):
    train, valid, test = (read_text(shared / f"data/lm/ptb/ptb.{part}.txt.gz") for part in ("train", "valid", "test"))
    report = LanguageModel(**options).fit(train, valid).evaluate(test)
    assert least < report.perplexity < most and report.n_events == 82_430


def test_the_example_beats_kneser_ney_on_real_text():
    found = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "language_model.py"))
    report = found["lm"].evaluate(found["test"], skip_unknown=True)
    assert report.perplexity < report.ngram_perplexity
    assert found["lm"].top_k(["an", "exception", "is"], 1)[0][0] == "raised"
