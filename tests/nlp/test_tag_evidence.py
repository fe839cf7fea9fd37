"""The tagger's evidence against counts made in plain Python, and what its trees are given of it."""

import random
from collections import defaultdict

import numpy as np
import pytest

from dtcore.kernels.tagging import maxent
from dtcore.nlp import Entropy, Lexicon, Tagger, Window, Word
from dtcore.nlp.corpus import encode_corpus
from dtcore.nlp.tagging import training
from dtcore.nlp.tagging.boosting import JUDGED_FLOOR
from dtcore.nlp.tagging.evidence import BY_ALL, FOR_TREE, LEXICAL, join_rows


def test_evidence_equals_smoothed_counts():
    rng = random.Random(0)
    corpus = [[(rng.choice("abcd"), rng.choice("XXYZ")) for _ in range(rng.randint(1, 5))] for _ in range(150)]
    model, encoded = Tagger().fit(corpus)._model, encode_corpus(corpus, tagged=True)
    tags = encoded.tags.recode({"X": 0, "Y": 1, "Z": 2}, -1)
    rows = join_rows(model.evidence.rows(model.bind(encoded).tokens, tags, slice(0, len(tags)), BY_ALL))
    padded = [[("", "")] * 2 + sentence for sentence in corpus]
    tokens = [each[i - 2 : i + 1] for each in padded for i in range(2, len(each))]
    pieces = {piece.name: (k, piece.alpha) for k, piece in enumerate(model.evidence.pieces, len(LEXICAL))}

    def smoothed(read, token, tag, alpha, parent):
        alike = [other[2][1] for other in tokens if read(other) == read(token)]
        return (alike.count(tag) + alpha * parent) / (len(alike) + alpha)

    assert len(rows.tokens) > 1000
    for row in range(0, len(rows.tokens), 23):
        token, tag = tokens[rows.tokens[row]], "XYZ"[rows.codes[row, 0]]
        prior = smoothed(lambda _: 0, token, tag, 0, 0)
        lexicon = smoothed(lambda _: 0, token, tag, 1, 0)
        for level in model.evidence.levels[-2:]:
            lexicon = smoothed(lambda each: each[2][0], token, tag, level.alpha, lexicon)
        assert rows.numbers[row, 0] == pytest.approx(np.log(lexicon), abs=3e-3)
        found = {"prior": prior, "lexicon": lexicon}
        for name, read, parent in [
            ("P(tag | tag[-1])", lambda each: each[1][1], "prior"),
            ("P(tag | tag[-2] & tag[-1])", lambda each: (each[0][1], each[1][1]), "P(tag | tag[-1])"),
            ("P(tag | lower[-1] & lower[0])", lambda each: (each[1][0], each[2][0]), "lexicon"),
        ]:
            k, alpha = pieces[name]
            found[name] = smoothed(read, token, tag, alpha, found[parent])
            assert rows.numbers[row, k] == pytest.approx(np.log(found[name] / found[parent]), abs=1e-3)


def noisy(n, seed):
    """Of 60 words, a tag follows mostly from the word and its neighbour."""
    rng = random.Random(seed)
    codes = [rng.choices(range(60), k=6) for _ in range(n)]
    return [
        [(f"w{code}", "XYZ"[(code + each[k - 1] % 2 + (rng.random() < 0.2)) % 3]) for k, code in enumerate(each)]
        for each in codes
    ]


def test_the_decoder_adds_boosted_trees_as_a_table_model_does():
    """Its trees ask about numbers, missing ones, sets, and categories with more levels than boosting keeps."""
    templates = [Lexicon(), Word(-1), Window(-2, -1), Entropy(3)]
    model = Tagger(templates=templates, ensemble="boosted", n_trees=300).fit(noisy(800, 0))._model
    assert set(templates[1:]) <= set(model.asked.values())
    n_judged = 0
    for sentence in noisy(20, 1):
        corpus = encode_corpus([sentence], tagged=True)
        bound, tags = model.bind(corpus), corpus.tags.recode({"X": 0, "Y": 1, "Z": 2}, -1)
        for token in range(6):
            rows, ratios = (
                join_rows(model.evidence.rows(bound.tokens, tags, slice(token, token + 1), stage))
                for stage in (FOR_TREE, BY_ALL)
            )
            scores = ratios.numbers @ model.evidence.weights[BY_ALL, ratios.codes[0, 1]] if len(rows.tokens) else []
            if len(scores) and np.ptp(scores) < -np.log(JUDGED_FLOOR) - 0.01:
                expected = np.exp(scores + model.grown.scores(rows.frame(bound.reading))[0])
                found = dict(bound.predictor().next_tags(tags[:token], token == 5))
                assert [found[tag] for tag in rows.codes[:, 0]] == pytest.approx(expected / expected.sum(), abs=1e-4)
                n_judged += 1
    assert n_judged > 20


def test_the_trees_see_a_bounded_sample_and_the_counts_see_all(monkeypatch):
    corpus = noisy(8000, 0)
    whole = Tagger().fit(corpus)
    monkeypatch.setattr(training, "TREE_CELLS", 1)
    sampled = Tagger().fit(corpus)
    assert sampled._model.trees[0].arrays.rows[0] < whole._model.trees[0].arrays.rows[0] / 4
    for (_, ours), (_, theirs) in zip(sampled._model.evidence.tables, whole._model.evidence.tables, strict=True):
        assert np.array_equal(ours, theirs)
    assert sampled.evaluate(noisy(500, 1)).accuracy > whole.evaluate(noisy(500, 1)).accuracy - 0.02


def test_maxent_weights_equal_adagrad_on_a_dict():
    corpus = encode_corpus(noisy(30, 0), tagged=True)
    model = Tagger(n_trees=2).fit(corpus)._model
    evidence, tokens, tags = model.evidence, model.bind(corpus).tokens, corpus.tags.recode({"X": 0, "Y": 1, "Z": 2}, -1)
    n_contexts, order = len(evidence.levels) + evidence.n_word_contexts, np.random.default_rng(0).permutation(180)
    keys = np.transpose([tokens.entries(k, tags, 0, 180) >> np.uint64(2) for k in range(n_contexts)]).tolist()
    weights, squares = defaultdict(float), defaultdict(lambda: 0.5)

    def score(token, tag):
        return sum(weights[k, key, tag] for k, key in enumerate(keys[token]))

    for token in order:
        chances = np.exp([score(token, tag) for tag in range(3)])
        for tag, gradient in enumerate(chances / chances.sum() - np.eye(3)[tags[token]]):
            for k, key in enumerate(keys[token] if abs(gradient) >= 0.02 else ()):
                squares[k, key, tag] += gradient**2
                weights[k, key, tag] -= 0.01 * gradient / squares[k, key, tag] ** 0.5

    evidence.maxent, rivals = np.zeros(1 << 22, np.float32), (tags[:, None] + np.int32([1, 2])) % 3
    maxent.train(tokens, n_contexts, tags, rivals, order, 0.01, evidence.maxent, np.full(1 << 22, 0.5, np.float32))
    rows = join_rows(evidence.rows(tokens, tags, slice(0, 180), BY_ALL))
    errors = rows.numbers[:, len(LEXICAL)] - list(map(score, rows.tokens, rows.codes[:, 0]))
    assert len(errors) > 300 and np.median(abs(errors)) < 1e-3 < rows.numbers[:, len(LEXICAL)].std() / 30
