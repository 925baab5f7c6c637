import random
import threading
import time

import pytest

from workbench.calls import recorder
from workbench.calls.http import retry
from workbench.errors import Stopped, Throttled, Unavailable


@pytest.fixture(autouse=True)
def no_endpoint_is_closed(monkeypatch):
    monkeypatch.setattr(retry, "_reopens", {})


@pytest.fixture
def clock(monkeypatch):
    """Time passes only in pauses."""
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(recorder, "wait", lambda seconds: now.__setitem__(0, now[0] + seconds))


def times_of_attempts(*failures, endpoint="here", patience=100):
    times, failures = [], list(failures)

    def attempt():
        times.append(time.monotonic())
        if failures:
            raise failures.pop(0)

    retry.retrying(attempt, endpoint=endpoint, what="The node", patience=patience)
    return times


def told_to_wait(seconds):
    return retry.transient_status(429, {"retry-after": str(seconds)}, "Busy.", 3)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "2"}, 2),
        ({"retry-after": "2", "retry-after-ms": "1500"}, 1.5),
        ({"retry-after": "Mon, 01 Jan 2001 00:00:30 GMT", "date": "Mon, 01 Jan 2001 00:00:00 GMT"}, 30),
        ({"retry-after": "Mon, 01 Jan 2001 00:00:30 GMT"}, 0),
        ({"retry-after": "-5"}, 0),
        ({"retry-after": "nan"}, None),
        ({"retry-after": "soon"}, None),
        ({}, None),
    ],
)
def test_retry_after_is_read_in_every_form(headers, seconds):
    assert retry.retry_after(headers) == seconds


def test_the_servers_wait_is_obeyed_within_the_deadline(clock):
    assert times_of_attempts(told_to_wait(90)) == [0, 90]
    with pytest.raises(Throttled, match="wait of 60 s"):
        times_of_attempts(told_to_wait(60), told_to_wait(60))
    assert time.monotonic() == 150


def test_pauses_grow_and_attempts_end(clock):
    state = random.getstate()
    first, second, third = times_of_attempts(*[retry.Transient("Down.")] * 2)
    assert 0 < second - first < third - second
    with pytest.raises(Unavailable, match=r"Down\. Tried 3 times"):
        times_of_attempts(*[retry.Transient("Down.")] * 3)
    with pytest.raises(Throttled, match="Tried 8 times"):
        times_of_attempts(*[told_to_wait(0)] * 100)
    assert random.getstate() == state


def test_losing_ones_turn_to_others_uses_up_no_attempts(clock):
    turns = iter(range(20))

    def attempt():
        times_of_attempts()  # another caller gets through
        if next(turns, None) is not None:
            raise told_to_wait(1)
        return "answer"

    assert retry.retrying(attempt, endpoint="here", what="The node", patience=100) == "answer"


def test_stop_ends_a_pause_and_the_wait_holds_for_that_endpoint_alone():
    with recorder.using(stoppable := recorder.Recorder()), pytest.raises(Stopped):
        threading.Timer(0.2, stoppable.stop.set).start()
        times_of_attempts(told_to_wait(90))
    with pytest.raises(Throttled, match="limiting requests"):
        times_of_attempts(patience=1)
    assert len(times_of_attempts(endpoint="elsewhere", patience=1)) == 1
