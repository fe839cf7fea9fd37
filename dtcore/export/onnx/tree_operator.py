"""A program's trees as TreeEnsemble, the operator of `ai.onnx.ml` 5, which compares and adds in float64.

The operator has two-way nodes that nothing shares, and one number at a leaf. So:

- A test with more branches becomes a balanced tree of nodes.
- The rules of a list share the rule that follows, and a tree may be too deep to load. Either is cut into parts. Each
  is a tree to the operator, and the first part that has an answer gives it.
- A fork becomes a leaf, and the caller has to answer for its rows in another way.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.export.onnx.graph import INT64, Graph, tensor
from dtcore.export.program import ABSENT, Choice, Contains, Program, Test
from dtcore.export.tables import slot_of

MAX_DEPTH = 500
"""Of a part. ONNX Runtime loads a tree by recursion, and overflows a stack of 8 MB before a depth of 20,000."""

_LEQ, _MEMBER = 0, 6
"""The operator's codes of its kinds of node."""
_SUM, _MIN = 1, 2
"""And of its ways to combine the leaves of one output."""
_NEXT_PART = -1
"""In place of a leaf's step."""


class _Branches(NamedTuple):
    """A test, with missing values on one of its branches. There are at least two."""

    targets: Sequence[int]
    missing: int
    """A position in `targets`."""
    edges: Sequence[float] = ()
    codes: Sequence[list[int]] = ()
    """For a Choice, the categories of each branch. The last branch takes any other."""

    @classmethod
    def of(cls, test: Test) -> "_Branches":
        if isinstance(test, Choice):
            other, groups = test.targets[-1], defaultdict(list)
            for code, target in zip(test.codes, test.targets, strict=False):
                if target != other:
                    groups[target].append(code)
            if test.missing != other or not groups:
                groups.setdefault(test.missing, [])
            targets: Sequence[int] = [*groups, other]
            return cls(targets, targets.index(test.missing), codes=[*groups.values()])
        edges, targets = (0.0,) if isinstance(test, Contains) else test.edges, test.targets
        if test.input < 0 and edges[0] < 0:  # A derived number that is missing comes as NaN here, and not as -1.
            edges, targets = edges[1:], targets[1:]
        if edges and test.missing in targets:
            return cls(targets, targets.index(test.missing), edges)
        return cls((*targets, test.missing), len(targets), (*edges, inf))  # Only NaN is not <= inf.


class _Side(NamedTuple):
    """A child that is still to be added."""

    place: int
    """In the list of children."""
    step: int
    among: range | None
    """If the step is a test that has been begun, the branches that are left on this side."""
    depth: int


