"""From a tagged corpus to a tagger's trees."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame, take
from dtcore.data.schema import Schema
from dtcore.growth.encoded_table import prepare
from dtcore.growth.grow import grow
from dtcore.growth.options import Growth
from dtcore.learners.forest import Bagging, grow_forest
from dtcore.nlp import templates as t
from dtcore.nlp.columns import CorpusReading, learn_expansion
from dtcore.nlp.corpus import Codes, Corpus, TokenColumn
from dtcore.nlp.expansion import Expansion
from dtcore.nlp.statistics import commonest_tags
from dtcore.nlp.tagging.allowed import only_labels
from dtcore.nlp.tagging.asked import lexicon_templates, only_counted
from dtcore.nlp.tagging.boosting import boost_candidates, contested
from dtcore.nlp.tagging.counting import learn_evidence, plan_evidence
from dtcore.nlp.tagging.evidence import FOR_TREE, CandidateRows, TagEvidence, sample_rows
from dtcore.nlp.tagging.fitted import AUTO_BEAM, Fitted, tagger_schema
from dtcore.nlp.tagging.recipe import FEW_TAGS, Effort
from dtcore.nlp.tagging.tagsets import learn_roles, marks_spans
from dtcore.progress import Progress, part_of
from dtcore.tree.heldout import HeldOut
from dtcore.tree.query import Query
from dtcore.tree.smooth import smooth
from dtcore.tree.tree import Tree

HELDOUT_FRACTION = 0.1
MIN_TOKENS_TO_SPLIT = 2000
"""A smaller corpus cannot spare any sentences."""
MIN_TOKENS_FOR_QUICK = 50_000
TREE_CELLS, ENSEMBLE_CELLS = 12_000_000, 48_000_000
"""The most numbers, at 4 bytes each, in the candidates' rows. A larger corpus is still counted whole."""
LEAF, FOREST_LEAF = 100, 5
"""The fewest candidates in a leaf."""
BAGGING = Bagging(bootstrap=False, max_samples=0.63)
PARENT_ROWS = 0.5
"""Without held-out rows to say, a node's parent counts for this many of its own rows."""


@dataclass(frozen=True)
class Plan:
    """A Tagger's options, checked."""

    templates: Sequence[t.Template]
    queries: Sequence[Query] | None
    n_trees: int
    boosted: bool
    seed: int
    n_threads: int

    @property
    def by_candidates(self) -> bool:
        return t.Lexicon() in self.templates

    @property
    def is_ensemble(self) -> bool:
        return self.boosted or self.n_trees > 1


def train(corpus: Corpus, heldout: Corpus | None, plan: Plan, progress: Progress) -> Fitted:
    """Unlabelled tokens teach nothing, but their neighbours read their tags. A first tagger fills those in."""
    if heldout is not None and heldout.labelled is not None:
        heldout = _with_commonest_tags(heldout)
    if corpus.labelled is not None:
        filling, progress = _halves(progress)
        first = _train(_with_commonest_tags(corpus), None, replace(plan, n_trees=1, boosted=False), filling)
        labels = _tag_codes(corpus, first.tags)
        bound = first.bind(corpus, only_labels(labels, corpus.labelled, len(first.tags)))
        found = bound.decode(AUTO_BEAM, 1, plan.n_threads)[0][0]
        corpus = replace(corpus, tags=TokenColumn(first.tags, np.where(corpus.labelled, labels, found)))
    return _train(corpus, heldout, plan, progress)


def _train(corpus: Corpus, heldout: Corpus | None, plan: Plan, progress: Progress) -> Fitted:
    assert corpus.tags is not None
    tags = sorted(corpus.tags.values)
    others = [template for template in plan.templates if not isinstance(template, t.Lexicon)]
    effort = _effort(corpus, tags, others, plan)
    if plan.by_candidates and effort >= Effort.THOROUGH and not marks_spans(tags):
        others += [t.Ambiguity(0), t.Ambiguity(1), t.Ambiguity(0) & t.Tag(-1)]
    reading = learn_expansion([*lexicon_templates(corpus), *others] if plan.by_candidates else others, corpus)
    expansion, true = reading.expansion, _tag_codes(corpus, tags)
    roles = learn_roles(tags, true, corpus.start, corpus.labelled)

    evidence: TagEvidence | None = None
    if plan.by_candidates:
        counting, progress = _halves(progress)
        weighing, listing = _halves(counting)
        evidence = plan_evidence(reading, others, tags, true, roles, effort)
        jackknife = learn_evidence(evidence, reading, true, weighing)
        select = partial(contested, tags=true) if plan.boosted else None
        rows = jackknife.tree_rows(ENSEMBLE_CELLS if plan.is_ensemble else TREE_CELLS, select, listing)
        del jackknife
        if not len(rows.tokens):  # No token was in doubt. A tree needs a row all the same.
            rows = CandidateRows._make(np.zeros((1, *part.shape[1:]), part.dtype) for part in rows)
        frame, y, tokens = rows.frame(reading), rows.are_right(true), rows.tokens
        frame.columns.update(dict.fromkeys(only_counted(expansion), np.zeros(frame.n_rows, np.int32)))
    else:
        frame, y, tokens = _word_rows(reading, true)
    schema = tagger_schema(expansion, evidence, tags)
    if plan.boosted:
        y[0] |= not y.any()
        boosted = boost_candidates(rows, y, frame, schema, plan.n_trees, plan.seed, plan.n_threads, progress)
        return Fitted(tags, roles, expansion, evidence, boosted)

    held, weights = None, None
    needs_smoothing = not (plan.is_ensemble and plan.by_candidates)
    if needs_smoothing and heldout is not None:
        held = _heldout_rows(expansion, evidence, tags, heldout)
    elif needs_smoothing and corpus.n_tokens >= MIN_TOKENS_TO_SPLIT:
        # The rows are jackknifed, so the sentences split off can still be counted in the lexicon.
        chosen = corpus.choose(HELDOUT_FRACTION, plan.seed)[corpus.sentence[tokens]]
        if not chosen.all():
            held, weights = HeldOut(take(frame, chosen), y[chosen]), (~chosen).astype(np.float64)
    trees = _grow(frame, schema, y, weights, 2 if evidence else len(tags), plan, progress)
    if held is not None and (held.targets >= 0).any():
        trees = [smooth(tree, held, plan.n_threads) for tree in trees]
    else:
        trees = [replace(tree, trust=tree.arrays.weight / (tree.arrays.weight + PARENT_ROWS)) for tree in trees]
    return Fitted(tags, roles, expansion, evidence, trees)


