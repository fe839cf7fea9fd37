"""Counts of tags by context, and the rows that they give to a tree that judges candidate tags."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import Frame
from dtcore.data.frame import take as take_rows
from dtcore.data.schema import NUMERIC, ColumnSchema
from dtcore.kernels.tagging.candidates import CandidateScorer
from dtcore.kernels.tagging.contexts import Contexts, CountTable, Tokens, build_tables
from dtcore.kernels.tagging.lexicon import AllowedTags, Lexicon
from dtcore.models.saved import take
from dtcore.nlp.columns import CorpusReading
from dtcore.nlp.corpus import Codes, Offsets
from dtcore.nlp.expansion import Expansion
from dtcore.nlp.statistics import Keys, scatter
from dtcore.nlp.tagging.forms import Forms
from dtcore.nlp.tagging.recipe import LEXICON, PRIOR, Context, is_view

LEXICAL = ("lexicon", "spelling", "prior")
"""The pieces of evidence before those of contexts. An ensemble's has MAXENT too."""
MAXENT = "maxent weights"
BY_WORDS, BY_ALL, FOR_TREE = range(3)
"""The stages of scoring a candidate: by the pieces that read no tags, by all of them, and as a row for the tree."""
_TOKENS_PER_CALL = 1024


class CandidateRows(NamedTuple):
    """A row for each candidate of each token that has several. See CandidateScorer.rows."""

    tokens: Offsets
    codes: Codes
    numbers: NDArray[np.float32]

    def take(self, chosen: Any) -> "CandidateRows":
        return CandidateRows(self.tokens[chosen], self.codes[chosen], self.numbers[chosen])

    def of_labelled(self, labelled: NDArray[np.bool_] | None) -> "CandidateRows":
        return self if labelled is None else self.take(labelled[self.tokens])

    def are_right(self, tags: Codes) -> NDArray[np.bool_]:
        return np.asarray(self.codes[:, 0] == tags[self.tokens])

    def choices(self, right: NDArray[np.bool_]) -> NDArray[np.int64]:
        """For each of these rows: its token's first row, the end of its token's rows, and itself."""
        tokens = self.tokens[right]
        first, end = np.searchsorted(self.tokens, tokens), np.searchsorted(self.tokens, tokens, "right")
        return np.stack([first, end, np.flatnonzero(right)], 1).astype(np.int64)

    def log_probabilities(self) -> NDArray[np.float64]:
        """By the evidence, for rows FOR_TREE, whose first number is the log odds."""
        return np.asarray(-np.logaddexp(0, -self.numbers[:, 0].astype(np.float64)))

    def frame(self, reading: CorpusReading) -> Frame:
        """The templates' columns for each row's token, then the rows' own."""
        asked = Frame(len(self.tokens))
        for j in range(len(reading.expansion.templates)):  # One at a time, since the rows may be few of the tokens.
            asked.columns.update(take_rows(reading.frame([j]), self.tokens).columns)
        own = enumerate([*np.ascontiguousarray(self.codes.T), *self.numbers.T], len(asked.columns))
        return Frame(asked.n_rows, asked.columns | dict(own))


def join_rows(parts: Iterable[CandidateRows]) -> CandidateRows:
    return CandidateRows(*map(np.concatenate, zip(*parts, strict=True)))


def sample_rows(shuffled: Iterable[CandidateRows], most_cells: int) -> CandidateRows:
    """The first parts, until they have so many numbers, in the order of their tokens."""
    parts, n_cells = [], 0
    for part in shuffled:
        parts.append(part)
        if (n_cells := n_cells + part.numbers.size) >= most_cells:
            break
    return join_rows(sorted(parts, key=lambda part: part.tokens[:1].tolist()))


