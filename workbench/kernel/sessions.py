"""The two ways in which a kernel serves a run: recording it, and replaying it."""

import ast
import contextlib
import importlib
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath

from workbench.calls import recordings
from workbench.calls.recorder import Recorder, Replayer
from workbench.errors import ReplayError
from workbench.kernel import inputs, manifest, source, watch
from workbench.kernel.inputs import InputKeeper
from workbench.kernel.interface import Attachment, CellRequest
from workbench.kernel.scratch import Scratch, find_content
from workbench.kernel.variables import Variables

_URL = re.compile(r"\b\w+://[^\s/'\"]+")
_ABSOLUTE_PATH = re.compile(r"(?:^|[\s=<>'\"])((?:/|~/)[^\s'\";|&<>]+)")


class Session:
    """Serves no run: cells are neither recorded nor replayed."""

    def __init__(self, variables: Variables) -> None:
        self.variables = variables
        self.recorder = Recorder()
        self.notices: list[str] = []
        self.withheld: list[str] = []

    def workplace(self, directory: Path) -> Path:
        """Where a cell works that, in the run, worked in `directory`."""
        return directory

    def prepare(self, cell: CellRequest, directory: Path) -> None:
        self.recorder.begin_cell(cell.number)

    def surrounding(self, is_cell: Callable[[], bool]) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def finish(self, cut_short: bool) -> None:
        pass

    def close(self, directory: Path) -> Path:
        """End the session, and give the real directory that corresponds to the cells' one."""
        return directory

    def notice(self, text: str) -> None:
        if text not in self.notices and len(self.notices) < 10:
            self.notices.append(text)


class Recording(Session):
    def __init__(self, variables: Variables, attachment: Attachment) -> None:
        super().__init__(variables)
        self.recorder = Recorder(attachment.folder, model=attachment.model)
        self._folder = attachment.folder
        self._keeper = InputKeeper(attachment.folder, attachment.directory)
        self._unfinished: tuple[int, ...] = ()
        if attachment.borrows_from:
            self.recorder.offer(
                call for call in recordings.calls(attachment.borrows_from) if call.tool == "model"
            )

    def prepare(self, cell: CellRequest, directory: Path) -> None:
        super().prepare(cell, directory)
        self.recorder.budget, self.recorder.usage = cell.budget, cell.spent
        if new := set(cell.unfinished) - set(self._unfinished):
            self.recorder.offer(call for call in recordings.calls(self._folder) if call.cell in new)
        self._unfinished = cell.unfinished
        self._keeper.cell = cell.number
        self._save_inputs(source.parse(cell.code), directory)

    def _save_inputs(self, tree: ast.Module, directory: Path) -> None:
        namespace = self.variables.namespace
        needed = source.needed(tree)
        values = {name: namespace[name] for name in self.variables.reachable(needed)}
        homes = {value.__name__ for value in values.values() if inspect.ismodule(value)}
        homes |= {getattr(value, "__module__", "") for value in values.values() if callable(value)}
        self._keeper.local_modules(source.imported(tree) | (homes - {"__main__"}))
        for name, value in values.items():
            self._keeper.variable(name, value, namespace)
        # C libraries and other programs open files unseen, so those that the cell names are saved now.
        named = [namespace.get(name) for name in needed]
        texts = {str(value) for value in named if isinstance(value, str | PurePath)}
        for text in sorted(source.possible_paths(tree) | {text for text in texts if len(text) < 1000}):
            path = watch.absolute(os.path.join(directory, os.path.expanduser(text.replace("\0", ""))))
            if path and os.path.exists(path):
                self.reading(path)

    def surrounding(self, is_cell: Callable[[], bool]) -> contextlib.AbstractContextManager[None]:
        return watch.watching(self, is_cell)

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

    def writing(self, path: str) -> None:
        self._keep(self._keeper.writing, path)

    def listing(self, path: str) -> None:
        self._keep(self._keeper.listing, path)

    def connecting(self, address: str) -> None:
        self.notice(f"The cell went to the network by itself ({address}), which a replay cannot repeat.")

    def launching(self, command: list[str]) -> None:
        if url := _URL.search(" ".join(command)):
            self.connecting(url[0])


