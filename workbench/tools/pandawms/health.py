"""Health checks of PanDA, for `workbench doctor`."""

import dataclasses

from workbench import settings
from workbench.calls.health import Check
from workbench.errors import WorkbenchError
from workbench.tools.pandawms.diagnose import rules
from workbench.tools.pandawms.monitor.client import DEFAULT_URL, Monitor


def checks() -> list[Check]:
    return [_monitor(), _rules()]


def _monitor() -> Check:
    if not (settings.setting("WORKBENCH_PANDA_URL") or settings.setting("WORKBENCH_PANDA_TOKEN")):
        detail = f"WORKBENCH_PANDA_URL is not set. Commands will use {DEFAULT_URL}, which was not contacted."
        return Check("PanDA monitor", "missing", detail)
    try:
        monitor = Monitor()
        monitor.http = dataclasses.replace(monitor.http, attempts=1)
        monitor.get("/tasks/", {"jeditaskid": 1, "limit": 1}, timeout=5)
    except WorkbenchError as error:
        return Check("PanDA monitor", "failed", str(error))
    return Check("PanDA monitor", "ok", f"{monitor.page('')} answers{' (a stand-in)' * monitor.simulated}.")


def _rules() -> Check:
    try:
        return Check("PanDA rules", "ok", f"{len(rules.load().rule)} evidence rules.")
    except WorkbenchError as error:
        return Check("PanDA rules", "failed", str(error))
