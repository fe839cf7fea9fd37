"""The forms that X, y and weights may take, and what is refused."""

import datetime as dt
import itertools
import uuid
import warnings
from copy import copy
from decimal import Decimal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from helpers.clusters import assert_same_tree, cut, mixed_table

import dtcore.dask
from dtcore import BoostedClassifier, TreeClassifier, TreeRegressor
from dtcore.dask import shards

pytestmark = pytest.mark.usefixtures("in_process")

TABLE = mixed_table(300, 0)[["size", "count", "colour", "label"]]
TABLE["label"] = TABLE["label"].map({0: "ant", 1: "bee", 2: "cat"})
NUMBERS, LABELS = TABLE[["size", "count"]].to_numpy(), TABLE["label"]


def small():
    return TreeClassifier(max_bins=16, max_depth=3)


@pytest.mark.parametrize(
    "y",
    [
        LABELS.tolist(),
        LABELS,
        da.from_array(LABELS.to_numpy(str), 41),
        cut(TABLE, 7)["label"],
        da.from_array(LABELS.to_numpy(str).repeat(2), 230)[da.arange(600, chunks=230) % 2 == 0],
    ],
    ids=["list", "series", "array", "other partitions", "unknown lengths"],
)
def test_y_is_cut_to_match_x(y):
    for X, local in [(da.from_array(NUMBERS, (110, 1)), NUMBERS), (cut(TABLE[["colour"]], 4), TABLE[["colour"]])]:
        model = dtcore.dask.fit(small(), X, y, 2)
        assert_same_tree(model._tree_, small().fit(local, LABELS, 2)._tree_)
        assert model.classes_.tolist() == ["ant", "bee", "cat"]


def test_a_partition_may_have_no_weight_and_categories_of_its_own():
    X, weights = TABLE.drop(columns="label").sort_values("colour"), np.arange(300) >= 100
    lazy = dd.from_pandas(X.reset_index(drop=True), npartitions=3).astype({"colour": "category"})
    model = dtcore.dask.fit(small(), lazy, LABELS, weights)
    assert_same_tree(model._tree_, small().fit(X.astype({"colour": "category"}), LABELS, weights)._tree_)


def test_a_parquet_folder(tmp_path):
    table = mixed_table(300, 0).drop(columns="amount")
    table["words"] = table["words"].map(sorted, na_action="ignore")
    table["open"] = table["open"].astype(object).mask(table["count"] == 0, None)
    for k in range(3):
        table[100 * k : 100 * k + 100].to_parquet(tmp_path / f"part-{k}.parquet", index=False)
    model = dtcore.dask.fit(small(), tmp_path, "label")
    assert_same_tree(model._tree_, small().fit(table.drop(columns="label"), table["label"])._tree_)
    assert dtcore.dask.predict(model, tmp_path).compute().tolist() == model.predict(table).tolist()


def test_a_csv_folder_is_read_as_one_file_would_be(tmp_path):
    table = TABLE.assign(code=["7", "12"] * 100 + ["7", "x"] * 50, weight=np.arange(300) % 3)
    table["late"] = ["NA"] * 100 + [str(k % 5) for k in range(200)]
    table.to_csv(tmp_path / "whole.csv", index=False)
    (folder := tmp_path / "parts").mkdir()
    table[:100].to_csv(folder / "a.csv.gz", index=False)
    table[100:200].iloc[:, ::-1].to_csv(folder / "b.csv", index=False, sep=";")
    table[200:].to_csv(folder / "c.csv", index=False)
    table[:0].to_csv(folder / "d.csv", index=False)
    (folder / "_SUCCESS").touch()
    X, y = dtcore.read_table(tmp_path / "whole.csv", target="label")
    X = {name: X[name] for name in X.columns if name != "weight"}
    expected = small().set_params(pruning="heldout").fit(X, y, table["weight"], X_val=X, y_val=y)
    with pytest.warns(UserWarning, match="column 'code' holds numbers in some partitions and text in others"):
        model = dtcore.dask.fit(copy(expected), str(folder), "label", "weight", X_val=folder, y_val="label")
    assert_same_tree(model._tree_, expected._tree_)
    assert dtcore.dask.predict(model, folder).compute().tolist() == model.predict(X).tolist()


