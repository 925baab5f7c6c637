"""Fetches the jobs of a task, a place or a window of time, minding the monitor's silent limits."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from workbench.display.tables import minute
from workbench.errors import ServiceError
from workbench.tools import cache
from workbench.tools.pandawms.diagnose.code_table import SOURCES
from workbench.tools.pandawms.diagnose.error_fields import FINAL_STATES, whole_number
from workbench.tools.pandawms.logs.redaction import redact
from workbench.tools.pandawms.monitor.client import SLOW, Monitor, dictionaries

FIRST_LIMIT = 50_000
_MOST_REQUESTS = 60
_ENDED_TASKS = ("done", "finished", "failed", "broken", "aborted")
_LIVE_STATES = (
    "pending|defined|waiting|assigned|throttled|activated|sent|starting|running|holding|transferring|merging"
)

STATES = (*_LIVE_STATES.split("|"), *FINAL_STATES, "subfinished")
RATED = "failed|finished"  # the states that count towards a failure rate
WINDOW_LIMIT = 500_000
CUT_OFF = (
    "The monitor cut the list of jobs off, so only the newest are counted. Ask for fewer hours or one queue."
)

CODE_FIELDS = [source.code_field for source in SOURCES.values()]
DIAG_FIELDS = [source.diag_field for source in SOURCES.values() if source.diag_field]
_NUMBERS = ["pandaid", "jeditaskid", "attemptnr", "maxattempt", "actualcorecount", "corecount", "durationsec"]
_TEXTS = ["jobstatus", "computingsite", "wn", "modificationhost", "atlasrelease", "jobname"]
_TIMES = ["starttime", "endtime", "modificationtime"]
_FIELDS = [*_NUMBERS, *_TEXTS, *_TIMES, *CODE_FIELDS, *DIAG_FIELDS, "maxpss"]
_FOR_RATES = [
    "pandaid",
    "jeditaskid",
    "jobstatus",
    "computingsite",
    "endtime",
    "modificationtime",
    *CODE_FIELDS,
]


@dataclass(frozen=True)
class JobList:
    table: pd.DataFrame
    complete: bool
    window: str
    notes: list[str]


@dataclass(frozen=True)
class Windows:
    """The rows of the jobs that ended in the last `hours`, and in as many hours before."""

    hours: int
    now: list[dict[str, Any]]
    before: list[dict[str, Any]]
    complete: bool
    notes: list[str]


def windows(monitor: Monitor, hours: int, queues: list[str]) -> Windows:
    """The earlier window is what twice the hours add, so only the monitor's clock matters."""
    filters = {"computingsite": "|".join(queues), "jobstatus": RATED}
    now, complete = matching(monitor, {**filters, "hours": hours})
    if not complete:
        return Windows(hours, now, [], False, [CUT_OFF])
    try:
        both, whole = matching(monitor, {**filters, "hours": 2 * hours}, codes_only=True)
    except ServiceError as error:
        return Windows(hours, now, [], True, [f"The window before could not be read. {error}"])
    known = {row.get("pandaid") for row in now}
    # A job that ended between the two requests belongs to neither window.
    latest = max((str(row.get("endtime") or "") for row in now), default="") or "9"
    before = [r for r in both if r.get("pandaid") not in known and str(r.get("endtime") or "") <= latest]
    partial = "The list of the window before was cut off: its counts are too low, and its rates are of its newest jobs."
    return Windows(hours, now, before, True, [] if whole else [partial])


