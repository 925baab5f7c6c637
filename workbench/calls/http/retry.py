"""Retries with exponential backoff and shared rate limits, for models and for HTTP."""

import email.utils
import math
import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from typing import TypeVar

from workbench.calls import log, recorder
from workbench.errors import Throttled, Unavailable

T = TypeVar("T")

FIRST_PAUSE = 0.5  # seconds; each later one is twice as long
_LONGEST_PAUSE = 30.0
_THROTTLED_ATTEMPTS = 8
_JITTER = random.Random()  # not the global generator, which a run seeds and a replay must find unchanged

# A rate limit holds for the whole process, so these do too.
_reopens: dict[str, float] = {}  # when each throttled endpoint may be called again
_answers: Counter[str] = Counter()  # how often each has answered
_lock = threading.Lock()


class Transient(Exception):
    """A failure that another attempt may not meet, worth `attempts` in all."""

    def __init__(
        self, message: str, *, attempts: int = 3, after: float | None = None, throttled: bool = False
    ) -> None:
        super().__init__(message)
        self.attempts = attempts
        self.after = after  # the seconds that the server asked for
        self.throttled = throttled


def transient_status(
    status: int, headers: Mapping[str, str], message: str, attempts: int
) -> Transient | None:
    """The failure that an HTTP status stands for, if it is one that may pass."""
    after = retry_after(headers)
    if status == 429:
        return Transient(message, attempts=_THROTTLED_ATTEMPTS, after=after, throttled=True)
    if status == 408 or (status >= 500 and status not in (501, 505)):
        return Transient(message, attempts=attempts, after=after)
    return None


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The wait that a response asks for, in seconds, whether given as a number or as a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        try:
            seconds = float(headers.get(name, "")) * unit
        except ValueError:
            continue
        if math.isfinite(seconds):
            return max(seconds, 0.0)
    moment = _moment(headers.get("retry-after", ""))
    # The server's own clock is the reference, since ours may differ from it.
    return None if moment is None else max(moment - (_moment(headers.get("date", "")) or time.time()), 0.0)


def retrying(attempt: Callable[[], T], *, endpoint: str, what: str, patience: float, remedy: str = "") -> T:
    """Call `attempt` until it raises no `Transient`, pausing for at most `patience` seconds in all.

    When one caller is told to wait, all callers of that `endpoint` wait. Giving up raises `Throttled`
    or `Unavailable`, the latter with `remedy`.
    """
    paused = own_pause = 0.0
    failures = 0
    while True:
        answered = _answers[endpoint]
        paused += _pause(own_pause, endpoint, what, patience - paused)
        try:
            result = attempt()
        except Transient as failure:
            # Losing one's turn to another thread shows that the service works, so only `patience` limits it.
            failures = 1 if failure.throttled and _answers[endpoint] > answered else failures + 1
            own_pause = _pause_after(failure, failures)
            too_long = paused + own_pause > patience
            if too_long or failures >= failure.attempts:
                raise _given_up(failure, failures, too_long, remedy) from None
            if failure.throttled or failure.after:
                with _lock:
                    _reopens[endpoint] = max(_reopens.get(endpoint, 0.0), time.monotonic() + own_pause)
            log.info(f"{failure} Trying again in {own_pause:.1f} s.")
        else:
            with _lock:
                _answers[endpoint] += 1
            return result


def _moment(text: str) -> float | None:
    try:
        parts = email.utils.parsedate_tz(text)
        return email.utils.mktime_tz(parts) if parts else None
    except (ValueError, OverflowError):
        return None


def _pause_after(failure: Transient, number: int) -> float:
    backoff = min(FIRST_PAUSE * 2.0 ** (number - 1), _LONGEST_PAUSE) * _JITTER.uniform(0.75, 1)
    return backoff if failure.after is None else max(failure.after, backoff / 10)


def _pause(seconds: float, endpoint: str, what: str, allowed: float) -> float:
    """Wait `seconds`, and then until the endpoint reopens. Returns how long that took."""
    started, heartbeat = time.monotonic(), log.Heartbeat(what)
    recorder.check_stop()
    while (left := (until := max(started + seconds, _reopens.get(endpoint, 0.0))) - time.monotonic()) > 0:
        if until > started + max(allowed, seconds):
            raise Throttled(f"{what} is limiting requests for another {left:,.0f} s. Try again after that.")
        recorder.wait(min(left, 0.25))
        heartbeat.beat()
    return time.monotonic() - started


def _given_up(failure: Transient, attempts: int, too_long: bool, remedy: str) -> Exception:
    if too_long and failure.after:
        return Throttled(f"{failure} It asks for a wait of {failure.after:,.0f} s. Try again after that.")
    tried = f" Tried {attempts} times." if attempts > 1 else ""
    if failure.throttled:
        return Throttled(f"{failure}{tried} Try again later, with fewer requests at once.")
    return Unavailable(
        f"{failure}{tried} {remedy or 'Check the address and the network, or try again later.'}"
    )