def test_warnings_reach_the_client():
    table = pd.DataFrame({"id": [f"r{k}" for k in range(40)], "big": 2**53 + np.arange(40) // 20, "y": [0, 1] * 20})
    with pytest.warns(UserWarning) as caught:
        dtcore.dask.fit(small(), dd.from_pandas(table, npartitions=2), "y", X_val=table, y_val=table["y"])
    messages = " ".join(str(each.message) for each in caught)
    assert "X_val is ignored" in messages and "identifier" in messages and "'big' has values that differ" in messages


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_bins": None}, "max_bins=None is not available on a cluster for column 'size'"),
        ({"max_bins": 10**6}, "max_bins above 65,536"),
        ({"missing": "fractional"}, "missing='fractional' is not available"),
        ({"max_features": "sqrt"}, "max_features is not available"),
        ({"pruning": "heldout"}, "validation_fraction is not available.*pruning='heldout' needs X_val"),
        ({"smoothing": "em"}, "smoothing needs X_val"),
        ({"missing": "error"}, "in partition .: .*column 'colour' is missing in row"),
        ({"max_depth": 0}, "max_depth must be"),
        ({"class_weight": {"ant": 0, "bee": 0, "cat": 0}}, "zero in every row"),
    ],
)
def test_options_are_refused_by_name(options, message):
    with pytest.raises(ValueError, match=message):
        dtcore.dask.fit(small().set_params(**options), cut(TABLE, 2), "label")


def frames(*tables):
    return dd.from_delayed([dask.delayed(pd.DataFrame)(table) for table in tables], verify_meta=False)


@pytest.mark.parametrize(
    ("X", "y", "error", "message"),
    [
        (NUMBERS, LABELS, TypeError, "X must be a Dask array or data frame"),
        (da.zeros(3), [0, 1, 0], ValueError, "two dimensions"),
        (da.zeros((3, 1)), [0, 1], ValueError, "X has 3 rows, but y has 2"),
        (da.zeros((3, 1)), da.zeros((3, 2)), ValueError, "y must be one-dimensional"),
        (da.zeros((3, 1)), None, ValueError, "fit needs y"),
        (da.zeros((0, 1)), [], ValueError, "X has no rows"),
        (da.zeros((2, 0)), [0, 1], ValueError, "X has no columns"),
        (da.eye(2, chunks=2).map_blocks(scipy.sparse.csr_matrix), [0, 1], TypeError, "not sparse"),
        (cut(TABLE, 2), "lable", ValueError, "no column of that name"),
        (cut(TABLE[["size"]], 2), cut(TABLE, 2, seed=1)["label"], ValueError, "partition.*inconsistent numbers"),
        (frames({"x": [1], "y": [1]}, {"x": [1], "y": ["a"]}), "y", ValueError, "mixes labels"),
        (frames({"x": [1], "y": [1]}, {"z": [1], "y": [2]}), "y", ValueError, "only some partitions have .*'x'"),
        (frames({"x": [1], "y": [1]}, {"x": [{1}], "y": [2]}), "y", TypeError, "numbers in some partitions and sets"),
        ("no such folder", "y", FileNotFoundError, "no such folder"),
    ],
    ids=itertools.count(),
)
def test_bad_tables_are_refused(X, y, error, message):
    with pytest.raises(error, match=message):
        dtcore.dask.fit(small(), X, y)


