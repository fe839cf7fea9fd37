"""How a learner reads tables: the options that bear on it, and what the training table taught."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.data.encode import encode
from dtcore.data.frame import Frame, dense_column, first_not_finite, take
from dtcore.data.schema import Schema
from dtcore.data.targets import class_weights, encode_classes, numeric_targets, row_weights
from dtcore.data.warn import warn
from dtcore.growth.encoded_table import EncodedTable, prepare
from dtcore.growth.stand_ins import Recoding, plan_recodings
from dtcore.models.monotonic import Monotonic, directions_of
from dtcore.models.options import kernel_limit
from dtcore.tree.heldout import HeldOut
from dtcore.tree.query import Query

NO_CLASSES: NDArray[Any] = np.empty(0)


class Examples(NamedTuple):
    """Rows with their targets, as the engine takes them."""

    frame: Frame
    y: NDArray[Any]
    """int32 class codes, with -1 for a class that training never met, or float64 targets."""
    weights: NDArray[np.float64] | None

    def present(self) -> "Examples":
        """Only the rows that have weight."""
        if self.weights is None or self.weights.all():
            return self
        kept = self.weights > 0
        return Examples(take(self.frame, kept), self.y[kept], self.weights[kept])


@dataclass(eq=False, repr=False)
class DataOptions:
    """An estimator's options of the same names. One that lacks an option reads tables as its default here says."""

    owner: str
    """What messages call the estimator."""
    classifies: bool
    categorical_features: Collection[str | int] | None
    text_features: Collection[str | int] | None
    class_weight: Any
    refuses_missing: bool
    n_jobs: int | None
    min_samples_level: int = 1
    max_bins: int | None = None
    queries: Sequence[Query] | None = None
    categorical_split: str = "subset"
    monotonic_cst: Monotonic = None
    keeps_order: bool = False
    """Whether all ordered categoricals are split in order, or only those with a monotonic constraint."""


@dataclass(eq=False, repr=False)
class DataSpec:
    """The columns and classes of a fit. It encodes further rows alike: held-out ones, or a cluster's partitions."""

    options: DataOptions
    schema: Schema
    classes: NDArray[Any]
    """Sorted; none in regression."""
    target_name: str | None

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    def frame(self, X: Any, used: NDArray[np.int32] | None = None) -> Frame:
        return encode_rows(X, self.schema, used, self.options.refuses_missing, self.options.owner)

    def targets(self, y: Any, n_rows: int) -> NDArray[Any]:
        return encode_classes(y, self.classes, n_rows) if self.n_classes else numeric_targets(y, n_rows)

    def reweigh(self, y: NDArray[Any], weights: NDArray[np.float64] | None) -> NDArray[np.float64] | None:
        """The weights after `class_weight`."""
        return class_weights(self.options.class_weight, self.classes, y, weights)

    def judged_frame(self, X: Any, y: Any, sample_weight: Any, used: NDArray[np.int32] | None) -> Frame:
        """Rows to judge a model on, which reads the columns `used`; None is all."""
        warn_if_lazy(X, y, sample_weight)
        frame = self.frame(X, used)
        if not frame.n_rows:
            raise ValueError("X has no rows to judge the model on")
        return frame

    def examples(self, X: Any, y: Any, sample_weight: Any, used: NDArray[np.int32] | None) -> Examples:
        frame = self.judged_frame(X, y, sample_weight, used)
        return Examples(frame, self.targets(y, frame.n_rows), row_weights(sample_weight, frame.n_rows))

    def heldout(self, X: Any, y: Any, sample_weight: Any, used: NDArray[np.int32] | None = None) -> HeldOut:
        """`examples` with the class weights, so that they judge a model by the objective that it was grown for."""
        try:
            frame, targets, weights = self.examples(X, y, sample_weight, used)
        except ValueError as error:
            raise ValueError(f"in the held-out rows: {error}") from error
        if not self.n_classes:
            return HeldOut(frame, targets, weights)
        known = np.where(targets >= 0, 1.0 if weights is None else weights, 0.0)
        return HeldOut(frame, targets, self.reweigh(np.maximum(targets, 0), known) if known.any() else weights)

    def directions(self) -> dict[int, int]:
        return directions_of(self.options.monotonic_cst, self.schema, self.n_classes)

    def recodings(self) -> list[Recoding]:
        """The categorical columns that growth searches through stand-ins."""
        if self.options.queries is not None:
            return []
        in_order = set(self.directions())
        if self.options.keeps_order:
            in_order |= {j for j, column in enumerate(self.schema.columns) if column.has_order}
        return plan_recodings(self.schema, self.options.categorical_split, in_order, self.n_classes)

    def prepare(self, examples: Examples, n_threads: int) -> EncodedTable:
        """The rows as growth searches them."""
        return prepare(
            examples.frame,
            self.schema,
            weights=examples.weights,
            max_bins=kernel_limit(self.options.max_bins),
            queries=self.options.queries,
            directions=self.directions(),
            recodings=self.recodings(),
            n_threads=n_threads,
        )


def warn_if_lazy(*given: Any) -> None:
    """Of X, y and the weights. Each Dask collection is computed by itself, and a shuffle's order is not repeatable."""
    if any(hasattr(type(each), "__dask_graph__") for each in given):
        warn(
            "X and y are computed apart here, so after a Dask sort, merge or set_index their rows may not line up; "
            "compute() the frame that holds both first, or use dtcore.dask.fit"
        )


def encode_rows(X: Any, schema: Schema, used: NDArray[np.int32] | None, refuses_missing: bool, owner: str) -> Frame:
    """The columns `used`, or all of them where a missing value in any is an error."""
    if not refuses_missing:
        return encode(X, schema, used=used, owner=owner)
    frame = encode(X, schema, owner=owner)
    refuse_missing(frame, schema)
    return frame


def refuse_missing(frame: Frame, schema: Schema) -> None:
    """Infinities too: to scikit-learn, an estimator that does not allow NaN takes finite numbers only."""
    if found := first_not_finite(frame, len(schema.columns)):
        row, column = found
        cells, label = dense_column(frame, schema, column), schema.label(column)
        infinite = isinstance(cells, np.ndarray) and np.isinf(cells[row])
        what, state = ("infinity", "infinite") if infinite else ("NaN", "missing")
        raise ValueError(f"Input X contains {what}: column {label!r} is {state} in row {row}, and missing='error'")
