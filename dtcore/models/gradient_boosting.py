"""Gradient boosting."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.predict.link import likeliest, linked
from dtcore.learners.gradient import defaults
from dtcore.learners.gradient.booster import Boosting, Rows, Schedule, Task
from dtcore.learners.gradient.losses import REGRESSION_LOSSES, LogLoss, Loss, LossFunction, built_in_loss
from dtcore.learners.gradient.own_loss import OwnLoss
from dtcore.learners.gradient.rounds import Boosted, boost, boost_after_trials, boost_with_heldout
from dtcore.models.costs import CostSensitive
from dtcore.models.dataset import Given, LocalDataset, split_off
from dtcore.models.ensembles import MAX_TREES
from dtcore.models.growing import MAX_FEATURES, count_columns, count_rows
from dtcore.models.learner import Learner, fit_with
from dtcore.models.monotonic import MONOTONIC, Monotonic
from dtcore.models.options import (
    BOOLEAN,
    FRACTION,
    MAPPING,
    NONE,
    OptionError,
    Valid,
    draw_seed,
    is_whole,
    kernel_limit,
    number,
    one_of,
    option,
    whole,
)
from dtcore.models.spec import DataOptions, Examples
from dtcore.models.sum_predictor import SumPredictor
from dtcore.models.tasks import Regressor
from dtcore.models.warm_start import MoreRows, read_more
from dtcore.tree import view

MAX_LEAVES = 4096
MAX_CLASSES = 1000
Auto: TypeAlias = Literal["auto"]
_AUTO = one_of("auto")
_ONE = Valid("1", lambda value: is_whole(value) and value == 1)
_SAVED_FUNCTION = "custom"
"""What a model file, which holds no code, has for a loss that was a function."""
_FUNCTION = Valid("a function", lambda value: callable(value) or one_of(_SAVED_FUNCTION).holds(value))


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoosting(Learner):
    """A sum of small trees, each fitted to the gradients of the loss after those before it."""

    loss: str | LossFunction = "log_loss"
    n_estimators: int | Auto = option("auto", _AUTO, whole(1))
    learning_rate: float | Auto = option("auto", _AUTO, FRACTION, _ONE)
    max_leaf_nodes: int | Auto | None = option("auto", _AUTO, NONE, whole(2))
    max_depth: int | None = option(None, NONE, whole(1))
    min_samples_leaf: int | float | Auto = option("auto", _AUTO, whole(1), FRACTION)
    l2_regularization: float | Auto = option("auto", _AUTO, number(0))
    subsample: float | Auto = option("auto", _AUTO, FRACTION, _ONE)
    max_features: int | float | Literal["auto", "sqrt", "log2"] | None = option("auto", _AUTO, *MAX_FEATURES)
    max_bins: int = option(256, whole(2))
    monotonic_cst: Monotonic = option(None, NONE, MONOTONIC)
    validation_fraction: float = option(0.15, number(0, 1, strict=True))
    warm_start: bool = option(False, BOOLEAN)

    _PREDICTOR = SumPredictor
    _HELDOUT_USES = None
    if TYPE_CHECKING:
        _predictor_: SumPredictor = field(init=False)
        n_estimators_: int = field(init=False)
        train_score_: NDArray[np.float64] = field(init=False)
        validation_score_: NDArray[np.float64] = field(init=False)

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
        """Grow the rounds. If this fails or is interrupted, the estimator stays as it was.

        "auto" rounds stop on the held-out rows; without any, on splits of the training rows, before a fit on them all.
        """
        training, heldout = Given(X, y, sample_weight), Given(X_val, y_val, sample_weight_val)
        if not (self._fitted and self.warm_start):
            return self._fit_locally(training, heldout)
        fit_with(self, partial(read_more, self._spec(), self._predictor_, training), heldout)
        return self

    def _check_together(self) -> None:
        if self.loss == _SAVED_FUNCTION:
            raise OptionError("loss='custom' stands for a function that a model file cannot hold; set loss to it again")
        for name, limit in (("n_estimators", MAX_TREES), ("max_leaf_nodes", MAX_LEAVES), ("max_bins", 256)):
            if is_whole(value := getattr(self, name)) and value > limit:
                raise OptionError(f"{name} is {value:,}, above the limit of {limit:,} in gradient boosting")

    def _data_options(self) -> DataOptions:
        options = super()._data_options()
        options.monotonic_cst = self.monotonic_cst
        return options

    def _stored_options(self) -> dict[str, Any]:
        return {**super()._stored_options(), "loss": _SAVED_FUNCTION if callable(self.loss) else self.loss}

    def _built_in_loss(self, rows: Rows, n_classes: int) -> tuple[Loss, str]:
        """The loss that `loss` names, and what to call it."""
        raise NotImplementedError

    def _learn(self, dataset: LocalDataset) -> SumPredictor:
        spec, rows, directions = dataset.spec, Rows.of(*dataset.examples), dataset.spec.directions()
        if spec.n_classes > MAX_CLASSES:
            raise ValueError(f"y has {spec.n_classes:,} classes; gradient boosting takes up to {MAX_CLASSES:,}")
        loss: Loss
        if callable(self.loss):
            loss, loss_name = OwnLoss(self.loss, spec.n_classes), "change in the custom loss"
        else:
            loss, loss_name = self._built_in_loss(rows, spec.n_classes)
        task = Task(spec.schema, spec.classes.tolist(), directions, loss, dataset.n_threads)
        if isinstance(dataset, MoreRows):
            dataset.check(loss_name, directions)
            new = self._boost(replace(task, earlier=dataset.earlier.model), rows, _heldout_rows(dataset))
            boosted = dataset.after_earlier(new, are_changes=callable(self.loss))
        else:
            boosted = self._boost(task, rows, _heldout_rows(dataset))
        return SumPredictor(boosted.model, loss_name, directions, boosted.training_losses, boosted.heldout_losses)

    def _boost(self, task: Task, rows: Rows, heldout: Rows | None) -> Boosted:
        n_rows, n_done = len(rows.y), 0 if task.earlier is None else task.earlier.n_rounds
        stops_early = self.n_estimators == "auto"
        n_rounds = defaults.MOST_ROUNDS if self.n_estimators == "auto" else int(self.n_estimators) - n_done
        if n_rounds < 0:
            raise OptionError(f"warm_start cannot lower n_estimators to {self.n_estimators} from the model's {n_done}")
        if stops_early and heldout is None:
            if n_done:
                raise OptionError("warm_start needs a number for n_estimators, or X_val: the model has seen its rows")
            if n_rows < defaults.FEWEST_TRIAL_ROWS or (task.classes and np.bincount(rows.y).max() < 2):
                stops_early, n_rounds = False, defaults.UNTRIED_ROUNDS
        options = self._options(task, n_rows, stops_early)
        if heldout is not None:
            return boost_with_heldout(task, rows, heldout, options, n_rounds, stops_early, self.verbose)
        if not stops_early:
            return boost(task, rows, options, n_rounds, self.verbose)
        split = partial(split_off, Examples(*rows), self.validation_fraction, by_class=bool(task.classes))
        splits = ([Rows.of(*part) for part in split(options.seed + k)] for k in range(defaults.count_trials(n_rows)))
        return boost_after_trials(task, rows, splits, options, n_rounds, self.verbose)

    def _options(self, task: Task, n_rows: int, stops_early: bool) -> Boosting:
        given: dict[str, Any] = {"max_bins": int(self.max_bins)}
        if self.random_state is not None:
            given["seed"] = draw_seed(self.random_state)
        if self.max_depth is not None:
            given["max_depth"] = kernel_limit(self.max_depth)
        if self.learning_rate != "auto":
            given["learning_rate"] = Schedule.constant(self.learning_rate)
        if self.max_leaf_nodes != "auto":
            given["max_leaf_nodes"] = Schedule.constant(self.max_leaf_nodes or MAX_LEAVES)
        if self.min_samples_leaf != "auto":
            given["min_samples_leaf"] = min(count_rows(self.min_samples_leaf, n_rows), n_rows)
        if self.l2_regularization != "auto":
            given["l2_regularization"] = float(self.l2_regularization)
        if self.subsample != "auto":
            given["subsample"] = float(self.subsample)
        if self.max_features != "auto":
            n_columns = len(task.schema.columns)
            if isinstance(self.max_features, str):  # To these trees each word is a column.
                n_columns += sum(column.n_codes for column in task.schema.columns if column.text)
            share = (count_columns(self.max_features, n_columns) or n_columns) / n_columns
            given |= {"column_share": Schedule.constant(share), "most_cuts": defaults.ALL_CUTS}
        return replace(defaults.default_options(n_rows, task.loss.quantile, stops_early), **given)

    @property
    def trees_(self) -> tuple[view.Tree, ...]:
        """The regression trees, to read, round by round. With more than two classes, a round has one for each."""
        return tuple(map(view.Tree, self._predictor_.model.trees))

    def _scores(self, X: Any) -> NDArray[np.float64]:
        scores = self._predictor_.scores(*self._encode(X))
        return scores[0] if len(scores) == 1 else np.ascontiguousarray(scores.T)

    def _staged(self, X: Any) -> Iterator[NDArray[np.float64]]:
        predictor = self._predictor_
        return map(partial(linked, predictor.model.link), predictor.stages(*self._encode(X)))

    def plot_objective(self, *, ax: Any = None) -> Any:
        """Draw the loss of the training rows and of any held-out ones against the rounds, and return the Axes."""
        from dtcore.export.pictures.charts import plot_losses

        predictor = self._predictor_
        return plot_losses(predictor.training_losses, predictor.heldout_losses, predictor.loss, ax)


def _heldout_rows(dataset: LocalDataset) -> Rows | None:
    """Those that the user gave, but for any of a class that training lacks."""
    if not dataset.has_heldout:
        return None
    rows = Rows.of(*dataset.heldout())
    if dataset.spec.n_classes and rows.y.min() < 0:
        raise ValueError("no held-out row has one of the classes of y")
    return rows


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingClassifier(GradientBoosting, CostSensitive):
    """Gradient-boosted trees. docs/gradient-boosting.md says what each "auto" stands for.

    Options
    -------
    loss : "log_loss", or a function (y, scores) -> (gradients, hessians), where y holds positions in `classes_`
    n_estimators : the rounds. "auto" finds their number on held-out rows; a number grows just that many
    learning_rate : scales each tree's steps; at most 1
    max_leaf_nodes, max_depth : limit each tree, which grows best split first
    min_samples_leaf : the fewest rows in a leaf, as a count or a fraction
    l2_regularization : is added to the hessians of each leaf, in rows of the mean weight
    subsample : the share of the rows that each tree draws
    max_features : how many random columns a node looks at: a count, a fraction, "sqrt", "log2" or None for all
    max_bins : the most bins of a numeric column; one of 256 is for missing values
    monotonic_cst : 1 or -1 by column, for a score that only rises or falls with it. Not for more than two classes
    class_weight : a dict from class to weight, or "balanced"
    costs : a dict from (true class, predicted class) to its cost; it changes decisions, and never a probability
    validation_fraction : the share of the rows on which "auto" rounds stop, where `fit` gets no X_val
    warm_start : `fit` adds rounds to the fitted model, up to n_estimators
    n_jobs : the number of threads; -1 is every usable core. The model is the same for any number
    random_state : the seed for rows and columns; None is 0
    """

    loss: Literal["log_loss"] | LossFunction = option("log_loss", one_of("log_loss"), _FUNCTION)
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = option(None, NONE, MAPPING, one_of("balanced"))

    def _class_weight(self) -> Any:
        return self.class_weight

    def _built_in_loss(self, rows: Rows, n_classes: int) -> tuple[Loss, str]:
        return LogLoss(n_classes), "log loss"

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """The log odds of the second of two classes; of more, the rows x classes whose softmax is `predict_proba`."""
        return self._scores(X)

    def staged_predict_proba(self, X: Any) -> Iterator[NDArray[np.float64]]:
        """What `predict_proba` would give after each round."""
        return self._staged(X)

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """What `predict` would give after each round."""
        predictor = self._predictor_
        if (costs := self._costs_for(self.classes_)) is not None:
            return map(self.classes_.take, map(costs.decide, self._staged(X)))
        stages = predictor.stages(*self._encode(X))
        return map(self.classes_.take, map(partial(likeliest, predictor.model.link), stages))


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoostingRegressor(GradientBoosting, Regressor):
    """Gradient-boosted trees. It has GradientBoostingClassifier's options that are not about classes.

    Options
    -------
    loss : "squared_error", "absolute_error", "quantile", "poisson", "gamma", or a function (y, scores) ->
        (gradients, hessians), whose scores are then the predictions
    quantile : the one that loss="quantile" predicts, strictly between 0 and 1
    """

    loss: str | LossFunction = option("squared_error", one_of(*REGRESSION_LOSSES), _FUNCTION)
    quantile: float | None = option(None, NONE, number(0, 1, strict=True))

    def _check_together(self) -> None:
        super()._check_together()
        if (self.loss == "quantile") != (self.quantile is not None):
            raise OptionError("loss='quantile' and a number for quantile go together: give both or neither")

    def _built_in_loss(self, rows: Rows, n_classes: int) -> tuple[Loss, str]:
        quantile = None if self.quantile is None else float(self.quantile)
        name = str(self.loss)
        return built_in_loss(name, quantile, rows.y, rows.weights), REGRESSION_LOSSES[name].format(quantile)

    @property
    def decision_function(self) -> Callable[[Any], NDArray[np.float64]]:
        """X's scores: under "poisson" and "gamma" the logarithms of `predict`, and under a function what it was given.

        Under other losses this does not exist, as scikit-learn expects of a regressor.
        """
        if self.loss in ("squared_error", "absolute_error", "quantile"):
            raise AttributeError(f"there is no decision_function under loss={self.loss!r}: predict gives the scores")
        return self._scores

    def staged_predict(self, X: Any) -> Iterator[NDArray[np.float64]]:
        """What `predict` would give after each round."""
        return self._staged(X)
