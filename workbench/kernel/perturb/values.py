"""Changes the tables and arrays in a Python value: a variable, or what a reader or a tool returned."""

import contextlib
import copy
import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from workbench.kernel.perturb.columns import FEWEST_ROWS, Array, Editor

_MOST_COLUMNS = 300  # a wider array, such as an image, is changed as one block


def changed(editor: Editor, source: str, value: Any, name: str = "") -> Any:
    """A changed copy of `value`, or itself if it holds no table or array."""
    library = type(value).__module__.partition(".")[0]
    if isinstance(value, pd.DataFrame):
        return _frame(editor, source, value)
    if isinstance(value, pd.Series):
        return _frame(editor, source, value.to_frame(value.name or name)).iloc[:, 0].rename(value.name)
    if isinstance(value, np.ndarray):
        return array(editor, source, value, name)
    if isinstance(value, float):
        return editor.scalar(value)
    if type(value) is dict:
        return {key: changed(editor, source, item, str(key)) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_sequence(editor, source, value, name))
    if library == "xarray":
        return _xarray(editor, source, value)
    if library == "awkward":
        return _awkward(editor, source, value, name)
    if library in ("polars", "pyarrow") and hasattr(value, "columns"):
        frame = _frame(editor, source, value.to_pandas())
        return type(value)(frame) if library == "polars" else type(value).from_pandas(frame)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        record = copy.copy(value)
        for field in dataclasses.fields(record):
            object.__setattr__(record, field.name, changed(editor, source, getattr(value, field.name)))
        return record
    return value


def _frame(editor: Editor, source: str, frame: pd.DataFrame) -> pd.DataFrame:
    is_numbered = frame.index.equals(pd.RangeIndex(len(frame)))
    if (rows := editor.rows(len(frame))) is not None:
        editor.survey.changed.add(source)
        return frame.iloc[rows].reset_index(drop=True) if is_numbered else frame.iloc[rows]
    named = [(str(name), column.to_numpy()) for name, column in frame.items()]
    result = frame.copy()
    for place, new in enumerate(editor.table(source, named) or []):
        if new is not named[place][1]:
            column = pd.Series(new, frame.index, dtype=new.dtype)
            with contextlib.suppress(TypeError, ValueError):  # whole numbers may now have gaps
                column = column.astype(frame.dtypes.iloc[place])
            result.isetitem(place, column)
    return result


def array(editor: Editor, source: str, values: Array, name: str = "", keep_length: bool = False) -> Array:
    if values.size <= 1:
        return (
            np.asarray(np.vectorize(editor.scalar)(values))
            if values.size and values.dtype.kind == "f"
            else values
        )
    if fields := values.dtype.names:
        if not (columns := editor.table(source, [(field, values[field]) for field in fields], keep_length)):
            return values
        records = values[: len(columns[0])].copy()
        for field, column in zip(fields, columns, strict=True):
            records[field] = column
        return records
    if values.ndim == 2 and len(values) < FEWEST_ROWS <= values.shape[1]:  # a row for each quantity
        return array(editor, source, values.T, name, keep_length).T
    if values.ndim == 2 and values.shape[1] <= _MOST_COLUMNS:
        named = [(f"{name} column {place + 1}".strip(), column) for place, column in enumerate(values.T)]
        columns = editor.table(source, named, keep_length)
        return np.column_stack(columns) if columns else values
    return (editor.table(source, [(name, values)], keep_length) or [values])[0]


def _objects(items: Any) -> Array:
    return np.fromiter(items, object)


def _sequence(editor: Editor, source: str, items: Any, name: str) -> list[Any]:
    """Numbers or words are a column, and equal lists or dictionaries the rows of a table."""
    if len(items) > 2 and all(isinstance(item, int | float | str | None) for item in items):
        if len(items) < FEWEST_ROWS and any(isinstance(item, str) for item in items):  # names, not a sample
            return list(items)
        return list((editor.table(source, [(name, _objects(items))]) or [items])[0])
    kind = type(items[0]) if items else None
    if len(items) >= FEWEST_ROWS and kind in (dict, list, tuple) and all(type(i) is kind for i in items):
        rows = [item if kind is dict else dict(enumerate(item)) for item in items]
        if rows[0] and all(row.keys() == rows[0].keys() for row in rows):
            named = [(str(key), _objects(row[key] for row in rows)) for key in rows[0]]
            if not (columns := editor.table(source, named)):
                return list(items)
            edited = zip(*columns, strict=True)
            return [kind(zip(rows[0], row, strict=True) if kind is dict else row) for row in edited]
    if len(items) >= FEWEST_ROWS and (kept := editor.rows(len(items))) is not None:
        editor.survey.changed.add(source)
        return [items[place] for place in kept]
    return [changed(editor, source, item, name) for item in items]


def _xarray(editor: Editor, source: str, value: Any) -> Any:
    if not hasattr(value, "dims") or not value.dims:
        return value
    longest = max(value.sizes, key=value.sizes.get)
    if (rows := editor.rows(value.sizes[longest])) is not None:
        editor.survey.changed.add(source)
        return value.isel({longest: rows})

    def edited(part: Any) -> Any:
        return part.copy(data=array(editor, source, part.to_numpy(), str(part.name or ""), keep_length=True))

    result = value.map(edited, keep_attrs=True) if hasattr(value, "data_vars") else edited(value)
    if editor.change.kind != "nudge":
        return result
    return result.assign_coords({name: edited(axis).variable for name, axis in value.coords.items()})


def _awkward(editor: Editor, source: str, value: Any, name: str) -> Any:
    import awkward

    if (rows := editor.rows(len(value))) is not None:
        editor.survey.changed.add(source)
        return value[rows]
    if value.fields:
        parts = {field: _awkward(editor, source, value[field], field) for field in value.fields}
        return awkward.zip(parts, depth_limit=1)

    def edited(layout: Any, **_: Any) -> Any:
        if layout.is_numpy and not layout.parameters:  # which mark the characters of a string
            return awkward.contents.NumpyArray(array(editor, source, np.asarray(layout.data), name, True))
        return None

    return awkward.transform(edited, value)
