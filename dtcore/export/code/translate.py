"""The traversal and its tables in one of the exported languages."""

import ast
import inspect
import math
import re
import struct
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib.resources import files
from itertools import accumulate
from string import Template
from typing import Any

from dtcore.data.words import Role, role_runs
from dtcore.export.code import traversal
from dtcore.export.program import Input, Program
from dtcore.export.tables import flatten

KINDS = ("number", "instant", "category", "set", "text")
"""The wrappers know an input's kind by its position here."""
_TAGS = {"numeral": "n", "instant": "t", "single": "r"}


@dataclass(frozen=True)
class Language:
    """How a language spells the traversal. The defaults are what the languages with braces share."""

    wrapper: str
    """The file beside this one that holds the rest of the program."""
    table: Callable[[str, str, list[str]], str]
    """Declares a table from its type, name and literals."""
    constant: str
    types: Mapping[str, str]
    array: str
    infinity: str
    local: str = "{type} {name} = {value}"
    loop: str = "for (int {name} = {start}; {name} < {stop}; {name}++) {{"
    block: str = "{keyword} ({test}) {{"
    otherwise: str = "} else {"
    end: str = "}"
    stop: str = ";"
    indent: int = 1
    words: tuple[tuple[str, str], ...] = (
        ("True", "true"),
        ("and", "&&"),
        ("or", "||"),
        ("elif", "} else if"),
        ("exp", "Math.exp"),
    )

    def number(self, value: float) -> str:
        return "-" * (value < 0) + self.infinity if math.isinf(value) else repr(value)

    def numbers(self, name: str, values: list[Any], kind: str = "int") -> str:
        return self.table(self.types[kind], name, [self.number(value) for value in values or [0]])


def write(program: Program, language: Language, **fields: object) -> str:
    """The language's wrapper, filled in.

    A line `@classifier`, `@regressor` or `@text` opens a part for such models only, which ends at `@end`.
    """
    values = flatten(program)
    function = ast.parse(inspect.getsource(traversal.traverse)).body[0]
    assert isinstance(function, ast.FunctionDef)
    body = "\n".join(_statements(function.body[1:], language, values, language.indent))
    for word, spelling in language.words:
        body = re.sub(rf"\b{word}\b", spelling, body)
    for_wrapper = ("N_SLOTS", "OTHER", "ABSENT")
    declared = [language.constant.format(type="int", name=name, value=values[name]) for name in for_wrapper]
    for name in sorted(set(re.findall(r"\b[A-Z][A-Z_]+\b", body))):
        example = getattr(traversal, name)
        if isinstance(example, list):
            declared.append(language.numbers(name, values[name], type(example[0]).__name__))
        else:
            kind = language.types[type(example).__name__]
            declared.insert(0, language.constant.format(type=kind, name=name, value=values[name]))
    text = files(__package__).joinpath(language.wrapper).read_text(encoding="ascii")
    text = re.sub(rf"(?ms)^@{'regressor' if program.classes else 'classifier'}\n.*?^@end\n", "", text)
    if texts := [each for each in program.inputs if each.kind == "text"]:
        declared += _word_tables(texts, language)
    else:
        text = re.sub(r"(?ms)^@text\n.*?^@end\n", "", text)
    text = re.sub(r"(?m)^@(classifier|regressor|text|end)\n", "", text)
    decision = "likeliest class" if program.costs is None else "class of least expected cost"
    return Template(text).substitute(fields, decision=decision, traversal=body, tables="\n".join(declared))


