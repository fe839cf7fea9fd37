"""The queries that are worth a rollout at a node."""

import numpy as np

from dtcore.kernels.optimize.explorer import Ask
from dtcore.kernels.optimize.rollout import NodeRows
from dtcore.learners.optimize.explorers import Explorers
from dtcore.learners.optimize.subtrees import Subtree
from dtcore.tree.arrays import Asks

_VALUES_FOR_QUANTILES = 1024


def strongest_queries(subtree: Subtree, n: int) -> list[Ask]:
    """The distinct queries of the n splits that gain most."""
    asks = (subtree.outline[i] for i in np.argsort(-subtree.gains, kind="stable")[:n].tolist())
    return [ask for ask in dict.fromkeys(asks) if ask is not None]


def candidate_queries(
    explorers: Explorers, rows: NodeRows, subtree: Subtree, n_columns: int, n_quantiles: int
) -> list[Ask]:
    """Some that the present subtree asks, the best of twice n_columns columns, and quantiles of n_columns of all those.

    A query that gains nothing at once, as in an exclusive or, is thus still tried if it gains further down.
    """
    asks = strongest_queries(subtree, n_columns + 2)
    with explorers.one() as explorer:
        by_gain = sorted(explorer.column_queries(rows), key=lambda found: -found[0])
        asks += [ask for _, ask in by_gain[: 2 * n_columns]]
        thresholds: dict[int, Ask] = {}
        for ask in asks:
            if ask.asks == Asks.GREATER:
                thresholds.setdefault(ask.column, ask)
        for ask in list(thresholds.values())[:n_columns]:
            values = explorer.numbers(rows, ask.column)
            assert values is not None
            values = values[:: 1 + len(rows) // _VALUES_FOR_QUANTILES]
            values = np.sort(values[~np.isnan(values)])
            places = np.arange(1, n_quantiles + 1 if len(values) else 0) * len(values) // (n_quantiles + 1)
            asks += [ask._replace(threshold=value) for value in values[places].tolist() if value < values[-1]]
    return list(dict.fromkeys(asks))
