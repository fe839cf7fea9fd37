"""The tokens that a text might be cut into, which tell most where no spaces part words.

A unit is what lies between two gaps at which a token may begin: a character in Chinese, a syllable in Vietnamese, and
in English most often a whole word. A token is one unit or several.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.models.saved import take
from dtcore.nlp.annotating.characters import Characters
from dtcore.nlp.annotating.tally import Tally
from dtcore.nlp.corpus import Offsets
from dtcore.nlp.statistics import Keys

MOST_UNITS = 5
"""In a token of the lattice. The trees can still make longer ones."""
N_ROLES = 4
MIDDLE, FIRST, LAST, ALONE = range(N_ROLES)
"""The roles of a unit in its token."""
N_UPOS = 7
"""Units are counted by the commonest parts of speech, and the others together."""
NEW_TOKEN_WEIGHT, NEW_SINGLE_WEIGHT = 0.5, 0.15
"""Of a token's chance by its units' roles, beside its chance by its count. Few unknown words are single units."""
DISCOUNT = 0.3
N_SWEEPS = 8


class Segmented(NamedTuple):
    """A text of training."""

    characters: Characters
    begins: NDArray[np.bool_]
    """Whether a token begins at each visible character."""
    upos: Sequence[str]
    """Of each token."""

    @classmethod
    def of(cls, characters: Characters, starts: Offsets, upos: Sequence[str]) -> "Segmented":
        return cls(characters, np.bincount(starts, minlength=len(characters)) > 0, upos)


def _stretches(characters: Characters, opens: NDArray[np.bool_]) -> tuple[Offsets, Offsets, Keys]:
    """The start, stop and key of each stretch that a marked character opens."""
    start = np.flatnonzero(opens)
    stop = np.append(start[1:], len(characters))
    return start, stop, characters.spelling_keys(start, stop)


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Counts by spelling."""

    tokens: Tally
    roles: Tally
    """Of units."""
    upos: Tally
    """Of the tokens that units stood in."""

    @classmethod
    def by_fold(
        cls, folds: Sequence[Segmented], opens_unit: Sequence[NDArray[np.bool_]]
    ) -> tuple["Lexicon", list["Lexicon"]]:
        """That of all the folds, and for each fold that of the others."""
        commonest = Counter(upos for fold in folds for upos in fold.upos).most_common(N_UPOS - 1)
        code_of = {upos: code for code, (upos, _) in enumerate(commonest, 1)}
        tokens, units, roles, upos = [], [], [], []
        for fold, opens in zip(folds, opens_unit, strict=True):
            tokens.append(_stretches(fold.characters, fold.begins)[2])
            start, stop, keys = _stretches(fold.characters, opens)
            units.append(keys)
            roles.append(FIRST * fold.begins[start] + LAST * np.append(fold.begins, True)[stop])
            upos.append(np.take([code_of.get(each, 0) for each in fold.upos], np.cumsum(fold.begins)[start] - 1))
        all_tokens, other_tokens = Tally.by_fold(tokens, [np.array(0)] * len(folds), 1)
        all_roles, other_roles = Tally.by_fold(units, roles, N_ROLES)
        all_upos, other_upos = Tally.by_fold(units, upos, N_UPOS)
        return cls(all_tokens, all_roles, all_upos), list(map(cls, other_tokens, other_roles, other_upos))

    @cached_property
    def n_tokens(self) -> int:
        return int(self.tokens.counts.sum()) + 1

    @cached_property
    def role_counts(self) -> NDArray[np.int64]:
        return np.asarray(self.roles.counts.sum(axis=1) + 1)

    def state(self) -> dict[str, Any]:
        return {"tokens": self.tokens.state(), "roles": self.roles.state(), "upos": self.upos.state()}

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> "Lexicon":
        widths = {"tokens": 1, "roles": N_ROLES, "upos": N_UPOS}
        return cls(*(Tally.restore(take(state, name, dict), width) for name, width in widths.items()))


