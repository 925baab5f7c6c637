"""Tables and records as text, HTML and JSON. Values come from the node, so they are always escaped."""

import datetime
import html
import math
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from workbench.text import one_line, printable

_BRIEF = ["sample_name", "sample_common_name", "beamline", "cycle", "btr", "technique", "beam_energy"]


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


def cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    value = plain(value)
    if isinstance(value, list):
        return ", ".join(map(cell, value))
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)


def cells(table: pd.DataFrame) -> list[list[str]]:
    return [[cell(value) for value in row] for row in table.itertuples(index=False)]


def brief(table: pd.DataFrame, also: Iterable[str] = ()) -> pd.DataFrame:
    """A table of datasets with only the columns that tell them apart, and `also`. Other tables stay whole."""
    if not {"did", *_BRIEF} <= set(table.columns):
        return table
    wanted = [name for name in dict.fromkeys([*_BRIEF, *also, "datatier"]) if name in table.columns]
    return table[[name for name in wanted if table[name].notna().any() or table.empty]]


def grid(table: pd.DataFrame, max_rows: int) -> str:
    rows = [
        list(table.columns),
        *([one_line(text, 200) for text in row] for row in cells(table.head(max_rows))),
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return printable("\n".join([*lines, *_left_out(table, max_rows)]))


def blocks(table: pd.DataFrame, max_rows: int) -> str:
    """Each row as `key: value` lines."""
    shown = [
        "\n".join(
            f"{name}: {one_line(text, 500)}" for name, text in zip(table.columns, row, strict=True) if text
        )
        for row in cells(table.head(max_rows))
    ]
    return printable("\n\n".join([*shown, *_left_out(table, max_rows)]))


def _left_out(table: pd.DataFrame, max_rows: int) -> list[str]:
    return [f"… and {len(table) - max_rows:,} more rows, not shown."] * (len(table) > max_rows)


def html_table(table: pd.DataFrame, max_rows: int = 100) -> str:
    def row(tag: str, texts: Iterable[str]) -> str:
        return (
            "<tr>"
            + "".join(f'<{tag} style="text-align:left">{escape(text)}</{tag}>' for text in texts)
            + "</tr>"
        )

    body = "".join(row("td", texts) for texts in cells(table.head(max_rows)))
    head = row("th", table.columns)
    return (
        f"<table><thead>{head}</thead><tbody>{body}</tbody></table>{paragraphs(_left_out(table, max_rows))}"
    )


def paragraphs(texts: Iterable[str]) -> str:
    return "".join(f"<p>{escape(text)}</p>" for text in texts if text)


def escape(text: str) -> str:
    return html.escape(printable(str(text)))
