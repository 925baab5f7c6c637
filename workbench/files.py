"""File handling that every layer shares: atomic writes, append-only logs and the bundled folders."""

import inspect
import json
import os
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, TypeVar

from workbench.errors import FormatError, later_release

T = TypeVar("T")
_PACKAGE = Path(__file__).resolve().parent


def bundled(name: Literal["docs", "evaluate", "notebooks", "output/example", "prompts"]) -> Path:
    """A folder that ships with Workbench: inside the package in a wheel, beside it in a clone."""
    packaged = _PACKAGE / "_bundled" / name
    return packaged if packaged.is_dir() else _PACKAGE.parent / name


def write_atomically(path: Path, content: str | bytes | Iterable[bytes]) -> None:
    """Replace `path` so that a reader, or a crash, finds either the old content or the new."""
    data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines([data] if isinstance(data, bytes) else data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def append_line(path: Path, value: Any, *, durable: bool = False) -> None:
    """Append `value` as one line of JSON. With `durable`, it also survives a power cut.

    A line that a crash tore is closed first, so that it cannot spoil this one.
    """
    # A lone surrogate can only be inside a string, where its backslash form is valid JSON.
    line = json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace") + b"\n"
    with path.open("a+b") as file:
        if file.tell():
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":
                line = b"\n" + line
        file.write(line)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def read_lines(path: Path, offset: int = 0) -> Iterator[tuple[dict[str, Any], int]]:
    """Each whole JSON object from `offset` on, with the offset that follows it. Torn lines are passed over."""
    if not path.exists():
        return
    with path.open("rb") as file:
        file.seek(offset)
        for line in file:
            offset += len(line)
            try:
                value = json.loads(line)
            except ValueError:
                continue
            if isinstance(value, dict):
                yield value, offset


def entry_of(cls: type[T], line: dict[str, Any], path: Path) -> T:
    """A line of the log at `path`, as a dataclass. One that is whole but has more fields is a later release's."""
    known = inspect.get_annotations(cls)
    try:
        entry = cls(**{name: value for name, value in line.items() if name in known})
    except TypeError as error:
        raise FormatError(f"{path} is damaged ({error}). Restore it from a copy.") from None
    if unknown := line.keys() - known:
        raise FormatError(later_release(f"{path}, which has the unknown field {min(unknown)!r},"))
    return entry
