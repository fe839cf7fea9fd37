"""From the matrix of numbers to the prediction, by the tree operator wherever that is exact, and else by the loop.

A class may hang on the last bit of a sum, and the tree operator adds in an order that follows the runtime's threads.
So a row whose best two classes are within rounding of each other is added up again: the operator gives each tree's
answer apart, and CumSum adds those in the model's order. Where the operator cannot add, since a leaf holds only one
number, all rows take that way.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.export.onnx.graph import DOUBLE, INT64, Graph, declared
from dtcore.export.onnx.inputs import Cells
from dtcore.export.onnx.loop import walk
from dtcore.export.onnx.tree_operator import TreeOperator
from dtcore.export.program import Answer, Distribution, ExportError, Formula, Program
from dtcore.export.tables import flatten
from dtcore.kernels.predict.link import LARGEST_EXPONENT
from dtcore.tree.costs import TIE_FACTOR, TIE_OFFSET, Costs

MAX_CELLS = 100_000_000
"""Of answers x classes. An ONNX file holds 2 GB."""
_FEW_CLASSES, _FEW_ROWS = 16, 128
"""Past both, probabilities are added up a tree at a time. With few classes, asking costs one row more than it saves."""


class Prediction(NamedTuple):
    values: str
    """Rows x outputs: the probabilities, or the one number."""
    best: str | None = None
    """The code of each row's class."""


class Operators(NamedTuple):
    """For the program's roots, and for its derived numbers."""

    trees: TreeOperator
    derived: TreeOperator | None

    @classmethod
    def of(cls, program: Program, slots: list[int]) -> "Operators | None":
        """None if the tree operator cannot hold the program."""
        derived = TreeOperator(program, program.derived, slots) if program.derived else None
        both = cls(TreeOperator(program, program.roots, slots), derived)
        return both if all(each.is_complete for each in both if each) else None


def predict(g: Graph, program: Program, cells: Cells, operators: Operators | None) -> Prediction:
    """Without `operators`, all is done by the loop."""
    if program.link is not None:
        return _linked(g, program, _scores(g, program, cells, operators))
    if operators is not None and (sums := _summed_by_operator(g, program, cells, operators.trees)):
        return _averaged(g, program, sums)
    table = _probabilities(program) if program.classes else None
    if operators is None:
        return _by_loop(g, program, cells, table)
    answers = _answers(g, program, cells.matrix, operators.trees)
    prediction = _from_answers(g, program, cells, table, answers)
    return _with_spread_rows(g, program, cells, table, answers, prediction) if program.forks else prediction


def _summed_by_operator(g: Graph, program: Program, cells: Cells, trees: TreeOperator) -> str | None:
    """Rows x outputs, if the operator can add the answers up by itself."""
    if program.forks or not trees.can_sum:
        return None
    if not program.classes:
        return None if _is_linear(program) else trees.sums(g, cells.matrix, _constants(program))
    if len(program.roots) == 1:  # Its class is the label of its answer.
        return None
    leaves = {i: step for i, step in enumerate(program.steps) if isinstance(step, Distribution)}
    if _adds_exactly(program) and all(len(step.classes) == 1 and step.trust == 1 for step in leaves.values()):
        votes = np.zeros(len(program.steps), np.intp)
        votes[list(leaves)] = [step.classes[0] for step in leaves.values()]
        return trees.sums(g, cells.matrix, np.ones(len(votes)), votes)
    if len(program.classes) != 2 or program.costs is not None:
        return None
    return _two_sums(g, program, cells.matrix, trees, list(leaves))


def _two_sums(g: Graph, program: Program, x: str, trees: TreeOperator, leaves: list[int]) -> str:
    """Of two classes' probabilities. A leaf holds one number, so the operator adds up the second class's lead."""
    table, leads, total = _probabilities(program), np.zeros(len(program.steps)), program.total
    leads[leaves] = table[:, 1] - table[:, 0]
    lead = trees.sums(g, x, leads)
    if not _adds_exactly(program):
        lead = g("Clip", lead, -total, total)  # In another order, the scales may add up to more than their total.

    def quickly(g: Graph) -> str:
        return g("Gemm", lead, [[-0.5, 0.5]], [total / 2, total / 2])

    def in_order(g: Graph, x: str) -> str:
        return _sum_probabilities(g, table, np.array(program.scales), _answers(g, program, x, trees))

    return _with_ties_in_order(g, x, lead, _rounding(program, total), quickly, in_order)


