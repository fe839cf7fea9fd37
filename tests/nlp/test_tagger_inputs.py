"""Features, many columns, unlabelled words and allowed tags."""

import itertools
import math
import pickle
import random

import numpy as np
import pytest

import dtcore
from dtcore.nlp import Lower, Tag, Tagger, read_tagged
from dtcore.nlp.tagging.relatives import Relatives

ENSEMBLES = [{}, {"n_trees": 5}, {"n_trees": 30, "ensemble": "boosted"}]


def featured(n, seed, describe):
    """Each word has one tag of its own, except where its features say that it is RARE."""
    rng = random.Random(seed)

    def token():
        code, is_rare = rng.randrange(300), rng.random() < 0.01
        return f"w{code}", *describe(is_rare, rng), "RARE" if is_rare else "ABC"[code % 3]

    return [[token() for _ in range(10)] for _ in range(n)]


DESCRIPTIONS = {
    "column": lambda is_rare, rng: ["yes" if is_rare else "no"],
    "seventh column": lambda is_rare, rng: [*rng.choices("ab", k=6), "yes" if is_rare else "no"],
    "flag": lambda is_rare, rng: [{"a flag {@}": True, "bias": 1.0} if is_rare else {"bias": 1.0}],
    "string": lambda is_rare, rng: ["x", {"kind": "odd" if is_rare else rng.choice("ab"), "id": str(rng.random())}],
    "number": lambda is_rare, rng: [{"size": rng.randint(8, 9) if is_rare else rng.choice([0, 1, 2.5, math.nan])}],
    "range": lambda is_rare, rng: [
        {"x": rng.uniform(0.5, 0.51) if is_rare else rng.choice([0, 0.51]) + rng.random() / 2}
    ],
}


@pytest.mark.parametrize("options", ENSEMBLES)
@pytest.mark.parametrize("describe", DESCRIPTIONS.values(), ids=DESCRIPTIONS)
def test_a_feature_overrules_the_lexicon(describe, options, tmp_path):
    Tagger(**options).fit(featured(1000, 0, describe)).save(tmp_path / "tagger")
    assert dtcore.load(tmp_path / "tagger").evaluate(featured(300, 1, describe)).accuracy > 0.999


@pytest.mark.parametrize("value", [math.nan, None, 3, "same"])
def test_a_feature_that_never_varies_does_no_harm(value):
    tagger = Tagger().fit([[("a", {"x": value}, "A"), ("b", {"x": value}, "B")]] * 20)
    assert tagger.tag([("a", {"x": 7}), ("b", {})]) == [("a", "A"), ("b", "B")]


