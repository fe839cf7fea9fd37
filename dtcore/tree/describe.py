"""A node's query and branches in the user's terms."""

from collections.abc import Collection, Sequence
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.data.schema import ColumnSchema, Level, Schema
from dtcore.tree.arrays import SPREAD, STOP, Asks, TreeArrays
from dtcore.tree.query import Query, show_name, show_threshold
from dtcore.tree.tree import Tree


class Branch(NamedTuple):
    """The categories that go down one branch, of those that the queries above let through."""

    levels: list[Level]
    """The first of them."""
    n_levels: int
    takes_new: bool
    """Whether a category that training never met goes this way, whole."""

    @property
    def n_unnamed(self) -> int:
        return self.n_levels - len(self.levels)


def category_branches(tree: Tree, nodes: Collection[int], max_levels: int | None) -> dict[int, list[Branch]]:
    """The branches of those of `nodes` that ask about categories. `nodes` includes the ancestors of each.

    A set query need not list the levels of its "no" side, so they are found by following each level from the root.
    Some of them may have had no training row at the node.
    """
    a, found = tree.arrays, {}
    # With each node go the codes that can reach it, for the columns that are asked about above it.
    stack: list[tuple[int, dict[int, NDArray[np.intp]]]] = [(0, {})] if 0 in nodes else []
    while stack:
        node, above = stack.pop()
        first, column = int(tree.first_child[node]), int(a.column[node])
        below = [k for k in range(a.n_children[node]) if first + k in nodes]
        if int(a.asks[node]) not in (Asks.SUBSET, Asks.MULTIWAY):
            stack += [(first + k, above) for k in below]
            continue
        described = tree.schema.columns[column]
        new = described.n_codes  # This code stands for any new category.
        codes = above[column] if column in above else np.arange(new + 1)
        ways, is_listed = _ways(a, node, codes)
        way_of_new = int(a.unseen[node]) if new in codes[-1:].tolist() else STOP
        # With a branch for each level, those that the node does not list are as good as new.
        named = np.flatnonzero(is_listed if a.asks[node] == Asks.MULTIWAY else codes != new)
        named = named[np.argsort(ways[named], kind="stable")]
        bounds = pairwise(np.searchsorted(ways[named], np.arange(a.n_children[node] + 1)).tolist())
        found[node] = [
            _branch(described, codes[named[start:stop]], max_levels, k == way_of_new)
            for k, (start, stop) in enumerate(bounds)
        ]
        stack += [(first + k, above | {column: codes[(ways == k) | (ways == SPREAD)]}) for k in below]
    return found


def _ways(arrays: TreeArrays, node: int, codes: NDArray[np.intp]) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """Where the node sends each of these rising codes, and whether it lists them."""
    listed = slice(arrays.level_start[node], arrays.level_start[node + 1])
    places = np.searchsorted(codes, arrays.levels[listed])
    arrives = np.append(codes, -1)[places] == arrays.levels[listed]
    ways, is_listed = np.full(len(codes), arrays.unseen[node], np.int32), np.zeros(len(codes), bool)
    ways[places[arrives]], is_listed[places[arrives]] = arrays.level_branch[listed][arrives], True
    return ways, is_listed


def _branch(column: ColumnSchema, codes: NDArray[Any], max_levels: int | None, takes_new: bool) -> Branch:
    """`codes` rise, so that of the pooled rare levels is the last."""
    levels = islice(chain.from_iterable(map(column.values, codes[:max_levels].tolist())), max_levels)
    return Branch(list(levels), len(codes) + sum(len(column.values(code)) - 1 for code in codes[-1:]), takes_new)


def branch_levels(arrays: TreeArrays, schema: Schema, node: int) -> list[list[Level]]:
    """For each branch, the categories that the node lists for it."""
    column = schema.columns[arrays.column[node]]
    listed = slice(arrays.level_start[node], arrays.level_start[node + 1])
    branches: list[list[Level]] = [[] for _ in range(arrays.n_children[node])]
    for code, branch in zip(arrays.levels[listed].tolist(), arrays.level_branch[listed].tolist(), strict=True):
        branches[branch].extend(column.values(code))
    return branches


