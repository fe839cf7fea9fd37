"""The base of every estimator on tables: options, and once fitted one Predictor, to which it hands encoded rows."""

import os
from collections.abc import Callable, Collection, Mapping
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from dtcore.data.encode import encode
from dtcore.data.frame import Frame
from dtcore.data.schema import Schema
from dtcore.data.sources import rereadable
from dtcore.data.targets import learn_classes
from dtcore.data.warn import warn
from dtcore.models import release1, scikit_learn
from dtcore.models.dataset import NO_ROWS, Given, LocalDataset, SplitOff, read_dataset
from dtcore.models.model import Model
from dtcore.models.options import (
    BOOLEAN,
    COLUMNS,
    GENERATOR,
    N_JOBS,
    NONE,
    RandomState,
    check_value,
    one_of,
    option,
    whole,
)
from dtcore.models.predictors import Predictor
from dtcore.models.saved import take
from dtcore.models.spec import NO_CLASSES, DataOptions, DataSpec, Examples, encode_rows
from dtcore.threads import count_threads
from dtcore.tree.costs import Costs
from dtcore.tree.heldout import HeldOut
from dtcore.tree.reasons import Reason

if TYPE_CHECKING:
    from dtcore.evaluation.predictions import Predictions
    from dtcore.evaluation.result import Evaluation
    from dtcore.export.subject import Subject
    from dtcore.tree.shapley import Shapley

FEW_ROWS = 64
"""Up to here, counting the cores would cost about as much as predicting."""


