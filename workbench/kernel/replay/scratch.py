"""The throw-away copy of a run's inputs in which it is replayed.

It mirrors the original absolute paths under one root, so `../data.csv` works as it is, and
Python's file functions are redirected into it, so `/data/x.csv` does too.
"""

import builtins
import contextlib
import io
import os
import re
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote, unquote

from workbench.kernel.cell.patch import Unbound, patched
from workbench.kernel.inputs import audit, manifest
from workbench.kernel.inputs.manifest import Input
from workbench.kernel.inputs.system_paths import belongs_to_machine, within

_LOOKING = ("stat", "lstat", "listdir", "scandir", "access", "chdir", "readlink")
_CHANGING = ("mkdir", "remove", "unlink", "rmdir", "chmod", "utime", "truncate")


class Scratch:
    def __init__(self, directory: Path, written: set[str]) -> None:
        """`written` are the paths that the run made, which the replay must not find already there."""
        self._written = written
        self._temporary = tempfile.TemporaryDirectory(prefix="workbench-replay-", ignore_cleanup_errors=True)
        self.root = os.path.realpath(self._temporary.name)
        self.directory = directory
        self._stat = os.stat
        self._mkdir = os.mkdir
        self.temp = self.mirror(tempfile.gettempdir())
        self.temp.mkdir(parents=True)

    def remove(self) -> None:
        self._temporary.cleanup()

    def mirror(self, path: str | PurePath) -> Path:
        whole = PurePath(os.path.abspath(path))
        return Path(self.root, whole.drive.strip(":\\"), *whole.parts[1:])

    def as_recorded(self, text: str) -> str:
        """`text` with paths into the copy turned back into the paths that they mirror."""
        return text.replace(self.root, "")

    def restore(self, entry: Input, stored: Path | None) -> None:
        """Put a file, directory or link in place. `stored` holds a file's content."""
        target = self.mirror(entry.name)
        if not self.holds(str(target.parent)):
            raise OSError(f"{entry.name} lies outside the copy")
        target.parent.mkdir(parents=True, exist_ok=True)
        if entry.kind == "directory":
            target.mkdir(exist_ok=True)
            for name, size in (entry.entries or {}).items():
                _stand_in(target / PurePath(name).name, size)
        elif entry.kind == "seen":
            _stand_in(target, entry.size)
        else:
            if target.is_dir() and not target.is_symlink():  # the stand-in for a link that was listed
                target.rmdir()
            target.unlink(missing_ok=True)
            if entry.target:
                target.symlink_to(self.mirror(entry.target))
            elif stored and entry.stored:
                shutil.copyfile(stored, target)
            elif stored:
                target.symlink_to(stored)  # too large to copy; `holds` keeps cells from writing through it
        if entry.modified_ns and target.exists() and not target.is_symlink():
            os.utime(target, ns=(entry.modified_ns, entry.modified_ns))

    def holds(self, path: str) -> bool:
        """Whether writing to `path` would change nothing of the user's."""
        return within(os.path.realpath(path), self.root) or belongs_to_machine(
            path, self.directory, writing=True
        )

    @contextlib.contextmanager
    def redirected(self, is_cell: Callable[[], bool], namespace: dict[str, Any]) -> Iterator[None]:
        def redirect(function: Any, writes: Callable[..., bool], count: int = 1) -> Any:
            def redirecting(*args: Any, **kwargs: Any) -> Any:
                if is_cell() and not audit.is_watcher():
                    writing = writes(*args, **kwargs)
                    args = (*(self._locate(path, writing) for path in args[:count]), *args[count:])
                return function(*args, **kwargs)

            return Unbound(redirecting)

        opener = redirect(io.open, _mode_writes)
        replacements = {name: redirect(getattr(os, name), _never) for name in _LOOKING}
        replacements |= {name: redirect(getattr(os, name), _always) for name in _CHANGING}
        replacements |= {
            name: redirect(getattr(os, name), _always, 2) for name in ("rename", "replace", "symlink")
        }
        with (
            patched(os, open=redirect(os.open, _flags_write), **replacements),
            patched(builtins, open=opener),
            patched(io, open=opener),
            patched(sqlite3, connect=redirect(sqlite3.connect, _always)),
            patched(shutil, rmtree=redirect(shutil.rmtree, _always)),
            patched(tempfile, tempdir=str(self.temp)),
            _without_shells_open(namespace),
        ):
            yield

    def _locate(self, given: Any, writing: bool) -> Any:
        if isinstance(given, str) and (uri := re.match(r"file:(?://)?(/[^?]*)(.*)", given)):  # SQLite's
            return f"file:{quote(self._locate(unquote(uri[1]), writing))}{uri[2]}"
        if not isinstance(given, str | PurePath) or not os.path.isabs(given):
            return given
        path = os.path.abspath(given)
        if within(path, self.root) or belongs_to_machine(
            path, self.directory, writing or self._is_runs_own(path)
        ):
            return given
        mirrored = self.mirror(path)
        if writing and self._exists(os.path.dirname(path)):
            for parent in reversed(mirrored.parents):
                if not self._exists(parent):
                    self._mkdir(parent)
        # The folders on the way to an installed package are mirrored too if the run worked beside them.
        is_copied = self._exists(mirrored) and not _leads_to_packages(path)
        hides = is_copied or within(path, self.directory) or self._is_runs_own(path)
        return str(mirrored) if writing or hides else given

    def _is_runs_own(self, path: str) -> bool:
        return path in self._written or any(str(parent) in self._written for parent in PurePath(path).parents)

    def _exists(self, path: str | Path) -> bool:
        try:
            self._stat(path)
        except (OSError, ValueError):
            return False
        return True


