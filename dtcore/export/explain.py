"""Why a row gets its answer, in words."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import MISSING, UNSEEN, Frame, Sets, dense_column
from dtcore.data.schema import Schema
from dtcore.export.subject import Subject, bare, score_names
from dtcore.export.text import MAX_LEVELS, costs_text, function_text, node_answers
from dtcore.rules.rule_list import RuleList
from dtcore.tree.arrays import Asks
from dtcore.tree.describe import branch_labels
from dtcore.tree.linear import LinearTree
from dtcore.tree.query import show_name, show_threshold
from dtcore.tree.reach import reach
from dtcore.tree.reasons import weightiest
from dtcore.tree.shapley import SumShapley
from dtcore.tree.tree import Tree
from dtcore.tree.tree_sum import TreeSum

MAX_PARTS = 5
"""The leaves shown of a row that goes down several branches."""
MAX_COLUMNS = 10
"""Those named in a boosted model's account of a row."""
MAX_TREES, FIRST_TREES = 10, 3
"""Of an ensemble of more than MAX_TREES, only the first few are shown."""

Describer: TypeAlias = Callable[[int, int], str]
"""What to say of a cell, given its column and row; nothing of a set that is present."""


def explain(subject: Subject, frame: Frame, predicted: list[Any], n_threads: int) -> list[str]:
    """A line for each row. A row that several trees or leaves answer has a line for each, then the prediction."""
    model, target = subject.model, show_name(subject.target or "y")
    if isinstance(model, RuleList):
        numbers = model.match(frame).tolist()
        used = sorted(set(numbers))
        rules = dict(zip(used, model.rules(subject.labels, subject.target, used), strict=True))
        default = len(model) - 1
        openings = {i: "no rule holds" if i == default else f"rule {i + 1} is the first that holds" for i in used}
        return [f"{openings[i]}: {rules[i]}" for i in numbers]
    describe = _describer(subject.schema, frame)
    lines: list[list[str]] = [[] for _ in range(frame.n_rows)]
    if isinstance(model, TreeSum):
        lines = _accounts(subject, model, frame, predicted, describe, n_threads)
    else:
        trees = subject.trees()
        shown = trees if len(trees) <= MAX_TREES else trees[:FIRST_TREES]
        for heading, tree in shown:
            for row, parts in zip(lines, _paths(subject, tree, frame, describe), strict=True):
                row += [f"{heading}: {part}" if heading else part for part in parts]
        if len(trees) > 1:
            left_out = f"{len(trees) - len(shown):,} more trees are not shown. " if len(shown) < len(trees) else ""
            for row in lines:
                row.append(f"{left_out}For the columns that weigh most over all the trees, call reasons(X)")
    for row, answer in zip(lines, predicted, strict=True):
        if len(row) > 1 or isinstance(model, LinearTree):
            row.append(f"In all, {target} = {show_name(str(answer)) if subject.classes else format(answer, '.10g')}")
    opening = [] if subject.costs is None else [costs_text(subject)]
    return ["\n".join(opening + row) for row in lines]


def _accounts(
    subject: Subject, model: TreeSum, frame: Frame, predicted: list[Any], describe: Describer, n_threads: int
) -> list[list[str]]:
    """For each row, the Shapley values of its score by column or word. Of many classes, it is the predicted one's."""
    shapley, names = SumShapley(model, by_word=True), score_names(model, subject)
    codes = {label: code for code, label in enumerate(subject.classes)}
    scores = np.array([codes[label] if shapley.by_class else 0 for label in predicted], np.intp)
    starts, n_columns = shapley.expected, len(shapley.columns)

    def cause(row: int, player: int) -> str:
        if player >= n_columns:
            return _word_cause(subject.schema, frame, row, *shapley.words[player - n_columns])
        column = int(shapley.columns[player])
        name, value = show_name(subject.schema.label(column)), describe(column, row)
        return f"as {name} is {value}" if value else f"from {name}"

    def account(row: int, players: NDArray[np.intp], moves: NDArray[np.float64]) -> list[str]:
        players, moves, start = players[moves != 0], moves[moves != 0], starts[scores[row]]
        lines = [f"For an average row, {names[scores[row]]} is {start:.6g}"]
        lines += [
            f"{move:+.6g} {cause(row, k)}" for k, move in zip(players[:MAX_COLUMNS].tolist(), moves, strict=False)
        ]
        if len(rest := players[MAX_COLUMNS:]):
            counts = {"column": np.count_nonzero(rest < n_columns), "word": np.count_nonzero(rest >= n_columns)}
            others = " and ".join(f"{n:,} more {what}{'s' * int(n > 1)}" for what, n in counts.items() if n)
            lines.append(f"{moves[MAX_COLUMNS:].sum():+.6g} from {others}")
        return [*lines, f"So for this row it is {start + moves.sum():.6g}"]

    found: list[list[str]] = [[] for _ in predicted]

    def use(rows: NDArray[np.intp], values: NDArray[np.float64]) -> None:
        for row, players, moves in zip(
            rows.tolist(), *weightiest(values, values.shape[1], abs(starts).max()), strict=True
        ):
            found[row] = account(row, players, moves)

    shapley.visit(frame, scores, n_threads, use)
    return found


