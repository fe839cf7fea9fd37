"""Small texts, and language models of every kind fitted to them."""

from functools import cache

import numpy as np

from dtcore import Query
from dtcore.nlp import Entropy, Frequency, LanguageModel, Suffix, Window, Word


def sentences(n, seed):
    """Words come in six classes, and a word's class follows from the classes of the two before it."""
    rng, text = np.random.default_rng(seed), []
    for _ in range(n):
        kinds = [0, 0]
        for _ in range(rng.integers(1, 12)):
            kinds.append((kinds[-1] + 1 + kinds[-2] % 2) % 6 if rng.random() < 0.9 else rng.integers(6))
        text.append([f"{min(rng.zipf(1.3), 60 + rng.integers(60))}{'abcdef'[kind]}" for kind in kinds[2:]])
    return text


TRAIN, HELDOUT, TEST = sentences(900, 0), sentences(400, 1), sentences(200, 2)
SETTINGS = {
    "default": {},
    "unigrams": {"order": 1, "n_trees": 0},
    "ngrams": {"order": 4, "n_trees": 0},
    "alone": {"backoff": None},
    "forest": {"order": 5, "n_trees": 3, "min_count": 2},
    "cache": {"cache": 30},
    "thinned": {"min_ngram_count": 2, "templates": [Word(-3), Word(-1)]},
    "word pool": {"queries": [Query.each("word[-1]"), Query.each("word[-2]")]},
    "pruned": {"pruning": "heldout"},
    "templates": {
        "templates": [Word(-1), Suffix(1, -1) & Suffix(1, -2), Frequency(-1), Entropy(2), Window(-8, -1)],
        "cache": 5,
    },
    "pool": {
        "templates": [Suffix(1, -1), Frequency(-2)],
        "queries": [Query.each("suffix1[-1]"), Query.intervals("frequency[-2]", [0.001, 0.9, 0.95])],
    },
}
HISTORIES = [[], TRAIN[0][:1], TRAIN[3][:3], ["new"], ["1a", "new"], ["new", "1b"], [*TEST[0], "</s>", *TEST[0][:2]]]


@cache
def fitted(name):
    return LanguageModel(**SETTINGS[name]).fit(TRAIN, HELDOUT)
