"""A model as ONNX.

The tree operators of ONNX give float32 answers, and know neither forks nor shared branches. So the graph is a Loop
that moves every row one node down the tables at a time, in float64.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np

from dtcore.data.instants import to_iso
from dtcore.data.levels import EXACT_INTEGERS
from dtcore.export.patterns import WordPatterns
from dtcore.export.program import (
    ABSENT,
    OTHER,
    Contains,
    Cut,
    Distribution,
    ExportError,
    Formula,
    Input,
    Program,
    checked_text,
)
from dtcore.export.tables import flatten
from dtcore.kernels.predict.link import LARGEST_EXPONENT
from dtcore.tree.costs import TIE_FACTOR, TIE_OFFSET, Costs

try:
    from onnx import TensorProto, helper, numpy_helper
except ImportError as error:
    raise ImportError("the onnx format needs the onnx package, which comes with dtcore's `onnx` extra") from error

MAX_CELLS = 100_000_000
"""Of answers x classes. An ONNX file holds 2 GB."""
MAX_WORDS, MAX_LETTERS = 5000, 100
"""Each word is a regular expression, which takes memory to compile and a pass over the text."""
DOUBLE, INT64, BOOL, STRING = TensorProto.DOUBLE, TensorProto.INT64, TensorProto.BOOL, TensorProto.STRING


class _Graph:
    """Calling it adds an operator. An operand is the name of a value, or a constant."""

    def __init__(self, prefix: str, outer: "_Graph | None" = None) -> None:
        self.prefix = prefix
        self.nodes: list[Any] = []
        self.constants: list[Any] = [] if outer is None else outer.constants

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        return self.several(1, operator, *operands, **attributes)[0]

    def several(self, n_results: int, operator: str, *operands: Any, **attributes: Any) -> list[str]:
        names = [each if isinstance(each, str) else self.constant(each) for each in operands]
        results = [f"{self.prefix}{len(self.nodes)}.{k}" for k in range(n_results)]
        self.nodes.append(helper.make_node(operator, names, results, **attributes))
        return results

    def constant(self, value: Any) -> str:
        array = np.asarray(value)
        name = f"{self.prefix}constant{len(self.constants)}"
        self.constants.append(
            numpy_helper.from_array(array.astype(np.int64) if array.dtype.kind == "i" else array, name)
        )
        return name

    def column(self, value: str) -> str:
        return self("Unsqueeze", value, [1])

    def flat(self, value: str) -> str:
        return self("Reshape", value, [-1])


def to_onnx(program: Program, missing_text: str = "") -> bytes:
    """The bytes of the model. In a column of strings, `missing_text` stands for a missing value."""
    prefix = "_"
    while any(each.name.startswith(prefix) for each in program.inputs):
        prefix += "_"
    g, tables = _Graph(prefix), flatten(program)
    inputs, x = _inputs(g, program, missing_text)
    out, best = (_averaged if program.link is None else _linked)(g, program, tables, x)
    results: list[tuple[str, str, int, list[Any]]]
    if best is not None:
        labels = _labels(program)
        kind = helper.np_dtype_to_tensor_dtype(labels.dtype)
        results = [
            ("label", g("Gather", labels, best), kind, ["rows"]),
            ("probabilities", out, DOUBLE, ["rows", len(program.classes)]),
        ]
    else:
        results = [("prediction", g.flat(out), DOUBLE, ["rows"])]
    outputs = []
    for name, value, element, shape in results:
        while any(name == each.name for each in inputs):
            name += "_"
        g.nodes.append(helper.make_node("Identity", [value], [name]))
        outputs.append(helper.make_tensor_value_info(name, element, shape))
    reads_text = any(each.kind == "text" for each in program.inputs)
    opsets = [helper.make_opsetid("", 20 if reads_text else 18), helper.make_opsetid("ai.onnx.ml", 4)]
    graph = helper.make_graph(g.nodes, "dtcore", inputs, outputs, g.constants)
    return bytes(
        helper.make_model(graph, opset_imports=opsets, ir_version=9, producer_name="dtcore").SerializeToString()
    )


def _averaged(g: _Graph, program: Program, tables: dict[str, Any], x: str) -> tuple[str, str | None]:
    """The rows x outputs, and a classifier's choices."""
    n_rows, width = g("Shape", x, end=1), tables["N_OUTPUTS"]
    rows, answers, shares = _walk(g, tables, slice(None), x)
    if (len(tables["START"]) - 1) * width > MAX_CELLS:
        raise ExportError(f"ONNX needs a table of leaves x classes, and this one would pass {MAX_CELLS:,} cells")
    if program.classes:
        distributions = [i for i, step in enumerate(program.steps) if isinstance(step, Distribution)]
        values = g("Gather", [program.probabilities(i, range(width)) for i in distributions], answers)
    else:
        values = g.column(_formulas(g, program, g("Gather", x, rows) if tables["LINEAR"] else None, answers))
    values = g("Mul", g.column(shares), values)
    zeros = g("Expand", 0.0, g("Concat", n_rows, [width], axis=0))
    sums = g("ScatterElements", zeros, g("Expand", g.column(rows), g("Shape", values)), values, reduction="add")
    out = g("Div", sums, program.total)
    if not program.classes:
        return out, None
    none = g("Expand", 0, n_rows)
    counts = g("ScatterElements", none, rows, g("Expand", 1, g("Shape", rows)), reduction="add")
    alone = g("ScatterElements", none, rows, g("Gather", tables["LABEL"], answers), reduction="add")
    ranked = out if program.costs is None else _cheapest(g, program.costs, out)
    return out, g("Where", g("Equal", counts, 1), alone, g("ArgMax", ranked, axis=1, keepdims=0))


