"""`compare`: two runs' named results, side by side."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.display import html
from workbench.errors import UsageError
from workbench.kernel.results import NamedResult, Table
from workbench.runs import folders, journal
from workbench.runs.results import rounding, tables
from workbench.runs.results.standing import RunResult, current
from workbench.text import aligned, one_line

_MOST_ENTRIES = 20


@dataclass(frozen=True)
class Pair:
    """One result in both runs. A side is None if that run has no result of this name."""

    name: str
    first: RunResult | None
    second: RunResult | None

    @property
    def same(self) -> bool:
        fields = set(NamedResult.model_fields)
        a, b = (side and side.model_dump_json(include=fields) for side in (self.first, self.second))
        return a == b

    @property
    def difference(self) -> float | None:
        """The second less the first, if both are numbers in one unit."""
        a, b = self.first, self.second
        if a and b and a.number is not None and b.number is not None and a.unit == b.unit:
            return change if math.isfinite(change := b.number - a.number) else None
        return None

    def words(self) -> list[str]:
        a, b = self.first, self.second
        sides = [_written(side) if side else "none" for side in (a, b)]
        if not (a and b) or self.same:
            return [self.name, *sides, "same" * self.same]
        change = "differs"
        if difference := self.difference:
            place = min(rounding.precision(a), rounding.precision(b), rounding.place(difference, 1))
            change = "+" * (difference > 0) + rounding.joined([difference], place, a.unit or "")
        return [self.name, *sides, change]

    def entries(self) -> list[list[str]]:
        """For two tables, a line like `words` for each entry that differs."""
        if not (self.first and self.second):
            return []
        ours, theirs = _entries(self.first), _entries(self.second)
        entries = [
            [f"{self.name}[{key}]", ours.get(key, "none"), theirs.get(key, "none"), ""]
            for key in ours | theirs
        ]
        differing = [row for row in entries if row[1] != row[2]]
        if len(differing) > _MOST_ENTRIES:
            differing[_MOST_ENTRIES:] = [[f"and {len(differing) - _MOST_ENTRIES} more", "", "", ""]]
        return differing


@dataclass(frozen=True, repr=False)
class Comparison:
    first: Path
    second: Path
    results: list[Pair]

    def to_dict(self) -> dict[str, Any]:
        rows = [
            {
                "name": pair.name,
                "first": pair.first and pair.first.to_dict(),
                "second": pair.second and pair.second.to_dict(),
                "same": pair.same,
                "difference": pair.difference,
            }
            for pair in self.results
        ]
        return {"first": str(self.first), "second": str(self.second), "results": rows}

    def _grid(self) -> list[list[str]]:
        head = ["Result", self.first.name, self.second.name, "Change"]
        return [head, *(row for pair in self.results for row in (pair.words(), *pair.entries()))]

    def __repr__(self) -> str:
        return aligned(self._grid())

    def _repr_html_(self) -> str:
        head, *body = self._grid()
        return html.fragment(html.table(head, body))


def compare(first: str | Path, second: str | Path) -> Comparison:
    """Set the named results of two runs side by side, given their folders. Nothing is run.

    Each of `.results` has the `name`, the `first` and `second` result, `same` and the `difference`.
    """
    paths = folders.locate(first), folders.locate(second)
    a, b = (current(journal.read(path)) for path in paths)
    if not (a or b):
        raise UsageError("Neither run has a named result. Ask for the figures to be kept with record_result.")
    return Comparison(*paths, [Pair(name, a.get(name), b.get(name)) for name in a | b])


def _entries(result: RunResult) -> dict[str, str]:
    """A table's, by row and column. A row is known by its words if no other has the same, and else by its number."""
    if not isinstance(table := result.value, Table):
        return {}
    names = [" ".join(item for item in row if isinstance(item, str)) for row in table.rows]
    is_named = all(names) and len(set(names)) == len(names)
    return {
        f"{one_line(name, 40) if is_named else f'row {number}'}, {column.heading}": entry
        for column in tables.columns(table)
        for number, (name, entry) in enumerate(zip(names, column.entries, strict=True), 1)
        if column.is_numeric or not is_named
    }


def _written(result: RunResult) -> str:
    return one_line(str(result), 60) + ("" if result.p is None else f" (p = {result.p:.2g})")
