"""The conversation state that a result leaves, so that a follow-up can say "its task" or "that queue"."""

from typing import Any

from workbench.tools.pandawms.diagnose.diagnosis import Diagnosis
from workbench.tools.pandawms.failures.reports import ShiftReport, SiteReport
from workbench.tools.pandawms.failures.summary import Triage
from workbench.tools.pandawms.failures.ticket import Ticket
from workbench.tools.pandawms.monitor.records import Queue


def in_view(result: object) -> dict[str, Any]:
    """The ids and names that `result` is about, as a conversation's state holds them."""
    if isinstance(result, Diagnosis):
        return {"pandaid": result.pandaid, "taskid": result.taskid, "queue": result.queue}
    if isinstance(result, Triage):
        return {"taskid": result.taskid, "queue": next(iter(result.suspects["queue"].dropna()), None)}
    if isinstance(result, Ticket):
        return in_view(result.site)
    if isinstance(result, SiteReport):
        return {"queue": result.name}
    if isinstance(result, ShiftReport):
        named = result.suspects
        tasks = map(int, named.loc[named["field"] == "jeditaskid", "value"])
        return {"queue": next(iter(named["queue"].dropna()), None), "taskid": next(tasks, None)}
    return {"queue": result.name} if isinstance(result, Queue) else {}
