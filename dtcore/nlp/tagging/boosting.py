"""Boosted trees that correct the evidence: each adds a step to the logarithm of a candidate's probability."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import UNSEEN, Frame
from dtcore.data.schema import ColumnSchema, Schema
from dtcore.growth.stand_ins import FEW_LEVELS
from dtcore.kernels.tagging.softmax_loss import softmax_derivatives
from dtcore.learners.gradient.booster import Booster, Boosting, Rows, Schedule, Task
from dtcore.learners.gradient.losses import Doubles, Gauge, Loss
from dtcore.nlp.corpus import Codes
from dtcore.nlp.tagging.evidence import CandidateRows
from dtcore.progress import Progress
from dtcore.tree.arrays import Asks
from dtcore.tree.tree_sum import TreeSum
from dtcore.tree.validate import owners

JUDGED_FLOOR = 0.01
"""Boosted trees judge the candidates that the evidence finds at least this many times as likely as the best."""
DEFAULT_ROUNDS = 200
TOTAL_RATE, MOST_RATE = 10.0, 0.3
"""The learning rate is the total shared among the rounds, so that more of them refine a model and do not overfit it."""
MOST_LEAVES, ROWS_PER_LEAF = 63, 1000
MOST_DEPTH = 8
"""Deeper trees are no better, and tagging takes time for each step."""


def contested(rows: CandidateRows, tags: Codes) -> CandidateRows:
    """The rows that will be judged, of the tokens that have several and the right one among them."""
    if not len(rows.tokens):
        return rows
    _, first, token = np.unique(rows.tokens, return_index=True, return_inverse=True)
    logs = rows.log_probabilities()
    judged = logs >= np.maximum.reduceat(logs, first)[token] + np.log(JUDGED_FLOOR)
    has_choice = (np.bincount(token, judged) > 1) & (np.bincount(token, judged & rows.are_right(tags)) > 0)
    return rows.take(judged & has_choice[token])


class _ChoiceLoss(Loss):
    """The log loss of choosing each token's right candidate, by a softmax of `offsets` plus the scores."""

    largest_step = 1.0

    def __init__(self, choices: NDArray[np.int64], offsets: Doubles) -> None:
        self.choices, self.offsets = choices, offsets

    def baseline(self, targets: NDArray[Any], weights: Doubles | None) -> Doubles:
        return np.zeros(1)

    def gauge(self, targets: NDArray[Any], weights: Doubles | None) -> Gauge:
        return _ChoiceGauge(self, targets, weights)


class _ChoiceGauge(Gauge):
    loss: _ChoiceLoss

    def measure(self, scores: Doubles, n_threads: int) -> float:
        total = softmax_derivatives(scores[0] + self.loss.offsets, self.loss.choices, self.derivatives[0])
        return total / len(self.targets)


def boost_candidates(
    rows: CandidateRows,
    right: NDArray[np.bool_],
    frame: Frame,
    schema: Schema,
    n_rounds: int,
    seed: int,
    n_threads: int,
    progress: Progress,
) -> TreeSum:
    """`frame` holds the `contested` rows, of which some are `right`."""
    options = Boosting(
        learning_rate=Schedule.constant(min(TOTAL_RATE / n_rounds, MOST_RATE)),
        max_leaf_nodes=Schedule.constant(min(4 + frame.n_rows // ROWS_PER_LEAF, MOST_LEAVES)),
        max_depth=MOST_DEPTH,
        min_samples_leaf=5,
        l2_regularization=5.0,
        subsample=0.5,
        column_share=Schedule.constant(0.1),
        most_cuts=(256,),
        max_bins=256,
        seed=seed,
    )
    frame, narrow_schema, kept = _keep_common_levels(frame, schema)
    task = Task(narrow_schema, [False, True], {}, _ChoiceLoss(rows.choices(right), rows.log_probabilities()), n_threads)
    booster = Booster(task, Rows(frame, right.astype(np.int32), None), options)
    for n_done in range(1, n_rounds + 1):
        booster.grow_round()
        progress(n_done / n_rounds)
    arrays = booster.model(n_rounds).arrays
    levels, nodes = arrays.levels.copy(), owners(arrays.level_start)[1]
    for j, codes in kept.items():
        own = (arrays.column[nodes] == j) & (arrays.asks[nodes] == Asks.SUBSET)
        levels[own] = codes[levels[own]]
    return TreeSum(replace(arrays, levels=levels), np.zeros(1), "identity", schema)


def _keep_common_levels(frame: Frame, schema: Schema) -> tuple[Frame, Schema, dict[int, NDArray[np.intp]]]:
    """Columns of many levels keep only their commonest, whose rising codes come last. The others always answer no.

    Target statistics, which a table would get, gain nothing: the evidence is made of them already.
    """
    cells, columns, kept = dict(frame.columns), list(schema.columns), {}
    for j in np.flatnonzero(schema.categorical).tolist():
        codes: Any = cells[j]
        if (n_levels := columns[j].n_codes) > FEW_LEVELS:
            counts = np.bincount(codes[codes >= 0], minlength=n_levels)
            kept[j] = np.sort(np.argsort(-counts, kind="stable")[:FEW_LEVELS])
            narrowed = np.full(n_levels - UNSEEN, UNSEEN, np.int32)  # Negative codes count back from the end.
            narrowed[kept[j]] = np.arange(FEW_LEVELS)
            cells[j], columns[j] = narrowed[codes], ColumnSchema("categorical", tuple(range(FEW_LEVELS)))
    return Frame(frame.n_rows, cells), Schema(tuple(columns), schema.names), kept
