"""Whatever type a database keeps a cell in, SQL gives the model's answer or an error."""

import datetime as dt
import math
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from helpers.export_runners import check, postgres

import dtcore
from dtcore.export.lower import lower
from dtcore.export.program import Formula
from dtcore.export.sql.expression import to_sql

pytestmark = pytest.mark.filterwarnings("ignore:column 'x'")

AGES = [5, 9, 20, 40, 100, 120, None]
HOURS = [dt.datetime(2020, 1, 1, 9) + dt.timedelta(minutes=15 * k) for k in range(12)] + [None]
DAYS = ["2024-03-01", "2024-03-02", "2024-03-02T10:30:00"]


def fitted(values, **options):
    """Each value has a class of its own, and so have missing and new ones."""
    model = dtcore.TreeClassifier(categorical_split="multiway", **options)
    return model.fit({"x": [*values, None, None]}, [*range(1, len(values) + 1), 0, 0])


def in_sqlite(model, cell, dialect, declared="TEXT"):
    """The answer of SQL, and the model's for the cell as it is stored."""
    with closing(sqlite3.connect(":memory:")) as base:
        base.execute(f"CREATE TABLE t (x {declared})")
        base.execute("INSERT INTO t VALUES (?)", [cell])
        found, stored = base.execute(f"SELECT {model.export('sql', dialect=dialect)}, x FROM t").fetchone()
    return found, model.predict([{"x": stored}])[0]


@pytest.fixture(scope="module")
def duck():
    with pytest.importorskip("duckdb").connect(config={"threads": 1}) as base:
        base.execute("SET TimeZone = 'Asia/Tokyo'")
        yield base


@pytest.mark.parametrize("dialect", [None, "sqlite"])
@pytest.mark.parametrize("declared", ["TEXT", "", "INTEGER"])
def test_numbers_held_as_text(dialect, declared):
    linear = dtcore.ModelTreeRegressor().fit({"x": np.arange(40.0)}, np.abs(np.arange(40.0) - 20))
    for model in (fitted(AGES[:-1]), fitted(AGES[:-1], missing="fractional"), linear):
        for cell in [*AGES, "9", "100", " 20 ", "4e1", "+007.5", "-3", "", "NA", " ? ", "nan"]:
            found, expected = in_sqlite(model, cell, dialect, declared)
            assert found == pytest.approx(expected), cell


@pytest.mark.parametrize("dialect", [None, "sqlite"])
@pytest.mark.parametrize("cell", ["old", "1,200", "12 kg", "0x10", "10:30", b"12"])
def test_other_text_among_numbers_is_an_error(dialect, cell):
    with pytest.raises(sqlite3.OperationalError, match="cannot read the number in column x: "):
        in_sqlite(fitted(AGES[:-1]), cell, dialect)


def test_iso_text():
    model = fitted([*HOURS[:-1], HOURS[4] + dt.timedelta(microseconds=10)])
    clocks = ["10:00", "10:00:00", "10:00:00.000004", "10:00:00.000006", "10:07:29.9999", "10:00:00.000005999"]
    zones = ["", "Z", "+01", "-01", "+0030", "-0045", "+00:45", "-01:15", "+23:00"]
    for cell in ["2020-01-01", "", "NaT", None, *(f"2020-01-01{s}{c}{z}" for s in "T " for c in clocks for z in zones)]:
        found, expected = in_sqlite(model, cell, "sqlite")
        assert found == expected, cell


@pytest.mark.parametrize(
    "cell", ["now", "10:00", "20200101", "01/02/2020", "2020-02-30", "2020-01-01 10:00 PM", "2020-01-01T10:00:00,5"]
)
def test_other_text_among_instants_is_an_error(cell):
    with pytest.raises(sqlite3.OperationalError, match="cannot read the instant in column x: "):
        in_sqlite(fitted(HOURS[:-1]), cell, "sqlite")


