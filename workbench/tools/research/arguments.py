"""Argument validation, done before any model is called."""

import numbers
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from workbench.errors import UsageError
from workbench.text import closest, one_line


def table(value: Any) -> pd.DataFrame:
    if not isinstance(value, pd.DataFrame):
        raise UsageError(f"A DataFrame is needed, not a {type(value).__name__}. Wrap it in pd.DataFrame(…).")
    return value


def column(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    if name not in table(frame).columns:
        raise UsageError(no_such_column(frame, name))
    found = frame[name]
    if isinstance(found, pd.DataFrame):
        raise UsageError(f"The table has several columns called {name!r}. Rename all but one.")
    return found


def no_such_column(frame: pd.DataFrame, name: Hashable) -> str:
    if meant := nearest_column(frame, str(name)):
        return f"The table has no column {name!r}. Did you mean {meant!r}?"
    return (
        f"The table has no column {name!r}. Use one of: {one_line(', '.join(map(str, frame.columns)), 300)}."
    )


def nearest_column(frame: pd.DataFrame, name: str) -> str | None:
    names = {str(label).casefold(): str(label) for label in frame.columns}
    close = closest(name.casefold(), names, 75)
    return names[close] if close else None


def scores(values: pd.Series) -> pd.Series:
    """`values` as floats, with NaN for each missing one."""
    try:
        converted = pd.to_numeric(values).astype(float)
    except (TypeError, ValueError) as error:
        raise UsageError(
            f"Scores must be numbers or True/False ({one_line(str(error), 120)}). "
            "Convert them, and use NaN where there is none."
        ) from None
    if np.isinf(converted).any():
        raise UsageError("A score is infinite, so no mean can be taken. Replace it with a number or NaN.")
    return converted


def count(name: str, value: Any, least: int, most: int) -> int:
    whole = isinstance(value, numbers.Real) and not isinstance(value, bool) and float(value).is_integer()
    if not whole or not least <= value <= most:
        raise UsageError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def amount(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 <= float(value) < np.inf:
        raise UsageError(f"{name} must be a number, not below 0; {value!r} is not.")
    return float(value)


def confidence(value: Any) -> None:
    if not isinstance(value, float) or not 0.5 <= value < 1:
        raise UsageError(f"confidence must be a fraction such as 0.95, not {value!r}.")


def is_missing(value: Any) -> bool:
    return bool(pd.api.types.is_scalar(value) and pd.isna(value))