class TreeOperator:
    """The trees from some of a program's roots. Its methods add the operator to a graph.

    Their `values` have a number for each step of the program, of which those at answers and forks are read.
    """

    def __init__(self, program: Program, roots: Sequence[int], slots: list[int]) -> None:
        self._program, self._slots, self._n_roots = program, slots, len(roots)
        self._features: list[int] = []
        self._splits: list[float] = []
        self._missing_is_true: list[bool] = []
        self._sets: dict[int, list[int]] = {}
        self._children: list[int] = []
        """Each node's true and then its false child: a node, or -1 - a leaf."""
        self._parts: list[int] = []
        """The first node of each."""
        self._leaf_steps: list[int] = []
        self._leaf_roots: list[int] = []
        self.is_complete = True
        """False if a part leads on to several others. Nothing else here can be used then."""

        self._branches = {i: _Branches.of(step) for i, step in enumerate(program.steps) if isinstance(step, Test)}
        self._n_parents = Counter(target for each in self._branches.values() for target in each.targets)
        for position, root in enumerate(roots):
            following = {root}
            while len(following) == 1:
                following = self._add_part(following.pop(), position)
            self.is_complete &= not following

    @property
    def can_sum(self) -> bool:
        """Whether no tree was cut into parts."""
        return len(self._parts) == self._n_roots

    def each(self, g: Graph, x: str, values: NDArray[np.float64]) -> str:
        """Rows x roots: the value at which each row ends."""
        if self.can_sum:
            return self._emit(g, x, values[self._leaf_steps], self._leaf_roots, self._n_roots, _SUM)
        # The leaves of an earlier part have lower numbers.
        steps = np.array(self._leaf_steps)
        numbers = np.where(steps == _NEXT_PART, len(steps), np.arange(len(steps)))
        first = self._emit(g, x, numbers, self._leaf_roots, self._n_roots, _MIN)
        return g("Gather", values[steps], g("Cast", first, to=INT64))

    def sums(self, g: Graph, x: str, values: NDArray[np.float64], classes: NDArray[np.intp] | None = None) -> str:
        """Rows x outputs: the sums of each root's scale x its value. With `classes`, a step adds to its own class.

        This needs `can_sum`. A runtime with several threads adds in an order of its own.
        """
        weights = np.array(self._program.scales)[self._leaf_roots] * values[self._leaf_steps]
        if classes is None:
            return self._emit(g, x, weights, [0] * len(weights), 1, _SUM)
        return self._emit(g, x, weights, classes[self._leaf_steps].tolist(), len(self._program.classes), _SUM)

    def scores(self, g: Graph, x: str, values: NDArray[np.float64]) -> str:
        """Rows x classes, where each root adds its value to its own output. Otherwise as `sums`."""
        outputs = np.array(self._program.outputs)[self._leaf_roots].tolist()
        return self._emit(g, x, values[self._leaf_steps], outputs, len(self._program.classes), _SUM)

    def most(self, values: NDArray[np.float64]) -> float:
        """A bound on the size of any sum of one value from each root."""
        return self._n_roots * float(np.abs(values[self._leaf_steps]).max())

    def _add_part(self, first: int, root: int) -> set[int]:
        """Returns the steps to which the part leads on.

        Nodes are numbered depth-first, true side first, which is how onnx's reference evaluator reads their sets.
        """
        self._parts.append(len(self._features))
        if first in self._branches:
            pending = self._halve(first, range(len(self._branches[first].targets)), 0)
        else:  # The operator has no tree without a node, and ONNX Runtime 1.26 misreads a node with a single leaf.
            node = self._add_node(0, 0.0, False)
            pending = [_Side(place, first, None, 1) for place in (2 * node + 1, 2 * node)]
        following = set()
        while pending:
            place, step, among, depth = pending.pop()
            if among is None and step in self._branches:
                if self._n_parents[step] == 1 and depth < MAX_DEPTH:
                    among = range(len(self._branches[step].targets))
                else:
                    following.add(step)
                    step = _NEXT_PART
            if among is None:
                self._children[place] = -1 - len(self._leaf_steps)
                self._leaf_steps.append(step)
                self._leaf_roots.append(root)
            else:
                self._children[place] = len(self._features)
                pending += self._halve(step, among, depth)
        return following

    def _halve(self, step: int, among: range, depth: int) -> list[_Side]:
        """Adds a node that is true for the first half of these branches. Returns its false and its true side."""
        test, branches = self._program.steps[step], self._branches[step]
        assert isinstance(test, Test)
        true, false = among[: len(among) // 2], among[len(among) // 2 :]
        split = 0.0 if branches.codes else branches.edges[true[-1]]
        node = self._add_node(slot_of(test, self._slots), split, branches.missing in true)
        if branches.codes:
            # ONNX Runtime turns a set within 0 to 30 into a bit mask, and merges the masks of successive nodes though
            # they differ in their leaves' outputs or in where NaN goes. ABSENT is negative, and is no row's code.
            self._sets[node] = [ABSENT, *(code for branch in true for code in branches.codes[branch])]
        return [
            _Side(place, step, half, depth + 1)
            if len(half) > 1
            else _Side(place, branches.targets[half[0]], None, depth + 1)
            for place, half in ((2 * node + 1, false), (2 * node, true))
        ]

    def _add_node(self, slot: int, split: float, missing_is_true: bool) -> int:
        self._features.append(slot)
        self._splits.append(split)
        self._missing_is_true.append(missing_is_true)
        self._children += (0, 0)
        return len(self._features) - 1

    def _emit(self, g: Graph, x: str, weights: NDArray[Any], outputs: list[int], n_outputs: int, aggregate: int) -> str:
        children = np.array(self._children)
        is_leaf, numbers = (children < 0).astype(int), np.where(children < 0, -1 - children, children)
        modes = np.full(len(self._features), _LEQ, np.uint8)
        modes[list(self._sets)] = _MEMBER
        members = [code for codes in self._sets.values() for code in (*codes, nan)]
        return g(
            "TreeEnsemble",
            x,
            domain="ai.onnx.ml",
            aggregate_function=aggregate,
            n_targets=n_outputs,
            tree_roots=self._parts,
            nodes_featureids=self._features,
            nodes_modes=tensor(modes),
            nodes_splits=tensor(np.array(self._splits, np.float64)),
            membership_values=tensor(np.array(members)) if members else None,
            nodes_missing_value_tracks_true=list(map(int, self._missing_is_true)),
            nodes_truenodeids=numbers[::2].tolist(),
            nodes_trueleafs=is_leaf[::2].tolist(),
            nodes_falsenodeids=numbers[1::2].tolist(),
            nodes_falseleafs=is_leaf[1::2].tolist(),
            leaf_targetids=outputs,
            leaf_weights=tensor(weights.astype(np.float64)),
        )
