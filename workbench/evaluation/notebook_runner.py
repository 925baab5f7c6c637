"""One notebook under papermill, in a kernel of its own, within limits that are enforced from outside it."""

import ast
import contextlib
import hashlib
import logging
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Literal

import psutil

from workbench.errors import UsageError
from workbench.kernel.child.process import KernelProcess
from workbench.text import one_line, printable

Cut = Literal["time", "memory", "halt"]
_MARK = "WORKBENCH_ATTEMPT"  # inherited by whatever an attempt starts, even a process that detaches itself
_POLL_SECONDS = 0.25


@dataclass(frozen=True)
class Bounds:
    seconds: float
    gigabytes: float
    halted: Callable[[], bool]


@dataclass
class Execution:
    cut: Cut | None = None
    error: str = ""
    last_output: str = ""


def inspect(notebook: Path) -> tuple[frozenset[str], str]:
    """The names of the notebook's parameters, and a digest of its code."""
    import nbformat

    try:
        cells = [cell for cell in nbformat.read(notebook, 4).cells if cell.cell_type == "code"]
        tagged = [cell.source for cell in cells if "parameters" in cell.metadata.get("tags", [])]
        nodes = ast.walk(ast.parse("\n".join(tagged)))
    except Exception as error:  # nbformat raises several unrelated classes
        raise UsageError(f"{notebook} cannot be read as a notebook: {one_line(str(error), 200)}") from None
    names = frozenset(n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    if "task" not in names:
        raise UsageError(f'{notebook} needs a cell tagged "parameters" that sets task. Add one.')
    return names, hashlib.sha256("\0".join(cell.source for cell in cells).encode()).hexdigest()[:12]


def execute(
    notebook: Path,
    executed: Path,
    parameters: dict[str, Any],
    directory: Path,
    environment: Mapping[str, str],
    bounds: Bounds,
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
        stack.enter_context(_supervised(kernel, mark, bounds, execution))
        try:
            execution.last_output = _last_output(_papermill(kernel, notebook, executed, parameters))
        except Exception as error:  # whatever the notebook does, it is this attempt that fails
            execution.error = _described(error, kernel)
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
            km=_lent(client),
        )
    finally:
        client.stop_channels()


def _lent(client: Any) -> SimpleNamespace:
    """As much of a kernel manager as nbclient needs to use a kernel that is not its own."""
    return SimpleNamespace(has_kernel=True, client=lambda: client)


def _last_output(notebook: Any) -> str:
    outputs: list[Any] = next((cell.outputs for cell in reversed(notebook.cells) if cell.get("outputs")), [])
    return "".join(out.get("text") or out.get("data", {}).get("text/plain", "") for out in outputs).strip()


def _described(error: Exception, kernel: KernelProcess) -> str:
    if death := kernel.death():
        return f"The task's kernel died: {death}."
    name, value = getattr(error, "ename", type(error).__name__), getattr(error, "evalue", error)
    return f"{name}: {one_line(printable(str(value)), 500)}"


@contextlib.contextmanager
def _supervised(kernel: KernelProcess, mark: str, bounds: Bounds, execution: Execution) -> Iterator[None]:
    over = threading.Event()
    deadline = time.monotonic() + bounds.seconds
    root = psutil.Process(kernel.manager.provisioner.pid)  # type: ignore[union-attr]

    def watch() -> None:
        while not (execution.cut or over.wait(_POLL_SECONDS)):
            if bounds.halted():
                execution.cut = "halt"
            elif time.monotonic() > deadline:
                execution.cut = "time"
            elif _resident(root) > bounds.gigabytes * 1e9:
                execution.cut = "memory"
        if execution.cut:  # the journal is made to survive this
            _kill(_family(root))
            _kill_marked(mark)

    watcher = threading.Thread(target=watch, name="workbench-supervisor", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()


def _family(root: psutil.Process) -> list[psutil.Process]:
    try:
        return [root, *root.children(recursive=True)]
    except psutil.Error:
        return []


def _resident(root: psutil.Process) -> int:
    total = 0
    for process in _family(root):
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
