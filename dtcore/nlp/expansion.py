"""Templates fitted to a corpus: a Schema, and a Frame for any corpus."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dtcore.data.frame import Frame
from dtcore.data.schema import NUMERIC, ColumnSchema, Schema
from dtcore.models.saved import require, take
from dtcore.nlp import templates as t
from dtcore.nlp.columns import Reading
from dtcore.nlp.corpus import AFTER, BEFORE, Corpus, Offsets
from dtcore.nlp.learned import Learned
from dtcore.nlp.statistics import UNKNOWN, ambiguity_classes, fold_tokens, history_entropies
from dtcore.nlp.template_names import from_stored, to_stored


@dataclass(frozen=True, eq=False)
class Expansion:
    """Column j of the schema is templates[j]."""

    templates: tuple[t.Template, ...]
    learned: Learned

    @cached_property
    def schema(self) -> Schema:
        return Schema(tuple(map(self.describe, self.templates)), tuple(each.name for each in self.templates))

    def describe(self, template: t.Template) -> ColumnSchema:
        if template._kind == "numeric":
            return NUMERIC
        key = template._form if isinstance(template, t.AtOffset) else template.name
        return ColumnSchema(template._kind, self.learned.levels["word" if template._kind == "set" else key])

    def frame(self, corpus: Corpus, rows: Offsets | None = None, columns: Iterable[int] | None = None) -> Frame:
        """A row for each token, or for the rising token numbers `rows`, with all columns or the chosen ones."""
        return self.frame_of(Reading(self.learned, corpus, rows), columns)

    def frame_of(self, reading: Reading, columns: Iterable[int] | None = None) -> Frame:
        chosen = range(len(self.templates)) if columns is None else columns
        return Frame(len(reading.rows), {int(j): reading.cells(self.templates[j]) for j in chosen})

    def state(self) -> dict[str, Any]:
        """In the types that a model file holds."""
        fields = ("vocabulary", "counts", "levels", "keys", "values")
        learned = {name: getattr(self.learned, name) for name in fields}
        return {"templates": list(map(to_stored, self.templates)), **learned}

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> "Expansion":
        """The inverse of `state`, for untrusted input."""
        learned = Learned(
            take(state, "vocabulary", list),
            take(state, "counts", np.ndarray),
            *(take(state, name, dict) for name in ("levels", "keys", "values")),
        )
        expansion = cls(distinct_templates(map(from_stored, take(state, "templates", list))), learned)
        n_words = len(learned.vocabulary)
        require(n_words > 0 and set(map(type, learned.vocabulary)) == {str}, "vocabulary")
        require(learned.counts.shape == (n_words,) and learned.counts.dtype == np.int64, "word counts")
        require(all(type(each) is tuple and len(set(each)) == len(each) for each in learned.levels.values()), "levels")
        for template in {part for each in expansion.templates for part in (each, *each._parts)}:
            levels, name = expansion.describe(template).levels, template.name
            if isinstance(template, t.WordList):
                require(levels == (False, True), name)
            elif isinstance(template, t.AtOffset) and template._kind == "categorical":
                require(BEFORE in levels and AFTER in levels, name)
            if isinstance(template, t.Ambiguity):
                require(UNKNOWN in levels, name)
                name, size = "ambiguity", n_words
            elif isinstance(template, t.Conjunction | t.Entropy):
                keys = take(learned.keys, name, np.ndarray)
                require(keys.dtype == np.uint64 and keys.ndim == 1 and len(keys) > 0, name)
                size = len(keys)
            else:
                continue
            values = take(learned.values, name, np.ndarray)
            require(values.shape == (size,) and values.dtype == (np.int32 if levels else np.float64), name)
            require(not levels or 0 <= values.min() <= values.max() < len(levels), name)
        return expansion


def distinct_templates(templates: Iterable[t.Template]) -> tuple[t.Template, ...]:
    """Each once, in order."""
    found = tuple(dict.fromkeys(templates))
    lists: dict[str, frozenset[str]] = {}
    for part in (part for template in found for part in template._parts):
        if isinstance(part, t.WordList) and lists.setdefault(part._label, part.words) != part.words:
            raise ValueError(f"two different word lists are both named {part._label!r}")
    return found


def learn_expansion(
    templates: Sequence[t.Template], corpus: Corpus, *, words_are_labels: bool = False, rows: Offsets | None = None
) -> tuple[Expansion, Reading]:
    """Fit the templates. `expansion.frame_of(reading)` is the training frame, with statistics of labels jackknifed.

    For a language model set `words_are_labels`, and make each sentence's end a token of `corpus`.
    """
    if not corpus.n_tokens:
        raise ValueError("the corpus has no tokens")
    learned = Learned(corpus.words.values, corpus.words.counts())
    expansion, reading = Expansion(distinct_templates(templates), learned), Reading(learned, corpus, rows)
    for template in expansion.templates:
        for part in template._parts:
            _learn_part(part, reading, words_are_labels)
        if isinstance(template, t.Conjunction):
            _learn_conjunction(template, reading)
    return expansion, reading


def _learn_part(template: t.Template, reading: Reading, words_are_labels: bool) -> None:
    learned, corpus = reading.learned, reading.corpus
    if isinstance(template, t.Lexicon):
        raise ValueError("Lexicon() is for a Tagger alone; Ambiguity gives a word's tags as a column")
    if isinstance(template, t.Spelling):
        learned.spelled(template)
    elif isinstance(template, t.Window | t.Sentence):
        learned.spelled(t.Word())
    elif isinstance(template, t.WordList):
        learned.levels[template._form] = (False, True)
    elif isinstance(template, t.Tag | t.Field):
        learned.levels[template._form] = tuple(sorted({*reading.source(template).values, BEFORE, AFTER}))
    elif isinstance(template, t.Ambiguity) and template._form not in learned.levels:
        if corpus.tags is None:
            raise ValueError(f"{template!r} needs a tagged corpus")
        of_type, classes, of_token = ambiguity_classes(corpus)
        learned.levels[template._form] = tuple(sorted({*of_type, *classes, UNKNOWN, BEFORE, AFTER}))
        learned.values[template._form] = learned.codes(template._form, of_type, len(of_type))
        reading.own[template._form] = learned.codes(template._form, classes, len(classes))[of_token]
    elif isinstance(template, t.Entropy):
        name, folds = template.name, fold_tokens(corpus) if words_are_labels else []
        found = history_entropies(Reading(learned, corpus).keys(template), corpus.words.codes, folds)
        learned.keys[name], learned.values[name], reading.own[name] = found


def _learn_conjunction(template: t.Conjunction, reading: Reading) -> None:
    learned, name = reading.learned, template.name
    learned.keys[name], examples = np.unique(reading.keys(template), return_index=True)
    columns = []
    for part in template._parts:
        assert isinstance(part, t.AtOffset)
        # The escapes keep ("a b", "c") apart from ("a", "b c").
        shown = [str(level).replace("\\", "\\\\").replace(" ", "\\ ") for level in learned.levels[part._form]]
        columns.append(map(shown.__getitem__, reading.codes(part)[examples].tolist()))
    levels = list(map(" ".join, zip(*columns, strict=True)))
    learned.levels[name] = tuple(sorted(levels))
    learned.values[name] = learned.codes(name, levels, len(levels))
