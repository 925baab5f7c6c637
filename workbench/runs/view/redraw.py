"""Redraws a live view on a background thread, throttled so as not to slow the run or flood the browser."""

import contextlib
import contextvars
import threading
import time
from collections.abc import Callable, Iterator

from workbench.calls import recorder
from workbench.runs.journal import Journal

_PAUSE_SECONDS = 0.15


@contextlib.contextmanager
def repainting(journal: Journal, paint: Callable[[], None]) -> Iterator[None]:
    """Call `paint` on another thread, at once and after events. A burst of events is drawn once."""
    changed, over = threading.Event(), threading.Event()

    def keep_painting() -> None:
        with recorder.using(None):  # or this thread would be taken for a cell's
            while changed.wait() and not over.is_set():
                changed.clear()
                began = time.thread_time()
                paint()
                over.wait(max(_PAUSE_SECONDS, 5 * (time.thread_time() - began)))
                if over.is_set():
                    return

    journal.listeners.append(lambda event: changed.set())
    changed.set()
    painter = threading.Thread(
        target=contextvars.copy_context().run, args=[keep_painting], name="workbench-view", daemon=True
    )
    painter.start()
    try:
        yield
    finally:
        over.set()
        changed.set()
        painter.join()
