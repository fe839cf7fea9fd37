"""The templates that Lexicon() adds for a corpus: what a tree asks about directly, beside the evidence."""

import numpy as np

from dtcore.learners.gradient.bins import place_cuts
from dtcore.nlp import templates as t
from dtcore.nlp.corpus import Corpus
from dtcore.nlp.expansion import Expansion
from dtcore.nlp.features import FeatureColumn
from dtcore.nlp.tagging.recipe import WIDE_FIELDS

N_INTERVALS = 16
"""By which a numeric feature's tags are counted."""
MOST_LEVELS = 255
"""Subsets of a feature with more, such as the word itself, would memorise the corpus. Its evidence is jackknifed."""


def lexicon_templates(corpus: Corpus) -> list[t.Template]:
    found: list[t.Template] = [t.Tag(-1), t.Tag(-2), t.Shape(0)]
    for index in range(1, len(corpus.extras) + 1):
        found += [t.Field(index, offset) for offset in (range(-2, 3) if index <= WIDE_FIELDS else [0])]
    for column in (corpus.features or {}).values():
        found += _feature_templates(column)
    return found


def _feature_templates(column: FeatureColumn) -> list[t.Template]:
    if column.has_strings:
        return [t.Feature(column.key)]
    cells = column.numbers()[column.codes]
    edges = place_cuts(cells[~np.isnan(cells)], None, N_INTERVALS)
    return [t.Feature(column.key, tuple(edges.tolist())), t.Number(column.key)]


def only_counted(expansion: Expansion) -> list[int]:
    """The columns that give evidence, and that no tree is to ask about. A number is better than its interval."""
    return [
        j
        for j, each in enumerate(expansion.templates)
        if isinstance(each, t.Feature) and (each.edges is not None or len(expansion.levels[each._form]) > MOST_LEVELS)
    ]
