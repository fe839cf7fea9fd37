from collections.abc import Iterable
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

class WordCoder:
    @property
    def index(self) -> dict[Any, int]: ...
    @property
    def size(self) -> int: ...
    def add(self, values: Iterable[Any]) -> None: ...
    def codes(self) -> NDArray[np.int32]: ...

def tagged_sentences(
    words: list[str],
    word_codes: NDArray[np.int32],
    tags: list[str],
    tag_codes: NDArray[np.int32],
    start: NDArray[np.int64],
) -> list[list[tuple[str, str]]]: ...

class Transform(IntEnum):
    WORD = 0
    LOWER = 1
    PREFIX = 2
    SUFFIX = 3
    SHAPE = 4
    CAPITAL = 5

def spell(transform: Transform, length: int, words: list[str]) -> list[str]: ...

class Speller:
    def __init__(
        self, spellings: list[tuple[Transform, int, tuple[Any, ...]]], index: dict[str, int], table: NDArray[np.int32]
    ) -> None: ...
    def read(self, words: list[str]) -> NDArray[np.int32]: ...
    def write(self, words: list[str], codes: NDArray[np.int32]) -> None: ...

def window_sets(
    codes: NDArray[np.int32], n_codes: int, low: NDArray[np.int64], high: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int32]]: ...
