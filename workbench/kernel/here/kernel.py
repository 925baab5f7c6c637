"""The `here` kernel: cells run in the user's own namespace, in this process."""

import ast
import builtins
import concurrent.futures
import contextlib
import linecache
import math
import sys
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from IPython.core.getipython import get_ipython

from workbench.calls import recorder
from workbench.kernel import source
from workbench.kernel.cell.output import Collector, Stream
from workbench.kernel.cell.patch import patched
from workbench.kernel.cell.variables import Variables
from workbench.kernel.here.deadline import Deadline
from workbench.kernel.interface import CellCallbacks, CellRequest, RunBinding
from workbench.kernel.outputs import Outcome, Output, timed_out
from workbench.kernel.workspace import Workspace


class HereKernel:
    """Without IPython, the namespace is that of the main script."""

    def __init__(self) -> None:
        self._shell: Any = get_ipython()
        self._collector: Collector | None = None
        self._workspace = Workspace(self._users_namespace(), self._shell)

    @property
    def variables(self) -> Variables:
        return self._workspace.variables

    def _users_namespace(self) -> dict[str, Any]:
        return self._shell.user_ns if self._shell else vars(sys.modules["__main__"])

    def is_current(self) -> bool:
        """Whether this is still the shell and namespace that the user works in."""
        return self._shell is get_ipython() and self._workspace.namespace is self._users_namespace()

    def warm_up(self) -> None:
        pass

    def attach(self, binding: RunBinding) -> None:
        self._workspace.attach(binding)

    def detach(self) -> None:
        self._workspace.detach()

    def save_state(self, path: Path, only: Sequence[str] | None = None, limit: float = math.inf) -> list[str]:
        return self._workspace.save_state(path, only, limit)

    def load_state(self, path: Path) -> list[str]:
        return self._workspace.load_state(path)

    def forget(self) -> None:
        self._workspace.forget()

    def describe_variables(self, task: str) -> list[str]:
        return self._workspace.variables.describe(task)

    def is_intact(self, wholly: bool = True) -> bool:
        return self.is_current() and self._workspace.variables.is_intact(wholly)

    def take_replaced(self) -> dict[str, Any]:
        return self._workspace.variables.take_replaced()

    def close(self) -> None:
        self.detach()

    def run(self, cell: CellRequest, callbacks: CellCallbacks) -> Outcome:
        """In a Jupyter kernel, a call from another thread runs the cell on the main one, between the user's.

        Only there can it be interrupted whatever it is waiting for.
        """
        loop = getattr(getattr(self._shell, "kernel", None), "io_loop", None)
        if loop is None or threading.current_thread() is threading.main_thread():
            return self._run(cell, callbacks)
        future: concurrent.futures.Future[Outcome] = concurrent.futures.Future()

        def job() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(self._run(cell, callbacks))
                except BaseException as error:
                    future.set_exception(error)

        loop.add_callback(job)
        while not concurrent.futures.wait([future], 0.1).done:
            if callbacks.stop.is_set() and future.cancel():
                return Outcome(status="interrupted", error="The cell was stopped before it began.")
        return future.result()

    def _run(self, cell: CellRequest, callbacks: CellCallbacks) -> Outcome:
        workspace = self._workspace
        filename = f"<workbench cell {cell.number} {uuid.uuid4().hex[:8]}>"
        error: BaseException | None = None

        def show(output: Output) -> None:
            with deadline.paused(), recorder.using(None):
                callbacks.show(output)

        def ask(question: str) -> bool:
            with (
                deadline.paused(refund=True),
                recorder.using(None),
                patched(builtins, input=keyboard),
                patched(sys, stdin=stdin),
            ):
                return callbacks.ask(question)

        keyboard, stdin = builtins.input, sys.stdin
        collector = Collector(show)
        workspace.prepare(cell)
        calls = workspace.session.recorder
        calls.stop, calls.ask_person = callbacks.stop, ask
        deadline = Deadline(cell.timeout, callbacks.stop, filename)
        try:
            with (
                deadline.enforced(),
                recorder.using(calls),
                self._captured(collector),
                workspace.running(lambda bundle: collector.display("display", bundle)),
            ):
                self._execute(cell.code, filename, collector)
        except BaseException as raised:
            error = raised
        collector.close()
        outcome = workspace.conclude(error)
        if deadline.expired:
            return timed_out(outcome, cell.timeout)
        return outcome.model_copy(update={"status": "interrupted"}) if deadline.fired else outcome

    def _execute(self, code: str, filename: str, collector: Collector) -> None:
        """Not `run_cell`, which would take a prompt number and send the error to the user's own cell."""
        python = source.as_python(code) if self._shell else code
        linecache.cache[filename] = (len(python), None, python.splitlines(keepends=True), filename)
        tree = ast.parse(python, filename)
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        namespace = self._workspace.namespace
        with self._shell.builtin_trap if self._shell else contextlib.nullcontext():
            exec(compile(tree, filename, "exec"), namespace)
            if isinstance(last, ast.Expr):
                value = eval(compile(ast.Expression(last.value), filename, "eval"), namespace)
                if value is not None and not source.is_quiet(code):
                    collector.display("result", self._workspace.formatter.format(value)[0])

    @contextlib.contextmanager
    def _captured(self, collector: Collector) -> Iterator[None]:
        """Divert what the cell and its threads show. The user's other threads print as before."""

        def display(*values: Any, raw: bool = False, **_: Any) -> None:
            for value in values:
                collector.display("display", value if raw else self._workspace.formatter.format(value)[0])

        def publish(data: dict[str, Any], *args: Any, **kwargs: Any) -> None:
            if self._sink():
                collector.display("display", data)
            else:
                publish_to_user(data, *args, **kwargs)

        with contextlib.ExitStack() as stack:
            streams: tuple[Stream, Stream] = ("stdout", "stderr")
            proxies = {name: _Diverted(getattr(sys, name), name, self._sink) for name in streams}
            stack.enter_context(patched(sys, **proxies))
            if self._shell:
                publish_to_user = self._shell.display_pub.publish
                stack.enter_context(patched(self._shell.display_pub, publish=publish))
            else:
                stack.enter_context(patched(builtins, display=display))
            stack.enter_context(patched(self, _collector=collector))
            yield

    def _sink(self) -> Collector | None:
        """Where the calling thread's output belongs, if to a cell."""
        return self._collector if self._workspace.is_calling() else None


class _Diverted:
    """Stands in for a standard stream. It stays usable after the cell, for a logging handler that kept it."""

    def __init__(self, real: Any, stream: Stream, sink: Callable[[], Collector | None]) -> None:
        self._real, self._stream, self._sink = real, stream, sink

    def write(self, text: str) -> int:
        if collector := self._sink():
            collector.write(self._stream, text)
        else:
            self._real.write(text)
        return len(text)

    def writelines(self, lines: list[str]) -> None:
        for line in lines:
            self.write(line)

    def flush(self) -> None:
        if not self._sink():
            self._real.flush()

    def isatty(self) -> bool:
        return not self._sink() and bool(self._real.isatty())

    def close(self) -> None:
        """The user's stream is not the cell's to close."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)
