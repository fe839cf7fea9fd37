import itertools
import json
import math
import pickle
import random
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import dtcore
from dtcore import Query
from dtcore.cli import main
from dtcore.kernels.tagging.beam import marginals
from dtcore.nlp import (
    Entropy,
    Frequency,
    Lexicon,
    Lower,
    Suffix,
    Tag,
    Tagger,
    Window,
    Word,
    WordList,
    read_tagged,
)
from dtcore.nlp.corpus import encode_corpus
from dtcore.storage import read_model, write_model

PLAIN = [Lower(0), Suffix(2), Tag(-1), Tag(-2) & Lower(0), Window(-2, -1), Frequency(0), Entropy(2)]
KINDS = {
    "default": {},
    "forest": {"n_trees": 3},
    "boosted": {"n_trees": 20, "ensemble": "boosted"},
    "boosted and added": {"n_trees": 5, "ensemble": "boosted", "templates": [Lexicon(), Window(-2, 2), Entropy(2)]},
    "added": {"templates": [Lexicon(), WordList("some", ["can", "the can"]), Tag(-4) & Word(0), Window(-2, 2)]},
    "plain": {"templates": PLAIN},
    "plain forest": {"templates": PLAIN, "n_trees": 5},
}


def sentences(n, seed):
    """`can` and `fish` need their context, and most words in -ly and -er are met only once."""
    rng = random.Random(seed)

    def phrase():
        return [("the", "DET"), (rng.choice(["can", "fish", f"{rng.randrange(10**6)}er"]), "NOUN")]

    return [
        phrase()
        + [("can", "AUX")] * rng.randrange(2)
        + [(rng.choice(["fish", "see"]), "VERB")]
        + rng.choice([phrase(), [(f"{rng.randrange(10**6)}ly", "ADV")]])
        for _ in range(n)
    ]


def untagged(corpus):
    return [[token[0] for token in sentence] for sentence in corpus]


@pytest.fixture(scope="module", params=KINDS)
def tagger(request):
    return Tagger(**KINDS[request.param]).fit(iter(sentences(1500, 0)))


def test_it_uses_context_and_suffixes(tagger):
    test = sentences(200, 1)
    report = tagger.evaluate(test)
    assert report.accuracy > 0.99 and report.unknown_accuracy > 0.99 and report.n_unknown > 100
    assert report.f1 is None
    assert tagger.tag_sents(untagged(test)) == [tagger.tag(words) for words in untagged(test)]


def test_odd_sentences(tagger):
    assert tagger.tag([]) == tagger.tag_sents([]) == []
    words, tags = zip(*tagger.tag(["", "a"]), strict=True)
    assert words == ("", "a") and set(tags) <= set(tagger.tags_)
    assert len(tagger.tag(["can"] * 20_000)) == 20_000
    for words in ("ab", [1], [None]):
        with pytest.raises(TypeError):
            tagger.tag(words)


def test_nbest_is_ranked_and_distinct(tagger):
    words = ["the", "can", "can", "fish"]
    found = tagger.nbest(words, 5)
    chances = [chance for _, chance in found]
    assert len({tuple(tagged) for tagged, _ in found}) == 5 and found[0][0] == tagger.tag(words)
    assert chances == sorted(chances, reverse=True) and 0.5 < sum(chances) < 1.001


def test_marginals_are_probabilities_of_all_the_tags(tagger):
    words = ["the", "can", "can", "fish", "new"]
    found = tagger.marginals(words)
    assert [next(iter(each)) for each in found[:4]] == ["DET", "NOUN", "AUX", "VERB"] and tagger.marginals([]) == []
    for each in found:
        chances = list(each.values())
        assert sorted(each) == tagger.tags_ and chances == sorted(chances, reverse=True)
        assert sum(chances) == pytest.approx(1) and chances[-1] > 0


