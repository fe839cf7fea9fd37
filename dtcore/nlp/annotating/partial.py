"""Finds the words of a treebank whose annotation was left unfinished, so that no tagger learns "_" from them."""

import math
from collections import Counter
from collections.abc import Sequence

from dtcore.nlp.annotating.document import ABSENT
from dtcore.nlp.annotating.treebank import Fields, GoldSentence

_UPOS, _XPOS, _FEATS = 2, 3, 4
LEAST_CHANCE = 1e-3
"""A sentence may lack a column by chance, as "Oh, yes!" has no features. If that is less likely, it is unfinished."""


def clear_unfinished(sentences: Sequence[GoldSentence]) -> int:
    """Take all tags from the words that lack some which the treebank has, and return how many lost one.

    A word's tags are predicted as one, so part of them cannot be learned from.
    """
    words = [[word for token in sentence.tokens for word in token.words] for sentence in sentences]
    has_upos = any(word[_UPOS] != ABSENT for own in words for word in own)
    unfinished = _lacking(words, _XPOS) | _lacking(words, _FEATS)
    n_cleared = 0
    for number, sentence in enumerate(sentences):
        for token in sentence.tokens:
            for k, word in enumerate(token.words):
                if number in unfinished or (has_upos and word[_UPOS] == ABSENT):
                    token.words[k] = (*word[:_UPOS], ABSENT, ABSENT, ABSENT)
                    n_cleared += token.words[k] != word
    return n_cleared


def _lacking(sentences: Sequence[Sequence[Fields]], column: int) -> set[int]:
    """The sentences with nothing in the column, though in the others such parts of speech mostly have something."""
    bare = {number for number, words in enumerate(sentences) if all(word[column] == ABSENT for word in words)}
    others = [word for number, words in enumerate(sentences) if number not in bare for word in words]
    n_words = Counter(word[_UPOS] for word in others)
    n_empty = Counter(word[_UPOS] for word in others if word[column] == ABSENT)

    def chance(words: Sequence[Fields]) -> float:
        return math.prod((n_empty[word[_UPOS]] + 1) / (n_words[word[_UPOS]] + 1) for word in words)

    return {number for number in bare if chance(sentences[number]) < LEAST_CHANCE}