def _effort(corpus: Corpus, tags: Sequence[str], others: Sequence[t.Template], plan: Plan) -> Effort:
    if plan.is_ensemble:
        return Effort.UTMOST
    if len(tags) > FEW_TAGS:
        return Effort.THOROUGH
    is_plain = not (others or corpus.extras or corpus.features or marks_spans(tags))
    return Effort.QUICK if is_plain and corpus.n_tokens >= MIN_TOKENS_FOR_QUICK else Effort.NORMAL


def _grow(
    frame: Frame,
    schema: Schema,
    y: NDArray[Any],
    weights: NDArray[np.float64] | None,
    n_classes: int,
    plan: Plan,
    progress: Progress,
) -> list[Tree]:
    """One tree, or a forest."""
    if plan.by_candidates:
        growth = Growth(seed=plan.seed, min_samples_leaf=FOREST_LEAF if plan.is_ensemble else LEAF)
    else:  # Subsets of thousands of words would memorise them.
        growth = Growth(seed=plan.seed, categorical_split="equals")
    training = prepare(frame, schema, queries=plan.queries, n_threads=plan.n_threads)
    shared: dict[str, Any] = {"n_classes": n_classes, "n_threads": plan.n_threads, "progress": progress}
    if not plan.is_ensemble:
        return [grow(training, y, weights, growth, **shared)]
    width = len(training.schema.columns if training.pool is None else training.pool.runs)
    growth = replace(growth, max_features=math.isqrt(width) + 1)
    return grow_forest(training, y, weights, growth, BAGGING, range(plan.n_trees), **shared)


def _word_rows(reading: CorpusReading, true: Codes) -> tuple[Frame, NDArray[Any], NDArray[np.intp]]:
    """For trees whose classes are the tags: the cells, tags and positions of the labelled tokens."""
    labelled = reading.corpus.labelled
    if labelled is None:
        return reading.frame(), true, np.arange(len(true))
    return take(reading.frame(), labelled), true[labelled], np.flatnonzero(labelled)


def _heldout_rows(expansion: Expansion, evidence: TagEvidence | None, tags: Sequence[str], corpus: Corpus) -> HeldOut:
    reading, true = CorpusReading(expansion, corpus), _tag_codes(corpus, tags)
    if evidence is None:
        return HeldOut(*_word_rows(reading, true)[:2])
    history = np.where(true < 0, np.int32(len(tags)), true)
    parts = evidence.rows(evidence.tokens(reading), history, slice(0, len(true)), FOR_TREE, shuffled=True)
    rows = sample_rows((part.of_labelled(corpus.labelled) for part in parts), TREE_CELLS // 2)
    return HeldOut(rows.frame(reading), rows.are_right(true))


def _with_commonest_tags(corpus: Corpus) -> Corpus:
    """Each unlabelled token gets its word's commonest label, or else the corpus's."""
    assert corpus.tags is not None and corpus.labelled is not None
    by_word = commonest_tags(corpus, corpus.tags.codes)
    by_word[by_word < 0] = np.bincount(corpus.tags.codes[corpus.labelled]).argmax()
    codes = np.where(corpus.labelled, corpus.tags.codes, by_word[corpus.words.codes])
    return replace(corpus, tags=TokenColumn(corpus.tags.values, codes))


def _tag_codes(corpus: Corpus, tags: Sequence[str]) -> Codes:
    assert corpus.tags is not None
    return corpus.tags.recode({tag: code for code, tag in enumerate(tags)}, -1)


def _halves(progress: Progress) -> list[Progress]:
    return [part_of(progress, half, 2) or progress for half in range(2)]
