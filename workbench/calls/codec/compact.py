"""Large tables as Parquet and large arrays as .npy; xarray, polars, Arrow and sparse data. For `codec`."""

import contextlib
import io
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from workbench.calls.codec import arrays
from workbench.calls.codec.values import Attachment, NotStorable, Packing
from workbench.calls.secrets import mask, mask_bytes

_LARGE = 10_000  # cells or elements. Less stays JSON, which people can read.
_Stored = tuple[str, Any] | None


def store(value: Any, packing: Packing) -> _Stored:
    """The stored kind of `value` and its parts, or None if it has no form here."""
    if isinstance(value, pd.DataFrame):
        return _frame(value, packing) if value.size > _LARGE else None
    if isinstance(value, pd.api.extensions.ExtensionArray):
        return _column(value, packing)
    if isinstance(value, np.ndarray):
        return _array(value, packing)
    storer = _BY_LIBRARY.get(type(value).__module__.partition(".")[0])
    return storer(value, packing) if storer else None


def _array(array: np.ndarray, packing: Packing) -> _Stored:
    packing.check_room(array.nbytes)
    if array.size <= _LARGE or array.dtype.hasobject or isinstance(array, np.ma.MaskedArray):
        return None
    if array.dtype.kind in "USV" and _has_secret(array.ravel().tolist()):
        raise NotStorable("it holds a secret")
    packing.note_subclass(array, np.ndarray)
    np.save(file := io.BytesIO(), np.asarray(array), allow_pickle=False)
    return "npy", Attachment(".npy", file.getvalue())


def _has_secret(values: list[Any]) -> bool:
    text = "\n".join(map(str, values))
    return mask(text) != text


def _parquet(table: pa.Table) -> Attachment:
    repeating = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    pq.write_table(
        table, file := io.BytesIO(), use_dictionary=repeating
    )  # for measurements it only adds size
    return Attachment(".parquet", file.getvalue())


def _read(content: bytes) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(content)).read()


def _fits_parquet(column: pd.Series) -> bool:
    """Whether it comes back exactly. Text with a secret takes the JSON form, which is masked."""
    dtype = column.dtype
    if isinstance(dtype, pd.StringDtype) or pd.api.types.is_object_dtype(dtype):
        with contextlib.suppress(UnicodeError):  # Arrow has no place for a lone surrogate
            if dtype != np.dtype(object) or all(type(item) is str for item in column.to_numpy()):
                return not _has_secret(pa.array(column).unique().to_pylist())
        return False
    if isinstance(dtype, np.dtype):
        return dtype.kind in "biufMm" and dtype.isnative and dtype.char not in "eg"
    return isinstance(dtype, pd.DatetimeTZDtype) or isinstance(column.array, _NULLABLE)


_NULLABLE = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)


def _table(columns: list[pd.Series], names: list[str]) -> dict[str, Any]:
    """Parquet lacks some of pandas' types, such as times in seconds, so they are stored beside it."""
    frame = pd.DataFrame({name: c.reset_index(drop=True) for name, c in zip(names, columns, strict=True)})
    table = pa.Table.from_pandas(frame, preserve_index=False)
    dtypes = [
        f"datetime64[{c.dtype.unit}, {field.type.tz}]"
        if isinstance(c.dtype, pd.DatetimeTZDtype)
        else str(c.dtype)
        for c, field in zip(columns, table.schema, strict=True)
    ]
    return {"parquet": _parquet(table), "dtypes": dtypes}


def _load_table(parts: dict[str, Any]) -> list[Any]:
    columns = zip(_read(parts["parquet"]).to_pandas().items(), parts["dtypes"], strict=True)
    return [arrays.values_of(column.astype(dtype)).copy() for (_, column), dtype in columns]


def _frame(frame: pd.DataFrame, packing: Packing) -> _Stored:
    packing.check_room(frame.memory_usage().sum())
    columns = [column for _, column in frame.items()]
    fitting = {at: column for at, column in enumerate(columns) if _fits_parquet(column)}
    if not fitting:
        return None
    packing.note_subclass(frame, pd.DataFrame)
    names = [
        ascii(column.name) if not isinstance(column.name, str) else column.name for column in fitting.values()
    ]
    if len(set(names)) < len(names) or _has_secret(names):
        names = list(map(str, fitting))
    return "ParquetFrame", {
        "table": _table(list(fitting.values()), names),
        "values": [None if at in fitting else arrays.values_of(column) for at, column in enumerate(columns)],
        "columns": frame.columns,
        "index": frame.index,
        "attrs": dict(frame.attrs),
    }


def _load_frame(parts: dict[str, Any]) -> pd.DataFrame:
    from_table = iter(_load_table(parts["table"]))
    return arrays.load_frame(
        {**parts, "values": [next(from_table) if v is None else v for v in parts["values"]]}
    )


def _column(values: Any, packing: Packing) -> _Stored:
    packing.check_room(values.nbytes)
    if isinstance(values.dtype, pd.ArrowDtype):
        return "ArrowColumn", pa.chunked_array(values.__arrow_array__())
    is_worth_it = len(values) > _LARGE or (isinstance(values.dtype, pd.DatetimeTZDtype) and len(values) > 100)
    if is_worth_it and _fits_parquet(column := pd.Series(values)):
        return "ParquetColumn", _table([column], ["values"])
    return None


