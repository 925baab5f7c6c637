"""One worker's share of the items. They run in forks of one isolated kernel, which has made the imports."""

import contextlib
import dataclasses
import os
import shutil
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.agent import environment as surroundings
from workbench.agent.replay import escapes, replayer
from workbench.applying import staging, table
from workbench.applying.analysis import Analysis
from workbench.applying.items import Item
from workbench.applying.staging import Step
from workbench.calls import recorder
from workbench.calls.recorder import Recorder
from workbench.calls.usage import Usage
from workbench.errors import Stopped, UsageError, WorkbenchError
from workbench.evaluation import records
from workbench.kernel.inputs import manifest
from workbench.kernel.interface import CellRequest
from workbench.kernel.outputs import Outcome, Output
from workbench.kernel.polling import polling
from workbench.kernel.replay import live_calls
from workbench.kernel.replay.scratch import Scratch
from workbench.kernel.sandbox.call_server import CallServer
from workbench.runs import derived_files, events, results
from workbench.runs.history import History
from workbench.runs.journal import Journal
from workbench.tools import registry

_POLL_SECONDS = 0.1
_NOT_ALLOWED = "The cell calls a model or service, which was not allowed. Pass yes=True, or --yes."


@dataclass(frozen=True)
class ApplyJob:
    root: Path
    source: Path
    input: str
    items: tuple[Item, ...]
    sandbox: bool
    allows_calls: bool
    model: str | None
    environment: dict[str, str]

    @property
    def manifest(self) -> Path:
        return self.root / table.FILE_NAME

    def perform(self, environment: dict[str, str]) -> None:
        """The kernel needs no settings, since this process makes its calls."""
        stop = threading.Event()

        def look_for_halt() -> None:
            if (self.root / records.HALT).exists():
                stop.set()

        look_for_halt()
        if stop.is_set():
            return
        with polling(look_for_halt, _POLL_SECONDS, "workbench-halt"), contextlib.suppress(Stopped):
            _Worker(self, stop).run()


class _Worker:
    def __init__(self, job: ApplyJob, stop: threading.Event) -> None:
        self._job, self._stop = job, stop
        self._analysis = Analysis.of(job.source, job.input)
        history, first = self._analysis.history, self._analysis.cells[0]
        opening = next(cell for cell in history.cells if cell.task is first.task)
        self._task = events.Started(
            **history.task.model_dump(include={"home", "temp", "watched", "stand_ins"}),
            task="",
            model=job.model or history.model,
            directory=first.directory,
            seed=first.task.seed + opening.number - 1,  # so that the first cell is seeded as in the run
            limits=history.limits,
            sandbox=job.sandbox,
            own_tools=tuple(sorted({name for task in history.tasks for name in task.own_tools})),
            packages=surroundings.packages(),
            applied_from=str(job.source),
        )

    def run(self) -> None:
        staged: dict[Path, tuple[Item, list[Step]]] = {}
        for item in self._job.items:
            folder = self._job.root / table.RUNS / item.run
            try:
                staged[folder] = item, staging.stage(self._analysis, item, folder)
            except (WorkbenchError, OSError) as error:
                with self._journal(folder, item) as log:
                    log.append(_failure(str(error)))
        history = History(self._task)
        history.cells = self._analysis.history.cells
        with replayer.isolated(self._job.source, history, siblings=list(staged)) as replay:
            if unsafe := replay.left_out.keys() & {cell.number for cell in self._analysis.cells}:
                raise UsageError(
                    f"Cell {min(unsafe)} would change {replay.left_out[min(unsafe)]}. Install bubblewrap to apply it."
                )
            name = self._analysis.input.name
            if replay.isolation != "bubblewrap" and escapes.reads_original(name, self._analysis.cells):
                raise UsageError(
                    f"The cells give the absolute path of {name}, and use a library that might open it in place "
                    "of each new file. Install bubblewrap, or branch the run to use a relative path."
                )
            replay.kernel.start()
            with self._serving(replay.scratch) as server:
                for folder, (item, steps) in staged.items():
                    with _cleared_afterwards(replay.scratch) as appeared:
                        ran = self._run_cells(replay, server, folder, steps)
                        _note_written(folder, replay.scratch, appeared(), len(ran))
                        with self._journal(folder, item, replay.scratch.mirror) as log:
                            _write(log, steps, ran)

    @contextlib.contextmanager
    def _serving(self, scratch: Scratch) -> Iterator[CallServer]:
        def refuse(*_: Any, **__: Any) -> None:
            raise UsageError(_NOT_ALLOWED)

        def find_tool(name: str) -> Callable[..., Any] | None:
            if name == live_calls.BEGIN_CELL:
                return server.recorder.begin_cell
            if self._job.allows_calls or name.startswith(f"{recorder.__name__}:"):
                return registry.for_sandbox(scratch.mirror(self._task.directory), name)
            return refuse

        server = CallServer(scratch.mirror(live_calls.SOCKET), find_tool)
        with server.serving():
            yield server

    def _run_cells(
        self, replay: replayer.Replay, server: CallServer, folder: Path, steps: list[Step]
    ) -> list[tuple[list[Output], Outcome]]:
        task, limits = self._task, self._task.limits
        model = None if task.model.startswith("recorded:") else task.model
        server.recorder = calls = Recorder(folder, model=model)
        calls.limit(limits.budget, Usage())
        requests = [
            CellRequest(number, step.code, limits.cell_timeout, budget=limits.budget)
            for number, step in enumerate(steps, 1)
        ]
        requests[0] = dataclasses.replace(requests[0], seed=task.seed + 1, directory=Path(task.directory))
        may_fail = [number for number, step in enumerate(steps, 1) if step.may_fail]
        try:
            replay.kernel.attach(replay.siblings[folder])
            reply = replay.kernel.run_forked(
                requests, live_calls.LiveCalls(), may_fail, limits.cell_timeout * len(steps), self._stop
            )
        except WorkbenchError as error:
            reply = {"problem": str(error)}
        finally:
            calls.stop.set()
        ran = [
            ([Output(**output) for output in cell["outputs"]], Outcome(**cell["outcome"]))
            for cell in reply.get("cells", ())
        ]
        if problem := reply.get("problem"):
            lost = Outcome(status="died", error="Its output was lost with the process.")
            ran += [([], lost)] * (min(calls.cell, len(steps)) - 1 - len(ran))
            ran = [*ran[: len(steps) - 1], ([], Outcome(status="died", error=problem))]
        return ran

    @contextlib.contextmanager
    def _journal(self, folder: Path, item: Item, locate: Callable[[str], Path] = Path) -> Iterator[Journal]:
        words = (
            f"The analysis of {self._job.source.name}, with {item.label} in place of {self._analysis.name}"
        )
        with Journal(
            folder, events.Started(**{**self._task.model_dump(exclude={"time"}), "task": words})
        ) as log:
            derived_files.mirror(log, locate)
            yield log
        (folder / table.FINISHED).touch()


