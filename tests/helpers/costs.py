"""A slow and obvious oracle for decisions under costs, and small models whose decisions the costs change."""

from functools import cache

import numpy as np

from dtcore import ForestClassifier, TreeClassifier

TWO = {("bad", "good"): 5}
FOUR = {("a", "b"): 4, ("c", "b"): 2.5, ("d", "a"): 0.25, ("b", "c"): 3, ("c", "c"): 0.5}


def cheapest(model, probabilities):
    """Each row's first class of least expected cost, from the whole matrix of costs."""
    labels = model.classes_.tolist()
    matrix = [[model.costs.get((true, other), float(true != other)) for other in labels] for true in labels]
    return [labels[np.flatnonzero(row <= row.min() + 1e-11)[0]] for row in np.asarray(probabilities) @ np.array(matrix)]


def table(labels, n_rows=240):
    """Noisy labels, and columns with gaps."""
    rng = np.random.default_rng(0)
    size, level = rng.normal(size=n_rows), rng.integers(0, 4, n_rows)
    score = size + level / 2 + rng.normal(size=n_rows)
    X = {
        "size": np.where(rng.random(n_rows) < 0.2, np.nan, size).tolist(),
        "kind": np.array(["oak", "elm", "ash", None])[level].tolist(),
    }
    return X, np.array(labels)[score.argsort().argsort() * len(labels) // n_rows]


@cache
def models():
    """By name, a fitted model and its training rows."""
    kinds = {
        "tree": (TreeClassifier, {}),
        "smoothed": (TreeClassifier, {"smoothing": "em"}),
        "fractional": (TreeClassifier, {"missing": "fractional", "smoothing": "em"}),
        "forest": (ForestClassifier, {"n_estimators": 3}),
        "fractional forest": (ForestClassifier, {"n_estimators": 2, "missing": "fractional"}),
    }
    found = {}
    for labels, costs in ((["bad", "good"], TWO), (list("abcd"), FOUR)):
        X, y = table(labels)
        for name, (kind, options) in kinds.items():
            model = kind(costs=costs, max_depth=3, random_state=0, **options).fit(X, y)
            found[f"{name} of {len(labels)}"] = model, X
    return found


def tied():
    """Models whose expected costs are equal, though not in float64: 5 x 1/6 and 1 x 5/6. Each must predict "a"."""
    forest = {"n_estimators": 3, "bootstrap": False}
    cases = [("abbbbb", {("a", "b"): 5}), ("aaaaab", {("b", "a"): 5}), ("abbbccc", {("a", "b"): 3, ("a", "c"): 3})]
    cases.append(("aaabbbbbbb", {("a", "b"): 0.7, ("b", "a"): 0.3}))
    return [
        model.fit({"x": [0.0] * len(y)}, list(y))
        for y, costs in cases
        for model in (TreeClassifier(costs=costs), ForestClassifier(costs=costs, **forest))
    ]
