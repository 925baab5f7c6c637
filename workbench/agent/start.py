"""Starting and resuming a run: the setup and cleanup around the agent loop."""

import contextlib
import importlib
import secrets
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from workbench import settings
from workbench.agent import environment, kernel_pool
from workbench.agent.controls import Controls
from workbench.agent.kernel_pool import KernelHandle
from workbench.agent.loop import Loop, ending_for
from workbench.agent.previews.named import previews
from workbench.agent.replay import rebuild
from workbench.agent.result import Run
from workbench.calls import recorder
from workbench.calls.usage import Budget
from workbench.errors import UsageError, WorkbenchError
from workbench.kernel.interface import CellCallbacks, RunBinding
from workbench.kernel.outputs import Outcome
from workbench.kernel.sandbox import policy
from workbench.runs import derived_files, events, folders, journal
from workbench.runs.events import Limits
from workbench.runs.folders import REPORT_HTML, REPORT_TEXT
from workbench.runs.history import History
from workbench.runs.journal import Journal
from workbench.runs.run_model import RunModel
from workbench.tools import registry, toolbox

_REPORTABLE = (*events.FINAL, "abort_iterations")
_KILLED = "The run was cut off while this cell ran, so what the cell did to the variables is undone."


def start(
    task: events.Started,
    run_model: RunModel,
    controls: Controls,
    output_dir: str | Path = folders.DEFAULT_OUTPUT,
    follows: Path | None = None,
    keep_kernel: bool = False,
) -> Run:
    """Run `task`, which says what the user chose; what the surroundings hold is filled in here."""
    refuse_nesting()
    directory = Path(task.directory or ".").resolve()
    if task.sandbox:
        policy.check(directory)
    with kernel_pool.lease(task.kernel, directory) as lease:
        lease.keep = keep_kernel
        remarks = []
        removed: tuple[str, ...] = ()
        if follows:
            with Journal(follows) as earlier:
                _recover_after_kill(earlier)
                folder = folders.create(output_dir, follows)
        else:
            folder = folders.create(output_dir)
        if task.sandbox:
            lease.sandbox(directory, folder, task)
        if follows and task.keeps_variables:
            remarks = restore(lease, follows, earlier.history, controls)
        else:
            removed = lease.clear()
        lease.kernel.attach(_recording(folder, directory, run_model, task))
        variables = tuple(lease.kernel.describe_variables(task.task))
        lease.kernel.warm_up()
        if task.force_report and task.kernel == "child":
            importlib.import_module("nbconvert")  # for the report, while the kernel starts
        found = {
            "directory": str(directory),
            "watched": sys.platform == "linux",
            "home": str(Path.home()),
            "temp": tempfile.gettempdir(),
            "seed": secrets.randbelow(2**31)
            if run_model.plays is None
            else journal.read(run_model.plays).task.seed,
            "approval": controls.approve is not None,
            "variables": variables,
            "files": environment.files(directory, task.task, folder.parent),
            "own_tools": tuple(t.name for t in registry.own_tools() if t.effect != "none"),
            "stand_ins": tuple(filter(None, (settings.setting("WORKBENCH_STAND_INS") or "").split(","))),
            "removed": removed,
            "packages": environment.packages(),
            "libraries": environment.libraries(),
            # Nothing is read unasked where cells need approval, nor for a recorded model, which would not look.
            "previews": ()
            if controls.approve or run_model.plays
            else previews(directory, f"{task.task}\n{task.background}", folder.parent),
        }
        with Journal(folder, task.model_copy(update=found)) as log, _listeners_attached(log, controls):
            _work(log, lease, run_model, controls, lambda: remarks)
            _report(log, run_model, log.history.limits.budget, controls)
            return Run.of(folder, log.history, lease.take_replaced(folder))


def resume(folder: Path, controls: Controls, model: str | None = None, **limits: Any) -> Run:
    """Go on from where the journal ends. A run that is over only gets the report that it still lacks."""
    refuse_nesting()
    with Journal(folder) as log, _listeners_attached(log, controls):
        history = log.history
        _recover_after_kill(log)
        allowed = Limits.model_validate({**_extended(history).model_dump(), **limits})
        if history.concluded:
            if not (folder / REPORT_HTML).exists() and derived_files.wants_report(log):
                _report(log, RunModel(model or history.model), allowed.budget, controls)
            return Run.of(folder, history)
        run_model = RunModel(model or history.model)
        directory = Path(history.directory) if Path(history.directory).is_dir() else Path.cwd()
        sandbox = policy.is_wanted(history.task.sandbox)
        with kernel_pool.lease("child" if sandbox else history.task.kernel, directory) as lease:
            if sandbox:
                lease.sandbox(directory, folder, history.task)
            moved = "" if str(directory) == history.directory else str(directory)
            log.append(events.Resumed(model=run_model.reference, limits=allowed, directory=moved))
            for stale in (REPORT_HTML, REPORT_TEXT):  # they tell of an ending that no longer holds
                (folder / stale).unlink(missing_ok=True)

            def prepare() -> list[str]:
                remarks = restore(lease, folder, history, controls, wholly=True)
                lease.kernel.attach(_recording(folder, directory, run_model, history.task))
                return remarks

            _work(log, lease, run_model, controls, prepare)
            _report(log, run_model, allowed.budget, controls)
            return Run.of(folder, history, lease.take_replaced(folder))


