"""Subtrees under trial, and what each is worth to a tree whose leaves are limited."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.optimize.budget import Profiles, merge_profiles, subtree_ends
from dtcore.kernels.optimize.explorer import Ask

Outline: TypeAlias = list[Ask | None]
"""A subtree's nodes in preorder, "no" before "yes". A leaf is None."""


@dataclass(frozen=True, eq=False, repr=False)
class Subtree:
    """Under a limit on the leaves it may have splits to spare, since only its best pruning counts."""

    outline: Outline
    gains: NDArray[np.float64]

    @property
    def n_splits(self) -> int:
        return len(self.outline) // 2

    @cached_property
    def is_split(self) -> NDArray[np.bool_]:
        return np.array([ask is not None for ask in self.outline])

    @cached_property
    def ends(self) -> NDArray[np.int32]:
        """For each node, the place after the last one below it."""
        return subtree_ends(self.is_split)

    def branches(self) -> tuple["Subtree", "Subtree"]:
        yes = self.ends[1]
        return Subtree(self.outline[1:yes], self.gains[1:yes]), Subtree(self.outline[yes:], self.gains[yes:])

    def with_branches(self, no: "Subtree", yes: "Subtree") -> "Subtree":
        return Subtree(
            self.outline[:1] + no.outline + yes.outline, np.concatenate((self.gains[:1], no.gains, yes.gains))
        )

    def profiles(self, n_splits: int) -> Profiles:
        return Profiles(self.ends, self.gains, n_splits)

    def pruned(self, n_splits: int | None) -> "Subtree":
        """The best part with at most so many splits. It has none that gains nothing together with those below it."""
        if n_splits is not None:
            return self._keeping(self.profiles(n_splits).best_splits(n_splits))
        gained = np.append(0, np.cumsum(self.gains > 0))
        return self._keeping(gained[self.ends] > gained[:-1])

    def without_twigs(self) -> "Subtree":
        """Without the splits whose children are both leaves."""
        return self._keeping(self.ends - np.arange(len(self.ends)) > 3)

    def _keeping(self, splits: NDArray[np.bool_]) -> "Subtree":
        """`splits` marks no node without its parent."""
        at = np.flatnonzero(splits)
        places = np.sort(np.concatenate(([0], at + 1, self.ends[at + 1]))).tolist()
        return Subtree([self.outline[i] if splits[i] else None for i in places], (self.gains * splits)[places])


class Budget(NamedTuple):
    """The splits that a subtree shares with the rest of the tree, its ancestors aside."""

    n_splits: int | None
    """None if the leaves are not limited."""
    elsewhere: NDArray[np.float64] = np.zeros(1)
    """The most that the rest gains with 0, 1, 2... of them."""

    def worth(self, subtree: Subtree) -> float:
        """What the subtree and the rest gain, with the splits shared out as well as can be."""
        return float(subtree.gains.sum() if self.n_splits is None else self._worth_by_share(subtree).max())

    def share(self, subtree: Subtree) -> int | None:
        """The splits that the subtree then gets."""
        return None if self.n_splits is None else int(self._worth_by_share(subtree).argmax())

    def pruned(self, subtree: Subtree) -> Subtree:
        """The part of the subtree that would be kept."""
        return subtree.pruned(self.share(subtree))

    def _worth_by_share(self, subtree: Subtree) -> NDArray[np.float64]:
        assert self.n_splits is not None
        own = subtree.profiles(self.n_splits).at(0)
        return own + self.elsewhere.take(self.n_splits - np.arange(len(own)), mode="clip")

    def below(self, sibling: Subtree) -> "Budget":
        """The budget of one branch of the subtree's first split."""
        if self.n_splits is None:
            return self
        profile = sibling.profiles(self.n_splits - 1).at(0)
        return Budget(self.n_splits - 1, merge_profiles(self.elsewhere, profile, self.n_splits))

    def scaled(self, factor: float) -> "Budget":
        """For a subtree that is judged on this share of its rows."""
        return Budget(self.n_splits, self.elsewhere * factor)
