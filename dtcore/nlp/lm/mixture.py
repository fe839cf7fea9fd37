"""The sources of a language model, and the gate that weighs their terms by the history.

Term k is multiplied by exp(f_k(clues)), and the sum is normalised by the terms' masses, so no step sums over the
vocabulary. f is linear in the clues and in one small layer of rectified units. It starts at 0: the plain mixture.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.lm.gate import GateTable, all_clues, gate_gradient
from dtcore.kernels.lm.vocabulary import Vocabulary
from dtcore.nlp.corpus import Offsets
from dtcore.nlp.lm.events import Events
from dtcore.nlp.lm.passages import END, UNKNOWN, CodedPassage, empty_vocabulary
from dtcore.threads import row_chunks, run_all

Matrix: TypeAlias = NDArray[np.float64]
CHUNK_ROWS = 1 << 13
HIDDEN = 32
BATCH = 512
EPOCHS = 6
MAX_STEPS = 2000
RATE = 0.01
DECAY = 10.0
"""The precision of the Gaussian prior on each weight."""


class Terms(NamedTuple):
    """A source's distribution is a sum of terms, such as one for each order of n-gram. Arrays have a row an event."""

    mass: Matrix
    """Each term's sum over the vocabulary. Like `clues`, it depends on the history alone."""
    share: Matrix
    """What each term gives to the row's word."""
    clues: Matrix
    """Whatever else tells how far the terms can be trusted."""


class TermSource(Protocol):
    @property
    def reach(self) -> int:
        """How many rows back it looks."""

    def terms(self, events: Events, rows: Offsets) -> Terms:
        """The terms of consecutive rows."""

    def add_distribution(self, events: Events, row: int, factors: Matrix, out: Matrix) -> None:
        """Add each of one row's terms, times its factor, to an array over the vocabulary."""


def join_terms(parts: list[Terms]) -> Terms:
    """Those of several sources."""
    return Terms(*(np.concatenate(arrays, axis=1) for arrays in zip(*parts, strict=True)))


@dataclass(frozen=True, eq=False)
class Gate:
    center: Matrix
    scale: Matrix
    hidden: Matrix
    """(clues + 1) x units."""
    output: Matrix
    """(clues + 1 + units) x terms."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Gate, tuple(self.state().values())

    def state(self) -> dict[str, Matrix]:
        return {"center": self.center, "scale": self.scale, "hidden": self.hidden, "output": self.output}

    @cached_property
    def table(self) -> GateTable:
        return GateTable(**self.state())

    def factors(self, terms: Terms) -> Matrix:
        """What to multiply each term by, so that each row's masses sum to 1."""
        return self.table.factors(np.ascontiguousarray(terms.mass), np.ascontiguousarray(terms.clues))

    def fits(self, terms: Terms) -> bool:
        """Whether the arrays, which may come from a file, suit these terms."""
        arrays = self.state().values()
        if not all(isinstance(a, np.ndarray) and a.dtype == float and (abs(a) < 1e9).all() for a in arrays):
            return False
        return (self.table.n_terms, self.table.n_clues) == (terms.mass.shape[1], terms.clues.shape[1])


class GateRows(NamedTuple):
    """Held-out rows as the gate learns from them, in float32."""

    inputs: NDArray[np.float32]
    """The clues, then a 1."""
    mass: NDArray[np.float32]
    share: NDArray[np.float32]

    @classmethod
    def like(cls, terms: Terms, n_rows: int) -> "GateRows":
        n_terms, n_clues = terms.mass.shape[1], terms.clues.shape[1]
        return cls(*(np.ones((n_rows, width), np.float32) for width in (n_terms + n_clues + 1, n_terms, n_terms)))

    def fill(self, rows: slice, terms: Terms) -> None:
        self.inputs[rows, :-1], self.mass[rows] = all_clues(terms.mass, terms.clues), terms.mass
        # Only ratios within a row matter, and scaled shares stay within float32.
        self.share[rows] = terms.share / terms.share.sum(1, keepdims=True)


