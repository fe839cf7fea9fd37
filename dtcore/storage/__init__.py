"""The model file: a zip of one JSON document and the arrays it refers to. See docs/model-format.md."""

import json
import os
from typing import Any

from dtcore.storage.atomic import replacing
from dtcore.storage.state import Decoder, Encoder

__all__ = ["FORMAT_VERSION", "read_model", "write_model"]

FORMAT_VERSION = 1
_FORMAT = "dtcore model"
_DOCUMENT = "model.json"


def write_model(path: str | os.PathLike[str], kind: str, state: dict[str, Any]) -> None:
    """Save `state` under `path`, whole or not at all. The same state gives the same bytes.

    The state is made of None, booleans, numbers, strings, lists, tuples, sets, dicts, NumPy arrays, and Schema, Query
    and Tree objects. NumPy scalars are read back as Python's. Anything else is a TypeError.
    """
    from dtcore.storage.archive import write_archive  # zipfile is slow to import.

    encoder = Encoder()
    encoded = encoder.encode(state)
    document = {
        "format": _FORMAT,
        "version": FORMAT_VERSION,
        "kind": kind,
        "schemas": encoder.schemas,
        "state": encoded,
    }
    text = json.dumps(document, allow_nan=False, separators=(",", ":"))
    with replacing(path) as file:
        write_archive(file, {_DOCUMENT: text.encode("ascii")}, encoder.arrays)


def read_model(path: str | os.PathLike[str]) -> tuple[str, dict[str, Any]]:
    """The kind and state that `write_model` saved. A damaged, foreign or too new file is a ValueError that names it."""
    from dtcore.storage.archive import DAMAGE, Archive

    with open(os.fspath(path), "rb") as file:
        try:
            archive = Archive(file)
            document = json.loads(archive.read(_DOCUMENT))
            _check_format(document)
            kind, state = document["kind"], Decoder(document["schemas"], archive.read_array).decode(document["state"])
            if not isinstance(kind, str) or not isinstance(state, dict):
                raise ValueError("it holds no model")
            return kind, state
        except ValueError as error:
            raise ValueError(f"cannot load {os.fsdecode(path)}: {error}") from error
        except (*DAMAGE, TypeError, LookupError, OverflowError) as error:
            cause = f"{type(error).__name__}: {error}"
            raise ValueError(f"cannot load {os.fsdecode(path)}: the file is damaged ({cause})") from error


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
