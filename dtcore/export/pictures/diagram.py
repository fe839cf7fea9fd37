"""The boxes and arrows of a model, cut down to size, whatever draws them."""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from dtcore.export.pictures.labels import NEW_NOTE, Labels
from dtcore.export.pictures.palette import COLOURS, TRACK, Palette
from dtcore.export.subject import Subject, bare, verdicts
from dtcore.export.text import costs_text, function_text, rounded_means, size_text
from dtcore.kernels.predict.walk import sum_up
from dtcore.rules.rule_list import RuleList, clauses
from dtcore.tree.arrays import SPREAD
from dtcore.tree.linear import LinearTree
from dtcore.tree.tree import Tree
from dtcore.tree.tree_sum import TreeSum

MAX_LEVELS = 6
"""The categories on an arrow, unless more are asked for."""
_DRAWN_TERMS = 3
"""Of a model tree's function."""
_SPREAD_NOTE = "A row that lacks the value asked for goes down every branch, in part."


class View(NamedTuple):
    """The options that all pictures share."""

    max_depth: int | None = None
    max_leaves: int | None = None
    tree: int = 0
    max_levels: int | None = MAX_LEVELS
    class_names: Any = None
    pos_label: Any = None


class Arrow(NamedTuple):
    target: int
    label: str
    """Short, to be read with the box that it leaves."""
    condition: str = ""
    """In full."""


@dataclass
class Box:
    """A node, a rule's condition or its answer. An arrow's target comes later in the diagram."""

    question: str = ""
    answer: str = ""
    brief: str = ""
    """What a drawing shows in place of a long answer."""
    rate: float | None = None
    """The probability of the diagram's `outcome`."""
    size: str = ""
    bar: list[tuple[str, float]] = field(default_factory=list)
    """Colours and their shares: of the classes, or of the targets' range, with one deviation about the mean marked."""
    note: str = ""
    """What has been cut away."""
    arrows: list[Arrow] = field(default_factory=list)


class Diagram(NamedTuple):
    subject: Subject
    """With any class names in place of the classes."""
    boxes: list[Box]
    legend: list[tuple[str, str]]
    """Colours and what they stand for."""
    outcome: str = ""
    """What the boxes' rates are of, as "churn = yes"."""
    caption: str = ""
    rules: list[list[int]] | None = None
    """In a list, the boxes of each rule: its conditions, then its answer."""
    footnotes: tuple[str, ...] = ()


def diagram(subject: Subject, view: View) -> Diagram:
    """A list's first rules, or the best splits of one of the trees."""
    return next(diagrams(subject, view))


def diagrams(subject: Subject, view: View) -> Iterator[Diagram]:
    """That of a list, or one for each tree from `view.tree` on."""
    for name, least in (("max_depth", 0), ("max_leaves", 1), ("tree", 0), ("max_levels", 1)):
        if (limit := getattr(view, name)) is not None and not (isinstance(limit, int | np.integer) and limit >= least):
            raise ValueError(f"{name} must be a whole number of at least {least}, not {limit!r}")
    palette = Palette(subject, view.class_names, view.pos_label)
    if isinstance(subject.model, RuleList):
        limits = [each for each in (view.max_depth, view.max_leaves, len(subject.model) - 1) if each is not None]
        yield _list_diagram(palette, subject.model, min(limits))
        return
    trees = palette.subject.trees()
    if view.tree >= len(trees):
        raise ValueError(f"tree must be below {len(trees)}, the number of trees, not {view.tree}")
    for heading, model in trees[view.tree :]:
        yield _tree_diagram(palette, model, view)._replace(caption=heading)


def _shown(tree: Tree, max_depth: int | None, max_leaves: int | None) -> dict[int, list[int]]:
    """For each node that is opened, in best-first order, the branches that there is room for."""
    a, opened = tree.arrays, {}
    room = math.inf if max_leaves is None else max_leaves - 1
    heap = [(0.0, 0)]
    while heap and room > 0:
        node = heapq.heappop(heap)[1]
        if not a.n_children[node] or (max_depth is not None and tree.depths[node] >= max_depth):
            continue
        first, branches = int(tree.first_child[node]), list(range(a.n_children[node]))
        if len(branches) - 1 > room:  # The others share one box.
            branches = sorted(sorted(branches, key=lambda branch: -a.weight[first + branch])[: int(room)])
        room -= len(branches) - (len(branches) == a.n_children[node])
        opened[node] = branches
        for branch in branches:
            child = first + branch
            heapq.heappush(heap, (-float(a.gain[child]) / max(int(a.n_children[child]) - 1, 1), child))
    return opened


