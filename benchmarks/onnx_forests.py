"""Time a forest's ONNX export beside skl2onnx's export of a like scikit-learn forest, both in ONNX Runtime.

    python -m benchmarks.onnx_forests [--threads 2] [--named] [--loop]

Both sides give labels and a matrix of probabilities, with no ZipMap. Each takes the type that it is exported for:
float64 here, and float32 from skl2onnx. The rows that are sent one at a time differ from call to call.
"""

import argparse
import statistics
from collections.abc import Callable
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import make_pipeline

import dtcore

from .datasets import Data, continuous, friedman, letter
from .turns import CLOCKS, sample

TABLES: dict[str, Callable[[], Data]] = {
    "2 classes": lambda: continuous(10_000, 2),
    "3 classes": lambda: continuous(10_000, 3),
    "26 classes": letter,
    "regression": lambda: friedman(10_000),
}
SHAPES: dict[str, dict[str, int]] = {"whole": {}, "5 rows a leaf": {"min_samples_leaf": 5}, "depth 6": {"max_depth": 6}}
BATCH = 10_000


def exports(data: Data, shape: dict[str, int], named: bool, loop: bool) -> tuple[list[bytes], float]:
    """dtcore's file and skl2onnx's, and the ratio of their leaves."""
    from skl2onnx import to_onnx  # Not at the top: asv imports every module here, and runs without the peers.

    options = {"n_estimators": 100, "max_features": "sqrt", "random_state": 0, **shape}
    if data.regression:
        ours, theirs = dtcore.ForestRegressor(**options), RandomForestRegressor(**options)
    else:
        ours, theirs = dtcore.ForestClassifier(**options), RandomForestClassifier(criterion="entropy", **options)
    X, peer = data.X, theirs
    if named:
        X = pd.DataFrame(X).add_prefix("x")
        peer = make_pipeline(ColumnTransformer([("all", "passthrough", list(X))]), theirs)
    files = [
        ours.fit(X, data.y).export("onnx", tree_operator=not loop),
        to_onnx(peer.fit(X, data.y), X[:1], options=None if data.regression else {"zipmap": False}).SerializeToString(),
    ]
    return files, sum(tree.n_leaves for tree in ours.trees_) / sum(tree.get_n_leaves() for tree in theirs.estimators_)


def calls(file: bytes, X: np.ndarray, n_threads: int) -> list[Callable[[], Any]]:
    """What predicts a batch, and what predicts one row."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = n_threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Or its threads would slow the other side.
    session = onnxruntime.InferenceSession(file, options)
    X, batch = np.resize(X, (BATCH, X.shape[1])), {}
    for each in session.get_inputs():
        cells = X if each.name == "X" else X[:, int(each.name[1:])].reshape(-1, *each.shape[1:])
        batch[each.name] = np.ascontiguousarray(cells, np.float64 if each.type == "tensor(double)" else np.float32)
    rows = cycle([{name: cells[i : i + 1] for name, cells in batch.items()} for i in range(1000)])
    return [lambda: session.run(None, batch), lambda: session.run(None, next(rows))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--threads", type=int, default=1, help="one is timed by CPU time, and more by the wall clock")
    parser.add_argument("--named", action="store_true", help="give each column as an input of its own")
    parser.add_argument("--loop", action="store_true", help="export with tree_operator=False")
    parser.add_argument("--repeats", type=int, default=7)
    args = parser.parse_args()
    clock = CLOCKS["cpu" if args.threads == 1 else "wall"]
    print(
        f"| target | trees | leaves, over skl2onnx's | {BATCH:,} rows | over skl2onnx's | one row | over skl2onnx's |"
    )
    print("|---|---|---|---|---|---|---|")
    for table, load in TABLES.items():
        data = load()
        for name, shape in SHAPES.items():
            files, leaves = exports(data, shape, args.named, args.loop)
            cells = [table + " (generated)" * data.stand_in, name, f"{leaves:.2f}"]
            pairs = zip(*(calls(file, data.X_test, args.threads) for file in files), strict=True)
            for pair, (unit, factor) in zip(pairs, (("ms", 1e3), ("µs", 1e6)), strict=True):
                turns = [[sample(call, clock) for call in pair] for _ in range(args.repeats)]
                ours, theirs = map(statistics.median, zip(*turns, strict=True))
                cells += [f"{ours * factor:.0f} {unit}", f"{ours / theirs:.2f}"]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