def _write(log: Journal, steps: list[Step], ran: list[tuple[list[Output], Outcome]]) -> None:
    for number, (step, (outputs, outcome)) in enumerate(zip(steps, ran, strict=False), 1):
        log.append(events.CellStarted(cell=number, code=step.code, thought=step.thought))
        for output in outputs:
            log.append(events.CellShowed(cell=number, output=output))
        notices = (*step.gaps, *outcome.withheld, *outcome.notices)
        derived_files.finish_cell(log, outcome.model_copy(update={"notices": notices, "withheld": ()}))
    if outcome.status != "ok" and not (step.may_fail and len(ran) == len(steps) and not outcome.cut_short):
        withheld = [text for _, each in ran for text in each.withheld]
        where = f"cell {step.origin}" if step.origin else "loading it"
        return log.append(_failure(" ".join([f"{where} failed: {outcome.error}", *withheld[:1]])))
    template = "\n\n".join(f"`{name}`: {{{{{name}}}}}" for name in results.current(log.history))
    summary = results.place(template, log.history).text or "The cells ran, and named no result."
    return log.append(events.Ended(result="done", summary=summary, template=template))


def _failure(text: str) -> events.Ended:
    return events.Ended(result="abort_impossible", summary=text, error="NotApplied")


@contextlib.contextmanager
def _cleared_afterwards(scratch: Scratch) -> Iterator[Callable[[], list[Path]]]:
    """Yields what lists the paths that have since appeared in the copy. The next item must find none of them."""

    def paths() -> set[Path]:
        found = set()
        for top, folders, files in os.walk(scratch.prefix):
            folders[:] = [
                name for name in folders if Path(top, name) != scratch.mirror(live_calls.SOCKET).parent
            ]
            found |= {Path(top, name) for name in (*folders, *files)}
        return found

    before = paths()

    def appeared() -> list[Path]:
        return sorted(paths() - before)

    yield appeared
    for path in appeared():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _note_written(folder: Path, scratch: Scratch, appeared: list[Path], last: int) -> None:
    """The first run's list of written files, which the folder starts with, lacks those whose names follow the data."""
    entries = [entry for entry in manifest.read(folder) if entry.cell <= last]
    known = {os.path.join(e.name, name) for e in entries for name in e.entries or ()} | {
        e.name for e in entries
    }
    names = (scratch.as_recorded(str(path)) for path in appeared if path.is_file() and not path.is_symlink())
    written = [manifest.Input(last, "written", n) for n in names if n not in known and "__pycache__" not in n]
    manifest.write(folder, [*entries, *written])
