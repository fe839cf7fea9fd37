"""C4.5's rules: a rule for each leaf, shortened at any condition, then thinned by description length."""

import math
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import starts
from dtcore.kernels.predict.cells import BoundFrame
from dtcore.kernels.rules.coverage import Cover, Coverage
from dtcore.learners.c45 import Examples
from dtcore.rules.conditions import Conditions, list_conditions, list_rows
from dtcore.rules.rule_list import RuleArrays, RuleList
from dtcore.tree.arrays import Asks
from dtcore.tree.prune import confidence_terms
from dtcore.tree.reshape import preorder
from dtcore.tree.tree import Tree

_NO_RULE = 2**31 - 1


class Candidate(NamedTuple):
    conditions: NDArray[np.int32]
    cover: Cover
    label: int
    bits: float
    """What it costs to state."""


class Chosen(NamedTuple):
    conditions: NDArray[np.int32]
    rows: NDArray[np.int32]
    """Those that its class weights are measured on."""


def rules_from_tree(tree: Tree, examples: Examples, confidence: float) -> RuleList:
    """The rule set of the unpruned tree that `grow_c45` grew on these examples. No row may have weight 0."""
    places = preorder(tree)
    order = _by_leaf(tree, places, examples)
    conditions, of_node = list_conditions(tree)
    listed, ranges, bits = list_rows(
        conditions, examples, tree.schema, tree.n_classes, order.argsort().astype(np.int32)
    )
    _, y, weights = examples
    y, weights = y[order], None if weights is None else weights[order]
    coverage = Coverage(listed, ranges, len(y), weights, confidence_terms(confidence))
    leaves = tree.leaves[(tree.arrays.weight[tree.leaves] > 0) & (tree.leaves > 0)]
    leaves = leaves[np.argsort(places[leaves])]  # Each rule then begins much as the last did.
    parent, rates, covers = tree.parent.tolist(), {}, {}
    for node, label in zip(leaves.tolist(), tree.majorities[leaves].tolist(), strict=True):
        path = []
        while node:
            path.append(of_node[node])
            node = parent[node]
        rule = np.array(path[::-1], np.int32)
        length, rate, cover = coverage.shorten(rule, len(bits) + label)
        key = tuple(sorted(rule[:length].tolist())), label
        rates[key], covers[key] = round(rate, 12), cover
    search = RuleSearch(y, np.ones(len(y)) if weights is None else weights)
    for kept, label in sorted(rates, key=lambda key: (rates[key], key)):
        # The order of a rule's conditions carries no information; C4.5 halves the rest for their redundancy.
        cost = max(sum(bits[k] for k in kept) - math.log2(math.factorial(len(kept))), 1) / 2
        search.offer(Candidate(np.array(kept, np.int32), covers.pop((kept, label)), label, cost))
    return _assemble(search.choose(), conditions, tree, y, search.weight)


def _by_leaf(tree: Tree, places: NDArray[np.float64], examples: Examples) -> NDArray[np.intp]:
    """The rows in the order of the nodes where they end, so that those that meet a rule lie close together.

    Rows with fractional weights stay in place: the rounding of their sums settles ties.
    """
    frame, _, weights = examples
    if weights is not None and (weights != np.rint(weights)).any():
        return np.arange(frame.n_rows)
    ends = np.empty(frame.n_rows, np.int32)
    tree.router.route(BoundFrame(frame), 0, ends)
    return np.argsort(places[ends], kind="stable")


def _assemble(
    rules: list[Chosen], conditions: Conditions, tree: Tree, y: NDArray[np.int32], weight: NDArray[np.float64]
) -> RuleList:
    used = np.concatenate([rule.conditions for rule in rules])
    value, listing = conditions.value[used], conditions.asks[used] != Asks.GREATER
    classes, class_weight = [], []
    for rule in rules:
        counts = np.bincount(y[rule.rows], weight[rule.rows])
        classes.append(np.flatnonzero(counts))
        class_weight.append(counts[classes[-1]])
    arrays = RuleArrays(
        condition_start=starts(np.array([len(rule.conditions) for rule in rules])),
        asks=conditions.asks[used],
        column=conditions.column[used],
        threshold=np.where(listing, 0.0, value),
        answer=conditions.answer[used],
        missing=np.zeros(len(used), bool),
        level_start=starts(listing),
        levels=value[listing].astype(np.int32),
        class_start=starts(np.array([len(each) for each in classes])),
        classes=np.concatenate(classes).astype(np.int32),
        class_weight=np.concatenate(class_weight).astype(np.float64),
    )
    return RuleList(arrays, tree.schema, tree.n_classes, min(1.0, 2 / tree.n_classes))