def _tree_diagram(palette: Palette, model: Tree | LinearTree, view: View) -> Diagram:
    tree, subject = bare(model), palette.subject
    a, opened = tree.arrays, _shown(tree, view.max_depth, view.max_leaves)
    n_leaves, labels = sum_up(tree.parent, a.n_children == 0), Labels(tree, opened, view.max_levels)
    is_boosted = isinstance(subject.model, TreeSum)
    weights = a.rows if is_boosted else a.weight  # Those of a boosted tree are hessians.
    order: list[int | Box] = [0]
    boxes, node_boxes = [], {}
    for node in order:
        if isinstance(node, Box):
            boxes.append(node)
            continue
        box = node_boxes[node] = Box(size=size_text(int(a.rows[node]), float(weights[node]), ","))
        boxes.append(box)
        if node not in opened:
            box.note = f"\u2026 {int(n_leaves[node]):,} leaves" if a.n_children[node] else ""
            continue
        box.question, short, full = labels.question(node), labels.short(node), labels.full(node)
        first = int(tree.first_child[node])
        for branch in opened[node]:
            box.arrows.append(Arrow(len(order), short[branch], full[branch]))
            order.append(first + branch)
        if rest := len(short) - len(opened[node]):
            others = first + np.setdiff1d(np.arange(len(short)), opened[node])
            rows, weight = int(a.rows[others].sum()), float(weights[others].sum())
            is_spread = a.rows[first : first + len(short)].sum() > a.rows[node]  # A row is then in several branches.
            size = f"weight {weight:,.6g}" if is_spread else size_text(rows, weight, ",")
            box.arrows.append(Arrow(len(order), "the rest", "the rest"))
            order.append(Box(size=size, note=f"\u2026 {rest:,} branches"))
    marks_new = any(labels.marks_new(node, branch) for node, branches in opened.items() for branch in branches)
    spreads = any(a.met_missing[node] and a.missing[node] == SPREAD for node in opened)
    notes = [NEW_NOTE * marks_new, _SPREAD_NOTE * spreads, costs_text(subject)]
    if tree.n_classes:
        legend = _add_classes(palette, tree, node_boxes)
        if palette.rated is not None and (a.weight != a.rows).any():
            notes.append("The rates count each row by its weight.")
        if palette.rated is not None and tree.trust is not None:
            notes.append("The rates are smoothed: a small node's is drawn towards its parent's.")
    elif is_boosted:  # Its nodes hold steps, which have no spread.
        legend = []
        for node, box in node_boxes.items():
            box.answer = f"{tree.means[node]:+.4g}"
    else:
        _add_numbers(model, node_boxes)
        legend = _add_ranges(tree, node_boxes)
    return Diagram(subject, boxes, legend, palette.outcome(), footnotes=tuple(filter(None, notes)))


def _add_classes(palette: Palette, tree: Tree, boxes: dict[int, Box]) -> list[tuple[str, str]]:
    """Give a classifier's boxes their answers, rates and bars, and return the legend."""
    answers, chances = verdicts(tree, palette.subject.costs)
    for (node, box), rate in zip(boxes.items(), palette.rates(tree, list(boxes)), strict=True):
        box.answer, box.rate = palette.answer(answers[node], chances[node]), rate
        box.bar = palette.bar(tree.arrays, node, rate)
    return palette.legend


def _add_numbers(model: Tree | LinearTree, boxes: dict[int, Box]) -> None:
    tree = bare(model)
    means = rounded_means(tree, tree.node_count)
    for node, box in boxes.items():
        if isinstance(model, LinearTree) and not tree.arrays.n_children[node]:
            box.answer, box.brief = function_text(model, node), function_text(model, node, _DRAWN_TERMS)
        else:
            box.answer = f"{means[node]:.15g}"


def _add_ranges(tree: Tree, boxes: dict[int, Box]) -> list[tuple[str, str]]:
    """Give a regression's boxes their bars, and return the legend. Only a variance gives their lengths."""
    if tree.criterion != "squared_error":
        return []
    nodes = list(boxes)
    means, deviations = tree.means[nodes], np.sqrt(tree.arrays.impurity[nodes])
    with np.errstate(over="ignore", invalid="ignore"):
        low, high = float((means - deviations).min()), float((means + deviations).max())
    if not 0 < high - low < math.inf:
        return []
    for box, mean, deviation in zip(boxes.values(), means.tolist(), deviations.tolist(), strict=True):
        before, side = 0.97 * (mean - deviation - low) / (high - low), 0.97 * deviation / (high - low)
        after = max(0.97 - before - 2 * side, 0)
        box.bar = [(TRACK, before), (COLOURS[4], side), (COLOURS[0], 0.03), (COLOURS[4], side), (TRACK, after)]
    digits = min(15, max(6, 3 + int(math.log10(max(abs(low), abs(high)) / (high - low)))))
    scale = f"from {low:.{digits}g} to {high:.{digits}g}"
    return [(COLOURS[0], "mean"), (COLOURS[4], "\u00b1 1 standard deviation"), (TRACK, scale)]


def _list_diagram(palette: Palette, model: RuleList, n_shown: int) -> Diagram:
    subject, last = palette.subject, len(model) - 1
    numbers = [*range(n_shown), last]
    boxes: list[Box] = []
    rows = []
    rules, rates = model.rules(subject.labels, subject.target, numbers), palette.rates(model, numbers)
    for number, rule, rate in zip(numbers, rules, rates, strict=True):
        if number == last and n_shown < last:
            rows.append([len(boxes)])
            boxes.append(Box(note=f"\u2026 {last - n_shown:,} more rules", arrows=[Arrow(len(boxes) + 1, "no")]))
        questions = clauses(rule.conditions)
        rows.append(list(range(len(boxes), len(boxes) + len(questions) + 1)))
        for index, question in enumerate(questions, len(boxes)):
            boxes.append(Box(question, arrows=[Arrow(index + 1, "yes"), Arrow(rows[-1][-1] + 1, "no")]))
        answer = palette.answer(int(model.majorities[number]), rule.confidence or 0)
        bar = palette.bar(model.arrays, number, rate)
        boxes.append(Box(answer=answer, rate=rate, size=f"support {rule.support:,.7g}", bar=bar))
    notes = ("The rates are smoothed: a small rule's is drawn towards an even chance.",) * (palette.rated is not None)
    return Diagram(subject, boxes, palette.legend, palette.outcome(), rules=rows, footnotes=notes)
