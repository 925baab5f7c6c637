"""DataFrames as text, HTML and JSON data. Their values come from outside, so they are always escaped."""

import datetime
import json
import math
from collections.abc import Callable, Mapping
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from workbench.display.html import join, paragraphs, table
from workbench.text import one_line, printable


def cell(value: Any, formats: Mapping[type, Callable[[Any], str]] | None = None) -> str:
    """A value as text. `formats` says how values of certain types are written instead.

    Fractions keep their significant digits. Whole numbers get no separators, since most of them are ids.
    """
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    for kind, written in (formats or {}).items():
        if isinstance(value, kind):
            return written(value)
    if isinstance(value, list | tuple):
        return ", ".join(cell(item, formats) for item in value)
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d %H:%M}"
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def json_cell(value: Any) -> str:
    """A value as text, with times and truth values spelt as in JSON."""
    return cell(plain(value), {bool: json.dumps})


def json_cells(frame: pd.DataFrame) -> list[list[str]]:
    return [[json_cell(value) for value in row] for row in frame.itertuples(index=False)]


def minute(moment: pd.Timestamp) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"


def aligned(rows: list[list[str]], underlined: bool = False) -> str:
    """Rows of text in columns. `underlined` puts a rule under the first."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    if underlined:
        rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def text_table(frame: pd.DataFrame, max_rows: int) -> str:
    body = [[one_line(text, 200) for text in row] for row in json_cells(frame.head(max_rows))]
    grid = aligned([list(frame.columns), *body], underlined=True)
    return printable("\n".join([grid, *_left_out(frame, max_rows)]))


def key_values(frame: pd.DataFrame, max_rows: int) -> str:
    """Each row as `key: value` lines."""
    shown = [
        "\n".join(
            f"{name}: {one_line(text, 500)}" for name, text in zip(frame.columns, row, strict=True) if text
        )
        for row in json_cells(frame.head(max_rows))
    ]
    return printable("\n\n".join([*shown, *_left_out(frame, max_rows)]))


def html_table(frame: pd.DataFrame, max_rows: int = 100) -> Markup:
    grid = table(list(frame.columns), json_cells(frame.head(max_rows)))
    return join([grid, paragraphs(*_left_out(frame, max_rows))])


def _left_out(frame: pd.DataFrame, max_rows: int) -> list[str]:
    return [f"… and {len(frame) - max_rows:,} more rows, not shown."] * (len(frame) > max_rows)


def rows_of(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows as JSON data: missing values are None, times are ISO 8601, and fractions have ten decimals."""
    rows: list[dict[str, Any]] = json.loads(frame.to_json(orient="records", date_format="iso", date_unit="s"))
    return rows


def unrounded_rows_of(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """As `rows_of`, for numbers of any size: ten decimals would make 0 of a p of 3e-12."""
    rows = rows_of(frame)
    for row, values in zip(rows, frame.itertuples(index=False), strict=False):
        for name, value in zip(list(row), values, strict=True):
            if isinstance(value, float) and math.isfinite(value):
                row[name] = float(value)
    return rows


def plain(value: Any) -> Any:
    """`value` as JSON data, with None for whatever is missing or not finite."""
    if isinstance(value, pd.DataFrame):
        return plain(
            (value if isinstance(value.index, pd.RangeIndex) else value.reset_index()).to_dict("records")
        )
    if isinstance(value, Mapping | pd.Series):
        return {str(name): plain(item) for name, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if value is pd.NA or value is pd.NaT or (isinstance(value, float) and not math.isfinite(value)):
        return None
    if isinstance(value, datetime.date):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, PurePath):
        return str(value)
    raise TypeError(f"a {type(value).__name__} cannot be stored as JSON; give numbers, text, lists or dicts")
