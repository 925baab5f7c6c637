"""A session that saves what a run's cells read and call."""

import ast
import contextlib
import functools
import inspect
import os
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from workbench.calls import store
from workbench.calls.recorder import Recorder
from workbench.kernel import source
from workbench.kernel.cell.variables import Variables
from workbench.kernel.inputs import audit, named_paths
from workbench.kernel.inputs.files import FileInputs
from workbench.kernel.inputs.native import NativeAccess
from workbench.kernel.inputs.save import InputStore
from workbench.kernel.inputs.user_variables import VariableInputs
from workbench.kernel.interface import CellRequest, RunBinding
from workbench.kernel.session import URL, Session


class RecordSession(Session, audit.Watcher):
    """Python's audit events tell of its own file access beforehand, and inotify of all other afterwards."""

    def __init__(self, variables: Variables, binding: RunBinding) -> None:
        super().__init__(variables)
        self.recorder = Recorder(binding.folder, model=binding.model)
        self._store = InputStore(binding.folder, self.notice)
        self._files = FileInputs(self._store, binding.directory)
        self._variables = VariableInputs(self._store, self._files)
        self.recorder.on_gap = self.notice
        self._native = NativeAccess(self._files, self.notice)
        self._named_by_task = named_paths.in_words(binding.task)
        self._unfinished: tuple[int, ...] = ()
        self._locks: dict[int, threading.RLock] = {}  # by process: a fork may inherit one that is held
        if binding.borrows_from:
            self.recorder.offer(call for call in store.calls(binding.borrows_from) if call.tool == "model")

    def prepare(self, cell: CellRequest, directory: Path) -> None:
        super().prepare(cell, directory)
        self.recorder.limit(cell.budget, cell.spent)
        if new := set(cell.unfinished) - set(self._unfinished):
            self.recorder.offer(call for call in store.calls(self._store.folder) if call.cell in new)
        self._unfinished = cell.unfinished
        self._store.cell = cell.number
        self._files.begin_cell()
        tree = source.parse(cell.code)
        needed = source.needed(tree)
        self._save_variables(tree, needed)
        for name in self.variables.without_copy(needed):
            self.notice(
                f"No copy of {name} could be kept, so run.replaced will lack it if a cell changes it."
            )
        held = named_paths.in_values(map(self.variables.namespace.get, sorted(needed)))
        named, self._named_by_task = {*named_paths.in_code(tree), *held, *self._named_by_task}, set()
        self._native.prepare(directory, named_paths.located(named, directory))

    def _save_variables(self, tree: ast.Module, needed: set[str]) -> None:
        namespace = self.variables.namespace
        values = {name: namespace[name] for name in self.variables.take_inputs(needed)}
        homes = {value.__name__ for value in values.values() if inspect.ismodule(value)}
        homes |= {getattr(value, "__module__", "") for value in values.values() if callable(value)}
        self._files.local_modules(source.imported(tree) | (homes - {"__main__"}))
        for name in values:
            self._variables.save(name, namespace)

    @contextlib.contextmanager
    def surrounding(self, is_cell: Callable[[], bool]) -> Iterator[None]:
        with self._native.draining(), audit.watching(self, is_cell), audit.stats_included():
            yield

    def finish(self, cut_short: bool) -> None:
        self._native.finish()
        self._files.note_orders()
        self._variables.track(self.variables.namespace)
        if cut_short:
            self._variables.distrust()
            self._files.distrust()

    def close(self) -> None:
        self._native.close()

    @property
    def _lock(self) -> threading.RLock:
        return self._locks.setdefault(os.getpid(), threading.RLock())

    def _enter(self, step: Callable[[str], None], path: str, folder: str = "") -> None:
        if not (self._files.is_data(path) or step in (self._files.reading, self._files.listing)):
            return
        with self._lock:
            self._native.catch_up()  # a program may just have made the file, which is then no input
            self._files.guarded(path, functools.partial(step, path))
            # Resolving a path looks at every folder above it, where other people are at work.
            if not (step == self._files.looking and os.path.isdir(path)):
                self._native.watch(folder or os.path.dirname(path))

    def reading(self, path: str) -> None:
        self._enter(self._files.reading, path)

    def looking(self, path: str) -> None:
        self._enter(self._files.looking, path)

    def writing(self, path: str) -> None:
        self._enter(self._files.writing, path)

    def listing(self, path: str) -> None:
        self._enter(self._files.listing, path, path)

    def written_by_another(self, path: str) -> None:
        self._enter(self._files.written_by_another, path)

    @contextlib.contextmanager
    def elsewhere(self) -> Iterator[None]:
        with self._lock, audit.unseen():
            self._native.catch_up()
            self._native.watch_new_folders()
        try:
            yield
        finally:
            with self._lock, audit.unseen():
                self._native.catch_up(by_tool=True)

    def opening(self, path: str) -> None:
        self._native.expect(path)

    def connecting(self, address: str) -> None:
        self.notice(f"The cell went to the network by itself ({address}), which a replay cannot repeat.")

    def launching(self, command: list[str]) -> None:
        if url := URL.search(" ".join(command)):
            self.connecting(url[0])
        for path in named_paths.located(named_paths.in_words(" ".join(command[1:])), Path.cwd()):
            self._native.watch(path if os.path.isdir(path) else os.path.dirname(path))
