"""A PostgreSQL cell read as the model reads it.

An expression is checked against its column's type before any row is read, and that type is not known here. Every type
casts to text, so a reading starts from the cell's text and the name of its type, which a subquery calls `cell` and
`type`. No column of the user's is named where those are in scope.
"""

import json
import re
import struct
from collections import defaultdict
from typing import Any

from dtcore.data.levels import EXACT_INTEGERS
from dtcore.data.matching import MARKERS, NUMERAL
from dtcore.export.patterns import character_class
from dtcore.export.program import ABSENT, OTHER, Input, checked_text
from dtcore.export.sql.literals import among, postgres_text, quoted
from dtcore.export.sql.texts import SPACINGS

_TRIMMED = r"btrim(cell, E' \t\r\n')"
_IS_MARKER = among(_TRIMMED, map(quoted, sorted(MARKERS)))
_IS_NUMERAL = f"{_TRIMMED} ~ " + postgres_text("^" + NUMERAL.pattern.replace(r"\d", "[0-9]") + "$")
_DAY = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_CLOCK = "([01][0-9]|2[0-3]):[0-9]{2}(:[0-5][0-9]([.][0-9]{1,9})?)?"
_ZONE = "(Z|[+-][0-9]{2}(:?[0-9]{2}){0,2})"
_IS_ISO = f"{_TRIMMED} ~ '^{_DAY}([T ]{_CLOCK}{_ZONE}?)?$'"
_LONG = 10**15
"""From here on, an integer is matched by its digits, since a float64 may round it. No float is printed so."""


def _has_type(*names: str) -> str:
    return f"type = ANY ('{{{','.join(names)}}}'::regtype[])"


_IS_NUMBER = _has_type("int2", "int4", "int8", "numeric", "float4", "float8")
_DATES = "date", "timestamp", "timestamptz"
_IS_DATE = _has_type(*_DATES)
_IS_FOREIGN = _has_type("bytea", "json", "jsonb", "xid", "cid", "tid", "oid")
"""Their text is not their value; or they are a table's system columns, such as xmin, which the user did not mean."""


def reading(each: Input) -> str:
    """A float64, a category's code, an array of codes, or a text with spaces around its words. NULL if missing."""
    name = quoted(each.name, '"')
    if each.kind == "set":
        codes = f"SELECT {_read(each, 'item', _code_arms(each))} FROM unnest({name}) AS items(item)"
        return f"CASE WHEN {name} IS NOT NULL THEN ARRAY({codes}) END"
    if each.kind == "category":
        return f"NULLIF({_read(each, name, _code_arms(each))}, {ABSENT})"
    return _read(each, name, _text_arms(each) if each.kind == "text" else _number_arms(each))


def _read(each: Input, name: str, arms: list[tuple[str, str]]) -> str:
    """The value of the first arm whose condition holds of the cell. If none does, an error that shows the cell."""
    kind = f"pg_typeof(COALESCE({name}, NULL))"  # Beside a NULL, a domain becomes its base type.
    # A date's own text follows the session's DateStyle, but in JSON it is ISO 8601. An address that is cast to text
    # gains a netmask, which clients do not see.
    through_json = _has_type(*_DATES, "inet").replace("type", kind, 1)
    text = f"CASE WHEN {through_json} THEN to_jsonb({name}) #>> '{{}}' ELSE {name}::text END"
    checks = [("cell IS NULL", "NULL"), (_IS_FOREIGN, _failure(each))]
    if each.kind != "text":
        rounds = f"{_has_type('float4', 'float8')} AND (SELECT current_setting('extra_float_digits')::int < 1)"
        checks.append((rounds, _failure(each, " unless extra_float_digits is 1 or more")))
    cases = "".join(f"\n  WHEN {condition} THEN {value}" for condition, value in checks + arms)
    return (
        f"(SELECT CASE{cases}\n  ELSE {_failure(each)} END\n"
        f'  FROM (SELECT {text} COLLATE "C" AS cell, {kind} AS type OFFSET 0) AS given)'
    )


def _failure(each: Input, unless: str = "") -> str:
    """Plain SQL has no function that raises an error, but a cast that fails quotes its text."""
    message = postgres_text(f"dtcore cannot read the {each.kind} in column {each.name}{unless}: ")
    return f"({message} || cell || ' (' || type::text || ')')::int" + "::text" * (each.kind == "text")


def _seconds(value: str) -> str:
    """The whole seconds and their fraction are rounded apart, as in the model."""
    exact = f"(SELECT extract(epoch FROM {value}) AS seconds OFFSET 0) AS exact"
    return f"(SELECT floor(seconds)::float8 + (seconds - floor(seconds))::float8 FROM {exact})"


