"""Java source. Tables are text that is parsed on loading, since a method may not pass 64 KB, initialisers included."""

import re

from dtcore.export.code.translate import KINDS, Language, check_name, tagged, write
from dtcore.export.program import ExportError, Program
from dtcore.export.tables import first_slots

_LINE = 100
_LINES_A_CONSTANT = 200
"""A string constant holds 65,535 bytes, and a character takes up to three."""
_MOST_CHARACTERS = 100_000_000
"""Joining a constant costs the initialiser about 9 bytes."""
_WORDS = """
    abstract assert boolean break byte case catch char class const continue default do double else enum extends false
    final finally float for goto if implements import instanceof int interface java long native new null package
    private protected public record return short static strictfp super switch synchronized this throw throws transient
    true try var void volatile while yield Boolean Double IllegalArgumentException Integer Iterable Long Math Number
    Object String Float CharSequence StringBuilder
"""


def _table(kind: str, name: str, items: list[str]) -> str:
    return f"    private static final {kind}[] {name} = {kind}s({_text(' '.join(items))});"


JAVA = Language(
    wrapper="java.template",
    table=_table,
    constant="    private static final {type} {name} = {value};",
    types={"int": "int", "float": "double"},
    array="{type}[] {name} = new {type}[{size}]",
    infinity="Infinity",
    indent=2,
)


def to_java(program: Program, name: str = "Model", package: str | None = None) -> str:
    """A public class for Java 8 or newer, to be saved as `name`.java."""
    for word in [name, *(() if package is None else str(package).split("."))]:
        check_name(word, _WORDS.split())
    entries = [
        (f"{index}{tagged(key)}", code) for index, each in enumerate(program.inputs) for key, code in each.entries()
    ]
    inputs = [
        _strings("NAME", [each.name for each in program.inputs]),
        JAVA.numbers("KIND", [KINDS.index(each.kind) for each in program.inputs]),
        JAVA.numbers("FIRST_SLOT", first_slots(program)),
        _strings("KEY", [key for key, _ in entries]),
        JAVA.numbers("CODE", [code for _, code in entries]),
    ]
    label, parse = _label_type(program)
    source = write(
        program,
        JAVA,
        name=name,
        package="" if package is None else f"package {package};\n\n",
        inputs="\n".join(inputs),
        labels=_strings("LABEL_TEXT", [str(label) for label in program.classes]),
        label=label,
        parse=parse,
    )
    if len(source) > _MOST_CHARACTERS:
        raise ExportError(f"the model needs {len(source):,} characters of Java; a class holds {_MOST_CHARACTERS:,}")
    return source


def _label_type(program: Program) -> tuple[str, str]:
    if all(isinstance(label, str) for label in program.classes):
        return "String", "String::valueOf"
    if isinstance(program.classes[0], bool):
        return "Boolean", "Boolean::valueOf"
    if all(isinstance(label, int) and abs(label) < 2**63 for label in program.classes):
        return "Long", "Long::valueOf"
    if all(isinstance(label, int) for label in program.classes):
        return "java.math.BigInteger", "java.math.BigInteger::new"
    return "Double", "Double::valueOf"


def _strings(name: str, texts: list[str]) -> str:
    """Each text follows its length in UTF-16 units and a colon."""
    joined = "".join(f"{len(text.encode('utf-16-le', 'surrogatepass')) // 2}:{text}" for text in texts)
    return f"    private static final String[] {name} = strings({_text(joined)});"


def _text(text: str) -> str:
    """Arguments that join to `text`."""
    lines = [f'"{_escaped(text[start : start + _LINE])}"' for start in range(0, len(text), _LINE)]
    # Half the lines that would fit, since a character past U+FFFF is two of Java's.
    step = _LINES_A_CONSTANT // (1 if text.isascii() else 2)
    constants = [" +\n        ".join(lines[start : start + step]) for start in range(0, len(lines), step)]
    return "\n        " * (len(lines) > 1) + ",\n        ".join(constants)


def _escaped(text: str) -> str:
    """Java turns \\u000a into a line break before it reads strings, so ASCII is escaped in octal."""

    def escape(match: re.Match[str]) -> str:
        if match[0].isascii():
            return f"\\{ord(match[0]):03o}"
        return "\\u" + match[0].encode("utf-16-be", "surrogatepass").hex(" ", 2).replace(" ", "\\u")

    return re.sub(r'[^ -~]|["\\]', escape, text)
