"""`predict` and `evaluate` for models of tables."""

import math
import sys
from argparse import Namespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.cli import reading
from dtcore.cli.output import Scores, csv_line
from dtcore.data.files.read import TableFile
from dtcore.data.files.text import place
from dtcore.data.table import Table
from dtcore.data.warn import warn
from dtcore.evaluation.tables import counted

_CHUNK_CELLS = 2**18


def is_classifier(model: Any) -> bool:
    return hasattr(model, "classes_")


def labelled_rows(file: TableFile, name: str, y: NDArray[Any]) -> NDArray[np.bool_]:
    """Which rows have a target. Warns of those that do not."""
    present = np.array([value is not None for value in y.tolist()] if y.dtype == object else y == y, dtype=bool)
    if not len(y):
        raise ValueError(f"{place(file.path)}: no rows")
    if not present.any():
        raise ValueError(f"{place(file.path)}: the target {name!r} is missing in every row")
    if not present.all():
        left_out = counted(int((~present).sum()), "row")
        warn(f"{place(file.path)}: left out {left_out} of {len(y):,} where {name!r} is missing")
    return present


def as_labels(y: NDArray[Any]) -> NDArray[Any]:
    """Labels without the wider type that their missing cells forced on them."""
    if y.dtype == object and len(types := set(map(type, y.tolist()))) == 1 and str not in types:
        y = y.astype(types.pop())
    if y.dtype.kind == "f" and (np.abs(y) < 2**53).all() and (y == np.floor(y)).all():
        y = y.astype(np.int64)
    return y


def _features(file: TableFile, model: Any, target: str | None) -> Table:
    """The file's columns that the model knows."""
    names = model._schema_.names
    if names is None:
        return file.table(without=[target] if target in file.names else [])
    known = set(names)
    if absent := [name for name in names if name not in file.names]:
        more = f" and {len(absent) - 1} more" if len(absent) > 1 else ""
        raise ValueError(f"{place(file.path)}: lacks the model's column {absent[0]!r}{more}; it has {file.listing()}")
    return file.table(without=[name for name in file.names if name not in known])


def read_labelled(path: str, args: Namespace, model: Any, target: str | None) -> tuple[Table, NDArray[Any]]:
    """The rows of a file that have a target, read as `model` knows them."""
    file = reading.open_table(path, args, model, target)
    if target not in file.names and not args.target and file.usual_target:
        target = file.usual_target
    if target is None:
        raise ValueError(f"the model does not name its target; give --target, one of {file.listing()}")
    y, X = file.target(target), _features(file, model, target)
    file.warn()
    present = labelled_rows(file, target, y)
    return (X if present.all() else X[present]), (as_labels(y[present]) if is_classifier(model) else y[present])


def scores(model: Any, X: Table, y: NDArray[Any], weight: NDArray[Any] | None = None) -> Scores:
    predicted = model.predict(X)
    if is_classifier(model):
        return {"accuracy": float(np.average(predicted.astype(object) == y.astype(object), weights=weight))}
    error = predicted - y
    return {
        "r2": float(model.score(X, y, sample_weight=weight)),
        "rmse": math.sqrt(np.average(error**2, weights=weight)),
        "mae": float(np.average(np.abs(error), weights=weight)),
    }


def evaluate(model: Any, args: Namespace) -> Scores:
    X, y = read_labelled(args.data, args, model, args.target or model.target_name_)
    figures = {"rows": len(y), **scores(model, X, y)}
    if is_classifier(model):
        classes = set(model.classes_.tolist())
        unknown = [label for label in y.tolist() if label not in classes]
        if unknown:
            rows = counted(len(unknown), "row")
            warn(f"a class that the model never saw, such as {unknown[0]!r}, is in {rows}")
        figures["cross_entropy"] = math.inf if unknown else float(model.cross_entropy(X, y))
    return figures


def predict(model: Any, args: Namespace) -> None:
    if args.proba and not hasattr(model, "predict_proba"):
        raise ValueError(f"--proba needs a classifier, and this is a {type(model).__name__}")
    target = model.target_name_
    file = reading.open_table(args.data, args, model, target)
    X = _features(file, model, target)
    kept = {name: file.texts(name) for name in reading.column_names(file, args.keep)}
    file.warn()
    name = "prediction"
    while name in kept:
        name += "_"
    header = [*kept, name, *(f"p({label})" for label in (model.classes_.tolist() if args.proba else ()))]
    # Predicting comes before any output, so that an error leaves none.
    columns = [*kept.values(), model.predict(X) if len(X) else np.empty(0)]
    sys.stdout.write(csv_line(header))
    step = max(1, _CHUNK_CELLS // len(header))
    for start in range(0, len(X), step):
        rows = slice(start, start + step)
        cells = [column[rows].tolist() for column in columns]
        if args.proba:
            cells += model.predict_proba(X[rows]).T.tolist()
        sys.stdout.write("".join(map(csv_line, zip(*cells, strict=True))))
