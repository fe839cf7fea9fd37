"""Edit scripts, which turn a form into its lemma or a token into its words, and carry over to other forms.

A script is an Edit of the form's lower case, and then a Casing. "Gemacht" becomes "machen" by cutting "ge" and "t",
adding "en", and staying in lower case. "Don't" becomes "Do" and "n't" by cutting "n't" and adding it after a separator.
"""

from collections import Counter
from collections.abc import Iterable
from difflib import SequenceMatcher
from enum import IntEnum
from typing import NamedTuple

from dtcore.nlp.annotating.characters import lower

SEPARATOR = "\t"
"""Stands between the words of a multiword token."""
LONGEST_COMPARED = 60
"""The search for a stem in the middle of a form takes quadratic time."""


class Edit(NamedTuple):
    cut_front: str
    add_front: str
    cut_back: str
    add_back: str

    def apply(self, form: str) -> str | None:
        """None unless the form has what is to be cut, and a stem besides."""
        stem = form[len(self.cut_front) : len(form) - len(self.cut_back)]
        if stem and form.startswith(self.cut_front) and form.endswith(self.cut_back):
            return self.add_front + stem + self.add_back
        return None


NO_EDIT = Edit("", "", "", "")


class Casing(IntEnum):
    KEEP, LOWER, TITLE, UPPER = range(4)


def case_of(form: str) -> Casing:
    """KEEP stands for a mixture."""
    if form == form.lower():
        return Casing.LOWER
    return Casing.TITLE if form[1:] == form[1:].lower() else Casing.UPPER if form.isupper() else Casing.KEEP


def recase(edited: str, form: str, casing: Casing) -> str:
    """`edited` is in lower case. KEEP takes the form's own letters for as long as the two spell the same."""
    if casing != Casing.KEEP:
        return edited if casing == Casing.LOWER else edited.upper() if casing == Casing.UPPER else edited.capitalize()
    small = lower(form)
    if small == form:
        return edited
    if small == edited:
        return form
    letters, n_kept = list(edited), 0
    for place, letter in enumerate(edited):
        if small.startswith(letter, n_kept):
            letters[place] = form[n_kept]
            n_kept += 1
        elif letter != SEPARATOR:
            break
    return "".join(letters)


def casing_of(form: str, result: str) -> Casing | None:
    """The first that gives the result."""
    edited = lower(result)
    return next((casing for casing in Casing if recase(edited, form, casing) == result), None)


def choose_edits(pairs: Iterable[tuple[str, str]]) -> dict[tuple[str, str], Edit]:
    """For each (form, result) in lower case, of the edits that lead there, the one that serves the most pairs."""
    options = {pair: _edits_between(*pair) for pair in pairs}
    support = Counter(edit for edits in options.values() for edit in edits)
    return {pair: max(edits, key=support.__getitem__) for pair, edits in options.items()}


def _edits_between(form: str, result: str) -> list[Edit]:
    """Those whose stem is the longest that the two share anywhere, at the front, and at the back."""
    if form == result:
        return [NO_EDIT]
    front, back = _n_shared(form, result), _n_shared(form[::-1], result[::-1])
    stems = [(0, 0, front), (len(form) - back, len(result) - back, back)]
    if 2 * max(front, back) < min(len(form), len(result)) and max(len(form), len(result)) <= LONGEST_COMPARED:
        stems.append(SequenceMatcher(None, form, result, autojunk=False).find_longest_match())
    stems.sort(key=lambda stem: -stem[2])
    edits = (Edit(form[:i], result[:j], form[i + n :], result[j + n :]) for i, j, n in stems if n)
    return list(dict.fromkeys(edits)) or [Edit("", "", form, result)]


def _n_shared(a: str, b: str) -> int:
    return next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