class Replaying(Session):
    def __init__(self, variables: Variables, attachment: Attachment) -> None:
        super().__init__(variables)
        self._attachment = attachment
        self._offline = attachment.mode == "replay"
        self._waiting = [entry for entry in manifest.read(attachment.folder) if entry.kind != "written"]
        self._scratch = Scratch(attachment.directory)
        self.as_recorded = self._scratch.as_recorded
        if self._offline:
            self.recorder = Replayer(attachment.folder, self.notice, self.as_recorded)
        else:  # still a run, so that only the person can allow a write
            self.recorder = Recorder(self._scratch.temp, model=attachment.model)

    def workplace(self, directory: Path) -> Path:
        mirrored = self._scratch.mirror(directory)
        mirrored.mkdir(parents=True, exist_ok=True)
        return mirrored

    def prepare(self, cell: CellRequest, directory: Path) -> None:
        super().prepare(cell, directory)
        due = [entry for entry in self._waiting if entry.cell <= cell.number]
        self._waiting = self._waiting[len(due) :]
        for entry in sorted(due, key=lambda entry: entry.kind == "variable"):  # modules need their files
            self._restore(entry, directory)

    def _restore(self, entry: manifest.Input, directory: Path) -> None:
        content = None
        if entry.kind != "directory":
            found = find_content(entry, self._attachment.folder, self._attachment.directory)
            if isinstance(found, Path):
                content = found
            elif entry.stored:
                self.notice(found)
            else:
                self.withheld.append(found)
        try:
            if entry.kind != "variable":
                self._scratch.restore(entry, content)
            elif content:
                self.variables.protect([entry.name])
                with _importing_from(directory):
                    inputs.restore_variable(entry.name, content.read_bytes(), self.variables.namespace)
        except Exception as error:  # restoring a variable imports modules, which may raise anything
            self.notice(f"The {entry.kind} {entry.name} could not be restored: {source.headline(error)}")

    @contextlib.contextmanager
    def surrounding(self, is_cell: Callable[[], bool]) -> Iterator[None]:
        with (
            _importing_from(Path.cwd()),
            self._scratch.redirected(is_cell, self.variables.namespace),
            watch.watching(self, is_cell),
        ):
            yield

    def close(self, directory: Path) -> Path:
        namespace = self.variables.namespace
        self.variables.before_cell()
        for name, value in list(namespace.items()):  # so that a resumed run does not work in the copy
            if isinstance(value, str | Path) and str(value).startswith(self._scratch.root):
                namespace[name] = type(value)(self.as_recorded(str(value)))
        self.variables.after_cell()
        self._scratch.remove()
        return Path(self.as_recorded(str(directory)))

    def _refuse(self, problem: str) -> None:
        self.notice(problem)
        raise ReplayError(problem)

    def reading(self, path: str) -> None:
        pass

    def listing(self, path: str) -> None:
        pass

    def writing(self, path: str) -> None:
        if not self._scratch.holds(path):
            self._refuse(
                f"The cell would change {path}, outside the replay's copy of the inputs; it was refused."
            )

    def connecting(self, address: str) -> None:
        if self._offline:
            self._refuse(f"The cell went to the network by itself ({address}); a replay refuses that.")

    def launching(self, command: list[str]) -> None:
        if url := _URL.search(" ".join(command)):
            self.connecting(url[0])
        for path in _ABSOLUTE_PATH.findall(" ".join(command[1:])):
            if os.path.isdir(os.path.dirname(whole := os.path.expanduser(path)).rstrip("/")):
                self.writing(whole)  # there is no telling what another program does with it


@contextlib.contextmanager
def _importing_from(directory: Path) -> Iterator[None]:
    """Find the user's own modules in the copy."""
    entry = str(directory)
    sys.path.insert(0, entry)
    importlib.invalidate_caches()
    try:
        yield
    finally:
        if entry in sys.path:
            sys.path.remove(entry)