def train_gate(rows: GateRows, seed: int) -> Gate:
    """Maximise the rows' likelihood by Adam. Few rows make few steps, which barely change the plain mixture.

    The inputs are overwritten.
    """
    rng, clues = np.random.default_rng(seed), rows.inputs[:, :-1]
    (n_rows, width), n_terms = clues.shape, rows.mass.shape[1]
    center, scale = np.zeros(width), np.ones(width)
    for j in range(width if n_rows else 0):
        column = clues[:, j].astype(np.float64)
        center[j], scale[j] = column.mean(), 1 / (column.std() + 0.3)
        clues[:, j] = (column - center[j]) * scale[j]
    weights = np.zeros((width + 1) * HIDDEN + (width + 1 + HIDDEN) * n_terms, np.float32)
    hidden, output = weights[: (width + 1) * HIDDEN].reshape(-1, HIDDEN), weights[(width + 1) * HIDDEN :]
    output = output.reshape(width + 1 + HIDDEN, -1)
    hidden[:] = rng.normal(0, (width + 1) ** -0.5, hidden.shape)

    order = rng.permutation(n_rows)
    n_batches = -(-n_rows // BATCH)
    n_steps = min(EPOCHS * n_batches, MAX_STEPS)
    mean, square = np.zeros((2, len(weights)), np.float32)
    for step in range(n_steps):
        at = order[step % n_batches * BATCH :][:BATCH]
        gradient = (
            gate_gradient(rows.inputs[at], rows.mass[at], rows.share[at], hidden, output) / BATCH
            + DECAY / n_rows * weights
        )
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient * gradient - square)
        rate = RATE * (1 - step / n_steps) * (1 - 0.99 ** (step + 1)) ** 0.5 / (1 - 0.9 ** (step + 1))
        weights -= rate * mean / (np.sqrt(square) + 1e-8)
    return Gate(center, scale, hidden.astype(np.float64), output.astype(np.float64))


@dataclass(frozen=True)
class Unknown:
    """One term, all of it for the unknown word: only held-out text shows how often, and where, new words come."""

    rate: float
    reach = 0

    def terms(self, events: Events, rows: Offsets) -> Terms:
        mass = np.full((len(rows), 1), self.rate)
        return Terms(mass, mass * (events.labels[rows, None] == UNKNOWN), np.empty((len(rows), 0)))

    def add_distribution(self, events: Events, row: int, factors: Matrix, out: Matrix) -> None:
        out[UNKNOWN] += factors[0] * self.rate


@dataclass(frozen=True, eq=False)
class Mixture:
    sources: Mapping[str, TermSource]
    gate: Gate | None = None
    """None where one source stands alone."""

    @property
    def reach(self) -> int:
        return max(source.reach for source in self.sources.values())

    def terms(self, events: Events, rows: Offsets) -> list[Terms]:
        return [source.terms(events, rows) for source in self.sources.values()]

    def factors(self, terms: list[Terms]) -> list[Matrix]:
        """What each source's terms are multiplied by."""
        if self.gate is None:
            return [np.ones(each.mass.shape) for each in terms]
        factors, ends = self.gate.factors(join_terms(terms)), accumulate(each.mass.shape[1] for each in terms)
        return [factors[:, first:last] for first, last in pairwise([0, *ends])]

    def probabilities(self, events: Events, first: int, n_threads: int) -> Matrix:
        """(rows from `first`) x (1 + sources): each word's probability under the mixture, then under each source."""
        out = np.empty((len(events), 1 + len(self.sources)))

        def use(rows: slice, terms: list[Terms]) -> None:
            out[rows, 0] = self._mixed(terms)
            out[rows, 1:] = np.transpose([each.share.sum(1) for each in terms])

        self._map_chunks(events, first, n_threads, use)
        return out[first:]

    def probability(self, events: Events, row: int) -> float:
        return float(self._mixed(self.terms(events, np.array([row])))[0])

    def _mixed(self, terms: list[Terms]) -> Matrix:
        joined = join_terms(terms)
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
        found = GateRows.like(self.no_terms(heldout.n_words), len(heldout))
        self._map_chunks(heldout, 0, n_threads, lambda rows, terms: found.fill(rows, join_terms(terms)))
        return Mixture(self.sources, train_gate(found, seed))

    def no_terms(self, n_words: int) -> Terms:
        """The terms of no rows, which still have their widths."""
        events = Events.of(
            CodedPassage(np.array([END], np.int32), np.ones(1, bool)), empty_vocabulary(), Vocabulary(), n_words
        )
        return Terms(*(array[:0] for array in join_terms(self.terms(events, np.array([0])))))

    def _map_chunks(
        self, events: Events, first: int, n_threads: int, use: Callable[[slice, list[Terms]], None]
    ) -> None:
        chunks = [slice(first + rows.start, first + rows.stop) for rows in row_chunks(len(events) - first, CHUNK_ROWS)]
        run_all(lambda rows: use(rows, self.terms(events, np.arange(rows.start, rows.stop))), chunks, n_threads)
