"""Boosted trees."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from dtcore.growth.options import CategoricalSplit
from dtcore.learners.boosting import boost, voting
from dtcore.models.dataset import Given, LocalDataset
from dtcore.models.ensembles import ManyTrees
from dtcore.models.growing import CATEGORICAL_SPLITS, CLASS_CRITERIA
from dtcore.models.options import FRACTION, MAPPING, NONE, number, one_of, option, whole
from dtcore.models.predictors import EnsemblePredictor, take_trees
from dtcore.models.saved import take
from dtcore.models.spec import DataSpec
from dtcore.models.tasks import Classifier
from dtcore.progress import progress_bar
from dtcore.tree.predict import Ensemble
from dtcore.tree.tree import Tree


class VotePredictor(EnsemblePredictor):
    """Each tree gives its weight to one class."""

    def __init__(self, trees: Sequence[Tree], weights: NDArray[np.float64], errors: NDArray[np.float64]) -> None:
        super().__init__(trees, Ensemble(tuple(map(voting, trees)), weights.tolist()))
        self._weights, self._errors = weights, errors

    def attributes(self) -> dict[str, Any]:
        return {"estimator_weights_": self._weights.copy(), "estimator_errors_": self._errors.copy()}

    def exported(self, format: str) -> Any:
        """Rules and pictures give a node's shares of the classes, which a vote has lost."""
        shows_shares = format in ("rules", "dot", "html", "png", "svg", "pdf")
        return Ensemble(self.trees, self.model.shares) if shows_shares else self.model

    def state(self) -> dict[str, Any]:
        return {**super().state(), "weights": self._weights, "errors": self._errors}

    @classmethod
    def restore(cls, state: Mapping[str, Any], spec: DataSpec) -> Self:
        trees = take_trees(state, spec)
        weights, errors = take(state, "weights", np.ndarray), take(state, "errors", np.ndarray)
        if any(each.dtype != np.float64 or each.shape != (len(trees),) for each in (weights, errors)):
            raise ValueError("it needs a weight and an error for each tree")
        if not ((weights > 0) & (weights < 1e100) & (errors >= 0) & (errors <= 1)).all():
            raise ValueError("a tree's weight or error is out of range")
        return cls(trees, weights, errors)


@dataclass(kw_only=True, eq=False, repr=False)
class BoostedClassifier(ManyTrees, Classifier):
    """AdaBoost (SAMME). A class's probability is its share of the trees' weighted votes.

    It also takes TreeClassifier's options of growth. Exports show a leaf by its vote, but "rules" its confidence.

    Options
    -------
    n_estimators : the most trees; boosting ends early at a tree without errors, or one no better than chance
    learning_rate : scales each tree's vote, and so how far the row weights move after it
    categorical_split : as in TreeClassifier, but "auto" by default
    min_samples_leaf : the fewest rows in a leaf. Trees that fit every row leave nothing to boost
    """

    n_estimators: int = option(10, whole(1))
    learning_rate: float = option(1.0, number(0, 1000, strict=True))
    categorical_split: CategoricalSplit = option("auto", CATEGORICAL_SPLITS)
    min_samples_leaf: int | float = option(5, whole(1), FRACTION)
    criterion: Literal["entropy", "gain_ratio", "gini", "error"] = option("entropy", CLASS_CRITERIA)
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = option(None, NONE, MAPPING, one_of("balanced"))

    _PREDICTOR = VotePredictor
    if TYPE_CHECKING:
        estimator_weights_: NDArray[np.float64] = field(init=False)
        estimator_errors_: NDArray[np.float64] = field(init=False)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees in turn. If this fails or is interrupted, the estimator stays as it was."""
        return self._fit_locally(Given(X, y, sample_weight))

    def _class_weight(self) -> Any:
        return self.class_weight

    def _learn(self, dataset: LocalDataset) -> VotePredictor:
        with progress_bar(self.verbose, "Boosting") as progress:
            rounds = boost(
                dataset.prepare(),
                *dataset.examples,
                self._growth(dataset),
                n_classes=dataset.spec.n_classes,
                n_rounds=int(self.n_estimators),
                learning_rate=float(self.learning_rate),
                n_threads=dataset.n_threads,
                progress=progress,
            )
        trees, weights, errors = zip(*rounds, strict=True)
        return VotePredictor(trees, np.array(weights), np.array(errors))
