"""Regularized categories and optimized trees: an asv suite, and tables with `python -m benchmarks.small_trees`."""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import dtcore

from . import datasets, suite
from .datasets import Data
from .turns import sample

_PRIOR_ROWS = 2
"""Added to each leaf of a tree that does not smooth itself."""
_SIZES = 2, 4, 8, 16, 32, 64


class Optimize:
    params = (("low", "normal", "high"),)
    param_names = ("effort",)

    def setup(self, effort: str) -> None:
        self.data = datasets.continuous(20_000, 2)
        self.model = dtcore.OptimizedTreeClassifier(max_leaf_nodes=8, effort=effort, n_jobs=1)

    def time_fit(self, effort: str) -> None:
        self.model.fit(self.data.X, self.data.y)

    def track_test_loss(self, effort: str) -> float:
        return suite.loss_on_test(self.model.fit(self.data.X, self.data.y), self.data)


def greedy(data: Data, **options: Any) -> float:
    model = (dtcore.TreeRegressor if data.regression else dtcore.TreeClassifier)(min_samples_leaf=5, **options)
    return suite.loss_on_test(model.fit(data.X, data.y), data, _PRIOR_ROWS)


def forest(data: Data, **options: Any) -> float:
    model = (dtcore.ForestRegressor if data.regression else dtcore.ForestClassifier)(random_state=0, **options)
    return suite.loss_on_test(model.fit(data.X, data.y), data)


def optimized(data: Data, **options: Any) -> float:
    model = (dtcore.OptimizedTreeRegressor if data.regression else dtcore.OptimizedTreeClassifier)(**options)
    return suite.loss_on_test(model.fit(data.X, data.y), data)


def scikit_learn(data: Data, **options: Any) -> float:
    """On a table without categories."""
    kind = DecisionTreeRegressor if data.regression else partial(DecisionTreeClassifier, criterion="entropy")
    model = kind(min_samples_leaf=5, random_state=0, **options)
    return suite.loss_on_test(model.fit(data.X, data.y), data, _PRIOR_ROWS)


def _print_ratios(ratios_of: Callable[[Data], dict[str, float]], only: list[str]) -> None:
    """A line for each table that has any, and their geometric means."""
    found: list[dict[str, float]] = []
    for name, data in suite.tables(only):
        if ratios := ratios_of(data):
            if not found:
                print(" " * 16, *(f"{title:>14}" for title in ratios))
            found.append(ratios)
            print(f"{name:<16}", *(f"{ratio:>14.3f}" for ratio in ratios.values()), flush=True)
    for title in found[0] if found else ():
        print(f"{title}: {suite.geometric_mean(each[title] for each in found):.3f}")


def categories(data: Data) -> dict[str, float]:
    """Test loss over that of the same learner after target encoding."""
    if not (many := suite.columns_with_levels(data, 32)):
        return {}
    encoded = suite.target_encoded(data, many)
    tree, trees = greedy(encoded, max_leaf_nodes=16), forest(encoded)
    return {
        "tree, subset": greedy(data, max_leaf_nodes=16) / tree,
        "regularized": greedy(data, max_leaf_nodes=16, categorical_split="regularized") / tree,
        "forest, subset": forest(data, categorical_split="subset") / trees,
        "forest, auto": forest(data) / trees,
    }


def search(data: Data) -> dict[str, float]:
    """Test loss over that of the greedy tree after target encoding."""
    encoded = suite.target_encoded(data, suite.columns_with_levels(data, 32))
    return {
        "depth 5": optimized(data, max_depth=5, max_leaf_nodes=None) / greedy(encoded, max_depth=5),
        "16 leaves": optimized(data, max_leaf_nodes=16) / greedy(encoded, max_leaf_nodes=16),
        "defaults": optimized(data) / greedy(encoded, pruning="cv", random_state=0),
    }


