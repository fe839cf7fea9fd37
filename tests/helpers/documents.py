"""A small table with running text in several scripts."""

from functools import cache

import numpy as np

GOOD = ["Great", "CAFÉ", "好人", "अच्छा", "ΚΑΛΌΣ", "Straße", "👍", "ดี"]
BAD = ["dull", "naïve", "人好", "बुरा", "плохо", "007", "👎", "𐐀𐐁"]
NEUTRAL = ["the", "a", "greater", "dul", "cafe", "7", "好", "it's", "x_y", "true", "'; DROP", "%"]


@cache
def reviews(n_rows, seed=0):
    """X, and a score that follows the words of X["review"] and the number beside them."""
    random = np.random.default_rng(seed)
    texts, scores = [], []
    for _ in range(n_rows):
        words = random.choice(GOOD + BAD + NEUTRAL, random.integers(0, 7)).tolist()
        texts.append("".join(word + random.choice([" ", ", ", "!\n", "。"]) for word in words))
        scores.append(len(set(words) & set(GOOD)) - len(set(words) & set(BAD)))
    stars, is_missing = random.integers(0, 2, n_rows), random.random(n_rows) < 0.08
    X = {"stars": stars.astype(float).tolist(), "review": np.where(is_missing, None, texts).tolist()}
    return X, np.where(is_missing, 3, scores) + stars / 2


def as_rows(X):
    return [dict(zip(X, cells, strict=True)) for cells in zip(*X.values(), strict=True)]
