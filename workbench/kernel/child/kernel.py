"""The `child` kernel: a Jupyter kernel on this interpreter, which can be killed and started again."""

import base64
import contextlib
import dataclasses
import json
import math
import queue
import shutil
import sys
import threading
import time
import types
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cloudpickle

from workbench.calls import secrets
from workbench.errors import Stopped, UsageError, WorkbenchError
from workbench.kernel.cell.output import Collector
from workbench.kernel.child.process import KernelProcess
from workbench.kernel.inputs.system_paths import is_installed
from workbench.kernel.interface import CellCallbacks, CellRequest, RunBinding
from workbench.kernel.outputs import Outcome, timed_out
from workbench.kernel.sandbox.isolation import Sandbox
from workbench.text import printable

if TYPE_CHECKING:  # it imports pandas, which only the kernel needs
    from workbench.kernel.replay.forks import Variant

_POLL_SECONDS = 0.05
_INTERRUPT_EVERY = 0.5
_GRACE_SECONDS = 2.0
_PICKLING = threading.Lock()  # cloudpickle has one list of modules for all threads


class _Gone(Exception):
    """The kernel died, or had to be killed."""


class ChildKernel:
    """The process starts when it is first needed, and again after it has died."""

    def __init__(
        self,
        directory: Path,
        sandbox: Sandbox | None = None,
        environment: Mapping[str, str | None] | None = None,
    ) -> None:
        self._directory = directory
        self._sandbox = sandbox
        self._environment = environment
        self._process: KernelProcess | None = None
        self._binding: RunBinding | None = None
        self._warming: threading.Thread | None = None
        self._secrets = contextlib.ExitStack()  # this process writes the journal and the prompts

    def warm_up(self) -> None:
        """Start the process in the background, while the model writes the first cell."""

        def start() -> None:
            try:
                self._started()
            except BaseException:  # the first cell will try again, and tell of the failure
                self.close()

        if self._process is None:
            self._warming = threading.Thread(target=start, name="workbench-kernel-start", daemon=True)
            self._warming.start()

    def _wait_for_warm_up(self) -> None:
        if self._warming and self._warming is not threading.current_thread():
            self._warming.join()

    def _started(self) -> KernelProcess:
        self._wait_for_warm_up()
        if self._process is None:
            self._process = KernelProcess(self._directory, self._environment, self._sandbox)
            self._call("extend_path", sys.path)  # where the user's tools may come from
            if self._binding:
                self._call("attach", self._binding)
        return self._process

    def attach(self, binding: RunBinding) -> None:
        self._wait_for_warm_up()
        self._binding = binding
        self._secrets.close()
        if binding.mode == "record":
            self._secrets.enter_context(secrets.fixed(binding.directory))
        if self._process:
            self._call("attach", binding)

    def detach(self) -> None:
        self._binding = None
        self._secrets.close()
        if self.is_intact():
            self._call("detach")

    def save_state(self, path: Path, only: Sequence[str] | None = None, limit: float = math.inf) -> list[str]:
        if not self.is_intact():
            return []
        passed = self._started().folder / "state"  # the one folder that a sandboxed kernel surely shares
        stuck = self._call_outside_cell("save_state", passed, only, limit)
        if passed.is_file() and not passed.is_symlink():
            shutil.move(passed, path)
        return list(stuck)

    def load_state(self, path: Path) -> list[str]:
        passed = Path(shutil.move(path, self._started().folder / "state"))
        return list(self._call_outside_cell("load_state", passed))

    def run_forked(
        self,
        cells: Sequence[CellRequest],
        variant: "Variant",
        may_fail: Sequence[int],
        timeout: float,
        stop: threading.Event,
    ) -> dict[str, Any]:
        """Run `cells` in a fork, and leave this kernel's variables as they are. `forks.run` describes the reply."""
        self._started()
        return dict(self._call_outside_cell("run_forked", cells, variant, may_fail, timeout, stop=stop))

    def start(self) -> None:
        self._started()

    def _call_outside_cell(self, method: str, *arguments: Any, stop: threading.Event | None = None) -> Any:
        try:
            return self._call(method, *arguments, stop=stop)
        except _Gone as death:
            self.close()
            raise WorkbenchError(f"The kernel could not {method}: {death}.") from None

    def forget(self) -> None:
        self.close()

    def describe_variables(self, task: str) -> list[str]:
        return list(self._call("describe_variables", task)) if self.is_intact() else []

    def is_intact(self, wholly: bool = True) -> bool:
        self._wait_for_warm_up()
        return self._process is not None and self._process.death() is None

    def take_replaced(self) -> dict[str, Any]:
        return {}

    def close(self) -> None:
        self._wait_for_warm_up()
        process, self._process = self._process, None
        if process:
            process.close()

    def run(self, cell: CellRequest, callbacks: CellCallbacks) -> Outcome:
        collector = Collector(callbacks.show)
        execution = _Execution(cell, callbacks, collector)
        try:
            process = self._started()
            self._call("prepare", cell)
            payloads = execution.follow(process).get("payload", [])
            sent = next(
                (payload["outcome"] for payload in payloads if payload["source"] == "workbench"), None
            )
            outcome = Outcome(**(sent or self._call("conclude")))
        except (_Gone, KeyboardInterrupt) as error:
            self.close()
            if isinstance(error, KeyboardInterrupt):
                execution.cut = "interrupted"
            reason = "The cell was stopped." if execution.cut else f"The kernel died: {error}."
            outcome = Outcome(
                status="died", error=reason, variables_survived=False, seconds=execution.seconds
            )
        finally:
            collector.close()
        if execution.cut == "timeout":
            return timed_out(outcome, cell.timeout)
        return outcome.model_copy(update={"status": "interrupted"}) if execution.cut else outcome

    def _call(self, method: str, *arguments: Any, stop: threading.Event | None = None) -> Any:
        """Call a method of `guest._Guest`, leaving no trace in the kernel's namespace."""
        assert self._process
        try:
            with (
                _own_modules_by_value() if self._sandbox and method == "attach" else contextlib.nullcontext()
            ):
                request = base64.b64encode(cloudpickle.dumps((method, arguments))).decode()
        except Exception as error:  # pickling runs the objects' own code
            raise UsageError(
                f"Your tools cannot be sent to a child kernel ({error}). Use kernel='here'."
            ) from None
        expression = f"__import__('workbench.kernel.child.guest').kernel.child.guest.serve({request!r})"
        sent = self._process.client.execute(
            "", silent=True, user_expressions={"reply": expression}, stop_on_error=False
        )
        content = _reply_to(sent, self._process, stop)
        reply = content.get("user_expressions", {}).get("reply", content)
        if reply.get("ename") == "KeyboardInterrupt":  # an interrupt that was meant for the cell came late
            return self._call(method, *arguments)
        if reply["status"] != "ok":
            raise WorkbenchError(
                f"The kernel could not {method}: {reply.get('ename')}: {printable(reply.get('evalue', ''))}"
            )
        return json.loads(base64.b64decode(reply["data"]["text/plain"].strip("'")))


