"""Writing an ONNX graph, one operator at a time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

try:
    from onnx import TensorProto, helper, numpy_helper
except ImportError as error:
    raise ImportError("the onnx format needs the onnx package, which comes with dtcore's `onnx` extra") from error

DOUBLE, FLOAT, INT64 = TensorProto.DOUBLE, TensorProto.FLOAT, TensorProto.INT64
BOOL, STRING = TensorProto.BOOL, TensorProto.STRING


class Versions(NamedTuple):
    """Of the file's format, the standard operators and those of `ai.onnx.ml`."""

    ir: int
    opset: int
    ml: int


def tensor(array: NDArray[Any]) -> Any:
    """As the attribute of an operator."""
    return numpy_helper.from_array(array)


def declared(name: str, element: int, shape: list[Any] | None) -> Any:
    """An input or output of a graph."""
    return helper.make_tensor_value_info(name, element, shape)


class Graph:
    """Calling it adds an operator. An operand is the name of a value, or a constant."""

    def __init__(self, prefix: str, outer: "Graph | None" = None) -> None:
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

    def inner(self, name: str) -> "Graph":
        """For the body of a Loop or a branch of an If. It can read this graph's values."""
        return Graph(f"{self.prefix}{name}{len(self.nodes)}.", self)

    def body(self, inputs: list[Any], outputs: list[Any]) -> Any:
        """An inner graph, as the attribute of its operator."""
        return helper.make_graph(self.nodes, self.prefix, inputs, outputs)

    def either(
        self, condition: str, yes: "Graph", if_yes: list[str], no: "Graph", if_no: list[str], types: Sequence[int]
    ) -> list[str]:
        """An If: the values of the one inner graph that runs."""
        then_branch, else_branch = (
            branch.body([], [declared(name, element, None) for name, element in zip(names, types, strict=True)])
            for branch, names in ((yes, if_yes), (no, if_no))
        )
        return self.several(len(types), "If", condition, then_branch=then_branch, else_branch=else_branch)

    def file(self, inputs: list[Any], outputs: dict[str, tuple[str, int, list[Any]]], versions: Versions) -> bytes:
        """`outputs` has the value, the type and the shape of each name. No inner graph may read those values."""
        names = {value: name for name, (value, _, _) in outputs.items()}
        for node in self.nodes:  # An Identity would add to the time of every call.
            for values in (node.input, node.output):
                values[:] = [names.get(value, value) for value in values]
        results = [declared(name, element, shape) for name, (_, element, shape) in outputs.items()]
        model = helper.make_model(
            helper.make_graph(self.nodes, "dtcore", inputs, results, self.constants),
            opset_imports=[helper.make_opsetid("", versions.opset), helper.make_opsetid("ai.onnx.ml", versions.ml)],
            ir_version=versions.ir,
            producer_name="dtcore",
        )
        return bytes(model.SerializeToString())
