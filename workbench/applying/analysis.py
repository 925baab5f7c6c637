"""What is applied: the cells that a run's results need, and the one input that is to change."""

import functools
import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from workbench.calls import codec, store
from workbench.errors import UsageError, WorkbenchError
from workbench.kernel import source
from workbench.kernel.inputs import manifest, user_variables
from workbench.kernel.inputs.manifest import Input
from workbench.runs import cell_requests, folders, journal, slicing
from workbench.runs.history import Cell, History

# Recorded, but they reach no model or service.
_LOCAL_CALLS = {
    "help",
    "wording",
    "correction",
    "ask_person",
    "write_report",
    "pandawms.codes",
    "pandawms.code",
}
_LISTED = 20


@dataclass(frozen=True)
class Analysis:
    folder: Path
    history: History
    cells: list[Cell]
    name: str  # of the input, as the user would write it
    input: Input
    original: Any = None  # a variable's value in the run, if it is plain data and was saved

    @classmethod
    def of(cls, folder: Path, name: str | None) -> Self:
        history = journal.read(folder)
        cells = slicing.needed_cells(folder, history)
        if not cells:
            raise UsageError(f"No cell of {folder.name} succeeded, so there is no analysis to apply.")
        known = _inputs(folder, history, cells)
        chosen = _choose(known, name, Path(history.directory))
        return cls(folder, history, cells, chosen, known[chosen], _value(folder, known[chosen]))

    @property
    def calls(self) -> list[str]:
        """The models and services that its cells called, by tool."""
        numbers = {cell.number for cell in self.cells}
        return sorted({c.tool for c in store.calls(self.folder) if c.cell in numbers} - _LOCAL_CALLS)

    @property
    def doubts(self) -> tuple[str, ...]:
        ending, challenge = self.history.ending, self.history.challenge
        found = [] if ending and ending.result == "done" else ["The first run did not complete its task."]
        if challenge and (names := "; ".join(finding.number for finding in challenge.findings)):
            found.append(f"A challenge of the first run casts doubt on: {names}.")
        made = (Path(entry.name).name for entry in self.intermediates if _is_data(self.folder, entry))
        if names := ", ".join(dict.fromkeys(made)):
            found.append(
                f"The first run paused between making and using {names}. The cells make that anew "
                "each time, so a change that you made to it in the pause is not repeated."
            )
        return tuple(found)

    @functools.cached_property
    def intermediates(self) -> list[Input]:
        return _intermediates(manifest.read(self.folder), self.cells)

    @property
    def digest(self) -> str:
        """It changes if the run goes on, and its results come to need other cells."""
        cells = [(cell.task.seed, cell_requests.repeatable_code(cell)) for cell in self.cells]
        return hashlib.sha256(json.dumps([self.input.name, cells]).encode()).hexdigest()

    @property
    def takes_words(self) -> bool:
        """Whether the input is a variable that held text, other than a file's name."""
        if not isinstance(self.original, str):
            return False
        named = os.path.normpath(os.path.join(self.history.directory, os.path.expanduser(self.original)))
        is_read = any(entry.name == named for entry in manifest.read(self.folder))
        return not (is_read or os.path.isfile(named))


def inputs_of(folder: str | Path) -> dict[str, str]:
    """The inputs of a run that `apply` can change: each one's name, with `file` or `variable`."""
    history = journal.read(path := folders.locate(folder))
    known = _inputs(path, history, slicing.needed_cells(path, history))
    return {name: entry.kind for name, entry in known.items()}


def _intermediates(entries: list[Input], cells: list[Cell]) -> list[Input]:
    """What an earlier cell made, but was saved as an input since the user could have changed it in between."""
    made = [(entry.cell, entry.name) for entry in entries if entry.kind == "written"]
    made += [(cell.number, name) for cell in cells for name in source.assigned(source.parse(cell.code))]
    first = {name: number for number, name in sorted(made, reverse=True)}
    return [e for e in entries if e.kind not in ("written", "order") and first.get(e.name, e.cell) < e.cell]


def _inputs(folder: Path, history: History, cells: list[Cell]) -> dict[str, Input]:
    last, directory = max((cell.number for cell in cells), default=0), Path(history.directory)
    found: dict[str, Input] = {}
    entries = manifest.read(folder)
    made = _intermediates(entries, cells)
    for entry in entries:
        if entry.cell <= last and entry not in made and _is_data(folder, entry):
            path = Path(entry.name)
            found.setdefault(
                str(path.relative_to(directory) if path.is_relative_to(directory) else path), entry
            )
    return found


def _is_data(folder: Path, entry: Input) -> bool:
    """Whether it is a file or variable, other than code."""
    if entry.kind == "variable":
        return not {"module", "source"} & _recipe(folder, entry).keys()
    return entry.kind == "file" and entry.size != 0 and not entry.name.endswith((".py", ".so"))


def _choose(known: dict[str, Input], name: str | None, directory: Path) -> str:
    if not known:
        raise UsageError("This run's results rest on no file or variable, so there is no input to change.")
    if name in known:
        return name
    matches = list(known)
    if name is not None:
        spelt = {os.path.realpath(base / os.path.expanduser(name)) for base in (directory, Path.cwd())}
        matches = [key for key, entry in known.items() if entry.name in spelt]
        matches = matches or [key for key, entry in known.items() if entry.name.endswith(os.sep + name)]
    if len(matches) == 1:
        return matches[0]
    listed = [f"{key} (a {known[key].kind})" for key in matches or known]
    more = f" and {len(listed) - _LISTED} more" if len(listed) > _LISTED else ""
    problem = "This run has several inputs" if matches else f"This run has no input {name!r}"
    raise UsageError(f"{problem}. Name the one to change: {', '.join(listed[:_LISTED])}{more}.")


def _recipe(folder: Path, entry: Input) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / entry.stored).read_bytes())) if entry.stored else {}
    except (OSError, ValueError):
        return {}


def _value(folder: Path, entry: Input) -> Any:
    recipe = _recipe(folder, entry) if entry.kind == "variable" else {}
    try:
        return codec.decode(
            recipe.get("value"), codec.Places(folder / manifest.FOLDER / user_variables.FOLDER)
        )
    except (WorkbenchError, OSError):
        return None
