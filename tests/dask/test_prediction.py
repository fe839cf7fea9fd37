import pickle
import subprocess
import sys

import dask
import dask.array as da
import dask.bag as db
import numpy as np
import pandas as pd
import pytest
from helpers.clusters import cut, mixed_table
from helpers.treebanks import trained_annotator

import dtcore.dask
from dtcore import ForestClassifier, GradientBoostingClassifier, TreeClassifier, TreeRegressor

TABLE = mixed_table(200, 0).set_index(np.arange(200) * 3)
X = TABLE.drop(columns=["label", "amount"])
NAMES = TABLE["label"].map({0: "ant", 1: "bee", 2: "wasp"}).rename("kind")


@pytest.fixture(autouse=True)
def on_this_thread():
    with dask.config.set(scheduler="sync"):
        yield


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (TreeClassifier(), NAMES),
        (TreeClassifier(), TABLE["label"] > 0),
        (TreeRegressor(), TABLE["amount"]),
        (ForestClassifier(n_estimators=3, random_state=0), TABLE["label"]),
        (GradientBoostingClassifier(n_estimators=3), NAMES),
    ],
)
def test_frames_and_arrays(model, y):
    model.fit(X, y)
    lazy = dtcore.dask.predict(model, cut(TABLE, 6))
    pd.testing.assert_series_equal(lazy.compute(), pd.Series(model.predict(X), X.index, name=y.name))
    assert lazy.dtype == lazy.compute().dtype
    numbers = X[["size", "price"]].to_numpy()
    lazy = dtcore.dask.predict(model.fit(numbers, y), da.from_array(numbers, ((0, 150, 50), 1)))
    assert (lazy.shape, lazy.dtype) == ((200,), model.predict(numbers).dtype)
    np.testing.assert_array_equal(lazy.compute(), model.predict(numbers))


def test_probabilities():
    model = TreeClassifier(max_depth=2).fit(X[["size"]], NAMES)
    expected = pd.DataFrame(model.predict_proba(X), X.index, ["ant", "bee", "wasp"])
    pd.testing.assert_frame_equal(dtcore.dask.predict_proba(model, cut(X, 3)).compute(), expected)
    lazy = dtcore.dask.predict_proba(model, da.from_array(X[["size"]].to_numpy(), 70))
    assert lazy.shape == (200, 3)
    np.testing.assert_array_equal(lazy.compute(), expected)


def test_a_bag_of_feature_dicts():
    rows = [{"x": 1}, {"x": 5}, {"x": 2, "w": "a"}]
    model = TreeClassifier().fit(rows, list("aba"))
    bag = db.from_sequence(rows, npartitions=3).filter(lambda row: row["x"] > 1)
    assert dtcore.dask.predict(model, bag).compute() == ["b", "a"]


def test_nothing_is_computed_until_asked_and_a_later_fit_changes_nothing():
    reads = []
    rows = da.from_delayed(dask.delayed(lambda: reads.append(1) or np.eye(2))(), (2, 2), float)
    model = TreeRegressor().fit(np.eye(2), [3, 4])
    lazy = dtcore.dask.predict(model, rows)
    model.fit(np.eye(2), [0, 0])
    assert not reads
    assert lazy.compute().tolist() == [3, 4]


def test_an_annotator_takes_a_bag_of_texts():
    annotator, texts = trained_annotator(), ["La bato kajbatoj batas. La bato batis!", "", "La bato"]
    lazy = dtcore.dask.predict(annotator, db.from_sequence(texts, npartitions=2))
    assert pickle.loads(pickle.dumps(lazy)).compute() == list(map(annotator.annotate, texts))
    with pytest.raises(TypeError, match="Dask bag of texts, not list"):
        dtcore.dask.predict(annotator, texts)


def test_mistakes_show_at_once():
    with pytest.raises(ValueError, match="not fitted"):
        dtcore.dask.predict(TreeClassifier(), da.eye(2, chunks=2))
    model = TreeRegressor().fit(X, TABLE["amount"])
    with pytest.raises(ValueError, match="X has 2 features"):
        dtcore.dask.predict(model, da.eye(2, chunks=2))
    with pytest.raises(ValueError, match="lacks the column 'size'"):
        dtcore.dask.predict(model, cut(X.drop(columns="size"), 2))
    with pytest.raises(TypeError, match="that has predict_proba, not TreeRegressor"):
        dtcore.dask.predict_proba(model, cut(X, 2))


def test_without_dask_the_error_names_the_extra():
    code = "import sys; sys.modules['distributed'] = None; import dtcore; dtcore.dask"
    assert (
        "dtcore's `dask` extra" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )
