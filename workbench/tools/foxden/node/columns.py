"""One field across all datasets: its type, its normalised values, and which datasets have each."""

import datetime
import functools
import re
from collections.abc import Callable, Mapping
from typing import Any, Literal

import pandas as pd

from workbench.tools.foxden.search import units
from workbench.tools.foxden.search.words import Words, holds, words

Kind = Literal["text", "number", "flag", "date"]

_ALWAYS_TEXT = {
    "did",
    "graph",
    "beamline",
    "btr",
    "cycle",
    "sample_name",
    "sample_common_name",
    "parameters",
    "result",
}
_SPELT_BY_BEAMLINE = {"technique", "mechanical_test_type"}
_FLAGS = {"true": True, "false": False, "yes": True, "no": False}


class Column:
    """`rows` maps each normalised value to the datasets that have it; `served` does so for the original text."""

    def __init__(self, name: str, served: Mapping[str, list[int]], numeric: bool = False) -> None:
        self.name, self.served = name, served
        self.kind = _kind(name, served, numeric)
        self.rows: dict[Any, list[int]] = {}
        for text, rows in served.items():
            if (value := self.read(text)) is not None:
                self.rows.setdefault(value, []).extend(rows)

    def read(self, text: str) -> Any:
        """`text` as a value of this field; None if it cannot be one."""
        if self.kind == "number":
            return units.number(text, self.name)
        if self.kind == "flag":
            return _FLAGS.get(text.strip().lower())
        if self.kind == "date":
            return _utc(text)
        return _snake(text) if self.name in _SPELT_BY_BEAMLINE else text

    def where(self, test: Callable[[Any], bool]) -> set[int]:
        """The datasets with a value that passes the test."""
        return {row for value, rows in self.rows.items() if test(value) for row in rows}

    @functools.cached_property
    def present(self) -> set[int]:
        return self.where(lambda _: True)

    @functools.cached_property
    def spellings(self) -> list[tuple[str, Words, list[int]]]:
        """The key, the words and the datasets of each value."""
        return [("".join(spelt := words(str(value))), spelt, rows) for value, rows in self.rows.items()]

    @functools.cached_property
    def _all_keys(self) -> str:
        return "\n".join(key for key, _, _ in self.spellings)

    def holding(self, wanted: str, *, prefix: bool = False) -> set[int]:
        """The datasets with a value in which whole words spell the key `wanted`."""
        if wanted not in self._all_keys:
            return set()
        return {
            row
            for key, spelt, rows in self.spellings
            if wanted in key and holds(spelt, wanted, prefix=prefix)
            for row in rows
        }

    def series(self, length: int) -> pd.Series:
        """The column of the table. Several texts are joined by commas, and several numbers make a tuple."""
        cells = _cells(self.rows, length)
        if self.kind == "date":
            return pd.to_datetime(
                pd.Series([min(cell, default=None) for cell in cells], dtype="str"), utc=True
            )
        if self.kind == "text":
            return _joined(cells)
        if any(len(cell) > 1 for cell in cells):
            return pd.Series([tuple(sorted(cell)) or None for cell in cells], dtype=object)
        dtype = "int64" if self.name == "observations" else "float64" if self.kind == "number" else "boolean"
        return pd.Series([cell[0] if cell else None for cell in cells], dtype=dtype)

    def originals(self, length: int) -> pd.Series | None:
        """The text as served, if some of this numeric field's values have a unit or are no numbers."""
        if self.kind != "number" or all(re.fullmatch(units.NUMBER, text) for text in self.served):
            return None
        return _joined(_cells(self.served, length))


def _cells(rows_by_value: Mapping[Any, list[int]], length: int) -> list[list[Any]]:
    cells: list[list[Any]] = [[] for _ in range(length)]
    for value, rows in rows_by_value.items():
        for row in set(rows):
            cells[row].append(value)
    return cells


def _joined(cells: list[list[str]]) -> pd.Series:
    return pd.Series([", ".join(sorted(cell)) or None for cell in cells], dtype="str")


def _kind(name: str, served: Mapping[str, list[int]], numeric: bool) -> Kind:
    if name == "date":
        return "date"
    if name in _ALWAYS_TEXT or name.endswith("_sha256"):
        return "text"
    if numeric or units.quantity_of(name):
        return "number"
    if name in ("in_situ", "derived") or (served and all(text.lower() in _FLAGS for text in served)):
        return "flag"
    # A leading zero marks a label, as in `007`.
    counts = served and all(re.fullmatch(rf"(?!0\d){units.NUMBER}", text) for text in served)
    return "number" if counts else "text"


def _snake(text: str) -> str:
    """`PowderDiffraction` as `powder_diffraction`. Abbreviations, such as `SAXS`, stay as they are."""
    pieces = re.split(r"[\s_]+|(?<=[a-z])(?=[A-Z])", text.strip())
    return "_".join(piece if piece.isupper() else piece.lower() for piece in pieces)


def _utc(text: str) -> str | None:
    try:
        moment = datetime.datetime.fromisoformat(text.strip())
        moment = moment.astimezone(datetime.UTC) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=None).isoformat(timespec="seconds")
