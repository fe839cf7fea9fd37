"""Shapley values beside `shap.TreeExplainer`'s of a like scikit-learn model: `python -m benchmarks.reasons`."""

import statistics
import time
from collections.abc import Iterator
from typing import Any

from sklearn.ensemble import HistGradientBoostingClassifier

import dtcore

from .compare_taggers import in_turns
from .datasets import Data, letter
from .forests import forest
from .peers import OURS, SCIKIT_LEARN
from .suite import numeric_table

N_TREES, N_ROWS, N_TURNS = 100, 100, 3


def pairs() -> Iterator[tuple[str, Data, Any, Any, list[int]]]:
    """Each with our model and the peer's, fitted, and the leaves of both."""
    tables = {name: numeric_table(name) for name in ("phoneme", "magic", "cpu-act")} | {"letter": letter()}
    for name, data in tables.items():
        sides: list[Any] = [forest(side, data, N_TREES) for side in (OURS, SCIKIT_LEARN)]
        ours, theirs = (side.fit(data.X, data.y) for side in sides)
        yield f"forest, {name}", data, ours, theirs, [side.get_n_leaves() for side in sides]
    data = tables["magic"]
    same = {"max_leaf_nodes": 31, "learning_rate": 0.1, "min_samples_leaf": 20}
    ours = dtcore.GradientBoostingClassifier(n_estimators=N_TREES, n_jobs=1, **same).fit(data.X, data.y)
    theirs = HistGradientBoostingClassifier(max_iter=N_TREES, early_stopping=False, **same).fit(data.X, data.y)
    leaves = [sum(tree.n_leaves for tree in ours.trees_), sum(tree.get_n_leaf_nodes() for [tree] in theirs._predictors)]
    yield "boosting, magic", data, ours, theirs, leaves


def seconds_on_threads(model: Any, X: Any, n_jobs: int) -> float:
    start = time.perf_counter()
    model.set_params(n_jobs=n_jobs).shap_values(X)
    return time.perf_counter() - start


def main() -> None:
    import shap  # Not at the top: asv imports every module here, and runs without the peers.

    print("| model | leaves, dtcore | leaves, peer | ms a row, dtcore | 100 rows | one row | two threads |")
    for name, data, ours, theirs, leaves in pairs():
        explainer = shap.TreeExplainer(theirs)  # Neither side is timed as it prepares.
        ours.shap_values(data.X_test[:1])
        calls = {"ours": ours.shap_values, "shap": lambda X, it=explainer: it.shap_values(X, check_additivity=False)}
        batch, one = in_turns(calls, data.X_test[:N_ROWS], N_TURNS), in_turns(calls, data.X_test[:1], 3 * N_TURNS)
        X = data.X_test[: 10 * N_ROWS]
        gain = statistics.median(
            seconds_on_threads(ours, X, 1) / seconds_on_threads(ours, X, 2) for _ in range(N_TURNS)
        )
        ratios = " | ".join(f"{times['shap'] / times['ours']:.1f}x" for times in (batch, one))
        name += " (generated)" * data.stand_in
        print(
            f"| {name} | {leaves[0]:,} | {leaves[1]:,} | {batch['ours'] / N_ROWS * 1e3:.2g} | {ratios} | {gain:.1f}x |"
        )


if __name__ == "__main__":
    main()
