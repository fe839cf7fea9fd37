"""Columns of pandas, Polars and Arrow, read through their own accessors. A library is imported only by its user."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dtcore.data.frame import MISSING
from dtcore.data.objects import from_array, from_objects
from dtcore.data.raw import Bags, Categories, Numbers, Raw, as_categories
from dtcore.data.scalars import cell_level

UNNAMED_INDEX = ("__index_level_", "__null_dask_index__")
"""How pandas and Dask begin the name of the Arrow column that holds an index without one."""


def is_from(obj: object, module: str, *classes: str) -> bool:
    """Whether `obj` is of one of the module's classes. If the module is not loaded, it cannot be."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(obj, tuple(getattr(loaded, name, ()) for name in classes))


def read_column(column: Any, where: str) -> Raw:
    """Any one-dimensional sequence of cells. `where` names it in errors."""
    if not isinstance(column, np.ndarray):
        if is_from(column, "pandas", "Series", "Index") or is_from(column, "pandas.api.extensions", "ExtensionArray"):
            return from_pandas(column, where)
        if is_from(column, "polars", "Series"):
            return from_polars(column, where)
        if is_from(column, "pyarrow", "Array", "ChunkedArray"):
            return from_arrow(column, where)
        if isinstance(column, Sequence) and not isinstance(column, str | bytes):
            return from_objects(column, where)
        column = np.asarray(column)
    if column.ndim != 1:
        raise ValueError(f"{where} must be one-dimensional, but has shape {column.shape}")
    return from_array(column, where)


def from_pandas(column: Any, where: str) -> Raw:
    pd = sys.modules["pandas"]
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return from_array(np.asarray(column), where)
    array = getattr(column, "array", column)
    if isinstance(dtype, pd.CategoricalDtype):
        levels = list(map(cell_level, dtype.categories.tolist()))
        return Categories(array.codes, levels, declared=True, ordered=bool(dtype.ordered))
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        return from_arrow(array.__arrow_array__(), where)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return Numbers(array.tz_convert(None).to_numpy())
    if isinstance(dtype, pd.PeriodDtype):
        return Numbers(array.to_timestamp().to_numpy())
    if isinstance(array, pd.arrays.BooleanArray):
        return Categories(array.to_numpy(np.int8, na_value=MISSING), [False, True])
    if isinstance(array, pd.arrays.IntegerArray | pd.arrays.FloatingArray):
        return Numbers(array.to_numpy(dtype.numpy_dtype, na_value=0), array.isna())
    return from_array(np.asarray(array), where)


def from_polars(column: Any, where: str) -> Raw:
    pl = sys.modules["polars"]
    dtype = column.dtype
    if dtype.is_float() or dtype in (pl.Datetime, pl.Date, pl.Duration):
        return Numbers(column.to_numpy())
    if dtype.is_integer() and "128" not in str(dtype):
        if not column.null_count():
            return Numbers(column.to_numpy())
        return Numbers(column.fill_null(0).to_numpy(), column.is_null().to_numpy())
    if dtype == pl.Boolean:
        return Categories(column.cast(pl.Int8).fill_null(MISSING).to_numpy(), [False, True])
    if dtype == pl.Enum or (dtype in (pl.String, pl.Categorical) and len(column) > 256):
        declared = dtype == pl.Enum
        if not declared:
            # A Categorical's codes are shared by the whole process, so only its values mean anything.
            column = column.cast(pl.String)
            column = column.cast(pl.Enum(column.unique().drop_nulls()))
        codes = column.to_physical().cast(pl.Int32).fill_null(MISSING).to_numpy()
        return Categories(codes, column.dtype.categories.to_list(), declared, dtype != pl.String, ordered=declared)
    if dtype == pl.Categorical:
        return replace(as_categories(from_objects(column.to_list(), where), where), chosen=True)
    if dtype == pl.List:
        lengths = column.list.len().fill_null(0)
        items = as_categories(from_polars(column.filter(lengths > 0).explode(), where), where)
        return Bags(lengths.to_numpy().astype(np.int64), items, column.is_null().to_numpy())
    return from_objects(column.to_list(), where)


def from_arrow(column: Any, where: str) -> Raw:
    pa = sys.modules["pyarrow"]
    types, dtype = pa.types, column.type
    if dtype in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
        column = column.dictionary_encode()
    if isinstance(column, pa.ChunkedArray):
        if types.is_dictionary(dtype) and any(chunk.dictionary.null_count for chunk in column.chunks):
            # Arrow cannot unify dictionaries that hold a null.
            return from_objects(_arrow_cells(column), where)
        if not column.num_chunks:  # Older pyarrow cannot combine no chunks of some types.
            column = pa.chunked_array([pa.nulls(0, column.type)])
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if types.is_dictionary(column.type):
        codes = column.indices.cast(pa.int32()).fill_null(MISSING).to_numpy()
        levels = list(map(cell_level, _arrow_cells(column.dictionary)))
        return Categories(codes, levels, column.type.ordered, types.is_dictionary(dtype), ordered=column.type.ordered)
    if types.is_floating(dtype) or types.is_timestamp(dtype) or types.is_date(dtype) or types.is_duration(dtype):
        return Numbers(column.to_numpy(zero_copy_only=False))
    if types.is_integer(dtype):
        if not column.null_count:
            return Numbers(column.to_numpy())
        return Numbers(column.fill_null(0).to_numpy(), column.is_null().to_numpy(zero_copy_only=False))
    if types.is_boolean(dtype):
        return Categories(column.cast(pa.int8()).fill_null(MISSING).to_numpy(), [False, True])
    if types.is_list(dtype) or types.is_large_list(dtype):
        items = as_categories(from_arrow(column.flatten(), where), where)
        missing = column.is_null().to_numpy(zero_copy_only=False)
        return Bags(np.where(missing, 0, column.value_lengths().fill_null(0).to_numpy()), items, missing)
    return from_objects(_arrow_cells(column), where)


def _arrow_cells(column: Any) -> list[Any]:
    # Arrow holds pandas' periods as bare counts, and its intervals as structs.
    if getattr(column.type, "extension_name", "").startswith("pandas."):
        return list(column.type.to_pandas_dtype().__from_arrow__(column))
    return list(column.to_pylist())
