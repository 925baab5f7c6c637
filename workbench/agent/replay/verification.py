"""`verify`: does a run folder still give what it says it gave?"""

import dataclasses
import functools
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.agent import environment
from workbench.agent.replay import replayer
from workbench.errors import UsageError
from workbench.kernel.inputs import manifest
from workbench.kernel.interface import CellCallbacks
from workbench.kernel.sandbox.isolation import PROTECTION, Isolation
from workbench.runs import folders, journal
from workbench.runs.checks.compare import Difference, Excused, Unchecked
from workbench.runs.history import Cell, History
from workbench.text import printable


@dataclass(frozen=True, repr=False)
class Verification:
    """`ok` only if the record is whole and nothing differs but what `excused` lists, such as a timing.

    `notes` say what else is worth knowing, such as an original file that has since changed.
    `isolation` is `bubblewrap`, `landlock` or `none`.
    """

    folder: Path
    cells: int
    differences: list[Difference]
    notes: list[str]
    unchecked: tuple[
        int, ...
    ] = ()  # cells that were cut short, or show a reworded record; the notes say which
    excused: tuple[Difference, ...] = ()
    isolation: Isolation = "none"

    @property
    def ok(self) -> bool:
        return not self.differences

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, **dataclasses.asdict(self), "folder": str(self.folder)}

    def __repr__(self) -> str:
        unlike = len({difference.cell for difference in self.differences}.union(self.unchecked) - {0})
        verdict = "Not verified" if not self.ok else "Verified in part" if self.unchecked else "Verified"
        lines = [
            f"{verdict}: {self.cells - unlike} of {self.cells} cells replay as recorded, offline.",
            *map(str, self.differences),
            *(
                f"Excused in cell {found.cell}: {dataclasses.replace(found, cell=0)}"
                for found in self.excused
            ),
            *(f"Note: {note}" for note in self.notes),
            f"Replayed {PROTECTION[self.isolation]}.",
        ]
        return printable("\n".join(lines))


def verify(
    folder: str | Path, data: str | Path | None = None, *, stop: threading.Event | None = None
) -> Verification:
    """Replay a run in a fresh, isolated kernel, from its saved inputs and recordings, and report what differs.

    No model or service is called. Without bubblewrap, verify only folders that you trust.

    Args:
        folder: the run's folder.
        data: a folder in which to look, by their hashes, for the inputs that were too large to save.
        stop: set it, from another thread, to end the replay.
    """
    path = folders.locate(folder)
    history = journal.read(path)
    callbacks = CellCallbacks(stop=stop or threading.Event())
    data = Path(data).expanduser().resolve() if data else None
    if data and not data.exists():
        raise UsageError(f"There is no {data}. Name the folder that holds the run's large inputs.")

    @functools.cache
    def with_skewed_clock() -> list[Cell]:
        with replayer.isolated(path, history, data=data, skews_clock=True) as control:
            return control.run(callbacks)

    with replayer.isolated(path, history, data=data) as replay:
        replay.kernel.warm_up()
        from workbench.runs.checks import completeness, edits  # loaded and run while the kernel starts

        in_the_folder = [*completeness.find(path, history), *edits.find(path, history)]
        cells = replay.run(callbacks)
    found = list(dict.fromkeys(replay.differences(cells, lambda number: with_skewed_clock()[number - 1])))
    unchecked = [item for item in found if isinstance(item, Unchecked)]
    differences = [item for item in found if type(item) is Difference]
    notes = [*map(str, unchecked), *_about_originals(path, replay.originals)]
    if differences:
        notes += _likely_causes(history, replay.isolation)
    differences += in_the_folder
    return Verification(
        path,
        len(history.cells),
        sorted(differences, key=lambda item: item.cell),
        notes,
        tuple(sorted({item.cell for item in unchecked})),
        tuple(item for item in found if isinstance(item, Excused)),
        replay.isolation,
    )


def _about_originals(folder: Path, used: dict[str, Path]) -> Iterator[str]:
    entries = manifest.read(folder)
    written = {entry.name for entry in entries if entry.kind == "written"}
    files = {e.name: e for e in entries if e.kind == "file" and e.name not in written}
    for name, entry in files.items():
        if entry.stored and manifest.sha256(Path(name)) not in (entry.sha256, None):
            yield f"The original {name} has changed since the run. The replay used the saved copy."
    if used:
        more = f" and {len(used) - 1:,} more" if len(used) > 1 else ""
        is_sampled = any((entry.sha256 or "").startswith(manifest.SAMPLED) for entry in files.values())
        how = " A file over 4 GB is known by its size and 1,000 samples." if is_sampled else ""
        yield f"The folder does not stand alone: the replay used the unchanged {next(iter(used.values()))}{more}.{how}"


def _likely_causes(history: History, isolation: Isolation) -> Iterator[str]:
    for name, now in environment.packages().items():
        if (then := history.task.packages.get(name, now)) != now:
            yield f"The run used {name} {then}; this is {now}."
    if isolation != "bubblewrap":
        yield "Without bubblewrap, a C library or a program that is given an absolute path does not reach the copy."