def _linked(g: _Graph, program: Program, tables: dict[str, Any], x: str) -> tuple[str, str | None]:
    """As `_averaged`, for a program with a link. It has no forks, so a row reaches one answer from each root."""

    def constants(roots: slice, x: str) -> str:
        answers = _walk(g, tables, roots, x)[1]
        return g("Reshape", g("Gather", tables["CONSTANT"], answers), [-1, len(tables["ROOT"][roots])])

    if program.derived:
        x = g("Concat", x, constants(slice(len(program.derived)), x), axis=1)
    steps = constants(slice(len(program.derived), None), x)
    zeros = g("Expand", 0.0, g("Concat", g("Shape", x, end=1), [tables["N_OUTPUTS"]], axis=0))
    scores = g(
        "ScatterElements", zeros, g("Expand", program.outputs, g("Shape", steps)), steps, axis=1, reduction="add"
    )
    if not program.classes:
        return g("Exp", g("Min", scores, float(LARGEST_EXPONENT))) if program.link == "exp" else scores, None
    odds = g("Exp", g("Sub", scores, g("ReduceMax", scores, [1])))
    out = g("Div", odds, g("ReduceSum", odds, [1]))
    return out, g("ArgMax", scores if program.costs is None else _cheapest(g, program.costs, out), axis=1, keepdims=0)


def _cheapest(g: _Graph, costs: Costs, probabilities: str) -> str:
    """Rows x classes: 1 for the classes that tie for the least expected cost, and 0 for the others."""
    charges = g("Mul", g("Gather", probabilities, costs.true, axis=1), -costs.surcharges)
    charged = g("Expand", costs.predicted, g("Shape", charges))
    merits = g("ScatterElements", probabilities, charged, charges, axis=1, reduction="add")
    least = g("Sub", g("Mul", g("ReduceMax", merits, [1]), TIE_FACTOR), TIE_OFFSET)
    return g("Cast", g("GreaterOrEqual", merits, least), to=DOUBLE)


def _labels(program: Program) -> Any:
    if isinstance(program.classes[0], str):
        return np.array([checked_text(str(label), "ONNX") for label in program.classes], object)
    labels = np.array(program.classes)
    if labels.dtype.kind not in "bif" or labels.tolist() != program.classes:
        raise ExportError("the classes are beyond ONNX's int64")
    return labels


def _inputs(g: _Graph, program: Program, missing_text: str) -> tuple[list[Any], str]:
    """The graph's inputs, and the matrix of numbers made of them."""
    if not program.inputs or (not program.named and all(each.kind == "number" for each in program.inputs)):
        matrix = helper.make_tensor_value_info("X", DOUBLE, ["rows", program.n_columns])
        return [matrix], g("Gather", "X", [each.column for each in program.inputs] or [0], axis=1)
    inputs, columns = [], []
    for index, each in enumerate(program.inputs):
        if each.kind == "set":
            raise ExportError(f"column {each.name!r} holds sets, and ONNX has no tensor with rows of unequal length")
        if not checked_text(each.name, "ONNX"):
            raise ExportError("an ONNX input cannot have an empty name")
        textual = each.kind == "text" or any(isinstance(level, str) for level in each.known)
        inputs.append(helper.make_tensor_value_info(each.name, STRING if textual else DOUBLE, ["rows"]))
        if each.kind == "text":
            columns.append(_words(g, program, index, missing_text))
        else:
            columns.append(g.column(_codes(g, each, textual, missing_text) if each.kind == "category" else each.name))
    return inputs, g("Concat", *columns, axis=1)


