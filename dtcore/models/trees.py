"""The single trees."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from dtcore.data.texts import looks_like_text
from dtcore.data.warn import warn
from dtcore.growth.grow import grow
from dtcore.growth.stand_ins import FEW_LEVELS
from dtcore.models.costs import CostSensitive
from dtcore.models.dataset import Dataset, Given, LocalDataset, read_dataset
from dtcore.models.growing import CLASS_CRITERIA, MonotonicGrower
from dtcore.models.learner import Learner
from dtcore.models.options import MAPPING, NONE, OptionError, draw_seed, number, one_of, option
from dtcore.models.predictors import TreePredictor
from dtcore.models.tasks import Regressor
from dtcore.progress import part_of, progress_bar
from dtcore.rules.rule_list import Rule
from dtcore.threads import count_threads
from dtcore.tree import predict, view
from dtcore.tree.arrays import Asks
from dtcore.tree.criteria import FOR_NUMBERS
from dtcore.tree.heldout import HeldOut, Judges
from dtcore.tree.prune import cost_complexity_path, prune_cost_complexity, prune_heldout, prune_pessimistic
from dtcore.tree.smooth import smooth
from dtcore.tree.trace import Step, trace
from dtcore.tree.tree import Tree

_FEW_ROWS_A_LEVEL = 100


class OneTree(Learner):
    """A learner whose model is one tree, however that was grown."""

    _PREDICTOR: ClassVar[type[TreePredictor]] = TreePredictor
    _predictor_: TreePredictor

    @property
    def _tree_(self) -> Tree:
        return self._predictor_.tree

    @property
    def tree_(self) -> view.Tree:
        """The fitted tree, to read."""
        return view.Tree(self._tree_)

    def get_depth(self) -> int:
        """The number of queries on the longest path."""
        return self._tree_.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return self._tree_.n_leaves

    def trace(self) -> list[Step]:
        """The bare root, then each split in best-first order, as Step(node, query, gain, objective)."""
        return trace(self._tree_)

    def rules(self) -> list[Rule]:
        """An IF-THEN rule for each leaf, from left to right, with its support and confidence."""
        from dtcore.export.rules import tree_rules

        return tree_rules(self._subject(), self._predictor_.model)

    def plot_objective(self, X_val: Any = None, y_val: Any = None, sample_weight: Any = None, *, ax: Any = None) -> Any:
        """Draw the objective against the leaves as the tree grows best-first, on training and any held-out rows."""
        from dtcore.export.pictures.charts import plot_objective

        if (X_val is None) != (y_val is None):
            raise ValueError("give both X_val and y_val, or neither")
        heldout = None if X_val is None else HeldOut(*self._encode_examples(X_val, y_val, sample_weight)[0])
        return plot_objective(self._tree_, heldout, ax)

    def decision_path(self, X: Any) -> Any:
        """A SciPy CSR matrix, rows x nodes, that holds 1 where the row passes through the node."""
        try:
            from scipy.sparse import csr_matrix
        except ImportError as error:
            raise ImportError("decision_path needs SciPy, which comes with dtcore's `sparse` extra") from error
        start, nodes = predict.decision_path(self._tree_, *self._encode(X))
        return csr_matrix((np.ones(len(nodes), np.intp), nodes, start), shape=(len(start) - 1, self._tree_.node_count))


class PruningPath(dict[str, NDArray[np.float64]]):
    """`ccp_alphas` and `impurities`, as keys or attributes, like scikit-learn's Bunch."""

    @property
    def ccp_alphas(self) -> NDArray[np.float64]:
        return self["ccp_alphas"]

    @property
    def impurities(self) -> NDArray[np.float64]:
        return self["impurities"]


