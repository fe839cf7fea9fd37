"""A file's cells as text, held compactly until each column's kind is known."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dtcore.data.files.text import FileError, Source, place, shown

MAX_COLUMNS = 200_000
# A chunk of rows fits the processor's cache; the open blocks of all columns hold about 30 MB of strings.
_CHUNK_CELLS = 20_000
_OPEN_TEXTS = 250_000

Clean: TypeAlias = Callable[[str], str | None]
"""A cell as written to its text, or to None if it is missing."""
Rows: TypeAlias = Iterable[tuple[int, list[str]]]
"""Line numbers and cells."""


@dataclass(frozen=True)
class Field:
    """A column as the file declares it. Without a kind, the cells decide."""

    name: str
    kind: Literal["numeric", "categorical", "datetime"] | None = None
    levels: tuple[str, ...] | None = None
    date_format: str | None = None


@dataclass(frozen=True)
class Block:
    """Consecutive cells of a column: their texts joined by NUL, and each cell's position among them."""

    joined: str
    codes: NDArray[Any]

    def texts(self) -> list[str]:
        return self.joined.split("\0")


@dataclass
class TextColumn:
    source: Source
    field: Field
    clean: Clean
    lines: "array[int] | None"
    """Each row's line, in a file that has lines."""
    blocks: list[Block]

    def __len__(self) -> int:
        return sum(len(block.codes) for block in self.blocks)

    def cleaned(self) -> Iterator[tuple[list[str | None], NDArray[Any]]]:
        """Each block's texts and codes."""
        for block in self.blocks:
            yield list(map(self.clean, block.texts())), block.codes

    def cite(self, wanted: Callable[[str], object]) -> str:
        """The start of a message about the first cell for which `wanted` holds."""
        start = 0
        for texts, codes in self.cleaned():
            hits = np.array([text is not None and bool(wanted(text)) for text in texts])[codes]
            if hits.any():
                row = int(hits.argmax())
                where = f"{place(self.source)}, row {start + row + 1}"
                if self.lines is not None:
                    where = place(self.source, self.lines[start + row])
                return f"{where}: column {shown(self.field.name)} holds {shown(texts[codes[row]])}"
            start += len(codes)
        return f"{place(self.source)}: column {shown(self.field.name)} holds a cell"


class _OpenBlock:
    """The end of a column, not yet made a Block."""

    def __init__(self, column: TextColumn, most_texts: int) -> None:
        self.column, self._most_texts = column, most_texts
        self._repeats = True
        self._reset()

    def _reset(self) -> None:
        self._positions: defaultdict[str, int] = defaultdict(count().__next__)
        self._codes = bytearray()
        self._joined: list[str] = []
        self._n_cells = 0

    def extend(self, cells: list[str]) -> None:
        self._n_cells += len(cells)
        if self._repeats:
            self._codes += np.fromiter(map(self._positions.__getitem__, cells), np.int32, len(cells)).data
        elif cells:
            self._joined.append("\0".join(cells))
        if (len(self._positions) if self._repeats else self._n_cells) > self._most_texts:
            self.close()

    def close(self) -> None:
        if not self._n_cells:
            return
        if self._repeats:
            codes = np.frombuffer(self._codes, np.int32).astype(np.min_scalar_type(len(self._positions)))
            self.column.blocks.append(Block("\0".join(self._positions), codes))
            # Looking for repeats among measurements would cost more than parsing them all.
            self._repeats = len(self._positions) < 0.9 * self._n_cells
        else:
            codes = np.arange(self._n_cells, dtype=np.min_scalar_type(self._n_cells))
            self.column.blocks.append(Block("\0".join(self._joined), codes))
        self._reset()


def check_names(where: str, names: list[str]) -> None:
    if len(names) > MAX_COLUMNS:
        raise FileError(f"{where}: {len(names):,} columns, over the limit of {MAX_COLUMNS:,}")
    seen = set()
    for name in names:
        if name in seen:
            raise FileError(f"{where}: two columns are named {shown(name)}")
        seen.add(name)


def collect(source: Source, fields: list[Field], rows: Rows, clean: Clean) -> list[TextColumn]:
    """Turn rows, each with one cell a field, into columns."""
    width = len(fields)
    lines = array("q")
    chunk_size, most_texts = max(_CHUNK_CELLS, 32 * width), max(64, _OPEN_TEXTS // width)
    blocks = [_OpenBlock(TextColumn(source, declared, clean, lines, []), most_texts) for declared in fields]
    chunk: list[str] = []

    def take_chunk() -> None:
        for position, block in enumerate(blocks):
            block.extend(chunk[position::width])
        chunk.clear()

    for line, cells in rows:
        lines.append(line)
        chunk.extend(cells)
        if len(chunk) >= chunk_size:
            take_chunk()
    take_chunk()
    for block in blocks:
        block.close()
    return [block.column for block in blocks]


def ragged(source: Source, line: int, expected: int, found: int, hint: str = "") -> FileError:
    return FileError(f"{place(source, line)}: expected {expected} cells, found {found}{hint}")
