"""What every format is given."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.data.levels import Level
from dtcore.data.schema import Schema
from dtcore.rules.rule_list import RuleList
from dtcore.tree.costs import Costs
from dtcore.tree.decide import node_decisions
from dtcore.tree.linear import LinearTree
from dtcore.tree.predict import Ensemble
from dtcore.tree.tree import Tree

Exported: TypeAlias = Tree | LinearTree | Ensemble | RuleList


class Subject(NamedTuple):
    """A fitted model without its estimator."""

    model: Exported
    schema: Schema
    classes: list[Level]
    """Empty for regression."""
    target: str | None = None
    title: str = "Tree"
    costs: Costs | None = None

    @property
    def labels(self) -> NDArray[Any]:
        return np.array(self.classes, object)

    def trees(self) -> list[tuple[str, Tree | LinearTree]]:
        return [] if isinstance(self.model, RuleList) else headed(self.model)


def headed(model: Tree | LinearTree | Ensemble) -> list[tuple[str, Tree | LinearTree]]:
    """Each tree, with a heading if it is one of an ensemble."""
    if not isinstance(model, Ensemble):
        return [("", model)]
    total, pairs = model.total, enumerate(zip(*model, strict=True), 1)
    return [(f"Tree {i} of {len(model.trees)}, share {share / total:.4g}", tree) for i, (tree, share) in pairs]


def bare(model: Tree | LinearTree) -> Tree:
    return model if isinstance(model, Tree) else model.tree


def verdicts(tree: Tree, costs: Costs | None) -> tuple[list[Any], list[Any]]:
    """For a row that ends at each node: the code of its class and that class's probability, or its mean and None."""
    if not tree.n_classes:
        return tree.means.tolist(), [None] * tree.node_count
    blend = tree.blend(np.arange(tree.node_count, dtype=np.int32))
    if tree.trust is None or costs is not None:
        decided = tree.majorities if costs is None else node_decisions(tree, costs)
        return decided.tolist(), blend.probability_of(decided.astype(np.int32)).tolist()
    best, chances = blend.top_k(1)
    return best.ravel().tolist(), chances.ravel().tolist()


def class_weights(arrays: Any, index: int) -> list[tuple[int, float]]:
    """The code and weight of each class at a node or a rule."""
    held = slice(arrays.class_start[index], arrays.class_start[index + 1])
    return list(zip(arrays.classes[held].tolist(), arrays.class_weight[held].tolist(), strict=True))
