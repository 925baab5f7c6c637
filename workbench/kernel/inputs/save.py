"""Saves the variables and files that cells read, as they were before, so that a run folder stands alone."""

import dataclasses
import hashlib
import importlib.util
import os
import sys
import types
from collections.abc import Hashable
from pathlib import Path
from typing import Any

from workbench import settings
from workbench.calls import codec
from workbench.files import write_atomically
from workbench.kernel.inputs import credentials, manifest, serialize
from workbench.kernel.inputs.manifest import Input
from workbench.kernel.inputs.system_paths import belongs_to_machine, within

MAX_INPUT_BYTES = 100_000_000
MAX_TOTAL_BYTES = 500_000_000
_MAX_LISTING = 5000
_PICKLES = {".pkl", ".pickle", ".joblib", ".dill", ".pt", ".pth"}


class InputKeeper:
    def __init__(self, folder: Path, directory: Path) -> None:
        self.cell = 0
        self._folder = folder
        self._directory = directory
        self._home = settings.home()
        self._read: dict[str, tuple[int, int]] = {}
        self._written: set[str] = set()
        self._noted: set[tuple[str, str]] = set()
        self._variables: dict[str, Any] = {}
        self._size = sum(path.stat().st_size for path in (folder / manifest.FOLDER).rglob("*"))

    def variable(self, name: str, namespace: dict[str, Any]) -> None:
        value = namespace[name]
        if name in self._variables and self._variables[name] is value:
            return
        twins = (other for other, saved in self._variables.items() if saved is value is namespace.get(other))
        same_as = None if isinstance(value, Hashable) else next(twins, None)
        self._variables[name] = value
        entry = Input(self.cell, "variable", name)
        try:
            if reason := self._too_large(serialize.least_size(value)):
                raise codec.NotStorable(reason)
            self._store(entry, Path("variables", f"{name}.json"), serialize.write(name, namespace, same_as))
        except (codec.NotStorable, RecursionError) as error:
            self._note(entry, withheld=str(error))

    def track(self, namespace: dict[str, Any]) -> None:
        """After a cell: what it did to the saved variables is its own work, which a replay repeats."""
        self._variables = {name: namespace[name] for name in self._variables if name in namespace}

    def distrust(self) -> None:
        """After a cell that a replay will not repeat: whatever it wrote or changed is an input from now on."""
        self._written.clear()
        self._variables.clear()

    def reading(self, path: str) -> None:
        if path.endswith(".pyc") and "__pycache__" in path:
            path = importlib.util.source_from_cache(path)
        if not (path := self._input_at(path)):
            return
        if os.path.isdir(path):
            self._note_once("present", Input(self.cell, "directory", path))
        elif os.path.isfile(path) and os.access(path, os.R_OK):
            status = os.stat(path)
            if self._read.get(path) != (stamp := (status.st_mtime_ns, status.st_size)):
                self._read[path] = stamp
                self._save_file(Path(path), status)

    def looking(self, path: str) -> None:
        """A cell asks whether `path` exists, or for its size or date."""
        if (path := self._input_at(path)) and path not in self._read:
            if os.path.isdir(path):
                self.reading(path)
            elif os.path.isfile(path):
                status = os.stat(path)
                self._note_once(
                    "seen",
                    Input(self.cell, "seen", path, size=status.st_size, modified_ns=status.st_mtime_ns),
                )

    def writing(self, path: str) -> None:
        if "__pycache__" not in path and (path := self._input_at(path)):
            self._written.add(path)
            self.reading(os.path.dirname(path))
            self._note(Input(self.cell, "written", path))

    def listing(self, path: str) -> None:
        # A walk through the working directory passes the run's own folder too.
        path = path if within(path, self._folder) else self._input_at(path)
        if os.path.isdir(path) and ("listed", path) not in self._noted:
            with os.scandir(path) as found:
                entries = [entry for entry in found if entry.path not in self._written][:_MAX_LISTING]
            sizes = {entry.name: entry.stat().st_size if entry.is_file() else None for entry in entries}
            self._note_once("listed", Input(self.cell, "directory", path, entries=sizes))

    def local_modules(self, names: set[str]) -> None:
        """If one of these modules is the user's own and already loaded, save their loaded modules."""
        if any(self._own_source(sys.modules.get(name)) for name in names):
            for module in list(sys.modules.values()):
                if (path := self._own_source(module)) and module.__name__ != "__main__":
                    self.reading(path)

    def _own_source(self, module: Any) -> str | None:
        path = vars(module).get("__file__") if isinstance(module, types.ModuleType) else None
        is_own = isinstance(path, str) and within(path, self._directory) and self._is_data(path)
        return path if is_own else None

    def _is_data(self, path: str) -> bool:
        is_cache = within(path, self._home) and not within(str(self._directory), self._home)
        return not (is_cache or within(path, self._folder) or belongs_to_machine(path, self._directory))

    def _input_at(self, path: str) -> str:
        """Where `path` really is, after noting the links on the way; "" if it is no input."""
        if path in self._written or not self._is_data(path):
            return ""
        real = os.path.realpath(path)
        if real == path or not self._is_data(real):
            return path
        for step in (*reversed(Path(path).parents), Path(path)):
            if step.is_symlink():
                link = os.path.join(os.path.realpath(step.parent), step.name)
                if link not in self._written:
                    self._note_once("link", Input(self.cell, "link", link, target=os.path.realpath(step)))
        return "" if real in self._written else real

    def _save_file(self, path: Path, status: os.stat_result) -> None:
        entry = Input(self.cell, "file", str(path), modified_ns=status.st_mtime_ns)
        if credentials.is_named_like_one(path.as_posix()):
            return self._note(entry, withheld="it looks like a credential")
        reason = (
            "pickles are never saved" if _PICKLES & set(path.suffixes) else self._too_large(status.st_size)
        )
        if reason:
            return self._note(entry, sha256=manifest.sha256(path), withheld=reason)
        original = path.read_bytes()
        entry = dataclasses.replace(entry, sha256=hashlib.sha256(original).hexdigest())
        if (content := credentials.removed_from(original)) is None:
            return self._note(entry, withheld="it holds something that looks like a credential")
        if within(str(path), self._directory):
            return self._store(entry, Path("files", path.relative_to(self._directory)), content)
        return self._store(entry, Path("elsewhere", path.name), content)

    def _too_large(self, size: int) -> str | None:
        if size > MAX_INPUT_BYTES:
            return f"it is larger than {MAX_INPUT_BYTES // 10**6} MB"
        if self._size + size > MAX_TOTAL_BYTES:
            return f"the run's inputs would exceed {MAX_TOTAL_BYTES // 10**6} MB"
        return None

    def _store(self, entry: Input, place: Path, content: bytes) -> None:
        digest = hashlib.sha256(content).hexdigest()
        if reason := self._too_large(len(content)):
            return self._note(entry, sha256=entry.sha256 or digest, withheld=reason)
        stored = Path(manifest.FOLDER, place)
        if (self._folder / stored).exists() and manifest.sha256(self._folder / stored) != digest:
            stored = Path(manifest.FOLDER, "versions", digest[:12], place.name)
        if not (self._folder / stored).exists():
            write_atomically(self._folder / stored, content)
            self._size += len(content)
        return self._note(entry, stored=stored.as_posix(), stored_sha256=digest)

    def _note_once(self, fact: str, entry: Input) -> None:
        if (fact, entry.name) not in self._noted:
            self._noted.add((fact, entry.name))
            self._note(entry)

    def _note(self, entry: Input, **details: Any) -> None:
        manifest.append(self._folder, dataclasses.replace(entry, **details))
