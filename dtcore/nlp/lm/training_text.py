"""The training text: read once, its words ranked, and then gone through as often as counting needs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar

import numpy as np

from dtcore.kernels.lm.runs import sorted_run
from dtcore.kernels.lm.vocabulary import Vocabulary, windows_of
from dtcore.nlp.corpus import Codes, Offsets, Sentences
from dtcore.nlp.lm.passages import UNKNOWN, CodedPassage, Selection, empty_vocabulary, read_passages
from dtcore.nlp.lm.runs import Runs
from dtcore.nlp.lm.workspace import Spool, Workspace

Result = TypeVar("Result")
MAX_TOKENS = 2**32 - 1
"""Words and sentence ends. The tables of n-grams count in 32 bits."""
MAX_OCCURRENCES = 2**31 - 1


class Census:
    """The spellings of a text in their order of arrival, and how often each has occurred."""

    def __init__(self) -> None:
        self.spellings, self._counts = empty_vocabulary(), np.zeros(0, np.int64)

    def add(self, codes: Codes | slice, counts: Offsets) -> None:
        """The codes are distinct."""
        self._counts = np.pad(self._counts, (0, len(self.spellings) - len(self._counts)))
        self._counts[codes] += counts
        if self._counts.sum() > MAX_TOKENS or self._counts.max() > MAX_OCCURRENCES:
            raise ValueError(
                f"the text is past the limit of {MAX_TOKENS:,} words and sentence ends, or {MAX_OCCURRENCES:,} of one"
            )

    def ranked(self) -> tuple[Vocabulary, Offsets, Codes]:
        """The spellings with the marks first and then the commonest; their counts; and the rank of each code."""
        if not self._counts[UNKNOWN:].any():
            raise ValueError("the training text has no words")
        order = np.append([0, 1], 2 + np.argsort(-self._counts[2:], kind="stable"))
        rank = np.empty(len(order), np.int32)
        rank[order] = np.arange(len(order))
        return self.spellings.take(order), self._counts[order], rank


class TrainingText(Protocol):
    """Its codes are places in `spellings`, as `Census.ranked` gives them."""

    spellings: Vocabulary
    counts: Offsets

    def map(self, work: Callable[[CodedPassage], Result]) -> Iterator[Result]:
        """The results for its passages, in order. `work` may be sent to other processes."""


def passage_size(workspace: Workspace, width: int) -> int:
    """The tokens whose windows of this width are sorted at once. More would leave the processor's caches."""
    return workspace.rows_that_fit(0.3, 32 + 8 * width, 1024, 1 << 21)


class SpooledText:
    """A TrainingText of this process, at 4 bytes a token."""

    def __init__(self, text: Sentences, workspace: Workspace, width: int) -> None:
        census = Census()
        self._codes, self._opens, self._stops = Spool(workspace, np.int32), Spool(workspace, bool), [(0, 0)]
        for passage in read_passages(text, census.spellings, census.spellings, passage_size(workspace, width)):
            census.add(slice(None), np.bincount(passage.codes, minlength=len(census.spellings)))
            self._codes.append(passage.codes)
            self._opens.append(passage.opens)
            self._stops.append((self._codes.size, self._opens.size))
        self.spellings, self.counts, self._rank = census.ranked()

    def map(self, work: Callable[[CodedPassage], Result]) -> Iterator[Result]:
        for (start, first), (stop, last) in zip(self._stops, self._stops[1:], strict=False):
            codes = self._rank[self._codes.read(start, stop)]
            yield work(CodedPassage(codes, self._opens.read(first, last), first))


def labels_of(codes: Codes, n_words: int) -> Codes:
    """Spellings beyond the vocabulary are UNKNOWN."""
    return np.where(codes < n_words, codes, np.int32(UNKNOWN))


@dataclass(frozen=True, eq=False)
class WindowColumns:
    """The rows that are counted: the words so far back from each token, then the token's own."""

    backs: Sequence[int]
    n_words: int
    level_of: Codes | None = None
    """What stands for each word of a history, if not its own code."""

    def run(self, selection: Selection | None, passage: CodedPassage) -> Codes:
        labels = labels_of(passage.take(selection).codes, self.n_words)
        windows = windows_of(labels, 0, len(labels), max(self.backs, default=0), self.n_words)
        if self.level_of is not None:
            for history in windows[1:]:
                history[:] = self.level_of[history]
        return sorted_run([*(windows[back] for back in self.backs), windows[0]])

    def count(self, text: TrainingText, selection: Selection | None, workspace: Workspace) -> Runs:
        runs = Runs(workspace, len(self.backs) + 1)
        for run in text.map(partial(self.run, selection)):
            runs.add([run])
            del run  # Or two would be held at once.
        return runs
