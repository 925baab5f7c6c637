"""One attempt at one task, from its files to its result. The same code runs in a thread and on a Dask worker.

A job holds no gold answer, so none reaches a worker.
"""

import contextlib
import itertools
import shutil
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import filelock

from workbench.agent.replay import verification
from workbench.errors import FormatError, Stopped
from workbench.evaluation import exports, records
from workbench.evaluation.records import Attempt, Result, Settings
from workbench.files import write_atomically
from workbench.kernel.child import notebook_runner
from workbench.kernel.child.notebook_runner import Execution
from workbench.runs import derived_files, events, journal, numbers, report, results
from workbench.runs.events import FINAL
from workbench.runs.history import History
from workbench.runs.journal import Journal
from workbench.text import shorten

_ITS_OWN_ENDINGS = (*FINAL, "abort_iterations", "abort_budget")


@dataclass(frozen=True)
class AttemptJob:
    attempt: Attempt
    settings: Settings
    notebook: Path
    parameters: dict[str, Any]
    files: tuple[Path, ...]
    environment: dict[str, str]
    astabench: bool

    @property
    def manifest(self) -> Path:
        return self.attempt.root / records.MANIFEST

    def perform(self, environment: dict[str, str]) -> None:
        perform(replace(self, environment=environment))

    def halted(self) -> bool:
        return (self.attempt.root / records.HALT).exists()


def halt(root: Path, reason: str) -> None:
    """Have every worker stop, on whatever host. The first reason stands."""
    if not (root / records.HALT).exists():
        write_atomically(root / records.HALT, reason)


def perform(job: AttemptJob) -> None:
    """Leave the attempt's `result.json`, unless the batch is halted first. Doing it twice does no harm."""
    attempt = job.attempt
    with contextlib.suppress(Stopped), _attempt_lock(job):
        if attempt.result():
            return
        began, worked = time.monotonic(), _seconds_worked(attempt)
        _copy_input_files(attempt, job.files)
        limits = notebook_runner.Limits(job.settings.task_timeout, job.settings.max_memory, job.halted)
        execution = notebook_runner.execute(
            job.notebook, attempt.notebook, job.parameters, attempt.work, job.environment, limits
        )
        if execution.cut == "halt":
            return
        result = _conclude(job, execution)
        result.seconds = round(worked + time.monotonic() - began, 2)
        result.write(attempt.result_file)
        if result.error in records.FATAL:
            halt(attempt.root, result.summary)


@contextlib.contextmanager
def _attempt_lock(job: AttemptJob) -> Iterator[None]:
    """A worker that Dask has given up for lost may still be at work, so wait for it."""
    while not job.halted():
        job.attempt.folder.mkdir(parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(job.attempt.folder / ".lock").acquire(timeout=1)
        except filelock.Timeout:
            continue
        with held:
            yield
        return
    raise Stopped


def _copy_input_files(attempt: Attempt, files: tuple[Path, ...]) -> None:
    """Copies, not links, so that no attempt can change what another is given."""
    if attempt.work.is_dir():
        return
    partial = attempt.folder / ".work"
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    for path in files:
        (shutil.copytree if path.is_dir() else shutil.copyfile)(path, partial / path.name)
    partial.rename(attempt.work)


def _seconds_worked(attempt: Attempt) -> float:
    """The time that went into the run before it was cut off."""
    with contextlib.suppress(FormatError):
        if folder := attempt.run_folder():
            steps = itertools.pairwise(journal.read(folder).events)
            return sum(
                (b.time - a.time).total_seconds() for a, b in steps if not isinstance(b, events.Resumed)
            )
    return 0.0


def _conclude(job: AttemptJob, execution: Execution) -> Result:
    folder = job.attempt.run_folder()
    if folder is None:
        result = _ending(job.settings, execution, None)
        exports.write(job.attempt, result, None, job.astabench, [])
        return result
    with Journal(folder) as log:
        derived_files.count_spending(log)  # that of a cell which was killed
    history = log.history
    result = _ending(job.settings, execution, history)
    result.run = folder.relative_to(job.attempt.folder.resolve()).as_posix()
    result.spends, result.stand_ins = history.usage.models, history.task.stand_ins
    tables: list[exports.Artifact] = []
    if history.drafts or result.result == "done":
        report.render(folder, history)
    if result.result == "done":
        result.numbers, result.traced = _traced(history)
        result.verified = False
        with _stop_for(job) as stop, contextlib.suppress(Stopped):
            # With no cell, there is nothing for a replay to bear out.
            result.verified = bool(history.cells) and verification.verify(folder, stop=stop).ok
            tables = exports.tables(folder, history, stop) if job.astabench and history.cells else []
        if stop.is_set() and job.halted():
            raise Stopped
    exports.write(job.attempt, result, history, job.astabench, tables)
    return result


def _ending(settings: Settings, execution: Execution, history: History | None) -> Result:
    ending = history.ending if history else None
    if execution.cut and not (ending and ending.result in _ITS_OWN_ENDINGS):
        if execution.cut == "time" and history and (waited := _waited(history)) > settings.task_timeout / 2:
            summary = (
                f"The model had given no reply for {waited:.0f} s when task_timeout ran out. "
                "Its provider may be limiting requests: use fewer workers, or try again later."
            )
            return Result(result="abort_model_error", summary=summary, error="Unavailable", settings=settings)
        if execution.cut == "time":
            summary = f"The task ran past task_timeout={settings.task_timeout:g} s."
            return Result(result="abort_took_too_long", summary=summary, settings=settings)
        summary = f"The task used more memory than max_memory={settings.max_memory:g} GB."
        return Result(result="abort_memory", summary=summary, settings=settings)
    if execution.error and not execution.cut:
        return broken(settings, execution.error)
    if history and ending:
        unrounded = results.place(ending.template, history, unrounded=True).text
        return Result(
            result=ending.result,
            summary=ending.summary,
            error=ending.error,
            settings=settings,
            unrounded=unrounded,
        )
    if history:
        return broken(settings, "The notebook ended before its run did.")
    return Result(result="done", summary=shorten(execution.last_output, 10_000), settings=settings)


def _waited(history: History) -> float:
    """For how many seconds an unfinished run has been waiting for its model, and not for a cell."""
    if history.ending or (history.cells and history.cells[-1].outcome is None):
        return 0.0
    return time.time() - history.events[-1].time.timestamp()


def broken(settings: Settings, problem: str) -> Result:
    return Result(
        result="abort_python_error", summary=problem, error=problem.partition(":")[0], settings=settings
    )


def _traced(history: History) -> tuple[int, float | None]:
    """How many numbers the run claims, and the share that cells computed. Those from the task are no claims."""
    claimed = [n for n in numbers.check(history) if n.status != "stated" or n.cell is not None]
    computed = sum(number.status in ("placed", "computed") for number in claimed)
    return len(claimed), computed / len(claimed) if claimed else None


@contextlib.contextmanager
def _stop_for(job: AttemptJob) -> Iterator[threading.Event]:
    """An event that is set if the batch is halted, or replaying takes longer than the task itself may."""
    stop, over = threading.Event(), threading.Event()
    deadline = time.monotonic() + max(2 * job.settings.task_timeout, 120)

    def watch() -> None:
        while not over.wait(0.25):
            if job.halted() or time.monotonic() > deadline:
                stop.set()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield stop
    finally:
        over.set()
