"""Error summaries over the last hours, and the stored reports that `maintain` keeps of them."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.display.tables import minute
from workbench.errors import ServiceError, UsageError
from workbench.tools import cache
from workbench.tools.pandawms.api import sites
from workbench.tools.pandawms.diagnose import code_table
from workbench.tools.pandawms.diagnose.error_fields import whole_number
from workbench.tools.pandawms.logs.redaction import redact
from workbench.tools.pandawms.monitor.client import SLOW, Monitor, dictionaries, unexpected
from workbench.tools.pandawms.monitor.records import Listing
from workbench.tools.pandawms.references import count
from workbench.tools.registry import tool

PERIODS = {1: 300, 3: 900, 6: 1800, 12: 3600, 24: 7200}  # a report's hours, and seconds between its refreshes
REPORT_NAME = re.compile(r"errors-\d+h-[0-9a-f]{16}\.json")
LIMITS = (100_000, 1_000_000)
_GRACE = 1.25  # a report that is being refreshed is still fresh
_ONLY_COUNTS = (
    "A job counts once for each of its codes, so the counts add up to more than the jobs. These are not rates: "
    "the summary leaves out successful jobs, and a busy place has many errors even when it is healthy."
)
_NO_TRENDS = "There are no trends: the whole summary of the window before could not be had."
_COLUMNS = [
    "source",
    "code",
    "count",
    "trend",
    "previous",
    "owner",
    "top_queue",
    "example_pandaid",
    "meaning",
    "diag",
]


@tool(group="pandawms")
def errors(hours: int = 6, queue: str | None = None) -> Listing:
    """PanDA's errors of the last hours, counted by code, in `.table`.

    A job counts once for each code that it has. `trend` compares each count with `previous`, that of as many hours
    before; `site` and `shift` compare rates. A fresh report of `workbench panda maintain` is used, if there is one.

    Args:
        queue: count only this queue's or site's jobs; `top_node` then names a node that has nearly all of an error.
    """
    return summarise(hours, queue, None)


def summarise(hours: int, queue: str | None, folder: Path | None) -> Listing:
    monitor, span = Monitor(), count(hours, "hours", 1, 24 * 90)
    if queue is not None and not re.fullmatch(r"[\w.-]{1,100}", queue):
        raise UsageError(f"{queue!r} is not the name of a queue. Give one such as BNL.")
    if queue:
        return _at_queue(monitor, span, queue)
    folder = folder or Path(monitor.cache.get("reports", "folder") or monitor.cache.folder)
    stored = cache.load(report_path(folder, monitor, span))
    if stored and 0 <= stored[1] <= _GRACE * PERIODS.get(span, 0):
        return as_listing(stored[0], [f"This is the maintained report, {stored[1] / 60:.0f} minutes old."])
    return as_listing(fetch_report(monitor, span, None), [])


def _at_queue(monitor: Monitor, hours: int, queue: str) -> Listing:
    """The monitor finds no errors for a name that it does not know, so "none" is believed only of a real queue."""
    report = fetch_report(monitor, hours, queue)
    if report["entries"]:
        return as_listing(report, [])
    place = sites.place(queue)
    if list(place.queues) != [queue]:
        report = {**fetch_report(monitor, hours, "|".join(place.queues)), "queue": place.name}
    return as_listing(report, place.notes)


def report_path(folder: Path, monitor: Monitor, hours: int) -> Path:
    return folder / f"errors-{hours}h-{cache.digest(monitor.url)}.json"


def _summary(monitor: Monitor, hours: int, queue: str | None) -> tuple[dict[str, Any], bool]:
    for limit in LIMITS:
        reply = monitor.get(
            "/errors/", {"hours": hours, "computingsite": queue, "limit": limit}, timeout=SLOW
        )
        if not isinstance(reply, dict):
            raise unexpected("an error summary")
        if _jobs_counted(reply) < limit:
            return reply, True
    return reply, False


def _counts_before(
    monitor: Monitor, hours: int, queue: str | None, now: dict[str, int]
) -> dict[str, Any] | None:
    """What twice the hours add to the counts, if the monitor can say."""
    try:
        reply, complete = _summary(monitor, 2 * hours, queue)
        entries = dictionaries(reply.get("errsByCount"), "an error summary")
    except ServiceError:
        return None
    both = {f"{_source(e)}:{whole_number(e.get('codeval'))}": whole_number(e.get("count")) for e in entries}
    counts = {key: max(0, number - now.get(key, 0)) for key, number in both.items()}
    return {"fetched": f"the {hours} h before", "counts": counts} if complete else None


def fetch_report(monitor: Monitor, hours: int, queue: str | None) -> dict[str, Any]:
    """A report as it is stored. It holds the counts of the window before, to show what has changed."""
    reply, complete = _summary(monitor, hours, queue)
    places = _worst_places(reply)
    entries = [
        {
            "source": _source(entry),
            "code": whole_number(entry.get("codeval")),
            "count": whole_number(entry.get("count")),
            "top_queue": places.get(str(entry.get("error")), ""),
            "example_pandaid": whole_number(entry.get("example_pandaid")) or None,
            "diag": str(entry.get("diag") or ""),
        }
        for entry in dictionaries(reply.get("errsByCount"), "an error summary")
    ]
    counts = {_key(entry): whole_number(entry["count"]) for entry in entries}
    previous = _counts_before(monitor, hours, queue, counts) if complete and entries else None
    return {
        "hours": hours,
        "queue": queue,
        "fetched": minute(pd.Timestamp.now("UTC")),
        "complete": complete,
        "simulated": monitor.simulated,
        "entries": redact(entries),
        "previous": previous,
    }


def as_listing(report: dict[str, Any], notes: list[str]) -> Listing:
    previous, rows = report["previous"], []
    for entry in sorted(report["entries"], key=lambda entry: -entry["count"]):
        earlier = previous["counts"].get(_key(entry), 0) if previous else None
        code = (
            code_table.look_up(entry["source"], entry["code"])
            if entry["source"] in code_table.SOURCES
            else None
        )
        about = {"owner": code.owner, "meaning": code.meaning} if code else {}
        rows.append({**entry, **about, "previous": earlier, "trend": _trend(entry["count"], earlier)})
    table = pd.DataFrame(rows, columns=_COLUMNS).astype({"previous": "Int64", "example_pandaid": "Int64"})
    table = table.rename(columns={"top_queue": "top_node"}) if report["queue"] else table
    notes = [*notes, _ONLY_COUNTS] if rows else list(notes)
    if rows:
        notes.append(f"Trends are against the report of {previous['fetched']}." if previous else _NO_TRENDS)
    notes += (
        [] if report["complete"] else ["The monitor cut the summary off. Ask for fewer hours or one queue."]
    )
    hidden = ["diag"] if previous else ["diag", "trend", "previous"]
    title = f"PanDA errors at {report['queue']}" if report["queue"] else "PanDA errors"
    window = f"the {report['hours']} h before {report['fetched']}"
    shown = [column for column in table.columns if column not in hidden]
    return Listing(title, table, report["complete"], window, notes, shown, report["simulated"])


def _key(entry: dict[str, Any]) -> str:
    return f"{entry['source']}:{entry['code']}"


def _trend(now: int, earlier: int | None) -> str:
    if earlier is None:
        return ""
    if earlier == 0:
        return "new"
    # A change counts if it is a fifth or more, and beyond the scatter of two counts.
    if abs(now - earlier) < max(0.2 * earlier, 2 * (now + earlier) ** 0.5):
        return "steady"
    return "growing" if now > earlier else "falling"


def _source(entry: dict[str, Any]) -> str:
    named = (
        name for name, source in code_table.SOURCES.items() if source.code_field == entry.get("codename")
    )
    return next(named, str(entry.get("error")).partition(":")[0])


def _jobs_counted(reply: dict[str, Any]) -> int:
    fields = dictionaries(reply.get("jobSummary") or [], "an error summary")
    states = (
        state for field in fields if field.get("field") == "jobstatus" for state in field.get("list") or []
    )
    return sum(whole_number(state.get("kvalue")) for state in states)


def _worst_places(reply: dict[str, Any]) -> dict[str, str]:
    """For each error, the queue (or, within one queue, the node) that has nearly all of it.

    A busy place has the most of every error, so a lead is not enough, and its share of the others is given too.
    """
    counts = [
        (error, str(place.get("name")), whole_number(entry.get("count")))
        for place in dictionaries(reply.get("errsBySite") or [], "an error summary")
        for error, entry in (place.get("errors") or {}).items()
    ]
    table = pd.DataFrame(counts, columns=["error", "place", "number"])
    by_error, by_place = (table.groupby(column)["number"].sum() for column in ("error", "place"))
    spread, worst = table["error"].value_counts(), {}
    for error, place, number in table.sort_values("number").drop_duplicates("error", keep="last").to_numpy():
        others = by_error.sum() - by_error[error]
        share = f"; {(by_place[place] - number) / others:.0%} of other errors" if others else ""
        named = f"{place} ({number:,} of {by_error[error]:,}{share})"
        worst[error] = named if number >= 0.75 * by_error[error] else f"spread over {spread[error]}"
    return worst
