"""The boxes and arrows of a model, cut down to size, whatever draws them."""

import heapq
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from dtcore.data.levels import Level
from dtcore.export.subject import Subject, bare, class_weights, verdicts
from dtcore.export.text import costs_text, edge_labels, function_text, percent, rounded_means, size_text
from dtcore.kernels.predict.walk import sum_up
from dtcore.rules.rule_list import RuleList, clauses
from dtcore.tree.arrays import Asks
from dtcore.tree.describe import branch_levels, node_query
from dtcore.tree.linear import LinearTree
from dtcore.tree.query import show_name, show_threshold
from dtcore.tree.tree import Tree
from dtcore.tree.tree_sum import TreeSum

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#6b4c9a")
"""Mostly Okabe and Ito's, which colour-blind readers can tell apart. They go to the commonest classes."""
GREY, TRACK = "#9aa0a6", "#e4e6e9"
MAX_NAMES = 4
"""The categories on an arrow."""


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
    size: str = ""
    bar: list[tuple[str, float]] = field(default_factory=list)
    """Colours and their shares: of the classes, or of the targets' range, with one deviation about the mean marked."""
    note: str = ""
    """What has been cut away."""
    arrows: list[Arrow] = field(default_factory=list)


class Diagram(NamedTuple):
    boxes: list[Box]
    legend: list[tuple[str, str]]
    """Colours and what they stand for."""
    caption: str = ""
    rules: list[list[int]] | None = None
    """In a list, the boxes of each rule: its conditions, then its answer."""
    footnote: str = ""


def diagram(subject: Subject, max_depth: int | None, max_leaves: int | None, tree: int = 0) -> Diagram:
    """A list's first rules, or the best splits of one of the trees."""
    for name, limit, least in (("max_depth", max_depth, 0), ("max_leaves", max_leaves, 1), ("tree", tree, 0)):
        if limit is not None and not (isinstance(limit, int | np.integer) and limit >= least):
            raise ValueError(f"{name} must be a whole number of at least {least}, not {limit!r}")
    if isinstance(subject.model, RuleList):
        limits = [each for each in (max_depth, max_leaves, len(subject.model) - 1) if each is not None]
        return _list_diagram(subject, subject.model, min(limits))
    trees = subject.trees()
    if tree >= len(trees):
        raise ValueError(f"tree must be below {len(trees)}, the number of trees, not {tree}")
    heading, model = trees[tree]
    return tree_diagram(subject, model, max_depth, max_leaves)._replace(caption=heading)


class _Palette:
    def __init__(self, subject: Subject) -> None:
        model = subject.model
        if isinstance(model, RuleList):
            weights = np.bincount(model.arrays.classes, model.arrays.class_weight, len(subject.classes))
        else:
            a = bare(subject.trees()[0][1]).arrays
            weights = np.bincount(
                a.classes[: a.class_start[1]], a.class_weight[: a.class_start[1]], len(subject.classes)
            )
        chosen = sorted(np.argsort(-weights, kind="stable")[: len(COLOURS)].tolist())
        self.colours = dict(zip(chosen, COLOURS, strict=False))
        self.legend = [(colour, show_name(str(subject.classes[code]))) for code, colour in self.colours.items()]
        if rest := len(subject.classes) - len(chosen):
            self.legend.append((GREY, f"{rest:,} other class{'es' * (rest > 1)}"))

    def bar(self, arrays: Any, index: int) -> list[tuple[str, float]]:
        pairs = class_weights(arrays, index)
        total = sum(weight for _, weight in pairs)
        parts = [(self.colours[code], weight / total) for code, weight in pairs if code in self.colours]
        rest = 1 - sum(share for _, share in parts)
        return parts + [(GREY if pairs else TRACK, rest)] * (rest > 1e-9)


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
            heapq.heappush(heap, (-float(a.gain[first + branch]), first + branch))
    return opened


