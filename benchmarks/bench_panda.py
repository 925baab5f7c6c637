"""Triage time, memory on huge logs, and scanning speed.

Triage: jobs of the simulated task, a fifth of them failed and each with its own message, are served by the
stand-in monitor. The time is the processor time from the fetched rows to the printed summary,
the best of three.
Site: 50,000 such jobs at one queue, among 40 tasks, make a day, and as many the day before. The time is
that of the whole call and its printing, less what was spent inside the requests.
Memory: the peak resident size of a whole `workbench panda log` process, on a 1 GB log with one real cause.
Scanning: a whole diagnosis of a 200 MB log against `re.search` on each line, the best of five each, in turn.
One line in 200 is an error of the kind that successful jobs print. All logs are constructed.
"""

import json
import os
import random
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any
from unittest import mock

from benchmarks.figure import Figure
from workbench.demo.monitor import TASK_ID, StandInMonitor, story
from workbench.tools import pandawms
from workbench.tools.pandawms.api import tasks
from workbench.tools.pandawms.monitor import joblist
from workbench.tools.pandawms.monitor.client import Monitor

CAUSE = b"2026-03-10 12:00:00,000 | WARNING  | pilot has decided to kill looping job 7100000005"
# Linux counts a parent's peak towards its child's, so a small go-between starts the command.
PEAK = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "workbench", "panda", "log", sys.argv[1], "--json"], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak if sys.platform == "darwin" else peak * 1024, file=sys.stderr)
"""


def seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def triage(total: int) -> tuple[float, int]:
    """Seconds after the fetch, and requests."""
    pool = story.jobs(total * 6 // 5)
    failed = [job for job in pool if job["jobstatus"] == "failed"][: total // 5]
    rows = failed + [job for job in pool if job["jobstatus"] == "finished"][: total - total // 5]
    for job in failed:
        job["piloterrordiag"] += f" in /scratch/{job['pandaid']}/work"
    with StandInMonitor() as monitor:
        monitor.jobs = {job["pandaid"]: job for job in rows}
        os.environ.update(monitor.settings)
        found = pandawms.triage(TASK_ID)
    assert found.complete and len(found.jobs) == total and found.clusters["count"].sum() == total // 5
    assert set(found.suspects["value"]) >= {story.BAD_QUEUE, story.BAD_NODE}

    def after_the_fetch() -> str:
        return str(tasks.analyse(found.task, joblist.JobList(joblist.as_table(rows), True, "", []), ""))

    return min(seconds(after_the_fetch) for _ in range(3)), len(monitor.requests)


def site_day(total: int) -> tuple[float, int]:
    """Seconds outside the fetch, and requests."""
    pool = story.jobs(total)[:total]
    rows = [
        job
        | {
            "pandaid": number,
            "jeditaskid": 1 + number % 40,
            "computingsite": story.BAD_QUEUE,
            "endtime": str(
                story.NOW - timedelta(seconds=1 + number * 86_398 // total + 2 * (number >= total))
            ),
        }
        for number, job in enumerate(pool + pool)
    ]
    fetching, get = [], Monitor.get

    def timed(*arguments: Any, **named: Any) -> Any:
        started = time.process_time()
        reply = get(*arguments, **named)
        fetching.append(time.process_time() - started)
        return reply

    with StandInMonitor() as monitor, mock.patch.object(Monitor, "get", timed):
        monitor.jobs = {job["pandaid"]: job for job in rows}
        os.environ.update(monitor.settings)
        started = time.process_time()
        found = pandawms.site(story.BAD_QUEUE, 24)
        assert story.BAD_NODE in str(found)
        spent = time.process_time() - started - sum(fetching)
    assert found.complete and found.ended == total and found.rate_before is not None
    return spent, len(monitor.requests)


def filler(prefixed: bool = True) -> bytes:
    """About a megabyte of ordinary lines."""
    chance, lines = random.Random(1), []
    messages = [
        "monitor loop #{}: job is running, checking the size of the work directory",
        "executing command: ps -o pid,rss,cmd -p {}",
        "CPU consumption time for pid={}: 1234.5 (rounded to 1235)",
        "size of /scratch/condor/dir_{}/PanDA_Pilot/payload.stdout is within the allowed limit",
    ]
    for number in range(8000):
        message = chance.choice(messages).format(chance.randrange(10**6))
        level = "INFO" if number % 200 else "ERROR"
        prefix = f"2026-03-10 11:{number % 60:02}:00,123 | {level:<8} | pilot.util.monitoring{'':11} | "
        lines.append((prefix if prefixed else f"EventLoopMgr         {level:<7} ") + message + "\n")
    return "".join(lines).encode()


def write(path: Path, block: bytes, size: int, cause: bytes) -> Path:
    blocks = size // len(block) + 1
    with path.open("wb") as file:
        for number in range(blocks):
            file.write(cause + block if number == blocks * 3 // 4 else block)
    return path


def peak_memory(block: bytes, cause: bytes) -> float:
    path = write(Path("pilotlog.txt"), block, 2**30, cause)
    done = subprocess.run([sys.executable, "-c", PEAK, str(path)], capture_output=True, text=True, check=True)
    path.unlink()
    assert "kill looping job" in json.loads(done.stdout)["evidence"][0]["text"]
    return int(done.stderr.split()[-1]) / 1e6


def scanning(name: str, block: bytes) -> tuple[float, float]:
    path, pattern = write(Path(name), block, 200 * 10**6, CAUSE + b"\n"), re.compile("kill looping job")

    def plain() -> list[str]:
        with path.open(encoding="utf-8", errors="replace") as file:
            return [line for line in file if pattern.search(line)]

    assert pandawms.diagnose_log(path).code == 1150
    pairs = [(seconds(lambda: pandawms.diagnose_log(path)), seconds(plain)) for _ in range(5)]
    path.unlink()
    return min(ours for ours, _ in pairs), min(theirs for _, theirs in pairs)


def measure() -> Iterator[Figure]:
    for label, name, block in [
        ("a pilot log", "pilotlog.txt", filler()),
        ("a log of unknown kind", "output.log", filler(prefixed=False)),
    ]:
        ours, plain = scanning(name, block)
        measured = f"{ours:.2f} s against {plain:.2f} s"
        yield Figure(f"Scanning 200 MB of {label}", measured, "no slower than one regex", ours <= plain)
    for label, block, cause in [
        ("a 1 GB log", filler(), CAUSE + b"\n"),
        ("1 GB with no newline", filler().replace(b"\n", b" "), CAUSE),
        ("1 GB with invalid UTF-8", filler().replace(b"job", b"\xff\xfe\xc3"), CAUSE + b"\xff\n"),
    ]:
        peak = peak_memory(block, cause)
        yield Figure(f"Memory for {label}", f"{peak:.0f} MB", "under 200 MB", peak < 200)
    (small, asked), (large, asked_large) = triage(20_000), triage(200_000)
    yield Figure("Triage of 4,000 failures among 20,000 jobs", f"{small:.2f} s", "under 3 s", small < 3)
    measured = f"{large:.2f} s ({large / small:.1f} times)"
    yield Figure("Triage of ten times that", measured, "linear: at most 12 times", large <= 12 * small)
    yield Figure(
        "Requests for each", f"{asked} and {asked_large}", "at most 10", max(asked, asked_large) <= 10
    )
    spent, asked = site_day(50_000)
    measured = f"{spent:.2f} s, {asked} requests"
    yield Figure("A site's day of 50,000 jobs", measured, "under 3 s, at most 10", spent < 3 and asked <= 10)
