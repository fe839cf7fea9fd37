"""The option `monotonic_cst`, read against the training columns."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from dtcore.data.schema import Schema
from dtcore.models.options import OptionError, Valid

Monotonic: TypeAlias = "Mapping[Any, int] | Sequence[int] | np.ndarray[Any, Any] | None"
MONOTONIC = Valid(
    "a dict from column to 1, 0 or -1, or a list with one of those for each column",
    lambda value: isinstance(value, Mapping | list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1),
)


def directions_of(constraints: Monotonic, schema: Schema, n_classes: int) -> dict[int, int]:
    """1 or -1 for each constrained column, by its position."""
    if constraints is None:
        return {}
    if not isinstance(constraints, Mapping):
        if len(constraints) != len(schema.columns):
            raise OptionError(f"monotonic_cst has {len(constraints)} entries, but X has {len(schema.columns)} columns")
        constraints = dict(enumerate(constraints))
    directions: dict[int, int] = {}
    for key, direction in constraints.items():
        try:
            j = schema.index(key)
        except (ValueError, TypeError) as error:
            raise OptionError(f"monotonic_cst: {error}") from None
        label, column = schema.label(j), schema.columns[j]
        if not isinstance(direction, Real) or isinstance(direction, bool) or float(direction) not in (1, 0, -1):
            raise OptionError(f"monotonic_cst for column {label!r} must be 1, 0 or -1, not {direction!r}")
        if directions.setdefault(j, int(float(direction))) != float(direction):
            raise OptionError(f"monotonic_cst gives column {label!r} two directions")
        if direction and column.kind != "numeric" and not column.has_order:
            raise OptionError(
                f"monotonic_cst names the {column.kind} column {label!r}, which has no order; "
                "make it a number, or an ordered categorical with no pooled levels"
            )
    if n_classes > 2 and any(directions.values()):
        raise OptionError(f"monotonic_cst needs a numeric target or two classes, but y has {n_classes} classes")
    return {j: direction for j, direction in directions.items() if direction}
