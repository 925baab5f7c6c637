"""Python values as JSON and back, without pickle: opening a run folder never runs code from it.

Anything that JSON lacks becomes `{"$": kind, "value": …}`. The kinds are part of the stored format.
"""

import base64
import dataclasses
import datetime
import decimal
import fractions
import hashlib
import importlib
import math
from collections import Counter, OrderedDict
from collections.abc import Callable
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any

from workbench.calls.secrets import mask_bytes
from workbench.errors import FormatError, later_release

MASKED = "a secret in it is masked"
_BYTES_PER_ITEM = 10


class NotStorable(TypeError):
    """The value has no stored form."""


class TooLarge(NotStorable):
    pass


@dataclasses.dataclass(frozen=True)
class Attachment:
    """The content of a file in a standard format, such as Parquet, as a part of a value."""

    suffix: str
    content: bytes


@dataclasses.dataclass
class Packing:
    """Given to `encode`, it lets large values take compact forms, and learns what the stored form lacks."""

    room: float = math.inf  # in bytes
    files: dict[str, bytes] | None = None  # takes the attachments by name; if None, they go into the JSON
    opened: list[str] | None = None  # takes the paths of open files; if None, those cannot be stored
    losses: list[str] = dataclasses.field(default_factory=list)

    def check_room(self, size: int) -> None:
        if size > self.room:
            raise TooLarge("it is too large")

    def note_subclass(self, value: Any, base: type) -> None:
        loss = f"a {type(value).__name__} is stored as a plain {base.__name__}"
        if type(value) is not base and loss not in self.losses:
            self.losses.append(loss)


@dataclasses.dataclass(frozen=True)
class Places:
    """Tells `decode` where to find the files that a value refers to."""

    attachments: Path
    locate: Callable[[str], Path] = Path  # an open file, by its recorded path


@dataclasses.dataclass(frozen=True)
class _Kind:
    name: str
    type: type
    store: Callable[[Any], Any]
    load: Callable[[Any], Any]


def _pairs(mapping: dict[Any, Any]) -> list[list[Any]]:
    return [[key, value] for key, value in mapping.items()]


def _members(values: set[Any]) -> list[Any]:
    return sorted(values, key=repr)


