"""Asks a model about many rows at once."""

import contextlib
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, TypeVar

from workbench import errors
from workbench.calls import recorder

T = TypeVar("T")

DEFAULT_WORKERS = 32
OUTAGE_ROWS = 50  # this many neighbours that cannot reach the model mean that the rest will not either
_QUIET_SECONDS = 2.0  # work that ends sooner shows no progress bar
_POLL_SECONDS = 0.05
_BAR = "{desc} |{bar:20}| {n}/{total} rows, {remaining} left"
_FAILS_EVERY_ROW = (errors.BadKey, errors.UnknownModel, errors.RejectedParameter)


class Batch(Generic[T]):
    """Calls `work` with each row's position. `answers` and `failures` hold what finished, however `run` ends."""

    def __init__(self, work: Callable[[int], T], rows: Sequence[int]) -> None:
        self.answers: dict[int, T] = {}
        self.failures: dict[int, errors.ModelError] = {}
        self._work = work
        self._rows = rows
        self._started = 0
        self._fatal: dict[int, BaseException] = {}

    def run(self, workers: int, label: str) -> None:
        with _stoppable():
            # One at a time, a replay cannot start a row that the run never reached.
            replaying = isinstance(recorder.current(), recorder.Replayer)
            self._drive(1 if replaying else workers, label)
            if not self._fatal:
                return
            if not any(isinstance(error, errors.ReplayError) for error in self._fatal.values()):
                self._catch_up()
            raise self._fatal[min(self._fatal)]

    def _drive(self, workers: int, label: str) -> None:
        finished: queue.SimpleQueue[int] = queue.SimpleQueue()
        waiting: queue.SimpleQueue[tuple[int, Callable[[], None]] | None] = queue.SimpleQueue()

        def work() -> None:
            for place, attempt in iter(waiting.get, None):
                attempt()
                finished.put(place)

        running = threads = 0
        try:
            with _progress(label, len(self._rows)) as advance:
                while running or self._more():
                    recorder.check_stop()
                    while running < workers and self._more():
                        waiting.put((self._started, self._attempt(self._started)))
                        self._started += 1
                        if (running := running + 1) > threads:
                            threads += 1
                            # A daemon, so that an interrupted program need not wait for a slow reply.
                            threading.Thread(target=work, daemon=True).start()
                    try:
                        self._watch_for_outage(finished.get(timeout=_POLL_SECONDS))
                        running -= 1
                        advance(1)
                    except queue.Empty:
                        advance(0)
        finally:
            for _ in range(threads):
                waiting.put(None)

    def _more(self) -> bool:
        return self._started < len(self._rows) and not self._fatal

    def _attempt(self, place: int) -> Callable[[], None]:
        row = self._rows[place]

        def attempt() -> None:
            try:
                self.answers[row] = self._work(row)
            except BaseException as error:
                if isinstance(error, errors.ModelError) and not isinstance(error, _FAILS_EVERY_ROW):
                    self.failures[row] = error
                else:
                    self._fatal[row] = error

        return recorder.carry(attempt, scope=str(row))

    def _watch_for_outage(self, place: int) -> None:
        unreachable = 0
        if self._rows[place] not in self.failures:
            return
        for row in self._rows[max(0, place - OUTAGE_ROWS) : place + OUTAGE_ROWS]:
            failure = self.failures.get(row)
            unreachable = unreachable + 1 if isinstance(failure, errors.ModelUnavailable) else 0
            if unreachable == OUTAGE_ROWS:
                self._fatal[row] = errors.ModelUnavailable(
                    f"{OUTAGE_ROWS} rows in a row could not reach the model, so no more were asked. {failure}"
                )
                return

    def _catch_up(self) -> None:
        """How many rows were under way at a fatal error is chance. Record it, so a replay keeps the same rows."""
        recorder.check_stop()
        started = recorder.call("rows_started", len(self._rows), lambda: self._started)
        for place in range(self._started, started):
            self._attempt(place)()


@contextlib.contextmanager
def _stoppable() -> Iterator[None]:
    """Outside a run, give the rows a stop signal, so that none goes on retrying after an interruption."""
    if recorder.current():
        yield
        return
    own = recorder.Recorder()
    try:
        with recorder.using(own):
            yield
    finally:
        own.stop.set()


@contextlib.contextmanager
def _progress(label: str, total: int) -> Iterator[Callable[[int], object]]:
    from tqdm import tqdm

    began, done, bar = time.monotonic(), 0, None

    def advance(rows: int) -> None:
        nonlocal done, bar
        done += rows
        if bar is not None:
            bar.update(rows)
        elif time.monotonic() - began > _QUIET_SECONDS:
            # A run stores every redrawing, and its model reads them.
            pause = 15 if recorder.in_run() else 0.5
            bar = tqdm(
                desc=label, total=total, initial=done, file=sys.stderr, mininterval=pause, bar_format=_BAR
            )

    try:
        yield advance
    finally:
        if bar is not None:
            bar.close()
