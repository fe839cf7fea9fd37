"""PostgreSQL's dialect. A subquery reads each input once, and the conditions compare only numbers and codes."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from dtcore.data.levels import Level
from dtcore.export.program import Contains, ExportError, Formula, Program, Term
from dtcore.export.sql.literals import among, postgres_number, postgres_text
from dtcore.export.sql.postgres_cells import reading
from dtcore.export.sql.texts import spaced_word
from dtcore.export.sql.words import Words

MAX_NAME_BYTES = 63
_LEAST_EXPONENT = -745.0
"""Below it the exponential is 0, for which PostgreSQL raises an error."""
_NO_ROWS = "SELECT NULL FROM generate_series(1, 1000000000) WHERE (SELECT false)"
"""The planner charges each row for every branch of every CASE, and so has even a small table's query compiled, which
takes minutes for a forest. Rows that it expects and that never come spread that charge thin under the LIMIT."""


@dataclass(frozen=True)
class Code:
    """A category that has been read as its code, or as NULL if it is missing."""

    name: str

    @property
    def missing(self) -> str:
        return f"{self.name} IS NULL"

    def is_one_of(self, codes: Sequence[int]) -> str:
        return among(self.name, map(str, codes))

    def is_none_of(self, codes: Sequence[int]) -> str:
        return f"NOT {self.is_one_of(codes) if codes else self.missing}"


class PostgresWords(Words):
    max_names = 1664

    def __init__(self, program: Program) -> None:
        super().__init__(program, "postgres")
        for name in program.names or ():  # A column that the model does not read may be the one that kept the name.
            if (read := self.taken.get(self._as_compared(name), name)) != name:
                raise ExportError(f"SQL cannot tell the columns {read!r} and {name!r} apart")
        self.names = [self.alias(f"dtcore_{each.kind}{index}") for index, each in enumerate(self.inputs)]
        self.categories = dict(enumerate(map(Code, self.names)))

    def _as_compared(self, name: str) -> str:
        return name.encode(errors="replace")[:MAX_NAME_BYTES].decode(errors="ignore")

    def number(self, value: float) -> str:
        return postgres_number(value)

    def literal(self, level: Level) -> str:
        if isinstance(level, str):
            return postgres_text(level)
        return str(level).upper() if isinstance(level, int) else self.number(level)

    def value(self, index: int) -> str:
        return self.names[index]

    def _collection(self, index: int) -> str:
        return self.names[index]

    def _holds(self, test: Contains) -> str:
        each, name = self.inputs[test.input], self.names[test.input]
        if each.kind == "set":
            return f"{name} @> ARRAY[{test.code}]"
        word = each.words.get(test.code)
        return "1 = 0" if word is None else f"strpos({name}, {postgres_text(spaced_word(word))}) > 0"

    def formula(self, answer: Formula) -> str:
        total = " + ".join([self.number(answer.constant), *map(self._term, answer.terms)])
        # Opposite overflows leave NaN, for which the model gives the lower bound. `greatest` passes over a NULL.
        return f"least(greatest(NULLIF({total}, 'NaN'), {self.number(answer.low)}), {self.number(answer.high)})"

    def _term(self, term: Term) -> str:
        """PostgreSQL raises an error where a product overflows or underflows, so those cases are told beforehand."""
        x, number, size = self.value(term.input), self.number, abs(term.coefficient)
        if not size:
            return number(0.0)
        largest, least = sys.float_info.max, math.ulp(0.0)
        reach = math.nextafter(largest / max(size, 1.0), 0)
        low, high = max(term.centre - reach, -largest), min(term.centre + reach, largest)
        gap, coefficient = f"({x} - {number(term.centre)})", number(term.coefficient)
        product = f"{coefficient} * {gap}"
        if size * math.ulp(term.centre) / 4 < least:
            product = f"CASE WHEN abs{gap} < {number(least / size)} THEN {number(0.0)} ELSE {product} END"
        infinity = number(math.copysign(math.inf, term.coefficient))
        return (
            f"CASE WHEN {x} BETWEEN {number(low)} AND {number(high)} THEN {product} "
            f"WHEN abs({x}) < {number(math.inf)} THEN sign({x}) * {infinity} ELSE {number(0.0)} END"
        )

    def exp(self, exponent: str, most: float) -> str:
        vanishes = f"{exponent} < {self.number(_LEAST_EXPONENT)}"
        return f"CASE WHEN {vanishes} THEN {self.number(0.0)} ELSE {super().exp(exponent, most)} END"

    def _select_once(self, columns: str) -> str:
        """Without the OFFSET, the planner would copy a column's expression to each place that names it."""
        return f"SELECT {columns} OFFSET 0"

    def guarded(self, expression: str) -> str:
        if not self.inputs:
            return expression
        readings = dict(zip(self.names, map(reading, self.inputs), strict=True))
        return f"({_NO_ROWS} UNION ALL\nSELECT {expression}\nFROM {self.row('input', readings)} LIMIT 1)"