def stored_query(schema: Schema, column: int, asks: int, values: list[Any]) -> Query:
    """A stored query in the user's terms. `values` are its thresholds, or the codes of the levels that answer yes."""
    key, described = schema.key(column), schema.columns[column]
    if asks in (Asks.GREATER, Asks.INTERVALS):
        return Query(key, "greater" if asks == Asks.GREATER else "intervals", tuple(values), described.datetime)
    if asks == Asks.MISSING:
        return Query.missing(key)
    if asks == Asks.MULTIWAY:
        return Query.each(key)
    levels = [level for code in values for level in described.values(code)]
    if asks == Asks.CONTAINS:
        return Query.contains(key, levels[0])
    return Query.equals(key, levels[0]) if len(levels) == 1 else Query.isin(key, levels)


def node_query(arrays: TreeArrays, schema: Schema, node: int) -> Query | None:
    """What the node asks; None at a leaf."""
    asks = int(arrays.asks[node])
    return None if asks == Asks.NOTHING else stored_query(schema, int(arrays.column[node]), asks, _values(arrays, node))


def branch_labels(arrays: TreeArrays, schema: Schema, node: int, max_levels: int | None = None) -> list[str]:
    """Each branch's condition on a known value, on one line. Sets are cut down to `max_levels` categories."""
    asks = int(arrays.asks[node])
    if asks == Asks.NOTHING:
        return []
    column = int(arrays.column[node])
    name, instants = show_name(schema.label(column)), schema.columns[column].datetime
    if asks in (Asks.GREATER, Asks.INTERVALS):
        edges = [show_threshold(value, instants) for value in _values(arrays, node)]
        between = [f"{low} < {name} <= {high}" for low, high in pairwise(edges)]
        return [f"{name} <= {edges[0]}", *between, f"{name} > {edges[-1]}"]
    if asks == Asks.MISSING:
        return [f"{name} is not missing", f"{name} is missing"]
    if asks == Asks.CONTAINS:
        levels = schema.columns[column].values(_values(arrays, node)[0])
        if len(levels) > 1:
            return [f"{amount} of {_show_set(levels, max_levels)} in {name}" for amount in ("none", "any")]
        return [f"{levels[0]!r} not in {name}", f"{levels[0]!r} in {name}"]
    branches = branch_levels(arrays, schema, node)
    labels = [_membership(name, levels, max_levels, "==", "in") for levels in branches]
    if asks == Asks.SUBSET and arrays.unseen[node] == 0:
        labels[0] = _membership(name, branches[1], max_levels, "!=", "not in")
    return labels


def branch_condition(schema: Schema, column: int, branch: Branch) -> str:
    """Of a branch whose levels are all named."""
    named = _membership(show_name(schema.label(column)), branch.levels, None, "==", "in")
    return named + " or a new category" * branch.takes_new


def _values(arrays: TreeArrays, node: int) -> list[Any]:
    """The node's `values` for `stored_query`."""
    asks = int(arrays.asks[node])
    if asks == Asks.GREATER:
        return [float(arrays.threshold[node])]
    if asks == Asks.INTERVALS:
        return list(arrays.edges[arrays.edge_start[node] : arrays.edge_start[node + 1]].tolist())
    listed = slice(arrays.level_start[node], arrays.level_start[node + 1])
    return list(arrays.levels[listed][(arrays.level_branch[listed] == 1) | (asks == Asks.CONTAINS)].tolist())


def _membership(name: str, levels: Sequence[Level], max_levels: int | None, one: str, many: str) -> str:
    return f"{name} {one} {levels[0]!r}" if len(levels) == 1 else f"{name} {many} {_show_set(levels, max_levels)}"


def _show_set(levels: Sequence[Level], max_levels: int | None) -> str:
    shown = [repr(level) for level in levels[:max_levels]]
    if len(shown) < len(levels):
        shown.append(f"... {len(levels) - len(shown):,} more")
    return f"{{{', '.join(shown)}}}"
