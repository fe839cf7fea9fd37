"""Compact forms of arrays, which leave less to deflate: whole numbers in few bytes, and floats without their zeros."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_LEAST_PACKED = 256
"""Shorter arrays would gain nothing."""
_PACKED_TYPES = {"int32": np.int32, "int64": np.int64, "float64": np.float64}
_LIMIT = 2**30


def pack(numbers: NDArray[Any]) -> NDArray[np.uint8]:
    """Bytes x numbers, the low bytes first. Small numbers leave the later rows nearly all 0, which deflates well."""
    width = max(1, (int(numbers.max(initial=0)).bit_length() + 7) // 8)
    return np.ascontiguousarray(numbers.astype("<u4").view(np.uint8).reshape(-1, 4).T[:width])


def is_packed(packed: Any) -> bool:
    """Whether an untrusted value is what `pack` makes of numbers below 2**31."""
    return (
        isinstance(packed, np.ndarray)
        and packed.dtype == np.uint8
        and packed.ndim == 2
        and 1 <= len(packed) <= 4
        and bool((packed[3:] < 128).all())
    )


def join_bytes(packed: NDArray[np.uint8]) -> NDArray[np.int32]:
    """The inverse of `pack`."""
    numbers: NDArray[np.int32] = packed[0].astype(np.int32)
    for place in range(1, len(packed)):
        numbers |= packed[place].astype(np.int32) << 8 * place
    return numbers


class PackedArray(NamedTuple):
    """An array of whole numbers: `least` plus the packed numbers, or plus their running sums if it `rises`."""

    numbers: NDArray[np.uint8]
    least: int
    rises: bool
    dtype: str

    @classmethod
    def of(cls, array: NDArray[Any]) -> "PackedArray | None":
        """None unless the array is long, and comes back bit for bit."""
        if array.ndim != 1 or len(array) < _LEAST_PACKED or array.dtype.name not in _PACKED_TYPES:
            return None
        if array.dtype.kind == "f" and not (np.rint(array[:_LEAST_PACKED]) == array[:_LEAST_PACKED]).all():
            return None
        if not -_LIMIT < (least := array.min()) <= array.max() < _LIMIT:
            return None
        numbers = array.astype(np.int32)
        if array.dtype.kind == "f" and not ((numbers == array) & (np.signbit(array) == (numbers < 0))).all():
            return None
        steps = np.diff(numbers, prepend=np.int32(least))
        rises = bool(steps.min() >= 0)
        return cls(pack(steps if rises else numbers - np.int32(least)), int(least), rises, array.dtype.name)

    @property
    def unpacked_bytes(self) -> int:
        """At most."""
        return 8 * int(np.shape(self.numbers)[-1])

    def unpack(self) -> NDArray[Any]:
        """Its fields may be untrusted."""
        if not (is_packed(self.numbers) and type(self.least) is int and abs(self.least) < _LIMIT):
            raise ValueError("it has a damaged array of packed numbers")
        numbers = join_bytes(self.numbers)
        wide = np.cumsum(numbers, dtype=np.int64) if self.rises else numbers.astype(np.int64)
        return (wide + self.least).astype(_PACKED_TYPES[self.dtype], copy=False)


class SparseArray(NamedTuple):
    """An array of float64, many of which are 0, as the thresholds and gains of leaves are."""

    length: int
    present: NDArray[np.uint8]
    """A bit for each entry, the first in the highest."""
    values: NDArray[np.float64]

    @classmethod
    def of(cls, array: NDArray[Any]) -> "SparseArray | None":
        """None unless the array is long, and a quarter of it is 0."""
        if array.ndim != 1 or len(array) < _LEAST_PACKED or array.dtype != np.float64:
            return None
        present = np.flatnonzero(is_present := array.view(np.int64) != 0)  # -0 is kept.
        return cls(len(array), np.packbits(is_present), array[present]) if 4 * len(present) < 3 * len(array) else None

    @property
    def unpacked_bytes(self) -> int:
        """At most."""
        return 64 * int(np.size(self.present))

    def unpack(self) -> NDArray[np.float64]:
        """Its fields may be untrusted."""
        present = np.flatnonzero(np.unpackbits(self.present))
        if not (
            type(self.length) is int
            and np.shape(self.present) == ((self.length + 7) // 8,)
            and isinstance(self.values, np.ndarray)
            and self.values.shape == present.shape
            and self.values.dtype == np.float64
        ):
            raise ValueError("it has a damaged sparse array")
        array = np.zeros(self.length)
        array[present] = self.values
        return array