def _leads_to_packages(path: str) -> bool:
    return within(__file__, path.rstrip(os.sep))


def _never(*_: Any, **__: Any) -> bool:
    return False


def _always(*_: Any, **__: Any) -> bool:
    return True


def _mode_writes(file: Any = None, mode: str = "r", *_: Any, **__: Any) -> bool:
    return bool(set(mode) & set("wax+"))


def _flags_write(path: Any, flags: int, *_: Any, **__: Any) -> bool:
    return bool(flags & (os.O_WRONLY | os.O_RDWR))


@contextlib.contextmanager
def _without_shells_open(namespace: dict[str, Any]) -> Iterator[None]:
    """IPython puts its own `open` in the namespace, which would bypass the redirected one."""
    theirs = namespace.get("open")
    is_shells = getattr(theirs, "__globals__", {}).get("__name__", "").startswith("IPython.")
    if is_shells:
        del namespace["open"]
    try:
        yield
    finally:
        if is_shells:
            namespace.setdefault("open", theirs)


def _stand_in(path: Path, size: int | None) -> None:
    """A name that a cell listed but did not read: an empty folder, or a sparse file of the right size."""
    if os.path.lexists(path):
        return
    if size is None:
        path.mkdir()
    else:
        with path.open("wb") as file:
            file.truncate(size)


def find_content(entry: Input, folder: Path, directory: Path) -> Path | str:
    """The file that holds an input's content, or words on why there is none."""
    label = f"the {entry.kind} {entry.name}"
    if entry.stored:
        path = folder / entry.stored
        if not within(os.path.abspath(path), folder) or not path.is_file():
            return f"The run folder lacks {label}: {entry.stored} is missing."
        if manifest.sha256(path) != entry.stored_sha256:
            return f"The saved copy of {label}, {entry.stored}, has been changed."
        return path
    if entry.kind == "file" and entry.sha256:
        for path in (Path(entry.name), Path(os.path.relpath(entry.name, directory)).absolute()):
            if manifest.sha256(path) == entry.sha256:
                return path
    also = ", and no unchanged original was found" if entry.kind == "file" and entry.sha256 else ""
    return f"The run folder lacks {label}: {entry.withheld}{also}."
