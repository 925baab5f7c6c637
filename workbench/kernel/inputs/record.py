"""A session that saves what a run's cells read and call."""

import ast
import contextlib
import glob
import inspect
import os
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath

from workbench.calls import store
from workbench.calls.recorder import Recorder
from workbench.kernel import source
from workbench.kernel.cell.variables import Variables
from workbench.kernel.inputs import audit
from workbench.kernel.inputs.save import InputKeeper
from workbench.kernel.interface import CellRequest, RunBinding
from workbench.kernel.session import URL, Session


class RecordSession(Session):
    def __init__(self, variables: Variables, binding: RunBinding) -> None:
        super().__init__(variables)
        self.recorder = Recorder(binding.folder, model=binding.model)
        self._folder = binding.folder
        self._keeper = InputKeeper(binding.folder, binding.directory)
        self._unfinished: tuple[int, ...] = ()
        if binding.borrows_from:
            self.recorder.offer(call for call in store.calls(binding.borrows_from) if call.tool == "model")

    def prepare(self, cell: CellRequest, directory: Path) -> None:
        super().prepare(cell, directory)
        self.recorder.budget, self.recorder.usage = cell.budget, cell.spent
        if new := set(cell.unfinished) - set(self._unfinished):
            self.recorder.offer(call for call in store.calls(self._folder) if call.cell in new)
        self._unfinished = cell.unfinished
        self._keeper.cell = cell.number
        self._save_inputs(source.parse(cell.code), directory)

    def _save_inputs(self, tree: ast.Module, directory: Path) -> None:
        namespace = self.variables.namespace
        needed = source.needed(tree)
        values = {name: namespace[name] for name in self.variables.take_inputs(needed)}
        homes = {value.__name__ for value in values.values() if inspect.ismodule(value)}
        homes |= {getattr(value, "__module__", "") for value in values.values() if callable(value)}
        self._keeper.local_modules(source.imported(tree) | (homes - {"__main__"}))
        for name in values:
            self._keeper.variable(name, namespace)
        # C libraries and other programs open files unseen, so those that the cell names are saved now.
        named = [namespace.get(name) for name in needed]
        texts = {str(value) for value in named if isinstance(value, str | PurePath)}
        for text in sorted(source.possible_paths(tree) | {text for text in texts if len(text) < 1000}):
            path = audit.absolute(os.path.join(directory, os.path.expanduser(text.replace("\0", ""))))
            if path and os.path.exists(path):
                self.reading(path)

    @contextlib.contextmanager
    def surrounding(self, is_cell: Callable[[], bool]) -> Iterator[None]:
        with audit.watching(self, is_cell), audit.stats_included():
            yield

    def finish(self, cut_short: bool) -> None:
        self._keeper.track(self.variables.namespace)
        if cut_short:
            self._keeper.distrust()

    def _keep(self, save: Callable[[str], None], path: str) -> None:
        try:
            save(path)
        except (OSError, ValueError) as error:  # the cell can go on; only its replay is at risk
            self.notice(f"The input {path} could not be saved: {error}")

    def reading(self, path: str) -> None:
        self._keep(self._keeper.reading, path)

    def looking(self, path: str) -> None:
        self._keep(self._keeper.looking, path)

    def writing(self, path: str) -> None:
        self._keep(self._keeper.writing, path)

    def listing(self, path: str) -> None:
        self._keep(self._keeper.listing, path)

    def connecting(self, address: str) -> None:
        self.notice(f"The cell went to the network by itself ({address}), which a replay cannot repeat.")

    def launching(self, command: list[str]) -> None:
        if url := URL.search(" ".join(command)):
            self.connecting(url[0])
        for word in " ".join(command[1:]).split()[:1000]:
            for match in glob.glob(os.path.expanduser(word.strip("'\"<>;|"))):
                self.reading(os.path.abspath(match))
