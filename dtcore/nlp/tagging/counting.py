"""Count the evidence in a corpus and weigh it. A token's rows come from the counts of the other folds."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.tagging.contexts import Tokens
from dtcore.kernels.tagging.softmax_loss import softmax_loss
from dtcore.nlp import templates as t
from dtcore.nlp.columns import CorpusReading
from dtcore.nlp.corpus import Codes
from dtcore.nlp.statistics import Keys, commonest_tags, fold_tokens
from dtcore.nlp.tagging import recipe
from dtcore.nlp.tagging.asked import is_feature
from dtcore.nlp.tagging.evidence import (
    BY_ALL,
    BY_WORDS,
    FOR_TREE,
    LEXICAL,
    CandidateRows,
    TagEvidence,
    join_rows,
    sample_rows,
)
from dtcore.nlp.tagging.maxent import N_RIVALS, Weights, learn_maxent
from dtcore.nlp.tagging.tagsets import learn_views, marks_spans
from dtcore.progress import Progress

RARE = 10
WEIGHING_TOKENS = {BY_WORDS: 20_000, BY_ALL: 60_000}
"""A few dozen weights need no more tokens than these."""
FIRST_WEIGHT = 0.15
STIFFNESS = 10.0
"""How hard weights are held to their first values, which a small corpus cannot better."""
RECOVERED_SHARE, MOST_MISSES = 0.25, 1000
"""A context proposes tags if it would find this share of those that the lexicon misses, in a sample of so many."""


@dataclass
class Jackknife:
    evidence: TagEvidence
    tokens: Tokens
    tags: Codes
    folds: list[slice]
    labelled: NDArray[np.bool_] | None
    rare: NDArray[np.bool_]
    """The labelled tokens of rare words."""
    maxents: dict[int, Weights] = field(default_factory=dict)
    """By a fold's first token, the maxent weights that did not see it."""

    def entries(self, k: int, chosen: slice) -> Keys:
        """Those that context k counts."""
        entries = self.tokens.entries(k, self.tags, chosen.start, chosen.stop)
        counted = self.rare if 0 < k < self.evidence.n_guessing else self.labelled
        return entries if counted is None else entries[counted[chosen]]

    def some_folds(self, n_tokens: int) -> list[slice]:
        """Evenly spread, with about so many tokens."""
        folds = self.folds
        n_folds = min(len(folds), max(2, round(len(folds) * n_tokens / len(self.tags))))
        return [folds[(2 * k + 1) * len(folds) // (2 * n_folds)] for k in range(n_folds)]

    @contextmanager
    def without(self, fold: slice, stage: int) -> Iterator[None]:
        """Take the fold's counts out of the tables that the stage reads, and its tokens out of any maxent weights."""
        evidence = self.evidence
        tables = evidence.count_tables[: len(evidence.levels) + evidence.n_word_contexts if stage == BY_WORDS else None]
        for k, table in enumerate(tables):
            table.add(self.entries(k, fold), -1)
        whole, evidence.maxent = evidence.maxent, self.maxents.get(int(fold.start), evidence.maxent)
        yield
        evidence.maxent = whole
        for k, table in enumerate(tables):  # The entries are found again, since keeping them would raise the peak.
            table.add(self.entries(k, fold), 1)

    def rows(self, chosen: slice, stage: int, *, shuffled: bool = False) -> Iterator[CandidateRows]:
        """Those of labelled tokens."""
        for part in self.evidence.rows(self.tokens, self.tags, chosen, stage, shuffled=shuffled):
            yield part.of_labelled(self.labelled)

    def rivals(self) -> Codes:
        """tokens x N_RIVALS: each labelled token's likeliest wrong candidates, then -1."""
        found, evidence = np.empty((len(self.tags), N_RIVALS), np.int32), self.evidence
        for fold in self.folds:
            with self.without(fold, BY_WORDS):
                lexicon = evidence.lexicon(self.tokens, evidence.floors[0])
                found[fold] = lexicon.rivals(self.tags, fold.start, fold.stop, N_RIVALS)[1]
        if self.labelled is not None:
            found[~self.labelled] = -1
        return found

    def tree_rows(
        self, most_cells: int, select: Callable[[CandidateRows], CandidateRows] | None, progress: Progress
    ) -> CandidateRows:
        """What `select` keeps of the rows; or of a sample of each fold, with about `most_cells` numbers in all."""
        rows = None
        for n_done, fold in enumerate(self.folds, 1):
            with self.without(fold, FOR_TREE):
                parts = self.rows(fold, FOR_TREE, shuffled=True)
                found = sample_rows(parts if select is None else map(select, parts), most_cells // len(self.folds))
            rows = found if rows is None else CandidateRows(*map(_extend, rows, found))
            progress(n_done / len(self.folds))
        assert rows is not None
        return rows


def _extend(whole: Any, part: Any) -> Any:
    """In place, since a copy would double the peak. Nothing else may refer to the array `whole`."""
    whole.resize((len(whole) + len(part), *part.shape[1:]), refcheck=False)
    whole[len(whole) - len(part) :] = part
    return whole


def plan_evidence(
    reading: CorpusReading,
    others: Sequence[t.Template],
    names: Sequence[str],
    tags: Codes,
    roles: NDArray[np.int32],
    effort: recipe.Effort,
) -> TagEvidence:
    """With nothing counted yet. The user's own columns all propose tags, for one may be rare and yet decisive."""
    corpus = reading.corpus
    labels = corpus.of_labelled(tags)
    tag_counts, entities, n_extras = np.bincount(labels), marks_spans(names), len(corpus.extras)
    view_names, views = learn_views(names, tag_counts)
    pieces = recipe.choose_contexts(view_names, n_extras, _features(reading, labels), entities, effort, others)
    maxent = np.zeros(1, np.float32) if effort == recipe.Effort.UTMOST else None
    weights = np.zeros((2, 3, len(LEXICAL) + (maxent is not None) + len(pieces)), np.float32)
    weights[..., 0], weights[..., len(LEXICAL) :] = 1, FIRST_WEIGHT
    levels, floors = recipe.choose_levels(entities), recipe.choose_floors(entities, effort)
    templates = reading.expansion.templates
    own = {((each._form, 0),) for each in templates if isinstance(each, t.Field | t.Feature | t.WordList)}
    proposers = np.array([k for k, piece in enumerate(pieces, len(levels)) if piece.atoms in own], np.int32)
    word_tags = commonest_tags(corpus, tags) if recipe.reads_relatives(pieces) else None
    planned = view_names, views, levels, len(recipe.GUESSING), pieces
    return TagEvidence(
        reading.expansion, roles, tag_counts, *planned, [], weights, floors, proposers, word_tags, maxent
    )


def learn_evidence(evidence: TagEvidence, reading: CorpusReading, tags: Codes, progress: Progress) -> Jackknife:
    """Count the whole corpus into the planned evidence, and weigh that. The result gives the trees' training rows."""
    corpus, words = reading.corpus, reading.corpus.words
    rare = (np.bincount(corpus.of_labelled(words.codes), minlength=len(words.values)) <= RARE)[words.codes]
    rare &= True if corpus.labelled is None else corpus.labelled
    jackknife = Jackknife(evidence, evidence.tokens(reading), tags, fold_tokens(corpus), corpus.labelled, rare)
    for k in range(n_contexts := len(evidence.levels) + len(evidence.pieces)):
        entries, counts = np.unique(jackknife.entries(k, slice(0, len(tags))), return_counts=True)
        evidence.tables.append((entries, counts.astype(np.int32)))
        progress(0.4 * k / n_contexts)
    for k, table in enumerate(evidence.count_tables):
        evidence.contexts.bind(k, table)
    evidence.proposers = _choose_proposers(jackknife)
    if evidence.maxent is not None:
        n_contexts = len(evidence.levels) + evidence.n_word_contexts
        found = learn_maxent(jackknife.tokens, n_contexts, tags, jackknife.rivals(), jackknife.folds)
        evidence.maxent, jackknife.maxents = found
    for stage, n_tokens in WEIGHING_TOKENS.items():
        progress(0.5 + 0.2 * stage)
        _weigh(jackknife, stage, n_tokens)
    return jackknife


def _features(reading: CorpusReading, labels: Codes) -> list[str]:
    """The forms of the features and later extra columns that vary. First come those that best predict the labels."""
    shares = np.bincount(labels) / len(labels)
    scores = {}
    for each in filter(is_feature, reading.expansion.templates):
        codes = reading.corpus.of_labelled(reading.codes(each))
        if codes.min() < codes.max():
            pairs, counts = np.unique(codes * np.int64(len(shares)) + labels, return_counts=True)
            levels, tags = np.divmod(pairs, len(shares))
            # Each token is left out of its own counts, or a column of all-different values would come first.
            likelihoods = (counts - 1 + shares[tags]) / np.bincount(codes)[levels]
            scores[each._form] = round(float(counts @ np.log(likelihoods)), 3)
    return sorted(scores, key=lambda form: -scores[form])


def _choose_proposers(jackknife: Jackknife) -> Codes:
    """Add, one by one, the contexts that are sure of the most right tags that are not candidates yet.

    After a full stop any word may open a sentence, though it never did in training.
    """
    evidence, tokens, tags = jackknife.evidence, jackknife.tokens, jackknife.tags
    word_pieces = enumerate(evidence.pieces[: evidence.n_word_contexts], len(evidence.levels))
    alphas = {k: piece.alpha for k, piece in word_pieces if piece.view == "tag"}
    parts, folds = [], jackknife.some_folds(WEIGHING_TOKENS[BY_WORDS])
    for fold in folds:
        with jackknife.without(fold, BY_WORDS):
            misses = ~evidence.lexicon(tokens, evidence.floors[0]).rivals(tags, fold.start, fold.stop, 0)[0]
            missed = np.flatnonzero(misses if jackknife.labelled is None else misses & jackknife.labelled[fold])
            missed = missed[:: 1 + len(missed) * len(folds) // MOST_MISSES]
            parts.append(np.zeros((len(alphas), len(missed)), bool))
            for row, (k, alpha) in zip(parts[-1], alphas.items(), strict=True):
                entries = tokens.entries(k, tags, fold.start, fold.stop)[missed].tolist()
                row[:] = [2 * count > total + alpha for count, total in map(evidence.count_tables[k].get, entries)]
    recovers, chosen = np.hstack(parts), evidence.proposers.tolist()
    least = max(RECOVERED_SHARE * recovers.shape[1], 2)
    while (n_recovered := recovers.sum(axis=1)).max() >= least:
        chosen.append(list(alphas)[n_recovered.argmax()])
        recovers = recovers[:, ~recovers[n_recovered.argmax()]]
    return np.array(chosen, np.int32)


def _weigh(jackknife: Jackknife, stage: int, n_tokens: int) -> None:
    parts: list[CandidateRows] = []
    weights, folds = jackknife.evidence.weights[stage], jackknife.some_folds(n_tokens)
    for fold in folds:
        with jackknife.without(fold, stage):
            parts += jackknife.rows(slice(fold.start, min(fold.stop, fold.start + n_tokens // len(folds))), stage)
    rows = join_rows(parts)
    for frequency, found in enumerate(_fit_weights(rows, jackknife.tags, weights[0, : rows.numbers.shape[1]])):
        weights[frequency, : len(found)] = found


def _fit_weights(rows: CandidateRows, tags: Codes, first: NDArray[np.float32]) -> list[NDArray[np.float64]]:
    """For unknown, rare and common words, the weights that make the true tags likeliest, by Newton's method."""
    right = rows.are_right(tags)
    choices, found = rows.choices(right), []
    for frequency in range(3):
        own = np.ascontiguousarray(choices[rows.codes[right, 1] == frequency], np.int64)
        step: NDArray[Any] = np.zeros(len(first))
        weights, least, is_last = first.astype(np.float64), np.inf, False
        for _ in range(20):
            moved = weights + step - first
            loss, gradient, hessian = softmax_loss(rows.numbers, own, weights + step)
            loss += STIFFNESS / 2 * float(moved @ moved)
            if loss > least:
                step /= 2
                continue
            weights, least, gradient = weights + step, loss, gradient + STIFFNESS * moved
            if is_last:
                break
            step = -np.linalg.solve(hessian + STIFFNESS * np.eye(len(first)), gradient)
            is_last = -gradient @ step <= 0.01 * loss  # It is checked all the same, for the Hessian is only near.
        found.append(weights.round(3))  # The last bits differ between linear algebra libraries.
    return found
