"""The words, pairs and triples of the document so far: what was just said is likely to be said again."""

from dataclasses import dataclass

import numpy as np

from dtcore.nlp.corpus import Offsets
from dtcore.nlp.lm.events import Events
from dtcore.nlp.lm.mixture import Matrix, Terms

MAX_CACHE = 100_000
PRIOR_MASS = 0.03
"""Of each term that has anything to say, before training."""


@dataclass(frozen=True)
class Cache:
    """Each term is the relative frequency of the words that followed the same history among the last rows."""

    size: int

    @property
    def spans(self) -> list[tuple[int, int]]:
        """Each term's words of history, and how many rows it looks back."""
        size = self.size
        return [(0, -(-size // 25)), (0, -(-size // 5)), (0, size), (1, -(-size // 5)), (1, size), (2, size)]

    @property
    def reach(self) -> int:
        return self.size + 2

    def terms(self, events: Events, rows: Offsets) -> Terms:
        seen = np.arange(max(0, rows[0] - self.size), rows[-1] + 1)
        opening = _document_start(events, rows)
        totals, hits = np.zeros((2, len(self.spans), len(rows)))
        history, windows = np.zeros(len(seen), np.int64), events.windows(seen, 2)
        for back in range(3):
            if back:
                keys = history * (events.n_words + 2) + windows[back]
                history = np.unique(keys, return_inverse=True)[1]
            terms = [k for k, (length, _) in enumerate(self.spans) if length == back]
            reach = np.array([np.minimum(self.spans[k][1], rows - opening) for k in terms])
            totals[terms] = _repeats(history, reach)
            hits[terms] = _repeats(history * (events.n_words + 2) + windows[0], reach)
        mass = np.where(totals > 0, PRIOR_MASS, 0.0)
        return Terms(mass.T, (mass * hits / np.maximum(totals, 1)).T, np.log1p(totals.T))

    def add_distribution(self, events: Events, row: int, factors: Matrix, out: Matrix) -> None:
        opening = int(_document_start(events, np.array([row]))[0])
        windows = events.windows(np.arange(max(opening, row - self.size), row + 1), 2)
        for (length, reach), factor in zip(self.spans, factors, strict=True):
            recent = windows[: length + 1, -1 - reach : -1]
            alike = recent[0, (recent[1:] == windows[1 : length + 1, -1:]).all(axis=0)]
            np.add.at(out, alike, factor * PRIOR_MASS / max(len(alike), 1))


def _document_start(events: Events, rows: Offsets) -> Offsets:
    starts = events.document_start
    return starts[np.searchsorted(starts, rows, "right") - 1]


def _repeats(keys: Offsets, reach: Offsets) -> Offsets:
    """How often each of the last reach.shape[1] keys occurs among the `reach` before it, for each row of `reach`."""
    n = len(keys)
    order = np.argsort(keys, kind="stable")
    placed = np.cumsum(np.diff(keys[order], prepend=0) != 0) * n + order
    rank = np.empty(n, np.int64)
    rank[order] = np.arange(n)
    rank = rank[n - reach.shape[1] :]
    counts: Offsets = rank - np.searchsorted(placed, placed[rank] - reach)
    return counts
