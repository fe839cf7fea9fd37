"""Lists of feature dicts. Keys that few rows have are stored by row, so that memory follows the entries."""

from collections.abc import Iterator
from itertools import chain, compress, pairwise, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.columns import learn_column
from dtcore.data.doubts import warn_if_mistyped
from dtcore.data.entries import Entries, read_entries
from dtcore.data.frame import MISSING, UNSEEN, Cells, Frame, SparseRows, starts
from dtcore.data.levels import EXACT_INTEGERS
from dtcore.data.limits import check_limit
from dtcore.data.matching import is_marker
from dtcore.data.objects import from_objects
from dtcore.data.raw import Raw
from dtcore.data.recode import encode_column
from dtcore.data.schema import NUMERIC, ColumnSchema, Schema
from dtcore.data.sources import FeatureDicts, text_names
from dtcore.data.warn import warn

# Ordinary columns are faster to grow on, and are used while they take at most this many cells for each entry.
_CELLS_PER_ENTRY = 8
_FEW = 32


def read_key(dicts: FeatureDicts, key: Any, where: str) -> Raw:
    return from_objects([row.get(key) for row in dicts], where)


def learn_dicts(
    entries: Entries,
    names: tuple[str, ...],
    forced: set[int],
    texts: set[int],
    min_rows: int,
    counted: NDArray[np.bool_] | None,
) -> tuple[Schema, Frame]:
    """The columns are the keys in order of appearance; `forced` are to be categorical, and `texts` running text."""
    n_rows, width, key_codes = len(entries.dicts), len(names), entries.key_codes
    categorical = entries.keys_with_levels()
    categorical[list(forced)] = True
    values = np.full(len(key_codes), np.nan)
    ordinary = np.ones(width, bool)
    if n_rows * width > _CELLS_PER_ENTRY * len(key_codes):
        ordinary = np.bincount(key_codes, minlength=width) * 2 > n_rows
        ordinary |= entries.keys_with_objects() | entries.keys_with_markers()
        ordinary[list(texts)] = True
        numeric = ~(ordinary | categorical)[key_codes]
        values[numeric] = entries.numbers(numeric)
        # An ordinary column checks whether large integers stay distinct.
        ordinary |= entries.keys_with(np.abs(values) >= EXACT_INTEGERS)
        values[ordinary[key_codes]] = np.nan
    described = [NUMERIC] * width
    cells: dict[int, Cells] = {}
    for j in np.flatnonzero(ordinary).tolist():
        where = f"column {names[j]!r}"
        raw = read_key(entries.dicts, entries.keys[j], where)
        described[j], cells[j] = learn_column(raw, where, j in forced, min_rows, counted, text=j in texts)
    if ordinary.all():
        return Schema(tuple(described), names), Frame(n_rows, cells)
    for j, column in _learn_levels(entries, categorical & ~ordinary, min_rows, counted, values):
        described[j] = column
        if len(column.levels) > 2 and j not in forced:
            warn_if_mistyped(column.levels, f"column {names[j]!r}")
    return Schema(tuple(described), names), Frame(n_rows, cells, sparse=entries.sparse_rows(key_codes, values))


def _learn_levels(
    entries: Entries, keys: NDArray[np.bool_], min_rows: int, counted: NDArray[np.bool_] | None, out: NDArray[Any]
) -> Iterator[tuple[int, ColumnSchema]]:
    """Describe these categorical keys all at once, and write their entries' codes into `out`."""
    chosen, levels, pairs, inverse = entries.level_pairs(keys)
    counts = np.bincount(inverse if counted is None else inverse[counted[entries.rows[chosen]]], minlength=len(pairs))
    common = counts >= max(min_rows, 1)
    rare = (counts > 0) & ~common
    owners = pairs >> 32
    bounds = np.searchsorted(owners, np.arange(len(keys) + 1))
    before = starts(common)
    codes = np.where(common, before[:-1], before[bounds[owners + 1]]) - before[bounds[owners]]
    out[chosen] = np.where(counts > 0, codes, np.nan)[inverse]
    # In a bag of words every column is alike, and they share one description.
    shared: dict[tuple[int, ...], ColumnSchema] = {}
    level_codes = pairs & 0xFFFFFFFF
    marks = np.where(common, level_codes + 1, np.where(rare, -level_codes - 1, 0)).tolist()
    for j, (begin, end) in compress(enumerate(pairwise(bounds.tolist())), keys.tolist()):
        marked = tuple(marks[begin:end])
        if marked not in shared:
            kept = tuple(levels[mark - 1] for mark in marked if mark > 0)
            shared[marked] = ColumnSchema("categorical", kept, tuple(levels[-mark - 1] for mark in marked if mark < 0))
        yield j, shared[marked]