@dataclass(kw_only=True, eq=False, repr=False)
class Learner(Model, scikit_learn.MetadataRouting):
    """A subclass has a `fit` that calls `_fit_locally`, a `_learn`, and the `_PREDICTOR` that it makes."""

    categorical_features: Collection[str | int] | None = option(None, NONE, COLUMNS)
    text_features: Collection[str | int] | None = option(None, NONE, COLUMNS)
    n_jobs: int | None = option(-1, NONE, N_JOBS)
    random_state: RandomState = option(None, NONE, whole(0), GENERATOR)
    verbose: bool | int = option(False, BOOLEAN, whole(0))

    _PARTS: ClassVar[tuple[str, ...]] = "_schema_", "_predictor_"
    _CLASSIFIES: ClassVar[bool]
    _PREDICTOR: ClassVar[type[Predictor]]
    _HELDOUT_USES: ClassVar[str | None] = "only pruning='heldout' and smoothing use it"
    """Why held-out rows are ignored where no option asks for them. None if they never are."""

    def _fit_locally(self, training: Given, heldout: Given = NO_ROWS) -> Self:
        fit_with(self, partial(read_dataset, training), heldout)
        return self

    # What `fit_with` asks, in its order.

    def _check_together(self) -> None:
        """Refuse options that are each valid, but not in this combination or size."""

    def _heldout_fraction(self) -> float | None:
        """The share of the rows to split off unless held-out ones are given; None if the options need none."""
        return None

    def _data_options(self) -> DataOptions:
        return DataOptions(
            owner=type(self).__name__,
            classifies=self._CLASSIFIES,
            categorical_features=self.categorical_features,
            text_features=self.text_features,
            class_weight=self._class_weight(),
            refuses_missing=self._refuses_missing(),
            n_jobs=self.n_jobs,
        )

    def _class_weight(self) -> Any:
        return None

    def _refuses_missing(self) -> bool:
        return False

    def _costs_for(self, classes: NDArray[Any]) -> Costs | None:
        """The costs that decide among these classes, or None if the likeliest wins. Raises if they are impossible."""
        return None

    def _learn(self, dataset: LocalDataset) -> Predictor:
        raise NotImplementedError

    def _hold(self, spec: DataSpec, predictor: Predictor) -> None:
        """Become the fitted model."""
        self._schema_: Schema = spec.schema
        self.target_name_: str | None = spec.target_name
        if self._CLASSIFIES:
            self.classes_: NDArray[Any] = spec.classes
        vars(self).update(predictor.attributes(), _predictor_=predictor, _fitted=True)

    # The fitted model.

    @cached_property
    def _predictor_(self) -> Predictor:
        """`_hold` sets it, so this runs only before a fit, or for a model from one of release 1's pickles."""
        self._require_fitted()
        return release1.predictor_of(vars(self))

    def _with_predictor(self, predictor: Predictor) -> Self:
        model = copy(self)
        model._predictor_ = predictor
        return model

    def _spec(self) -> DataSpec:
        """With the options as they are now, which `set_params` may have changed since the fit."""
        self._require_fitted()
        classes = self.classes_ if self._CLASSIFIES else NO_CLASSES
        return DataSpec(self._data_options(), self._schema_, classes, self.target_name_)

    @property
    def n_features_in_(self) -> int:
        """The number of training columns."""
        self._require_fitted()
        return len(self._schema_.columns)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of the training columns, where they had any."""
        self._require_fitted()
        if self._schema_.names is None:
            raise AttributeError(f"{type(self).__name__} has no feature_names_in_: its training columns had no names")
        return np.array(self._schema_.names, dtype=object)

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of the fall in the objective; in an ensemble, averaged over the trees by their weights.

        A model tree adds the variance that its functions explain. In a list it is the share of the conditions, where a
        rule counts as its support x its confidence above the prior.
        """
        return self._predictor_.importances()

    def predict(self, X: Any) -> NDArray[Any]:
        raise NotImplementedError

    def evaluate(self, X: Any, y: Any, sample_weight: Any = None) -> "Evaluation":
        """The scores on these rows, each beside a baseline's. Rows that the model was fitted on flatter it."""
        from dtcore.evaluation.result import Evaluation

        return Evaluation(self._predictions(X, y, sample_weight))

    def _predictions(self, X: Any, y: Any, sample_weight: Any = None) -> "Predictions":
        """What the model says of these rows, beside the truth."""
        raise NotImplementedError

    def apply(self, X: Any) -> NDArray[np.intp]:
        """Where each row ends: the number of a node, for `tree_.node`, or the position of a rule in `rules()`.

        An ensemble gives rows x trees.
        """
        return self._predictor_.apply(*self._encode(X))

    def _encode(self, X: Any) -> tuple[Frame, int]:
        """Rows to predict, and the number of threads to do it with."""
        used = self._predictor_.used_columns
        frame = encode_rows(X, self._schema_, used, self._refuses_missing(), type(self).__name__)
        return frame, 1 if frame.n_rows <= FEW_ROWS else count_threads(self.n_jobs)

    def _encode_examples(self, X: Any, y: Any, sample_weight: Any) -> tuple[Examples, int]:
        """Rows to judge the model on, and the number of threads to do it with."""
        examples = self._spec().examples(X, y, sample_weight, self._predictor_.used_columns)
        return examples, 1 if examples.frame.n_rows <= FEW_ROWS else count_threads(self.n_jobs)

    def _encode_heldout(self, X: Any, y: Any, sample_weight: Any) -> HeldOut:
        return self._spec().heldout(X, y, sample_weight, self._predictor_.used_columns)

    def _bare(self) -> Any:
        bare = super()._bare()
        bare.target_name_ = None
        if self._CLASSIFIES:
            bare.classes_ = np.arange(len(self.classes_))
        return bare

    def _state(self) -> dict[str, Any]:
        state: dict[str, Any] = {"schema": self._schema_, "target_name": self.target_name_}
        if self._CLASSIFIES:
            state["classes"] = self.classes_
        return state | self._predictor_.state()

    def _restore(self, state: Mapping[str, Any]) -> None:
        schema, target_name = take(state, "schema", Schema), take(state, "target_name", str | None)
        classes = _take_classes(state) if self._CLASSIFIES else NO_CLASSES
        spec = DataSpec(self._data_options(), schema, classes, target_name)
        self._hold(spec, self._PREDICTOR.restore(state, spec))

    def __sklearn_tags__(self) -> Any:
        return scikit_learn.tags(self._CLASSIFIES, allow_nan=not self._refuses_missing())

    # Exports, explanations and pictures. Their modules are imported on first use.

    def export(self, format: str = "text", **options: Any) -> Any:
        """The model in another form, as text or, for "onnx", "png" and "pdf", as bytes.

        To read: "text", "rules", "json", "dot", "html", "png", "svg", "pdf".
        To run without dtcore: "python", "c", "java", "javascript", "sql", "onnx". These predict what the model does,
        or raise a ValueError that says what the format cannot express.
        """
        from dtcore.export.formats import FORMATS, export

        self._require_fitted()
        check_value("format", format, one_of(*FORMATS))
        return export(self._subject(format), format, options)

    def explain(self, X: Any) -> list[str]:
        """For each row, in words, the way to its prediction. For the columns that weigh most, see `reasons`."""
        from dtcore.export.explain import explain

        X = rereadable(X)
        return explain(self._subject(), self._encode(X)[0], self.predict(X).tolist(), count_threads(self.n_jobs))

    def shap_values(self, X: Any) -> NDArray[np.float64]:
        """Each column's Shapley value in each row (TreeSHAP): rows x columns, and x classes in classification.

        With `expected_value_` they add up to `predict`, or a classifier's `predict_proba`. Those of gradient boosting
        add up to its scores, which for two classes are just the log odds of the second.
        """
        from dtcore.models.attribution import shap_values

        return shap_values(self._shapley(), self._encode(X)[0], self.n_features_in_, count_threads(self.n_jobs))

    @property
    def expected_value_(self) -> float | NDArray[np.float64]:
        """Where `shap_values` start from: the answer when no column is known. It has their axis of classes, if any."""
        from dtcore.models.attribution import expected_value

        return expected_value(self._shapley())

    def reasons(self, X: Any, k: int = 3) -> list[list[Reason]]:
        """For each row, the `k` columns whose Shapley values move its prediction most, the weightiest first.

        A classifier's are for the class that it predicts. A column that moves nothing is left out.
        """
        from dtcore.data.decode import Decoder
        from dtcore.models.attribution import as_reasons, rank_reasons

        check_value("k", k, whole(1))
        X, shapley, n_threads = rereadable(X), self._shapley(), count_threads(self.n_jobs)
        frame = self._encode(X)[0]
        ranked = rank_reasons(shapley, frame, self._decide(frame, n_threads), int(k), n_threads)
        return as_reasons(*ranked, Decoder(X, frame, self._schema_))

    def _decide(self, frame: Frame, n_threads: int) -> NDArray[np.intp] | None:
        """A classifier's decisions, as codes."""
        return None

    def _shapley(self) -> "Shapley":
        from dtcore.models.attribution import shapley_of

        return shapley_of(self._predictor_, type(self).__name__)

    def plot(
        self,
        *,
        max_depth: int | None = None,
        max_leaves: int | None = 16,
        tree: int = 0,
        max_levels: int | None = 6,
        class_names: Any = None,
        pos_label: Any = None,
        ax: Any = None,
    ) -> Any:
        """Draw the model with matplotlib, and return the Axes. A new figure is sized to fit.

        A tree is cut down to `max_leaves` leaves, best splits first, and a list to that many rules. Of an ensemble, the
        tree with the position `tree` is drawn. A branch names up to `max_levels` categories; None is all.
        `class_names` is a list in the order of `classes_`, or a dict by class. Every node shows the rate of the class
        `pos_label`: by default, of two classes, the one that says yes or else the rarer.
        """
        from dtcore.export.pictures.diagram import View
        from dtcore.export.pictures.plot import plot

        return plot(self._subject("png"), View(max_depth, max_leaves, tree, max_levels, class_names, pos_label), ax)

    def plot_importances(self, *, max_columns: int = 20, ax: Any = None) -> Any:
        """Draw the largest of `feature_importances_` as bars, and return the Axes."""
        from dtcore.export.pictures.charts import plot_importances

        self._require_fitted()
        return plot_importances(self._schema_, self.feature_importances_, max_columns, ax)

    def report(
        self,
        X: Any,
        y: Any,
        path: str | os.PathLike[str] = "report.html",
        *,
        sample_weight: Any = None,
        held_out: bool | None = None,
        title: str | None = None,
        class_names: Any = None,
        pos_label: Any = None,
    ) -> None:
        """Write one HTML page: these rows, their scores, the tree or rules, importances, and calibration or errors.

        A model cannot tell whether it was fitted on these rows. Say that it was not with `held_out=True`, or that it
        was with False; otherwise the page says that this is unknown. `class_names` and `pos_label` are as in `plot`.
        """
        from dtcore.models.reporting import given_trial, write_report

        check_value("held_out", held_out, NONE, BOOLEAN)
        if not isinstance(title, str | None):
            raise TypeError(f"title must be text, not {title!r}")
        X, path = rereadable(X), os.fspath(path)
        trial = given_trial(self, X, y, sample_weight, held_out, class_names)
        described = X, trial.predictions, "the rows that were scored"
        write_report(self, path, described, [trial], title, class_names, pos_label)

    def _repr_html_(self) -> str | None:
        """Notebooks call this. None, before fitting, leaves them the plain repr."""
        from dtcore.export.pictures.page import notebook_html

        return notebook_html(self._subject("html")) if self._fitted else None

    def _subject(self, format: str = "text") -> "Subject":
        from dtcore.export.subject import Subject

        spec, model = self._spec(), self._predictor_.exported(format)
        costs = self._costs_for(spec.classes)
        return Subject(model, spec.schema, spec.classes.tolist(), spec.target_name, type(self).__name__, costs)


