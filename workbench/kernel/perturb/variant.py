"""The `Variant` that applies a challenge's `Change` to a replay's files, variables and tools' results."""

import contextlib
import dataclasses
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from workbench.kernel.cell.table_checks import TableChecks
from workbench.kernel.inputs import manifest
from workbench.kernel.inputs.manifest import Input
from workbench.kernel.interface import CellRequest, RunBinding
from workbench.kernel.perturb import files, scipy_calls, seeds, values
from workbench.kernel.perturb.change import Change
from workbench.kernel.perturb.columns import Editor
from workbench.kernel.workspace import Workspace

_CODE = (".py", ".pyc", ".so", ".mplstyle", ".ttf", ".otf")
_NO_DATA = ("help", "write_report", "ask_person")


class Perturbation:
    keeps_output = False

    def __init__(self, change: Change) -> None:
        self._change = change
        self._editor = Editor(change)
        self._waiting: list[Input] = []
        self._paths: dict[str, str] = {}
        self._copies: dict[str, Path] = {}  # those that a cell should read, and that do not hide the original
        self._done: dict[int, tuple[Any, Any]] = {}  # by identity, so that two names for one table stay so

    def begin(self, workspace: Workspace, binding: RunBinding) -> None:
        change, self._workspace = self._change, workspace
        self._waiting = [
            entry
            for entry in manifest.read(binding.folder)
            if entry.kind == "variable"
            or (entry.kind == "file" and entry.size != 0 and not entry.name.endswith(_CODE))
        ]
        mends = change.kind in ("join", "fill")
        workspace.table_checks = TableChecks(
            workspace.namespace, change.place if mends else None, change.seed
        )
        if change.kind == "reseed":
            seeds.shift(change.seed)
        if change.kind == "survey":
            scipy_calls.watch(self._editor.survey)
        files.intercept_readers(self._editor, self._paths)
        recorder = workspace.session.recorder
        answer = recorder.answer

        def changed_answer(tool: str, request: Any, perform: Callable[[], Any], local: bool = False) -> Any:
            result = answer(tool, request, perform, local)
            return result if local or tool in _NO_DATA else self._value(tool, result)

        recorder.answer = changed_answer  # type: ignore[method-assign]

    def request(self, cell: CellRequest) -> CellRequest:
        if self._change.kind == "reseed" and cell.seed is not None:
            return dataclasses.replace(cell, seed=cell.seed + 7919 * self._change.seed)
        return cell

    def before_cell(self, cell: CellRequest) -> None:
        namespace = self._workspace.namespace
        for entry in (entry for entry in self._waiting if max(entry.cell, 1) == cell.number):
            if entry.kind == "file":
                self._file(entry.name)
                if cell.code:
                    self._await_reading(entry.name)
            elif entry.name in namespace and _may_be_data(value := namespace[entry.name]):
                if id(value) not in self._done:
                    pair = value, self._value(entry.name, value)
                    self._done |= {id(value): pair, id(pair[1]): pair}
                namespace[entry.name] = self._done[id(value)][1]

    def report(self) -> dict[str, Any]:
        self._editor.survey.operations = self._workspace.table_checks.operations
        for name, copy in self._copies.items():
            if copy.exists() and not copy.stat().st_atime_ns:
                self._editor.survey.bypassed.add(name)
        return self._editor.survey.model_dump(mode="json")

    def _file(self, name: str) -> None:
        path = self._workspace.session.locate(name)
        self._editor.survey.sources.add(name)
        self._paths |= {os.path.realpath(path): name, name: name}
        if self._change.kind not in ("reseed", "join", "fill"):
            with self._or_unchanged(name):
                files.rewrite(self._editor, name, path)

    def _await_reading(self, name: str) -> None:
        """With no bubblewrap, a C library that is given an absolute path reads the original. Access times tell."""
        copy = self._workspace.session.locate(name)
        if copy != Path(name) and name in self._editor.survey.changed and not copy.is_symlink():
            os.utime(copy, ns=(0, copy.stat().st_mtime_ns))
            self._copies[name] = copy

    def _value(self, source: str, value: Any) -> Any:
        self._editor.survey.sources.add(source)
        with self._or_unchanged(source):
            return values.changed(self._editor, source, value)
        return value

    @contextlib.contextmanager
    def _or_unchanged(self, source: str) -> Any:
        try:
            yield
        except Exception:  # whatever a format's library raises, the source is then reported as not changed
            self._editor.survey.changed.discard(source)


def _may_be_data(value: Any) -> bool:
    return not (callable(value) or isinstance(value, str | Path | bool | int | float | type(os)))