def test_allowed_tags_overrule_everything(tagger):
    words, rng = ["the", "can", "can", "fish"], random.Random(0)
    assert tagger.tag(words, allowed={}) == tagger.tag(words, allowed={1: tagger.tags_}) == tagger.tag(words)
    assert tagger.tag(words, allowed={-1: "ADV", 2: {"AUX", "DET"}})[2:] == [("can", "AUX"), ("fish", "ADV")]
    for _ in range(30):
        allowed = {place: rng.sample(tagger.tags_, rng.randint(1, 3)) for place in rng.sample(range(4), 2)}
        tagged = tagger.tag(words, allowed=allowed)
        assert all(tagged[place][1] in tags for place, tags in allowed.items())


def test_explain_shows_the_path(tagger):
    text = tagger.explain(["the", "can", "can", "fish"], 2)
    assert text.startswith("'can' (") and "is AUX" in text and re.search("rows[)]|no tree was asked|single leaf", text)
    assert "an unknown word" in tagger.explain(["the", "zzzer"], -1)
    with pytest.raises(IndexError):
        tagger.explain(["the"], 1)
    assert " row" in tagger.export(max_depth=2)


def test_saving_and_pickling(tagger, tmp_path):
    tagger.save(tmp_path / "tagger")
    words = ["the", "newer", "can", "fish", "oddly"]
    for twin in (dtcore.load(tmp_path / "tagger"), pickle.loads(pickle.dumps(tagger))):
        assert twin.get_params() == tagger.get_params() and twin.nbest(words, 4) == tagger.nbest(words, 4)


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: state["roles"].fill(99),
        lambda state: state["tags"].pop(),
        lambda state: state["trees"].clear(),
        lambda state: state["expansion"]["templates"].pop(),
        lambda state: state["evidence"]["views"].fill(-1),
        lambda state: state["evidence"]["tables"][3][0].fill(2**64 - 1),
        lambda state: state["evidence"]["pieces"].reverse(),
        lambda state: state["evidence"].update(n_guessing=99),
        lambda state: state["evidence"].update(proposers=np.array([999], np.int32)),
        lambda state: state["evidence"].update(weights=state["evidence"]["weights"][..., 1:].copy()),
    ],
)
def test_a_damaged_file_is_refused(damage, tmp_path):
    Tagger().fit(sentences(30, 0)).save(tmp_path / "tagger")
    kind, state = pickle.loads(pickle.dumps(read_model(tmp_path / "tagger")))
    damage(state["tagger"])
    write_model(tmp_path / "tagger", kind, state)
    with pytest.raises(ValueError, match="not a sound Tagger"):
        dtcore.load(tmp_path / "tagger")


@pytest.mark.parametrize("options", KINDS.values(), ids=KINDS)
def test_threads_change_nothing(options):
    train, test = sentences(500, 0), untagged(sentences(4000, 2))
    one, three = (Tagger(n_jobs=n_jobs, **options).fit(train, heldout=sentences(50, 3)) for n_jobs in (1, 3))
    assert one.export() == three.export() and one.tag_sents(test) == three.tag_sents(test)


def test_a_wide_beam_finds_the_sequences_that_trying_all_does():
    rng = random.Random(0)
    corpus = [[(rng.choice("abc"), rng.choice("XXYZ")) for _ in range(4)] for _ in range(60)]
    templates = [Word(0), Tag(-1), Tag(-2) & Word(1)]
    tagger = Tagger(templates=templates, beam=100).fit(corpus)
    expander, tree, words = dtcore.nlp.Expander(templates).fit(corpus), tagger._model.trees[0], list("abca")

    def chance(tags):
        X = expander.transform([list(zip(words, tags, strict=True))])
        frame = dtcore.data.encode.encode(X, tree.schema, owner="test")
        rows = dtcore.tree.predict.predict_proba(tree, frame)
        return math.prod(row["XYZ".index(tag)] for row, tag in zip(rows, tags, strict=True))

    expected = {tags: chance(tags) for tags in itertools.product("XYZ", repeat=4)}
    found = {tuple(tag for _, tag in tagged): p for tagged, p in tagger.nbest(words, 81)}
    assert found == pytest.approx(expected, abs=1e-9)
    assert expected[tuple(tag for _, tag in tagger.tag(words))] == max(expected.values())
    best = max((tags for tags in expected if tags[2] != "X"), key=expected.get)
    assert tuple(tag for _, tag in tagger.tag(words, allowed={2: ["Y", "Z"]})) == best

    summed = [[sum(p for tags, p in expected.items() if tags[place] == tag) for tag in "XYZ"] for place in range(4)]
    assert marginals(tagger._model.bind(encode_corpus([words])).predictor(), 9) == pytest.approx(np.array(summed))


