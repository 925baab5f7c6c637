"""Reads and ranks the eight error fields of a job's record."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from workbench.tools.pandawms.diagnose.code_table import SOURCES

FINAL_STATES = ("finished", "failed", "cancelled", "closed")
GENERIC_CODES = (1305, 1220, 1315)
_KILL_CODES = (1144, *range(1200, 1209), 1236)
_EMPTY_DIAGS = ("", "ok", "none", "null", "nan")


@dataclass(frozen=True)
class ReportedError:
    source: str
    code: int
    diag: str


def whole_number(value: Any) -> int:
    """A code or count as the monitor writes it: a number, a string, or nothing, which is 0."""
    try:
        return int(float(value or 0))
    except (TypeError, ValueError, OverflowError):
        return 0


def errors_of(job: Mapping[str, Any]) -> list[ReportedError]:
    """Every error that the record holds, the leading one first."""
    found = []
    for name, source in SOURCES.items():
        if code := whole_number(job.get(source.code_field)):
            diag = str(job.get(source.diag_field) or "").strip()
            found.append(ReportedError(name, code, "" if diag.lower() in _EMPTY_DIAGS else diag))
    if job.get("jobstatus") in ("closed", "cancelled"):
        found.sort(key=lambda error: error.source != "taskbuffer")
    return found


def most_telling(errors: list[ReportedError]) -> ReportedError:
    """The error whose message best explains the leading one. A generic code or a kill says little itself."""
    lead = errors[0]
    better: tuple[str, ...] = ()
    if lead.source == "pilot" and lead.code in GENERIC_CODES:
        better = ("executor",)
    elif lead.source == "pilot" and lead.code == 1144:
        better = ("taskbuffer", "supervisor")
    elif (lead.source == "pilot" and lead.code in _KILL_CODES) or lead.source == "transform":
        better = ("supervisor", "taskbuffer", "jobdispatcher")
    return next((e for source in better for e in errors if e.source == source and e.diag), lead)
