"""Mends what a treebank's spaces would teach wrongly about real text."""

from collections.abc import Sequence
from itertools import pairwise

from dtcore.nlp.annotating.characters import APOSTROPHES, Kind, kind_of
from dtcore.nlp.annotating.treebank import GoldSentence

_CLOSERS = Kind.PUNCTUATION, Kind.CLOSING
_JOINED_SHARE = 0.5


def attach_punctuation(sentences: Sequence[GoldSentence]) -> bool:
    """If every token is followed by a space, set punctuation against its word, and say whether there was any.

    Such a file has lost its spacing, and a tokenizer would learn from it to cut at spaces alone.
    """
    if not all(token.has_space_after for sentence in sentences for token in sentence.tokens[:-1]):
        return False
    is_changed = False
    for sentence in sentences:
        for token, following in pairwise(sentence.tokens):
            is_elided = token.form[0].isalpha() and token.form[-1] in APOSTROPHES
            if is_elided or kind_of(token.form[-1]) == Kind.OPENING or kind_of(following.form[0]) in _CLOSERS:
                token.has_space_after, is_changed = False, True
    return is_changed


def part_sentences(sentences: Sequence[GoldSentence]) -> None:
    """Where spaces part words, they part sentences too, though a file made a sentence at a time says SpaceAfter=No."""
    n_joined = sum(not sentence.tokens[-1].has_space_after for sentence in sentences)
    if _spaces_part_words(sentences) and n_joined > _JOINED_SHARE * len(sentences):
        for sentence in sentences:
            sentence.tokens[-1].has_space_after = True


def _spaces_part_words(sentences: Sequence[GoldSentence]) -> bool:
    spaces = [token.has_space_after for sentence in sentences for token in sentence.tokens[:-1]]
    return 2 * sum(spaces) >= len(spaces)


def vary_sentence_ends(sentences: Sequence[GoldSentence]) -> None:
    """Where few spaces part words, put one after the final punctuation of every other sentence, and none elsewhere.

    Such a treebank has a space there always or never, and a splitter would lean on that. Real text has both.
    """
    if not _spaces_part_words(sentences):
        for number, sentence in enumerate(sentences):
            if kind_of(sentence.tokens[-1].form[-1]) in _CLOSERS:
                sentence.tokens[-1].has_space_after = number % 2 == 1
