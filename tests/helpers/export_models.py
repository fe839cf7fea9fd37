"""Fitted models of every kind, each with rows that probe it."""

import datetime as dt
import math
import warnings
from functools import cache

import numpy as np

import dtcore
from dtcore.data.schema import Schema
from dtcore.models.predictors import TreePredictor
from dtcore.rules.rule_list import RuleList
from helpers.random_trees import CODES, MIXED, VALUES, random_tree

HOSTILE = [
    "size, [cm]",
    "R&D<x",
    "a\\",
    '5" nail',
    "it's",
    "*/",
    "</script><!--",
    "\\u000a",
    "??/",
    "a\nb\r",
    "`$x{0}%s",
]
HOSTILE += [
    "__proto__",
    "constructor",
    "'''\"\"\"",
    "--;",
    "\u2028\u6728\U0001f333",
    "$\\frac$",
    "value",
    "true",
    "label",
]


def wrap(tree):
    """An estimator around a tree built by hand."""
    model = dtcore.TreeClassifier() if tree.n_classes else dtcore.TreeRegressor()
    model.fit([[0], [1]], [0, 1])
    model._predictor_, model._schema_ = TreePredictor(tree), tree.schema
    if tree.n_classes:
        model.classes_ = np.arange(tree.n_classes)
    return model


def thresholds(model):
    """(column, threshold) of every query about a numeric column of the user's."""
    subject = model._subject()
    parts = [subject.model] if isinstance(subject.model, RuleList) else [t for _, t in subject.trees()]
    for arrays in (getattr(part, "tree", part).arrays for part in parts):
        asked = (arrays.asks == 1) & (arrays.column < model.n_features_in_)
        yield from zip(arrays.column[asked].tolist(), arrays.threshold[asked].tolist(), strict=True)


def probes(model, X, n_rows=150, seed=0):
    """Training rows; the same with gaps and new categories; and rows at, and an ulp either side of, thresholds."""
    rng, schema = np.random.default_rng(seed), model._schema_
    names = list(X)
    base = [{name: X[name][i] for name in names} for i in rng.permutation(len(X[names[0]]))[:n_rows]]
    rows, cuts = [*base, dict.fromkeys(names)], list(thresholds(model))
    for row in base:
        changed = dict(row)
        for name, column in zip(names, schema.columns, strict=True):
            numeric = column.kind == "numeric" and not column.datetime
            if (chance := rng.random()) < 0.2:
                changed[name] = math.nan if numeric and chance < 0.1 else None
            elif chance < 0.3 and column.kind == "categorical" and not isinstance(column.levels[0], bool):
                changed[name] = "yew" if isinstance(column.levels[0], str) else 77
        rows.append(changed)
    for k in rng.permutation(len(cuts))[:n_rows]:
        j, cut = cuts[k]
        # The row nearest the threshold is likely to pass through its node.
        if not schema.columns[j].datetime:
            row = min(base, key=lambda row: math.inf if row[names[j]] is None else abs(row[names[j]] - cut))
            rows += [row | {names[j]: x} for x in (math.nextafter(cut, -math.inf), cut, math.nextafter(cut, math.inf))]
    return rows


def table(n=240, sets=False):
    rng = np.random.default_rng(1)
    x, tree, z = rng.normal(size=n), rng.integers(8, size=n), rng.integers(5, size=n)
    X = {
        "x": [None if rng.random() < 0.1 else each for each in x.tolist()],
        "tiny": (rng.random(n) * 1e-300).tolist(),
        "tree": [None if k == 7 else f"rare{i}" if i % 40 == 0 else "abcdefg"[k] for i, k in enumerate(tree.tolist())],
        "flag": (rng.random(n) < 0.5).tolist(),
        "code": [[-5, -9, 2**40, 0.5, 0][k] for k in z],
    }
    y = x + tree % 3 + z % 2 + X["flag"] + np.array(X["tiny"]) * 1e300 + rng.normal(size=n) * 0.3
    if sets:
        ticks = rng.integers(-(10**15), 10**15, n) // 500 * 500
        X["when"] = [None if t % 7 == 0 else dt.datetime(1970, 1, 1) + dt.timedelta(microseconds=int(t)) for t in ticks]
        X["key"] = [None if i % 9 == 0 else rng.choice(HOSTILE[:5], i % 3).tolist() for i in range(n)]
        y += 2.0 * (ticks > 0) + [2 * ("a\\" in (cell or ())) for cell in X["key"]]
    return X, y, np.array(["low", "mid", "high"])[np.digitize(y, np.quantile(y, [0.3, 0.7]))]


