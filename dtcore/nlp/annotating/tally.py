"""Counts of outcomes by 64-bit key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.models.saved import require, take
from dtcore.nlp.statistics import Keys, find_keys, join_keys

FEWEST_TO_RULE_OUT = 20


def joint_key(*parts: NDArray[Any]) -> Keys:
    """One key for several keys or codes of each case."""
    return join_keys(enumerate(parts), len(parts[0]))


@dataclass(frozen=True, eq=False)
class Tally:
    keys: Keys
    """Rising. The first is 0, so that there is always one."""
    counts: NDArray[np.int32]
    """outcomes x keys."""

    @classmethod
    def by_fold(
        cls, keys: Sequence[Keys], outcomes: Sequence[NDArray[Any]], n_outcomes: int
    ) -> tuple["Tally", list["Tally"]]:
        """The tally of all the folds, and for each fold that of the others. Outcomes are broadcast to their keys."""
        every = np.concatenate([np.zeros(1, np.uint64), *(each.ravel() for each in keys)])
        distinct, places = np.unique(every, return_inverse=True)
        own, first = [], 1
        for fold_keys, fold_outcomes in zip(keys, outcomes, strict=True):
            at = places[first : first + fold_keys.size].reshape(fold_keys.shape)
            cells = (fold_outcomes.astype(np.int64) * len(distinct) + at).ravel()
            own.append(
                np.bincount(cells, minlength=n_outcomes * len(distinct)).astype(np.int32).reshape(n_outcomes, -1)
            )
            first += fold_keys.size
        whole = sum(own, np.zeros_like(own[0]))
        return cls(distinct, whole), [cls(distinct, np.subtract(whole, counts, out=counts)) for counts in own]

    def look_up(self, keys: Keys) -> NDArray[np.int32]:
        """For each outcome, its counts in the shape of `keys`."""
        at = find_keys(self.keys, keys)
        return self.counts.take(at, axis=1) * (at >= 0)

    def state(self) -> dict[str, Any]:
        return {"keys": self.keys, "counts": self.counts}

    @classmethod
    def restore(cls, state: Mapping[str, Any], n_outcomes: int) -> "Tally":
        keys, counts = take(state, "keys", np.ndarray), take(state, "counts", np.ndarray)
        require(keys.dtype == np.uint64 and keys.ndim == 1 and len(keys) > 0, "contexts")
        require(counts.dtype == np.int32 and counts.shape == (n_outcomes, len(keys)), "counts")
        require(bool((keys[1:] > keys[:-1]).all() and counts.min() >= 0), "counts")
        return cls(keys, counts)


def is_ruled_out(counts: NDArray[np.int32], share: float) -> NDArray[np.bool_]:
    """Of outcomes x cases, those that are no candidate: they had less than this share of enough cases in training."""
    totals = counts.sum(axis=0)
    return np.asarray((counts < share * totals) & (totals >= FEWEST_TO_RULE_OUT))


def is_contradicted(guess: NDArray[np.bool_], counts: NDArray[np.int32]) -> NDArray[np.bool_]:
    """Whether training ever gave the other answer, by the noes and yeses of each case."""
    return np.asarray(np.where(guess, counts[0], counts[1]) > 0)