def _words(g: _Graph, program: Program, index: int, missing_text: str) -> str:
    """Rows x the slots of a text: one that is only asked whether it is missing, and 0 or 1 for each word."""
    each = program.inputs[index]
    if len(each.levels) > MAX_WORDS or any(len(word) > MAX_LETTERS for word in each.words.values()):
        raise ExportError(
            f"the model asks about {len(each.levels):,} words of {each.name!r}, and ONNX can look for {MAX_WORDS:,} of "
            f"up to {MAX_LETTERS} letters; export source code, or fit a smaller model"
        )
    tests = (step for step in program.steps if isinstance(step, Contains | Cut) and step.input == index)
    if not missing_text and any(test.missing != test.targets[0] for test in tests):
        raise ExportError(f"the model tells a missing {each.name!r} from an empty one, so choose another missing_text")
    texts, patterns = g.column(each.name), WordPatterns(each.foldings())
    is_missing = g("Equal", texts, np.array([checked_text(missing_text, "ONNX")], object))
    found = {code: g("RegexFullMatch", texts, pattern=patterns.holding(word)) for code, word in each.words.items()}
    # A word that no text can hold has the zeros of is_missing.
    slots = g("Concat", is_missing, *(found.get(code, is_missing) for code in range(len(each.levels))), axis=1)
    return g("Where", is_missing, np.nan, g("Cast", slots, to=DOUBLE))


def _codes(g: _Graph, each: Input, textual: bool, missing_text: str) -> str:
    if len(each.types) > 1:
        raise ExportError(f"column {each.name!r} has categories of several types, which one ONNX tensor cannot hold")
    entries = each.entries()
    options: dict[str, Any] = {"domain": "ai.onnx.ml", "default_int64": ABSENT}
    if textual:
        if missing_text in each.known:
            raise ExportError(f"{missing_text!r} is a category of {each.name!r}, so choose another missing_text")
        codes = {checked_text(text, "ONNX"): code for text, code in _texts(each, entries).items()}
        codes[checked_text(missing_text, "ONNX")] = ABSENT
        options["default_int64"] = OTHER
        found = g("LabelEncoder", each.name, keys_strings=[*codes], values_int64s=[*codes.values()], **options)
        return g("Where", g("Equal", found, ABSENT), np.nan, g("Cast", found, to=DOUBLE))
    if any(isinstance(level, int) and abs(level) > EXACT_INTEGERS for level in each.known):
        raise ExportError(
            f"column {each.name!r} has categories past 2^53, which ONNX's float64 input cannot tell apart"
        )
    if not each.levels:
        return each.name

    def find(value: str, codes: dict[Any, int], otherwise: str | int) -> str:
        numbers = numpy_helper.from_array(np.array([*codes], np.float64))
        found = g("LabelEncoder", value, keys_tensor=numbers, values_int64s=[*codes.values()], **options)
        return g("Where", g("Equal", found, ABSENT), otherwise, found)

    otherwise: str | int = OTHER
    if singles := {key[1]: code for key, code in entries if isinstance(key, tuple) and key[0] == "single"}:
        otherwise = find(g("Cast", g("Cast", each.name, to=TensorProto.FLOAT), to=DOUBLE), singles, OTHER)
    unsigned = g("Where", g("Equal", each.name, 0.0), 0.0, each.name)  # -0.0 may hash apart from 0.0.
    found = find(unsigned, {key: code for key, code in entries if isinstance(key, int | float)}, otherwise)
    return g("Where", g("Equal", each.name, each.name), g("Cast", found, to=DOUBLE), each.name)


def _texts(each: Input, entries: list[tuple[Hashable, int]]) -> dict[str, int]:
    """The graph cannot parse text, so a date's common spellings are listed."""
    texts = {key: code for key, code in entries if isinstance(key, str)}
    for key in dict(entries):
        if isinstance(key, tuple) and key[0] == "instant":
            day, _, time = to_iso(key[1]).partition("T")
            for text in (day, *(f"{day}{gap}{time or '00:00:00'}" for gap in "T ")):
                texts[text] = each.codes.get(each.matcher.find(text), OTHER)
    return texts