class Lattice:
    """Holds only the units beside a doubtful gap. No token reaches out of a group, which sure gaps enclose."""

    def __init__(
        self, characters: Characters, is_sure: NDArray[np.bool_], is_doubtful: NDArray[np.bool_], lexicon: Lexicon
    ) -> None:
        self.lexicon = lexicon
        start, stop, keys = _stretches(characters, is_sure | is_doubtful)
        kept = is_doubtful[start] | np.append(is_doubtful, False)[stop]
        self._start, stop, self._keys = start[kept], stop[kept], keys[kept]
        self._group = np.cumsum(is_sure[self._start])

        role_counts = lexicon.roles.look_up(self._keys)
        self._n_met = role_counts.sum(axis=0)
        self._roles = (role_counts + lexicon.role_counts[:, None] / lexicon.role_counts.sum()) / (self._n_met + 1)
        """roles x units: how likely each is."""
        self._counts = np.zeros((MOST_UNITS, len(stop)), np.int32)
        """[n - 1, i] is how often the n units from i on were a token."""
        weights = np.zeros(self._counts.shape)
        """Likewise, the chance of that token, over that of its units one by one."""
        unit_shares = (self._n_met + 1) / lexicon.role_counts.sum()
        opening, by_chance = self._roles[FIRST], unit_shares
        for n in range(1, min(MOST_UNITS, len(stop)) + 1):
            firsts, lasts = slice(len(stop) - n + 1), slice(n - 1, None)
            if n == 1:
                as_new = NEW_SINGLE_WEIGHT * self._roles[ALONE]
            else:
                as_new = NEW_TOKEN_WEIGHT * opening[firsts] * self._roles[LAST, lasts]
                opening, by_chance = (
                    opening[firsts] * self._roles[MIDDLE, lasts],
                    by_chance[firsts] * unit_shares[lasts],
                )
            fits = self._group[firsts] == self._group[lasts]
            counts = fits * lexicon.tokens.look_up(characters.spelling_keys(self._start[firsts], stop[lasts]))[0]
            self._counts[n - 1, firsts] = counts
            weights[n - 1, firsts] = fits * as_new + np.maximum(counts - DISCOUNT, 0) / lexicon.n_tokens / by_chance
        self._chance_to_begin = chances_to_begin(weights)

    def numbers(self, gaps: Offsets) -> list[NDArray[Any]]:
        """What the trees are told of doubtful gaps."""
        unit = np.searchsorted(self._start, gaps)

        nearby = unit + np.arange(-MOST_UNITS, 2)[:, None]
        is_in_group = (
            (nearby >= 0) & (nearby < len(self._group)) & (self._group.take(nearby, mode="clip") == self._group[unit])
        )

        def near(values: NDArray[Any], offset: int, outside: float) -> NDArray[Any]:
            row = MOST_UNITS + offset
            return np.where(is_in_group[row], values.take(nearby[row], axis=-1, mode="clip"), outside)

        by_start = {offset: near(self._counts, offset, 0) for offset in range(-MOST_UNITS, 1)}
        lengths = range(1, MOST_UNITS + 1)
        ending = np.max([n * (by_start[-n][n - 1] > 0) for n in lengths], axis=0)
        beginning = np.max([n * (by_start[0][n - 1] > 0) for n in lengths], axis=0)
        crossing = np.max([n * (by_start[-back][n - 1] > 0) for n in lengths for back in range(1, n)], axis=0)
        upos = self.lexicon.upos.look_up(self._keys[[unit - 1, unit]])
        return [
            *(near(self._chance_to_begin, offset, 1) for offset in (-1, 0, 1)),
            *(role for offset in (-2, -1, 0, 1) for role in near(self._roles, offset, -1)[FIRST:]),
            *(near(self._n_met, offset, -1) for offset in (-1, 0)),
            *((upos + 1 / N_UPOS) / (upos.sum(axis=0) + 1)).reshape(2 * N_UPOS, len(gaps)),
            *(by_start[offset][1] for offset in (-2, -1, 0)),
            *(ending, beginning, crossing, crossing - np.maximum(ending, beginning)),
        ]


def chances_to_begin(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each unit, the share of all the ways to cut the text in which a token begins there.

    weights[n - 1, i] is that of the token of n units from i on, and a way weighs the product of its tokens' weights.
    This is the forward-backward algorithm.
    """
    n_units = weights.shape[1]
    by_last = np.array([_later(row, n) for n, row in enumerate(weights)])
    forward, backward = _growth(by_last), _growth(weights[:, ::-1])[::-1]
    crossing, before = np.zeros(n_units), np.ones(n_units)
    for n_before in range(1, len(weights)):
        before = before * _later(forward, n_before, 1)
        after = np.ones(n_units)
        for n_after in range(1, len(weights) - n_before + 1):
            after = after * _later(backward[::-1], n_after - 1, 1)[::-1]
            crossing += _later(weights[n_before + n_after - 1], n_before) / (before * after)
    return 1 / (1 + crossing)


def _growth(by_last: NDArray[np.float64]) -> NDArray[np.float64]:
    """By what factor each unit raises the weight of all the ways to cut the text up to it.

    A factor depends on those before it. Each sweep brings in one more of them, and the far ones hardly matter.
    """
    growth: NDArray[np.float64] = by_last[0]
    for _ in range(min(N_SWEEPS, len(growth) - 1)):
        total, padded = np.zeros(len(growth)), np.concatenate([np.ones(len(by_last)), growth])
        for n_before in reversed(range(1, len(by_last))):
            total = (total + by_last[n_before]) / padded[len(by_last) - n_before : -n_before]
        growth = by_last[0] + total
    return growth


def _later(values: NDArray[np.float64], n: int, fill: float = 0) -> NDArray[np.float64]:
    """Each value, n places later."""
    moved = np.full(len(values), float(fill))
    moved[n:] = values[: max(len(values) - n, 0)]
    return moved