@cache
def zoo():
    """{name: (model, rows)}. A name that starts with "sets" has set columns, and may have instants."""
    X, y, labels = table()
    small = {"max_depth": 4}
    classifiers = {
        "tree": dtcore.TreeClassifier(),
        "multiway": dtcore.TreeClassifier(categorical_split="multiway", min_samples_level=3),
        "fractional": dtcore.TreeClassifier(missing="fractional", categorical_split="multiway", max_depth=2),
        "smoothed": dtcore.TreeClassifier(smoothing="em", random_state=0),
        "forest": dtcore.ForestClassifier(n_estimators=6, random_state=0, **small),
        "fractional forest": dtcore.ForestClassifier(n_estimators=3, missing="fractional", max_depth=3, random_state=0),
        "boosted": dtcore.BoostedClassifier(n_estimators=4, **small),
        "c45": dtcore.C45Classifier(min_weight_leaf=6),
        "rule set": dtcore.RuleSetClassifier(),
        "list": dtcore.DecisionListClassifier(),
        "conjunctions": dtcore.DecisionListClassifier(max_conditions=3, pruning="heldout", random_state=0),
    }
    regressors = {
        "regression": dtcore.TreeRegressor(missing="fractional", **small),
        "regression forest": dtcore.ForestRegressor(n_estimators=3, random_state=0, **small),
        "model tree": dtcore.ModelTreeRegressor(pruned=False, **small),
    }
    found = {}

    def add(name, model, X, y, **options):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            model.set_params(n_jobs=1, **options).fit(X, y)
        found[name] = model, probes(model, X)

    for name, model in (classifiers | regressors).items():
        add(name, model, X, labels if name in classifiers else y, categorical_features=["code"])
    add("ties", dtcore.ForestClassifier(n_estimators=4, random_state=0), X, labels == "mid")
    add("root", dtcore.TreeClassifier(min_impurity=2.0), X, np.arange(len(y)) % 2 - 5)
    with_sets, _, by_sets = table(sets=True)
    add("sets", dtcore.TreeClassifier(), with_sets, by_sets)
    add(
        "sets list",
        dtcore.DecisionListClassifier(max_conditions=2, pruning="heldout", random_state=0),
        with_sets,
        by_sets,
    )
    extremes = [
        -math.inf,
        -1.7e308,
        -1e308,
        -1.0,
        0.0,
        5e-324,
        1e-9,
        3e-9,
        1,
        2,
        1700000000,
        1700000001,
        1e308,
        math.inf,
    ]
    add("extremes", dtcore.TreeClassifier(), {"x": list(map(float, extremes))}, np.arange(len(extremes)))
    found["extremes"][1].append({"x": 1.50000001})
    rng = np.random.default_rng(2)
    hostile = {name: rng.choice([*HOSTILE, ""], 400).tolist() for name in HOSTILE}
    add("hostile", dtcore.TreeClassifier(), hostile, rng.choice(HOSTILE, 400))
    forest = dtcore.ForestClassifier(n_estimators=2, max_depth=3, random_state=0)
    add("hostile forest", forest, hostile, rng.choice(HOSTILE[:3], 400))
    for seed, n_classes in enumerate((3, 0)):
        cells = [[*VALUES, math.inf], VALUES, "abcdeyzq", [*CODES[3], -1], [[], ["car"], ["cat", "dog", "eel"]]]
        rows = [
            {
                name: None if rng.random() < 0.2 else some[rng.integers(len(some))]
                for name, some in zip(MIXED.names, cells, strict=True)
            }
            for _ in range(400)
        ]
        found[f"sets and every query {seed}"] = (
            wrap(random_tree(np.random.default_rng(seed), n_classes=n_classes, depth=4)),
            rows,
        )
        kinds, plain = (1, 2, 3, 4, 5), Schema(MIXED.columns[:4], MIXED.names[:4])
        found[f"every query {seed}"] = (
            wrap(random_tree(np.random.default_rng(seed), plain, n_classes, kinds, depth=3)),
            rows,
        )
    return found
