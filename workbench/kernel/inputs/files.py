"""Saves the files that cells read, as they were before, and notes those that they write."""

import contextlib
import dataclasses
import hashlib
import itertools
import os
import stat
import sys
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

from workbench import settings
from workbench.kernel.inputs import credentials, manifest
from workbench.kernel.inputs.manifest import Input
from workbench.kernel.inputs.save import InputStore
from workbench.kernel.inputs.system_paths import belongs_to_machine, leads_to_packages, links_on, within

MAX_LISTING = 250_000


class FileInputs:
    def __init__(self, store: InputStore, directory: Path) -> None:
        self.directory = directory
        self._store = store
        self._home = settings.home()
        self._read: dict[str, tuple[int, int]] = {}
        self._written: dict[str, int] = {}  # with the last cell that did
        self.new_folders: set[str] = set()  # of this cell: whatever appears in them is its own work
        self._foreign: set[str] = set()  # written during this cell, but by a tool or by the user's thread
        self._escaped: set[str] = set()
        self._noted: set[tuple[str, str]] = set()
        self._listed: set[str] = set()  # in this cell
        self._orders: dict[str, list[str]] = {}

    def begin_cell(self) -> None:
        self._foreign.clear()
        self._escaped.clear()

    def guarded(self, path: str, step: Callable[[], None]) -> None:
        try:
            step()
        except (OSError, ValueError) as error:  # the cell can go on; only its replay is at risk
            self._store.gap(f"The input {path} could not be saved: {error}")

    def distrust(self) -> None:
        """After a cell that a replay will not repeat: whatever it wrote is an input from now on."""
        self._written.clear()

    def is_data(self, path: str) -> bool:
        is_cache = within(path, self._home) and not within(str(self.directory), self._home)
        is_ours = is_cache or within(path, self._store.folder) or "__pycache__" in path
        return not (is_ours or belongs_to_machine(path, self.directory))

    def is_unsaved(self, path: str) -> bool:
        """Whether `path` is neither the run's own work nor saved as it is now."""
        is_saved = path in self._read and os.path.exists(path) and self._read[path] == _stamp(os.stat(path))
        return not is_saved and self.is_input(path)

    def is_input(self, path: str) -> bool:
        return not self._is_own(path) and self.is_data(path)

    def has_copy(self, path: str) -> bool:
        return path in self._read

    def _is_own(self, path: str) -> bool:
        if path in self._written or path in self._foreign or not self.new_folders:
            return path in self._written
        return any(str(folder) in self.new_folders for folder in Path(path).parents)

    def reading(self, path: str) -> None:
        if path.endswith(".pyc") and "__pycache__" in path:
            module = os.path.basename(path).partition(".")[0]
            path = os.path.join(os.path.dirname(os.path.dirname(path)), f"{module}.py")
        if not (path := self._input_at(path)):
            return
        if os.path.isdir(path):
            self.was_folder(path)
        elif os.path.isfile(path) and os.access(path, os.R_OK):
            self.save_copy(path, Path(path), os.stat(path))

    def looking(self, path: str) -> None:
        """A cell asks whether `path` exists, or for its size or date."""
        if (path := self._input_at(path)) and path not in self._read:
            if os.path.isdir(path) and not leads_to_packages(path):
                self.was_folder(path)
            elif os.path.isfile(path):
                status = os.stat(path)
                self._note_once("seen", "seen", path, size=status.st_size, modified_ns=status.st_mtime_ns)

    def was_folder(self, path: str) -> None:
        self._note_once("present", "directory", path)

    def was_file(self, path: str) -> None:
        """A program has removed `path` unread."""
        self._note_once("seen", "seen", path, size=0)

    def lost(self, path: str, reason: str) -> None:
        self._store.withhold(Input(self._store.cell, "file", path), reason)

    def writing(self, path: str, escapes: bool = False) -> None:
        if not self.is_data(path):
            return
        path = self.note_links(path)
        if self._written.get(path) == self._store.cell and (not escapes or path in self._escaped):
            return
        if escapes:
            self._escaped.add(path)
        if path not in self._written:
            self.reading(os.path.dirname(path))
            if not os.path.isfile(path):  # it may be a folder
                self.new_folders.add(path)
        self._written[path] = self._store.cell
        self._store.note(Input(self._store.cell, "written", path, escapes=escapes or None))

    def written_by_another(self, path: str) -> None:
        """A tool or the user's own thread writes `path`. A replay will not, so to a cell it is an input."""
        self._foreign.add(path := os.path.realpath(path))
        self._written.pop(path, None)

    def is_foreign(self, path: str) -> bool:
        return path in self._foreign

    def take_new_folders(self) -> list[str]:
        """After a cell: note what is in the folders that it made, and return those."""
        folders = [path for path in self.new_folders if os.path.isdir(path)]
        self.new_folders.clear()
        found = (str(path) for folder in folders for path in Path(folder).rglob("*"))
        for path in itertools.islice(found, MAX_LISTING):
            if path not in self._written and path not in self._foreign and self.is_data(path):
                self._written[path] = self._store.cell
                self._store.note(Input(self._store.cell, "written", path))
        return folders

    def listing(self, path: str) -> None:
        if self.is_data(path):
            self._listed.add(os.path.realpath(path))
        # A walk through the working directory passes the run's own folder too.
        path = path if within(path, self._store.folder) else self._input_at(path)
        if not os.path.isdir(path) or ("listed", path) in self._noted:
            return
        with os.scandir(path) as found:
            entries = list(
                itertools.islice((e for e in found if e.path not in self._written), MAX_LISTING + 1)
            )
        if len(entries) > MAX_LISTING:
            self._store.gap(f"Only the first {MAX_LISTING:,} names in {path} are saved with the run.")
        sizes = {entry.name: _size(entry) for entry in entries[:MAX_LISTING]}
        self._note_once("listed", "directory", path, entries=sizes)

    def note_orders(self) -> None:
        """After a cell: where the run's own files stand in the folders that it listed."""
        listed, self._listed = self._listed, set()
        for folder in sorted(listed and listed.intersection(map(os.path.dirname, self._written))):
            with contextlib.suppress(OSError):
                names = os.listdir(folder)[:MAX_LISTING]
                if names != self._orders.get(folder):
                    self._orders[folder] = names
                    self._store.note(Input(self._store.cell, "order", folder, entries=dict.fromkeys(names)))

    def local_modules(self, names: set[str]) -> None:
        """If one of these modules is the user's own and already loaded, save their loaded modules."""
        if any(self._own_source(sys.modules.get(name)) for name in names):
            for module in list(sys.modules.values()):
                if (path := self._own_source(module)) and module.__name__ != "__main__":
                    self.reading(path)

    def _own_source(self, module: Any) -> str | None:
        path = vars(module).get("__file__") if isinstance(module, types.ModuleType) else None
        return path if isinstance(path, str) and within(path, self.directory) and self.is_data(path) else None

    def _input_at(self, path: str) -> str:
        """Where `path` really is; "" if it is no input."""
        if not self.is_input(path):
            return ""
        real = self.note_links(path)
        return "" if self._is_own(real) else real

    def note_links(self, path: str) -> str:
        """Note the links on the way to `path`, and return where it really is."""
        real = os.path.realpath(path)
        if real == path or not self.is_data(real):
            return path
        for link, _ in links_on(path):
            if not self._is_own(link):
                self._note_once("link", "link", link, target=os.path.realpath(link))
        return real

    def save_copy(self, path: str, source: Path, status: os.stat_result) -> None:
        """Save the content of `source` as what `path` held when it had `status`."""
        if self._read.get(path) == _stamp(status):
            return None
        self._read[path] = _stamp(status)
        store, name = self._store, Path(path)
        entry = Input(store.cell, "file", path, size=status.st_size, modified_ns=status.st_mtime_ns)
        entry = dataclasses.replace(entry, executable=bool(status.st_mode & stat.S_IXUSR) or None)
        if credentials.is_named_like_one(name.as_posix()):
            return store.withhold(entry, "it looks like a credential")
        is_pickle = credentials.PICKLES & set(name.suffixes)
        if reason := "pickles are never saved" if is_pickle else store.too_large(status.st_size):
            return store.withhold(entry, reason, sha256=manifest.identity(source))
        original = source.read_bytes()
        entry = dataclasses.replace(entry, sha256=hashlib.sha256(original).hexdigest())
        if (content := credentials.removed_from(original)) is None:
            return store.withhold(entry, "it holds something that looks like a credential")
        if content != original:
            store.gap(
                f"The saved copy of {path} has a secret masked. A replay prefers the unchanged original."
            )
        is_near = within(path, self.directory)
        place = Path("files", name.relative_to(self.directory)) if is_near else Path("elsewhere", name.name)
        return store.store(entry, place, content)

    def _note_once(self, fact: str, kind: manifest.Kind, path: str, **details: Any) -> None:
        if (fact, path) not in self._noted:
            self._noted.add((fact, path))
            self._store.note(Input(self._store.cell, kind, path, **details))


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_mtime_ns, status.st_size


def _size(entry: os.DirEntry[str]) -> int | None:
    try:
        return entry.stat().st_size if entry.is_file() else None
    except OSError:  # it has just been removed
        return 0
