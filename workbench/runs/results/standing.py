"""The results that stand after a run's retries, and `results.json`."""

import json
from pathlib import Path
from typing import Any

from workbench.files import write_atomically
from workbench.kernel.results import NamedResult, Table
from workbench.runs.history import History

FILE_NAME = "results.json"
VERSION = 1


class RunResult(NamedResult):
    """A named result, and the cell that recorded it. `typed` says that its value is a constant in the code."""

    cell: int
    typed: bool = False

    def to_dict(self) -> dict[str, Any]:
        """As JSON has it. A table is a list of rows, each by column."""
        fields = self.model_dump(mode="json")
        return {**fields, "value": self.value.records()} if isinstance(self.value, Table) else fields


def current(history: History) -> dict[str, RunResult]:
    """The last value of each name, leaving out cells that failed or were retracted."""
    return {
        result.name: RunResult(**dict(result), cell=cell.number)
        for cell in history.cells
        if cell.outcome and cell.ok and not cell.retracted
        for result in cell.outcome.results
    }


def save(folder: Path, history: History) -> None:
    stored = {"version": VERSION, "results": [result.to_dict() for result in current(history).values()]}
    write_atomically(folder / FILE_NAME, json.dumps(stored, indent=1).encode() + b"\n")
