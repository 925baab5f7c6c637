"""Writes a run's inputs into its folder, within the limits on size, and tells of each that it cannot keep."""

import dataclasses
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from workbench.files import write_atomically
from workbench.kernel.inputs import manifest
from workbench.kernel.inputs.manifest import Input

MAX_INPUT_BYTES = 100_000_000
MAX_TOTAL_BYTES = 500_000_000


class InputStore:
    """`gap` hears of whatever the record lacks."""

    def __init__(self, folder: Path, gap: Callable[[str], None]) -> None:
        self.cell = 0
        self.folder = folder
        self.gap = gap
        self._size = sum(path.stat().st_size for path in (folder / manifest.FOLDER).rglob("*"))

    @property
    def room(self) -> int:
        """The bytes that the next input may have."""
        return min(MAX_INPUT_BYTES, MAX_TOTAL_BYTES - self._size)

    def too_large(self, size: int) -> str | None:
        if size > MAX_INPUT_BYTES:
            return f"it is larger than {MAX_INPUT_BYTES // 10**6} MB"
        if self._size + size > MAX_TOTAL_BYTES:
            return f"the run's inputs would exceed {MAX_TOTAL_BYTES // 10**6} MB"
        return None

    def store(self, entry: Input, place: Path, content: bytes) -> None:
        """Keep `content` at `place` in the inputs' folder or, if other content is there, as another version."""
        digest = hashlib.sha256(content).hexdigest()
        if reason := self.too_large(len(content)):
            return self.withhold(entry, reason, sha256=entry.sha256 or digest)
        stored = Path(manifest.FOLDER, place)
        if (self.folder / stored).exists() and manifest.sha256(self.folder / stored) != digest:
            stored = Path(manifest.FOLDER, "versions", digest[:12], place.name)
        if not (self.folder / stored).exists():
            write_atomically(self.folder / stored, content)
            self._size += len(content)
        return self.note(entry, stored=stored.as_posix(), stored_sha256=digest)

    def attach(self, place: Path, content: bytes) -> None:
        """Keep a part of an input. Its name follows from its content, and the input holds its digest."""
        if not (path := self.folder / manifest.FOLDER / place).exists():
            write_atomically(path, content)
            self._size += len(content)

    def withhold(self, entry: Input, reason: str, **details: Any) -> None:
        self.note(entry, withheld=reason, **details)
        can_be_found = entry.kind == "file" and entry.modified_ns
        then = "A replay needs the unchanged original" if can_be_found else "The run cannot be verified"
        self.gap(f"The {entry.kind} {entry.name} is not saved with the run: {reason}. {then}.")

    def note(self, entry: Input, **details: Any) -> None:
        manifest.append(self.folder, dataclasses.replace(entry, **details))
