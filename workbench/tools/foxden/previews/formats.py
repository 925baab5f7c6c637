"""Detector images, SPEC files and columns of numbers. Each reader gives a tree and a plot."""

import importlib
import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench.errors import ConfigurationError, UsageError
from workbench.text import byte_size, decoded, one_line
from workbench.tools.foxden.previews.result import Plot, chosen_frame, reduced

_MOST_TEXT = 8_000_000  # bytes


def _library(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise ConfigurationError(
            f"This kind of file needs {module.partition('.')[0]}. Run: pip install 'panda-workbench[science]'"
        ) from None


def image(
    path: Path, item: str | None, frame: int | None, notes: list[str]
) -> tuple[pd.DataFrame, Plot | None]:
    with _library("fabio").open(str(path)) as opened:
        number = chosen_frame(frame, opened.nframes, notes)
        chosen = opened.get_frame(number) if opened.nframes > 1 else opened
        pixels, header = np.array(chosen.data), dict(chosen.header)
    if pixels.ndim != 2:
        raise ValueError(f"its pixels have the shape {pixels.shape}")
    rows = [("pixels", f"{pixels.dtype.name}{list(pixels.shape)}")]
    rows += [(str(name), one_line(str(value), 200)) for name, value in header.items() if value is not None]
    values, (y, x) = reduced(pixels, [None, None], notes)
    return pd.DataFrame(rows, columns=["header", "value"]), Plot(
        path.name, values, "counts", x, "column", y, "row"
    )


def spec(
    path: Path, item: str | None, frame: int | None, notes: list[str]
) -> tuple[pd.DataFrame, Plot | None]:
    """`item` is a scan's number, a column's name, or both: "12/ic1"."""
    file = _library("silx.io.specfile").SpecFile(str(path))
    try:
        keys = file.keys()
        tree = pd.DataFrame({"scan": keys, "command": [file.command(index) for index in range(len(keys))]})
        first, _, rest = (item or "").partition("/")
        number, column = (first, rest) if first.replace(".", "").isdecimal() else ("", item)
        wanted = [key for key in keys if not number or number in (key, key.partition(".")[0])]
        if not wanted:
            raise UsageError(f"{path} has no scan {number}. Its scans are {one_line(', '.join(keys), 200)}.")
        for key in reversed(wanted):  # a scan that was aborted may have no points
            if (scan := file[key]).data.size:
                notes.append('Choose another scan or column with item, as in "3" or "3/ic1".')
                title = f"Scan {key}: {file.command(keys.index(key))}"
                return tree, _curve(title, list(scan.labels), scan.data, column or scan.labels[-1], notes)
        notes.append("There are no points to plot.")
        return tree, None
    finally:
        file.close()


def columns(
    path: Path, item: str | None, frame: int | None, notes: list[str]
) -> tuple[pd.DataFrame, Plot | None]:
    """Text with numbers in columns, as in `.xy`, `.chi` and `.csv` files. Other lines are taken as its header."""
    header: list[str] = []
    names: list[str] = []
    rows: list[list[float]] = []
    with io.StringIO(decoded(_start_of(path, notes)), newline=None) as file:
        for line in file:
            if numbers := _numbers(line):
                rows.append(numbers)
            elif line.strip(" \t\n,;") and not rows and len(header) < 200:
                header.append(one_line(line, 200))
                names = _cells(line.lstrip("# "))[0]
    tree = pd.DataFrame({"header": header}, dtype="str")
    width = int(np.bincount([len(row) for row in rows] or [0]).argmax())
    data = np.array([row for row in rows if len(row) == width], ndmin=2).T
    filled = np.flatnonzero(~np.isnan(data).all(axis=1))
    if len(filled) < 2 or data.shape[1] < 2:
        notes.append("There are no columns of numbers to plot.")
        return tree, None
    names = [names[place] for place in filled] if len(names) == width else list(filter(None, names))
    if len(names) != len(filled) or not all(names):
        names = [f"column {place + 1}" for place in filled]
    data = data[filled][:, ~np.isnan(data[filled[0]])]
    if left_out := len(rows) - data.shape[1]:
        notes.append(f"{left_out:,} line(s) with another number of columns, or no {names[0]}, were left out.")
    notes += ["Choose another column with item."] * (len(names) > 2)
    return tree, _curve(path.name, names, data, item or names[1], notes)


def _start_of(path: Path, notes: list[str]) -> bytes:
    with path.open("rb") as file:
        content = file.read(_MOST_TEXT) + file.readline(10_000)
        if file.read(1):
            notes.append(f"Only the first {byte_size(_MOST_TEXT)} were read.")
    return content


def _cells(line: str) -> tuple[list[str], bool]:
    """The cells of a line, and whether a mark divides them, so that one can be empty or hold words."""
    marks = ";\t" if re.search(r"\d +[-+]?\d+,\d", line) and "." not in line else ";\t,"  # as in 1,5 2,5
    mark = next((mark for mark in marks if mark in line.strip()), None)
    return [cell.strip(' "\n') for cell in line.split(mark)], mark is not None


def _numbers(line: str) -> list[float]:
    """A line of data, with NaN for a cell that holds no number, so that none shifts. Empty for any other line."""
    cells, divided = _cells(line)
    if line.lstrip().startswith("#"):
        return []
    numbers = [_number(cell) for cell in cells]
    known = sum(number is not None for number in numbers)
    others = sum(number is None and bool(cell) for number, cell in zip(numbers, cells, strict=True))
    if known < 2 or others > (known if divided else 0):
        return _numbers(" ".join(line.split())) if "\t" in line else []  # tabs may only have aligned it
    return [np.nan if number is None else number for number in numbers]


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def _curve(title: str, names: list[str], data: np.ndarray, column: str, notes: list[str]) -> Plot:
    """One column against the first."""
    listed = one_line(", ".join(names), 600)
    if column not in names:
        raise UsageError(f"There is no column {column!r}. The columns are: {listed}.")
    notes.append(f"{data.shape[1]:,} points, in the columns {listed}.")
    values, (places,) = reduced(data[names.index(column)], [None], notes)
    return Plot(title, values, column, data[0][places], names[0])
