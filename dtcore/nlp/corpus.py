"""A corpus as integer arrays."""

import os
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from itertools import repeat
from typing import Any, Final, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.data.limits import check_limit
from dtcore.kernels.text.words import WordCoder

Codes: TypeAlias = NDArray[np.int32]
Offsets: TypeAlias = NDArray[np.int64]

BEFORE, AFTER = "<s>", "</s>"
"""What stands outside a sentence."""


class Boundary(Enum):
    NEW_DOCUMENT = "new document"

    def __repr__(self) -> str:
        return self.name


NEW_DOCUMENT: Final = Boundary.NEW_DOCUMENT
"""Stands between two sentences of a corpus: no window reaches across it."""

Sentences: TypeAlias = Iterable[Iterable[Any] | Boundary]


class Opening(list[Any]):
    """A sentence that opens a document. Readers yield these, so that all they yield is sentences."""


@dataclass(frozen=True)
class TokenColumn:
    """One string per token: token i is values[codes[i]]."""

    values: list[str]
    codes: Codes

    def positions(self, index: Mapping[str, int], unknown: int) -> Codes:
        """What `index` holds for each of `values`."""
        return np.fromiter(map(index.get, self.values, repeat(unknown)), np.int32, len(self.values))

    def recode(self, index: Mapping[str, int], unknown: int) -> Codes:
        """What `index` holds for each token."""
        return self.positions(index, unknown)[self.codes]

    def counts(self) -> Offsets:
        """How often each of `values` occurs."""
        return np.bincount(self.codes, minlength=len(self.values))

    def take(self, tokens: NDArray[Any]) -> "TokenColumn":
        """The chosen tokens, with only the values that they use."""
        codes = self.codes[tokens]
        used = np.bincount(codes, minlength=len(self.values)) > 0
        values = [self.values[code] for code in np.flatnonzero(used).tolist()]
        return TokenColumn(values, (np.cumsum(used, dtype=np.int32) - 1)[codes])


@dataclass(frozen=True)
class Corpus:
    """Sentence s is tokens start[s]:start[s + 1], perhaps none, and belongs to document document[s], which rises."""

    words: TokenColumn
    extras: tuple[TokenColumn, ...]
    tags: TokenColumn | None
    start: Offsets
    document: Codes

    @property
    def n_tokens(self) -> int:
        return len(self.words.codes)

    @property
    def n_sentences(self) -> int:
        return len(self.start) - 1

    @cached_property
    def sentence(self) -> Codes:
        """Each token's sentence."""
        return np.arange(self.n_sentences, dtype=np.int32).repeat(self.start[1:] - self.start[:-1])

    @cached_property
    def document_start(self) -> Offsets:
        """The first token of each document that has a sentence, then the number of tokens."""
        return np.append(self.start[:-1][np.diff(self.document, prepend=-1) != 0], self.n_tokens)

    def take(self, chosen: NDArray[np.bool_]) -> "Corpus":
        """The sentences marked in `chosen`. A gap in them starts a new document."""
        tokens = np.repeat(chosen, np.diff(self.start))
        kept = np.flatnonzero(chosen)
        opens = (np.diff(kept, prepend=-1) != 1) | (np.diff(self.document[kept], prepend=0) != 0)
        return Corpus(
            self.words.take(tokens),
            tuple(extra.take(tokens) for extra in self.extras),
            self.tags and self.tags.take(tokens),
            np.append(0, np.cumsum(np.diff(self.start)[kept])),
            np.cumsum(opens, dtype=np.int32),
        )

    def choose(self, fraction: float, seed: int | None) -> NDArray[np.bool_]:
        """Mark the sentences that `choose_runs` does."""
        length, chosen = choose_runs(self.n_sentences, fraction, seed)
        return chosen.repeat(length)[: self.n_sentences]

    def split(self, fraction: float, seed: int | None) -> tuple["Corpus", "Corpus"]:
        """The rest, and the sentences that `choose` marks."""
        chosen = self.choose(fraction, seed)
        return self.take(~chosen), self.take(chosen)


