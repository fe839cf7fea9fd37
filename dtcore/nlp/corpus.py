"""A corpus as integer arrays."""

import os
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from itertools import compress, repeat
from typing import Any, Final, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.data.limits import check_limit
from dtcore.kernels.text.words import WordCoder
from dtcore.nlp.features import FeatureCoder, FeatureColumn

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


class Unlabelled(str):
    """CoNLL-U's "_" in place of a part of speech. It is that string to all but a Tagger, which takes it as None."""

    __slots__ = ()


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
    features: Mapping[str, FeatureColumn] | None = None
    """By key; None if the tokens have no dicts. This and `labelled` are for a Tagger alone, and `take` drops them."""
    labelled: NDArray[np.bool_] | None = None
    """The tokens whose tags were given, unless all were. The tags of the others only hold their places."""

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

    def of_labelled(self, by_token: NDArray[Any]) -> NDArray[Any]:
        """What the array holds for the labelled tokens."""
        return by_token if self.labelled is None else by_token[self.labelled]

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


def _finish(values: list[Any], codes: Codes, what: str, start: Offsets) -> TokenColumn:
    if set(map(type, values)) - {str}:
        for code, value in enumerate(values):
            if not isinstance(value, str):
                sentence = np.searchsorted(start, np.argmax(codes == code), "right")
                raise TypeError(f"sentence {sentence}: {what} must be a string, not {value!r}")
        values = list(map(str.__str__, values))
    return TokenColumn(values, codes)


def _finish_labels(values: list[Any], codes: Codes, start: Offsets) -> tuple[TokenColumn, NDArray[np.bool_] | None]:
    """The tags, and Corpus.labelled."""
    is_label = np.array([value is not None and type(value) is not Unlabelled for value in values], bool)
    if values == [None]:
        raise ValueError("no token has a tag")
    if is_label.all() or not is_label.any():  # A column of nothing but "_" gets the warning for a single tag.
        return _finish(values, codes, "a tag", start), None
    renumbered = np.where(is_label, is_label.cumsum() - 1, 0).astype(np.int32)
    return _finish(list(compress(values, is_label)), renumbered[codes], "a tag", start), is_label[codes]


def encode_corpus(sentences: Sentences | Corpus, *, tagged: bool = False, for_tagger: bool = False) -> Corpus:
    """Read `sentences` once, in linear time, keeping 4 bytes a token and column. Values are coded in order of arrival.

    A token is a word or (word, extra, ...); if `tagged`, it is (word, extra, ..., tag). With `for_tagger` one extra may
    be a dict of features, and a tag may be None.
    """
    if isinstance(sentences, Corpus):
        return sentences
    coders, features, dict_place = [WordCoder()], FeatureCoder(), None
    start, document, current, width = array("q", [0]), array("i"), 0, -1
    for sentence, opens in each_sentence(sentences, "read_tagged" if tagged else "read_text"):
        current += opens
        if sentence:
            if width < 0:
                width = _width(sentence[0], tagged, len(start))
                places = range(1, width - tagged if for_tagger else 0)
                dict_place = next((k for k in places if isinstance(sentence[0][k], Mapping)), None)
                coders += [WordCoder() for _ in range(width - 1 - (dict_place is not None))]
            try:
                if width and any(map(isinstance, sentence, repeat(str))):
                    raise TypeError
                columns: list[Any] = list(zip(*sentence, strict=True)) if width else [sentence]
                dicts = () if dict_place is None else columns.pop(dict_place)
                for coder, column in zip(coders, columns, strict=True):
                    coder.add(column)
            except (TypeError, ValueError, IndexError):
                expected = f"a tuple of {width} strings" if width else "a string"
                expected = expected if dict_place is None else f"a tuple of {width - 1} strings and a dict"
                raise TypeError(f"sentence {len(start)}: like the first token, each must be {expected}") from None
            if dicts:
                features.add(dicts, len(start))
        start.append(coders[0].size)
        document.append(current)
    check_limit("rows", start[-1], "the corpus")
    offsets, tags, labelled = np.frombuffer(start, np.int64), None, None
    (words, *others) = ((list(coder.index), coder.codes()) for coder in coders)
    if tagged:
        values, codes = others.pop() if others else words  # With no tokens, there is only the one empty column.
        if for_tagger:
            tags, labelled = _finish_labels(values, codes, offsets)
        else:
            tags = _finish(values, codes, "a tag", offsets)
    return Corpus(
        _finish(*words, "a word", offsets),
        tuple(_finish(*each, "an extra column", offsets) for each in others),
        tags,
        offsets,
        np.frombuffer(document, np.int32),
        None if dict_place is None else features.columns(),
        labelled,
    )


def as_list(sentence: Any, number: int) -> list[Any]:
    if isinstance(sentence, str | bytes) or not isinstance(sentence, Iterable):
        raise TypeError(f"sentence {number}: a sentence is a list of tokens, not {sentence!r:.60}; split it first")
    return sentence if isinstance(sentence, list) else list(sentence)


def _width(token: Any, tagged: bool, number: int) -> int:
    """The length of a token that is a tuple; 0 for a bare word."""
    width = len(token) if not isinstance(token, str | bytes) and isinstance(token, Sequence | np.ndarray) else 0
    if isinstance(token[0] if width else token, Mapping):
        raise TypeError(f"sentence {number}: a dict cannot stand for a word; a Tagger takes (word, features, ...)")
    if tagged and width < 2:
        raise TypeError(f"sentence {number}: a tagged token is (word, tag) or (word, extra, ..., tag), not {token!r}")
    return width
