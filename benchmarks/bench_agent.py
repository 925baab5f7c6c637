"""The research agent's calls, prompt sizes and overhead, with a scripted model on loopback and every tool described.

Overhead per cell is the median time from one model request to the next, for a cell that does nothing slow.
It includes the client, the scripted server, the journal, the notebook and both traces.
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import pairwise

import workbench
from benchmarks.figure import Figure
from tests.support.runs import DONE, cells
from tests.support.scripted import ScriptedModel

REPORT = "# Sum\n\n## Abstract\nThe cells ran.\n\n## Results\nThey agree.\n\n## Conclusion\nAll is well."


def _run(codes: list[str], report: bool = False, kernel: str = "child") -> tuple[list[int], list[float]]:
    """The size of each prompt, and the seconds between requests."""
    moments: list[float] = []
    with ScriptedModel() as model:
        os.environ.update(model.settings)
        model.respond = lambda request: moments.append(time.perf_counter())
        model.script(*cells(*codes), DONE, REPORT)
        run = workbench.run_panda(
            "What is 1 + 1?",
            force_report=report,
            kernel=kernel,
            max_cells=1000,
            token_budget=None,
            model="wide",
            quiet=True,
        )
        assert run.result == "done" and bool(run.report) == report, run
        return [len(prompt) for prompt in model.prompts], [b - a for a, b in pairwise(moments)]


def _printing(count: int) -> list[str]:
    return [f"print('row {number:04} ' * 228)" for number in range(count)]


def _import_seconds() -> float:
    code = "import time; t = time.perf_counter(); import workbench; print(time.perf_counter() - t)"
    return statistics.median(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5))


def _extra_megabytes() -> float:
    """The growth of peak memory, in a process of its own, when a cell sums the user's 2 GB array."""
    code = """
import resource, numpy, workbench
def run(): assert workbench.run_panda("Sum it.", kernel="here", quiet=True).result == "done"
def peak(): return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
signal = numpy.ones(1); run()
signal = numpy.ones(250_000_000); before = peak(); run()
print(peak() - before)
"""
    with ScriptedModel() as model:
        model.script(*[*cells("signal.sum()"), DONE] * 2)
        growth = subprocess.check_output([sys.executable, "-c", code], env={**os.environ, **model.settings})
    return int(growth) / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def measure() -> Iterator[Figure]:
    with open(
        "settings.toml", "w"
    ) as file:  # a large window, so that it is not the window that keeps prompts short
        file.write('[models.wide]\nprovider = "compatible"\nname = "scripted"\ncontext_tokens = 1000000\n')
    os.environ["WORKBENCH_SETTINGS"] = "settings.toml"

    plain, reported = (len(_run(["1 + 1"], report)[0]) for report in (False, True))
    yield Figure(
        "Calls for 1 + 1; with a report", f"{plain}; {reported}", "2; 3", (plain, reported) == (2, 3)
    )

    sizes, _ = _run([f"{number} + 1" for number in range(5)], report=True)
    name = "Calls and prompt characters, 5 cells with a report"
    yield Figure(
        name, f"{len(sizes)}; {sum(sizes):,}", "7; under 110,000", len(sizes) == 7 and sum(sizes) < 110_000
    )

    total = sum(_run(_printing(30))[0])
    yield Figure("Prompt characters, 30 cells of 2 KB", f"{total:,}", "under 1,200,000", total < 1_200_000)

    sizes, gaps = _run(_printing(300))
    yield Figure(
        "Longest prompt, 300 cells of 2 KB", f"{max(sizes):,}", "at most 100,000", max(sizes) <= 100_000
    )
    early, late = (1000 * statistics.median(part) for part in (gaps[20:70], gaps[-50:]))
    yield Figure(
        "Time per cell, cells 21–70; the last 50",
        f"{early:.0f} ms; {late:.0f} ms",
        "flat (within half)",
        late < 1.5 * early,
    )

    for kernel in ("child", "here"):
        overhead = 1000 * statistics.median(_run(["1 + 1"] * 50, kernel=kernel)[1])
        yield Figure(
            f"Overhead per cell, {kernel} kernel", f"{overhead:.0f} ms", "under 30 ms", overhead < 30
        )

    extra = _extra_megabytes()
    yield Figure(
        "Extra memory when a cell reads your 2 GB array", f"{extra:.0f} MB", "under 200 MB", extra < 200
    )

    seconds = _import_seconds()
    yield Figure("import workbench", f"{seconds:.3f} s", "under 0.2 s", seconds < 0.2)
