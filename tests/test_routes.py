"""Every type of cell takes every route into and out of a model, and must get its rows' own labels back.

A route must be right and silent, unless `MAY_SPEAK` lists it for that type. Then it may instead warn or refuse, in a
message that names the column. No route may be wrong in silence, but for the few in `CANNOT_MATCH`.
"""

import csv
import datetime as dt
import pickle
import runpy
import warnings
from contextlib import contextmanager, nullcontext
from decimal import Decimal
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import export_runners as runners
from helpers.cell_types import RESPELLINGS, TYPES, column
from helpers.clusters import cut

import dtcore
import dtcore.dask

NAME = "the cell"
_NEVER_NUMBERS = ("boolean", "text", "padded text", "bytes", "uuid", "enum", "interval", "set")
# A type, and whether the column is named in categorical_features.
CASES = [(name, False) for name in TYPES] + [(name, True) for name in TYPES | RESPELLINGS if name not in _NEVER_NUMBERS]

ON_ARROW = {"arrow", "pandas on arrow", "polars", "parquet", "parquet with schema"}
CANNOT_HOLD = {
    "enum": ON_ARROW,
    "uuid": ON_ARROW if int(pa.__version__.split(".")[0]) <= 22 else set(),  # That cannot infer their type.
    "interval": {"polars"},
    "period": {"polars"},
    # An ONNX input has the type of training.
    **{name: {"onnx"} for name in ("digits to float", "boolean to text")},
}
# The limits that docs/onnx.md states. These take the cell for a new category, and have no way to warn.
CANNOT_MATCH = {
    "spaces gained": {"onnx"},
    "datetime to zoned text": {"onnx"},
}

CSV, READ_ALONE = {"csv", "csv with schema"}, {"csv", "parquet"}
MAY_SPEAK = {
    # CSV has no sure way to write these.
    **dict.fromkeys(("bytes", "period", "duration", "time"), CSV),
    **dict.fromkeys(("set", "vector"), CSV | {"onnx"}),
    "digits and a word": READ_ALONE,
    "uuid": {"polars"},  # It keeps the 16 bytes.
    "long integer to digits": {"onnx"},
    # Files give these as text, and a numeral matches only the spellings that follow from a level.
    **dict.fromkeys(("fraction to text", "float32 to float64"), READ_ALONE),
    "digits to float": CSV | {"parquet with schema"},
}
# These are no categories unless the user says so, and every fit in memory must tell.
MUST_WARN = {"numbers as text", "dates as text", "vector"}


