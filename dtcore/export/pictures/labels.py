"""The question in a node's box, and the short labels of its arrows."""

import math
from collections import Counter
from collections.abc import Collection
from functools import cache

from dtcore.data.levels import Level
from dtcore.export.text import edge_labels
from dtcore.tree.arrays import Asks
from dtcore.tree.describe import Branch, category_branches, node_query
from dtcore.tree.query import show_name, show_threshold
from dtcore.tree.tree import Tree

NEW_MARK = "\xa0*"
NEW_NOTE = "* New categories go this way too."


class Labels:
    """For some nodes of a tree, which include their ancestors."""

    def __init__(self, tree: Tree, nodes: Collection[int], max_levels: int | None) -> None:
        self.tree, self.max_levels = tree, max_levels
        self.cuts = _cuts(tree, nodes)
        self.branches = category_branches(tree, nodes, max_levels)
        self.is_mixed = cache(lambda j: len({isinstance(level, str) for level in tree.schema.columns[j].levels}) > 1)

    def question(self, node: int) -> str:
        a, schema = self.tree.arrays, self.tree.schema
        if a.asks[node] in (Asks.MISSING, Asks.CONTAINS):
            return f"{node_query(a, schema, node)}?"
        return show_name(schema.label(int(a.column[node])))

    def marks_new(self, node: int, branch: int) -> bool:
        return node in self.branches and self.branches[node][branch].takes_new

    def short(self, node: int) -> list[str]:
        """For each branch, to be read with the question."""
        a = self.tree.arrays
        if cuts := self.cuts.get(node):
            between = (f"({cuts[k]}, {high}]" for k, high in enumerate(cuts[1:]))
            labels = [f"\u2264 {cuts[0]}", *between, f"> {cuts[-1]}"]
        elif node in self.branches:
            labels = self._categories(node)
        else:
            labels = ["no", "yes"]
        if a.met_missing[node] and a.asks[node] != Asks.MISSING and (branch := a.missing[node]) >= 0:
            labels[branch] += " or missing" if labels[branch] else "missing"
        return [(label or "no known category") + NEW_MARK * self.marks_new(node, k) for k, label in enumerate(labels)]

    def full(self, node: int) -> list[str]:
        """For each branch, to be read alone."""
        if node not in self.branches:
            return edge_labels(self.tree, node, self.max_levels)
        return [f"{self.question(node)}: {label}" for label in self.short(node)]

    def _categories(self, node: int) -> list[str]:
        a, branches = self.tree.arrays, self.branches[node]
        labels = [_listing(branch, self.is_mixed(int(a.column[node]))) for branch in branches]
        if a.asks[node] == Asks.SUBSET:
            # "Others" means something only beside a side that is named in full.
            for k, (branch, sibling) in enumerate(zip(branches, branches[::-1], strict=True)):
                if branch.n_unnamed and sibling.levels and not sibling.n_unnamed:
                    labels[k] = f"any of {branch.n_levels:,} others"
        return labels


def _listing(branch: Branch, mixed: bool) -> str:
    more = f" +{branch.n_unnamed:,}\xa0more" * bool(branch.n_unnamed)
    return ", ".join(_level_text(level, mixed) for level in branch.levels) + more


def _level_text(level: Level, mixed: bool) -> str:
    """Text is quoted where it could pass for a number beside it, for several categories, or for a missing value."""
    is_ambiguous = isinstance(level, str) and (mixed or ", " in level or level == "missing")
    return repr(level) if is_ambiguous else show_name(str(level))


def _cuts(tree: Tree, nodes: Collection[int]) -> dict[int, list[str]]:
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


def _short(value: float, instant: bool) -> str:
    """Six digits, and all of those before the point."""
    if instant or not math.isfinite(value) or 1e5 <= abs(value) < 1e16:
        return show_threshold(value if instant else round(value, 2), instant)
    return f"{value:.6g}"
