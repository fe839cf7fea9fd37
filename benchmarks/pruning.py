"""Pruning and smoothing on adult's official split: an asv suite, and a table with `python -m benchmarks.pruning`."""

import os
import statistics
from pathlib import Path
from typing import Any

import dtcore

from . import datasets

OPTIONS: dict[str, dict[str, Any]] = {
    "none": {},
    "pessimistic": {"pruning": "pessimistic"},
    "cv": {"pruning": "cv"},
    "heldout": {"pruning": "heldout"},
    "em": {"smoothing": "em"},
    "heldout+em": {"pruning": "heldout", "smoothing": "em"},
}
SEEDS = range(10)


def adult() -> datasets.Data:
    if not (shared := os.environ.get("DTCORE_SHARED")):
        data = datasets.continuous(32_000, 2)
        return datasets.Data(data.X, data.y, data.X_test, data.y_test, stand_in=True)
    paths = (Path(shared, "data", "tables", f"adult.{part}.csv.gz") for part in ("train", "test"))
    train, test = (dtcore.read_table(path, target="income") for path in paths)
    return datasets.Data(*train, *test)


class Refine:
    params = (tuple(OPTIONS),)
    param_names = ("options",)

    def setup(self, options: str) -> None:
        self.data = adult()
        self.model = dtcore.TreeClassifier(**OPTIONS[options], n_jobs=1, random_state=0).fit(self.data.X, self.data.y)

    def time_fit(self, options: str) -> None:
        self.model.fit(self.data.X, self.data.y)

    def track_accuracy(self, options: str) -> float:
        return self.model.score(self.data.X_test, self.data.y_test)

    def track_bits(self, options: str) -> float:
        """NaN, which asv skips, where a tree without smoothing has no finite value."""
        return self.model.cross_entropy(self.data.X_test, self.data.y_test) if self.model.smoothing else float("nan")


def main() -> None:
    data = adult()
    print("generated data" if data.stand_in else "adult", f"- mean (least to most) over {len(SEEDS)} seeds")
    for name, options in OPTIONS.items():
        models = [dtcore.TreeClassifier(**options, random_state=seed).fit(data.X, data.y) for seed in SEEDS]
        leaves = statistics.mean(model.get_n_leaves() for model in models)
        accuracy = _summary([100 * model.score(data.X_test, data.y_test) for model in models], 2)
        bits = _summary([model.cross_entropy(data.X_test, data.y_test) for model in models], 4)
        print(f"{name:12} {leaves:6.0f} leaves   accuracy {accuracy}   bits {bits}")


def _summary(values: list[float], digits: int) -> str:
    return f"{sum(values) / len(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


if __name__ == "__main__":
    main()
