"""`inputs/manifest.jsonl`: what each cell found in place, and where the run folder keeps it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from workbench.errors import FormatError
from workbench.files import append_line, read_lines

VERSION = 1
FOLDER = "inputs"
_FILE = f"{FOLDER}/manifest.jsonl"


@dataclass(frozen=True)
class Input:
    """A `file` was read and a `seen` one only looked at; a `written` path is the run's own work."""

    cell: int
    kind: Literal["variable", "file", "seen", "directory", "link", "written"]
    name: str  # a variable's name, or an absolute path
    stored: str | None = None  # relative to the run folder
    stored_sha256: str | None = None  # differs from the original's if keys were masked
    sha256: str | None = None
    withheld: str | None = None  # why it is not stored
    entries: dict[str, int | None] | None = None  # a listed directory's names and sizes; None for a folder
    size: int | None = None
    modified_ns: int | None = None
    target: str | None = None  # of a link


def append(folder: Path, entry: Input) -> None:
    (folder / FOLDER).mkdir(exist_ok=True)
    fields = {name: value for name, value in vars(entry).items() if value is not None}
    append_line(folder / _FILE, {"version": VERSION, **fields})


def read(folder: Path) -> list[Input]:
    entries = []
    for line, _ in read_lines(folder / _FILE):
        if line.pop("version", VERSION) > VERSION:
            raise FormatError(
                f"The inputs of {folder} were saved by a later Workbench. Upgrade to open them."
            )
        try:
            entries.append(Input(**line))
        except TypeError as error:
            raise FormatError(f"{folder / _FILE} is damaged ({error}). Restore it from a copy.") from None
    return entries


def sha256(path: Path) -> str | None:
    """The file's digest, or None if it cannot be read."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
