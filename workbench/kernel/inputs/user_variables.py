"""Saves the user's variables that cells read, as they were before."""

import dataclasses
import functools
import hashlib
from collections.abc import Hashable
from pathlib import Path
from typing import Any

from workbench.calls import codec
from workbench.kernel.inputs import hdf5_links, serialize
from workbench.kernel.inputs.files import FileInputs
from workbench.kernel.inputs.manifest import Input
from workbench.kernel.inputs.save import InputStore

FOLDER = "variables"  # in the inputs' folder


class VariableInputs:
    def __init__(self, store: InputStore, files: FileInputs) -> None:
        self._files = files
        self._store = store
        self._saved: dict[str, Any] = {}

    def save(self, name: str, namespace: dict[str, Any]) -> None:
        value = namespace[name]
        if name in self._saved and self._saved[name] is value:
            return None
        twins = (other for other, saved in self._saved.items() if saved is value is namespace.get(other))
        same_as = None if isinstance(value, Hashable) else next(twins, None)
        self._saved[name] = value
        entry = Input(self._store.cell, "variable", name)
        files: dict[str, bytes] = {}
        opened: list[str] = []
        packing = codec.Packing(self._store.room, files, opened)
        try:
            content = serialize.write(name, namespace, same_as, packing)
            packing.room = self._store.room
            packing.check_room(len(content) + sum(map(len, files.values())))
        except codec.TooLarge:
            return self._store.withhold(entry, self._store.too_large(self._store.room + 1) or "")
        except (codec.NotStorable, RecursionError) as error:
            return self._store.withhold(entry, str(error))
        for path in opened:
            self._files.guarded(path, functools.partial(self._save_opened, path))
        for file_name, attached in files.items():
            self._store.attach(Path(FOLDER, file_name), attached)
        if losses := "; ".join(dict.fromkeys(packing.losses)):
            self._store.gap(f"The saved copy of the variable {name} is not exact: {losses}.")
            # By a digest other than the copy's, resume knows to prefer the live variable.
            entry = dataclasses.replace(entry, sha256=hashlib.sha256(content + losses.encode()).hexdigest())
        return self._store.store(entry, Path(FOLDER, f"{name}.json"), content)

    def _save_opened(self, path: str) -> None:
        """What a cell reads through a file that is already open cannot be seen when it does."""
        for file in (path, *hdf5_links.targets(path)):
            self._files.reading(file)

    def track(self, namespace: dict[str, Any]) -> None:
        """After a cell: what it did to the saved variables is its own work, which a replay repeats."""
        self._saved = {name: namespace[name] for name in self._saved if name in namespace}

    def distrust(self) -> None:
        """After a cell that a replay will not repeat: whatever it changed is an input from now on."""
        self._saved.clear()
