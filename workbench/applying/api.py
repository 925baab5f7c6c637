"""`apply`: it plans the work, shares it out, and tabulates what comes back."""

import contextlib
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent import futures
from pathlib import Path
from typing import Any

import filelock

from workbench.agent import start
from workbench.agent.controls import confirm_at_keyboard
from workbench.applying import items as inputs
from workbench.applying import table
from workbench.applying.analysis import Analysis
from workbench.applying.items import Item
from workbench.applying.jobs import ApplyJob
from workbench.applying.table import Application, Row
from workbench.calls.usage import Usage
from workbench.errors import RunBusy, UsageError
from workbench.evaluation import attempts, executors, records
from workbench.evaluation.api import show_progress
from workbench.evaluation.batch import Progress
from workbench.kernel.inputs import manifest
from workbench.kernel.sandbox import policy
from workbench.runs import folders, results
from workbench.runs.run_model import RunModel
from workbench.text import count

MAX_WORKERS = 256
_LARGEST_JOB = 25  # items for one kernel
_DASK_JOBS = 16  # at least, since a cluster may grow
_POLL_SECONDS = 0.2
_HALT_SECONDS = 15.0


def apply(
    folder: str | Path,
    files: str | Path | Iterable[Any] | Mapping[Any, Any],
    *,
    input: str | None = None,
    workers: int = 1,
    scheduler: Any = None,
    results_dir: str | Path | None = None,
    yes: bool | Callable[[str], bool] = False,
    model: str | None = None,
    progress: Callable[[Progress], None] | None = None,
    stop: threading.Event | None = None,
    quiet: bool = False,
) -> Application:
    """Run the cells that a run's results need on other data, and return a row of results for each file.

    Each is a run of its own, made in an isolated copy, so none of your files changes. No model takes a turn.
    Called again, it does only the files that are new, changed, failed or not yet done.

    Args:
        folder: the run's folder.
        files: files, folders or patterns. For a variable, also tables, arrays or other values. A dict names them.
        input: the run's file or variable that they replace. It can be left out if there is only one.
        workers: how many files are done at once.
        scheduler: a Dask scheduler's address, a cluster or a client, to do them there instead.
        results_dir: where the table and the runs are kept. By default, beside the run's folder.
        yes: allow the cells' own calls to models and services, which are live. A function is asked the question.
        model: the model for those calls, if not the run's.
        progress: called with the counts `total` and `finished`, as files end.
        stop: set it, from another thread, to end early. What is finished is kept.
        quiet: show no progress.
    """
    start.refuse_nesting()
    if type(workers) is not int or not 1 <= workers <= MAX_WORKERS:
        raise UsageError(f"workers={workers!r} cannot be used. Give a whole number from 1 to {MAX_WORKERS}.")
    analysis = Analysis.of(folders.locate(folder), input)
    source, name, digest = analysis.folder, analysis.name, analysis.digest
    if sandbox := policy.is_wanted(any(task.sandbox for task in analysis.history.tasks)):
        policy.check()
    model = RunModel(model).reference if model else None
    items = inputs.collect(analysis, files)
    short = Path(name).name if Path(name).is_absolute() else name
    usual = source.with_name(f"{source.name}-applied-{inputs.plain_name(short)[-60:]}")
    root = Path(results_dir or usual).expanduser().resolve()
    rows = {item.run: Row.of(root, item) for item in items if item.run}
    left = list({item.run: item for item in items if item.run and rows[item.run].status != "ok"}.values())
    allows_calls = _allowed(analysis, len(left), yes)
    with _locked(root), contextlib.ExitStack() as stack:
        given = {item.key: item for item in items}
        stored = list(
            ({item.key: item for item in table.stored_items(root, source, name, digest)} | given).values()
        )
        rows |= {item.run: Row.of(root, item) for item in stored if item.run and item.run not in rows}
        for item in left:
            (root / table.RUNS / item.run / table.FINISHED).unlink(missing_ok=True)
            rows[item.run] = Row(item.label, table.NOT_RUN)
        table.save(root, source, name, digest, stored, _tabulate(analysis, stored, rows))
        listeners = [
            *([progress] if progress else []),
            *([] if quiet else [stack.enter_context(show_progress("file"))]),
        ]
        stopped = ""
        if left:
            pool = stack.enter_context(
                executors.local(workers) if scheduler is None else executors.on_dask(scheduler)
            )
            shared = {} if scheduler is None else executors.environment()
            jobs = [
                ApplyJob(root, source, name, part, sandbox, allows_calls, model, shared)
                for part in _shares(left, workers if scheduler is None else _DASK_JOBS)
            ]
            stopped = _Watch(root, items, rows, listeners).run(pool, jobs, stop or threading.Event())
        whole = _tabulate(analysis, stored, rows)
        table.save(root, source, name, digest, stored, whole)
    by_key = {item.key: row for item, row in zip(stored, whole, strict=True)}
    own = [Row(**{**vars(by_key[item.key]), "file": item.label}) for item in items]
    ran = sum(rows[item.run].status != table.NOT_RUN for item in left)
    return Application(root, own, ran, stopped, tuple(results.current(analysis.history)), analysis.doubts)


