"""Runs each call in a thread of its own, so that a slow one holds up no other."""

import asyncio
import concurrent.futures
import contextlib
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from workbench.calls import recorder
from workbench.errors import Stopped
from workbench.serve import limits
from workbench.serve.failures import Failure, failure_of

T = TypeVar("T")


class Workers:
    """A call past the limit is refused and never queued: behind a slow model, a queue could take minutes."""

    def __init__(self) -> None:
        self._stops: set[threading.Event] = set()  # one for each call at work

    def start(self, work: Callable[[], T]) -> asyncio.Future[T]:
        """The result of `work`, or a `Failure`. Cancelling it stops the work at its next wait or request."""
        if len(self._stops) >= limits.CALLS:
            raise Failure(429, "busy", f"The server is working on {limits.CALLS} calls. Try again shortly.")
        stop = threading.Event()
        outcome = concurrent.futures.Future[T]()
        outcome.set_running_or_notify_cancel()
        self._stops.add(stop)
        # A daemon, since a research run may outlast any patience at shutdown. Its journal loses nothing.
        threading.Thread(target=self._work, args=(work, stop, outcome), daemon=True).start()
        result = asyncio.wrap_future(outcome)
        result.add_done_callback(lambda _: stop.set())
        return result

    def stop(self, patience: float = 3) -> None:
        """Stop every call, and give them a moment to end."""
        for stop in self._stops.copy():
            stop.set()
        deadline = time.monotonic() + patience
        while self._stops and time.monotonic() < deadline:
            time.sleep(0.02)

    def _work(
        self, work: Callable[[], T], stop: threading.Event, outcome: concurrent.futures.Future[T]
    ) -> None:
        try:
            with contextlib.ExitStack() as stack:
                stack.callback(self._stops.discard, stop)
                stack.enter_context(recorder.using(recorder.Recorder(stop=stop)))
                result = work()
        except Stopped:
            outcome.set_exception(Failure(503, "stopped", "The call was stopped. Ask again."))
        except Exception as error:
            outcome.set_exception(failure_of(error))
        else:
            outcome.set_result(result)