def choose_runs(n_sentences: int, fraction: float, seed: int | None) -> tuple[int, NDArray[np.bool_]]:
    """The length of a run of sentences, and which runs make about `fraction`. Of two or more, never all or none."""
    # Runs keep neighbours together, so the part split off meets new words as often as new text does.
    length = min(max(1, int(n_sentences * fraction / 20)), 100)
    chosen = np.zeros(-(-n_sentences // length), bool)
    wanted = max(0, min(max(1, round(len(chosen) * fraction)), len(chosen) - 1))
    chosen[np.random.default_rng(seed).permutation(len(chosen))[:wanted]] = True
    return length, chosen


def refuse_string(sentences: Sentences, reader: str) -> None:
    """The error points to the function `reader` for files."""
    if isinstance(sentences, str | bytes | os.PathLike):
        raise TypeError(f"a corpus is an iterable of sentences, not a string or path; for a file use {reader}(path)")


def each_sentence(sentences: Sentences, reader: str) -> Iterator[tuple[list[Any], bool]]:
    """Each as a list, and whether it opens a document."""
    refuse_string(sentences, reader)
    number, opens = 0, False
    for sentence in sentences:
        if type(sentence) is not list:
            opens |= sentence is NEW_DOCUMENT or isinstance(sentence, Opening)
            if sentence is NEW_DOCUMENT:
                continue
            sentence = as_list(sentence, number + 1)
        yield sentence, opens
        number, opens = number + 1, False


def _finish(coder: WordCoder, what: str, start: Offsets) -> TokenColumn:
    codes, values = coder.codes(), list(coder.index)
    if set(map(type, values)) - {str}:
        for code, value in enumerate(values):
            if not isinstance(value, str):
                sentence = np.searchsorted(start, np.argmax(codes == code), "right")
                raise TypeError(f"sentence {sentence}: {what} must be a string, not {value!r}")
        values = list(map(str.__str__, values))
    return TokenColumn(values, codes)


def encode_corpus(sentences: Sentences | Corpus, *, tagged: bool = False) -> Corpus:
    """Read `sentences` once, in linear time, keeping 4 bytes a token and column. Values are coded in order of arrival.

    A token is a word or (word, extra, ...); if `tagged`, it is (word, extra, ..., tag).
    """
    if isinstance(sentences, Corpus):
        return sentences
    coders = [WordCoder()]
    start, document, current, width = array("q", [0]), array("i"), 0, -1
    for sentence, opens in each_sentence(sentences, "read_tagged" if tagged else "read_text"):
        current += opens
        if sentence:
            if width < 0:
                width = _width(sentence[0], tagged, len(start))
                coders += [WordCoder() for _ in range(width - 1)]
            try:
                if not width:
                    coders[0].add(sentence)
                elif any(map(isinstance, sentence, repeat(str))):
                    raise TypeError
                else:
                    for coder, column in zip(coders, zip(*sentence, strict=True), strict=True):
                        coder.add(column)
            except (TypeError, ValueError):
                expected = f"a tuple of {width} strings" if width else "a string"
                raise TypeError(f"sentence {len(start)}: like the first token, each must be {expected}") from None
        start.append(coders[0].size)
        document.append(current)
    check_limit("rows", start[-1], "the corpus")
    offsets = np.frombuffer(start, np.int64)
    tags = _finish(coders.pop() if width > 0 else WordCoder(), "a tag", offsets) if tagged else None
    extras = tuple(_finish(coder, "an extra column", offsets) for coder in coders[1:])
    return Corpus(_finish(coders[0], "a word", offsets), extras, tags, offsets, np.frombuffer(document, np.int32))


def as_list(sentence: Any, number: int) -> list[Any]:
    if isinstance(sentence, str | bytes) or not isinstance(sentence, Iterable):
        raise TypeError(f"sentence {number}: a sentence is a list of tokens, not {sentence!r:.60}; split it first")
    return sentence if isinstance(sentence, list) else list(sentence)


def _width(token: Any, tagged: bool, number: int) -> int:
    """The length of a token that is a tuple; 0 for a bare word."""
    width = len(token) if not isinstance(token, str | bytes) and isinstance(token, Sequence | np.ndarray) else 0
    if tagged and width < 2:
        raise TypeError(f"sentence {number}: a tagged token is (word, tag) or (word, extra, ..., tag), not {token!r}")
    return width
