"""Where training keeps its large arrays: in memory, or under a budget in temporary files.

The files have no names, so the system removes them however the process ends.
"""

import errno
import mmap
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from weakref import WeakSet

import numpy as np
from numpy.typing import DTypeLike, NDArray

from dtcore.models.options import Valid, is_whole

_SIZE = re.compile(r"\s*([0-9]{1,15}(?:\.[0-9]*)?)\s*([KMGT])(?:i?B)?\s*", re.IGNORECASE)
_ZEROS_AT_ONCE = 1 << 20
_MOST_GATHERED = 1 << 28


def size_in_bytes(size: Any) -> int:
    """0 unless it is a size."""
    if isinstance(size, str) and (match := _SIZE.fullmatch(size)):
        return int(float(match[1]) * 1024 ** (1 + "KMGT".index(match[2].upper())))
    return int(size) if is_whole(size) else 0


SIZE = Valid('a size such as "500M" or "4G", or a number of bytes, from "1K" up', lambda v: size_in_bytes(v) >= 1024)


class Workspace:
    def __init__(self, budget: int | None = None) -> None:
        self.budget = budget
        self.spools: WeakSet[Spool] = WeakSet()

    def rows_that_fit(self, share: float, bytes_a_row: float, least: int, most: int = 2**31 - 1) -> int:
        """In this share of the budget."""
        return most if self.budget is None else max(least, min(int(self.budget * share / bytes_a_row), most))

    def is_large(self, n_bytes: int) -> bool:
        """Whether an array of this size belongs in a file."""
        return self.budget is not None and n_bytes > max(self.budget >> 9, 1 << 14)

    def zeros(self, size: int, dtype: DTypeLike) -> NDArray[Any]:
        """In a file they are written out: a full disk would otherwise end the process when a page is first used."""
        if not self.is_large(size * np.dtype(dtype).itemsize):
            return np.zeros(size, dtype)
        spool, zeros = Spool(self, dtype), np.zeros(min(size, _ZEROS_AT_ONCE), dtype)
        for first in range(0, size, _ZEROS_AT_ONCE):
            spool.append(zeros[: size - first])
        return spool.finish()

    def keep(self, array: NDArray[Any]) -> NDArray[Any]:
        """The same vector, out of memory if it is large."""
        if not self.is_large(array.nbytes):
            return array
        spool = Spool(self, array.dtype)
        spool.append(array)
        return spool.finish()

    def gather(self, arrays: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
        """The same arrays, out of memory and all but the largest in one file: each mapped file takes a descriptor."""
        if self.budget is None:
            return list(arrays)
        spool, firsts = Spool(self, np.uint8), {}
        for k, array in enumerate(arrays):
            if array.nbytes < _MOST_GATHERED:
                firsts[k] = spool.size
                spool.append(array.reshape(-1).view(np.uint8))
                spool.append(np.zeros(-spool.size % 8))
        data = spool.finish()
        return [
            data[firsts[k] :][: array.nbytes].view(array.dtype).reshape(array.shape) if k in firsts else array
            for k, array in enumerate(arrays)
        ]


@contextmanager
def open_workspace(budget: int | None) -> Iterator[Workspace]:
    """Afterwards only the files that are mapped remain, even if a traceback still refers to the others."""
    workspace = Workspace(budget)
    try:
        yield workspace
    finally:
        for spool in list(workspace.spools):
            spool.close()


class Spool:
    """A vector that grows at its end. It moves to a file once it is large."""

    def __init__(self, workspace: Workspace, dtype: DTypeLike) -> None:
        self._workspace, self._dtype = workspace, np.dtype(dtype)
        self._memory = bytearray()
        self._file: Any = None
        self.size = 0
        workspace.spools.add(self)

    def append(self, values: NDArray[Any]) -> None:
        data = np.ascontiguousarray(values, self._dtype).reshape(-1).view(np.uint8).data
        if self._file is None and not self._workspace.is_large(len(self._memory) + len(data)):
            self._memory += data
        else:
            with _naming_the_folder():
                if self._file is None:
                    self._file = tempfile.TemporaryFile(buffering=0, prefix="dtcore-")  # noqa: SIM115
                self._file.seek(0, 2)
                for part in (memoryview(self._memory), data):
                    while len(part):
                        part = part[self._file.write(part) :]
            self._memory = bytearray()
        self.size += values.size

    def read(self, first: int, last: int) -> NDArray[Any]:
        """A copy of these entries."""
        if self._file is None:
            return np.frombuffer(self._memory, self._dtype)[first:last].copy()
        self._file.seek(first * self._dtype.itemsize)
        entries = np.empty(last - first, self._dtype)  # Not np.fromfile, which can turn a Ctrl-C into a TypeError.
        unread = entries.view(np.uint8).data
        while len(unread):
            if not (size := self._file.readinto(unread)):
                raise OSError("one of training's temporary files was cut short")
            unread = unread[size:]
        return entries

    def finish(self) -> NDArray[Any]:
        """All the entries, mapped if they are in a file. The spool is then closed."""
        with _naming_the_folder():
            data = self._memory if self._file is None else mmap.mmap(self._file.fileno(), 0)
        self.close()
        return np.frombuffer(data, self._dtype)

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
        self._file, self._memory = None, bytearray()


@contextmanager
def _naming_the_folder() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            cause = "there is no more room; free some space, or set TMPDIR to another folder"
        message = f"cannot keep training's temporary files in {tempfile.gettempdir()}: {cause}"
        raise OSError(error.errno, message) from None
