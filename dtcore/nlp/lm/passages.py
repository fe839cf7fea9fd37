"""Text as the codes of its words, a passage at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.lm.vocabulary import SentenceCoder, Vocabulary
from dtcore.nlp.corpus import AFTER, Codes, Offsets, Sentences, choose_runs, each_sentence

UNKNOWN_WORD = "<unk>"
END, UNKNOWN = 0, 1
"""The places of "</s>" and "<unk>" in every vocabulary."""


@dataclass(frozen=True, eq=False)
class Selection:
    """Some of a text's sentences, in runs of one length."""

    run_length: int
    is_chosen: NDArray[np.bool_]

    @classmethod
    def of(cls, n_sentences: int, fraction: float, seed: int) -> "Selection":
        return cls(*choose_runs(n_sentences, fraction, seed))

    def __invert__(self) -> "Selection":
        return Selection(self.run_length, ~self.is_chosen)


class CodedPassage(NamedTuple):
    """Whole sentences, with END after each."""

    codes: Codes
    opens: NDArray[np.bool_]
    """By sentence, whether it begins a document."""
    first: int = 0
    """The number of its first sentence in the text."""

    @classmethod
    def joined(cls, passages: Iterable["CodedPassage"]) -> "CodedPassage":
        codes, opens, _ = zip((np.empty(0, np.int32), np.empty(0, bool), 0), *passages, strict=True)
        return cls(np.concatenate(codes), np.concatenate(opens))

    @property
    def n_sentences(self) -> int:
        return len(self.opens)

    @property
    def n_words(self) -> int:
        return len(self.codes) - len(self.opens)

    def starts(self) -> Offsets:
        """Of the sentences, then the number of codes."""
        return np.append(0, np.flatnonzero(self.codes == END) + 1)

    def take(self, selection: Selection | None) -> "CodedPassage":
        """None takes all. A gap in the sentences begins a new document."""
        if selection is None:
            return self
        numbers = np.arange(self.first - 1, self.first + self.n_sentences).clip(0)
        chosen = selection.is_chosen[numbers // selection.run_length]
        opens = self.opens | ~chosen[:-1]
        return CodedPassage(self.codes[np.repeat(chosen[1:], np.diff(self.starts()))], opens[chosen[1:]])

    def split(self, fraction: float, seed: int) -> tuple["CodedPassage", "CodedPassage"]:
        """The rest, and about this fraction of the sentences."""
        chosen = Selection.of(self.n_sentences, fraction, seed)
        return self.take(~chosen), self.take(chosen)


def empty_vocabulary() -> Vocabulary:
    vocabulary = Vocabulary()
    vocabulary.codes([AFTER, UNKNOWN_WORD], add=True)
    return vocabulary


def read_passages(text: Sentences, known: Vocabulary, new: Vocabulary, size: int) -> Iterator[CodedPassage]:
    """Each ends with the sentence that brings it to `size` codes. `SentenceCoder` says how the words are coded."""
    coder, opens, first = SentenceCoder(known, new), bytearray(), 0
    for sentence, is_opening in each_sentence(text, "read_text"):
        opens.append(is_opening)
        try:
            n_codes = coder.add(sentence)
        except TypeError:
            n_codes = coder.add(bare_words(sentence, first + len(opens)))
        if n_codes >= size:
            yield CodedPassage(coder.take(), np.frombuffer(opens, bool), first)
            opens, first = bytearray(), first + len(opens)
    if opens:
        yield CodedPassage(coder.take(), np.frombuffer(opens, bool), first)


def bare_words(tokens: list[Any], number: int) -> list[str]:
    """A token of a tagged corpus has its word first."""
    words = [
        token[0] if isinstance(token, Sequence | np.ndarray) and not isinstance(token, str) and len(token) else token
        for token in tokens
    ]
    for word, token in zip(words, tokens, strict=True):
        if not isinstance(word, str):
            raise TypeError(f"sentence {number}: a word must be a string, not {token!r:.60}")
    return words


def regroup(passages: Iterable[CodedPassage], n_sentences: int) -> Iterator[CodedPassage]:
    """The same text in passages of so many sentences, the last perhaps fewer."""
    parts, room = [], n_sentences
    for passage in passages:
        start, first = passage.starts(), 0
        while first < passage.n_sentences:
            last = min(first + room, passage.n_sentences)
            parts.append(CodedPassage(passage.codes[start[first] : start[last]], passage.opens[first:last]))
            first, room = last, room - (last - first)
            if not room:
                yield CodedPassage.joined(parts)
                parts, room = [], n_sentences
    if parts:
        yield CodedPassage.joined(parts)
