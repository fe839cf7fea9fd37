"""Bytes and arrays in a zip file."""

import io
import math
import os
import struct
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, Literal

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from dtcore.data.files.text import FREE_BYTES, MAX_RATIO
from dtcore.storage.mapping import MappedFile, write_mappable
from dtcore.storage.state import ARRAY_KINDS

DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    tokenize.TokenError,
    SyntaxError,
    EOFError,
    OSError,
    RuntimeError,
)
"""What zipfile, json and NumPy raise on bad bytes, beside ValueError."""
_SAMPLE = 512


def write_archive(
    file: BinaryIO,
    texts: dict[str, bytes],
    arrays: dict[str, NDArray[Any]],
    form: Literal["deflated", "stored", "mappable"],
) -> None:
    """Members get a fixed date, system and byte order, so nothing but their contents shapes the file."""
    method = zipfile.ZIP_DEFLATED if form == "deflated" else zipfile.ZIP_STORED
    with _keeping_interrupts(), zipfile.ZipFile(file, "w") as archive:
        for name, text in texts.items():
            archive.writestr(_member(name), text, method, compresslevel=1)
        for name, array in arrays.items():
            little, header = array.astype(array.dtype.newbyteorder("<"), order="C", copy=False), io.BytesIO()
            npy.write_array_header_1_0(header, npy.header_data_from_array_1_0(little))
            parts = header.getbuffer(), little.reshape(-1).view(np.uint8).data
            if form == "mappable":
                write_mappable(archive, _member(name), parts)
            else:
                own_method = method if _is_worth_deflating(little) else zipfile.ZIP_STORED
                archive.writestr(_member(name), b"".join(parts), own_method, compresslevel=1)


def _is_worth_deflating(array: NDArray[Any]) -> bool:
    """Not many floats that seldom repeat, which deflate most slowly and least. A sample from the middle decides."""
    if array.dtype.kind != "f" or array.size < 8 * _SAMPLE:
        return True
    sample = array.reshape(-1)[array.size // 2 :][:_SAMPLE].tobytes()
    return len(zlib.compress(sample, 1)) < len(sample) // 2


@contextmanager
def _keeping_interrupts() -> Iterator[None]:
    """After a Ctrl-C, zipfile may refuse to close because a member is still open."""
    try:
        yield
    except ValueError as error:
        if isinstance(error.__context__, KeyboardInterrupt):
            raise error.__context__ from None
        raise


def _member(name: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)
    member.create_system, member.external_attr = 3, 0o644 << 16
    return member


class Archive:
    """Reads an untrusted zip. Memory follows the bytes it really holds, never a size that it claims.

    Members may not overlap or be read twice, and together they may expand only as far as a gzipped table may.
    """

    def __init__(self, file: BinaryIO, mapped: bool = False) -> None:
        self._mapped = MappedFile(file) if mapped and file.seekable() else None
        if not file.seekable():
            file = io.BytesIO(file.read())
        is_zip = file.read(2) == b"PK"
        size = file.seek(0, os.SEEK_END)
        if not is_zip:
            raise ValueError("it is not a dtcore model" if size else "the file is empty")
        try:
            self._zip = zipfile.ZipFile(file)
        except zipfile.BadZipFile as error:
            raise ValueError("the file is cut short or damaged") from error
        self._unread = {member.filename: member for member in self._zip.infolist()}
        if sum(member.compress_size for member in self._unread.values()) > size:
            raise ValueError("the file is damaged: its parts claim more bytes than it has")
        self.room = FREE_BYTES + MAX_RATIO * size
        """The bytes to which the file may still expand."""
        # zipfile never unpacks more than a member claims. At the level we write, deflate stops at about 230 times.
        self.expand(sum(member.file_size for member in self._unread.values()))

    def expand(self, n_bytes: int) -> None:
        self.room -= n_bytes
        if self.room < 0:
            raise ValueError(f"it unpacks to over {MAX_RATIO} times its size, which no saved model does")

    def read(self, name: str, may_map: bool = False) -> Any:
        """A bytearray, or with `may_map` perhaps a view of the mapped file."""
        member = self._unread.pop(name, None)
        if member is None:
            raise ValueError(f"it is not a whole dtcore model: it lacks {name!r}, or uses it twice")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{name!r} is compressed by a method other than deflate")
        if may_map and self._mapped and member.comment:
            return self._mapped.view(member)
        data = bytearray()
        with self._zip.open(member) as stream:
            while block := stream.read(1 << 20):
                data += block
        return data

    def read_array(self, name: str) -> NDArray[Any]:
        data = self.read(name, may_map=True)
        header = io.BytesIO(data[: 1 << 12])
        if npy.read_magic(header) != (1, 0):
            raise ValueError(f"{name!r} is not a version 1.0 .npy array")
        shape, fortran, dtype = npy.read_array_header_1_0(header)
        if dtype.kind not in ARRAY_KINDS or fortran:
            raise ValueError(f"{name!r} is not a C-ordered array of numbers")
        if min(shape, default=0) < 0 or math.prod(shape) * dtype.itemsize != len(data) - header.tell():
            raise ValueError(f"{name!r} does not hold the {shape} values that it announces")
        array = np.frombuffer(data, dtype, offset=header.tell()).reshape(shape)
        return np.require(array, dtype.newbyteorder("="), "A")
