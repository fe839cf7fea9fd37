"""Counts of more rows than memory holds: sorted runs, spooled and merged."""

from collections.abc import Iterable, Iterator

import numpy as np

from dtcore.kernels.lm.runs import RunMerger
from dtcore.nlp.corpus import Codes
from dtcore.nlp.lm.workspace import Spool, Workspace

MAX_FAN_IN = 256
"""More runs than this are merged in several rounds, so that each can have a block worth reading."""


class Runs:
    """Each is distinct rows of `width` cells in rising order, with a count after each row, as `sorted_run` gives."""

    def __init__(self, workspace: Workspace, width: int) -> None:
        self._workspace, self._width = workspace, width
        self._spool = Spool(workspace, np.int32)
        self._bounds: list[tuple[int, int]] = []

    def __len__(self) -> int:
        """The rows of all the runs."""
        return self._spool.size // (self._width + 1)

    def add(self, blocks: Iterable[Codes]) -> None:
        """One run."""
        first = len(self)
        for block in blocks:
            self._spool.append(block)
        self._bounds.append((first, len(self)))

    def merge_down_to(self, n_runs: int) -> None:
        while len(self._bounds) > n_runs:
            fewer = Runs(self._workspace, self._width)
            for first in range(0, len(self._bounds), MAX_FAN_IN):
                fewer.add(self._merge(self._bounds[first : first + MAX_FAN_IN]))
            self.close()
            self._spool, self._bounds = fewer._spool, fewer._bounds

    def merged(self) -> Iterator[Codes]:
        """The one run that all add up to, in blocks. O(rows x log runs)."""
        self.merge_down_to(MAX_FAN_IN)
        return self._merge(self._bounds)

    def close(self) -> None:
        self._spool.close()

    def _merge(self, bounds: list[tuple[int, int]]) -> Iterator[Codes]:
        row_bytes = 4 * (self._width + 1)
        rows_out = self._workspace.rows_that_fit(1 / 64, row_bytes, 1024, 1 << 16)
        if len(bounds) == 1:
            yield from self._read(*bounds[0], rows_out)
            return
        rows_in = self._workspace.rows_that_fit(1 / 16, row_bytes * max(len(bounds), 1), 64, 1 << 12)
        merger = RunMerger([self._read(first, last, rows_in) for first, last in bounds], self._width)
        while len(block := merger.take(rows_out)):
            yield block

    def _read(self, first: int, last: int, n_rows: int) -> Iterator[Codes]:
        step = self._width + 1
        for at in range(first, last, n_rows):
            yield self._spool.read(at * step, min(at + n_rows, last) * step).reshape(-1, step)