def _arrow(value: Any, packing: Packing) -> _Stored:
    if not isinstance(value, pa.Table | pa.RecordBatch | pa.Array | pa.ChunkedArray):
        return None
    packing.check_room(value.nbytes)
    shape = next(name for name in _ARROW_SHAPES if isinstance(value, getattr(pa, name)))
    table = pa.table(value if hasattr(value, "schema") else {"values": value})
    schema = table.schema.serialize().to_pybytes()
    texts = (column.to_pylist() for column in table.columns if not pa.types.is_primitive(column.type))
    if mask_bytes(schema) != schema or any(map(_has_secret, texts)):
        raise NotStorable("it holds a secret")
    return "Arrow", {"shape": shape, "parquet": _parquet(table), "schema": schema}


_ARROW_SHAPES: dict[str, Callable[[Any], Any]] = {
    "Table": lambda table: table,
    "RecordBatch": lambda table: pa.record_batch([c.combine_chunks() for c in table.columns], table.schema),
    "Array": lambda table: table[0].combine_chunks(),
    "ChunkedArray": lambda table: table[0],
}


def _load_arrow(parts: dict[str, Any]) -> Any:
    schema = pa.ipc.read_schema(pa.py_buffer(parts["schema"]))
    return _ARROW_SHAPES[parts["shape"]](_read(parts["parquet"]).cast(schema))


def _polars(value: Any, packing: Packing) -> _Stored:
    import polars as pl

    if not isinstance(value, pl.DataFrame | pl.Series):
        return None
    packing.check_room(int(value.estimated_size()))
    frame = value.to_frame() if isinstance(value, pl.Series) else value
    texts = (c.unique().to_list() for c in frame if not (c.dtype.is_numeric() or c.dtype.is_temporal()))
    if pl.Object in frame.dtypes:
        raise NotStorable("it has a column of Python objects")
    if _has_secret(frame.columns) or any(map(_has_secret, texts)):
        raise NotStorable("it holds a secret")
    frame.write_parquet(file := io.BytesIO())
    return "polars", {"parquet": Attachment(".parquet", file.getvalue()), "series": frame is not value}


def _load_polars(parts: dict[str, Any]) -> Any:
    import polars as pl

    frame = pl.read_parquet(io.BytesIO(parts["parquet"]))
    return frame.to_series() if parts["series"] else frame


def _xarray(value: Any, packing: Packing) -> _Stored:
    import xarray as xr

    if not isinstance(value, xr.Dataset | xr.DataArray):
        return None
    packing.check_room(value.nbytes)

    def parts(variable: Any) -> tuple[Any, ...]:
        # Through a view, so that the user's own variable stays as lazy as it is.
        data = variable[...].data
        return variable.dims, np.asarray(data) if variable.chunks else data, dict(variable.attrs)

    stacked = {name: index for name, index in value.indexes.items() if isinstance(index, pd.MultiIndex)}
    coordinates = {name: parts(c) for name, c in value.coords.variables.items() if name not in stacked}
    held = value.data_vars.variables if isinstance(value, xr.Dataset) else {value.name: value.variable}
    return "xarray", {
        "is_set": isinstance(value, xr.Dataset),
        "variables": {name: parts(variable) for name, variable in held.items()},
        "coordinates": coordinates,
        "stacked": {name: index for name, index in stacked.items() if name in value.dims},
        "attrs": dict(value.attrs),
    }


def _load_xarray(parts: dict[str, Any]) -> Any:
    import xarray as xr

    if parts["is_set"]:
        value: Any = xr.Dataset(parts["variables"], parts["coordinates"], parts["attrs"])
    else:
        [(name, (dims, data, attrs))] = parts["variables"].items()
        value = xr.DataArray(data, parts["coordinates"], dims, name, attrs)
    for dimension, index in parts["stacked"].items():
        value = value.assign_coords(xr.Coordinates.from_pandas_multiindex(index, dimension))
    return value


def _sparse(value: Any, packing: Packing) -> _Stored:
    import scipy.sparse

    if not scipy.sparse.issparse(value):
        return None
    packing.check_room(value.nnz * value.dtype.itemsize)
    scipy.sparse.save_npz(file := io.BytesIO(), value, compressed=False)
    return "sparse", Attachment(".npz", file.getvalue())


def _load_sparse(content: bytes) -> Any:
    import scipy.sparse

    return scipy.sparse.load_npz(io.BytesIO(content))


_BY_LIBRARY = {"pyarrow": _arrow, "polars": _polars, "xarray": _xarray, "scipy": _sparse}
LOADERS: dict[str, Callable[[Any], Any]] = {
    "npy": lambda content: np.load(io.BytesIO(content), allow_pickle=False),
    "ParquetFrame": _load_frame,
    "ParquetColumn": lambda parts: _load_table(parts)[0],
    "ArrowColumn": pd.arrays.ArrowExtensionArray,
    "Arrow": _load_arrow,
    "polars": _load_polars,
    "xarray": _load_xarray,
    "sparse": _load_sparse,
}
