"""`pruning="cv"`."""

import numpy as np
import pytest

from dtcore import TreeClassifier, TreeRegressor
from dtcore.tree.prune import losses_by_alpha

CRITERIA = ["entropy", "gini", "error", "squared_error", "poisson"]


def tree(criterion, **options):
    kind = TreeRegressor if criterion in ("squared_error", "poisson") else TreeClassifier
    return kind(criterion=criterion, random_state=0, **options)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_noise_gives_a_root_and_steps_their_own_leaves(criterion):
    rng = np.random.default_rng(0)
    X, chance = rng.random((3000, 3)), rng.random(3000)
    assert tree(criterion, pruning="cv").fit(X, (chance < 0.5) * 1).get_n_leaves() == 1
    y = (chance < np.where((X[:, 0] > 0.3) & (X[:, 2] > 0.2), 0.9, 0.1)) * 1
    assert tree(criterion, pruning="cv").fit(X, y).get_n_leaves() == 3


def test_copies_of_a_row_do_not_vouch_for_each_other():
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.random((300, 3)), (3, 1)), np.tile(rng.integers(2, size=300), 3)
    assert tree("entropy", pruning="cv").fit(X, y).get_n_leaves() == 1


def test_the_loss_at_each_alpha_is_that_of_the_pruned_tree():
    rng = np.random.default_rng(0)
    (X, X_val), (noise, noise_val) = rng.random((2, 200, 2)), rng.normal(size=(2, 200))
    y, y_val, alphas = 3 * X[:, 0] + noise, 3 * X_val[:, 0] + noise_val, np.geomspace(1e-4, 10, 12)
    whole = TreeRegressor().fit(X, y)
    expected = [np.mean((TreeRegressor(ccp_alpha=alpha).fit(X, y).predict(X_val) - y_val) ** 2) for alpha in alphas]
    assert losses_by_alpha(whole._tree_, whole._encode_heldout(X_val, y_val, None), alphas, 1) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("n_rows", [1, 2, 4])
def test_fewer_rows_than_folds(n_rows):
    assert tree("entropy", pruning="cv").fit(np.arange(n_rows)[:, None], np.arange(n_rows) % 2).get_n_leaves() == 1


def test_targets_whose_squares_leave_float64_are_refused():
    with pytest.raises(ValueError, match="rescale y"):
        TreeRegressor(pruning="cv").fit([[1], [2]], [1e-200, 0])
