"""A variant whose cells make a new run: their output is kept, and their calls are live, through the parent."""

import os
from dataclasses import dataclass
from typing import Any

from workbench.calls import delegation
from workbench.calls.recorder import Recorder
from workbench.kernel.interface import CellRequest, RunBinding
from workbench.kernel.workspace import Workspace

SOCKET = "/.workbench/calls"  # in the replay's copy
BEGIN_CELL = "begin cell"  # the request by which the parent learns where the work is


@dataclass
class LiveCalls:
    keeps_output: bool = True

    def begin(self, workspace: Workspace, binding: RunBinding) -> None:
        self._session = session = workspace.session
        os.environ[delegation.ADDRESS] = str(session.locate(SOCKET))
        session.recorder = Recorder(binding.folder, model=binding.model)
        session.recorder.on_gap = session.notice

    def request(self, cell: CellRequest) -> CellRequest:
        return cell

    def before_cell(self, cell: CellRequest) -> None:
        self._session.recorder.limit(cell.budget, cell.spent, counted=0)
        delegation.ask_parent(BEGIN_CELL, (cell.number,), {})

    def report(self) -> dict[str, Any]:
        return {}
