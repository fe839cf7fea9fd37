"""A language model's text on a cluster. The workers code, sort and count their partitions; this process merges."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import cache
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np

from dtcore.dask.alignment import realigned
from dtcore.dask.graph import connected
from dtcore.data.libraries import is_from
from dtcore.kernels.lm.vocabulary import Vocabulary
from dtcore.nlp.corpus import NEW_DOCUMENT, Codes, Offsets, Sentences
from dtcore.nlp.lm.model import LanguageModel
from dtcore.nlp.lm.passages import CodedPassage, empty_vocabulary, read_passages
from dtcore.nlp.lm.training_text import Census, passage_size
from dtcore.nlp.lm.workspace import Workspace

Result = TypeVar("Result")


def fit_language_model(model: LanguageModel, bag: Any, heldout: Sentences | None, client: Any) -> None:
    if not is_from(bag, "dask.bag", "Bag"):
        raise TypeError(f"a LanguageModel takes a Dask bag of sentences, not {type(bag).__name__}")
    with ExitStack() as connection:
        # Only once the options are accepted, since starting a cluster takes seconds.
        cluster = cache(lambda: connection.enter_context(connected(client)))

        def fetched() -> Iterator[Any]:
            yield from cluster().compute(heldout).result()

        held = fetched() if is_from(heldout, "dask.bag", "Bag") else heldout
        model._fit(lambda workspace, width: ClusterText(cluster(), bag, workspace, width), held)


class ClusterText:
    """A TrainingText whose passages stay on the workers, at 4 bytes a token."""

    def __init__(self, client: Any, bag: Any, workspace: Workspace, width: int) -> None:
        from dask.delayed import delayed

        self._client, size = client, passage_size(workspace, width)
        coded = client.compute([delayed(code_partition, pure=False)(part, size) for part in bag.to_delayed()])
        census, code_maps, sizes, pending = Census(), [], [], [False]
        for words, counts, n_sentences, ends_document in self._results((describe, part) for part in coded):
            code_maps.append(census.spellings.codes(words.words(np.arange(len(words))), add=True))
            census.add(code_maps[-1], counts)
            sizes.append(n_sentences)
            pending.append(ends_document or (pending[-1] and not n_sentences))
        self.spellings, self.counts, rank = census.ranked()

        self._passages = []
        firsts = accumulate((n for each in sizes for n in each), initial=0)
        for part, codes, n_sentences, opens in zip(coded, code_maps, sizes, pending, strict=False):
            (ranks,) = client.scatter([rank[codes]], hash=False) if n_sentences else (None,)
            for place in range(len(n_sentences)):
                arguments = part, place, ranks, next(firsts), opens and place == 0
                self._passages.append(client.submit(ranked_passage, *arguments, pure=False))

    def map(self, work: Callable[[CodedPassage], Result]) -> Iterator[Result]:
        (shared,) = self._client.scatter([work], hash=False)
        return self._results((apply, shared, passage) for passage in self._passages)

    def _results(self, calls: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
        """In order. Only a few calls run ahead, so results do not pile up on the workers."""
        n_ahead = 2 * max(sum(self._client.nthreads().values()), 1)
        running: deque[Any] = deque()
        for call in calls:
            running.append(self._client.submit(*call, pure=False))
            if len(running) > n_ahead:
                yield realigned(running.popleft().result())
        while running:
            yield realigned(running.popleft().result())


def code_partition(sentences: Iterable[Any], size: int) -> tuple[Vocabulary, list[CodedPassage], bool]:
    """Its own words, its passages in their codes, and whether a document ends with it."""
    words, sentences = empty_vocabulary(), list(sentences)
    passages = list(read_passages(sentences, words, words, size))
    return words, passages, bool(sentences) and sentences[-1] is NEW_DOCUMENT


def describe(coded: tuple[Vocabulary, list[CodedPassage], bool]) -> tuple[Vocabulary, Offsets, list[int], bool]:
    words, passages, ends_document = coded
    counts = np.zeros(len(words), np.int64)
    for passage in passages:
        counts += np.bincount(passage.codes, minlength=len(words))
    return words, counts, [passage.n_sentences for passage in passages], ends_document


def ranked_passage(
    coded: tuple[Vocabulary, list[CodedPassage], bool], place: int, ranks: Codes, first: int, opens: bool
) -> CodedPassage:
    passage = coded[1][place]
    return CodedPassage(ranks[passage.codes], np.append(passage.opens[0] | opens, passage.opens[1:]), first)


def apply(work: Callable[[CodedPassage], Result], passage: CodedPassage) -> Result:
    work, passage = realigned((work, passage))
    return work(passage)


def score_sentences(sentences: Iterable[Any], model: LanguageModel) -> list[float]:
    scores: list[float] = realigned(model).log10_probs(sentences, independent=True).tolist()
    return scores
