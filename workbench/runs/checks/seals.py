"""Digests of the report files as they were written, by which a later edit is noticed."""

import hashlib
from pathlib import Path

from workbench.files import append_line, read_lines, write_atomically

FILE_NAME = "report-seals.jsonl"
VERSION = 1


def write_sealed(path: Path, text: str) -> None:
    """The seal goes first and earlier ones stay, so a crash in between leaves no file that looks edited."""
    data = text.encode("utf-8", "backslashreplace")
    append_line(path.with_name(FILE_NAME), {"version": VERSION, "file": path.name, "sha256": _digest(data)})
    write_atomically(path, data)


def is_broken(path: Path) -> bool:
    """Whether `path` has seals, and matches none."""
    return bool(_digests(path)) and not is_intact(path)


def is_intact(path: Path) -> bool:
    return _digest(path.read_bytes()) in _digests(path)


def _digests(path: Path) -> list[object]:
    return [
        seal.get("sha256")
        for seal, _ in read_lines(path.with_name(FILE_NAME))
        if (seal.get("version"), seal.get("file")) == (VERSION, path.name)
    ]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data.replace(b"\r", b"")).hexdigest()  # git may change the line endings
