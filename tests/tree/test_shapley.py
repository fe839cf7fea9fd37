"""Shapley values of random trees, against their definition."""

from dataclasses import replace
from fractions import Fraction
from functools import cache, partial

import numpy as np
import pytest
from helpers.random_trees import (
    MIXED,
    NUMBERS,
    Spec,
    build,
    chain,
    greater,
    random_rows,
    random_tree,
    slow_answer,
    to_frame,
)
from helpers.slow_shapley import expected_answer, shapley_values

from dtcore.data.frame import Frame, take
from dtcore.data.schema import NUMERIC, Schema
from dtcore.kernels.common.vectors import allow_avx2
from dtcore.models.attribution import shap_values
from dtcore.tree.predict import Ensemble, predict_proba
from dtcore.tree.shapley import AverageShapley


def values_of(model, frame, n_threads=1):
    return shap_values(AverageShapley(model), frame, len(Ensemble.of(model).trees[0].schema.columns), n_threads)


def worth(model, answers, row, known):
    def of_tree(tree, answer):
        return expected_answer(tree, row, lambda node: tree.arrays.column[node] in known, answer, tree.arrays.weight)

    return sum(share * of_tree(tree, answer) for tree, share, answer in zip(*model, answers, strict=True)) / model.total


@pytest.mark.parametrize("seed", range(36))
def test_values_equal_their_definition(seed):
    """Every kind of query, rows that stop or spread, empty leaves, smoothing, and uneven shares of trees."""
    rng = np.random.default_rng(seed)
    n_classes = [0, 2, 4][seed % 3]
    trees = [random_tree(rng, n_classes=n_classes, depth=4 + seed % 2) for _ in range(1 + seed % 4 // 2)]
    if n_classes and seed % 5 < 2:
        trees = [replace(tree, trust=rng.random(tree.node_count)) for tree in trees]
    model, rows = Ensemble(trees, rng.random(len(trees)).tolist()), random_rows(rng, 4)
    answers = [cache(partial(slow_answer, tree)) for tree in trees]
    for row, found in zip(rows, values_of(model, to_frame(rows, sparse=seed % 7 == 0)), strict=True):
        wanted = shapley_values(range(len(MIXED.columns)), partial(worth, model, answers, row))
        assert found == pytest.approx(np.array(list(wanted.values())), abs=1e-13)
    assert AverageShapley(model).expected == pytest.approx(worth(model, answers, rows[0], ()), abs=1e-14)


def test_a_row_gets_the_same_bits_by_every_path():
    rng = np.random.default_rng(0)
    model, frame = Ensemble.even([random_tree(rng, depth=7) for _ in range(5)]), to_frame(random_rows(rng, 700))
    found = values_of(model, frame)
    assert found.any() and np.array_equal(values_of(model, frame, 3), found)
    for n_rows in (1, 2, 3, 4, 33, 35, 36):  # One by one, in a padded block, and both.
        rows = slice(501, 501 + n_rows)
        assert np.array_equal(values_of(model, take(frame, rows)), found[rows])
    try:
        allow_avx2(False)
        assert np.array_equal(values_of(model, frame), found)
    finally:
        allow_avx2(True)


def test_a_tree_thousands_deep_adds_up():
    tree, frame = chain(3000), to_frame([[x, 0.0, 0.0] for x in (0.0, 1501.0, 3000.0)], NUMBERS)
    total = values_of(tree, frame).sum(axis=1) + AverageShapley(tree).expected
    assert total == pytest.approx(predict_proba(tree, frame), abs=1e-12)


@pytest.mark.parametrize("n_columns", [63, 64, 65, 300, 1500])
@pytest.mark.parametrize("kept", [Fraction(3, 4), Fraction(999, 1000)])
def test_a_path_of_very_many_columns(n_columns, kept):
    """The answer is 1 only if every column says yes, as the share `kept` does. So they all get the same value."""
    weight = float(kept**n_columns)
    node = Spec((weight, 1.0))
    for column in reversed(range(n_columns)):
        node, weight = greater(column, 0.5, Spec((weight * float(1 / kept - 1), 0.0)), node), weight / float(kept)
    tree = build(node, Schema((NUMERIC,) * n_columns), "squared_error")
    found = values_of(tree, Frame(1, matrix=np.ones((1, n_columns))))
    assert found == pytest.approx(np.full((1, n_columns), float((1 - kept**n_columns) / n_columns)), rel=1e-9)
