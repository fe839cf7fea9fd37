"""A user's X to a Frame: learning a Schema in training, and following it at prediction."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.columns import FLOAT_TYPES, learn_column, to_floats, warn_if_collapsed
from dtcore.data.dicts import encode_dicts, learn_dicts
from dtcore.data.entries import read_entries
from dtcore.data.frame import Cells, Frame, SparseRows
from dtcore.data.levels import EXACT_INTEGERS
from dtcore.data.libraries import UNNAMED_INDEX
from dtcore.data.limits import check_limit
from dtcore.data.recode import encode_column
from dtcore.data.schema import NUMERIC, Schema
from dtcore.data.sources import RawTable, open_source, text_names
from dtcore.data.sparse import column_rows, is_sparse_column, sparse_rows
from dtcore.data.warn import warn


def learn_schema(
    X: Any,
    *,
    categorical_features: Any = None,
    text_features: Any = None,
    min_samples_level: int = 1,
    weights: Any = None,
) -> tuple[Schema, Frame]:
    """Describe and encode training data. Rows whose weight is zero add no level and count towards none."""
    source = open_source(X)
    if not isinstance(source, RawTable):
        entries = read_entries(source)
        check_limit("columns", len(entries.keys))
        names = text_names(entries.keys)
        _check_not_empty(len(source), len(names))
        forced, texts = named_columns(categorical_features, text_features, Schema((NUMERIC,) * len(names), names))
        return learn_dicts(entries, names, forced, texts, min_samples_level, _counted_rows(weights, len(source)))
    _check_not_empty(source.n_rows, source.n_columns)
    for name in source.names or ():
        if name.startswith(UNNAMED_INDEX):
            warn(f"column {name!r} was a data frame's index, which only labels the rows; drop it")
    counted = _counted_rows(weights, source.n_rows)
    schema = Schema((NUMERIC,) * source.n_columns, source.names)
    categorical, texts = named_columns(categorical_features, text_features, schema)
    whole = source.matrix is not None or source.csr is not None
    described = list(schema.columns)
    cells: dict[int, Cells] = {}
    named = categorical | texts
    sparse, held = _sparse_columns(source, ((j, j) for j in range(source.n_columns) if j not in named))
    for j in sorted(named) if whole else (j for j in range(source.n_columns) if j not in held):
        where = f"column {schema.label(j)!r}"
        raw = source.read(j, where)
        described[j], cells[j] = learn_column(raw, where, j in categorical, min_samples_level, counted, text=j in texts)
    frame = _frame(source, cells, sparse)
    for j in _wide_columns(source, frame):
        if j not in cells:
            values = source.csr[:, [j]].data if source.matrix is None else source.matrix[:, j]
            warn_if_collapsed(values, to_floats(values), f"column {schema.label(j)!r}")
    return Schema(tuple(described), source.names), frame


def encode(
    X: Any, schema: Schema, *, used: Sequence[int] | NDArray[Any] | None = None, owner: str = "the model"
) -> Frame:
    """Encode `X` as the training data was. Only the columns `used` are sure to be in the frame; None is all."""
    width = len(schema.columns)
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype in FLOAT_TYPES and schema.all_plain:
        n_rows, n_columns = X.shape
        if n_columns == width and n_rows < 2**31 and X.flags.aligned:
            return Frame(n_rows, {}, X)
    source = open_source(X)
    wanted = np.arange(width) if used is None else np.asarray(used, np.intp)
    if not isinstance(source, RawTable):
        return encode_dicts(source, schema, wanted)
    positions = match_columns(source, schema, owner)
    if source.matrix is not None or source.csr is not None:
        wanted = wanted[~schema.plain[wanted]]
    columns, cells = wanted.tolist(), {}
    sparse, held = _sparse_columns(source, ((j, positions[j]) for j in columns if schema.plain[j]))
    for j in columns:
        if j not in held:
            where = f"column {schema.label(j)!r}"
            cells[j] = encode_column(source.read(positions[j], where), schema, j, where)
    return _frame(source, cells, sparse)


def _sparse_columns(source: RawTable, numeric: Iterable[tuple[int, int]]) -> tuple[SparseRows | None, set[int]]:
    """What a pandas frame stores sparsely of these columns, each a position in the schema and one in the source."""
    if source.array is None:
        return None, set()
    return column_rows({j: array for j, at in numeric if is_sparse_column(array := source.array(at))}, source.n_rows)


def _frame(source: RawTable, cells: dict[int, Cells], sparse: SparseRows | None) -> Frame:
    if source.csr is not None:
        return Frame(source.n_rows, cells, sparse=sparse_rows(source.csr, list(cells)))
    return Frame(source.n_rows, cells, None if source.matrix is None else to_floats(source.matrix), sparse)


def _wide_columns(source: RawTable, frame: Frame) -> list[int]:
    """The columns of a matrix whose values float64 may not tell apart."""
    columns: Any = ()
    if source.matrix is not None and frame.matrix is not None:
        if source.matrix.dtype.itemsize > 8:
            columns = range(source.n_columns)
        elif source.matrix.dtype.kind != "f" and frame.matrix.dtype == np.float64:
            columns = np.flatnonzero(np.maximum(frame.matrix.max(0), -frame.matrix.min(0)) >= EXACT_INTEGERS)
    elif frame.sparse is not None and source.csr is not None and source.csr.dtype.kind in "iu":
        columns = np.unique(frame.sparse.columns[np.abs(frame.sparse.values) >= EXACT_INTEGERS])
    return list(map(int, columns))


def _check_not_empty(n_rows: int, n_columns: int) -> None:
    for size, what in ((n_rows, "sample"), (n_columns, "feature")):
        if size == 0:
            raise ValueError(
                f"Found array with 0 {what}(s) (shape={n_rows, n_columns}) while a minimum of 1 is required."
            )


def _counted_rows(weights: Any, n_rows: int) -> NDArray[np.bool_] | None:
    if weights is None:
        return None
    counted = np.asarray(weights) > 0
    if counted.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {counted.shape}, but X has {n_rows} rows")
    return None if counted.all() else counted


def named_columns(categorical_features: Any, text_features: Any, schema: Schema) -> tuple[set[int], set[int]]:
    """The positions of the columns that each of these options gives."""
    categorical = _positions("categorical_features", categorical_features, schema)
    texts = _positions("text_features", text_features, schema)
    if both := categorical & texts:
        raise ValueError(f"column {schema.label(min(both))!r} is in both categorical_features and text_features")
    return categorical, texts


def _positions(option: str, given: Any, schema: Schema) -> set[int]:
    """`given` has names, positions, or a boolean for each column."""
    if given is None:
        return set()
    keys = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    width = len(schema.columns)
    if keys and all(isinstance(key, bool | np.bool_) for key in keys):
        if len(keys) != width:
            raise ValueError(f"{option} is a mask of {len(keys)} booleans, but X has {width} columns")
        return {j for j, chosen in enumerate(keys) if chosen}
    try:
        return {schema.index(key) for key in keys}
    except (TypeError, ValueError) as error:
        raise type(error)(f"{option}: {error}") from None


def match_columns(source: RawTable, schema: Schema, owner: str) -> Sequence[int]:
    """Where each of the schema's columns is in the source: by name if both have names, else by position."""
    width = len(schema.columns)
    if source.names is None or schema.names is None or source.names == schema.names:
        if source.n_columns != width:
            raise ValueError(f"X has {source.n_columns} features, but {owner} is expecting {width} features as input.")
        return range(width)
    positions = {name: j for j, name in enumerate(source.names)}
    if absent := [name for name in schema.names if name not in positions]:
        listed = ", ".join(map(repr, absent[:10])) + f" and {len(absent) - 10} more" * (len(absent) > 10)
        raise ValueError(f"X lacks the column{'s' * (len(absent) > 1)} {listed}, which {owner} was fitted with")
    return [positions[name] for name in schema.names]
