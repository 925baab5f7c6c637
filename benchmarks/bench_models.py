"""What the model layer adds to a call, and how soon a call in flight stops.

A scripted server on loopback answers at once. The time per call is this process's CPU time over 320 calls,
after one that loads the SDK; it includes the server's share, so it is an upper bound.

The map of 1,000 rows asks a scripted server over TLS, in another process on loopback, with 32 workers. It is
compared with a bare thread pool of 32 on one client of OpenAI's SDK: the best of three turns each, taken alternately.
"""

import contextlib
import io
import multiprocessing
import os
import shlex
import ssl
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from unittest import mock

import openai
import pandas as pd

from benchmarks.figure import Figure
from tests.support.scripted import ScriptedModel
from workbench.calls import recorder
from workbench.errors import Stopped
from workbench.models import ModelSpec, complete
from workbench.tools import map_dataframe

CALLS = 320
ROWS, WORKERS, TURNS = 1000, 32, 3


def measure() -> Iterator[Figure]:
    with ScriptedModel(keep_alive=True) as server:
        server.respond = lambda request: "Two."
        for provider in ("compatible", "openai"):
            spec = ModelSpec(provider, "gpt-4.1", url=server.url, key="none")
            for threads in (1, 32):
                cost = _milliseconds_per_call(spec, threads)
                name = f"CPU per model call: {provider}, {threads} at a time"
                yield Figure(name, f"{cost:.1f} ms", "under 10 ms", cost < 10)
        delay = _seconds_to_stop(server, spec)
        yield Figure("Stopping a model call in flight", f"{delay:.2f} s", "under 0.5 s", delay < 0.5)
    for latency in (0.0, 0.1):
        yield from _map_against_the_sdk(latency)


def _serve(pipe: Any, folder: str, latency: float) -> None:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(f"{folder}/cert", f"{folder}/key")
    with ScriptedModel(keep_alive=True, tls=tls) as server:
        server.respond = lambda request: time.sleep(latency) or "An answer."
        pipe.send(server.url)
        while pipe.recv():
            pipe.send(len(server.connections))


def _map_against_the_sdk(latency: float) -> Iterator[Figure]:
    questions = [f"Question {row}?" for row in range(ROWS)]
    with tempfile.TemporaryDirectory() as folder:
        command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test"
        names = ["-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run([*shlex.split(command), *names], cwd=folder, check=True, capture_output=True)
        pipe, theirs = multiprocessing.Pipe()
        server = multiprocessing.get_context("spawn").Process(
            target=_serve, args=(theirs, folder, latency), daemon=True
        )
        server.start()
        settings = {
            "OPENAI_BASE_URL": pipe.recv(),
            "OPENAI_API_KEY": "unused",
            "SSL_CERT_FILE": f"{folder}/cert",
        }
        trust = ssl.create_default_context(cafile=f"{folder}/cert")
        with (
            mock.patch.dict(os.environ, settings),
            openai.OpenAI(http_client=openai.DefaultHttpxClient(verify=trust, trust_env=False)) as client,
            contextlib.redirect_stderr(io.StringIO()),
        ):

            def ours() -> None:
                table = pd.DataFrame({"question": questions})
                map_dataframe(table, "{question}", "answer", "openai:gpt-4.1", workers=WORKERS)
                assert table["answer"].count() == ROWS

            def bare() -> None:
                def ask(text: str) -> object:
                    return client.chat.completions.create(
                        model="gpt-4.1", messages=[{"role": "user", "content": text}]
                    )

                with ThreadPoolExecutor(WORKERS) as pool:
                    list(pool.map(ask, questions))

            ours()
            pipe.send(True)
            connections = pipe.recv()
            turns = [[*_timed(ours), *_timed(bare)] for _ in range(TURNS)]
        pipe.send(False)
        server.join()
    mine, my_cpu, sdk, its_cpu = map(min, zip(*turns, strict=True))
    name = f"{ROWS:,} rows over TLS at {latency * 1000:.0f} ms a reply"
    yield Figure(f"{name}: connections", str(connections), f"at most {WORKERS}", connections <= WORKERS)
    measured = f"{mine:.2f} s against {sdk:.2f} s: {mine / sdk:.2f} times"
    yield Figure(f"{name}: time against the bare SDK", measured, "at most 1.2 times", mine <= 1.2 * sdk)
    yield Figure(
        f"{name}: processor time", f"{my_cpu:.2f} s against {its_cpu:.2f} s: {my_cpu / its_cpu:.2f} times"
    )


def _timed(work: Callable[[], None]) -> tuple[float, float]:
    wall, processor = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - processor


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