def _walk(g: _Graph, tables: dict[str, Any], trees: slice, x: str) -> tuple[str, str, str]:
    """The row, the answer and the share of all that the rows reach in these trees, in the order of the model's sums."""
    n_nodes, n_answers, n_roots = len(tables["SLOT"]), len(tables["START"]) - 1, len(tables["ROOT"][trees])
    own = np.arange(n_nodes + n_answers)

    def place(references: Any) -> Any:
        """Answers follow the nodes, and lead to themselves."""
        references = np.array(references, np.int64)
        return np.where(references < 0, n_nodes - 1 - references, references)

    low, high, missing = (np.append(place(tables[name]), own[n_nodes:]) for name in ("LOW", "HIGH", "MISSING"))
    slots = np.array([*tables["SLOT"], *[0] * n_answers])
    thresholds, forks = np.array([*tables["THRESHOLD"], *[0.0] * n_answers]), slots < 0
    cells, width = g.flat(x), g("Shape", x, start=1)

    body = _Graph(f"{g.prefix}loop{len(g.nodes)}.", g)
    names = [body.prefix + name for name in ("turn", "more", "entry", "node", "share")]
    entry, node, share = names[2:]
    start = body("Mul", body("Div", entry, n_roots), width)
    value = body("Gather", cells, body("Add", start, body("Gather", np.maximum(slots, 0), node)))
    above = body("Cast", body("Greater", value, body("Gather", thresholds, node)), to=INT64)
    way = body("Where", body("Equal", value, value), above, 2)
    onward = np.column_stack([low, np.where(forks, low, high), missing]).ravel()
    state = [entry, body("Gather", onward, body("Add", body("Mul", node, 3), way)), share]
    if forks.any():  # Each entry becomes two in place; the second is kept where a fork has a further branch.
        state[2] = body("Mul", share, body("Gather", np.where(forks, thresholds, 1.0), node))
        further = [entry, body("Gather", np.where(forks & (high != own), high, -1), node), share]
        state = [body.flat(body("Concat", *map(body.column, two), axis=1)) for two in zip(state, further, strict=True)]
        kept = body("GreaterOrEqual", state[1], 0)
        state = [body("Compress", each, kept) for each in state]
    more = body("Less", body("ReduceMin", body("Concat", state[1], [n_nodes], axis=0), keepdims=0), n_nodes)
    types: list[tuple[int, list[Any]]] = [(INT64, []), (BOOL, []), (INT64, [None]), (INT64, [None]), (DOUBLE, [None])]
    results = [more, *(body("Identity", each) for each in state)]
    loop = helper.make_graph(
        body.nodes,
        "descend",
        [helper.make_tensor_value_info(name, *kind) for name, kind in zip(names, types, strict=True)],
        [helper.make_tensor_value_info(name, *kind) for name, kind in zip(results, types[1:], strict=True)],
    )
    entries = g("Range", 0, g("Squeeze", g("Mul", g("Shape", x, end=1), n_roots)), 1)
    roots = g("Gather", place(tables["ROOT"][trees]), g("Mod", entries, n_roots))
    entry, node, share = g.several(3, "Loop", "", True, entries, roots, g("Expand", 1.0, g("Shape", roots)), body=loop)
    scales = g("Gather", tables["SCALE"][trees], g("Mod", entry, n_roots))
    return g("Div", entry, n_roots), g("Sub", node, n_nodes), g("Mul", scales, share)


def _formulas(g: _Graph, program: Program, x: str | None, answers: str) -> str:
    """Each entry's number. `x` has the entry's row, unless all the formulas are constants."""
    formulas = [step for step in program.steps if isinstance(step, Formula)]
    total = g("Gather", [each.constant for each in formulas], answers)
    if x is None:
        return total
    for k in range(max(len(each.terms) for each in formulas)):
        terms = [each.terms[k] if k < len(each.terms) else (0, 0.0, 0.0) for each in formulas]
        slot, coefficient, centre = (g("Gather", list(part), answers) for part in zip(*terms, strict=True))
        value = g.flat(g("GatherElements", x, g.column(slot), axis=1))
        counts = g("And", g("Less", g("Abs", value), np.inf), g("Not", g("Equal", coefficient, 0.0)))
        total = g("Where", counts, g("Add", total, g("Mul", coefficient, g("Sub", value, centre))), total)
    low, high = (g("Gather", [each[end] for each in formulas], answers) for end in (2, 3))
    return g("Where", g("Greater", total, high), high, g("Where", g("GreaterOrEqual", total, low), total, low))
