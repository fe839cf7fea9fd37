import math
import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dtcore
from dtcore.nlp import (
    NEW_DOCUMENT,
    Ambiguity,
    Entropy,
    Expander,
    Field,
    Frequency,
    Lexicon,
    Lower,
    Prefix,
    Sentence,
    Shape,
    Suffix,
    Tag,
    Window,
    Word,
    WordList,
)
from dtcore.nlp.saved import named_by

TOKENS = st.tuples(st.sampled_from(["a", "A", "to", "Car", "cars"]), st.sampled_from("xy"), st.sampled_from("NV"))
DOCUMENTS = st.lists(st.lists(st.lists(TOKENS, max_size=5), max_size=3), max_size=3).map(
    lambda documents: [[[("a", "x", "N")]], *documents]
)


def flatten(documents):
    return [each for document in documents for each in (*document, NEW_DOCUMENT)]


def column(template, corpus):
    return Expander([template]).fit_transform(corpus)[0][template.name].tolist()


@given(DOCUMENTS, st.integers(-3, 3), st.integers(0, 4))
def test_templates_equal_their_definitions(documents, offset, width):
    sentences = [sentence for document in documents for sentence in document]
    counts = Counter(token[0] for sentence in sentences for token in sentence)

    def at(read, offset=offset, before="<s>", after="</s>"):
        return [
            before if i + offset < 0 else after if i + offset >= len(sentence) else read(sentence[i + offset])
            for sentence in sentences
            for i in range(len(sentence))
        ]

    texts = [[token[0] for sentence in document for token in sentence] for document in documents]
    expected = {
        Word(offset): at(lambda token: token[0]),
        Lower(offset): at(lambda token: token[0].lower()),
        Prefix(2, offset): at(lambda token: token[0].lower()[:2]),
        Suffix(2, offset): at(lambda token: token[0].lower()[-2:]),
        Field(1, offset): at(lambda token: token[1]),
        Frequency(offset): at(lambda token: counts[token[0]] / counts.total(), before=0, after=0),
        WordList("w", ["to"], offset): at(lambda token: token[0] == "to", before=False, after=False),
        Tag(-1) & Word(offset): list(map("{} {}".format, at(lambda token: token[2], -1), at(lambda token: token[0]))),
        Sentence(): [{token[0] for token in sentence} for sentence in sentences for _ in sentence],
        Window(offset, offset + width): [
            set(text[max(0, i + offset) : max(0, i + offset + width + 1)]) for text in texts for i in range(len(text))
        ],
    }
    expander = Expander(list(expected))
    X, y = expander.fit_transform(flatten(documents))
    assert y.tolist() == at(lambda token: token[2], 0)
    for table in (X, expander.transform(flatten(documents))):
        assert {template: table[template.name].tolist() for template in expected} == expected


def test_shapes_in_several_scripts():
    words = ["McCoy-2", "ŽLUŤ", "Москва", "3.14", "東京タワーへ", "e\u0301", "", "a1" * 9]
    assert column(Shape(0), [words]) == ["XxXx-d", "X", "Xx", "d.d", "akh", "x", "", "xdxdxdxd"]


WORDS = st.lists(st.text("aAbİß9-é東\ud800\0", max_size=4), min_size=1, max_size=8)


@given(WORDS, WORDS)
def test_a_new_word_is_spelled_as_a_known_one_is(known, new):
    definitions = {Word(): str, Lower(): str.lower, Prefix(2): lambda word: word.lower()[:2]}
    definitions |= {Suffix(3): lambda word: word.lower()[-3:], Shape(): lambda word: column(Shape(), [[word]])[0]}
    X = Expander(list(definitions)).fit([known]).transform([new])
    for template, read in definitions.items():
        met = set(map(read, known))
        assert X[template.name].tolist() == [value if value in met else "<unknown>" for value in map(read, new)]


def test_a_word_list_matches_phrases_within_a_sentence():
    cities = WordList("city", ["New York", "Oslo"])
    assert column(cities, [["New", "York", "New"], ["York", "Oslo"]]) == [True, True, False, False, True]


def test_entropy_is_that_of_the_next_word():
    expander = Expander([Entropy(order=3)]).fit([["a", "b", "c"], ["a", "b", "d"]])
    found = expander.transform([["a", "b", "z", "z"]])["entropy3"]
    assert found[:3].tolist() == [0, 0, 1] and math.isnan(found[3])


def test_ambiguity_is_jackknifed_in_training_only():
    corpus = [[("can", "AUX" if k % 2 else "NOUN"), (f"once{k}", "VERB")] for k in range(40)]
    corpus[0][0] = ("can", "RARE")
    expander = Expander([Ambiguity(0)])
    assert expander.fit_transform(corpus)[0]["ambiguity[0]"].tolist() == ["AUX|NOUN", "<unknown>"] * 40
    assert expander.transform([["can", "once3", "new"]])["ambiguity[0]"].tolist() == ["AUX|NOUN", "VERB", "<unknown>"]


def test_any_learner_takes_the_columns(tmp_path):
    corpus = [
        [("the", "D"), ("bank", sense), (clue, "N")] for sense, clue in [("MONEY", "loan"), ("RIVER", "fish")]
    ] * 9
    expander = Expander([Word(0) & Word(-1), Sentence(), Ambiguity(1), Entropy(2), WordList("w", ["a b"])])
    X, y = expander.fit_transform(corpus)
    model = dtcore.TreeClassifier().fit(X[np.arange(len(X)) > 2], y[3:])
    expander.save(tmp_path / "expander")
    for each in (expander, dtcore.load(tmp_path / "expander"), pickle.loads(pickle.dumps(expander))):
        assert each.templates == expander.templates
        assert model.predict(each.transform([["the", "bank", "fish", "new"]]))[1] == "RIVER"


def test_names_lead_back_to_templates():
    templates = [Word(-1), Suffix(3), Field(1, 2), Window(-5, 5), Sentence(), Entropy(3), Tag(-2) & Lower(0)]
    assert named_by([dtcore.Query.missing(each.name) for each in templates]) == templates
    with pytest.raises(ValueError, match="names no template"):
        named_by([dtcore.Query.missing("word")])


@pytest.mark.parametrize(
    "make",
    [
        lambda: Tag(0),
        lambda: Word(0.5),
        lambda: Suffix(0),
        lambda: Window(3, 2),
        lambda: Word(0) & Window(),
        lambda: WordList("w", "abc"),
        lambda: Expander([Word]).fit([["a"]]),
        lambda: Expander([Lexicon()]).fit([["a"]]),
        lambda: Expander([Field(1)]).fit([[("a", "N")]]),
        lambda: Expander([Tag(-1)]).fit([[("a", "N")]]).transform([["a"]]),
        lambda: Expander([WordList("w", ["a"]), WordList("w", ["b"], 1)]).fit([["a"]]),
    ],
)
def test_mistakes_are_refused(make):
    with pytest.raises((TypeError, ValueError)):
        make()


def test_a_very_long_sentence_is_read_in_parts_with_a_warning(monkeypatch):
    monkeypatch.setattr("dtcore.nlp.templates.MAX_SENTENCE", 3)
    corpus = [[(word, "x") for word in words] for words in ("ab", "cdefghi", "jkl")]
    with pytest.warns(UserWarning, match="sentence of 7 words, and reads it in parts of 3"):
        X = Expander([Sentence()]).fit(corpus).transform(corpus)
    found = ["".join(sorted(cell)) for cell in X[X.columns[0]].tolist()]
    assert found == ["ab"] * 2 + ["cde"] * 3 + ["fgh"] * 3 + ["i"] + ["jkl"] * 3
