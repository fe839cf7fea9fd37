"""The rows of a language model's trees: as many as the budget holds to grow them on, and all to fill their nodes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from dtcore.data.frame import Frame, Sets
from dtcore.kernels.lm.vocabulary import Vocabulary
from dtcore.nlp import templates as t
from dtcore.nlp.columns import learn_expansion
from dtcore.nlp.corpus import Codes, Offsets
from dtcore.nlp.expansion import Expansion, distinct_templates
from dtcore.nlp.lm.columns import PooledColumns
from dtcore.nlp.lm.events import Events
from dtcore.nlp.lm.passages import END, CodedPassage, Selection, regroup
from dtcore.nlp.lm.plan import TrainingPlan, reach_of, word_distances
from dtcore.nlp.lm.training_text import TrainingText, WindowColumns
from dtcore.nlp.lm.workspace import Workspace
from dtcore.nlp.statistics import scatter

RARE = 3
"""History words with fewer occurrences are pooled."""
MANY_REPEATS = 4
"""Trees grow on distinct rows, as Kneser-Ney counts them, unless each occurs this often on average.

Then, as with a small alphabet, every history may have met every word, and only the weights tell them apart.
"""
LEAST_ROWS = 20_000
"""A tree has these under any budget."""
_SHARE_OF_BUDGET = 0.6
"""For growth. The bytes that a row takes, below, were measured; the rest is for the heap's gaps and for the levels."""
_LEVELS_SHARE, _BYTES_A_LEVEL = 0.2, 500
_SAMPLED_PASSAGES = 64
_MOST_BUDGETS = 6
"""A tree grows on at most this many times the rows that the budget holds, which bounds its time."""


class CountedRows(NamedTuple):
    frame: Frame
    labels: Codes
    counts: Codes


@dataclass(frozen=True, eq=False)
class TreeRows:
    columns: PooledColumns
    level_of: Codes | None
    sample: CountedRows
    most_rows: int
    """Those that the budget lets growth hold at once. A sample of words may have more."""
    repeats: float
    """How often the average row occurs."""
    everything: Callable[[], Iterator[CountedRows]] | None
    """None if that is the sample."""


@dataclass(frozen=True, eq=False)
class TextPart:
    """The sentences that the trees learn from."""

    text: TrainingText
    selection: Selection | None
    vocabulary: Vocabulary
    counts: Offsets
    """Of the text's spellings, in these sentences."""


def gather_rows(part: TextPart, plan: TrainingPlan, workspace: Workspace) -> TreeRows:
    backs = word_distances(plan.templates)
    return _from_text(part, plan, workspace) if backs is None else _from_counts(part, plan, backs, workspace)


def _pooled_below(plan: TrainingPlan) -> int:
    return max(plan.min_count, RARE if plan.queries is None else 1)


