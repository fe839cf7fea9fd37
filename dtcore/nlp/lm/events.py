"""Text as a language model sees it: a row for each word and each sentence end."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dtcore.kernels.lm.vocabulary import Vocabulary, windows_of
from dtcore.nlp.corpus import AFTER, Codes, Corpus, Offsets, Sentences, TokenColumn
from dtcore.nlp.lm.passages import UNKNOWN, CodedPassage, read_passages
from dtcore.nlp.lm.training_text import labels_of


@dataclass(frozen=True, eq=False)
class Events:
    """The passage's codes are places in `known` and then in `new`; `labels` are places in the model's vocabulary."""

    passage: CodedPassage
    known: Vocabulary
    new: Vocabulary
    labels: Codes
    n_words: int
    """The size of the vocabulary. As a word of a history, this number is the start of the sentence."""
    n_blank: int = 0
    """The first rows, which only stand for words that nobody knows. Their label is n_words + 1."""

    @classmethod
    def of(cls, passage: CodedPassage, known: Vocabulary, new: Vocabulary, n_words: int) -> "Events":
        return cls(passage, known, new, labels_of(passage.codes, n_words), n_words)

    @classmethod
    def read(cls, text: Sentences, vocabulary: Vocabulary, n_blank: int = 0) -> "Events":
        """All of a text, after `n_blank` rows that continue into its first sentence."""
        new = Vocabulary()
        passage = CodedPassage.joined(read_passages(text, vocabulary, new, 1 << 20))
        passage = passage._replace(codes=np.append(np.full(n_blank, UNKNOWN, np.int32), passage.codes))
        labels = labels_of(passage.codes, len(vocabulary))
        labels[:n_blank] = len(vocabulary) + 1
        return cls(passage, vocabulary, new, labels, len(vocabulary), n_blank)

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def corpus(self) -> Corpus:
        """For templates. It has the ends as tokens and keeps every spelling. The two marks are its first values."""
        used, codes = np.unique(np.append([0, 1], self.passage.codes).astype(np.int64), return_inverse=True)
        n_known = np.searchsorted(used, len(self.known))
        values = self.known.words(used[:n_known]) + self.new.words(used[n_known:] - len(self.known))
        documents = np.cumsum(self.passage.opens, dtype=np.int32)
        return Corpus(TokenColumn(values, codes[2:].astype(np.int32)), (), None, self.passage.starts(), documents)

    @cached_property
    def document_start(self) -> Offsets:
        """The first row of each document."""
        return np.append(self.n_blank, self.passage.starts()[1:-1][self.passage.opens[1:]])

    def windows(self, rows: Offsets, reach: int) -> Codes:
        """(1 + reach) x consecutive rows: each one's label, then those before it, or `n_words` before the sentence."""
        return windows_of(self.labels, rows[0], rows[-1] + 1, reach, self.n_words)


def split_history(history: Iterable[str]) -> list[list[str]]:
    """The sentences of a history, in which "</s>" closes one. The last is still open, and may be empty."""
    if isinstance(history, str | bytes) or not isinstance(history, Iterable):
        raise TypeError(f"a history is a list of words, not {history!r:.60}; split it first")
    sentences: list[list[str]] = [[]]
    for word in history:
        if not isinstance(word, str):
            raise TypeError(f"a history is a list of strings, but this holds {word!r:.60}")
        if word == AFTER:
            sentences.append([])
        else:
            sentences[-1].append(word)
    return sentences


def joined_history(sentences: list[list[str]]) -> list[str]:
    """The inverse of `split_history`."""
    return [word for sentence in sentences for word in (*sentence, AFTER)][:-1]