class RuleSearch:
    """Chooses the candidates that make the list and its training errors cheapest to state. They keep their order.

    Savings are counted in errors.
    """

    def __init__(self, y: NDArray[np.int32], weight: NDArray[np.float64]) -> None:
        self.y, self.weight = y, weight
        self.candidates: list[Candidate] = []
        self.kept: dict[int, NDArray[np.int32]] = {}
        """The rows that meet each chosen candidate, by its place."""
        self.first = np.full(len(y), _NO_RULE, np.int32)
        """The place of the rule that answers for each row."""
        self.answers = np.full(len(y), self._majority(slice(None)), np.int32)
        self.boldest = self.answers.copy()
        """What the list of all the candidates answers."""
        self.left = np.ones(len(y), bool)
        """The rows that meet no candidate."""

    def offer(self, rule: Candidate) -> None:
        """Append a candidate, unless it lost so many conditions that another class outweighs its own."""
        rows = rule.cover.rows()
        if self._majority(rows) == rule.label:
            self.candidates.append(rule)
            rows = rows[self.left[rows]]
            self.boldest[rows], self.left[rows] = rule.label, False

    def choose(self) -> list[Chosen]:
        """The rules in order, then the default. Every step saves bits, so this ends."""
        price, default = self._bits_of_an_error(), int(self.answers[0])
        while True:
            changed = self._add(price) | self._drop(price, default)
            uncovered = self.first == _NO_RULE
            rest = np.flatnonzero(uncovered if uncovered.any() else ~uncovered).astype(np.int32)
            before, default = default, self._majority(rest)
            self.answers[uncovered] = default
            if not changed and default == before:
                rules = [Chosen(self.candidates[place].conditions, self.kept[place]) for place in sorted(self.kept)]
                return [*rules, Chosen(np.empty(0, np.int32), rest)]

    def _bits_of_an_error(self) -> float:
        """What it takes to name one more wrong row and its class. Errors are cheap in noise, so rules must do more."""
        wrong, n_others = self.boldest != self.y, max(len(np.unique(self.y)) - 1, 1)
        odds = (float(self.weight[~wrong].sum()) + 0.5) / (float(self.weight[wrong].sum()) + 0.5)
        return max(math.log2(odds) + math.log2(n_others), 1.0)

    def _add(self, price: float) -> bool:
        """Take in candidates, best first. A saving is worked out again only when it comes to the top."""
        least, size = 1e-6 + 1e-12 * float(self.weight.sum()), len(self.kept)
        heap = [(-self._saving(place, price), place) for place in range(len(self.candidates)) if place not in self.kept]
        heap = sorted(entry for entry in heap if -entry[0] > least)
        while heap:
            place = heappop(heap)[1]
            if (saving := self._saving(place, price)) <= least:
                continue
            if heap and saving < -heap[0][0]:
                heappush(heap, (-saving, place))
                continue
            rows = self.kept[place] = self.candidates[place].cover.rows()
            rows = rows[self.first[rows] > place]
            self.first[rows], self.answers[rows] = place, self.candidates[place].label
        return len(self.kept) > size

    def _drop(self, price: float, default: int) -> bool:
        """From the last rule up, take out those that save nothing."""
        first, size = np.full_like(self.first, _NO_RULE), len(self.kept)
        self.answers[:] = default
        for place in sorted(self.kept, reverse=True):
            if self._saving(place, price) > 0:
                first[self.kept[place]], self.answers[self.kept[place]] = place, self.candidates[place].label
            else:
                del self.kept[place]
        self.first = first
        return len(self.kept) < size

    def _saving(self, place: int, price: float) -> float:
        _, cover, label, bits = self.candidates[place]
        helped = cover.net_help(label, place, self.first, self.answers, self.y, self.weight)
        return helped - bits / price

    def _majority(self, rows: NDArray[np.int32] | slice) -> int:
        return int(np.bincount(self.y[rows], self.weight[rows], 1).argmax())
