"""The tools that list jobs by a filter, and the input files of a task that still fail."""

from typing import Any

import pandas as pd

from workbench.display.tables import minute
from workbench.errors import ServiceError, UsageError
from workbench.text import count as counted
from workbench.text import one_line
from workbench.tools.pandawms.api import sites
from workbench.tools.pandawms.diagnose import code_table
from workbench.tools.pandawms.diagnose.error_fields import whole_number
from workbench.tools.pandawms.failures import retries, trends
from workbench.tools.pandawms.monitor import joblist
from workbench.tools.pandawms.monitor.client import Monitor, dictionaries
from workbench.tools.pandawms.monitor.records import Listing
from workbench.tools.pandawms.references import count, identifier
from workbench.tools.registry import tool

_SHOWN = ["pandaid", "jeditaskid", "jobstatus", "computingsite", "wn", "endtime", "error"]
_INPUT_COLUMNS = ["lfn", "scope", "failed_attempts", "queues", "error", "pandaid"]


@tool(group="pandawms", main=False, command=True)
def jobs(
    queue: str | None = None,
    taskid: int | str | None = None,
    status: str | None = None,
    code: int | None = None,
    node: str | None = None,
    hours: int | None = None,
    retries_of: int | str | None = None,
) -> Listing:
    """List the PanDA jobs that pass every filter given, the newest first, in `.table`. Check `.complete`.

    The columns are those of `task_jobs`, and `error`, the leading one of a failed job.

    Args:
        queue: the name of a queue or site.
        taskid: the id of a task.
        status: a job state such as failed or running, or several with commas between them.
        code: an error code, in any of the eight sources.
        node: a worker node, with or without its domain.
        hours: how far back to look, up to 168. By default 12, or a task's whole life.
        retries_of: a job's id, for every attempt at its inputs.
    """
    monitor, states = Monitor(), _states(status)
    number = None if taskid is None else identifier(taskid, "task")
    retried = None if retries_of is None else identifier(retries_of, "job")
    if retried:
        number = whole_number(monitor.job(retried)["job"].get("jeditaskid"))
        if not number:
            raise UsageError(f"Job {retried} belongs to no task, so its retries cannot be found.")
        if queue or states or code:  # they would hide attempts
            raise UsageError("Every attempt is listed for retries_of. Leave out the queue, status and code.")
    span = None if hours is None else count(hours, "hours", 1, 168)
    wanted = None if code is None else count(code, "The code", 1, 9_999_999)
    place = sites.place(queue) if queue else sites.Place("", {}, [])
    filters: dict[str, Any] = {"computingsite": "|".join(place.queues), "jobstatus": "|".join(states)}
    filters |= {"jeditaskid": number} if number else {"hours": span or 12}
    if wanted and [entry.source for entry in code_table.numbered(wanted)] == ["pilot"]:
        filters["piloterrorcode"] = wanted
    rows, complete = joblist.matching(monitor, filters)
    if number and not rows:
        monitor.task(number)  # an unknown task has no rows either
    table = joblist.as_table(rows)
    outcome = ""
    if retried:
        table, outcome = retries.of_one_job(table, retried)
    window = "the task's whole life" if number else f"the last {span or 12} h"
    if (
        number and span and pd.notna(last := table["endtime"].max())
    ):  # the monitor applies no window to a task
        table = table[~(table["endtime"] < last - pd.Timedelta(hours=span))]
        window = f"the {span} h up to {minute(last)}, when the last of these jobs ended"
    if wanted:
        table = table[(table[joblist.CODE_FIELDS] == wanted).any(axis=1)]
    if node:
        table = table[(table["wn"].str.lower() + ".").str.startswith(f"{node.strip().lower()}.")]
    table = table.assign(error=trends.with_errors(table)["error"]).fillna({"error": ""})
    table = table.sort_values(["endtime", "pandaid"], ascending=False, na_position="first", ignore_index=True)
    said = {
        "of task": number,
        "for the inputs of job": retried,
        "at": place.name,
        "on": node,
        "with status": " or ".join(states),
        "with code": wanted,
    }
    title = " ".join(["Jobs", *(f"{words} {value}" for words, value in said.items() if value)])
    notes = [outcome] * bool(outcome) + place.notes + ([] if complete else [joblist.CUT_OFF])
    return Listing(title, table, complete, window, notes, _SHOWN, monitor.simulated)


def _states(status: str | None) -> list[str]:
    states = (status or "").lower().replace(",", " ").replace("|", " ").split()
    if unknown := [state for state in states if state not in joblist.STATES]:
        raise UsageError(
            f"{one_line(unknown[0], 40)!r} is not a job state. Choose from: {', '.join(joblist.STATES)}."
        )
    return states


@tool(group="pandawms", main=False, command=True)
def failing_inputs(taskid: int | str, max_requests: int = 50) -> Listing:
    """The input files of a PanDA task whose last attempt failed, by name, in `.table`. Check `.complete`.

    Only a job's own record names its files, so this takes one request for each job that still fails.

    Args:
        taskid: the task's id, or the address of its page.
        max_requests: how many jobs' records to read, up to 500, those with the most attempts first.
    """
    monitor, number = Monitor(), identifier(taskid, "task")
    most = count(max_requests, "max_requests", 1, 500)
    found = joblist.fetch(monitor, number, monitor.task(number)["task"])
    last, linked = retries.last_failures(found.table)
    last = trends.with_errors(last.assign(in_rates=True))
    rows, notes, read, nameless = [], list(found.notes), 0, []
    for job in last.head(most).itertuples():
        try:
            files = dictionaries(monitor.job(job.pandaid).get("files") or [], "a list of files")
        except ServiceError as error:
            notes.append(f"Reading stopped at job {job.pandaid}. {error}")
            break
        read += 1
        inputs = [
            file
            for file in files
            if file.get("type") == "input" and not str(file.get("lfn")).endswith(".lib.tgz")
        ]
        nameless += [] if inputs else [str(job.pandaid)]
        rows += [
            (f.get("lfn"), f.get("scope"), job.failed_attempts, job.queues, job.error, job.pandaid)
            for f in inputs
        ]
    notes.append(f"The records of {read:,} of {counted(len(last), 'job')} that still fail were read.")
    notes += ["Raise max_requests to read more."] if len(last) > most else []
    notes += (
        [f"These jobs' records name no input file: {one_line(', '.join(nameless), 300)}."] if nameless else []
    )
    if not linked:
        notes.append("The jobs' names do not link retries, so some of these files may have succeeded since.")
    table = pd.DataFrame(rows, columns=_INPUT_COLUMNS).drop_duplicates(["scope", "lfn"], ignore_index=True)
    complete = found.complete and linked and read == len(last) and not nameless
    title = f"Input files of task {number} that still fail"
    return Listing(title, table, complete, found.window, notes, simulated=monitor.simulated)
