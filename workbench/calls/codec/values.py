"""Python values as JSON and back, without pickle: opening a run folder never runs code from it.

Anything that JSON lacks becomes `{"$": kind, "value": …}`. The kinds are part of the stored format.
"""

import base64
import dataclasses
import datetime
import decimal
import fractions
import math
from collections import Counter, OrderedDict
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import Any

from workbench.calls.secrets import mask_bytes
from workbench.errors import FormatError, later_release


class NotStorable(TypeError):
    """The value has no stored form."""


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


def encode(value: Any) -> Any:
    """`value` as plain JSON data. Raises `NotStorable` if some part has no stored form."""
    cls = type(value)
    if value is None or cls in (str, int, bool) or (cls is float and math.isfinite(value)):
        return value
    if cls is list:
        return [encode(item) for item in value]
    if cls is dict and all(type(key) is str and key != "$" for key in value):
        return {key: encode(item) for key, item in value.items()}
    if kind := _BY_TYPE.get(PurePath if isinstance(value, PurePath) else cls):
        return {"$": kind.name, "value": encode(kind.store(value))}
    if any(base.__module__.partition(".")[0] in ("numpy", "pandas") for base in cls.__mro__):
        from workbench.calls.codec import arrays

        if stored := arrays.store(value):
            return {"$": stored[0], "value": encode(stored[1])}
    raise NotStorable(f"a value of type {cls.__name__} cannot be stored")


def decode(data: Any) -> Any:
    """The value that `encode` stored."""
    if isinstance(data, list):
        return [decode(item) for item in data]
    if not isinstance(data, dict):
        return data
    if "$" not in data:
        return {key: decode(item) for key, item in data.items()}
    name, value = data["$"], decode(data["value"])
    if name in _BY_NAME:
        return _BY_NAME[name].load(value)
    from workbench.calls.codec import arrays

    if name not in arrays.LOADERS:
        raise FormatError(later_release(f"A value of the unknown kind {name!r}"))
    return arrays.LOADERS[name](value)
