"""The `Model` and `State` of KenLM's Python module, over dtcore's models and ARPA files. Scores are log10."""

import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dtcore.models.saved import load
from dtcore.nlp.corpus import AFTER, BEFORE
from dtcore.nlp.lm.model import LanguageModel, read_arpa
from dtcore.nlp.lm.passages import UNKNOWN

__all__ = ["FullScoreReturn", "Model", "State"]

_WORD = re.compile("[^ \t\n\v\f\r]+")


class State:
    """What a model remembers of the words so far. Its methods write into one. A new state has no context."""

    __slots__ = ("_context",)

    def __init__(self) -> None:
        self._context: Any = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and self._context == other._context

    def __hash__(self) -> int:
        return hash(self._context)


class FullScoreReturn(NamedTuple):
    log_prob: float
    ngram_length: int
    oov: bool


class Model:
    """`path` is a saved LanguageModel, which is mapped, or an ARPA file."""

    def __init__(self, path: str | bytes | os.PathLike[str]) -> None:
        self.path = os.path.abspath(os.fsencode(path))
        model = _read(os.fsdecode(path))
        self._learned = model._learned_
        self.order = 1 + self._learned.ngram.reach if self._learned.ngram else model.order
        scorer = self._learned.scorer
        self._advance, self._sentence = scorer.advance, scorer.sentence
        self._start, self._no_context = scorer.start(True), scorer.start(False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.path,)

    def __repr__(self) -> str:
        return f"<Model from {os.path.basename(self.path)!r}>"

    def __contains__(self, word: str | bytes) -> bool:
        code = self._learned.vocabulary.code(word := _as_text(word))
        return word == BEFORE or (code >= 0 and code != UNKNOWN)

    def score(self, sentence: str | bytes, bos: bool = True, eos: bool = True) -> float:
        """Of words parted by spaces."""
        words = _split(sentence := _as_text(sentence))
        if "s>" in sentence:  # KenLM scores the marks where they stand.
            return sum(each.log_prob for each in self.full_scores(sentence, bos, eos))
        total: float = self._sentence(words, bos, eos, True)
        return total

    def perplexity(self, sentence: str | bytes) -> float:
        """Over the words and the end."""
        return float(np.power(10.0, -self.score(sentence) / (len(_split(_as_text(sentence))) + 1)))

    def full_scores(self, sentence: str | bytes, bos: bool = True, eos: bool = True) -> Iterator[FullScoreReturn]:
        """For each word, and with `eos` the end: its score, the length of its longest n-gram, and if it is unknown."""
        words, state = _split(_as_text(sentence)) + [AFTER] * bool(eos), State()
        state._context = self._start if bos else self._no_context
        for word, length in zip(words, self._lengths(words, bos), strict=True):
            yield FullScoreReturn(self.BaseScore(state, word, state), length, word not in self)

    def BeginSentenceWrite(self, state: State) -> None:
        state._context = self._start

    def NullContextWrite(self, state: State) -> None:
        state._context = self._no_context

    def BaseScore(self, in_state: State, word: str, out_state: State) -> float:
        """The word's score after `in_state`. The state after it is written to `out_state`."""
        context = in_state._context
        if word == BEFORE:
            out_state._context = self._start
            return self._learned.start_log10
        score, out_state._context = self._advance(self._no_context if context is None else context, word)
        if word == AFTER:
            out_state._context = self._no_context
        return score

    def _lengths(self, words: list[str], bos: bool) -> list[int]:
        ngram = self._learned.ngram
        if ngram is None or not words:
            return [1] * len(words)
        n_words, codes = ngram.n_words, self._learned.vocabulary.codes(words)
        labels = np.where(codes < 0, UNKNOWN, codes)
        labels[[word == BEFORE for word in words]] = n_words
        padded = np.append(np.full(ngram.reach, n_words + (not bos)), labels).astype(np.int32)
        windows = np.stack([padded[ngram.reach - back :][: len(words)] for back in range(ngram.reach + 1)])
        has_word = ngram.table.terms(windows)[1] > 0
        lengths: list[int] = (has_word * np.arange(1, ngram.reach + 2)).max(axis=1, initial=1).tolist()
        return lengths


def _read(path: str) -> LanguageModel:
    with open(path, "rb") as file:
        beginning = file.read(8)
    if beginning == b"mmap lm ":
        raise ValueError(f"{path} is in KenLM's binary format; give the ARPA file that it was built from")
    model = load(path, mmap=True) if beginning.startswith(b"PK") else read_arpa(path)
    if not isinstance(model, LanguageModel):
        raise ValueError(f"{path} holds a {type(model).__name__}, not a language model")
    return model


def _as_text(text: str | bytes) -> str:
    if not isinstance(text, str | bytes):
        raise TypeError(f"expected a string, not {text!r:.60}")
    return text if isinstance(text, str) else text.decode("utf-8", "surrogateescape")


def _split(sentence: str) -> list[str]:
    """Only ASCII's spaces separate, as in KenLM."""
    return sentence.split() if sentence.isprintable() else _WORD.findall(sentence)
