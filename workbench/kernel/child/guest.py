"""The part of Workbench that lives inside a child kernel, and answers its parent's requests."""

import base64
import functools
import json
import pickle
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from IPython.core.getipython import get_ipython

from workbench.kernel import source
from workbench.kernel.interface import CellRequest, RunBinding
from workbench.kernel.replay import forks
from workbench.kernel.shell_hooks import ShellHooks
from workbench.kernel.workspace import Workspace


class _Guest:
    def __init__(self) -> None:
        shell: Any = get_ipython()
        shell.showtraceback = shell.showsyntaxerror = lambda *_, **__: None  # the outcome has a shorter one
        shell.displayhook.cache_size = 0
        self.workspace = Workspace(shell.user_ns, shell)
        self.workspace.programs.makes_groups = False
        self._prepared = False
        self._error: BaseException | None = None
        self._outcome: dict[str, Any] | None = None
        ShellHooks(self.workspace, self._claim, self._done)

    def _claim(self, _: Any) -> bool:
        prepared, self._prepared = self._prepared, False
        return prepared

    def _done(self, error: BaseException | None) -> None:
        """Send the outcome with the cell's own reply, which saves a request."""
        self._error = error
        self.workspace.shell.payload_manager.write_payload(
            {"source": "workbench", "outcome": self.conclude()}
        )

    def extend_path(self, entries: list[str]) -> None:
        sys.path.extend(entry for entry in entries if entry not in sys.path)

    def attach(self, binding: RunBinding) -> None:
        self._binding = binding
        self.workspace.attach(binding)

    def run_forked(self, *arguments: Any) -> dict[str, Any]:
        return forks.run(self.workspace, self._binding, *arguments)

    def detach(self) -> None:
        self.workspace.detach()

    def save_state(self, path: Path, only: Sequence[str] | None, limit: float) -> list[str]:
        return self.workspace.save_state(path, only, limit)

    def load_state(self, path: Path) -> list[str]:
        return self.workspace.load_state(path)

    def forget(self) -> None:
        self.workspace.forget()

    def describe_variables(self, task: str) -> list[str]:
        return self.workspace.variables.describe(task)

    def prepare(self, cell: CellRequest) -> None:
        self.workspace.prepare(cell)
        self.workspace.session.recorder.ask_person = self._ask
        self.workspace.shell.displayhook.quiet = lambda: source.is_quiet(
            cell.code
        )  # its own asks the history
        self._prepared, self._error, self._outcome = True, None, None

    def conclude(self) -> dict[str, Any]:
        """The outcome of the last cell. The parent asks for it only if an interrupt kept `_done` from sending it."""
        if self._outcome is None:
            self._outcome, self._error = self.workspace.conclude(self._error).model_dump(), None
        return self._outcome

    def _ask(self, question: str) -> bool:
        return bool(self.workspace.shell.kernel.raw_input(question) == "yes")


@functools.cache
def _guest() -> _Guest:
    return _Guest()


def serve(request: str) -> str:
    """Call one of the guest's methods. The request is pickled by the parent, and never stored."""
    method, arguments = pickle.loads(base64.b64decode(request))
    return base64.b64encode(json.dumps(getattr(_guest(), method)(*arguments)).encode()).decode()
