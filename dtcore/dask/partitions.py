"""The caller's X, y and weights as lazy partitions that hold the same rows of each."""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from dask.base import is_dask_collection

from dtcore.dask.blocks import Blocks, is_array
from dtcore.dask.graph import Lazy, run, task
from dtcore.data.encode import named_columns
from dtcore.data.files.read import TableFile
from dtcore.data.files.text import suffix
from dtcore.data.libraries import is_from
from dtcore.data.schema import NUMERIC, Schema

_PARQUET = (".parquet", ".pq", ".parq")


@dataclass(frozen=True)
class RawRows:
    """One partition, as the caller has it."""

    X: Any
    y: Any
    weights: Any
    notes: tuple[str, ...] = ()
    """What reading its file warns of."""


@dataclass(frozen=True)
class FileReading:
    """How the columns of text files are read, so that all files agree."""

    categorical: Collection[str] = ()
    text_features: Collection[str | int] | None = None
    texts: Collection[str] = ()
    numbers: Collection[str] = ()
    model: Any = None


@dataclass(frozen=True)
class Partitions:
    """`X` has a Delayed or a file's path for each partition. `y` and `weights` are such a list, or one constant."""

    X: list[Any]
    y: Any
    weights: Any
    target_name: str | None
    reading: FileReading

    def map(self, function: Callable[..., Any], *constants: Any, each: Sequence[int] = ()) -> list[Lazy]:
        """`function(*constants, rows)` of each partition. The source is read anew, so no raw row is kept.

        If `each` has a number for every partition, the function gets that before the rows.
        """
        apply = task(_Opened(function, self.reading), constants)
        return [apply(i, *self._parts(i), *each[i : i + 1]) for i in range(len(self.X))]

    def apply(self, i: int, function: Callable[[RawRows], Any]) -> Lazy:
        """`function(rows)` of one partition."""
        return task(_Opened(function, self.reading), ())(i, *self._parts(i))

    def _parts(self, i: int) -> list[Any]:
        return [part[i] if isinstance(part, list) else part for part in (self.X, self.y, self.weights)]

    def read_as(self, **changes: Any) -> "Partitions":
        return replace(self, reading=replace(self.reading, **changes))


class _Opened:
    """A function of RawRows as one of a partition's parts. Its errors say which partition they are about."""

    def __init__(self, function: Callable[..., Any], reading: FileReading) -> None:
        self.function, self.reading, self.__name__ = function, reading, function.__name__

    def __call__(self, constants: tuple[Any, ...], number: int, X: Any, y: Any, weights: Any, *own: int) -> Any:
        rows = read_file(self.reading, X, y, weights) if isinstance(X, Path) else None
        try:
            return self.function(*constants, *own, rows or _split_named(X, y, weights))
        except (ValueError, TypeError) as error:
            kind = ValueError if isinstance(error, ValueError) else TypeError
            raise kind(f"in {X if rows else f'partition {number}'}: {error}") from error


def _split_named(X: Any, *given: Any) -> RawRows:
    names = [each for each in given if isinstance(each, str)]
    y, weights = (X[each] if isinstance(each, str) else each for each in given)
    return RawRows(X.drop(columns=names) if names else X, y, weights)


def read_file(reading: FileReading, path: Path, y: str | None = None, weights: Any = None) -> RawRows:
    names = [each for each in (y, weights) if isinstance(each, str)]
    file = TableFile(path, {}, reading.model, names)
    running_texts = []
    if reading.text_features is not None:
        columns = tuple(name for name in file.names if name not in names)
        _, positions = named_columns(None, reading.text_features, Schema((NUMERIC,) * len(columns), columns))
        running_texts = [columns[j] for j in positions]
    X: Any = file.table(reading.categorical, without=names, texts=running_texts)
    if reading.texts or reading.numbers:
        X = {name: file.texts(name) if name in reading.texts else X[name] for name in X.columns}
        X.update({name: file.numbers(name, "the other files have") for name in reading.numbers})
    if isinstance(weights, str):
        weights = file.numbers(weights, "a weight is")
    target = None if y is None else file.target(y)
    return RawRows(X, target, weights, tuple(file.warnings))


def is_lazy(X: Any) -> bool:
    return isinstance(X, str | os.PathLike) or is_dask_collection(X)


