"""Parquet files, through pyarrow."""

import importlib
import json
import os
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtcore.data.files.cells import FieldSpec, TextBlock, TextColumn, check_names
from dtcore.data.files.dates import marked_instants
from dtcore.data.files.numbers import marked_values, spelled_value, without_marked
from dtcore.data.files.text import FileError, Source, open_bytes, place, shown
from dtcore.data.instants import array_seconds
from dtcore.data.libraries import UNNAMED_INDEX, from_arrow
from dtcore.data.limits import check_limit
from dtcore.data.raw import Categories, as_categories
from dtcore.data.table import Coded, Stored

FREE_CELLS = 100_000_000
CELLS_PER_BYTE = 100


def _arrow(module: str = "pyarrow") -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise ImportError("reading Parquet needs pyarrow, which comes with dtcore's `parquet` extra") from None


def read(source: Source) -> tuple[dict[str, Any], list[str]]:
    """The file's Arrow columns by name, and the names of those that were a data frame's index."""
    arrow, parquet = _arrow(), _arrow("pyarrow.parquet")
    with open_bytes(source) as stream:
        seekable = source != "-" and not os.fspath(source).lower().endswith(".gz")
        try:
            with arrow.OSFile(os.fspath(source)) if seekable else arrow.BufferReader(stream.read()) as file:
                opened = parquet.ParquetFile(file, coerce_int96_timestamp_unit="us")
                _check_size(source, opened.metadata, file.size())
                table = _with_nanoseconds(opened.read(), parquet.ParquetFile(file, metadata=opened.metadata))
                table.validate(full=True)
                names = table.column_names
        except MemoryError:
            raise
        except (arrow.ArrowException, OSError, UnicodeError) as error:
            raise FileError(f"{place(source)}: not a readable Parquet file ({error})") from None
    check_names(place(source), names)
    index = _index_names(table.schema)
    labels = [name for name in names if name in index or name.startswith(UNNAMED_INDEX)]
    return dict(zip(names, table.columns, strict=True)), labels


def _index_names(schema: Any) -> list[str]:
    """What pandas' notes in the file list as the index. They are optional, so damaged ones stop nothing."""
    try:
        return [name for name in json.loads(schema.metadata[b"pandas"])["index_columns"] if isinstance(name, str)]
    except (ValueError, TypeError, KeyError):
        return []


def _with_nanoseconds(table: Any, file: Any) -> Any:
    """`table`, with those INT96 timestamps in nanoseconds that do not then wrap round, as they do outside 1677-2262."""
    for stored_as in file.schema:
        if stored_as.physical_type == "INT96" and (at := table.schema.get_field_index(stored_as.path)) >= 0:
            exact = file.read([stored_as.path]).column(0).to_numpy()
            coarse = _without_negative_times(table.column(at).to_numpy(), exact)
            values = exact if np.array_equal(exact.astype("M8[us]"), coarse, equal_nan=True) else coarse
            table = table.set_column(at, stored_as.path, _arrow().array(values))
    return table


