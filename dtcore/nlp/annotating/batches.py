"""Texts, raw or tokenised, to documents. Many go through the stages at once, which spreads the cost of each call."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import Any, TypeAlias, TypeVar

import numpy as np

from dtcore.data.files.text import shown
from dtcore.data.frame import starts
from dtcore.nlp.annotating.characters import WORD_SPACES
from dtcore.nlp.annotating.document import Document
from dtcore.nlp.annotating.pipeline import Pipeline, Words

Text: TypeAlias = str | Iterable[str] | Iterable[Iterable[str]]
"""Raw text, the words of one sentence, or those of several."""
Tokenised: TypeAlias = list[list[str]]
Item = TypeVar("Item")

BATCH_CHARACTERS = 500_000
_CHARACTERS_PER_WORD, _CHARACTERS_PER_TEXT = 5, 50
_BETWEEN_TEXTS = "\n\n"
"""No stage looks across a blank line, so a text's annotation owes nothing to the others of its batch."""
_WORD = re.compile(f"\\S++(?:[{WORD_SPACES}]\\S++)*+")


def in_batches(items: Iterable[Item], n_characters: Callable[[Item], int]) -> Iterator[list[Item]]:
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += n_characters(item)
        if size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def documents(pipeline: Pipeline, texts: Iterable[Text], n_threads: int) -> Iterator[Document]:
    for batch in in_batches(map(_checked, texts), _size):
        for is_raw, alike in groupby(batch, lambda text: isinstance(text, str)):
            given: list[Any] = list(alike)
            yield from (_from_raw if is_raw else _from_words)(pipeline, given, n_threads)


def _size(text: str | Tokenised) -> int:
    return _CHARACTERS_PER_TEXT + (len(text) if isinstance(text, str) else _CHARACTERS_PER_WORD * sum(map(len, text)))


def is_table(given: Any) -> bool:
    """Whether iterating would give the names of columns, and not texts."""
    return isinstance(given, Mapping) or hasattr(given, "columns")


def _checked(text: Any) -> str | Tokenised:
    if isinstance(text, str):
        return text
    if (
        isinstance(text, bytes | os.PathLike)
        or not isinstance(text, Iterable)
        or hasattr(text, "read")
        or is_table(text)
    ):
        raise TypeError(f"a text is a string, or a list of words or of sentences, not a {type(text).__name__}")
    items = list(text)
    sentences = [items] if items and isinstance(items[0], str) else items
    for number, sentence in enumerate(sentences, 1):
        if isinstance(sentence, str | bytes) or not isinstance(sentence, Iterable):
            raise TypeError(f"sentence {number}: a sentence is a list of words, not {sentence!r:.60}")
        sentences[number - 1] = words = list(sentence)
        for word in words:
            if not isinstance(word, str):
                raise TypeError(f"sentence {number}: a word must be a string, not {word!r:.60}")
            if not _WORD.fullmatch(word):
                cause = "it is empty, or has white space other than single spaces within it"
                raise ValueError(f"sentence {number}: {shown(word)} cannot be a word: {cause}")
    return sentences


def _from_raw(pipeline: Pipeline, texts: Sequence[str], n_threads: int) -> list[Document]:
    joined = _BETWEEN_TEXTS.join(texts)
    if not joined or joined.isspace():
        return [Document(text, []) for text in texts]
    words = pipeline.segment(joined, n_threads)
    origins = starts(np.array([len(text) + len(_BETWEEN_TEXTS) for text in texts]))
    cuts = np.searchsorted(words.start[words.sentence_start[:-1]], origins).tolist()
    origin = origins[np.searchsorted(origins, words.start, "right") - 1]
    sentences = pipeline.analyze(words._replace(start=words.start - origin, end=words.end - origin), n_threads)
    return [Document(text, sentences[start:stop]) for text, (start, stop) in zip(texts, pairwise(cuts), strict=True)]


def _from_words(pipeline: Pipeline, texts: Sequence[Tokenised], n_threads: int) -> list[Document]:
    """A document's text has a sentence a line, and a space between words."""
    sentences = [sentence for text in texts for sentence in text]
    forms = [form for sentence in sentences for form in sentence]
    pipeline.warn_of_phrases(forms)
    lengths = np.fromiter(map(len, forms), np.int64, len(forms))
    first_word = starts(np.array([len(sentence) for sentence in sentences], np.int64))
    cuts = starts(np.array([len(text) for text in texts]))
    offsets = starts(lengths + 1)
    start = offsets[:-1] - offsets[first_word[cuts[:-1]]].repeat(np.diff(first_word[cuts]))
    words = Words(forms, start, start + lengths, first_word)
    found = pipeline.analyze(words, n_threads) if forms else [[] for _ in sentences]
    written = ("".join(" ".join(sentence) + "\n" for sentence in text if sentence) for text in texts)
    return [Document(text, found[a:b]) for text, (a, b) in zip(written, pairwise(cuts.tolist()), strict=True)]