def open_table(X: Any) -> Any:
    """A Dask array with whole rows in each chunk, a Dask data frame, or the paths of text files."""
    if is_array(X):
        if X.ndim != 2:
            raise ValueError(f"X must have two dimensions, but has shape {X.shape}")
        return X if X.numblocks[1] == 1 else X.rechunk({1: -1})
    if is_from(X, "dask.dataframe", "DataFrame"):
        return X
    if not isinstance(X, str | os.PathLike):
        raise TypeError(
            f"X must be a Dask array or data frame, or the path of a folder, not {type(X).__name__}; "
            "for a table in memory, use the model's own method"
        )
    path = Path(X).absolute()
    if not path.exists():
        raise FileNotFoundError(f"there is no folder or file {os.fspath(X)!r}")
    # Spark and others leave such files as _SUCCESS and .part-0.crc beside the data.
    found = sorted(path.rglob("*")) if path.is_dir() else [path]
    files = [
        file
        for file in found
        if file.is_file() and not any(part.startswith(("_", ".")) for part in file.relative_to(path).parts)
    ]
    if any(suffix(file) in _PARQUET for file in files):
        import dask.dataframe

        # Dask would otherwise turn lists, dates and booleans with gaps into text.
        with dask.config.set({"dataframe.convert-string": False}):
            return dask.dataframe.read_parquet(str(path))
    if texts := [file for file in files if suffix(file) in (".csv", ".tsv")]:
        return texts
    raise ValueError(f"{os.fspath(X)!r} holds no Parquet, CSV or TSV file")


def partition(client: Any, X: Blocks | list[Path], y: Any, weights: Any, names: tuple[str, str]) -> Partitions:
    """`y` and `weights` may be Blocks, sequences, or names of X's columns. `names` are theirs in errors."""
    if y is None:
        raise ValueError(f"fit needs {names[0]}: a Dask array or series, or the name of a column")
    aligned = [_align(client, X, given, name) for given, name in zip((y, weights), names, strict=True)]
    labels = y.collection if isinstance(y, Blocks) else y
    label = y if isinstance(y, str) else None if is_array(labels) else getattr(labels, "name", None)
    parts = X if isinstance(X, list) else X.parts
    return Partitions(parts, aligned[0], aligned[1], label if isinstance(label, str) else None, FileReading())


def _align(client: Any, X: Blocks | list[Path], given: Any, name: str) -> Any:
    if given is None or (name.startswith("sample_weight") and isinstance(given, int | float | np.number)):
        return given
    if isinstance(X, list):
        if not isinstance(given, str):
            raise TypeError(f"with a folder of text files, {name} must be the name of a column")
        return given
    if isinstance(given, str):
        if is_array(X.collection) or given not in X.collection.columns:
            raise ValueError(f"{name} is {given!r}, but X has no column of that name")
        return given
    if is_dask_collection(given):
        raise TypeError(f"{name} must be a Dask array or series, not {type(given).__name__}")
    if not isinstance(given, Blocks):
        if not hasattr(given, "__len__"):
            raise TypeError(f"{name} must have a value for each row, or be a column's name, not {type(given).__name__}")
        ends = _ends(_lengths(client, X), len(given), name)
        sliceable = getattr(given, "iloc", given)
        return [task(_join, sliceable[start:stop])() for start, stop in pairwise(ends)]
    if given.collection.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, but has {given.collection.ndim} dimensions")
    if _cut_alike(X, given):
        return given.parts
    own, wanted = _lengths(client, given), _lengths(client, X)
    return given.parts if own == wanted else _recut(given.parts, np.cumsum([0, *own]), _ends(wanted, sum(own), name))


def _cut_alike(X: Blocks, given: Blocks) -> bool:
    """A guess that saves a pass over the table. If it is wrong, a partition's lengths differ, and that is refused."""
    if is_array(X.collection) or is_array(given.collection):
        return False
    return len(X.parts) == len(given.parts) and X.collection.divisions == given.collection.divisions


def _lengths(client: Any, blocks: Blocks) -> list[int]:
    if is_array(blocks.collection) and not np.isnan(blocks.collection.shape[0]):
        return list(blocks.collection.chunks[0])
    return list(run(client, task(list)(list(map(task(len), blocks.parts)))))


def _ends(lengths: list[int], n_rows: int, name: str) -> list[int]:
    if sum(lengths) != n_rows:
        raise ValueError(f"X has {sum(lengths):,} rows, but {name} has {n_rows:,}")
    return list(np.cumsum([0, *lengths]).tolist())


def _recut(pieces: list[Lazy], starts: Any, ends: list[int]) -> list[Lazy]:
    """The same rows, cut at `ends` instead of `starts`."""
    cut = []
    for low, high in pairwise(ends):
        first = min(int(np.searchsorted(starts, low, "right")) - 1, len(pieces) - 1)
        stop = max(int(np.searchsorted(starts, high)), first + 1)
        cut.append(task(_slice, slice(low - starts[first], high - starts[first]))(*pieces[first:stop]))
    return cut


def _slice(rows: slice, *pieces: Any) -> Any:
    whole = _join(*pieces)
    return getattr(whole, "iloc", whole)[rows].copy()


def _join(*pieces: Any) -> Any:
    if len(pieces) == 1:
        return pieces[0]
    if isinstance(pieces[0], np.ndarray):
        return np.concatenate(pieces)
    import pandas

    return pandas.concat(pieces)