def tree_diagram(subject: Subject, model: Tree | LinearTree, max_depth: int | None, max_leaves: int | None) -> Diagram:
    tree = bare(model)
    a, opened = tree.arrays, _shown(tree, max_depth, max_leaves)
    n_leaves, palette = sum_up(tree.parent, a.n_children == 0), _Palette(subject) if tree.n_classes else None
    answers, chances = verdicts(tree, subject.costs)
    means = [] if tree.n_classes else rounded_means(tree, tree.node_count)
    cuts = _cuts(tree, opened)
    order: list[int | Box] = [0]
    boxes = []
    for node in order:
        if isinstance(node, Box):
            boxes.append(node)
            continue
        box = Box(size=size_text(int(a.rows[node]), float(a.weight[node])))
        boxes.append(box)
        if palette is not None:
            box.answer = f"{show_name(str(subject.classes[answers[node]]))} ({percent(chances[node])})"
            box.bar = palette.bar(a, node)
        elif isinstance(model, LinearTree) and not a.n_children[node]:
            box.answer = function_text(model, node)
        else:
            box.answer = f"{means[node]:.15g}"
        if node not in opened:
            box.note = f"\u2026 {int(n_leaves[node]):,} leaves" if a.n_children[node] else ""
            continue
        box.question, labels = _wording(tree, node, cuts.get(node, []))
        conditions, first = edge_labels(tree, node), int(tree.first_child[node])
        for branch in opened[node]:
            box.arrows.append(Arrow(len(order), labels[branch], conditions[branch]))
            order.append(first + branch)
        if rest := len(labels) - len(opened[node]):
            rows = int(a.rows[first : first + len(labels)].sum() - a.rows[first + np.array(opened[node])].sum())
            box.arrows.append(Arrow(len(order), "other", "other"))
            order.append(Box(size=size_text(rows, rows), note=f"\u2026 {rest:,} branches"))
    if palette is not None:
        return Diagram(boxes, palette.legend, footnote=costs_text(subject))
    if isinstance(subject.model, TreeSum):  # Its nodes hold steps, which have no spread.
        return Diagram(boxes, [], footnote=costs_text(subject))
    return Diagram(boxes, _add_ranges(tree, [(n, box) for n, box in zip(order, boxes, strict=True) if n is not box]))


def _add_ranges(tree: Tree, shown: list[tuple[Any, Box]]) -> list[tuple[str, str]]:
    """Give a regression's boxes their bars, and return the legend. Only a variance gives their lengths."""
    if tree.criterion != "squared_error":
        return []
    nodes = [node for node, _ in shown]
    means, deviations = tree.means[nodes], np.sqrt(tree.arrays.impurity[nodes])
    with np.errstate(over="ignore", invalid="ignore"):
        low, high = float((means - deviations).min()), float((means + deviations).max())
    if not 0 < high - low < math.inf:
        return []
    for (_, box), mean, deviation in zip(shown, means.tolist(), deviations.tolist(), strict=True):
        before, side = 0.97 * (mean - deviation - low) / (high - low), 0.97 * deviation / (high - low)
        after = max(0.97 - before - 2 * side, 0)
        box.bar = [(TRACK, before), (COLOURS[4], side), (COLOURS[0], 0.03), (COLOURS[4], side), (TRACK, after)]
    digits = min(15, max(6, 3 + int(math.log10(max(abs(low), abs(high)) / (high - low)))))
    scale = f"from {low:.{digits}g} to {high:.{digits}g}"
    return [(COLOURS[0], "mean"), (COLOURS[4], "\u00b1 1 standard deviation"), (TRACK, scale)]


