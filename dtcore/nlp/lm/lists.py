"""Rising lists of numbers, and the compact form in which a model file holds them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtcore.data.frame import starts
from dtcore.models.saved import require, take
from dtcore.nlp.corpus import Codes, Offsets
from dtcore.storage.packing import is_packed, join_bytes, pack


def unpack(packed: Any, what: str) -> Codes:
    """The inverse of `pack`, for untrusted input."""
    require(is_packed(packed), what)
    return join_bytes(packed)


class Lists(NamedTuple):
    """List i is items[start[i]:start[i + 1]], which rise."""

    start: NDArray[Any]
    """int64, or in a table of n-grams uint32."""
    items: Codes

    @classmethod
    def of_keys(cls, keys: Offsets, n_lists: int, n_items: int) -> "Lists":
        """From the rising keys list x n_items + item."""
        owners, items = np.divmod(keys, n_items)
        return cls(starts(np.bincount(owners, minlength=n_lists)), items.astype(np.int32))

    @classmethod
    def of_arrays(cls, state: Mapping[str, Any], what: str) -> "Lists":
        """The inverse of `_asdict`, for untrusted input. Only `is_sound` reads the entries."""
        start, items = take(state, "start", np.ndarray), take(state, "items", np.ndarray)
        require(start.dtype == np.uint32 and items.dtype == np.int32 and start.ndim == items.ndim == 1, what)
        return cls(start, items)

    def is_sound(self, n_items: int) -> bool:
        start, items = self
        if not (len(start) and start[0] == 0 and start[-1] == len(items) and (start[1:] >= start[:-1]).all()):
            return False
        may_fall = np.zeros(len(items) + 1, bool)
        may_fall[start] = True
        rises = bool((may_fall[1:-1] | (items[1:] > items[:-1])).all())
        return rises and items.min(initial=0) >= 0 and items.max(initial=-1) < n_items

    def narrowed(self) -> "Lists":
        return Lists(self.start.astype(np.uint32), self.items)

    def sums(self, values: Codes) -> Offsets:
        """Of each list, given a value for each item."""
        sums: Offsets = np.diff(starts(values)[self.start])
        return sums

    def state(self) -> dict[str, Any]:
        """The lists' sizes, and how many numbers each item skips."""
        sizes, gaps = np.diff(self.start), np.diff(self.items, prepend=np.int32(0)) - 1
        first = self.start[:-1][sizes > 0]
        gaps[first] = self.items[first]
        return {"sizes": pack(sizes), "gaps": pack(gaps)}

    @classmethod
    def restore(cls, state: Any, n_lists: int, n_items: int, what: str) -> "Lists":
        """The inverse of `state`, for untrusted input."""
        require(isinstance(state, dict), what)
        sizes, gaps = unpack(state["sizes"], what), unpack(state["gaps"], what)
        start = starts(sizes)
        require(len(sizes) == n_lists and start[-1] == len(gaps), what)
        running = starts(gaps.astype(np.int64) + 1)
        items = running[1:] - np.repeat(running[start[:-1]] + 1, sizes)
        require(items.max(initial=-1) < n_items, what)
        return cls(start, items.astype(np.int32))
