"""What contexts can read of a token, as one matrix of codes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.nlp import templates as t
from dtcore.nlp.columns import Learned, Reading
from dtcore.nlp.corpus import Codes
from dtcore.nlp.statistics import scatter

RUN_FORMS = ("run", "run.place", "run.first", "run.last", "run.before", "run.after")
"""A run is a stretch of capitalised words. Its forms are all its words, the token's place in it, and so on."""


@dataclass(frozen=True)
class Capital(t.Spelling):
    offset: int = 0

    def of(self, words: Sequence[str]) -> Iterable[str]:
        return ["yes" if word[:1].isupper() else "no" for word in words]


_SPELLINGS = (t.Word(), t.Lower(), t.Shape(), Capital(), *map(t.Suffix, range(1, 6)), *map(t.Prefix, range(1, 6)))


class Forms:
    """The named forms. They are spellings, those of runs, or the forms of `templates`."""

    def __init__(self, names: Iterable[str], templates: Iterable[t.Template], learned: Learned) -> None:
        parts: list[Any] = [*_SPELLINGS, *(part for template in templates for part in template.parts)]
        sources = {part.form: part for part in parts if isinstance(part, t.AtOffset) and part.kind == "categorical"}
        wanted = list(dict.fromkeys(names))
        self._spellings = [part for part in map(sources.get, wanted) if isinstance(part, t.Spelling)]
        spelled = [template.form for template in self._spellings]
        self._others = [at_zero(sources[name]) for name in wanted if name not in (*spelled, *RUN_FORMS)]
        self._runs = any(name in RUN_FORMS for name in wanted)
        self.names = [*spelled, *(template.form for template in self._others), *(RUN_FORMS if self._runs else ())]
        self._table = np.zeros((len(learned.vocabulary) + 2, len(self.names)), np.int32)
        for j, template in enumerate(self._spellings):
            self._table[:, j] = learned.spelled(template)

    def read(self, reading: Reading) -> NDArray[np.int32]:
        """tokens x `names`."""
        by_type = self._table.take(reading.known, axis=0, mode="clip")
        for j, template in enumerate(self._spellings if reading.unknown_words else ()):
            by_type[:, j] = reading.by_type(template)
        forms: NDArray[np.int32] = by_type.take(reading.corpus.words.codes, axis=0)
        for j, template in enumerate(self._others, len(self._spellings)):
            forms[:, j] = reading.codes(template)
        if self._runs and len(forms):
            forms[:, -len(RUN_FORMS) :] = _runs(reading).T
        return forms


def at_zero(template: Any) -> Any:
    if isinstance(template, t.WordList):
        return t.WordList(template.label, template.words)
    return replace(template, offset=0)


def _runs(reading: Reading) -> Codes:
    """RUN_FORMS x tokens. A word in no run is a run by itself."""
    corpus, lower = reading.corpus, reading.codes(t.Lower())
    capital = np.fromiter((word[:1].isupper() for word in corpus.words.values), bool)[corpus.words.codes]
    opens = ~(capital & reading.shifted(capital, -1, False, False))
    first = np.flatnonzero(opens)
    last, run = np.append(first[1:], len(opens)) - 1, np.cumsum(opens) - 1
    place = np.arange(len(opens)) - first[run]
    words = np.add.reduceat(scatter(lower) * scatter(place), first) >> np.uint64(33)
    edges = (words, lower[first], lower[last], reading.codes(t.Lower(-1))[first], reading.codes(t.Lower(1))[last])
    whole, *others = (each.astype(np.int32)[run] for each in edges)
    return np.array(
        [whole, 8 * np.minimum(place, 3) + 2 * np.minimum(last[run] - first[run] - place, 3) + capital, *others],
        np.int32,
    )