def matching(
    monitor: Monitor, filters: dict[str, Any], codes_only: bool = False
) -> tuple[list[dict[str, Any]], bool]:
    """The rows that pass `filters`, and whether those are all. It takes one request, or rarely two.

    `codes_only` leaves out the messages and whatever else a comparison of rates does not need.
    """
    rows = _request(monitor, filters, WINDOW_LIMIT, _FOR_RATES if codes_only else _FIELDS)
    complete = len(rows) < WINDOW_LIMIT
    if complete and rows and len(rows) % 1000 == 0 and filters.get("jobstatus") == RATED:
        # A round number may be a ceiling of the server's own, which the failed jobs alone would get past.
        failed = _request(monitor, {**filters, "jobstatus": "failed"}, WINDOW_LIMIT, ["pandaid", "jobstatus"])
        complete = _failures(failed) <= _failures(rows)
    for name in ("computingsite", "jobstatus", "jeditaskid"):  # the monitor ignores a filter that it dislikes
        if filters.get(name):
            allowed = set(str(filters[name]).split("|"))
            rows = [row for row in rows if name not in row or str(row[name]) in allowed]
    rows = list({row.get("pandaid"): row for row in rows}.values())  # a job may be in two of its tables
    if not codes_only:
        _redact_messages(rows)
    return rows, complete


def _failures(rows: list[dict[str, Any]]) -> int:
    return sum(row.get("jobstatus") == "failed" for row in rows)


def _request(
    monitor: Monitor, filters: dict[str, Any], limit: int, fields: list[str]
) -> list[dict[str, Any]]:
    query = {**filters, "mode": "nodrop", "limit": limit, "outputs": "jobs", "fields": ",".join(fields)}
    reply = monitor.get("/jobs/", query, timeout=SLOW)
    return list(dictionaries(reply.get("jobs") if isinstance(reply, dict) else None, "a list of jobs"))


def fetch(monitor: Monitor, taskid: int, task: dict[str, Any]) -> JobList:
    # An ended task can be retried, but then its record changes, and with it the key.
    key = [taskid, task] if task.get("status") in _ENDED_TASKS else None
    found = monitor.cache.get("jobs", key, max_age=600) if key else None
    if found is None:
        found = _JobListDownload(monitor, taskid).everything()
        if key and found["complete"] and all(row.get("jobstatus") in FINAL_STATES for row in found["rows"]):
            cache.prune()
            monitor.cache.put("jobs", key, found)
    window = f"the task's whole life, retried attempts included, as of {found['fetched']}"
    table = as_table(found["rows"])
    if not found["complete"]:
        table["in_rates"] = table["pandaid"].isin(found["unfiltered"])
    return JobList(table, found["complete"], window, found["notes"])


class _JobListDownload:
    def __init__(self, monitor: Monitor, taskid: int) -> None:
        self._monitor, self._taskid = monitor, taskid
        self._rows: dict[int, dict[str, Any]] = {}
        self._requests = 0

    def everything(self) -> dict[str, Any]:
        expected = self._expected()
        limit = max(FIRST_LIMIT, 2 * expected)
        complete = self._get({}, limit) or self._get({}, limit := 10 * limit)
        # Parts are cut off at different depths, so only these jobs have failures and successes in proportion.
        unfiltered = list(self._rows)
        if not complete or len(self._rows) < expected:
            uncut = self._by_parts(limit, ceiling=len(self._rows))
            complete = len(self._rows) == expected or (uncut and len(self._rows) > expected)
        notes = []
        if not complete:
            known = f" of at least {expected:,}" if expected > len(self._rows) else ""
            notes.append(
                f"The list of jobs is incomplete: the monitor gave {len(self._rows):,}{known} and cut off "
                f"the oldest. Counts are lower bounds, and rates rest on the newest {len(unfiltered):,} (`in_rates`)."
            )
        rows, fetched = list(self._rows.values()), minute(pd.Timestamp.now("UTC"))
        _redact_messages(rows)
        found = {"rows": rows, "complete": complete, "fetched": fetched, "notes": notes}
        return found if complete else {**found, "unfiltered": unfiltered}

    def _expected(self) -> int:
        """How many jobs the monitor counts elsewhere. Asked first, it can only be too low."""
        try:
            reply = self._monitor.get("/tasks/", {"jeditaskid": self._taskid, "extra": "jobstatecount"})
            tasks = [
                t for t in dictionaries(reply, "tasks") if whole_number(t.get("jeditaskid")) == self._taskid
            ]
        except ServiceError:
            return 0  # only a cross-check; whatever is wrong will show when the jobs are asked for
        counts = tasks[0].get("job_state_count") if tasks else None
        states = (*FINAL_STATES, *_LIVE_STATES.split("|"))
        return sum(whole_number(counts.get(state)) for state in states) if isinstance(counts, dict) else 0

    def _by_parts(self, limit: int, ceiling: int) -> bool:
        """Ask for each state and, where that is cut off too, for each queue."""
        complete = True
        for states in (*FINAL_STATES, _LIVE_STATES):
            if not self._get({"jobstatus": states}, limit, ceiling):
                queues = sorted({str(row.get("computingsite") or "") for row in self._rows.values()} - {""})
                for queue in queues[: max(0, _MOST_REQUESTS - self._requests)]:
                    self._get({"jobstatus": states, "computingsite": queue}, limit)
                complete = False  # a queue may have had only jobs that were cut off
        return complete

    def _get(self, filters: dict[str, str], limit: int, ceiling: int | None = None) -> bool:
        """Collect the rows of one request, and say whether they stayed below the limits."""
        self._requests += 1
        rows = _request(self._monitor, {"jeditaskid": self._taskid, **filters}, limit, _FIELDS)
        for row in rows:
            if whole_number(row.get("jeditaskid", self._taskid)) == self._taskid:
                self._rows[whole_number(row.get("pandaid"))] = row
        return len(rows) < min(limit, ceiling or limit)