@dataclass(eq=False)
class TagEvidence:
    expansion: Expansion
    roles: NDArray[np.int32]
    tag_counts: Offsets
    view_names: list[str]
    views: NDArray[np.int32]
    levels: list[Context]
    """The lexicon's. The first `n_guessing` serve unknown words."""
    n_guessing: int
    pieces: list[Context]
    tables: list[tuple[Keys, Codes]]
    """The entries and counts of each level and piece."""
    weights: NDArray[np.float32]
    floors: tuple[float, float]
    """Those of the Lexicon and the CandidateScorer."""
    proposers: Codes
    """The contexts, numbered from the first level, that add their likely tags to a word's candidates."""
    word_tags: Codes | None
    """If some piece reads a word's relatives: the commonest tag of each word of the vocabulary, or -1."""
    maxent: NDArray[np.float32] | None

    def __reduce__(self) -> tuple[Any, ...]:
        return TagEvidence.restore, (self.state(), self.expansion, self.roles)

    @property
    def piece_names(self) -> list[str]:
        return [*LEXICAL, *[MAXENT] * (self.maxent is not None), *(piece.name for piece in self.pieces)]

    @cached_property
    def n_word_contexts(self) -> int:
        return sum(not piece.reads_tags for piece in self.pieces)

    @cached_property
    def forms(self) -> Forms:
        names = (form for context in self.levels + self.pieces for form, _ in context.atoms if not is_view(form))
        return Forms(names, self.expansion, self.word_tags)

    @cached_property
    def count_tables(self) -> list[CountTable]:
        return build_tables(self.tables, len(self.tag_counts))

    @cached_property
    def contexts(self) -> Contexts:
        sources = {name: j for j, name in enumerate(self.forms.names)}
        sources |= {name: -1 - view for view, name in enumerate(self.view_names)}
        parents = {PRIOR: -1, LEXICON: -2} | {piece.name: k for k, piece in enumerate(self.pieces, len(self.levels))}
        described = [
            ([(sources[form], offset) for form, offset in atoms], self.view_names.index(view), parents[parent], alpha)
            for atoms, alpha, parent, view in self.levels + self.pieces
        ]
        shares = self.tag_counts / self.tag_counts.sum()
        priors = np.array([np.bincount(view, shares)[view] for view in self.views[:, :-1]], np.float32)
        contexts = Contexts(described, len(self.forms.names), self.views, priors)
        for k, table in enumerate(self.count_tables if self.tables else ()):
            contexts.bind(k, table)
        return contexts

    def columns(self, tags: Sequence[str]) -> dict[str, ColumnSchema]:
        """The tree's columns that a CandidateScorer fills."""
        end = "</s>"
        while end in tags:
            end += "'"
        named = ColumnSchema("categorical", (*tags, end))
        leads = [f"lead by {name}" for name in self.piece_names]
        numeric = dict.fromkeys(["log odds", "log odds by words", "word count", *leads], NUMERIC)
        return {"candidate": named, "rival": named, "likely tag[1]": named, **numeric}

    def tokens(self, reading: CorpusReading) -> Tokens:
        corpus, words = reading.corpus, reading.corpus.words
        forms = self.forms.read(reading)
        return Tokens(self.contexts, forms, words.codes, len(words.values), corpus.sentence, corpus.start)

    def lexicon(self, tokens: Tokens, floor: float, allowed: AllowedTags | None = None) -> Lexicon:
        return Lexicon(tokens, self.n_guessing, len(self.levels), floor, self.proposers, allowed)

    def scorer(
        self, tokens: Tokens, floors: tuple[float, float] | None = None, allowed: AllowedTags | None = None
    ) -> CandidateScorer:
        by_lexicon, by_words = floors or self.floors
        lexicon = self.lexicon(tokens, by_lexicon, allowed)
        return CandidateScorer(lexicon, self.n_word_contexts, self.weights, self.roles, by_words, self.maxent)

    def rows(
        self, tokens: Tokens, tags: Codes, chosen: slice, stage: int, *, shuffled: bool = False
    ) -> Iterator[CandidateRows]:
        """In one or more parts. If they are `shuffled`, the first few are a fair sample."""
        scorer = self.scorer(tokens, (self.floors[0], 0) if stage == BY_WORDS else None)
        firsts = np.arange(chosen.start, max(chosen.stop, chosen.start + 1), _TOKENS_PER_CALL)
        for first in (firsts[np.argsort(scatter(firsts))] if shuffled else firsts).tolist():
            yield CandidateRows(*scorer.rows(tags, first, min(first + _TOKENS_PER_CALL, chosen.stop), stage))

    def state(self) -> dict[str, Any]:
        plain = ["tag_counts", "view_names", "views", "n_guessing", "tables", "weights", "floors"]
        plain += ["proposers", "word_tags", "maxent"]  # Files of version 1 lack these.
        contexts = {"levels": list(map(tuple, self.levels)), "pieces": list(map(tuple, self.pieces))}
        return {name: getattr(self, name) for name in plain} | contexts

    @staticmethod
    def restore(state: Mapping[str, Any], expansion: Expansion, roles: NDArray[np.int32]) -> "TagEvidence":
        """The inverse of `state`, for untrusted input. The kernels check the rest as they are made."""
        found = TagEvidence(
            expansion,
            roles,
            take(state, "tag_counts", np.ndarray),
            take(state, "view_names", list),
            take(state, "views", np.ndarray),
            [Context(*each) for each in take(state, "levels", list)],
            take(state, "n_guessing", int),
            [Context(*each) for each in take(state, "pieces", list)],
            take(state, "tables", list),
            take(state, "weights", np.ndarray),
            take(state, "floors", tuple),
            take(state, "proposers", np.ndarray) if "proposers" in state else np.empty(0, np.int32),
            *(None if state.get(name) is None else take(state, name, np.ndarray) for name in ("word_tags", "maxent")),
        )
        n_tags, contexts = len(roles) - 1, found.levels + found.pieces
        if not (
            found.tag_counts.shape == (n_tags,)
            and found.tag_counts.min() > 0
            and found.views.shape == (len(found.view_names), n_tags + 1)
            and 0 <= found.views.min() <= found.views.max() <= n_tags
            and len(found.tables) == len(contexts)
            and all(isinstance(form, str) for context in contexts for form, _ in context.atoms)
            and all(1e-3 <= context.alpha <= 1e6 for context in contexts)
            and [0 < floor < 1 for floor in found.floors] == [True, True]
            and (found.word_tags is None or found.word_tags.shape == expansion.counts.shape)
            and all(each is None or np.abs(each).max() < 1e6 for each in (found.weights, found.maxent))
        ):
            raise ValueError("its evidence is damaged")
        return found