def _adds_exactly(program: Program) -> bool:
    """Whether the scales are all one power of two, so that no sum of them is rounded."""
    return len(set(program.scales)) == 1 and math.frexp(program.scales[0])[0] == 0.5


def _rounding(program: Program, size: float) -> float:
    """More than any order of addition can change a lead, if no partial sum is above `size`."""
    return 8 * (len(program.roots) + 100) * math.ulp(1.0) * size


def _answers(g: Graph, program: Program, x: str, trees: TreeOperator) -> str:
    """Rows x roots. It counts the program's answers only, and has -1 for a fork."""
    is_answer = np.array([isinstance(step, Answer) for step in program.steps])
    return g("Cast", trees.each(g, x, np.where(is_answer, is_answer.cumsum() - 1.0, -1.0)), to=INT64)


def _with_ties_in_order(
    g: Graph, x: str, lead: str, rounding: float, quickly: Callable[[Graph], str], in_order: Callable[[Graph, str], str]
) -> str:
    """Rows x classes: what `quickly` gives, but for the rows whose lead, one in each row, may be only rounding."""
    gaps, some, none = g("Abs", lead), g.inner("tied"), g.inner("clear")
    rows = some.flat(some("NonZero", some("LessOrEqual", some.flat(gaps), rounding)))
    mended = some("ScatterND", quickly(some), some.column(rows), in_order(some, some("Gather", x, rows)))
    any_tied = g("LessOrEqual", g("ReduceMin", gaps, keepdims=0), rounding)
    return g.either(any_tied, some, [mended], none, [quickly(none)], [DOUBLE])[0]


def _from_answers(
    g: Graph, program: Program, cells: Cells, table: NDArray[np.float64] | None, answers: str
) -> Prediction:
    """`answers` is rows x roots, and counts the program's answers only."""
    scales = np.array(program.scales)
    if table is None:
        x = cells.matrix if _is_linear(program) else None  # A model tree has one root, so an entry is a row.
        values = g("Reshape", _formulas(g, program, x, cells.slots, g.flat(answers)), [-1, len(scales), 1])
        return _averaged(g, program, _sum_in_order(g, g("Mul", values, scales[:, None])))
    if len(scales) > 1:
        return _averaged(g, program, _sum_probabilities(g, table, scales, answers))
    answers = g.flat(answers)
    return Prediction(g("Gather", table * scales[0] / program.total, answers), g("Gather", _labels(program), answers))


def _sum_probabilities(g: Graph, table: NDArray[np.float64], scales: NDArray[np.float64], answers: str) -> str:
    """Rows x classes. With many of both, trees are added one at a time, so as not to hold rows x trees x classes."""
    n_classes, are_equal = table.shape[1], (scales == scales[0]).all()
    lookup, factors = g.constant(table * scales[0] if are_equal else table), scales[:, None]

    def terms(g: Graph, answers: str, factors: Any) -> str:
        values = g("Gather", lookup, answers)
        return values if are_equal else g("Mul", values, factors)

    if n_classes <= _FEW_CLASSES:
        return _sum_in_order(g, terms(g, answers, factors))
    few, many = g.inner("few"), g.inner("many")
    step, n_rows = many.inner("tree"), g("Shape", answers, end=1)
    total, answer, factor = (step.prefix + name for name in ("total", "answer", "factor"))
    added = step("Add", total, terms(step, answer, factor))
    states = [declared(total, DOUBLE, None), declared(answer, INT64, None), declared(factor, DOUBLE, None)]
    body = step.body(states, [declared(added, DOUBLE, None)])
    zeros = many("Expand", 0.0, many("Concat", n_rows, [n_classes], axis=0))
    by_tree = many("Scan", zeros, many("Transpose", answers), factors, body=body, num_scan_inputs=2)
    at_once = _sum_in_order(few, terms(few, answers, factors))
    return g.either(g("Greater", n_rows, _FEW_ROWS), many, [by_tree], few, [at_once], [DOUBLE])[0]