def _cuts(tree: Tree, nodes: Iterable[int]) -> dict[int, list[str]]:
    """The thresholds of each node that has some: rounded, but in full where two of a column would be the same."""
    a, edges = tree.arrays, {}
    for node in nodes:
        if a.asks[node] in (Asks.GREATER, Asks.INTERVALS):
            one = a.asks[node] == Asks.GREATER
            values = [a.threshold[node]] if one else a.edges[a.edge_start[node] : a.edge_start[node + 1]]
            edges[node] = [(int(a.column[node]), float(value)) for value in values]
    short = {(j, x): _short(x, tree.schema.columns[j].datetime) for each in edges.values() for j, x in each}
    uses = Counter((j, text) for (j, _), text in short.items())
    return {
        node: [short[j, x] if uses[j, short[j, x]] == 1 else show_threshold(x) for j, x in each]
        for node, each in edges.items()
    }


def _wording(tree: Tree, node: int, cuts: list[str]) -> tuple[str, list[str]]:
    """The box's question, and a short label for each branch."""
    a, schema = tree.arrays, tree.schema
    asks, column = a.asks[node], int(a.column[node])
    question = show_name(schema.label(column))
    if asks in (Asks.GREATER, Asks.INTERVALS):
        labels = [f"\u2264 {cuts[0]}", *(f"({cuts[k]}, {high}]" for k, high in enumerate(cuts[1:])), f"> {cuts[-1]}"]
    elif asks in (Asks.MISSING, Asks.CONTAINS):
        question, labels = f"{node_query(a, schema, node)}?", ["no", "yes"]
    else:
        labels, known = [], schema.columns[column]
        mixed = len({isinstance(level, str) for level in known.levels}) > 1
        for levels in branch_levels(a, schema, node):
            more = f" +{len(levels) - MAX_NAMES:,}\xa0more" * (len(levels) > MAX_NAMES)
            labels.append(", ".join(_level_text(level, mixed) for level in levels[:MAX_NAMES]) + more)
        if asks == Asks.SUBSET and a.unseen[node] == 0:
            listed = a.levels[a.level_start[node] : a.level_start[node + 1]]
            pair = len(known.levels) == 2 and len(listed) == 1 and not known.rare
            labels[0] = _level_text(known.levels[1 - listed[0]], mixed) if pair else "any other"
    if a.met_missing[node] and asks != Asks.MISSING and a.missing[node] >= 0:
        labels[a.missing[node]] += " or missing"
    return question, labels


def _level_text(level: Level, mixed: bool) -> str:
    """Text is quoted where it could pass for a number beside it, or for several categories."""
    return repr(level) if isinstance(level, str) and (mixed or ", " in level) else show_name(str(level))


def _short(value: float, instant: bool) -> str:
    """Six digits, and all of those before the point."""
    if instant or not math.isfinite(value) or 1e5 <= abs(value) < 1e16:
        return show_threshold(value if instant else round(value, 2), instant)
    return f"{value:.6g}"


def _list_diagram(subject: Subject, model: RuleList, n_shown: int) -> Diagram:
    palette, last = _Palette(subject), len(model) - 1
    numbers = [*range(n_shown), last]
    boxes: list[Box] = []
    rows = []
    for number, rule in zip(numbers, model.rules(subject.labels, subject.target, numbers), strict=True):
        if number == last and n_shown < last:
            rows.append([len(boxes)])
            boxes.append(Box(note=f"\u2026 {last - n_shown:,} more rules", arrows=[Arrow(len(boxes) + 1, "no")]))
        questions = clauses(rule.conditions)
        rows.append(list(range(len(boxes), len(boxes) + len(questions) + 1)))
        for index, question in enumerate(questions, len(boxes)):
            boxes.append(Box(question, arrows=[Arrow(index + 1, "yes"), Arrow(rows[-1][-1] + 1, "no")]))
        answer = f"{show_name(str(rule.prediction))} ({percent(rule.confidence or 0)})"
        boxes.append(Box(answer=answer, size=f"support {rule.support:.6g}", bar=palette.bar(model.arrays, number)))
    return Diagram(boxes, palette.legend, rules=rows)
