"""What the model layer adds to a call, and how soon a call in flight stops.

A scripted server on loopback answers at once. The time per call is this process's CPU time over 320 calls,
after one that loads the SDK; it includes the server's share, so it is an upper bound. Each call opens its
own connection, so a hosted provider adds a TLS handshake, which is not measured here.
"""

import contextlib
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from benchmarks.figure import Figure
from tests.support.scripted import ScriptedModel
from workbench.calls import recorder
from workbench.errors import Stopped
from workbench.models import ModelSpec, complete

CALLS = 320


def measure() -> Iterator[Figure]:
    with ScriptedModel() as server:
        server.respond = lambda request: "Two."
        for provider in ("compatible", "openai"):
            spec = ModelSpec(provider, "gpt-4.1", url=server.url, key="none")
            for threads in (1, 32):
                cost = _milliseconds_per_call(spec, threads)
                name = f"CPU per model call: {provider}, {threads} at a time"
                yield Figure(name, f"{cost:.1f} ms", "under 10 ms", cost < 10)
        delay = _seconds_to_stop(server, spec)
        yield Figure("Stopping a model call in flight", f"{delay:.2f} s", "under 0.5 s", delay < 0.5)


def _milliseconds_per_call(spec: ModelSpec, threads: int) -> float:
    complete("What is 1 + 1?", model=spec)
    started = time.process_time()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda _: complete("What is 1 + 1?", model=spec), range(CALLS)))
    return (time.process_time() - started) / CALLS * 1000


def _seconds_to_stop(server: ScriptedModel, spec: ModelSpec) -> float:
    stoppable, released, pressed = recorder.Recorder(), threading.Event(), []

    def stall(request: object) -> str:
        pressed.append(time.monotonic())
        stoppable.stop.set()
        released.wait(10)
        return "Too late."

    server.respond = stall
    with recorder.using(stoppable), contextlib.suppress(Stopped):
        complete("What is 1 + 1?", model=spec)
    delay = time.monotonic() - pressed[0]
    released.set()
    return delay
