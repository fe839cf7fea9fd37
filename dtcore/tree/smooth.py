"""Smoothing along the path: a node's distribution is trust x its own frequencies + (1 - trust) x its parent's."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import starts
from dtcore.kernels.predict.walk import min_down, sum_up
from dtcore.kernels.refine.smoothing import HeldOutPaths
from dtcore.tree.arrays import Asks
from dtcore.tree.heldout import Arrivals, Judges, arrivals, node_counts
from dtcore.tree.tree import Tree

MIN_VISITS = 100.0
"""Buckets are merged until held-out rows pass through their nodes this often."""
PRIOR = 0.5
"""The stops, and the passes, added to each bucket's: they keep trust off 0 and 1 where the evidence is thin."""
MAX_TRUST = 1 - 1e-9
MAX_STEPS = 1 << 24
"""Longer held-out paths than this in all are sampled: a few hundred weights need no more."""
TOLERANCE = 1e-5
"""Training ends when a round gains fewer bits a row."""
MAX_ROUNDS = 200

_HALF_TRUSTED_BITS = 10.0
_STEEPNESS = 1.3
"""With these two, `shrink` gave the least log loss on held-out training rows of the benchmarks' suite."""


def shrink(tree: Tree) -> Tree:
    """Smooth without held-out rows: a node is trusted as far as the split that made it gained more than luck would.

    Under the criterion "error" a leaf keeps its heaviest class as the likeliest, and so the tree keeps its errors.
    """
    arrays, counts, parent = tree.arrays, node_counts(tree), tree.parent[1:]
    sizes = np.diff(arrays.class_start)
    owners = np.repeat(np.arange(tree.node_count), sizes)
    shares = arrays.class_weight / arrays.weight[owners]
    bits = -counts * np.bincount(owners, shares * np.log2(shares))
    gains = np.maximum(bits - np.bincount(parent, bits[1:], tree.node_count), 1e-9)
    doubt = (_HALF_TRUSTED_BITS * np.sqrt(sizes - 1) / gains) ** _STEEPNESS
    trust = np.append(MAX_TRUST, counts[1:] / (counts[1:] + 1) / (1 + doubt[parent]))
    if tree.criterion == "error":
        largest = tree.majority_weights / arrays.weight
        second = np.maximum.reduceat(np.where(shares < largest[owners], shares, 0), arrays.class_start[:-1])
        trust[tree.leaves] = np.maximum(trust, (1 + 1e-6) / (1 + largest - second))[tree.leaves]
    return replace(tree, trust=np.minimum(trust, MAX_TRUST))


def keep_monotonic(tree: Tree, columns: Collection[int]) -> Tree:
    """Trust the leaves of a smoothed tree of two classes enough to keep them within growth's monotonic limits."""
    assert tree.trust is not None
    arrays, leaves = tree.arrays, tree.leaves
    owners = np.repeat(np.arange(tree.node_count), np.diff(arrays.class_start))
    own = np.bincount(owners, arrays.classes * arrays.class_weight) / arrays.weight
    no = tree.first_child[np.isin(arrays.column, list(columns)) & (arrays.asks != Asks.MISSING)]
    middle, no_is_higher = (own[no] + own[no + 1]) / 2, own[no] > own[no + 1]
    most, negated_least = np.full((2, tree.node_count), np.inf)
    most[no + no_is_higher], negated_least[no + ~no_is_higher] = middle, -middle
    pull = np.zeros((len(leaves), tree.n_classes))
    tree.blend(np.maximum(tree.parent[leaves], 0)).add_to(pull)
    pull = pull[:, -1] - own[leaves]
    room = np.where(
        pull > 0, (min_down(tree.parent, most) - own)[leaves], (min_down(tree.parent, negated_least) + own)[leaves]
    )
    trust = tree.trust.copy()
    trust[leaves] = np.maximum(trust[leaves], 1 - 0.9 * room / np.maximum(np.abs(pull), 1e-12))
    return replace(tree, trust=np.minimum(trust, MAX_TRUST))


def smooth(tree: Tree, heldout: Judges, n_threads: int = 1) -> Tree:
    """The tree with the trust that makes the held-out rows likeliest. Nodes that are alike share one value."""
    rows = _sample(tree, arrivals(tree, heldout, n_threads))
    path_start = starts(tree.depths[rows.nodes] + 1)
    trained = []
    for buckets in bucketings(tree, rows):
        paths = HeldOutPaths(tree.distributions, buckets, rows, path_start)
        cost, trust = _train(paths, int(buckets.max()) + 1, float(rows.weights.sum()))
        trained.append((cost, trust[buckets]))
    return replace(tree, trust=min(trained, key=lambda result: result[0])[1])


