"""Keeps the documentation index and the PanDA error reports fresh while the server runs."""

import contextlib
import logging
import threading
from collections.abc import Iterator

from workbench.calls import recorder
from workbench.errors import ServiceError, WorkbenchError
from workbench.tools import docs
from workbench.tools.pandawms.maintenance import maintain

_LOG = logging.getLogger(__name__)
_WATCH_SECONDS = 5
_RETRY_SECONDS = 120


@contextlib.contextmanager
def keeping_fresh(*, reports: bool) -> Iterator[None]:
    stop = threading.Event()
    with docs.watch(_WATCH_SECONDS):
        if reports:
            threading.Thread(target=_keep_reports, args=[stop], name="workbench-reports", daemon=True).start()
        try:
            yield
        finally:
            stop.set()


def _keep_reports(stop: threading.Event) -> None:
    with recorder.stoppable(stop):
        while True:
            try:
                for hours, outcome in maintain():
                    if isinstance(outcome, ServiceError):
                        _LOG.warning("The %d h error report was not refreshed. %s", hours, outcome)
                    else:
                        _LOG.info("The %d h error report is fresh.", hours)
            except Exception as error:  # a full disk or an odd reply must not end the upkeep for good
                expected = isinstance(error, WorkbenchError | OSError)
                _LOG.warning("The error reports were not refreshed. %s", error, exc_info=not expected)
            recorder.wait(_RETRY_SECONDS)
