import numpy as np
import pytest

from dtcore.kernels.tagging.softmax_loss import softmax_derivatives, softmax_loss


def test_softmax_loss_and_its_derivatives():
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=(7, 3)).astype(np.float32), rng.normal(size=3) / 3
    choices = np.array([[0, 3, 1], [3, 7, 6]])
    loss, gradient, hessian = softmax_loss(rows, choices, weights)
    scores = rows @ weights
    assert loss == pytest.approx(sum(np.logaddexp.reduce(scores[a:b]) - scores[right] for a, b, right in choices))
    for j, step in enumerate(np.eye(3) * 1e-6):
        moved, slope, _ = softmax_loss(rows, choices, weights + step)
        assert (moved - loss) / 1e-6 == pytest.approx(gradient[j], abs=1e-4)
        assert (slope - gradient) / 1e-6 == pytest.approx(hessian[j], abs=1e-4)


def test_the_derivatives_in_the_scores_are_those_in_the_weights_of_single_rows():
    scores, choices = np.random.default_rng(0).normal(size=7) / 2, np.array([[0, 3, 1], [3, 7, 6]])
    loss, gradient, hessian = softmax_loss(np.eye(7, dtype=np.float32), choices, scores)
    out = np.empty((7, 2), np.float32)
    assert softmax_derivatives(scores, choices, out) == pytest.approx(loss)
    assert out == pytest.approx(np.column_stack([gradient, hessian.diagonal()]), abs=1e-6)
