"""What a batch adds to its tasks, how it scales, and whether it survives the loss of a Dask worker.

A scripted model on loopback gives each task one cell, an answer and a report, and nothing is judged.
Overhead is the median wall time from one task's end to the next one's, verifying included, less the best of
twelve for papermill on an empty notebook: the best, since its kernel often takes seconds to shut down.
The 20 and 200 tasks run a notebook that only prints, each batch in a fresh process, since what could
grow is the coordinator's work and not the agent's.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import papermill

from benchmarks.figure import Figure
from tests.evaluation.support import answering, cluster, notebook, write_tasks
from tests.support.scripted import ScriptedModel
from workbench.evaluation import run_evaluation

_SCALED = """
import json, sys, time, psutil
from workbench.evaluation import run_evaluation
marks = []
def mark(progress):
    marks.append((time.monotonic(), psutil.Process().memory_info().rss))
run_evaluation(sys.argv[1], notebook="prints.ipynb", judge=False, workers=2, progress=mark, quiet=True)
print(json.dumps([marks[-1][0] - marks[0][0], max(memory for _, memory in marks) / 1e6]))
"""


def measure() -> Iterator[Figure]:
    with ScriptedModel() as model:
        os.environ.update(model.settings)
        yield _overhead(model)
        yield _parallel(model)
        yield _killed_worker(model)
    yield from _scaling()


def _run(count: int, name: str, **options: object) -> float:
    began = time.monotonic()
    table = run_evaluation(write_tasks(count, f"{name}.csv"), judge=False, quiet=True, **options)
    assert (table.outcome == "correct").all() and table.verified.all(), table.summary.tolist()
    return time.monotonic() - began


def _overhead(model: ScriptedModel) -> Figure:
    empty, bare = notebook("empty.ipynb"), []
    for _ in range(12):
        began = time.monotonic()
        manager = "tests.support.runs.PinnedAsyncKernelManager"
        papermill.execute_notebook(empty, "empty-out.ipynb", progress_bar=False, kernel_manager_class=manager)
        bare.append(time.monotonic() - began)
    model.respond, marks = answering(), []
    _run(6, "overhead", progress=lambda _: marks.append(time.monotonic()))
    whole = statistics.median(b - a for a, b in pairwise(marks))
    added = whole - min(bare)
    measured = f"{added:.1f} s ({whole:.1f} s against {min(bare):.1f} s)"
    return Figure("Overhead per task, verifying included", measured, "under 4 s", added < 4)


def _parallel(model: ScriptedModel) -> Figure:
    model.respond = answering(before=lambda number: time.sleep(10))
    one, eight = (_run(16, f"workers-{count}", workers=count) for count in (1, 8))
    measured = f"{one / eight:.1f} times as fast ({eight:.0f} s against {one:.0f} s)"
    return Figure(
        "16 tasks that wait 10 s: 8 workers against 1", measured, "at least 4 times", one >= 4 * eight
    )


def _killed_worker(model: ScriptedModel) -> Figure:
    with cluster(workers=2) as (address, workers):
        began: set[int] = set()

        def kill_one(number: int) -> None:
            began.add(number)
            if len(began) == 2:  # each worker is now in the middle of a task
                workers[0].kill()

        model.respond = answering(before=kill_one)
        _run(6, "dask", scheduler=address)
    attempts = Path("evaluation_output/dask/attempts")
    found = sum(
        len([*task.rglob("result.json")]) == len([*task.glob("*/run-*")]) == 1 for task in attempts.iterdir()
    )
    return Figure(
        "Dask with one of two workers killed: tasks with one result", f"{found} of 6", "all", found == 6
    )


def _scaling() -> Iterator[Figure]:
    notebook("prints.ipynb", "print('Answer:', 2 * int(task.split()[-1][:-1]))")
    (few, small), (many, large) = (
        json.loads(subprocess.check_output([sys.executable, "-c", _SCALED, write_tasks(n, f"scale-{n}.csv")]))
        for n in (20, 200)
    )
    yield Figure(
        "200 tasks against 20: time",
        f"{many / few:.1f} times ({many:.0f} s)",
        "under 12 times",
        many < 12 * few,
    )
    measured = f"{large:.0f} MB against {small:.0f} MB"
    yield Figure("200 tasks against 20: coordinator's memory", measured, "within 10%", large < 1.1 * small)