LEVELS = {
    "words": (["oak", "elm", " ash"], ["oak", " elm ", "ash", " ash", "OAK", "", 3, b"oak"]),
    "spaces that count": (["oak", " oak", "elm\t"], ["oak", " oak", "  oak", "elm", "elm\t"]),
    "numerals": (["2", "007", "1.5", "5more"], ["2", 2, 2.0, "2.0", 7, "7", "007", 1.5, "5more", 5]),
    "long numerals": ([str(2**53), str(2**53 + 1)], [2**53, 2**53 + 1, str(2**53 + 1)]),
    "integers": ([0, 2], [2, 2.0, "2", "02", "2.0", " 2", "2x", "x", "NA", ""]),
    "long integers": ([2, 2**53 + 1], [2, 2**53, 2**53 + 1, str(2**53 + 1)]),
    "fractions": ([0.1, float(np.float32(0.3))], [0.1, float(np.float32(0.1)), 0.3, "0.1", "0.10"]),
    "float32": ([float(np.float32(1 / 3)), float(np.float32(-2 / 7))], [1 / 3, -2 / 7, 0.3333, 1e300, str(1 / 3)]),
    "both widths": ([float(np.float32(1 / 3)), 1 / 3], [1 / 3, float(np.float32(1 / 3))]),
    "booleans": ([True, False], [1, 0, "true", "False", "TRUE", "1", "0", "NA", 2, "yes"]),
    "named booleans": (["True", "False"], [1, 0, "true", "False"]),
    "dates": (DAYS, [*DAYS, "2024-03-01 00:00:00", "2024-03-02 10:30:00", "2024-03-05"]),
}


@pytest.mark.parametrize("dialect", [None, "sqlite"])
@pytest.mark.parametrize("name", LEVELS)
def test_sqlite_matches_categories_by_value(dialect, name):
    levels, cells = LEVELS[name]
    for split in ("multiway", "equals"):
        model = fitted(levels, categorical_features=["x"])
        model.set_params(categorical_split=split).fit({"x": [*levels, None]}, range(len(levels) + 1))
        for declared in ("", "TEXT COLLATE NOCASE", "NUMERIC"):
            for cell in [*cells, None]:
                found, expected = in_sqlite(model, cell, dialect, declared)
                assert found == expected, (cell, declared)


@pytest.mark.parametrize("name", LEVELS)
def test_duckdb_matches_categories_by_value(duck, name):
    levels, cells = LEVELS[name]
    model = fitted(levels, categorical_features=["x"])
    typed = {"dates": [dt.date(2024, 3, 1), dt.datetime(2024, 3, 2, 10, 30)], "booleans": [True], "numerals": [np.nan]}
    for cell in [*cells, *typed.get(name, ())]:
        for dialect in ("duckdb", None):
            query = f"SELECT {model.export('sql', dialect=dialect)} FROM (SELECT ? AS x)"
            if isinstance(cell, str) and dialect is None and not isinstance(levels[0], str | bool):
                with pytest.raises(Exception, match="VARCHAR"):
                    duck.execute(query, [cell])
            else:
                assert duck.execute(query, [cell]).fetchone()[0] == model.predict([{"x": cell}])[0], (cell, dialect)


@pytest.mark.parametrize(
    ("levels", "cell"),
    [(DAYS, "2024-03-01 01:00:00+01"), (DAYS, "2024-03-02T10:30"), (DAYS, "2024-03-02T10:30Z"), (["a", "b"], "b\r")],
)
def test_what_needs_a_dialect_is_an_error_without_one(duck, levels, cell):
    model = fitted(levels)
    found, expected = in_sqlite(model, cell, "sqlite")
    query = "SELECT {} FROM (SELECT ? AS x)"
    assert duck.execute(query.format(model.export("sql", dialect="duckdb")), [cell]).fetchone()[0] == found == expected
    with pytest.raises(sqlite3.OperationalError, match="cannot read the category"):
        in_sqlite(model, cell, None)
    with pytest.raises(Exception, match="JSON path error"):
        duck.execute(query.format(model.export("sql")), [cell])


