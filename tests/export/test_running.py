"""Every export is compiled and run, and must agree with `predict` on every row."""

import datetime as dt
import math
from functools import cache

import numpy as np
import pytest
from helpers import export_runners as runners
from helpers.export_models import probes, wrap, zoo
from helpers.export_runners import RUNNERS, check
from helpers.random_trees import NUMBERS, Spec, build, chain, greater

import dtcore
from dtcore.export.sql.case import MAX_NESTING
from dtcore.export.sql.literals import number, postgres_number
from dtcore.models.forests import ForestPredictor

WITHOUT_SETS = ("sql in sqlite", "sql in duckdb", "onnx")


def votes():
    """Three trees give P(1) = 0.4, 0.4 and 1: a majority of votes would say 0."""
    model = dtcore.ForestClassifier(n_estimators=3).fit(np.eye(3), [0, 1, 1])
    model._predictor_ = ForestPredictor([build(Spec(counts), NUMBERS) for counts in ((3, 2), (3, 2), (0, 5))], {})
    assert model.predict_proba([{}])[0, 1] == pytest.approx(0.6)
    return model, [{"x0": 1.0, "x1": 1.0, "x2": 1.0}]


@pytest.mark.parametrize("target", RUNNERS)
def test_every_kind_of_model(target, tmp_path):
    cases = {name: case for name, case in zoo().items() if target not in WITHOUT_SETS or not name.startswith("sets")}
    if target == "sql in duckdb":  # It is slow to plan, and the other kinds are spelled as in its own dialect.
        cases = {name: cases[name] for name in ("tree", "model tree", "forest", "extremes", "every query 1")}
    check(target, cases, tmp_path)


@pytest.mark.parametrize("target", RUNNERS)
def test_exports_compare_in_float64_and_average_probabilities(target, tmp_path):
    close = dtcore.TreeClassifier().fit({"x": [1, 2]}, [0, 1]), [{"x": 1.5}, {"x": 1.50000001}]
    near, [(label, probabilities)] = map(list, RUNNERS[target]([close, votes()], tmp_path))
    assert [each[0] for each in near] == [0, 1]
    assert label == 1 and list(probabilities) == pytest.approx([0.4, 0.6][: len(probabilities)])  # SQL gives one.


