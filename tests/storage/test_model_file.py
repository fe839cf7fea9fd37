import io
import json
import os
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from helpers.random_trees import MIXED, NUMBERS, chain, random_tree
from numpy.testing import assert_equal

from dtcore.storage import read_model, write_model
from dtcore.tree.query import Query


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "some.model"
    write_model(path, "tree", {"tree": chain(2), "classes": np.array(["a", "b"])})
    return path


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    members[name] = change(members[name])
    with zipfile.ZipFile(path, "w") as archive:
        for member, data in members.items():
            archive.writestr(member, data)


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def test_values_come_back(path):
    state = {
        "plain": [None, True, 2**70, -0.5, np.inf, np.nan, "\ud800\n", (1, [2]), {"$": 1}, {1: 2.0}, frozenset("ab")],
        "arrays": [np.arange(6).reshape(2, 3).T, np.array(1.5), np.empty((0, 2), bool), np.array([["é", ""]])],
        "labels": np.array([1, "1", False], object),
        "queries": [Query.greater("a", -np.inf), Query.isin(0, [1, "b"])],
        "schema": MIXED,
    }
    write_model(path, "any", state)
    kind, loaded = read_model(path)
    assert kind == "any"
    assert_equal(loaded, state)
    assert repr(loaded["plain"][:-1]) == repr(state["plain"][:-1])
    assert [array.dtype for array in loaded["arrays"]] == [array.dtype for array in state["arrays"]]


def long_arrays():
    rng = np.random.default_rng(0)
    for dtype in (np.int32, np.int64, np.float64):
        for top in (1, 256, 257, 2**16 + 1, 2**24 + 1, 2**30, 2**31):
            numbers = rng.integers(-top, top, 5000)
            numbers[:2] = -top + 1, top - 1
            yield from (each.astype(dtype) for each in (numbers, np.sort(numbers), abs(numbers), numbers[::-3]))
    yield np.full(300, 2**62)
    for odd in (-0.0, 0.5, np.nan, np.inf, 1e300, 5e-324):
        yield from (np.append(plain, odd) for plain in (np.zeros(300), np.arange(300), rng.random(5000)))


def test_long_arrays_come_back_bit_for_bit(path):
    write_model(path, "any", {"arrays": list(long_arrays())})
    for loaded, array in zip(read_model(path)[1]["arrays"], long_arrays(), strict=True):
        assert (loaded.dtype, loaded.tobytes()) == (array.dtype, array.tobytes())


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("model.json", lambda data: data.replace(b'"least":0', b'"least":1e30')),
        ("model.json", lambda data: data.replace(b'"int64"', b'"object"')),
        ("model.json", lambda data: data.replace(b'"length":301', b'"length":1000000000000')),
        ("model.json", lambda data: data.replace(b'"length":301', b'"length":297')),
        ("arrays/0.npy", lambda data: npy(np.zeros((5, 300), np.uint8))),
        ("arrays/0.npy", lambda data: npy(np.zeros(300))),
        ("arrays/1.npy", lambda data: npy(np.zeros(38))),
        ("arrays/2.npy", lambda data: npy(np.zeros(2))),
    ],
)
def test_altered_compact_arrays_are_refused(path, name, change):
    write_model(path, "any", {"packed": np.arange(300, dtype=np.int64), "sparse": np.append(np.zeros(300), 0.5)})
    rewrite(path, name, change)
    with pytest.raises(ValueError, match=r"some\.model"):
        read_model(path)


@pytest.mark.parametrize("last", [0, 0.5], ids=["packed", "sparse"])
def test_compact_forms_count_toward_the_limit_on_unpacking(path, last, monkeypatch):
    even = np.append(np.zeros(1 << 20), last)
    write_model(path, "any", {"even": even})
    monkeypatch.setattr("dtcore.storage.archive.FREE_BYTES", 0)
    with pytest.raises(ValueError, match="unpacks to over 500 times its size"):
        read_model(path)
    write_model(path, "any", {"even": even})
    assert_equal(read_model(path)[1]["even"], even)


def test_trees_come_back_and_share_their_schema(path):
    rng = np.random.default_rng(0)
    trees = [random_tree(rng), random_tree(rng, replace(MIXED), 0), chain(2999)]
    trees[0] = replace(trees[0], trust=rng.random(trees[0].node_count))
    write_model(path, "forest", {"trees": trees})
    first_bytes, loaded = path.read_bytes(), read_model(path)[1]["trees"]
    assert loaded[0].schema is loaded[1].schema
    assert (loaded[0].schema, loaded[2].schema) == (MIXED, NUMBERS)
    for tree, original in zip(loaded, trees, strict=True):
        assert_equal((vars(tree.arrays), tree.trust), (vars(original.arrays), original.trust))
    write_model(path, "forest", {"trees": loaded})
    assert path.read_bytes() == first_bytes


@pytest.mark.parametrize("mode", [0o644, 0o444], ids=["writable", "read-only"])
def test_a_failed_save_loses_nothing(path, monkeypatch, mode):
    path.chmod(mode)
    before = path.read_bytes()
    with pytest.raises(TypeError, match="cannot hold a object"):
        write_model(path, "tree", {"x": object()})
    with pytest.raises(FileNotFoundError, match=r"new\.model"):
        write_model(path.parent / "absent" / "new.model", "tree", {})

    def fail(_):
        raise OSError("disk full")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="disk full"):
        write_model(path, "tree", {})
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


@pytest.mark.skipif(os.name != "posix", reason="links and modes")
def test_links_and_permissions_are_kept(path):
    link = path.with_name("link")
    link.symlink_to(path)
    path.chmod(0o600)
    write_model(link, "new", {})
    assert (link.is_symlink(), path.stat().st_mode & 0o777, read_model(path)) == (True, 0o600, ("new", {}))


def test_damage_is_refused_by_name_or_changes_nothing(path):
    whole = path.read_bytes()
    for size in range(0, len(whole), 53):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match=r"some\.model"):
            read_model(path)
    for at in range(0, len(whole), 11):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        try:
            kind, state = read_model(path)
        except ValueError as error:
            assert "some.model" in str(error)
        else:
            write_model(path, kind, state)
            assert path.read_bytes() == whole


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("model.json", lambda data: json.dumps(json.loads(data) | {"version": 3}), "version 3.*upgrade"),
        ("model.json", lambda data: "[]", "not a dtcore model"),
        ("model.json", lambda data: "[" * 100_000, "damaged"),
        ("model.json", lambda data: data.replace(b"arrays/5.", b"arrays/6."), "twice"),
        ("model.json", lambda data: data.replace(b'"schema":0', b'"schema":-1'), "damaged"),
        ("model.json", lambda data: data.replace(b'"n_classes":2', b'"n_classes":1'), "class does not exist"),
        ("arrays/1.npy", lambda data: npy(np.array([3, -1, 0, -1, -1], np.int32)), "column does not exist"),
        ("arrays/1.npy", lambda data: npy(np.zeros(5)), "not a row of int32"),
        ("arrays/1.npy", lambda data: npy(np.array([{}])), "array of numbers"),
        ("arrays/1.npy", lambda data: data.replace(b"(5,), }" + b" " * 12, b"(5" + b"0" * 12 + b",), }"), "announces"),
    ],
)
def test_altered_files_are_refused(path, name, change, cause):
    rewrite(path, name, change)
    with pytest.raises(ValueError, match=rf"some\.model.*{cause}"):
        read_model(path)
