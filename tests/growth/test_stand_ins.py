"""Regularized categories: their statistics, the sets of levels that come of them, and that luck wins nothing."""

import warnings

import numpy as np
import pytest

import dtcore
from dtcore import TreeClassifier, TreeRegressor
from dtcore.growth import grow as growth
from dtcore.growth.target_statistics import N_FOLDS, cells_of, fit_statistics, folds_of, responses, tally


def names(codes):
    return np.array([f"c{code}" for code in codes])


def problem(n_rows, n_levels, seed=0):
    """Codes that tell, codes that do not, and a number that does. Some levels are common, and some rows lack theirs."""
    rng = np.random.default_rng(seed)
    levels = np.where(rng.random(n_rows) < 0.3, rng.integers(4, size=n_rows), rng.integers(n_levels, size=n_rows))
    number = rng.normal(size=n_rows)
    y = np.sin(7.0 * levels) + number + rng.normal(size=n_rows) / 2
    telling = np.where(rng.random(n_rows) < 0.03, None, names(levels))
    return {"noise": names(rng.integers(n_rows // 6, size=n_rows)), "telling": telling, "number": number}, y


def test_a_row_gets_the_shrunk_mean_of_the_other_folds():
    rng = np.random.default_rng(0)
    codes, weights, folds = rng.integers(-1, 30, size=300), rng.uniform(0.5, 2, 300), folds_of(0, 300)
    y = codes % 3 + rng.normal(size=300)
    (found,) = fit_statistics(tally(cells_of(codes, 31, folds), 31, weights, responses(y, weights, 0)))
    excess, prior = weights * (y - np.average(y, weights=weights * (codes >= 0))), 4 * weights[codes >= 0].mean()
    counted = (codes == np.arange(31)[:, None]) & (folds != np.arange(N_FOLDS + 1)[:, None, None])
    expected, actual = counted @ excess / (counted @ weights + prior), np.vstack((found.by_fold, found.by_level))
    assert np.allclose(actual / actual.max(), expected / expected.max(), atol=1e-6)


@pytest.mark.parametrize("period", [2, 5, 40, 64])
def test_folds_do_not_line_up_with_a_period(period):
    counts = np.bincount(folds_of(0, 500 * period) + np.arange(500 * period) % period * N_FOLDS)
    assert len(counts) == N_FOLDS * period and counts.min() > 60


@pytest.mark.parametrize("n_classes", [0, 2, 3, 20])
def test_the_sets_of_levels_send_a_row_where_its_stand_ins_would(n_classes, monkeypatch):
    X, y = problem(2000, 300, n_classes)
    calls, restore = [], growth.restore_levels
    monkeypatch.setattr(growth, "restore_levels", lambda *given: calls.append(given) or restore(*given))
    model = (TreeClassifier if n_classes else TreeRegressor)(categorical_split="auto", max_leaf_nodes=150)
    model.fit(X, y.argsort().argsort() * n_classes // 2000 if n_classes else y)
    ((grown, stand_ins),), arrays = calls, calls[0][0].arrays
    by_index = {each.place.position: each for each in stand_ins}
    assert arrays.column.max() > 2  # A statistic.

    def walk(row):
        node = 0
        while arrays.n_children[node]:
            each = by_index.get(arrays.column[node])
            if each is None:
                branch = row["number"] > arrays.threshold[node]
            elif (cell := row[grown.schema.label(each.column)]) is None:
                branch = arrays.missing[node]
            else:
                level = grown.schema.code(each.column, str(cell))
                code = each.by_level[level] if level >= 0 else each.unseen
                listed = arrays.levels[arrays.level_start[node] : arrays.level_start[node + 1]]
                branch = code > arrays.threshold[node] if arrays.asks[node] == 1 else code in listed
            node = grown.first_child[node] + branch
        return arrays.rows[node], arrays.impurity[node], arrays.mean[node], grown.depths[node]

    new = problem(500, 400, 99)[0]
    rows = [dict(zip(new, cells, strict=True)) for cells in zip(*new.values(), strict=True)]
    leaves = map(model.tree_.node, model.apply(new))
    assert [(leaf.rows, leaf.impurity, leaf.mean or 0, leaf.depth) for leaf in leaves] == list(map(walk, rows))


@pytest.mark.parametrize("n_classes", [2, 5, 40])
def test_random_codes_win_nothing_and_telling_ones_do(n_classes):
    X, y = problem(8000, 100)
    y = y.argsort().argsort() * n_classes // 8000
    with pytest.warns(UserWarning, match=r"'noise' has 1,3\d\d levels in 8,000 rows.*categorical_split='auto'"):
        exact = TreeClassifier(max_leaf_nodes=8).fit(X, y).feature_importances_
    with warnings.catch_warnings(action="error"):
        honest = TreeClassifier(max_leaf_nodes=8, categorical_split="auto").fit(X, y).feature_importances_
    assert exact[0] > 0.05 and honest[0] == 0 and honest[1] > 0.1


def test_feature_dicts_give_the_tree_of_a_table():
    X, y = problem(600, 50)
    rows = [{name: cell for name, cell in zip(X, row, strict=True) if cell} for row in zip(*X.values(), strict=True)]
    models = [TreeRegressor(categorical_split="auto", max_leaf_nodes=12).fit(each, y) for each in (X, rows)]
    assert np.allclose(models[0].predict(X), models[1].predict(rows))


def test_rows_without_weight_are_absent():
    X, y = problem(900, 50)
    kept = np.arange(900) % 3 > 0
    weighted = TreeRegressor(categorical_split="auto", max_leaf_nodes=12).fit(X, y, kept * 1.0)
    without = TreeRegressor(categorical_split="auto", max_leaf_nodes=12)
    assert weighted.export("text") == without.fit({name: X[name][kept] for name in X}, y[kept]).export("text")


def test_a_forest_does_not_learn_from_the_rows_that_it_left_out():
    rng = np.random.default_rng(0)
    X, y = {"code": names(rng.integers(500, size=1500))}, rng.integers(2, size=1500)
    assert dtcore.ForestClassifier(n_estimators=20, oob_score=True, random_state=0).fit(X, y).oob_score_ < 0.54


def test_few_levels_are_left_to_the_exact_search_without_a_warning():
    X, y = problem(300, 32)
    del X["noise"]
    with warnings.catch_warnings(action="error"):
        exact, auto = (TreeRegressor(categorical_split=how).fit(X, y) for how in ("subset", "auto"))
    assert exact.export("text") == auto.export("text")


def test_columns_are_ranked_by_their_best_stand_in():
    X, y = problem(3000, 100)
    assert list(dtcore.rank_columns(X, y, "squared_error", "auto")) == ["number", "telling", "noise"]
