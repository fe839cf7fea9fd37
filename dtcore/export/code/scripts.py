"""Python and JavaScript source."""

from collections.abc import Hashable

from dtcore.data.levels import EXACT_INTEGERS
from dtcore.data.matching import MARKERS
from dtcore.export.code.translate import Language, check_name, tagged, wrap, write
from dtcore.export.data import script_json
from dtcore.export.program import Program
from dtcore.export.tables import first_slots

_MOST_NAMES = 1000
"""A Python module lists the columns, to warn of a row that has none; but not all the words of a vocabulary."""

PYTHON = Language(
    wrapper="python.template",
    table=lambda _, name, items: f"{name} = (\n{wrap(items)}\n)",
    constant="{name} = {value}",
    types={"int": "", "float": ""},
    array="{name} = [0] * {size}",
    infinity="1e999",
    local="{name} = {value}",
    loop="for {name} in range({start}, {stop}):",
    block="{keyword} {test}:",
    otherwise="else:",
    end="",
    stop="",
    words=(("exp", "math.exp"),),
)
JAVASCRIPT = Language(
    wrapper="javascript.template",
    table=lambda kind, name, items: f"    const {name} = new {kind}([\n{wrap(items, ' ' * 8)}\n    ]);",
    constant="    const {name} = {value};",
    types={"int": "Int32Array", "float": "Float64Array"},
    array="const {name} = new {type}({size})",
    infinity="Infinity",
    local="let {name} = {value}",
    loop="for (let {name} = {start}; {name} < {stop}; {name}++) {{",
    indent=2,
)


def to_python(program: Program) -> str:
    """A module with `predict(row)` and, for a classifier, `predict_proba(row)` and `CLASSES`."""
    inputs = []
    for each, slot in zip(program.inputs, first_slots(program), strict=False):
        keys = (each.name,) if program.named else (each.name, each.column)
        codes = wrap((f"{_python_key(key)}: {code}" for key, code in each.entries()), " " * 8)
        codes = f"{{\n{codes}\n    }}" if codes.strip() else "{}"
        inputs.append(f"    ({keys!a}, {each.kind!r}, {slot}, {len(each.levels)}, {codes}),")
    columns = program.names if program.names and len(program.names) <= _MOST_NAMES else ()
    return write(
        program,
        PYTHON,
        inputs="\n".join(inputs),
        classes=wrap(map(ascii, program.classes)),
        columns=wrap(map(ascii, columns)),
        markers=wrap(map(ascii, sorted(MARKERS))),
    )


def _python_key(key: Hashable) -> str:
    return PYTHON.number(key) if isinstance(key, float) else ascii(key)


def to_javascript(program: Program, name: str = "model") -> str:
    """A script that defines the object `name`, which is also its CommonJS export."""
    check_name(name, _JAVASCRIPT_WORDS.split())
    inputs = []
    for each, slot in zip(program.inputs, first_slots(program), strict=False):
        keys = script_json([each.name] if program.named else [each.name, each.column])
        codes = wrap((script_json([tagged(key), code]) for key, code in each.entries()), " " * 12)
        codes = f"new Map([\n{codes}\n        ])" if codes.strip() else "new Map()"
        inputs.append(f'        [{keys}, "{each.kind}", {slot}, {len(each.levels)}, {codes}],')
    wide = any(isinstance(label, int) and abs(label) > EXACT_INTEGERS for label in program.classes)
    classes = wrap((f"{label}n" if wide else script_json(label) for label in program.classes), " " * 8)
    return write(program, JAVASCRIPT, name=name, inputs="\n".join(inputs), classes=classes)


_JAVASCRIPT_WORDS = """
    await break case catch class const continue debugger default delete do else enum export extends false finally for
    function if import in instanceof let module new null return static super switch this throw true try typeof var
    void while with yield Array BigInt Date Error Float64Array Infinity Int32Array Map Math NaN Number Object Set
    String TypeError undefined
"""
