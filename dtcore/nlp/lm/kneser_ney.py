"""Interpolated modified Kneser-Ney (Chen and Goodman)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dtcore.kernels.lm.terms import GramTable
from dtcore.models.saved import require
from dtcore.nlp.corpus import Codes, Offsets
from dtcore.nlp.lm.events import Events
from dtcore.nlp.lm.lists import Lists, unpack
from dtcore.nlp.lm.mixture import Matrix, Terms
from dtcore.nlp.templates import MAX_ORDER
from dtcore.storage.packing import pack

FALLBACK_DISCOUNTS = (0.0, 0.5, 1.0, 1.5)
"""For counts of 0, 1, 2 and more, where the text is too small or too regular for the estimate."""


@dataclass(frozen=True, eq=False)
class Grams:
    """The n-grams of one order. A history's number is its place among the items of `histories`."""

    histories: Lists
    """For each history of the order below, the words that can stand before it; n_words is the sentence's start."""
    words: Lists
    """For each history, the words that followed it."""
    counts: Codes
    """Occurrences in the highest order and at the start of a sentence; elsewhere the distinct words seen before."""

    @cached_property
    def discounts(self) -> Matrix:
        having = np.bincount(np.minimum(self.counts, 5), minlength=5)[1:5]
        if having.all():
            count = np.arange(1, 4)
            found = count - (count + 1) * having[0] / (having[0] + 2 * having[1]) * having[1:] / having[:-1]
            if (found > 0).all():
                return np.append(0.0, found)
        return np.array(FALLBACK_DISCOUNTS)

    @cached_property
    def totals(self) -> tuple[Matrix, Matrix]:
        """Each history's count, and the share of it that discounting frees."""
        history, size = self.words.owners(), len(self.histories.items)
        total = np.bincount(history, self.counts, size).astype(np.float64)
        freed = np.bincount(history, self.discounts.take(self.counts, mode="clip"), size)
        return total, np.divide(freed, total, out=np.ones(size), where=total > 0)


@dataclass(frozen=True, eq=False)
class KneserNey:
    """A term for each order, from unigrams up. The first includes the uniform distribution."""

    orders: tuple[Grams, ...]
    n_words: int

    def __reduce__(self) -> tuple[Any, ...]:
        return KneserNey, (self.orders, self.n_words)

    @cached_property
    def _table(self) -> GramTable:
        return GramTable(self.orders, self.n_words)

    def terms(self, events: Events, rows: Offsets) -> Terms:
        mass, share, count = self._table.terms(events.labels, rows[0], rows[-1] + 1)
        return Terms(mass.T, share.T, np.log1p(count[1:].T))

    def add_distribution(self, events: Events, row: int, factors: Matrix, out: Matrix) -> None:
        self._table.add_distribution(events.labels, row, factors, out)

    def state(self) -> list[Any]:
        return [
            {"histories": grams.histories.state(), "words": grams.words.state(), "counts": pack(grams.counts)}
            for grams in self.orders
        ]

    @classmethod
    def restore(cls, state: list[Any], n_words: int) -> "KneserNey":
        """The inverse of `state`, for untrusted input."""
        require(1 <= len(state) <= MAX_ORDER and all(isinstance(each, dict) for each in state), "n-grams")
        orders, n_histories = [], 1
        for stored in state:
            histories = Lists.restore(stored["histories"], n_histories, n_words + 1, "n-grams")
            n_histories = len(histories.items)
            words = Lists.restore(stored["words"], n_histories, n_words, "n-grams")
            counts = unpack(stored["counts"], "n-grams")
            require(len(counts) == len(words.items) and bool(counts.all()), "n-grams")
            orders.append(Grams(histories, words, counts))
        require(len(orders[0].histories.items) == 1, "n-grams")
        return cls(tuple(orders), n_words)


def count_kneser_ney(events: Events, order: int) -> KneserNey:
    """Costs two sorts of the rows for each order."""
    n_words, rows = events.n_words, np.arange(len(events))
    history = np.zeros(len(rows), np.int64)
    histories, whole = [np.zeros(1, np.int64)], []
    for back in range(1, order):
        # A history that already reaches the start of its sentence grows no longer.
        ended = events.position[rows] < back - 1
        whole.append(history[ended] * n_words + events.labels[rows[ended]])
        rows = rows[~ended]
        keys = history[~ended] * (n_words + 1) + events.earlier(rows, back)
        found, history = (np.arange(n_words + 1), keys) if back == 1 else np.unique(keys, return_inverse=True)
        histories.append(found)
    whole.append(history * n_words + events.labels[rows])

    orders, shortened = [], np.empty(0, np.int64)
    sizes = [1, *map(len, histories[:-1])]
    for found, occurrences, n_shorter in zip(histories[::-1], whole[::-1], sizes[::-1], strict=True):
        keys, counts = np.unique(np.concatenate([occurrences, shortened]), return_counts=True)
        longer = Lists.of_keys(found, n_shorter, n_words + 1)
        orders.append(Grams(longer, Lists.of_keys(keys, len(found), n_words), counts.astype(np.int32)))
        history, words = np.divmod(keys, n_words)
        shortened = (found // (n_words + 1))[history] * n_words + words
    return KneserNey(tuple(reversed(orders)), n_words)
