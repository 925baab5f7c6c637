"""What recording and replay cost, against the same cells as a plain script.

Each figure is the median of five whole commands, taken in turn so that all meet the same machine.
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

import workbench
from benchmarks.figure import Figure
from tests.support.runs import DONE, WORKBENCH, cells
from tests.support.scripted import ScriptedModel
from workbench.runs import journal

_REPEATS = 5
_FILES = 100_000
# The script draws its figures too, and needs no Workbench.
_BEFORE = "record_result = lambda *args, **options: None\ndisplay = print\n"
_FAILING = "try: exec({!r})\nexcept Exception: pass"
_AFTER = """
import io, matplotlib.pyplot as plt
for number in plt.get_fignums():
    plt.figure(number).savefig(io.BytesIO(), bbox_inches="tight")
"""


def _seconds(command: list[str], directory: str = ".") -> float:
    began = time.perf_counter()
    subprocess.run(
        command, cwd=directory, check=True, capture_output=True, env={**os.environ, "MPLBACKEND": "agg"}
    )
    return time.perf_counter() - began


def _overhead_among_files(kernel: str) -> float:
    moments: list[float] = []
    with ScriptedModel() as model:
        os.environ.update(model.settings)
        model.respond = lambda request: moments.append(time.perf_counter())
        model.script(*cells(*["1 + 1"] * 50), DONE)
        run = workbench.run_panda("Add.", kernel=kernel, directory="crowded", quiet=True)
        assert run.result == "done" and not run.gaps, run
    return 1000 * statistics.median(b - a for a, b in pairwise(moments))


def measure() -> Iterator[Figure]:
    play = [*WORKBENCH, "run", "--example", "--json"]
    folder = json.loads(subprocess.check_output(play, stderr=subprocess.DEVNULL))["folder"]
    history = journal.read(Path(folder))
    script = Path("script.py").resolve()
    codes = [cell.code if cell.ok else _FAILING.format(cell.code) for cell in history.cells]
    script.write_text(_BEFORE + "\n".join(codes) + _AFTER)
    commands = [
        ([sys.executable, str(script)], history.directory),
        (play, "."),
        ([*WORKBENCH, "verify", folder], "."),
    ]
    rounds = [[_seconds(*command) for command in commands] for _ in range(_REPEATS)]
    plain, played, verified = map(statistics.median, zip(*rounds, strict=True))
    isolation = workbench.verify(folder).isolation
    for name, seconds, target in [
        ("run --example", played, 2.5),
        (f"verify, under {isolation}", verified, 1.8),
    ]:
        ratio = seconds / plain
        measured = f"{ratio:.1f} times ({seconds:.1f} s against {plain:.1f} s)"
        yield Figure(f"{name}, against a plain script", measured, f"{target} times", ratio <= target)

    for number in range(_FILES):
        if number % 1000 == 0:
            (shelf := Path("crowded", str(number // 1000))).mkdir(parents=True)
        (shelf / f"{number}.dat").touch()
    for kernel in ("child", "here"):
        overhead = _overhead_among_files(kernel)
        name = f"Overhead per cell among {_FILES:,} files, {kernel} kernel"
        yield Figure(name, f"{overhead:.0f} ms", "under 30 ms", overhead < 30)