@cache
def large():
    rng = np.random.default_rng(0)
    edges = np.sort(rng.random(50_001)).tolist()
    nodes = [(edge, Spec((1, rng.normal()))) for edge in edges]
    while len(nodes) > 1:
        pairs = zip(nodes[::2], nodes[1::2], strict=False)
        nodes = [(b[0], greater(0, a[0], a[1], b[1])) for a, b in pairs] + nodes[len(nodes) // 2 * 2 :]
    wide = wrap(build(nodes[0][1], NUMBERS, "squared_error"))
    assert wide.tree_.node_count > 100_000
    levels = {"level": [f"\u6728{i}" for i in range(20_000)] * 2}
    many = dtcore.TreeClassifier().fit(levels, np.tile(rng.integers(2, size=20_000), 2))
    near = [{"x0": x} for edge in edges[::100] for x in (edge, math.nextafter(edge, 2))]
    return {
        "deep": (wrap(chain(3000)), [{"x0": x / 2} for x in [*range(0, 5900, 37), *range(5990, 6003)]]),
        "wide": (wide, near),
        "levels": (many, probes(many, levels)),
    }


@pytest.mark.parametrize("target", ["python", "c", "java", "javascript", "sql in sqlite", "duckdb", "postgres", "onnx"])
def test_large_trees(target, tmp_path):
    cases = {"deep": large()["deep"]} if target == "duckdb" else dict(large())
    if target == "sql in sqlite":
        with pytest.raises(ValueError, match="would nest 15 CASEs"):
            cases.pop("wide")[0].export("sql")
    check(target, cases, tmp_path)


@pytest.fixture(scope="module")
def adult(shared):
    X, y = dtcore.read_table(shared / "data/tables/adult.train.csv.gz", target="income")
    X, y = X[np.arange(3000)], y[:3000]
    columns = {name: [None if cell != cell else cell for cell in np.asarray(X[name]).tolist()] for name in X.columns}
    learners = [
        dtcore.TreeClassifier(max_leaf_nodes=150),
        dtcore.RuleSetClassifier(),
        dtcore.BoostedClassifier(n_estimators=3, max_depth=5),
    ]
    return {repr(model): (model.fit(columns, y), probes(model, columns, 300)) for model in learners}


@pytest.mark.parametrize("target", [each for each in RUNNERS if each not in ("sqlite", "duckdb")])
def test_a_real_table(target, adult, tmp_path):
    check(target, adult, tmp_path)


def test_postgres_reads_every_literal_exactly():
    values = [*np.random.default_rng(0).integers(2**63 - 2**52, size=5000).view(float).tolist(), -5e-324, -math.inf]
    with runners.postgres() as base:
        assert base.execute(f"SELECT ARRAY[{', '.join(map(postgres_number, values))}]").fetchone()[0] == values


def test_sqlite_reads_every_literal_exactly():
    rng = np.random.default_rng(0)
    values = np.concatenate([rng.integers(2**63 - 2**52, size=5000).view(float), rng.normal(size=5000), [5e-324, 0.1]])
    base = runners.sqlite3.connect(":memory:")
    assert [base.execute(f"SELECT {number(x)}").fetchone()[0] for x in values.tolist()] == values.tolist()
    base.close()


@pytest.mark.parametrize("name", ["fractional", "fractional forest", "regression"])
@pytest.mark.parametrize("target", ["sqlite", "postgres"])
def test_sql_without_spreading_gives_null(target, name, tmp_path):
    model, rows = zoo()[name]
    found = [each[0] for each in next(RUNNERS[target]([(model, rows)], tmp_path, spread=False))]
    assert None in found
    for row, answer, expected in zip(rows, found, model.predict(rows).tolist(), strict=True):
        whole = all(cell is not None and cell == cell and cell not in ("yew", 77) for cell in row.values())
        assert answer == expected or (answer is None and (not whole or name == "fractional"))


@pytest.mark.filterwarnings("ignore:column 'c'")
@pytest.mark.parametrize("target", ["python", "c", "java", "javascript"])
def test_programs_keep_levels_apart_and_take_markers_as_missing(target, tmp_path):
    columns = {
        "texts": ([" a", "a", "2", "02", "1.10", None], ["a ", 2, "2 ", 1.1, "1.1", "NA", "\0", ""]),
        "numbers": ([0, 2, 0.1, 0.1 + 1e-12, None], ["-0.0", "2e0", "0x2", "2f", "?", " NA", float(np.float32(0.1))]),
    }
    cases = {}
    for name, (levels, others) in columns.items():
        for k in (0, 1):  # Each level is once among those that no test lists.
            labels = [i % 2 == k and level is not None for i, level in enumerate(levels)]
            model = dtcore.TreeClassifier(categorical_features=["c"]).fit({"c": levels}, labels)
            cases[name, k] = model, [{"c": cell} for cell in levels + others]
    check(target, {str(key): case for key, case in cases.items()}, tmp_path)


def test_java_takes_times_durations_and_bytes(tmp_path):
    columns = {
        "time": [dt.time(9), dt.time(9, 30, 5), dt.time(9, 0, 0, 500_000)],
        "duration": [dt.timedelta(hours=1), dt.timedelta(seconds=1.5), dt.timedelta(seconds=-1.5)],
        "bytes": [b"\xc3\xa9", b"\xff\xe2\x82a", b"\xed\xa0\x80"],
    }
    X = {f"{name} {kind}": cells for name, cells in columns.items() for kind in ("plain", "category")}
    rows = [{name: cell} for name, cells in X.items() for cell in cells]
    model = dtcore.TreeClassifier(categorical_features=[name for name in X if name.endswith("category")])
    model.fit(rows * 2, list(range(len(rows))) * 2)
    check("java", {"cells": (model, rows)}, tmp_path)


def test_javascript_takes_bytes(tmp_path):
    rows = [{"c": text.encode()} for text in ("a", "b", "\xe9")]
    check("javascript", {"bytes": (dtcore.TreeClassifier().fit(rows, [0, 1, 2]), rows)}, tmp_path)


def test_python_takes_cells_from_numpy_and_pandas():
    pandas = pytest.importorskip("pandas")
    instants = np.array([0, 400, 800, 1200], "M8[ns]")
    X = pandas.DataFrame({"t": instants, "b": [True, False] * 2, "n": pandas.array([1, None, 3, 4], "Int64")})
    for name in X:
        model, scope = dtcore.TreeClassifier().fit(X[[name]], list("abcb")), {}
        exec(model.export("python"), scope)
        for cells in (X[name].array, X[name].to_numpy()):
            assert [scope["predict"]({name: cell}) for cell in cells] == model.predict(X).tolist()
    with pytest.raises(TypeError, match="column 'n'"):
        scope["predict"]({"n": "three"})


@pytest.mark.parametrize(
    ("X", "format", "options", "reason"),
    [
        ({"s": [{"a"}, {"b"}]}, "onnx", {}, "holds sets"),
        ({"s": [{"a"}, {"b"}]}, "sql", {}, "choose the dialect"),
        ({"c": ["a", 1]}, "onnx", {}, "several types"),
        ({"c": ["a", 1]}, "sql", {}, "several types"),
        ({"c": ["a", ""]}, "onnx", {}, "missing_text"),
        ({"c": ["a\0", "b\0"]}, "sql", {}, "NUL"),
        ({"c": ["a\0", "b\0"]}, "sql", {"dialect": "postgres"}, "NUL"),
        ({"": [1, 2]}, "sql", {}, "empty name"),
        ({"x": [1, 2]}, "sql", {"probability": "maybe"}, "one of the model's classes"),
        ({"x": [1, 2]}, "sql", {"dialect": "other"}, "dialect must be"),
        ({"x": [1, 2]}, "c", {"name": "a;b"}, "name must be"),
        ({"x": [1, 2]}, "java", {"package": "a.class"}, "cannot be 'class'"),
        ({"x": [1, 2]}, "python", {"max_depth": 1}, "has no option 'max_depth'"),
    ],
)
def test_refusals_give_the_reason(X, format, options, reason):
    if format == "onnx":
        pytest.importorskip("onnx")
    with pytest.raises(ValueError, match=reason):
        dtcore.TreeClassifier().fit(X, [0, 1]).export(format, **options)


@pytest.mark.parametrize(("has_dates", "n_leaves"), [(False, 2**MAX_NESTING), (True, 2**MAX_NESTING), (True, 128)])
def test_sqlite_parses_the_deepest_nesting_allowed(has_dates, n_leaves, tmp_path):
    nodes = [(x, Spec((x + 1, n_leaves - x, n_leaves // 2))) for x in range(n_leaves)]
    while len(nodes) > 1:
        nodes = [(b[0], greater(0, a[0], a[1], b[1])) for a, b in zip(nodes[::2], nodes[1::2], strict=True)]
    kind = "M8[s]" if has_dates else float
    model = dtcore.ForestClassifier(n_estimators=2).fit(np.eye(3, dtype=int).astype(kind), [0, 1, 2])
    model._predictor_ = ForestPredictor([build(root, model._schema_) for root in (Spec((1, 1, 1)), nodes[0][1])], {})
    rows = [{"x0": x} for x in np.array([0, 100, 2047, 5000]).astype(kind).tolist()]
    check("sqlite" if has_dates else "sql in sqlite", {"nested": (model, rows)}, tmp_path)


@pytest.mark.parametrize("target", ["sql in sqlite", "postgres"])
def test_sql_works_up_to_its_limit_and_refuses_past_it(target, tmp_path):
    X = np.random.default_rng(0).random((30, 2))
    model = dtcore.ForestClassifier(n_estimators=800, max_depth=1, random_state=0).fit(X, np.arange(30) % 3)
    check(target, {"limit": (model, [{"x0": a, "x1": b} for a, b in X.tolist()])}, tmp_path)
    with pytest.raises(ValueError, match="801 trees"):
        model.set_params(n_estimators=801).fit(X, np.arange(30) % 3).export("sql")
    with pytest.raises(ValueError, match="cannot tell the columns"):
        dtcore.TreeClassifier().fit({"a": [0, 0, 1, 1], "A": [0, 1, 0, 1]}, [0, 1, 1, 0]).export("sql")
