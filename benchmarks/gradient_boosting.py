"""Gradient boosting: an asv suite, and tables with `python -m benchmarks.gradient_boosting`.

Its speed at equal work is in `benchmarks.compare`, as the rows 'boosting-*'.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

import dtcore

from . import datasets, generated, probes, suite
from .boosters import BOOSTERS
from .datasets import Data
from .peers import LIGHTGBM, OURS
from .scale import in_fresh_process


class EqualWork:
    _TABLES: ClassVar = {
        "two classes": partial(datasets.continuous, 200_000, 2),
        "regression": partial(datasets.friedman, 200_000),
        "covertype": datasets.covertype,
        "flights": partial(datasets.flights, categories=True),
    }
    params = (tuple(_TABLES),)
    param_names = ("table",)

    def setup(self, name: str) -> None:
        self.data = self._TABLES[name]()
        self.model, self.row = BOOSTERS[OURS](self.data), self.data.X_test[:1]
        self.model.fit(self.data.X, self.data.y)

    def time_fit(self, name: str) -> None:
        self.model.fit(self.data.X, self.data.y)

    def time_predict(self, name: str) -> None:
        self.model.predict(self.data.X_test)

    def time_predict_one(self, name: str) -> None:
        self.model.predict(self.row)

    def track_test_loss(self, name: str) -> float:
        return suite.loss_on_test(self.model, self.data)


class Defaults:
    def setup(self) -> None:
        self.data = datasets.continuous(20_000, 2)

    def time_fit(self) -> None:
        ours(self.data)

    def track_test_loss(self) -> float:
        return suite.loss_on_test(*ours(self.data))


def ours(data: Data) -> tuple[Any, Data]:
    """A model with default options on one thread, and the table as it takes it."""
    kind = dtcore.GradientBoostingRegressor if data.regression else dtcore.GradientBoostingClassifier
    return kind(n_jobs=1).fit(data.X, data.y), data


def lightgbm(data: Data) -> tuple[Any, Data]:
    from lightgbm import LGBMClassifier, LGBMRegressor

    X, X_test = (each.set_axis(range(each.shape[1]), axis=1) for each in (data.X, data.X_test))  # It bars some names.
    model = (LGBMRegressor if data.regression else LGBMClassifier)(n_jobs=1, verbosity=-1)
    return model.fit(X, data.y), Data(X, data.y, X_test, data.y_test, data.regression)


def catboost(data: Data) -> tuple[Any, Data]:
    from catboost import CatBoostClassifier, CatBoostRegressor

    names = list(data.X.select_dtypes("category"))  # It takes no missing category, so they go as codes.
    X, X_test = (each.assign(**{name: each[name].cat.codes for name in names}) for each in (data.X, data.X_test))
    kind = CatBoostRegressor if data.regression else CatBoostClassifier
    model = kind(thread_count=1, verbose=False, allow_writing_files=False, cat_features=names)
    return model.fit(X, data.y), Data(X, data.y, X_test, data.y_test, data.regression)


def defaults(only: list[str]) -> None:
    """Test losses and CPU seconds on the suite. CatBoost would need hours for midwest-survey's classes and levels."""
    print("table | dtcore: loss | seconds | LightGBM: loss | seconds | CatBoost: loss | seconds")
    ratios = []
    for name, data in suite.tables(only):
        if name == "midwest-survey" and not only:
            continue
        found = []
        for fit in (ours, lightgbm, catboost):
            start = time.process_time()
            fitted = fit(data)
            seconds = time.process_time() - start
            found.append((suite.loss_on_test(*fitted), seconds))
        print(name, *(f"{loss:.5g} | {seconds:.2f}" for loss, seconds in found), sep=" | ", flush=True)
        ratios.append(np.ravel(np.divide(found, found[-1])))
    print("over CatBoost's", *(f"{suite.geometric_mean(each):.4f}" for each in np.transpose(ratios)), sep=" | ")


def _fit_mapped(side: str, folder: Path) -> dict[str, Any]:
    X, y = probes.mapped_table(folder)
    model = BOOSTERS[side](Data(X, y, X, y))
    model.fit(X[:1000], y[:1000])  # Its library is then loaded.
    return probes.cost(partial(model.fit, X, y))


def memory(n_rows: int) -> None:
    """Peak memory beyond the input, at equal work."""
    with tempfile.TemporaryDirectory() as folder:
        generated.write_table(Path(folder), n_rows, 20)
        for side in (OURS, LIGHTGBM):
            found = in_fresh_process(partial(_fit_mapped, side, Path(folder)))
            print(f"{side}: {found['bytes'] / 1e6:,.0f} MB, {found['seconds']:.1f} s", flush=True)


def quantiles() -> None:
    """The share of flights whose delay lies between the predicted quantiles 0.05 and 0.95."""
    if (path := datasets.shared_file("tables", "flights.csv.gz")) is None:
        raise SystemExit("this needs the flights table under DTCORE_SHARED")
    X = pd.read_csv(path, parse_dates=["time_hour"]).dropna(subset="arr_delay")
    y, test = X.pop("arr_delay").to_numpy(), np.arange(len(X)) % 5 == 4
    models = [dtcore.GradientBoostingRegressor(loss="quantile", quantile=each) for each in (0.05, 0.95)]
    bounds = {
        "dtcore": [model.fit(X[~test], y[~test]).predict(X[test]) for model in models],
        "the training rows' own quantiles": np.quantile(y[~test], [0.05, 0.95]),
    }
    for name, (low, high) in bounds.items():
        print(f"{name}: {np.mean((low <= y[test]) & (y[test] <= high)):.1%} covered, {np.mean(high - low):.1f} wide")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gradient_boosting", description=__doc__)
    parser.add_argument("what", choices=["defaults", "memory", "quantiles"])
    parser.add_argument("--only", nargs="+", default=[], metavar="TABLE", help="for defaults")
    parser.add_argument("--rows", type=int, default=10_000_000, help="for memory")
    options = parser.parse_args()
    match options.what:
        case "defaults":
            defaults(options.only)
        case "memory":
            memory(options.rows)
        case "quantiles":
            quantiles()


if __name__ == "__main__":
    main()
