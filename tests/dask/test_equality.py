"""The cluster's graphs against the local fit, over many options and tables."""

from copy import copy

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from helpers.clusters import assert_same_tree, cut, mixed_table

import dtcore.dask
from dtcore import Query, TreeClassifier, TreeRegressor
from dtcore.dask.shards import Tally

pytestmark = [pytest.mark.usefixtures("in_process"), pytest.mark.filterwarnings("ignore:.*identifier")]


def compare(model, table, target, n_partitions=4, weights=None, exact=True, **options):
    X = table.drop(columns=["label", "amount"], errors="ignore")
    expected = copy(model).fit(X, table[target], weights)
    lazy = cut(X.assign(**{target: table[target]}), n_partitions)
    found = dtcore.dask.fit(model, lazy, target, weights, **options)
    assert_same_tree(found._tree_, expected._tree_, exact)
    return found


@pytest.mark.parametrize("seed", range(6))
def test_regularized_categories_and_monotonic_limits_give_the_local_tree(seed):
    rng, table = np.random.default_rng(seed), mixed_table(2000, seed, [2, 5][seed // 4])
    codes = rng.integers(100, size=2000) + 50 * (table["label"] + (table["amount"] > table["amount"].median()))
    table.insert(0, "code", [f"c{code}" for code in codes])
    table.insert(
        0, "band", pd.Categorical(rng.integers(9, size=2000) + table["label"], range(20, -1, -1), ordered=True)
    )
    options = {"categorical_split": ["auto", "regularized"][seed % 2], "max_bins": 64, "max_leaf_nodes": 30}
    options["monotonic_cst"] = {"count": 1, "band": -1} if seed < 4 else None
    how = {"n_partitions": 1 + seed % 4, "weights": rng.integers(3, size=2000) if seed % 3 == 1 else None}
    if seed % 3:
        model = compare(TreeClassifier(**options), table, "label", **how)
    else:
        model = compare(TreeRegressor(**options), table, "amount", exact=False, **how)
    assert model.feature_importances_[1] > 0


@pytest.mark.parametrize("seed", range(30))
def test_random_options_give_the_local_tree(seed):
    rng = np.random.default_rng(seed)

    def pick(*values):
        return values[rng.integers(len(values))]

    table = mixed_table(pick(30, 400, 3000), seed, pick(2, 2, 5, 40))
    options = {
        "max_bins": pick(2, 7, 64, 256, 300),
        "categorical_split": pick("subset", "subset", "equals", "multiway"),
        "max_depth": pick(3, 6, 9),
        "max_leaf_nodes": pick(None, None, 2, 25),
        "min_samples_leaf": pick(1, 1, 5, 0.02),
        "min_samples_split": pick(2, 20),
        "min_samples_level": pick(1, 1, 4),
        "min_weight_fraction_leaf": pick(0.0, 0.0, 0.01),
        "min_impurity_decrease": pick(0.0, 0.0, 0.002),
        "min_impurity": pick(0.0, 0.0, 0.3),
        "categorical_features": pick(None, ["count"]),
        "pruning": pick(None, None, "pessimistic"),
        "ccp_alpha": pick(0.0, 0.0, 0.001),
    }
    weights = pick(None, rng.integers(4, size=len(table)))
    how = {"n_partitions": pick(1, 2, 6), "weights": weights, "memory_budget": pick(150_000, 1 << 25)}
    if seed % 3:
        criterion = pick("entropy", "gain_ratio", "gini", "error")
        class_weight = pick(None, None, {1: 3}, {1: 0}) if len(table) > 30 else None
        compare(TreeClassifier(criterion=criterion, class_weight=class_weight, **options), table, "label", **how)
    else:
        compare(TreeRegressor(**options), table, "amount", exact=False, **how)
        counts = table.assign(amount=rng.poisson(np.exp(table["amount"] / table["amount"].std() - 1).clip(0, 50)))
        compare(TreeRegressor(criterion="poisson", **options), counts, "amount", exact=False, **how)


def test_fractional_weights_agree_up_to_rounding():
    table = mixed_table(1500, 0)
    weights = np.random.default_rng(0).random(1500)
    compare(TreeClassifier(max_bins=32, max_depth=5, class_weight="balanced"), table, "label", 3, weights, False)
    compare(TreeRegressor(max_bins=32, max_depth=5), table, "amount", 3, weights * 1e-200, False)


def test_a_fixed_pool_needs_no_bins():
    queries = [
        Query.intervals("size", [-1, 0, 1, 50]),
        Query.each("colour"),
        Query.isin("town", {"t1", "t2"}),
        Query.isin("town", {"t1", "t3"}),
        Query.contains("words", "a"),
        Query.missing("day"),
        Query.greater("count", 2.5),
    ]
    table = mixed_table(800, 1)
    assert compare(TreeClassifier(queries=queries), table, "label").get_n_leaves() > 30
    compare(TreeRegressor(queries=queries, max_depth=3), table, "amount", exact=False)


@pytest.mark.parametrize("amount", [lambda y: 1e9 + y, lambda y: y * 1e250, lambda y: np.where(y > 2, 1e8, 0) + y])
def test_targets_far_from_zero_or_from_each_other(amount):
    table = mixed_table(3000, 2)[["size", "count", "amount"]]
    table["amount"] = amount(table["count"] % 5 + (table["size"] > 0) / 2)
    compare(TreeRegressor(max_bins=16, max_depth=7), table, "amount", 2, exact=False)


COLUMNS = {
    "outliers": lambda rng, n: np.where(rng.random(n) < 0.01, 1e300, rng.normal(size=n) * 1e-300),
    "neighbours": lambda rng, n: 1 + rng.integers(5000, size=n) * 2.0**-52,
    "extremes": lambda rng, n: rng.choice([-np.inf, -1.7e308, -5e-324, -0.0, 0.0, 5e-324, 1.7e308, np.inf, np.nan], n),
    "mostly zero": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.1),
    "as many values as bins": lambda rng, n: rng.integers(256, size=n) / 7,
    "one more for missing": lambda rng, n: np.where(rng.random(n) < 0.1, np.nan, rng.integers(256, size=n)),
    "all missing": lambda rng, n: np.full(n, np.nan),
}


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("max_bins", [5, 256])
def test_edges_are_exact_however_many_digits_it_takes(name, max_bins):
    rng = np.random.default_rng(0)
    X = np.column_stack([COLUMNS[name](rng, 4000), rng.random(4000) < 0.5])
    y, weights = np.argsort(np.argsort(X[:, 0])) // 90 % 2, rng.integers(3, size=4000) if max_bins == 5 else None
    model = TreeClassifier(max_bins=max_bins, max_depth=4)
    expected = copy(model).fit(X, y, weights)
    dtcore.dask.fit(model, da.from_array(X, (1500, 1)), da.from_array(y, 700), weights, memory_budget=2000)
    assert_same_tree(model._tree_, expected._tree_)


def test_more_columns_than_one_census_takes():
    X = np.random.default_rng(0).normal(size=(300, 70))
    table = pd.DataFrame(X).rename(columns=str).assign(label=X[:, 69] > X[:, 3])
    assert 69 in compare(TreeClassifier(max_bins=8, max_depth=3), table, "label", 2)._tree_.used_columns


@pytest.mark.parametrize(("n_classes", "budget"), [(2, 50_000), (500, 750_000)])
def test_a_round_keeps_to_its_budget(in_process, n_classes, budget):
    table = mixed_table(3000, 3, n_classes)

    def largest_round(budget):
        in_process.results.clear()
        compare(TreeClassifier(max_bins=256, max_depth=8), table, "label", 2, memory_budget=budget)
        tallies = [result for result in in_process.results if isinstance(result, Tally)]
        return max(sum(array.nbytes for array in tally) for tally in tallies)

    assert largest_round(budget) <= budget < largest_round(1 << 30)


@pytest.mark.parametrize(
    "model",
    [
        TreeClassifier(pruning="heldout"),
        TreeClassifier(pruning="heldout", criterion="error", class_weight="balanced"),
        TreeClassifier(pruning="heldout", smoothing="em"),
        TreeRegressor(pruning="heldout"),
    ],
    ids=repr,
)
def test_held_out_rows_prune_as_they_do_locally(model):
    target = "label" if isinstance(model, TreeClassifier) else "amount"
    table, held = (mixed_table(n, n).drop(columns=list({"label", "amount"} - {target})) for n in (900, 500))
    weights = np.arange(500) % 3
    model.set_params(max_bins=32, max_depth=6)
    X, X_val = table.drop(columns=target), held.drop(columns=target)
    expected = copy(model).fit(X, table[target], X_val=X_val, y_val=held[target], sample_weight_val=weights)
    unpruned = copy(model).set_params(pruning=None, **{"smoothing": None} if target == "label" else {})
    assert 1 < expected.get_n_leaves() < unpruned.fit(X, table[target]).get_n_leaves()
    for rows in ({"X_val": cut(held, 3), "y_val": target}, {"X_val": X_val, "y_val": held[target]}):
        dtcore.dask.fit(model, cut(table, 2), target, sample_weight_val=weights, **rows)
        assert_same_tree(model._tree_, expected._tree_, exact=False)
        if target == "label":
            np.testing.assert_allclose(model.predict_proba(X_val), expected.predict_proba(X_val))


def test_a_column_that_is_numeric_only_in_some_partitions_is_categorical():
    cells = [None] * 10 + [1, 2] * 10 + ["many", 1] * 10
    table = pd.DataFrame({"n": pd.Series(cells, dtype=object), "label": [cell == 1 for cell in cells]})
    assert compare(TreeClassifier(), table, "label", 12)._schema_.columns[0].levels == (1, 2, "many")


def test_one_row_and_one_class():
    compare(TreeClassifier(), pd.DataFrame({"x": [1.0], "label": ["a"]}), "label")
    compare(TreeRegressor(), pd.DataFrame({"x": [1, 2, 3], "amount": [0.1] * 3}), "amount", 5)