def fit_with(model: Learner, read: Callable[[DataOptions, Given | SplitOff], Any], heldout: Given) -> None:
    """The plan of every fit: check the options, read the rows, split some off, and learn, all or nothing.

    `fit` and `dtcore.dask.fit` differ only in `read`. Given the held-out rows or how to split them off, it returns a
    Dataset of a type that the model's `_learn` takes.
    """
    has_heldout = heldout.X is not None
    if has_heldout != (heldout.y is not None) or (not has_heldout and heldout.sample_weight is not None):
        raise ValueError("held-out rows need both X_val and y_val")
    with model._draft() as draft:
        draft._check_together()
        fraction = draft._heldout_fraction()
        split = None if fraction is None or has_heldout else SplitOff(fraction, draft.random_state)
        dataset = read(draft._data_options(), split or heldout)
        draft._costs_for(dataset.spec.classes)  # Now, so that a mistake in them costs no training.
        if has_heldout and fraction is None and draft._HELDOUT_USES:
            warn(f"X_val is ignored: {draft._HELDOUT_USES}")
        draft._hold(dataset.spec, draft._learn(dataset))


def _take_classes(state: Mapping[str, Any]) -> NDArray[Any]:
    classes: NDArray[Any] = take(state, "classes", np.ndarray)
    if classes.ndim != 1 or not len(classes) or learn_classes(classes, len(classes))[0].tolist() != classes.tolist():
        raise ValueError("its classes are not distinct and sorted")
    return classes


def check_columns(model: Learner, X: Any) -> None:
    """Raise what `predict` would if X does not have the fitted model's columns. No cell is read."""
    encode(X, model._schema_, used=[], owner=type(model).__name__)
