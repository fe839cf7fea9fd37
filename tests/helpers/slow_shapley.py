"""Shapley values by their definition: over every set of players."""

from itertools import combinations
from math import comb

import numpy as np

from dtcore.tree.arrays import SPREAD, STOP

from .random_trees import slow_branch


def expected_answer(tree, row, is_known, answer, cover, node=0):
    """`is_known(node)` tells whether the row's cell may be read there, and `answer(node)` what ending there gives."""
    arrays = tree.arrays
    if not arrays.n_children[node]:
        return answer(node)
    children = tree.first_child[node] + np.arange(arrays.n_children[node])
    branch = slow_branch(arrays, node, row[arrays.column[node]]) if is_known(node) else SPREAD
    if branch == STOP:
        return answer(node)
    shares = cover[children] / cover[children].sum() if branch == SPREAD else children == children[branch]
    below = ((share, child) for share, child in zip(shares, children, strict=True) if share)
    return sum(share * expected_answer(tree, row, is_known, answer, cover, child) for share, child in below)


def shapley_values(players, worth):
    """{player: value}, given the worth of a frozenset of players."""
    n = len(players)
    worths = {frozenset(each): worth(frozenset(each)) for size in range(n + 1) for each in combinations(players, size)}
    return {
        player: sum(
            (worths[others | {player}] - worths[others]) / (n * comb(n - 1, len(others)))
            for others in worths
            if player not in others
        )
        for player in players
    }
