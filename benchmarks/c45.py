"""C4.5 and its rules: an asv suite, and a run beside Weka's J48 with `python -m benchmarks.c45 WEKA_JAR`."""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import dtcore

from .pruning import adult
from .turns import sample

TABLES = {"adult": "adult.train.csv.gz", "covertype": "covertype.csv.gz"}


class C45:
    params = (("C45Classifier", "RuleSetClassifier"),)
    param_names = ("learner",)

    def setup(self, learner: str) -> None:
        self.data = adult()
        self.model = getattr(dtcore, learner)(n_jobs=1).fit(self.data.X, self.data.y)

    def time_fit(self, learner: str) -> None:
        self.model.fit(self.data.X, self.data.y)

    def track_accuracy(self, learner: str) -> float:
        return self.model.score(self.data.X_test, self.data.y_test)


def write_arff(path: Path, X: Any, y: Any, model: Any) -> None:
    """The table with the model's levels and classes, each written as its position."""
    kinds, columns = [], []
    for name, column in zip(X.columns, model._schema_.columns, strict=True):
        codes = {level: str(code) for code, level in enumerate(column.levels)}
        kinds.append(f"{{{','.join(codes.values())}}}" if codes else "numeric")
        columns.append([codes.get(cell, "?") if codes else repr(cell).replace("nan", "?") for cell in X[name].tolist()])
    kinds.append(f"{{{','.join(map(str, range(model.n_classes_)))}}}")
    columns.append(np.searchsorted(model.classes_, y).astype(str).tolist())
    header = ["@relation table", *(f"@attribute x{j} {kind}" for j, kind in enumerate(kinds)), "@data"]
    path.write_text("\n".join([*header, *map(",".join, zip(*columns, strict=True))]))


def fit_seconds(model: Any, X: Any, y: Any) -> float:
    """By the wall clock, which is what J48 reports."""
    return sample(partial(model.fit, X, y), time.perf_counter)


def j48(jar: str, arff: Path) -> tuple[float, int]:
    """The seconds that J48 says it took to build its tree, and its leaves."""
    command = ["java", "-cp", jar, "weka.classifiers.trees.J48", "-t", str(arff), "-no-cv"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    seconds = re.findall(r"Time taken to build model: ([\d.]+)", report)[0]
    return float(seconds), int(re.findall(r"Number of Leaves\s*:\s*(\d+)", report)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jar", help="the class path of Weka")
    parser.add_argument("--table", choices=TABLES, action="append")
    parser.add_argument("--repeats", type=int, default=5, help="turns of each side; the times are medians")
    args = parser.parse_args()
    if "DTCORE_SHARED" not in os.environ:
        parser.error("set DTCORE_SHARED to the folder that holds data/tables")
    for name in args.table or TABLES:
        path = Path(os.environ["DTCORE_SHARED"], "data", "tables", TABLES[name])
        X, y = dtcore.read_table(path, target=dtcore.read_table(path).columns[-1])
        model = dtcore.C45Classifier(n_jobs=1).fit(X, y)
        with tempfile.TemporaryDirectory() as folder:
            write_arff(arff := Path(folder, "table.arff"), X, y, model)
            turns = [(fit_seconds(model, X, y), *j48(args.jar, arff)) for _ in range(max(1, args.repeats))]
        ours, theirs, leaves = map(statistics.median_low, zip(*turns, strict=True))
        print(f"{name}: {ours:.3f} s, {model.get_n_leaves()} leaves; J48 {theirs} s, {leaves}: {theirs / ours:.0f}x")
        if name == "adult":
            data, rules = adult(), dtcore.RuleSetClassifier(n_jobs=1)
            ratio = fit_seconds(rules, X, y) / ours
            scores = [f"{each.score(data.X_test, data.y_test):.2%}" for each in (model, rules)]
            print(f"  tree {scores[0]}; {len(rules.rules()) - 1} rules {scores[1]}, in {ratio:.1f}x the tree's time")


if __name__ == "__main__":
    main()