@pytest.mark.parametrize("templates", [None, [Word(-1), Suffix(2)]])
def test_a_fixed_pool_is_all_that_is_asked(templates):
    tagger = Tagger(templates=templates, queries=[Query.equals(Word(-1).name, "the")]).fit(sentences(50, 0))
    assert tagger.trees_[0].node_count == 3 and "word[-1] == 'the'" in tagger.explain(["the", "can"], 1)


@pytest.mark.parametrize("kind", ["default", "forest", "boosted"])
@pytest.mark.parametrize("size", [1, 2, 5])
def test_a_tiny_corpus_is_learned(size, kind):
    corpus = [[(f"w{k}", "A"), ("and", "B"), (f"v{k}", "C")] for k in range(size)]
    assert Tagger(**KINDS[kind]).fit([[], *corpus, []]).tag_sents(untagged(corpus)) == corpus


@pytest.mark.parametrize("n_trees", [1, 2])
def test_a_word_met_once_looks_unknown_in_training(n_trees):
    """Its tag is noise. Counts or weights that included the token itself would predict it perfectly."""
    rng = random.Random(0)
    corpus = [[(f"{rng.random()}", rng.choice("AB")) for _ in range(10)] for _ in range(600)]
    assert Tagger(n_trees=n_trees).fit(corpus).trees_[0].objective > (0.85 if n_trees == 1 else 0.5)


def test_extra_columns_are_read():
    rng = random.Random(0)
    corpus = [[(rng.choice("abc"), extra, extra.upper()) for extra in rng.choices("xy", k=5)] for _ in range(200)]
    tagger = Tagger().fit(corpus)
    assert tagger.tag([("a", "x"), ("new", "y")]) == [("a", "X"), ("new", "Y")]
    with pytest.raises(ValueError, match=r"of 2 items.* have 1; .*extras=\(\)"):
        tagger.tag(["a"])


def test_placeholder_columns_may_be_left_out(tmp_path, capsys):
    corpus = [[("Ana", "-X-", "_", "B-PER"), ("runs", "-X-", "_", "O")]] * 20
    tagger, expected = Tagger().fit(corpus), [("Ana", "B-PER"), ("runs", "O")]
    assert tagger.n_extras_ == 0
    assert tagger.tag(["Ana", "runs"]) == tagger.tag([token[:3] for token in corpus[0]]) == expected
    assert tagger.nbest(["Ana", "runs"]) == tagger.nbest([token[:3] for token in corpus[0]])
    assert tagger.evaluate([expected]).f1 == 1
    tagger.save(tmp_path / "model")
    for text, tagged in [
        ("Ana runs\nAna\n", "Ana/B-PER runs/O\nAna/B-PER\n"),
        ("Ana -X- _\nruns -X- _\n", "Ana -X- _ B-PER\nruns -X- _ O\n"),
        ("Ana -X- _ O\nruns -X- _ O\n", "Ana -X- _ B-PER\nruns -X- _ O\n"),
    ]:
        (tmp_path / "new").write_text(text)
        assert main(["predict", str(tmp_path / "model"), str(tmp_path / "new")]) == 0
        assert capsys.readouterr().out == tagged
    assert Tagger().fit([[("a", "x", "_", "A"), ("b", "y", "_", "B")]]).n_extras_ == 1
    with pytest.warns(UserWarning, match="every word is '_'"):
        Tagger().fit([[("_", "A"), ("_", "B")]])


