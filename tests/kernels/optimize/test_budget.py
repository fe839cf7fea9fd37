"""Exact pruning to a number of splits, against a list of every pruning."""

import numpy as np
import pytest

from dtcore.learners.optimize.subtrees import Budget, Subtree


def random_subtree(rng, n_splits):
    """Its queries are numbers, and many of its splits gain nothing."""
    if not n_splits:
        return Subtree([None], np.zeros(1))
    n_no = int(rng.integers(n_splits))
    root = Subtree([int(rng.integers(1, 10**9))], np.array([float(rng.choice([0, 0, 1, 2, 7]))]))
    return root.with_branches(random_subtree(rng, n_no), random_subtree(rng, n_splits - 1 - n_no))


def prunings(subtree):
    """(splits, gain, outline) of each."""
    yield 0, 0.0, [None]
    if subtree.n_splits:
        no, yes = subtree.branches()
        for a in prunings(no):
            for b in prunings(yes):
                yield 1 + a[0] + b[0], subtree.gains[0] + a[1] + b[1], [subtree.outline[0], *a[2], *b[2]]


@pytest.mark.parametrize("seed", range(20))
def test_the_pruning_is_the_smallest_of_the_best(seed):
    subtree = random_subtree(np.random.default_rng(seed), seed % 10)
    every = list(prunings(subtree))
    for limit in [*range(11), None]:
        allowed = [each for each in every if limit is None or each[0] <= limit]
        n_splits, gain, _ = min(allowed, key=lambda each: (-each[1], each[0]))
        pruned = subtree.pruned(limit)
        assert (n_splits, gain, pruned.outline) in every
        assert pruned.gains.sum() == gain == Budget(limit).worth(subtree)


@pytest.mark.parametrize("seed", range(10))
def test_a_branch_is_worth_what_the_whole_tree_then_gains_below_its_root(seed):
    subtree = random_subtree(np.random.default_rng(seed), 9)
    no, yes = subtree.branches()
    for limit in range(1, 11):
        best = max(gain for n_splits, gain, _ in prunings(subtree) if 1 <= n_splits <= limit) - subtree.gains[0]
        assert Budget(limit).below(yes).worth(no) == Budget(limit).below(no).worth(yes) == best
