"""Sees the files that C libraries and other processes touch, through Linux's inotify.

It reports after the event, names no process, and covers only the folders that it was given.
"""

import contextlib
import os
import stat
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass

from inotify_simple import INotify, flags

MAX_FOLDERS = 5000
_SCAN_SECONDS = 3.0
_READ = flags.ACCESS | flags.CLOSE_NOWRITE  # a mapped file is read with no ACCESS
_APPEARED = flags.CREATE | flags.MOVED_TO
_GONE = flags.DELETE | flags.MOVED_FROM
_MASK = flags.OPEN | flags.MODIFY | _READ | _APPEARED | _GONE
_NOT_DATA = {"__pycache__", "node_modules"}
_MARKERS = {"pyvenv.cfg", "conda-meta", "journal.jsonl"}  # of an environment, and of a run folder


@dataclass
class Access:
    """What has happened to one path."""

    is_folder: bool
    created: bool = False  # it was not there before
    opened: bool = False
    read: bool = False  # before any change
    changed: bool = False


class FolderWatch:
    """`is_data` says which folders are worth watching. Raises OSError if inotify is not to be had."""

    def __init__(self, is_data: Callable[[str], bool]) -> None:
        self.links: dict[str, list[str]] = {}  # by where they lead
        self.overflowed = False
        self._inotify = INotify()
        self._is_data = is_data
        self._lock = threading.Lock()
        self._folders: dict[int, str] = {}
        self._watched: set[str] = set()
        self._scanned: set[str] = set()
        self._accesses: dict[str, Access] = {}
        self._expected: Counter[str] = Counter()
        self._accounted: set[str] = set()

    def close(self) -> None:
        self._inotify.close()

    def covers(self, path: str) -> bool:
        return os.path.dirname(os.path.realpath(path)) in self._watched

    def add(self, folder: str) -> bool:
        """Watch the files in `folder`. False if that is past a limit, ours or the system's."""
        if folder in self._watched or not self._is_data(folder):
            return True
        if (real := os.path.realpath(folder)) != folder:
            self._note_link(folder, real)
            return self.add(real)
        if len(self._watched) >= MAX_FOLDERS:
            return False
        try:
            with self._lock:
                self._folders[self._inotify.add_watch(folder, _MASK | flags.ONLYDIR)] = folder
                self._watched.add(folder)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            pass
        except OSError:
            return False
        return True

    def add_tree(self, root: str) -> bool:
        """Watch `root` and what lies or is linked below it, the nearest first. False if not all of it."""
        waiting, deadline = deque([root]), time.monotonic() + _SCAN_SECONDS
        while waiting:
            folder = waiting.popleft()
            if (real := os.path.realpath(folder)) != folder:
                self._note_link(folder, real)
            if not os.path.isdir(real):
                self.add(os.path.dirname(real))
            elif real not in self._scanned and self._is_data(real):
                self._scanned.add(real)
                below = _below(real, folder == root)
                if below is not None and not (self.add(real) and time.monotonic() < deadline):
                    return False
                waiting += below or ()
        return True

    def _note_link(self, path: str, real: str) -> None:
        if path not in self.links.setdefault(real, []):
            self.links[real].append(path)

    def expect(self, path: str) -> None:
        """Python is about to open `path`. Its audit event tells of that, so inotify's are passed over."""
        with self._lock:
            self._expected[path] += 1

    def drain(self) -> None:
        """Empty the system's queue, which overflows at some 16,000 events."""
        with self._lock:
            for event in self._inotify.read(timeout=0):
                self.overflowed |= bool(event.mask & flags.Q_OVERFLOW)
                if (folder := self._folders.get(event.wd)) is None:
                    continue
                path = os.path.join(folder, event.name) if event.name else folder
                if event.mask & flags.IGNORED:
                    self._watched.discard(path)
                    self._scanned.discard(path)
                # The opening of a watched folder is told twice: by its parent, and by itself.
                elif not (event.name and event.mask & (flags.OPEN | _READ) and path in self._watched):
                    self._count(path, event.mask)

    def _count(self, path: str, mask: int) -> None:
        if mask & flags.OPEN and self._expected[path]:
            self._expected[path] -= 1
            self._accounted.add(path)
        elif mask & flags.OPEN:
            self._accounted.discard(path)
        if self._expected[path] or (path in self._accounted and not mask & (_APPEARED | _GONE)):
            return
        access = self._accesses.setdefault(path, Access(bool(mask & flags.ISDIR), bool(mask & flags.CREATE)))
        access.opened |= bool(mask & flags.OPEN)
        access.read |= bool(mask & (_READ | flags.MOVED_FROM)) and not access.changed
        access.changed |= bool(mask & (flags.MODIFY | _APPEARED | _GONE))

    def take(self) -> dict[str, Access]:
        """What has happened since the last call, in the order in which it began."""
        self.drain()
        with self._lock:
            taken, self._accesses = self._accesses, {}
        return taken

    def reset(self) -> None:
        """Forget what happened between cells, but watch the folders that were made meanwhile in a watched tree."""
        for path, access in self.take().items():
            above = os.path.dirname(path)
            if access.is_folder and access.changed and above in self._scanned and not is_shared(above):
                self.add_tree(path)
        self.take()
        self._expected.clear()
        self._accounted.clear()
        self.overflowed = False


def is_shared(folder: str) -> bool:
    """Whether it is everybody's, as /tmp is."""
    try:
        return bool(os.stat(folder).st_mode & stat.S_ISVTX)
    except OSError:
        return False


def _below(folder: str, is_named: bool) -> list[str] | None:
    """The folders and links in `folder`; None if it holds no data."""
    found = []
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name in _MARKERS and not is_named:
                return None
            if (
                (entry.is_symlink() or entry.is_dir())
                and entry.name[0] != "."
                and entry.name not in _NOT_DATA
            ):
                found.append(entry.path)
    return found
