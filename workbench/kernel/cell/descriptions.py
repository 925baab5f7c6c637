"""A line about a value for the model: its library, dimensions, columns and units. Its text is never shown."""

import contextlib
import inspect
import itertools
import types
from collections.abc import Iterable, Mapping
from typing import Any

from workbench.calls.secrets import mask
from workbench.text import count, one_line

_NAMED = 60


def describe(value: Any) -> str:
    library, kind = type(value).__module__.partition(".")[0], type(value).__name__
    label = kind if library in ("builtins", "__main__") else f"{library.lstrip('_')} {kind}"
    with contextlib.suppress(Exception):  # the value's own methods may fail
        if isinstance(value, bool | int | float):
            return f"{kind} = {one_line(str(value), 40)}"
        if isinstance(value, types.FunctionType):
            return f"function({', '.join(inspect.signature(value).parameters)})"
        details = _BY_LIBRARY.get(library, _other)(value)
        return one_line(f"{label}, {details}", 2500) if details else label
    return label


def columns_of(frame: Any, ranges: bool = False) -> str:
    """The shape and columns of a pandas DataFrame; with `ranges`, also what each holds and lacks."""
    columns = (
        f"{name!r} ({column.dtype}{_range(column) if ranges else ''})" for name, column in frame.items()
    )
    return f"shape {frame.shape}, columns {_some(columns, frame.shape[1])}"


def _range(column: Any) -> str:
    import pandas as pd

    present, told = column.dropna(), ""
    with contextlib.suppress(TypeError, ValueError):  # its cells may be lists
        if len(present) and column.dtype.kind in "iuf":
            told = f", {present.min():.6g} to {present.max():.6g}"
        elif 0 < len(words := present[pd.to_numeric(present, errors="coerce").isna()]) < len(present) / 2:
            told = f", numbers but for {len(words):,} such as {one_line(mask(repr(words.iloc[0])), 30)}"
        elif 0 < len(levels := present.unique()) <= min(6, len(present) // 2):
            told = f": {' | '.join(str(level) if len(str(level)) < 20 else '…' for level in levels)}"
    return told + f", {len(column) - len(present):,} missing" * (len(present) < len(column))


def _some(parts: Iterable[str], total: int) -> str:
    return ", ".join(itertools.islice(parts, _NAMED)) + f" and {total - _NAMED} more" * (total > _NAMED)


def _units(value: Any) -> str:
    attributes = getattr(value, "attrs", {})
    unit = attributes.get("units", attributes.get("unit"))
    if unit is None and not attributes and not hasattr(value, "dims"):  # as astropy and pint have them
        unit = getattr(value, "units", getattr(value, "unit", None))
    unit = unit.decode(errors="replace") if isinstance(unit, bytes) else unit
    return "" if unit is None else f", units {one_line(str(unit), 300)}"


def _array(value: Any) -> str:
    return f"shape {value.shape}, dtype {getattr(value, 'dtype', 'unknown')}{_units(value)}"


def _pandas(value: Any) -> str:
    if not hasattr(value, "index"):
        return _other(value)
    index = value.index
    plain = type(index).__name__ == "RangeIndex"
    labelled = "" if plain else f", index {list(index.names)} ({index.dtype})"
    if value.ndim == 1:
        return f"name {value.name!r}, {_array(value)}{labelled}"
    return f"{columns_of(value)}{labelled}{', units ' + str(value.attrs['units']) if 'units' in value.attrs else ''}"


def _xarray(value: Any) -> str:
    def listed(variables: Mapping[Any, Any]) -> str:
        parts = (
            f"{name} ({', '.join(v.dims)}; {v.dtype}{span(name)}{_units(v)})" for name, v in variables.items()
        )
        return _some(parts, len(variables)) or "none"

    def span(name: Any) -> str:
        """Only of an index, which is in memory. First and last also show which way it runs."""
        index = value.indexes.get(name, ())
        if not len(index) or (index.dtype.kind not in "iufMm" and not hasattr(index, "calendar")):
            return ""
        ends = (f"{end:.6g}" if index.dtype.kind == "f" else str(end) for end in (index[0], index[-1]))
        return f", {' to '.join(end.removesuffix(' 00:00:00') for end in ends)}"

    is_set = hasattr(value, "data_vars")
    held = f"variables {listed(value.data_vars)}" if is_set else f"dtype {value.dtype}{_units(value)}"
    return f"dimensions {dict(value.sizes)}, {held}, coordinates {listed(value.coords)}"


def _polars(value: Any) -> str:
    if not hasattr(value, "collect_schema"):
        return _array(value)
    schema = value.collect_schema()
    shape = f"shape {value.shape}, " if hasattr(value, "shape") else ""
    return f"{shape}columns {_some((f'{name!r} ({dtype})' for name, dtype in schema.items()), len(schema))}"


def _arrow(value: Any) -> str:
    if not hasattr(value, "schema"):
        return f"length {len(value)}, type {value.type}"
    shape = f"shape {value.shape}, " if hasattr(value, "shape") else ""
    return f"{shape}columns {_some((f'{f.name!r} ({f.type})' for f in value.schema), len(value.schema))}"


def _hdf5(value: Any) -> str:
    if not value.id.valid:
        return "closed"
    place = f"{value.name} of {value.file.filename}"
    if hasattr(value, "shape"):
        return f"{place}, {_array(value)}"
    arrays: list[str] = []
    visited = itertools.count()

    def visit(name: str, member: Any) -> bool | None:
        if getattr(member, "size", 0) and member.size > 1:
            arrays.append(f"{name} ({_array(member)})")
        return len(arrays) >= _NAMED or next(visited) > 1000 or None

    value.visititems(visit)
    return f"{place}, members {_some(iter(value), len(value))}; arrays {', '.join(arrays) or 'none'}"


def _other(value: Any) -> str:
    if isinstance(getattr(value, "shape", None), tuple):
        return _array(value)
    if isinstance(value, dict) and any(
        hasattr(item, "shape") for item in itertools.islice(value.values(), 8)
    ):
        first = (
            f"{key!r}: {describe(v)}" for key, v in itertools.islice(value.items(), 8) if hasattr(v, "shape")
        )
        return f"{count(len(value), 'item')}, such as {'; '.join(first)}"
    if isinstance(value, str | bytes | list | tuple | set | dict):
        return f"length {len(value)}"
    if hasattr(value, "readable") and hasattr(value, "name"):
        return f"{'closed' if value.closed else 'open'} file {value.name}"
    if hasattr(value, "typenames"):  # a tree of uproot's
        branches = value.typenames()
        return f"branches {_some((f'{name} ({kind})' for name, kind in branches.items()), len(branches))}"
    return ""


_BY_LIBRARY = {"pandas": _pandas, "xarray": _xarray, "polars": _polars, "pyarrow": _arrow, "h5py": _hdf5}
