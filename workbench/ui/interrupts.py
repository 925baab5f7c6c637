"""Lets Jupyter's interrupt, which is what the Stop button sends, stop a run between its cells."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any

from workbench.ui.parts import on_main_thread


class _SigintHandler:
    """Stops every run that a panel shows. One handler serves all, since runs need not end in order."""

    def __init__(self, replaced: Any) -> None:
        self.replaced = replaced
        self.stops: set[threading.Event] = set()

    def __call__(self, *_: object) -> None:
        for stop in self.stops:
            stop.set()


@contextlib.contextmanager
def stopping(stop: threading.Event) -> Iterator[None]:
    """Set `stop` on an interrupt, which an idle kernel would ignore. During a cell the `here` kernel does so.

    The handler is set between messages, because ipykernel undoes one that is set while it handles a message.
    """

    def install() -> None:
        if threading.current_thread() is threading.main_thread():
            current = signal.getsignal(signal.SIGINT)
            handler = current if isinstance(current, _SigintHandler) else _SigintHandler(current)
            handler.stops.add(stop)
            signal.signal(signal.SIGINT, handler)

    def remove() -> None:
        if isinstance(handler := signal.getsignal(signal.SIGINT), _SigintHandler):
            handler.stops.discard(stop)
            if not handler.stops:
                signal.signal(signal.SIGINT, handler.replaced)

    on_main_thread(install)
    try:
        yield
    finally:
        on_main_thread(remove)
