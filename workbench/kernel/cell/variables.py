"""Keeps the user's variables and the cells' apart in one namespace."""

import inspect
import types
from collections.abc import Container, Iterable
from typing import Any

from workbench import settings
from workbench.calls.secrets import mask
from workbench.kernel import source
from workbench.kernel.cell import descriptions
from workbench.kernel.cell.snapshots import Snapshot
from workbench.text import one_line

_DESCRIBED = 40
_ABSENT = object()


class Variables:
    def __init__(self, namespace: dict[str, Any], shell: Any) -> None:
        self.namespace = namespace
        self._hidden: dict[str, Any] = shell.user_ns_hidden if shell else {}  # such as `In` and `exit`
        self._typed: list[str] = shell.history_manager.input_hist_parsed if shell else []  # the user's cells
        self._typed_seen = len(self._typed)
        self._unrepeatable: set[str] = set()
        self._made: dict[str, Any] = {}
        self._used: set[str] = set()  # those of the cells' variables that the user's own cells have read
        self._tools: dict[str, Any] = {}
        self._snapshots: dict[str, Snapshot] = {}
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

    def made(self) -> list[str]:
        """The variables that cells made."""
        return [name for name, value in self._made.items() if self._tools.get(name, _ABSENT) is not value]

    def own_work(self) -> list[str]:
        """Those, and the user's variables that cells have rebound or changed."""
        changed = (
            name
            for name, before in self._snapshots.items()
            if self.namespace.get(name, before.original) is not before.original or before.is_changed()
        )
        return [name for name in dict.fromkeys([*self.made(), *changed]) if name in self.namespace]

    def shareable(self, names: Iterable[str]) -> list[str]:
        """The user's variables among `names`, with those that their functions use, but for any that is a secret."""
        texts = {name: value for name, value in self.namespace.items() if isinstance(value, str)}
        secret = {
            name for name, text in texts.items() if settings.is_secret(name, text) or mask(text) != text
        }
        return [name for name in self._reachable(names) if name not in secret]

    def touched_by(self, code: str) -> None:
        """Note that code which a replay will not repeat may have changed the cells' variables that it names."""
        self._unrepeatable |= source.mentioned(code) & set(self.made())

    def take_inputs(self, names: Iterable[str]) -> list[str]:
        """Those of `names` that a replay cannot derive from the cells, and must be given."""
        found = self._reachable(names, self._unrepeatable & self.namespace.keys())
        self._unrepeatable -= set(found)
        return found

    def _reachable(self, names: Iterable[str], also: Container[str] = ()) -> list[str]:
        """The user's variables among `names`, each after those that it uses if it is a function of theirs."""
        found: list[str] = []
        seen: set[str] = set()

        def visit(name: str) -> None:
            if name not in seen and (name in also or self.is_users(name)):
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
        for name in self._reachable(names):
            if name not in self._snapshots:
                self._snapshots[name] = Snapshot.of(self.namespace[name])

    def without_copy(self, names: Iterable[str]) -> list[str]:
        return [n for n in self._reachable(names) if n in self._snapshots and self._snapshots[n].is_too_large]

    def _catch_up(self) -> None:
        """Give the user the names that they have bound since, even to the same object, as `n = 10` may."""
        typed, self._typed_seen = self._typed[self._typed_seen :], len(self._typed)
        rebound = (
            {name for code in typed for name in source.assigned(source.parse(code))} if self._made else ()
        )
        self._made = {
            name: value
            for name, value in self._made.items()
            if name not in rebound and self.namespace.get(name, _ABSENT) is value
        }
        for code in typed:
            self.touched_by(code)
            self._used |= source.needed(source.parse(code)) & set(self.made()) if self._made else set()

    def before_cell(self) -> None:
        self._catch_up()
        self._before = dict(self.namespace)

    def after_cell(self) -> None:
        for name, value in self._before.items():  # rebound without being named, as by `import *`
            if self.namespace.get(name, _ABSENT) is not value and name not in self._made and name[0] != "_":
                self._snapshots.setdefault(name, Snapshot(value, value))
        self._made = {
            name: value
            for name, value in list(self.namespace.items())
            if name in self._made
            or not (name in self._before or name in self._hidden or name in self._snapshots)
        }
        self._before = {}

    def listed(self) -> dict[str, str]:
        """What each variable is that cells made and that is still theirs."""
        self._catch_up()
        made = {name: self._made[name] for name in self.made()}
        return {
            name: _describe(name, value) for name, value in made.items() if _worth_mentioning(name, value)
        }

    def disposable(self) -> list[str]:
        """The variables that `forget` would remove, without imports and tools."""
        kept = self._kept()
        return [
            name for name in self.made() if name not in kept and _worth_mentioning(name, self._made[name])
        ]

    def _kept(self) -> set[str]:
        """The cells' variables that the user has used, and those that the functions among them need."""
        self._catch_up()
        return set(self._reachable(self._used, self._made))

    def forget(self) -> None:
        """Remove the cells' variables. Those that the user has used become theirs."""
        kept = self._kept()
        for name, value in self._made.items():
            # An import may be the user's too: in a script, nothing shows that they have repeated it.
            if not (inspect.ismodule(value) or name in kept):
                del self.namespace[name]
        self._made, self._unrepeatable, self._used = {}, set(), set()

    def is_intact(self, wholly: bool) -> bool:
        present = [name in self.namespace for name in self._made]
        return all(present) or (not wholly and any(present))

    def take_replaced(self) -> dict[str, Any]:
        snapshots, self._snapshots = self._snapshots, {}
        replaced = {}
        for name, snapshot in snapshots.items():
            if snapshot.is_changed():
                if snapshot.copy is not snapshot.original:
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
    return not (name.startswith("_") or inspect.ismodule(value) or imported or _is_credential(name, value))


def _is_credential(name: str, value: Any) -> bool:
    return isinstance(value, str | bytes | int) and settings.is_secret(name, str(value), shortest=1)


def _describe(name: str, value: Any) -> str:
    return type(value).__name__ if _is_credential(name, value) else descriptions.describe(value)
