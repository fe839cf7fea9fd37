"""Optimized trees: true to their rows, never worse than greedy ones, and at two levels the best."""

import itertools

import numpy as np
import pandas as pd
import pytest
from helpers.specimens import table
from scipy import sparse
from sklearn.datasets import make_classification

from dtcore import OptimizedTreeClassifier, OptimizedTreeRegressor, TreeClassifier, TreeRegressor

pytestmark = pytest.mark.filterwarnings("ignore:.*only fit noise")
CRITERIA = ["entropy", "gini", "error", "squared_error", "poisson"]


def learners(criterion):
    is_numeric = criterion in ("squared_error", "poisson")
    return (OptimizedTreeRegressor, TreeRegressor) if is_numeric else (OptimizedTreeClassifier, TreeClassifier)


def cost(criterion, y, weights):
    """Weight x impurity."""
    total = weights.sum()
    if criterion == "squared_error":
        return weights @ (y - weights @ y / total) ** 2
    if criterion == "poisson":
        return weights[y > 0] @ (y[y > 0] * np.log(y[y > 0] * total / (weights @ y))) if y.any() else np.inf
    shares = np.array([weights[y == label].sum() for label in np.unique(y)]) / total
    impurities = {"entropy": -shares @ np.log2(shares), "gini": 1 - shares @ shares, "error": 1 - shares.max()}
    return total * impurities[criterion]


