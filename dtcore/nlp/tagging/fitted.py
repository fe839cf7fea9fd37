"""All that a tagger has learned, and its decoding of a corpus."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.schema import Schema
from dtcore.data.warn import warn
from dtcore.kernels.tagging.beam import decode, marginals
from dtcore.kernels.tagging.contexts import Tokens
from dtcore.kernels.tagging.lexicon import AllowedTags
from dtcore.kernels.tagging.tag_model import TagModel, TagPredictor
from dtcore.models.saved import take
from dtcore.nlp import templates as t
from dtcore.nlp.columns import CorpusReading
from dtcore.nlp.corpus import AFTER, BEFORE, Codes, Corpus, TokenColumn, encode_corpus
from dtcore.nlp.expansion import Expansion
from dtcore.nlp.statistics import FACTORS, Keys
from dtcore.nlp.tagging.boosting import JUDGED_FLOOR
from dtcore.nlp.tagging.evidence import TagEvidence
from dtcore.nlp.tagging.recipe import FEW_TAGS, is_for_entities
from dtcore.threads import run_all
from dtcore.tree.arrays import TreeArrays
from dtcore.tree.tree import Tree
from dtcore.tree.tree_sum import TreeSum
from dtcore.tree.validate import validate_sum

EVIDENCE_ROWS = 2000
"""Trees grown on this many rows count as much as the evidence that they judge."""
TOKENS_PER_JOB = 8192
AUTO_BEAM = 4
MARGINALS_BEAM = 8
MARGINALS_FLOORS = 1e-5, 1e-5
"""In place of the evidence's own, so that the tags which could not win still get their small shares."""
SOFTENING = 0.85
"""Marginals are raised to this power. New text is a little less like the corpus than its folds are like each other."""
UNFORESEEN = 5e-4
"""The share that marginals spread over all the tags, for what no count foresees, such as a slip in the labels."""
_EDGES = BEFORE, AFTER


def tagger_schema(expansion: Expansion, evidence: TagEvidence | None, tags: list[str]) -> Schema:
    own = expansion.schema
    if evidence is None:
        return own
    added = evidence.columns(tags)
    return Schema((*own.columns, *added.values()), (*(own.names or ()), *added))


@dataclass(frozen=True, eq=False)
class BoundCorpus:
    """A corpus as the decoder reads it."""

    model: "Fitted"
    reading: CorpusReading
    tokens: Tokens | None
    cells: dict[int, Any]
    word_keys: list[Keys | None]
    """For each of the model's columns that read tags, the key of the parts that are not tags, if it has any."""
    allowed: AllowedTags | None

    def predictor(self, *, for_marginals: bool = False) -> TagPredictor:
        model, evidence, allowed = self.model, self.model.evidence, self.allowed
        floors, judged_floor = (MARGINALS_FLOORS, JUDGED_FLOOR) if for_marginals else (None, model.judged_floor)
        scorer = None if evidence is None or self.tokens is None else evidence.scorer(self.tokens, floors, allowed)
        n_tokens = len(self.reading.rows)
        return TagPredictor(model.tag_model, scorer, n_tokens, self.cells, self.word_keys, judged_floor, allowed)

    def marginals(self) -> NDArray[np.float64]:
        """tokens x tags, for a corpus of one sentence."""
        found = marginals(self.predictor(for_marginals=True), MARGINALS_BEAM) ** SOFTENING
        found *= (1 - UNFORESEEN) / found.sum(axis=1, keepdims=True)
        return found + UNFORESEEN / len(self.model.tags)

    def decode(self, width: int, n_best: int = 1, n_threads: int = 1) -> tuple[Codes, NDArray[np.float64]]:
        """The n_best x tokens tags, and their n_best x sentences log probabilities."""
        start = self.reading.corpus.start
        if start[-1] <= TOKENS_PER_JOB:
            return decode(self.predictor(), start, width, n_best)
        cuts = np.searchsorted(start, np.arange(TOKENS_PER_JOB, start[-1], TOKENS_PER_JOB)).tolist()
        idle: list[TagPredictor] = []  # Reused, since each remembers the word types that it has met.

        def work(job: tuple[int, int]) -> tuple[Codes, NDArray[np.float64]]:
            try:
                predictor = idle.pop()
            except IndexError:
                predictor = self.predictor()
            found = decode(predictor, start[job[0] : job[1] + 1], width, n_best)
            idle.append(predictor)
            return found

        tags, scores = zip(*run_all(work, list(pairwise([0, *cuts, len(start) - 1])), n_threads), strict=True)
        return np.concatenate(tags, axis=1), np.concatenate(scores, axis=1)


