"""A session that runs a run's cells again, in a scratch copy of its inputs."""

import contextlib
import importlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from workbench.calls import codec
from workbench.calls.recorder import Recorder, Replayer
from workbench.errors import ReplayError
from workbench.kernel import handover, source
from workbench.kernel.cell.snapshots import Snapshot
from workbench.kernel.cell.variables import Variables
from workbench.kernel.inputs import audit, manifest, serialize, user_variables
from workbench.kernel.inputs.manifest import Input
from workbench.kernel.inputs.system_paths import belongs_to_machine, within
from workbench.kernel.interface import CellRequest, RunBinding
from workbench.kernel.replay import conditions
from workbench.kernel.replay.redirect import Redirection
from workbench.kernel.replay.scratch import Scratch
from workbench.kernel.session import URL, Session

T = TypeVar("T")


class ReplaySession(Session, audit.Watcher):
    def __init__(self, variables: Variables, binding: RunBinding) -> None:
        super().__init__(variables)
        assert binding.replay
        self._binding, self._options = binding, binding.replay
        entries = manifest.read(binding.folder)
        self._waiting = [(place, entry) for place, entry in enumerate(entries) if entry.kind != "written"]
        self._written = {entry.name: entry.cell for entry in reversed(entries) if entry.kind == "written"}
        self._deferred: list[tuple[int, Input]] = []
        self._given: dict[str, Snapshot] = {}
        self._scratch = Scratch(self._options.root)
        self._temp = self.workplace(Path(self._options.temp or tempfile.gettempdir()))
        self._redirection = Redirection(self._scratch, binding.directory, set(self._written))
        self._clock = conditions.SkewedClock(variables.namespace)
        self._running = False
        if binding.mode == "replay":
            self.recorder = _Replayer(binding.folder, self.notice, self.as_recorded)
            self.recorder.answered = self._restore_deferred
        else:  # still a run, so that only the person can allow a write
            self.recorder = Recorder(self._temp, model=binding.model)

    def workplace(self, directory: Path) -> Path:
        mirrored = self._scratch.mirror(directory)
        mirrored.mkdir(parents=True, exist_ok=True)
        return mirrored

    def locate(self, name: str) -> Path:
        return self._scratch.mirror(name)

    def as_recorded(self, text: str) -> str:
        return self._scratch.as_recorded(text)

    @property
    def is_relocated(self) -> bool:
        return self._scratch.is_moved

    def unchanged_inputs(self) -> set[str]:
        namespace = self.variables.namespace
        return {
            name
            for name, given in self._given.items()
            if namespace.get(name) is given.original and not given.is_changed()
        }

    def prepare(self, cell: CellRequest, directory: Path) -> None:
        super().prepare(cell, directory)
        due = [(place, entry) for place, entry in self._waiting if entry.cell <= cell.number]
        self._waiting = self._waiting[len(due) :]
        self._deferred.clear()
        for place, entry in sorted(due, key=lambda item: item[1].kind == "variable"):  # modules need files
            if entry.kind == "order":
                self._scratch.note_order(entry)
            elif any(self._written.get(str(above)) == cell.number for above in Path(entry.name).parents):
                self._deferred.append((place, entry))
            else:
                with _importing_from(directory):
                    self._restore(place, entry)

    @audit.unseen()  # it happens inside a cell, whose paths may be redirected
    def _restore_deferred(self) -> None:
        """What a tool fetched into a folder that the same cell had made must not be there before the cell."""
        deferred, self._deferred = self._deferred, []
        for place, entry in deferred:
            made = (above for above in Path(entry.name).parents if str(above) in self._written)
            if all(self._scratch.mirror(above).is_dir() for above in made):
                self._restore(place, entry)
            else:
                self._deferred.append((place, entry))

    def _restore(self, place: int, entry: Input) -> None:
        try:
            if entry.kind == "variable":
                self._restore_variable(entry)
            elif original := self._options.originals.get(place):
                is_changed = any(str(at) in self._written for at in (entry.name, *Path(entry.name).parents))
                self._scratch.restore(entry, original, link=not is_changed)
            else:
                self._scratch.restore(entry, self._saved_copy(entry) if entry.kind == "file" else None)
        except Exception as error:  # restoring a variable imports modules, which may raise anything
            self.notice(f"The {entry.kind} {entry.name} could not be restored: {source.headline(error)}")

    def _saved_copy(self, entry: Input) -> Path | None:
        label, path = f"the {entry.kind} {entry.name}", self._binding.folder / (entry.stored or "")
        if not entry.stored:
            remedy = (
                ". No unchanged original was found: name its folder with `--data`" if entry.sha256 else ""
            )
            self.withheld.append(
                f"The run folder lacks {label}: {entry.withheld}{remedy if entry.kind == 'file' else ''}."
            )
        elif not within(os.path.abspath(path), self._binding.folder) or not path.is_file():
            self.withheld.append(f"The run folder lacks {label}: {entry.stored} is missing.")
        elif manifest.sha256(path) != entry.stored_sha256:
            self.withheld.append(f"The saved copy of {label}, {entry.stored}, has been changed.")
        else:
            return path
        return None

    def _restore_variable(self, entry: Input) -> None:
        namespace = self.variables.namespace
        if lent := self._options.lent.get(entry.name):
            namespace.update(handover.read(lent, namespace).variables)
        elif saved := self._saved_copy(entry):
            attachments = self._binding.folder / manifest.FOLDER / user_variables.FOLDER
            places = codec.Places(attachments, self._scratch.mirror)
            serialize.restore(entry.name, saved.read_bytes(), namespace, places)
        if self._options.hands_over and entry.name in namespace:
            self._given[entry.name] = Snapshot.of(namespace[entry.name])

    @contextlib.contextmanager
    def surrounding(self, is_cell: Callable[[], bool]) -> Iterator[None]:
        def is_replaying() -> bool:  # a cell may keep a patched function, as by `from os import listdir`
            return self._running and is_cell()

        def orders_in(path: str) -> list[dict[str, int]] | None:
            return self._scratch.orders.get(str(self._scratch.mirror(self.as_recorded(path))))

        with contextlib.ExitStack() as stack:
            stack.enter_context(_importing_from(Path.cwd()))
            if self._scratch.prefix:
                stack.enter_context(
                    self._redirection.applied(is_replaying, self.variables.namespace, self._temp)
                )
            if self._scratch.orders:
                stack.enter_context(conditions.listing_order(orders_in, is_replaying))
            if self._options.skews_clock:
                stack.enter_context(self._clock.applied())
            stack.enter_context(audit.watching(self, is_cell))
            stack.callback(setattr, self, "_running", False)
            self._running = True
            yield

    def _refuse(self, problem: str) -> None:
        self.notice(problem)
        raise ReplayError(problem)

    def writing(self, path: str) -> None:
        is_harmless = self._scratch.holds(path) or belongs_to_machine(path, self._binding.directory, True)
        if not is_harmless:
            self._refuse(
                f"The cell would change {path}, outside the replay's copy of the inputs; it was refused."
            )

    def connecting(self, address: str) -> None:
        if self._binding.mode == "replay":
            self._refuse(f"The cell went to the network by itself ({address}); a replay refuses that.")

    def launching(self, command: list[str]) -> None:
        if url := URL.search(" ".join(command)):
            self.connecting(url[0])


class _Replayer(Replayer):
    answered: Callable[[], None]

    def answer(self, tool: str, request: Any, perform: Callable[[], T], local: bool = False) -> T:
        self.answered()
        return super().answer(tool, request, perform, local)


@contextlib.contextmanager
def _importing_from(directory: Path) -> Iterator[None]:
    """Find the user's own modules in the copy."""
    entry = str(directory)
    sys.path.insert(0, entry)
    importlib.invalidate_caches()
    try:
        yield
    finally:
        if entry in sys.path:
            sys.path.remove(entry)
