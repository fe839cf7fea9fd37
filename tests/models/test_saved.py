"""Saving, loading, pickling and copying."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest

import dtcore
from dtcore import Query, TreeClassifier, TreeRegressor
from dtcore.data.schema import Schema
from dtcore.storage import read_model, write_model

X = {
    "age": [20, 30, None, 50, 60, 70],
    "job": ["a", "b", "c", None, "b", "a"],
    "tags": [{"x"}, {"y"}, set(), {"x", "y"}, None, {"z"}],
    "day": np.arange(6).astype("datetime64[D]"),
}
Y = [0, 1, 2, 1, 0, 2]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.dtcore"


@pytest.mark.parametrize(
    "model",
    [
        TreeClassifier(class_weight={0: 2.5, 1: 1}, max_depth=np.int64(4), min_samples_leaf=0.01),
        TreeClassifier(categorical_split="multiway", categorical_features=["age"], missing="fractional"),
        TreeRegressor(queries=[Query.intervals("age", [25, 55]), Query.contains("tags", "x"), Query.each("job")]),
    ],
    ids=["weights", "multiway", "pool"],
)
def test_a_twin_has_the_same_options_and_answers(model, path):
    model.fit(X, pd.Series(Y, name="outcome")).predict(X)
    model.save(path)
    for twin in (dtcore.load(path), pickle.loads(pickle.dumps(model)), copy.deepcopy(model), copy.copy(model)):
        assert type(twin) is type(model) and twin.get_params() == model.get_params() and twin.target_name_ == "outcome"
        assert (twin.predict(X) == model.predict(X)).all() and twin.trace() == model.trace()
        assert twin.export("text") == model.export("text") == twin.fit(X, Y).export("text")


@pytest.mark.parametrize(
    "y",
    [
        np.array([True, False]),
        np.array([3, 200], np.uint8),
        np.array([-1.0, 2.0], np.float32),
        np.array([2**63 + 1, 2**63 + 2], np.uint64),
        np.array([1, 10**30], object),
        np.array(["007", "žluť"]),
        np.array(["a\0", "a"], object),
    ],
    ids=lambda y: str(y.dtype),
)
def test_classes_keep_their_type(y, path):
    model = TreeClassifier().fit([[0], [1]], y)
    model.save(path)
    predicted = dtcore.load(path).predict([[0], [1]])
    assert predicted.tolist() == y.tolist() and predicted.dtype == model.classes_.dtype


def test_a_subclass_and_a_generator_are_saved_as_what_a_file_can_hold(path):
    class Mine(TreeRegressor):
        pass

    Mine(random_state=np.random.default_rng(0), categorical_features=np.array([0])).fit(X, Y).save(path)
    assert repr(dtcore.load(path)) == "TreeRegressor(categorical_features=[0])"


def test_an_option_that_could_not_be_loaded_is_not_saved(path):
    with pytest.raises(ValueError, match="max_depth"):
        TreeClassifier().fit(X, Y).set_params(max_depth=-1).save(path)
    assert not path.exists()


@pytest.mark.parametrize(
    "change",
    [
        {"options": {"fit": 1}},
        {"options": {"max_depth": -1}},
        {"options": {"queries": [3]}},
        {"options": []},
        {"classes": np.array([0, 1])},
        {"classes": np.array([2, 1, 0])},
        {"classes": np.array([0, 0, 1])},
        {"classes": np.array([[0], [1], [2]])},
        {"classes": np.array([0, 1, {}], object)},
        {"classes": [0, 1, 2]},
        {"target_name": 3},
        {"schema": Schema(())},
        {"tree": None},
    ],
    ids=str,
)
def test_an_altered_file_is_refused_by_name(change, path):
    TreeClassifier().fit(X, Y).save(path)
    kind, state = read_model(path)
    write_model(path, kind, state | change)
    with pytest.raises(ValueError, match=r"model\.dtcore is not a sound TreeClassifier"):
        dtcore.load(path)


@pytest.mark.parametrize(("kind", "message"), [("os.system", "unknown kind"), ("TreeRegressor", "not a sound")])
def test_a_file_of_another_kind_is_refused(kind, message, path):
    TreeClassifier().fit(X, Y).save(path)
    write_model(path, kind, read_model(path)[1] | {"options": {}})
    with pytest.raises(ValueError, match=message):
        dtcore.load(path)