@dataclass(kw_only=True, eq=False, repr=False)
class GrownTree(OneTree, MonotonicGrower):
    """One tree, grown and pruned as the options say."""

    pruning: Literal["cv", "heldout", "pessimistic"] | None = option(None, NONE, one_of("cv", "heldout", "pessimistic"))
    ccp_alpha: float = option(0.0, number(0))
    validation_fraction: float = option(0.15, number(0, 1, strict=True))

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Grow the tree, then prune and smooth it. If this fails or is interrupted, the estimator stays as it was.

        The `_val` rows are held out for `pruning="heldout"` and `smoothing`. Without them, these split some off X.
        """
        return self._fit_locally(Given(X, y, sample_weight), Given(X_val, y_val, sample_weight_val))

    def prune(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A new fitted model without the subtrees that do not lower the objective on these held-out rows."""
        heldout = self._encode_heldout(X, y, sample_weight)
        return self._with_predictor(TreePredictor(prune_heldout(self._tree_, heldout, count_threads(self.n_jobs))))

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> PruningPath:
        """Each `ccp_alpha` at which a tree grown on all these rows loses a subtree, and the objective after it."""
        with copy(self)._draft() as draft:
            dataset = read_dataset(Given(X, y, sample_weight), draft._data_options())
            alphas, impurities = cost_complexity_path(draft._grow(dataset))
        return PruningPath(ccp_alphas=alphas, impurities=impurities)

    def _smooths(self) -> bool:
        return False

    def _heldout_fraction(self) -> float | None:
        return float(self.validation_fraction) if self.pruning == "heldout" or self._smooths() else None

    def _learn(self, dataset: Dataset) -> TreePredictor:
        # Read before growth, so that a mistake in them costs no training.
        heldout = None if self._heldout_fraction() is None else dataset.heldout()
        tree = self._grow_and_cross_validate(dataset) if self.pruning == "cv" else self._grow(dataset)
        if self.categorical_split == "subset" and self.queries is None:
            _warn_of_many_levels(tree)
        return TreePredictor(self._refine(tree, heldout))

    def _grow_and_cross_validate(self, dataset: Dataset) -> Tree:
        from dtcore.learners.cross_validation import N_FOLDS, best_alpha, draw_folds, fold_trees

        assert isinstance(dataset, LocalDataset)  # A cluster has refused the option.
        frame, y, weights = dataset.examples
        training, growth, n_classes = dataset.prepare(), self._growth(dataset), dataset.spec.n_classes
        folds = draw_folds(training, frame, y, weights, draw_seed(self.random_state), bool(n_classes))
        if not n_classes and not 1e-100 < (np.abs(y[folds >= 0]).max() or 1) < 1e100:
            raise ValueError("pruning='cv' needs the largest target to lie between 1e-100 and 1e100; rescale y")
        with progress_bar(self.verbose, "Growing") as progress:

            def grow_on(fold: int, kept: NDArray[np.float64] | None) -> Tree:
                report = part_of(progress, fold + 1, N_FOLDS + 1)
                return grow(
                    training, y, kept, growth, n_classes=n_classes, n_threads=dataset.n_threads, progress=report
                )

            tree = grow_on(-1, weights)
            alpha = best_alpha(tree, fold_trees(grow_on, frame, y, weights, folds), dataset.n_threads)
        return prune_cost_complexity(tree, alpha)

    def _grow(self, dataset: Dataset) -> Tree:
        with progress_bar(self.verbose, "Growing") as progress:
            return dataset.grow_tree(self._growth(dataset), progress)

    def _refine(self, tree: Tree, heldout: Judges | None) -> Tree:
        tree = prune_cost_complexity(tree, float(self.ccp_alpha))
        if self.pruning == "pessimistic":
            tree = prune_pessimistic(tree)
        if heldout is None:
            return tree
        n_threads = count_threads(self.n_jobs)
        if self.pruning == "heldout":
            # Pruning judges the answers that the model will give, so a tree to be smoothed is smoothed first too.
            tree = prune_heldout(smooth(tree, heldout, n_threads) if self._smooths() else tree, heldout, n_threads)
        return smooth(tree, heldout, n_threads) if self._smooths() else tree


