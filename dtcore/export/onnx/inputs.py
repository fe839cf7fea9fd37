"""The inputs of an ONNX graph, and how they become one matrix of numbers."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dtcore.data.instants import to_iso
from dtcore.data.levels import EXACT_INTEGERS
from dtcore.export.onnx.graph import DOUBLE, FLOAT, STRING, Graph, declared, tensor
from dtcore.export.patterns import WordPatterns
from dtcore.export.program import ABSENT, OTHER, Choice, Contains, Cut, ExportError, Input, Program, checked_text
from dtcore.export.tables import first_slots

MAX_WORDS, MAX_LETTERS = 5000, 100
"""Each word is a regular expression, which takes memory to compile and a pass over the text."""


class Cells(NamedTuple):
    """Rows x slots of float64. A category is its code, and NaN is missing."""

    matrix: str
    slots: list[int]
    """Where each of the program's inputs starts in a row, and then where the derived numbers do."""


def coded_from_one(program: Program) -> Program:
    """The same program with no category of code 0, which onnx's reference evaluator takes for the end of a set."""
    inputs = [
        replace(each, codes={level: code + 1 for level, code in each.codes.items()})
        if each.kind == "category"
        else each
        for each in program.inputs
    ]
    steps = [
        step._replace(codes=tuple(code + 1 for code in step.codes)) if isinstance(step, Choice) else step
        for step in program.steps
    ]
    return replace(program, inputs=inputs, steps=steps)


def read_inputs(g: Graph, program: Program, missing_text: str) -> tuple[list[Any], Cells]:
    """The graph's inputs, and the matrix of numbers made of them."""
    if not program.inputs or (not program.named and all(each.kind == "number" for each in program.inputs)):
        slots = [*(each.column for each in program.inputs), program.n_columns]
        return [declared("X", DOUBLE, ["rows", program.n_columns])], Cells("X", slots)
    inputs, columns = [], []
    for index, each in enumerate(program.inputs):
        if each.kind == "set":
            raise ExportError(f"column {each.name!r} holds sets, and ONNX has no tensor with rows of unequal length")
        if not checked_text(each.name, "ONNX"):
            raise ExportError("an ONNX input cannot have an empty name")
        textual = each.kind == "text" or any(isinstance(level, str) for level in each.known)
        inputs.append(declared(each.name, STRING if textual else DOUBLE, ["rows"]))
        if each.kind == "text":
            columns.append(_words(g, program, index, missing_text))
        else:
            columns.append(g.column(_codes(g, each, textual, missing_text) if each.kind == "category" else each.name))
    return inputs, Cells(g("Concat", *columns, axis=1), first_slots(program))


def _words(g: Graph, program: Program, index: int, missing_text: str) -> str:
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


def _codes(g: Graph, each: Input, textual: bool, missing_text: str) -> str:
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
        numbers = tensor(np.array([*codes], np.float64))
        found = g("LabelEncoder", value, keys_tensor=numbers, values_int64s=[*codes.values()], **options)
        return g("Where", g("Equal", found, ABSENT), otherwise, found)

    otherwise: str | int = OTHER
    if singles := {key[1]: code for key, code in entries if isinstance(key, tuple) and key[0] == "single"}:
        otherwise = find(g("Cast", g("Cast", each.name, to=FLOAT), to=DOUBLE), singles, OTHER)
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
