"""Random forests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from dtcore.data.warn import warn
from dtcore.evaluation.metrics import r_squared
from dtcore.growth.options import CategoricalSplit, Growth
from dtcore.learners.forest import Bagging, grow_forest, out_of_bag
from dtcore.models.costs import CostSensitive
from dtcore.models.dataset import Dataset, Given
from dtcore.models.ensembles import ManyTrees
from dtcore.models.growing import CATEGORICAL_SPLITS, CLASS_CRITERIA, MAX_FEATURES, MonotonicGrower
from dtcore.models.options import BOOLEAN, FRACTION, MAPPING, NONE, OptionError, draw_seed, one_of, option, whole
from dtcore.models.predictors import EnsemblePredictor, take_trees
from dtcore.models.saved import take
from dtcore.models.spec import DataSpec, Examples
from dtcore.models.tasks import Regressor
from dtcore.progress import Progress, progress_bar
from dtcore.tree.costs import Costs
from dtcore.tree.predict import Ensemble
from dtcore.tree.tree import Tree


class ForestPredictor(EnsemblePredictor):
    """The plain mean of trees."""

    def __init__(self, trees: Sequence[Tree], out_of_bag: dict[str, Any]) -> None:
        super().__init__(trees, Ensemble.even(trees))
        self._out_of_bag = out_of_bag

    def attributes(self) -> dict[str, Any]:
        return self._out_of_bag

    def state(self) -> dict[str, Any]:
        return {**super().state(), "oob_score": self._out_of_bag.get("oob_score_")}

    @classmethod
    def restore(cls, state: Mapping[str, Any], spec: DataSpec) -> Self:
        trees, score = take_trees(state, spec), take(state, "oob_score", float | None)
        return cls(trees, {} if score is None else {"oob_score_": score})


@dataclass(frozen=True)
class ForestJob:
    """All that a forest depends on but its rows. A cluster sends it to each worker, which grows some of the trees."""

    spec: DataSpec
    growth: Growth
    bagging: Bagging
    n_trees: int
    oob_score: bool
    costs: Costs | None

    def grow(self, examples: Examples, numbers: range, n_threads: int, progress: Progress | None) -> list[Tree]:
        return grow_forest(
            self.spec.prepare(examples, n_threads),
            examples.y,
            examples.weights,
            self.growth,
            self.bagging,
            numbers,
            n_classes=self.spec.n_classes,
            n_threads=n_threads,
            progress=progress,
        )

    def out_of_bag(self, examples: Examples, trees: list[Tree], n_threads: int) -> dict[str, Any]:
        """The estimator's `oob_*` attributes, by name."""
        weights_of = partial(self.bagging.draw, examples.frame.n_rows, examples.weights, self.growth.seed)
        found = out_of_bag(trees, weights_of, examples.frame, n_threads, self.costs)
        weights = np.ones(len(examples.y)) if examples.weights is None else examples.weights
        if n_skipped := np.count_nonzero(~found.judged):
            warn(f"oob_score_ leaves out {n_skipped:,} of the rows, which every tree drew; grow more trees")
        rows = found.judged & (weights > 0)
        y, predicted = examples.y[rows], found.predicted[rows]
        if not rows.any():
            score = float("nan")
        elif self.spec.n_classes:
            score = float(np.average(predicted == y, weights=weights[rows]))
        else:
            score = r_squared(y, predicted.astype(np.float64), weights[rows])
        if not self.spec.n_classes:
            return {"oob_score_": score, "oob_prediction_": found.predicted}
        if found.probabilities is None:
            return {"oob_score_": score}
        return {"oob_score_": score, "oob_decision_function_": found.probabilities}


@dataclass(kw_only=True, eq=False, repr=False)
class Forest(ManyTrees, MonotonicGrower):
    """The mean of trees that each see a random sample of the rows, and at each node of the columns."""

    n_estimators: int = option(100, whole(1))
    categorical_split: CategoricalSplit = option("auto", CATEGORICAL_SPLITS)
    max_features: int | float | Literal["sqrt", "log2"] | None = option("sqrt", *MAX_FEATURES)
    bootstrap: bool = option(True, BOOLEAN)
    max_samples: int | float | None = option(None, NONE, whole(1), FRACTION)
    oob_score: bool = option(False, BOOLEAN)

    _PREDICTOR = ForestPredictor
    if TYPE_CHECKING:
        oob_score_: float = field(init=False)
        oob_prediction_: NDArray[Any] = field(init=False)
        oob_decision_function_: NDArray[np.float64] = field(init=False)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees. If this fails or is interrupted, the estimator stays as it was."""
        return self._fit_locally(Given(X, y, sample_weight))

    def _check_together(self) -> None:
        super()._check_together()
        if self.oob_score and not self.bootstrap and self.max_samples is None:
            raise OptionError("oob_score needs rows that trees leave out: set bootstrap=True or max_samples")

    def _learn(self, dataset: Dataset) -> ForestPredictor:
        growth = replace(self._growth(dataset), seed=draw_seed(self.random_state))
        bagging = Bagging(bootstrap=bool(self.bootstrap), max_samples=self.max_samples)
        costs = self._costs_for(dataset.spec.classes)
        job = ForestJob(dataset.spec, growth, bagging, int(self.n_estimators), bool(self.oob_score), costs)
        with progress_bar(self.verbose, "Growing") as progress:
            return ForestPredictor(*dataset.grow_forest(job, progress))


@dataclass(kw_only=True, eq=False, repr=False)
class ForestClassifier(Forest, CostSensitive):
    """A random forest that averages its trees' probabilities. It also takes TreeClassifier's options of growth.

    Options
    -------
    n_estimators : the number of trees
    categorical_split : as in TreeClassifier, but "auto" by default
    max_features : how many random columns a node looks at: a count, a fraction, "sqrt", "log2" or None for all
    bootstrap : draw each tree's rows with replacement, in proportion to their weights; if False, without
    max_samples : the draws for a tree, as a count or a fraction of the rows; None is as many as there are rows
    oob_score : set `oob_score_`, the score of each training row by the trees that did not draw it
    costs : a dict from (true class, predicted class) to its cost; it changes decisions, and never a probability
    n_jobs : the number of threads; -1 is every usable core. The forest is the same for any number
    random_state : the seed for rows and columns
    """

    criterion: Literal["entropy", "gain_ratio", "gini", "error"] = option("entropy", CLASS_CRITERIA)
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = option(None, NONE, MAPPING, one_of("balanced"))

    def _class_weight(self) -> Any:
        return self.class_weight


@dataclass(kw_only=True, eq=False, repr=False)
class ForestRegressor(Forest, Regressor):
    """A random forest that averages its trees' means. It has ForestClassifier's options that are not about classes."""

    criterion: Literal["squared_error"] = option("squared_error", one_of("squared_error"))
