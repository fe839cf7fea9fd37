"""From a treebank to the stages of an annotator.

The treebank is cut into folds. Each stage describes a fold by what it counted in the others, so its trees meet unknown
words as often as new text brings them.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np

from dtcore.nlp.annotating.characters import Characters, Folding
from dtcore.nlp.annotating.document import ABSENT, Word, tokens_of
from dtcore.nlp.annotating.edits import SEPARATOR
from dtcore.nlp.annotating.judge import Learning
from dtcore.nlp.annotating.lattice import Segmented
from dtcore.nlp.annotating.neighbours import Tokens, Traits, Vocabulary, column_of, each, folded
from dtcore.nlp.annotating.pipeline import Pipeline, tokens_to_expand, words_to_lemmatize
from dtcore.nlp.annotating.rewriter import Rewriter, Rewritten
from dtcore.nlp.annotating.sentences import Joints, SentenceSplitter, Split
from dtcore.nlp.annotating.stored import Triple
from dtcore.nlp.annotating.tags import joint_tag
from dtcore.nlp.annotating.tokens import Tokenizer
from dtcore.nlp.annotating.treebank import GoldSentence, as_document
from dtcore.nlp.corpus import Sentences, encode_corpus
from dtcore.nlp.statistics import N_FOLDS
from dtcore.nlp.tagging import training as tagging
from dtcore.nlp.tagging.fitted import Fitted
from dtcore.nlp.templates import Lexicon
from dtcore.progress import Progress, stretch_of

TAGGER_TREES = 100
FOLD_SENTENCES = 5
"""A fold has at least so many if it can, since only the ends of sentences within one are learned from."""
Lesson = TypeVar("Lesson")


class Layout:
    """Some sentences as running text, with or without the breaks between paragraphs."""

    def __init__(self, sentences: Sequence[GoldSentence], folding: Folding, paragraphs: bool) -> None:
        document = as_document(sentences, paragraphs=paragraphs)
        self.sentences = document.sentences
        self.characters = Characters(document.text, folding)
        offsets = np.unique([word.start for sentence in self.sentences for word in sentence])
        self.starts = np.searchsorted(self.characters.offsets, offsets)
        self.tokens = Tokens(document.text, self.characters, self.starts, folding)
        self.begins_sentence = np.isin(offsets, [sentence[0].start for sentence in self.sentences])


class Fold:
    """Some sentences, and what each stage is to learn from them."""

    traits: Traits
    """Of its forms, by the vocabulary of the other folds."""

    def __init__(self, sentences: Sequence[GoldSentence], folding: Folding) -> None:
        self._sentences, self._folding = sentences, folding
        self.text = Layout(sentences, folding, paragraphs=True)
        self._words = [words for sentence in self.text.sentences for words in tokens_of(sentence)]
        """Of each token."""

    def vocabulary(self) -> Counter[Triple]:
        """A multiword token counts with the tag of its first word."""
        tags = (_tag(words[0]) for words in self._words)
        places = ("first" if begins else "inside" for begins in self.text.begins_sentence.tolist())
        return Counter(zip(each(self.text.tokens.forms), tags, places, strict=True))

    def segmented(self) -> Segmented:
        return Segmented.of(self.text.characters, self.text.starts, [words[0].upos for words in self._words])

    def splits(self) -> list[Split]:
        """New text may or may not keep its paragraphs, so the splitter learns from both kinds."""
        layouts = [self.text]
        if self.text.tokens.opens_paragraph[1:].any():
            layouts.append(Layout(self._sentences, self._folding, paragraphs=False))
        return [(Joints(layout.tokens, self.traits), layout.begins_sentence) for layout in layouts]

    def expansions(self) -> Rewritten:
        results = [SEPARATOR.join([self._folding(word.form) for word in words]) for words in self._words]
        return tokens_to_expand(self.text.tokens, self.traits), results

    def tagged(self) -> list[list[tuple[str, str]]]:
        return [[(self._folding(word.form), _tag(word)) for word in sentence] for sentence in self.text.sentences]

    def lemmas(self) -> Rewritten:
        """Of the words that have one."""
        placed = ((word, word is sentence[0]) for sentence in self.text.sentences for word in sentence)
        kept = [(word, is_first) for word, is_first in placed if word.lemma != ABSENT]
        forms = folded((word.form for word, _ in kept), self._folding)
        tags, is_first = column_of(_tag(word) for word, _ in kept), np.array([first for _, first in kept], bool)
        return words_to_lemmatize(forms, tags, is_first), [word.lemma for word, _ in kept]


def _tag(word: Word) -> str:
    return joint_tag(word.upos, word.xpos, word.feats)


def train(
    sentences: Sequence[GoldSentence], heldout: Sequence[GoldSentence] | None, learning: Learning, progress: Progress
) -> Pipeline:
    folding = Folding.learn("".join(token.form for sentence in sentences for token in sentence.tokens))
    n_folds = max(1, min(N_FOLDS, len(sentences) // FOLD_SENTENCES))
    cuts = [len(sentences) * k // n_folds for k in range(n_folds + 1)]
    folds = [Fold(sentences[start:stop], folding) for start, stop in pairwise(cuts)]
    held = None if heldout is None else Fold(heldout, folding)

    own = [fold.vocabulary() for fold in folds]
    vocabulary = Vocabulary(sum(own, Counter()))
    for fold, counts in zip(folds, own, strict=True):
        fold.traits = Vocabulary(vocabulary.counts - counts).traits(fold.text.tokens.forms.values)
    if held:
        held.traits = vocabulary.traits(held.text.tokens.forms.values)

    def lessons(lesson_of: Callable[[Fold], Lesson], share_done: float) -> tuple[list[Lesson], Lesson | None]:
        progress(share_done)
        return list(map(lesson_of, folds)), None if held is None else lesson_of(held)

    tokenizer = Tokenizer.learn(*lessons(Fold.segmented, 0.1), learning)
    splitter = SentenceSplitter.learn(*lessons(Fold.splits, 0.15), learning)
    expander = Rewriter.learn(*lessons(Fold.expansions, 0.2), learning)
    lemmas, held_lemmas = lessons(Fold.lemmas, 0.3)
    lemmatizer = Rewriter.learn(lemmas, held_lemmas, learning) if any(results for _, results in lemmas) else None
    tagged = [sentence for fold in folds for sentence in fold.tagged()]
    tagger = _train_tagger(tagged, learning, stretch_of(progress, 0.55, 1) or progress)
    return Pipeline(folding, tokenizer, vocabulary, splitter, expander, tagger, lemmatizer)


def _train_tagger(sentences: list[list[tuple[str, str]]], learning: Learning, progress: Progress) -> Fitted:
    """A word without any tag counts as not labelled, unless all are so."""
    labelled: Sentences = sentences
    if any(tag != ABSENT for sentence in sentences for _, tag in sentence):
        labelled = ([(form, None if tag == ABSENT else tag) for form, tag in sentence] for sentence in sentences)
    plan = tagging.Plan([Lexicon()], None, TAGGER_TREES, True, learning.seed, learning.n_threads)
    return tagging.train(encode_corpus(labelled, tagged=True, for_tagger=True), None, plan, progress)