def test_items_of_sets(duck):
    model = dtcore.TreeClassifier().fit({"x": [{"1"}, {"2"}, {"a"}, set()]}, range(4))
    for items, text in (([2], "[2]"), ([" a"], '[" a"]'), (["2.0"], '["2.0"]')):
        with closing(sqlite3.connect(":memory:")) as base:
            for fetch, dialect, cell in ((base.execute, "sqlite", text), (duck.execute, "duckdb", items)):
                found = fetch(f"SELECT {model.export('sql', dialect=dialect)} FROM (SELECT ? AS x)", [cell]).fetchone()
                assert found[0] == model.predict([{"x": items}])[0]
    with pytest.raises(sqlite3.OperationalError, match="cannot read the set"):
        in_sqlite(model, "2", "sqlite")


@pytest.mark.parametrize("dialect", [None, "duckdb"])
def test_duckdb_refuses_text_for_numbers(duck, dialect):
    with pytest.raises(Exception, match="VARCHAR"):
        duck.execute(f"SELECT {fitted(AGES[:-1]).export('sql', dialect=dialect)} FROM (SELECT CAST(9 AS TEXT) AS x)")


def test_duckdb_refuses_a_duration_for_a_category(duck):
    model = fitted([dt.timedelta(hours=1), dt.timedelta(hours=2)], categorical_features=["x"])
    with pytest.raises(Exception, match="cannot read the category in column x: 01:00:00"):
        duck.execute(f"SELECT {model.export('sql', dialect='duckdb')} FROM (SELECT INTERVAL 1 HOUR AS x)")


def test_a_tree_can_be_a_generated_column():
    with closing(sqlite3.connect(":memory:")) as base:
        base.execute(f"CREATE TABLE t (x TEXT, label AS ({fitted(AGES[:-1]).export('sql')}))")
        base.execute("INSERT INTO t VALUES ('100')")
        assert base.execute("SELECT label FROM t").fetchone() == (5,)


def test_a_large_model_reads_dates_and_refuses_other_text_as_a_small_one_does():
    days = [dt.datetime(2020, 1, 1) + dt.timedelta(days=k) for k in range(200)]
    model = fitted(days)
    assert in_sqlite(model, "2020-02-01 23:30-02", "sqlite") == (33, 33)
    assert in_sqlite(model, "NA", "sqlite") == (0, 0)
    with pytest.raises(sqlite3.OperationalError, match="column x: soon"):
        in_sqlite(model, "soon", "sqlite")


@pytest.fixture(scope="module")
def server():
    with postgres() as base:
        base.execute("SET TimeZone = 'Asia/Tokyo'; SET standard_conforming_strings = off")
        base.execute("CREATE TYPE pg_temp.wood AS ENUM ('oak', 'elm', '2', 'yew')")
        base.execute("CREATE DOMAIN pg_temp.amount AS numeric(9, 2)")
        base.execute(
            "CREATE COLLATION pg_temp.caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
        )
        yield base


def in_postgres(server, model, cells, declared, **options):
    """The answers of SQL, and the model's for the cells as a client fetches them."""
    server.execute(f"DROP TABLE IF EXISTS pg_temp.t; CREATE TEMPORARY TABLE t (x {declared})")
    with server.cursor().copy("COPY t FROM STDIN") as copy:
        for cell in [*cells, None]:
            copy.write_row([cell])
    rows = server.execute(f"SELECT {model.export('sql', dialect='postgres', **options)}, x FROM t").fetchall()
    return [found for found, _ in rows], [model.predict([{"x": stored}])[0] for _, stored in rows]


FRACTIONS = [*AGES, 0.1, 0.2, 0.3, 14.5, -3, "NaN"]
NUMBERS_BY_TYPE = {
    **dict.fromkeys(("smallint", "integer"), AGES),
    "bigint": [*AGES, 2**63 - 1],
    **dict.fromkeys(("numeric", "real", "double precision"), (*FRACTIONS, "Infinity", "-Infinity")),
    "pg_temp.amount": FRACTIONS,
    "boolean": [True, False],
    **dict.fromkeys(("text", "varchar(9)", "char(9)"), (*AGES, " 20 ", "4e1", "+007.5", "", "NA", " ? ", "nan")),
    "interval": ["9 seconds", "-1.5 seconds", "1 day"],
    "time": ["00:00:14.5", "00:00:14.500001"],
}