def _allowed(analysis: Analysis, left: int, yes: bool | Callable[[str], bool]) -> bool:
    if yes is True or not (left and (calls := analysis.calls)):
        return yes is True
    question = (
        f"The cells call a model or service ({', '.join(calls)}). "
        f"These calls will be live, and may be paid for, for each of {count(left, 'file')}."
    )
    if not (yes if callable(yes) else confirm_at_keyboard)(question):
        raise UsageError(f"{question} To allow that, pass yes=True, or --yes.")
    return True


@contextlib.contextmanager
def _locked(root: Path) -> Iterator[None]:
    if (root / table.CSV_NAME).exists() and not (root / table.RUNS).is_dir():
        raise UsageError(
            f"{root} has a {table.CSV_NAME} of its own, which would be lost. Choose another folder."
        )
    try:
        (root / table.RUNS).mkdir(parents=True, exist_ok=True)
        held = filelock.FileLock(root / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise RunBusy(
            f"An analysis is still being applied in {root}. Wait for it, or stop it first."
        ) from None
    except OSError as error:
        raise UsageError(
            f"The results cannot be kept in {root}: {error.strerror}. Choose another folder."
        ) from None
    with held:
        (root / records.HALT).unlink(missing_ok=True)
        yield


def _shares(items: list[Item], workers: int) -> list[tuple[Item, ...]]:
    parts = min(len(items), workers * math.ceil(len(items) / (workers * _LARGEST_JOB)))
    return [tuple(items[part::parts]) for part in range(parts)]


def _tabulate(analysis: Analysis, items: list[Item], rows: dict[str, Row]) -> list[Row]:
    found = [rows[item.run] if item.run else Row(item.label, item.problem) for item in items]
    first, digest = results.current(analysis.history), analysis.input.sha256

    def is_other_data(row: Row) -> bool:
        return bool(digest and row.folder and digest not in (e.sha256 for e in manifest.read(row.folder)))

    return table.flagged(found, first, [is_other_data(row) for row in found])


class _Watch:
    """Waits for the jobs, and fills in `rows` as their runs appear."""

    def __init__(
        self, root: Path, items: list[Item], rows: dict[str, Row], listeners: list[Callable[[Progress], None]]
    ) -> None:
        self._root, self._items, self._rows, self._listeners = root, items, rows, listeners
        self._reason = ""
        self._patience = math.inf

    def run(self, pool: executors.Workers, jobs: list[ApplyJob], stop: threading.Event) -> str:
        """Returns why it ended early, if it did."""
        running: dict[futures.Future[None], list[Item]] = {}
        try:
            self._report()
            running = {pool.submit(job): list(job.items) for job in jobs}
            while running and time.monotonic() < self._patience and pool.connected():
                try:
                    if stop.is_set():
                        self._halt("It was stopped.", running)
                    self._collect(running)
                except KeyboardInterrupt:
                    stop.set()
        finally:
            if running:
                self._halt("The connection to the workers was lost.", running)
        is_whole = all(self._rows[item.run].status != table.NOT_RUN for job in jobs for item in job.items)
        return "" if is_whole else self._reason or "A worker gave up its files."

    def _collect(self, running: dict[futures.Future[None], list[Item]]) -> None:
        futures.wait(running, _POLL_SECONDS, futures.FIRST_COMPLETED)
        ended, changed = [future for future in running if future.done()], False
        for waiting in running.values():
            while waiting and (self._root / table.RUNS / waiting[0].run / table.FINISHED).exists():
                item = waiting.pop(0)
                self._rows[item.run] = Row.of(self._root, item)
                changed = True
        for future in ended:
            if not future.cancelled() and (error := future.exception()):
                self._halt(f"A worker failed: {error}", running)
            self._rows |= {item.run: Row.of(self._root, item) for item in running.pop(future)}
        if changed:
            self._report()

    def _halt(self, reason: str, running: Iterable[futures.Future[None]]) -> None:
        if not self._reason:
            self._reason, self._patience = reason, time.monotonic() + _HALT_SECONDS
            attempts.halt(self._root, reason)
            for future in running:
                future.cancel()

    def _report(self) -> None:
        rows = [self._rows.get(item.run) or Row(item.label, item.problem) for item in self._items]
        counts = Counter(
            "ok" if row.status == "ok" else "failed" for row in rows if row.status != table.NOT_RUN
        )
        usage = Usage().plus(spend for row in rows for spend in row.usage.models)
        for listener in self._listeners:
            listener(Progress(self._root, len(rows), counts.total(), dict(counts), usage))
