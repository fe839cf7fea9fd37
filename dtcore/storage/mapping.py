"""Members of a zip file that can be used where they lie: not deflated, aligned, and with a quick checksum.

The checksum, which is the member's comment, is the sum of its 64-bit words. It is several times as quick as zip's own.
"""

import mmap
import struct
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np

_ALIGNMENT = 64
_BLOCK = 1 << 18
_LOCAL_HEADER = struct.Struct("<26xHH")
"""It ends with the lengths of the name and of the extra fields."""
_ZIP64_FIELD = 20
_PADDING_FIELD = struct.Struct("<HH")
_PADDING_ID = 0xD935
"""The extra field that Android's tools align members with."""


def _checksum(blocks: Iterable[Any]) -> bytes:
    """All but the last block are whole words long."""
    total = 0
    for block in blocks:
        n_words = len(block) // 8
        total += int(np.frombuffer(block, "<u8", n_words).sum()) + int.from_bytes(block[8 * n_words :], "little")
    return b"%016x" % (total % 2**64)


def write_mappable(archive: zipfile.ZipFile, member: zipfile.ZipInfo, parts: Sequence[memoryview]) -> None:
    assert archive.fp is not None
    header_size = _LOCAL_HEADER.size + len(member.filename) + _PADDING_FIELD.size + _ZIP64_FIELD
    padding = -(archive.fp.tell() + header_size) % _ALIGNMENT
    member.extra, member.comment = _PADDING_FIELD.pack(_PADDING_ID, padding) + bytes(padding), _checksum(parts)
    with archive.open(member, "w", force_zip64=True) as stream:
        for part in parts:
            for first in range(0, len(part), 16 * _BLOCK):
                stream.write(part[first : first + 16 * _BLOCK])


class MappedFile:
    """The file may be closed once all its views are made."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._map: memoryview | None = None

    def view(self, member: zipfile.ZipInfo) -> memoryview:
        """It is checked by reading the file, so that pages come into this process only when they are used."""
        self._file.seek(member.header_offset)
        first = (
            member.header_offset + _LOCAL_HEADER.size + sum(_LOCAL_HEADER.unpack(self._file.read(_LOCAL_HEADER.size)))
        )
        if self._map is None:
            self._map = memoryview(mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ))
        data = self._map[first : first + member.compress_size]
        if len(data) != member.file_size or _checksum(self._blocks(first, len(data))) != member.comment:
            raise ValueError(f"the file is damaged: {member.filename!r} fails its checksum")
        return data

    def _blocks(self, first: int, size: int) -> Iterator[memoryview]:
        self._file.seek(first)
        buffer = memoryview(bytearray(min(size, _BLOCK)))
        for left in range(size, 0, -_BLOCK):
            yield buffer[: self._file.readinto(buffer[:left])]  # type: ignore[attr-defined]
