"""Input past a stated limit is refused before it has taken much memory."""

import gzip
import zipfile

import pytest

pytestmark = pytest.mark.own_allocator


def refuse_under_a_cap(call, message):
    import resource
    from pathlib import Path

    import numpy as np
    import pytest

    import dtcore
    import dtcore.nlp

    if "parquet" in call:
        pytest.importorskip("pyarrow.parquet")  # Before the cap: it maps much memory.
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + 2**30,) * 2)
    with pytest.raises(ValueError, match=message):
        eval(call, {"dtcore": dtcore, "np": np, "fit": dtcore.TreeClassifier(n_jobs=1).fit})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("fit(np.broadcast_to(0.0, (2**31, 1)), np.broadcast_to(0, 2**31))", "rows; the limit is 2,147,483,647"),
        ("fit([[0]], [0]).predict(np.broadcast_to(0.0, (2**31, 1)))", "rows; the limit is 2,147,483,647"),
        ("fit({'x': np.broadcast_to(0, 2**31)}, np.broadcast_to(0, 2**31))", "rows; the limit is 2,147,483,647"),
        ("fit(np.broadcast_to(0.0, (2, 2**24 + 1)), [0, 1])", "columns; the limit is 16,777,216"),
        ("fit(np.zeros((2**24 + 1, 1), 'f4'), np.arange(2**24 + 1, dtype='i4'))", "classes; the limit is 16,777,216"),
        (
            "dtcore.TreeClassifier(categorical_features=[0])"
            ".fit(np.arange(2**26 + 1, dtype='i4')[:, None], np.broadcast_to(0, 2**26 + 1))",
            "'x0' has 67,108,865 levels; the limit is 67,108,864",
        ),
        ("dtcore.ForestClassifier(n_estimators=10**6 + 1).fit([[0]], [0])", "above the limit of 1,000,000"),
        ("dtcore.BoostedClassifier(n_estimators=10**6 + 1).fit([[0]], [0])", "above the limit of 1,000,000"),
    ],
)
def test_tables(call, message, in_child):
    in_child(refuse_under_a_cap, call, message)


READERS = {
    "t.csv": "dtcore.read_table('t.csv')",
    "t.arff": "dtcore.read_table('t.arff')",
    "t.conllu": "list(dtcore.nlp.read_tagged('t.conllu'))",
    "t.txt": "list(dtcore.nlp.read_text('t.txt'))",
}


@pytest.mark.parametrize("name", READERS)
def test_a_line_of_ten_gigabytes(name, tmp_path, in_child):
    with open(tmp_path / name, "wb") as file:
        file.truncate(10**10)  # A hole, which takes no disk.
    in_child(refuse_under_a_cap, READERS[name], f"{name}, line 1: longer than the limit of 16,777,216")


@pytest.mark.parametrize("name", READERS)
def test_a_gzip_file_that_unpacks_to_ten_gigabytes(name, tmp_path, in_child):
    (tmp_path / name).write_bytes(gzip.compress(b"a\n" * 5_000_000) * 1000)
    in_child(refuse_under_a_cap, READERS[name], f"{name}: unpacks to over 500 times")


def test_a_file_of_too_many_columns(tmp_path, in_child):
    (tmp_path / "t.csv").write_text("".join(f"c{i}," for i in range(300_000)) + "y\n" + "1," * 300_000 + "1\n")
    in_child(refuse_under_a_cap, READERS["t.csv"], "t.csv.*200,000")


def test_a_quote_that_swallows_the_file(tmp_path, in_child):
    (tmp_path / "t.csv").write_text('x,y\n1,"a\n' + "1,2345678\n" * 2_000_000)
    in_child(refuse_under_a_cap, READERS["t.csv"], "t.csv, line 2: .*limit .16777216")


def test_sparse_arff_rows_that_fill_too_many_cells(tmp_path, in_child):
    header = "".join(f"@attribute c{i} real\n" for i in range(10_000))
    (tmp_path / "t.arff").write_text(header + "@data\n" + "{}\n" * 100_000)
    in_child(refuse_under_a_cap, READERS["t.arff"], "t.arff, line 30002: sparse rows fill over 200,000,000")


def test_a_parquet_file_of_equal_cells(tmp_path, in_child):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    table = arrow.table({"x": arrow.nulls(2**25)})
    with parquet.ParquetWriter(tmp_path / "t.parquet", table.schema) as writer:
        for _ in range(4):
            writer.write_table(table)
    in_child(refuse_under_a_cap, "dtcore.read_table('t.parquet')", "t.parquet: unpacks to 134,217,728 cells")


def test_a_model_file_that_unpacks_a_thousandfold(tmp_path, in_child):
    with zipfile.ZipFile(tmp_path / "model", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.json", b"[" + b"[]," * 30_000_000 + b"0]")
    in_child(refuse_under_a_cap, "dtcore.load('model')", "model: it unpacks to over 500 times")