def test_postgres_reads_numbers_of_every_type(server):
    linear = dtcore.ModelTreeRegressor().fit({"x": np.arange(40.0)}, np.abs(np.arange(40.0) - 20))
    for model in (fitted([0.1, 0.3, *AGES[:-1]]), fitted(AGES[:-1], missing="fractional"), linear):
        for declared, cells in NUMBERS_BY_TYPE.items():
            found, expected = in_postgres(server, model, cells, declared)
            assert found == expected, declared


def test_postgres_reads_instants_of_every_type(server):
    model = fitted([*HOURS[:-1], HOURS[4] + dt.timedelta(microseconds=10), dt.datetime(1880, 1, 1, 0, 0, 2)])
    clocks = ["10:00", "10:00:00.000005", "10:00:00.000006", "10:07:29.9999", "10:00:00.000005999"]
    cells = [f"2020-01-01{s}{c}{z}" for s in "T " for c in clocks for z in ("", "Z", "+01", "-0045", "+00:45")]
    cells += ["2020-01-01", "2020-01-02", "1880-01-01 00:00Z"]
    for declared in ("date", "timestamp", "timestamptz", "text", "char(40)"):
        found, expected = in_postgres(server, model, cells + ["", "NaT"] * (declared == "text"), declared)
        assert found == expected, declared


@pytest.mark.parametrize("name", LEVELS)
def test_postgres_matches_categories_by_value(server, name):
    levels, cells = LEVELS[name]
    numbers = [cell for cell in cells if isinstance(cell, int | float)]
    texts = [cell for cell in cells if not isinstance(cell, bytes)] + ["4e512", "{2}"]
    columns = {
        **dict.fromkeys(("text", "varchar(30)", "text COLLATE pg_temp.caseless"), texts),
        "char(30)": [text for text in texts if str(text) == str(text).strip()],
        "pg_temp.wood": ["oak", "elm", "2", "yew"],
        "bigint": [cell for cell in numbers if isinstance(cell, int)],
        "double precision": [*numbers, "NaN", "-0", "Infinity", 5e-324],
        **dict.fromkeys(("real", "numeric"), [cell for cell in numbers if abs(cell) < 1e9] + ["2.00"]),
        "boolean": [True, False],
        **dict.fromkeys(("date", "timestamp", "timestamptz"), (*DAYS, "2024-03-01 00:00Z", "2024-03-05")),
    }
    for split in ("multiway", "equals"):
        model = dtcore.TreeClassifier(categorical_split=split, categorical_features=["x"])
        model.fit({"x": [*levels, None]}, range(len(levels) + 1))
        for declared, some in columns.items():
            found, expected = in_postgres(server, model, some, declared)
            assert found == expected, (declared, some)


def test_postgres_reads_arrays_and_columns_of_mixed_categories(server):
    model = dtcore.TreeClassifier().fit({"x": [{"1"}, {"2"}, {"a"}, set(), None]}, range(5))
    for declared, cells in (("integer[]", [[2], [1, 7], []]), ("varchar[]", [[" a"], ["2.0", None], [None]])):
        found, expected = in_postgres(server, model, cells, declared)
        assert found == expected and len(set(found)) > 2
    assert in_postgres(server, fitted(["a", 1, True]), ["a", "1", "true"], "text") == ([1, 2, 3, 0],) * 2


@pytest.mark.parametrize(
    ("declared", "cells"),
    [
        ("inet", ["10.0.0.1", "10.0.0.1/8", "::1"]),
        ("cidr", ["10.0.0.0/8", "10.0.0.1/32"]),
        ("macaddr", ["08:00:2b:01:02:03", "08:00:2b:01:02:04"]),
        ("uuid", [f"{digit * 8}-0000-0000-0000-{digit * 12}" for digit in "1a"]),
    ],
)
def test_postgres_matches_other_types_as_it_prints_them(server, declared, cells):
    assert in_postgres(server, fitted(cells), cells, declared)[0] == [*range(1, len(cells) + 1), 0]


