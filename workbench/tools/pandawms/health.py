"""Health checks of PanDA, for `workbench doctor`."""

import dataclasses

from workbench.calls.health import Check
from workbench.errors import NotFound, WorkbenchError
from workbench.tools.pandawms.diagnose import rules
from workbench.tools.pandawms.monitor.client import DEFAULT_URL, TOKEN_REMEDY, Monitor, is_set_up


def checks() -> list[Check]:
    monitor = _monitor()
    return [monitor, *([_token()] if monitor.status == "ok" else []), _rules()]


def _impatient() -> Monitor:
    monitor = Monitor()
    monitor.public = dataclasses.replace(monitor.public, attempts=1)
    monitor.signed_in = dataclasses.replace(monitor.signed_in, attempts=1)
    return monitor


def _monitor() -> Check:
    if not is_set_up():
        detail = (
            f"WORKBENCH_PANDA_URL is not set. Commands will use {DEFAULT_URL}, which was not contacted. "
            "Its logs need WORKBENCH_PANDA_TOKEN."
        )
        return Check("PanDA monitor", "missing", detail)
    try:
        monitor = _impatient()
        monitor.check(timeout=5)
    except WorkbenchError as error:
        return Check("PanDA monitor", "failed", str(error))
    return Check("PanDA monitor", "ok", f"{monitor.page('')} answers{' (a stand-in)' * monitor.simulated}.")


def _token() -> Check:
    monitor = _impatient()
    if not monitor.has_token:
        return Check("PanDA token", "missing", f"Records are public, but logs need a token. {TOKEN_REMEDY}")
    try:
        monitor.get("/api/auth_test/", {}, timeout=5)
    except NotFound:
        return Check("PanDA token", "missing", "A token is set, but this monitor offers no way to check it.")
    except WorkbenchError as error:
        return Check("PanDA token", "failed", f"Logs cannot be read, though records can. {error}")
    return Check("PanDA token", "ok", "The monitor accepts it.")


def _rules() -> Check:
    try:
        return Check("PanDA rules", "ok", f"{len(rules.load().rule)} evidence rules.")
    except WorkbenchError as error:
        return Check("PanDA rules", "failed", str(error))
