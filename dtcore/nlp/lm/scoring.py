"""Score texts, sentences, and words from a state."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from dtcore.kernels.lm.grams import GramTable
from dtcore.kernels.lm.scorer import Scorer, spelling_log10s
from dtcore.kernels.lm.vocabulary import Vocabulary
from dtcore.nlp.corpus import AFTER, BEFORE, Codes, Sentences
from dtcore.nlp.lm.events import Events, joined_history, split_history
from dtcore.nlp.lm.mixture import CHUNK_ROWS, Matrix, Mixture
from dtcore.nlp.lm.passages import CodedPassage, read_passages
from dtcore.nlp.lm.training_text import labels_of
from dtcore.nlp.templates import MAX_ORDER
from dtcore.threads import row_chunks, run_all

PASSAGE_SIZE = 1 << 17
PARTS = "trees", "ngram"
"""The sources that can also be scored alone."""


class Scored(NamedTuple):
    """Whole sentences, with a row for each word and each end."""

    codes: Codes
    """Those of unknown words are beyond the vocabulary."""
    log10s: Matrix
    alone: Matrix | None
    """rows x PARTS, in log10 too."""


def spell_rows(spelling: GramTable | None, codes: Codes, n_words: int, new: Vocabulary) -> Matrix:
    """The log10 probability of each row's spelling, given its label."""
    log10s = np.zeros(len(codes))
    if spelling is not None:
        unknown = np.flatnonzero(codes >= n_words)
        used, places = np.unique(codes[unknown].astype(np.int64) - n_words, return_inverse=True)
        log10s[unknown] = spelling_log10s(spelling, new.take(used))[places]
    return log10s


def check_word(word: Any) -> None:
    if not isinstance(word, str):
        raise TypeError(f"a word is a string, not {word!r:.60}")
    if word == BEFORE:
        raise ValueError('"<s>" is never predicted; the end of a sentence is "</s>"')


def asking(vocabulary: Vocabulary, word: str, history: Any, is_blank: bool = False) -> tuple[Events, int]:
    """The history followed by the word, and the word's row. With `is_blank`, the text before is not known."""
    check_word(word)
    *closed, last = split_history(history)
    events = Events.read([*closed, [*last, word]], vocabulary, is_blank * MAX_ORDER)
    return events, len(events) - 1 - (word != AFTER)


def probability_of(scorer: "AnyScorer", word: str, history: Any) -> float:
    check_word(word)
    sentences = split_history(history)
    if isinstance(scorer, Scorer):
        return float(10 ** scorer.sentence([*sentences[-1], word], True, word == AFTER, False)[-1])
    return float(10 ** scorer.advance(tuple(joined_history(sentences)), word)[0])


@dataclass(frozen=True, eq=False)
class MixtureScorer:
    """What the compiled Scorer offers, for any mixture.

    A state is a tuple of the last words, in which "</s>" closes a sentence. None stands first if the text before is
    not known.
    """

    vocabulary: Vocabulary
    mixture: Mixture
    spelling: GramTable | None

    def start(self, bos: bool) -> tuple[str | None, ...]:
        return () if bos else (None,)

    def advance(self, state: Any, word: str) -> tuple[float, tuple[str | None, ...]]:
        if type(state) is not tuple:
            raise TypeError(f"a state comes from this model's `start` or `advance`, unlike {state!r:.60}")
        is_blank = state[:1] == (None,)
        events, row = asking(self.vocabulary, word, state[is_blank:], is_blank)
        spelled = spell_rows(self.spelling, events.passage.codes[row : row + 1], events.n_words, events.new)
        log10 = np.log10(self.mixture.probability(events, row)) + spelled[0]
        return float(log10), (*state, word)[-self.mixture.reach :]

    def sentence(self, words: list[str], bos: bool, eos: bool, summed: bool) -> Any:
        events = Events.read([words], self.vocabulary, 0 if bos else MAX_ORDER)
        log10s = self.score(events, events.n_blank, 1).log10s[: None if eos else -1]
        return float(log10s.sum()) if summed else log10s

    def score(self, events: Events, first: int, n_threads: int) -> Scored:
        """The rows from `first`."""
        codes, names = events.passage.codes[first:], ["all", *self.mixture.sources]
        columns = [0, *(names.index(name) if name in names else 0 for name in PARTS)]
        log10s = np.log10(self.mixture.probabilities(events, first, n_threads)[:, columns])
        log10s += spell_rows(self.spelling, codes, events.n_words, events.new)[:, None]
        return Scored(codes, log10s[:, 0], log10s[:, 1:])


AnyScorer: TypeAlias = Scorer | MixtureScorer


def score_text(scorer: AnyScorer, text: Sentences, independent: bool, parts: bool, n_threads: int) -> Iterator[Scored]:
    """A passage at a time, so memory does not grow with the text."""
    new = Vocabulary()
    passages = read_passages(text, scorer.vocabulary, new, PASSAGE_SIZE)
    if isinstance(scorer, Scorer):
        for passage in passages:
            yield _score_compiled(scorer, passage, new, parts, n_threads)
            new.clear()
        return
    before, reach = CodedPassage.joined([]), scorer.mixture.reach
    for passage in passages:
        if independent:
            passage = passage._replace(opens=np.ones_like(passage.opens))
        both, n_words = CodedPassage.joined([before, passage]), len(scorer.vocabulary)
        yield scorer.score(Events.of(both, scorer.vocabulary, new, n_words), len(before.codes), n_threads)
        start = both.starts()
        first = max(int(np.searchsorted(start, start[-1] - reach, "right")) - 1, 0)
        before = CodedPassage(both.codes[start[first] :], both.opens[first:])
        is_new = before.codes >= n_words  # Only these unknown words are remembered.
        remembered = new.words(before.codes[is_new].astype(np.int64) - n_words)
        new.clear()
        before.codes[is_new] = n_words + new.codes(remembered, add=True)


def _score_compiled(scorer: Scorer, passage: CodedPassage, new: Vocabulary, parts: bool, n_threads: int) -> Scored:
    n_words = len(scorer.vocabulary)
    labels, log10s = labels_of(passage.codes, n_words), spell_rows(scorer.spelling, passage.codes, n_words, new)
    spelled, alone = (log10s.copy(), np.zeros((len(labels), 2))) if parts else (log10s, None)

    def work(rows: slice) -> None:
        scorer.score(labels, rows.start, log10s[rows], None if alone is None else alone[rows])

    run_all(work, row_chunks(len(labels), CHUNK_ROWS), n_threads)
    with np.errstate(divide="ignore"):
        return Scored(passage.codes, log10s, None if alone is None else np.log10(alone) + spelled[:, None])
