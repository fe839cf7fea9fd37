"""A tree's criterion and options as the kernels take them."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dtcore.growth.encoded_table import EncodedTable
from dtcore.growth.options import Growth
from dtcore.growth.stand_ins import LevelCodes
from dtcore.growth.units import Units, WeightRange, scaled
from dtcore.kernels.criteria.interface import Criterion
from dtcore.kernels.encode.layout import BoundLayout
from dtcore.kernels.grow.grow import GrowingTree
from dtcore.tree.criteria import CRITERIA

_CATEGORICAL_SPLITS = {"subset": 0, "regularized": 0, "auto": 0, "equals": 1, "multiway": 2}
"""As kernels/search/state.pxd numbers them."""
_NO_LIMIT = 2**31 - 1


class Settings(NamedTuple):
    """Plain values, so that they can be sent to a cluster's workers."""

    criterion_name: str
    n_classes: int
    options: dict[str, Any]
    """The struct Options of kernels/search/state.pxd."""
    limits: NDArray[np.int32] | None
    """Its struct ColumnLimits, for each column."""

    @classmethod
    def of(
        cls,
        training: EncodedTable,
        growth: Growth,
        units: Units,
        weights: WeightRange,
        n_classes: int,
        stand_ins: Sequence[LevelCodes],
        whole_weights: bool = False,
    ) -> Self:
        """`weights` are in growth's units. `whole_weights` promises whole numbers, which are quicker to count."""
        leaf_weight = growth.min_weight_fraction_leaf * weights.total
        if growth.missing == "fractional":
            # Fractions of rows count as fractions; otherwise ever smaller shreds of rows could be split for ever.
            leaf_weight = max(leaf_weight, growth.min_samples_leaf * weights.least)
        c45_weight = 0.0
        if c45 := growth.c45:
            c45_weight, leaf_weight = scaled(c45.min_weight - np.array([0, 5e-7]), -units.weight).tolist()
        impurity_power = CRITERIA[growth.criterion].target_power * units.target
        min_gain, min_impurity = scaled(np.array([growth.min_impurity_decrease, growth.min_impurity]), -impurity_power)
        n_columns, max_features = training.n_columns, growth.max_features or 0
        if stand_ins:  # A node draws the same share of growth's columns as the option gives of the user's.
            max_features = round(max_features * n_columns / len(training.schema.columns))
        max_features = max_features if max_features < n_columns else 0
        word_draws = growth.word_draws if training.pool is None else {}
        categorical_split = growth.categorical_split if training.pool is None else "multiway"
        options = {
            "categorical_split": _CATEGORICAL_SPLITS[categorical_split],
            "leaf_minimum": {"rows": min(growth.min_samples_leaf, _NO_LIMIT), "weight": leaf_weight * (1 - 1e-9)},
            "max_depth": _NO_LIMIT if growth.max_depth is None else min(growth.max_depth, _NO_LIMIT),
            "max_features": max_features or (n_columns if word_draws else 0),
            "max_sweeps": growth.max_sweeps,
            "min_rows_split": min(growth.min_samples_split, _NO_LIMIT),
            "min_gain": float(min_gain) * float(weights.total),
            "min_impurity": min_impurity,
            "level_cost": growth.level_cost,
            "quantum": units.quantum,
            "whole_weights": whole_weights and weights.total < _NO_LIMIT and growth.missing != "fractional",
            "fractional": growth.missing == "fractional",
            "stop_unseen": growth.stop_unseen,
            "random_start": growth.random_start,
            "lists_classes": growth.lists_classes,
            "ask_missing": training.pool is None,
            "is_monotonic": bool(training.directions),
            "c45_min_weight": c45_weight,
            "c45_many_levels": c45.many_levels if c45 else 0,
            "c45_n_classes": c45.n_declared if c45 else 0,
            "c45_least_gap": c45.least_gap if c45 else 0,
        }
        limits = None
        if training.directions or stand_ins or word_draws:
            limits = np.zeros((n_columns, 3), np.int32)
            limits[list(training.directions), 0] = list(training.directions.values())
            limits[[each.place.position for each in stand_ins], 1] = [each.min_rows for each in stand_ins]
            limits[list(word_draws), 2] = list(word_draws.values())
        return cls(growth.criterion, n_classes, options, limits)

    def criterion(self) -> Criterion:
        return CRITERIA[self.criterion_name].kernel(self.n_classes)

    def growing_tree(self, columns: BoundLayout, *rows: Any) -> GrowingTree:
        """`rows` are the codes, ids, labels, targets and weights."""
        return GrowingTree(columns, self.criterion(), self.options, self.limits, *rows)
