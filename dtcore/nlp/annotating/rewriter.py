"""Chooses among a form's candidates. One Rewriter finds lemmas, and another the words of multiword tokens."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import starts, take_runs
from dtcore.models.saved import require, take
from dtcore.nlp.annotating.candidates import Examples, Facts, Memory, find_scripts
from dtcore.nlp.annotating.characters import lower
from dtcore.nlp.annotating.edits import SEPARATOR, case_of
from dtcore.nlp.annotating.judge import CASES_PER_CALL, Answered, Cases, Judge, Learning
from dtcore.nlp.annotating.neighbours import each
from dtcore.nlp.annotating.stored import counts_from_state, counts_state
from dtcore.nlp.annotating.tags import upos_of
from dtcore.nlp.annotating.tally import joint_key
from dtcore.nlp.corpus import Offsets, TokenColumn
from dtcore.nlp.statistics import key_of
from dtcore.threads import row_chunks
from dtcore.tree.validate import owners

N_ENDINGS, N_BEGINNINGS = 5, 3
_SPELLING_WIDTH = 5 + N_ENDINGS + N_BEGINNINGS


class Forms(NamedTuple):
    """What is to be rewritten."""

    forms: TokenColumn
    tags: TokenColumn
    surroundings: Callable[[Offsets], list[NDArray[Any]]]
    """For some of the tokens, the keys of contexts beyond the token itself."""


Rewritten: TypeAlias = tuple[Forms, Sequence[str]]
"""Forms of training, and each one's true result."""


