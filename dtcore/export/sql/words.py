"""Names, values and conditions in SQL."""

import sys
from collections import defaultdict
from itertools import pairwise

from dtcore.data.levels import EXACT_INTEGERS, Level
from dtcore.export.program import Choice, Contains, Cut, ExportError, Input, Program, Test
from dtcore.export.sql.categories import Categories
from dtcore.export.sql.cells import Cell
from dtcore.export.sql.literals import number, quoted
from dtcore.export.sql.texts import holds_word, spaced_text

DIALECTS = (None, "sqlite", "duckdb")
"""None is what both understand."""
MAX_STEPS_IN_PLACE = 256
"""Reading a date in SQLite takes a deep expression, for which its parser has no room inside a deep CASE. A larger
program than this reads each date once, in a subquery."""


class Words:
    """Spells a program's inputs in a dialect, or refuses those that it cannot hold."""

    def __init__(self, program: Program, dialect: str | None) -> None:
        self.inputs, self.dialect = program.inputs, dialect
        self.taken: dict[str, str] = {}
        for each in program.inputs:
            self._check(each)
        self.cells = [Cell(quoted(each.name, "`" if dialect == "sqlite" else '"'), dialect) for each in self.inputs]
        self._read_once = {
            index: self.alias(f"dtcore_{each.kind}{index}")
            for index, each in enumerate(self.inputs)
            if each.kind == "text"
            or (each.kind == "instant" and dialect == "sqlite" and len(program.steps) > MAX_STEPS_IN_PLACE)
        }
        self.derived = [self.alias(f"dtcore_derived{k}") for k in range(len(program.derived))]
        """The names of the derived numbers."""
        item = Cell("j.value" if dialect == "sqlite" else self.alias("item"), dialect)
        self.categories = {
            index: Categories(each, item if each.kind == "set" else self.cells[index], self.literal)
            for index, each in enumerate(self.inputs)
            if each.kind in ("category", "set")
        }

    def _check(self, each: Input) -> None:
        folded = each.name.encode(errors="surrogatepass").lower().decode(errors="surrogatepass")
        if self.taken.setdefault(folded, each.name) != each.name:
            raise ExportError(f"SQL cannot tell the columns {self.taken[folded]!r} and {each.name!r} apart")
        if not each.name:
            raise ExportError("an SQL column cannot have an empty name")
        if each.kind in ("instant", "set", "text") and self.dialect is None:
            raise ExportError(
                f"column {each.name!r} holds {each.kind}s, for which each database has its own functions: "
                "choose the dialect 'sqlite' or 'duckdb'"
            )
        kinds = each.types
        if len(kinds) > 1 and (self.dialect != "sqlite" or kinds >= {bool, float}):
            hint = "" if kinds >= {bool, float} else ", except under the dialect 'sqlite'"
            raise ExportError(f"column {each.name!r} has categories of several types, which SQL cannot hold{hint}")

    def alias(self, name: str) -> str:
        """A name of the expression's own that hides no column."""
        while name in self.taken:
            name += "_"
        return name

    def literal(self, level: Level) -> str:
        if isinstance(level, str):
            return quoted(level)
        if isinstance(level, bool):
            word = str(level).lower()
            return f"(1 = {level:d})" if word in self.taken else word.upper()
        if isinstance(level, int) and abs(level) >= 2**63 and (self.dialect != "duckdb" or abs(level) >= 2**127):
            raise ExportError(f"{level} is beyond this SQL dialect's integers")
        return str(level) if isinstance(level, int) else number(level)

    def guarded(self, expression: str) -> str:
        """The expression, which now fails on a cell that the model would refuse, or that SQL would misread."""
        arms = []
        for index, (each, cell) in enumerate(zip(self.inputs, self.cells, strict=True)):
            unread = self.categories[index].unread() if each.kind == "category" else cell.unread(each.kind)
            if unread:
                arms.append(
                    f"\n  WHEN {unread} THEN {cell.failure(f'cannot read the {each.kind} in column {each.name}')}"
                )
        guard = f"CASE{''.join(arms)}\nEND IS NULL"
        if self._read_once:
            columns = ",\n".join(f"{self._reading(index)} AS {name}" for index, name in self._read_once.items())
            return f"(SELECT {expression}\nFROM (SELECT {columns}){f' WHERE {guard}' if arms else ''})"
        return f"CASE WHEN {guard} THEN\n{expression}\nEND" if arms else expression

    def _reading(self, index: int) -> str:
        """Of an input that is read once."""
        each, cell = self.inputs[index], self.cells[index]
        return spaced_text(each, cell.name, self.dialect, self.alias) if each.kind == "text" else cell.seconds

    def value(self, index: int) -> str:
        """The input as a float64, and NULL if it is missing."""
        cell = self.cells[index]
        return self._read_once.get(index, cell.seconds) if self.inputs[index].kind == "instant" else cell.number

    def conditions(self, test: Test) -> dict[int, str]:
        """For each target, what is true of just the rows that go there. It may be joined by AND as it is."""
        ways: dict[int, list[str]] = defaultdict(list)
        if isinstance(test, Cut) and test.input < 0:
            found = _intervals(self.derived[-1 - test.input], [number(edge) for edge in test.edges])
            for target, way in zip(test.targets, found, strict=True):
                ways[target].append(way)
        elif isinstance(test, Contains):
            held, name = self._holds(test), self._read_once.get(test.input, self.cells[test.input].name)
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
        missing = f"{self.cells[test.input].name} IS NULL"
        if self.inputs[test.input].kind == "category":
            missing = self.categories[test.input].missing
        ways[test.targets[0]].append(f"NOT {missing}")
        ways[test.missing].append(missing)

    def _cut(self, test: Cut, ways: dict[int, list[str]]) -> None:
        wide = any(EXACT_INTEGERS <= abs(edge) < sys.float_info.max for edge in test.edges)
        if self.inputs[test.input].kind == "number" and test.edges and not wide:
            self._cut_cell(test, ways)
            return
        x = self.value(test.input)
        found = _intervals(x, [number(edge) for edge in test.edges]) if test.edges else [f"{x} IS NOT NULL"]
        for target, way in zip(test.targets, found, strict=True):
            ways[target].append(way)
        if shared := ways[test.missing]:  # This spares reading a date twice.
            shared[0] = f"COALESCE({shared[0]}, 1 = 1)"
        else:
            shared.append(f"{x} IS NULL")

    def _cut_cell(self, test: Cut, ways: dict[int, list[str]]) -> None:
        """Compares the cell as it is stored, which is quickest. Markers and NaN then lie above every number."""
        cell = self.cells[test.input]
        found = _intervals(cell.name, [cell.bound(number(edge)) for edge in test.edges])
        missing = [f"{cell.name} IS NULL"]
        if test.missing != test.targets[-1]:
            found[-1] += f" AND {cell.is_number}"
            missing.append(cell.is_no_number)
        for target, way in zip(test.targets, found, strict=True):
            ways[target].append(way)
        ways[test.missing] += missing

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

    def _holds(self, test: Contains) -> str:
        if (each := self.inputs[test.input]).kind == "text":
            word = each.words.get(test.code)
            return "1 = 0" if word is None else holds_word(self._read_once[test.input], word)
        name, items = self.cells[test.input].name, self.categories[test.input]
        found = items.is_one_of([test.code])
        if self.dialect == "duckdb":
            return f"len([1 FOR {items.cell.name} IN {name} IF {found}]) > 0"
        # The inner SELECT keeps a column called "value" or "key" from being taken for json_each's own.
        return f"EXISTS (SELECT 1 FROM (SELECT {name} AS items) AS s, json_each(s.items) AS j WHERE {found})"


def _intervals(x: str, edges: list[str]) -> list[str]:
    between = (f"{x} > {low} AND {x} <= {high}" for low, high in pairwise(edges))
    return [f"{x} <= {edges[0]}", *between, f"{x} > {edges[-1]}"]
