"""A namespace in which cells run. It lives in the process that owns the namespace.

Both kernels and a notebook's Run All take a cell through the same three steps:
`prepare`, execute it inside `running`, `conclude`.
"""

import builtins
import contextlib
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from workbench.calls import recorder, secrets, workers
from workbench.kernel import handover, source
from workbench.kernel.cell import figures, subprocesses
from workbench.kernel.cell.patch import interpreter_restored, patched
from workbench.kernel.cell.process_state import ProcessState, unattended
from workbench.kernel.cell.table_checks import TableChecks
from workbench.kernel.cell.variables import Variables
from workbench.kernel.inputs.record import RecordSession
from workbench.kernel.interface import CellRequest, RunBinding, Toolbox
from workbench.kernel.outputs import Outcome
from workbench.kernel.replay.session import ReplaySession
from workbench.kernel.session import Session


class Workspace:
    def __init__(self, namespace: dict[str, Any], shell: Any = None) -> None:
        self.namespace = namespace
        self.shell = shell
        self.variables = Variables(namespace, shell)
        self.session = Session(self.variables)
        self.formatter = figures.formatter()
        self.table_checks = TableChecks(namespace)
        self._toolbox = Toolbox({}, {})
        self._process_state = ProcessState()
        self._figures = figures.FigureCapture()
        self.programs = subprocesses.Programs()
        self._secrets = contextlib.ExitStack()
        self._cell = CellRequest(0, "", 0)
        self._seconds = 0.0
        self._imported: set[str] = set()
        self._environment: dict[str, str] = {}  # what cells have set
        self._search_path = list(sys.path)
        self._own_threads: weakref.WeakSet[threading.Thread] = weakref.WeakSet()
        self._users_threads: set[threading.Thread] = set()

    def attach(self, binding: RunBinding) -> None:
        self.detach()
        self._secrets.enter_context(secrets.fixed(binding.directory))
        self.table_checks = TableChecks(self.namespace)
        self._toolbox = binding.toolbox()
        figures.keep_vectors(self.formatter, binding.mode == "record")
        self.variables.offer(self._toolbox.names)
        if binding.mode == "record":
            self.session = RecordSession(self.variables, binding)
        elif binding.mode != "free":
            self.session = ReplaySession(self.variables, binding)
        if isinstance(self.session, ReplaySession) or not self._process_state.directory.is_dir():
            self._process_state.directory = self.session.workplace(binding.directory)

    def detach(self) -> None:
        recorder.adopt(None)
        self.programs.end()
        self._secrets.close()
        ended, self.session = self.session, Session(self.variables)
        self._process_state.directory = Path(ended.as_recorded(str(self._process_state.directory)))
        ended.close()

    def save_state(self, path: Path, only: Sequence[str] | None, limit: float) -> list[str]:
        names = self.variables.own_work() if only is None else self.variables.shareable(only)
        state = handover.State({name: self.namespace[name] for name in names})
        if only is not None and not names:
            return []
        if only is None:
            state.unchanged = self.session.unchanged_inputs()
            state.settings = self._process_state, self._figures
            state.environment = {k: v for k, v in self._environment.items() if secrets.MASK not in v}
            state.modules = sorted(self._imported)
            state.search_path = handover.search_path(self._search_path, state.modules)
        relocate = self.session.as_recorded if self.session.is_relocated else None
        try:
            with contextlib.chdir(self._process_state.directory):  # an open file may have a relative name
                return handover.write(path, state, self.namespace, relocate, limit)
        except handover.TooLarge:
            path.unlink(missing_ok=True)
            return []

    def load_state(self, path: Path) -> list[str]:
        try:
            state = handover.read(path, self.namespace)
        except handover.Unloadable as failure:
            return failure.names
        finally:
            path.unlink()
        if state.settings is None:  # the user's own
            self.namespace.update(state.variables)
            return []
        # A variable that cells only read stays the user's, which may be newer.
        kept = {name for name in state.unchanged if self.variables.is_users(name)}
        self.variables.before_cell()
        self.variables.protect(state.variables.keys() - kept)
        self.namespace.update({name: value for name, value in state.variables.items() if name not in kept})
        self.variables.after_cell()
        self._process_state, self._figures = state.settings
        self._process_state.directory = self.session.workplace(self._process_state.directory)
        self._imported.update(state.modules)
        self._environment |= state.environment
        os.environ.update(state.environment)
        return []

    def forget(self) -> None:
        self.variables.forget()
        directory = self._process_state.directory
        self._process_state, self._figures = ProcessState(), figures.FigureCapture()
        self._process_state.directory = directory

    def is_calling(self) -> bool:
        """Whether the code that is running is a cell's: on its thread, or on one that it started."""
        is_users = threading.current_thread() in self._users_threads
        return not is_users and recorder.current() is self.session.recorder

    def _is_cells_own(self) -> bool:
        return self.is_calling() and not recorder.inside_call()

    @contextlib.contextmanager
    def _telling_threads_apart(self) -> Iterator[None]:
        """The files and output of a thread that the user started are theirs. Its calls still count in the budget."""
        self._users_threads = set(threading.enumerate()) - {threading.current_thread(), *self._own_threads}
        try:
            yield
        finally:
            self._own_threads |= (
                set(threading.enumerate()) - self._users_threads - {threading.current_thread()}
            )

    def prepare(self, cell: CellRequest) -> None:
        self._cell = cell
        if cell.fresh:
            self.forget()
        if cell.seed is not None:
            self._process_state.seed(cell.seed)
        if cell.directory is not None:
            self._process_state.directory = self.session.workplace(cell.directory)
        self.variables.offer(self._toolbox.names)
        self.variables.before_cell()
        self.variables.protect(source.needed(source.parse(cell.code)))
        self._figures.prepare(cell.code)
        self._imported |= source.imported(source.parse(cell.code))
        self.session.notices.clear()
        self.session.withheld.clear()
        self.session.prepare(cell, self._process_state.directory)

    @contextlib.contextmanager
    def running(self, publish: Callable[[dict[str, Any]], None]) -> Iterator[None]:
        """The conditions in which a cell runs. `publish` takes the MIME bundles of its figures."""
        with contextlib.ExitStack() as stack:
            stack.enter_context(workers.informed(self.session.recorder))
            stack.enter_context(self._process_state.applied())
            stack.enter_context(self._telling_threads_apart())
            stack.enter_context(interpreter_restored())
            stack.enter_context(unattended(self.shell))
            stack.enter_context(self.programs.captured(self.shell, self._is_cells_own))
            stack.enter_context(patched(builtins, **self._toolbox.builtins))
            if self.shell is not None:
                stack.callback(setattr, self.shell, "display_formatter", self.shell.display_formatter)
                self.shell.display_formatter = self.formatter
                # `%matplotlib inline` would change how the user's own plots are shown.
                stack.enter_context(patched(self.shell, enable_matplotlib=lambda gui=None: (None, "inline")))
            stack.enter_context(self._figures.capturing(publish, self.formatter))
            stack.enter_context(self.table_checks.watching(self._cell.number))
            stack.enter_context(self.session.surrounding(self._is_cells_own))
            # Threads that outlive the cell stay with the run; the main thread goes back to the user.
            stack.callback(recorder.adopt, self.session.recorder)
            recorder.adopt(self.session.recorder, main_thread=True)
            began, environment = time.monotonic(), set(os.environ.items())
            try:
                yield
            finally:
                self._seconds = time.monotonic() - began
                self._environment.update(os.environ.items() - environment)

    def conclude(self, error: BaseException | None) -> Outcome:
        cut_short = isinstance(error, KeyboardInterrupt)
        self.variables.after_cell()
        self.programs.after_cell(cut_short)
        self.session.finish(cut_short)
        if cut_short or type(self.session) is Session:
            self.variables.touched_by(self._cell.code)
        common: dict[str, Any] = {"seconds": round(self._seconds, 4), "notices": tuple(self.session.notices)}
        common["withheld"] = tuple(self.session.withheld)
        common["reworded"] = tuple(self.session.recorder.reworded)
        common["results"] = tuple(self.session.recorder.results.values())
        common["warnings"] = self.table_checks.warnings(source.mentioned(self._cell.code))
        if error is None:
            return Outcome(status="ok", **common)
        trace = source.explain(error, self.namespace)
        if not cut_short:
            return Outcome(status="error", error=source.headline(error), traceback=trace, **common)
        done = source.completed(self._cell.code, error, self.namespace)
        where = trace.rpartition("\n")[0]
        return Outcome(
            status="interrupted", error="The cell was stopped.", traceback=where, completed=done, **common
        )
