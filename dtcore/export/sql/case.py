"""One tree or list of rules as a CASE that nests as little as it can.

A test's most deeply nested branch carries on in the same CASE, so nesting grows with the logarithm of the leaves and
never with the depth. Tests that fail to the same place become one WHEN, which is how a rule is recognised.
"""

from collections.abc import Callable

from dtcore.export.program import Answer, ExportError, Program, Test
from dtcore.export.sql.words import Words

MAX_NESTING = 12
"""SQLite before 3.46 parses with a stack of 100."""
MAX_CONJUNCTS = 50


class Cases:
    """The conditions of a program's tests, spelled once for all the CASEs made of them."""

    def __init__(self, program: Program, words: Words) -> None:
        self.program = program
        self.limits_nesting = words.dialect in (None, "sqlite")
        self.conditions = {
            index: words.conditions(step) for index, step in enumerate(program.steps) if isinstance(step, Test)
        }
        self.members = {root: self._members(root) for root in program.derived + program.roots}

    def _members(self, root: int) -> list[int]:
        found, stack = {root}, [root]
        while stack:
            new = self.conditions.get(stack.pop(), {}).keys() - found
            found |= new
            stack += new
        return sorted(found)

    def case(self, root: int, value_of: Callable[[int, Answer], str]) -> str:
        """The value of the answer that a row reaches; NULL for a row that forks."""
        same: dict[int, int] = {}
        values: dict[str, int] = {}
        ways: dict[int, dict[int, list[str]]] = {}
        plans: dict[int, tuple[list[tuple[str, int]], int]] = {}
        nesting: dict[int, int] = {}
        for index in self.members[root]:
            step = self.program.steps[index]
            if index not in self.conditions:
                text = value_of(index, step) if isinstance(step, Answer) else "NULL"
                same[index], nesting[index] = values.setdefault(text, index), 0
                continue
            found: dict[int, list[str]] = {}
            for target, condition in self.conditions[index].items():
                found.setdefault(same[target], []).append(condition)
            same[index] = index if len(found) > 1 else next(iter(found))
            if len(found) > 1:
                ways[index] = found
                arms, rest = plans[index] = _plan(found, ways, nesting)
                nesting[index] = max(nesting[rest], *(nesting[target] + 1 for _, target in arms))
        if self.limits_nesting and nesting[same[root]] > MAX_NESTING:
            raise ExportError(f"the SQL would nest {nesting[same[root]]} CASEs, and SQLite takes {MAX_NESTING}")
        return _spell(same[root], plans, {index: text for text, index in values.items()})


def _either(conditions: list[str]) -> str:
    """Long runs are halved, since a database counts each OR in a row as a level of depth."""
    while len(conditions) > 1:
        conditions = [f"({' OR '.join(conditions[i : i + 50])})" for i in range(0, len(conditions), 50)]
    return conditions[0]


def _plan(
    found: dict[int, list[str]], ways: dict[int, dict[int, list[str]]], nesting: dict[int, int]
) -> tuple[list[tuple[str, int]], int]:
    """The WHENs of a test, each with its target, and where all other rows go."""
    if len(found) == 2:
        for target, rest in (list(found), list(found)[::-1]):
            parts = [_either(found[target])]
            while len(inner := ways.get(target, {})) == 2 and rest in inner and (rest in ways or len(parts) < 2):
                target = next(each for each in inner if each != rest)
                parts.append(_either(inner[target]))
            if len(parts) > 1 and (rest in ways or target not in ways):
                groups = [" AND ".join(parts[i : i + MAX_CONJUNCTS]) for i in range(0, len(parts), MAX_CONJUNCTS)]
                return [(groups[0] if len(groups) == 1 else " AND ".join(f"({each})" for each in groups), target)], rest
    rest = max(found, key=lambda target: (nesting[target], sum(map(len, found[target]))))
    return [(_either(conditions), target) for target, conditions in found.items() if target != rest], rest


def _spell(root: int, plans: dict[int, tuple[list[tuple[str, int]], int]], values: dict[int, str]) -> str:
    out: list[str] = []
    stack: list[str | tuple[int, int]] = [(root, 0)]
    while stack:
        item = stack.pop()
        if isinstance(item, str) or item[0] in values:
            out.append(item if isinstance(item, str) else values[item[0]])
            continue
        index, depth = item
        line = "\n" + "  " * depth
        pieces: list[str | tuple[int, int]] = ["CASE"]
        while index in plans:
            arms, index = plans[index]
            for condition, target in arms:
                pieces += [f"{line}  WHEN {condition} THEN ", (target, depth + 1)]
        stack += [f"{line}  ELSE {values[index]}{line}END", *reversed(pieces)]
    return "".join(out)
