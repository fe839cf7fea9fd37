"""What a language model says about a text, and about one prediction."""

from collections.abc import Container, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dtcore.nlp.corpus import Offsets
from dtcore.nlp.lm.events import Events
from dtcore.nlp.lm.mixture import Mixture
from dtcore.nlp.lm.passages import UNKNOWN
from dtcore.nlp.lm.scoring import PARTS, Scored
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


def report_on(text: Iterable[Scored], counts: Offsets, parts: Container[str], skip_unknown: bool) -> Report:
    """A written "<unk>" is a word like any other if training had it too, as `counts` tells."""
    sums, n_events, n_unknown = np.zeros(1 + len(PARTS)), 0, 0
    for codes, log10s, alone in text:
        is_unknown = (codes >= len(counts)) | ((codes == UNKNOWN) & (counts[UNKNOWN] == 0))
        scored = ~(is_unknown & bool(skip_unknown))
        sums[0] += log10s[scored].sum()
        if parts and alone is not None:
            sums[1:] += alone[scored].sum(0)
        n_events, n_unknown = n_events + int(scored.sum()), n_unknown + int(is_unknown.sum())
    if not n_events:
        raise ValueError("the text has no sentences")
    with np.errstate(over="ignore"):
        mixed, *others = (10 ** (-sums / n_events)).tolist()
    trees, ngram = (value if name in parts else None for name, value in zip(PARTS, others, strict=True))
    return Report(mixed, trees, ngram, n_events, n_unknown)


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


def explain_row(mixture: Mixture, events: Events, row: int, word: str, spelled: float) -> Explanation:
    """`spelled` is the word's share of its label."""
    rows = np.array([row])
    terms, parts = mixture.terms(events, rows), {}
    for name, own, factors in zip(mixture.sources, terms, mixture.factors(terms), strict=True):
        weight, share = float((own.mass * factors).sum()), float((own.share * factors).sum())
        parts[name] = Part(weight, spelled * share / weight if weight else 0.0)
    trees, paths = mixture.sources.get("trees"), []
    if isinstance(trees, Trees):
        for tree, (end,) in zip(trees.trees, trees.ends(events, rows), strict=True):
            paths.append(_path(tree, int(end), int(events.labels[row]), spelled))
    return Explanation(word, sum(part.weight * part.probability for part in parts.values()), parts, paths)


def _path(tree: Tree, end: int, label: int, spelled: float) -> list[PathStep]:
    nodes, conditions = [end], []
    while nodes[-1]:
        parent = int(tree.parent[nodes[-1]])
        labels = branch_labels(tree.arrays, tree.schema, parent, SHOWN_LEVELS)
        conditions.append(labels[nodes[-1] - tree.first_child[parent]])
        nodes.append(parent)
    found = tree.blend(np.array(nodes, np.int32)).probability_of(np.full(len(nodes), label, np.int32))
    steps = map(PathStep, [*conditions, "any history"], tree.arrays.rows[nodes].tolist(), (spelled * found).tolist())
    return list(steps)[::-1]
