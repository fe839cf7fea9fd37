"""What the rows hold: the target, and each column's kind, missing share and values."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import MISSING, UNSEEN, Floats, Frame, Sets, dense_column
from dtcore.data.instants import to_iso
from dtcore.data.schema import ColumnSchema, Schema
from dtcore.evaluation.predictions import ClassPredictions, Predictions
from dtcore.evaluation.tables import Grid, counted
from dtcore.export.report.markup import number, short_names
from dtcore.export.text import rate_text
from dtcore.growth.quantiles import Ranked

MOST_COLUMNS = 100
_COMMONEST_LEVELS, _COMMONEST_CLASSES = 3, 10


def described_columns(importances: NDArray[np.float64]) -> NDArray[np.int32]:
    """All, or the most important, in the table's order."""
    return np.sort(np.argsort(-importances, kind="stable")[:MOST_COLUMNS]).astype(np.int32)


def _range(values: Floats, are_instants: bool = False) -> str:
    ranked = Ranked.of(values, None)
    if not len(ranked.values):
        return ""
    low, middle, high = ranked.quantiles([0, 0.5, 1]).tolist()
    median = middle if are_instants else ranked.median()  # Between two days there would be a time of day.
    digits = next((n for n in range(6, 17) if number(low, n - 1) != number(high, n - 1) or low == high), 17)
    show = to_iso if are_instants else partial(number, digits=digits)
    return f"always {show(low)}" if low == high else f"{show(low)} to {show(high)}, median {show(median)}"


def _commonest(levels: Sequence[Any], counts: NDArray[Any], n_rows: int, most: int) -> str:
    """Levels with their shares of all the rows."""
    codes = np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))].tolist()
    names, n_more = short_names([levels[code] for code in codes]), np.count_nonzero(counts) - len(codes)
    parts = [f"{name} ({rate_text(counts[code] / n_rows)})" for name, code in zip(names, codes, strict=True)]
    return ", ".join(parts) + f" and {n_more:,} more" * bool(n_more)


def target_text(rows: Predictions) -> str:
    if isinstance(rows, ClassPredictions):
        return _commonest(rows.classes, np.bincount(rows.true), len(rows.true), _COMMONEST_CLASSES)
    return _range(rows.true)


def _levels(column: ColumnSchema, codes: NDArray[Any], n_rows: int) -> str:
    counts = np.bincount(codes[codes >= 0], minlength=len(column.levels) + 1)
    parts = [_commonest(column.levels, counts[:-1], n_rows, _COMMONEST_LEVELS)]
    if counts[-1] and column.kind == "categorical":
        parts.append(f"rare categories in {counted(int(counts[-1]), 'row')}")
    if n_new := int(np.count_nonzero(codes == UNSEEN)):
        parts.append(f"categories new to the model in {counted(n_new, 'row')}")
    return "; ".join(filter(None, parts))


def columns_grid(frame: Frame, schema: Schema, columns: NDArray[np.int32]) -> Grid:
    lines = []
    for j, name in zip(columns.tolist(), short_names([schema.label(j) for j in columns.tolist()]), strict=True):
        column, cells = schema.columns[j], dense_column(frame, schema, j)
        if isinstance(cells, Sets):
            missing, values = cells.missing, _levels(column, cells.items, frame.n_rows)
        elif column.kind == "categorical":
            missing, values = cells == MISSING, _levels(column, cells, frame.n_rows)
        else:
            numbers: Any = cells
            missing, values = np.isnan(numbers), _range(numbers, column.datetime)
        share = rate_text(np.count_nonzero(missing) / frame.n_rows)
        lines.append([name, "date" if column.datetime else column.shown_kind, share, values])
    return Grid(["column", "kind", "missing", "range, or commonest values"], lines, (0, 1, 3))
