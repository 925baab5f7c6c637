"""NumPy and pandas values taken apart into simpler ones, for `codec`, with their dtypes and indexes."""

import base64
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from workbench.calls.codec.values import Packing

_READABLE_SIZE = 1000  # numbers in smaller arrays are written out, so that people can read a recording


def store(value: Any, packing: Packing | None) -> tuple[str, Any] | None:
    """The stored kind of `value` and its parts, or None if it has no stored form."""
    if value is pd.NA or value is pd.NaT:
        return "missing", str(value)
    for cls, kind, parts in _STORERS:
        if isinstance(value, cls):
            if packing and kind in ("DataFrame", "Series", "MaskedArray", "ndarray"):
                packing.note_subclass(value, cls)
            return kind, parts(value)
    return None


def _array(array: np.ndarray) -> dict[str, Any]:
    parts = {"dtype": np.lib.format.dtype_to_descr(array.dtype), "shape": array.shape}
    if array.dtype.kind in "OU" or (array.dtype.kind in "biuf" and array.size <= _READABLE_SIZE):
        return {**parts, "items": array.ravel().tolist()}
    return {**parts, "base64": base64.b64encode(array.tobytes()).decode()}


def _load_array(parts: dict[str, Any]) -> np.ndarray:
    dtype = np.lib.format.descr_to_dtype(parts["dtype"])
    if "base64" in parts:
        return np.frombuffer(base64.b64decode(parts["base64"]), dtype).reshape(parts["shape"]).copy()
    return np.fromiter(parts["items"], dtype, len(parts["items"])).reshape(parts["shape"])


def values_of(column: pd.Series | pd.Index) -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _load_series(values: Any, index: pd.Index | None = None, name: Any = None) -> pd.Series:
    return pd.Series(values, index=index, name=name, dtype=values.dtype)


def _frame(frame: pd.DataFrame) -> dict[str, Any]:
    values = [values_of(column) for _, column in frame.items()]
    return {"columns": frame.columns, "index": frame.index, "values": values, "attrs": dict(frame.attrs)}


def load_frame(parts: dict[str, Any]) -> pd.DataFrame:
    columns = dict(enumerate(map(_load_series, parts["values"])))
    frame = pd.DataFrame(columns, index=range(len(parts["index"])))
    frame.index, frame.columns, frame.attrs = parts["index"], parts["columns"], parts["attrs"]
    return frame


def _load_index(values: Any, name: Any, frequency: str | None) -> pd.Index:
    index = pd.Index(values, name=name, dtype=values.dtype, tupleize_cols=False)
    return type(index)(index, freq=frequency) if frequency else index


def _index(index: pd.Index) -> list[Any]:
    timed = isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex)
    return [values_of(index), index.name, index.freqstr if timed else None]


def _load_timestamp(moment: np.datetime64, zone: str | None) -> pd.Timestamp:
    return pd.Timestamp(moment).tz_localize("UTC").tz_convert(zone) if zone else pd.Timestamp(moment)


_STORERS: list[tuple[type, str, Callable[[Any], Any]]] = [  # subclasses before their bases
    (pd.DataFrame, "DataFrame", _frame),
    (pd.Series, "Series", lambda s: [values_of(s), s.index, s.name]),
    (pd.RangeIndex, "RangeIndex", lambda i: [i.start, i.stop, i.step, i.name]),
    (pd.MultiIndex, "MultiIndex", lambda i: [list(i.levels), list(i.codes), list(i.names)]),
    (pd.Index, "Index", _index),
    (pd.Categorical, "Categorical", lambda c: [c.codes, c.categories, bool(c.ordered)]),
    (pd.api.extensions.ExtensionArray, "ExtensionArray", lambda a: [a.tolist(), str(a.dtype)]),
    (pd.Timestamp, "Timestamp", lambda t: [t.to_datetime64(), t.tz and str(t.tz)]),
    (pd.Timedelta, "Timedelta", lambda t: t.to_timedelta64()),
    (pd.Period, "Period", lambda p: [p.ordinal, p.freqstr]),
    (pd.Interval, "Interval", lambda i: [i.left, i.right, i.closed]),
    (np.ma.MaskedArray, "MaskedArray", lambda a: [a.data, np.ma.getmaskarray(a), a.fill_value]),
    (np.ndarray, "ndarray", _array),
    (np.generic, "scalar", np.asarray),
]

LOADERS: dict[str, Callable[[Any], Any]] = {
    "missing": lambda name: pd.NaT if name == "NaT" else pd.NA,
    "DataFrame": load_frame,
    "Series": lambda parts: _load_series(*parts),
    "RangeIndex": lambda parts: pd.RangeIndex(*parts[:3], name=parts[3]),
    "MultiIndex": lambda parts: pd.MultiIndex(parts[0], parts[1], names=parts[2]),
    "Index": lambda parts: _load_index(*parts),
    "Categorical": lambda parts: pd.Categorical.from_codes(*parts),
    "ExtensionArray": lambda parts: pd.array(parts[0], dtype=parts[1]),
    "Timestamp": lambda parts: _load_timestamp(*parts),
    "Timedelta": pd.Timedelta,
    "Period": lambda parts: pd.Period(ordinal=parts[0], freq=parts[1]),
    "Interval": lambda parts: pd.Interval(*parts),
    "MaskedArray": lambda parts: np.ma.MaskedArray(parts[0], parts[1], fill_value=parts[2]),
    "ndarray": _load_array,
    "scalar": lambda array: array[()],
}
