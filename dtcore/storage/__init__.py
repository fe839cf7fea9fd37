"""The model file: a zip of one JSON document and the arrays it refers to. See docs/model-format.md."""

import io
import json
import os
from typing import Any, BinaryIO

from dtcore.storage.atomic import replacing
from dtcore.storage.state import StateDecoder, StateEncoder

__all__ = ["FORMAT_VERSION", "model_from_bytes", "model_to_bytes", "read_model", "write_model"]

FORMAT_VERSION = 2
_FORMAT = "dtcore model"
_DOCUMENT = "model.json"


def write_model(path: str | os.PathLike[str], kind: str, state: dict[str, Any], mappable: bool = False) -> None:
    """Save `state` under `path`, whole or not at all. The same state gives the same bytes.

    The state is made of None, booleans, numbers, strings, lists, tuples, sets, dicts, NumPy arrays, and Schema, Query
    and Tree objects. NumPy scalars are read back as Python's. Anything else is a TypeError.

    A `mappable` file holds its arrays as they are in memory, and is written without a copy of them.
    """
    from dtcore.storage.archive import write_archive  # zipfile is slow to import.

    with replacing(path) as file:
        if mappable:
            encoder = StateEncoder(compact=False)
            write_archive(file, _document(kind, state, encoder, in_memory=False), encoder.arrays, "mappable")
        else:
            file.write(_to_bytes(kind, state, in_memory=False))


def read_model(path: str | os.PathLike[str], mapped: bool = False) -> tuple[str, dict[str, Any]]:
    """The kind and state that `write_model` saved. A damaged, foreign or too new file is a ValueError that names it.

    With `mapped`, the arrays of a mappable file are read-only views of it.
    """
    with open(os.fspath(path), "rb") as file:
        return _read(file, os.fsdecode(path), mapped)


def model_to_bytes(kind: str, state: dict[str, Any]) -> bytes:
    """A model file in memory. It is not deflated, which would take most of the time."""
    return _to_bytes(kind, state, in_memory=True)


def model_from_bytes(data: bytes, name: str) -> tuple[str, dict[str, Any]]:
    return _read(io.BytesIO(data), name, mapped=False)


def _to_bytes(kind: str, state: dict[str, Any], in_memory: bool, compact: bool = True) -> bytes:
    from dtcore.storage.archive import Archive, write_archive

    file, encoder = io.BytesIO(), StateEncoder(compact)
    texts = _document(kind, state, encoder, in_memory)
    write_archive(file, texts, encoder.arrays, "stored" if in_memory else "deflated")
    file.seek(0)
    if encoder.unpacked_bytes > Archive(file).room:  # Arrays so even that loading would refuse their compact forms.
        return _to_bytes(kind, state, in_memory, compact=False)
    return file.getvalue()


def _document(kind: str, state: dict[str, Any], encoder: StateEncoder, in_memory: bool) -> dict[str, bytes]:
    encoded = encoder.encode(state)
    document = {
        "format": _FORMAT,
        "version": FORMAT_VERSION,
        "kind": kind,
        "schemas": encoder.schemas,
        "state": encoded,
    }
    # UTF-8 keeps any str as it is, while JSON's escapes read a pair of surrogates back as one character.
    text = json.dumps(document, allow_nan=False, separators=(",", ":"), ensure_ascii=not in_memory)
    return {_DOCUMENT: text.encode("utf-8", "surrogatepass")}


def _read(file: BinaryIO, name: str, mapped: bool) -> tuple[str, dict[str, Any]]:
    from dtcore.storage.archive import DAMAGE, Archive

    try:
        archive = Archive(file, mapped)
        document = json.loads(archive.read(_DOCUMENT))
        _check_format(document)
        kind, state = document["kind"], StateDecoder(document["schemas"], archive).decode(document["state"])
        if not isinstance(kind, str) or not isinstance(state, dict):
            raise ValueError("it holds no model")
        return kind, state
    except ValueError as error:
        raise ValueError(f"cannot load {name}: {error}") from error
    except (*DAMAGE, TypeError, LookupError, OverflowError) as error:
        raise ValueError(f"cannot load {name}: the file is damaged ({type(error).__name__}: {error})") from error


def _check_format(document: Any) -> None:
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise ValueError("it is not a dtcore model")
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise ValueError("it has no valid format version")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"it has format version {version}, and this dtcore reads up to {FORMAT_VERSION}; upgrade dtcore"
        )
