"""The estimators inside scikit-learn, and beside its own trees."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.datasets import load_iris, make_classification, make_friedman1
from sklearn.metrics import accuracy_score, log_loss, r2_score
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

import dtcore
from dtcore import OptimizedTreeClassifier, OptimizedTreeRegressor, TreeClassifier, TreeRegressor

TREES = TreeClassifier(), TreeRegressor(), TreeClassifier(missing="error")
OPTIMIZED = OptimizedTreeClassifier(max_depth=2), OptimizedTreeRegressor(max_depth=2)  # The depth keeps them quick.
GRADIENT = dtcore.GradientBoostingClassifier(n_estimators=20), dtcore.GradientBoostingRegressor(n_estimators=20)
# Boosting samples and counts rows, and its gradients have fewer digits than these checks ask for.
WEIGHTS_AS_COPIES = {f"check_sample_weight_equivalence_on_{kind}_data": "" for kind in ("dense", "sparse")}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", [*TREES, *OPTIMIZED, *GRADIENT], ids=repr)
def test_check_estimator(model):
    excused = WEIGHTS_AS_COPIES if model in GRADIENT else {}
    results = check_estimator(model, on_fail=None, expected_failed_checks=excused)
    assert len(results) > 40
    assert {each["check_name"]: repr(each["exception"]) for each in results if each["status"] == "failed"} == {}


def test_a_search_over_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), TreeClassifier())
    search = GridSearchCV(pipeline, {"treeclassifier__max_depth": np.array([1, 3])}).fit(*load_iris(return_X_y=True))
    assert search.best_params_ == {"treeclassifier__max_depth": 3} and search.best_score_ > 0.9


def test_a_search_over_a_frame_of_categories():
    X = pd.DataFrame({"tree": ["oak", "elm", "yew", "ash"] * 10})
    search = GridSearchCV(TreeRegressor(), {"max_leaf_nodes": [2, 4]}).fit(X, [1.0, 2.0, 4.0, 8.0] * 10)
    assert search.best_score_ == 1 and search.feature_names_in_.tolist() == ["tree"]


def test_weights_are_routed_on_request():
    X, y = load_iris(return_X_y=True)
    weights = {"sample_weight": np.where(y == 2, 3.0, 1.0)}
    with sklearn.config_context(enable_metadata_routing=True):
        with pytest.raises(ValueError, match="set_fit_request"):
            cross_validate(TreeClassifier(), X, y, params=weights)
        with pytest.raises(TypeError, match="groups"):
            TreeClassifier().set_fit_request(groups=True)
        model = clone(TreeClassifier().set_fit_request(sample_weight=True).set_score_request(sample_weight=False))
        fitted = cross_validate(model, X, y, params=weights, return_estimator=True)["estimator"]
    assert [each.tree_.root.weight for each in fitted] == [200] * 5


def test_a_subclass_may_have_its_own_constructor():
    class Stump(TreeClassifier):
        def __init__(self, criterion="gini"):
            super().__init__(criterion=criterion, max_depth=1)

    stump = clone(Stump("entropy"))
    assert stump.get_params() == {"criterion": "entropy"} and stump.fit(*load_iris(return_X_y=True)).get_depth() == 1


def test_fitting_imports_no_optional_package():
    code = """
import sys, dtcore
try:
    dtcore.TreeClassifier().predict([[1]])
except ValueError as error:
    print(type(error).__name__)
dtcore.TreeClassifier().fit([[1], [2]], [0, 1]).predict([[1]])
print(sorted({"sklearn", "scipy", "pandas", "polars", "pyarrow", "tqdm"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["NotFittedError", "[]"]


LIMITS = [
    {},
    {"max_depth": 5},
    {"min_samples_leaf": 0.02},
    {"min_samples_split": 0.1},
    {"min_weight_fraction_leaf": 0.03},
    {"min_impurity_decrease": 0.004},
    {"max_leaf_nodes": 12},
]


@pytest.mark.parametrize("limits", LIMITS, ids=str)
@pytest.mark.parametrize("criterion", ["entropy", "gini", "squared_error", "poisson"])
def test_trees_equal_scikit_learns_up_to_ties(criterion, limits):
    if criterion in ("squared_error", "poisson"):
        (X, y), learners = make_friedman1(1500, 6, noise=1, random_state=0), (TreeRegressor, DecisionTreeRegressor)
        y = np.random.default_rng(0).poisson(np.exp(y / 5 - 2)) if criterion == "poisson" else y
    else:
        X, y = make_classification(1500, 6, n_informative=4, n_classes=3, flip_y=0.1, random_state=0)
        learners = TreeClassifier, DecisionTreeClassifier
    X, weights = X.astype(np.float32), np.random.default_rng(0).uniform(0.5, 2, len(y))
    if criterion == "poisson":  # Unless its sums are exact, scikit-learn can take a side of zeros for a positive one.
        weights = np.round(weights * 2**20) / 2**20
    models = [learner(criterion=criterion, random_state=0, **limits).fit(X, y, weights) for learner in learners]
    ours, theirs = models[0]._tree_, models[1].tree_
    our_rows, their_rows = (model.decision_path(X).T.toarray().astype(bool) for model in models)
    pairs, compared = [(0, 0)], 0
    first_child = 1 + np.cumsum(ours.arrays.n_children) - ours.arrays.n_children
    for mine, other in pairs:
        assert ours.arrays.impurity[mine] == pytest.approx(theirs.impurity[other], abs=1e-7)
        if len(set(y[our_rows[mine]])) == 1:  # scikit-learn goes on to split pure nodes where its sums were rounded.
            compared += their_rows[:, ~our_rows[mine]].any(axis=1).tolist().count(False) - 1
            continue
        assert bool(ours.arrays.n_children[mine]) == (theirs.children_left[other] > 0)
        if ours.arrays.n_children[mine]:
            children = [theirs.children_left[other], theirs.children_right[other]]
            costs = theirs.impurity[[other, *children]] * theirs.weighted_n_node_samples[[other, *children]]
            assert ours.arrays.gain[mine] == pytest.approx(costs[0] - costs[1:].sum(), abs=1e-6)
            same = [
                (a, b) for a in first_child[mine] + [0, 1] for b in children if (our_rows[a] == their_rows[b]).all()
            ]
            pairs += same
            compared += len(same)
    assert compared >= 0.9 * (theirs.node_count - 1)


def test_importances_and_scores_are_scikit_learns():
    X, y = make_classification(600, 6, n_informative=4, n_classes=3, flip_y=0.3, random_state=1)
    X, weights = X.astype(np.float32), np.random.default_rng(0).uniform(0.5, 2, len(y))
    options = {"criterion": "entropy", "max_depth": 3, "min_samples_leaf": 30, "class_weight": {0: 1, 1: 2.5, 2: 0.7}}
    ours, theirs = (learner(**options).fit(X, y, weights) for learner in (TreeClassifier, DecisionTreeClassifier))
    assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_)
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X))
    assert ours.score(X, y, weights) == pytest.approx(accuracy_score(y, ours.predict(X), sample_weight=weights))
    bits = log_loss(y, ours.predict_proba(X), sample_weight=weights) / np.log(2)
    assert ours.cross_entropy(X, y, weights) == pytest.approx(bits)
    regressor = TreeRegressor(max_depth=3).fit(X, y)
    for target in (y, np.ones(len(y))):
        expected = r2_score(target, regressor.predict(X), sample_weight=weights) if target is y else 0
        assert regressor.score(X, target, weights) == pytest.approx(expected)