def restore(
    lease: KernelHandle, folder: Path, history: History, controls: Controls, wholly: bool = False
) -> list[str]:
    """Give the kernel the run's variables, by replay unless it still has them. Returns what must be told.

    Without `wholly`, variables that the user has deleted are left so.
    """
    if lease.has_variables_of(folder, history, wholly):
        return []
    lease.holds = None
    lease.kernel.forget()
    if not (history.cells or history.task.branched_from):
        return []
    remarks = rebuild.rebuild(lease.kernel, folder, history, CellCallbacks(stop=controls.stop))
    lease.holds = (folder, len(history.cells))
    return remarks


def refuse_nesting() -> None:
    if recorder.in_run():
        raise UsageError("A run's cell cannot start or resume another run. Do the work in cells of this one.")


def _recording(folder: Path, directory: Path, run_model: RunModel, task: events.Started) -> RunBinding:
    words = f"{task.task}\n{task.background}"
    return RunBinding(
        folder,
        "record",
        directory,
        toolbox.supplier(isolated=policy.is_wanted(task.sandbox)),
        run_model.reference,
        run_model.plays,
        words,
    )


@contextlib.contextmanager
def _listeners_attached(log: Journal, controls: Controls) -> Iterator[None]:
    folders.remember(log.folder)
    # On any thread, the run's own printing and files must not be taken for a cell's.
    with recorder.using(None):
        derived_files.mirror(log)
        with controls.watch(log):
            yield


def _recover_after_kill(log: Journal) -> None:
    """Close what a killed process left open."""
    cells = log.history.cells
    if cells and cells[-1].outcome is None:
        derived_files.finish_cell(log, Outcome(status="interrupted", error=_KILLED))
    derived_files.count_spending(log)


def _extended(history: History) -> Limits:
    """The run's limits, with each cap that it has reached granted once more."""
    limits, first, usage = history.limits, history.task.limits, history.usage
    more: dict[str, Any] = {}
    if history.ending and history.ending.result == "abort_iterations":
        more["max_cells"] = limits.max_cells + first.max_cells
    if history.ending and Budget(tokens=limits.token_budget).exceeded_by(usage):
        more["token_budget"] = usage.total_tokens + (first.token_budget or limits.token_budget or 0)
    if history.ending and Budget(cost=limits.max_cost).exceeded_by(usage):
        more["max_cost"] = usage.known_cost + (first.max_cost or limits.max_cost or 0)
    return limits.model_copy(update=more)


def _work(
    log: Journal,
    lease: KernelHandle,
    run_model: RunModel,
    controls: Controls,
    prepare: Callable[[], list[str]],
) -> None:
    """However the loop ends, the journal says how."""
    cells = log.history.cells
    try:
        for text in prepare():
            log.append(events.Remark(author="workbench", text=text))
        lease.holds = (log.folder, len(cells))
        ending = Loop(log, lease.kernel, run_model, controls).run()
    except (Exception, KeyboardInterrupt) as error:
        ending = ending_for(error)
    if lease.holds:
        lease.holds = (log.folder, len(cells)) if not cells or cells[-1].outcome else None
    _recover_after_kill(log)
    log.append(ending)


def _report(log: Journal, run_model: RunModel, budget: Budget, controls: Controls) -> None:
    assert log.history.ending
    if log.history.ending.result not in _REPORTABLE or not derived_files.wants_report(log):
        return
    try:
        derived_files.write_report(log, run_model, budget, controls.stop)
    except (WorkbenchError, KeyboardInterrupt) as error:
        stopped = isinstance(error, KeyboardInterrupt)
        text = f"The report is not finished. {'It was stopped.' if stopped else error} Resume the run to write it."
        log.append(
            events.Remark(author="workbench", text=text, error="Stopped" if stopped else type(error).__name__)
        )
