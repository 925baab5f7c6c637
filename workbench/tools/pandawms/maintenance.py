"""Refreshes the stored error reports periodically, until a given process exits."""

import contextlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from workbench.calls import log, recorder
from workbench.errors import ServiceError, UsageError
from workbench.tools import cache
from workbench.tools.pandawms.api import error_reports
from workbench.tools.pandawms.monitor.client import Monitor
from workbench.tools.pandawms.monitor.records import Listing
from workbench.tools.pandawms.references import count

_POLL_SECONDS = 0.5
_RETRY_SECONDS = 120


def maintain(
    pid: int | None = None, cache_dir: str | Path | None = None, *, once: bool = False, force: bool = False
) -> Iterator[tuple[int, Listing | ServiceError]]:
    """Refresh each error report when it is due, and yield its hours with the report or with why it failed.

    Args:
        pid: end when this process does. With none, go on until interrupted.
        cache_dir: where the reports go. `errors` finds them there.
        once: refresh what is due, and end.
        force: begin by refreshing every report, due or not.
    """
    monitor = Monitor()
    alive = (lambda: True) if pid is None else _watch(count(pid, "The process id", 1, 2**31 - 1))
    folder = Path(cache_dir).expanduser().absolute() if cache_dir else monitor.cache.folder
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Give a folder for the reports.")
    due = {hours: 0 if force else _seconds_left(monitor, folder, hours) for hours in error_reports.PERIODS}
    due = {hours: time.monotonic() + seconds for hours, seconds in due.items()}
    _tidy(monitor, folder)
    while once or alive():
        for hours in [hours for hours, moment in due.items() if moment <= time.monotonic()]:
            outcome = _refresh(monitor, folder, hours)
            pause = _RETRY_SECONDS if isinstance(outcome, ServiceError) else error_reports.PERIODS[hours]
            due[hours] = time.monotonic() + pause
            _tidy(monitor, folder)
            yield hours, outcome
            if not (once or alive()):
                break
        if once:
            return
        recorder.wait(_POLL_SECONDS)
    log.info(f"process {pid} is not running, so maintenance ends")


def _watch(pid: int) -> Callable[[], bool]:
    import psutil

    try:
        process = psutil.Process(pid)  # it notices if the id passes to another process
    except psutil.NoSuchProcess:
        return lambda: False

    def alive() -> bool:
        try:
            return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
        except psutil.NoSuchProcess:
            return False

    return alive


def _seconds_left(monitor: Monitor, folder: Path, hours: int) -> float:
    stored = cache.load(error_reports.report_path(folder, monitor, hours))
    return error_reports.PERIODS[hours] - stored[1] if stored and stored[1] >= 0 else 0


def _refresh(monitor: Monitor, folder: Path, hours: int) -> Listing | ServiceError:
    path = error_reports.report_path(folder, monitor, hours)
    try:
        report = error_reports.fetch_report(monitor, hours, None)
    except ServiceError as error:
        return error  # the old report stays, and shows its age
    cache.save(path, report)
    return error_reports.as_listing(report, [])


def _tidy(monitor: Monitor, folder: Path) -> None:
    """Say where the reports are, and remove stale files. Ours are known by both name and content."""
    monitor.cache.put("reports", "folder", str(folder))
    cache.prune()
    for path in folder.glob("errors-*.json"):
        stored = cache.load(path) if error_reports.REPORT_NAME.fullmatch(path.name) else None
        if stored and stored[1] > cache.KEPT_SECONDS:
            with contextlib.suppress(OSError):
                path.unlink()
