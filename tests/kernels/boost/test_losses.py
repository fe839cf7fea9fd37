import numpy as np
import pytest
from helpers.slow_boosting import finite_differences, row_losses

from dtcore.kernels.boost import losses

KINDS = {"squared_error": losses.SQUARED_ERROR, "quantile": losses.PINBALL}
KINDS |= {"poisson": losses.POISSON, "gamma": losses.GAMMA}


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("loss", "n_scores"), [("log_loss", 1), ("log_loss", 5), *((name, 1) for name in KINDS)])
def test_derivatives_are_the_finite_differences_of_the_loss(loss, n_scores, is_weighted):
    rng, n_rows, rows = np.random.default_rng(n_scores), 700, slice(3, 650)
    scores, out = rng.normal(size=(n_scores, n_rows)) * 2, np.zeros((n_scores, n_rows, 2), np.float32)
    weights = rng.uniform(0.1, 3, n_rows).astype(np.float32) if is_weighted else None
    if loss == "log_loss":
        y = rng.integers(max(n_scores, 2), size=n_rows, dtype=np.int32)
        total = losses.class_derivatives(y, weights, scores, out, rows.start, rows.stop)
    else:
        y = rng.gamma(2, size=n_rows)
        total = losses.target_derivatives(KINDS[loss], 0.3, y, weights, scores, out, rows.start, rows.stop)
    gradients, hessians = finite_differences(loss, y, scores, 0.3)
    factors = np.zeros(n_rows)
    factors[rows] = weights[rows] if is_weighted else 1
    np.testing.assert_allclose(out[..., 0], gradients * factors, rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(out[..., 1][-1], (1 if loss == "quantile" else hessians[-1]) * factors, 1e-4, 1e-5)
    of_targets_alone = {"poisson": y * (np.log(y + 1e-300) - 1), "gamma": -1 - np.log(y + 1e-300)}.get(loss, 0)
    assert total == pytest.approx((row_losses(loss, y, scores, 0.3) - of_targets_alone) @ factors, rel=1e-5)


@pytest.mark.parametrize("n_scores", [1, 3])
def test_huge_scores_give_finite_derivatives(n_scores):
    scores = np.ascontiguousarray(np.tile([[-1e30, 1e30, -1e30, 1e30]], (n_scores, 1)) * np.c_[[1, 0, -1][:n_scores]])
    out = np.empty((n_scores, 4, 2), np.float32)
    assert np.isfinite(losses.class_derivatives(np.array([0, 0, 1, 1], np.int32), None, scores, out, 0, 4))
    assert np.isfinite(out).all() and (out[..., 1] >= 0).all()
    assert out[0, :2, 0] == pytest.approx([0, 1] if n_scores == 1 else [-1, 0], abs=1e-20)
