"""Every kind of X behind one face: a shape, names, and a way to read a column."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.levels import EXACT_INTEGERS
from dtcore.data.libraries import from_arrow, from_pandas, from_polars, is_from, read_column
from dtcore.data.limits import check_limit
from dtcore.data.objects import from_array, from_objects
from dtcore.data.raw import Bags, Categories, Raw
from dtcore.data.scalars import cell_level
from dtcore.data.sparse import canonical_csr, column_reader


@dataclass(slots=True, eq=False, repr=False)
class RawTable:
    """A user's table. `read(j, where)` gives column j; `matrix` or `csr` is the whole table, if it is all numbers."""

    n_rows: int
    n_columns: int
    read: Callable[[int, str], Raw]
    names: tuple[str, ...] | None = None
    matrix: NDArray[Any] | None = None
    csr: Any = None
    array: Callable[[int], Any] | None = None
    """Of a pandas frame, column j as it is stored."""


FeatureDicts = Sequence[Mapping[Any, Any]]


def open_source(X: Any) -> RawTable | FeatureDicts:
    """`X` as a RawTable; or, since their columns depend on the schema, a list of feature dicts as it is."""
    source = _open(X)
    if isinstance(source, RawTable):
        _check_shape((source.n_rows, source.n_columns))
    return source


def rereadable(X: Any) -> Any:
    """`X`, for a caller that opens it more than once."""
    return list(X) if isinstance(X, Iterator) else X


def _open(X: Any) -> RawTable | FeatureDicts:
    if isinstance(X, np.ndarray):
        return _from_ndarray(X)
    if isinstance(X, list | tuple):
        return _from_rows(X)
    if is_from(X, "pandas", "DataFrame"):
        labels = X.columns.tolist()
        # Making a Series of each column is most of the cost of predicting one row, so take the bare array if we can.
        column = getattr(type(X), "_get_column_array", lambda frame, j: frame.iloc[:, j].array)
        array = partial(column, X)
        return RawTable(len(X), len(labels), lambda j, where: from_pandas(array(j), where), _names(labels), array=array)
    if is_from(X, "polars", "DataFrame"):
        return RawTable(X.height, X.width, lambda j, where: from_polars(X.to_series(j), where), tuple(X.columns))
    if is_from(X, "pyarrow", "Table", "RecordBatch"):
        names = _names(X.schema.names)
        return RawTable(X.num_rows, X.num_columns, lambda j, where: from_arrow(X.column(j), where), names)
    if is_from(X, "dtcore.data.table", "Table"):
        stored = tuple(X.columns)
        return RawTable(len(X), len(stored), lambda j, where: _from_stored(X._stored(stored[j]), where), stored)
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X):
        _check_shape(X.shape)
        if X.dtype.kind == "c":
            raise ValueError(f"Complex data not supported: X has dtype {X.dtype}")
        csr = canonical_csr(X)
        read = column_reader(csr)
        return RawTable(X.shape[0], X.shape[1], lambda j, where: from_array(read(j), where), csr=csr)
    if isinstance(X, Mapping):
        return _from_columns(X)
    if hasattr(X, "__array__"):
        return _from_ndarray(np.asarray(X))
    if isinstance(X, Sequence | Iterator) and not isinstance(X, str | bytes):
        return _from_rows(list(X))
    hint = ""
    if isinstance(X, str) or hasattr(X, "__fspath__"):
        hint = "; read a file with dtcore.read_table"
    elif is_from(X, "polars", "LazyFrame"):
        hint = "; call its collect()"
    raise TypeError(
        "X must be a 2-D array, a data frame, a dict of columns, a list of rows or of dicts, or a sparse matrix, "
        f"not {type(X).__name__}{hint}"
    )


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"Expected 2D array, got {len(shape)}D array instead, of shape {shape}. Reshape your data, with "
            "array.reshape(-1, 1) if it is a single column or array.reshape(1, -1) if it is a single row."
        )
    check_limit("rows", shape[0])
    check_limit("columns", shape[1])


