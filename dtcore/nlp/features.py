"""Tokens' feature dicts, as a column for each key."""

import math
import numbers
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.kernels.text.words import WordCoder

MAX_KEYS = 1000
ABSENT, NOT_A_NUMBER = "<absent>", "<nan>"


@dataclass(frozen=True)
class FeatureColumn:
    """Token i has values[codes[i]]. True is 1; False, None and a lacking key are 0, as in CRFsuite. NaN is missing."""

    key: str
    values: list[str | float]
    codes: NDArray[np.int32]

    @classmethod
    def absent(cls, key: str, n_tokens: int) -> "FeatureColumn":
        return cls(key, [0.0], np.zeros(n_tokens, np.int32))

    @property
    def has_strings(self) -> bool:
        return any(isinstance(value, str) for value in self.values)

    def numbers(self) -> NDArray[np.float64]:
        """Of `values`."""
        if self.has_strings:
            text = next(value for value in self.values if isinstance(value, str))
            raise TypeError(f"the feature {self.key!r} held only numbers in training, and here it holds {text!r:.60}")
        return np.array(self.values, np.float64)

    def levels(self, edges: Sequence[float] | None) -> list[str]:
        """Each of `values` as a category: its text, or with `edges` the name of its interval."""
        if edges is None:
            return [each if isinstance(each, str) else repr(each) if each else ABSENT for each in self.values]
        places = (-1 if math.isnan(each) else bisect_left(edges, each) for each in self.numbers().tolist())
        return [NOT_A_NUMBER if k < 0 else f"<= {edges[k]!r}" if k < len(edges) else "highest" for k in places]


class FeatureCoder:
    """Keeps 4 bytes for each token and key."""

    def __init__(self) -> None:
        self._coders: dict[str, WordCoder] = {}
        self._size = 0

    def add(self, dicts: Sequence[Any], sentence: int) -> None:
        if not all(map(isinstance, dicts, repeat(dict))) and not all(map(isinstance, dicts, repeat(Mapping))):
            raise TypeError(f"sentence {sentence}: like the first token, each must have a dict of features, even {{}}")
        for key in dict.fromkeys(chain.from_iterable(dicts)):
            if key not in self._coders:
                self._open(key, sentence)
        for key, coder in self._coders.items():
            try:
                coder.add([each.get(key) for each in dicts])
            except TypeError:
                raise _bad_value(key, "a collection") from None
        self._size += len(dicts)

    def _open(self, key: object, sentence: int) -> None:
        if not isinstance(key, str):
            raise TypeError(f"sentence {sentence}: a feature's key must be a string, not {key!r:.60}")
        if len(self._coders) == MAX_KEYS:
            raise ValueError(
                f"the features have over {MAX_KEYS:,} different keys, such as {key!r:.60}; give a category as a "
                "value, {'suffix': 'ing'}, and not as a key, {'suffix=ing': True}"
            )
        self._coders[key] = WordCoder()
        self._coders[key].add(repeat(None, self._size))

    def columns(self) -> dict[str, FeatureColumn]:
        """In the order of the keys, so that the order within the dicts changes nothing."""
        return {
            str.__str__(key): FeatureColumn(key, [_plain(key, value) for value in coder.index], coder.codes())
            for key, coder in sorted(self._coders.items())
        }


def _plain(key: str, value: Any) -> str | float:
    if isinstance(value, str):
        return str.__str__(value)
    if value is None:
        return 0.0
    if not isinstance(value, numbers.Real | np.bool_):
        raise _bad_value(key, f"{value!r:.60}")
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    if math.isinf(number):
        raise ValueError(f"the feature {key!r} is infinite; use a finite number, or NaN for a missing one")
    return number


def _bad_value(key: str, found: str) -> TypeError:
    return TypeError(f"the feature {key!r} must be a string, a number, True, False or None, not {found}")
