"""The templates that Lexicon() adds for a corpus: what a tree asks about directly, beside the evidence."""

from typing import TypeGuard

import numpy as np

from dtcore.data.frame import Frame
from dtcore.data.schema import NUMERIC, Schema
from dtcore.growth.encoded_table import prepare
from dtcore.growth.grow import grow
from dtcore.growth.options import Growth
from dtcore.learners.gradient.bins import place_cuts
from dtcore.nlp import templates as t
from dtcore.nlp.corpus import Corpus
from dtcore.nlp.expansion import Expansion
from dtcore.nlp.features import FeatureColumn
from dtcore.nlp.tagging.recipe import WIDE_FIELDS
from dtcore.tree.arrays import Asks

N_INTERVALS = 8
"""A numeric feature's tags are counted between so many quantiles, and the thresholds of a tree with so many leaves."""
LEAF = 20
MOST_WHOLE = 1000
"""Up to so many different whole numbers are each counted by itself, for they may be the codes of categories."""
MOST_LEVELS = 255
"""Subsets of a feature with more, such as the word itself, would memorise the corpus. Its evidence is jackknifed."""


def lexicon_templates(corpus: Corpus) -> list[t.Template]:
    found: list[t.Template] = [t.Tag(-1), t.Tag(-2), t.Shape(0)]
    for index in range(1, len(corpus.extras) + 1):
        found += [t.Field(index, offset) for offset in (range(-2, 3) if index <= WIDE_FIELDS else [0])]
    for column in (corpus.features or {}).values():
        found += _feature_templates(column, corpus)
    return found


def _feature_templates(column: FeatureColumn, corpus: Corpus) -> list[t.Template]:
    if column.has_strings:
        return [t.Feature(column.key)]
    assert corpus.tags is not None
    cells = column.numbers()[column.codes]
    usable = ~np.isnan(cells) if corpus.labelled is None else ~np.isnan(cells) & corpus.labelled
    cells = cells[usable]
    by_value = len(column.values) <= MOST_WHOLE and (cells == cells.round()).all()
    edges = place_cuts(cells, None, MOST_WHOLE if by_value else N_INTERVALS)
    if not by_value and len(edges):  # Quantiles alone would hide a rare and decisive range.
        table = prepare(Frame(len(cells), {0: cells}), Schema((NUMERIC,), None), n_threads=1)
        growth = Growth(max_leaf_nodes=N_INTERVALS, min_samples_leaf=LEAF)
        tree = grow(table, corpus.tags.codes[usable], None, growth, n_classes=len(corpus.tags.values), n_threads=1)
        edges = np.union1d(edges, tree.arrays.threshold[tree.arrays.asks == Asks.GREATER])
    return [t.Feature(column.key, tuple(edges.tolist())), t.Number(column.key)]


def only_counted(expansion: Expansion) -> list[int]:
    """The columns that give evidence, and that no tree is to ask about. A number is better than its interval."""
    return [
        j
        for j, each in enumerate(expansion.templates)
        if is_feature(each)
        and (getattr(each, "edges", None) is not None or expansion.describe(each).n_codes > MOST_LEVELS)
    ]


def is_feature(template: t.Template) -> TypeGuard[t.Feature | t.Field]:
    """Whether it is a key of the dicts, or an extra column that is treated as one."""
    if isinstance(template, t.Field):
        return template.index > WIDE_FIELDS and template.offset == 0
    return isinstance(template, t.Feature)
