"""A tree as IF-THEN rules, one a leaf, with what the path says of each column merged."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from dtcore.data.levels import Level
from dtcore.data.schema import Schema
from dtcore.export.subject import Subject, bare, verdicts
from dtcore.export.text import MAX_LEVELS, function_text, rules_text, with_opening
from dtcore.rules.rule_list import Condition, Rule, RuleList
from dtcore.tree.arrays import Asks
from dtcore.tree.linear import LinearTree
from dtcore.tree.query import Query
from dtcore.tree.tree import Tree
from dtcore.tree.tree_sum import TreeSum


@dataclass(frozen=True)
class LinearFunction:
    """What a model tree's rule predicts: intercept + coefficient x value for each column, within the bounds."""

    intercept: float
    coefficients: dict[str | int, float] = field(hash=False)
    if_missing: dict[str | int, float] = field(hash=False)
    bounds: tuple[float, float]
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


@dataclass(frozen=True)
class _Constraint:
    """What a path says of one column."""

    schema: Schema
    column: int
    low: float | None = None
    high: float = math.inf
    among: frozenset[int] | None = None
    """The codes that a category may have; None is any but `without`."""
    without: frozenset[int] = frozenset()
    holding: frozenset[int] = frozenset()
    present: bool = True
    """Whether a row that has a value can come this way."""
    missing: bool = True
    met_missing: bool = False

    def after(self, tree: Tree, node: int, branch: int) -> "_Constraint":
        a = tree.arrays
        asks, listed = a.asks[node], slice(a.level_start[node], a.level_start[node + 1])
        new: dict[str, Any] = {}
        if asks in (Asks.GREATER, Asks.INTERVALS):
            own = a.edges[a.edge_start[node] : a.edge_start[node + 1]].tolist()
            edges = [float(a.threshold[node])] if asks == Asks.GREATER else own
            if branch:
                new["low"] = edges[branch - 1] if self.low is None else max(self.low, edges[branch - 1])
            if branch < len(edges):
                new["high"] = min(self.high, edges[branch])
        elif asks == Asks.MISSING:
            new["present"] = self.present and not branch
        elif asks == Asks.CONTAINS and branch:
            new["holding"] = self.holding.union(a.levels[listed].tolist())
        elif asks == Asks.CONTAINS or (asks == Asks.SUBSET and a.unseen[node] == branch):
            elsewhere = (a.level_branch[listed] != branch) | (asks == Asks.CONTAINS)
            new["without"] = self.without.union(a.levels[listed][elsewhere].tolist())
        else:
            codes = frozenset(a.levels[listed][a.level_branch[listed] == branch].tolist())
            new["among"] = codes if self.among is None else codes & self.among
        missing = self.missing and bool(a.missing[node] == branch)
        return replace(self, missing=missing, met_missing=self.met_missing or bool(a.met_missing[node]), **new)

    @cached_property
    def conditions(self) -> tuple[Condition, ...] | None:
        """None if no row meets them."""
        key, described = self.schema.key(self.column), self.schema.columns[self.column]
        among = None if self.among is None else self.among - self.without
        crossed = self.low is not None and self.low >= self.high
        if not self.present or crossed or among == frozenset() or self.holding & self.without:
            return (Condition(Query.missing(key), True, True),) if self.missing else None
        found: list[tuple[Query, bool]] = []
        if self.low is not None:
            found.append((Query(key, "greater", (self.low,), described.datetime), True))
        if self.high < math.inf:
            found.append((Query(key, "greater", (self.high,), described.datetime), False))
        rare: tuple[Level, ...] = ()
        if described.kind == "set":
            items = sorted(self.holding) + sorted(self.without)
            found += [(Query.contains(key, described.values(code)[0]), code in self.holding) for code in items]
        elif codes := among or self.without:
            levels: list[Level] = [level for code in codes for level in described.values(code)]
            found.append((Query(key, "equals" if len(levels) == 1 else "isin", tuple(levels)), among is not None))
            if len(described.levels) in codes and len(described.rare) > MAX_LEVELS:
                rare = described.rare
        if not found:
            return (Condition(Query.missing(key), False),)
        return tuple(Condition(query, answer, self.missing, self.met_missing, rare) for query, answer in found)


def tree_rules(subject: Subject, model: Tree | LinearTree) -> list[Rule]:
    """A rule for each leaf, from left to right."""
    tree = bare(model)
    answers, chances = verdicts(tree, subject.costs)
    weights, rules = tree.arrays.weight.tolist(), []
    for leaf, conditions in _paths(tree):
        prediction: Any = subject.classes[int(answers[leaf])] if tree.n_classes else answers[leaf]
        if isinstance(model, LinearTree):
            prediction = _function(model, leaf)
        rules.append(Rule(conditions, prediction, weights[leaf], chances[leaf], subject.target or "y"))
    return rules


def _paths(tree: Tree) -> Iterator[tuple[int, tuple[Condition, ...]]]:
    counts, first, columns = (each.tolist() for each in (tree.arrays.n_children, tree.first_child, tree.arrays.column))
    stack: list[tuple[int, dict[int, _Constraint]]] = [(0, {})]
    while stack:
        node, known = stack.pop()
        if not counts[node]:
            parts = [each.conditions for each in known.values()]
            if all(parts):
                yield node, tuple(condition for part in parts for condition in part or ())
            continue
        before = known.get(columns[node]) or _Constraint(tree.schema, columns[node])
        for branch in reversed(range(counts[node])):
            stack.append((first[node] + branch, known | {before.column: before.after(tree, node, branch)}))


def _function(model: LinearTree, node: int) -> LinearFunction:
    key, terms = model.tree.schema.key, model.terms(node)
    return LinearFunction(
        float(model.value[node]) - sum(slope * centre for _, slope, centre in terms),
        {key(column): slope for column, slope, _ in terms},
        {key(column): centre for column, _, centre in terms},
        (float(model.low[node]), float(model.high[node])),
        function_text(model, node),
    )


def to_rules(subject: Subject, max_rules: int | None = None) -> str:
    """A line for each rule. With `max_rules`, a list gives its first rules, and a tree those with the most support."""
    if isinstance(subject.model, RuleList):
        return rules_text(subject.model, subject.labels, subject.target, max_rules)
    parts = []
    for heading, tree in subject.trees():
        rules = tree_rules(subject._replace(target="step") if isinstance(subject.model, TreeSum) else subject, tree)
        shown = rules if max_rules is None else sorted(rules, key=lambda rule: -rule.support)[:max_rules]
        more = [f"... {len(rules) - len(shown):,} more rules"] * (len(shown) < len(rules))
        parts.append("\n".join([*[heading] * bool(heading), *map(str, shown), *more]) + "\n")
    return with_opening(subject, "\n".join(parts))
