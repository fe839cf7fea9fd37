"""The sources of a language model and the gate that weighs them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from dtcore.nlp.corpus import Offsets
from dtcore.nlp.lm.events import END, UNKNOWN, Events, with_ends
from dtcore.nlp.lm.gate import Gate, train_gate
from dtcore.nlp.lm.source import Matrix, Source, Terms, join_terms
from dtcore.threads import row_chunks, run_all

CHUNK_ROWS = 1 << 14


@dataclass(frozen=True)
class Unknown:
    """One term, all of it for the unknown word: only held-out text shows how often, and where, new words come."""

    rate: float

    def terms(self, events: Events, rows: Offsets) -> Terms:
        mass = np.full((len(rows), 1), self.rate)
        return Terms(mass, mass * (events.labels[rows, None] == UNKNOWN), np.empty((len(rows), 0)))

    def add_distribution(self, events: Events, row: int, factors: Matrix, out: Matrix) -> None:
        out[UNKNOWN] += factors[0] * self.rate


@dataclass(frozen=True, eq=False)
class Mixture:
    sources: Mapping[str, Source]
    gate: Gate | None = None
    """None where one source stands alone."""

    def terms(self, events: Events, rows: Offsets) -> list[Terms]:
        return [source.terms(events, rows) for source in self.sources.values()]

    def factors(self, terms: list[Terms]) -> list[Matrix]:
        """What each source's terms are multiplied by."""
        if self.gate is None:
            return [np.ones(each.mass.shape) for each in terms]
        factors, ends = self.gate.factors(join_terms(terms, 1)), accumulate(each.mass.shape[1] for each in terms)
        return [factors[:, first:last] for first, last in pairwise([0, *ends])]

    def probabilities(self, events: Events, n_threads: int) -> Matrix:
        """rows x (1 + sources): the probability of each row's word under the mixture, then under each source alone."""
        out = np.empty((len(events), 1 + len(self.sources)))

        def use(rows: slice, terms: list[Terms]) -> None:
            out[rows, 0] = self._mixed(terms)
            out[rows, 1:] = np.transpose([each.share.sum(1) for each in terms])

        self._visit(events, n_threads, use)
        return out

    def probability(self, events: Events, row: int) -> float:
        return float(self._mixed(self.terms(events, np.array([row])))[0])

    def _mixed(self, terms: list[Terms]) -> Matrix:
        joined = join_terms(terms, 1)
        mixed: Matrix = (joined.share if self.gate is None else joined.share * self.gate.factors(joined)).sum(1)
        return mixed

    def distribution(self, events: Events, row: int) -> Matrix:
        out = np.zeros(events.n_words)
        factors = self.factors(self.terms(events, np.array([row])))
        for source, (own,) in zip(self.sources.values(), factors, strict=True):
            source.add_distribution(events, row, own, out)
        return out

    def trained(self, heldout: Events, seed: int, n_threads: int) -> "Mixture":
        """The same sources under the gate that suits the held-out rows."""
        found = {-1: self.no_terms(heldout.n_words)}
        self._visit(heldout, n_threads, lambda rows, terms: found.update({rows.start: join_terms(terms, 1)}))
        return Mixture(self.sources, train_gate(join_terms([found[start] for start in sorted(found)], 0), seed))

    def no_terms(self, n_words: int) -> Terms:
        """The terms of no rows, which still have their widths."""
        events = Events(with_ends([[]]), np.array([END], np.int32), n_words)
        return Terms(*(array[:0] for array in join_terms(self.terms(events, np.array([0])), 1)))

    def _visit(self, events: Events, n_threads: int, use: Callable[[slice, list[Terms]], None]) -> None:
        chunks = row_chunks(len(events), CHUNK_ROWS)
        run_all(lambda rows: use(rows, self.terms(events, np.arange(rows.start, rows.stop))), chunks, n_threads)