def _instant() -> str:
    """Of a cell in ISO 8601. Without a zone it is in UTC, not the session's; and the model cuts off nanoseconds."""
    cut = r"CASE WHEN cell ~ '[.][0-9]{7}' THEN regexp_replace(cell, '([.][0-9]{6})[0-9]+', E'\\1') ELSE cell END"
    zone = "CASE WHEN substr(ltrim(cell), 12) ~ '[Z+-]' THEN '' ELSE ' Z' END"
    return _seconds(f"({cut} || {zone})::timestamptz")


def _number_arms(each: Input) -> list[tuple[str, str]]:
    arms = [(_IS_NUMBER, "NULLIF(cell::float8, 'NaN')")]
    if each.kind == "instant":
        return [*arms, (_IS_ISO, _instant()), (_IS_MARKER, "NULL")]
    return [
        *arms,
        (_has_type("bool"), "cell::bool::int"),
        (_has_type("interval", "time"), _seconds("cell::interval")),
        (_IS_NUMERAL, "cell::float8"),
        (_IS_MARKER, "NULL"),
    ]


def _jsonb(table: dict[str, Any]) -> str:
    """A table that is searched by bisection, and under no collation."""
    for key in table:
        checked_text(key, "SQL")
    return postgres_text(json.dumps(table, ensure_ascii=False)) + "::jsonb"


def _bits(value: float) -> str:
    return struct.pack(">d", value + 0.0).hex()


def _bits_of(value: str) -> str:
    """The same in SQL. Adding 0 leaves one zero of the two."""
    return f"encode(float8send({value} + 0), 'hex')"


def _tables(each: Input) -> dict[str, dict[str, int]]:
    """The input's codes by the kind of key, and then by the key as text."""
    tables: dict[str, dict[str, int]] = defaultdict(dict)
    key: Any
    for key, code in each.entries():
        if isinstance(key, str):
            tables["text"][key] = code
        elif isinstance(key, tuple) and len(key) == 1:
            tables["boolean"][str(key[0]).lower()] = code
        elif isinstance(key, tuple):
            tables[key[0]][_bits(key[1])] = code
        else:
            if abs(key) >= _LONG and key % 1 == 0:
                tables["digits"][str(int(key))] = code
            if isinstance(key, float) or (key.bit_length() < 1024 and float(key) == key):
                tables["number"][_bits(key)] = code
    return tables


def _code_arms(each: Input) -> list[tuple[str, str]]:
    """A cell is looked up under each of its `keys` in turn, as in the model."""
    tables = _tables(each)

    def code(*keys: tuple[str, str]) -> str:
        found = [f"({_jsonb(tables[kind])} -> {key})::int" for kind, key in keys if tables[kind]]
        return f"COALESCE({', '.join(found)}, {OTHER})" if found else str(OTHER)

    # These casts would fail beyond the range of their type.
    single = f"CASE WHEN abs(cell::float8) BETWEEN 1e-45 AND {2**23} THEN cell::float8::float4::float8 END"
    small = f"CASE WHEN abs(cell::numeric) < {EXACT_INTEGERS} THEN cell::float8 END"
    numeral = "numeral", _bits_of(f"CASE WHEN {_IS_NUMERAL} THEN {small} END")
    instant = "instant", _bits_of(f"CASE WHEN {_IS_ISO} THEN {_instant()} END")
    number = (
        f"CASE WHEN cell = 'NaN' THEN {ABSENT} "
        f"WHEN length(cell) > 15 AND cell ~ '^-?[0-9]{{16,}}$' THEN {code(('digits', 'cell'))} "
        f"ELSE {code(('number', _bits_of('cell::float8')), ('single', _bits_of(single)))} END"
    )
    is_single_value = "left(cell, 1) <> '{' OR right(type::text, 2) <> '[]'"
    return [
        (_IS_NUMBER, number),
        # A model that learned from the table's own CSV export knows booleans as t and f, and intervals as text.
        (_has_type("bool"), code(("boolean", "cell"), ("text", "left(cell, 1)"))),
        (_IS_DATE, code(instant)),
        (_has_type("interval"), code(("number", _bits_of(_seconds("cell::interval"))), ("text", "cell"))),
        (is_single_value, code(("text", "cell"), ("text", _TRIMMED), numeral, instant)),
    ]


def _text_arms(each: Input) -> list[tuple[str, str]]:
    text = "cell"
    for kind, spacing in SPACINGS:
        pattern = re.sub(r"x\{(\w+)\}", lambda point: f"U{point[1]:0>8}", character_class(kind))
        form = spacing.format(r"\&")
        text = f"regexp_replace({text},\n{postgres_text(pattern)}, {postgres_text(form)}, 'g')"
    letters = f"unnest(string_to_array({text}, NULL)) WITH ORDINALITY AS letters(letter, place)"
    folded = f"SELECT COALESCE({_jsonb(each.foldings())} ->> letter, letter) FROM {letters} ORDER BY place"
    return [
        ("getdatabaseencoding() <> 'UTF8'", _failure(each, " unless the database is in UTF8")),
        (_has_type("text", "varchar", "bpchar"), f"' ' || array_to_string(ARRAY({folded}), '') || ' '"),
    ]
