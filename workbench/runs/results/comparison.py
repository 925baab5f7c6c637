"""`compare`: two runs' named results, side by side."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.display import html
from workbench.errors import UsageError
from workbench.kernel.results import NamedResult
from workbench.runs import folders, journal
from workbench.runs.results.standing import RunResult, current
from workbench.text import aligned, one_line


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
        sides = [_written(side) if side else "none" for side in (self.first, self.second)]
        change = f"{self.difference:+.4g}" if self.difference else "differs"
        return [self.name, *sides, "same" if self.same else change if self.first and self.second else ""]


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

    def _head(self) -> list[str]:
        return ["Result", self.first.name, self.second.name, "Change"]

    def __repr__(self) -> str:
        return aligned([self._head(), *(pair.words() for pair in self.results)])

    def _repr_html_(self) -> str:
        return html.fragment(html.table(self._head(), (pair.words() for pair in self.results)))


def compare(first: str | Path, second: str | Path) -> Comparison:
    """Set the named results of two runs side by side, given their folders. Nothing is run.

    Each of `.results` has the `name`, the `first` and `second` result, `same` and the `difference`.
    """
    paths = folders.locate(first), folders.locate(second)
    a, b = (current(journal.read(path)) for path in paths)
    if not (a or b):
        raise UsageError("Neither run has a named result. Ask for the figures to be kept with record_result.")
    return Comparison(*paths, [Pair(name, a.get(name), b.get(name)) for name in a | b])


def _written(result: RunResult) -> str:
    return one_line(str(result), 60) + ("" if result.p is None else f" (p = {result.p:.2g})")
