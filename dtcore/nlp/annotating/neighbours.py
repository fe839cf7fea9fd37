"""What is known of a token and of those around it, before any is tagged."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.text.words import Transform, WordCoder, spell
from dtcore.nlp.annotating.characters import Characters, Folding, Kind, Runs, Spacing, kind_of
from dtcore.nlp.annotating.document import ABSENT
from dtcore.nlp.annotating.stored import Triple
from dtcore.nlp.annotating.tags import upos_of
from dtcore.nlp.corpus import Offsets, TokenColumn
from dtcore.nlp.statistics import key_of

RARE = 3
"""Forms met at most this often show what tags an unknown one may have."""
ENDINGS = (5, 4, 3, 2, 1)
"""Their lengths, with the mark of `_marked`."""


def column_of(values: Iterable[str]) -> TokenColumn:
    coder = WordCoder()
    coder.add(values)
    return TokenColumn(list(coder.index), coder.codes())


def each(column: TokenColumn) -> list[str]:
    """The value of each token."""
    return list(map(column.values.__getitem__, column.codes.tolist()))


def transformed(column: TokenColumn, transform: Callable[[str], str]) -> TokenColumn:
    distinct = column_of(map(transform, column.values))
    return TokenColumn(distinct.values, distinct.codes[column.codes])


def folded(forms: Iterable[str], folding: Folding) -> TokenColumn:
    return transformed(column_of(forms), folding)


class Traits(NamedTuple):
    """Keys and counts for each form, and last for the edge of a paragraph."""

    lower: NDArray[np.int64]
    shape: NDArray[np.int64]
    ending: NDArray[np.int64]
    tag: NDArray[np.int64]
    """The likeliest."""
    upos: NDArray[np.int64]
    n_first: NDArray[np.int64]
    """How often training met this very form as the first token of a sentence."""
    n_inside: NDArray[np.int64]
    """And how often after the first."""
    n_inside_lower: NDArray[np.int64]
    """Likewise for its lower case. A capital on a word that usually has none hints at a new sentence."""
    length: NDArray[np.int64]


class Vocabulary:
    """Made from the counts of (form, tag, place) in training. The place is "first" in its sentence, or "inside"."""

    def __init__(self, counts: Counter[Triple]) -> None:
        self.counts = counts
        self._n_first: dict[str, int] = {}
        self._n_inside: dict[str, int] = {}
        tagged: dict[tuple[str, str], int] = {}
        for (form, tag, place), count in counts.items():
            tagged[form, tag] = tagged.get((form, tag), 0) + count
            in_place = self._n_first if place == "first" else self._n_inside
            in_place[form] = in_place.get(form, 0) + count
        self._tag_of_form = _commonest(tagged)
        rare = [(_marked(form), tag) for (form, tag), count in tagged.items() if count <= RARE]
        self._tag_of_ending = _commonest(Counter([(form[-n:], tag) for n in ENDINGS for form, tag in rare]))
        signs = Counter({pair: count for pair, count in tagged.items() if _is_sign(pair[0])})
        self._known_signs = {form[0] for form, _ in signs}
        self._usual_sign = {upos_of(tag): form for (form, tag), _ in reversed(signs.most_common())}

    def for_tagger(self, form: str) -> str:
        """A symbol or punctuation mark that training lacks, such as an emoji, gives way to the usual one of its kind.

        The tagger would otherwise take it for what most unknown words are: a noun.
        """
        if form[0].isalnum() or form[0] in self._known_signs or not _is_sign(form):
            return form
        punctuation = self._usual_sign.get("PUNCT", form)
        return self._usual_sign.get("SYM", punctuation) if kind_of(form[0]) >= Kind.SYMBOL else punctuation

    def _likely_tag(self, form: str, lower: str) -> str:
        by_form = self._tag_of_form.get
        if tag := by_form(form) or by_form(lower) or by_form(self.for_tagger(form)):
            return tag
        marked = _marked(form)
        for n in ENDINGS:
            if tag := self._tag_of_ending.get(marked[-n:]):
                return tag
        return ABSENT

    def traits(self, forms: list[str]) -> Traits:
        lowers = list(map(str.lower, forms))
        tags = column_of(map(self._likely_tag, forms, lowers))
        columns: list[Any] = [
            list(map(key_of, lowers)),
            list(map(key_of, spell(Transform.SHAPE, 0, forms))),
            [key_of(lower[-2:]) for lower in lowers],
            np.take(list(map(key_of, tags.values)), tags.codes),
            np.take([key_of(upos_of(tag)) for tag in tags.values], tags.codes),
            [self._n_first.get(form, 0) for form in forms],
            [self._n_inside.get(form, 0) for form in forms],
            [self._n_inside.get(lower, 0) for lower in lowers],
            list(map(len, forms)),
        ]
        table = np.full((len(columns), len(forms) + 1), -1, np.int64)
        table[:, :-1] = columns
        return Traits(*table)


def _is_sign(form: str) -> bool:
    return not form.isalpha() and not any(map(str.isalnum, form))


def _marked(form: str) -> str:
    """With a last letter that says whether it begins with a capital or a digit."""
    return form + ("X" if form[0].isupper() else "d" if form[0].isdigit() else "x")


def _commonest(counts: dict[tuple[str, str], int]) -> dict[str, str]:
    """From the counts of (key, tag), each key's commonest tag."""
    return dict(sorted(counts, key=counts.__getitem__))


class Tokens:
    """The tokens of a text."""

    def __init__(self, text: str, characters: Characters, starts: Offsets, folding: Folding) -> None:
        """`starts` are the visible characters that begin one."""
        lasts = np.append(starts[1:], len(characters)) - 1
        self.start, self.end = characters.offsets[starts], characters.offsets[lasts] + 1
        self.written = [text[start:end] for start, end in zip(self.start.tolist(), self.end.tolist(), strict=True)]
        self.forms = folded(self.written, folding)
        self.is_spaced = characters.is_spaced[starts]
        """Whether white space stands before each."""
        self.first_kind, self.last_kind = characters.kinds[starts], characters.kinds[lasts]
        self.opens_paragraph = characters.spacing[starts] == Spacing.PARAGRAPH
        self.paragraphs = Runs(self.opens_paragraph)

    def __len__(self) -> int:
        return len(self.start)

    def forms_at(self, tokens: Offsets, offsets: Sequence[int]) -> NDArray[Any]:
        """offsets x tokens: the code of the form that far away, or -1 outside the paragraph."""
        low, high = self.paragraphs.around(tokens)
        at = tokens + np.array(offsets)[:, None]
        return np.where((low <= at) & (at < high), self.forms.codes.take(at, mode="clip"), -1)
