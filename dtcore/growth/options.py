"""The options of one tree's growth."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

CategoricalSplit: TypeAlias = Literal["subset", "regularized", "auto", "equals", "multiway"]


@dataclass(frozen=True)
class C45Choice:
    """What C4.5's choice of a query depends on."""

    min_weight: float
    """The weight that two branches must have."""
    many_levels: float
    """Categorical columns with this many levels are left out of the average gain."""
    n_declared: int
    """The number of classes, with those that no row has."""
    least_gap: float
    """No cut is made between values this close."""


@dataclass(frozen=True, kw_only=True)
class Growth:
    """Checked values, with the meanings of the estimators' options of the same names."""

    criterion: str = "entropy"
    """One of dtcore.tree.criteria.CRITERIA."""
    categorical_split: CategoricalSplit = "subset"
    """The values "regularized" and "auto" take effect when the table is encoded; growth then searches subsets."""
    missing: Literal["learn", "fractional"] = "learn"
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    min_impurity: float = 0.0
    max_features: int | None = None
    """How many columns each node draws. It draws more only while none of them can split it."""
    word_draws: Mapping[int, int] = field(default_factory=dict)
    """By text column: how many words a node draws, in place of searching them all."""
    seed: int = 0
    """Below 2**64. A node's random choices follow from this and its path."""
    stop_unseen: bool = False
    """Whether a level that a subset query did not meet in training stops at the node, rather than answering no."""
    random_start: bool = False
    """Whether the exchange of levels starts from a random division, rather than from the best cut of an ordering."""
    max_sweeps: int = 16
    """How often the exchange may visit each level."""
    c45: C45Choice | None = None
    """Choose queries as C4.5 does. It needs the criterion "gain_ratio" and fractional missing values."""
    level_cost: float = 0.0
    """Taken off a subset query's gain, for each level at the node, when columns are compared. It stops no split."""
    lists_classes: bool = True
    """False leaves the nodes without their classes, for a caller that counts them itself."""
