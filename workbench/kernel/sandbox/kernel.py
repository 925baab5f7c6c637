"""The kernel of a sandboxed run: a child under bubblewrap, whose model and service calls its parent makes."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from workbench import settings
from workbench.calls import delegation
from workbench.calls.recorder import Recorder
from workbench.kernel import source
from workbench.kernel.child.kernel import ChildKernel
from workbench.kernel.child.process import KernelProcess, short_temporary_folder
from workbench.kernel.here.kernel import HereKernel
from workbench.kernel.interface import CellCallbacks, CellRequest
from workbench.kernel.outputs import Outcome
from workbench.kernel.sandbox import policy
from workbench.kernel.sandbox.area import Area
from workbench.kernel.sandbox.call_server import CallServer


class SandboxedKernel(ChildKernel):
    """It serves the one run in `folder`, and is given the user's variables that `task` names."""

    def __init__(
        self, directory: Path, folder: Path, task: str, find_tool: Callable[[str], Callable[..., Any] | None]
    ) -> None:
        policy.check(directory)
        super().__init__(directory)
        self._folder, self._task, self._find_tool = folder, task, find_tool
        self._cleanup = contextlib.ExitStack()
        self._server: CallServer | None = None
        self.not_given: list[str] = []

    def _started(self) -> KernelProcess:
        if self._process:
            return self._process
        enter = self._cleanup.enter_context
        private = Path(
            enter(tempfile.TemporaryDirectory(prefix="workbench-sandbox-", dir=short_temporary_folder()))
        )
        area = Area.at(private / "root", mounted=True)
        self._server = CallServer(area.scratch.mirror("/.calls"), self._find_tool)
        enter(self._server.serving())
        self._cleanup.callback(sys.path.extend, policy.drop_from_search_path(self._directory))
        self._sandbox = enter(policy.walls(self._directory, self._folder, self._task, private / "root"))
        self._environment = {
            **policy.withheld_variables(),
            **area.environment(tempfile.gettempdir(), os.path.expanduser("~")),
            "WORKBENCH_PANDA_RULES": _rules_file(),
            delegation.ADDRESS: "/.calls",
        }
        process = super()._started()
        self.not_given = self._give(source.mentioned(self._task), private / "given")
        return process

    def _give(self, names: set[str], path: Path) -> list[str]:
        """Copy in the user's variables among `names`. Returns those that cannot be."""
        stuck = HereKernel().save_state(path, sorted(names))
        if path.exists() and (refused := self.load_state(path)):
            # One that only a function uses cannot be told from that function.
            return [*refused, *(self._give(names - {*refused}, path) if names & {*refused} else stuck)]
        return stuck

    def describe_variables(self, task: str) -> list[str]:
        self._started()
        lacking = [
            f"{name}: the user's, but it cannot be brought into the sandbox" for name in self.not_given
        ]
        return [*super().describe_variables(task), *lacking]

    def run(self, cell: CellRequest, callbacks: CellCallbacks) -> Outcome:
        self._started()
        assert self._server and self._binding
        self._server.recorder = calls = Recorder(
            self._folder if self._binding.mode == "record" else None, model=self._binding.model
        )
        calls.begin_cell(cell.number)
        calls.limit(cell.budget, cell.spent)
        outcome = super().run(cell, callbacks)
        if outcome.cut_short:
            calls.stop.set()
        return outcome

    def close(self) -> None:
        super().close()
        self._cleanup.close()


def _rules_file() -> str:
    own = settings.home() / "panda-rules.toml"
    return settings.setting("WORKBENCH_PANDA_RULES") or (str(own) if own.is_file() else "")
