"""The tools for a shift: a site's health, the whole grid's, and a ticket."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

import pandas as pd

from workbench.display.tables import minute
from workbench.errors import ServiceError
from workbench.tools.pandawms.api import sites
from workbench.tools.pandawms.api.jobs import diagnose_job
from workbench.tools.pandawms.diagnose import rules
from workbench.tools.pandawms.failures import blame, clusters, suspects, trends
from workbench.tools.pandawms.failures.reports import ShiftReport, SiteReport
from workbench.tools.pandawms.failures.ticket import Ticket
from workbench.tools.pandawms.monitor import joblist
from workbench.tools.pandawms.monitor.client import Monitor
from workbench.tools.pandawms.references import count
from workbench.tools.registry import tool

MOST_HOURS = 168
_MOST_REQUESTS = 8  # for jobs; the queues' records take at most two more
_LOGS_IN_A_TICKET = 3
_ABOUT_AN_ERROR = ["meaning", "owner", "advice", "example_pandaid", "example"]


@tool(group="pandawms")
def site(queue: str, hours: int = 12) -> SiteReport:
    """A PanDA site's failures, and whose fault.

    It gives the status, bad worker nodes, when each error began, what changed, and the tasks affected.

    Print it. The result has `.summary`, `.rate`, `.rate_before` and `.complete`, the DataFrames `.queues`, `.nodes`,
    `.tasks` (with `blame` and `why`), `.errors` (with `trend` and `began`), `.suspects` and `.jobs`, and `.plot()`.

    Args:
        queue: the name of a queue, or of a site for all its queues.
        hours: how far back to look, up to 168. As many hours before that are the comparison.
    """
    monitor, span = Monitor(), count(hours, "hours", 1, MOST_HOURS)
    place = sites.place(queue, prefer_site=True)
    fetched = joblist.windows(monitor, span, list(place.queues))
    notes: list[str] = []

    def elsewhere(taskid: int) -> pd.DataFrame | None:
        if monitor.requests >= _MOST_REQUESTS - 1 or notes:  # a list may take two
            return None
        try:
            rows, _ = joblist.matching(
                monitor, {"jeditaskid": taskid, "jobstatus": joblist.RATED}, codes_only=True
            )
        except ServiceError as error:
            notes.append(f"The jobs of task {taskid} at other sites could not be read. {error}")
            return None
        away = [row for row in rows if row.get("computingsite") not in place.queues]
        return trends.with_errors(joblist.as_rate_table(away))

    found = analyse_site(monitor, place, fetched, elsewhere)
    found.notes.extend(notes)
    return found


@tool(group="pandawms")
def shift(hours: int = 8) -> ShiftReport:
    """Grid failures, and what changed.

    It names suspect queues, worker nodes and tasks by rate, new and growing errors, and when each began.
    Its Markdown is a shift's handover.

    Print it. The result has `.summary`, `.rate`, `.rate_before` and `.complete`, the DataFrames `.suspects`,
    `.errors` (with `trend` and `began`), `.queues`, `.tasks` and `.jobs`, `.plot()` and `.to_markdown()`.

    Args:
        hours: how far back to look, up to 168. As many hours before that are the comparison.
    """
    monitor = Monitor()
    fetched = joblist.windows(monitor, count(hours, "hours", 1, MOST_HOURS), [])
    return ShiftReport(**_overview(monitor, sites.everywhere(), fetched))


@tool(group="pandawms", main=False, command=True)
def ticket(queue: str, hours: int = 12) -> Ticket:
    """Draft a ticket to a PanDA site, with rates, times, quoted logs and links. Nothing is sent.

    `.to_markdown()` is its text. Failures that are a task's own are left out, and `.warranted` says if any remain.

    Args:
        queue: the name of a queue, or of a site for all its queues.
        hours: how far back to look, up to 168.
    """
    report, diagnoses, notes = site(queue, hours), {}, []
    for row in report.site_errors.head(_LOGS_IN_A_TICKET).itertuples():
        try:
            diagnoses[row.error] = found = diagnose_job(row.example_pandaid)
            unread = "" if found.evidence else " ".join(found.notes[:1]) or "It has no evidence."
        except ServiceError as error:
            unread = str(error)
        notes += [f"No log is quoted for job {row.example_pandaid}. {unread}"] if unread else []
    return Ticket(report, diagnoses, notes)


def analyse_site(
    monitor: Monitor,
    place: sites.Place,
    fetched: joblist.Windows,
    elsewhere: Callable[[int], pd.DataFrame | None],
) -> SiteReport:
    parts = _overview(monitor, place, fetched)
    jobs, named = parts["jobs"], parts["suspects"]
    bad_nodes = set(named.loc[named["field"] == "wn", "value"])
    nodes = trends.rates(jobs[jobs["wn"] != ""], jobs.iloc[:0], "wn", "node").drop(
        columns=["rate_before", "trend"]
    )
    nodes = nodes.assign(suspect=nodes["node"].isin(bad_nodes))[nodes["failed"] > 0]
    parts["tasks"] = blame.judge(parts["tasks"], jobs, bad_nodes, elsewhere)
    return SiteReport(**parts, name=place.name, nodes=nodes)


def _overview(monitor: Monitor, place: sites.Place, fetched: joblist.Windows) -> dict[str, Any]:
    now = trends.with_errors(joblist.as_table(fetched.now))
    before = trends.with_errors(joblist.as_rate_table(fetched.before))
    tasks = trends.rates(now, before, "jeditaskid", "taskid")
    last = now["endtime"].max()
    where = {"computingsite": "|".join(place.queues)} if place.name else {}
    return {
        "hours": fetched.hours,
        "rate_before": float(before["failed"].mean()) if len(before) else None,
        "queues": _queues(trends.rates(now, before, "computingsite", "queue"), place),
        "tasks": tasks[tasks["failed"] > 0].reset_index(drop=True),
        "errors": trends.errors(now, before),
        "suspects": _suspects(now),
        "jobs": now,
        "complete": fetched.complete,
        "window": f"the jobs that ended in the last {fetched.hours} h"
        + (f", the latest at {minute(last)}" if pd.notna(last) else ""),
        "notes": place.notes + fetched.notes,
        "url": monitor.page(f"/jobs/?{urlencode({**where, 'jobstatus': 'failed', 'hours': fetched.hours})}"),
        "simulated": monitor.simulated,
    }


def _queues(rates: pd.DataFrame, place: sites.Place) -> pd.DataFrame:
    """With each queue's status, and a row for one that ended no job."""
    names = list(dict.fromkeys([*rates["queue"], *place.queues]))
    table = (
        rates.astype({"trend": str, "error": str})
        .set_index("queue")
        .reindex(names)
        .rename_axis("queue")
        .reset_index()
    )
    table = table.fillna({"failed": 0, "jobs": 0, "trend": "", "error": ""}).astype(
        {"failed": int, "jobs": int}
    )
    records = [place.queues.get(name, {}) for name in names]
    return table.assign(
        status=[str(record.get("status") or "unknown").lower() for record in records],
        reason=[str(record.get("comment") or "") for record in records],
    )


def _suspects(jobs: pd.DataFrame) -> pd.DataFrame:
    """Each with its main error, as one of its own jobs reports it."""
    numbers, errors = pd.factorize(jobs["error"])
    table = suspects.find(jobs.assign(cluster=numbers), with_tasks=True)
    examples, failed, book = [], jobs[jobs["failed"]], rules.load()
    places = failed[["endtime", "error", *suspects.LABELS]]
    for row in table.itertuples():
        members = suspects.members(places, row)
        latest = members.index[members["error"] == errors[row.cluster]][-1]
        examples.append(
            {"error": errors[row.cluster], **clusters.describe(failed.loc[latest].to_dict(), book)}
        )
    return table.drop(columns="cluster").join(pd.DataFrame(examples, columns=["error", *_ABOUT_AN_ERROR]))