def _word_tables(texts: list[Input], language: Language) -> list[str]:
    """What a wrapper needs to find words as dtcore.data.words does.

    The code points from ROLE_START[i] on have ROLE[i]. The letter FOLD_FROM[i] becomes the code points
    FOLD_TO[FOLD_START[i]:FOLD_START[i + 1]]. Both lists rise from 0, so a search for the last not above finds one.
    """
    foldings = dict(sorted({("\0", "")}.union(*(each.foldings().items() for each in texts))))
    tables = {
        "ROLE_START": [start for start, _ in role_runs()],
        "ROLE": [int(role) for _, role in role_runs()],
        "FOLD_FROM": list(map(ord, foldings)),
        "FOLD_START": [0, *accumulate(map(len, foldings.values()))],
        "FOLD_TO": list(map(ord, "".join(foldings.values()))),
    }
    roles = (Role.LETTER, Role.UNSPACED, Role.IGNORED)
    constants = [language.constant.format(type="int", name=role.name, value=int(role)) for role in roles]
    return constants + [language.numbers(name, values) for name, values in tables.items()]


def _statements(nodes: list[ast.stmt], language: Language, values: Mapping[str, Any], depth: int) -> Iterator[str]:
    pad = "    " * depth
    for node in nodes:
        match node:
            case ast.If(test=ast.Name(id=flag)):
                yield from _statements(node.body if values[flag] else node.orelse, language, values, depth)
                continue
            case ast.If():
                rest: list[ast.stmt] = [node]
                while len(rest) == 1 and isinstance(arm := rest[0], ast.If):
                    word = "if" if arm is node else "elif"
                    yield pad + language.block.format(keyword=word, test=ast.unparse(arm.test))
                    yield from _statements(arm.body, language, values, depth + 1)
                    rest = arm.orelse
                if rest:
                    yield pad + language.otherwise
                    yield from _statements(rest, language, values, depth + 1)
            case ast.While():
                yield pad + language.block.format(keyword="while", test=ast.unparse(node.test))
                yield from _statements(node.body, language, values, depth + 1)
            case ast.For(target=ast.Name(id=name), iter=ast.Call(args=[start, stop])):
                yield pad + language.loop.format(name=name, start=ast.unparse(start), stop=ast.unparse(stop))
                yield from _statements(node.body, language, values, depth + 1)
            case _:
                yield pad + _simple(node, language) + language.stop
                continue
        if language.end:
            yield pad + language.end


def _simple(node: ast.stmt, language: Language) -> str:
    match node:
        case ast.AnnAssign(ast.Name(name), ast.Subscript(slice=ast.Name(kind)), ast.BinOp(right=ast.Name(size))):
            return language.array.format(type=language.types[kind], name=name, size=size)
        case ast.AnnAssign(ast.Name(name), ast.Name(kind), ast.expr() as value):
            return language.local.format(type=language.types[kind], name=name, value=ast.unparse(value))
    return ast.unparse(node)


def wrap(items: Iterable[str], pad: str = "    ") -> str:
    """Items with commas after them, in lines of about 100 characters."""
    lines, line = [], ""
    for item in items:
        if line and len(line) + len(item) > 100:
            lines.append(pad + line.rstrip())
            line = ""
        line += item + ", "
    return "\n".join([*lines, pad + line.rstrip()])


def tagged(key: Hashable) -> str:
    """A key of `Input.entries` as text that no other has. Its first letter tells its kind."""
    match key:
        case str():
            return "s" + key
        case (bool(flag),):
            return f"b{flag:d}"
        case (str(kind), float(number) | int(number)):
            return _TAGS[kind] + _bits(number)
    assert isinstance(key, int | float)
    return f"i{int(key)}" if isinstance(key, int) or key.is_integer() else "f" + _bits(key)


def _bits(number: float) -> str:
    """A spelling that every language can reproduce. Adding 0 turns -0.0 into 0.0."""
    return f"{struct.unpack('<Q', struct.pack('<d', number + 0.0))[0]:x}"


def check_name(name: str, reserved: Iterable[str] = ()) -> None:
    """The name goes into code as it is."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        raise ValueError(f"name must be an ASCII letter, then letters, digits or underscores; got {name!r}")
    if name in reserved:
        raise ValueError(f"name cannot be {name!r}, which the exported code needs for itself")
