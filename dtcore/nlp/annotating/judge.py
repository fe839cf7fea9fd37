"""Boosted trees that answer yes or no, from how often the answer was yes in each of a case's contexts.

Every stage but the tagger asks such a question: does a token end here, does a sentence, is this the right lemma?
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame
from dtcore.data.schema import NUMERIC, Schema
from dtcore.learners.gradient.booster import Rows, Schedule, Task
from dtcore.learners.gradient.defaults import default_options
from dtcore.learners.gradient.losses import LogLoss
from dtcore.learners.gradient.rounds import boost, boost_with_heldout
from dtcore.models.saved import require, take
from dtcore.nlp.annotating.tally import Tally
from dtcore.nlp.statistics import Keys, scatter
from dtcore.tree.arrays import TreeArrays
from dtcore.tree.tree_sum import TreeSum
from dtcore.tree.validate import validate_sum

N_ROUNDS, MOST_ROUNDS = 200, 400
"""Without held-out cases to stop the rounds, and with them."""
FEWEST_TO_STOP = 50
"""Held-out cases with fewer of either answer would stop the rounds by chance."""
FEWEST_LEAVES, MOST_LEAVES, CASES_PER_LEAF = 10, 40, 3000
LEARNING_RATE, COLUMN_SHARE, N_BINS = 0.1, 0.4, 64
PRIOR_CASES = 1.0
"""A context's counts are smoothed by this many cases at the overall rate."""
CASES_PER_CALL = 1 << 15
"""Callers describe no more at once, which bounds the memory for a long text."""
_CONTEXT_SALTS = scatter(np.arange(100, 200))
"""Each context adds its own to its keys, so that all can share one tally."""


class Cases(NamedTuple):
    """What is known of each case. In one stage, the same contexts and numbers always come in the same order."""

    contexts: Keys
    """contexts x cases."""
    numbers: NDArray[np.float32]
    """numbers x cases."""

    @classmethod
    def of(cls, contexts: Sequence[Keys], numbers: Sequence[NDArray[Any]]) -> "Cases":
        keys = np.array(contexts, np.uint64) + _CONTEXT_SALTS[: len(contexts), None]
        return cls(keys, np.array(numbers, np.float32))


class Answered(NamedTuple):
    cases: Cases
    answers: NDArray[np.bool_]


class Learning(NamedTuple):
    seed: int
    n_threads: int


@dataclass(frozen=True, eq=False)
class Judge:
    tally: Tally
    rate: float
    """The share of yeses in training."""
    trees: TreeSum | None
    """None if training met only one answer."""

    @classmethod
    def learn(cls, folds: Sequence[Answered], heldout: Answered | None, learning: Learning) -> "Judge":
        """A fold's rows get the counts of the other folds, as new text gets counts that owe nothing to it."""
        tally, others = Tally.by_fold([fold.cases.contexts for fold in folds], [fold.answers for fold in folds], 2)
        answers = np.concatenate([fold.answers for fold in folds])
        rate = float(answers.mean()) if len(answers) else 0.0
        if rate in (0, 1):
            return cls(tally, rate, None)
        columns = np.hstack([_columns(fold.cases, other, rate) for fold, other in zip(folds, others, strict=True)])
        task = Task(Schema((NUMERIC,) * len(columns)), [False, True], {}, LogLoss(2), learning.n_threads)
        rows = _rows(columns, answers)
        options = replace(
            default_options(len(answers), None, False),
            learning_rate=Schedule.constant(LEARNING_RATE),
            max_leaf_nodes=Schedule.constant(min(FEWEST_LEAVES + len(answers) // CASES_PER_LEAF, MOST_LEAVES)),
            column_share=Schedule.constant(COLUMN_SHARE),
            max_bins=N_BINS,
            seed=learning.seed,
        )
        if heldout is None or np.bincount(heldout.answers, minlength=2).min() < FEWEST_TO_STOP:
            return cls(tally, rate, boost(task, rows, options, N_ROUNDS, False).model)
        held = _rows(_columns(heldout.cases, tally, rate), heldout.answers)
        return cls(tally, rate, boost_with_heldout(task, rows, held, options, MOST_ROUNDS, True, False).model)

    def log_odds(self, cases: Cases, n_threads: int) -> NDArray[np.float64]:
        """Above 0 for yes."""
        if self.trees is None:
            return np.full(cases.contexts.shape[1], self.rate - 0.5)
        columns = _columns(cases, self.tally, self.rate)
        require(len(columns) == len(self.trees.schema.columns), "trees")
        scores: NDArray[np.float64] = self.trees.scores(_frame(columns), n_threads)[0]
        return scores

    def state(self) -> dict[str, Any]:
        trees = self.trees and {
            "nodes": dict(vars(self.trees.arrays)),
            "baseline": float(self.trees.baseline[0]),
            "schema": self.trees.schema,
        }
        return {"tally": self.tally.state(), "rate": self.rate, "trees": trees}

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> "Judge":
        tally, rate = Tally.restore(take(state, "tally", dict), 2), take(state, "rate", float)
        if state["trees"] is None:
            require(rate in (0, 1), "rate")
            return cls(tally, rate, None)
        trees = take(state, "trees", dict)
        arrays, schema = TreeArrays(**take(trees, "nodes", dict)), take(trees, "schema", Schema)
        baseline = np.array([take(trees, "baseline", float)])
        require(0 < rate < 1 and bool(np.isfinite(baseline[0])) and set(schema.columns) == {NUMERIC}, "trees")
        validate_sum(arrays, schema, 1)
        return cls(tally, rate, TreeSum(arrays, baseline, "logistic", schema))


def _columns(cases: Cases, tally: Tally, rate: float) -> NDArray[np.float32]:
    """columns x cases: by how much each context raises the log odds of yes, the sum of that, and the numbers."""
    noes, yeses = tally.look_up(cases.contexts)
    evidence = np.log((yeses / rate + PRIOR_CASES) / (noes / (1 - rate) + PRIOR_CASES))
    return np.vstack([evidence, evidence.sum(axis=0), cases.numbers], dtype=np.float32)


def _rows(columns: NDArray[np.float32], answers: NDArray[np.bool_]) -> Rows:
    return Rows(_frame(columns), answers.astype(np.int32), None)


def _frame(columns: NDArray[np.float32]) -> Frame:
    return Frame(columns.shape[1], matrix=columns.T)
