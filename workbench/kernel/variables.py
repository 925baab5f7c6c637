"""Keeps the user's variables and the cells' apart in one namespace."""

import contextlib
import copy
import hashlib
import inspect
import pickle
import types
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from workbench import settings
from workbench.kernel import source
from workbench.text import one_line

_DESCRIBED = 40
_COLUMNS = 40
_ABSENT = object()


@dataclass(frozen=True)
class _Snapshot:
    original: Any  # the object itself
    copy: Any  # its content before any cell could change it
    fingerprint: bytes | None


class Variables:
    def __init__(self, namespace: dict[str, Any], hidden: dict[str, Any]) -> None:
        """`hidden` holds the shell's own names, such as `In` and `exit`."""
        self.namespace = namespace
        self._hidden = hidden
        self._made: dict[str, Any] = {}
        self._tools: dict[str, Any] = {}
        self._snapshots: dict[str, _Snapshot] = {}
        self._before: dict[str, Any] = {}

    def offer(self, tools: dict[str, Any]) -> None:
        """Put tools in the namespace, except under names that the user has."""
        self._tools = tools
        for name, value in tools.items():
            if name not in self.namespace:
                self.namespace[name] = self._made[name] = value

    def is_users(self, name: str) -> bool:
        value = self.namespace.get(name, _ABSENT)
        theirs = (self._made, self._hidden, self._tools)
        return (
            value is not _ABSENT
            and name[:2] != "__"
            and all(o.get(name, _ABSENT) is not value for o in theirs)
        )

    def reachable(self, names: Iterable[str]) -> list[str]:
        """The user's variables among `names`, each after those that it uses if it is a function of theirs."""
        found: list[str] = []
        seen: set[str] = set()

        def visit(name: str) -> None:
            if name not in seen and self.is_users(name):
                seen.add(name)
                for used in sorted(self._used_by(self.namespace[name])):
                    visit(used)
                found.append(name)

        for name in sorted(names):
            visit(name)
        return found

    def _used_by(self, value: Any) -> set[str]:
        if not (isinstance(value, types.FunctionType) and value.__globals__ is self.namespace):
            return set()
        try:
            return source.needed(source.parse(inspect.getsource(value)))
        except OSError:
            return set(value.__code__.co_names)

    def protect(self, names: Iterable[str]) -> None:
        """Snapshot the user's variables that are about to be within a cell's reach."""
        for name in self.reachable(names):
            if name not in self._snapshots:
                value = self.namespace[name]
                self._snapshots[name] = _Snapshot(value, _copy(value), _fingerprint(value))

    def before_cell(self) -> None:
        self._made = {name: v for name, v in self._made.items() if self.namespace.get(name, _ABSENT) is v}
        self._before = dict(self.namespace)

    def after_cell(self) -> None:
        for name, value in self._before.items():  # rebound without being named, as by `import *`
            if self.namespace.get(name, _ABSENT) is not value and name not in self._made and name[0] != "_":
                self._snapshots.setdefault(name, _Snapshot(value, value, None))
        self._made = {
            name: value
            for name, value in list(self.namespace.items())
            if name in self._made
            or not (name in self._before or name in self._hidden or name in self._snapshots)
        }
        self._before = {}

    def forget(self) -> None:
        for name, value in self._made.items():
            if self.namespace.get(name, _ABSENT) is value:
                del self.namespace[name]
        self._made = {}

    def is_intact(self) -> bool:
        return all(name in self.namespace for name in self._made)

    def take_replaced(self) -> dict[str, Any]:
        snapshots, self._snapshots = self._snapshots, {}
        replaced = {}
        for name, snapshot in snapshots.items():
            if snapshot.fingerprint and _fingerprint(snapshot.original) != snapshot.fingerprint:
                replaced[name] = snapshot.copy
            elif self.namespace.get(name, _ABSENT) is not snapshot.original:
                replaced[name] = snapshot.original
        return replaced

    def describe(self, task: str) -> list[str]:
        named = source.mentioned(task)
        values = {
            name: value
            for name, value in list(self.namespace.items())
            if (self.is_users(name) or (name in self._made and name not in self._tools))
            and (name in named or name in self._tools or _worth_mentioning(name, value))
        }
        newest_first = reversed(values)
        order = sorted(newest_first, key=lambda name: name not in named and name not in self._tools)
        lines = [f"{name}: {_describe(name, values[name])}{self._clash(name)}" for name in order[:_DESCRIBED]]
        if len(order) > _DESCRIBED:
            lines.append(
                f"and {len(order) - _DESCRIBED} more: {one_line(', '.join(order[_DESCRIBED:]), 600)}"
            )
        return lines

    def _clash(self, name: str) -> str:
        return f" (not the tool: call that as workbench.tools.{name})" if name in self._tools else ""


def _worth_mentioning(name: str, value: Any) -> bool:
    imported = callable(value) and getattr(value, "__module__", "__main__") != "__main__"
    return not (
        name.startswith("_") or inspect.ismodule(value) or imported or settings.SECRET_NAME.search(name)
    )


def _describe(name: str, value: Any) -> str:
    """Type and shape. Text is never shown, since it may be a credential."""
    kind = type(value).__name__
    with contextlib.suppress(Exception):  # the value's own methods may fail
        if isinstance(value, pd.DataFrame):
            columns = [f"{column!r} ({dtype})" for column, dtype in value.dtypes.iloc[:_COLUMNS].items()]
            more = f" and {value.shape[1] - _COLUMNS} more" if value.shape[1] > _COLUMNS else ""
            return f"DataFrame, shape {value.shape}, columns {one_line(', '.join(columns), 1500)}{more}"
        if isinstance(value, bool | int | float) and not settings.SECRET_NAME.search(name):
            return f"{kind} = {one_line(repr(value), 40)}"
        if isinstance(value, types.FunctionType):
            return f"function({', '.join(inspect.signature(value).parameters)})"
        if isinstance(getattr(value, "shape", None), tuple):
            return f"{kind}, shape {value.shape}, dtype {getattr(value, 'dtype', 'unknown')}"
        if isinstance(value, str | bytes | list | tuple | set | dict):
            return f"{kind}, length {len(value)}"
    return kind


def _copy(value: Any) -> Any:
    if isinstance(value, pd.DataFrame | pd.Series):
        # pandas copies on write, so a shallow copy is enough, unless the cells hold lists and the like.
        dtypes = list(value.dtypes) if isinstance(value, pd.DataFrame) else [value.dtype]
        with contextlib.suppress(Exception):
            if any(pd.api.types.is_object_dtype(dtype) for dtype in dtypes):
                return pickle.loads(pickle.dumps(value))
        return value.copy(deep=False)
    try:
        return copy.deepcopy(value)
    except Exception:  # connections, modules and the like
        return value


class _Digest:
    def __init__(self) -> None:
        self.hash = hashlib.blake2b()
        self.write = self.hash.update


def _fingerprint(value: Any) -> bytes | None:
    """A digest of the content, taken without a second copy in memory; None if there is no telling."""
    digest = _Digest()
    pickler = pickle.Pickler(digest, pickle.HIGHEST_PROTOCOL)
    pickler.fast = isinstance(
        value, pd.DataFrame | pd.Series
    )  # no memo: their inner layout may change freely
    try:
        if isinstance(value, pd.DataFrame):
            pickler.dump([value.index, list(value.columns)])
            for _, column in value.items():
                pickler.dump(column.to_numpy().copy() if column.dtype.kind in "biufc" else column.array)
        else:
            pickler.dump(value)
    except Exception:
        return None
    return digest.hash.digest()
