"""C4.5's tree and its rules."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dtcore.learners.c45 import break_ties, grow_c45, prune_c45
from dtcore.models.dataset import Given, LocalDataset
from dtcore.models.listed import ListClassifier, ListPredictor, class_prior
from dtcore.models.options import BOOLEAN, Valid, number, option
from dtcore.models.predictors import TreePredictor
from dtcore.models.spec import Examples
from dtcore.models.tasks import Classifier
from dtcore.models.trees import OneTree
from dtcore.progress import progress_bar
from dtcore.rules.rule_set import rules_from_tree
from dtcore.tree.tree import Tree

_CONFIDENCE = Valid("a number above 0 and at most 0.5", lambda value: number(0, 0.5).holds(value) and value > 0)


@dataclass(kw_only=True, eq=False, repr=False)
class C45Learner(Classifier):
    """A classifier that starts from C4.5's unpruned tree."""

    confidence: float = option(0.25, _CONFIDENCE)
    min_weight_leaf: float = option(2, number(0.001))

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from the rows. A weight counts as that many rows. If this fails, the estimator stays as it was."""
        return self._fit_locally(Given(X, y, sample_weight))

    def _counted(self, examples: Examples) -> Examples:
        """Weights count as rows, unless they are so small that they must be shares; those are scaled to average 1."""
        if examples.weights is None:
            return examples
        n_rows, total = int(np.count_nonzero(examples.weights)), float(examples.weights.sum())
        if total >= min(n_rows, max(n_rows / 10, 2 * self.min_weight_leaf)):
            return examples
        return examples._replace(weights=examples.weights / total * n_rows)

    def _grow(self, dataset: LocalDataset, examples: Examples) -> Tree:
        spec = dataset.spec
        with progress_bar(self.verbose, "Growing") as progress:
            return grow_c45(
                examples,
                spec.schema,
                float(self.min_weight_leaf),
                n_classes=spec.n_classes,
                n_declared=max(len(_declared_classes(dataset.given.y)), spec.n_classes),
                n_threads=dataset.n_threads,
                progress=progress,
            )


def _declared_classes(y: Any) -> list[Any]:
    """The classes in the order that a file or a pandas categorical gives; none for other labels."""
    categories = getattr(getattr(y, "dtype", None), "categories", None)
    return list(getattr(y, "declared", ()) if categories is None else categories)


@dataclass(kw_only=True, eq=False, repr=False)
class C45Classifier(OneTree, C45Learner):
    """The tree of C4.5, node for node as Weka's J48 builds it.

    Options
    -------
    confidence : the level of the pessimistic error estimate, at most 0.5; lower values prune more
    min_weight_leaf : the weight that at least two branches of a query must have
    pruned : whether to prune
    subtree_raising : whether pruning may put a node's heaviest child in its place
    categorical_features, text_features, n_jobs, random_state, verbose : as in TreeClassifier. Nothing is random
    """

    pruned: bool = option(True, BOOLEAN)
    subtree_raising: bool = option(True, BOOLEAN)

    def _learn(self, dataset: LocalDataset) -> TreePredictor:
        examples = self._counted(dataset.examples)
        tree = self._grow(dataset, examples)
        if self.pruned:
            tree = prune_c45(tree, examples, float(self.confidence), bool(self.subtree_raising))
        rank = np.arange(dataset.spec.n_classes)
        if declared := _declared_classes(dataset.given.y):
            codes = dataset.spec.targets(declared, len(declared))
            rank[codes[codes >= 0]] = np.flatnonzero(codes >= 0)
        return TreePredictor(break_ties(tree, rank))


@dataclass(kw_only=True, eq=False, repr=False)
class RuleSetClassifier(ListClassifier, C45Learner):
    """C4.5's rules: a short, ordered list of IF-THEN rules drawn from its unpruned tree. See `rules()`.

    Options
    -------
    confidence : the level of the pessimistic error estimate, at most 0.5; lower values give shorter rules
    min_weight_leaf, categorical_features, text_features, n_jobs, random_state, verbose : as in C45Classifier
    """

    def _learn(self, dataset: LocalDataset) -> ListPredictor:
        examples = self._counted(dataset.examples.present())
        rules = rules_from_tree(self._grow(dataset, examples), examples, float(self.confidence))
        return ListPredictor(rules, class_prior(examples, dataset.spec.n_classes))
