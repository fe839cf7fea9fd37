"""What a model remembers of its training columns."""

from collections.abc import Container
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import UNSEEN
from dtcore.data.levels import Level as Level
from dtcore.data.levels import distinct_levels, level_from_json, level_to_json
from dtcore.data.limits import check_limit
from dtcore.data.matching import Matcher

Kind: TypeAlias = Literal["numeric", "categorical", "set"]


@dataclass(frozen=True, slots=True)
class ColumnSchema:
    """One column. A level's code is its position in `levels`; all of `rare` share the next code."""

    kind: Kind
    levels: tuple[Level, ...] = ()
    rare: tuple[Level, ...] = ()
    datetime: bool = False
    """A numeric column of instants, held as seconds since 1970-01-01 UTC."""
    ordered: bool = field(default=False, compare=False)
    """The data says that the levels rise. Only growth needs that, so no file keeps it."""
    text: bool = False
    """A set column whose cells are running text, and whose levels are words."""

    @property
    def shown_kind(self) -> str:
        return "text" if self.text else self.kind

    @property
    def has_order(self) -> bool:
        return self.ordered and not self.rare

    @property
    def n_codes(self) -> int:
        return len(self.levels) + bool(self.rare)

    def values(self, code: int) -> tuple[Level, ...]:
        """The categories that `code` stands for."""
        return self.levels[code : code + 1] or self.rare


NUMERIC = ColumnSchema("numeric")
DATETIME = ColumnSchema("numeric", datetime=True)


@dataclass(frozen=True)
class Schema:
    """The training columns in order. `names` is None where the data had none."""

    columns: tuple[ColumnSchema, ...]
    names: tuple[str, ...] | None = None

    def key(self, column: int) -> str | int:
        """What a Query calls the column: its name, or its position in unnamed data."""
        return column if self.names is None else self.names[column]

    def label(self, column: int) -> str:
        """What text shown to people calls the column."""
        return f"x{column}" if self.names is None else self.names[column]

    def index(self, key: str | int) -> int:
        """The position of the column called `key`: a name, a position, or a label such as "x3" in unnamed data."""
        if isinstance(key, bool) or not isinstance(key, str | int | np.integer):
            raise TypeError(f"a column is given by its name or position, not by {key!r}")
        position = self.find(key) if isinstance(key, str) else int(key)
        width = len(self.columns)
        if not 0 <= position < width:
            raise ValueError(f"there is no column {key!r}; the {width} columns are {self.listing()}")
        return position

    def listing(self) -> str:
        """The first columns' labels, for a message."""
        width = len(self.columns)
        return ", ".join(repr(self.label(j)) for j in range(min(width, 10))) + ", ..." * (width > 10)

    def find(self, label: str) -> int:
        """The position of the column with this label, or -1."""
        if self.names is not None:
            return self.positions.get(label, -1)
        digits = label[1:]
        position = int(digits) if digits.isdecimal() and len(digits) < 10 else -1
        return position if position < len(self.columns) and label == f"x{position}" else -1

    def code(self, column: int, value: Level) -> int:
        """The code of a category, or MISSING or UNSEEN."""
        return max(self.matcher(column).find(value), UNSEEN)

    def matcher(self, column: int) -> Matcher:
        """What finds cells among the column's levels, built once."""
        described = self.columns[column]
        found = self._matchers.get(id(described))
        if found is None:
            found = self._matchers[id(described)] = Matcher(described.levels, described.rare)
        return found

    @cached_property
    def _matchers(self) -> dict[int, Matcher]:
        return {}

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each name's position."""
        return {name: j for j, name in enumerate(self.names or ())}

    @cached_property
    def plain(self) -> NDArray[np.bool_]:
        """Which columns are numbers and not instants, so that a numeric array holds them as it is."""
        return np.array([column.kind == "numeric" and not column.datetime for column in self.columns], dtype=bool)

    @cached_property
    def categorical(self) -> NDArray[np.bool_]:
        """Which columns are categorical."""
        return np.array([column.kind == "categorical" for column in self.columns], dtype=bool)

    @cached_property
    def all_plain(self) -> bool:
        return bool(self.plain.all())

    def __reduce__(self) -> tuple[Any, ...]:
        # Leaves the caches behind: one is keyed by addresses.
        return Schema, (self.columns, self.names)

    def to_json(self) -> dict[str, Any]:
        """Plain JSON values. A run of columns that share a description is written once, with its count."""
        runs = []
        for _, group in groupby(self.columns, key=lambda column: id(column) if column.n_codes else column):
            column, *others = group
            run = {
                "kind": column.shown_kind,
                "levels": [level_to_json(level) for level in column.levels],
                "rare": [level_to_json(level) for level in column.rare],
                "datetime": column.datetime,
                "count": len(others) + 1 if others else None,
            }
            runs.append({key: value for key, value in run.items() if value})
        return {"columns": runs, "names": None if self.names is None else list(map(level_to_json, self.names))}

    @classmethod
    def from_json(cls, obj: Any) -> "Schema":
        """The inverse of `to_json`, for untrusted input: ValueError unless it describes a sound schema."""
        if not isinstance(obj, dict) or not isinstance(obj.get("columns"), list):
            raise ValueError("the schema has no list of columns")
        runs = [_run_from_json(run) for run in obj["columns"]]
        check_limit("columns", sum(count for _, count in runs), "the schema")
        columns: list[ColumnSchema] = []
        for column, count in runs:
            columns += [column] * count
        if obj.get("names") is None:
            return cls(tuple(columns))
        listed = _levels_from_json(obj["names"])
        names = tuple(name for name in listed if isinstance(name, str))
        if not len(listed) == len(set(names)) == len(columns):
            raise ValueError("the schema needs one distinct name for each column")
        return cls(tuple(columns), names)


def unused_name(name: str, taken: Container[str]) -> str:
    """For a column of dtcore's own beside the user's: the name, with as many trailing `_` as set it apart."""
    while name in taken:
        name += "_"
    return name


def _levels_from_json(obj: Any) -> tuple[Level, ...]:
    if not isinstance(obj, list):
        raise ValueError(f"the schema has {type(obj).__name__} where a list belongs")
    return tuple(map(level_from_json, obj))


def _run_from_json(run: Any) -> tuple[ColumnSchema, int]:
    if not isinstance(run, dict) or run.get("kind") not in ("numeric", "categorical", "set", "text"):
        raise ValueError("the schema has a column of no known kind")
    kind, count, datetime = run["kind"], run.get("count", 1), run.get("datetime", False)
    if type(count) is not int or count < 1:
        raise ValueError("the schema has a column count that is not a positive integer")
    levels, rare = _levels_from_json(run.get("levels", [])), _levels_from_json(run.get("rare", []))
    if type(datetime) is not bool or ((levels or rare) if kind == "numeric" else datetime):
        raise ValueError(f"the schema has a {kind} column with the fields of another kind")
    if kind == "numeric":
        return DATETIME if datetime else NUMERIC, count
    if len(distinct_levels(levels + rare)) != len(levels) + len(rare):
        raise ValueError("the schema has a column that repeats a level")
    if kind != "text":
        return ColumnSchema(kind, levels, rare), count
    if rare or not all(isinstance(level, str) for level in levels):
        raise ValueError("the schema has a text column whose levels are not words")
    return ColumnSchema("set", levels, text=True), count