_KINDS = [
    _Kind("float", float, repr, float),
    _Kind("complex", complex, repr, complex),
    _Kind("tuple", tuple, list, tuple),
    _Kind("set", set, _members, set),
    _Kind("frozenset", frozenset, _members, frozenset),
    _Kind("dict", dict, _pairs, dict),
    _Kind("OrderedDict", OrderedDict, _pairs, OrderedDict),
    _Kind("Counter", Counter, _pairs, lambda pairs: Counter(dict(pairs))),
    _Kind("range", range, lambda r: [r.start, r.stop, r.step], lambda parts: range(*parts)),
    _Kind("bytes", bytes, lambda data: base64.b64encode(mask_bytes(data)).decode(), base64.b64decode),
    _Kind("path", PurePath, str, Path),
    _Kind("datetime", datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    _Kind("date", datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    _Kind("time", datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    _Kind(
        "timedelta",
        datetime.timedelta,
        lambda span: [span.days, span.seconds, span.microseconds],
        lambda parts: datetime.timedelta(*parts),
    ),
    _Kind("decimal", decimal.Decimal, str, decimal.Decimal),
    _Kind("fraction", fractions.Fraction, str, fractions.Fraction),
]
_BY_TYPE = {kind.type: kind for kind in _KINDS}
_BY_NAME = {kind.name: kind for kind in _KINDS}


def register(name: str, cls: type, store: Callable[[Any], Any], load: Callable[[Any], Any]) -> None:
    """Add a kind of value. `store` gives anything that `encode` takes, and `load` gets that back."""
    _BY_TYPE[cls] = _BY_NAME[name] = _Kind(name, cls, store, load)


def _module(name: str) -> ModuleType:
    """Imported only when needed, since most of them load pandas."""
    return importlib.import_module(f"{__package__}.{name}")


def encode(value: Any, packing: Packing | None = None) -> Any:
    """`value` as plain JSON data. Raises `NotStorable` if some part has no stored form.

    Without `packing` the form never changes between releases, so that requests can be identified by it.
    """
    cls = type(value)
    if packing and cls in (str, bytes, list, dict):
        packing.check_room(size := len(value) * (1 if cls in (str, bytes) else _BYTES_PER_ITEM))
        packing.room -= size
    if value is None or cls in (str, int, bool) or (cls is float and math.isfinite(value)):
        return value
    if cls is list:
        return [encode(item, packing) for item in value]
    if cls is dict and all(type(key) is str and key != "$" for key in value):
        return {key: encode(item, packing) for key, item in value.items()}
    if packing and cls is Attachment:
        return {"$": "attachment", "value": _attach(value, packing)}
    if packing and cls is bytes and mask_bytes(value) != value:
        packing.losses.append(MASKED)
    if kind := _BY_TYPE.get(PurePath if isinstance(value, PurePath) else cls):
        return {"$": kind.name, "value": encode(kind.store(value), packing)}
    if stored := _library_value(value, packing):
        return {"$": stored[0], "value": encode(stored[1], packing)}
    raise NotStorable(f"a value of type {cls.__name__} cannot be stored")


def _library_value(value: Any, packing: Packing | None) -> Any:
    libraries = {base.__module__.partition(".")[0] for base in type(value).__mro__}
    if packing and packing.opened is not None and (found := _module("open_files").store(value)):
        packing.opened.append(found[1]["path"])
        return found
    if packing and libraries & {"xarray", "polars", "pyarrow", "scipy", "numpy", "pandas"}:
        try:
            if compact := _module("compact").store(value, packing):
                return compact
        except NotStorable:
            raise
        except Exception as error:  # each library has errors of its own for what it cannot write
            raise NotStorable(f"this {type(value).__name__} cannot be stored ({error})") from None
    return _module("arrays").store(value, packing) if libraries & {"numpy", "pandas"} else None


def _attach(attachment: Attachment, packing: Packing) -> dict[str, str]:
    packing.check_room(len(attachment.content))
    packing.room -= len(attachment.content)
    if packing.files is None:
        return {"base64": base64.b64encode(attachment.content).decode()}
    digest = hashlib.sha256(attachment.content).hexdigest()
    packing.files[name := f"{digest[:16]}{attachment.suffix}"] = attachment.content
    return {"file": name, "sha256": digest}


def _attached(stored: dict[str, str], places: Places | None) -> bytes:
    if "base64" in stored:
        return base64.b64decode(stored["base64"])
    path = places.attachments / Path(stored["file"]).name if places else None
    content = path.read_bytes() if path and path.is_file() else b""
    if hashlib.sha256(content).hexdigest() != stored["sha256"]:
        raise FormatError(f"The saved file {stored['file']} is missing or has been changed.")
    return content


def decode(data: Any, places: Places | None = None) -> Any:
    """The value that `encode` stored. Without `places`, no file is opened."""
    if isinstance(data, list):
        return [decode(item, places) for item in data]
    if not isinstance(data, dict):
        return data
    if "$" not in data:
        return {key: decode(item, places) for key, item in data.items()}
    name, value = data["$"], decode(data["value"], places)
    if name in _BY_NAME:
        return _BY_NAME[name].load(value)
    if name == "attachment":
        return _attached(value, places)
    if places and (reopen := _module("open_files").LOADERS.get(name)):
        return reopen(places.locate(value.pop("path")), **value)
    if load := _module("arrays").LOADERS.get(name) or _module("compact").LOADERS.get(name):
        return load(value)
    raise FormatError(later_release(f"A value of the unknown kind {name!r}"))
