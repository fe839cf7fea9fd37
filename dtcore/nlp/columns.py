"""The cells of templates over one corpus. Fitting reads its corpus in the same way, one template after another."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import UNSEEN, Cells, Frame, Sets
from dtcore.data.table import Coded, CodedSets, Stored, Table
from dtcore.data.warn import warn
from dtcore.kernels.text.words import window_sets
from dtcore.nlp import templates as t
from dtcore.nlp.corpus import AFTER, BEFORE, Codes, Corpus, Offsets, TokenColumn
from dtcore.nlp.expansion import Expansion, distinct_templates
from dtcore.nlp.features import FeatureColumn
from dtcore.nlp.statistics import (
    UNKNOWN,
    Keys,
    ambiguity_classes,
    find_keys,
    fold_tokens,
    history_entropies,
    join_keys,
    scatter,
)

MAX_ITEMS = 2**31 - 1
"""The most words in all the sets of one column."""


class CorpusReading:
    """Cells for the tokens `rows`, which rise; None is all. What several templates share is worked out once."""

    def __init__(self, expansion: Expansion, corpus: Corpus, rows: Offsets | None = None) -> None:
        self.expansion, self.corpus = expansion, corpus
        self.rows = np.arange(corpus.n_tokens) if rows is None else rows
        self.own: dict[str, NDArray[Any]] = {}
        """Jackknifed values for each token, by form or name, which stand in for the fitted ones."""
        self.spelled: dict[str, Codes] = {}
        """By form, the code for each of `known`."""
        self._words_at: dict[int, Codes] = {0: corpus.words.codes} if rows is None else {}

    @cached_property
    def known(self) -> Codes:
        """Each word type's place in the vocabulary, or UNSEEN; then the places of BEFORE and AFTER."""
        expansion, words = self.expansion, self.corpus.words
        n = len(expansion.vocabulary)
        if words.values is expansion.vocabulary:
            return np.arange(n + 2, dtype=np.int32)
        return np.append(words.positions(expansion.index, UNSEEN), np.array([n, n + 1], np.int32))

    @cached_property
    def _sentence_bounds(self) -> tuple[Offsets, Offsets]:
        sentence = self.corpus.sentence[self.rows]
        return self.corpus.start[sentence], self.corpus.start[sentence + 1]

    def shifted(self, codes: NDArray[Any], offset: int, before: Any, after: Any) -> NDArray[Any]:
        """For each row, what `codes` holds for the token `offset` places away, if that is in its sentence."""
        at = self.rows + offset
        cells = codes.take(at, mode="clip")
        if offset < 0:
            cells[at < self._sentence_bounds[0]] = before
        elif offset > 0:
            cells[at >= self._sentence_bounds[1]] = after
        return cells

    def words_at(self, offset: int) -> Codes:
        """Positions in `known`."""
        if offset not in self._words_at:
            words = self.corpus.words
            self._words_at[offset] = self.shifted(words.codes, offset, len(words.values), len(words.values) + 1)
        return self._words_at[offset]

    def by_type(self, template: t.Spelling) -> Codes:
        """The template's code for each of `known`."""
        form = template._form
        if form not in self.spelled:
            self.spelled[form] = self.expansion.speller([template]).read(self.corpus.words.values)[:, 0]
        return self.spelled[form]

    def feature(self, key: str) -> FeatureColumn:
        return (self.corpus.features or {}).get(key) or FeatureColumn.absent(key, self.corpus.n_tokens)

    def source(self, template: t.Tag | t.Field | t.Feature) -> TokenColumn:
        corpus = self.corpus
        if isinstance(template, t.Feature):
            column = self.feature(template.key)
            return TokenColumn(column.levels(template.edges), column.codes)
        if isinstance(template, t.Tag):
            if corpus.tags is None:
                raise ValueError(f"{template!r} needs a tagged corpus")
            return corpus.tags
        if template.index > len(corpus.extras):
            if not corpus.n_tokens:
                return corpus.words
            found = f"{len(corpus.extras)} extra columns" if corpus.extras else "a word alone"
            raise ValueError(f"{template!r} needs tokens of the form (word, extra, ...); these have {found}")
        return corpus.extras[template.index - 1]

    def codes(self, template: t.Template) -> Codes:
        """The cells of a categorical template."""
        if isinstance(template, t.Spelling):
            return self.by_type(template)[self.words_at(template.offset)]
        if isinstance(template, t.Conjunction):
            return self._by_key(template, UNSEEN)
        if isinstance(template, t.WordList):
            return self.shifted(self._listed(template), template.offset, 0, 0)
        if not isinstance(template, t.Tag | t.Field | t.Feature | t.Ambiguity):
            raise TypeError(f"{template!r} is not one of dtcore's templates")
        lookup = self.expansion.lookup(template._form)
        if not isinstance(template, t.Ambiguity):
            codes = self.source(template).recode(lookup, UNSEEN)
        elif template._form in self.own:
            codes = self.own[template._form]
        else:
            codes = self._of_types(self.expansion.values["ambiguity"], lookup[UNKNOWN])[self.corpus.words.codes]
        return self.shifted(codes, template.offset, lookup[BEFORE], lookup[AFTER])

    def keys(self, template: t.Template, *, tags: bool = True) -> Keys:
        """Keys for the values of a template's parts, or for an Entropy's histories. Without `tags`, less each Tag."""
        if isinstance(template, t.Entropy):
            parts = [self.known.take(self.words_at(-back)) for back in range(1, template.order)]
            return join_keys(enumerate(parts), len(self.rows))
        chosen = [(k, part) for k, part in enumerate(template._parts) if tags or not isinstance(part, t.Tag)]
        return join_keys(((k, self.codes(part)) for k, part in chosen), len(self.rows))

    def cells(self, template: t.Template) -> Cells:
        if isinstance(template, t.Window | t.Sentence):
            return self._sets(template)
        if isinstance(template, t.Number):
            column = self.feature(template.key)
            return column.numbers()[column.codes[self.rows]]
        if isinstance(template, t.Frequency):
            counts = self._of_types(self.expansion.counts, 0)
            shares: NDArray[np.float64] = np.append(counts / self.expansion.counts.sum(), [0.0, 0.0])
            return shares[self.words_at(template.offset)]
        if isinstance(template, t.Entropy):
            return self.own[template.name][self.rows] if template.name in self.own else self._by_key(template, np.nan)
        return self.codes(template)

    def frame(self, columns: Iterable[int] | None = None) -> Frame:
        """All the columns, or the chosen ones."""
        templates = self.expansion.templates
        chosen = range(len(templates)) if columns is None else columns
        return Frame(len(self.rows), {int(j): self.cells(templates[j]) for j in chosen})

    def table(self) -> Table:
        """All the columns, for a learner. A value that fitting never met is UNKNOWN."""
        columns: dict[str, Stored] = {}
        for template, column in zip(self.expansion.templates, self.expansion.schema.columns, strict=True):
            cells: Any = self.cells(template)
            levels = column.levels
            if isinstance(cells, Sets):
                columns[template.name] = CodedSets(cells.start, cells.items, levels)
            elif column.kind == "numeric":
                columns[template.name] = cells
            else:
                if (cells < 0).any():
                    levels = levels if UNKNOWN in levels else (*levels, UNKNOWN)
                    cells = np.where(cells < 0, np.int32(levels.index(UNKNOWN)), cells)
                columns[template.name] = Coded(cells, levels)
        return Table(columns, len(self.rows))

    def _of_types(self, by_word: NDArray[Any], unknown: int) -> NDArray[Any]:
        """What an array over the vocabulary holds for each word type."""
        known = self.known[:-2]
        return np.where(known < 0, by_word.dtype.type(unknown), by_word.take(known, mode="clip"))

    def _by_key(self, template: t.Conjunction | t.Entropy, absent: float) -> NDArray[Any]:
        values = self.expansion.values[template.name]
        at = find_keys(self.expansion.keys[template.name], self.keys(template))
        return np.where(at < 0, values.dtype.type(absent), values[at])

    def _sets(self, template: t.Window | t.Sentence) -> Sets:
        low, high = self._sentence_bounds
        if isinstance(template, t.Window):
            starts = self.corpus.document_start
            following = np.searchsorted(starts, self.rows, "right")
            bounds = starts[following - 1], starts[following]
            low, high = np.clip(self.rows + template.first, *bounds), np.clip(self.rows + template.last + 1, *bounds)
        elif (high - low).max(initial=0) > t.MAX_SENTENCE:
            warn(
                f"Sentence() met a sentence of {(high - low).max():,} words, and reads it in parts of "
                f"{t.MAX_SENTENCE:,}; split the text into sentences, or use a Window"
            )
            low = self.rows - (self.rows - low) % t.MAX_SENTENCE
            high = np.minimum(high, low + t.MAX_SENTENCE)
        if (high - low).sum() > MAX_ITEMS:
            raise ValueError(f"{template!r} spans over {MAX_ITEMS:,} words in all; use a narrower Window or less text")
        codes = self.by_type(t.Word())[self.corpus.words.codes]
        start, items = window_sets(codes, len(self.expansion.levels["word"]), low, high)
        return Sets(start, items, np.zeros(len(self.rows), bool))

    def _listed(self, template: t.WordList) -> Codes:
        corpus, words = self.corpus, self.corpus.words
        listed = np.fromiter(map(template.words.__contains__, words.values), np.int32, len(words.values))[words.codes]
        index, phrases = self.expansion.phrases(template)
        codes = words.recode(index, -1) if phrases else listed
        for length, keys in phrases.items():
            first = np.flatnonzero(codes[: max(0, len(codes) - length + 1)] >= 0)
            first = first[corpus.sentence[first] == corpus.sentence[first + length - 1]]
            tokens = first[:, None] + np.arange(length)
            listed[tokens[find_keys(keys, codes[tokens].astype(np.uint64) @ scatter(np.arange(length))) >= 0]] = 1
        return listed


