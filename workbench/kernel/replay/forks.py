"""Runs variants of a replay, each in a fork of a kernel that has made the imports, which take most of the time."""

import ast
import contextlib
import gc
import importlib
import io
import json
import linecache
import os
import select
import shutil
import signal
import sys
import time
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn, Protocol

from workbench.kernel import source
from workbench.kernel.cell import figures
from workbench.kernel.cell.output import Collector, Stream
from workbench.kernel.inputs import manifest
from workbench.kernel.interface import CellRequest, RunBinding
from workbench.kernel.outputs import Output
from workbench.kernel.workspace import Workspace


class Variant(Protocol):
    """What is different in one forked replay. It is sent to the kernel, and what it does there ends with the fork."""

    keeps_output: bool  # whether figures are drawn, and the files that cells write are left for the caller

    def begin(self, workspace: Workspace, binding: RunBinding) -> None: ...

    def request(self, cell: CellRequest) -> CellRequest:
        """The cell as it is to run, perhaps with other code or another seed."""

    def before_cell(self, cell: CellRequest) -> None:
        """The cell's inputs have been restored, and may now be changed or replaced."""

    def report(self) -> dict[str, Any]:
        """Whatever the caller should learn, as JSON values."""


def run(
    workspace: Workspace,
    binding: RunBinding,
    cells: Sequence[CellRequest],
    variant: Variant,
    may_fail: Sequence[int],
    timeout: float,
) -> dict[str, Any]:
    """The `cells` that ran, to the first that fails and is not in `may_fail`; the variant's `report`; any `problem`.

    This process runs none of the cells, so each variant starts from the same state.
    """
    for cell in cells:
        _import_for(cell.code)
    gc.freeze()  # or else a collection would copy every page
    reading, writing = os.pipe()
    with warnings.catch_warnings(action="ignore"):  # of the kernel's threads, none of which the fork needs
        child = os.fork()
    if not child:
        _work(workspace, binding, cells, variant, may_fail, writing)
    os.close(writing)
    try:
        reply = _receive(reading, timeout)
    finally:
        os.close(reading)
        for end in (os.killpg, os.kill):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                end(child, signal.SIGKILL)
        os.waitpid(child, 0)
        if not variant.keeps_output:
            _remove_written(workspace, binding)
    _import_all(reply.pop("modules", ()))
    return reply


def _import_for(code: str) -> None:
    figures.FigureCapture().prepare(code)
    for node in ast.walk(source.parse(code)):
        if isinstance(node, ast.Import):
            _import_all(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            _import_all([node.module, *(f"{node.module}.{alias.name}" for alias in node.names)])


def _import_all(names: Iterable[str]) -> None:
    """The user's own modules are not found here, since only a cell has its directory on the search path."""
    for name in names:
        if name not in sys.modules:
            with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
                importlib.import_module(name)


def _receive(descriptor: int, timeout: float) -> dict[str, Any]:
    deadline, received = time.monotonic() + timeout, b""
    while not received.endswith(b"\n"):
        if not select.select([descriptor], [], [], max(0, deadline - time.monotonic()))[0]:
            return {"problem": f"it ran past its limit of {timeout:.0f} s"}
        if not (piece := os.read(descriptor, 2**20)):
            return {"problem": "its process died"}
        received += piece
    return dict(json.loads(received))


def _remove_written(workspace: Workspace, binding: RunBinding) -> None:
    """The next variant must not find this one's files. Inputs are restored anew by each."""
    for entry in manifest.read(binding.folder):
        if entry.kind == "written":
            with contextlib.suppress(OSError):
                path = workspace.session.locate(entry.name)
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


def _work(
    workspace: Workspace,
    binding: RunBinding,
    cells: Sequence[CellRequest],
    variant: Variant,
    may_fail: Sequence[int],
    descriptor: int,
) -> NoReturn:
    ran: list[dict[str, Any]] = []
    reply: dict[str, Any] = {"cells": ran}
    try:
        os.setpgid(0, 0)
        known = set(sys.modules)
        sys.stdout = sys.stderr = io.StringIO()  # the kernel's sockets belong to the parent
        if not variant.keeps_output:
            _skip_drawing()
        variant.begin(workspace, binding)
        for cell in cells:
            ran.append(_run_cell(workspace, variant.request(cell), variant))
            if ran[-1]["outcome"]["status"] != "ok" and cell.number not in may_fail:
                break
        reply |= {"report": variant.report(), "modules": [name for name in sys.modules if name not in known]}
    except BaseException as error:
        reply["problem"] = source.headline(error)
    finally:
        try:
            with open(descriptor, "w") as pipe:
                pipe.write(json.dumps(reply) + "\n")
        finally:
            os._exit(0)


def _skip_drawing() -> None:
    """Cells still build their figures, since a call such as `hist` also returns numbers."""
    if "matplotlib.pyplot" in sys.modules:
        from matplotlib.backend_bases import FigureCanvasBase
        from matplotlib.figure import Figure

        def print_nothing(canvas: Any, filename: Any, *_: Any, **__: Any) -> None:
            if isinstance(filename, str | os.PathLike):  # the cell may go on to show the file
                open(filename, "wb").close()

        FigureCanvasBase.print_figure = print_nothing  # type: ignore[method-assign,assignment]
        Figure.tight_layout = lambda *_, **__: None  # type: ignore[method-assign]


class _Stream(io.TextIOBase):
    def __init__(self, collector: Collector, name: Stream) -> None:
        self._collector = collector
        self._name = name

    def write(self, text: str) -> int:
        self._collector.write(self._name, text)
        return len(text)


def _run_cell(workspace: Workspace, cell: CellRequest, variant: Variant) -> dict[str, Any]:
    outputs: list[Output] = []
    collector = Collector(outputs.append)
    workspace.shell.display_pub.publish = lambda data, *_, **__: collector.display("display", data)
    workspace.shell.display_pub.clear_output = lambda wait=False: None
    workspace.prepare(cell)
    variant.before_cell(cell)
    error: BaseException | None = None
    forms = None if variant.keeps_output else ["text/plain", "text/markdown"]
    try:
        with (
            contextlib.redirect_stdout(_Stream(collector, "stdout")),
            contextlib.redirect_stderr(_Stream(collector, "stderr") if variant.keeps_output else sys.stderr),
            workspace.running(lambda bundle: collector.display("display", bundle) if forms is None else None),
        ):
            value = _execute(cell, workspace.namespace)
            is_shown = value is not None and not source.is_quiet(cell.code)
            if is_shown and (bundle := workspace.formatter.format(value, include=forms)[0]):
                collector.display("result", bundle)
    except BaseException as raised:
        error = raised
    collector.close()
    outcome = workspace.conclude(error).model_dump(mode="json")
    return {"number": cell.number, "outcome": outcome, "outputs": [output.model_dump() for output in outputs]}


def _execute(cell: CellRequest, namespace: dict[str, Any]) -> Any:
    """Run a cell, and return the value of its last line."""
    code, name = cell.code, f"<cell {cell.number}>"
    linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)  # for tracebacks
    body = source.parse(code).body or ast.parse(code).body  # the second raises the syntax error
    last = body.pop() if body and isinstance(body[-1], ast.Expr) else None
    exec(compile(ast.Module(body, []), name, "exec"), namespace)
    return (
        eval(compile(ast.Expression(last.value), name, "eval"), namespace)
        if isinstance(last, ast.Expr)
        else None
    )
