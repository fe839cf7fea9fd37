"""The contexts by which the default tagger counts tags."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple, TypeAlias

from dtcore.nlp import templates as t
from dtcore.nlp.tagging.relatives import RELATIVE_FORMS

Atom: TypeAlias = tuple[str, int]
"""A form or a view of the tags, and an offset."""
PRIOR, LEXICON = "prior", "lexicon"
MAX_ATOMS, BACK = 4, 3
"""As in kernels/tagging/contexts.pxd."""
MAX_PIECES = 250
WIDE_FIELDS = 4
"""The first extra columns are counted in many contexts. Later ones are counted as features are."""
MOST_PAIRED = 30
"""The most telling features are also counted with the word, and with the tag before."""


class Context(NamedTuple):
    """P(view of the tag | atoms) = (count + alpha x the parent's probability) / (total + alpha)."""

    atoms: tuple[Atom, ...]
    alpha: float = 0.0
    parent: str = PRIOR
    """PRIOR, LEXICON or an earlier context's name."""
    view: str = "tag"

    @property
    def given(self) -> str:
        return " & ".join(f"{form}[{offset}]" for form, offset in self.atoms)

    @property
    def name(self) -> str:
        return f"P({self.view} | {self.given})"

    @property
    def reads_tags(self) -> bool:
        return any(is_view(form) for form, _ in self.atoms)


def is_view(form: str) -> bool:
    return form == "tag" or form.startswith("tag.")


def _context(given: str, alpha: float, parent: str = PRIOR, view: str = "tag", field: str = "") -> Context:
    """`given` and `parent` are written as "lower@-1 tag@1 shape". A view's name may hold any character."""
    parts = (atom.partition("@") for atom in given.split())
    atoms = tuple((form.format(view=view, field=field), int(offset or 0)) for form, _, offset in parts)
    if parent not in (PRIOR, LEXICON):
        parent = _context(parent, 0, PRIOR, view, field).name
    return Context(atoms, alpha, parent, view)


GUESSING = (
    _context("", 1),
    _context("capital", 1),
    _context("shape", 3),
    *(_context(f"capital suffix{length}", 8) for length in range(1, 6)),
)
"""The lexicon's levels for unknown words. All but the first are counted over rare words, which are most like them."""
FEW_TAGS = 60
"""With up to this many tags and no entities, a beam and a long list of candidates gain next to nothing."""


def choose_levels(entities: bool) -> list[Context]:
    """The lexicon's levels. A word's other casings say much of its part of speech, and little of its being a name."""
    return [*GUESSING, _context("lower", 3 if entities else 1), _context("word", 0.7 if entities else 1.5)]


class Effort(IntEnum):
    """How much evidence is gathered, and for how many candidates."""

    QUICK = 0
    """One tree, a few plain tags, words alone and a large corpus. Here speed costs only about 0.1% in accuracy."""
    NORMAL = 1
    THOROUGH = 2
    """One tree and many tags."""
    UTMOST = 3
    """An ensemble."""


def choose_floors(entities: bool, effort: Effort) -> tuple[float, float]:
    """How likely a candidate must be, against the best: by the lexicon, and then by the words nearby."""
    if entities:  # The tag before can overturn all that the words say.
        return 1e-4, 2e-4
    return (5e-4, 2e-3) if effort else (0.02, 0.1)


_SPELLING = [("lower", 2), ("shape", 10), ("shape@-1 shape shape@1", 10, "shape")]
_WORDS = [
    ("lower@-1", 10),
    ("lower@1", 10),
    ("prefix3", 10),
    ("shape@-1 shape shape@1", 10),
    ("lower@-1 lower", 2, LEXICON),
    ("lower lower@1", 2, LEXICON),
]
_TAGS = [
    ("tag@-1", 10),
    ("tag@1", 10),
    ("tag@-2 tag@-1", 20, "tag@-1"),
    ("tag@1 tag@2", 20, "tag@1"),
    ("tag@-1 tag@1", 20, "tag@-1"),
    ("tag@-1 lower", 3, LEXICON),
    ("lower tag@1", 3, LEXICON),
    ("tag@-1 lower@-1", 10, "tag@-1"),
    ("tag@1 lower@1", 10, "tag@1"),
    ("tag@-1 capital@-1 capital", 10, "tag@-1"),
]
_THOROUGH = [
    ("lower@-2", 30),
    ("lower@2", 30),
    ("suffix3@-1", 10),
    ("suffix3@1", 10),
    ("suffix2 shape", 10, "shape"),
    ("capital@-1 capital capital@1 word", 3, LEXICON),
    ("lower@-1 lower@1", 5, "lower@-1"),
    ("lower@-2 lower@-1", 5, "lower@-1"),
    ("lower@1 lower@2", 5, "lower@1"),
    ("lower@-2 lower", 3, LEXICON),
    ("lower lower@2", 3, LEXICON),
    ("tag@-1 lower tag@1", 3, "tag@-1 lower"),
    ("tag@-2 tag@-1 lower", 3, "tag@-1 lower"),
    ("lower tag@1 tag@2", 3, "lower tag@1"),
    ("tag@-1 suffix2", 5, "tag@-1"),
    ("suffix2 tag@1", 5, "tag@1"),
    ("tag@1 capital capital@1", 10, "tag@1"),
    ("tag@-3 tag@-2 tag@-1", 20, "tag@-2 tag@-1"),
    ("tag@-1 lower@1", 5, "tag@-1"),
    ("lower@-1 tag@1", 5, "tag@1"),
]
_VIEW = [
    ("lower@-1", 10),
    ("lower@1", 10),
    ("suffix3", 5),
    ("{view}@-1", 10),
    ("{view}@1", 10),
    ("{view}@-2 {view}@-1", 20, "{view}@-1"),
    ("{view}@1 {view}@2", 20, "{view}@1"),
]
_FIELD = [
    ("{field}", 5),
    ("{field} lower", 2, "{field}"),
    ("{field}@-1 {field}", 5, "{field}"),
    ("{field} {field}@1", 5, "{field}"),
    ("{field}@-2 {field}@-1 {field}", 10, "{field}@-1 {field}"),
    ("{field}@-1 {field} {field}@1", 10, "{field}@-1 {field}"),
    ("{field} {field}@1 {field}@2", 10, "{field} {field}@1"),
    ("lower@-1 {field}", 5, "{field}"),
    ("{field} lower@1", 5, "{field}"),
    ("{field}@-1 lower", 3, LEXICON),
    ("lower {field}@1", 3, LEXICON),
    ("tag@-1 {field}", 5, "{field}"),
    ("tag@-1 {field}@-1 {field}", 5, "tag@-1 {field}"),
    ("tag@-1 {field}@-1 {field} {field}@1", 5, "tag@-1 {field}@-1 {field}"),
    ("tag@-2 tag@-1 {field}@-1 {field}", 5, "tag@-1 {field}@-1 {field}"),
    ("{field} {field}@1 tag@1", 5, "{field} {field}@1"),
]
_RUNS = [
    ("run.place", 10),
    ("run run.place", 1, LEXICON),
    ("run.place run.first", 3, "run.place"),
    ("run.place run.last", 3, "run.place"),
    ("run.place run.before", 10, "run.place"),
    ("run.place run.after", 10, "run.place"),
    ("name.place run.place", 10, "run.place"),
    ("name name.place", 1, LEXICON),
    ("name.place name.first", 3, "name.place run.place"),
    ("name.place name.last", 3, "name.place run.place"),
    ("name.place name.before", 10, "name.place run.place"),
    ("capital lower@-2 lower@-1", 5, "lower@-1"),
    ("capital lower@1 lower@2", 5, "lower@1"),
    ("tag@-1 shape@-1 shape shape@1", 5, "tag@-1"),
]
_MORE_RUNS = [
    ("name.place name.after", 10, "name.place run.place"),
    ("name.place name.before name.after", 3, "name.place name.before"),
    *((f"capital {affix}", 5) for affix in ("suffix3", "suffix4", "prefix4", "prefix5", "prefix4@1")),
    ("capital suffix3@1 capital@1", 5),
    ("capital lower@-3", 20),
    ("capital lower@3", 20),
    ("shape@-2 shape@-1 shape", 10, "shape"),
    ("shape shape@1 shape@2", 10, "shape"),
    ("word@-1 word", 2, LEXICON),
    ("word word@1", 2, LEXICON),
]
_VIEW_OF_RUNS = [  # A name's type is the same at each of its words, so these are not divided by the token's place.
    *((form, 1) for form in ("run", "name")),
    *((form, 2) for form in ("word", "lower")),
    *((form, 3) for form in ("run.first", "run.last", "name.first", "name.last")),
    *((form, 10) for form in ("name.before", "name.after", "lower@-2", "lower@2")),
]
_MORE_SPELLING = [
    *((form, 5) for form in (*RELATIVE_FORMS, "capital relative1.tag", "capital tail", "prefix4", "suffix4")),
    *((form, 10) for form in ("prefix1", "prefix2", "shape@-1", "shape@1", "suffix2@-1", "suffix2@1")),
]
_VIEW_OF_STEMS = [  # A noun has one gender, whatever its ending.
    ("prefix4", 5),
    ("prefix5", 3, "prefix4"),
    ("prefix6", 3, "prefix5"),
    ("prefix8", 3, "prefix6"),
]


def choose_contexts(
    views: Sequence[str],
    n_extras: int,
    features: Sequence[str],
    entities: bool,
    effort: Effort,
    others: Sequence[t.Template],
) -> list[Context]:
    """The pieces of evidence, those that read no tags first. Each of `others` that can be a context adds one.

    `features` holds forms, the most telling first.
    """

    def build(rows: Sequence[tuple[object, ...]], view: str = "tag", field: str = "") -> list[Context]:
        texts = [[str(part) for part in (*row, PRIOR)] for row in rows]
        return [_context(given, float(alpha), parent, view, field) for given, alpha, parent, *_ in texts]

    found = build(_SPELLING if effort else []) + build(_WORDS + _TAGS)
    found += build(_THOROUGH if effort >= Effort.THOROUGH else []) + build(_RUNS if entities else [])
    for view in views[1:]:
        found += build(_VIEW, view)
    if effort == Effort.UTMOST:
        found += build(_MORE_RUNS if entities else _MORE_SPELLING)
        for view in views[1:]:
            found += build(_VIEW_OF_RUNS if entities else _VIEW_OF_STEMS, view)
    for index in range(1, min(n_extras, WIDE_FIELDS) + 1):
        found += build(_FIELD, field=t.Field(index)._form)
    for template in others:
        parts = [part for part in template._parts if isinstance(part, t.AtOffset) and part._kind == "categorical"]
        if 0 < len(parts) <= MAX_ATOMS and all(part.offset >= -BACK for part in parts if isinstance(part, t.Tag)):
            found.append(Context(tuple((part._form, part.offset) for part in parts), 5.0))
    alone = [Context(((form, 0),), 5.0) for form in features]
    found += alone
    for each in alone[:MOST_PAIRED]:
        found.append(Context((*each.atoms, ("lower", 0)), 2.0, each.name))
        found.append(Context((("tag", -1), *each.atoms), 5.0, each.name))
    distinct: dict[str, Context] = {}
    for context in found:
        distinct.setdefault(context.name, context)
    return sorted(list(distinct.values())[:MAX_PIECES], key=lambda context: context.reads_tags)


def is_for_entities(pieces: Sequence[Context]) -> bool:
    """What a saved tagger took its tags for, whatever schemes have become known since."""
    return any(form == "run.place" for piece in pieces for form, _ in piece.atoms)


def reads_relatives(pieces: Sequence[Context]) -> bool:
    return any(form in RELATIVE_FORMS for piece in pieces for form, _ in piece.atoms)