def _redact_messages(rows: list[dict[str, Any]]) -> None:
    messages = list({str(row[name]) for row in rows for name in DIAG_FIELDS if row.get(name)})
    masked = dict(zip(messages, redact(messages), strict=True))
    for row in rows:
        for name in DIAG_FIELDS:
            if row.get(name):
                row[name] = masked[str(row[name])]


def as_rate_table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """As `as_table`, for rows that were asked for with `codes_only`."""
    return _typed(pd.DataFrame(rows, columns=_FOR_RATES, dtype=object)).drop(columns="modificationtime")


def _typed(table: pd.DataFrame) -> pd.DataFrame:
    for name in table.columns.intersection([*_NUMBERS, *CODE_FIELDS]):
        table[name] = pd.to_numeric(table[name], errors="coerce").fillna(0).astype("int64")
    for name in table.columns.intersection([*_TEXTS, *DIAG_FIELDS]):
        table[name] = table[name].fillna("").astype(str)
    for name in table.columns.intersection(_TIMES):
        # UTC without a zone, which a run's recording stores far more compactly.
        times = pd.to_datetime(table[name], errors="coerce", utc=True, format="ISO8601")
        table[name] = times.dt.tz_localize(None)
    ended = table["modificationtime"].where(table["jobstatus"].isin(FINAL_STATES))
    return table.assign(endtime=table["endtime"].fillna(ended))


def as_table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Rows of the job list with one type for each column, and with `core_hours`."""
    table = _typed(pd.DataFrame(rows, columns=_FIELDS, dtype=object))
    # A task's list gives MB as a string; everywhere else it is kB as a number.
    in_kb = table["maxpss"].map(type).ne(str)
    table["maxpss_mb"] = pd.to_numeric(table["maxpss"], errors="coerce") / (1 + 1023 * in_kb)
    hosts = table["modificationhost"].str.replace(r"^.*@", "", regex=True)
    table["wn"] = table["wn"].where(table["wn"] != "", hosts)
    elapsed = (table["endtime"] - table["starttime"]).dt.total_seconds().fillna(0).clip(lower=0)
    cores = table["actualcorecount"].where(table["actualcorecount"] > 0, table["corecount"]).clip(lower=1)
    table["core_hours"] = table["durationsec"].where(table["durationsec"] > 0, elapsed) * cores / 3600
    spare = ["maxpss", "modificationhost", "modificationtime"]
    return table.drop(columns=spare).sort_values("pandaid", ignore_index=True)
