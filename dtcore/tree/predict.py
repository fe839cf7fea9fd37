"""What a tree, or a weighted average of trees, predicts for the rows of a frame. Classes are given as their codes."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame
from dtcore.kernels.predict.distribution import Blend
from dtcore.kernels.predict.walk import list_paths
from dtcore.tree.reach import Reached, reach, visit
from dtcore.tree.tree import Tree


class Ensemble(NamedTuple):
    """Trees over one schema. Their answer is the sum of share x answer, added in order from 0, divided by `total`.

    Dividing last keeps a unanimous vote at exactly 1, which adding up 1/n does not.
    """

    trees: Sequence[Tree]
    shares: Sequence[float]

    @classmethod
    def of(cls, model: "Trees") -> "Ensemble":
        """A single tree as an ensemble of one."""
        return cls([model], [1.0]) if isinstance(model, Tree) else model

    @classmethod
    def even(cls, trees: Sequence[Tree]) -> "Ensemble":
        """The plain mean. The shares are a power of two, which rounds nothing and keeps the sum from overflowing."""
        return cls(trees, [0.5 ** (len(trees) - 1).bit_length()] * len(trees))

    @property
    def total(self) -> float:
        """The shares, added in order. The built-in `sum` rounds otherwise in newer Pythons."""
        return reduce(operator.add, self.shares)


Trees: TypeAlias = Tree | Ensemble
_FEW_CLASSES = 64


def apply(tree: Tree, frame: Frame, n_threads: int = 1) -> NDArray[np.intp]:
    """The node where each row ends. A row that spreads gets the node with its largest share, the leftmost on ties."""
    out = np.empty(frame.n_rows, np.intp)

    def use(rows: slice, reached: list[Reached]) -> None:
        nodes, start, shares = reached[0]
        if start is not None and shares is not None:
            largest = np.flatnonzero(shares == np.repeat(np.maximum.reduceat(shares, start[:-1]), np.diff(start)))
            nodes = nodes[largest[np.searchsorted(largest, start[:-1])]]
        out[rows] = nodes

    visit([tree], frame, n_threads, use)
    return out


def predict_mean(model: Trees, frame: Frame, n_threads: int = 1) -> NDArray[np.float64]:
    """Each row's predicted target."""
    if frame.n_rows == 1 and isinstance(model, Tree) and not model.router.spreads:
        node = model.router.route_first(frame)
        return model.means[node : node + 1].copy()
    trees, shares = Ensemble.of(model)
    out = np.zeros(frame.n_rows)

    def use(rows: slice, reached: list[Reached]) -> None:
        for tree, share, part in zip(trees, shares, reached, strict=True):
            out[rows] += share * part.average(tree.means.take(part.nodes))

    visit(trees, frame, n_threads, use)
    return _averaged(out, model)


def predict_class(model: Trees, frame: Frame, n_threads: int = 1) -> NDArray[np.intp]:
    """Each row's likeliest class, the first on ties."""
    if isinstance(model, Ensemble) and model.trees[0].n_classes <= _FEW_CLASSES:
        return _likeliest_of_few(model, frame, n_threads)
    if not isinstance(model, Tree) or model.trust is not None:
        return predict_top_k(model, frame, 1, n_threads)[0].ravel()
    if frame.n_rows == 1 and not model.router.spreads:
        node = model.router.route_first(frame)
        return model.majorities[node : node + 1].copy()
    out = np.empty(frame.n_rows, np.intp)

    def use(rows: slice, reached: list[Reached]) -> None:
        if reached[0].start is None:
            model.majorities.take(reached[0].nodes, out=out[rows], mode="clip")  # "raise" would buffer the result.
        else:
            out[rows] = blend_rows(model, rows, reached).top_k(1)[0].ravel()

    visit([model], frame, n_threads, use)
    return out


