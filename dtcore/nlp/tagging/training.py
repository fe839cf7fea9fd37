"""From a tagged corpus to a tagger's trees."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dtcore.data.frame import Frame
from dtcore.data.frames import take
from dtcore.nlp import templates as t
from dtcore.nlp.columns import Reading
from dtcore.nlp.corpus import Codes, Corpus
from dtcore.nlp.expansion import Expansion, learn_expansion
from dtcore.nlp.tagging.counting import learn_evidence
from dtcore.nlp.tagging.entities import learn_roles
from dtcore.nlp.tagging.evidence import FOR_TREE, Rows, join_rows
from dtcore.nlp.tagging.fitted import Fitted, tagger_schema
from dtcore.progress import Progress
from dtcore.tree.forest import Bagging, grow_forest, part_of
from dtcore.tree.growth import grow
from dtcore.tree.heldout import HeldOut
from dtcore.tree.options import Growth
from dtcore.tree.query import Query
from dtcore.tree.smooth import smooth
from dtcore.tree.training import prepare

HELDOUT_FRACTION = 0.1
MIN_TOKENS_TO_SPLIT = 2000
"""A smaller corpus cannot spare any sentences."""
MAX_FIELDS = 4
"""The extra columns that Lexicon reads."""
LEAF = {False: 100, True: 5}
"""The fewest candidates in a leaf of a lone tree, and of a forest's."""
FOREST_ROWS = 0.63
GROWTH: dict[str, Any] = {}


def candidate_frame(expansion: Expansion, reading: Reading, rows: Rows) -> Frame:
    own = take(expansion.frame_of(reading), rows.tokens)
    return Frame(own.n_rows, own.columns | rows.cells(len(expansion.templates)))


def lexicon_templates(corpus: Corpus) -> list[t.Template]:
    """What a tree asks about directly when it judges candidates."""
    fields = [t.Field(k + 1, offset) for k in range(min(len(corpus.extras), MAX_FIELDS)) for offset in range(-2, 3)]
    return [t.Tag(-1), t.Tag(-2), t.Shape(0), *fields]


def train(
    corpus: Corpus,
    heldout: Corpus | None,
    templates: Sequence[t.Template],
    queries: Sequence[Query] | None,
    n_trees: int,
    seed: int,
    n_threads: int,
    progress: Progress,
) -> Fitted:
    others = [template for template in templates if not isinstance(template, t.Lexicon)]
    by_candidates, forest = len(others) < len(templates), n_trees > 1
    expansion, reading = learn_expansion([*lexicon_templates(corpus), *others] if by_candidates else others, corpus)
    assert corpus.tags is not None
    tags = sorted(corpus.tags.values)
    true = _tag_codes(corpus, tags)
    roles = learn_roles(tags, true, corpus.start)

    evidence, held, tokens = None, None, np.arange(corpus.n_tokens)
    if by_candidates:
        evidence, rows = learn_evidence(
            expansion, reading, others, tags, true, roles, forest, part_of(progress, 0, 2) or progress
        )
        progress = part_of(progress, 1, 2) or progress
        if not len(rows.tokens):  # No token was in doubt. A tree needs a row all the same.
            rows = Rows._make(np.zeros((1, *part.shape[1:]), part.dtype) for part in rows)
        frame, y, tokens = candidate_frame(expansion, reading, rows), rows.codes[:, 0] == true[rows.tokens], rows.tokens
    else:
        frame, y = expansion.frame_of(reading), true

    weights = None
    if forest and by_candidates:
        pass  # The mean of many trees is smooth already.
    elif heldout is not None:
        other, codes = Reading(expansion.learned, heldout), _tag_codes(heldout, tags)
        if evidence is None:
            held = HeldOut(expansion.frame_of(other), codes)
        else:
            history = np.where(codes < 0, np.int32(len(tags)), codes)
            rows = join_rows(evidence.rows(evidence.tokens(other), history, slice(0, len(codes)), FOR_TREE))
            held = HeldOut(candidate_frame(expansion, other, rows), rows.codes[:, 0] == codes[rows.tokens])
    elif corpus.n_tokens >= MIN_TOKENS_TO_SPLIT:
        # The rows are jackknifed, so the sentences split off can still be counted in the lexicon.
        chosen = corpus.choose(HELDOUT_FRACTION, seed)[corpus.sentence[tokens]]
        if not chosen.all():
            held, weights = HeldOut(take(frame, chosen), y[chosen]), (~chosen).astype(np.float64)

    schema = tagger_schema(expansion, evidence, tags)
    training = prepare(frame, schema, queries=queries, n_threads=n_threads)
    n_classes = 2 if by_candidates else len(tags)
    growth = Growth(
        seed=seed,
        categorical_split="subset" if by_candidates else "equals",
        min_samples_leaf=LEAF[forest] if by_candidates else 1,
    )
    if forest:
        width = len(schema.columns) if training.pool is None else len(training.pool.runs)
        growth, bagging = (
            replace(growth, max_features=math.isqrt(width) + 1),
            Bagging(bootstrap=False, max_samples=FOREST_ROWS),
        )
        growth = replace(growth, **GROWTH)
        trees = grow_forest(
            training,
            y,
            weights,
            growth,
            bagging,
            range(n_trees),
            n_classes=n_classes,
            n_threads=n_threads,
            progress=progress,
        )
    else:
        growth = replace(growth, **GROWTH)
        trees = [grow(training, y, weights, growth, n_classes=n_classes, n_threads=n_threads, progress=progress)]
    if held is not None and (held.targets >= 0).any():
        trees = [smooth(tree, held, n_threads) for tree in trees]
    else:
        trees = [replace(tree, trust=tree.arrays.weight / (tree.arrays.weight + 0.5)) for tree in trees]
    return Fitted(tags, roles, expansion, evidence, trees)


def _tag_codes(corpus: Corpus, tags: Sequence[str]) -> Codes:
    assert corpus.tags is not None
    return corpus.tags.recode({tag: code for code, tag in enumerate(tags)}, -1)
