"""`predict` and `evaluate` for models of tables."""

import json
import math
import sys
from argparse import Namespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.cli import reading
from dtcore.cli.output import csv_line
from dtcore.data.files.read import TableFile
from dtcore.data.files.text import place
from dtcore.data.schema import unused_name
from dtcore.data.table import Table
from dtcore.data.warn import warn
from dtcore.evaluation.tables import aligned_figure, as_text, counted, figure, finite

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


def print_evaluation(model: Any, args: Namespace) -> None:
    X, y = read_labelled(args.data, args, model, args.target or model.target_name_)
    result = model.evaluate(X, y)
    figures, (grid, *details) = result.to_dict(), result._blocks()
    if is_classifier(model):
        if unseen := figures["classes"][model.n_classes_ :]:
            rows = counted(sum(each["rows"] for each in unseen), "row")
            warn(f"a class that the model never saw, such as {unseen[0]['class']!r}, is in {rows}")
        bits, baseline_bits = (scores["log_loss"] / math.log(2) for scores in (result.scores, result.baseline))
        figures |= finite({"cross_entropy": bits})
        figures["baseline"]["cross_entropy"] = baseline_bits
        grid.rows.append(["cross_entropy", aligned_figure(bits), aligned_figure(baseline_bits), "the class shares"])
    # As for the other models, each figure's line begins with its name and its value.
    grid = grid._replace(header=["", *grid.header[1:]], rows=[["rows", figure(len(y)), "", ""], *grid.rows])
    print(json.dumps(figures) if args.json else as_text([grid, *details]))


def predict(model: Any, args: Namespace) -> None:
    if args.proba and not hasattr(model, "predict_proba"):
        raise ValueError(f"--proba needs a classifier, and this is a {type(model).__name__}")
    target = model.target_name_
    file = reading.open_table(args.data, args, model, target)
    X = _features(file, model, target)
    kept = {name: file.texts(name) for name in reading.column_names(file, args.keep)}
    file.warn()
    n_reasons = min(args.reasons or 0, model.n_features_in_)
    chances = [f"p({label})" for label in (model.classes_.tolist() if args.proba else ())]
    added = ["prediction", *chances, *(f"reason_{rank + 1}" for rank in range(n_reasons))]
    header = [*kept, *(unused_name(name, kept) for name in added)]
    # Predicting comes before any output, so that an error leaves none.
    columns = [*kept.values(), model.predict(X) if len(X) else np.empty(0)]
    sys.stdout.write(csv_line(header))
    step = max(1, _CHUNK_CELLS // len(header))
    for start in range(0, len(X), step):
        rows = slice(start, start + step)
        cells = [column[rows].tolist() for column in columns]
        if args.proba:
            cells += model.predict_proba(X[rows]).T.tolist()
        if n_reasons:
            reasons = model.reasons(X[rows], n_reasons)
            cells += [[str(row[rank]) if rank < len(row) else None for row in reasons] for rank in range(n_reasons)]
        sys.stdout.write("".join(map(csv_line, zip(*cells, strict=True))))
