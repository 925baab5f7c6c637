"""Reads the rows of a task file, and escapes formulas in the CSV files that are written."""

import csv
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from workbench.errors import UsageError
from workbench.text import decoded, one_line, printable, shorten

LARGEST_FILE = 50_000_000
_HEADER_WITHIN = 20  # rows, for those that have a title above it
_LONGEST_CELL = 30_000  # Excel holds 32,767 characters
_ALIASES = {"id": "tid", "task_id": "tid", "file": "files"}


class Row(NamedTuple):
    place: str  # such as "line 3"
    values: dict[str, Any]  # by column name, in lower case
    decimal_comma: bool = False  # whether a comma in a number may be one


def read_rows(path: Path) -> list[Row]:
    text = _decoded(path)
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson") or re.match(r'\s*(\[\s*)?\{\s*"', text):
        return [_record(path, place, value) for place, value in _json_values(path, text)]
    return _table(path, text)


def spreadsheet_safe(value: Any) -> Any:
    """`value`, with a quote before text that a spreadsheet would run as a formula."""
    if not isinstance(value, str):
        return value
    text = shorten(printable(value), _LONGEST_CELL)
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not re.fullmatch(r"-[0-9.]+", text)
    return f"'{text}" if is_formula else text


def _decoded(path: Path) -> str:
    if not path.is_file():
        raise UsageError(f"There is no task file {path}. Name a CSV, JSON Lines or AstaBench JSON file.")
    if path.stat().st_size > LARGEST_FILE:
        raise UsageError(f"{path} is over {LARGEST_FILE:,} bytes. Keep data in files that the tasks name.")
    try:
        text = decoded(path.read_bytes())
    except ValueError:
        raise UsageError(f"{path} is not a text file. If it is a workbook, save it as CSV.") from None
    return re.sub("\r+\n?", "\n", text)


def _name(column: str) -> str:
    return re.sub(r"[\s_-]+", "_", column.strip().lower())


def _canonical(columns: list[str]) -> list[str]:
    names = [_name(column) for column in columns]
    return [name if _ALIASES.get(name) in names else _ALIASES.get(name, name) for name in names]


def _json_values(path: Path, text: str) -> Iterator[tuple[str, Any]]:
    # Numbers stay as they were written, so that the id 1.10 is not 1.1.
    decoder, position = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda _: None), 0
    line, start = 1, 0
    while found := re.compile(r"\S").search(text, position):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, position = decoder.raw_decode(text, start)
        except (json.JSONDecodeError, RecursionError) as error:
            raise UsageError(f"{path} is not valid JSON: {error}. Correct that line.") from None
        if isinstance(value, list):
            yield from ((f"entry {number}", entry) for number, entry in enumerate(value, 1))
        else:
            yield f"line {line}", value


def _record(path: Path, place: str, value: Any) -> Row:
    if not isinstance(value, dict):
        raise UsageError(f'{path}, {place}: a task must be an object, such as {{"tid": 1, "task": "…"}}.')
    return Row(place, dict(zip(_canonical(list(value)), value.values(), strict=True)))


def _table(path: Path, text: str) -> list[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), LARGEST_FILE))
    lines = text.split("\n")
    first, delimiter, names = _header(path, lines)
    if twice := sorted({name for name in names if name and names.count(name) > 1}):
        raise UsageError(f"{path} has two columns called {twice[0]}. Rename or remove one.")
    body = io.StringIO("\n".join(lines[first:]))
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, place = [], f"line {first + 1}"
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(names) :]):
                raise UsageError(
                    f"{path}, {place}: the row has more cells than the header. "
                    f"Put double quotes around text that holds {delimiter!r}."
                )
            if any(cell.strip() for cell in cells) and _canonical(cells) != names:
                rows.append(Row(place, dict(zip(names, cells, strict=False)), delimiter != ","))
            place = f"line {first + reader.line_num + 1}"
    except csv.Error as error:
        raise UsageError(
            f"{path}, {place}: the quotes do not match ({error}). Close each, and double those inside text."
        ) from None
    return rows


def _header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The number of the header's line, its delimiter and its names."""
    for number, line in enumerate(lines[:_HEADER_WITHIN], 1):
        for delimiter in ",;\t|":
            names = _canonical(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
            if {"tid", "task"} <= set(names):
                return number, delimiter, names
    opening = next((line for line in lines if line.strip()), "")
    found = f"It begins {one_line(printable(opening), 80)!r}" if opening else "It is empty"
    raise UsageError(f"{path} needs a header row with the columns tid and task. {found}.")
