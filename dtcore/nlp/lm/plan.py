"""A language model's options, checked, as training takes them."""

from collections.abc import Sequence
from typing import NamedTuple

from dtcore.nlp import templates as t
from dtcore.tree.query import Query


class TrainingPlan(NamedTuple):
    templates: Sequence[t.Template]
    queries: Sequence[Query] | None
    least_occurrences: Sequence[int]
    """Of the n-grams that are kept, for each order."""
    cache: int
    n_trees: int
    min_count: int
    alone: bool
    prune: bool
    spells: bool
    seed: int

    @property
    def order(self) -> int:
        return len(self.least_occurrences)

    @property
    def width(self) -> int:
        """The most words in a window that is counted."""
        return max(self.order, 1 + max(word_distances(self.templates) or [0]))


def check_templates(templates: Sequence[t.Template]) -> None:
    """Refuse any that could see the word being predicted, or that need more than words."""
    for part in (part for template in templates for part in template._parts):
        if isinstance(part, t.Tag | t.Ambiguity | t.Field | t.Lexicon):
            raise ValueError(f"a language model reads words alone, so it cannot use {part!r}")
        if part._last_offset >= 0:
            raise ValueError(
                f"{part!r} reads up to offset {part._last_offset}; a language model sees only offsets below 0"
            )


def reach_of(template: t.Template) -> int:
    """How many words back it reads."""
    return max(
        -part.offset if isinstance(part, t.AtOffset) else -part.first if isinstance(part, t.Window) else part.order - 1
        for part in template._parts
        if isinstance(part, t.AtOffset | t.Window | t.Entropy)
    )


def word_distances(templates: Sequence[t.Template]) -> list[int] | None:
    """How far back each template reads, if all are plain words that an n-gram could hold."""
    are_words = all(type(each) is t.Word and reach_of(each) < t.MAX_ORDER for each in templates)
    return list(map(reach_of, dict.fromkeys(templates))) if are_words else None
