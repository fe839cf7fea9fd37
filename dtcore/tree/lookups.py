"""Numeric columns that a model derives from categorical ones, by looking their levels up."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import UNSEEN, Frame, dense_column
from dtcore.data.schema import NUMERIC, Schema


@dataclass(frozen=True, eq=False, repr=False)
class Lookup:
    """Some numbers for each level of a column, or for each pair of levels of two. Missing counts as a level."""

    columns: tuple[int, ...]
    names: tuple[str, ...]
    """Of the derived columns."""
    keys: NDArray[np.int64]
    """Rising, as `keys_of` gives them."""
    values: NDArray[np.float64]
    """names x (keys + 1). The last is for any other key, and NaN is missing."""

    def of(self, frame: Frame, schema: Schema) -> NDArray[np.float64]:
        """names x rows."""
        keys = keys_of(frame, schema, self.columns)
        places = np.searchsorted(self.keys, keys)
        places[self.keys.take(places, mode="clip") != keys] = len(self.keys)
        return self.values.take(places, axis=1)

    def codes(self, schema: Schema) -> NDArray[np.intp]:
        """columns x keys: the codes that make each key."""
        return np.array(np.unravel_index(self.keys, _radices(schema, self.columns))) + UNSEEN

    def is_sound(self, schema: Schema) -> bool:
        """For one from an untrusted file."""
        columns, names, keys, values = self.columns, self.names, self.keys, self.values
        return bool(
            all(type(each) is tuple for each in (columns, names))
            and 1 <= len(set(columns)) == len(columns) <= 2
            and all(type(j) is int and 0 <= j < len(schema.columns) and schema.categorical[j] for j in columns)
            and names
            and all(isinstance(name, str) for name in names)
            and all(type(each) is np.ndarray for each in (keys, values))
            and (keys.dtype == np.int64 and keys.ndim == 1 and values.dtype == np.float64)
            and keys.size
            and values.shape == (len(names), len(keys) + 1)
            and not np.isinf(values).any()
            and (keys[1:] > keys[:-1]).all()
            and 0 <= keys[0] <= keys[-1] < math.prod(_radices(schema, columns))
            and (self.codes(schema) != UNSEEN).all()
        )


def _radices(schema: Schema, columns: Sequence[int]) -> list[int]:
    return [schema.columns[j].n_codes - UNSEEN for j in columns]


def keys_of(frame: Frame, schema: Schema, columns: Sequence[int]) -> NDArray[np.int64]:
    """For each row, one number for its codes in these categorical columns."""
    keys: Any = 0
    for j, radix in zip(columns, _radices(schema, columns), strict=True):
        codes: Any = dense_column(frame, schema, j)
        keys = keys * radix + (codes.astype(np.int64) - UNSEEN)
    return np.asarray(keys)


def derived_columns(schema: Schema, lookups: Sequence[Lookup]) -> list[range]:
    """Where each lookup's columns are in the widened schema."""
    places = accumulate((len(each.names) for each in lookups), initial=len(schema.columns))
    return [range(start, stop) for start, stop in pairwise(places)]


def widened_schema(schema: Schema, lookups: Sequence[Lookup]) -> Schema:
    """The user's columns, and after them the derived ones."""
    if not lookups:
        return schema
    names = dict.fromkeys(map(schema.label, range(len(schema.columns))))
    for name in (name for lookup in lookups for name in lookup.names):
        while name in names:
            name += "'"
        names[name] = None
    return Schema(schema.columns + (NUMERIC,) * (len(names) - len(schema.columns)), tuple(names))


def widened_frame(frame: Frame, schema: Schema, derived: Iterable[NDArray[np.float64]]) -> Frame:
    """The frame with each lookup's names x rows after the columns of the user's schema."""
    columns = dict(enumerate((cells for each in derived for cells in each), len(schema.columns)))
    return replace(frame, columns=frame.columns | columns) if columns else frame


def looked_up(frame: Frame, schema: Schema, lookups: Sequence[Lookup]) -> Frame:
    """The frame with the lookups' own numbers, as every row but a training row gets them."""
    return widened_frame(frame, schema, (each.of(frame, schema) for each in lookups))
