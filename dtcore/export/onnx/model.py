"""The ONNX file: its inputs, the prediction, and its outputs."""

from typing import Any

import numpy as np

from dtcore.data.schema import unused_name
from dtcore.export.onnx.graph import BOOL, DOUBLE, INT64, STRING, Graph, Versions
from dtcore.export.onnx.inputs import coded_from_one, read_inputs
from dtcore.export.onnx.prediction import Operators, predict
from dtcore.export.program import ExportError, Program, checked_text

_LABEL_TYPES = {"O": STRING, "b": BOOL, "i": INT64, "f": DOUBLE}


def to_onnx(program: Program, missing_text: str = "", tree_operator: bool = True) -> bytes:
    """The bytes of the model. In a column of strings, `missing_text` stands for a missing value.

    Without `tree_operator` the graph is much slower, and older runtimes can run it.
    """
    if not isinstance(tree_operator, bool | np.bool_):
        raise ValueError(f"tree_operator must be True or False, not {tree_operator!r}")
    prefix = "_"
    while any(each.name.startswith(prefix) for each in program.inputs):
        prefix += "_"
    g, program = Graph(prefix), coded_from_one(program)
    inputs, cells = read_inputs(g, program, missing_text)
    operators = Operators.of(program, cells.slots) if tree_operator else None
    values, best = predict(g, program, cells, operators)
    taken = {each.name for each in inputs}
    outputs: dict[str, tuple[str, int, list[Any]]]
    if best is None:
        outputs = {unused_name("prediction", taken): (g.flat(values), DOUBLE, ["rows"])}
    else:
        outputs = {
            unused_name("label", taken): (*_label(g, program, best), ["rows"]),
            unused_name("probabilities", taken): (values, DOUBLE, ["rows", len(program.classes)]),
        }
    return g.file(inputs, outputs, _versions(program, operators))


def _versions(program: Program, operators: Operators | None) -> Versions:
    opset = 20 if any(each.kind == "text" for each in program.inputs) else 18
    if operators is None:
        return Versions(9, opset, 4)
    # Format 10 would do. But ONNX Runtime 1.21 to 1.23 misread some sets and some roots of the tree operator, and
    # would answer wrongly. They refuse format 12.
    return Versions(12, opset, 5)


def _label(g: Graph, program: Program, best: str) -> tuple[str, int]:
    """The class of each code, and its type."""
    if isinstance(program.classes[0], str):
        labels = np.array([checked_text(str(label), "ONNX") for label in program.classes], object)
    else:
        labels = np.array(program.classes)
        if labels.dtype.kind not in "bif" or labels.tolist() != program.classes:
            raise ExportError("the classes are beyond ONNX's int64")
    are_codes = labels.dtype.kind == "i" and program.classes == list(range(len(labels)))
    return best if are_codes else g("Gather", labels, best), _LABEL_TYPES[labels.dtype.kind]
