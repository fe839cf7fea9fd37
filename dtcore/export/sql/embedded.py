"""The dialects of SQLite and DuckDB, and what both understand. A condition reads its cell where it stands."""

import math
import sys

from dtcore.data.levels import EXACT_INTEGERS, Level
from dtcore.export.program import Contains, Cut, ExportError, Formula, Input, Program
from dtcore.export.sql.categories import Categories
from dtcore.export.sql.cells import Cell
from dtcore.export.sql.literals import number, quoted
from dtcore.export.sql.texts import holds_word, spaced_text
from dtcore.export.sql.words import Words, intervals

MAX_STEPS_IN_PLACE = 256
"""Reading a date in SQLite takes a deep expression, for which its parser has no room inside a deep CASE. A larger
program than this reads each date once, in a subquery."""


class EmbeddedWords(Words):
    max_names = 2000  # SQLite's limit.
    categories: dict[int, Categories]

    def __init__(self, program: Program, dialect: str | None) -> None:
        super().__init__(program, dialect)
        for each in program.inputs:
            self._check(each)
        self.cells = [Cell(quoted(each.name, "`" if dialect == "sqlite" else '"'), dialect) for each in self.inputs]
        self._read_once = {
            index: self.alias(f"dtcore_{each.kind}{index}")
            for index, each in enumerate(self.inputs)
            if each.kind == "text"
            or (each.kind == "instant" and dialect == "sqlite" and len(program.steps) > MAX_STEPS_IN_PLACE)
        }
        item = Cell("j.value" if dialect == "sqlite" else self.alias("item"), dialect)
        self.categories = {
            index: Categories(each, item if each.kind == "set" else self.cells[index], self.literal)
            for index, each in enumerate(self.inputs)
            if each.kind in ("category", "set")
        }

    def _as_compared(self, name: str) -> str:
        return name.encode(errors="surrogatepass").lower().decode(errors="surrogatepass")

    def _check(self, each: Input) -> None:
        if each.kind in ("instant", "set", "text") and self.dialect is None:
            raise ExportError(
                f"column {each.name!r} holds {each.kind}s, for which each database has its own functions: "
                "choose the dialect 'sqlite', 'duckdb' or 'postgres'"
            )
        kinds = each.types
        if len(kinds) > 1 and (self.dialect != "sqlite" or kinds >= {bool, float}):
            hint = "" if kinds >= {bool, float} else ", except under the dialect 'sqlite' or 'postgres'"
            raise ExportError(f"column {each.name!r} has categories of several types, which SQL cannot hold{hint}")

    def number(self, value: float) -> str:
        return number(value)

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
        cell = self.cells[index]
        return self._read_once.get(index, cell.seconds) if self.inputs[index].kind == "instant" else cell.number

    def formula(self, answer: Formula) -> str:
        text = number(answer.constant)
        for term in answer.terms:
            x = self.value(term.input)
            product = f"{number(term.coefficient)} * ({x} - {number(term.centre)})"
            text += f" + CASE WHEN abs({x}) < {number(math.inf)} THEN {product} ELSE 0e0 END"
        low, high = number(answer.low), number(answer.high)
        # Opposite overflows leave NaN, which SQLite makes NULL; the model then gives the lower bound.
        if self.dialect == "sqlite":
            return f"min(max(COALESCE({text}, {low}), {low}), {high})"
        text = f"COALESCE(NULLIF({text}, 'NaN'), {low})"
        if self.dialect == "duckdb":
            return f"least(greatest({text}, {low}), {high})"
        return f"CASE WHEN {text} > {high} THEN {high} WHEN {text} < {low} THEN {low} ELSE {text} END"

    def _cut(self, test: Cut, ways: dict[int, list[str]]) -> None:
        wide = any(EXACT_INTEGERS <= abs(edge) < sys.float_info.max for edge in test.edges)
        if self.inputs[test.input].kind == "number" and test.edges and not wide:
            self._cut_cell(test, ways)
        else:
            super()._cut(test, ways)

    def _cut_cell(self, test: Cut, ways: dict[int, list[str]]) -> None:
        """Compares the cell as it is stored, which is quickest. Markers and NaN then lie above every number."""
        cell = self.cells[test.input]
        found = intervals(cell.name, [cell.bound(number(edge)) for edge in test.edges])
        missing = [f"{cell.name} IS NULL"]
        if test.missing != test.targets[-1]:
            found[-1] += f" AND {cell.is_number}"
            missing.append(cell.is_no_number)
        for target, way in zip(test.targets, found, strict=True):
            ways[target].append(way)
        ways[test.missing] += missing

    def _collection(self, index: int) -> str:
        return self._read_once.get(index, self.cells[index].name)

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
