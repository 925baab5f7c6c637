"""The tools for one job."""

import dataclasses
import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.errors import NotFound, ServiceError, UsageError
from workbench.text import decoded, printable
from workbench.tools.pandawms.diagnose import verdict
from workbench.tools.pandawms.diagnose.diagnosis import Diagnosis
from workbench.tools.pandawms.diagnose.error_fields import FINAL_STATES
from workbench.tools.pandawms.logs.excerpts import LONGEST_LINE
from workbench.tools.pandawms.logs.logfiles import LogFile, listed, named_like_a_log, role_of, search_order
from workbench.tools.pandawms.logs.redaction import redact
from workbench.tools.pandawms.logs.scan import count_lines
from workbench.tools.pandawms.logs.unpack import local_logs
from workbench.tools.pandawms.monitor.client import Monitor
from workbench.tools.pandawms.monitor.filebrowser import LISTING_LIMIT, JobLogs
from workbench.tools.pandawms.monitor.records import Job, Listing
from workbench.tools.pandawms.references import count, identifier
from workbench.tools.registry import tool

_MOST_DOWNLOADS = 12


@tool(group="pandawms")
def job(pandaid: int | str) -> Job:
    """A PanDA job's record, undiagnosed. `.record["job"]` has every field and `.record["files"]` its files."""
    monitor, number = Monitor(), identifier(pandaid, "job")
    return Job(number, monitor.job(number), monitor.simulated)


@tool(group="pandawms")
def diagnose_job(pandaid: int | str, log_file: str | None = None) -> Diagnosis:
    """Why a PanDA job failed: cause, owner, advice and quoted log lines.

    It weighs the eight error sources in the job's record, and searches the logs that can bear on them.
    The result has `.cause`, `.code`, `.owner` (user, site, storage, pilot or server), `.retry`, `.advice`,
    `.evidence` (each with `.file`, `.line` and `.text`, best first) and, for memory failures, `.plot()`.
    `.job` has the record's main fields, such as `computingsite` (the queue) and `wn` (the worker node).

    Args:
        pandaid: the job's id, or the address of its page.
        log_file: search this file of the job's log instead of the usual ones.
    """
    monitor, number = Monitor(), identifier(pandaid, "job")
    record = monitor.job(number)
    status = record["job"].get("jobstatus")

    def fetch(roles: set[str]) -> tuple[list[LogFile], list[str]]:
        if status not in FINAL_STATES:
            return [], ["The job has not ended, so it has no log yet."]
        return _fetch(monitor, number, roles, log_file) if roles or log_file else ([], [])

    diagnosis = verdict.of_job(f"Job {number}: {status}", record, fetch)
    return dataclasses.replace(
        diagnosis, url=monitor.page(f"/job?pandaid={number}"), simulated=monitor.simulated
    )


def _fetch(
    monitor: Monitor, pandaid: int, roles: set[str], named: str | None
) -> tuple[list[LogFile], list[str]]:
    try:
        remote = JobLogs(monitor, pandaid)
    except ServiceError as error:
        return [], [f"No log could be read. {error}"]
    notes = [] if remote.complete else [f"The monitor lists only {LISTING_LIMIT} of the log's files."]
    names = [
        name for name in remote.names() if (role_of(name) or (named_like_a_log(name) and "payload")) in roles
    ]
    if named:
        try:
            chosen = remote.resolve(named)
            # The pilot's log is only ever the start of the trail.
            names = [chosen, *(name for name in names if role_of(chosen) == "pilot" and name != chosen)]
        except NotFound as error:
            notes.append(f"{error} The usual files were searched instead.")
    names = [name for name in sorted(names, key=search_order) if remote.size(name) != 0]
    logs = []
    for name in names[:_MOST_DOWNLOADS]:
        try:
            logs.append(remote.fetch(name))
        except NotFound as error:
            notes += [str(error)] if name in remote.files else []
        except ServiceError as error:
            notes.append(f"{name} could not be read. {error}")
            break
    notes += [f"The monitor warns: {remote.warning}"] if remote.warning and not logs else []
    left = sorted(remote.files.keys() - {log.name for log in logs}, key=search_order)
    notes += listed("Not searched, unless named as the log file", [n for n in left if remote.size(n) != 0])
    return logs, notes + listed("Empty", [name for name in left if remote.size(name) == 0])