@pytest.mark.parametrize("seed", range(20))
def test_the_tree_is_true_to_its_rows_and_limits_and_no_worse_than_the_greedy_one(seed):
    rng, criterion = np.random.default_rng(seed), CRITERIA[seed % 5]
    X, labels, numbers = table(400)
    y = {"squared_error": numbers, "poisson": np.floor(np.exp(numbers / 2))}.get(criterion, labels)
    if seed % 7 == 6:
        X = sparse.csr_matrix(np.round(rng.normal(size=(400, 5)) + numbers[:, None] / 2) * (rng.random((400, 5)) < 0.5))
    weights = [np.ones(400), rng.uniform(0.1, 3, 400), rng.integers(3, size=400).astype(float)][seed % 3]
    leaves, depth = [(7, None), (None, 3), (5, 3), (12, 4)][seed % 4]
    limits = {"max_leaf_nodes": leaves, "max_depth": depth, "min_samples_leaf": int(rng.choice([1, 5, 20]))}
    limits |= {"criterion": criterion, "categorical_split": ["subset", "equals"][seed // 10]}
    optimized, greedy = learners(criterion)
    model = optimized(effort=["low", "normal", "high"][seed // 2 % 3], **limits).fit(X, y, weights)

    ends = np.where(weights > 0, model.apply(X), -1)
    reached = np.unique(ends[ends >= 0])
    assert len(reached) == model.get_n_leaves() <= (leaves or 99) and model.get_depth() <= (depth or 99)
    assert all(model.tree_.node(i).rows == (ends == i).sum() >= limits["min_samples_leaf"] for i in reached)
    objective = sum(cost(criterion, y[ends == i], weights[ends == i]) for i in reached) / weights.sum()
    assert model.tree_.objective == pytest.approx(objective)
    assert model.tree_.objective <= greedy(**limits).fit(X, y, weights).tree_.objective


def least_cost(criterion, X, y, depth, min_rows):
    least = cost(criterion, y, np.ones(len(y)))
    for column in X.T if depth and least else ():
        is_missing = np.isnan(column)
        sides = [(column > value) | (is_missing & way) for value in np.unique(column[~is_missing]) for way in (0, 1)]
        for yes in np.unique(np.array(sides, bool).reshape(-1, len(y)), axis=0):
            if min_rows <= yes.sum() <= len(y) - min_rows:
                least = min(least, sum(least_cost(criterion, X[at], y[at], depth - 1, min_rows) for at in (yes, ~yes)))
    return least


@pytest.mark.parametrize("seed", range(8))
def test_two_levels_are_the_optimum(seed):
    rng, criterion, min_rows = np.random.default_rng(seed), CRITERIA[seed % 4], 1 + 3 * (seed // 4)
    X, y = rng.integers(14, size=(50, 2)).astype(float), rng.integers(3, size=50)
    X[rng.random(50) < 0.1 * (seed % 2), 0] = np.nan
    limits = {"max_depth": 2, "max_leaf_nodes": None, "min_samples_leaf": min_rows}
    model = learners(criterion)[0](criterion=criterion, effort="high", **limits).fit(X, y)
    assert model.tree_.objective * 50 == pytest.approx(least_cost(criterion, X, y, 2, min_rows))
    if criterion == "error":
        assert model.score(X, y) == pytest.approx(1 - model.tree_.objective)


def test_large_nodes_are_searched_by_the_guide_of_the_error_rate_in_their_opened_bins_too():
    rng = np.random.default_rng(0)
    X = rng.random((20_000, 2))
    y = (X[:, 0] > 0.3) & (X[:, 1] > 0.8) ^ (rng.random(20_000) < 0.05)
    model = OptimizedTreeClassifier(criterion="error", max_depth=2, max_leaf_nodes=None).fit(X, y)
    assert model.score(X, y) >= np.mean(y == (X[:, 0] > 0.3) & (X[:, 1] > 0.8))


def test_it_finds_an_exclusive_or_and_chooses_its_size():
    rng = np.random.default_rng(0)
    X = rng.random((1000, 4))
    truth = (X[:, 1] > 0.5) ^ (X[:, 3] > 0.5)
    y = truth ^ (rng.random(1000) < 0.1)
    model = OptimizedTreeClassifier().fit(X, y)
    assert model.get_n_leaves() == 4 and model.score(X, truth) > 0.98
    assert TreeClassifier(max_leaf_nodes=4).fit(X, y).score(X, truth) < 0.8


@pytest.mark.parametrize("scale", [1, 1e-300, 1e300])
def test_noise_gives_a_root_and_a_step_two_leaves_at_any_scale(scale):
    rng = np.random.default_rng(0)
    X, noise = rng.random((300, 2)), rng.normal(size=300)
    assert OptimizedTreeRegressor().fit(X, scale * noise).get_n_leaves() == 1
    assert OptimizedTreeRegressor().fit(X, scale * (noise + 5 * (X[:, 1] > 0.5))).get_n_leaves() == 2


def test_samples_and_threads_change_neither_the_tree_nor_its_truth():
    X, y = make_classification(16_000, 4, n_informative=3, n_redundant=0, random_state=0)
    one, three = (OptimizedTreeClassifier(max_leaf_nodes=6, effort="low", n_jobs=n).fit(X, y) for n in (1, 3))
    assert one.export("json") == three.export("json")
    assert one.tree_.objective < TreeClassifier(max_leaf_nodes=6).fit(X, y).tree_.objective
    paths = one.decision_path(X).toarray().astype(bool)
    for node in map(one.tree_.node, range(one.tree_.node_count)):
        if not node.is_leaf:
            no, yes = (X[paths[:, child.id], node.query.column] for child in node.children)
            assert node.query.values[0] == (no.max() + yes.min()) / 2


def test_probabilities_are_smoothed_and_costs_decide_by_them():
    X, y = np.arange(40)[:, None], np.arange(40) >= 30
    model = OptimizedTreeClassifier(max_leaf_nodes=2).fit(X, y)
    probability = model.predict_proba(X)[:, 1]
    assert 0 < probability[0] < 0.1 and 0.7 < probability[-1] < 1
    assert model.set_params(costs={(True, False): 1000}).predict(X).all()


@pytest.mark.parametrize("ordered", [True, False])
def test_an_ordered_categorical_is_split_in_order(ordered):
    grades = ["poor", "fair", "good", "fine", "best"]
    X = pd.DataFrame({"grade": pd.Categorical(grades * 20, grades, ordered=ordered)})
    model = OptimizedTreeRegressor(max_leaf_nodes=2).fit(X, [0, 9, 0, 8, 5] * 20)
    assert set(model.tree_.root.query.values) == ({"poor"} if ordered else {"poor", "good"})
    assert model.predict({"grade": ["other"]}) == model.predict({"grade": ["best"]})


@pytest.mark.parametrize(("n_rows", "n_classes"), list(itertools.product([1, 2, 11], [1, 2])))
def test_tiny_tables(n_rows, n_classes):
    X, y = np.arange(n_rows)[:, None], np.arange(n_rows) % n_classes
    assert np.allclose(OptimizedTreeClassifier().fit(X, y).predict_proba(X).sum(axis=1), 1)


def test_a_limit_on_the_leaves_that_would_be_slow_is_refused_unless_it_cannot_bind():
    X = np.arange(30_000)[:, None]
    with pytest.raises(ValueError, match="max_leaf_nodes is 5,000; the limit is 4,096"):
        OptimizedTreeClassifier(max_leaf_nodes=5000).fit(X, X[:, 0] > 99)
    assert OptimizedTreeClassifier(max_leaf_nodes=10**9).fit(X, X[:, 0] > 99).get_n_leaves() == 2


def test_the_progress_bar_moves(capsys):
    OptimizedTreeClassifier(verbose=True, effort="low").fit(*table(100)[:2])
    assert "Searching: 100%" in capsys.readouterr().err
