"""Fit and time an exact tree on a generated table of numbers, categories and missing values."""

import time

import numpy as np

import dtcore


def loans(n_rows: int, seed: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
    rng = np.random.default_rng(seed)
    region = rng.integers(200, size=n_rows)
    income = rng.lognormal(10, 0.5, n_rows)
    debt = rng.lognormal(9, 1, n_rows)
    age = rng.integers(18, 90, n_rows)
    risk = np.log(debt / income) + np.sin(region) + (age < 25) + rng.normal(0, 0.3, n_rows)
    income[rng.random(n_rows) < 0.05] = np.nan
    noise = {f"noise{at}": rng.random(n_rows, dtype=np.float32) for at in range(6)}
    return {"region": region, "income": income, "debt": debt, "age": age, **noise}, risk > 0


X, y = loans(1_000_000, seed=0)
X_new, y_new = loans(1_000_000, seed=1)
start = time.perf_counter()
model = dtcore.TreeClassifier(max_depth=10, categorical_features=["region"]).fit(X, y)
fitted = time.perf_counter()
accuracy = model.score(X_new, y_new)
print(f"\nFitted {len(y):,} rows x {len(X)} columns in {fitted - start:.2f} s: {model.get_n_leaves():,} leaves")
print(f"Scored {len(y_new):,} new rows in {time.perf_counter() - fitted:.2f} s: {accuracy:.1%} right")
