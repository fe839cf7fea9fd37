"""What pictures call the classes, their colours, and the class whose rate every node shows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.levels import Level
from dtcore.export.subject import Subject, bare, class_weights
from dtcore.export.text import class_code, percent, with_class_names
from dtcore.rules.rule_list import RuleList
from dtcore.tree.query import show_name
from dtcore.tree.tree import Tree
from dtcore.tree.tree_sum import TreeSum
from dtcore.tree.validate import owners

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#6b4c9a")
"""Mostly Okabe and Ito's, which colour-blind readers can tell apart. They go to the commonest classes."""
GREY, TRACK, RATE = "#9aa0a6", "#d9dce0", "#b84a00"
_DEEPEST_SHADE = (250, 180, 110)
"""Light enough for small print."""
_LONGEST_TARGET = 20
"""In characters, of a name that every box repeats."""
_TREES_COUNTED = 20
_AFFIRMATIVE = {"1", "1.0", "true", "t", "yes", "y"}


def shade(depth: float) -> str:
    """From white at 0 to orange at 1."""
    return "#" + "".join(f"{round(255 - depth * (255 - part)):02x}" for part in _DEEPEST_SHADE)


def class_of_interest(classes: list[Level], weights: NDArray[np.float64], pos_label: Any) -> int | None:
    """The code of `pos_label`. By default, of two classes, the one that says yes or else the rarer; None of more."""
    if pos_label is not None:
        return class_code(classes, pos_label, "pos_label")
    if len(classes) != 2:
        return None
    affirmative = [str(label).lower() in _AFFIRMATIVE for label in classes]
    if sum(affirmative) == 1:
        return affirmative.index(True)
    return 0 if weights[0] < weights[1] * (1 - 1e-9) else 1  # Rounding breaks no tie.


def _class_sizes(subject: Subject) -> NDArray[np.float64]:
    """Each class's training rows, roughly: weights must not hide which is rare, and no model keeps the true counts.

    A leaf's rows are shared out as its weight is. A class that was weighted up then still has the fewer.
    """
    if isinstance(subject.model, RuleList):
        rules = subject.model.arrays
        return np.bincount(rules.classes, rules.class_weight, len(subject.classes)).astype(np.float64)
    sizes = np.zeros(len(subject.classes))
    for _, model in subject.trees()[:_TREES_COUNTED]:
        a = bare(model).arrays
        nodes = owners(a.class_start)[1]
        rows = np.where(a.n_children > 0, 0, a.rows)[nodes]
        sizes += np.bincount(a.classes, a.class_weight / a.weight[nodes] * rows, len(sizes))
    return sizes


class Palette:
    def __init__(self, subject: Subject, class_names: Any = None, pos_label: Any = None) -> None:
        self.subject = with_class_names(subject, class_names)
        """With the names in place of the classes."""
        self.rated: int | None = None
        """The code of the class whose rate is shown."""
        self.legend: list[tuple[str, str]] = []
        if not subject.classes or isinstance(subject.model, TreeSum):
            if pos_label is not None:
                raise ValueError("pos_label chooses a class's rate, but this model's nodes hold numbers, not classes")
            return
        weights = _class_sizes(subject)
        self.rated = class_of_interest(subject.classes, weights, pos_label)
        chosen = sorted(np.argsort(-weights, kind="stable")[: len(COLOURS)].tolist())
        self.colours: Mapping[int, str] = dict(zip(chosen, COLOURS, strict=False))
        if self.rated is not None:
            self.colours = {self.rated: RATE} | ({1 - self.rated: TRACK} if len(weights) == 2 else {})
        self.legend = [(colour, self.name(code)) for code, colour in self.colours.items()]
        if rest := len(weights) - len(self.colours):
            self.legend.append((GREY if self.rated is None else TRACK, f"{rest:,} other class{'es' * (rest > 1)}"))

    def name(self, code: int) -> str:
        return show_name(str(self.subject.classes[code]))

    def outcome(self) -> str:
        """What the rate is of, as "churn = yes". A class that is text stands alone if the target has no short name."""
        if self.rated is None:
            return ""
        target = self.subject.target or ""
        if not 0 < len(target) <= _LONGEST_TARGET and isinstance(self.subject.classes[self.rated], str):
            return self.name(self.rated)
        return f"{show_name(target or 'y')} = {self.name(self.rated)}"

    def rates(self, model: Tree | RuleList, places: list[int]) -> list[float | None]:
        """The model's probability of the rated class at these nodes or rules."""
        if self.rated is None:
            return [None] * len(places)
        blend = model.blend(np.array(places, np.int32))
        return list(blend.probability_of(np.full(len(places), self.rated, np.int32)).tolist())

    def answer(self, code: int, chance: float) -> str:
        """A class with its probability, unless the rate tells that."""
        return self.name(code) + f" ({percent(chance)})" * (self.rated is None)

    def bar(self, arrays: Any, index: int, rate: float | None) -> list[tuple[str, float]]:
        if rate is not None:
            return [(RATE, rate), (TRACK, max(1 - rate, 0))]
        pairs = class_weights(arrays, index)
        total = sum(weight for _, weight in pairs)
        parts = [(self.colours[code], weight / total) for code, weight in pairs if code in self.colours]
        rest = 1 - sum(share for _, share in parts)
        return parts + [(GREY if pairs else TRACK, rest)] * (rest > 1e-9)
