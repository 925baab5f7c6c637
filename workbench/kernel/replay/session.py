"""A session that runs a run's cells again, in a scratch copy of its inputs."""

import contextlib
import importlib
import io
import os
import re
import sqlite3
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from workbench.calls.recorder import Recorder, Replayer
from workbench.errors import ReplayError
from workbench.kernel import source
from workbench.kernel.cell import snapshots
from workbench.kernel.cell.snapshots import Snapshot
from workbench.kernel.cell.variables import Variables
from workbench.kernel.inputs import audit, manifest, serialize
from workbench.kernel.interface import CellRequest, RunBinding
from workbench.kernel.replay.scratch import Scratch, find_content
from workbench.kernel.session import URL, Session

_ABSOLUTE_PATH = re.compile(r"(?:^|[\s=<>'\"])((?:/|~/|\$\{?HOME\}?/)[^\s'\";|&<>]+)")


class ReplaySession(Session):
    def __init__(self, variables: Variables, binding: RunBinding) -> None:
        super().__init__(variables)
        self._binding = binding
        self._offline = binding.mode == "replay"
        entries = manifest.read(binding.folder)
        self._waiting = [entry for entry in entries if entry.kind != "written"]
        self._restored: set[str] = set()
        self._borrowed: dict[str, tuple[Any, Snapshot]] = {}  # the user's value, and the one put in its place
        self._scratch = Scratch(
            binding.directory, {entry.name for entry in entries if entry.kind == "written"}
        )
        self.as_recorded = self._scratch.as_recorded
        if self._offline:
            self.recorder = Replayer(binding.folder, self.notice, self.as_recorded)
        else:  # still a run, so that only the person can allow a write
            self.recorder = Recorder(self._scratch.temp, model=binding.model)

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
        if entry.kind in ("file", "variable"):
            found = find_content(entry, self._binding.folder, self._binding.directory)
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
                with _importing_from(directory):
                    self._restore_variable(entry.name, content.read_bytes())
        except Exception as error:  # restoring a variable imports modules, which may raise anything
            self.notice(f"The {entry.kind} {entry.name} could not be restored: {source.headline(error)}")

    def _restore_variable(self, name: str, content: bytes) -> None:
        namespace = self.variables.namespace
        is_users = self.variables.is_users(name) and name not in self._restored
        users = namespace.get(name)
        self.variables.protect([name])
        serialize.restore(name, content, namespace)
        self._restored.add(name)
        if is_users:
            self._borrowed[name] = users, Snapshot.of(namespace[name])

    @contextlib.contextmanager
    def surrounding(self, is_cell: Callable[[], bool]) -> Iterator[None]:
        with (
            _importing_from(Path.cwd()),
            self._scratch.redirected(is_cell, self.variables.namespace),
            audit.watching(self, is_cell),
        ):
            yield

    def original(self, directory: Path) -> Path:
        return Path(self.as_recorded(str(directory)))

    def close(self) -> list[str]:
        """A resumed run goes on in the real directory, so no variable may still lead into the copy."""
        namespace = self.variables.namespace
        for name, (users, restored) in self._borrowed.items():
            if namespace.get(name) is restored.original and not restored.is_changed():
                namespace[name] = users  # the cells only read it, and the user's may be newer
        self.variables.before_cell()
        dropped = []
        for name in self.variables.made():
            namespace[name] = self._moved_out(namespace[name])
            if self._is_tied_to_copy(namespace[name]):
                del namespace[name]
                dropped.append(name)
        self.variables.after_cell()
        self._scratch.remove()
        return dropped

    def _moved_out(self, value: Any, depth: int = 3) -> Any:
        if isinstance(value, str | Path) and self._scratch.root in str(value):
            return type(value)(self.as_recorded(str(value)))
        if not depth or type(value) not in (list, tuple, set, dict) or not self._mentions_copy(value):
            return value
        if isinstance(value, dict):
            return {self._moved_out(key, 0): self._moved_out(item, depth - 1) for key, item in value.items()}
        return type(value)(self._moved_out(item, depth - 1) for item in value)

    def _mentions_copy(self, value: Any) -> bool:
        return snapshots.holds_text(
            value, os.path.basename(self._scratch.root)
        )  # a Path keeps its parts apart

    def _is_tied_to_copy(self, value: Any) -> bool:
        if isinstance(value, sqlite3.Connection):
            with contextlib.suppress(sqlite3.Error):
                return any(self._scratch.root in row[2] for row in value.execute("PRAGMA database_list"))
        if isinstance(value, io.IOBase) and hasattr(value, "name"):
            return not value.closed and value.writable() and not str(value.name).startswith("<")
        return self._mentions_copy(value)

    def _refuse(self, problem: str) -> None:
        self.notice(problem)
        raise ReplayError(problem)

    def reading(self, path: str) -> None:
        pass

    def looking(self, path: str) -> None:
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
        if url := URL.search(" ".join(command)):
            self.connecting(url[0])
        for path in _ABSOLUTE_PATH.findall(" ".join(command[1:])):
            if os.path.isdir(
                os.path.dirname(whole := os.path.expanduser(os.path.expandvars(path))).rstrip("/")
            ):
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