class Choices:
    """The candidates of some tokens. They are found once for each item: a distinct pair of a form and a tag."""

    def __init__(self, given: Forms, memory: Memory) -> None:
        self._surroundings, n_tags = given.surroundings, len(given.tags.values)
        pairs, self._item = np.unique(given.forms.codes * np.int64(n_tags) + given.tags.codes, return_inverse=True)
        forms, tags = (
            each(TokenColumn(given.forms.values, pairs // n_tags)),
            each(TokenColumn(given.tags.values, pairs % n_tags)),
        )
        known = list(map(memory.results.get, zip(forms, tags, strict=True)))
        self._results = [results[0] if results else "" for results in known]
        """Each item's first candidate; then all the candidates of the items that have several."""
        facts: list[Facts] = []
        spellings, n_candidates = [], np.zeros(len(pairs), np.int64)
        for item in [item for item, results in enumerate(known) if not results or len(results) > 1]:
            proposals = memory.proposals(forms[item], tags[item])
            self._results[item] = next(iter(proposals))
            if len(proposals) > 1:
                self._results += proposals
                facts += memory.describe(forms[item], tags[item], proposals)
                spellings.append(_spelling(forms[item], tags[item], bool(known[item])))
                n_candidates[item] = len(proposals)
        self._n_items, self._start = len(pairs), starts(n_candidates)
        self._facts = np.fromiter(chain.from_iterable(facts), np.int64).reshape(-1, len(Facts._fields))
        by_item = np.array(spellings, np.int64).reshape(-1, _SPELLING_WIDTH)
        self._spellings = by_item.repeat(n_candidates[n_candidates > 0], axis=0)
        self.doubtful: Offsets = np.flatnonzero(n_candidates[self._item])
        """The tokens that have several candidates."""

    def candidates(self, tokens: Offsets) -> tuple[Offsets, Offsets]:
        """For doubtful tokens, where each one's candidates start in a list of them all; and that list."""
        return take_runs(self._start, self._item[tokens])

    def result(self, candidate: int) -> str:
        return self._results[self._n_items + candidate]

    def results(self, chosen: Offsets) -> TokenColumn:
        """For every token, given the candidate that each doubtful one takes."""
        codes = self._item.astype(np.int32)
        codes[self.doubtful] = self._n_items + chosen
        return TokenColumn(self._results, codes)

    def cases(self, tokens: Offsets) -> Cases:
        """A case for each candidate of each token."""
        start, candidates = self.candidates(tokens)
        n_candidates, owner = owners(start)
        edit, casing, n_cut, *counts = self._facts[candidates].T
        known_form, tag, upos, case, length, *affixes = self._spellings[candidates].T
        contexts = [
            joint_key(edit, tag),
            joint_key(edit, known_form),
            *(joint_key(edit, upos, affix) for affix in affixes),
            *(joint_key(edit, tag, ending) for ending in affixes[:3]),
            joint_key(casing, case, tag),
            joint_key(casing, case, upos, affixes[2]),
            *(joint_key(edit, casing, known_form, keys[owner]) for keys in self._surroundings(tokens)),
        ]
        # A candidate is judged alone, so it is told how far the best of its rivals is ahead.
        shares = [(each + 0.5) / (np.maximum.reduceat(each, start[:-1])[owner] + 0.5) for each in counts]
        return Cases.of(contexts, [*counts, *shares, n_cut, casing, case, length, n_candidates[owner]])


def _spelling(form: str, tag: str, is_known: bool) -> list[int]:
    small = lower(form)
    affixes = [small[-n:] for n in range(1, N_ENDINGS + 1)] + [small[:n] for n in range(1, N_BEGINNINGS + 1)]
    return [*map(key_of, (small * is_known, tag, upos_of(tag))), case_of(form), len(form), *map(key_of, affixes)]


@dataclass(frozen=True, eq=False)
class Rewriter:
    memory: Memory
    judge: Judge

    @classmethod
    def learn(cls, folds: Sequence[Rewritten], heldout: Rewritten | None, learning: Learning) -> "Rewriter":
        """Each fold gets its candidates from the examples of the others."""
        own = [Counter(zip(each(given.forms), each(given.tags), results, strict=True)) for given, results in folds]
        examples: Examples = sum(own, Counter())
        scripts = find_scripts(examples)
        memory = Memory(examples, scripts)
        answered = [
            _answered(*fold, Memory(examples - counts, scripts)) for fold, counts in zip(folds, own, strict=True)
        ]
        return cls(memory, Judge.learn(answered, None if heldout is None else _answered(*heldout, memory), learning))

    def rewrite(self, given: Forms, n_threads: int) -> TokenColumn:
        choices = Choices(given, self.memory)
        chosen = np.empty(len(choices.doubtful), np.int64)
        for rows in row_chunks(len(chosen), CASES_PER_CALL // 4):
            start, candidates = choices.candidates(choices.doubtful[rows])
            scores = self.judge.log_odds(choices.cases(choices.doubtful[rows]), n_threads)
            chosen[rows] = candidates[_first_best(scores, start)]
        return choices.results(chosen)

    def state(self) -> dict[str, Any]:
        return {"examples": counts_state(self.memory.examples), "judge": self.judge.state()}

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> "Rewriter":
        examples = counts_from_state(take(state, "examples", dict))
        words = (word for _, _, result in examples for word in result.split(SEPARATOR))
        require(all(word and word == " ".join(word.split()) for word in words), "examples")
        return cls(Memory(examples, find_scripts(examples)), Judge.restore(take(state, "judge", dict)))


def _answered(given: Forms, results: Sequence[str], memory: Memory) -> Answered:
    choices = Choices(given, memory)
    start, candidates = choices.candidates(choices.doubtful)
    tokens = choices.doubtful.repeat(np.diff(start)).tolist()
    answers = [choices.result(k) == results[token] for k, token in zip(candidates.tolist(), tokens, strict=True)]
    return Answered(choices.cases(choices.doubtful), np.array(answers, bool))


def _first_best(scores: NDArray[np.float64], start: Offsets) -> Offsets:
    """The place of the highest score in each run start[i]:start[i + 1]."""
    return np.lexsort((-scores, owners(start)[1]))[start[:-1]]