def _likeliest_of_few(model: Ensemble, frame: Frame, n_threads: int) -> NDArray[np.intp]:
    """Dense sums take a tree at a time, which stays in the cache: a third of the time of ranking row by row."""
    out = np.empty(frame.n_rows, np.intp)

    def use(rows: slice, blend: Blend) -> None:
        sums = np.zeros((rows.stop - rows.start, model.trees[0].n_classes))
        blend.add_to(sums)
        out[rows] = _averaged(sums, model).argmax(axis=1)

    _visit_blends(model, frame, n_threads, use)
    return out


def predict_proba(model: Trees, frame: Frame, n_threads: int = 1) -> NDArray[np.float64]:
    """The class probabilities, rows x classes."""
    if frame.n_rows == 1 and isinstance(model, Tree) and not model.router.spreads:
        return model.distributions.at(model.router.route_first(frame))[None]
    out = np.zeros((frame.n_rows, Ensemble.of(model).trees[0].n_classes))
    _visit_blends(model, frame, n_threads, lambda rows, blend: blend.add_to(out[rows]))
    return _averaged(out, model)


def predict_top_k(
    model: Trees, frame: Frame, k: int, n_threads: int = 1
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The k likeliest classes of each row, best first, and their probabilities. k is at most the number of classes."""
    labels, scores = np.empty((frame.n_rows, k), np.intp), np.empty((frame.n_rows, k))

    def use(rows: slice, reached: list[Reached]) -> None:
        if isinstance(model, Tree) and model.trust is not None and reached[0].start is None:
            # A smoothed node's ranking costs its whole path, so rows that share a node share the work.
            nodes, which = np.unique(reached[0].nodes, return_inverse=True)
            best, best_scores = model.blend(nodes).top_k(k)
            labels[rows], scores[rows] = best[which], best_scores[which]
        else:
            labels[rows], scores[rows] = blend_rows(model, rows, reached).top_k(k, Ensemble.of(model).total)

    visit(Ensemble.of(model).trees, frame, n_threads, use)
    return labels, scores


def label_probability(model: Trees, frame: Frame, labels: NDArray[Any], n_threads: int = 1) -> NDArray[np.float64]:
    """Each row's probability of its own class. A negative label is a class that training never met.

    Such a class gets what smoothing gives to a class that no node on the path holds, or 0 without smoothing.
    """
    codes, out = np.ascontiguousarray(labels, np.int32), np.empty(frame.n_rows)

    def use(rows: slice, blend: Blend) -> None:
        out[rows] = blend.probability_of(codes[rows])

    _visit_blends(model, frame, n_threads, use)
    return _averaged(out, model)


def cross_entropy(probabilities: NDArray[np.float64], weights: NDArray[np.float64] | None = None) -> float:
    """The weighted mean of -log2 of each row's probability of its class; infinite if a row with weight has 0."""
    if weights is not None:
        probabilities, weights = probabilities[weights > 0], weights[weights > 0]
    with np.errstate(divide="ignore"):
        return 0.0 - float(np.average(np.log2(probabilities), weights=weights))


def decision_path(tree: Tree, frame: Frame, n_threads: int = 1) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """(start, nodes): row i passes through nodes[start[i]:start[i + 1]], rising. These are a CSR matrix's indices."""
    nodes, start, _ = reach(tree, frame, n_threads)
    return list_paths(tree.parent, nodes, np.arange(frame.n_rows + 1, dtype=np.int64) if start is None else start)


def _averaged(sums: NDArray[np.float64], model: Trees) -> NDArray[np.float64]:
    if isinstance(model, Ensemble):
        sums /= model.total
    return sums


def blend_rows(model: Trees, rows: slice, reached: Sequence[Reached]) -> Blend:
    """The distributions that these rows reach, each times its tree's share."""
    parts = zip(*Ensemble.of(model), reached, strict=True)
    return Blend([(tree.distributions, part, share) for tree, share, part in parts], rows.stop - rows.start)


def _visit_blends(model: Trees, frame: Frame, n_threads: int, use: Callable[[slice, Blend], None]) -> None:
    visit(Ensemble.of(model).trees, frame, n_threads, lambda rows, reached: use(rows, blend_rows(model, rows, reached)))
