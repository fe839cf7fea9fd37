from functools import reduce

import numpy as np
import pytest

from dtcore.growth import quantiles
from dtcore.growth.quantiles import Census, Ranked, Ruler, count_columns, quantile_edges, select
from dtcore.kernels.encode.quantiles import midpoints

N = 70_000
COLUMNS = {
    "normal": lambda rng: rng.normal(size=N).astype(np.float32),
    "skewed": lambda rng: rng.lognormal(0, 30, N),
    "instants": lambda rng: 1.7e9 + rng.integers(0, 10**6, N),
    "few": lambda rng: rng.integers(0, 12, N) * 1.0,
    "few and close": lambda rng: rng.integers(0, 3, N) + 1e-9 * rng.integers(0, 3, N),
    "mostly largest": lambda rng: np.where(rng.random(N) < 0.999, 5.0, rng.random(N)),
    "odd": lambda rng: np.where(rng.random(N) < 0.3, rng.choice([np.nan, np.inf, -np.inf, -0.0], N), rng.random(N)),
    "all missing": lambda rng: np.full(N, np.nan),
}


def by_repeating(values, weights, max_bins):
    values = np.sort(np.repeat(values, weights)).astype(float)
    n_bins = max_bins - np.isnan(values).any()
    values = values[~np.isnan(values)]
    distinct = np.unique(values)
    if len(distinct) <= n_bins:
        return None
    reached = [values[-(-k * len(values) // n_bins) - 1] for k in range(1, n_bins)]
    below = np.unique(np.minimum(np.searchsorted(distinct, reached), len(distinct) - 2))
    return midpoints(distinct[below], distinct[below + 1])


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("max_bins", [2, 12, 256, 5000])
def test_counting_finds_the_quantiles_of_the_repeated_rows(name, weighted, max_bins, monkeypatch):
    monkeypatch.setattr("dtcore.growth.quantiles._MAX_SORTED", 1000)
    rng = np.random.default_rng(0)
    values = COLUMNS[name](rng)
    repeats = rng.integers(0, 4, N) if weighted else np.ones(N, int)
    weights = repeats * 1.0 if weighted else None
    expected = by_repeating(values, repeats, max_bins)
    np.testing.assert_array_equal(quantile_edges([values], weights, max_bins)[0], expected)
    np.testing.assert_array_equal(Ranked.of(values, weights).edges(max_bins), expected)


def test_the_counts_of_parts_add_up_under_a_ruler_that_suits_badly():
    values, ruler = COLUMNS["odd"](np.random.default_rng(1)), Ruler(1e6, 3.0)
    parts = [count_columns([part], None, [ruler])[0] for part in np.split(values, [0, 5, 40_000])]
    whole = reduce(Census.__add__, parts)
    wanted = whole.wanted(64)
    edges = whole.ranked(wanted, *select(values, None, ruler, wanted)).edges(64)
    np.testing.assert_array_equal(edges, by_repeating(values, 1, 64))


def test_a_midpoint_separates_any_two_values():
    low = np.array([1.0, -np.inf, 0, 1e308, -1.7e308, 1.0, 0.0, -np.inf])
    high = np.array([2.0, 0, np.inf, 1.7e308, 1.7e308, np.nextafter(1.0, 2), 5e-324, np.inf])
    middle = midpoints(low, high)
    assert ((low <= middle) & (middle < high)).all()
    assert middle[[0, 3, 4]].tolist() == [1.5, 1.35e308, 0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("max_bins", [2, 7, 256])
def test_cells_of_equal_width_give_the_edges_of_a_sort(max_bins, dtype):
    rng, n_rows = np.random.default_rng(max_bins), 40_001
    z = rng.normal(size=n_rows)
    with_gaps = [
        np.where(rng.random(n_rows) < share, gap, z) for share in (1e-4, 0.1) for gap in (np.nan, np.inf, -np.inf)
    ]
    columns = [z, z.round(2), z.round(), np.sort(z), np.minimum(z, 1.5), np.exp(3 * z), np.ones(n_rows), *with_gaps]
    columns = list(np.column_stack(columns).astype(dtype).T)
    for values, found in zip(columns, quantile_edges(columns, None, max_bins), strict=True):
        np.testing.assert_array_equal(found, Ranked.of(values, None).edges(max_bins))
    assert quantiles._edges_by_cells(columns, max_bins)[0] is not None