@dataclass(frozen=True, eq=False)
class Fitted:
    """With `evidence`, the trees say whether a candidate tag is right. Without, their classes are the tags."""

    tags: list[str]
    roles: NDArray[np.int32]
    expansion: Expansion
    evidence: TagEvidence | None
    grown: list[Tree] | TreeSum
    """One tree or a forest; or boosted trees, which need the evidence."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Fitted, tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def caches(self) -> dict[str, Any]:
        """For callers to keep what they derive from this model. A copy or a pickle starts without."""
        return {}

    @property
    def trees(self) -> Sequence[Tree]:
        return self.grown.trees if isinstance(self.grown, TreeSum) else self.grown

    @property
    def judged_floor(self) -> float:
        return JUDGED_FLOOR if isinstance(self.grown, TreeSum) else 0.0

    @cached_property
    def feature_keys(self) -> frozenset[str]:
        return frozenset(each.key for each in self.expansion.templates if isinstance(each, t.Feature))

    @cached_property
    def n_fields(self) -> int:
        """The last extra column that a template reads."""
        parts = (part for template in self.expansion.templates for part in template._parts)
        return max((part.index for part in parts if isinstance(part, t.Field)), default=0)

    @cached_property
    def n_extras(self) -> int:
        """The last of those that varied in training. The placeholders after it, such as -X- and _, may be left out."""
        return max((index for index in range(1, self.n_fields + 1) if len(self._field_values(index)) > 1), default=0)

    def _field_values(self, index: int) -> list[str]:
        return [str(level) for level in self.expansion.levels.get(t.Field(index)._form, ()) if level not in _EDGES]

    @cached_property
    def suits_greedy(self) -> bool:
        return self.evidence is not None and len(self.tags) <= FEW_TAGS and not is_for_entities(self.evidence.pieces)

    @cached_property
    def tag_model(self) -> TagModel:
        expansion = self.expansion
        levels = np.zeros(len(self.roles), np.int32)
        if "tag" in expansion.levels:
            levels = expansion.codes("tag", [*self.tags, BEFORE])
        histories = [(j, *_history(template, expansion)) for j, template in self.histories.items()]
        trees: list[Any]
        if isinstance(grown := self.grown, TreeSum):
            trees = [(grown.router, grown.arrays.mean)]
            roots, schema, scorer_share = grown.roots[:-1], grown.schema, 0.0
        else:
            trees = [(tree.router, _is_right(tree) if self.evidence else tree.distributions) for tree in grown]
            roots, schema = np.empty(0, np.int32), grown[0].schema
            scorer_share = EVIDENCE_ROWS / (EVIDENCE_ROWS + int(grown[0].arrays.rows[0]))
        widths = len(expansion.templates), len(schema.columns)
        return TagModel(trees, *widths, self.roles, levels, histories, scorer_share, roots)

    @cached_property
    def asked(self) -> dict[int, t.Template]:
        """By column, the templates that some tree asks about."""
        grown: Sequence[Tree | TreeSum] = [self.grown] if isinstance(self.grown, TreeSum) else self.grown
        used = {j for each in grown for j in each.used_columns.tolist()}
        return {j: template for j, template in enumerate(self.expansion.templates) if j in used}

    @cached_property
    def histories(self) -> dict[int, t.Template]:
        """Those of `asked` that read earlier tags."""
        return {j: each for j, each in self.asked.items() if any(isinstance(part, t.Tag) for part in each._parts)}

    def bind(self, corpus: Corpus, allowed: AllowedTags | None = None) -> BoundCorpus:
        if len(corpus.extras) < self.n_extras and corpus.n_tokens:
            raise ValueError(
                f"this tagger was trained on tokens of {1 + self.n_extras} items, (word, extra, ...), and these have "
                f"{1 + len(corpus.extras)}; to tag words alone, train on read_tagged(path, extras=())"
            )
        if corpus.features is None and self.feature_keys and corpus.n_tokens:
            raise ValueError("this tagger was trained with features, so each token needs its dict: (word, {...})")
        if unknown := [key for key in corpus.features or () if key not in self.feature_keys]:
            warn(f"the tagger never met the feature {unknown[0]!r}{', and others' * (len(unknown) > 1)}, so ignores it")
        if absent := range(len(corpus.extras) + 1, self.n_fields + 1):
            codes = np.zeros(corpus.n_tokens, np.int32)
            filled = (TokenColumn(self._field_values(index) or [BEFORE], codes) for index in absent)
            corpus = replace(corpus, extras=(*corpus.extras, *filled))
        reading, histories = CorpusReading(self.expansion, corpus), self.histories
        return BoundCorpus(
            self,
            reading,
            None if self.evidence is None else self.evidence.tokens(reading),
            {j: reading.cells(template) for j, template in self.asked.items() if j not in histories},
            [None if isinstance(each, t.Tag) else reading.keys(each, tags=False) for each in histories.values()],
            allowed,
        )

    def state(self) -> dict[str, Any]:
        parts = {"expansion": self.expansion.state(), "evidence": self.evidence and self.evidence.state()}
        grown = {"nodes": dict(vars(self.grown.arrays))} if isinstance(self.grown, TreeSum) else {"trees": self.grown}
        return {"tags": self.tags, "roles": self.roles, **grown, **parts}

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> "Fitted":
        """The inverse of `state`, for untrusted input."""
        tags, roles = take(state, "tags", list), take(state, "roles", np.ndarray)
        if set(map(type, tags)) != {str} or roles.shape != (len(tags) + 1, 4):
            raise ValueError("its tags are damaged")
        if not 0 <= roles[:, 3].min() <= roles[:, 3].max() < len(tags):
            raise ValueError("its tags are damaged")
        expansion = Expansion.restore(take(state, "expansion", dict))
        evidence = (
            None if state["evidence"] is None else TagEvidence.restore(take(state, "evidence", dict), expansion, roles)
        )
        schema = tagger_schema(expansion, evidence, tags)
        grown: list[Tree] | TreeSum
        if evidence and "nodes" in state:
            grown = _restore_boosted(take(state, "nodes", dict), schema)
        else:
            grown = _check_trees(take(state, "trees", list), schema, 2 if evidence else len(tags))
        fitted = cls(tags, roles, expansion, evidence, grown)
        fitted.bind(encode_corpus([])).predictor()
        return fitted


def _check_trees(trees: list[Any], schema: Schema, n_classes: int) -> list[Tree]:
    if not trees or not all(isinstance(tree, Tree) and tree.n_classes == n_classes for tree in trees):
        raise ValueError("its trees are damaged")
    if any(each != schema for each in {id(tree.schema): tree.schema for tree in trees}.values()):
        raise ValueError("its trees do not fit its templates")
    return trees


def _restore_boosted(nodes: dict[str, Any], schema: Schema) -> TreeSum:
    arrays = TreeArrays(**nodes)
    validate_sum(arrays, schema, 1)
    return TreeSum(arrays, np.zeros(1), "identity", schema)


def _is_right(tree: Tree) -> NDArray[np.float64]:
    """Each node's probability that a candidate is right."""
    nodes = np.arange(tree.node_count, dtype=np.int32)
    return tree.blend(nodes).probability_of(np.ones_like(nodes))


def _history(template: t.Template, expansion: Expansion) -> tuple[Codes, Keys, Keys, Codes]:
    """The places back and the factors of the template's Tag parts; then its rising keys, and their levels."""
    earlier = {k: -part.offset for k, part in enumerate(template._parts) if isinstance(part, t.Tag)}
    if isinstance(template, t.Tag):
        keys = np.arange(len(expansion.levels["tag"]), dtype=np.uint64) * FACTORS[0]
        keys, levels = np.sort(keys), np.argsort(keys).astype(np.int32)
    else:
        keys, levels = expansion.keys[template.name], expansion.values[template.name]
    return np.array(list(earlier.values()), np.int32), FACTORS[list(earlier)], keys, levels
