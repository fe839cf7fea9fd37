"""Cross-validation, against scikit-learn's on the same folds."""

import numpy as np
import pytest

import dtcore
from dtcore.evaluation.result import Evaluation
from dtcore.models.out_of_fold import out_of_fold

selection = pytest.importorskip("sklearn.model_selection")


def table(seed, n_rows=90):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n_rows)
    return dtcore.Table({"x": x, "noise": rng.random(n_rows)}), x + rng.normal(size=n_rows), rng.random(n_rows)


@pytest.mark.filterwarnings("ignore:Number of classes in training fold")
@pytest.mark.parametrize("seed", range(4))
def test_classes_are_spread_evenly_and_predicted_by_the_other_folds(seed):
    X, target, weights = table(seed)
    y = np.digitize(target, [0, 1.5]) + 1
    y[seed] = 0  # One fold's model lacks the first class, so its codes differ.
    model = dtcore.TreeClassifier(max_depth=2).fit(X, y, weights)
    found, folds = out_of_fold(model, X, y, weights, 4, seed)
    for rows in (y >= 0, *(y == c for c in range(4))):
        assert np.ptp(np.bincount(folds[rows], minlength=4)) <= 1
    how = {"cv": selection.PredefinedSplit(folds), "params": {"sample_weight": weights}}
    expected = selection.cross_val_predict(model, X, y, method="predict_proba", **how)
    assert found.probabilities == pytest.approx(expected)
    assert found.true_probability == pytest.approx(expected[np.arange(len(y)), y])
    assert (found.predicted == expected.argmax(axis=1)).all() and (found.true == y).all()
    assert (found.weights == weights).all()


def test_the_spread_is_that_of_the_folds_scores():
    X, y, _ = table(0)
    model = dtcore.TreeRegressor(max_depth=2).fit(X, y)
    found, folds = out_of_fold(model, X, y, None, 5, 0)
    cv = selection.PredefinedSplit(folds)
    assert found.predicted == pytest.approx(selection.cross_val_predict(model, X, y, cv=cv))
    spread = selection.cross_val_score(model, X, y, cv=cv).std(ddof=1)
    assert str(Evaluation(found, folds)).splitlines()[1].split()[2] == f"{spread:.4f}"


def test_a_fold_that_cannot_be_fitted_is_named():
    X, y = dtcore.Table({"x": np.arange(4.0)}), np.array([0.0, 0, 0, 1])
    model = dtcore.GradientBoostingRegressor(loss="poisson", n_estimators=1).fit(X, y)
    with pytest.raises(ValueError, match=r"in fold \d of 4: .* 0 in every row"):
        out_of_fold(model, X, y, None, 4, 0)
