"""All that an annotator has learned, and its stages in turn: tokens, sentences, words, tags and lemmas."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.models.saved import require, take
from dtcore.nlp.annotating.characters import Characters, Folding
from dtcore.nlp.annotating.document import ABSENT, Word
from dtcore.nlp.annotating.edits import SEPARATOR
from dtcore.nlp.annotating.tally import joint_key
from dtcore.nlp.annotating.neighbours import Tokens, Traits, Vocabulary, folded
from dtcore.nlp.annotating.rewriter import Forms, Rewriter, each
from dtcore.nlp.annotating.sentences import Joints, SentenceSplitter
from dtcore.nlp.annotating.stored import counts_from_state, counts_state
from dtcore.nlp.annotating.tags import split_tag
from dtcore.nlp.annotating.tokens import Tokenizer
from dtcore.nlp.corpus import Corpus, Offsets, TokenColumn
from dtcore.nlp.statistics import Keys
from dtcore.nlp.tagging.fitted import Fitted


class Words(NamedTuple):
    """Words that are still to be tagged."""

    forms: list[str]
    start: Offsets
    end: Offsets
    sentence_start: Offsets
    """The first word of each sentence, and then the number of words."""


def tokens_to_expand(tokens: Tokens, traits: Traits) -> Forms:
    """The neighbours tell, for instance, the French article "des" from "de les"."""

    def surroundings(chosen: Offsets) -> list[Keys]:
        two_before, before, after, two_after = tokens.forms_at(chosen, (-2, -1, 1, 2))
        return [
            *(joint_key(trait[forms]) for trait in (traits.lower, traits.tag, traits.upos) for forms in (before, after)),
            joint_key(traits.ending[before]),
            joint_key(traits.lower[two_before]),
            joint_key(traits.lower[two_before], traits.upos[before]),
            joint_key(traits.tag[two_before], traits.upos[before]),
            joint_key(traits.upos[before], traits.upos[after], traits.upos[two_after]),
        ]

    return Forms(tokens.forms, TokenColumn([ABSENT], np.zeros(len(tokens), np.int32)), surroundings)


def words_to_lemmatize(forms: TokenColumn, tags: TokenColumn, is_first: NDArray[np.bool_]) -> Forms:
    """At the start of a sentence, a capital says little of the lemma's."""
    return Forms(forms, tags, lambda chosen: [joint_key(is_first[chosen])])


@dataclass(frozen=True, eq=False)
class Pipeline:
    folding: Folding
    tokenizer: Tokenizer
    vocabulary: Vocabulary
    splitter: SentenceSplitter
    expander: Rewriter
    tagger: Fitted
    lemmatizer: Rewriter | None
    """None if the treebank has no lemmas."""

    def segment(self, text: str, n_threads: int) -> Words:
        """The text has a visible character."""
        characters = Characters(text, self.folding)
        tokens = Tokens(text, characters, self.tokenizer.starts(characters, n_threads), self.folding)
        traits = self.vocabulary.traits(tokens.forms.values)
        begins = self.splitter.begins(Joints(tokens, traits), n_threads)
        expanded = self.expander.rewrite(tokens_to_expand(tokens, traits), n_threads)

        n_words = np.array([value.count(SEPARATOR) + 1 for value in expanded.values])[expanded.codes]
        forms, done = [], 0
        for token in np.flatnonzero(n_words > 1).tolist():
            forms += tokens.written[done:token] + expanded.values[expanded.codes[token]].split(SEPARATOR)
            done = token + 1
        forms += tokens.written[done:]
        sentence_start = np.append((np.cumsum(n_words) - n_words)[begins], len(forms))
        return Words(forms, tokens.start.repeat(n_words), tokens.end.repeat(n_words), sentence_start)

    def analyze(self, words: Words, n_threads: int) -> list[list[Word]]:
        """There is at least one word."""
        forms, first = folded(words.forms, self.folding), words.sentence_start
        corpus = Corpus(forms, (), None, first, np.zeros(len(first) - 1, np.int32))
        tags = TokenColumn(self.tagger.tags, self.tagger.bind(corpus).decode(P("BEAM", 4), 1, n_threads)[0][0])
        lemmas = [ABSENT] * len(words.forms)
        if self.lemmatizer:
            is_first = np.bincount(first, minlength=len(words.forms)) > 0
            lemmas = each(self.lemmatizer.rewrite(words_to_lemmatize(forms, tags, is_first), n_threads))
        upos, xpos, feats = self._tag_parts[:, tags.codes].tolist()
        fields = zip(words.forms, lemmas, upos, xpos, feats, words.start.tolist(), words.end.tolist(), strict=True)
        found: list[Word] = list(map(tuple.__new__, repeat(Word), fields))  # Thrice as fast as calling Word.
        return [found[start:stop] for start, stop in pairwise(first.tolist())]

    @cached_property
    def _tag_parts(self) -> NDArray[np.object_]:
        return np.array(list(map(split_tag, self.tagger.tags)), object).T
from dtcore.nlp.annotating.judge import P