def text_names(labels: Iterable[Any]) -> tuple[str, ...]:
    """Column labels as strings, which must be distinct."""
    names = tuple(map(str, labels))
    if len(set(names)) < len(names):
        raise ValueError(f"X has more than one column named {Counter(names).most_common(1)[0][0]!r}")
    return names


def _names(labels: list[Any]) -> tuple[str, ...] | None:
    """Labels that only count the columns, as a data frame's do by default, are no names."""
    return None if labels == list(range(len(labels))) else text_names(labels)


def _from_stored(stored: Any, where: str) -> Raw:
    if isinstance(stored, np.ndarray):
        return from_array(stored, where)
    if hasattr(stored, "items"):
        items = Categories(stored.items, list(map(cell_level, stored.levels)))
        return Bags(np.diff(stored.start), items, np.zeros(len(stored), bool), listed=False)
    return _from_coded(stored)


def _from_coded(coded: Any) -> Categories:
    written = None if coded.written is None else _from_coded(coded.written)
    levels = list(map(cell_level, coded.levels))
    return Categories(coded.codes, levels, coded.declared, chosen=True, written=written, ordered=coded.ordered)


def _from_ndarray(X: NDArray[Any]) -> RawTable | FeatureDicts:
    if X.ndim == 1 and X.dtype.names:
        return _from_columns({name: X[name] for name in X.dtype.names})
    if X.ndim == 1 and len(X) and isinstance(X[0], Mapping):
        return _from_rows(X.tolist())
    _check_shape(X.shape)
    masked = type(X) is not np.ndarray and isinstance(X, np.ma.MaskedArray)
    array = np.ma.array(np.asarray(X), mask=np.ma.getmaskarray(X)) if masked else np.asarray(X)
    matrix = array if array.dtype.kind in "fiu" and not masked else None
    return RawTable(X.shape[0], X.shape[1], lambda j, where: from_array(array[:, j], where), matrix=matrix)


def _is_sequence(cls: type) -> bool:
    return issubclass(cls, Sized) and not issubclass(cls, str | bytes | Mapping | set | frozenset)


def _from_columns(X: Mapping[Any, Any]) -> RawTable:
    labels, columns = list(X), list(X.values())
    for label, column in X.items():
        if not _is_sequence(type(column)):
            raise TypeError(
                f"X is a dict of columns, but {label!r} is a {type(column).__name__}, not a sequence of cells; "
                "for a single row, pass [row]"
            )
        if len(column) != len(columns[0]):
            raise ValueError(f"column {label!r} has {len(column)} rows, but {labels[0]!r} has {len(columns[0])}")
    n_rows = len(columns[0]) if columns else 0
    return RawTable(n_rows, len(columns), lambda j, where: read_column(columns[j], where), _names(labels))


def _from_rows(rows: Sequence[Any]) -> RawTable | FeatureDicts:
    types = set(map(type, rows))
    if all(issubclass(cls, Mapping) for cls in types):
        return rows
    if not any(map(_is_sequence, types)):
        _check_shape((len(rows),))
    if not all(map(_is_sequence, types)):
        row = next(i for i, cells in enumerate(rows) if not _is_sequence(type(cells)))
        raise TypeError(f"X is a list of rows, but row {row} is a {type(rows[row]).__name__}")
    width = len(rows[0])
    if len(set(map(len, rows))) > 1:
        row = next(i for i, cells in enumerate(rows) if len(cells) != width)
        raise ValueError(f"row {row} of X has {len(rows[row])} cells, but row 0 has {width}")
    if types == {np.ndarray} and len({row.dtype for row in rows}) == 1:
        return _from_ndarray(np.array(rows))
    if not types <= {list, tuple}:
        rows = list(map(list, rows))
    source = RawTable(len(rows), width, lambda j, where: from_objects(list(map(itemgetter(j), rows)), where))
    cell_types = set(map(type, chain.from_iterable(rows)))
    if cell_types <= {float, int}:
        try:
            matrix = np.array(rows, np.float64)
        except OverflowError:
            return source
        if int not in cell_types or not (np.abs(matrix) >= EXACT_INTEGERS).any():
            source.matrix = matrix
    return source
