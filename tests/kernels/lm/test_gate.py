import numpy as np
import pytest

from dtcore.kernels.lm.gate import GateTable, all_clues, gate_gradient


def factors_of(inputs, hidden, output):
    return np.exp(np.hstack([inputs, np.maximum(inputs @ hidden, 0)]) @ output)


def test_the_gradient_of_the_gate():
    rng = np.random.default_rng(0)
    inputs, mass, share, weights = rng.normal(size=(9, 3)), *rng.random((2, 9, 4)), rng.normal(size=26)

    def parts(flat):
        return flat[:6].reshape(3, 2), flat[6:].reshape(5, 4)

    def loss(flat):
        factors = factors_of(inputs, *parts(flat))
        return -np.log((factors * share).sum(1) / (factors * mass).sum(1)).sum()

    slopes = [(loss(weights + step) - loss(weights - step)) / 2e-6 for step in np.eye(26) * 1e-6]
    singles = (array.astype(np.float32) for array in (inputs, mass, share, *parts(weights)))
    assert gate_gradient(*singles) == pytest.approx(slopes, abs=1e-4)


def test_the_factors_make_the_masses_sum_to_1():
    rng = np.random.default_rng(0)
    mass, clues, (center, scale) = rng.random((9, 5)), rng.normal(size=(9, 3)), rng.random((2, 8))
    mass[::2, 1] = 0
    hidden, output = rng.normal(size=(9, 6)), rng.normal(size=(15, 5)) / 5
    weights = mass * factors_of(np.c_[(all_clues(mass, clues) - center) * scale, np.ones(9)], hidden, output)
    found = GateTable(center, scale, hidden, output).factors(mass, clues)
    assert found * mass == pytest.approx(weights / weights.sum(1, keepdims=True))
