"""Single trees that are searched for as a whole."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from dtcore.growth.options import Growth
from dtcore.learners.optimize.search import EFFORTS, MOST_LEAVES, is_wide, most_leaves, optimize
from dtcore.learners.optimize.size import choose_leaves
from dtcore.models.costs import CostSensitive
from dtcore.models.dataset import Given, LocalDataset
from dtcore.models.growing import count_rows
from dtcore.models.monotonic import MONOTONIC, Monotonic
from dtcore.models.options import FRACTION, MAPPING, NONE, OptionError, draw_seed, kernel_limit, one_of, option, whole
from dtcore.models.predictors import TreePredictor
from dtcore.models.spec import DataOptions
from dtcore.models.tasks import Regressor
from dtcore.models.trees import OneTree
from dtcore.progress import progress_bar, stretch_of
from dtcore.tree.criteria import FOR_NUMBERS, check_targets
from dtcore.tree.smooth import keep_monotonic, shrink

_SIZING_SHARE = 0.3
"""Of the progress bar."""


@dataclass(kw_only=True, eq=False, repr=False)
class OptimizedTree(OneTree):
    """One ordinary tree, the best that a search finds within the limits."""

    criterion: str = "entropy"
    max_leaf_nodes: int | Literal["auto"] | None = option("auto", NONE, whole(2), one_of("auto"))
    max_depth: int | None = option(None, NONE, whole(1))
    min_samples_leaf: int | float = option(5, whole(1), FRACTION)
    categorical_split: Literal["auto", "regularized", "subset", "equals"] = option(
        "auto", one_of("auto", "regularized", "subset", "equals")
    )
    effort: Literal["low", "normal", "high"] = option("normal", one_of(*EFFORTS))
    monotonic_cst: Monotonic = option(None, NONE, MONOTONIC)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for the tree. If this fails or is interrupted, the estimator stays as it was."""
        return self._fit_locally(Given(X, y, sample_weight))

    def _data_options(self) -> DataOptions:
        options = super()._data_options()
        options.categorical_split = self.categorical_split
        options.monotonic_cst = self.monotonic_cst
        options.keeps_order = True
        return options

    def _learn(self, dataset: LocalDataset) -> TreePredictor:
        growth, training = self._growth(dataset), dataset.prepare()
        frame, y, weights = dataset.examples
        check_targets(self.criterion, y if weights is None else y[weights > 0])
        how: dict[str, Any] = {"n_classes": dataset.spec.n_classes, "n_threads": dataset.n_threads}
        with progress_bar(self.verbose, "Searching") as progress:
            if self.max_leaf_nodes == "auto":
                sizing, progress = stretch_of(progress, 0, _SIZING_SHARE), stretch_of(progress, _SIZING_SHARE, 1)
                n_leaves, how["leaf_price"] = choose_leaves(training, frame, y, weights, growth, progress=sizing, **how)
                growth = replace(growth, max_leaf_nodes=n_leaves)
            effort = EFFORTS["low" if self.effort == "normal" and is_wide(training) else self.effort]
            tree = optimize(training, y, weights, growth, effort, progress=progress, **how)
        if tree.n_classes:
            tree = keep_monotonic(shrink(tree), training.directions) if training.directions else shrink(tree)
        return TreePredictor(tree)

    def _growth(self, dataset: LocalDataset) -> Growth:
        growth = Growth(
            criterion=self.criterion,
            categorical_split=self.categorical_split,
            max_depth=kernel_limit(self.max_depth),
            max_leaf_nodes=None if self.max_leaf_nodes == "auto" else kernel_limit(self.max_leaf_nodes),
            min_samples_leaf=count_rows(self.min_samples_leaf, dataset.n_rows),
            seed=draw_seed(0 if self.random_state is None else self.random_state),
        )
        if MOST_LEAVES < (growth.max_leaf_nodes or 0) < most_leaves(growth, dataset.n_rows):
            raise OptionError(f"max_leaf_nodes is {self.max_leaf_nodes:,}; the limit is {MOST_LEAVES:,}, or give None")
        return growth


@dataclass(kw_only=True, eq=False, repr=False)
class OptimizedTreeClassifier(OptimizedTree, CostSensitive):
    """The most accurate small classification tree that a search finds. Its probabilities are smoothed.

    Its objective on the training rows is never above that of a TreeClassifier with the same limits.

    Options
    -------
    criterion : "entropy" (in bits), "gini" or "error"
    max_leaf_nodes : the most leaves; None for no limit, or "auto" to choose up to 64 by cross-validation
    max_depth : the most queries on a path
    min_samples_leaf : the fewest rows, or a fraction of all rows, in a leaf
    categorical_split : as in TreeClassifier, without "multiway". An ordered categorical is always split in order
    categorical_features : names, positions or a mask of columns that are categorical whatever their type
    text_features : the same, of columns of running text, which are asked whether they hold a word
    effort : "low", "normal" or "high", which seeks the least objective even where that only fits noise
    monotonic_cst : by column, 1 or -1 if the second of two classes may only get likelier or less likely as it rises
    costs : a dict from (true class, predicted class) to its cost; it changes decisions, and never a probability
    class_weight : a dict from class to weight, or "balanced"
    n_jobs : the number of threads; -1 is every usable core. The tree is the same for any number
    random_state : the seed for folds and samples of the rows; None is 0
    verbose : show a progress bar
    """

    criterion: Literal["entropy", "gini", "error"] = option("entropy", one_of("entropy", "gini", "error"))
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = option(None, NONE, MAPPING, one_of("balanced"))

    def _class_weight(self) -> Any:
        return self.class_weight


@dataclass(kw_only=True, eq=False, repr=False)
class OptimizedTreeRegressor(OptimizedTree, Regressor):
    """The most accurate small regression tree that a search finds.

    It has OptimizedTreeClassifier's options that are not about classes.

    criterion : "squared_error", or "poisson" for counts and rates, which must not be negative
    """

    criterion: Literal["squared_error", "poisson"] = option("squared_error", one_of(*FOR_NUMBERS))