def test_mistakes_lose_nothing():
    with pytest.raises(ValueError, match="not fitted"):
        Tagger().tag(["a"])
    tagger = Tagger().fit(sentences(5, 0))
    for bad in ([], [[]], [["words"]], "file"):
        with pytest.raises((TypeError, ValueError)):
            tagger.fit(bad)
    assert tagger.tag(["the"]) == [("the", "DET")]
    for options in ({"beam": 0}, {"n_trees": 0}, {"templates": []}, {"ensemble": "boosted", "templates": PLAIN}):
        with pytest.raises(ValueError, match=next(iter(options))):
            Tagger(**options).fit(sentences(5, 0))
    with pytest.warns(UserWarning, match="right column"):
        assert Tagger().fit([[("a", "_")]]).tag(["b"]) == [("b", "_")]


def test_threads_may_tag_a_sentence_each():
    tagger, test = Tagger().fit(sentences(300, 0)), untagged(sentences(2000, 1))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(tagger.tag, test)) == tagger.tag_sents(test)
    with pytest.raises(TypeError, match="raw text to an Annotator"):
        tagger.tag("The can can fish.")


def test_it_is_a_backoff_for_nltk():
    nltk = pytest.importorskip("nltk")
    tagger = Tagger().fit(sentences(300, 0))
    front = nltk.UnigramTagger([[("see", "NOUN"), ("the", "DET")]], backoff=tagger)
    assert front.size() == 1  # It leaves out what its backoff gets right.
    words = ["the", "can", "can", "see"]
    assert [tag for _, tag in front.tag(words)] == ["DET", "NOUN", "AUX", "NOUN"]
    words[2:] = ["fish", "oddly"]
    assert front.tag(words) == tagger.tag(words)


def test_command_line(tmp_path, capsys):
    def conllu(corpus):
        rows = ([f"{i}\t{word}\t_\t_\t{tag}" + "\t_" * 5 for i, (word, tag) in enumerate(s, 1)] for s in corpus)
        return "".join("# note\n" + "\n".join(each) + "\n\n" for each in rows)

    train, blank, model = (str(tmp_path / name) for name in ("train", "blank", "model"))
    test = sentences(3, 1)
    (tmp_path / "train").write_text(conllu(sentences(300, 0)))
    (tmp_path / "blank").write_text(conllu([[(word, "_") for word in words] for words in untagged(test)]))
    assert main(["train-tagger", train, "--tag", "xpos", "--heldout", train, "-o", model, "-v"]) == 0
    shown = capsys.readouterr()
    assert "accuracy" in shown.out and "100%" in shown.err
    assert main(["predict", model, blank]) == 0 and capsys.readouterr().out == conllu(test)
    assert main(["evaluate", model, train, "--json"]) == 0 and json.loads(capsys.readouterr().out)["accuracy"] > 0.99
    assert main(["train-tagger", train, "--tag", "xpos", "--ensemble", "boosted", "-o", model]) == 0
    assert "200 trees" in capsys.readouterr().out
    assert main(["train-tagger", train, "--tag", "nope", "-o", model]) == 2
    assert "no column 'nope'" in capsys.readouterr().err


def test_english(shared):
    train, dev = (read_tagged(shared / f"data/pos/en_ewt/en_ewt-ud-{part}.conllu.gz") for part in ("train", "dev"))
    tagger, dev = Tagger().fit(train), list(dev)
    accuracy = tagger.evaluate(dev).accuracy
    assert accuracy > 0.945 and Tagger(ensemble="boosted").fit(train).evaluate(dev).accuracy > accuracy + 0.005
    answers = [next(iter(each.items())) for words in untagged(dev) for each in tagger.marginals(words)]
    chances = np.array([chance for _, chance in answers])
    right = np.array([tag for tag, _ in answers]) == [tag for sentence in dev for _, tag in sentence]
    assert (chances[~right] >= 0.999).mean() < 0.03 < 0.3 < (chances >= 0.999).mean()
    assert chances.mean() == pytest.approx(right.mean(), abs=0.01)