def test_the_one_telling_feature_is_found_among_hundreds():
    def describe(is_rare, rng):
        return [{f"noise{k}": True for k in rng.sample(range(300), 3)} | {"z": is_rare}]

    assert Tagger().fit(featured(600, 0, describe)).evaluate(featured(200, 1, describe)).accuracy > 0.997


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("describe", "least"), [(int, 0.999), (lambda code: str(code // 5), 0.17)])
def test_a_feature_may_choose_among_many_tags(describe, least, seed):
    rng = random.Random(seed)
    codes = [rng.choices(range(40), k=10) for _ in range(600)]
    corpus = [[(rng.choice("abc"), {"x": describe(code)}, f"T{code}") for code in each] for each in codes]
    assert Tagger().fit(corpus[:500]).evaluate(corpus[500:]).accuracy > least


def test_the_word_before_overrules_the_lexicon():
    """Most words open a sentence too seldom for the lexicon to know that they can."""

    def paragraphs(n, seed):
        rng = random.Random(seed)
        rows = ([f"w{rng.randrange(500)}" if k % 80 < 79 else "." for k in range(240)] for _ in range(n))
        return [[(word, "start" if k % 80 == 0 else "inside") for k, word in enumerate(row)] for row in rows]

    assert Tagger().fit(paragraphs(220, 0)).evaluate(paragraphs(20, 1)).accuracy == 1


def test_features_that_mean_the_same_are_tagged_the_same():
    tagger = Tagger().fit(featured(300, 0, DESCRIPTIONS["flag"]))
    for tag, values in [("RARE", [True, 1, 1.0, np.True_, np.float32(1)]), ("A", [False, None, 0])]:
        found = [tagger.marginals([("w0", {"bias": 1, "a flag {@}": value})])[0] for value in values]
        assert next(iter(found[0])) == tag and all(each == found[0] for each in found)
    assert tagger.marginals([("w0", {"bias": 1})]) == [found[0]]


def test_bad_features_are_named():
    tagger = Tagger().fit(featured(50, 0, DESCRIPTIONS["number"]))
    for token, error, message in [
        ("w0", ValueError, "needs its dict"),
        ({"size": 1}, TypeError, "cannot stand for a word"),
        (("w0", {"size": "big"}), TypeError, "only numbers in training"),
        (("w0", {"size": [1]}), TypeError, "'size' must be a string"),
        (("w0", {"size": b"1"}), TypeError, "'size' must be a string"),
        (("w0", {"size": 10**400}), ValueError, "infinite"),
        (("w0", {1: 1}), TypeError, "key must be a string"),
        (("w0", dict.fromkeys(map(str, range(1001)))), ValueError, "1,000 different keys"),
    ]:
        with pytest.raises(error, match=message):
            tagger.tag([token])
    with pytest.raises(TypeError, match="each must have a dict"):
        tagger.tag([("w0", {}), ("w1", None)])
    with pytest.warns(UserWarning, match="never met the feature 'Size'"):
        tagger.tag([("w0", {"Size": 9})])
    corpus = featured(5, 0, DESCRIPTIONS["number"])
    with pytest.raises(ValueError, match=r"Lexicon\(\)"):
        Tagger(templates=[Lower(0)]).fit(corpus)
    with pytest.raises(ValueError, match="held-out corpus needs them"):
        Tagger().fit(corpus, heldout=[[("w0", "A")]])


def entities(n, seed, tags=("B-X", "I-X", "I-X", "B-X")):
    """`tags` are those of a span's first, middle and last words, and of a span of one word."""
    rng = random.Random(seed)

    def phrase():
        length = rng.randint(1, 3)
        inside = [tags[3]] if length == 1 else [tags[0], *[tags[1]] * (length - 2), tags[2]]
        return [*((f"N{rng.randrange(40)}", tag) for tag in inside), (rng.choice("abc"), "O")]

    return [phrase() + phrase() for _ in range(n)]


def partly(corpus, share):
    rng = random.Random(0)
    return [[(word, None if rng.random() < share else tag) for word, tag in sentence] for sentence in corpus]


@pytest.mark.parametrize("options", [*ENSEMBLES, {"templates": [Lower(0), Lower(1), Tag(-1)]}])
@pytest.mark.parametrize("scheme", [("B-X", "I-X", "I-X", "B-X"), ("B-X", "I-X", "E-X", "S-X")])
def test_partly_labelled_sentences_teach_what_they_have(options, scheme):
    corpus, test = entities(800, 0, scheme), entities(100, 1, scheme)
    tagger = Tagger(**options).fit(partly(corpus, 0.6), heldout=partly(entities(100, 2, scheme), 0.5))
    assert tagger.tags_ == sorted({*scheme, "O"}) and tagger.evaluate(test).f1 > 0.97
    assert np.array_equal(tagger._model.roles, Tagger().fit(corpus)._model.roles)
    half = partly(test, 0.5)
    assert tagger.evaluate(half).n_tokens == sum(tag is not None for sentence in half for _, tag in sentence)


def test_unlabelled_words_are_not_counted():
    tagger = Tagger().fit([[("a", "A"), ("b", "B"), ("c", None)], *[[("a", None)]] * 50])
    assert tagger._model.evidence.tag_counts.tolist() == [1, 1]
    assert all(counts.sum() == 2 for _, counts in tagger._model.evidence.tables)
    with pytest.raises(ValueError, match="no token has a tag"):
        tagger.fit([[("a", None)]])


@pytest.mark.parametrize("header", ["", "# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC\n"])
def test_an_underscore_is_no_part_of_speech_but_is_a_set_of_features(header, tmp_path):
    rows = [("dogs", "NOUN", "Number=Plur"), ("bark", "_", "_"), ("bark", "VERB", "_")]
    text = "".join(f"{k}\t{word}\t_\t{tag}\t_\t{feats}\t_\t_\t_\t_\n" for k, (word, tag, feats) in enumerate(rows, 1))
    (path := tmp_path / "part.conllu").write_text(header + f"{text}\n" * 5)
    corpus = pickle.loads(pickle.dumps(list(read_tagged(path))))
    assert corpus[0][1] == ("bark", "_") and Tagger().fit(corpus).tags_ == ["NOUN", "VERB"]
    assert Tagger().fit(read_tagged(path, "feats")).tags_ == ["Number=Plur", "_"]
    with pytest.warns(UserWarning, match="right column"):
        Tagger().fit(read_tagged(path, "xpos"))


@pytest.mark.parametrize("options", [{"beam": 1}, ENSEMBLES[2], {"templates": [Lower(0), Tag(-1)], "beam": 1}])
def test_allowed_tags_give_a_legal_sequence_whenever_there_is_one(options):
    tagger = Tagger(**options).fit(entities(300, 0, ("B-X", "I-X", "E-X", "S-X")))
    rng, n_refused = random.Random(0), 0

    def is_legal(tags):
        return all((a[0] in "BI") == (b[0] in "IE") for a, b in itertools.pairwise(["O", *tags, "O"]))

    for _ in range(150):
        words = rng.choices(["a", "b", "N1", "new"], k=4)
        allowed = {place: rng.sample(tagger.tags_, rng.randint(1, 2)) for place in rng.sample(range(4), 2)}
        if any(map(is_legal, itertools.product(*(allowed.get(place, tagger.tags_) for place in range(4))))):
            tags = [tag for _, tag in tagger.tag(words, allowed=allowed)]
            assert is_legal(tags) and all(tags[place] in each for place, each in allowed.items())
        else:
            n_refused += 1
            with pytest.raises(ValueError, match="is legal"):
                tagger.tag(words, allowed=allowed)
    assert 10 < n_refused < 100


def test_bad_allowed_tags_are_named():
    tagger = Tagger().fit(entities(20, 0))
    for allowed, error, message in [
        ({0: {"B-Y"}}, ValueError, "'B-Y'"),
        ({0: set()}, ValueError, "no tag"),
        ({1: "O", -1: "B-X"}, ValueError, "no tag"),
        ({2: "O"}, IndexError, "no position 2"),
        *((bad, TypeError, "maps positions") for bad in ([{"O"}], {0: None}, {"a": "O"})),
    ]:
        with pytest.raises(error, match=message):
            tagger.tag(["a", "b"], allowed=allowed)


@pytest.mark.parametrize("name", ["a b", "a\tb", "a@1", "{a}", "a & b[0]"])
def test_the_parts_of_tags_may_have_any_names(name):
    corpus = [[(f"{a}{b}", f"{name}={a}|x={b}") for a in "pq" for b in "rs"]] * 10
    tagger = Tagger().fit(corpus)
    assert f"tag.{name}" in tagger._model.evidence.view_names and tagger.evaluate(corpus).accuracy == 1


def test_a_new_word_is_tagged_by_analogy():
    """Only the stem says which of two classes a word is in, and stems share their first nine letters."""
    rng = random.Random(0)
    stems = {"samestart" + "".join(rng.choices("abcdefgh", k=7)): rng.choice("MF") for _ in range(600)}
    corpus = [[(stem + ending, kind + ending)] for stem, kind in stems.items() for ending in ("u", "em", "ovi")]
    rng.shuffle(corpus)
    assert Tagger(ensemble="boosted", n_trees=20).fit(corpus[100:]).evaluate(corpus[:100]).unknown_accuracy > 0.95


def test_the_forms_of_relatives():
    relatives = Relatives(["Hradu", "hradech", "paid", "hradem"], np.array([2, 1, 1, 9]), np.array([3, 4, 5, -1]))
    assert relatives.describe("hradem") == ["m ch 4", "m ch", "em 4", "em u 3", "em u", "em 3", "", ""]
    assert relatives.describe("well-paid") == [""] * 6 + ["4 5", "- 5"]
