"""Sees which files, programs and addresses a cell touches, through Python's audit events.

They come before the deed, so a file can be copied before it is changed. C code and other programs raise none.
"""

import contextlib
import functools
import os
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote, urlsplit

from workbench.kernel.cell.patch import Unbound, patched


class Watcher:
    """Hears what a cell is about to do, and may raise to prevent it."""

    def reading(self, path: str) -> None: ...
    def looking(self, path: str) -> None: ...
    def writing(self, path: str) -> None: ...
    def listing(self, path: str) -> None: ...
    def connecting(self, address: str) -> None: ...
    def launching(self, command: list[str]) -> None: ...

    def opening(self, path: str) -> None:
        """Python opens a file or folder, for a cell or for anyone else."""

    def written_by_another(self, path: str) -> None:
        """A tool, or a thread that is not the cell's, changes `path`."""

    def elsewhere(self) -> contextlib.AbstractContextManager[None]:
        """Surrounds a tool's work in another process."""
        return contextlib.nullcontext()


class _Others(Watcher):
    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher

    def writing(self, path: str) -> None:
        self._watcher.written_by_another(path)


_active: tuple[Watcher, Callable[[], bool]] | None = None
_reentry = threading.local()
_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR
_OPENS = ("open", "os.listdir", "os.scandir")


@contextlib.contextmanager
def watching(watcher: Watcher, is_cell: Callable[[], bool]) -> Iterator[None]:
    """Tell `watcher` of what is about to be done. It is the cell's doing while `is_cell()` holds."""
    global _active
    _install()
    before, _active = _active, (watcher, is_cell)
    try:
        yield
    finally:
        _active = before


def stats_included() -> contextlib.AbstractContextManager[None]:
    """`os.stat` raises no audit event of its own."""

    def watched(function: Callable[..., Any]) -> Unbound:
        def stat(path: Any, *args: Any, **options: Any) -> Any:
            if options.get("dir_fd") is None:
                _hook("os.stat", (path,))
            return function(path, *args, **options)

        return Unbound(stat)

    return patched(os, stat=watched(os.stat), lstat=watched(os.lstat))


def tool_in_parent() -> contextlib.AbstractContextManager[None]:
    """The files that appear meanwhile are a tool's, which a sandboxed kernel's parent runs."""
    return (_active[0] if _active else Watcher()).elsewhere()


def is_watcher() -> bool:
    """Whether this thread is inside the watcher, whose own file access is not the cell's."""
    return getattr(_reentry, "busy", False)


@contextlib.contextmanager
def unseen() -> Iterator[None]:
    """What this thread does meanwhile is the watcher's own."""
    was_busy, _reentry.busy = is_watcher(), True
    try:
        yield
    finally:
        _reentry.busy = was_busy


@functools.cache
def _install() -> None:
    sys.addaudithook(_hook)  # for good: audit hooks cannot be removed


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    active = _active
    if active is None or event not in _HANDLERS:
        return
    watcher, is_cell = active
    was_busy = is_watcher()
    with unseen():
        if not was_busy:
            is_cells = is_cell() and not _is_housekeeping(event)
            _HANDLERS[event](watcher if is_cells else _Others(watcher), *arguments)
        if event in _OPENS and (path := absolute("." if arguments[0] is None else arguments[0])):
            creates = event == "open" and arguments[2] & os.O_CREAT
            if creates or os.access(path, os.R_OK):
                watcher.opening(path)


def _is_housekeeping(event: str) -> bool:
    """Whether Workbench is reading its settings, or the import system is looking through a folder."""
    frame: Any = sys._getframe(1).f_back
    for _ in range(5):
        if frame is None:
            break
        module = frame.f_globals.get("__name__", "")
        if module == "workbench.settings" or (event == "os.listdir" and "importlib" in module):
            return True
        frame = frame.f_back
    return False


def absolute(path: Any) -> str | None:
    """`path` as an absolute path; None for a file descriptor or anything else that is no path."""
    try:
        text = os.fsdecode(path)
        return os.path.abspath(text) if "\0" not in text else None
    except (TypeError, OSError):
        return None


def _open(watcher: Watcher, target: Any, mode: str | None, flags: int) -> None:
    if path := absolute(target):
        if not flags & (os.O_TRUNC | os.O_EXCL):
            watcher.reading(path)
        if flags & _WRITE_FLAGS and not os.path.isdir(path):  # `tempfile` names the folder of its file
            watcher.writing(path)


def _change(watcher: Watcher, target: Any, directory_descriptor: int | None = None) -> None:
    # A name relative to a descriptor cannot be placed; shutil.rmtree, which uses them, has its own event.
    if directory_descriptor in (None, -1) and (path := absolute(target)):
        watcher.reading(path)
        watcher.writing(path)


def _remove(watcher: Watcher, target: Any, directory_descriptor: int | None = None) -> None:
    """A folder that is not empty will stay, with all that is in it. `os.removedirs` tries each one above."""
    with contextlib.suppress(OSError, ValueError):
        if not os.path.islink(target) and os.listdir(target):
            return
    _change(watcher, target, directory_descriptor)


def _rename(watcher: Watcher, old: Any, new: Any, *_: Any) -> None:
    _change(watcher, old)
    _change(watcher, new)


def _list(watcher: Watcher, target: Any) -> None:
    if path := absolute("." if target is None else target):
        watcher.listing(path)


def _look(watcher: Watcher, target: Any) -> None:
    if path := absolute(target):
        watcher.looking(path)


def _make(watcher: Watcher, target: Any, *_: Any) -> None:
    if path := absolute(target):
        (watcher.looking if os.path.lexists(path) else watcher.writing)(path)


def _database(watcher: Watcher, target: Any) -> None:
    name = os.fsdecode(target)
    uri = urlsplit(name) if name.startswith("file:") else None
    name = unquote(uri.path) if uri else name
    if name not in ("", ":memory:") and (path := absolute(name)):
        for file in (path, f"{path}-wal"):
            watcher.reading(file)
        if not (uri and "mode=ro" in uri.query):
            watcher.writing(path)


def _connect(watcher: Watcher, _: Any, address: Any) -> None:
    if isinstance(address, tuple):  # a path is a local socket, as multiprocessing uses
        watcher.connecting(f"{address[0]}:{address[1]}")


def _look_up(watcher: Watcher, host: Any, port: Any = None, *_: Any) -> None:
    if host:
        watcher.connecting(f"{os.fsdecode(host)}:{port}" if port else os.fsdecode(host))


def _launch(watcher: Watcher, _: Any, command: Any, *__: Any) -> None:
    parts = command if isinstance(command, list | tuple) else [command]
    watcher.launching([os.fsdecode(part) for part in parts])


_HANDLERS: dict[str, Callable[..., None]] = {
    "open": _open,
    "os.listdir": _list,
    "os.scandir": _list,
    "os.stat": _look,
    "os.mkdir": _make,
    "os.symlink": lambda watcher, _, link, __: _make(watcher, link),
    "os.remove": _remove,
    "os.rmdir": _remove,
    "os.truncate": lambda watcher, target, _: _change(watcher, target),
    "os.rename": _rename,
    "shutil.rmtree": _change,
    "sqlite3.connect": _database,
    "socket.connect": _connect,
    "socket.sendto": _connect,
    "socket.getaddrinfo": _look_up,
    "socket.gethostbyname": _look_up,
    "subprocess.Popen": _launch,
}
