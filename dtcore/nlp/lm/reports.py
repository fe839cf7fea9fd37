"""What a language model says about a text, and about one prediction."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dtcore.nlp.lm.events import Events
from dtcore.nlp.lm.mixture import Mixture
from dtcore.nlp.lm.trees import Trees
from dtcore.tree.describe import branch_labels
from dtcore.tree.tree import Tree

SHOWN_LEVELS = 6


@dataclass(frozen=True)
class Report:
    """Perplexities over the same events. That of a part which the model lacks is None."""

    perplexity: float
    trees_perplexity: float | None
    """Of the path-smoothed trees alone."""
    ngram_perplexity: float | None
    """Of modified Kneser-Ney alone."""
    n_events: int
    """The words and sentence ends that were scored."""
    n_unknown: int
    """The words outside the vocabulary, whether or not they were scored."""

    def __str__(self) -> str:
        parts = ("trees", self.trees_perplexity), ("n-gram", self.ngram_perplexity)
        alone = ", ".join(f"{name} alone {value:.2f}" for name, value in parts if value is not None)
        counts = f"{self.n_events:,} events, {self.n_unknown:,} unknown words"
        return f"perplexity {self.perplexity:.2f} ({alone}); {counts}"


class Part(NamedTuple):
    """The prediction is the sum of weight x probability over the parts."""

    weight: float
    probability: float


class PathStep(NamedTuple):
    condition: str
    rows: int
    """The distinct training rows that meet every condition so far."""
    probability: float
    """Of the word, had the tree stopped here."""


@dataclass(frozen=True)
class Explanation:
    word: str
    probability: float
    parts: dict[str, Part]
    """By source: "trees", "ngram", "cache", "unknown"."""
    paths: list[list[PathStep]]
    """For each tree, from its root."""

    def __str__(self) -> str:
        lines = [f"P({self.word!r}) = {self.probability:.4g}"]
        lines += [f"  {name}: weight {p.weight:.3f}, probability {p.probability:.4g}" for name, p in self.parts.items()]
        for path in self.paths[:1]:
            lines.append(f"Path in tree 1 of {len(self.paths)}:")
            lines += [f"  {step.condition}  ({step.rows:,} rows, probability {step.probability:.4g})" for step in path]
        return "\n".join(lines)


def explain_row(mixture: Mixture, events: Events, row: int, word: str) -> Explanation:
    rows = np.array([row])
    terms, parts = mixture.terms(events, rows), {}
    for name, own, factors in zip(mixture.sources, terms, mixture.factors(terms), strict=True):
        weight, share = float((own.mass * factors).sum()), float((own.share * factors).sum())
        parts[name] = Part(weight, share / weight if weight else 0.0)
    trees, paths = mixture.sources.get("trees"), []
    if isinstance(trees, Trees):
        for tree, (end,) in zip(trees.trees, trees.ends(events, rows), strict=True):
            paths.append(_path(tree, int(end), int(events.labels[row])))
    return Explanation(word, sum(part.weight * part.probability for part in parts.values()), parts, paths)


def _path(tree: Tree, end: int, label: int) -> list[PathStep]:
    nodes, conditions = [end], []
    while nodes[-1]:
        parent = int(tree.parent[nodes[-1]])
        labels = branch_labels(tree.arrays, tree.schema, parent, SHOWN_LEVELS)
        conditions.append(labels[nodes[-1] - tree.first_child[parent]])
        nodes.append(parent)
    found = tree.blend(np.array(nodes, np.int32)).probability_of(np.full(len(nodes), label, np.int32))
    steps = map(PathStep, [*conditions, "any history"], tree.arrays.rows[nodes].tolist(), found.tolist())
    return list(steps)[::-1]
