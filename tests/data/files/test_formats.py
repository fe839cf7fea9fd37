"""ARFF, C4.5 and Parquet files are read as their specifications say."""

import struct
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from dtcore import TreeClassifier, read_table

pytestmark = pytest.mark.filterwarnings("error")


def arff(kind, cell):
    return f"\n%note\n@relation r\n@attribute n real {{0.5}}\n@attribute x {kind}\n@data\n1,{cell}\n"


@pytest.mark.parametrize(
    ("kind", "cell", "expected"),
    [
        ("{red\u00a0oak, elm}", "red\u00a0oak", "red\u00a0oak"),
        ("{\u3000oak, oak}", "\u3000oak", "\u3000oak"),
        ("{oak, elm} {3}", "elm", "elm"),
        ("{3}", "3", "3"),
        ("string", r"'\351\41\u00e8\f\\1'", "é!è\f\\1"),
        ("date yyyy {2}", "2001", datetime(2001, 1, 1)),
    ],
)
def test_arff_cells(read, kind, cell, expected):
    assert read(arff(kind, cell), "t.txt")["x"].tolist() == [expected]


def test_an_arff_row_may_follow_the_keyword(read):
    assert read("@attribute x real\n@data 1\n2\n", "t.arff")["x"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("pattern", "cell", "expected"),
    [
        ("HH:mm:ss.SSS", "10:00:00.25", datetime(1970, 1, 1, 10, 0, 0, 25_000)),
        ("yyyyMMddHHmmssSSS", "20010203040506007", datetime(2001, 2, 3, 4, 5, 6, 7000)),
        ("d/M/yy", "3/2/1901", datetime(1901, 2, 3)),
        ("h 'o''clock' a", "12 o'clock AM", datetime(1970, 1, 1)),
        ("K:mm a", "0:30 PM", datetime(1970, 1, 1, 12, 30)),
        ("kk:mm", "24:10", datetime(1970, 1, 1, 0, 10)),
        ("EEE, d MMM yyyy HH X", "Wednesday, 4 July 2001 12 -07", datetime(2001, 7, 4, 19)),
        ("yyyy-DDD", "2001-185", datetime(2001, 7, 4)),
    ],
)
def test_arff_dates_are_javas(read, pattern, cell, expected):
    assert read(arff(f'date "{pattern}"', f'"{cell}"'), "t.arff")["x"].tolist() == [expected]


@pytest.mark.parametrize("years", [-79, -50, 0, 19])
def test_arff_years_of_two_digits_lie_round_today(read, years):
    day = datetime(date.today().year + years, 6, 15)
    assert read(arff("date yyMMdd", f"{day:%y%m%d}"), "t.arff")["x"].tolist() == [day]


def test_names_files_of_prose(read, tmp_path):
    (tmp_path / "t.names").write_text("1. Title: Trees\n\n2. Source: a park.\n\n3. Attributes\n   size, kind\n")
    with pytest.raises(ValueError, match=r"if t\.names is only a description, set the format option"):
        read("1.5,oak\n2.5,elm\n", "t.data")
    assert read("1.5,oak\n2.5,elm\n", "t.data", header=False)["x0"].tolist() == [1.5, 2.5]


@pytest.fixture
def arrow():
    return pytest.importorskip("pyarrow")


@pytest.fixture
def saved(arrow, tmp_path):
    def saved(columns, **options):
        pytest.importorskip("pyarrow.parquet").write_table(arrow.table(columns), tmp_path / "t.parquet", **options)
        return tmp_path / "t.parquet"

    return saved


def test_parquet_decimals_are_the_nearest_floats(arrow, saved):
    cents = [Decimal(n) / 100 for n in range(-300, 300)]
    path = saved(
        {"narrow": arrow.array(cents, arrow.decimal128(9, 2)), "wide": arrow.array(cents, arrow.decimal256(50, 20))}
    )
    table = read_table(path)
    assert table["narrow"].tolist() == table["wide"].tolist() == list(map(float, cents))


def test_parquet_int96_keeps_far_years_and_nanoseconds(saved):
    columns = {
        "far": np.array(["0001-01-01", "9999-12-31", "NaT"], "M8[us]"),
        "fine": np.array([-1, 7, "NaT"], "M8[ns]"),
    }
    table = read_table(saved(columns, use_deprecated_int96_timestamps=True, store_schema=False))
    for name, values in columns.items():
        np.testing.assert_array_equal(table[name], values, strict=True)