def _with_spread_rows(
    g: Graph, program: Program, cells: Cells, table: NDArray[np.float64] | None, answers: str, others: Prediction
) -> Prediction:
    """The loop answers anew for the rows that met a fork, whose answer is -1. It does not start if none did."""
    rows = g.flat(g("NonZero", g("Less", g("ReduceMin", answers, [1], keepdims=0), 0)))
    kept = [each for each in others if each is not None]
    some, none = g.inner("spread"), g.inner("whole")
    anew = _by_loop(some, program, cells._replace(matrix=some("Gather", cells.matrix, rows)), table)
    mended = [some("ScatterND", old, some.column(rows), new) for old, new in zip(kept, anew, strict=False)]
    unchanged, any_spread = [none("Identity", each) for each in kept], g("Greater", g("Size", rows), 0)
    return Prediction(*g.either(any_spread, some, mended, none, unchanged, [DOUBLE, INT64][: len(kept)]))


def _by_loop(g: Graph, program: Program, cells: Cells, table: NDArray[np.float64] | None) -> Prediction:
    n_rows = g("Shape", cells.matrix, end=1)
    rows, answers, shares = walk(g, flatten(program, cells.slots), slice(None), cells.matrix)
    if table is not None:
        values = g("Gather", table, answers)
    else:
        x = g("Gather", cells.matrix, rows) if _is_linear(program) else None
        values = g.column(_formulas(g, program, x, cells.slots, answers))
    values = g("Mul", g.column(shares), values)
    zeros = g("Expand", 0.0, g("Concat", n_rows, [len(program.classes) or 1], axis=0))
    sums = g("ScatterElements", zeros, g("Expand", g.column(rows), g("Shape", values)), values, reduction="add")
    out, best = _averaged(g, program, sums)
    if best is None:
        return Prediction(out)
    none = g("Expand", 0, n_rows)
    counts = g("ScatterElements", none, rows, g("Expand", 1, g("Shape", rows)), reduction="add")
    alone = g("ScatterElements", none, rows, g("Gather", _labels(program), answers), reduction="add")
    return Prediction(out, g("Where", g("Equal", counts, 1), alone, best))


def _averaged(g: Graph, program: Program, sums: str) -> Prediction:
    out = sums if program.total == 1 else g("Div", sums, program.total)
    return Prediction(out, _choose(g, program, out, out) if program.classes else None)


def _scores(g: Graph, program: Program, cells: Cells, operators: Operators | None) -> str:
    """Rows x scores, of a program with a link. It has no forks, so a row reaches one constant from each root."""
    x, constants, n_derived = cells.matrix, _constants(program), len(program.derived)
    if operators is None:
        tables = flatten(program, cells.slots)

        def reached(roots: slice, x: str) -> str:
            answers = walk(g, tables, roots, x)[1]
            return g("Reshape", g("Gather", tables["CONSTANT"], answers), [-1, len(tables["ROOT"][roots])])

        if n_derived:
            x = g("Concat", x, reached(slice(n_derived), x), axis=1)
        return _sum_steps(g, program, reached(slice(n_derived, None), x))
    trees, n_classes = operators.trees, len(program.classes)
    if operators.derived is not None:
        x = g("Concat", x, operators.derived.each(g, x, np.where(constants < 0, np.nan, constants)), axis=1)

    def in_order(g: Graph, x: str) -> str:
        return _sum_steps(g, program, trees.each(g, x, constants))

    if not trees.can_sum or n_classes == 1 or program.costs is not None:
        return in_order(g, x)
    if not n_classes:
        return trees.sums(g, x, constants)
    rounding = _rounding(program, trees.most(constants))
    if n_classes == 2:
        lead = trees.sums(g, x, constants)
        return _with_ties_in_order(g, x, lead, rounding, lambda g: g("Pad", lead, [0, 1, 0, 0]), in_order)
    scores = trees.scores(g, x, constants)
    # TopK would give the lead itself, but on no rows it crashes ONNX Runtime 1.26.
    is_near = g("LessOrEqual", g("Sub", g("ReduceMax", scores, [1]), scores), rounding)
    lead = g("Where", g("Greater", g("ReduceSum", g("Cast", is_near, to=DOUBLE), [1]), 1.0), 0.0, np.inf)
    return _with_ties_in_order(g, x, lead, rounding, lambda g: g("Identity", scores), in_order)


