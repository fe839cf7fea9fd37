"""What a fit makes, and an estimator holds. A predictor answers for encoded rows, and gives classes as their codes."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame
from dtcore.evaluation.predictions import Aim
from dtcore.models.saved import take
from dtcore.models.spec import DataSpec
from dtcore.tree import decide, predict
from dtcore.tree.costs import Costs
from dtcore.tree.trace import importances
from dtcore.tree.tree import Tree


class Predictor:
    """Never changed once made. One whose `model` is no Tree or Ensemble overrides the predictions for its task."""

    model: Any
    """A Tree, Ensemble, LinearTree or RuleList."""

    @cached_property
    def used_columns(self) -> NDArray[np.int32]:
        """The columns that prediction reads, rising."""
        used: NDArray[np.int32] = self.model.used_columns
        return used

    def apply(self, frame: Frame, n_threads: int) -> NDArray[np.intp]:
        raise NotImplementedError

    def importances(self) -> NDArray[np.float64]:
        raise NotImplementedError

    def state(self) -> dict[str, Any]:
        """Its part of the model file, in the types that `write_model` takes."""
        raise NotImplementedError

    @classmethod
    def restore(cls, state: Mapping[str, Any], spec: DataSpec) -> Self:
        """The inverse of `state`, for a file that cannot be trusted: ValueError unless it is sound."""
        raise NotImplementedError

    def attributes(self) -> dict[str, Any]:
        """Further results of the fit, which the estimator shows under these names."""
        return {}

    def exported(self, format: str) -> Any:
        """What an export in this format describes."""
        return self.model

    def regression_aim(self) -> Aim:
        """The score that stands for the loss which the fit lowered."""
        return Aim("rmse")

    def predict_mean(self, frame: Frame, n_threads: int) -> NDArray[np.float64]:
        return predict.predict_mean(self.model, frame, n_threads)

    def predict_class(self, frame: Frame, n_threads: int) -> NDArray[np.intp]:
        return predict.predict_class(self.model, frame, n_threads)

    def predict_cheapest(self, frame: Frame, costs: Costs, n_threads: int) -> NDArray[np.intp]:
        """The class of least expected cost. Only an average of trees' distributions can do without `predict_proba`."""
        if isinstance(self.model, Tree | predict.Ensemble) and predict.Ensemble.of(self.model).trees[0].n_classes:
            return decide.predict_cheapest(self.model, costs, frame, n_threads)
        return costs.decide(self.predict_proba(frame, n_threads))

    def predict_proba(self, frame: Frame, n_threads: int) -> NDArray[np.float64]:
        return predict.predict_proba(self.model, frame, n_threads)

    def predict_top_k(self, frame: Frame, k: int, n_threads: int) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        return predict.predict_top_k(self.model, frame, k, n_threads)

    def label_probability(self, frame: Frame, labels: NDArray[Any], n_threads: int) -> NDArray[np.float64]:
        return predict.label_probability(self.model, frame, labels, n_threads)


class TreePredictor(Predictor):
    def __init__(self, tree: Tree) -> None:
        self.model = self.tree = tree

    def apply(self, frame: Frame, n_threads: int) -> NDArray[np.intp]:
        return predict.apply(self.tree, frame, n_threads)

    def importances(self) -> NDArray[np.float64]:
        return importances(self.tree)

    def regression_aim(self) -> Aim:
        return Aim("poisson_deviance" if self.tree.criterion == "poisson" else "rmse")

    def state(self) -> dict[str, Any]:
        return {"tree": self.tree}

    @classmethod
    def restore(cls, state: Mapping[str, Any], spec: DataSpec) -> Self:
        return cls(take_tree(state, spec))


class EnsemblePredictor(Predictor):
    """A weighted average of trees."""

    def __init__(self, trees: Sequence[Tree], ensemble: predict.Ensemble) -> None:
        self.trees = tuple(trees)
        """As they were grown. Those of the ensemble have the same queries, but may answer otherwise."""
        self.model = ensemble
        self.used_columns = np.unique(np.concatenate([tree.used_columns for tree in trees]))

    def apply(self, frame: Frame, n_threads: int) -> NDArray[np.intp]:
        return np.column_stack([predict.apply(tree, frame, n_threads) for tree in self.trees])

    def importances(self) -> NDArray[np.float64]:
        total = np.zeros(len(self.trees[0].schema.columns))
        for tree, share in zip(*self.model, strict=True):
            total += share * importances(tree)
        return total / (float(total.sum()) or 1.0)

    def state(self) -> dict[str, Any]:
        return {"trees": list(self.trees)}


def take_tree(state: Mapping[str, Any], spec: DataSpec) -> Tree:
    return _checked(take(state, "tree", Tree), spec)


def take_trees(state: Mapping[str, Any], spec: DataSpec) -> list[Tree]:
    trees = take(state, "trees", list)
    if not trees or not all(isinstance(tree, Tree) for tree in trees):
        raise ValueError("its trees are not a list of one tree or more")
    return [_checked(tree, spec) for tree in trees]


def _checked(tree: Tree, spec: DataSpec) -> Tree:
    """The file's reader checks a tree against its own schema and classes; these must be the model's too."""
    if tree.schema is not spec.schema or tree.n_classes != spec.n_classes:
        raise ValueError("it has a tree for other columns or classes")
    return tree
