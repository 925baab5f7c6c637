"""`verify`: replays a run, and checks that its outputs and files are reproduced."""

import contextlib
import dataclasses
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.agent import environment
from workbench.agent.replay import replayer
from workbench.kernel.child.kernel import ChildKernel
from workbench.kernel.inputs import manifest
from workbench.kernel.interface import CellCallbacks
from workbench.runs import folders, journal
from workbench.runs.checks import edits
from workbench.runs.checks.compare import Difference
from workbench.runs.history import History
from workbench.text import printable


@dataclass(frozen=True, repr=False)
class Verification:
    """`notes` say what is worth knowing but is no difference, such as an original file that has since changed."""

    folder: Path
    cells: int
    differences: list[Difference]
    notes: list[str]
    unchecked: tuple[int, ...] = ()  # cells of which a part cannot be compared; the notes say why

    @property
    def ok(self) -> bool:
        return not self.differences

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        differences = [dataclasses.asdict(difference) for difference in self.differences]
        return {
            "ok": self.ok,
            "differences": differences,
            "notes": self.notes,
            "unchecked": list(self.unchecked),
            "cells": self.cells,
            "folder": str(self.folder),
        }

    def __repr__(self) -> str:
        unlike = len({difference.cell for difference in self.differences}.union(self.unchecked) - {0})
        verdict = "Not verified" if not self.ok else "Verified in part" if self.unchecked else "Verified"
        head = f"{verdict}: {self.cells - unlike} of {self.cells} cells replay as recorded, offline."
        return printable(
            "\n".join([head, *map(str, self.differences), *(f"Note: {note}" for note in self.notes)])
        )


def verify(folder: str | Path, *, stop: threading.Event | None = None) -> Verification:
    """Replay a run in a fresh kernel, from its saved inputs and recordings, and report what differs.

    No model or service is called, and what cells write through Python goes to a temporary folder.
    The folder's code, and any program that it starts, runs with your rights: verify only folders that you trust.
    """
    path = folders.locate(folder)
    history = journal.read(path)
    with tempfile.TemporaryDirectory() as empty, contextlib.closing(ChildKernel(Path(empty))) as kernel:
        findings = replayer.replay(kernel, path, history, CellCallbacks(stop=stop or threading.Event()))
    notes = [*findings.notes, *_changed_originals(path)]
    if findings.differences:
        notes += _changed_packages(history)
    differences = sorted([*findings.differences, *edits.find(path, history)], key=lambda found: found.cell)
    return Verification(path, len(history.cells), differences, notes, tuple(sorted(findings.unchecked)))


def _changed_originals(folder: Path) -> Iterator[str]:
    entries = manifest.read(folder)
    written = {entry.name for entry in entries if entry.kind == "written"}
    originals = {e.name: e.sha256 for e in entries if e.kind == "file" and e.stored and e.name not in written}
    for name, digest in originals.items():
        if manifest.sha256(Path(name)) not in (digest, None):
            yield f"The original {name} has changed since the run. The replay used the saved copy."


def _changed_packages(history: History) -> Iterator[str]:
    for name, now in environment.packages().items():
        if (then := history.task.packages.get(name, now)) != now:
            yield f"The run used {name} {then}; this is {now}."