def learn_expansion(
    templates: Sequence[t.Template], corpus: Corpus, *, words_are_labels: bool = False, rows: Offsets | None = None
) -> CorpusReading:
    """Fit the templates, as the result's `expansion`. Its cells are for training, with statistics of labels jackknifed.

    For a language model set `words_are_labels`, and make each sentence's end a token of `corpus`.
    """
    if not corpus.n_tokens:
        raise ValueError("the corpus has no tokens")
    expansion = Expansion(distinct_templates(templates), corpus.words.values, corpus.words.counts())
    reading = CorpusReading(expansion, corpus, rows)
    for template in expansion.templates:
        for part in template._parts:
            _learn_part(part, reading, words_are_labels)
        if isinstance(template, t.Conjunction):
            _learn_conjunction(template, reading)
    return reading


def _learn_part(template: t.Template, reading: CorpusReading, words_are_labels: bool) -> None:
    expansion, corpus = reading.expansion, reading.corpus
    if isinstance(template, t.Lexicon):
        raise ValueError("Lexicon() is for a Tagger alone; Ambiguity gives a word's tags as a column")
    if isinstance(template, t.Spelling):
        expansion.spelled(template)
    elif isinstance(template, t.Window | t.Sentence):
        expansion.spelled(t.Word())
    elif isinstance(template, t.WordList):
        expansion.levels[template._form] = (False, True)
    elif isinstance(template, t.Tag | t.Field | t.Feature):
        expansion.levels[template._form] = tuple(sorted({*reading.source(template).values, BEFORE, AFTER}))
    elif isinstance(template, t.Ambiguity) and template._form not in expansion.levels:
        if corpus.tags is None:
            raise ValueError(f"{template!r} needs a tagged corpus")
        of_type, classes, of_token = ambiguity_classes(corpus)
        expansion.levels[template._form] = tuple(sorted({*of_type, *classes, UNKNOWN, BEFORE, AFTER}))
        expansion.values[template._form] = expansion.codes(template._form, of_type)
        reading.own[template._form] = expansion.codes(template._form, classes)[of_token]
    elif isinstance(template, t.Entropy):
        name, folds = template.name, fold_tokens(corpus) if words_are_labels else []
        found = history_entropies(CorpusReading(expansion, corpus).keys(template), corpus.words.codes, folds)
        expansion.keys[name], expansion.values[name], reading.own[name] = found


def _learn_conjunction(template: t.Conjunction, reading: CorpusReading) -> None:
    expansion, name = reading.expansion, template.name
    expansion.keys[name], examples = np.unique(reading.keys(template), return_index=True)
    columns = []
    for part in template._parts:
        assert isinstance(part, t.AtOffset)
        # The escapes keep ("a b", "c") apart from ("a", "b c").
        shown = [str(level).replace("\\", "\\\\").replace(" ", "\\ ") for level in expansion.levels[part._form]]
        columns.append(map(shown.__getitem__, reading.codes(part)[examples].tolist()))
    levels = list(map(" ".join, zip(*columns, strict=True)))
    expansion.levels[name] = tuple(sorted(levels))
    expansion.values[name] = expansion.codes(name, levels)
