"""An n-gram model: its tables, its terms in a mixture, and its two forms in a model file."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.lm.gram_counts import backoff_weights
from dtcore.kernels.lm.grams import GramTable
from dtcore.models.saved import require, take
from dtcore.nlp.corpus import Codes, Offsets
from dtcore.nlp.lm.events import Events
from dtcore.nlp.lm.lists import Lists, unpack
from dtcore.nlp.lm.mixture import Matrix, Terms
from dtcore.nlp.lm.workspace import Spool, Workspace
from dtcore.nlp.templates import MAX_ORDER
from dtcore.storage.packing import pack
from dtcore.threads import row_chunks

FALLBACK_DISCOUNTS = (0.0, 0.5, 1.0, 1.5)
"""For counts of 0, 1, 2 and more, where the text is too small or too regular for the estimate."""


def estimate_discounts(having: Offsets) -> Matrix:
    """Chen and Goodman's, from the numbers of n-grams that have the counts 1 to 4."""
    if having.all():
        count = np.arange(1, 4)
        found = count - (count + 1) * having[0] / (having[0] + 2 * having[1]) * having[1:] / having[:-1]
        if (found > 0).all():
            return np.append(0.0, found)
    return np.array(FALLBACK_DISCOUNTS)


@dataclass(frozen=True, eq=False)
class Grams:
    """The n-grams of one order. A history's number is its place among the items of `histories`.

    They have either the counts of interpolated modified Kneser-Ney, or the `probabilities` of an ARPA file.
    """

    histories: Lists
    """For each history of the order below, the words that can stand before it; n_words is the sentence's start."""
    words: Lists
    """For each history, the words that followed it."""
    backoff: Matrix
    """What each history multiplies the order below by."""
    counts: Codes | None = None
    """Occurrences in the highest order and at the start of a sentence; elsewhere the distinct words seen before."""
    total: NDArray[np.uint32] | None = None
    """Each history's count, with that of the n-grams which were dropped."""
    discounts: Matrix | None = None
    probabilities: Matrix | None = None

    @classmethod
    def of_counts(
        cls,
        histories: Lists,
        words: Lists,
        counts: Codes,
        total: NDArray[np.uint32],
        discounts: Matrix,
        workspace: Workspace,
    ) -> "Grams":
        backoff = Spool(workspace, np.float64)
        for chunk in row_chunks(len(total), 1 << 16):
            backoff.append(backoff_weights(words.start[chunk.start :], counts, total[chunk], discounts))
        return cls(histories, words, backoff.finish(), counts, total, discounts)

    def state(self, compact: bool) -> dict[str, Any]:
        if not compact or self.counts is None or self.total is None:
            return {**vars(self), "histories": self.histories._asdict(), "words": self.words._asdict()}
        state = {"histories": self.histories.state(), "words": self.words.state(), "counts": pack(self.counts)}
        return state | {"dropped": pack(self.total - self.words.sums(self.counts)), "discounts": self.discounts}

    @classmethod
    def restore(cls, state: Mapping[str, Any], n_shorter: int, n_words: int, is_mapped: bool) -> "Grams":
        """The inverse of `state`, for untrusted input. The entries of mapped arrays are left unread."""
        if "backoff" not in state:
            return cls._restore_compact(state, n_shorter, n_words)
        histories, words = (Lists.of_arrays(take(state, name, dict), "n-grams") for name in ("histories", "words"))
        grams = cls(**{**state, "histories": histories, "words": words})
        if not is_mapped:
            require(histories.is_sound(n_words + 1) and words.is_sound(n_words), "n-grams")
            for name, least in {"backoff": 0, "counts": 1, "total": 0, "discounts": 0, "probabilities": 0}.items():
                if state.get(name) is not None:
                    values = take(state, name, np.ndarray)
                    require(values.dtype.kind in "iuf" and bool(np.isfinite(values).all()), "n-grams")
                    require(values.min(initial=least) >= least, "n-grams")
        return grams

    @classmethod
    def _restore_compact(cls, state: Mapping[str, Any], n_shorter: int, n_words: int) -> "Grams":
        histories = Lists.restore(state["histories"], n_shorter, n_words + 1, "n-grams").narrowed()
        words = Lists.restore(state["words"], len(histories.items), n_words, "n-grams").narrowed()
        counts = unpack(state["counts"], "n-grams")
        require(len(counts) == len(words.items) and bool(counts.all()), "n-grams")
        total = words.sums(counts)
        if "dropped" in state:
            dropped, discounts = unpack(state["dropped"], "n-grams"), take(state, "discounts", np.ndarray)
            require(dropped.shape == total.shape and discounts.shape == (4,) and discounts.dtype == float, "n-grams")
            require(bool(((discounts >= 0) & (discounts <= np.arange(4))).all()), "n-grams")
            total += dropped
        else:
            discounts = estimate_discounts(np.bincount(np.minimum(counts, 5), minlength=5)[1:5])
        require(total.max(initial=0) < 2**32, "n-grams")
        return cls.of_counts(histories, words, counts, total.astype(np.uint32), discounts, Workspace())


@dataclass(frozen=True, eq=False)
class NGramModel:
    """A term for each order, from unigrams up. The first includes the uniform distribution."""

    orders: tuple[Grams, ...]
    n_words: int

    def __reduce__(self) -> tuple[Any, ...]:
        return NGramModel, (self.orders, self.n_words)

    @cached_property
    def table(self) -> GramTable:
        return GramTable(self.orders, self.n_words)

    @property
    def reach(self) -> int:
        return len(self.orders) - 1

    def terms(self, events: Events, rows: Offsets) -> Terms:
        return Terms(*self.table.terms(events.windows(rows, self.reach)))

    def add_distribution(self, events: Events, row: int, factors: Matrix, out: Matrix) -> None:
        self.table.add_distribution(events.windows(np.array([row]), self.reach), factors, out)

    def state(self, compact: bool) -> list[Any]:
        return [grams.state(compact) for grams in self.orders]

    @classmethod
    def restore(cls, state: list[Any], n_words: int, is_mapped: bool) -> "NGramModel":
        """The inverse of `state`, for untrusted input."""
        require(1 <= len(state) <= MAX_ORDER and all(isinstance(each, dict) for each in state), "n-grams")
        orders: list[Grams] = []
        for stored in state:
            orders.append(Grams.restore(stored, len(orders[-1].histories.items) if orders else 1, n_words, is_mapped))
        require(len({grams.counts is None for grams in orders}) == 1, "n-grams")
        model = cls(tuple(orders), n_words)
        require(model.table.n_orders == len(orders), "n-grams")  # The table checks the arrays' types and lengths.
        return model
