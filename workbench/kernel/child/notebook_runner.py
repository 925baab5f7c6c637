"""Runs a notebook with papermill in a child kernel, and kills it if it passes its time or memory limit."""

import contextlib
import hashlib
import logging
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Literal

import psutil

from workbench.kernel.child.process import KernelProcess
from workbench.kernel.polling import polling
from workbench.text import one_line, printable

Cut = Literal["time", "memory", "halt"]
_MARK = "WORKBENCH_ATTEMPT"  # inherited by whatever an attempt starts, even a process that detaches itself
_POLL_SECONDS = 0.25


@dataclass(frozen=True)
class Limits:
    seconds: float
    gigabytes: float
    halted: Callable[[], bool]


@dataclass
class Execution:
    cut: Cut | None = None
    error: str = ""
    outputs: list[list[str]] = field(default_factory=list)  # by cell, for those with any

    @property
    def last_output(self) -> str:
        return "".join(self.outputs[-1]).strip() if self.outputs else ""


def execute(
    notebook: Path,
    executed: Path,
    parameters: dict[str, Any],
    directory: Path,
    environment: Mapping[str, str],
    limits: Limits,
) -> Execution:
    """Run `notebook` in `directory` and keep it as `executed`. However it ends, no process of it is left."""
    mark = hashlib.sha256(bytes(executed)).hexdigest()[:16]
    execution = Execution()
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="wb-", ignore_cleanup_errors=True))
        _kill_marked(mark)  # what an attempt left that was itself killed
        stack.callback(_kill_marked, mark)
        kernel = KernelProcess(directory, {**environment, _MARK: mark, "TMPDIR": scratch})
        stack.callback(kernel.close)
        stack.enter_context(
            polling(_limit_check(kernel, mark, limits, execution), _POLL_SECONDS, "workbench-supervisor")
        )
        try:
            execution.outputs = _outputs(_papermill(kernel, notebook, executed, parameters))
        except Exception as error:  # whatever the notebook does, it is this attempt that fails
            execution.error = _error_message(error, kernel)
    return execution


def _papermill(kernel: KernelProcess, notebook: Path, executed: Path, parameters: dict[str, Any]) -> Any:
    import papermill
    from jupyter_client.asynchronous.client import AsyncKernelClient

    if not (its_log := logging.getLogger("papermill")).handlers:
        its_log.addHandler(
            logging.NullHandler()
        )  # else it prints that a kernel died, when it was only stopped
    kernel.client.stop_channels()  # else it would hoard every message
    client = AsyncKernelClient(parent=kernel.manager)
    client.load_connection_info(kernel.manager.get_connection_info())
    try:
        return papermill.execute_notebook(
            *(str(path).replace("{", "{{").replace("}", "}}") for path in (notebook, executed)),
            parameters=parameters,
            kernel_name="python3",
            language="python",
            progress_bar=False,
            km=_manager_stub(client),
        )
    finally:
        client.stop_channels()


def _manager_stub(client: Any) -> SimpleNamespace:
    """As much of a kernel manager as nbclient needs to use a kernel that is not its own."""
    return SimpleNamespace(has_kernel=True, client=lambda: client)


def _outputs(notebook: Any) -> list[list[str]]:
    """Warnings and logs, which go to stderr, are no part of a cell's answer."""
    cells = (
        [out for out in cell.get("outputs", []) if out.get("name") != "stderr"] for cell in notebook.cells
    )
    shown = filter(None, cells)
    return [[out.get("text") or out.get("data", {}).get("text/plain", "") for out in cell] for cell in shown]


def _error_message(error: Exception, kernel: KernelProcess) -> str:
    if death := kernel.death():
        return f"The task's kernel died: {death}."
    name, value = getattr(error, "ename", type(error).__name__), getattr(error, "evalue", error)
    return f"{name}: {one_line(printable(str(value)), 500)}"


def _limit_check(
    kernel: KernelProcess, mark: str, limits: Limits, execution: Execution
) -> Callable[[], None]:
    deadline = time.monotonic() + limits.seconds
    root = psutil.Process(kernel.manager.provisioner.pid)  # type: ignore[union-attr]

    def check() -> None:
        if execution.cut:
            return
        if limits.halted():
            execution.cut = "halt"
        elif time.monotonic() > deadline:
            execution.cut = "time"
        elif _resident_bytes(root) > limits.gigabytes * 1e9:
            execution.cut = "memory"
        if execution.cut:  # the journal is made to survive this
            _kill(_process_tree(root))
            _kill_marked(mark)

    return check


def _process_tree(root: psutil.Process) -> list[psutil.Process]:
    try:
        return [root, *root.children(recursive=True)]
    except psutil.Error:
        return []


def _resident_bytes(root: psutil.Process) -> int:
    total = 0
    for process in _process_tree(root):
        with contextlib.suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def _kill_marked(mark: str) -> None:
    marked = []
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            if (process := psutil.Process(pid)).environ().get(_MARK) == mark:
                marked.append(process)
    _kill(marked)


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()