def draw(path: Path, only: list[str]) -> None:
    """The README's chart: test loss against leaves."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    ours, theirs = [], []
    for _, data in suite.tables(only):
        encoded = suite.target_encoded(data, suite.columns_with_levels(data, 0))
        root = greedy(data, min_samples_split=len(data.y) + 1)
        ours.append([optimized(data, max_leaf_nodes=size) / root for size in _SIZES])
        theirs.append([scikit_learn(encoded, max_leaf_nodes=size) / root for size in _SIZES])
    chart = Figure(figsize=(7, 3.8), layout="constrained")
    axes = chart.subplots()
    lines = ("scikit-learn, after TargetEncoder", theirs, "#8a8a8a"), ("dtcore, optimized", ours, "#2a6f97")
    for label, ratios, color in lines:
        means = list(map(suite.geometric_mean, zip(*ratios, strict=True)))
        axes.plot(_SIZES, means, "o-", label=label, color=color)
        print(f"{label:<36}", *(f"{mean:.3f}" for mean in means))
    axes.set_xscale("log")
    axes.set_xticks(_SIZES, map(str, _SIZES))
    axes.set(xlabel="leaves", ylabel="test loss, over that of one leaf")
    axes.set_title(f"Geometric mean over {len(ours)} real tables; lower is better", loc="left", fontsize=11)
    axes.minorticks_off()
    axes.grid(axis="y", color="#e5e5e5")
    axes.legend(frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.hashsalt": "dtcore"}):
        chart.savefig(path, metadata={"Date": None, "Creator": None})


def _seconds(fits: list[Callable[[], Any]], n_turns: int) -> list[float]:
    turns = [[sample(fit, time.process_time) for fit in fits] for _ in range(n_turns)]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def beside_the_optimum(only: list[str], time_limit: float) -> None:
    """Training errors and CPU time on one thread, beside pycontree, whose tree is optimal unless its time runs out."""
    from pycontree import ConTree

    print("table    depth  errors  pycontree's  points more  seconds  pycontree's  times faster")
    for path in sorted((datasets.shared_file("optimal") or Path()).glob("*.txt.gz")):
        name, cells = path.name.partition(".")[0], np.loadtxt(path)
        X, y = cells[:, 1:], cells[:, 0].astype(int)
        for depth in (2, 3) if not only or name in only else ():
            limits: dict[str, Any] = {"max_depth": depth, "max_leaf_nodes": None, "min_samples_leaf": 1}
            models = [
                dtcore.OptimizedTreeClassifier(criterion="error", effort="high", n_jobs=1, **limits),
                ConTree(max_depth=depth, time_limit=time_limit),
            ]
            ours, theirs = _seconds([partial(model.fit, X, y) for model in models], 1)
            errors, least = (np.count_nonzero(model.predict(X) != y) for model in models)
            figures = f"{errors:>8}{least:>13}{100 * (errors - least) / len(y):>13.2f}{ours:>9.2f}{theirs:>13.2f}"
            print(f"{name:<9}{depth:>5}{figures}{theirs / ours:>14.1f}", flush=True)


def million_rows() -> None:
    """Depth 5 on one thread, beside scikit-learn's greedy tree."""
    data = datasets.continuous(1_000_000, 2)
    models = {
        "scikit-learn": DecisionTreeClassifier(criterion="entropy", max_depth=5, min_samples_leaf=5),
        "optimized": dtcore.OptimizedTreeClassifier(max_depth=5, max_leaf_nodes=None, n_jobs=1),
        "at low effort": dtcore.OptimizedTreeClassifier(max_depth=5, max_leaf_nodes=None, effort="low", n_jobs=1),
    }
    seconds = _seconds([partial(model.fit, data.X, data.y) for model in models.values()], 1)
    for (name, model), taken in zip(models.items(), seconds, strict=True):
        print(f"{name:<22}{taken:6.1f} s{seconds[0] / taken:6.1f}x  log loss {suite.loss_on_test(model, data):.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.small_trees", description=__doc__)
    parser.add_argument("what", choices=["categories", "search", "chart", "optimum", "million"])
    parser.add_argument("--only", nargs="+", default=[], metavar="TABLE")
    parser.add_argument("--into", type=Path, default=Path("docs/leaves.svg"), help="the chart's file")
    parser.add_argument("--time-limit", type=float, default=600, help="seconds for each of pycontree's fits")
    options = parser.parse_args()
    match options.what:
        case "chart":
            draw(options.into, options.only)
        case "optimum":
            beside_the_optimum(options.only, options.time_limit)
        case "million":
            million_rows()
        case what:
            _print_ratios(categories if what == "categories" else search, options.only)


if __name__ == "__main__":
    main()
