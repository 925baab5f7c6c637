"""Task files, notebooks, a model and a cluster for tests and benchmarks of evaluation."""

import contextlib
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat
import psutil

from tests.support.runs import wait_until
from tests.support.scripted import text_of, turn
from workbench.evaluation import records
from workbench.evaluation.llm_judge import SCORES
from workbench.evaluation.records import Attempt, Entry, Manifest, Result, Score, Settings


def write_tasks(count, name="tasks.csv"):
    rows = [f"t{n},Double the number {n}.,{2 * n}\n" for n in range(101, 101 + count)]
    Path(name).write_text("tid,task,answer\n" + "".join(rows))
    return name


def notebook(name, *sources):
    """A notebook of the user's own, which starts no agent and so is quick."""
    cells = [nbformat.v4.new_code_cell('task = ""\ntid = ""', metadata={"tags": ["parameters"]})]
    spec = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    cells += map(nbformat.v4.new_code_cell, sources)
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=spec), name)
    return name


def answering(before=lambda number: None, code="print({} * 2)"):
    """A model that does the tasks of `write_tasks`, in any order, and judges. `before` sees each first turn."""

    def respond(request):
        text = text_of(request)
        if text.startswith("You review"):
            return json.dumps(dict.fromkeys(SCORES, 8))
        number = int(re.search(r"Double the number (\d+)", text)[1])
        if text.startswith("You write up"):
            return f"# Doubling\n\nThe double is {2 * number} [cell 1]."
        if re.search(rf"\b{2 * number}\b", text_of({"messages": request["messages"][2:]})):
            return turn("done", answer=f"It is {2 * number}.\nAnswer: {2 * number}")
        if any(message["role"] == "assistant" for message in request["messages"]):
            return turn("continue", code.format(number))  # a kill cut the first cell short
        return before(number) or turn("act", code.format(number))

    return respond


@contextlib.contextmanager
def cluster(workers):
    """A Dask scheduler on loopback and its workers, as processes. Yields the address and the workers."""
    from distributed import Client, LocalCluster

    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
        local = stack.enter_context(LocalCluster(n_workers=0, silence_logs=50, **options))
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
        command += ["--dashboard-address", "127.0.0.1:0", "--local-directory", scratch]
        started = []
        for _ in range(workers):
            started.append(
                stack.enter_context(subprocess.Popen(command, cwd=scratch, stderr=subprocess.DEVNULL))
            )
            stack.callback(started[-1].kill)
        with Client(local, set_as_default=False) as client:
            wait_until(lambda: len(client.nthreads()) == workers)
        yield local.scheduler_address, started


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def stored(folder, verdicts):
    """An evaluation's folder, without running it. `verdicts` has, for each task, one for each repeat.

    A verdict is True or False, a result such as "abort_budget", or None for an attempt that has not started.
    """
    root, settings = Path(folder).absolute(), Settings(model="compatible:scripted")
    entries = [
        Entry(tid=tid, task=f"Task {tid}", stem=f"s{n}", digest=tid, repeats=len(repeats))
        for n, (tid, repeats) in enumerate(verdicts.items())
    ]
    Manifest(name="stored", settings=settings, tasks=entries).write(root / records.MANIFEST)
    for entry in entries:
        for repeat, verdict in enumerate(verdicts[entry.tid], 1):
            attempt = Attempt(root, entry.stem, repeat)
            if verdict is not None:
                ending = verdict if isinstance(verdict, str) else "done"
                Result(result=ending, summary=entry.tid, settings=settings, seconds=repeat).write(
                    attempt.result_file
                )
                Score(correct=verdict is True).write(attempt.score_file)
    return root
