"""What contexts can read of a token, as one matrix of codes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.text.words import Transform
from dtcore.nlp import templates as t
from dtcore.nlp.columns import CorpusReading
from dtcore.nlp.corpus import Codes
from dtcore.nlp.expansion import Expansion
from dtcore.nlp.statistics import scatter
from dtcore.nlp.tagging.relatives import RELATIVE_FORMS, Relatives

RUN_FORMS = tuple(
    kind + part for kind in ("run", "name") for part in (".place", "", ".first", ".last", ".before", ".after")
)
"""A run is a stretch of capitalised words, or any other word alone; a name may also hold short words such as "of the".

Their forms are the token's place in them, all their words, their first and last, and the words before and after.
"""


@dataclass(frozen=True)
class Capital(t.Spelling):
    _transform = Transform.CAPITAL
    offset: int = 0


_SPELLINGS = (t.Word(), t.Lower(), t.Shape(), Capital(), *map(t.Suffix, range(1, 6)), *map(t.Prefix, range(1, 9)))


class Forms:
    """The named forms. They are spellings, those of relatives or of runs, or the forms of the expansion's templates."""

    def __init__(self, names: Iterable[str], expansion: Expansion, word_tags: Codes | None) -> None:
        """`word_tags` is for Relatives, and None if no form reads them."""
        parts = (part for template in expansion.templates for part in template._parts if part._kind == "categorical")
        asked = {part._form: part for part in parts if isinstance(part, t.AtOffset)}
        sources = {part._form: part for part in _SPELLINGS} | asked
        wanted = list(dict.fromkeys(names))
        self._spellings = [part for part in map(sources.get, wanted) if isinstance(part, t.Spelling)]
        spelled = [template._form for template in self._spellings]
        related = () if word_tags is None else RELATIVE_FORMS
        self._relatives = None if word_tags is None else Relatives(expansion.vocabulary, expansion.counts, word_tags)
        self._others = [_at_zero(sources[name]) for name in wanted if name not in (*spelled, *related, *RUN_FORMS)]
        self._runs = any(name in RUN_FORMS for name in wanted)
        others = [template._form for template in self._others]
        self.names = [*spelled, *related, *others, *(RUN_FORMS if self._runs else ())]
        self.are_spellings = len(self._spellings) == len(self.names)
        self.speller = expansion.speller(self._spellings)
        self._asked = [(j, form) for j, form in enumerate(spelled) if form in asked]

    def read(self, reading: CorpusReading) -> NDArray[np.int32]:
        """tokens x `names`."""
        by_type, codes = self.speller.read(reading.corpus.words.values), reading.corpus.words.codes
        for j, form in self._asked:  # The trees' own columns need not spell the unknown words again.
            reading.spelled[form] = by_type[:, j]
        if self._relatives is not None:
            by_type = np.hstack([by_type[:-2], self._relatives.read(reading.corpus.words.values)])
        if by_type.shape[1] == len(self.names):
            return by_type.take(codes, axis=0)
        forms = np.empty((len(codes), len(self.names)), np.int32)
        forms[:, : by_type.shape[1]] = by_type.take(codes, axis=0)
        for j, template in enumerate(self._others, by_type.shape[1]):
            forms[:, j] = reading.codes(template)
        if self._runs and len(forms):
            forms[:, -len(RUN_FORMS) :] = _runs(reading).T
        return forms


def _at_zero(template: Any) -> Any:
    if isinstance(template, t.WordList):
        return t.WordList(template._label, template.words)
    return replace(template, offset=0)


def _runs(reading: CorpusReading) -> Codes:
    """RUN_FORMS x tokens."""
    words = reading.corpus.words
    capital = np.fromiter((word[:1].isupper() for word in words.values), bool)[words.codes]
    short = np.fromiter((len(word) <= 3 and word.isalpha() for word in words.values), bool)[words.codes]

    def near(flags: NDArray[Any], offset: int) -> NDArray[Any]:
        return reading.shifted(flags, offset, False, False)

    before, after = (near(capital, way) | near(short, way) & near(capital, 2 * way) for way in (-1, 1))
    linking = short & (before & near(capital, 1) | near(capital, -1) & after)
    lower = [reading.codes(t.Lower(offset)) for offset in (-1, 0, 1)]
    found = []
    for inside in (capital, capital | linking):
        opens = ~(inside & near(inside, -1))
        first = np.flatnonzero(opens)
        last, run = np.append(first[1:], len(opens)) - 1, np.cumsum(opens) - 1
        place = np.arange(len(opens)) - first[run]
        found.append(8 * np.minimum(place, 3) + 2 * np.minimum(last[run] - first[run] - place, 3) + capital)
        whole = np.add.reduceat(scatter(lower[1]) * scatter(place), first) >> np.uint64(33)
        edges = (whole, lower[1][first], lower[1][last], lower[0][first], lower[2][last])
        found += [each.astype(np.int32)[run] for each in edges]
    return np.array(found, np.int32)
