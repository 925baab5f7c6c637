"""`recordings.jsonl`: the outcome of each call that a run's cells made, and what each cost."""

import builtins
import contextlib
import dataclasses
import hashlib
import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, cast

from workbench import errors
from workbench.calls import codec
from workbench.calls.secrets import mask
from workbench.calls.usage import Spend
from workbench.files import append_line, entry_of, read_lines

FILE_NAME = "recordings.jsonl"
VERSION = 1
_SPEND = f'{{"version": {VERSION}, "type": "spend"'.encode()
_PREVIEW_LENGTH = 300
_LARGEST_RESULT = 100_000_000


@dataclass(frozen=True)
class Recording:
    """One call. `cell`, `key` and `occurrence` identify it; `request` is a preview for people."""

    cell: int
    tool: str
    key: str
    occurrence: int
    request: str
    result: Any = None  # as `codec` encodes it
    error: dict[str, str] | None = None  # the class and message of what it raised
    unstorable: str | None = None  # why the result is not here

    def with_result(self, result: Any) -> tuple[Self, list[str]]:
        """Also returns how a replay's result will differ from this one."""
        packing = codec.Packing(room=_LARGEST_RESULT)
        try:
            encoded = codec.encode(result, packing)
        except (codec.NotStorable, RecursionError) as error:
            return dataclasses.replace(self, unstorable=str(error)), [str(error)]
        masked = mask(encoded)
        return dataclasses.replace(self, result=masked), packing.losses + [codec.MASKED] * (masked != encoded)

    def with_error(self, error: Exception) -> Self:
        raised = type(error)
        known = next(cls for cls in raised.__mro__ if _error_class(cls.__name__) is cls)
        text = error.args[0] if len(error.args) == 1 and isinstance(error.args[0], str) else str(error)
        stored = {"class": known.__name__, "message": mask(text)}
        if raised is not known and not isinstance(error, errors.WorkbenchError):
            stored |= {"module": raised.__module__, "name": raised.__name__, "message": mask(str(error))}
        return dataclasses.replace(self, error=stored)

    def outcome(self) -> Any:
        """Return what the call returned, or raise what it raised."""
        if self.unstorable:
            raise errors.ReplayError(f"The result of {self.tool} was not recorded: {self.unstorable}.")
        if self.error:
            raise _rebuilt(self.error)
        return codec.decode(self.result)


@dataclass(frozen=True)
class Seal:
    """A digest of some recordings, by which a later change shows even if it alters no output."""

    count: int
    sha256: str

    @classmethod
    def of(cls, calls: Sequence[Recording]) -> Self:
        content = [[call.key, call.occurrence, call.result, call.error] for call in calls]
        return cls(len(calls), hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest())


def _error_class(name: str) -> type[Exception] | None:
    found = getattr(errors, name, None) or getattr(builtins, name, None)
    takes_a_message = not name.startswith("Unicode") and name != "ExceptionGroup"
    return found if isinstance(found, type) and issubclass(found, Exception) and takes_a_message else None


def _rebuilt(stored: dict[str, str]) -> Exception:
    """A library's or user's error gets its name and words, and its own class if that is loaded. Nothing is imported."""
    known, message = _error_class(stored["class"]) or RuntimeError, stored["message"]
    if "name" not in stored:
        return known(message)
    members = {
        "__module__": stored["module"],
        "__init__": Exception.__init__,
        "__str__": lambda _: message,
    }
    own = getattr(sys.modules.get(stored["module"]), "__dict__", {}).get(stored["name"])
    if isinstance(own, type) and issubclass(own, known):
        with contextlib.suppress(TypeError):  # it may be final, or be made from other arguments
            return cast(Exception, type(stored["name"], (own,), members)(message))
    return cast(Exception, type(stored["name"], (known,), members)(message))


def describe(request: Any, masking: Callable[[Any], Any] = mask) -> str:
    """The request as canonical text. A part with no stored form, such as a function, counts by its name."""
    return json.dumps(masking(_describable(request)), ensure_ascii=False)


def _describable(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_describable(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _describable(item) for key, item in value.items()}
    try:
        return codec.encode(value)
    except codec.NotStorable:
        return getattr(value, "__qualname__", None) or re.sub(r" at 0x[0-9a-f]+", "", repr(value))


def identify(tool: str, scope: str, described: str) -> tuple[str, str]:
    """A request's key and its preview."""
    digest = hashlib.sha256("\n".join([tool, scope, described]).encode("utf-8", "backslashreplace"))
    return digest.hexdigest()[:32], described[:_PREVIEW_LENGTH]


def append(folder: Path, entry: Recording | Spend) -> None:
    kind = "call" if isinstance(entry, Recording) else "spend"
    append_line(folder / FILE_NAME, {"version": VERSION, "type": kind, **vars(entry)})


def read(folder: Path, offset: int = 0) -> Iterator[tuple[Recording | Spend, int]]:
    """The entries from `offset` on, each with the offset that follows it."""
    path = folder / FILE_NAME
    for line, end in read_lines(path, offset):
        errors.check_version(path, line.pop("version", VERSION), VERSION)
        kind = line.pop("type", None)
        if isinstance(kind, str) and kind not in ("call", "spend"):
            raise errors.FormatError(errors.later_release(f"{path}, which has the unknown type {kind!r},"))
        yield entry_of(Recording, line, path) if kind == "call" else entry_of(Spend, line, path), end


def size(folder: Path) -> int:
    return path.stat().st_size if (path := folder / FILE_NAME).exists() else 0


def spends(folder: Path, offset: int) -> tuple[list[Spend], int]:
    """What was spent from `offset` on, and the offset that follows it. The calls between are not parsed."""
    if size(folder) <= offset:
        return [], offset
    with (folder / FILE_NAME).open("rb") as file:
        file.seek(offset)
        lines = [line for line in file if line.endswith(b"\n")]  # another process may be writing the last
    found = (json.loads(line) for line in lines if line.startswith(_SPEND) and line.endswith(b"}\n"))
    names = {field.name for field in dataclasses.fields(Spend)}
    return [Spend(**{name: line[name] for name in names}) for line in found], offset + sum(map(len, lines))


def calls(folder: Path) -> Iterator[Recording]:
    """Every recorded call of a run, in the order in which they finished."""
    return (entry for entry, _ in read(folder) if isinstance(entry, Recording))
