"""`inputs/manifest.jsonl`: what each cell found in place, and where the run folder keeps it."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from workbench.errors import FormatError, check_version, later_release
from workbench.files import append_line, entry_of, read_lines

VERSION = 1
FOLDER = "inputs"
_FILE = f"{FOLDER}/manifest.jsonl"
SAMPLED = "sampled:"
_HASHED_WHOLE = 4 * 10**9
_SAMPLES, _SAMPLE_BYTES = 1000, 2**16
Kind = Literal["variable", "file", "seen", "directory", "link", "written", "order"]


@dataclass(frozen=True)
class Input:
    """A `file` was read and a `seen` one only looked at; a `written` path is the run's own work.

    An `order` gives the names in a listed folder that holds such work, as they stood after the cell.
    """

    cell: int
    kind: Kind
    name: str  # a variable's name, or an absolute path
    stored: str | None = None  # relative to the run folder
    stored_sha256: str | None = None  # differs from the original's if keys were masked
    sha256: str | None = None
    withheld: str | None = None  # why it is not stored
    entries: dict[str, int | None] | None = None  # a listed directory's names and sizes; None for a folder
    size: int | None = None
    modified_ns: int | None = None
    executable: bool | None = None
    target: str | None = None  # of a link
    escapes: bool | None = None  # written by a C library or a program, by a path that no redirection reaches


def append(folder: Path, entry: Input) -> None:
    (folder / FOLDER).mkdir(exist_ok=True)
    fields = {name: value for name, value in vars(entry).items() if value is not None}
    append_line(folder / _FILE, {"version": VERSION, **fields})


def write(folder: Path, entries: Iterable[Input]) -> None:
    (folder / _FILE).unlink(missing_ok=True)
    for entry in entries:
        append(folder, entry)


def read(folder: Path) -> list[Input]:
    entries, path = [], folder / _FILE
    for line, _ in read_lines(path):
        check_version(path, line.pop("version", VERSION), VERSION)
        entries.append(entry := entry_of(Input, line, path))
        if entry.kind not in get_args(Kind):
            raise FormatError(later_release(f"{path}, which has the unknown kind {entry.kind!r},"))
    return entries


def identity(path: Path) -> str | None:
    """What a file that is not copied is known by: its digest or, if it is huge, that of its size and of samples."""
    if not path.is_file() or (size := path.stat().st_size) <= _HASHED_WHOLE:
        return sha256(path)
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for offset in (*range(0, size, size // _SAMPLES), size - _SAMPLE_BYTES):
            file.seek(offset)
            digest.update(file.read(_SAMPLE_BYTES))
    return SAMPLED + digest.hexdigest()


def sha256(path: Path) -> str | None:
    """The file's digest, or None if it cannot be read."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
