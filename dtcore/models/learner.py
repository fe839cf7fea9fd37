"""What every learner on tables shares: its common options, and reading X."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.data.encode import encode, learn_schema
from dtcore.data.frame import Frame
from dtcore.data.frames import dense_column, first_not_finite
from dtcore.data.schema import Schema
from dtcore.data.sources import rereadable
from dtcore.data.targets import row_weights
from dtcore.models.options import (
    BOOLEAN,
    COLUMNS,
    GENERATOR,
    N_JOBS,
    NONE,
    RandomState,
    option,
    whole,
)
from dtcore.models.protocol import Estimator
from dtcore.models.saved import Model, take
from dtcore.models.shown import Shown
from dtcore.threads import count_threads
from dtcore.tree.predict import Trees
from dtcore.tree.tree import Tree

FEW_ROWS = 64
"""Up to here, counting the cores would cost about as much as predicting."""


class Examples(NamedTuple):
    """Rows with their targets, as the engine takes them."""

    frame: Frame
    y: NDArray[Any]
    """int32 class codes, with -1 for a class that training never met, or float64 targets."""
    weights: NDArray[np.float64] | None


@dataclass(kw_only=True, eq=False, repr=False)
class Learner(Estimator, Model, Shown):
    """A subclass's `fit` calls `_learn_examples` on a `_draft`, and its `_trees` gives what predicts."""

    categorical_features: Collection[str | int] | None = option(None, NONE, COLUMNS)
    n_jobs: int | None = option(-1, NONE, N_JOBS)
    random_state: RandomState = option(None, NONE, whole(0), GENERATOR)
    verbose: bool | int = option(False, BOOLEAN, whole(0))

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

    def _trees(self) -> Trees:
        raise NotImplementedError

    def _exported(self) -> Any:
        """What `export` describes, where that is more than `_trees`."""
        return self._trees()

    def _n_classes(self) -> int:
        """As the engine takes it: 0 for regression."""
        return len(getattr(self, "classes_", ()))

    def _used_columns(self) -> NDArray[np.int32] | None:
        """The columns that prediction reads; None is all."""
        return None

    def _learn_targets(self, y: Any, n_rows: int) -> NDArray[Any]:
        return self._encode_targets(y, n_rows)

    def _encode_targets(self, y: Any, n_rows: int) -> NDArray[Any]:
        raise NotImplementedError

    def _check_loaded(self, tree: Tree) -> Tree:
        """The file's reader checks a tree against its own schema and classes; these must be the model's too."""
        if tree.schema is not self._schema_ or tree.n_classes != self._n_classes():
            raise ValueError("it has a tree for other columns or classes")
        return tree

    def _reweigh(self, y: NDArray[Any], weights: NDArray[np.float64] | None) -> NDArray[np.float64] | None:
        """The training weights, after any option that changes them."""
        return weights

    def _learn_examples(self, X: Any, y: Any, sample_weight: Any) -> Examples:
        """Encode the training rows, and set `_schema_` and any `classes_`."""
        X = rereadable(X)

        def read(weights: NDArray[np.float64] | None) -> tuple[Schema, Frame]:
            return learn_schema(
                X,
                categorical_features=self.categorical_features,
                min_samples_level=getattr(self, "min_samples_level", 1),
                weights=weights,
            )

        schema, frame = read(None)
        targets = self._learn_targets(y, frame.n_rows)
        weights = self._reweigh(targets, row_weights(sample_weight, frame.n_rows))
        if weights is not None and not weights.all() and not schema.all_plain:
            schema, frame = read(weights)  # Rows without weight are absent, and so are levels that only they hold.
        self._schema_ = schema
        self.target_name_: str | None = name if isinstance(name := getattr(y, "name", None), str) and name else None
        if getattr(self, "missing", None) == "error":
            self._refuse_missing(frame)
        return Examples(frame, targets, weights)

    def _encode(self, X: Any) -> tuple[Frame, int]:
        """Rows to predict, and the number of threads to do it with."""
        self._require_fitted()
        strict = getattr(self, "missing", None) == "error"
        frame = encode(X, self._schema_, used=None if strict else self._used_columns(), owner=type(self).__name__)
        if strict:
            self._refuse_missing(frame)
        return frame, 1 if frame.n_rows <= FEW_ROWS else count_threads(self.n_jobs)

    def _encode_examples(self, X: Any, y: Any, sample_weight: Any) -> tuple[Examples, int]:
        """Rows to judge the model on, and the number of threads to do it with."""
        frame, n_threads = self._encode(X)
        if not frame.n_rows:
            raise ValueError("X has no rows to judge the model on")
        targets = self._encode_targets(y, frame.n_rows)
        return Examples(frame, targets, row_weights(sample_weight, frame.n_rows)), n_threads

    def _refuse_missing(self, frame: Frame) -> None:
        """Infinities too: to scikit-learn, an estimator that does not allow NaN takes finite numbers only."""
        if found := first_not_finite(frame, len(self._schema_.columns)):
            row, column = found
            cells, label = dense_column(frame, self._schema_, column), self._schema_.label(column)
            infinite = isinstance(cells, np.ndarray) and np.isinf(cells[row])
            what, state = ("infinity", "infinite") if infinite else ("NaN", "missing")
            raise ValueError(f"Input X contains {what}: column {label!r} is {state} in row {row}, and missing='error'")

    def _state(self) -> dict[str, Any]:
        return {**super()._state(), "schema": self._schema_, "target_name": self.target_name_}

    def _restore(self, state: Mapping[str, Any]) -> None:
        super()._restore(state)
        self._schema_, self.target_name_ = take(state, "schema", Schema), take(state, "target_name", str | None)
