"""A file or standard input as lines of text: gzip, encodings and size limits."""

import io
import os
import re
import sys
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import PurePath
from typing import Any, TypeAlias

from dtcore.data.warn import warn

Source: TypeAlias = str | os.PathLike[str]
"""A path, or "-" for standard input."""

MAX_LINE = 2**24
"""Characters in one line."""
FREE_BYTES = 2**25
MAX_RATIO = 500
"""A gzip file may unpack to FREE_BYTES plus MAX_RATIO times its size. Tables and corpora reach about 5 to 50."""

_BLOCK = 2**16
_GZIP = b"\x1f\x8b"
_MARKS = {b"\xff\xfe": "utf-16", b"\xfe\xff": "utf-16", b"\xff\xfe\0\0": "utf-32", b"\0\0\xfe\xff": "utf-32"}
_NOT_UTF8 = re.compile("^.*[\udc80-\udcff].*", re.MULTILINE)
_NOT_TEXT = (
    "a NUL byte, so not plain text; save a spreadsheet as CSV, unpack an archive, or set the encoding option; "
    "for an Excel table, set the format option to excel"
)


class FileError(ValueError):
    """Something is wrong with what a file holds."""


def place(source: Source, line: int | None = None) -> str:
    """How a message about a file begins."""
    name = "standard input" if source == "-" else os.fspath(source)
    return name if line is None else f"{name}, line {line}"


def shown(text: str) -> str:
    """A user's text, quoted and short enough for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def suffix(source: Source) -> str:
    """The extension in lower case, not counting .gz."""
    return PurePath(os.fspath(source).lower().removesuffix(".gz")).suffix


class _Metered(io.RawIOBase):
    """Counts the bytes that pass. Closing it leaves the stream beneath open."""

    def __init__(self, stream: Any, check: Callable[[int], None] | None = None) -> None:
        self._stream, self._check, self.count = stream, check, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self._stream.readinto(buffer)
        self.count += size
        if self._check:
            self._check(self.count)
        return size


def _check_packing(source: Source) -> None:
    """Unpacking is far quicker than parsing, so a file past the limit is best found by a dry run."""
    if source != "-" and os.path.isfile(source):
        with open(source, "rb") as file:
            if file.read(2) != _GZIP:
                return
        with open_bytes(source) as stream:
            while stream.read(2**20):
                pass


@contextmanager
def open_bytes(source: Source) -> Iterator["io.BufferedReader[Any]"]:
    """The content of `source`, unpacked if it is gzip, whatever its name."""
    import gzip

    def check(unpacked: int) -> None:
        if unpacked > FREE_BYTES + MAX_RATIO * packed.count:
            raise FileError(f"{place(source)}: unpacks to over {MAX_RATIO} times its size; if it should, gunzip it")

    with ExitStack() as stack:
        packed = _Metered(sys.stdin.buffer if source == "-" else stack.enter_context(open(os.fspath(source), "rb")))
        stream = io.BufferedReader(packed, 2**16)
        if stream.peek(2).startswith(_GZIP):
            stream = io.BufferedReader(_Metered(stack.enter_context(gzip.GzipFile(fileobj=stream)), check), 2**16)
        try:
            yield stream
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise FileError(f"{place(source)}: the gzip data is damaged or cut short ({error})") from None


def read_lines(source: Source, encoding: str | None = None) -> Generator[str, None, None]:
    """The lines of `source`. LF, CRLF and CR each end a line, and arrive as LF; no line holds a NUL.

    Without `encoding`, a byte-order mark decides, else it is UTF-8; a line that is not is read as Windows-1252.
    """
    _check_packing(source)
    with open_bytes(source) as stream:
        encoding = encoding or _MARKS.get(stream.peek(4)[:4]) or _MARKS.get(stream.peek(2)[:2])
        try:
            text = io.TextIOWrapper(stream, encoding or "utf-8", "strict" if encoding else "surrogateescape")
        except LookupError:
            raise ValueError(f"unknown encoding {encoding!r}") from None
        n_read, warned = 0, False
        try:
            while block := text.read(_BLOCK) + text.readline(MAX_LINE + 1):
                if len(block) - 1 - block.rfind("\n", 0, -1) > MAX_LINE:
                    where = place(source, n_read + 1 + block.count("\n", 0, -1))
                    raise FileError(f"{where}: longer than the limit of {MAX_LINE:,} characters")
                if "\0" in block:
                    where = place(source, n_read + 1 + block.count("\n", 0, block.index("\0")))
                    raise FileError(f"{where}: {_NOT_TEXT}")
                try:
                    block.encode()
                except UnicodeEncodeError as error:
                    block = _NOT_UTF8.sub(lambda line: line[0].encode(errors="surrogateescape").decode("cp1252"), block)
                    if not warned:
                        where, warned = place(source, n_read + 1 + block.count("\n", 0, error.start)), True
                        warn(f"{where}: not UTF-8, so read as Windows-1252; if that is wrong, set the encoding option")
                lines = io.StringIO(block if n_read else block.removeprefix("\ufeff"), newline="\n").readlines()
                n_read += len(lines)
                yield from lines
        except UnicodeError as error:
            expected = encoding or "UTF-8 or Windows-1252"
            raise FileError(f"{place(source)}: not {expected} text ({error}); set the encoding option") from None
