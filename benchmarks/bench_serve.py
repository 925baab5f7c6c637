"""`workbench serve` under load, as a process of its own on loopback, with the real embedding model.

Fifty clients each send their next request as soon as the last is answered, in turn to the chat route (whole
and streamed, each in a stored chat of its own), to Ask PanDA's routes and to MCP. PanDA and FOXDEN are the
stand-ins and the model is scripted; they and the clients share the machine with the server. Meanwhile 5 of
200 documents are rewritten every two seconds. A reply is an error unless it has status 200 and the expected
content. Memory is the server's resident size: the median over the last quarter of the minute against that
over the second quarter, after a warm-up of 15 s under the same load.

Then 50 questions wait on a model that does not answer, and 40 other requests are timed against the same 40
on the idle server.
"""

import contextlib
import itertools
import os
import random
import re
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil

from benchmarks.figure import Figure
from tests.support.scripted import ScriptedModel, text_of
from workbench.demo.monitor import EXAMPLE_JOBS, StandInMonitor
from workbench.demo.node import StandInNode
from workbench.tools import docs

CLIENTS, SECONDS, WARM_UP, DOCUMENTS = 50, 60, 15, 200
JOB = EXAMPLE_JOBS["memory"]
REPLY = "It runs payloads [1]."
MARKED = "It runs payloads [1, not checked]."  # as it is served, since it quotes nothing
WORDS = re.findall(r"\w+", __doc__)
Call = tuple[str, dict, str]  # a route, its body, and text that the reply must hold


def measure() -> Iterator[Figure]:
    for number in range(DOCUMENTS):
        _rewrite(number, 0)
    if not (status := docs.index()).embedding_model:
        yield Figure("Embedding model", status.notice, "available", False)
        return
    with ScriptedModel() as model, StandInMonitor() as monitor, StandInNode() as node:
        model.respond = lambda request: REPLY
        with _server({**model.settings, **monitor.settings, **node.settings}) as (url, process):
            yield from _under_load(url, process)
            yield from _beside_a_slow_model(url, model)


@contextlib.contextmanager
def _server(settings: dict[str, str]) -> Iterator[tuple[str, psutil.Process]]:
    command, said = [sys.executable, "-m", "workbench", "serve", "--port", "0"], Path("stderr.txt")
    with said.open("w") as file, subprocess.Popen(command, env=os.environ | settings, stderr=file) as server:
        try:
            _until(lambda: "Ctrl-C" in said.read_text(), "the server to start")
            yield re.findall(r"http://[\d.:]+", said.read_text())[0], psutil.Process(server.pid)
        finally:
            server.terminate()


def _under_load(url: str, process: psutil.Process) -> Iterator[Figure]:
    start = time.monotonic() + WARM_UP
    end, sizes, edits = start + SECONDS, [], 0

    def client(number: int) -> list[tuple[float, float, bool]]:
        calls, done = itertools.islice(itertools.cycle(_calls(number)), number, 100_000), []
        with httpx.Client(base_url=url, timeout=60, verify=False) as http:
            while time.monotonic() < end and (call := next(calls, None)):
                done.append((time.monotonic(), *_send(http, call)))
        return done

    with ThreadPoolExecutor(CLIENTS) as pool:
        working = [pool.submit(client, number) for number in range(CLIENTS)]
        while time.monotonic() < end:
            for _ in range(5):
                edits += 1
                _rewrite(edits % DOCUMENTS, edits)
            time.sleep(2)
            sizes += [process.memory_info().rss / 1e6] * (time.monotonic() > start)
    outcomes = [outcome for one in working for outcome in one.result()]
    errors = sum(not right for _, _, right in outcomes)
    name = f"Errors from {CLIENTS} clients while {edits} edits are indexed"
    yield Figure(name, f"{errors} of {len(outcomes):,} requests", "none", errors == 0)
    times = [seconds for began, seconds, _ in outcomes if began >= start]
    spread = (
        f"median {statistics.median(times):.2f} s, 95% within {statistics.quantiles(times, n=20)[-1]:.2f} s"
    )
    yield Figure("Under that load", f"{len(times) / SECONDS:.0f} requests a second; {spread}")
    quarter = len(sizes) // 4
    early, late = statistics.median(sizes[quarter : 2 * quarter]), statistics.median(sizes[-quarter:])
    yield Figure("Memory", f"{early:.0f} MB, then {late:.0f} MB", "grows under 5%", late < 1.05 * early)
    started = time.monotonic()
    _until(lambda: docs.status().current, "the index to catch up")
    lag = time.monotonic() - started
    with httpx.Client(base_url=url, timeout=60) as http:
        found = _send(http, _tool("docs_search", f"Revision r{edits}.", question=f"Revision r{edits}"))[1]
    yield Figure("The last edit", f"{'found' if found else 'not found'} after {lag:.1f} s", "found", found)


