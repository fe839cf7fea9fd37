"""The benchmarks' tables. Real ones are read from DTCORE_SHARED; without it, generated ones stand in and say so."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_iris, make_classification, make_friedman1


@dataclass(frozen=True)
class Data:
    X: Any
    y: np.ndarray
    X_test: Any
    y_test: np.ndarray
    regression: bool = False
    stand_in: bool = False


def _split(X: np.ndarray, y: np.ndarray, **facts: bool) -> Data:
    """Every fifth row is a test row."""
    test = np.arange(len(y)) % 5 == 4
    X = X.astype(np.float32)
    return Data(X[~test], y[~test], X[test], y[test], **facts)


def continuous(n_rows: int, n_classes: int) -> Data:
    """`n_rows` training rows of 20 columns."""
    X, y = make_classification(n_rows * 5 // 4, 20, n_informative=12, n_classes=n_classes, flip_y=0.05, random_state=0)
    return _split(X, y)


def friedman(n_rows: int) -> Data:
    return _split(*make_friedman1(n_rows * 5 // 4, 20, noise=1, random_state=0), regression=True)


def iris() -> Data:
    """All 150 rows, for timing alone: the score is on the training rows."""
    X, y = load_iris(return_X_y=True)
    return Data(X, y, X, y)


def covertype() -> Data:
    return _real("covertype", n_rows=92_962, n_numbers=10, n_flags=44, n_classes=7, step=0.01)


def letter() -> Data:
    return _real("letter", n_rows=20_000, n_numbers=16, n_flags=0, n_classes=26, step=1)


def _real(name: str, *, n_rows: int, n_numbers: int, n_flags: int, n_classes: int, step: float) -> Data:
    """A numeric table whose last column is the class, or a generated one of the same shape."""
    if shared := os.environ.get("DTCORE_SHARED"):
        cells = np.loadtxt(Path(shared, "data", "tables", f"{name}.csv.gz"), dtype=str, delimiter=",", skiprows=1)
        return _split(cells[:, :-1].astype(np.float32), np.unique(cells[:, -1], return_inverse=True)[1])
    X, y = make_classification(n_rows, n_numbers + n_flags, n_informative=10, n_classes=n_classes, random_state=0)
    flags = X[:, n_numbers:]
    return _split(np.hstack([np.round(X[:, :n_numbers] / step), flags > 1.7 * flags.std(0)]), y, stand_in=True)
