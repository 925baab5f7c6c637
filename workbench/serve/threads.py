"""Runs each call in a thread of its own, so that a slow one holds up no other."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from typing import Any, TypeVar

from workbench.calls import recorder
from workbench.serve import limits
from workbench.serve.http_errors import Failure, failure_of

T = TypeVar("T")
_PATIENCE = 2  # seconds


class Workers:
    """A call past the limit is refused and never queued: behind a slow model, a queue could take minutes."""

    def __init__(self) -> None:
        self._at_work: dict[threading.Event, Future[Any]] = {}  # what stops each call, and its outcome

    def start(self, work: Callable[[], T]) -> asyncio.Future[T]:
        """The result of `work`, or a `Failure`. Cancelling it stops the work at its next wait or request."""
        if len(self._at_work) >= limits.CALLS:
            raise Failure(429, "busy", f"The server is working on {limits.CALLS} calls. Try again shortly.")
        stop, outcome = threading.Event(), Future[T]()
        self._at_work[stop] = outcome
        # A daemon, since a research run may outlast any patience at shutdown. Its journal loses nothing.
        threading.Thread(target=self._work, args=(work, stop, outcome), daemon=True).start()
        result = asyncio.wrap_future(outcome)
        result.add_done_callback(lambda _: stop.set())
        return result

    async def stop(self) -> None:
        """Tell every caller that the server is ending, and give their work a moment to end."""
        for outcome in self._at_work.copy().values():
            with contextlib.suppress(InvalidStateError):
                outcome.set_exception(
                    Failure(503, "stopped", "The server is shutting down. Ask again later.")
                )
        deadline = time.monotonic() + _PATIENCE
        while self._at_work and time.monotonic() < deadline:
            await asyncio.sleep(0.02)

    def _work(self, work: Callable[[], T], stop: threading.Event, outcome: Future[T]) -> None:
        # The outcome is in an invalid state only once nobody waits for it.
        with recorder.stoppable(stop), contextlib.suppress(InvalidStateError):
            try:
                try:
                    result = work()
                finally:
                    del self._at_work[stop]  # before the caller hears, so that their next call finds room
            except Exception as error:
                outcome.set_exception(failure_of(error))
            else:
                outcome.set_result(result)