@contextmanager
def heard(said):
    """Adds the warnings, and any refusal, to `said`."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            yield
        except (TypeError, ValueError) as error:
            said.append(str(error))
    said += [str(each.message) for each in caught if each.category is UserWarning]


def faults(name, forced, routes, answers, said):
    """What is wrong with this outcome of these routes: nothing, or one line."""
    right, named = answers == column(name).labels, any(repr(NAME) in message for message in said)
    if name in MUST_WARN and not forced and named and right:
        return []
    sound = (right and not said) or (named and MAY_SPEAK.get(name, set()).intersection(routes))
    return [] if sound else [f"{name}{' as categories' * forced}, {' > '.join(routes)}: {said or answers}"]


def tree(forced):
    return dtcore.TreeClassifier(categorical_features=[NAME] if forced else None, n_jobs=1)


@cache
def fitted(name, forced):
    with heard([]):
        return tree(forced).fit({NAME: column(name).cells}, column(name).labels)


def to_pandas(cells):
    types = set(map(type, cells))
    # With a missing cell among them, pandas would make both of these float64.
    dtype = "float32" if np.float32 in types else "Int64" if int in types else None
    return pd.DataFrame({NAME: pd.Series(cells, dtype=dtype)})


def to_arrow(cells):
    return pa.Table.from_pandas(to_pandas(cells))


def to_csv(cells, path):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([(NAME, "other"), *((cell, 1) for cell in cells)])


FRAMES = {
    "columns": lambda cells: {NAME: cells},
    "dicts": lambda cells: [{} if cell is None else {NAME: cell} for cell in cells],
    "pandas": to_pandas,
    "pandas on arrow": lambda cells: to_arrow(cells).to_pandas(types_mapper=pd.ArrowDtype),
    "arrow": to_arrow,
    "polars": lambda cells: pl.from_arrow(to_arrow(cells)),
}
FILES = {"csv": to_csv, "parquet": lambda cells, path: pq.write_table(to_arrow(cells), path)}


def tables(name, forced, cells, path):
    """For each route that can hold these cells, the table and what was said of it; and the same, given a model."""

    def read(path, **options):
        said, table = [], None
        with heard(said):
            table = dtcore.read_table(path, **options)[[NAME]]
        return table, said

    lost = CANNOT_HOLD.get(name, ())
    found = {route: (make(cells), []) for route, make in FRAMES.items() if route not in lost}
    files = {route: path.with_suffix("." + route) for route in FILES if route not in lost}
    for route, file in files.items():
        FILES[route](cells, file)
        found[route] = read(file, categorical=[NAME] * (forced and list not in map(type, cells)))
    return found, lambda model: {f"{route} with schema": read(file, schema=model) for route, file in files.items()}


@pytest.mark.parametrize(("name", "forced"), CASES)
def test_from_every_table_to_every_table(name, forced, tmp_path):
    made, found = column(name), []
    later, with_schema = tables(name, forced, made.later, tmp_path / "later")
    for first, (X, said) in tables(name, forced, made.cells, tmp_path / "first")[0].items():
        model = None
        if X is not None:
            with heard(said):
                model = tree(forced).fit(X, made.labels)
        assert said or forced or name not in MUST_WARN or first in FILES, first
        if model is None:
            found += faults(name, forced, [first], None, said)
            continue
        for second, (X, also) in (later | with_schema(model)).items():
            answers, also = None, said + also
            if X is not None:
                with heard(also):
                    answers = model.predict(X).tolist()
            found += faults(name, forced, [first, second], answers, also)
    assert not found, "\n".join(found)


@pytest.mark.filterwarnings("error")
def test_saved_and_pickled(tmp_path):
    for name, forced in CASES:
        fitted(name, forced).save(tmp_path / "model")
        for model in (dtcore.load(tmp_path / "model"), pickle.loads(pickle.dumps(fitted(name, forced)))):
            assert model.predict({NAME: column(name).later}).tolist() == column(name).labels, name


def plain(cell, forced):
    """A cell as a program outside Python would have it."""
    if isinstance(cell, pd.Period | np.datetime64):
        cell = pd.Timestamp(cell.start_time if isinstance(cell, pd.Period) else cell).to_pydatetime()
    if isinstance(cell, dt.datetime):
        return cell.astimezone(dt.UTC).replace(tzinfo=None) if cell.tzinfo else cell
    if isinstance(cell, dt.date):
        return dt.datetime.combine(cell, dt.time())
    if isinstance(cell, dt.time) and not forced:
        cell = dt.datetime.combine(dt.date.min, cell) - dt.datetime.min
    if isinstance(cell, dt.timedelta):
        return cell.total_seconds()
    if isinstance(cell, Decimal | np.floating):
        return float(cell)
    if isinstance(cell, bytes):
        return cell.decode()
    return cell if cell is None or isinstance(cell, int | float | list) else str(cell)


@cache
def merged():
    """One model for the compilers, which are slow. Each case has a column, and rows in which only that is present."""
    cases = [
        ({f"{name} {forced}": cell}, {f"{name} {forced}": plain(later, forced)}, f"{name} {forced} {label}")
        for name, forced in CASES
        for cell, later, label in zip(
            *(getattr(column(name), part) for part in ("cells", "later", "labels")), strict=True
        )
        if cell is not None
    ]
    rows, later, labels = map(list, zip(*cases, strict=True))
    model = dtcore.TreeClassifier(categorical_features=[f"{name} True" for name, forced in CASES if forced])
    with heard([]):
        model.fit(rows, labels)
    return model, later, labels


@pytest.mark.parametrize("run", [runners.run_c, runners.run_java, runners.run_javascript])
def test_programs(run, tmp_path):
    model, rows, labels = merged()
    assert [answer for answer, _ in next(run([(model, rows)], tmp_path))] == labels


@pytest.mark.parametrize("route", ["python", "sqlite", "duckdb", "postgres", "onnx"])
def test_exports_that_run_in_this_process(route, tmp_path):
    found = []
    for name, forced in CASES:
        if route in CANNOT_HOLD.get(name, ()) or route in CANNOT_MATCH.get(name, ()):
            continue
        cells = [cell if route == "python" else plain(cell, forced) for cell in column(name).later]
        batch, answers, said = [(fitted(name, forced), [{NAME: cell} for cell in cells])], None, []
        with heard(said):
            answers = [answer for answer, _ in next(getattr(runners, f"run_{route}")(batch, tmp_path))]
        found += faults(name, forced, [route], answers, said)
    assert not found, "\n".join(found)


def test_dask(monkeypatch):
    in_process = runpy.run_path(str(Path(__file__).with_name("dask") / "conftest.py"))["InProcess"]()
    monkeypatch.setattr("dtcore.dask.fitting.connected", lambda _: nullcontext(in_process))
    found = []
    for name, forced in CASES:
        made, answers, said = column(name), None, []
        model = fitted(name, forced)
        with heard(said):
            if name in TYPES:
                model = dtcore.dask.fit(tree(forced), cut(to_pandas(made.cells), 2), made.labels)
            answers = dtcore.dask.predict(model, cut(to_pandas(made.later), 2)).compute(scheduler="sync").tolist()
        assert said or forced or name not in MUST_WARN, name
        found += faults(name, forced, ["dask"], answers, said)
    assert not found, "\n".join(found)
