"""The asv suite for single trees on tables: time, peak memory and quality."""

import pickle
from functools import partial
from pathlib import Path

import numpy as np

import dtcore

from . import datasets
from .peers import OURS, SIDES

TABLES = {
    "classes2": partial(datasets.continuous, 200_000, 2),
    "classes8": partial(datasets.continuous, 200_000, 8),
    "regression": partial(datasets.friedman, 200_000),
    "covertype": datasets.covertype,
    "iris": datasets.iris,
}


class Fit:
    params = (tuple(TABLES), (10, None))
    param_names = ("table", "max_depth")

    def setup_cache(self) -> None:
        """Making a table takes more memory than fitting it, so that is kept out of the measured processes."""
        for table, load in TABLES.items():
            Path(table).write_bytes(pickle.dumps(load()))

    def setup(self, table: str, max_depth: int | None) -> None:
        with open(table, "rb") as file:
            self.data = pickle.load(file)
        self.model = SIDES[OURS].make(self.data, max_depth)

    def time_fit(self, table: str, max_depth: int | None) -> None:
        self.model.fit(self.data.X, self.data.y)

    def peakmem_fit(self, table: str, max_depth: int | None) -> None:
        self.model.fit(self.data.X, self.data.y)

    def track_test_score(self, table: str, max_depth: int | None) -> float:
        return float(self.model.fit(self.data.X, self.data.y).score(self.data.X_test, self.data.y_test))


class Predict:
    def setup(self) -> None:
        self.data = TABLES["classes2"]()
        self.model = dtcore.TreeClassifier(n_jobs=1).fit(self.data.X, self.data.y)

    def time_batch(self) -> None:
        self.model.predict(self.data.X_test)

    def time_one_row(self) -> None:
        self.model.predict(self.data.X_test[:1])


class Categories:
    params = ((2, 20), ("subset", "regularized", "equals", "multiway"))
    param_names = ("n_classes", "categorical_split")

    def setup(self, n_classes: int, categorical_split: str) -> None:
        rng = np.random.default_rng(0)
        self.X = rng.integers([4, 30, 200, 4000], size=(min(100_000, datasets.MOST_ROWS), 4))
        self.y = (self.X.sum(1) // 3 + rng.integers(2, size=len(self.X))) % n_classes
        self.model = dtcore.TreeClassifier(
            categorical_split=categorical_split, categorical_features=[0, 1, 2, 3], max_depth=12, n_jobs=1
        )

    def time_fit(self, n_classes: int, categorical_split: str) -> None:
        self.model.fit(self.X, self.y)


def timeraw_import() -> str:
    return "import dtcore"
