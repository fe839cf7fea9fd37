"""A tree as indented text, and a list of rules as lines."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.levels import Level
from dtcore.export.subject import Subject, bare, headed, score_names, verdicts
from dtcore.kernels.predict.walk import sum_up
from dtcore.rules.rule_list import RuleList
from dtcore.tree.arrays import SPREAD, STOP, Asks
from dtcore.tree.costs import Costs
from dtcore.tree.describe import Branch, branch_condition, branch_labels, category_branches
from dtcore.tree.linear import LinearTree
from dtcore.tree.predict import Trees
from dtcore.tree.query import show_name
from dtcore.tree.tree import Tree
from dtcore.tree.tree_sum import TreeSum

MAX_LEVELS = 10
"""The categories shown of a set."""
MAX_INDENT = 30
"""Deeper lines state their depth, or a long chain's text would grow with the square of its length."""
MAX_COSTS = 4
"""The costs that are spelled out."""


def describe(
    subject: Subject,
    max_depth: int | None = None,
    max_rules: int | None = None,
    max_levels: int | None = MAX_LEVELS,
    class_names: Any = None,
) -> str:
    """Trees as indented text, or a list's rules. Each line of a list counts as a level of depth."""
    if max_levels == 0:
        raise ValueError("max_levels must be a whole number of at least 1, not 0")
    subject = with_class_names(subject, class_names)
    if isinstance(subject.model, RuleList):
        return rules_text(subject.model, subject.labels, subject.target, max_depth if max_rules is None else max_rules)
    return with_opening(subject, _trees_text(subject.trees(), subject.classes, max_depth, subject.costs, max_levels))


def with_class_names(subject: Subject, class_names: Any) -> Subject:
    """With names in place of its classes: one for each in order, or a mapping for some."""
    if class_names is None:
        return subject
    if not subject.classes:
        raise ValueError("class_names is for classifiers, and this model predicts numbers")
    names: list[Level] = list(subject.classes)
    if isinstance(class_names, Mapping):
        for label, name in class_names.items():
            names[class_code(subject.classes, label, "class_names")] = str(name)
    elif isinstance(class_names, Iterable) and not isinstance(class_names, str | bytes | set | frozenset):
        names = list(map(str, class_names))
    else:
        raise TypeError(f"class_names is a list in the order of classes_, or a dict by class, not {class_names!r}")
    if len(names) != len(subject.classes):
        raise ValueError(f"class_names has {len(names):,} names, but the model has {len(subject.classes):,} classes")
    return subject._replace(classes=names)


def class_code(classes: list[Level], label: Any, option: str) -> int:
    """The position of a class that an option names."""
    if np.ndim(label) or label not in classes:
        listing = ", ".join(map(repr, classes[:MAX_LEVELS])) + ", ..." * (len(classes) > MAX_LEVELS)
        raise ValueError(f"{option} names {label!r}, which is not a class; the classes are {listing}")
    return classes.index(label)


def costs_text(subject: Subject) -> str:
    """A line that tells why an answer may not be the likeliest class; empty without costs."""
    if subject.costs is None:
        return ""
    listed, parts = subject.costs.listed, []
    for pair, cost in islice(listed.items(), MAX_COSTS):
        true, predicted = (show_name(str(subject.classes[code])) for code in pair)
        parts.append(f"{true} taken for {predicted} costs {cost:g}")
    if len(listed) > MAX_COSTS:
        parts.append(f"... {len(listed) - MAX_COSTS:,} more")
    if not subject.costs.lists_every_error:
        parts.append("other errors 1")
    return f"Least expected cost decides: {', '.join(parts)}"


def with_opening(subject: Subject, text: str) -> str:
    """The text of the trees, under the lines about any costs and any baseline."""
    if isinstance(model := subject.model, TreeSum):
        starts = zip(score_names(model, subject), model.baseline.tolist(), strict=True)
        text = "".join(f"Before any round, {name} is {start:.6g}\n" for name, start in starts) + f"\n{text}"
    return text if subject.costs is None else f"{costs_text(subject)}\n{text}"


def to_text(
    model: Trees | LinearTree,
    classes: Sequence[Any] | NDArray[Any] | None,
    max_depth: int | None = None,
    costs: Costs | None = None,
) -> str:
    """A line for each branch; a leaf's line ends with its answer. Subtrees below `max_depth` are summed up."""
    return _trees_text(headed(model), classes, max_depth, costs, MAX_LEVELS)


def _trees_text(
    trees: list[tuple[str, Tree | LinearTree]],
    classes: Sequence[Any] | NDArray[Any] | None,
    max_depth: int | None,
    costs: Costs | None,
    max_levels: int | None,
) -> str:
    return "\n".join(
        f"{heading}\n" * bool(heading) + _tree_text(tree, classes, max_depth, costs, max_levels)
        for heading, tree in trees
    )


def _tree_text(
    model: Tree | LinearTree,
    classes: Sequence[Any] | NDArray[Any] | None,
    max_depth: int | None,
    costs: Costs | None,
    max_levels: int | None,
) -> str:
    tree = bare(model)
    arrays = tree.arrays
    n_shown = tree.node_count if max_depth is None else int(np.searchsorted(tree.depths, max_depth, side="right"))
    answers = node_answers(tree, classes, max(n_shown, 1), costs)
    if isinstance(model, LinearTree):
        for leaf in tree.leaves[tree.leaves < len(answers)].tolist():
            size = size_text(int(arrays.rows[leaf]), float(arrays.weight[leaf]))
            answers[leaf] = f"{function_text(model, leaf)} ({size})"
    n_leaves = sum_up(tree.parent, arrays.n_children == 0)
    sides = category_branches(tree, range(n_shown), max_levels)
    lines = []
    stack = [(0, 0, "")]
    while stack:
        node, depth, label = stack.pop()
        if not arrays.n_children[node]:
            label += f"{': ' if node else ''}{answers[node]}"
        elif max_depth is not None and depth >= max_depth:
            label += f"{': ' if node else ''}{answers[node]} ... {int(n_leaves[node]):,} leaves below"
        else:
            branches = list(
                enumerate(edge_labels(tree, node, max_levels, sides.get(node)), int(tree.first_child[node]))
            )
            stack.extend((child, depth + 1, text) for child, text in reversed(branches))
        if label:
            lines.append("|   " * min(depth - 1, MAX_INDENT) + f"[depth {depth}] " * (depth - 1 > MAX_INDENT) + label)
    return "\n".join(lines) + "\n"


