"""The one replay that resume and verify share."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Literal

from workbench.errors import Stopped
from workbench.kernel.interface import CellCallbacks, Kernel, RunBinding
from workbench.runs import cell_requests
from workbench.runs.checks import compare
from workbench.runs.checks.compare import Difference
from workbench.runs.history import Cell, History
from workbench.tools import toolbox


@dataclass
class ReplayResult:
    differences: list[Difference] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unchecked: set[int] = field(default_factory=set)  # cells of which a part cannot be compared
    dropped: list[str] = field(default_factory=list)  # variables that could not outlive the scratch copy


def binding(folder: Path, history: History, mode: Literal["replay", "rerun"]) -> RunBinding:
    own_tools = {name for task in history.tasks for name in task.own_tools}
    model = None if history.recorded_model else history.model
    return RunBinding(
        folder, mode, Path(history.tasks[0].directory), toolbox.supplier(sorted(own_tools)), model
    )


def replay(kernel: Kernel, folder: Path, history: History, callbacks: CellCallbacks) -> ReplayResult:
    """Run the cells of `history` again in `kernel`, offline, and compare each with the record."""
    findings = ReplayResult()
    withheld: list[str] = []
    timed = compare.timed_cells(history.cells)
    kernel.attach(binding(folder, history, "replay"))
    try:
        for recorded, request in zip(history.cells, cell_requests.for_replay(history), strict=True):
            replayed = dataclasses.replace(recorded, outputs=[])
            code = request.code or "pass"  # a cell that is left out still sets the conditions for the next
            replayed.outcome = kernel.run(
                dataclasses.replace(request, code=code), dataclasses.replace(callbacks, show=replayed.show)
            )
            if callbacks.stop.is_set():
                raise Stopped
            withheld += replayed.outcome.withheld
            if found := list(_compare(recorded, replayed, recorded.number in timed, findings)):
                findings.differences += [*(Difference(recorded.number, text) for text in withheld), *found]
                withheld.clear()
    finally:
        findings.dropped = kernel.detach()
    findings.notes += withheld
    return findings


def _compare(recorded: Cell, replayed: Cell, timed: bool, findings: ReplayResult) -> Iterator[Difference]:
    assert replayed.outcome
    if cell_requests.is_repeatable(recorded):
        same_pixels = recorded.task.packages.get("matplotlib") == metadata.version("matplotlib")
        for found in dict.fromkeys(
            compare.differences(recorded, replayed, same_pixels=same_pixels, timed=timed)
        ):
            if isinstance(found, compare.Unchecked):
                findings.unchecked.add(recorded.number)
                findings.notes.append(str(found))
            else:
                yield found
    else:
        findings.notes.append(
            f"Cell {recorded.number} was cut short in the run, so its output is not checked."
        )
        yield from (Difference(recorded.number, notice) for notice in replayed.outcome.notices)
