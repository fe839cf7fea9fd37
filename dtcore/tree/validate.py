"""Check arrays from an untrusted source before any kernel reads them, since kernels check no bounds."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.data.schema import NUMERIC, Schema
from dtcore.tree.arrays import KIND_ASKED, NODE_LISTS, SPREAD, Asks, TreeArrays, root_places
from dtcore.tree.criteria import FOR_CLASSES, FOR_NUMBERS

Require: TypeAlias = Callable[[Any, str], None]
"""Raises an error that names the fault, unless all of a condition holds."""

_DTYPES = {
    np.uint8: ("asks",),
    np.bool_: ("met_missing",),
    np.int32: ("column", "n_children", "missing", "unseen", "levels", "level_branch", "classes"),
    np.int64: ("rows", "level_start", "edge_start", "class_start"),
    np.float64: ("threshold", "gain", "weight", "impurity", "mean", "edges", "class_weight"),
}
_MAX_INDEX = 2**31 - 1


def validate(
    arrays: TreeArrays, schema: Schema, n_classes: int, criterion: str, trust: NDArray[np.float64] | None = None
) -> None:
    """Raise a ValueError that names the first fault, unless the arguments make a sound `Tree`."""
    _require(type(n_classes) is int and 0 <= n_classes <= _MAX_INDEX, "the number of classes is not a count")
    _require(criterion in (FOR_CLASSES if n_classes else FOR_NUMBERS), "the criterion does not fit the task")
    _check_layout(arrays)
    _check_branches(arrays)
    children_so_far = np.cumsum(arrays.n_children, dtype=np.int64)
    _require(children_so_far[-1] == len(arrays.asks) - 1, "the children do not add up to the nodes")
    _require(children_so_far[:-1] >= np.arange(1, len(arrays.asks)), "a node has no parent before it")
    _check_queries(arrays, schema)
    _check_answers(arrays, n_classes)
    if trust is not None:
        check_vectors({"trust": trust}, {np.float64: ("trust",)}, _require)
        _require(n_classes > 0 and len(trust) == len(arrays.asks), "`trust` does not fit the tree")
        _require((trust >= 0) & (trust < 1), "a smoothing weight is outside [0, 1)")


def validate_sum(arrays: TreeArrays, schema: Schema, n_scores: int) -> None:
    """The same for the trees of a `TreeSum`, which ask about the columns of this schema."""
    _check_layout(arrays)
    _check_branches(arrays)
    _require(~np.isin(arrays.asks, (Asks.MULTIWAY, Asks.INTERVALS)), "a query is not answered by yes or no")
    _require((arrays.missing >= 0) & (arrays.unseen == 0), "a value does not go down one branch")
    _require(arrays.level_branch == 1, "a listed level answers no")
    roots = root_places(arrays.n_children)
    _require(roots[-1] == len(arrays.asks) and (len(roots) - 1) % n_scores == 0, "the last round is not whole")
    _check_queries(arrays, schema)
    _check_answers(arrays, 0)
    _require(arrays.weight > 0, "a node has no weight")


def _require(holds: Any, fault: str) -> None:
    if not np.all(holds):
        raise ValueError(f"the tree is not valid: {fault}")


def _check_layout(arrays: TreeArrays) -> None:
    fields = vars(arrays)
    check_vectors(fields, _DTYPES, _require)
    n_nodes = len(arrays.asks)
    _require(1 <= n_nodes < _MAX_INDEX, "it has no nodes, or too many")
    lengths = dict.fromkeys(fields, n_nodes)
    for name, lists in NODE_LISTS.items():
        start = fields[name]
        _require(len(start) == n_nodes + 1 and start[0] == 0, f"`{name}` does not fit the nodes")
        _require(start[1:] >= start[:-1], f"`{name}` falls")
        lengths |= {name: n_nodes + 1} | dict.fromkeys(lists, int(start[-1]))
    for name, length in lengths.items():
        _require(len(fields[name]) == length, f"`{name}` has {len(fields[name])} entries, expected {length}")


def _check_branches(arrays: TreeArrays) -> None:
    asks, n_children = arrays.asks, arrays.n_children
    _require(asks <= max(Asks), "a query is of no known kind")
    many = (asks == Asks.MULTIWAY) | (asks == Asks.INTERVALS)
    _require(
        np.where(many, n_children >= 1, n_children == np.where(asks == Asks.NOTHING, 0, 2)),
        "a node has the wrong number of children for its query",
    )
    for branch in (arrays.missing, arrays.unseen):
        sound = np.where(n_children > 0, (branch >= SPREAD) & (branch < n_children), branch == 0)
        _require(sound, "missing or unseen values go down a branch that does not exist")
    _require(arrays.missing[asks == Asks.MISSING] == 1, "a query for missing values does not answer yes to them")


def _check_queries(arrays: TreeArrays, schema: Schema) -> None:
    asks, column = arrays.asks, arrays.column
    inner = asks != Asks.NOTHING
    _require(np.where(inner, (column >= 0) & (column < len(schema.columns)), column == -1), "a column does not exist")
    n_codes = check_questions(arrays, schema, _require, "query")

    n_levels, owner = owners(arrays.level_start)
    listing = (asks == Asks.SUBSET) | (asks == Asks.MULTIWAY)
    _require(
        np.where(listing, n_levels >= 1, n_levels == (asks == Asks.CONTAINS)), "a node lists too few or many levels"
    )
    _require((arrays.levels >= 0) & (arrays.levels < n_codes[owner]), "a level is not in the schema")
    _require((arrays.level_branch >= 0) & (arrays.level_branch < arrays.n_children[owner]), "a level has no branch")
    _require(rising(arrays.levels, owner), "a node's levels do not rise")
    n_yes = np.bincount(owner[arrays.level_branch == 1], minlength=len(asks))
    _require(n_yes[asks == Asks.SUBSET] > 0, "a subset is empty")

    n_edges, owner = owners(arrays.edge_start)
    intervals = asks == Asks.INTERVALS
    expected = np.where(intervals, np.maximum(arrays.n_children - 1, 1), 0)
    _require((n_edges == expected) & (~intervals | (arrays.n_children > 1)), "edges do not fit a node's branches")
    _require(arrays.edges < np.inf, "an edge is NaN or infinite")
    _require(rising(arrays.edges, owner), "a node's edges do not rise")


def _check_answers(arrays: TreeArrays, n_classes: int) -> None:
    for name in ("rows", "gain", "impurity", "weight", "class_weight"):
        _require(getattr(arrays, name) >= 0, f"`{name}` holds NaN or a negative number")
    for name in ("weight", "class_weight", "mean"):
        _require(np.isfinite(getattr(arrays, name)), f"`{name}` holds a number that is not finite")
    _require(arrays.weight[0] > 0 and arrays.weight[arrays.n_children > 0].all(), "a root or inner node has no weight")
    _, owner = owners(arrays.class_start)
    _require((arrays.classes >= 0) & (arrays.classes < n_classes), "a class does not exist")
    _require(rising(arrays.classes, owner), "a node's classes do not rise")
    if n_classes:
        totals = np.bincount(owner, arrays.class_weight, len(arrays.weight))
        _require(np.abs(totals - arrays.weight) <= 1e-6 * arrays.weight[0], "class weights do not add up to a node's")
        _require(totals[0] > 0, "the root has no classes")


def check_vectors(fields: dict[str, Any], dtypes: dict[Any, tuple[str, ...]], require: Require) -> None:
    """That a kernel can read each field as a contiguous vector of its type."""
    for dtype, names in dtypes.items():
        for name in names:
            array = fields[name]
            typed = isinstance(array, np.ndarray) and array.dtype == dtype and array.ndim == 1
            readable = typed and array.flags.c_contiguous and array.flags.aligned
            require(readable, f"`{name}` is not a row of {dtype.__name__}")


def check_questions(arrays: Any, schema: Schema, require: Require, noun: str) -> NDArray[np.int64]:
    """That each query or condition suits its column, which exists or is a leaf's -1. Returns the columns' `n_codes`."""
    used, slot = np.unique(arrays.column, return_inverse=True)
    described = [NUMERIC if index < 0 else schema.columns[index] for index in used.tolist()]
    for asks, kind in KIND_ASKED.items():
        fits = np.array([each.kind == kind for each in described], bool)
        require(fits[slot[arrays.asks == asks]], f"a {asks.name} {noun} asks about a column of another kind")
    require(arrays.threshold < np.inf, "a threshold is NaN or infinite")
    return np.array([each.n_codes for each in described], np.int64)[slot]


def owners(start: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """Each node's number of entries, and each entry's node."""
    sizes = np.diff(start)
    return sizes, np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)


def rising(values: NDArray[Any], owner: NDArray[np.int32]) -> Any:
    """Whether each entry but the first is above the one before it, or begins another node's."""
    return (values[1:] > values[:-1]) | (owner[1:] != owner[:-1])
