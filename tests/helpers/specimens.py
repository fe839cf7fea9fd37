"""A small model of every kind, and a tour of all that can be asked of one, for the stress tests and the fuzzers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

import dtcore
from dtcore import Query, TreeClassifier, TreeRegressor, nlp
from dtcore.export.formats import FORMATS
from helpers.treebanks import fit_annotator, treebank


@cache
def table(n_rows):
    """Columns of every kind and storage, with missing cells, and a target for each task."""
    random = np.random.default_rng(0)
    size, count, level = random.normal(size=n_rows), random.integers(0, 6, n_rows), random.integers(0, 4, n_rows)
    number = size + (count > 2) + level % 2 + random.normal(size=n_rows) / 2
    X = {
        "size": np.where(random.random(n_rows) < 0.1, np.nan, size),
        "count": count.astype(np.float32),
        "tree": np.array(["oak", "elm", "ash", None])[level],
        "plot": [f"p{code}" for code in random.integers(0, n_rows // 5, n_rows)],
        "day": np.datetime64("2020-01-01") + random.integers(0, 400, n_rows).astype("m8[D]"),
        "words": [{f"w{code}" for code in codes if code < 8} for codes in random.integers(0, 12, (n_rows, 3)).tolist()],
    }
    return X, np.array(["low", "mid", "high"])[np.digitize(number, [0.5, 1.5])], number


def fit_table(learner, n_rows, weighted=False):
    X, labels, numbers = table(n_rows)
    y = labels if hasattr(learner, "predict_proba") else numbers
    return learner.fit(X, y, np.linspace(0.5, 2, n_rows) if weighted else None)


def predict_table(model):
    X = table(40)[0]
    return getattr(model, "predict_proba", model.predict)(X).tolist()


def tour_table(model):
    X, labels, numbers = table(40)
    yield partial(model.predict, X)
    yield partial(model.score, X, labels if hasattr(model, "classes_") else numbers)
    yield from (partial(model.export, format) for format in FORMATS)
    yield partial(getattr, model, "feature_importances_", None)
    arguments = {"predict_top_k": (X, 2), "cross_entropy": (X, labels), "smooth": (X, labels), "trace": (), "rules": ()}
    arguments |= dict.fromkeys(["predict_proba", "apply", "explain", "decision_function"], (X,))
    arguments["prune"] = arguments["evaluate"] = X, labels if hasattr(model, "classes_") else numbers
    if hasattr(model, "expected_value_"):
        arguments["reasons"] = arguments["shap_values"] = (X,)
    yield from (partial(getattr(model, name), *given) for name, given in arguments.items() if hasattr(model, name))


@dataclass(frozen=True)
class Specimen:
    fit: Callable
    """From a number of rows and of threads to a fitted model."""
    predict: Callable
    """From the model to answers that `==` compares."""
    tour: Callable
    """From the model to calls that take no arguments."""


def learner(kind, weighted=False, **options):
    def fit(n_rows, n_jobs=1):
        return fit_table(kind(n_jobs=n_jobs, random_state=0, **options), n_rows, weighted)

    return Specimen(fit, predict_table, tour_table)


def noted(n_rows):
    """A table with running text, and its labels."""
    X, labels, _ = table(n_rows)
    endings = {"low": "Cafe\u0301.", "mid": "\u597d", "high": "\u597d\u4eba"}
    notes = [
        ", ".join([*sorted(words), endings[label] * (len(words) > 1)])
        for words, label in zip(X["words"], labels, strict=True)
    ]
    return {"size": X["size"], "note": [None if row % 9 == 4 else note for row, note in enumerate(notes)]}, labels


def documents():
    def fit(n_rows, n_jobs=1):
        forest = dtcore.ForestClassifier(n_estimators=2, max_depth=4, text_features=["note"], random_state=0)
        return forest.set_params(n_jobs=n_jobs).fit(*noted(n_rows))

    def predict(model):
        return model.predict_proba(noted(40)[0]).tolist()

    def tour(model):
        yield from (partial(method, noted(40)[0]) for method in (model.predict_proba, model.explain))
        yield from (partial(model.export, format) for format in FORMATS)
        yield partial(model.export, "sql", dialect="sqlite")

    return Specimen(fit, predict, tour)


@cache
def corpus(n_tokens):
    """Sentences of (word, extra, tag), whose tags follow from the words and their neighbours."""
    sentences = []
    for codes in np.random.default_rng(0).zipf(1.5, (n_tokens // 5, 5)).tolist():
        words = [f"{'aB'[code % 2]}{code % 60}" for code in codes]
        tags = ["O" if code % 2 else "I-X" if at and not codes[at - 1] % 2 else "B-X" for at, code in enumerate(codes)]
        sentences.append([(word, word[0], tag) for word, tag in zip(words, tags, strict=True)])
    return sentences


def untagged(n_tokens):
    return [[token[:2] for token in sentence] for sentence in corpus(n_tokens)]


def plain(n_tokens):
    return [[token[0] for token in sentence] for sentence in corpus(n_tokens)]


def with_features(sentences):
    return [
        [
            (word, extra, {"odd": word[-1] in "13579", "size": len(word), "last": word[-1]}, *tag)
            for word, extra, *tag in each
        ]
        for each in sentences
    ]


def tagger(dressed=list, **options):
    def tour(model):
        new = dressed(untagged(80))
        yield partial(model.tag_sents, new)
        yield partial(model.nbest, new[0], 3)
        yield partial(model.marginals, new[0])
        yield partial(model.tag, new[0], allowed={1: model.tags_[:2]})
        yield partial(model.explain, new[0], 1)
        yield partial(model.evaluate, dressed(corpus(80)))
        yield model.export

    def fit(n_tokens, n_jobs=1):
        return nlp.Tagger(n_jobs=n_jobs, **options).fit(dressed(corpus(n_tokens)))

    return Specimen(fit, lambda model: model.tag_sents(dressed(untagged(80))), tour)


def annotator():
    def predict(model):
        text = "La gagato kajgagatoj del bato, Dr. Zat gagatismin 3 000 batoj. La bato don't!"
        return model.annotate(text).to_conllu()

    def fit(n_tokens, n_jobs=1):
        return fit_annotator(treebank(n_tokens // 8), n_jobs=n_jobs)

    return Specimen(fit, predict, lambda model: [partial(predict, model), partial(model.annotate, plain(80))])


def language_model(**options):
    def tour(model):
        yield partial(model.perplexity, plain(80))
        yield partial(model.distribution, ["B1", "a2"])
        yield partial(model.top_k, ["B1"], 2)
        yield partial(model.explain, "B1", ["a2"])
        yield partial(model.generate, 5)
        yield model.export

    def fit(n_tokens, n_jobs=1):
        return nlp.LanguageModel(n_jobs=n_jobs, **options).fit(plain(n_tokens))

    return Specimen(fit, lambda model: model.log10_probs(plain(80)).tolist(), tour)


def senses():
    def instances(n_tokens):
        return [(words, 2) for words in plain(n_tokens)]

    def fit(n_tokens, n_jobs=1):
        return nlp.SenseClassifier(n_jobs=n_jobs).fit(instances(n_tokens), [each[1][2] for each in corpus(n_tokens)])

    def predict(model):
        return model.predict_proba(instances(80)).tolist()

    return Specimen(fit, predict, lambda model: [partial(predict, model), model.rules, model.export])


def expander():
    templates = [nlp.Word(-1) & nlp.Tag(-1), nlp.Suffix(1), nlp.Ambiguity(0), nlp.Window(-3, 3), nlp.Frequency(-1)]
    templates += [nlp.Entropy(order=2), nlp.WordList("few", ["a2"], 0), nlp.Field(1, 0), nlp.Sentence()]

    def predict(model):
        X = model.transform(corpus(80))
        return [str(X[name].tolist()) for name in X.columns]

    def fit(n_tokens, n_jobs=1):
        return nlp.Expander(templates).fit(corpus(n_tokens))

    return Specimen(fit, predict, lambda model: [partial(predict, model)])


POOL = [Query.intervals("size", [-1, 0, 1]), Query.each("tree"), Query.contains("words", "w1"), Query.missing("size")]
SPECIMENS = {
    "tree": learner(TreeClassifier),
    "multiway": learner(TreeClassifier, categorical_split="multiway", missing="fractional", criterion="gain_ratio"),
    "smoothed": learner(TreeClassifier, True, categorical_split="equals", pruning="heldout", smoothing="em"),
    "pool": learner(TreeClassifier, queries=POOL, max_leaf_nodes=12),
    "regression": learner(TreeRegressor, True, max_bins=16, ccp_alpha=1e-4),
    "optimized": learner(dtcore.OptimizedTreeClassifier, max_leaf_nodes=5, effort="low", costs={("high", "mid"): 3}),
    "optimized regression": learner(
        dtcore.OptimizedTreeRegressor, True, max_depth=2, max_leaf_nodes=None, monotonic_cst={"size": 1}, effort="low"
    ),
    "linear": learner(dtcore.ModelTreeRegressor),
    "forest": learner(dtcore.ForestClassifier, n_estimators=3),
    "regression forest": learner(dtcore.ForestRegressor, n_estimators=2),
    "boosted": learner(dtcore.BoostedClassifier, n_estimators=3),
    "gradient": learner(dtcore.GradientBoostingClassifier, True, n_estimators=4, costs={("high", "mid"): 3}),
    "gradient regression": learner(
        dtcore.GradientBoostingRegressor, n_estimators=4, loss="quantile", quantile=0.7, monotonic_cst={"size": 1}
    ),
    "list": learner(dtcore.DecisionListClassifier, max_conditions=2),
    "c45": learner(dtcore.C45Classifier),
    "rules": learner(dtcore.RuleSetClassifier),
    "documents": documents(),
    "tagger": tagger(),
    "forest tagger": tagger(n_trees=2, beam=3),
    "boosted tagger": tagger(with_features, ensemble="boosted", n_trees=8),
    "annotator": annotator(),
    "senses": senses(),
    "expander": expander(),
    "language": language_model(),
    "mapped language": language_model(order=4, min_ngram_count=2),
    "compressed language": language_model(order=2, min_ngram_count=2),
    "forest language": language_model(n_trees=2, cache=20, backoff=None),
}
