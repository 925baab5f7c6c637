"""The records for a list, a job, a task and a queue."""

import html
import re
from dataclasses import dataclass, field
from typing import Any

from workbench.calls.records import storable
from workbench.display import listing
from workbench.display.blocks import Block, Facts, Heading, Record, remarks
from workbench.display.tables import rows_of
from workbench.tools.pandawms.diagnose import code_table
from workbench.tools.pandawms.diagnose.error_fields import errors_of, whole_number

_TASK_STATES = {
    "done": "all inputs succeeded",
    "finished": "it has ended, but only some inputs succeeded",
    "failed": "no input succeeded",
    "broken": "it could not be run",
    "aborted": "it was killed",
    "exhausted": "it waits for a person to change or retry it",
    "paused": "it waits for a person to resume it",
}
_QUEUE_STATES = {
    "online": "it takes work",
    "test": "it takes only test jobs",
    "brokeroff": "it takes only jobs that are sent to it by name",
    "offline": "it takes no work",
}
_LIMITS = {"maxtime": "s", "maxrss": "MB", "maxwdir": "MB", "maxinputsize": "MB", "corecount": "cores"}


@storable("pandawms.Listing")
@dataclass(frozen=True, repr=False, eq=False)
class Listing(listing.Listing):
    """A DataFrame, `table`, with the time that it covers and whether anything is missing from it."""

    _float_format = "{:,.1f}"  # PanDA's fractions are hours and megabytes

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "rows": rows_of(self.table)}


@storable("pandawms.Job")
@dataclass(frozen=True, repr=False)
class Job(Record):
    """One job. `record` is the monitor's reply, with the keys `job` and `files`."""

    _json_first = ("pandaid", "status")
    _json_omits = ("record",)

    pandaid: int
    record: dict[str, Any]
    simulated: bool = False

    @property
    def status(self) -> str:
        return str(self.record["job"].get("jobstatus"))

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | self.record

    def blocks(self) -> list[Block]:
        job = self.record["job"]
        labels = {
            "jeditaskid": "Task id",
            "computingsite": "Queue",
            "wn": "Worker node",
            "atlasrelease": "Release",
            "attemptnr": "Attempt",
            "starttime": "Started (UTC)",
            "endtime": "Ended (UTC)",
        }
        facts = {label: job.get(name) for name, label in labels.items()}
        for error in errors_of(job):
            meaning = code_table.look_up(error.source, error.code).meaning
            facts[f"{error.source.capitalize()} code {error.code}"] = error.diag or meaning
        return [Heading(f"Job {self.pandaid}: {self.status}"), Facts(facts), *remarks([], self.simulated)]


@storable("pandawms.Task")
@dataclass(frozen=True, repr=False)
class Task(Record):
    """One task. `record` is the monitor's reply, with the keys `task`, `taskparams` and `datasets`."""

    _json_first = ("taskid", "status")
    _json_omits = ("record",)

    taskid: int
    record: dict[str, Any]
    simulated: bool = False

    @property
    def status(self) -> str:
        return str(self.record["task"].get("status"))

    @property
    def message(self) -> str:
        """Why JEDI says that the task is stuck or broken."""
        dialog = str(self.record["task"].get("errordialog") or "")
        return html.unescape(re.sub(r"</?(?:a|br|b|p)\b[^<>]*>", " ", dialog)).strip()

    @property
    def files(self) -> dict[str, int]:
        """The input files: in all, and how many are finished, failed for good and missing."""
        info = self.record["task"].get("dsinfo")
        names = {
            "total": "nfiles",
            "finished": "nfilesfinished",
            "failed": "nfilesfailed",
            "missing": "nfilesmissing",
        }
        return {label: whole_number(info.get(name)) for label, name in names.items()} if info else {}

    def facts(self) -> dict[str, Any]:
        meaning = _TASK_STATES.get(self.status)
        return {
            "Status": f"{self.status} ({meaning})" if meaning else self.status,
            "Name": self.record["task"].get("taskname"),
            "Request id": self.record["task"].get("reqid"),
            "JEDI says": self.message,
            "Input files": ", ".join(f"{number:,} {label}" for label, number in self.files.items()),
        }

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | self.record

    def blocks(self) -> list[Block]:
        return [Heading(f"Task {self.taskid}"), Facts(self.facts()), *remarks([], self.simulated)]


@storable("pandawms.Queue")
@dataclass(frozen=True, repr=False)
class Queue(Record):
    """One queue. `record` is its whole entry in CRIC."""

    _json_first = ("name", "status", "reason", "limits")

    name: str
    record: dict[str, Any]
    fetched: str
    notes: list[str] = field(default_factory=list)
    simulated: bool = False

    @property
    def status(self) -> str:
        return str(self.record.get("status") or "unknown")

    @property
    def reason(self) -> str:
        return str(self.record.get("comment") or "")

    @property
    def limits(self) -> dict[str, dict[str, Any]]:
        """Each limit's value and unit. The value is None if the limit is not set."""
        return {
            name: {"value": whole_number(self.record.get(name)) or None, "unit": unit}
            for name, unit in _LIMITS.items()
        }

    @property
    def subject(self) -> str:
        return f"PanDA queue {self.name}, status {self.status}: {self.reason}"

    def blocks(self) -> list[Block]:
        value = {name: limit["value"] for name, limit in self.limits.items()}
        text = {
            name: f"{value[name]:,} {unit}" if value[name] else "not set" for name, unit in _LIMITS.items()
        }
        if value["maxtime"]:
            text["maxtime"] += f" ({value['maxtime'] / 3600:.4g} h)"
        if value["maxrss"] and (value["corecount"] or 1) > 1:
            text["maxrss"] += (
                f" for all {text['corecount']} ({value['maxrss'] / value['corecount']:,.0f} MB each)"
            )
        meaning = _QUEUE_STATES.get(self.status.lower())
        place = (self.record.get(name) for name in ("atlas_site", "cloud", "tier", "type", "resource_type"))
        facts = {
            "Status": f"{self.status} ({meaning})" if meaning else self.status,
            "Why": self.reason or "no reason is given",
            "Site": ", ".join(str(part) for part in place if part),
            "Cores": value["corecount"] or "not set",
            "Wall time (maxtime)": text["maxtime"],
            "Memory (maxrss)": text["maxrss"],
            "Work directory (maxwdir)": text["maxwdir"],
            "Input (maxinputsize)": text["maxinputsize"],
            "As of": self.fetched,
        }
        return [Heading(f"Queue {self.name}"), Facts(facts), *remarks(self.notes, self.simulated)]
