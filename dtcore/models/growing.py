"""The options of growth that single trees and ensembles share, and their translation for the engine."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from dtcore.data.schema import Schema
from dtcore.growth.options import CategoricalSplit, Growth
from dtcore.models.dataset import Dataset
from dtcore.models.learner import Learner
from dtcore.models.monotonic import MONOTONIC, Monotonic
from dtcore.models.options import (
    FRACTION,
    LARGEST,
    NONE,
    QUERIES,
    OptionError,
    draw_seed,
    is_whole,
    kernel_limit,
    number,
    one_of,
    option,
    whole,
)
from dtcore.models.spec import DataOptions
from dtcore.tree.criteria import FOR_CLASSES
from dtcore.tree.query import Query

CLASS_CRITERIA = one_of(*FOR_CLASSES)
CATEGORICAL_SPLITS = one_of(*get_args(CategoricalSplit))
MAX_FEATURES = NONE, whole(1), FRACTION, one_of("sqrt", "log2")


@dataclass(kw_only=True, eq=False, repr=False)
class Grower(Learner):
    """A learner whose trees grow as its options say. A subclass declares its own `criterion`."""

    criterion: str = "entropy"
    categorical_split: CategoricalSplit = option("subset", CATEGORICAL_SPLITS)
    missing: Literal["learn", "fractional", "error"] = option("learn", one_of("learn", "fractional", "error"))
    queries: Sequence[Query] | None = option(None, NONE, QUERIES)
    max_depth: int | None = option(None, NONE, whole(1))
    max_leaf_nodes: int | None = option(None, NONE, whole(2))
    min_samples_split: int | float = option(2, whole(2), FRACTION)
    min_samples_leaf: int | float = option(1, whole(1), FRACTION)
    min_weight_fraction_leaf: float = option(0.0, number(0, 0.5))
    min_samples_level: int = option(1, whole(1))
    min_impurity_decrease: float = option(0.0, number(0))
    min_impurity: float = option(0.0, number(0))
    max_bins: int | None = option(None, NONE, whole(2))
    max_features: int | float | Literal["sqrt", "log2"] | None = option(None, *MAX_FEATURES)

    def _data_options(self) -> DataOptions:
        options = super()._data_options()
        options.min_samples_level = self.min_samples_level
        options.max_bins = self.max_bins
        options.queries = self.queries
        options.categorical_split = self.categorical_split
        return options

    def _refuses_missing(self) -> bool:
        return self.missing == "error"

    def _growth(self, dataset: Dataset) -> Growth:
        """The options as counts. The seed is drawn only if growth is random."""
        max_features = count_columns(self.max_features, len(dataset.spec.schema.columns))
        word_draws = count_words(self.max_features, dataset.spec.schema)
        return Growth(
            criterion=self.criterion,
            categorical_split=self.categorical_split,
            missing="fractional" if self.missing == "fractional" else "learn",
            max_depth=kernel_limit(self.max_depth),
            max_leaf_nodes=kernel_limit(self.max_leaf_nodes),
            min_samples_split=max(2, count_rows(self.min_samples_split, dataset.n_rows)),
            min_samples_leaf=count_rows(self.min_samples_leaf, dataset.n_rows),
            min_weight_fraction_leaf=float(self.min_weight_fraction_leaf),
            min_impurity_decrease=float(self.min_impurity_decrease),
            min_impurity=float(self.min_impurity),
            max_features=max_features,
            word_draws=word_draws,
            seed=0 if max_features is None and not word_draws else draw_seed(self.random_state),
        )


@dataclass(kw_only=True, eq=False, repr=False)
class MonotonicGrower(Grower):
    """One whose model, a tree or a mean of trees, is monotonic if its trees are."""

    monotonic_cst: Monotonic = option(None, NONE, MONOTONIC)

    def _check_together(self) -> None:
        super()._check_together()
        if self.monotonic_cst is not None and (self.missing == "fractional" or self.queries is not None):
            other = "missing='fractional'" if self.queries is None else "a fixed pool of queries"
            raise OptionError(f"monotonic_cst cannot be kept with {other}")

    def _data_options(self) -> DataOptions:
        options = super()._data_options()
        options.monotonic_cst = self.monotonic_cst
        return options


def count_rows(value: int | float, n_rows: int) -> int:
    """A number of rows, given as such or as a fraction of all, which is rounded up."""
    return min(int(value), LARGEST) if is_whole(value) else math.ceil(value * n_rows)


def count_columns(max_features: int | float | str | None, n_columns: int) -> int | None:
    """None if a node is to look at every column."""
    if max_features is None:
        return None
    if isinstance(max_features, str):
        max_features = int(math.sqrt(n_columns) if max_features == "sqrt" else math.log2(n_columns))
    count = max(1, int(max_features if is_whole(max_features) else max_features * n_columns))
    return count if count < n_columns else None


def count_words(max_features: int | float | str | None, schema: Schema) -> dict[int, int]:
    """By text column, how many of its words a node draws, unless that is all. A whole number is about columns only."""
    of_words = "sqrt" if is_whole(max_features) else max_features
    texts = {j: column.n_codes for j, column in enumerate(schema.columns) if column.text and column.n_codes}
    return {j: count for j, n_words in texts.items() if (count := count_columns(of_words, n_words))}