def test_parquet_int96_with_a_negative_time_of_day(saved):
    """As pyarrow 22 writes it. The second instant is what the first would be misread as, to the day."""
    instants = np.array(["1969-12-31T18:00", "2554-07-21", "NaT"], "M8[us]")
    plain = {"use_dictionary": False, "compression": "none", "store_schema": False}
    path = saved({"t": instants}, use_deprecated_int96_timestamps=True, **plain)
    usual, negative = (struct.pack("<qi", hours * 3600 * 10**9, day) for hours, day in ((18, 2440587), (-6, 2440588)))
    path.write_bytes(path.read_bytes().replace(usual, negative))
    assert negative in path.read_bytes()
    np.testing.assert_array_equal(read_table(path)["t"], instants, strict=True)


def test_parquet_values_beyond_python_are_refused_by_name(arrow, saved):
    with pytest.raises(ValueError, match=r"t\.parquet: column 'x' holds a value that cannot be read"):
        read_table(saved({"x": arrow.array([[2**61]], arrow.list_(arrow.timestamp("us")))}))


def test_parquet_takes_the_missing_option(saved):
    days = [date(1900, 1, 1), date(2024, 1, 2)]
    path = saved({"n": [-9, 1], "f": np.float32([-9.9, 1]), "s": ["-", "oak"], "day": days})
    table = read_table(path, missing=[-9, -9.9, "-", "1900-01-01"])
    assert np.isnan([table["n"][0], table["f"][0]]).all() and table["n"][1] == table["f"][1] == 1
    assert table["s"].tolist() == [None, "oak"] and table["day"].tolist() == [None, days[1]]


def test_parquet_text_that_spells_numbers_or_dates(saved):
    with pytest.warns(UserWarning, match="column 'x' holds '0.5', one of its numbers stored as text"):
        read_table(saved({"x": [f"{n}.5" for n in range(12)], "zip": [f"{n:05}" for n in range(12)]}))
    assert read_table(saved({"x": ["02/01/2024"]}), date_format="%d/%m/%Y")["x"].tolist() == [datetime(2024, 1, 2)]


@pytest.mark.parametrize("categorical", [None, ["x"]])
@pytest.mark.parametrize(
    "cells",
    [
        [time(1), time(2, 0, 0, 500)],
        [timedelta(hours=1), timedelta(hours=2)],
        [datetime(2024, 1, day, tzinfo=ZoneInfo("Asia/Tokyo")) for day in (1, 2)],
        [Decimal("0.35"), Decimal("1.10")],
        [b"oak", b"elm"],
    ],
)
def test_a_model_reads_its_own_columns_from_parquet(saved, cells, categorical):
    model = TreeClassifier(categorical_features=categorical).fit({"x": cells}, [0, 1])
    assert model.predict(read_table(saved({"x": cells}), schema=model)).tolist() == [0, 1]


def test_a_pandas_index_is_no_feature(saved):
    pandas = pytest.importorskip("pandas")
    months = pandas.period_range("2024-01", periods=3, freq="M")
    frame = pandas.DataFrame({"id": [5, 9, 7], "month": months, "y": [0, 1, 0]})
    assert read_table(saved(frame.iloc[[2, 0, 1]])).columns == ["id", "month", "y"]
    path = saved(frame.set_index("id"))
    with pytest.warns(UserWarning, match="column 'id' was a data frame's index"):
        X, y = read_table(path, target=-1)
    assert X.columns == ["month"] and X["month"].tolist() == list(months) and y.name == "y"
    model = TreeClassifier().fit(frame[["id"]], y)
    assert read_table(path, schema=model)["id"].tolist() == read_table(path, target="id")[1].tolist() == [5, 9, 7]
    assert "id" in read_table(path, categorical="id")


@pytest.mark.parametrize(
    ("cells", "levels", "categorical"),
    [
        ([time(10, 30), time(11)], ["10:30:00.000000", "11:00:00.000000"], []),
        ([timedelta(seconds=1), timedelta(milliseconds=2)], [1_000_000, 2000], ["x"]),
        ([Decimal("0.57"), Decimal("1.13")], [0.5700000000000001, 1.1300000000000001], []),
    ],
)
def test_the_levels_that_release_1_read_from_parquet_are_found(saved, cells, levels, categorical):
    model, path = TreeClassifier(categorical_features=["x"]).fit({"x": levels}, [0, 1]), saved({"x": cells})
    for table in (read_table(path, categorical=categorical), read_table(path, schema=model)):
        assert model.predict(table).tolist() == [0, 1]


def test_an_index_without_a_name_is_read_only_for_a_model_that_has_it(saved):
    path = saved({"x": [1, 1], "__null_dask_index__": [0, 1]})
    with pytest.warns(UserWarning, match="index"):
        model = TreeClassifier().fit({"__null_dask_index__": [0, 1]}, [0, 1])
    assert read_table(path).columns == ["x"]
    assert model.predict(read_table(path, schema=model)).tolist() == [0, 1]
