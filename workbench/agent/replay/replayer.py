"""The one replay that verify, resume and whatever else runs a run's cells again share."""

import contextlib
import dataclasses
import functools
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

from workbench.agent.replay import escapes
from workbench.errors import Stopped
from workbench.kernel.child.kernel import ChildKernel
from workbench.kernel.child.process import short_temporary_folder
from workbench.kernel.inputs import manifest, system_paths
from workbench.kernel.interface import CellCallbacks, CellRequest, ReplayOptions, RunBinding
from workbench.kernel.replay import originals
from workbench.kernel.replay.scratch import Scratch
from workbench.kernel.sandbox import isolation, policy
from workbench.kernel.sandbox.area import Area
from workbench.kernel.sandbox.isolation import Isolation, Sandbox
from workbench.runs import cell_requests
from workbench.runs.checks import compare, incidental
from workbench.runs.checks.compare import Difference
from workbench.runs.history import Cell, History
from workbench.tools import toolbox

SCRATCH_PREFIX = "workbench-replay-"


def binding(
    folder: Path, history: History, mode: Literal["replay", "rerun"], options: ReplayOptions
) -> RunBinding:
    own_tools = {name for task in history.tasks for name in task.own_tools}
    model = None if history.recorded_model else history.model
    tools = toolbox.supplier(sorted(own_tools), isolated=mode == "replay")
    return RunBinding(folder, mode, Path(history.tasks[0].directory), tools, model, replay=options)


@dataclass
class Replay:
    """A child kernel, walled in with a scratch copy of a run's inputs."""

    history: History
    kernel: ChildKernel
    isolation: Isolation
    scratch: Scratch  # as this process sees it
    originals: dict[str, Path]  # by the name of each input that the folder lacks, the file that was used
    left_out: dict[int, str]  # with no isolation: the cells that would write outside the copy, and where
    siblings: dict[Path, RunBinding]  # for `kernel.attach`, by run folder

    def run(self, callbacks: CellCallbacks, after: int = 0) -> list[Cell]:
        """The cells, but for the first `after`, as they come out now."""
        requests = cell_requests.for_replay(self.history)
        return [self.run_cell(request, callbacks) for request in requests[after:]]

    def run_cell(self, request: CellRequest, callbacks: CellCallbacks) -> Cell:
        replayed = dataclasses.replace(self.history.cells[request.number - 1], outputs=[])
        # A cell that is left out still sets the conditions for the next.
        code = request.code if request.code and request.number not in self.left_out else "pass"
        replayed.outcome = self.kernel.run(
            dataclasses.replace(request, code=code), dataclasses.replace(callbacks, show=replayed.show)
        )
        if callbacks.stop.is_set():
            raise Stopped
        return replayed

    def copy_in(self, path: Path) -> None:
        """Put a file or folder of this machine, if it is there, at its place in the copy."""
        if path.exists():
            self.scratch.restore(manifest.Input(0, "directory" if path.is_dir() else "file", str(path)), path)

    def differences(
        self, cells: Sequence[Cell], control: Callable[[int], Cell] | None = None
    ) -> Iterator[Difference]:
        """How the replayed `cells` differ from the record. `control` gives a cell as replayed with a skewed clock."""
        timed = incidental.timed_cells(self.history.cells)
        for replayed in cells:
            number, recorded = replayed.number, self.history.cells[replayed.number - 1]
            assert replayed.outcome
            if where := self.left_out.get(number):
                remedy = "Install bubblewrap to replay it safely"
                yield Difference(number, f"Not checked: it would change {where}, outside the copy. {remedy}.")
            elif cell_requests.is_repeatable(recorded):
                yield from compare.differences(
                    recorded,
                    replayed,
                    same_pixels=recorded.task.packages.get("matplotlib") == metadata.version("matplotlib"),
                    timed=number in timed,
                    control=functools.partial(control, number) if control else None,
                )
            else:
                yield compare.Unchecked(number, "It was cut short in the run, so its output is not checked.")
                yield from (
                    Difference(number, text)
                    for text in (*replayed.outcome.withheld, *replayed.outcome.notices)
                )


@contextlib.contextmanager
def isolated(
    folder: Path,
    history: History,
    *,
    data: Path | None = None,
    lent: dict[str, Path] | None = None,
    siblings: Sequence[Path] = (),
    **options: Any,
) -> Iterator[Replay]:
    """Set up an offline replay of the run in `folder`, under the strongest isolation that works here.

    Args:
        data: a folder in which to look for the inputs that the run knows only by their hash.
        lent: pickles of variables that the run folder lacks, by name.
        siblings: the folders of runs made from this one, whose inputs the kernel can be switched to.
        options: other fields of `ReplayOptions`.
    """
    is_sandboxed = any(task.sandbox for task in history.tasks)
    if is_sandboxed and options.get("hands_over"):
        policy.check()
    level = isolation.available()
    entries = manifest.read(folder)
    directory = Path(history.tasks[0].directory)
    found = originals.find(entries, folder, directory, data)
    with tempfile.TemporaryDirectory(
        prefix=SCRATCH_PREFIX, dir=short_temporary_folder(), ignore_cleanup_errors=True
    ) as root:
        area = Area.at(Path(root), mounted=level == "bubblewrap")
        options |= {
            "root": area.inside(os.sep),
            "lent": {name: area.expose(path.parent) / path.name for name, path in (lent or {}).items()},
            "temp": (temp := history.task.temp or tempfile.gettempdir()),
        }

        def bind(run: Path, wanted: dict[int, Path]) -> RunBinding:
            exposed = {place: area.expose(path.parent) / path.name for place, path in wanted.items()}
            return binding(area.expose(run), history, "replay", ReplayOptions(originals=exposed, **options))

        bound = bind(folder, found)
        others = {
            run: bind(run, originals.find(manifest.read(run), run, directory, data)) for run in siblings
        }
        hidden = {str(directory), str(folder), os.getcwd()} | {e.name for e in entries if _is_data(e)}
        readable = system_paths.software(hidden)
        if (
            level == "landlock" and not siblings
        ):  # a C library that is given an absolute path goes to the original
            readable += _unchanged_originals(entries)
        sandbox = Sandbox(level, Path(area.scratch.prefix), readable, aliases=area.aliases)
        environment = {
            **(policy.withheld_variables() if is_sandboxed else {}),
            **area.environment(temp, history.task.home or os.path.expanduser("~")),
        }
        with contextlib.closing(ChildKernel(Path(os.sep), sandbox, environment)) as kernel:
            kernel.attach(bound)
            left_out = escapes.by_cell(entries, history) if level == "none" else {}
            yield Replay(
                history,
                kernel,
                level,
                area.scratch,
                {entries[place].name: path for place, path in found.items()},
                left_out,
                others,
            )


def _is_data(entry: manifest.Input) -> bool:
    return entry.kind in ("file", "written") and not entry.name.endswith((".py", ".so"))


def _unchanged_originals(entries: Sequence[manifest.Input]) -> list[str]:
    files = {entry.name: entry.sha256 for entry in reversed(entries) if entry.kind == "file" and entry.stored}
    return [name for name, digest in files.items() if manifest.sha256(Path(name)) == digest][:1000]