def _without_negative_times(coarse: NDArray[np.datetime64], exact: NDArray[np.datetime64]) -> NDArray[np.datetime64]:
    """Older Arrow writes an instant before 1970 with a negative time of day, read 2^64 ns late in microseconds.

    A true instant that late also wraps round to before 1970, but its last digits are then those of -2^64.
    """
    nanoseconds, early = exact.view(np.int64), exact.astype("M8[us]")
    is_late = np.isin((coarse - early).view(np.int64) - 2**64 // 1000, (0, 1)) & (nanoseconds < 0)
    return np.where(is_late & (nanoseconds % 1000 != -(2**64) % 1000), early, coarse)


def _check_size(source: Source, metadata: Any, size: int) -> None:
    """A few bytes can announce any number of equal cells."""
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    n_rows = max(metadata.num_rows, sum(max(group.num_rows, 0) for group in groups))
    check_limit("rows", n_rows, place(source))
    if (n_cells := n_rows * metadata.num_columns) > (limit := FREE_CELLS + CELLS_PER_BYTE * size):
        raise FileError(f"{place(source)}: unpacks to {n_cells:,} cells; the limit for its size is {limit:,}")


def _coded(column: Any) -> Coded:
    arrow = _arrow()
    declared = arrow.types.is_dictionary(column.type)
    encoded = (column.unify_dictionaries() if declared else column.dictionary_encode()).combine_chunks()
    levels, codes = encoded.dictionary.to_pylist(), encoded.indices.cast(arrow.int32()).fill_null(-1).to_numpy()
    if declared:
        return Coded(codes, tuple(levels), declared=True, ordered=column.type.ordered)
    order = sorted(range(len(levels)), key=levels.__getitem__)
    return Coded(np.append(np.argsort(order), -1).astype(np.int32)[codes], tuple(levels[code] for code in order))


def stored(source: Source, name: str, column: Any, missing: frozenset[str]) -> Stored:
    """The column in its own type, without the values that `missing` spells."""
    try:
        values = _typed(column)
    except (OverflowError, ValueError, _arrow().ArrowException) as error:
        raise FileError(f"{place(source)}: column {shown(name)} holds a value that cannot be read ({error})") from None
    if not missing:
        return values
    if isinstance(values, Coded):
        marked = marked_values(missing)
        kept = [level not in missing and spelled_value(str(level)) not in marked for level in values.levels]
        codes = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(np.int32)
        return Coded(codes[values.codes], tuple(compress(values.levels, kept)), values.declared, None, values.ordered)
    if values.dtype.kind == "M":
        return np.where(np.isin(values, marked_instants(missing)), np.array("NaT", values.dtype), values)
    marks = np.array(list(marked_values(missing)), np.float32 if column.type == _arrow().float32() else np.float64)
    return without_marked(values, marks.tolist()) if values.dtype.kind in "if" else values


def _typed(column: Any) -> NDArray[Any] | Coded:
    arrow = _arrow()
    types, kind = arrow.types, column.type
    if types.is_dictionary(kind) or types.is_boolean(kind) or "string" in str(kind).partition("<")[0]:
        return _coded(column)
    values: NDArray[Any]
    if types.is_integer(kind) and not column.null_count and (kind != arrow.uint64() or _fits_int64(column)):
        values = column.cast(arrow.int64()).to_numpy()
    elif types.is_decimal(kind):
        # Arrow's direct cast rounds twice, and may miss the nearest float64.
        values = column.cast(arrow.string()).cast(arrow.float64()).to_numpy()
    elif types.is_integer(kind) or types.is_floating(kind) or types.is_null(kind):
        values = column.cast(arrow.float64(), safe=False).to_numpy()
    elif types.is_timestamp(kind) or types.is_date(kind):
        values = column.to_numpy()
    elif types.is_duration(kind):
        values = array_seconds(column.to_numpy())
    elif types.is_time(kind):
        # As objects they are seconds to a numeric column, and their text to a categorical one.
        values = column.cast(arrow.time64("us"), safe=False).to_numpy()
    elif getattr(kind, "extension_name", "").startswith("pandas."):  # Periods and intervals.
        values = column.to_pandas().to_numpy(object)
    else:
        values = np.fromiter(column.to_pylist(), object, len(column))
    return values


def _fits_int64(column: Any) -> bool:
    return bool(column.to_numpy().max(initial=0) < 2**63)


def as_text(source: Source, name: str, column: Any, missing: frozenset[str]) -> TextColumn:
    """The column as a CSV file would spell it, for when it is wanted as another kind."""
    arrow, kind, where = _arrow(), column.type, f"{place(source)}: column {shown(name)}"
    # Arrow has no text for these, or one that does not show their value.
    unspelled = isinstance(kind, arrow.BaseExtensionType | arrow.DurationType) or getattr(kind, "tz", None)
    coded: Coded | Categories
    try:
        coded = as_categories(from_arrow(column, where), where) if unspelled else _coded(column.cast(arrow.string()))
    except (arrow.ArrowException, TypeError, OverflowError):
        raise FileError(f"{where} of type {kind} cannot be categories") from None
    # A leading character tells an empty text from a missing one.
    texts = ["", *("" if level is None else f"={level}" for level in coded.levels)]
    if any("\0" in text for text in texts):
        raise FileError(f"{where} holds a NUL character")
    block = TextBlock("\0".join(texts), coded.codes + 1)
    text = TextColumn(source, FieldSpec(name), lambda cell: cell[1:] if cell else None, None, [block])
    text.add_missing_marks(missing)
    return text


def ticks(column: Any) -> Any:
    """A column of durations as counts of its own unit, which release 1 took for its categories; else None."""
    arrow = _arrow()
    return column.cast(arrow.int64()) if arrow.types.is_duration(column.type) else None
