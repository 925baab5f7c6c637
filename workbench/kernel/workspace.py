"""A namespace in which cells run. It lives in the process that owns the namespace.

Both kernels and a notebook's Run All take a cell through the same three steps:
`prepare`, execute it inside `running`, `conclude`.
"""

import builtins
import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

from workbench.calls import recorder
from workbench.kernel import figures, source
from workbench.kernel.ambient import Ambient, unattended
from workbench.kernel.interface import Attachment, CellRequest, Toolbox
from workbench.kernel.outputs import Outcome
from workbench.kernel.patching import patched
from workbench.kernel.sessions import Recording, Replaying, Session
from workbench.kernel.variables import Variables


class Workspace:
    def __init__(self, namespace: dict[str, Any], shell: Any = None) -> None:
        self.namespace = namespace
        self.shell = shell
        self.variables = Variables(namespace, shell.user_ns_hidden if shell else {})
        self.session = Session(self.variables)
        self.formatter = figures.formatter()
        self._toolbox = Toolbox({}, {})
        self._ambient = Ambient()
        self._easel = figures.Easel()
        self._cell = CellRequest(0, "", 0)
        self._seconds = 0.0

    def attach(self, attachment: Attachment) -> None:
        self.detach()
        self._toolbox = attachment.toolbox()
        self.variables.offer(self._toolbox.names)
        if attachment.mode == "record":
            self.session = Recording(self.variables, attachment)
        elif attachment.mode != "free":
            self.session = Replaying(self.variables, attachment)
        if isinstance(self.session, Replaying) or not self._ambient.directory.is_dir():
            self._ambient.directory = self.session.workplace(attachment.directory)

    def detach(self) -> None:
        recorder.adopt(None)
        self._ambient.directory = self.session.close(self._ambient.directory)
        self.session = Session(self.variables)

    def forget(self) -> None:
        self.variables.forget()
        directory = self._ambient.directory
        self._ambient, self._easel = Ambient(), figures.Easel()
        self._ambient.directory = directory

    def is_calling(self) -> bool:
        """Whether the code that is running is a cell's: on its thread, or on one that it started."""
        return recorder.current() is self.session.recorder

    def prepare(self, cell: CellRequest) -> None:
        self._cell = cell
        if cell.fresh:
            self.forget()
        if cell.seed is not None:
            self._ambient.seed(cell.seed)
        if cell.directory is not None:
            self._ambient.directory = self.session.workplace(cell.directory)
        self.variables.offer(self._toolbox.names)
        self.variables.before_cell()
        self.variables.protect(source.mentioned(cell.code))
        self.session.notices.clear()
        self.session.withheld.clear()
        self.session.prepare(cell, self._ambient.directory)

    @contextlib.contextmanager
    def running(self, publish: Callable[[dict[str, Any]], None]) -> Iterator[None]:
        """The conditions in which a cell runs. `publish` takes the MIME bundles of its figures."""
        with contextlib.ExitStack() as stack:
            stack.enter_context(self._ambient.applied())
            stack.enter_context(unattended(self.shell))
            stack.enter_context(patched(builtins, **self._toolbox.builtins))
            if self.shell is not None:
                stack.callback(setattr, self.shell, "display_formatter", self.shell.display_formatter)
                self.shell.display_formatter = self.formatter
            stack.enter_context(self._easel.capturing(self._cell.code, publish))
            stack.enter_context(
                self.session.surrounding(lambda: self.is_calling() and not recorder.inside_call())
            )
            # Threads that outlive the cell stay with the run; the main thread goes back to the user.
            stack.callback(recorder.adopt, self.session.recorder)
            recorder.adopt(self.session.recorder, main_thread=True)
            began = time.monotonic()
            try:
                yield
            finally:
                self._seconds = time.monotonic() - began

    def conclude(self, error: BaseException | None) -> Outcome:
        cut_short = isinstance(error, KeyboardInterrupt)
        self.variables.after_cell()
        self.session.finish(cut_short)
        common: dict[str, Any] = {"seconds": round(self._seconds, 4), "notices": tuple(self.session.notices)}
        common["withheld"] = tuple(self.session.withheld)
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
