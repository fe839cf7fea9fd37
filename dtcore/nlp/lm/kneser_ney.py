"""Estimate interpolated modified Kneser-Ney (Chen and Goodman) from a stream of sorted counts."""

from collections.abc import Iterable, Sequence

import numpy as np

from dtcore.kernels.lm.gram_counts import GramCounter
from dtcore.nlp.corpus import Codes
from dtcore.nlp.lm.grams import Grams, NGramModel, estimate_discounts
from dtcore.nlp.lm.lists import Lists
from dtcore.nlp.lm.training_text import WindowColumns
from dtcore.nlp.lm.workspace import Spool, Workspace


def gram_columns(order: int, n_words: int) -> WindowColumns:
    """The rows whose counts `estimate_kneser_ney` takes."""
    return WindowColumns(range(1, order), n_words)


class _SpooledOrder:
    """The columns of what GramCounter writes for one order."""

    def __init__(self, workspace: Workspace) -> None:
        self.oldest, self.words, self.counts = (Spool(workspace, np.int32) for _ in range(3))
        self.child_start, self.word_start, self.total = (Spool(workspace, np.uint32) for _ in range(3))
        self.child_start.append(np.zeros(1))
        self.word_start.append(np.zeros(1))

    def append(self, counter: GramCounter, k: int, is_highest: bool) -> None:
        histories, grams = counter.take(k)
        spools = self.oldest, self.child_start, self.word_start, self.total, self.words, self.counts
        for spool, column in zip(spools, (*histories.T, *grams.T), strict=True):
            if not (is_highest and spool is self.child_start):
                spool.append(column)


def estimate_kneser_ney(
    run: Iterable[Codes], least_occurrences: Sequence[int], n_words: int, workspace: Workspace
) -> NGramModel:
    """An n-gram that occurs less often than its order asks is dropped, and leaves its share to the order below."""
    counter = GramCounter(least_occurrences, n_words)
    spooled = [_SpooledOrder(workspace) for _ in least_occurrences]

    def spool() -> None:
        for k, order in enumerate(spooled):
            order.append(counter, k, order is spooled[-1])

    for block in run:
        counter.add(block)
        spool()
    having = counter.finish()
    spool()

    orders, history_start = [], np.arange(2, dtype=np.uint32)
    for order, discounts in zip(spooled, map(estimate_discounts, having), strict=True):
        histories = Lists(history_start, order.oldest.finish())
        words = Lists(order.word_start.finish(), order.words.finish())
        counts, total = order.counts.finish(), order.total.finish()
        orders.append(Grams.of_counts(histories, words, counts, total, discounts, workspace))
        history_start = order.child_start.finish()
    return NGramModel(tuple(orders), n_words)