def _sum_steps(g: Graph, program: Program, steps: str) -> str:
    """From rows x roots to rows x scores."""
    n_scores = len(set(program.outputs))
    scores = _sum_in_order(g, g("Reshape", steps, [-1, len(program.roots) // n_scores, n_scores]))
    return g("Pad", scores, [0, 1, 0, 0]) if program.link == "logistic" else scores


def _linked(g: Graph, program: Program, scores: str) -> Prediction:
    if not program.classes:
        return Prediction(g("Exp", g("Min", scores, float(LARGEST_EXPONENT))) if program.link == "exp" else scores)
    odds = g("Exp", g("Sub", scores, g("ReduceMax", scores, [1])))
    out = g("Div", odds, g("ReduceSum", odds, [1]))
    return Prediction(out, _choose(g, program, scores, out))


def _sum_in_order(g: Graph, terms: str) -> str:
    """Of rows x terms x outputs. ReduceSum is free to add in any order."""
    return g("Gather", g("CumSum", terms, 1), -1, axis=1)


def _choose(g: Graph, program: Program, scores: str, probabilities: str) -> str:
    ranked = scores if program.costs is None else _cheapest(g, program.costs, probabilities)
    return g("ArgMax", ranked, axis=1, keepdims=0)


def _cheapest(g: Graph, costs: Costs, probabilities: str) -> str:
    """Rows x classes: 1 for the classes that tie for the least expected cost, and 0 for the others."""
    charges = g("Mul", g("Gather", probabilities, costs.true, axis=1), -costs.surcharges)
    charged = g("Expand", costs.predicted, g("Shape", charges))
    merits = g("ScatterElements", probabilities, charged, charges, axis=1, reduction="add")
    least = g("Sub", g("Mul", g("ReduceMax", merits, [1]), TIE_FACTOR), TIE_OFFSET)
    return g("Cast", g("GreaterOrEqual", merits, least), to=DOUBLE)


def _probabilities(program: Program) -> NDArray[np.float64]:
    """Answers x classes."""
    answers = [i for i, step in enumerate(program.steps) if isinstance(step, Distribution)]
    if len(answers) * len(program.classes) > MAX_CELLS:
        raise ExportError(f"ONNX needs a table of leaves x classes, and this one would pass {MAX_CELLS:,} cells")
    return np.array([program.probabilities(i, range(len(program.classes))) for i in answers])


def _labels(program: Program) -> list[int]:
    """By answer."""
    return [step.label for step in program.steps if isinstance(step, Distribution)]


def _constants(program: Program) -> NDArray[np.float64]:
    """By step."""
    return np.array([step.constant if isinstance(step, Formula) else 0.0 for step in program.steps])


def _is_linear(program: Program) -> bool:
    """Whether some answer is more than its constant."""
    return any(isinstance(step, Formula) and step != Formula(step.constant) for step in program.steps)


def _formulas(g: Graph, program: Program, x: str | None, slots: list[int], answers: str) -> str:
    """Each entry's number. `x` has the entry's row, or is None if all the formulas are constants."""
    formulas = [step for step in program.steps if isinstance(step, Formula)]
    total = g("Gather", [each.constant for each in formulas], answers)
    if x is None:
        return total
    for k in range(max(len(each.terms) for each in formulas)):
        terms = [each.terms[k] if k < len(each.terms) else (0, 0.0, 0.0) for each in formulas]
        inputs, *factors = zip(*terms, strict=True)
        slot, coefficient, centre = (g("Gather", part, answers) for part in ([slots[i] for i in inputs], *factors))
        value = g.flat(g("GatherElements", x, g.column(slot), axis=1))
        counts = g("And", g("Less", g("Abs", value), np.inf), g("Not", g("Equal", coefficient, 0.0)))
        total = g("Where", counts, g("Add", total, g("Mul", coefficient, g("Sub", value, centre))), total)
    low, high = (g("Gather", [each[end] for each in formulas], answers) for end in (2, 3))
    return g("Where", g("Greater", total, high), high, g("Where", g("GreaterOrEqual", total, low), total, low))
