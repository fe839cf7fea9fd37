"""What a form may be rewritten as: what training made of it, or else what the scripts of other forms make of it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from dtcore.nlp.annotating.characters import lower
from dtcore.nlp.annotating.edits import NO_EDIT, SEPARATOR, Casing, Edit, case_of, casing_of, choose_edits, recase
from dtcore.nlp.annotating.stored import Triple
from dtcore.nlp.annotating.tags import upos_of
from dtcore.nlp.statistics import key_of

Examples: TypeAlias = Counter[Triple]
"""The counts of (form, tag, result)."""
MOST_EDITS = 5
FEWEST_FORMS = 2
"""An edit that served fewer is taken for an irregular form's, and not tried on others."""
LONGEST_CUT = 12
LEAST_CASING_SHARE = 0.02


class Script(NamedTuple):
    """How an example's result came about."""

    small: str
    """The form in lower case."""
    edited: str
    """The result in lower case."""
    upos: str
    edit: Edit
    casing_context: tuple[str, Casing, bool]
    casing: Casing | None


def find_scripts(examples: Iterable[Triple]) -> dict[Triple, Script]:
    pairs = {example: (lower(example[0]), lower(example[2])) for example in examples}
    edits, scripts = choose_edits(dict.fromkeys(pairs.values())), {}
    for example, pair in pairs.items():
        form, tag, result = example
        context = upos_of(tag), case_of(form), SEPARATOR in result
        scripts[example] = Script(*pair, context[0], edits[pair], context, casing_of(form, result))
    return scripts


class Facts(NamedTuple):
    """What the trees are told of a candidate result."""

    edit_key: int
    casing: int
    n_cut: int
    """The characters that the edit cuts."""
    n_same: int
    """The tokens of training that had this form, tag and result."""
    n_same_upos: int
    """Those with this form and result in any case, and this UPOS."""
    n_same_form: int
    """Likewise, with any UPOS."""
    n_results_upos: int
    """Those with this result and UPOS; or for several words, with the rarest of them."""
    n_results: int
    """Likewise, in this very case and with any UPOS."""
    n_edits_tag: int
    """The forms with this tag that took the edit."""
    n_edits_upos: int


class Memory:
    """The examples, indexed for proposing candidates."""

    def __init__(self, examples: Examples, scripts: dict[Triple, Script]) -> None:
        self.examples, self._scripts = examples, scripts
        self.results: dict[tuple[str, str], list[str]] = {}
        """By form and tag, the commonest first."""
        self._by_small: dict[str, list[tuple[Script, int]]] = {}
        self._n_results: dict[str | tuple[str, str], int] = defaultdict(int)
        for example, count in examples.most_common():
            form, tag, result = example
            script = scripts[example]
            self.results.setdefault((form, tag), []).append(result)
            self._by_small.setdefault(script.small, []).append((script, count))
            for word in result.split(SEPARATOR):
                self._n_results[word] += count
                self._n_results[script.upos, word.lower()] += count

        own = [scripts[example] for example in examples]
        self._n_edits_tag = Counter((example[1], script.edit) for example, script in zip(examples, own, strict=True))
        distinct = dict.fromkeys((script.upos, script.edit, script.small) for script in own)
        self._n_edits_upos = Counter(each[:2] for each in distinct)
        self._by_cut: dict[tuple[str, str], list[tuple[Edit, int]]] = {}
        self._cut_lengths: dict[str, set[int]] = {}
        for (upos, edit), count in self._n_edits_upos.items():
            if count >= FEWEST_FORMS and edit != NO_EDIT and len(edit.cut_front + edit.cut_back) <= LONGEST_CUT:
                self._cut_lengths.setdefault(upos, set()).add(len(edit.cut_back))
                self._by_cut.setdefault((upos, edit.cut_back), []).append((edit, count))
        self._casings: dict[tuple[str, Casing, bool], list[Casing]] = {}
        totals = Counter(script.casing_context for script in own)
        for (context, casing), count in Counter((script.casing_context, script.casing) for script in own).most_common():
            if casing is not None and count >= LEAST_CASING_SHARE * totals[context]:
                self._casings.setdefault(context, []).append(casing)

    def proposals(self, form: str, tag: str) -> dict[str, tuple[Edit, int]]:
        """Each result that the form may have, with its edit and casing."""
        if known := self.results.get((form, tag)):
            scripts = (self._scripts[form, tag, result] for result in known)
            return {result: (each.edit, each.casing or 0) for result, each in zip(known, scripts, strict=True)}
        small, upos, case = lower(form), upos_of(tag), case_of(form)
        edits = {small: NO_EDIT}
        for script, _ in self._by_small.get(small, ()):
            edits[script.edited] = script.edit
        for _, edited, edit in self._likely_edits(small, tag, upos):
            edits.setdefault(edited, edit)
        found: dict[str, tuple[Edit, int]] = {}
        for edited, edit in edits.items():
            for casing in self._casings.get((upos, case, SEPARATOR in edited), [Casing.KEEP]):
                found.setdefault(recase(edited, form, casing), (edit, casing))
        return found

    def _likely_edits(self, small: str, tag: str, upos: str) -> list[tuple[float, str, Edit]]:
        ranked = []
        for n_cut in self._cut_lengths.get(upos, ()):
            for edit, n_forms in self._by_cut.get((upos, small[-n_cut:] if n_cut else ""), ()):
                if (edited := edit.apply(small)) and _is_well_formed(edited):
                    # Forms with the very tag say most, and an edit that fits more letters fits fewer forms by chance.
                    support = self._n_edits_tag.get((tag, edit), 0) + n_forms / 20
                    ranked.append((-support * 3 ** (n_cut + len(edit.cut_front)), edited, edit))
        return sorted(ranked)[:MOST_EDITS]

    def describe(self, form: str, tag: str, proposals: dict[str, tuple[Edit, int]]) -> list[Facts]:
        upos, seen, count_result = upos_of(tag), self._by_small.get(lower(form), ()), self._n_results.get
        described = []
        for result, (edit, casing) in proposals.items():
            edited, n_same_upos, n_same_form = lower(result), 0, 0
            for script, count in seen:
                if script.edited == edited:
                    n_same_form += count
                    n_same_upos += count * (script.upos == upos)
            rarest = result
            if SEPARATOR in result:
                rarest = min(result.split(SEPARATOR), key=lambda word: count_result(word, 0))
            facts = (
                _edit_key(edit),
                casing,
                len(edit.cut_front) + len(edit.cut_back),
                self.examples.get((form, tag, result), 0),
                n_same_upos,
                n_same_form,
                count_result((upos, rarest.lower()), 0),
                count_result(rarest, 0),
                self._n_edits_tag.get((tag, edit), 0),
                self._n_edits_upos.get((upos, edit), 0),
            )
            described.append(Facts._make(facts))
        return described


@lru_cache(maxsize=1 << 14)
def _edit_key(edit: Edit) -> int:
    return key_of("\n".join(edit))


def _is_well_formed(edited: str) -> bool:
    """A form may hold a space, which an edit must not leave at the edge of a word, nor in a multiword token."""
    return " " not in edited or (SEPARATOR not in edited and edited == " ".join(edited.split()))
