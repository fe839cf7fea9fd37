"""C4.5's trees against a slow, recursive twin, on tables that the trees of J48 in the other tests do not cover."""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest

from dtcore import C45Classifier

FUZZ = 1e-6


@dataclass
class Twig:
    counts: np.ndarray
    column: int = -1
    threshold: float | None = None
    children: list = field(default_factory=list)


def cost(counts):
    counts = counts[counts > 0]
    return float(-(counts * np.log2(counts / counts.sum())).sum())


@dataclass
class Twin:
    """Every function takes the weights of all rows; those that are elsewhere have 0."""

    X: np.ndarray
    y: np.ndarray
    n_levels: list
    least: float
    confidence: float
    raising: bool

    def counts(self, weights):
        return np.bincount(self.y, weights, self.y.max() + 1)

    def branches(self, column, threshold):
        cells = self.X[:, column]
        if threshold is None:
            return [cells == level for level in range(self.n_levels[column])]
        return [cells <= threshold, cells > threshold]

    def divide(self, twig, weights):
        known = [weights * rows for rows in self.branches(twig.column, twig.threshold)]
        unknown = weights * np.isnan(self.X[:, twig.column])
        return [part + unknown * part.sum() / np.sum(known) for part in known]

    def gain(self, column, threshold, weights):
        sides = np.array([self.counts(weights * rows) for rows in self.branches(column, threshold)])
        return (cost(sides.sum(axis=0)) - sum(map(cost, sides))) / weights.sum(), sides.sum(axis=1)

    def score(self, column, weights):
        """(gain, the branches' weights, threshold), or None."""
        if self.n_levels[column]:
            gain, sizes = self.gain(column, None, weights)
            return (gain, sizes, None) if (sizes > self.least - FUZZ).sum() >= 2 else None
        known = (weights > 0) & ~np.isnan(self.X[:, column])
        least = 0.1 * weights[known].sum() / (self.y.max() + 1)
        least = self.least if least < self.least + FUZZ else min(least, 25)
        values, best, n_cuts = np.unique(self.X[known, column]), (0, None, None), 0
        for low, high in pairwise(values):
            gain, sizes = self.gain(column, low, weights)
            if low + 1e-5 < high and sizes.min() > least - FUZZ and known.sum() >= 2 * least - FUZZ:
                n_cuts += 1
                best = (gain, sizes, (low + high) / 2) if gain > best[0] + FUZZ else best
        gain = best[0] - math.log2(max(n_cuts, 1)) / weights.sum()
        return (gain, *best[1:]) if gain >= FUZZ else None

    def grow(self, weights):
        twig = Twig(self.counts(weights))
        if weights.sum() < 2 * self.least - FUZZ or np.count_nonzero(twig.counts) < 2:
            return twig
        valid = {j: found for j in range(self.X.shape[1]) if (found := self.score(j, weights))}
        best = 0
        for column, (gain, sizes, threshold) in valid.items():
            spread = cost(np.append(sizes, weights.sum() - sizes.sum())) / weights.sum()
            if gain >= np.mean([each[0] for each in valid.values()]) - 1e-3 and gain / spread > best + FUZZ:
                best, twig.column, twig.threshold = gain / spread, column, threshold
        if best:
            twig.children = [self.grow(part) for part in self.divide(twig, weights)]
            if twig.threshold is not None:
                cells = self.X[:, twig.column]
                twig.threshold = cells[cells <= twig.threshold].max()
        return twig

    def errors(self, twig):
        return sum(map(self.errors, twig.children)) if twig.children else twig.counts.sum() - twig.counts.max()

    def collapse(self, twig):
        if self.errors(twig) >= self.errors(Twig(twig.counts)) - 1e-3:
            twig.children = []
        for child in twig.children:
            self.collapse(child)
        return twig

    def charge(self, n, errors):
        if n == 0:
            return 0
        if errors < 1:
            return (1 - errors) * n * (1 - self.confidence ** (1 / n)) + errors * self.charge(n, 1)
        if errors + 0.5 >= n:
            return max(n, errors)
        z, p = NormalDist().inv_cdf(1 - self.confidence), (errors + 0.5) / n
        return n * (p + z * z / 2 / n + z * math.sqrt(p * (1 - p) / n + z * z / 4 / n / n)) / (1 + z * z / n)

    def estimate(self, twig, weights):
        if twig.children:
            return sum(map(self.estimate, twig.children, self.divide(twig, weights)))
        return self.charge(weights.sum(), weights.sum() - self.counts(weights).max())

    def prune(self, twig, weights):
        leaf = Twig(self.counts(weights))
        if not twig.children:
            return leaf
        children = list(map(self.prune, twig.children, self.divide(twig, weights)))
        twig, heaviest = Twig(leaf.counts, twig.column, twig.threshold, children), children[0]
        for child in children:
            heaviest = child if child.counts.sum() > heaviest.counts.sum() - FUZZ else heaviest
        as_tree = self.estimate(twig, weights)
        raised = self.estimate(heaviest, weights) if self.raising else math.inf
        if self.estimate(leaf, weights) <= min(as_tree, raised) + 0.1 + FUZZ:
            return leaf
        self.n_raised += raised <= as_tree + 0.1 + FUZZ
        return self.prune(heaviest, weights) if raised <= as_tree + 0.1 + FUZZ else twig

    n_raised = 0