def edge_labels(tree: Tree, node: int, max_levels: int | None, sides: list[Branch] | None = None) -> list[str]:
    """Given a set query's `sides`, its "no" names its own categories if they are the fewer, and not the others."""
    arrays = tree.arrays
    labels = branch_labels(arrays, tree.schema, node, max_levels)
    if sides and arrays.asks[node] == Asks.SUBSET and 0 < sides[0].n_levels == len(sides[0].levels) < sides[1].n_levels:
        labels[0] = branch_condition(tree.schema, int(arrays.column[node]), sides[0])
    if arrays.met_missing[node] and arrays.asks[node] != Asks.MISSING:
        branch = arrays.missing[node]
        if branch == SPREAD:
            return [f"{label} or missing, in part" for label in labels]
        if branch != STOP:
            labels[branch] += " or missing"
    return labels


def node_answers(
    tree: Tree, classes: Sequence[Any] | NDArray[Any] | None, n_nodes: int, costs: Costs | None
) -> list[str]:
    arrays = tree.arrays
    sizes = [
        size_text(*pair) for pair in zip(arrays.rows[:n_nodes].tolist(), arrays.weight[:n_nodes].tolist(), strict=True)
    ]
    if not tree.n_classes:
        return [f"{mean:.15g} ({size})" for mean, size in zip(rounded_means(tree, n_nodes), sizes, strict=True)]
    if costs is None:
        best, chances = tree.blend(np.arange(n_nodes, dtype=np.int32)).top_k(1)
    else:
        best, chances = (np.array(each[:n_nodes]) for each in verdicts(tree, costs))
    names = {code: show_name(str(code if classes is None else classes[code])) for code in np.unique(best).tolist()}
    return [
        f"{names[code]} ({size}, {percent(chance)})"
        for code, chance, size in zip(best.ravel().tolist(), chances.ravel().tolist(), sizes, strict=True)
    ]


def function_text(model: LinearTree, node: int, max_terms: int | None = None) -> str:
    """A node's linear function and its bounds, to about six digits of the range of its predictions."""
    low, high, constant = float(model.low[node]), float(model.high[node]), float(model.value[node])
    if low == high or not model.slopes[node].any():
        return f"{min(max(constant, low), high):.12g}"
    terms = []
    for column, slope, centre in model.terms(node):
        name = show_name(model.tree.schema.label(column))
        if abs(slope * centre) < 1000 * (high - low):
            constant -= slope * centre
        else:  # Multiplied out, as with a timestamp, the digits shown would cancel.
            name = f"({name} {'+' if centre < 0 else '-'} {abs(centre):.15g})"
        terms.append(f" {'-' if slope < 0 else '+'} {abs(slope):.6g} * {name}")
    if max_terms is not None and len(terms) > max_terms + 1:
        terms[max_terms:] = [f" + {len(terms) - max_terms} more terms"]
    digits = 6 if max(-low, high) < 1000 * (high - low) else 15
    return f"{constant:.{digits}g}{''.join(terms)}, within [{low:.{digits}g}, {high:.{digits}g}]"


def rounded_means(tree: Tree, n_nodes: int) -> list[float]:
    """To six digits, or more where that is needed to tell the means apart, as with 1e9 and 1e9 + 1."""
    means: list[float] = tree.means[:n_nodes].tolist()
    spread, size = max(means) - min(means), max(map(abs, means))
    digits = int(np.clip(3 + np.ceil(np.log10(size / spread)), 6, 15)) if 0 < spread < np.inf else 15
    return [float(f"{mean:.{digits}g}") for mean in means]


def size_text(rows: int, weight: float, separator: str = "") -> str:
    return f"{rows:{separator}} row{'s' * (rows != 1)}" + (
        f", weight {weight:{separator}.6g}" if weight != rows else ""
    )


def percent(chance: float) -> str:
    """100% is kept for certainty."""
    return f"{chance if chance > 1 - 1e-12 else min(chance, 0.999):.1%}".replace(".0%", "%")


def rate_text(rate: float) -> str:
    """As `percent`, but a rate near 0 keeps two digits, since rare events differ there."""
    return percent(rate) if not 0 < rate < 0.00995 else f"{100 * rate:.2g}%" if rate >= 1e-6 else "<0.0001%"


def rules_text(model: RuleList, classes: NDArray[Any], target: str | None, max_rules: int | None = None) -> str:
    """A line for each of the first `max_rules` rules, and one for the default."""
    n_rules = len(model) - 1
    n_shown = n_rules if max_rules is None else max(0, min(max_rules, n_rules))
    *lines, default = map(str, model.rules(classes, target, [*range(n_shown), n_rules]))
    if n_shown < n_rules:
        lines.append(f"... {n_rules - n_shown:,} more")
    return "\n".join([*lines, default.replace("IF TRUE THEN", "ELSE", 1) if n_rules else default]) + "\n"
