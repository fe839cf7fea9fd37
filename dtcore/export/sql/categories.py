"""Conditions that match a cell to categories by value, from the table in which the model looks it up."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from dtcore.data.instants import to_iso
from dtcore.data.levels import EXACT_INTEGERS, Level
from dtcore.data.matching import SPACES, keys
from dtcore.export.program import OTHER, Input
from dtcore.export.sql.cells import Cell
from dtcore.export.sql.literals import among, number, quoted

MAX_SPARED = 256
"""The most categories that are listed only to spare their cells a check."""


class Categories:
    def __init__(self, column: Input, cell: Cell, literal: Callable[[Level], str]) -> None:
        self.cell, self.literal, self.types, self.known = cell, literal, column.types, column.known
        self.table = dict(column.entries())
        self.values: dict[int, list[tuple[str, Any]]] = defaultdict(list)
        """By code, the ways in which a cell is compared, each with a value."""
        self.taken_singles = {
            single
            for key, code in self.table.items()
            if isinstance(key, float)
            for single in islice(keys(key), 1, None)
            if self.table.get(single, code) != code
        }
        """The keys of float32 categories to which another category rounds."""
        for key, code in self.table.items():
            self.values[code] += self._comparisons(key, code)
        self.values[OTHER] = [each for each in self.values[OTHER] if each[0] == "exact"]
        found = [each for values in self.values.values() for each in values]
        self.ways = {way for way, _ in found}
        self.exact = [quoted(value) for way, value in found if way == "exact"]
        if self.types == {float}:
            self.ways = {"numeral"}

    def _comparisons(self, key: Any, code: int) -> Iterator[tuple[str, Any]]:
        if isinstance(key, str):
            yield "exact" if self._is_shadowed(key, code) else "text", key
        elif not isinstance(key, tuple):
            yield "number", key
        elif len(key) == 1:
            if int(key[0]) not in self.table:  # SQLite's booleans are 0 and 1.
                yield "number", int(key[0])
        elif key[0] == "instant" and self.cell.dialect is None:
            text = to_iso(key[1])
            text += "T00:00:00" * (len(text) == 10)
            spellings = text.removesuffix("T00:00:00"), text, text.replace("T", " ")
            yield from (("text", each) for each in spellings if each not in self.table)
        elif key[0] == "numeral" and self.cell.dialect is None:
            yield from (("text", each) for each in (str(key[1]), str(float(key[1]))) if each not in self.table)
        elif key not in self.taken_singles:
            yield key

    def _is_shadowed(self, text: str, code: int) -> bool:
        """Whether this text would be taken for another category, or for none, once it is trimmed or parsed."""
        bare = text.strip(SPACES)
        if bare != text and (self.table.get(bare) != code or text.strip(" ") != bare):
            return True
        later: Iterator[Hashable] = islice(keys(bare), 2, None)
        return any(self.table.get(key, code) != code for key in later)

    @property
    def missing(self) -> str:
        cell = self.cell
        if self.types == {float} and cell.dialect != "duckdb":
            return f"({cell.name} IS NULL OR {cell.is_no_number} AND {cell.is_marker})"
        if str not in self.types:
            return f"({cell.name} IS NULL OR {cell.is_marker})"
        if "number" in self.ways and cell.dialect != "sqlite":
            return f"({cell.name} IS NULL OR {cell.has_number_type} AND {cell.text} IN ('nan', '-nan'))"
        return f"{cell.name} IS NULL"

    def is_one_of(self, codes: Sequence[int]) -> str:
        listed = defaultdict(list)
        for code in codes:
            for way, value in self.values[code]:
                listed[way].append(value)
        test = self._is_listed(listed)
        return f"({test} OR {self._is_single(listed['single'])})" if listed["single"] else test

    def _is_listed(self, listed: dict[str, list[Any]]) -> str:
        cell = self.cell
        if self.types == {float}:
            return self._is_numeral(listed["number"])
        tests = [among(cell.trimmed, (quoted(text.strip(SPACES)) for text in listed["text"]))]
        tests += [self._is_numeral(listed["numeral"])] if listed["numeral"] else []
        tests += [self._is_instant(listed["instant"])] if listed["instant"] else []
        arms = []
        if "number" in self.ways:
            arms.append(f"WHEN {cell.has_number_type} THEN {self._is_number(listed['number'])}")
        if self.exact:
            arms.append(f"WHEN {among(cell.text, self.exact)} THEN {among(cell.text, map(quoted, listed['exact']))}")
        if arms:
            return f"CASE {' '.join(arms)} ELSE {' OR '.join(tests)} END"
        return f"({' OR '.join(tests)})" if len(tests) > 1 else tests[0]

    def is_none_of(self, codes: Sequence[int]) -> str:
        if not codes:
            return f"NOT {self.missing}"
        if self.ways == {"text"} and str in self.types:
            return f"NOT {self.is_one_of(codes)}"
        return f"NOT COALESCE({self.is_one_of(codes)}, 1 = 0) AND NOT {self.missing}"

    def _is_number(self, values: list[Any]) -> str:
        """For a cell whose type is a number's. Integers that a float64 would round are compared as text."""
        long = {value: quoted(str(value)) for value in values if type(value) is int and abs(value) >= EXACT_INTEGERS}
        test = among(f"CAST({self.cell.name} AS DOUBLE)", (self.literal(each) for each in values if each not in long))
        return f"{test} OR {among(self.cell.text, long.values())}" if long else test

    def _is_numeral(self, values: list[Any]) -> str:
        """For a number, or its text."""
        cell, literals = self.cell, map(self.literal, values)
        if cell.dialect != "duckdb":
            return among(f"CASE WHEN {cell.is_number} THEN {cell.name} + 0 END", literals)
        rounds = any(abs(value) >= EXACT_INTEGERS for value in values)
        return among(cell.name if rounds else f"TRY_CAST({cell.name} AS DOUBLE)", literals)

    def _is_single(self, values: list[float]) -> str:
        """For a number that rounds to one of these float32s. SQLite has no such type, so this is Veltkamp's split."""
        x = f"CAST({self.cell.name} AS DOUBLE)"
        scaled = f"{x} * {number(2.0**29 + 1)}"
        return among(f"CASE WHEN {self.cell.has_number_type} THEN {scaled} - ({scaled} - {x}) END", map(number, values))

    def _is_instant(self, seconds: list[float]) -> str:
        if self.cell.dialect == "sqlite":
            cell = replace(self.cell, name=self.cell.trimmed)
            return f"{cell.is_iso} AND {among(cell.seconds, map(number, seconds))}"
        # Text without a zone would otherwise be in the session's.
        text = self.cell.trimmed
        zoned = rf"regexp_matches({text}, ':\d\d(\.\d+)?(Z|[+-]\d\d(:?\d\d)*)$')"
        given, utc = (f"epoch(TRY_CAST({text} AS {kind}))" for kind in ("TIMESTAMPTZ", "TIMESTAMP"))
        return among(f"CASE WHEN {zoned} THEN {given} ELSE {utc} END", map(number, seconds))

    def unread(self) -> str | None:
        """What is true of a cell whose value this dialect cannot work out."""
        cell, doubts = self.cell, []
        if cell.dialect != "sqlite" and str in self.types:
            # DuckDB turns bytes into text by escaping them.
            doubts.append(rf"typeof({cell.name}) = 'BLOB' AND instr({cell.text}, '\x') > 0")
        if cell.dialect == "duckdb" and self.types == {float}:
            # Durations that were made categories are seconds.
            doubts.append(f"typeof({cell.name}) = 'INTERVAL' AND {cell.name} IS NOT NULL")
        if cell.dialect is None and self.types != {float}:
            text = cell.trimmed
            odd = [f"unicode({end}) IN (9, 10, 13)" for end in (text, f"substr({text}, -1)")]
            if any(isinstance(key, tuple) and key[0] == "instant" for key in self.table):
                odd.append(f"{text} LIKE '____-__-__%' AND length({text}) NOT IN (10, 19)")
            texts = [level for level in self.known if isinstance(level, str)]
            spared = [*filter(str.isprintable, texts[:MAX_SPARED]), *filter(_needs_parsing, texts)]
            return f"NOT {among(cell.text, map(quoted, spared))} AND ({' OR '.join(doubts + odd)})"
        return " OR ".join(doubts) or None


def _needs_parsing(text: str) -> bool:
    bare = text.strip(" ")
    return bare != bare.strip(SPACES) or (bare[4:8:3] == "--" and len(bare) not in (10, 19))