def _from_counts(part: TextPart, plan: TrainingPlan, backs: list[int], workspace: Workspace) -> TreeRows:
    """Where every column is a word, equal rows are merged as n-grams are. Any sample is evenly spaced among them."""
    bytes_a_row = (50 + 35 * len(backs)) * (5 if plan.alone else 1)
    most_rows, n_tokens = workspace.rows_that_fit(_SHARE_OF_BUDGET, bytes_a_row, LEAST_ROWS), int(part.counts.sum())
    most_kept = most_rows * (1 if plan.alone else _MOST_BUDGETS)
    least, is_level = _pooled_below(plan), part.counts > 0
    if plan.queries is None:  # A word that the sample lacked would stop its rows at the root.
        least = max(least, RARE * n_tokens // (2 * most_kept))
        most_levels = workspace.rows_that_fit(_LEVELS_SHARE, _BYTES_A_LEVEL, LEAST_ROWS)
        if most_levels < len(part.counts):
            least = max(least, 1 + int(np.partition(part.counts, -most_levels)[-most_levels]))
        is_level = part.counts >= least
    is_level[:2] = True
    words = np.flatnonzero(is_level)
    expansion = Expansion(distinct_templates(plan.templates), part.text.spellings.words(words), part.counts[words])
    columns = PooledColumns(expansion, least)
    level_of = columns.levels_of_words(part.vocabulary)
    runs = WindowColumns(backs, len(part.vocabulary), level_of).count(part.text, part.selection, workspace)
    runs.merge_down_to(1)
    n_rows, n_kept = len(runs), min(len(runs), most_kept)

    kept, first = workspace.zeros((len(backs) + 2) * n_kept, np.int32).reshape(-1, n_kept), 0
    for block in runs.merged():
        places = np.arange(first, first + len(block) + 1, dtype=np.uint64) * np.uint64(n_kept) // np.uint64(n_rows)
        kept[:, places[0] : places[-1]] = block[places[1:] > places[:-1]].T
        first += len(block)

    def as_rows(cells: Codes) -> CountedRows:
        return CountedRows(Frame(cells.shape[1], dict(enumerate(cells[:-2]))), cells[-2], cells[-1])

    def everything() -> Iterator[CountedRows]:
        return (as_rows(np.ascontiguousarray(block.T)) for block in runs.merged())

    if n_kept == n_rows:
        runs.close()
    rest = None if n_kept == n_rows else everything
    return TreeRows(columns, level_of, as_rows(kept), most_rows, n_tokens / n_rows, rest)


def _from_text(part: TextPart, plan: TrainingPlan, workspace: Workspace) -> TreeRows:
    """Other templates are fitted to evenly spaced passages. If those are not all, no window reaches across two."""
    text, n_words, n_tokens = part.text, len(part.vocabulary), int(part.counts.sum())
    bytes_a_row = 200 + sum(30 * reach_of(each) if isinstance(each, t.Window) else 40 for each in plan.templates)
    most_rows = workspace.rows_that_fit(_SHARE_OF_BUDGET, bytes_a_row * (3 if plan.alone else 1), LEAST_ROWS)
    step = -(-n_tokens // most_rows)

    def passages() -> Iterator[CodedPassage]:
        whole = text.map(partial(CodedPassage.take, selection=part.selection))
        if step == 1:
            yield CodedPassage.joined(whole)
            return
        for passage in regroup(whole, max(1, int(part.counts[END]) // (step * _SAMPLED_PASSAGES))):
            passage.opens[0] = True
            yield passage

    def events_of(passage: CodedPassage) -> Events:
        return Events.of(passage, text.spellings, Vocabulary(), n_words)

    events = events_of(CodedPassage.joined(islice(passages(), 0, None, step)))
    reading = learn_expansion(plan.templates, events.corpus, words_are_labels=True)
    columns = PooledColumns(reading.expansion, _pooled_below(plan))
    sample = merge_rows(columns.pool(reading), events.labels)

    def everything() -> Iterator[CountedRows]:
        yield sample
        for number, passage in enumerate(passages()):
            if number % step:
                rest = events_of(passage)
                yield CountedRows(columns.frame(rest), rest.labels, np.ones(len(rest), np.int32))

    n_rows = len(sample.labels)
    return TreeRows(columns, None, sample, n_rows, len(events) / n_rows, None if step == 1 else everything)


def merge_rows(frame: Frame, labels: Codes) -> CountedRows:
    """The distinct rows. Those with sets are too varied to be worth merging."""
    columns = [cells for cells in frame.columns.values() if not isinstance(cells, Sets)]
    if len(columns) < len(frame.columns):
        return CountedRows(frame, labels, np.ones(len(labels), np.int32))
    keys = scatter(labels)
    for cells in columns:
        keys = scatter(keys + cells.view(f"u{cells.itemsize}"))
    if columns[0].dtype == np.int32:
        # Rows that share their first level then lie together, which growth and routing both read faster.
        bits = np.uint64(int(columns[0].max()).bit_length() + 1)
        keys = columns[0].astype(np.uint64) << (np.uint64(64) - bits) | keys >> bits
    order = np.argsort(keys)
    keys = keys[order]
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    kept = np.minimum.reduceat(order, starts)
    merged = Frame(len(kept), {j: cells[kept] for j, cells in enumerate(columns)})
    return CountedRows(merged, labels[kept], np.diff(starts, append=len(keys)).astype(np.int32))
