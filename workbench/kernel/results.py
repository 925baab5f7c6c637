"""Named results: what a cell passes to `record_result`, in the form that the journal stores."""

import math
import numbers
import re
from collections.abc import Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, PlainSerializer

from workbench.errors import UsageError

MAX_RESULTS = 200  # names in one cell
MAX_ROWS, MAX_COLUMNS = 100, 20
MAX_CHARACTERS = 500
_NAME = re.compile(r"\w(?:[\w .-]{0,78}\w)?")

Scalar = bool | int | float | str
# JSON has no NaN or infinity, so they are stored as the words "nan", "inf" and "-inf".
Real = Annotated[float, PlainSerializer(lambda number: number if math.isfinite(number) else str(number))]


class Table(BaseModel):
    """A small table. A missing value is None."""

    model_config = ConfigDict(frozen=True)

    columns: tuple[str, ...]
    rows: tuple[tuple[Scalar | None, ...], ...]

    def records(self) -> list[dict[str, Scalar | None]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


class NamedResult(BaseModel):
    """A number, word or table that a cell recorded. A value that is not finite is the word "nan" or "inf"."""

    model_config = ConfigDict(frozen=True)

    name: str
    value: Scalar | Table
    error: Real | None = None
    interval: tuple[Real, Real] | None = None
    unit: str | None = None
    p: Real | None = None

    @property
    def number(self) -> float | None:
        """The value, if it is a number."""
        return None if isinstance(self.value, bool | str | Table) else self.value


def checked(name: Any, value: Any, error: Any, interval: Any, unit: Any, p: Any) -> NamedResult:
    """The arguments of `record_result` as plain data. Raises UsageError, with the remedy, for any that is unfit."""
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise UsageError(f"{name!r:.90} cannot name a result. Use a short name such as 'half_life'.")
    scalar = _scalar(value)
    result = NamedResult(
        name=name,
        value=_table(name, value) if scalar is None else scalar,
        error=None if error is None else _real(name, "error", error),
        interval=None if interval is None else _interval(name, interval),
        unit=" ".join(str(unit or "").split())[:80] or None,
        p=None if p is None else _real(name, "p", p),
    )
    if result.error is not None and result.error < 0:
        raise UsageError(f"The error of {name} is negative. Give its size, or interval=(low, high).")
    if result.p is not None and (result.p < 0 or result.p > 1):
        raise UsageError(f"The p of {name} is {result.p:g}. A p-value lies between 0 and 1.")
    if isinstance(result.value, Table) and (error is not None or interval is not None):
        raise UsageError(f"{name} is a table, so give its errors or intervals as columns.")
    return result


def _scalar(value: Any) -> Scalar | None:
    """None if `value` is no single number or word."""
    if type(value).__module__.startswith("xarray.") and getattr(value, "size", 0) == 1:
        value = value.values
    if type(value).__module__ == "numpy" and getattr(value, "size", 0) == 1:
        value = str(value) if value.dtype.kind in "mM" else value.item()
    if isinstance(value, bool):
        return value
    if isinstance(value, numbers.Integral):
        if abs(int(value)) >= 10**300:
            raise UsageError("A result may have 300 digits. Record its logarithm, or its number of digits.")
        return int(value)
    if isinstance(value, numbers.Real | Decimal):
        return float(value) if math.isfinite(value) else str(float(value))
    if isinstance(value, str | date | time | timedelta):
        if len(str(value)) > MAX_CHARACTERS:
            raise UsageError(f"A result's text may have {MAX_CHARACTERS} characters. Print longer text.")
        return str(value)
    return None


def _real(name: str, part: str, value: Any) -> float:
    scalar = _scalar(value)
    if scalar is None or (isinstance(scalar, bool | str) and scalar not in ("nan", "inf", "-inf")):
        raise UsageError(f"The {part} of {name} must be a plain number, not a {type(value).__name__}.")
    return float(scalar)


def _interval(name: str, interval: Any) -> tuple[float, float]:
    try:
        low, high = interval
    except (TypeError, ValueError):
        raise UsageError(f"The interval of {name} must be a pair: interval=(low, high).") from None
    low, high = _real(name, "interval", low), _real(name, "interval", high)
    if low > high:
        raise UsageError(f"The interval of {name} runs backwards. Give interval=(low, high).")
    return low, high


def _table(name: str, value: Any) -> Table:
    import numpy as np
    import pandas as pd

    if hasattr(value, "to_pandas"):
        value = value.to_pandas()
    if isinstance(value, Mapping) and all(map(pd.api.types.is_scalar, value.values())):
        value = [value]
    if not (
        isinstance(value, pd.DataFrame | pd.Series | Mapping | list | tuple) or type(value) is np.ndarray
    ):
        raise UsageError(
            f"{name} is a {type(value).__name__}. A result is a plain number, a word or a small table; "
            "give its error and unit as error= and unit=."
        )
    frame = pd.DataFrame(value)
    if len(frame) > MAX_ROWS or len(frame.columns) > MAX_COLUMNS:
        raise UsageError(
            f"{name} has {len(frame):,} rows and {len(frame.columns):,} columns, and a result may have "
            f"{MAX_ROWS} and {MAX_COLUMNS}. Record a summary, and write the whole table to a file."
        )
    frame = frame.rename(columns={0: "value"}) if list(frame.columns) == [0] else frame
    labels = [" ".join(map(str, c)).strip() if isinstance(c, tuple) else str(c) for c in frame.columns]
    frame = frame.set_axis(labels, axis="columns")
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):  # else it only numbers rows
        frame = frame.reset_index(allow_duplicates=True)
    if frame.columns.has_duplicates:
        raise UsageError(f"Two columns of {name} have the same name. Rename one.")

    def entry(item: Any) -> Scalar | None:
        if pd.api.types.is_scalar(item) and pd.isna(item):
            return None
        return _scalar(str(item)) if (scalar := _scalar(item)) is None else scalar

    rows = tuple(tuple(map(entry, row)) for row in frame.itertuples(index=False))
    return Table(columns=tuple(map(str, frame.columns)), rows=rows)