def bucketings(tree: Tree, rows: Arrivals) -> list[NDArray[np.int32]]:
    """Two ways to group the nodes that share a trust. Bucket 0 holds the empty leaves.

    Count and count per class tell most where classes are many and rare, as words are. On tables, the gain of the split
    that made a node, and the node's impurity, tell better whether it differs from its parent by more than chance.
    """
    arrays, counts = tree.arrays, node_counts(tree)
    visits = sum_up(tree.parent, np.bincount(rows.nodes, rows.per_end()[1], tree.node_count))
    per_class = counts / np.maximum(np.diff(arrays.class_start), 1)
    made_by = arrays.gain[np.maximum(tree.parent, 0)] * (counts[0] / arrays.weight[0])
    filled = counts > 0
    result = []
    for first, second in (counts, per_class), (made_by, 8 * arrays.impurity):
        buckets = np.zeros(tree.node_count, np.int32)
        buckets[filled] = 1 + _cross(first[filled], second[filled], visits[filled])
        result.append(buckets)
    return result


def _cross(first: NDArray[np.float64], second: NDArray[np.float64], visits: NDArray[np.float64]) -> NDArray[np.intp]:
    """Number the nodes by log2 of `first`, and within such a band by log2 of `second`. Values below 1 are alike."""
    major, minor = (np.frexp(np.clip(values, 0.5, 2.0**64))[1] for values in (first, second))
    band = _merge(np.bincount(major, visits))[major]
    width = int(minor.max()) + 1
    cell_visits = np.bincount(band * width + minor, visits, (band.max() + 1) * width).reshape(-1, width)
    cells = np.array([_merge(row) for row in cell_visits])
    sizes = cells.max(axis=1) + 1
    return np.asarray((np.cumsum(sizes) - sizes)[band] + cells[band, minor], np.intp)


def _merge(visits: NDArray[np.number]) -> NDArray[np.intp]:
    """Number runs of neighbours so that each has MIN_VISITS; what is left over joins the last."""
    runs, run, total = [], 0, 0.0
    for count in visits.tolist():
        runs.append(run)
        total += count
        if total >= MIN_VISITS:
            run, total = run + 1, 0.0
    return np.minimum(np.array(runs, np.intp), max(run - 1, 0))


def _sample(tree: Tree, rows: Arrivals) -> Arrivals:
    n_steps = int((tree.depths[rows.nodes] + 1).sum(dtype=np.int64))
    if n_steps <= MAX_STEPS:
        return rows
    # Merged rows differ widely in weight, so take evenly spaced units of weight rather than evenly spaced rows.
    unit = rows.weights.sum() / max(1, len(rows.weights) * MAX_STEPS // n_steps)
    hits = np.diff(np.floor(np.cumsum(rows.weights) / unit + 0.5), prepend=0)
    return rows._replace(weights=hits * unit).select(hits > 0)


def _train(paths: HeldOutPaths, n_buckets: int, weight: float) -> tuple[float, NDArray[np.float64]]:
    """The cost in bits, the prior's included, and each bucket's trust.

    Plain EM steps crawl where paths are long, so they are stretched, in log odds, for as long as that pays.
    """
    limit = np.log(MAX_TRUST / (1 - MAX_TRUST))

    def as_trust(odds: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.concatenate(([0.0], 1 / (1 + np.exp(-odds))))

    def step(odds: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        trust = as_trust(odds)
        stops, visits, bits = paths.expect(trust)
        better = np.log(stops + PRIOR) - np.log(np.maximum(visits - stops, 0) + PRIOR)
        return bits - PRIOR * float(np.log2(trust[1:] * (1 - trust[1:])).sum()), np.clip(better[1:], -limit, limit)

    odds, stretch = np.zeros(n_buckets - 1), 1.0
    cost, plain = step(odds)
    for _ in range(MAX_ROUNDS):
        tried = np.clip(odds + stretch * (plain - odds), -limit, limit)
        new_cost, new_plain = step(tried)
        gain = cost - new_cost
        if gain > 0:
            odds, cost, plain = tried, new_cost, new_plain
        if gain < TOLERANCE * weight and stretch == 1:
            break
        stretch = stretch * 2 if gain >= TOLERANCE * weight else 1.0
    return cost, as_trust(plain)
