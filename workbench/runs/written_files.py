"""Copies of the files that a run's cells wrote, in `files/`, and their list in `files.json`."""

import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from workbench.errors import FormatError, check_version
from workbench.files import write_atomically
from workbench.kernel.inputs import credentials, manifest
from workbench.runs.history import History

FOLDER, FILE_NAME = "files", "files.json"
VERSION = 1
MAX_FILE_BYTES, MAX_TOTAL_BYTES, MAX_FILES = 50 * 10**6, 200 * 10**6, 500


@dataclass(frozen=True)
class WrittenFile:
    name: str  # relative to the run's working directory if it is in there, else absolute
    cell: int  # the last that wrote it
    size: int
    stored: str | None = None  # relative to the run folder
    withheld: str | None = None  # why it is not stored
    sha256: str | None = None  # of the stored copy


def read(folder: Path) -> list[WrittenFile]:
    return _load(folder)[0]


def _load(folder: Path) -> tuple[list[WrittenFile], int]:
    """The list, and how many cells it covers."""
    path = folder / FILE_NAME
    if not path.exists():
        return [], 0
    try:
        stored = json.loads(path.read_bytes())
        check_version(path, stored["version"], VERSION)
        files = [WrittenFile(**entry) for entry in stored["files"]]
        if not all((folder / (f.stored or FOLDER)).resolve().is_relative_to(folder.resolve()) for f in files):
            raise ValueError("it names a file outside the run's folder")
        return files, stored["cells"]
    except (ValueError, KeyError, TypeError) as error:
        raise FormatError(f"{path} is damaged ({error}). Restore it from a copy, or delete it.") from None


def keep(folder: Path, history: History, locate: Callable[[str], Path] = Path) -> None:
    """At an ending: copy what this task's cells have written since the last one, from where `locate` says it is."""
    earlier, covered = _load(folder)
    cells = {cell.number: cell for cell in history.cells[covered:] if cell.task is history.task}
    written = {e.name: e.cell for e in manifest.read(folder) if e.kind == "written" and e.cell in cells}
    listed = {entry.name: entry for entry in earlier}
    found: list[tuple[WrittenFile, Path]] = []
    for original, number in written.items():
        if not history.may_have_written(original):
            continue
        path, directory = Path(original), Path(cells[number].directory)
        name = path.relative_to(directory).as_posix() if path.is_relative_to(directory) else original
        if (outdated := listed.pop(name, None)) and outdated.stored:
            (folder / outdated.stored).unlink(missing_ok=True)
        is_cache = name == original and any(part.startswith(".") for part in path.parts)
        if os.path.isfile(path := locate(original)) and path.resolve() == path and not is_cache:
            found.append((WrittenFile(name, number, path.stat().st_size), path))
    copies = {entry.stored: entry.size for entry in listed.values() if entry.stored}
    for entry, path in sorted(found, key=lambda pair: pair[0].size):
        listed[entry.name] = _copy(entry, path, folder, copies)
    if listed or earlier:
        files = [asdict(entry) for entry in sorted(listed.values(), key=lambda e: (e.cell, e.name))]
        stored = {"version": VERSION, "cells": len(history.cells), "files": files}
        write_atomically(folder / FILE_NAME, json.dumps(stored, indent=1) + "\n")


def _copy(entry: WrittenFile, path: Path, folder: Path, copies: dict[str, int]) -> WrittenFile:
    if credentials.is_named_like_one(path.as_posix()):
        return replace(entry, withheld="it looks like a credential")
    if entry.size > MAX_FILE_BYTES:
        return replace(entry, withheld=f"it is over {MAX_FILE_BYTES // 10**6} MB")
    if len(copies) >= MAX_FILES or sum(copies.values()) + entry.size > MAX_TOTAL_BYTES:
        return replace(entry, withheld=f"a run keeps {MAX_FILES} files and {MAX_TOTAL_BYTES // 10**6} MB")
    stored = f"{FOLDER}/{entry.name}"
    if Path(entry.name).is_absolute():
        places = (f"{FOLDER}/elsewhere{f'-{n}' if n else ''}/{path.name}" for n in range(MAX_FILES + 1))
        stored = next(place for place in places if place not in copies)
    try:
        content = path.read_bytes()
        if credentials.removed_from(content) != content:
            return replace(entry, withheld="it holds something that looks like a credential")
        write_atomically(folder / stored, content)
    except OSError as error:
        return replace(entry, withheld=f"it could not be copied: {error.strerror}")
    copies[stored] = entry.size
    return replace(entry, stored=stored, sha256=hashlib.sha256(content).hexdigest())
