"""What the trees, the n-gram model and the cache have in common."""

from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.nlp.corpus import Offsets
from dtcore.nlp.lm.events import Events

Matrix: TypeAlias = NDArray[np.float64]


class Terms(NamedTuple):
    """A source's distribution is a sum of terms, such as one for each order of n-gram. Arrays have a row an event."""

    mass: Matrix
    """Each term's sum over the vocabulary. Like `clues`, it depends on the history alone."""
    share: Matrix
    """What each term gives to the row's word."""
    clues: Matrix
    """Whatever else tells how far the terms can be trusted."""


class Source(Protocol):
    def terms(self, events: Events, rows: Offsets) -> Terms:
        """The terms of consecutive rows."""

    def add_distribution(self, events: Events, row: int, factors: Matrix, out: Matrix) -> None:
        """Add each of one row's terms, times its factor, to an array over the vocabulary."""


def join_terms(parts: list[Terms], axis: int) -> Terms:
    """Those of several sources (axis 1), or of several runs of rows (axis 0)."""
    return Terms(*(np.concatenate(arrays, axis) for arrays in zip(*parts, strict=True)))