@tool(group="pandawms")
def diagnose_log(path: str | Path, code: int | None = None) -> Diagnosis:
    """The same for a local log, folder or tarball.

    A job's record that was saved as JSON is accepted too.

    Args:
        code: the job's pilot error code, if known; 0 means that it succeeded. Otherwise the code is taken
            from the log, or inferred from the first failure in it.
    """
    place = Path(path).expanduser()
    given = None if code is None else count(code, "The code", 0, 9_999_999)
    if record := _saved_record(place):
        title = f"Job {record['job'].get('pandaid')}: {record['job'].get('jobstatus')}"
        return verdict.of_job(title, record, lambda roles: ([], []))
    with local_logs(place) as (logs, notes):
        return verdict.of_logs(f"Log {place.resolve().name}", logs, given, notes)


def _saved_record(path: Path) -> dict[str, Any] | None:
    if path.suffix.lower() != ".json" or role_of(path.name) or not path.is_file():
        return None
    try:
        data = json.loads(decoded(path.read_bytes())) if path.stat().st_size < 2**25 else None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON ({error}). Save the job's record again.") from None
    record = {"job": data} if isinstance(data, dict) and "jobstatus" in data else data
    if isinstance(record, dict) and isinstance(record.get("job"), dict):
        return redact(record)
    raise UsageError(
        f"{path} is neither a log nor a job's record. To ask about it, use `workbench panda json`."
    )


@tool(group="pandawms", main=False)
def log_files(pandaid: int | str) -> Listing:
    """The files in a PanDA job's log: `.table` has `file`, `bytes` and `modified`."""
    monitor, number = Monitor(), identifier(pandaid, "job")
    remote = JobLogs(monitor, number)
    rows = [(name, remote.size(name), entry.get("modification")) for name, entry in remote.files.items()]
    notes = [f"The monitor warns: {remote.warning}"] if remote.warning else []
    if not remote.complete:
        notes.append(
            f"The monitor lists at most {LISTING_LIMIT} files. Fetch the tarball with Rucio to see all."
        )
    table = pd.DataFrame(rows, columns=["file", "bytes", "modified"])
    title = f"Log files of job {number}"
    return Listing(title, table, remote.complete, "the whole job", notes, simulated=monitor.simulated)


@tool(group="pandawms", main=False)
def read_log(pandaid: int | str, file: str = "pilotlog.txt", start: int = 1, lines: int = 200) -> Listing:
    """Lines of one of a PanDA job's log files, with secrets masked: `.table` has `line` and `text`.

    The file is downloaded once and kept. A line is cut at 2,000 characters.

    Args:
        start: the number of the first line.
        lines: how many to give, up to 100,000.
    """
    monitor, number = Monitor(), identifier(pandaid, "job")
    first, wanted = count(start, "start", 1, 10**12), count(lines, "lines", 1, 100_000)
    remote = JobLogs(monitor, number)
    log = remote.fetch(remote.resolve(file))
    read = list(islice(_lines(log.path), first - 1, first + wanted))
    texts = [text[:LONGEST_LINE] for text in redact("\n".join(read[:wanted])).split("\n")] if read else []
    table = pd.DataFrame({"line": range(first, first + len(texts)), "text": texts})
    notes = [f"The file goes on: continue with start={first + wanted}."] if len(read) > wanted else []
    window = f"lines {first:,} to {first + len(texts) - 1:,}" if texts else f"nothing from line {first:,} on"
    whole = first == 1 and not notes
    return Listing(f"{log.name} of job {number}", table, whole, window, notes, simulated=monitor.simulated)


@tool(group="pandawms", main=False, command=True)
def log_tail(pandaid: int | str, file: str = "pilotlog.txt", lines: int = 50) -> Listing:
    """The last lines of one of a PanDA job's log files, with secrets masked: `.table` has `line` and `text`.

    Args:
        pandaid: the job's id, or the address of its page.
        file: a file in the job's log, such as payload.stdout.
        lines: how many to give, up to 100,000.
    """
    monitor, number = Monitor(), identifier(pandaid, "job")
    wanted, remote = count(lines, "lines", 1, 100_000), JobLogs(monitor, number)
    log = remote.fetch(remote.resolve(file))
    found = read_log(number, log.name, max(1, count_lines(log.path) - wanted + 1), wanted)
    packing = "A pilot's log ends with its own packing, and not with the cause: diagnose the job for that."
    return dataclasses.replace(found, notes=[packing] if log.role == "pilot" else [])


def _lines(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        while line := file.readline(4 * LONGEST_LINE):
            yield printable(line.decode("utf-8-sig", "replace")).rstrip("\n")
            while line and not line.endswith(b"\n"):
                line = file.readline(2**20)
