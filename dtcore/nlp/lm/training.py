"""From text to a vocabulary and a trained mixture."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from dtcore.data.warn import warn
from dtcore.kernels.lm.vocabulary import Vocabulary
from dtcore.nlp.corpus import Offsets, Sentences
from dtcore.nlp.lm.cache import Cache
from dtcore.nlp.lm.events import Events
from dtcore.nlp.lm.fitted import Fitted
from dtcore.nlp.lm.kneser_ney import estimate_kneser_ney, gram_columns
from dtcore.nlp.lm.mixture import Mixture, TermSource, Unknown
from dtcore.nlp.lm.passages import END, UNKNOWN, CodedPassage, Selection, empty_vocabulary, read_passages
from dtcore.nlp.lm.plan import TrainingPlan
from dtcore.nlp.lm.spelling import learn_spelling
from dtcore.nlp.lm.training_text import TrainingText
from dtcore.nlp.lm.tree_growth import grow_trees
from dtcore.nlp.lm.tree_rows import TextPart, gather_rows
from dtcore.nlp.lm.workspace import Workspace
from dtcore.progress import Progress, stretch_of

HELDOUT_FRACTION = 0.1
SPLIT_OFF_WORDS = 100_000
"""No more are taken from the training text."""
MAX_HELDOUT_WORDS = 300_000
"""A longer held-out text is sampled: a few thousand weights need no more."""
BYTES_A_SPELLING = 100
"""What training holds for each different word, beside its letters."""


class HeldOutText(NamedTuple):
    passage: CodedPassage
    words: Vocabulary

    @classmethod
    def read(cls, text: Sentences) -> "HeldOutText":
        words = empty_vocabulary()
        passage = CodedPassage.joined(read_passages(text, words, words, 1 << 20))
        if not passage.n_words:
            raise ValueError("the held-out text has no words")
        return cls(passage, words)

    def coded_by(self, spellings: Vocabulary) -> tuple[CodedPassage, Vocabulary]:
        """The passage in the codes of the training text, and the words that follow those."""
        codes = spellings.codes(self.words.words(np.arange(len(self.words))))
        new = np.flatnonzero(codes < 0)
        codes[new] = len(spellings) + np.arange(len(new))
        return self.passage._replace(codes=codes[self.passage.codes]), self.words.take(new)


def train(
    text: TrainingText,
    heldout: HeldOutText | None,
    plan: TrainingPlan,
    workspace: Workspace,
    n_threads: int,
    progress: Progress | None,
) -> Fitted:
    n_words = 2 + int(np.count_nonzero(text.counts[2:] >= plan.min_count))
    vocabulary = text.spellings if n_words == len(text.spellings) else text.spellings.take(np.arange(n_words))
    _set_aside_for_words(workspace, text.spellings)
    if plan.n_trees or plan.cache:
        mixture = _train_mixture(text, vocabulary, heldout, plan, workspace, n_threads, progress)
    else:
        runs = gram_columns(plan.order, n_words).count(text, None, workspace)
        if progress:
            progress(0.6)
        mixture = Mixture({"ngram": estimate_kneser_ney(runs.merged(), plan.least_occurrences, n_words, workspace)})
    spelling = learn_spelling(text.spellings) if plan.spells else None
    return Fitted(vocabulary, _label_counts(text.counts, n_words), mixture, spelling)


def _set_aside_for_words(workspace: Workspace, spellings: Vocabulary) -> None:
    """They stay in memory whatever the budget, so take them out of it."""
    if workspace.budget is None:
        return
    needed = len(spellings) * BYTES_A_SPELLING + 2 * len(spellings.letters)
    if needed > max(workspace.budget * 3 // 4, 1 << 25):
        warn(
            f"the text's {len(spellings):,} different words take about {needed >> 20:,}M, "
            "so training may need more than `memory` allows"
        )
    workspace.budget = max(workspace.budget - needed, workspace.budget // 4)


def _label_counts(counts: Offsets, n_words: int) -> Offsets:
    """From those of all the spellings."""
    found = counts[:n_words].copy()
    found[UNKNOWN] += counts[n_words:].sum()
    return found


def _train_mixture(
    text: TrainingText,
    vocabulary: Vocabulary,
    heldout: HeldOutText | None,
    plan: TrainingPlan,
    workspace: Workspace,
    n_threads: int,
    progress: Progress | None,
) -> Mixture:
    n_words, part, split_off = len(vocabulary), TextPart(text, None, vocabulary, text.counts), None
    if heldout is not None:
        held, new = heldout.coded_by(text.spellings)
    else:
        new = Vocabulary()
        fraction = min(HELDOUT_FRACTION, SPLIT_OFF_WORDS / int(text.counts[UNKNOWN:].sum()))
        chosen = Selection.of(int(text.counts[END]), fraction, plan.seed)
        held = split_off = CodedPassage.joined(text.map(partial(CodedPassage.take, selection=chosen)))
        part = TextPart(text, ~chosen, vocabulary, text.counts - np.bincount(held.codes, minlength=len(text.counts)))
    bytes_a_word = 300 + 20 * plan.order  # The gate's rows, or the trees' paths.
    most_words = workspace.rows_that_fit(0.5, bytes_a_word, 20_000, MAX_HELDOUT_WORDS)
    if held.n_words > most_words:
        held = held.split(most_words / held.n_words, plan.seed)[1]
    for_trees = for_gate = held
    if plan.prune and held.n_sentences > 1:
        # Pruning fits its rows so closely that a gate trained on them would overrate the trees.
        for_trees, for_gate = held.split(0.5, plan.seed)
    met = _label_counts(part.counts, n_words) > 0

    def as_events(passage: CodedPassage) -> Events:
        events = Events.of(passage, text.spellings, new, n_words)
        return replace(events, labels=np.where(met[events.labels], events.labels, np.int32(UNKNOWN)))

    sources: dict[str, TermSource] = {}
    if plan.n_trees:
        growing = stretch_of(progress, 0.2, 0.8)
        rows = gather_rows(part, plan, workspace)
        sources["trees"] = grow_trees(rows, as_events(for_trees), plan, workspace, n_threads, growing)
        del rows
    if not plan.alone:
        columns = gram_columns(plan.order, n_words)
        runs = columns.count(text, part.selection, workspace)
        sources["ngram"] = estimate_kneser_ney(runs.merged(), plan.least_occurrences, n_words, workspace)
    if plan.cache:
        sources["cache"] = Cache(plan.cache)
    events = as_events(for_gate)
    n_new = 0 if met[UNKNOWN] else int((events.labels == UNKNOWN).sum())
    sources["unknown"] = Unknown(len(sources) * (n_new + 0.01) / (len(events) + 1))
    gate = Mixture(sources).trained(events, plan.seed, n_threads).gate
    names = list(sources)
    if split_off is not None and not plan.alone:
        del sources["ngram"]  # Its memory is free for the next.
        runs.add([columns.run(None, split_off)])
        sources["ngram"] = estimate_kneser_ney(runs.merged(), plan.least_occurrences, n_words, workspace)
    return Mixture({name: sources[name] for name in names}, gate)
