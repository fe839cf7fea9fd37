"""Names, values and conditions in SQL: what every dialect shares, and what each must supply."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Protocol

from dtcore.data.levels import Level
from dtcore.data.schema import unused_name
from dtcore.export.program import Choice, Contains, Cut, ExportError, Formula, Program, Test


class CategoryTests(Protocol):
    """Conditions on one categorical input."""

    @property
    def missing(self) -> str: ...

    def is_one_of(self, codes: Sequence[int]) -> str:
        """True of a cell with one of these codes, and false or NULL of any other."""

    def is_none_of(self, codes: Sequence[int]) -> str:
        """True of just the cells that are not missing and have none of these codes."""


class Words(ABC):
    """Spells a program's inputs in a dialect, or refuses those that it cannot hold."""

    max_names: int
    """The most columns of a SELECT."""
    categories: Mapping[int, CategoryTests]

    def __init__(self, program: Program, dialect: str | None) -> None:
        self.inputs, self.dialect = program.inputs, dialect
        self.taken: dict[str, str] = {}
        for each in program.inputs:
            if (other := self.taken.setdefault(self._as_compared(each.name), each.name)) != each.name:
                raise ExportError(f"SQL cannot tell the columns {other!r} and {each.name!r} apart")
            if not each.name:
                raise ExportError("an SQL column cannot have an empty name")
        self.derived = [self.alias(f"dtcore_derived{k}") for k in range(len(program.derived))]
        """The names of the derived numbers."""

    @abstractmethod
    def _as_compared(self, name: str) -> str:
        """What the database keeps of a column's name when it looks for the column."""

    @abstractmethod
    def number(self, value: float) -> str:
        """A literal that is read as this very float64."""

    @abstractmethod
    def literal(self, level: Level) -> str: ...

    @abstractmethod
    def value(self, index: int) -> str:
        """The input as a float64, and NULL if it is missing."""

    @abstractmethod
    def formula(self, answer: Formula) -> str:
        """The value of an answer that has terms."""

    @abstractmethod
    def guarded(self, expression: str) -> str:
        """The expression, which now fails on a cell that the model would refuse, or that SQL would misread."""

    @abstractmethod
    def _collection(self, index: int) -> str:
        """What is NULL if this set or text is missing."""

    @abstractmethod
    def _holds(self, test: Contains) -> str: ...

    def alias(self, name: str) -> str:
        """A name of the expression's own that hides no column."""
        return unused_name(name, self.taken)

    def exp(self, exponent: str, most: float) -> str:
        """The exponential of `exponent`, or of `most` if that is less."""
        return f"exp(CASE WHEN {exponent} > {self.number(most)} THEN {self.number(most)} ELSE {exponent} END)"

    def row(self, table: str, columns: dict[str, str]) -> str:
        """A table of one row, to select from. Each of its columns is worked out once."""
        if len(columns) > self.max_names:
            raise ExportError(f"the SQL would name {len(columns):,} {table} columns, above {self.max_names:,}")
        listed = ",\n".join(f"{value} AS {name}" for name, value in columns.items())
        return f"({self._select_once(listed)}) AS {self.alias('dtcore_' + table)}"

    def _select_once(self, columns: str) -> str:
        return f"SELECT {columns}"

    def conditions(self, test: Test) -> dict[int, str]:
        """For each target, what is true of just the rows that go there. It may be joined by AND as it is."""
        ways: dict[int, list[str]] = defaultdict(list)
        if isinstance(test, Cut) and test.input < 0:
            found = intervals(self.derived[-1 - test.input], [self.number(edge) for edge in test.edges])
            for target, way in zip(test.targets, found, strict=True):
                ways[target].append(way)
        elif isinstance(test, Contains):
            held, name = self._holds(test), self._collection(test.input)
            ways[test.targets[0]].append(f"NOT {held} AND {name} IS NOT NULL")
            ways[test.targets[1]].append(held)
            ways[test.missing].append(f"{name} IS NULL")
        elif isinstance(test, Choice):
            self._choose(test, ways)
        elif self.inputs[test.input].kind in ("category", "set", "text"):
            self._ask_if_missing(test, ways)
        else:
            self._cut(test, ways)
        return {target: parts[0] if len(parts) == 1 else f"({' OR '.join(parts)})" for target, parts in ways.items()}

    def _ask_if_missing(self, test: Cut, ways: dict[int, list[str]]) -> None:
        is_category = self.inputs[test.input].kind == "category"
        missing = self.categories[test.input].missing if is_category else f"{self._collection(test.input)} IS NULL"
        ways[test.targets[0]].append(f"NOT {missing}")
        ways[test.missing].append(missing)

    def _cut(self, test: Cut, ways: dict[int, list[str]]) -> None:
        x = self.value(test.input)
        found = intervals(x, [self.number(edge) for edge in test.edges]) if test.edges else [f"{x} IS NOT NULL"]
        for target, way in zip(test.targets, found, strict=True):
            ways[target].append(way)
        if shared := ways[test.missing]:  # This spares reading a date twice.
            shared[0] = f"COALESCE({shared[0]}, 1 = 1)"
        else:
            shared.append(f"{x} IS NULL")

    def _choose(self, test: Choice, ways: dict[int, list[str]]) -> None:
        categories, other = self.categories[test.input], test.targets[-1]
        listed: dict[int, list[int]] = defaultdict(list)
        for code, target in zip(test.codes, test.targets, strict=False):
            if target != other:
                listed[target].append(code)
        for target, codes in listed.items():
            ways[target].append(categories.is_one_of(codes))
        every = [code for codes in listed.values() for code in codes]
        if every and test.missing == other:
            ways[other].append(f"NOT COALESCE({categories.is_one_of(every)}, 1 = 0)")
        else:
            ways[other].append(categories.is_none_of(every))
            ways[test.missing].append(categories.missing)


def intervals(x: str, edges: list[str]) -> list[str]:
    between = (f"{x} > {low} AND {x} <= {high}" for low, high in pairwise(edges))
    return [f"{x} <= {edges[0]}", *between, f"{x} > {edges[-1]}"]
