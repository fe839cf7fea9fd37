import pickle

import numpy as np
import pytest

from dtcore.data.table import Coded, Table


@pytest.fixture
def table():
    return Table({"age": np.array([30, 40, 50, 60]), "tree": Coded(np.array([1, 0, -1, 1], np.int32), ("elm", "oak"))})


def test_columns_are_plain_arrays(table):
    assert (len(table), table.shape, table.columns) == (4, (4, 2), ["age", "tree"])
    assert table["tree"].tolist() == ["oak", "elm", None, "oak"]
    assert np.asarray(table).tolist()[2] == [50, None]
    assert "4 rows, 2 columns" in repr(table)
    assert pickle.loads(pickle.dumps(table))["age"].tolist() == [30, 40, 50, 60]


@pytest.mark.parametrize("rows", [[1, 3], [-3, -1], slice(1, None, 2), [False, True] * 2, (np.array([1, 3]), ...)])
def test_rows(table, rows):
    assert np.asarray(table[rows]).tolist() == [[40, "elm"], [60, "oak"]]


def test_selecting_columns_keeps_the_rows(table):
    assert table[["tree"]].columns == table.drop("age").columns == ["tree"]
    assert table[np.array(["tree"], object)].columns == ["tree"]  # As feature_names_in_ is.
    assert table.drop(["age", "tree"]).shape == (4, 0)
    assert table[[]].shape == (0, 2)


@pytest.mark.parametrize(("key", "error"), [("x", KeyError), (0, TypeError), ([0.5], TypeError), ([True], IndexError)])
def test_bad_keys(table, key, error):
    with pytest.raises(error):
        table[key]


def test_scikit_learn_splits_it(table):
    split = pytest.importorskip("sklearn.model_selection").train_test_split
    train, test, y_train, y_test = split(table, table["age"], random_state=0)
    assert (train["age"].tolist(), test["age"].tolist()) == (y_train.tolist(), y_test.tolist())
