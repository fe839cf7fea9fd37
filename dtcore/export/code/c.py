"""C source."""

import re
from itertools import accumulate, chain

from dtcore.export.code.translate import KINDS, Language, check_name, tagged, wrap, write
from dtcore.export.program import ExportError, Input, Program
from dtcore.export.tables import first_slots

C = Language(
    wrapper="c.template",
    table=lambda kind, name, items: f"static const {kind} {name}[] = {{\n{wrap(items)}\n}};",
    constant="#define {name} ({value})",
    types={"int": "int", "float": "double"},
    array="{type} {name}[{size}]",
    infinity="INFINITY",
    words=(("True", "1"), ("and", "&&"), ("or", "||"), ("elif", "} else if")),
)


def to_c(program: Program, name: str = "model") -> str:
    """One C99 file that is also its own header. Its public names start with `name`."""
    check_name(name)
    for each in program.inputs:
        _check_integers(each)
    keys = [sorted((_bytes(tagged(key)), code) for key, code in each.entries()) for each in program.inputs]
    levels = [f"{{{_string(key)}, {len(key)}, {code}}}" for listed in keys for key, code in listed]
    inputs = [
        C.table("char *const", "NAME", [_string(_bytes(each.name)) for each in program.inputs] or ['""']),
        C.numbers("COLUMN", [each.column for each in program.inputs]),
        C.numbers("KIND", [KINDS.index(each.kind) for each in program.inputs]),
        C.numbers("FIRST_SLOT", first_slots(program)),
        C.numbers("FIRST_LEVEL", [0, *accumulate(map(len, keys))]),
        C.table("struct level", "LEVEL", levels or ['{"", 0, 0}']),
    ]
    labels = [_bytes(str(label)) for label in program.classes]
    if any(b"\0" in label for label in labels):
        raise ExportError("a class's name holds a NUL character, which would end a C string")
    words = (word for each in program.inputs if each.kind == "text" for word in each.words.values())
    return write(
        program,
        C,
        name=name,
        inputs="\n".join(inputs),
        longest_word=max((len(_bytes(word)) for word in words), default=0),
        n_inputs=len(program.inputs),
        n_columns=program.n_columns,
        n_classes=len(labels),
        classes=wrap(map(_string, labels)),
    )


def _check_integers(each: Input) -> None:
    for level in chain.from_iterable(each.levels):
        if isinstance(level, int) and not (-(2**63) <= level < 2**64 or (abs(level) < 1e308 and float(level) == level)):
            raise ExportError(f"column {each.name!r} has the category {level}, which no C number holds")


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _string(data: bytes) -> str:
    """Three octal digits never run on into the next character. A question mark could begin a trigraph."""
    return '"' + re.sub(rb'[^ -~]|["\\?]', lambda match: b"\\%03o" % match[0][0], data).decode() + '"'
