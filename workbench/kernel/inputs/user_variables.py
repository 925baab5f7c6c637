"""Saves the user's variables that cells read, as they were before."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

from workbench.calls import codec
from workbench.kernel.inputs import serialize
from workbench.kernel.inputs.manifest import Input
from workbench.kernel.inputs.save import InputStore


class VariableInputs:
    def __init__(self, store: InputStore) -> None:
        self._store = store
        self._saved: dict[str, Any] = {}

    def save(self, name: str, namespace: dict[str, Any]) -> None:
        value = namespace[name]
        if name in self._saved and self._saved[name] is value:
            return
        twins = (other for other, saved in self._saved.items() if saved is value is namespace.get(other))
        same_as = None if isinstance(value, Hashable) else next(twins, None)
        self._saved[name] = value
        entry = Input(self._store.cell, "variable", name)
        try:
            if reason := self._store.too_large(serialize.least_size(value)):
                raise codec.NotStorable(reason)
            content = serialize.write(name, namespace, same_as)
            self._store.store(entry, Path("variables", f"{name}.json"), content)
        except (codec.NotStorable, RecursionError) as error:
            self._store.withhold(entry, str(error))

    def track(self, namespace: dict[str, Any]) -> None:
        """After a cell: what it did to the saved variables is its own work, which a replay repeats."""
        self._saved = {name: namespace[name] for name in self._saved if name in namespace}

    def distrust(self) -> None:
        """After a cell that a replay will not repeat: whatever it changed is an input from now on."""
        self._saved.clear()
