"""Finds the originals of the files that a run folder holds only by their hash, or with a secret masked."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from workbench.kernel.inputs import manifest
from workbench.kernel.inputs.manifest import Input


def is_wanted(entry: Input) -> bool:
    return entry.kind == "file" and (not entry.stored or entry.stored_sha256 != entry.sha256)


def find(entries: Sequence[Input], folder: Path, directory: Path, data: Path | None) -> dict[int, Path]:
    """By the entry's position: where it was, at its place under the current directory, beside the run, or in `data`."""
    wanted = {place: entry for place, entry in enumerate(entries) if is_wanted(entry)}
    below = _Files(data) if data and wanted else None
    identities: dict[Path, str | None] = {}

    def matches(entry: Input, path: Path) -> bool:
        if not path.is_file() or entry.size not in (None, path.stat().st_size):
            return False
        if entry.sha256 is None:  # a credential, of which not even a hash is kept
            return str(path) == entry.name and path.stat().st_mtime_ns == entry.modified_ns
        if path not in identities:
            # Release 0.1.0, which kept no size, hashed even a huge file whole.
            identities[path] = (manifest.identity if entry.size else manifest.sha256)(path)
        return identities[path] == entry.sha256

    def candidates(entry: Input) -> Iterator[Path]:
        yield Path(entry.name)
        for base in (Path.cwd(), folder, *folder.parents[:2]):
            yield Path(os.path.normpath(base / os.path.relpath(entry.name, directory)))
            yield base / Path(entry.name).name
        yield from below.like(entry) if below else ()

    found = {place: next((p for p in candidates(e) if matches(e, p)), None) for place, e in wanted.items()}
    return {place: path.resolve() for place, path in found.items() if path}


class _Files:
    """All the files under a folder. Only those of the right size need be hashed."""

    def __init__(self, root: Path) -> None:
        self._by_size: defaultdict[int, list[Path]] = defaultdict(list)
        for path in root.rglob("*") if root.is_dir() else [root]:
            with contextlib.suppress(OSError):
                self._by_size[path.stat().st_size].append(path)

    def like(self, entry: Input) -> list[Path]:
        sizes = list(self._by_size) if entry.size is None else [entry.size]
        paths = (path for size in sizes for path in self._by_size[size])
        return sorted(paths, key=lambda path: path.name != Path(entry.name).name)
