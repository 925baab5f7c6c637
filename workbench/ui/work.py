"""Runs a panel's slow work on a background thread, with progress, cancellation and error messages."""

import contextvars
import threading
import time
from collections.abc import Callable
from typing import TypeVar

import ipywidgets as w
from markupsafe import Markup

from workbench.calls import recorder
from workbench.calls.secrets import mask
from workbench.display.html import notice, tag
from workbench.errors import WorkbenchError
from workbench.text import shorten
from workbench.ui import parts

T = TypeVar("T")
_PROGRESS_SECONDS = 0.2


class Work(w.VBox):
    """One thing at a time: new work stops the old, whose result is then never shown.

    `button` replaces Cancel, for work that has its own way to stop.
    """

    def __init__(self, button: w.Button | None = None) -> None:
        self._words, self._message = parts.Html(), parts.Html()
        self._busy = parts.row(
            self._words, button or parts.button("Cancel", self.cancel, "wb-link"), classes="wb-hidden"
        )
        super().__init__([self._busy, self._message], _dom_classes=["wb-column", "wb-work"])
        self._stop = threading.Event()
        self._showing = threading.RLock()
        self._last_progress = 0.0

    @property
    def is_busy(self) -> bool:
        with self._showing:
            return "wb-hidden" not in self._busy._dom_classes

    def start(self, words: str, do: Callable[[], T], then: Callable[[T], object]) -> None:
        """Show `words` while `do` runs, and then give its result to `then`."""
        with self._showing:
            self.cancel()
            stop = self._stop = threading.Event()
            self._words.show(tag("span", "wb-working wb-busy", words, role="status"))
            parts.reveal(self._busy)

        def finish(show: Callable[[], object]) -> None:
            with self._showing:
                if not stop.is_set():
                    show()
                if not stop.is_set():  # `then` may have started further work
                    parts.reveal(self._busy, False)

        def work() -> None:
            with recorder.stoppable(stop):
                try:
                    result = do()
                    finish(lambda: then(result))
                except Exception as error:
                    problem = explained(error)
                    finish(lambda: self.say(problem))

        in_background(work)

    def progress(self, stage: str, done: int, total: int) -> None:
        """For a tool's `progress`. It is also where a tool learns that it was cancelled."""
        recorder.check_stop()
        if time.monotonic() - self._last_progress > _PROGRESS_SECONDS:
            self._last_progress = time.monotonic()
            words = tag("span", "wb-working wb-busy", f"{stage}: {done:,} of {total:,}", role="status")
            self._words.show(words, " ", tag("progress", value=done, max=max(total, 1)))

    def cancel(self) -> None:
        with self._showing:
            self._stop.set()
            parts.reveal(self._busy, False)
            self.say("")

    def say(self, message: Markup | str) -> None:
        self._message.show(message)


def cancellation() -> threading.Event:
    """Inside `do`: the event that Cancel sets, for a tool that takes one."""
    active = recorder.current()
    assert active
    return active.stop


def in_background(work: Callable[[], object]) -> None:
    # The context names the click as the parent of what the thread prints, which keeps it out of the user's cells.
    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=[work], name="workbench-panel", daemon=True).start()


def explained(error: BaseException) -> Markup:
    expected = isinstance(error, WorkbenchError | OSError)
    words = str(error) if expected else f"Workbench could not do that: {type(error).__name__}: {error}"
    return notice(shorten(mask(words), 2_000), "bad")