@contextlib.contextmanager
def _own_modules_by_value() -> Iterator[None]:
    """A sandboxed kernel cannot import the modules that the user's tools come from."""
    with _PICKLING, contextlib.ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            path = vars(module).get("__file__") if type(module) is types.ModuleType else None
            if isinstance(path, str) and name == module.__name__ != "__main__" and not is_installed(path):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


def _reply_to(sent: str, process: KernelProcess, stop: threading.Event | None = None) -> dict[str, Any]:
    while True:
        if stop and stop.is_set():
            raise Stopped
        try:
            message = process.client.get_shell_msg(timeout=_POLL_SECONDS)
        except queue.Empty:
            if death := process.death():
                raise _Gone(death) from None
            continue
        if message["parent_header"].get("msg_id") == sent:
            return dict(message["content"])


@dataclasses.dataclass
class _Execution:
    """Follows one cell: gathers its output, relays its questions, and enforces its time limit from outside."""

    cell: CellRequest
    callbacks: CellCallbacks
    collector: Collector
    cut: str | None = None
    seconds: float = 0.0
    _cut_at: float = 0.0
    _interrupts: int = 0

    def follow(self, process: KernelProcess) -> dict[str, Any]:
        sent = process.client.execute(
            self.cell.code, store_history=False, allow_stdin=True, stop_on_error=False
        )
        self._began = time.monotonic()
        while True:
            try:
                self._enforce(process)
                if self._step(process, sent):
                    break
            except KeyboardInterrupt:
                self.callbacks.stop.set()
        return _reply_to(sent, process)

    def _enforce(self, process: KernelProcess) -> None:
        self.seconds = time.monotonic() - self._began
        if self.cut is None and (self.callbacks.stop.is_set() or self.seconds > self.cell.timeout):
            self.cut = "interrupted" if self.callbacks.stop.is_set() else "timeout"
            self._cut_at = self.seconds
        if self.cut and self.seconds - self._cut_at > _GRACE_SECONDS:
            raise _Gone
        if self.cut and self.seconds - self._cut_at >= self._interrupts * _INTERRUPT_EVERY:
            self._interrupts += 1
            process.interrupt()

    def _step(self, process: KernelProcess, sent: str) -> bool:
        """Handle the next message, and say whether the cell has ended."""
        try:
            message = process.client.get_iopub_msg(timeout=_POLL_SECONDS)
        except queue.Empty:
            if death := process.death():
                raise _Gone(death) from None
            if process.client.stdin_channel.msg_ready():
                self._relay_question(process.client)
            return False
        kind, content = message["msg_type"], message["content"]
        if kind == "stream":
            self.collector.write(content["name"], content["text"])
        elif kind in ("execute_result", "display_data"):
            self.collector.display("result" if kind == "execute_result" else "display", content["data"])
        is_ours = message["parent_header"].get("msg_id") == sent
        return bool(is_ours and kind == "status" and content["execution_state"] == "idle")

    def _relay_question(self, client: Any) -> None:
        question = client.get_stdin_msg()["content"]["prompt"]
        asked = time.monotonic()
        client.input("yes" if self.callbacks.ask(question) else "no")
        self._began += time.monotonic() - asked  # the person's time is not the cell's
