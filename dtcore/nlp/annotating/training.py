"""From a treebank to the stages of an annotator.

The treebank is cut into folds. Each stage describes a fold by what it counted in the others, so its trees meet unknown
words as often as new text brings them.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise
import time, os

import numpy as np

from dtcore.nlp import templates as t
from dtcore.nlp.annotating.characters import Characters, Folding
from dtcore.nlp.annotating.document import ABSENT, tokens_of
from dtcore.nlp.annotating.edits import SEPARATOR
from dtcore.nlp.annotating.judge import Learning, P
from dtcore.nlp.annotating.neighbours import Tokens, Vocabulary, column_of, folded
from dtcore.nlp.annotating.pipeline import Pipeline, tokens_to_expand, words_to_lemmatize
from dtcore.nlp.annotating.rewriter import Forms, Rewriter, each
from dtcore.nlp.annotating.sentences import Joints, SentenceSplitter
from dtcore.nlp.annotating.tags import joint_tag
from dtcore.nlp.annotating.tokens import Tokenizer
from dtcore.nlp.annotating.treebank import GoldSentence, as_document

from dtcore.nlp.annotating.lattice import Segmented
N_FOLDS = P("FOLDS", 10)


class Fold:
    """Some sentences as running text, with the true answers to each stage's questions."""

    def __init__(self, sentences: Sequence[GoldSentence], folding: Folding, paragraphs: bool) -> None:
        document = as_document(sentences, paragraphs=paragraphs)
        self.sentences, self.folding = document.sentences, folding
        self.words = [words for sentence in self.sentences for words in tokens_of(sentence)]
        """Of each token."""
        self.characters = Characters(document.text, folding)
        self.starts = np.searchsorted(self.characters.offsets, [words[0].start for words in self.words])
        self.tokens = Tokens(document.text, self.characters, self.starts, folding)
        self.begins = np.isin(self.tokens.start, [sentence[0].start for sentence in self.sentences])

    def vocabulary(self) -> Counter[tuple[str, ...]]:
        """A multiword token counts with the tag of its first word."""
        tags = (joint_tag(*words[0][2:5]) for words in self.words)
        places = ("first" if begins else "inside" for begins in self.begins.tolist())
        return Counter(zip(each(self.tokens.forms), tags, places, strict=True))

    def expansions(self) -> list[str]:
        return [SEPARATOR.join([self.folding(word.form) for word in words]) for words in self.words]

    def lemmas(self) -> tuple[Forms, list[str]]:
        """Of the words that have one."""
        placed = ((word, word is sentence[0]) for sentence in self.sentences for word in sentence)
        kept = [(word, is_first) for word, is_first in placed if word.lemma != ABSENT]
        forms = folded((word.form for word, _ in kept), self.folding)
        tags = column_of(joint_tag(*word[2:5]) for word, _ in kept)
        is_first = np.array([is_first for _, is_first in kept], bool)
        return words_to_lemmatize(forms, tags, is_first), [word.lemma for word, _ in kept]


def train(sentences, learning, tagger=None):
    T=[time.process_time()]
    def lap(n):
        T.append(time.process_time()); print(n, round(T[-1]-T[-2],2), end="; ")
    folding = Folding.learn("".join(token.form for sentence in sentences for token in sentence.tokens))
    cuts = sorted({len(sentences) * k // N_FOLDS for k in range(N_FOLDS + 1)})
    parts = [sentences[start:stop] for start, stop in pairwise(cuts)]
    folds = [Fold(part, folding, True) for part in parts]
    unbroken = [Fold(part, folding, False) for part in parts] if any(s.opens_paragraph for s in sentences) else None
    lap("folds")
    tokenizer = Tokenizer.learn([Segmented.of(f.characters, f.starts, [w[0].upos for w in f.words]) for f in folds], learning)
    lap("tok")
    own = [fold.vocabulary() for fold in folds]
    counts = sum(own, Counter())
    traits = [Vocabulary(counts - c).traits(fold.tokens.forms.values) for fold, c in zip(folds, own)]
    lap("voc")
    layouts = [[(Joints(f.tokens, tr), f.begins) for f in ([fold] + ([unbroken[k]] if unbroken else []))] for k,(fold, tr) in enumerate(zip(folds, traits))]
    splitter = SentenceSplitter.learn(layouts, learning)
    lap("sent")
    expander = Rewriter.learn([(tokens_to_expand(f.tokens, tr), f.expansions()) for f, tr in zip(folds, traits)], learning)
    lap("mwt")
    lemmatizer = Rewriter.learn([f.lemmas() for f in folds], learning)
    lap("lemma")
    if tagger is None:
        from dtcore.nlp import Tagger
        tagger = Tagger(n_trees=P("NT",1), n_jobs=1).fit([[(folding(w.form), joint_tag(*w[2:5])) for w in s] for f in folds for s in f.sentences])._model
    lap("tagger")
    return Pipeline(folding, tokenizer, Vocabulary(counts), splitter, expander, tagger, lemmatizer)