def assert_equal(node, twig):
    assert node.weight == pytest.approx(twig.counts.sum(), abs=1e-7)
    assert len(node.children) == len(twig.children)
    if node.weight:
        np.testing.assert_allclose(node.distribution * node.weight, twig.counts, atol=1e-7)
    if twig.children:
        assert node.query.column == f"c{twig.column}"
        assert twig.threshold is None or node.query.values == (twig.threshold,)
    for child, other in zip(node.children, twig.children, strict=True):
        assert_equal(child, other)


def compare(seed):
    rng = np.random.default_rng(seed)
    n_rows, n_levels = int(rng.integers(150, 500)), [0, 0, 0, 3, 5, 2]
    numbers = [rng.normal(size=n_rows) * rng.choice([1, 1e-3]), *(rng.integers(n, size=n_rows) for n in (4, 90))]
    X = np.column_stack(numbers + [rng.integers(n, size=n_rows) for n in n_levels[3:]])
    signal = np.sin(X / X.std(axis=0) * 2) @ rng.uniform(0.5, 1, 6) + rng.normal(0, 0.5, n_rows)
    y = signal.argsort().argsort() * rng.integers(2, 5) // n_rows
    X[rng.random(X.shape) < rng.choice([0, 0.03, 0.2]) * rng.integers(2, size=6)] = np.nan
    weights = rng.uniform(0.3, 3, n_rows) if seed % 3 == 0 else np.ones(n_rows)
    twin = Twin(X, y, n_levels, int(rng.choice([1, 2, 2, 5])), float(rng.choice([0.05, 0.25, 0.5])), seed % 5 > 0)
    return check(twin, weights)


def check(twin, weights):
    """Compare the grown and the pruned tree, and return how often a subtree was raised."""
    X, y = twin.X, twin.y
    table = pd.DataFrame(
        {f"c{j}": pd.Categorical(X[:, j], np.arange(float(n))) if n else X[:, j] for j, n in enumerate(twin.n_levels)}
    )
    options = {"min_weight_leaf": twin.least, "confidence": twin.confidence, "subtree_raising": twin.raising}
    grown = twin.collapse(twin.grow(weights))
    for pruned, expected in (False, grown), (True, twin.prune(grown, weights)):
        assert_equal(C45Classifier(pruned=pruned, **options).fit(table, y, weights).tree_.root, expected)
    return twin.n_raised


@pytest.mark.parametrize("first", range(0, 24, 8))
def test_grown_and_pruned_trees_equal_the_twins(first):
    assert sum(map(compare, range(first, first + 8))) > 0, "no subtree was raised"


def test_nodes_too_large_for_presorted_lists():
    rng, n_rows = np.random.default_rng(0), 70_000
    X = np.column_stack([rng.integers(n, size=n_rows) for n in (280, 6, 2)]).astype(float)
    y = (X[:, 0] / 60 + X[:, 1] / 4 + X[:, 2] + rng.normal(size=n_rows) > 3.5).astype(int)
    X[rng.random(X.shape) < [0.05, 0, 0.05]] = np.nan
    check(Twin(X, y, [0, 0, 2], 17_000, 0.25, True), np.ones(n_rows))
