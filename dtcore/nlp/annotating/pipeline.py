"""All that an annotator has learned, and its stages in turn: tokens, sentences, words, tags and lemmas."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.data.files.text import shown
from dtcore.data.warn import warn
from dtcore.models.saved import require, take
from dtcore.nlp.annotating.characters import Characters, Folding, compose, is_terminal
from dtcore.nlp.annotating.document import ABSENT, Word
from dtcore.nlp.annotating.edits import SEPARATOR
from dtcore.nlp.annotating.neighbours import Tokens, Traits, Vocabulary, each, folded, transformed
from dtcore.nlp.annotating.rewriter import Forms, Rewriter
from dtcore.nlp.annotating.sentences import Joints, SentenceSplitter
from dtcore.nlp.annotating.stored import counts_from_state, counts_state
from dtcore.nlp.annotating.tags import split_tag
from dtcore.nlp.annotating.tally import joint_key
from dtcore.nlp.annotating.tokens import Tokenizer
from dtcore.nlp.corpus import Corpus, Offsets, TokenColumn
from dtcore.nlp.tagging.fitted import Fitted

BEAM = 2
"""A wider one is slower, and no more accurate."""


class Words(NamedTuple):
    """Words that are still to be tagged."""

    forms: list[str]
    start: Offsets
    end: Offsets
    sentence_start: Offsets
    """The first word of each sentence, and then the number of words."""


def tokens_to_expand(tokens: Tokens, traits: Traits) -> Forms:
    """The neighbours tell, for instance, the French article "des" from "de les"."""

    def surroundings(chosen: Offsets) -> list[NDArray[Any]]:
        two_before, before, after, two_after = tokens.forms_at(chosen, (-2, -1, 1, 2))
        return [
            *(trait[forms] for trait in (traits.lower, traits.tag, traits.upos) for forms in (before, after)),
            traits.ending[before],
            traits.lower[two_before],
            joint_key(traits.lower[two_before], traits.upos[before]),
            joint_key(traits.tag[two_before], traits.upos[before]),
            joint_key(traits.upos[before], traits.upos[after], traits.upos[two_after]),
        ]

    return Forms(tokens.forms, TokenColumn([ABSENT], np.zeros(len(tokens), np.int32)), surroundings)


def words_to_lemmatize(forms: TokenColumn, tags: TokenColumn, is_first: NDArray[np.bool_]) -> Forms:
    """At the start of a sentence, a capital says little of the lemma's."""
    return Forms(forms, tags, lambda chosen: [is_first[chosen]])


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
        composed, origins = compose(text)
        characters = Characters(composed, self.folding)
        tokens = Tokens(composed, characters, self.tokenizer.starts(characters, n_threads), self.folding)
        traits = self.vocabulary.traits(tokens.forms.values)
        begins = self.splitter.begins(Joints(tokens, traits), n_threads)
        expanded = self.expander.rewrite(tokens_to_expand(tokens, traits), n_threads)

        start, end, written = tokens.start, tokens.end, tokens.written
        if origins is not None:
            start, end = origins[start], origins[end]
            written = [text[a:b] for a, b in zip(start.tolist(), end.tolist(), strict=True)]
        n_words = np.array([value.count(SEPARATOR) + 1 for value in expanded.values])[expanded.codes]
        forms, done = [], 0
        for token in np.flatnonzero(n_words > 1).tolist():
            forms += written[done:token]
            forms += self._as_written(expanded.values[expanded.codes[token]].split(SEPARATOR), written[token])
            done = token + 1
        forms += written[done:]
        sentence_start = np.append((np.cumsum(n_words) - n_words)[begins], len(forms))
        return Words(forms, start.repeat(n_words), end.repeat(n_words), sentence_start)

    def _as_written(self, words: list[str], token: str) -> list[str]:
        """Words that just cut their token keep the text's own characters, such as a curly apostrophe."""
        joined = "".join(words)
        if joined == token or len(joined) != len(token) or joined != self.folding(token):
            return words
        return [token[start:stop] for start, stop in pairwise(accumulate(map(len, words), initial=0))]

    def analyze(self, words: Words, n_threads: int) -> list[list[Word]]:
        """There is at least one word."""
        forms, first = folded(words.forms, self.folding), words.sentence_start
        stand_ins = transformed(forms, self.vocabulary.for_tagger)
        corpus = Corpus(stand_ins, (), None, first, np.zeros(len(first) - 1, np.int32))
        tags = TokenColumn(self.tagger.tags, self.tagger.bind(corpus).decode(BEAM, 1, n_threads)[0][0])
        lemmas = [ABSENT] * len(words.forms)
        if self.lemmatizer:
            is_first = np.bincount(first, minlength=len(words.forms)) > 0
            lemmas = each(self.lemmatizer.rewrite(words_to_lemmatize(forms, tags, is_first), n_threads))
        upos, xpos, feats = self._tag_parts[:, tags.codes].tolist()
        fields = zip(words.forms, lemmas, upos, xpos, feats, words.start.tolist(), words.end.tolist(), strict=True)
        found: list[Word] = list(map(tuple.__new__, repeat(Word), fields))  # Skips Word's Python-level __new__.
        return [found[start:stop] for start, stop in pairwise(first.tolist())]

    def warn_of_phrases(self, forms: Sequence[str]) -> None:
        """Of given words that are likelier raw texts, by more spaces than any in training, or by some and a stop."""
        for form in forms:
            if " " in form and (form.count(" ") > self._most_spaces or is_terminal(form[-1])):
                warn(f"{shown(form)} is taken as one word; give raw text as a string, or several to annotate_many")
                return

    @cached_property
    def _most_spaces(self) -> int:
        return max((form.count(" ") for form, _, _ in self.vocabulary.counts), default=0)

    @cached_property
    def _tag_parts(self) -> NDArray[np.object_]:
        return np.array(list(map(split_tag, self.tagger.tags)), object).T

    def state(self) -> dict[str, Any]:
        stages = {name: getattr(self, name) for name in ("tokenizer", "splitter", "expander", "tagger", "lemmatizer")}
        plain = {"replacements": self.folding.replacements, "vocabulary": counts_state(self.vocabulary.counts)}
        return plain | {name: stage and stage.state() for name, stage in stages.items()}

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> "Pipeline":
        """The inverse of `state`, for untrusted input."""
        tagger = Fitted.restore(take(state, "tagger", dict))
        require(not tagger.n_extras and all(tag and tag == " ".join(tag.split()) for tag in tagger.tags), "tags")
        return cls(
            Folding.restore(take(state, "replacements", dict)),
            Tokenizer.restore(take(state, "tokenizer", dict)),
            Vocabulary(counts_from_state(take(state, "vocabulary", dict))),
            SentenceSplitter.restore(take(state, "splitter", dict)),
            Rewriter.restore(take(state, "expander", dict)),
            tagger,
            None if state["lemmatizer"] is None else Rewriter.restore(take(state, "lemmatizer", dict)),
        )
