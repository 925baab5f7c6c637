"""Interrupts a cell that runs in this process when its time is up or the person stops it."""

import contextlib
import ctypes
import signal
import sys
import threading
import time
from collections.abc import Iterator
from types import FrameType
from typing import Any

from workbench.errors import Stopped
from workbench.kernel.polling import polling

_TICK_SECONDS = 0.1
_AGAIN_SECONDS = 1.0  # between interrupts, so that the cell can tidy up after the first


class Deadline:
    """One long call into C cannot be interrupted; only a child kernel can be killed."""

    def __init__(self, seconds: float, stop: threading.Event, filename: str) -> None:
        self.expired = False
        self.fired = False
        self._ends = time.monotonic() + seconds
        self._stop = stop
        self._filename = filename
        self._next_interrupt = 0.0
        self._pauses = 0

    @contextlib.contextmanager
    def paused(self, refund: bool = False) -> Iterator[None]:
        """Hold interrupts back. With `refund`, the time does not count."""
        began = time.monotonic()
        self._pauses += 1
        try:
            yield
        finally:
            self._ends += time.monotonic() - began if refund else 0
            self._pauses -= 1

    def enforced(self) -> contextlib.AbstractContextManager[None]:
        has_signals = threading.current_thread() is threading.main_thread() and hasattr(signal, "setitimer")
        return self._by_signal() if has_signals else self._by_thread()

    def _due(self, frame: FrameType | None) -> bool:
        now = time.monotonic()
        if self._pauses or now < self._next_interrupt or not (self._stop.is_set() or now > self._ends):
            return False
        if not any(above.f_code.co_filename == self._filename for above in _stack(frame)):
            return False  # before or after the cell itself
        self.expired = self.expired or not self._stop.is_set()
        self._next_interrupt = now + _AGAIN_SECONDS
        return True

    @contextlib.contextmanager
    def _by_signal(self) -> Iterator[None]:
        def tick(_: int, frame: FrameType | None) -> None:
            if self._due(frame):
                if self.fired:
                    _break_out(frame)
                self.fired = True
                raise Stopped

        def interrupt(_: int, frame: FrameType | None) -> None:
            self._stop.set()
            tick(signal.SIGINT, frame)

        tracer = sys.gettrace()
        handlers = {
            signal.SIGALRM: signal.signal(signal.SIGALRM, tick),
            signal.SIGINT: signal.signal(signal.SIGINT, interrupt),
        }
        timer = signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS, _TICK_SECONDS)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, *timer)
            for number, handler in handlers.items():
                signal.signal(number, handler or signal.SIG_DFL)
            sys.settrace(tracer)

    def _by_thread(self) -> contextlib.AbstractContextManager[None]:
        """This ends a busy loop, but has to wait for a blocking call to return."""
        target = threading.get_ident()

        def tick() -> None:
            if self._due(sys._current_frames().get(target)):
                self.fired = True
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(target), ctypes.py_object(Stopped))

        return polling(tick, _TICK_SECONDS, "workbench-deadline")


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def _break_out(frame: FrameType | None) -> None:
    """The cell swallowed the last interrupt with a bare `except:`. Raise again from inside that handler."""

    def raise_at_next_line(_: FrameType, event: str, __: Any) -> Any:
        if event == "line":
            raise Stopped
        return raise_at_next_line

    sys.settrace(lambda *_: None)
    for above in _stack(frame):
        if above.f_code.co_filename.startswith("<workbench cell"):
            above.f_trace = raise_at_next_line
