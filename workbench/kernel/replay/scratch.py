"""The throw-away copy of a run's inputs in which it is replayed.

It mirrors the original absolute paths under one root. Under bubblewrap that root is `/`.
"""

import os
import shutil
from pathlib import Path, PurePath

from workbench.kernel.inputs import manifest
from workbench.kernel.inputs.manifest import Input


class Scratch:
    def __init__(self, root: Path) -> None:
        self.prefix = os.path.realpath(root).rstrip(os.sep)  # "" if the copy stands in the originals' place
        self.orders: dict[
            str, list[dict[str, int]]
        ] = {}  # by folder, each name's place in the run's listings
        self._linked: dict[str, str] = {}

    def mirror(self, path: str | PurePath) -> Path:
        whole = PurePath(os.path.abspath(path))
        return Path(self.prefix or os.sep, whole.drive.strip(":\\"), *whole.parts[1:])

    def as_recorded(self, text: str) -> str:
        """`text` with paths into the copy turned back into the paths that they mirror."""
        for original, name in self._linked.items():
            text = text.replace(original, name)
        return text.replace(self.prefix, "") if self.prefix else text

    @property
    def is_moved(self) -> bool:
        """Whether a cell may have come to hold a path that is not the run's."""
        return bool(self.prefix or self._linked)

    def holds(self, path: str) -> bool:
        return f"{os.path.realpath(path)}{os.sep}".startswith(f"{self.prefix}{os.sep}")

    def restore(self, entry: Input, content: Path | None, link: bool = False) -> None:
        """Put a file, directory or link in place. A file's `content` is copied or, with `link`, linked to."""
        target = self.mirror(entry.name)
        if not self.holds(str(target.parent)):
            raise OSError(f"{entry.name} lies outside the copy")
        target.parent.mkdir(parents=True, exist_ok=True)
        if entry.kind == "directory":
            target.mkdir(exist_ok=True)
            for name, size in (entry.entries or {}).items():
                _stand_in(target / PurePath(name).name, size)
            self.note_order(entry)
        elif entry.kind == "seen":
            _stand_in(target, entry.size)
        elif entry.stored and not os.access(target, os.W_OK) and manifest.sha256(target) == entry.sha256:
            return  # a module of a package that is mounted there
        else:
            self._replace(target, entry, content, link)
        if entry.modified_ns and target.exists() and not target.is_symlink():
            os.utime(target, ns=(entry.modified_ns, entry.modified_ns))

    def note_order(self, entry: Input) -> None:
        if entry.entries:
            places = {name: place for place, name in enumerate(entry.entries)}
            self.orders.setdefault(str(self.mirror(entry.name)), []).append(places)

    def _replace(self, target: Path, entry: Input, content: Path | None, link: bool) -> None:
        if target.is_dir() and not target.is_symlink():  # the stand-in for a link that was listed
            target.rmdir()
        target.unlink(missing_ok=True)
        if entry.target:
            target.symlink_to(self.mirror(entry.target))
        elif content and link:
            target.symlink_to(content)
            self._linked[str(content)] = entry.name
        elif content:
            shutil.copyfile(content, target)
            if entry.executable:
                target.chmod(0o755)


def _stand_in(path: Path, size: int | None) -> None:
    """A name that a cell listed but did not read: an empty folder, or a sparse file of the right size."""
    if os.path.lexists(path):
        return
    if size is None:
        path.mkdir()
    else:
        with path.open("wb") as file:
            file.truncate(size)
