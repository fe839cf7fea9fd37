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
from dtcore.tree.query import show_name
from dtcore.tree.tree import Tree
from dtcore.tree.tree_sum import TreeSum

Exported: TypeAlias = Tree | LinearTree | Ensemble | TreeSum | RuleList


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
        if isinstance(self.model, TreeSum):
            names = score_names(self.model, self)
            numbered = enumerate(self.model.trees)
            return [(f"Round {i // len(names) + 1} adds to {names[i % len(names)]}", tree) for i, tree in numbered]
        return [] if isinstance(self.model, RuleList) else headed(self.model)


def score_names(model: TreeSum, subject: Subject) -> list[str]:
    """What each score of a boosted model is, in words."""
    target = show_name(subject.target or "y")
    outcomes = [f"{target} = {show_name(str(label))}" for label in subject.classes]
    if model.link == "softmax":
        return [f"the score of {outcome}" for outcome in outcomes]
    if model.link == "logistic":
        return [f"the log odds of {outcomes[1]}"]
    return [f"the logarithm of {target}" if model.link == "exp" else target]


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