def _word_cause(schema: Schema, frame: Frame, row: int, column: int, code: int) -> str:
    texts, name, word = frame.columns[column], show_name(schema.label(column)), schema.columns[column].levels[code]
    assert isinstance(texts, Sets)
    if texts.missing[row]:
        return f"from {word!r}, as {name} is missing"
    return f"as {word!r} is {'in' if code in texts.items[texts.start[row] : texts.start[row + 1]] else 'not in'} {name}"


def _describer(schema: Schema, frame: Frame) -> Describer:
    cells = cache(lambda column: dense_column(frame, schema, column))

    def describe(column: int, row: int) -> str:
        held, described = cells(column), schema.columns[column]
        if isinstance(held, Sets):
            return "missing" if held.missing[row] else ""
        if described.kind == "numeric":
            return "missing" if math.isnan(held[row]) else show_threshold(float(held[row]), described.datetime)
        if (code := int(held[row])) in (MISSING, UNSEEN):
            return "missing" if code == MISSING else "a new category"
        return repr(described.levels[code]) if code < len(described.levels) else "a rare category"

    return describe


def _paths(subject: Subject, model: Tree | LinearTree, frame: Frame, describe: Describer) -> list[list[str]]:
    tree = bare(model)
    a, target = tree.arrays, show_name(subject.target or "y")
    answers, parents = node_answers(tree, subject.classes, tree.node_count, subject.costs), tree.parent.tolist()
    labels = cache(lambda node: branch_labels(a, tree.schema, node, MAX_LEVELS))

    def sentence(row: int, end: int) -> str:
        answer = function_text(model, end) if isinstance(model, LinearTree) else answers[end]
        clauses = []
        if a.n_children[end]:
            column = int(a.column[end])
            clauses.append(f"the path stops, as {show_name(tree.schema.label(column))} is {describe(column, row)}")
        while end:
            node = parents[end]
            label, value = labels(node)[end - tree.first_child[node]], describe(int(a.column[node]), row)
            if value == "missing" and a.asks[node] != Asks.MISSING:
                label = f"{label} is assumed (it is missing)"
            elif value and a.asks[node] != Asks.MISSING and not label.endswith(f"== {value}"):
                label = f"{label} (it is {value})"
            clauses.append(label)
            end = node
        return f"{', then '.join(reversed(clauses)) or 'nothing is asked'}, so {target} = {answer}"

    nodes, start, shares = reach(tree, frame)
    found = []
    for row in range(frame.n_rows):
        if start is None or shares is None or start[row + 1] - start[row] == 1:
            found.append([sentence(row, int(nodes[row if start is None else start[row]]))])
            continue
        order = start[row] + np.argsort(-shares[start[row] : start[row + 1]], kind="stable")
        parts = [f"{shares[k]:.1%} of the row: {sentence(row, int(nodes[k]))}" for k in order[:MAX_PARTS]]
        if len(rest := order[MAX_PARTS:]):
            parts.append(f"{shares[rest].sum():.1%} of the row: {len(rest):,} more leaves")
        found.append(parts)
    return found
