"""A program that depends on dtcore. CI runs it, and checks it with `mypy --strict`, against the installed wheel."""

import tempfile
from pathlib import Path
from typing import assert_type

import numpy as np
from numpy.typing import NDArray

import dtcore


def classify(folder: Path) -> None:
    (folder / "loans.csv").write_text("age,job,repaid\n23,cook,no\n31,clerk,no\n45,pilot,yes\n,cook,no\n52,clerk,yes\n")
    X, y = dtcore.read_table(folder / "loans.csv", target="repaid")
    assert_type(X, dtcore.Table)
    model = assert_type(dtcore.TreeClassifier(max_depth=3).fit(X, y), dtcore.TreeClassifier)
    assert assert_type(model.score(X, y), float) == 1
    assert assert_type(model.tree_.root.query, dtcore.Query | None) == dtcore.Query.greater("age", 38)
    model.save(folder / "loans.dtcore")
    loaded: dtcore.TreeClassifier = dtcore.load(folder / "loans.dtcore")
    assert assert_type(loaded.predict_proba([{"age": 60, "job": "baker"}]), NDArray[np.float64]).tolist() == [[0, 1]]
    # Under --strict an ignore that is not needed is an error, so this shows that options are checked.
    dtcore.TreeClassifier(max_depth="three")  # type: ignore[arg-type]


def regress() -> None:
    X = np.random.default_rng(0).random((500, 3))
    y = X @ [1, 2, 3]
    for model in (dtcore.TreeRegressor(), dtcore.ModelTreeRegressor(), dtcore.ForestRegressor(n_estimators=10)):
        assert np.abs(model.fit(X, y).predict(X) - y).mean() < 0.2


with tempfile.TemporaryDirectory() as name:
    classify(Path(name))
    regress()
print("the downstream program ran")
