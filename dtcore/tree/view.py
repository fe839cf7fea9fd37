"""A tree and its nodes as users see them. Every member without an underscore is kept from release to release."""

import operator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from dtcore.tree import tree as engine
from dtcore.tree.arrays import SPREAD, STOP
from dtcore.tree.describe import branch_labels, node_query
from dtcore.tree.query import Query
from dtcore.tree.to_arrays import to_arrays


@dataclass(frozen=True, repr=False)
class Tree:
    """A read-only tree. Walk it from `root`; nodes are numbered breadth-first, as `apply` gives them."""

    _tree: engine.Tree

    def __repr__(self) -> str:
        return repr(self._tree)

    @property
    def node_count(self) -> int:
        return self._tree.node_count

    @property
    def n_leaves(self) -> int:
        return self._tree.n_leaves

    @property
    def max_depth(self) -> int:
        """The number of queries on the longest path."""
        return self._tree.max_depth

    @property
    def objective(self) -> float:
        """The weighted mean impurity of the leaves."""
        return self._tree.objective

    @property
    def trust(self) -> NDArray[np.float64] | None:
        """In a smoothed tree, the share (lambda) of each node's own frequencies in its distribution."""
        trust = self._tree.trust
        return None if trust is None else np.asarray(trust.data)  # Over a read-only buffer, `setflags` is refused.

    @property
    def root(self) -> "Node":
        return Node(self._tree, 0)

    def node(self, id: int) -> "Node":
        """The node with this number."""
        if not 0 <= operator.index(id) < self.node_count:
            raise IndexError(f"the nodes are numbered 0 to {self.node_count - 1}, not {id}")
        return Node(self._tree, int(id))

    def to_arrays(self, *, value: bool = True) -> dict[str, NDArray[Any]]:
        """The whole tree as read-only copies, by name: enough to predict as it does without dtcore.

        Where scikit-learn's `tree_` has an array, the name is its name. `value=False` leaves out "value", which has
        nodes x classes.
        """
        return to_arrays(self._tree, value)


@dataclass(frozen=True, repr=False)
class Node:
    """One node of a Tree."""

    _tree: engine.Tree
    id: int

    def __repr__(self) -> str:
        return f"<Node {self.id}: {self.query or 'leaf'}, weight {self.weight:g}>"

    @property
    def tree(self) -> Tree:
        return Tree(self._tree)

    @property
    def is_leaf(self) -> bool:
        return not self._tree.arrays.n_children[self.id]

    @property
    def query(self) -> Query | None:
        """What the node asks; None at a leaf."""
        return node_query(self._tree.arrays, self._tree.schema, self.id)

    @property
    def children(self) -> tuple["Node", ...]:
        """A node for each branch. Under a yes-or-no query, "no" comes first."""
        first = int(self._tree.first_child[self.id])
        return tuple(Node(self._tree, first + branch) for branch in range(self._tree.arrays.n_children[self.id]))

    @property
    def branches(self) -> tuple[str, ...]:
        """The condition that leads to each child, as text."""
        return tuple(branch_labels(self._tree.arrays, self._tree.schema, self.id))

    @property
    def missing(self) -> int | Literal["stop", "spread"] | None:
        """Where a missing value goes: a position in `children`, nowhere, or down every branch. None at a leaf."""
        branch = int(self._tree.arrays.missing[self.id])
        return None if self.is_leaf else "stop" if branch == STOP else "spread" if branch == SPREAD else branch

    @property
    def parent(self) -> "Node | None":
        return Node(self._tree, int(self._tree.parent[self.id])) if self.id else None

    @property
    def depth(self) -> int:
        return int(self._tree.depths[self.id])

    @property
    def rows(self) -> int:
        """The number of training rows that reached the node."""
        return int(self._tree.arrays.rows[self.id])

    @property
    def weight(self) -> float:
        """Their total weight."""
        return float(self._tree.arrays.weight[self.id])

    @property
    def impurity(self) -> float:
        """Their entropy in bits, Gini index, error rate or variance."""
        return float(self._tree.arrays.impurity[self.id])

    @property
    def mean(self) -> float | None:
        """What a regression tree predicts here; None in a classification tree."""
        return None if self._tree.n_classes else float(self._tree.means[self.id])

    @property
    def distribution(self) -> NDArray[np.float64] | None:
        """The probabilities predicted here, in the order of `classes_`; None in a regression tree."""
        return self._tree.distributions.at(self.id) if self._tree.n_classes else None