CELLS = {
    "bytes": [b"a", b"b", b"c", None],
    "times": [dt.time(1), dt.time(2), dt.time(3, 30), None],
    "uuids": [uuid.UUID(int=k) for k in range(4)],
    "decimals": [Decimal("0.1"), Decimal(2), None, Decimal(3)],
    "periods": list(pd.period_range("2020-01", periods=4, freq="M")),
    "numbers and markers": [1.5, "NA", 3, 4],
    "numbers, then markers": [1.5, 2.5, "NA", "?"],
    "markers, then booleans": ["", "NA", True, False],
    "markers, then dates": ["NA", "NA", dt.date(2020, 1, 1), dt.date(2020, 1, 2)],
    "markers that are levels": [1, "NA", "oak", "elm"],
    "numerals": ["1.5", "2.5", "3.5", "4.5"],
    "vectors": [[0.1, 0.2], [0.3, 0.4], [0.5, 0.6], [0.7, 0.8]],
}


@pytest.mark.parametrize(
    ("name", "forced"),
    [*((name, None) for name in CELLS), *((name, ["x"]) for name in ("numbers, then markers", "numerals", "vectors"))],
)
def test_cells_give_the_local_tree_and_warnings(name, forced):
    table = pd.DataFrame({"x": pd.Series(CELLS[name], dtype=object).repeat(3), "y": np.arange(12) // 3})
    with dask.config.set({"dataframe.convert-string": False}):
        lazy = dd.from_pandas(table, npartitions=2)
    model = small().set_params(categorical_features=forced)
    with warnings.catch_warnings(record=True) as local:
        warnings.simplefilter("always")
        expected = copy(model).fit(table[["x"]], table["y"])
    with warnings.catch_warnings(record=True) as remote:
        warnings.simplefilter("always")
        dtcore.dask.fit(model, lazy, "y")
    assert_same_tree(model._tree_, expected._tree_)
    assert [str(each.message) for each in remote] == [str(each.message) for each in local]
    assert dtcore.dask.predict(model, lazy).compute().tolist() == expected.predict(table).tolist()


def test_what_a_file_warns_of_reaches_the_client(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n" + "".join(f"{k % 30}.5,{k % 2}\n" for k in range(300)) + "oops,1\n")
    with pytest.warns(UserWarning, match=r"a\.csv.*'oops'"):
        dtcore.dask.fit(small(), tmp_path, "y")


@pytest.mark.parametrize("learner", [BoostedClassifier, dtcore.GradientBoostingClassifier])
def test_other_learners_are_refused(learner):
    with pytest.raises(TypeError, match=f"not {learner.__name__}"):
        dtcore.dask.fit(learner(), cut(TABLE, 2), "label")


def test_held_out_rows_are_checked_before_growth(monkeypatch):
    monkeypatch.setattr("dtcore.dask.fitting.grow_tree", None)
    model, lazy = small().set_params(pruning="heldout"), cut(TABLE, 2)
    with pytest.raises(ValueError, match=r"in the held-out rows: .*lacks the column 'size'"):
        dtcore.dask.fit(model, lazy, "label", X_val=lazy.drop(columns="size"), y_val="label")
    with pytest.raises(ValueError, match="no held-out rows with weight and a known class"):
        dtcore.dask.fit(model, lazy, "label", X_val=lazy.assign(label="dog"), y_val="label")


@pytest.mark.filterwarnings("ignore:y may not line up")
def test_a_source_that_changes_between_passes_is_refused():
    reads = itertools.count()
    y = da.from_delayed(dask.delayed(lambda: np.array([0, next(reads) + 1]))(), (2,), int)
    with pytest.raises(ValueError, match="y has changed"):
        dtcore.dask.fit(small(), da.eye(2, chunks=2), y)


def test_a_partition_that_is_recomputed_differently_is_refused(monkeypatch):
    encode, reads = shards.encode_shard, []

    def encode_twice(*arguments):
        *constants, rows = arguments
        reads.append(encode(*constants, type(rows)(rows.X, rows.y + 1, None)))
        return encode(*arguments)

    monkeypatch.setattr("dtcore.dask.growth.encode_shard", encode_twice)
    monkeypatch.setattr("dtcore.dask.growth.fingerprints", lambda _: [reads[0].fingerprint])
    with pytest.raises(ValueError, match="came out differently"):
        dtcore.dask.fit(TreeRegressor(), da.eye(2, chunks=2), np.array([0.0, 1.0]))
