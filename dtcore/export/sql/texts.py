"""Running text in SQL. A cell is rewritten once, folded and with spaces around its words, and then searched for each.

"Not BAD, 好人" becomes " not bad   好  人  ". Two spaces, and no more, part unspaced characters that were neighbours.
"""

from collections.abc import Callable
from itertools import pairwise

from dtcore.data.words import Role, role, role_runs
from dtcore.export.patterns import character_class
from dtcore.export.program import Input
from dtcore.export.sql.literals import quoted

SPACINGS = ((Role.IGNORED, ""), (Role.BREAK, " "), (Role.UNSPACED, " {} "))
"""What each character of a role becomes, in turn; {} is the character."""


def spaced_word(word: str) -> str:
    """A folded word as a rewritten cell holds it."""
    return f" {'  '.join(word) if role(word[0]) == Role.UNSPACED else word} "


def holds_word(spaced: str, word: str) -> str:
    """Whether the result of `spaced_text` has this folded word."""
    return f"instr({spaced}, {quoted(spaced_word(word))}) > 0"


def spaced_text(each: Input, cell: str, dialect: str | None, alias: Callable[[str], str]) -> str:
    """The rewritten cell, or NULL. `alias` gives names that hide no column."""
    return f"' ' || {(_in_sqlite if dialect == 'sqlite' else _in_duckdb)(each, cell, alias)} || ' '"


def _folded(each: Input, letter: str) -> str:
    arms = "".join(f" WHEN {ord(given)} THEN {quoted(form)}" for given, form in each.foldings().items())
    return f"CASE unicode({letter}){arms} ELSE {letter} END" if arms else letter


def _in_sqlite(each: Input, cell: str, alias: Callable[[str], str]) -> str:
    """SQLite has no regular expressions, so each step replaces one of the cell's distinct characters throughout."""
    steps, done, rest, point = (alias(f"dtcore_{name}") for name in ("steps", "done", "rest", "point"))
    first, runs = f"substr({rest}, 1, 1)", role_runs()
    arms = "".join(f" WHEN {point} < {stop} THEN {kind:d}" for (_, kind), (stop, _) in pairwise(runs))
    its_role = f"(SELECT CASE{arms} ELSE {runs[-1][1]:d} END FROM (SELECT unicode({rest}) AS {point}))"
    form = (
        f"CASE {its_role}\nWHEN {Role.LETTER:d} THEN {_folded(each, first)}\n"
        f"WHEN {Role.UNSPACED:d} THEN ' ' || {first} || ' ' WHEN {Role.IGNORED:d} THEN '' ELSE ' ' END"
    )
    return (
        f"(WITH RECURSIVE {steps}({done}, {rest}) AS (SELECT {cell}, {cell} UNION ALL\n"
        f"SELECT replace({done}, {first}, {form}), replace({rest}, {first}, '')\n"
        f"FROM {steps} WHERE length({rest}) > 0)\n"
        f"SELECT {done} FROM {steps} WHERE length({rest}) = 0)"
    )


def _in_duckdb(each: Input, cell: str, alias: Callable[[str], str]) -> str:
    for kind, spacing in SPACINGS:
        form = spacing.format(r"\0")
        cell = f"regexp_replace({cell},\n'{character_class(kind)}', '{form}', 'g')"
    letter = alias("dtcore_letter")
    return f"array_to_string([{_folded(each, letter)}\nFOR {letter} IN string_split({cell}, '')], '')"