def _beside_a_slow_model(url: str, model: ScriptedModel) -> Iterator[Figure]:
    release, held = threading.Event(), []

    def respond(request: dict) -> str:
        if "unhurried" in text_of(request):
            held.append(request)
            release.wait(120)
        return REPLY

    model.respond = respond
    with httpx.Client(base_url=url, timeout=120) as http, ThreadPoolExecutor(CLIENTS) as pool:
        idle = [_send(http, call) for call in _calls(0) * 5]
        slow = ("/rag_ask", {"question": "What is an unhurried pilot?"}, MARKED)
        waiting = [pool.submit(_send, http, slow) for _ in range(CLIENTS)]
        try:
            _until(lambda: len(held) == CLIENTS, "every slow call to reach the model")
            with httpx.Client(base_url=url, timeout=120) as other:
                beside = [_send(other, call) for call in _calls(0) * 5]
            overtaken = not any(call.done() for call in waiting)
        finally:
            release.set()
    right = all(right for _, right in [*idle, *beside, *(call.result() for call in waiting)])
    before, during = (1000 * statistics.mean(seconds for seconds, _ in run) for run in (idle, beside))
    yield Figure(
        f"A request while {CLIENTS} model calls hang, mean",
        f"{during:.0f} ms (idle: {before:.0f} ms)",
        "under twice the idle time",
        right and overtaken and during < 2 * before,
    )


def _calls(client: int) -> list[Call]:
    def chat(question: str, expected: str, stream: bool) -> Call:
        messages = [{"role": "user", "content": question}]
        body = {"messages": messages, "stream": stream, "user": f"user{client}", "chat_id": "one"}
        return "/v1/chat/completions", body, expected

    return [
        chat("How does the pilot work?", MARKED, True),
        ("/rag_ask", {"question": "What is PanDA?"}, MARKED),
        _tool("docs_search", "note-", question=f"What does note {client} say of the beacon?"),
        chat(f"Why did job {JOB} fail?", f"Job {JOB}: failed", False),
        ("/agent_ask", {"question": "What does pilot error 1150 mean?"}, "Pilot code 1150"),
        _tool("foxden_find", "sample_name=thaumatin", keywords="thaumatin"),
        _tool("pandawms_queue", "SIM-BOREAL", name="SIM-BOREAL"),
        _tool("pandawms_errors", "total_rows"),
    ]


def _tool(tool: str, expected: str, **arguments: str) -> Call:
    asked = {"name": tool, "arguments": arguments}
    return "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": asked}, expected


def _send(http: httpx.Client, call: Call) -> tuple[float, bool]:
    """How long the call took, and whether it was answered rightly."""
    (route, body, expected), started = call, time.monotonic()
    try:
        reply = http.post(route, json=body, headers={"Accept": "application/json, text/event-stream"})
        faulty = '"isError":true' in reply.text or "could not be updated" in reply.text
        right, told = reply.status_code == 200 and expected in reply.text and not faulty, reply.text
    except httpx.HTTPError as error:
        right, told = False, repr(error)
    if not right:
        print(f"{route}: {told[:300]}", file=sys.stderr)
    return time.monotonic() - started, right


def _rewrite(number: int, revision: int) -> None:
    words = random.Random(f"{number}/{revision}").choices(WORDS, k=120)
    path = Path("resources", f"note-{number}.md")
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"# Note {number} on the beacon\n\nRevision r{revision}. {' '.join(words)}.\n", "utf-8")


def _until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited two minutes for {what}.")
        time.sleep(0.1)
