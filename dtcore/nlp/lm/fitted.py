"""What a language model has learned, and its state in a model file."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dtcore.kernels.lm.scorer import Scorer
from dtcore.kernels.lm.vocabulary import Vocabulary
from dtcore.models.saved import require, take
from dtcore.nlp.corpus import AFTER, Offsets
from dtcore.nlp.lm.cache import MAX_CACHE, Cache
from dtcore.nlp.lm.grams import NGramModel
from dtcore.nlp.lm.mixture import Gate, Mixture, TermSource, Unknown
from dtcore.nlp.lm.passages import UNKNOWN_WORD
from dtcore.nlp.lm.scoring import AnyScorer, MixtureScorer
from dtcore.nlp.lm.spelling import N_SYMBOLS
from dtcore.nlp.lm.trees import Trees

NEVER = -99.0
"""The log10 probability that ARPA files give to what cannot come."""
_VOCABULARY_ARRAYS = "letters", "start", "slots"


@dataclass(frozen=True, eq=False)
class Fitted:
    vocabulary: Vocabulary
    counts: Offsets
    """Of each word in the training text."""
    mixture: Mixture
    spelling: NGramModel | None
    """None where an unknown word has all of "<unk>"."""
    start_log10: float = NEVER
    """What an ARPA file says of "<s>", which only KenLM's interface scores."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Fitted, (self.vocabulary, self.counts, self.mixture, self.spelling, self.start_log10)

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(self.vocabulary.words(np.arange(len(self.vocabulary))))

    @property
    def trees(self) -> Trees | None:
        return found if isinstance(found := self.mixture.sources.get("trees"), Trees) else None

    @property
    def ngram(self) -> NGramModel | None:
        return found if isinstance(found := self.mixture.sources.get("ngram"), NGramModel) else None

    @cached_property
    def scorer(self) -> AnyScorer:
        """The compiled one, unless the model has a cache or asks about more than words."""
        sources, gate = self.mixture.sources, self.mixture.gate
        spelling, grams = (each.table if each else None for each in (self.spelling, self.ngram))
        if gate is None:
            return Scorer(self.vocabulary, grams, None, None, 0, spelling)
        if "cache" in sources or self.trees is None or not self.trees.table.reach:
            return MixtureScorer(self.vocabulary, self.mixture, spelling)
        unknown = sources["unknown"]
        assert isinstance(unknown, Unknown)
        return Scorer(self.vocabulary, grams, self.trees.table, gate.table, unknown.rate, spelling)

    def state(self, compact: bool) -> dict[str, Any]:
        """Unless it is compact, it has every array as scoring reads it."""
        gate, arrays = self.mixture.gate, dict(zip(_VOCABULARY_ARRAYS, self.vocabulary.arrays(), strict=True))
        state: dict[str, Any] = {"vocabulary": list(self.words) if compact else arrays, "counts": self.counts}
        state["start_log10"] = self.start_log10
        state |= {"gate": gate and gate.state(), "spelling": self.spelling and self.spelling.state(compact)}
        for name, source in self.mixture.sources.items():
            match source:
                case Trees():
                    state.update(source.state(compact))
                case NGramModel():
                    state[name] = source.state(compact)
                case Cache(size):
                    state[name] = size
                case Unknown(rate):
                    state[name] = rate
        return state

    @classmethod
    def restore(cls, state: Mapping[str, Any], is_mapped: bool) -> "Fitted":
        """The inverse of `state`, for untrusted input. The entries of mapped arrays are left unread."""
        vocabulary, counts = _restore_vocabulary(state["vocabulary"], is_mapped), take(state, "counts", np.ndarray)
        require(counts.shape == (len(vocabulary),) and counts.dtype.kind == "i", "vocabulary")
        spelling = None
        if state.get("spelling") is not None:
            spelling = NGramModel.restore(take(state, "spelling", list), N_SYMBOLS, is_mapped)
        start_log10 = take(state, "start_log10", float) if "start_log10" in state else NEVER
        return cls(vocabulary, counts, _restore_mixture(state, vocabulary, is_mapped), spelling, start_log10)


def _restore_vocabulary(stored: Any, is_mapped: bool) -> Vocabulary:
    if isinstance(stored, dict):
        vocabulary = Vocabulary(*(take(stored, name, np.ndarray) for name in _VOCABULARY_ARRAYS))
        words = [] if is_mapped else vocabulary.words(np.arange(len(vocabulary)))
        codes = vocabulary.codes(words)
    else:
        require(isinstance(stored, list) and set(map(type, stored)) == {str}, "vocabulary")
        vocabulary = Vocabulary()
        codes = vocabulary.codes(stored, add=True)
        vocabulary = vocabulary.take(np.arange(len(vocabulary)))  # Without room to grow.
    require(bool((codes == np.arange(len(codes))).all()), "vocabulary")
    require(vocabulary.codes([AFTER, UNKNOWN_WORD]).tolist() == [0, 1], "vocabulary")
    return vocabulary


def _restore_mixture(state: Mapping[str, Any], vocabulary: Vocabulary, is_mapped: bool) -> Mixture:
    sources: dict[str, TermSource] = {}
    if "trees" in state:
        sources["trees"] = Trees.restore(state, vocabulary, is_mapped)
    if "ngram" in state:
        sources["ngram"] = NGramModel.restore(take(state, "ngram", list), len(vocabulary), is_mapped)
    require(bool(sources), "trees and n-grams")
    if "cache" in state:
        require(0 < take(state, "cache", int) <= MAX_CACHE, "cache")
        sources["cache"] = Cache(state["cache"])
    if state["gate"] is None:
        require(list(sources) == ["ngram"], "mixture weights")
        return Mixture(sources)
    require(0 < take(state, "unknown", float) < 10, "unknown word")
    sources["unknown"] = Unknown(state["unknown"])
    gate = Gate(**take(state, "gate", dict))
    require(gate.fits(Mixture(sources).no_terms(len(vocabulary))), "mixture weights")
    return Mixture(sources, gate)
