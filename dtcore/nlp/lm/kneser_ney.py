"""Interpolated modified Kneser-Ney (Chen and Goodman) on sorted integer keys."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.nlp.corpus import Codes, Offsets
from dtcore.nlp.lm.events import Events
from dtcore.nlp.lm.source import Matrix, Terms

FALLBACK_DISCOUNTS = (0.0, 0.5, 1.0, 1.5)
"""For counts of 0, 1, 2 and more, where the text is too small or too regular for the estimate."""


@dataclass(frozen=True, eq=False)
class Grams:
    """The n-grams of one order. A history's number is its place in `histories`."""

    histories: Offsets
    """Rising: the number of the history without its oldest word x (n_words + 1) + that word."""
    keys: Offsets
    """Rising: the history's number x n_words + the word."""
    counts: Codes
    """Occurrences in the highest order and at the start of a sentence; elsewhere the distinct words seen before."""
    n_words: int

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
        """Each history's count, and the share of it that discounting frees. The last entry is for unseen ones."""
        history, size = self.keys // self.n_words, len(self.histories) + 1
        total = np.bincount(history, self.counts, size).astype(np.float64)
        freed = np.bincount(history, self.discounts.take(self.counts, mode="clip"), size)
        return total, np.divide(freed, total, out=np.ones(size), where=total > 0)

    def discounted(self, at: Any) -> Matrix:
        counts: Codes = self.counts[at]
        return counts - self.discounts.take(counts, mode="clip")


@dataclass(frozen=True, eq=False)
class KneserNey:
    """A term for each order, from unigrams up. The first includes the uniform distribution."""

    orders: tuple[Grams, ...]

    def terms(self, events: Events, rows: Offsets) -> Terms:
        mass, share, seen = np.zeros((3, len(self.orders), len(rows)))
        left, words = np.ones(len(rows)), events.labels[rows]
        for k, history in reversed(list(enumerate(self._histories(events, rows)))):
            grams = self.orders[k]
            total, freed = (each[history] for each in grams.totals)
            at = _find(grams.keys, history * grams.n_words + words)
            share[k, at >= 0] = grams.discounted(at[at >= 0])
            share[k] *= left / np.maximum(total, 1)
            mass[k], seen[k] = left * (1 - freed), total
            left = left * freed
        mass[0] += left
        share[0] += left / events.n_words
        return Terms(mass.T, share.T, np.log1p(seen[1:].T))

    def add_distribution(self, events: Events, row: int, factors: Matrix, out: Matrix) -> None:
        left = 1.0
        for k, (history,) in reversed(list(enumerate(self._histories(events, np.array([row]))))):
            grams = self.orders[k]
            total, freed = (each[history] for each in grams.totals)
            if total:
                at = slice(*np.searchsorted(grams.keys, np.array([history, history + 1]) * grams.n_words))
                out[grams.keys[at] - history * grams.n_words] += grams.discounted(at) * (factors[k] * left / total)
            left *= freed
        out += factors[0] * left / len(out)

    def _histories(self, events: Events, rows: Offsets) -> Iterator[Offsets]:
        """For each order, each row's history, or -1."""
        history = np.zeros(len(rows), np.int64)
        yield history
        for back, grams in enumerate(self.orders[1:], 1):
            history = _find(grams.histories, history * (grams.n_words + 1) + events.earlier(rows, back))
            yield history

    def state(self) -> list[Any]:
        return [[grams.histories, grams.keys, grams.counts] for grams in self.orders]

    @classmethod
    def restore(cls, state: list[Any], n_words: int) -> "KneserNey":
        """The inverse of `state`, for untrusted input."""
        for histories, keys, counts in state:
            if not (
                _rises(histories, 2**62)
                and _rises(keys, len(histories) * n_words)
                and isinstance(counts, np.ndarray)
                and (counts.dtype, counts.shape) == (np.int32, keys.shape)
                and (counts > 0).all()
            ):
                raise ValueError("its n-grams are damaged")
        if not state or len(state[0][0]) != 1:
            raise ValueError("its n-grams are damaged")
        return cls(tuple(Grams(histories, keys, counts, n_words) for histories, keys, counts in state))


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
    for found, occurrences in zip(reversed(histories), reversed(whole), strict=True):
        keys, counts = np.unique(np.concatenate([occurrences, shortened]), return_counts=True)
        orders.append(Grams(found, keys, counts.astype(np.int32), n_words))
        history, words = np.divmod(keys, n_words)
        shortened = (found // (n_words + 1))[history] * n_words + words
    return KneserNey(tuple(reversed(orders)))


def _find(rising: Offsets, keys: Offsets) -> Offsets:
    """The place of each key, or -1. Searching in order keeps the table in the cache."""
    found = np.full(len(keys), -1)
    if len(rising):
        order = np.argsort(keys)
        at = np.minimum(np.searchsorted(rising, keys[order]), len(rising) - 1)
        found[order] = np.where(rising[at] == keys[order], at, -1)
    return found


def _rises(keys: NDArray[Any], below: int) -> bool:
    if not isinstance(keys, np.ndarray) or keys.dtype != np.int64 or keys.ndim != 1:
        return False
    return bool((keys[1:] > keys[:-1]).all() and (keys[:1] >= 0).all() and (keys[-1:] < below).all())
