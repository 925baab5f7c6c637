"""Logging of model and HTTP calls, on stderr.

`info`, the default, tells of waits, retries and dropped parameters; `debug` adds a line for each
request; `trace` adds what was sent and received.
"""

import contextlib
import logging
import sys
import time
from collections.abc import Iterator

from workbench import settings
from workbench.calls import recorder
from workbench.calls.secrets import mask
from workbench.errors import UsageError
from workbench.text import printable, shorten

LEVELS = {"off": logging.CRITICAL + 1, "info": logging.INFO, "debug": logging.DEBUG, "trace": 5}
HEARTBEAT_SECONDS = 10.0
_LONGEST_ENTRY = 20_000
_LOGGER = logging.getLogger("workbench.calls")  # holds the chosen level, and the handlers that get copies


def set_level(name: str | None) -> None:
    """Choose `off`, `info`, `debug` or `trace`. None goes back to `WORKBENCH_LOG_LEVEL`, else `info`."""
    _LOGGER.setLevel(logging.NOTSET if name is None else LEVELS[_checked(name, "The log level")])


def level() -> str:
    """The level in force."""
    chosen = next((name for name, number in LEVELS.items() if number == _LOGGER.level), None)
    return chosen or _checked(settings.setting("WORKBENCH_LOG_LEVEL") or "info", "WORKBENCH_LOG_LEVEL")


def enabled(name: str) -> bool:
    """Whether entries of this level are shown here.

    Never in an agent's cell: its output is part of the record, and a replay, which waits for nothing,
    must print the same.
    """
    return LEVELS[name] >= LEVELS[level()] and not recorder.in_run()


def info(text: str) -> None:
    _write("info", text)


def debug(text: str) -> None:
    _write("debug", text)


def trace(text: str) -> None:
    _write("trace", text)


@contextlib.contextmanager
def copied_to(handler: logging.Handler) -> Iterator[None]:
    """Give `handler` the entries that are shown, for a while. It gets none of `trace`, which holds prompts."""
    _LOGGER.addHandler(handler)
    try:
        yield
    finally:
        _LOGGER.removeHandler(handler)


class Heartbeat:
    """Says "still waiting" every ten seconds, for as long as `beat` keeps being called."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._started = self._last = time.monotonic()

    def beat(self) -> None:
        now = time.monotonic()
        if now - self._last >= HEARTBEAT_SECONDS:
            self._last = now
            info(f"still waiting for {self._what} ({now - self._started:.0f} s)")


def _checked(name: str, source: str) -> str:
    if name.strip().lower() not in LEVELS:
        raise UsageError(f"{source} is {name!r}. Choose off, info, debug or trace.")
    return name.strip().lower()


def _write(name: str, text: str) -> None:
    if enabled(name):
        # Further lines are indented, so that text from outside cannot pass for an entry.
        entry = shorten(printable(mask(text)), _LONGEST_ENTRY).replace("\n", "\n    ")
        print(f"{time.strftime('%H:%M:%S')} [{name}] {entry}\n", end="", file=sys.stderr, flush=True)
        if name != "trace":
            for handler in _LOGGER.handlers:  # not through the logger: the root's would repeat it on stderr
                handler.handle(logging.LogRecord(_LOGGER.name, LEVELS[name], "", 0, entry, None, None))