def test_postgres_matches_booleans_as_its_own_csv_spells_them(server):
    assert in_postgres(server, fitted(["t", "f"]), [True, False], "boolean")[0] == [1, 2, 0]


@pytest.mark.parametrize(
    ("values", "declared", "cell"),
    [
        *((AGES[:-1], "text", cell) for cell in ("old", "1,200", "0x10")),
        (AGES[:-1], "date", "2020-01-01"),
        (AGES[:-1], "xid", "9"),  # As a table's own xmin is.
        *((HOURS[:-1], "text", cell) for cell in ("now", "01/02/2020", "20200101", "2020-01-01 10:00 PM")),
        (HOURS[:-1], "date", "infinity"),
        *((["a", "b"], *each) for each in (("bytea", "a"), ("jsonb", '"a"'), ("text[]", "{a}"))),
    ],
)
def test_postgres_fails_on_a_cell_that_it_would_misread(server, values, declared, cell):
    with pytest.raises(Exception, match=r"dtcore cannot read the \w+ in column x: "):
        in_postgres(server, fitted(values), [cell], declared)


def test_postgres_fails_where_it_would_round_a_float():
    with postgres() as base:
        base.execute("SET extra_float_digits = 0")
        assert in_postgres(base, fitted(AGES[:-1]), [9], "integer") == ([2, 0],) * 2
        with pytest.raises(Exception, match="unless extra_float_digits is 1 or more"):
            in_postgres(base, fitted(AGES[:-1]), [9], "float8")


def test_postgres_neither_overflows_nor_underflows(tmp_path):
    rng = np.random.default_rng(0)
    extremes = [0.0, 5e-324, -1e-320, 0.5, 1.7e308, -1.7e308, math.inf, None]
    rows = [{"a": a, "b": b} for a in extremes for b in extremes]
    cases = {}
    for scale in (1e-9, 1e9):
        X = {name: rng.permutation(np.arange(-20.0, 21)) for name in "ab"}
        cases[f"linear {scale}"] = dtcore.ModelTreeRegressor().fit(X, scale * (X["a"] - 2 * X["b"])), rows
    check("postgres", cases, tmp_path)


def test_postgres_gives_certainty_where_the_odds_vanish(server):
    model = dtcore.GradientBoostingClassifier(n_estimators=1, learning_rate=1).fit({"x": [0, 1] * 40}, [0, 1] * 40)
    program = lower(model._subject())
    program.steps = [Formula(1e4 * step.constant) if isinstance(step, Formula) else step for step in program.steps]
    found = server.execute(f"SELECT {to_sql(program, 'postgres', probability=1)} FROM generate_series(0, 1) AS x")
    assert [each for (each,) in found] == pytest.approx([0, 1], abs=1e-300)


def test_postgres_keeps_63_bytes_of_a_name_and_its_case(tmp_path):
    long = "\u6728" * 21
    rows = [{"a": a, "A": b, long + "x": c, "cell": d} for a in (0, 1) for b in (0, 1) for c in (0, 1) for d in "pq"]
    check("postgres", {"names": (dtcore.TreeClassifier().fit(rows, range(16)), rows)}, tmp_path)
    model = dtcore.TreeClassifier().fit({long + "x": [0, 0], long + "y": [0, 1]}, [0, 1])
    with pytest.raises(ValueError, match="cannot tell the columns"):
        model.export("sql", dialect="postgres")


def test_postgres_does_not_compile_a_forest_for_a_table_of_modest_size(server):
    rng = np.random.default_rng(0)
    model = dtcore.ForestRegressor(n_estimators=10, random_state=0).fit({"x": rng.random(200)}, rng.random(200))
    query = f"SELECT {model.export('sql', dialect='postgres')} FROM generate_series(1, 500000) AS x"
    [[[plan]]] = server.execute(f"EXPLAIN (FORMAT JSON) {query}").fetchall()
    assert plan["Plan"]["Total Cost"] < float(server.execute("SHOW jit_above_cost").fetchone()[0])
