"""The results that stand after a run's retries, and `results.json`."""

import json
from pathlib import Path
from typing import Any

from workbench.errors import check_version
from workbench.files import write_atomically
from workbench.kernel.results import NamedResult, Table
from workbench.runs.history import History
from workbench.runs.results import notation
from workbench.runs.results.constants import Constants

FILE_NAME = "results.json"
VERSION = 1


class RunResult(NamedResult):
    """A named result, and the cell that recorded it. `str()` gives it as the report would."""

    cell: int
    # Of value, error, interval, p and a table's columns, those that were typed in the code.
    constants: tuple[str, ...] = ()

    @property
    def typed(self) -> bool:
        """Whether its value is a constant in the code, and so no finding."""
        return "value" in self.constants

    def __str__(self) -> str:
        return notation.written(self)

    def to_dict(self) -> dict[str, Any]:
        """As JSON has it. A table is a list of rows, each by column."""
        fields = {**self.model_dump(mode="json"), "typed": self.typed, "text": str(self)}
        return {**fields, "value": self.value.records()} if isinstance(self.value, Table) else fields


def current(history: History) -> dict[str, RunResult]:
    """The last value of each name, leaving out cells that failed or were retracted."""
    standing: dict[str, RunResult] = {}
    if not any(cell.outcome and cell.outcome.results for cell in history.cells):
        return standing
    constants = Constants()
    for cell in history.cells:
        constants.read(cell)
        for result in cell.outcome.results if cell.outcome and cell.ok and not cell.retracted else ():
            typed = constants.parts(result)
            standing[result.name] = RunResult(**dict(result), cell=cell.number, constants=typed)
    return standing


def is_edited(folder: Path, history: History) -> bool:
    """Whether the `results.json` of a run that has ended says something else than its journal."""
    path = folder / FILE_NAME
    if not (history.ending and path.exists()):
        return False
    keys = [
        *NamedResult.model_fields,
        "cell",
    ]  # the rest is derived, and a later release may word it otherwise
    try:
        stored = json.loads(path.read_bytes())
        check_version(path, stored["version"], VERSION)
        saved = [[entry[key] for key in keys] for entry in stored["results"]]
    except (ValueError, KeyError, TypeError):
        return True
    return saved != [[result.to_dict()[key] for key in keys] for result in current(history).values()]


def save(folder: Path, history: History) -> None:
    stored = {"version": VERSION, "results": [result.to_dict() for result in current(history).values()]}
    path, content = folder / FILE_NAME, json.dumps(stored, indent=1).encode() + b"\n"
    if not path.is_file() or path.read_bytes() != content:  # replacing a file waits for the disk
        write_atomically(path, content)
