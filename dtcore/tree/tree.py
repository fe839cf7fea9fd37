"""A fitted tree, and a view of one of its nodes."""

import operator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from dtcore.data.schema import Schema
from dtcore.kernels.blend import Blend
from dtcore.kernels.distribution import Distributions, majorities
from dtcore.kernels.route import Router
from dtcore.kernels.walk import sum_down
from dtcore.tree.arrays import SPREAD, STOP, TreeArrays
from dtcore.tree.describe import branch_labels, node_query
from dtcore.tree.query import Query

Scalar = TypeVar("Scalar", bound=np.generic)


def _frozen(array: NDArray[Scalar]) -> NDArray[Scalar]:
    array.setflags(write=False)
    return array


@dataclass(frozen=True, eq=False, repr=False)
class Tree:
    """A read-only tree. Walk it from `root`; nodes are numbered breadth-first, as `apply` gives them.

    It takes its arrays over and makes them read-only. Everything derived from them is made on first use.
    """

    arrays: TreeArrays
    schema: Schema
    n_classes: int
    """0 for regression."""
    criterion: str
    trust: NDArray[np.float64] | None = None
    """In a smoothed tree, the share (lambda) of each node's own frequencies in its distribution; below 1."""

    def __post_init__(self) -> None:
        # Kernels check no bounds, so a write to these could crash the interpreter.
        for array in vars(self.arrays).values():
            array.setflags(write=False)
        if self.trust is not None:
            self.trust.setflags(write=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tree, (self.arrays, self.schema, self.n_classes, self.criterion, self.trust)

    def __repr__(self) -> str:
        return f"<Tree of {self.node_count} nodes, {self.n_leaves} leaves, depth {self.max_depth}>"

    @property
    def node_count(self) -> int:
        return len(self.arrays.asks)

    @property
    def n_leaves(self) -> int:
        return len(self.leaves)

    @property
    def max_depth(self) -> int:
        """The number of queries on the longest path."""
        return int(self.depths[-1])

    @property
    def objective(self) -> float:
        """The weighted mean impurity of the leaves."""
        arrays = self.arrays
        with np.errstate(over="ignore"):
            return float(np.sum(arrays.weight[self.leaves] / arrays.weight[0] * arrays.impurity[self.leaves]))

    @property
    def root(self) -> "Node":
        return Node(self, 0)

    def node(self, id: int) -> "Node":
        """The node with this number."""
        if not 0 <= operator.index(id) < self.node_count:
            raise IndexError(f"the nodes are numbered 0 to {self.node_count - 1}, not {id}")
        return Node(self, int(id))

    @cached_property
    def first_child(self) -> NDArray[np.int32]:
        """Node i has the children first_child[i] + range(n_children[i])."""
        counts = self.arrays.n_children
        return _frozen(np.cumsum(counts, dtype=np.int32) - counts + np.int32(1))

    @cached_property
    def parent(self) -> NDArray[np.int32]:
        """-1 at the root."""
        counts = np.concatenate(([1], self.arrays.n_children))
        return _frozen(np.repeat(np.arange(-1, self.node_count, dtype=np.int32), counts))

    @cached_property
    def depths(self) -> NDArray[np.int32]:
        """0 at the root."""
        return _frozen(sum_down(self.parent, self.parent >= 0).astype(np.int32))

    @cached_property
    def leaves(self) -> NDArray[np.intp]:
        return _frozen(np.flatnonzero(self.arrays.n_children == 0))

    @cached_property
    def used_columns(self) -> NDArray[np.int32]:
        """The columns that some node asks about, rising."""
        return _frozen(np.flatnonzero(np.bincount(self.arrays.column + 1)[1:]).astype(np.int32))

    @cached_property
    def means(self) -> NDArray[np.float64]:
        """What each node of a regression tree predicts."""
        return self._fill_empty(self.arrays.mean)

    @cached_property
    def majorities(self) -> NDArray[np.intp]:
        """Each node's heaviest class, the first on ties. Smoothing may make another class the likeliest."""
        return self._fill_empty(majorities(self.arrays.class_start, self.arrays.classes, self.arrays.class_weight))

    @cached_property
    def router(self) -> Router:
        return Router(self.arrays, self.schema, self.used_columns)

    @cached_property
    def distributions(self) -> Distributions:
        return Distributions(self.arrays, self.parent, self.trust, self.n_classes)

    def blend(self, nodes: NDArray[np.int32]) -> Blend:
        """The class distributions of these nodes, one a row."""
        return Blend([(self.distributions, (nodes, None, None), 1.0)], len(nodes))

    def _fill_empty(self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        if self.arrays.weight.all():
            return _frozen(values)
        return _frozen(np.where(self.arrays.weight > 0, values, values[self.parent]))


@dataclass(frozen=True, slots=True, repr=False)
class Node:
    """One node of a Tree."""

    tree: Tree
    id: int

    def __repr__(self) -> str:
        return f"<Node {self.id}: {self.query or 'leaf'}, weight {self.weight:g}>"

    @property
    def is_leaf(self) -> bool:
        return not self.tree.arrays.n_children[self.id]

    @property
    def query(self) -> Query | None:
        """What the node asks; None at a leaf."""
        return node_query(self.tree.arrays, self.tree.schema, self.id)

    @property
    def children(self) -> tuple["Node", ...]:
        """A node for each branch. Under a yes-or-no query, "no" comes first."""
        first = int(self.tree.first_child[self.id])
        return tuple(Node(self.tree, first + branch) for branch in range(self.tree.arrays.n_children[self.id]))

    @property
    def branches(self) -> tuple[str, ...]:
        """The condition that leads to each child, as text."""
        return tuple(branch_labels(self.tree.arrays, self.tree.schema, self.id))

    @property
    def missing(self) -> int | Literal["stop", "spread"] | None:
        """Where a missing value goes: a position in `children`, nowhere, or down every branch. None at a leaf."""
        branch = int(self.tree.arrays.missing[self.id])
        return None if self.is_leaf else "stop" if branch == STOP else "spread" if branch == SPREAD else branch

    @property
    def parent(self) -> "Node | None":
        return Node(self.tree, int(self.tree.parent[self.id])) if self.id else None

    @property
    def depth(self) -> int:
        return int(self.tree.depths[self.id])

    @property
    def rows(self) -> int:
        """The number of training rows that reached the node."""
        return int(self.tree.arrays.rows[self.id])

    @property
    def weight(self) -> float:
        """Their total weight."""
        return float(self.tree.arrays.weight[self.id])

    @property
    def impurity(self) -> float:
        """Their entropy in bits, Gini index, error rate or variance."""
        return float(self.tree.arrays.impurity[self.id])

    @property
    def mean(self) -> float | None:
        """What a regression tree predicts here; None in a classification tree."""
        return None if self.tree.n_classes else float(self.tree.means[self.id])

    @property
    def distribution(self) -> NDArray[np.float64] | None:
        """The probabilities predicted here, in the order of `classes_`; None in a regression tree."""
        return self.tree.distributions.at(self.id) if self.tree.n_classes else None
