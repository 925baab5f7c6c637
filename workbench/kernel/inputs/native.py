"""Turns what inotify saw of C libraries and other processes into a run's inputs, written files and gaps."""

import contextlib
import functools
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from workbench.kernel.inputs import hdf5_links, save
from workbench.kernel.inputs.files import FileInputs
from workbench.kernel.inputs.inotify import Access, FolderWatch, is_shared
from workbench.kernel.inputs.system_paths import within
from workbench.kernel.polling import polling

_DRAIN_SECONDS = 0.02
_UNSEEN = "what C libraries and other programs read there may not be saved"


class NativeAccess:
    """Where there is no inotify, the files that cells name are saved instead."""

    def __init__(self, files: FileInputs, gap: Callable[[str], None]) -> None:
        self._files = files
        self._gap = gap
        self._named: dict[str, bool] = {}
        self._backups: dict[str, tuple[Path, os.stat_result]] = {}
        self._cleanup = contextlib.ExitStack()
        self._aside = Path(
            self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="workbench-aside-"))
        )
        self._watch: FolderWatch | None = None
        self._unavailable = ""
        self._opened: set[str] = set()
        self._began = 0
        self._process = os.getpid()
        if sys.platform == "linux":
            try:
                self._watch = self._cleanup.enter_context(contextlib.closing(FolderWatch(files.is_data)))
            except OSError as error:
                self._unavailable = f"No folder can be watched ({error.strerror}), so {_UNSEEN}."

    def close(self) -> None:
        self._cleanup.close()

    @property
    def _live(self) -> FolderWatch | None:
        """A forked worker shares the queue, and must leave it to its parent."""
        return self._watch if os.getpid() == self._process else None

    def prepare(self, directory: Path, named: dict[str, bool]) -> None:
        """Watch `directory` and the `named` paths, each of which says whether it is spelt as an absolute one."""
        self._named |= {path: absolute or self._named.get(path, False) for path, absolute in named.items()}
        if self._unavailable:
            self._gap(self._unavailable)
            self._unavailable = ""
        if self._watch is None:
            for path in filter(os.path.isfile, named):
                self._files.reading(path)
            return
        for path in (str(directory), *named):
            is_folder = os.path.isdir(path) and not is_shared(path)
            if not (self._watch.add_tree(path) if is_folder else self._watch_beside(path)):
                self._gap(f"{path} has too many folders to watch, so {_UNSEEN}.")
            if os.path.isfile(path):
                self._set_aside(os.path.realpath(path))
        self._watch.reset()
        self._opened.clear()
        self._began = time.time_ns()

    def _watch_beside(self, path: str) -> bool:
        assert self._watch
        if os.path.islink(path):
            self._watch.add_tree(path)
        return self._watch.add(path if os.path.isdir(path) else os.path.dirname(path))

    def _set_aside(self, path: str) -> None:
        """Keep a copy, in case a C library changes the file in place. It becomes an input only then."""
        with contextlib.suppress(OSError):
            status = os.stat(path)
            held = self._backups.get(path)
            others = sum(kept.st_size for name, (_, kept) in self._backups.items() if name != path)
            fits = status.st_size <= min(save.MAX_INPUT_BYTES, save.MAX_TOTAL_BYTES - others)
            if (
                fits
                and self._files.is_unsaved(path)
                and not (held and held[1].st_ctime_ns == status.st_ctime_ns)
            ):
                copy = held[0] if held else self._aside / str(len(self._backups))
                shutil.copyfile(path, copy)
                self._backups[path] = copy, status

    def draining(self) -> contextlib.AbstractContextManager[None]:
        if self._watch is None:
            return contextlib.nullcontext()
        return polling(self._watch.drain, _DRAIN_SECONDS, "workbench-inotify")

    def watch(self, folder: str) -> None:
        """Python has touched `folder`, and may hand the names in it to a C library."""
        if watch := self._live:
            watch.add(folder)

    def expect(self, path: str) -> None:
        if (watch := self._live) and self._files.is_data(path):
            watch.expect(os.path.realpath(path))

    def watch_new_folders(self) -> None:
        for folder in filter(os.path.isdir, self._files.new_folders):
            self.watch(folder)

    def catch_up(self, by_tool: bool = False) -> None:
        """Enter what has happened so far. With `by_tool`, the changes were not the cell's."""
        accesses = watch.take() if (watch := self._live) else {}
        # Listings come last: they are taken now, and must leave out what the cell has made since.
        for path, access in sorted(accesses.items(), key=lambda item: item[1].is_folder > item[1].changed):
            if by_tool and access.changed:
                for made in (Path(path), *(Path(path).rglob("*") if os.path.isdir(path) else ())):
                    self._files.written_by_another(str(made))
                    self.watch(str(made.parent))
            elif self._is_cells(path, access):
                self._files.guarded(path, functools.partial(self._enter, path, access))

    def finish(self) -> None:
        self.catch_up()
        for path in sorted(self._opened):  # still open, as a mapped file is
            self._files.guarded(path, functools.partial(self._read, path))
        new_folders = self._files.take_new_folders()
        if self._watch is None:
            return
        for path in new_folders:
            self._watch.add_tree(path)
        if self._watch.overflowed:
            self._gap(f"The cell touched files faster than could be followed, so {_UNSEEN}.")

    def _is_cells(self, path: str, access: Access) -> bool:
        """Editors, Jupyter and other people also touch files, but seldom those that a cell names."""
        folder, name = os.path.split(path)
        is_noise = (
            (name.startswith(".") and not self._is_in_named_store(path))
            or name.endswith(".ipynb")
            or is_shared(folder)
        )
        return not (access.changed and self._files.is_foreign(path)) and (path in self._named or not is_noise)

    def _is_in_named_store(self, path: str) -> bool:
        """Whether a cell names a folder above `path` as one piece of data. A Zarr store has hidden files."""
        folders = (str(above) for above in Path(path).parents if str(above) in self._named)
        return any(not within(str(self._files.directory), f) and Path(f) != Path.home() for f in folders)

    def _enter(self, path: str, access: Access) -> None:
        files = self._files
        if not access.changed:
            if access.is_folder:
                files.listing(path)
            elif access.read:
                self._read(path)
            else:
                self._opened.add(path)
            return
        if not access.created and files.is_input(path):
            if access.is_folder:
                files.was_folder(path)
            elif path in self._backups:
                files.save_copy(path, *self._backups[path])
            elif files.has_copy(path):
                pass
            elif access.read:
                files.lost(path, "it was changed or removed before it could be copied")
            elif not access.opened and not os.path.lexists(path):
                files.was_file(path)
        self._note_links(path)
        absolute = [name for name, is_absolute in self._named.items() if is_absolute]
        if access.opened or files.is_input(path):
            files.writing(path, escapes=not within(path, files.directory) or within(path, *absolute))
        else:  # Python made, moved or removed it
            files.writing(path)

    def _read(self, path: str) -> None:
        if not (self._files.is_unsaved(path) and os.path.isfile(path)):
            return
        self._note_links(path)
        status = os.stat(path)
        if min(status.st_mtime_ns, status.st_ctime_ns) > self._began and not self._files.is_foreign(path):
            self._gap(f"{path} changed while the cell read it, so the saved copy may not be what it saw.")
        self._files.reading(path)
        for target in self._unwatched_targets(path):
            self._read(target)

    def _unwatched_targets(self, path: str) -> Iterator[str]:
        """An HDF5 file may link to any folder, where it has been read before a watch could be set."""
        assert self._watch
        for target in hdf5_links.targets(path):
            if not self._watch.covers(target):
                self._watch.links.setdefault(os.path.realpath(target), []).append(target)
                yield os.path.realpath(target)

    def _note_links(self, path: str) -> None:
        assert self._watch
        for real in (path, *map(str, Path(path).parents)):
            for link in self._watch.links.get(real, ()):
                self._files.note_links(link)
