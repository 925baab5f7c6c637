"""Sends Python's file functions into the scratch copy, where the operating system cannot mount that in place.

C libraries and other programs follow it only by relative paths.
"""

import builtins
import contextlib
import io
import os
import re
import shutil
import sqlite3
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote, unquote

from numpy.lib import _datasource

from workbench.kernel.cell.patch import Unbound, patched
from workbench.kernel.inputs import audit
from workbench.kernel.inputs.system_paths import belongs_to_machine, leads_to_packages, within
from workbench.kernel.replay.scratch import Scratch

_LOOKING = ("stat", "lstat", "listdir", "scandir", "access", "chdir", "readlink")
_CHANGING = ("mkdir", "remove", "unlink", "rmdir", "chmod", "utime", "truncate")
_PATHS = ("file", "path", "database", "src", "dst")


class Redirection:
    def __init__(self, scratch: Scratch, directory: Path, written: set[str]) -> None:
        """`written` are the paths that the run made, which the replay must not find already there."""
        self._scratch = scratch
        self._directory = directory
        self._written = written
        self._stat = os.stat
        self._mkdir = os.mkdir

    @contextlib.contextmanager
    def applied(self, is_cell: Callable[[], bool], namespace: dict[str, Any], temp: Path) -> Iterator[None]:
        def redirect(function: Any, writes: Callable[..., bool], count: int = 1) -> Any:
            def redirecting(*args: Any, **kwargs: Any) -> Any:
                if is_cell() and not audit.is_watcher():
                    writing = writes(*args, **kwargs)
                    args = (*(self._locate(path, writing) for path in args[:count]), *args[count:])
                    kwargs |= {key: self._locate(kwargs[key], writing) for key in _PATHS if key in kwargs}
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
            # NumPy's text functions hold on to the `open` that they met first.
            patched(_datasource, open=redirect(_datasource.open, _mode_writes)),
            patched(tarfile, bltn_open=opener),
            patched(sqlite3, connect=redirect(sqlite3.connect, _always)),
            patched(shutil, rmtree=redirect(shutil.rmtree, _always)),
            patched(tempfile, tempdir=str(temp)),
            _without_shells_open(namespace),
        ):
            yield

    def _locate(self, given: Any, writing: bool) -> Any:
        if isinstance(given, str) and (uri := re.match(r"file:(?://)?(/[^?]*)(.*)", given)):  # SQLite's
            return f"file:{quote(self._locate(unquote(uri[1]), writing))}{uri[2]}"
        if not isinstance(given, str | PurePath) or not os.path.isabs(given):
            return given
        path = os.path.abspath(given)
        if within(path, self._scratch.prefix) or belongs_to_machine(
            path, self._directory, writing or self._is_runs_own(path)
        ):
            return given
        mirrored = self._scratch.mirror(path)
        if writing and self._exists(os.path.dirname(path)):
            for parent in reversed(mirrored.parents):
                if not self._exists(parent):
                    self._mkdir(parent)
        # The folders on the way to an installed package are mirrored too if the run worked beside them.
        is_copied = self._exists(mirrored) and not leads_to_packages(path)
        hides = is_copied or within(path, self._directory) or self._is_runs_own(path)
        return str(mirrored) if writing or hides else given

    def _is_runs_own(self, path: str) -> bool:
        return path in self._written or any(str(parent) in self._written for parent in PurePath(path).parents)

    def _exists(self, path: str | Path) -> bool:
        try:
            self._stat(path)
        except (OSError, ValueError):
            return False
        return True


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