def _warn_of_many_levels(tree: Tree) -> None:
    n_rows = int(tree.arrays.rows[0])
    for j in np.unique(tree.arrays.column[tree.arrays.asks == Asks.SUBSET]).tolist():
        n_levels = tree.schema.columns[j].n_codes
        if n_levels > max(FEW_LEVELS, n_rows / _FEW_ROWS_A_LEVEL):
            found = f"column {tree.schema.label(j)!r} has {n_levels:,} levels in {n_rows:,} rows"
            advice = "set categorical_split='auto' to judge them on other rows"
            if looks_like_text(tree.schema.columns[j].levels):
                advice += ", or if it is running text, name it in text_features"
            warn(f"{found}, so the best subset of them may only fit noise; {advice}")


@dataclass(kw_only=True, eq=False, repr=False)
class TreeClassifier(GrownTree, CostSensitive):
    """An exact classification tree over numbers, categories and sets, grown best-first.

    Options
    -------
    criterion : "entropy" (in bits), "gain_ratio", "gini" or "error"
    categorical_split : "subset" (x in S), "equals" (x == v), "multiway" (a branch for each level), "regularized"
        (x in S, judged so that many levels win nothing by chance) or "auto" (the last, for over 32 levels)
    categorical_features : names, positions or a mask of columns that are categorical whatever their type
    text_features : the same, of columns of running text, which are asked whether they hold a word
    missing : "learn" (the best branch at each query), "fractional" (every branch, as in C4.5) or "error"
    queries : a fixed pool of Query; None is every query that the data suggests
    max_depth, max_leaf_nodes : limits on the tree's size
    min_samples_split, min_samples_leaf : the fewest rows, or a fraction of all rows, to split and to make a leaf
    min_weight_fraction_leaf : the least share of the total weight in a leaf
    min_samples_level : categories with fewer rows are pooled into one level
    min_impurity_decrease : the least fall of the whole tree's objective for which a split is made
    min_impurity : a node this pure stays a leaf
    max_bins : cut each numeric column into at most this many quantile intervals; None keeps thresholds exact
    max_features : how many random columns a node looks at: a count, a fraction, "sqrt" or "log2"
    class_weight : a dict from class to weight, or "balanced"
    costs : a dict from (true class, predicted class) to its cost; it changes decisions, and never a probability
    monotonic_cst : by column, 1 or -1 if the second of two classes may only get likelier or less likely as it rises
    pruning : "cv" (by cross-validation), "heldout" (on held-out rows), "pessimistic" (by C4.5's estimate) or None
    ccp_alpha : cut subtrees that lower the objective by no more than this for each leaf that they add
    smoothing : "em" mixes each node's distribution with its ancestors', by weights trained on held-out rows
    validation_fraction : the share of the rows that is held out when some are needed and `fit` is given none
    n_jobs : the number of threads; -1 is every usable core. The tree is the same for any number
    random_state : the seed for `max_features`, folds, and splitting off held-out rows
    verbose : show a progress bar
    """

    criterion: Literal["entropy", "gain_ratio", "gini", "error"] = option("entropy", CLASS_CRITERIA)
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = option(None, NONE, MAPPING, one_of("balanced"))
    smoothing: Literal["em"] | None = option(None, NONE, one_of("em"))

    def smooth(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A new fitted model whose probabilities are smoothed along each path, as suits these held-out rows."""
        self._refuse_smoothing_if_monotonic()
        heldout = self._encode_heldout(X, y, sample_weight)
        return self._with_predictor(TreePredictor(smooth(self._tree_, heldout, count_threads(self.n_jobs))))

    def _check_together(self) -> None:
        super()._check_together()
        if self._smooths():
            self._refuse_smoothing_if_monotonic()

    def _refuse_smoothing_if_monotonic(self) -> None:
        if self.monotonic_cst is not None:
            raise OptionError("smoothing would break monotonic_cst; OptimizedTreeClassifier smooths within it")

    def _smooths(self) -> bool:
        return self.smoothing is not None

    def _class_weight(self) -> Any:
        return self.class_weight


@dataclass(kw_only=True, eq=False, repr=False)
class TreeRegressor(GrownTree, Regressor):
    """An exact regression tree. It has TreeClassifier's options that are not about classes.

    criterion : "squared_error", or "poisson" for counts and rates, which must not be negative
    """

    criterion: Literal["squared_error", "poisson"] = option("squared_error", one_of(*FOR_NUMBERS))