def encode_dicts(dicts: FeatureDicts, schema: Schema, wanted: NDArray[np.intp]) -> Frame:
    """Encode the columns `wanted`. A key that a dict lacks is missing, and a key that the schema lacks is ignored."""
    n_rows = len(dicts)
    check_limit("rows", n_rows)
    column_of = column_keys(dicts, schema)
    key_of = {column: key for key, column in column_of.items()}
    if -1 in key_of:
        _warn_of_stray_keys(dicts, schema, column_of, wanted)
    sparse = None
    # For a few rows, the fixed cost of each ordinary column is what counts.
    allowed = sum(map(len, dicts)) * (_CELLS_PER_ENTRY if n_rows > _FEW else 1)
    if len(wanted) > _FEW and n_rows * len(wanted) > allowed:
        positions = np.array(list(column_of.values()), np.intp)
        sparse, wanted = _encode_entries(read_entries(dicts), positions, schema, wanted)
    cells = {}
    for j in wanted.tolist():
        label = schema.label(j)
        where = f"column {label!r}"
        cells[j] = encode_column(read_key(dicts, key_of.get(j, label), where), schema, j, where)
    return Frame(n_rows, cells, sparse=sparse)


def column_keys(dicts: FeatureDicts, schema: Schema) -> dict[Any, int]:
    """Each key of the dicts, in order of appearance, and its column or -1."""
    keys = list(dict.fromkeys(chain.from_iterable(dicts)))
    labels = text_names(keys)
    if schema.names is None:
        positions = [schema.find(f"x{label}" if label.isdecimal() else label) for label in labels]
        if labels and max(positions) < 0:
            raise ValueError(f"the model's columns have no names, so the keys must be x0, x1, ..., not {labels[0]!r}")
    else:
        positions = list(map(schema.positions.get, labels, repeat(-1)))
    return dict(zip(keys, positions, strict=True))


def _warn_of_stray_keys(
    dicts: FeatureDicts, schema: Schema, positions: dict[Any, int], wanted: NDArray[np.intp]
) -> None:
    """Warn of a row that has keys but no column, and of a key that seems a column's name misspelled."""
    known = {key for key, position in positions.items() if position >= 0}
    width = len(schema.columns)
    # In a bag of words, new words are ordinary, and so is a row that has no others.
    if known and width > _FEW and len(dicts) * width > _CELLS_PER_ENTRY * sum(map(len, dicts)):
        return
    for row in compress(range(len(dicts)), map(known.isdisjoint, dicts)):
        if dicts[row]:
            warn(
                f"no key of row {row}, such as {next(iter(dicts[row]))!r}, is a column of the model, so every value "
                f"is missing; the columns are {schema.listing()}"
            )
            return
    strays = {_bare_name(key): key for key in positions if key not in known}
    for j in set(wanted.tolist()).difference(positions.values()):
        if (name := _bare_name(schema.label(j))) in strays:
            warn(f"the key {strays[name]!r} is ignored, and the column {schema.label(j)!r} is missing; rename the key")


def _bare_name(key: Any) -> str:
    return "".join(filter(str.isalnum, str(key).casefold())) or str(key)


def _encode_entries(
    entries: Entries, positions: NDArray[np.intp], schema: Schema, wanted: NDArray[np.intp]
) -> tuple[SparseRows, NDArray[np.intp]]:
    """Store by row what can be, and say which of `wanted` must be ordinary columns. Key k is column positions[k]."""
    # The last cell stands for the position -1, of a key that the schema lacks.
    by_row = np.zeros(len(schema.columns) + 1, bool)
    by_row[wanted] = schema.plain[wanted] | schema.categorical[wanted]
    # A value that does not fit its column is converted, or refused, as in any other table.
    categorical = schema.categorical[positions]
    odd = entries.keys_with_objects() | (entries.keys_with_levels() & ~categorical)
    by_row[positions[odd]] = False
    stored = by_row[positions]
    values = np.full(len(entries.rows), np.nan)
    if (numeric := (stored & ~categorical)[entries.key_codes]).any():
        values[numeric] = entries.numbers(numeric)
    if (stored & categorical).any():
        chosen, levels, pairs, inverse = entries.level_pairs(stored & categorical)
        columns = positions[pairs >> 32]
        cells = [levels[code] for code in (pairs & 0xFFFFFFFF).tolist()]
        codes = np.fromiter(map(schema.code, columns.tolist(), cells), np.float64, len(pairs))
        values[chosen] = np.where(codes == MISSING, np.nan, codes)[inverse]
        if unseen := np.flatnonzero(codes == UNSEEN).tolist():
            # An ordinary column gives the warnings. A few are enough, and more would cost rows x columns.
            new = ((int(columns[k]), cells[k]) for k in unseen)
            suspects = (j for j, cell in new if is_marker(cell) or schema.matcher(j).is_suspect(cell))
            by_row[list(dict.fromkeys(suspects))[:_FEW]] = False
            values[~by_row[positions][entries.key_codes]] = np.nan
    return entries.sparse_rows(positions[entries.key_codes], values), wanted[~by_row[wanted]]
