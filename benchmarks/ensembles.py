"""Forests, boosting and model trees: an asv suite, and a table with `python -m benchmarks.ensembles`.

The table's sides take turns on one thread, with the same criterion and limits. Times are medians of CPU time.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import dtcore

from . import datasets
from .turns import sample


class Match(NamedTuple):
    load: Callable[[], datasets.Data]
    ours: Callable[..., Any]
    theirs: Callable[..., Any]


def california() -> datasets.Data:
    """Every fifth row is a test row."""
    if not (shared := os.environ.get("DTCORE_SHARED")):
        data = datasets.friedman(16_512)
        return datasets.Data(data.X, data.y, data.X_test, data.y_test, regression=True, stand_in=True)
    cells = np.loadtxt(Path(shared, "data", "tables", "california.csv.gz"), delimiter=",", skiprows=1)
    train, test = np.delete(cells, slice(4, None, 5), axis=0), cells[4::5]
    return datasets.Data(train[:, :-1], train[:, -1], test[:, :-1], test[:, -1], regression=True)


def _boosted(learning_rate: float) -> Match:
    options = {"n_estimators": 10, "learning_rate": learning_rate}
    theirs = partial(AdaBoostClassifier, DecisionTreeClassifier(criterion="entropy", min_samples_leaf=5), **options)
    return Match(datasets.covertype, partial(dtcore.BoostedClassifier, **options), theirs)


MATCHES = {
    "forest": Match(
        datasets.covertype,
        partial(dtcore.ForestClassifier, n_estimators=50),
        partial(RandomForestClassifier, n_estimators=50, criterion="entropy"),
    ),
    "boosted": _boosted(1.0),
    "boosted-slowly": _boosted(0.5),
    "model-tree": Match(california, dtcore.ModelTreeRegressor, partial(DecisionTreeRegressor, min_samples_leaf=16)),
}


def quality(model: Any, data: datasets.Data) -> float:
    """RMSE, or accuracy in percent, on the test rows."""
    predicted = model.predict(data.X_test)
    if data.regression:
        return float(np.sqrt(np.mean((predicted - data.y_test) ** 2)))
    return float(100 * np.mean(predicted == data.y_test))


class Learn:
    params = (tuple(MATCHES),)
    param_names = ("model",)

    def setup(self, name: str) -> None:
        self.data = MATCHES[name].load()
        self.model = MATCHES[name].ours(n_jobs=1, random_state=0).fit(self.data.X, self.data.y)

    def time_fit(self, name: str) -> None:
        self.model.fit(self.data.X, self.data.y)

    def time_predict(self, name: str) -> None:
        self.model.predict(self.data.X_test)

    def track_quality(self, name: str) -> float:
        return quality(self.model, self.data)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ensembles", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(MATCHES), default=list(MATCHES))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print(f"{'work':<28}{'learner':<14}{'fit s':>8}{'predict s':>11}{'accuracy or RMSE':>18}{'fit ratio':>11}")
    for name in options.only:
        load, ours, theirs = MATCHES[name]
        data = load()
        models = {"dtcore": ours(n_jobs=1, random_state=0), "scikit-learn": theirs(random_state=0)}
        rounds = [
            [sample(partial(model.fit, data.X, data.y), time.process_time) for model in models.values()]
            for _ in range(max(1, options.repeats))
        ]
        seconds = [statistics.median(times) for times in zip(*rounds, strict=True)]
        for (learner, model), fit in zip(models.items(), seconds, strict=True):
            predict = sample(partial(model.predict, data.X_test), time.process_time)
            figures = f"{fit:>8.2f}{predict:>11.3f}{quality(model, data):>18,.2f}{fit / seconds[0]:>11.1f}"
            print(f"{name + ' (generated)' * data.stand_in:<28}{learner:<14}{figures}", flush=True)


if __name__ == "__main__":
    main()
