"""Run All in `run.ipynb`: the first cell puts the notebook's own kernel into the replay."""

import ast
import contextlib
import dataclasses
import sys
import tempfile
from pathlib import Path
from typing import Any

from IPython.core.getipython import get_ipython

from workbench.agent.controls import confirm_at_keyboard
from workbench.agent.replay import escapes, replayer
from workbench.errors import UsageError
from workbench.kernel.cell.patch import patched
from workbench.kernel.inputs import manifest
from workbench.kernel.interface import CellRequest, ReplayOptions
from workbench.kernel.replay import originals
from workbench.kernel.shell_hooks import ShellHooks
from workbench.kernel.workspace import Workspace
from workbench.runs import cell_requests, journal, notebook


def replay(live: bool = False, *, fallback: str | Path | None = None) -> None:
    """Make the cells of this run's notebook work in a scratch copy of its inputs, answered from its recordings.

    With `live`, models and services are called again. The run's folder is the working directory or,
    if that is not one, `fallback`. Cells that you add to the notebook run as usual.
    """
    shell = get_ipython()
    if shell is None:
        raise UsageError(
            "replay() is for the first cell of a run's notebook. Elsewhere, use workbench.verify()."
        )
    folder = next(
        (Path(p).resolve() for p in (".", fallback) if p and (Path(p) / journal.FILE_NAME).is_file()), None
    )
    if folder is None:
        raise UsageError(
            "This notebook needs the rest of its run folder. Open it there, or start its kernel there."
        )
    _RunAll(shell, folder, live)
    print(
        "Calls are live: models and services will be asked again."
        if live
        else "Replaying offline, from the recordings."
    )


def _unreported(*_: Any, **__: Any) -> None:
    """An expected failure is printed instead, since papermill fails a notebook that has any error output."""


class _RunAll:
    def __init__(self, shell: Any, folder: Path, live: bool) -> None:
        history = journal.read(folder)
        self._requests = cell_requests.for_replay(history)
        self._ids = {notebook.cell_id(cell): cell.number for cell in history.cells}
        self._failed = {cell.number for cell in history.cells if not cell.ok}
        self._quietly = contextlib.ExitStack()
        self._last = 0
        self._workspace = Workspace(shell.user_ns, shell)
        ShellHooks(self._workspace, self._claim, self._done)
        entries = manifest.read(folder)
        self._escapes = escapes.by_cell(entries, history)
        self._scratch = tempfile.TemporaryDirectory(
            prefix=replayer.SCRATCH_PREFIX, ignore_cleanup_errors=True
        )
        found = originals.find(entries, folder, Path(history.tasks[0].directory), None)
        options = ReplayOptions(Path(self._scratch.name), history.task.temp, found)
        self._workspace.attach(replayer.binding(folder, history, "rerun" if live else "replay", options))
        self._workspace.session.recorder.ask_person = self._ask
        self._shell = shell

    def _ask(self, question: str) -> bool:
        try:
            return confirm_at_keyboard(question, self._shell.kernel.raw_input)
        except NotImplementedError:  # the front end, such as papermill, takes no input
            return False

    def _claim(self, info: Any) -> bool:
        request = self._identify(info)
        if request is None:
            return False
        for left_out in self._requests[self._last : request.number - 1]:
            if not left_out.code:  # it still sets the conditions for the next
                self._workspace.prepare(left_out)
        self._workspace.prepare(dataclasses.replace(request, code=info.raw_cell))
        self._last = request.number
        if where := self._escapes.get(request.number):
            problem = f"This cell changes {where} itself, not the replay's copy."
            if not self._ask(f"{problem} Run it?"):
                print(f"{problem} It was left out. workbench.verify() can replay it safely.", file=sys.stderr)
                self._quietly.enter_context(patched(self._shell, transform_ast=lambda _: ast.Module([], [])))
        if request.number in self._failed:
            self._quietly.enter_context(
                patched(self._shell, showtraceback=_unreported, showsyntaxerror=_unreported)
            )
        return True

    def _identify(self, info: Any) -> CellRequest | None:
        """By id where the front end sends one; else by source, or as the next cell, edited."""
        if number := self._ids.get(info.cell_id):
            return self._requests[number - 1]
        if "workbench.replay(" in info.raw_cell or not info.raw_cell.strip():
            return None
        coming = [request for request in self._requests[self._last :] if request.code]
        same = next((r for r in (*coming, *self._requests) if r.code == info.raw_cell.strip()), None)
        return same or (coming[0] if coming and not info.cell_id else None)

    def _done(self, error: BaseException | None) -> None:
        self._quietly.close()
        outcome = self._workspace.conclude(error)
        if self._last in self._failed and error:
            print(f"This cell failed in the run too.\n{outcome.traceback}", file=sys.stderr)
        for notice in (*outcome.withheld, *outcome.notices):
            print(notice, file=sys.stderr)
