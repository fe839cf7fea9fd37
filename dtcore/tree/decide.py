"""The classes of least expected cost that trees decide on, in memory that does not grow as rows x classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame
from dtcore.kernels.predict.distribution import Blend
from dtcore.threads import row_chunks
from dtcore.tree.costs import Costs, least_tied
from dtcore.tree.predict import Ensemble, Trees, blend_rows
from dtcore.tree.reach import Reached, visit
from dtcore.tree.tree import Tree

MAX_CELLS = 1 << 18
"""The merits that a thread holds at once."""
_SPARE_CLASSES = 16
"""How many more classes are ranked than the costs name. Only a tie among more than these needs all the classes."""


class Answers(NamedTuple):
    """What some rows reach in each tree. A row's probabilities are the sum of share x answer, divided by its total."""

    model: Ensemble
    reached: Sequence[Reached]
    totals: NDArray[np.float64]

    def take(self, rows: NDArray[np.intp] | slice) -> "Answers":
        return Answers(self.model, [part.take(rows) for part in self.reached], self.totals[rows])

    def blend(self) -> Blend:
        return blend_rows(self.model, slice(0, len(self.totals)), self.reached)


def predict_cheapest(model: Trees, costs: Costs, frame: Frame, n_threads: int = 1) -> NDArray[np.intp]:
    """Each row's class of least expected cost, the first on ties."""
    at_nodes = node_decisions(model, costs) if isinstance(model, Tree) else None
    ensemble = Ensemble.of(model)
    if at_nodes is not None and frame.n_rows == 1 and not (router := ensemble.trees[0].router).spreads:
        node = router.route_first(frame)
        return at_nodes[node : node + 1].copy()
    out = np.empty(frame.n_rows, np.intp)

    def use(rows: slice, reached: list[Reached]) -> None:
        if at_nodes is not None and reached[0].start is None:
            at_nodes.take(reached[0].nodes, out=out[rows], mode="clip")  # "raise" would buffer the result.
        else:
            out[rows] = cheapest(Answers(ensemble, reached, np.full(rows.stop - rows.start, ensemble.total)), costs)

    visit(ensemble.trees, frame, n_threads, use)
    return out


def node_decisions(tree: Tree, costs: Costs) -> NDArray[np.intp]:
    """The class of least expected cost for a row that ends at each node."""
    if (decided := costs.by_tree.get(tree)) is None:
        nodes = Reached(np.arange(tree.node_count, dtype=np.int32))
        decided = costs.by_tree[tree] = cheapest(Answers(Ensemble.of(tree), [nodes], np.ones(tree.node_count)), costs)
    return decided


def cheapest(answers: Answers, costs: Costs) -> NDArray[np.intp]:
    """Each row's class of least expected cost. With many classes, the time follows those that the costs name."""
    n_ranked = len(costs.named) + _SPARE_CLASSES
    if costs.n_classes <= 4 * n_ranked:
        return _among_all(answers, costs)
    blocks = _blocks(answers, 2 * n_ranked + len(costs.listed))
    return np.concatenate([_among_likely(answers.take(rows), costs, n_ranked) for rows in blocks])


def _blocks(answers: Answers, cells_a_row: int) -> list[slice]:
    return row_chunks(len(answers.totals), max(1, MAX_CELLS // cells_a_row))


def _among_all(answers: Answers, costs: Costs) -> NDArray[np.intp]:
    out = np.empty(len(answers.totals), np.intp)
    for rows in _blocks(answers, costs.n_classes + len(costs.listed)):
        block = answers.take(rows)
        sums = np.zeros((len(block.totals), costs.n_classes))
        block.blend().add_to(sums)
        out[rows] = costs.decide(sums / block.totals[:, None])
    return out


def _among_likely(answers: Answers, costs: Costs, n_ranked: int) -> NDArray[np.intp]:
    """The merit of a class that the costs do not name is its probability, so only the likeliest of those can win."""
    blend, totals = answers.blend(), answers.totals
    likely, sums = blend.top_k(n_ranked)
    likely, probabilities = likely.T, sums.T / totals
    of_named = np.array([blend.probability_of(np.full(len(totals), code, np.int32)) for code in costs.named]) / totals
    of_others = np.where(np.isin(likely, costs.named), -np.inf, probabilities)
    merits = np.vstack([costs.charge(of_named, costs.named), of_others])
    classes = np.vstack([np.broadcast_to(costs.named[:, None], of_named.shape), likely])
    least = least_tied(merits.max(axis=0))
    decided: NDArray[np.intp] = np.where(merits >= least, classes, costs.n_classes).min(axis=0)
    # A tie that reaches the end of the ranking may hold an earlier class, which rounding has put further down.
    unsure = np.flatnonzero((probabilities[-1] >= least) & (probabilities[-1] > 0))
    decided[unsure] = _among_all(answers.take(unsure), costs)
    return decided
